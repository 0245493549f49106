//! Models that give one answer, or do no better.

use ndarray::Array2;
use qmal::core::metrics::Confusion;
use qmal::core::{
    Classifier, Context, Dataset, Features, Model, Period, Predictions, Result, Seed, SettingError,
};
use qmal::{ModelKind, Pipeline, Recipe, TrivialModel};

/// A fixed random number from 0 to 1.
fn draw(seed: usize, row: usize, column: usize) -> f64 {
    Seed::new(3).nth(seed).nth(row).nth(column).value() as f64 / u64::MAX as f64
}

/// Three bell-shaped columns of variance 1, which are `shift` higher in the `share` of malware.
pub(crate) fn shifted(rows: usize, share: f64, shift: f64, seed: usize) -> Dataset {
    let is_malware = |row: usize| (row as f64 * share).floor() < ((row + 1) as f64 * share).floor();
    let cell = |(row, column): (usize, usize)| {
        let noise: f64 = (0..3).map(|term| 2.0 * draw(seed, row, 3 * column + term) - 1.0).sum();
        noise + shift * f64::from(is_malware(row))
    };
    Dataset::labelled(Array2::from_shape_fn((rows, 3), cell), (0..rows).map(is_malware)).unwrap()
}

fn refusal(kind: ModelKind, data: &Dataset) -> Option<TrivialModel> {
    let (pipeline, context) = (Recipe::default().pipeline(kind), Context::default());
    let model = pipeline.fit(data, &context).unwrap();
    let error = pipeline.check_not_trivial(&model, data, &context).err()?;
    assert_eq!(error.settings()[0].name, "allow_trivial");
    error.inner().cloned()
}

#[test]
fn one_answer_is_refused_and_so_is_learning_by_heart() {
    let mostly_malware = shifted(400, 0.95, 0.0, 0);
    let one_answer = TrivialModel::OneAnswer { class: "true".into() };
    assert_eq!(refusal(ModelKind::Logistic, &mostly_malware), Some(one_answer));
    assert_eq!(
        refusal(ModelKind::Forest, &mostly_malware),
        Some(TrivialModel::NoBetter { rows: 400 })
    );
    assert!(refusal(ModelKind::RbfSvm, &mostly_malware).is_some());
    let copies =
        shifted(400, 0.5, 0.0, 1).select_rows(&Vec::from_iter((0..1200).map(|row| row / 3)));
    assert_eq!(refusal(ModelKind::Forest, &copies), Some(TrivialModel::NoBetter { rows: 400 }));
}

#[test]
fn working_models_pass_however_small_or_uneven_the_table() {
    for (rows, share, shift) in [(8, 0.5, 3.0), (30, 0.5, 1.0), (400, 0.95, 1.5), (600, 0.4, 0.6)] {
        for (seed, kind) in
            [ModelKind::Logistic, ModelKind::Forest, ModelKind::RbfSvm].iter().enumerate()
        {
            assert_eq!(refusal(*kind, &shifted(rows, share, shift, seed)), None, "{rows} {kind}");
        }
    }
}

#[test]
fn a_model_that_abstains_is_judged_on_its_answers() {
    #[derive(Clone)]
    struct Cautious;
    impl Classifier for Cautious {
        type Model = Self;

        fn name(&self) -> String {
            "cautious".into()
        }

        fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
            Ok(Self)
        }
    }
    impl Model for Cautious {
        fn predict(&self, rows: &Features, _: &Context) -> Result<Predictions> {
            let is_sure = |value: f64| !(0.2..1.8).contains(&value);
            let values = rows.rows().map(|row| row.get(0));
            let labels = values.map(|value| is_sure(value).then_some(usize::from(value > 1.0)));
            Predictions::new(labels.collect(), Array2::from_elem((rows.nrows(), 2), 0.5))
        }
    }
    let (data, context) = (shifted(300, 0.5, 2.0, 0), Context::default());
    let pipeline = Pipeline::new(Cautious).scale(qmal::features::Scaler::None);
    pipeline.check_not_trivial(&pipeline.fit(&data, &context).unwrap(), &data, &context).unwrap();
}

#[test]
fn rows_that_all_repeat_under_both_labels_still_show_a_working_model() {
    let bits = Array2::from_shape_fn((3200, 5), |(row, bit)| (row >> bit & 1) as f64);
    let labels = (0..3200).map(|row| (row % 2 == 1) != (draw(0, row, 0) < 0.2));
    let data = Dataset::labelled(bits, labels).unwrap();
    assert_eq!(
        [ModelKind::Logistic, ModelKind::Forest].map(|kind| refusal(kind, &data)),
        [None, None]
    );
}

#[test]
fn tuning_finds_a_working_model_when_the_early_rows_have_little_malware() {
    let data = shifted(2000, 0.1, 1.0, 0);
    let month = |row: usize| match (draw(1, row, 0) < 0.85, data.labels()[row]) {
        (true, Some(1)) => 12,
        (true, _) => 1,
        _ => 1 + (row % 12) as i8,
    };
    let times = Vec::from_iter((0..2000).map(|row| Period::month(2018, month(row)).unwrap()));
    let (data, context) = (data.with_times(times).unwrap(), Context::default());
    let model = Recipe::default().pipeline(ModelKind::Logistic).fit(&data, &context).unwrap();
    let said = model.predict(data.features(), &context).unwrap();
    assert!(Confusion::new(2, data.labels(), said.labels()).unwrap().metrics().f1 > Some(0.4));
}
