//! Many models under many budgets.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use qmal::core::{Classifier, Context, Dataset, Error, Result};
use qmal::data::Synthetic;
use qmal::runtime::Checkpoint;
use qmal::tesseract::{Budget, Comparison, Labelling, TableFormat, Timeline, Updates};
use qmal::{AnyClassifier, Experiment, Grid, GridModel, ModelKind, Pipeline, SavedModel};
use serde_json::to_value;

use crate::quick_recipe;

const KINDS: [ModelKind; 3] = [ModelKind::Tree, ModelKind::Forest, ModelKind::LinearSvm];

fn dated() -> Dataset {
    let table = Synthetic { rows: 500, months: Some(16), malware_share: 0.3, ..Default::default() };
    table.generate(&Context::default()).unwrap()
}

fn timeline() -> Timeline {
    Timeline { repeats: Some(2), ..Timeline::default() }
}

fn grid<C: Classifier>(models: impl IntoIterator<Item = GridModel<C>>) -> Grid<C> {
    let label_budgets = vec![Budget::Rows(0), Budget::Rows(5)];
    Grid { label_budgets, protocol: Some(timeline().into()), probes: None, ..Grid::new(models) }
}

#[test]
fn cells_equal_their_own_experiments_and_differences_widen_with_their_number() {
    let (data, context) = (dated(), Context::default().with_seed(3));
    let grid = grid(KINDS.map(|kind| quick_recipe().grid_model(kind)));
    let found = grid.run(&data, &context).unwrap();
    for (number, cell) in found.results.iter().enumerate() {
        let updates = (number >= 3).then(|| Updates::new(Labelling::Uncertain(Budget::Rows(5))));
        let alone = Experiment {
            probes: None,
            ..Experiment::new(quick_recipe().pipeline(KINDS[number % 3]))
        };
        let alone =
            alone.protocol(Timeline { updates, ..timeline() }).run(&data, &context).unwrap();
        assert_eq!(cell.outcome.model.headline(), alone.model.headline());

        let rows = &found.table.rows[number / 3 * 3..][..3];
        let ahead = rows.iter().filter(|row| row.metrics.f1 > alone.model.headline().value);
        assert_eq!(found.table.rows[number].rank, 1 + ahead.count());
    }

    assert_eq!(found.table.differences.len(), 3 + 3 + 3);
    for gap in &found.table.differences {
        let [ours, theirs] = [gap.row, gap.against].map(|at| &found.results[at].outcome.model);
        let plain = Comparison::new(ours, theirs).unwrap().headline();
        let (wide, narrow) = (gap.interval.unwrap(), plain.interval.unwrap());
        assert_eq!(gap.value, plain.value);
        // The normal quantiles of 0.05 / 9 and of 0.05 are 2.77 and 1.96.
        let (least, is_cut_off) =
            (1.25 * (narrow.high - narrow.low), wide.low == -1.0 || wide.high == 1.0);
        assert!(
            wide.low <= narrow.low && (is_cut_off || wide.high - wide.low >= least),
            "{wide:?} {narrow:?}"
        );
    }

    let record =
        |cell| serde_json::to_string(&grid.run_cell(cell, &data, &context).unwrap()).unwrap();
    let records =
        Vec::from_iter((0..6).rev().map(|cell| serde_json::from_str(&record(cell)).unwrap()));
    assert!(grid.merge(records[1..].to_vec(), &data, &context).is_err());
    assert_eq!(
        to_value(grid.merge(records, &data, &context).unwrap()).unwrap(),
        to_value(found).unwrap()
    );
}

/// Counts its fits, and fails once they pass a limit.
#[derive(Clone)]
struct Counted(Pipeline<AnyClassifier>, Arc<AtomicUsize>, usize);

impl Classifier for Counted {
    type Model = SavedModel;

    fn name(&self) -> String {
        self.0.name()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<SavedModel> {
        match self.1.fetch_add(1, Ordering::Relaxed) < self.2 {
            true => self.0.fit(data, context),
            false => Err(Error::unsuitable("the power failed")),
        }
    }
}

#[test]
fn a_checkpoint_resumes_finished_cells_of_the_same_rows_settings_and_seed_alone() {
    let (data, folder) = (dated(), tempfile::tempdir().unwrap());
    let run = |data: &Dataset, settings: &str, seed: u64, limit: usize| {
        let fits = Arc::new(AtomicUsize::new(0));
        let classifier = Counted(quick_recipe().pipeline(ModelKind::Tree), fits.clone(), limit);
        let model = GridModel { name: "mine".into(), classifier, settings: Some(settings.into()) };
        let checkpoint = Checkpoint::open(folder.path().join("part")).unwrap();
        let context = Context::default().with_seed(seed).with_checkpoint(checkpoint);
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let outcome = one_thread.install(|| grid([model]).run(data, &context));
        (outcome.map(|outcome| to_value(outcome).unwrap()), fits.load(Ordering::Relaxed))
    };
    let (whole, all) = run(&data, "a", 0, usize::MAX);
    assert_eq!(run(&data, "b", 0, all - 1).0.unwrap_err().to_string(), "mine: the power failed");
    let (resumed, rest) = run(&data, "b", 0, usize::MAX);
    assert_eq!((resumed.unwrap(), rest), (whole.unwrap(), 2));
    assert_eq!(run(&data, "b", 0, usize::MAX).1, 0);
    assert_eq!(run(&data, "b", 1, usize::MAX).1, all);
    assert_eq!(run(&data.without_labels_of([0]), "b", 0, usize::MAX).1, all);
}

#[test]
fn a_models_name_stays_text_in_every_format() {
    let model =
        |name: &str| GridModel { name: name.into(), ..quick_recipe().grid_model(ModelKind::Tree) };
    let grid = grid([model("=1+<b>|a_b & 5%\\x"), model("plain")]);
    let found = grid.run(&dated(), &Context::default()).unwrap();
    let table = |format| found.table.means().to_text(format);
    assert!(table(TableFormat::Latex).contains(r"=1+$<$b$>$$|$a\_b \& 5\%\textbackslash{}x & 0"));
    assert!(table(TableFormat::Markdown).contains(r"| =1+\<b\>\|a\_b \& 5%\\x | 0 |"));
    assert!(found.to_csv().unwrap().contains("\n'=1+"));
    assert!(!found.report("Names").to_html().unwrap().contains("<b>"));
}
