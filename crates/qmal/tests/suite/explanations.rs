//! Every model's contributions add up, in the columns and units of the table.

use ndarray::{Array2, array};
use qmal::core::{Classifier, Column, Context, Dataset, Features, Model, Predictions, Result};
use qmal::{Explanation, ModelKind, Pipeline, Recipe, SavedModel, Scorer, Settings, Unit};

use crate::{model_files, small_table};

fn fit(kind: ModelKind, settings: &[(&str, &str)], data: &Dataset) -> SavedModel {
    let recipe = Recipe::from_settings(&Settings::from_iter(settings.iter().copied())).unwrap();
    recipe.pipeline(kind).fit(data, &Context::default()).unwrap()
}

#[track_caller]
fn assert_adds_up(model: &SavedModel, rows: &Features, name: &str) {
    let context = Context::default();
    let said = model.predict(rows, &context).unwrap();
    let [top, all] = [model.explain(rows, 1, &context), model.explain_all(rows, &context)];
    for (row, (top, all)) in top.unwrap().iter().zip(all.unwrap()).enumerate() {
        assert_eq!((top.class, all.rest), (said.labels()[row], 0.0), "{name}");
        assert!(top.reasons.iter().all(|reason| reason.margin > 0.0 && *reason == all.reasons[0]));
        for why in [top, &all] {
            let listed: f64 = why.reasons.iter().map(|reason| reason.margin).sum();
            assert!((why.base + listed + why.rest - why.total).abs() < 1e-5, "{name}: {why:?}");
        }
        let score = match (all.unit, model.model().kind()) {
            (Unit::Score, _) if all.class.is_some() => all.total,
            (Unit::Margin, ModelKind::LinearSvm) => {
                (1.0 + all.total / (1.0 + all.total.abs())) / 2.0
            }
            (Unit::Margin, _) => 1.0 / (1.0 + (-all.total).exp()),
            _ => continue,
        };
        assert!((score - said.confidence(row)).abs() < 1e-9, "{name}: {all:?}");
    }
}

#[test]
fn every_models_contributions_add_up_to_its_score() {
    let rows = small_table(30, 2).features().select_rows(&[26, 27]);
    for (name, model) in model_files::models() {
        assert_adds_up(&model, &rows, &name);
        assert_eq!(model.explanation_note(), None);
    }
}

#[test]
fn files_of_format_1_are_explained_with_a_note() {
    let rows = small_table(30, 2).features().select_rows(&[26, 27]);
    for name in ["boosted", "forest", "qsvm", "knn", "logistic", "pca-smote-and-threshold"] {
        let path = format!("{}/tests/models/v1/{name}.qmal", env!("CARGO_MANIFEST_DIR"));
        let model = SavedModel::load(path).unwrap();
        assert_adds_up(&model, &rows, name);
        assert_eq!(model.explanation_note().is_some(), name != "logistic");
    }
}

/// Malware is large or packed with `upx`. Two columns say nothing, and one of them is constant.
fn apps() -> Dataset {
    let cells = |row: usize| {
        let is_packer = |packer| f64::from(row / 2 % 4 == packer);
        let size = (1000 + row % 2 * 5000 + row) as f64;
        [7.0, (row * 7 % 5) as f64, size, is_packer(0) + is_packer(1), is_packer(2), is_packer(3)]
    };
    let rows = Array2::from(Vec::from_iter((0..80).map(cells)));
    let packers = ["none", "mew", "upx"].map(|level| Column::indicator("packer", level));
    let columns = ["constant", "noise", "size"].map(Column::from).into_iter().chain(packers);
    let labels = (0..80).map(|row| row % 2 == 1 || row / 2 % 4 == 3);
    Dataset::labelled(rows, labels).unwrap().with_columns(columns).unwrap()
}

#[test]
fn reasons_are_the_tables_own_columns_and_cells() {
    let nan = f64::NAN;
    let rows =
        array![[7., 2., 6041., 1., 0., 0.], [7., 2., 1040., 0., 0., 1.], [7., 2., nan, 0., 0., 0.]];
    for (kind, settings) in [
        (ModelKind::Forest, &[("scaler", "quantile")][..]),
        (ModelKind::Boosted, &[("select", "xgboost:2")]),
        (ModelKind::Tree, &[("select", "pca:4")]),
        (ModelKind::Logistic, &[("c", "10")]),
        (ModelKind::Logistic, &[("c", "10"), ("select", "pca:4")]),
        (ModelKind::RbfSvm, &[("c", "10"), ("gamma", "1")]),
    ] {
        let model = fit(kind, settings, &apps());
        let found = model.explain_all(&rows.clone().into(), &Context::default()).unwrap();
        let first = |why: &Explanation| (why.reasons[0].column.to_string(), why.reasons[0].value);
        assert_eq!(first(&found[0]), ("size".into(), 6041.0), "{kind} {settings:?}");
        assert_eq!(first(&found[1]), ("packer=upx".into(), 1.0), "{kind} {settings:?}");
        for reason in &found[2].reasons {
            assert!(["noise", "size", "packer"].contains(&&*reason.column.to_string()));
            assert_eq!(reason.value.is_nan(), reason.column.name() != "noise");
        }
    }
}

#[test]
fn the_bins_of_a_forest_of_tensors_are_in_the_tables_units() {
    let model = fit(ModelKind::Rfot, &[("scaler", "min-max"), ("tensors", "10")], &apps());
    let found = model.explain_all(apps().features(), &Context::default()).unwrap();
    let sizes = found.iter().flat_map(|why| &why.reasons).filter(|it| it.column.name() == "size");
    let bounds = Vec::from_iter(sizes.flat_map(|it| [it.bin.above, it.bin.at_most]).flatten());
    assert!(!bounds.is_empty() && bounds.iter().all(|bound| (1000.0..6100.0).contains(bound)));
}

/// Scores `(a + b c) / 2` for malware, and ignores a fourth column.
#[derive(Clone)]
struct Formula;

impl Classifier for Formula {
    type Model = Self;

    fn name(&self) -> String {
        "formula".into()
    }

    fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

impl Model for Formula {
    fn predict(&self, rows: &Features, _: &Context) -> Result<Predictions> {
        let scores = rows.rows().map(|row| (row.get(0) + row.get(1) * row.get(2)) / 2.0);
        Ok(Predictions::from_scores(Vec::from_iter(scores.map(|it| [1.0 - it, it])).into()))
    }
}

#[test]
fn sampling_finds_the_shapley_values_of_your_own_model() {
    let bits = Array2::from_shape_fn((16, 4), |(row, bit)| (row >> bit & 1) as f64);
    let data = Dataset::labelled(bits, (0..16).map(|row| row % 2)).unwrap();
    let scorer = Scorer::new(Pipeline::new(Formula).fit(&data, &Context::default()).unwrap());
    let why = scorer.explain_present(["x0", "x1", "x2", "x3"], 9).unwrap();
    let mut found = Vec::from_iter(why.reasons.iter().map(|it| (it.column.name(), it.margin)));
    found.sort_by_key(|reason| reason.0);
    assert_eq!((why.base, why.total, found.len()), (0.375, 1.0, 3));
    for (found, expected) in found.iter().zip([("x0", 0.25), ("x1", 0.1875), ("x2", 0.1875)]) {
        assert!(found.0 == expected.0 && (found.1 - expected.1).abs() < 1e-12, "{found:?}");
    }
    assert_eq!(scorer.explain_present(["unknown"], 9).unwrap().class, None);
}

#[test]
fn a_sampled_explanation_follows_the_seed_and_nothing_else() {
    let data = apps();
    let model = fit(ModelKind::Qsvm, &[("c", "2"), ("scale", "1")], &data);
    let explain = |rows: &Features, threads, seed: u64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| model.explain_all(rows, &Context::default().with_seed(seed)).unwrap())
    };
    let [rows, one] = [&[0, 1, 2, 7][..], &[7]].map(|rows| data.features().select_rows(rows));
    assert_eq!(explain(&rows, 3, 5)[3], explain(&one.to_sparse(), 1, 5)[0]);
    assert_ne!(explain(&one, 1, 5), explain(&one, 1, 6));
}
