//! The table and its copies count against the memory budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use qmal::core::{Classifier, Context, Dataset, Error, MemoryBudget, Result, SparseMatrix};
use qmal::learn::linear::LinearSvm;
use qmal::{Experiment, ModelKind, Pipeline, SavedModel, Service};

use crate::{quick_recipe, small_table};

fn within(bytes: usize) -> Context {
    Context::default().with_budget(MemoryBudget::bytes(bytes))
}

/// Counts in 20 of 2,000 columns, of which the first two lean towards a class.
fn sparse_table(rows: usize) -> Dataset {
    let mut matrix = SparseMatrix::new(2000);
    for row in 0..rows {
        let first = (row % 2) ^ usize::from(row % 7 == 0);
        let rest = (1..20).map(|at| (100 * at + row * at % 97, (1 + row % 5) as f64));
        matrix.push_row([(first, 1.0)].into_iter().chain(rest)).unwrap();
    }
    Dataset::labelled(matrix, (0..rows).map(|row| row % 2)).unwrap()
}

/// A linear SVM that counts its finished fits, and notes the most memory that one was offered.
#[derive(Clone, Default)]
struct Watched {
    fits: Arc<AtomicUsize>,
    room: Arc<AtomicUsize>,
}

impl Classifier for Watched {
    type Model = <LinearSvm as Classifier>::Model;

    fn name(&self) -> String {
        "watched".into()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Model> {
        self.room.fetch_max(context.budget().as_bytes(), Relaxed);
        LinearSvm::default().fit(data, context).inspect(|_| _ = self.fits.fetch_add(1, Relaxed))
    }
}

#[test]
fn training_is_refused_before_any_fit_or_gives_the_same_model() {
    let data = sparse_table(600);
    let train = |watched: &Watched, context: &Context| {
        Pipeline::new(watched.clone()).train(&data, &Service::default(), context)
    };
    let roomy = train(&Watched::default(), &Context::default()).unwrap();
    let mut trained = Vec::new();
    for tables in 1..8 {
        let watched = Watched::default();
        match train(&watched, &within(tables * data.bytes())) {
            Ok(model) => {
                assert_eq!(model.model(), roomy.model());
                trained.push(tables);
            }
            Err(Error::OverBudget(_)) => assert_eq!(watched.fits.load(Relaxed), 0),
            Err(error) => panic!("{error}"),
        }
    }
    assert!(!trained.contains(&2) && trained.contains(&7), "{trained:?}");
}

#[test]
fn an_evaluation_offers_a_classifier_only_what_the_table_and_its_split_leave() {
    let (data, watched, budget) = (sparse_table(600), Watched::default(), 1 << 24);
    Experiment::new(watched.clone()).run(&data, &within(budget)).unwrap();
    let taken = budget - watched.room.load(Relaxed);
    assert!((3 * data.bytes() / 2..2 * data.bytes()).contains(&taken), "{taken}");
}

#[test]
fn finished_evaluations_count_against_the_budget_of_later_ones() {
    let (data, budget) = (sparse_table(600), 1 << 24);
    let [first, baseline] = [(); 2].map(|()| Watched::default());
    let experiment = Experiment::new(first.clone()).baseline(baseline.clone());
    let kept = experiment.run(&data, &within(budget)).unwrap().model.bytes();
    assert!(kept > 0);
    assert_eq!(first.room.load(Relaxed) - baseline.room.load(Relaxed), kept);
}

#[test]
fn a_model_file_is_opened_only_if_it_fits() {
    let pipeline = quick_recipe().pipeline(ModelKind::Knn);
    let model = pipeline.fit(&small_table(60, 2), &Context::default()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(file.path()).unwrap();
    let size = std::fs::metadata(file.path()).unwrap().len() as usize;
    let open = |bytes| SavedModel::load_within(file.path(), MemoryBudget::bytes(bytes));
    assert!(matches!(open(size), Err(Error::OverBudget(_))));
    assert_eq!(open(2 * size).unwrap().columns(), model.columns());
}
