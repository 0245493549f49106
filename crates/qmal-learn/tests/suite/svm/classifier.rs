use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array2, Axis, array};
use qmal_core::{Classifier, Context, Dataset, Error, Features, MemoryBudget, Model, Result};
use qmal_learn::svm::{
    C_CANDIDATES, ClassWeights, KERNEL_CANDIDATES, Kernel, Rbf, Smo, Svm, SvmModel,
};
use qmal_runtime::Observer;
use serde_json::{Value, json};

use super::{assert_close, bands, uniform};

fn rbf(gamma: f64, c: f64) -> Svm<Rbf> {
    Svm { c: Some(c), ..Svm::new(Rbf { gamma: Some(gamma) }) }
}

fn tight(svm: Svm<Rbf>) -> Svm<Rbf> {
    Svm { solver: Smo { tolerance: 1e-9, ..Smo::default() }, ..svm }
}

fn fit(svm: &Svm<Rbf>, data: &Dataset) -> SvmModel<Rbf> {
    svm.fit(data, &Context::default()).unwrap()
}

fn scores(model: &impl Model) -> Array2<f64> {
    model.predict(&uniform(200, 4, 9).into(), &Context::default()).unwrap().scores().to_owned()
}

/// The RBF kernel as one that is only efficient in whole blocks.
#[derive(Clone, Debug, PartialEq)]
struct InBlocks(Rbf);

impl Kernel for InBlocks {
    fn svm_name(&self) -> String {
        self.0.svm_name()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.0.block(left, right, context)
    }

    fn is_cheap_by_row(&self, _: &Features) -> bool {
        false
    }
}

#[test]
fn neither_threads_nor_budget_nor_method_change_a_bit() {
    for (classes, gamma) in [(2, 30.0), (3, 0.3)] {
        let (data, svm) = (bands(2000, classes, 1), rbf(gamma, 1.0));
        let in_blocks = Svm { c: svm.c, ..Svm::new(InBlocks(svm.kernel)) };
        let expected = fit(&svm, &data);
        for (threads, bytes) in [(1, 1 << 30), (3, 6 << 20)] {
            let context = Context::default().with_budget(MemoryBudget::bytes(bytes));
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                assert!(svm.fit(&data, &context).unwrap() == expected);
                let model = in_blocks.fit(&data, &context).unwrap();
                assert!(model.machines() == expected.machines());
                assert_eq!(model.gram().is_some(), bytes == 1 << 30);
                let predictions = model.predict(data.features(), &context).unwrap();
                assert!(predictions == expected.predict(data.features(), &context).unwrap());
            });
        }
    }
}

/// The RBF kernel, which counts its values and is never computed whole.
#[derive(Clone, Debug)]
struct Counting(Rbf, Arc<AtomicUsize>);

impl PartialEq for Counting {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Kernel for Counting {
    fn svm_name(&self) -> String {
        "counting".into()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.1.fetch_add(left.nrows() * right.nrows(), Ordering::Relaxed);
        self.0.block(left, right, context)
    }
}

#[test]
fn many_classes_share_their_kernel_values_and_get_the_same_machines() {
    let (data, svm) = (bands(2400, 24, 2), rbf(3.0, 4.0));
    let (expected, values) = (fit(&svm, &data), Arc::new(AtomicUsize::new(0)));
    assert!(expected.gram().is_some());
    let counting = Svm { c: svm.c, ..Svm::new(Counting(svm.kernel, values.clone())) };
    let context = Context::default().with_budget(MemoryBudget::bytes(64 << 20));
    let model = counting.fit(&data, &context).unwrap();
    assert!(model.gram().is_none() && model.machines() == expected.machines());
    // Pair by pair, it takes several times the whole square.
    assert!(values.load(Ordering::Relaxed) < 2400 * 2400 * 2 / 3, "{values:?}");
}

#[test]
fn repeated_rows_count_as_weights() {
    let (data, svm) = (bands(60, 2, 2), tight(rbf(2.0, 1.0)));
    let repeated = data.select_rows(&(0..60).chain(0..20).chain(0..20).collect::<Vec<_>>());
    let weighted = data.clone().with_weights((0..60).map(|row| if row < 20 { 3.0 } else { 1.0 }));
    assert_eq!(fit(&svm, &repeated), fit(&svm, &weighted.unwrap()));
    assert_ne!(scores(&fit(&svm, &repeated)), scores(&fit(&svm, &data)));
}

#[test]
fn the_open_parts_give_the_margins() {
    let data = bands(50, 2, 3).select_rows(&(0..5).chain(0..50).collect::<Vec<_>>());
    let (model, context) = (fit(&Svm::default(), &data), Context::default());
    assert_eq!(model.support_vectors(), &data.features().select_rows(model.support_rows()));
    let gram = model.gram().unwrap();
    let distinct = data.features().select_rows(&gram.rows);
    assert_eq!(
        (distinct.nrows(), &gram.matrix),
        (50, &model.kernel().gram(&distinct, &context).unwrap())
    );

    let machine = &model.machines()[0];
    let values = model.kernel().block(data.features(), model.support_vectors(), &context).unwrap();
    let naive = values.dot(&ndarray::aview1(&machine.coefficients)) + machine.intercept;
    assert_close(&model.margins(data.features(), &context).unwrap(), &naive, 1e-12);
    let squashed = naive.mapv(|margin| (1.0 + margin / (1.0 + margin.abs())) / 2.0);
    assert_close(
        model.predict(data.features(), &context).unwrap().scores().column(1),
        &squashed,
        1e-12,
    );
}

#[test]
fn the_best_score_has_the_most_votes_and_an_absent_class_none() {
    let all = Dataset::labelled(uniform(120, 4, 4), (0..120).map(|row| row % 6)).unwrap();
    let data = all.select_rows(&(0..120).filter(|row| row % 6 != 2).collect::<Vec<_>>());
    let (model, context) = (fit(&rbf(3.0, 10.0), &data), Context::default());
    let queries = Features::from(uniform(500, 4, 5));
    let predictions = model.predict(&queries, &context).unwrap();
    let mut cycles = 0;
    for (row, margins) in model.margins(&queries, &context).unwrap().outer_iter().enumerate() {
        let mut votes = [0; 6];
        for (machine, &margin) in model.machines().iter().zip(margins) {
            votes[machine.classes[usize::from(margin > 0.0)]] += 1;
        }
        let most = votes.into_iter().max().unwrap();
        assert_eq!(votes[predictions.labels()[row].unwrap()], most);
        cycles += usize::from(most < 4);
    }
    assert!(cycles > 0);
    assert_close(&predictions.scores().sum_axis(Axis(1)), &[1.0; 500], 1e-12);
    assert_close(predictions.scores().column(2), &[0.0; 500], 0.0);
}

#[test]
fn a_given_value_is_not_tuned() {
    let count = |gamma, c| Svm { c, ..Svm::new(Rbf { gamma }) }.candidates(&bands(20, 2, 1)).len();
    assert_eq!(count(None, None), KERNEL_CANDIDATES * C_CANDIDATES.len());
    assert_eq!(count(Some(1.0), None), C_CANDIDATES.len());
    assert_eq!(count(None, Some(1.0)), KERNEL_CANDIDATES);
    assert_eq!(count(Some(1.0), Some(1.0)), 1);
}

#[test]
fn a_grid_predicts_as_separate_fits_do() {
    let (data, queries) = (bands(150, 3, 6), Features::from(uniform(200, 4, 9)));
    let mut grid = tight(Svm::default()).candidates(&data);
    grid.swap(0, 3);
    let shared = Svm::predict_grid(&grid, &data, &queries, &Context::default()).unwrap();
    assert_eq!(shared.len(), grid.len());
    for (svm, predictions) in grid.iter().zip(shared) {
        assert_close(predictions.scores(), &scores(&fit(svm, &data)), 1e-5);
    }
}

#[test]
fn equal_rows_of_different_classes_go_to_the_majority() {
    let data = Dataset::labelled(array![[1.0], [1.0], [1.0]], [1, 0, 1]).unwrap();
    let model = fit(&Svm::default(), &data);
    assert_eq!(model.predict(data.features(), &Context::default()).unwrap().labels(), [Some(1); 3]);
}

#[test]
fn a_saved_model_predicts_the_same_and_an_altered_one_is_refused() {
    let model = fit(&Svm::default(), &bands(80, 3, 7));
    let saved = serde_json::to_value(&model).unwrap();
    let load = |saved: &Value| serde_json::from_str::<SvmModel<Rbf>>(&saved.to_string());
    assert_eq!(scores(&load(&saved).unwrap()), scores(&model));
    for (place, value) in [
        ("/class_count", json!(2)),
        ("/class_count", json!(1_u64 << 40)),
        ("/c", json!(0.0)),
        ("/kernel/gamma", json!(null)),
        ("/support_rows", json!([])),
        ("/machines", json!([])),
        ("/machines/0/classes", json!([1, 2])),
        ("/machines/1/support/0", json!(80)),
        ("/machines/2/coefficients", json!([1.0])),
    ] {
        let mut altered = saved.clone();
        *altered.pointer_mut(place).unwrap() = value;
        assert!(load(&altered).is_err(), "{place}");
    }
}

#[test]
fn bad_settings_and_queries_are_refused() {
    let (data, context) = (bands(30, 2, 8), Context::default());
    let no_tolerance = Svm { solver: Smo { tolerance: 0.0, ..Smo::default() }, ..Svm::default() };
    let no_weight = Svm { class_weights: ClassWeights::Given(vec![1.0, 0.0]), ..Svm::default() };
    for svm in [rbf(0.0, 1.0), rbf(1.0, f64::NAN), no_tolerance, no_weight] {
        assert!(matches!(svm.fit(&data, &context), Err(Error::InvalidParameter { .. })));
    }
    let cramped = context.clone().with_budget(MemoryBudget::bytes(100));
    assert!(matches!(rbf(1.0, 1.0).fit(&data, &cramped), Err(Error::OverBudget(_))));

    let predict = |rows: Array2<f64>| fit(&Svm::default(), &data).predict(&rows.into(), &context);
    assert!(matches!(predict(uniform(1, 3, 1)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(predict(Array2::from_elem((1, 4), f64::NAN)), Err(Error::NotFinite { .. })));
    assert_eq!(predict(Array2::zeros((0, 4))).unwrap().scores().dim(), (0, 2));
}

#[test]
fn a_fit_can_be_cancelled() {
    struct Impatient;
    impl Observer for Impatient {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    let context = Context::default().with_observer(Impatient);
    assert!(matches!(rbf(1.0, 1.0).fit(&bands(1100, 2, 1), &context), Err(Error::Cancelled(_))));
}
