//! Families, moved features and the attacker, on a model whose weights are known.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use ndarray::Array2;
use qmal_core::{
    Classifier, Context, Dataset, Families, Features, Model, Period, Predictions, Result,
};
use qmal_tesseract::{Evaluation, Evaluator, FamilyFolds, FewLabels, Holdout, Probes, Summary};

use crate::memoriser::Memoriser;
use crate::timeline::after_one_month;

const COLUMNS: [&str; 6] = ["sms", "noise", "ads", "maps", "login", "row"];

/// Malware's margin is `5 sms - 2 (ads + maps) - login / 2 - 1`. It counts the rows that it scores.
#[derive(Clone, Default)]
struct Fixed(Arc<Mutex<usize>>);

impl Classifier for Fixed {
    type Model = Self;

    fn name(&self) -> String {
        "fixed".into()
    }

    fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
        Ok(self.clone())
    }

    fn is_fixed_by_seed(&self) -> bool {
        true
    }
}

impl Model for Fixed {
    fn predict(&self, features: &Features, _: &Context) -> Result<Predictions> {
        *self.0.lock().unwrap() += features.nrows();
        let logit = |(row, class): (usize, usize)| {
            let [sms, _, ads, maps, login] = [0, 1, 2, 3, 4].map(|at| features.row(row).get(at));
            class as f64 * (5.0 * sms - 2.0 * (ads + maps) - login / 2.0 - 1.0)
        };
        Ok(Predictions::from_logits(Array2::from_shape_fn((features.nrows(), 2), logit)))
    }
}

/// Four months of 40 goodware and 40 malware rows. In the third, 30 malware rows are of a new family
/// that sends no SMS, and all malware has a feature that the model ignores.
fn apps() -> Dataset {
    let family = |row: usize| match (row / 80, row % 80) {
        (_, ..40) => "benign",
        (2, 50..) => "locker",
        _ => ["smsreg", "opfake"][row % 2],
    };
    let cell = |(row, column): (usize, usize)| match (COLUMNS[column], family(row)) {
        ("row", _) => -(row as f64 % 80.0),
        ("sms", "smsreg" | "opfake") | ("ads" | "maps" | "login", "benign") => 1.0,
        ("noise", family) => f64::from(family != "benign" && row / 80 == 2),
        _ => 0.0,
    };
    let labels = (0..320).map(|row| u8::from(family(row) != "benign"));
    let data = Dataset::labelled(Array2::from_shape_fn((320, 6), cell), labels).unwrap();
    let times = (0..320_i16).map(|row| Period::month(2014, (1 + row / 80) as i8).unwrap());
    let families = Families::new("family", (0..320).map(|row| Some(family(row))));
    let data = data.with_columns(COLUMNS).unwrap().with_times(times).unwrap();
    data.with_families(families).unwrap()
}

fn probed(data: &Dataset, model: &Fixed) -> Evaluation {
    let (evaluator, probes) = (Evaluator::new(after_one_month()), Probes::default());
    evaluator.evaluate_with_probes(model, data, Some(&probes), &Context::default()).unwrap()
}

#[test]
fn the_worst_slot_names_its_family_and_only_the_feature_that_the_model_relies_on() {
    let data = apps();
    let evaluation = probed(&data, &Fixed::default());
    let [worst] = &evaluation.worst_slots[..] else { panic!("one slot has errors") };
    assert_eq!((worst.start.month(), worst.misses, worst.f1), (3, 30.0, 0.4));
    let ([family], [moved]) = (&worst.families[..], &worst.moved_features[..]) else {
        panic!("{worst:?}")
    };
    assert_eq!((&*family.family, family.share, family.new), ("locker", 1.0, true));
    assert_eq!((&*moved.feature, moved.after.non_zero_share), ("sms", 0.25));

    let text = Summary { classes: data.classes(), model: &evaluation, baseline: None }.to_string();
    let place = |part| text.find(part).unwrap_or_else(|| panic!("{part} is not in {text}"));
    assert!(place("100% are locker, which training lacked") < place("Constraints"));
    assert!(place("Constraints") < place("F1 by slot"));
    assert!(text.contains("A rate of 0.1% needs 1000 goodware rows, and a test has 120"));
}

#[test]
fn families_that_training_lacked_stand_apart() {
    let by = probed(&apps(), &Fixed::default()).by.unwrap();
    let (known, new) = (by.known.unwrap().all, by.new.unwrap().all);
    assert_eq!((known.malware, known.metrics.recall), (Some(90.0), Some(1.0)));
    assert_eq!((new.malware, new.metrics.recall), (Some(30.0), Some(0.0)));
    let smsreg = by.values.iter().find(|family| family.value.as_deref() == Some("smsreg")).unwrap();
    let rows = smsreg.group.slots.iter().map(|slot| slot.figures.rows);
    assert_eq!(Vec::from_iter(rows), [20.0, 5.0, 20.0]);
}

#[test]
fn the_attacker_finds_the_fewest_features_within_its_bound_in_any_storage() {
    let dense = apps();
    let (sparse, columns) = (dense.features().to_sparse(), dense.columns().to_vec());
    for data in [dense.clone(), dense.with_features(sparse, columns).unwrap()] {
        let model = Fixed::default();
        let evasion = probed(&data, &model).evasion.unwrap();
        // A margin of 4 falls to 2, and then to 0. Starting with `login` would take three steps.
        let recalls = Vec::from_iter(evasion.steps.iter().map(|step| step.recall));
        assert_eq!(recalls, [0.75, 0.75, 0.0, 0.0]);
        assert_eq!((evasion.malware, evasion.attacked, evasion.candidates), (120, 30, 3));
        assert_eq!(evasion.queries, 6 * 3 + 30 * (3 + 2));
        assert!(*model.0.lock().unwrap() < 240 + evasion.queries + 64 * 3);
    }
}

#[test]
fn a_plain_evaluation_scores_only_the_test_rows() {
    let model = Fixed::default();
    Evaluator::new(after_one_month()).evaluate(&model, &apps(), &Context::default()).unwrap();
    assert_eq!(*model.0.lock().unwrap(), 240);
}

#[test]
fn each_family_is_left_out_whole_and_goodware_is_in_every_fold() {
    let (data, context) = (apps(), Context::default());
    let evaluation = Evaluator::new(FamilyFolds::default())
        .evaluate(&Fixed::default(), &data, &context)
        .unwrap();
    assert_eq!(evaluation.runs.len(), 3);
    for run in &evaluation.runs {
        assert!(run.truth.contains(&0) && run.truth.contains(&1));
        assert!(run.truth.iter().zip(&run.new_family).all(|(&class, &new)| new == (class == 1)));
    }
    let one_family = data.with_families(Families::new("kind", [Some("any"); 320])).unwrap();
    let refusal = Evaluator::new(FamilyFolds::default()).check(&one_family, &context).unwrap_err();
    assert!(refusal.to_string().contains("no family can be left out"));
}

#[test]
fn a_few_labels_for_each_class_leave_the_other_training_rows_unlabelled() {
    let place = |(row, _)| row as f64;
    let data =
        Dataset::labelled(Array2::from_shape_fn((100, 2), place), (0..100).map(|row| row % 3));
    let (data, classifier) = (data.unwrap(), Memoriser::default());
    let protocol = FewLabels { labels_per_class: 4, holdout: Holdout::default() };
    let evaluation = Evaluator::new(protocol).evaluate(&classifier, &data, &Context::default());
    let fits = classifier.fits.lock().unwrap();
    assert_eq!(fits.len(), 5);
    for ((training, _), run) in fits.iter().zip(&evaluation.unwrap().runs) {
        assert_eq!((training.nrows(), training.class_counts()), (70, vec![4; 3]));
        let shown =
            HashSet::<_>::from_iter(training.features().rows().map(|row| row.get(0) as usize));
        assert!(run.test_rows.iter().all(|row| !shown.contains(row)));
    }
}
