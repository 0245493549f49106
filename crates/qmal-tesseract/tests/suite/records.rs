//! Every figure follows from the kept predictions.

use qmal_core::{Context, Diagnostics, Families};
use qmal_tesseract::{
    Budget, Evaluation, Evaluator, Labelling, Probes, Record, Rejection, Timeline, Updates,
};

use crate::memoriser::Memoriser;
use crate::timeline::{after_one_month, monthly};

fn evaluation() -> Evaluation {
    let keys: Vec<_> = (0..40).collect();
    let data = monthly(&[&keys[..10], &keys[5..25], &[], &keys[20..]]);
    let names = (0..50).map(|row| ["a", "b", "c"].get(row / 12).copied());
    let data = data.with_families(Families::new("family", names)).unwrap();
    let timeline = Timeline {
        updates: Some(Updates::new(Labelling::Random(Budget::Rows(3)))),
        rejection: Some(Rejection::Share(0.2)),
        repeats: Some(2),
        ..after_one_month()
    };
    let (classifier, probes) = (Memoriser::saying(Some(0)), Probes::default());
    let evaluator = Evaluator::new(timeline);
    evaluator.evaluate_with_probes(&classifier, &data, Some(&probes), &Context::default()).unwrap()
}

#[test]
fn a_record_gives_the_same_evaluation_after_json_and_bincode() {
    let mut original = evaluation();
    original.runs[0].diagnostics = Diagnostics::default()
        .with("loss_history", vec![0.1, f64::NAN])
        .with("kernel_matrix", ndarray::array![[1.0, 0.5]]);
    let json = serde_json::to_string(&original.record()).unwrap();
    let bytes = bincode::serialize(&original.record()).unwrap();
    let records: [Record; 2] =
        [serde_json::from_str(&json).unwrap(), bincode::deserialize(&bytes).unwrap()];
    for record in records {
        let rebuilt = Evaluation::new(record).unwrap();
        assert_eq!(format!("{rebuilt:?}"), format!("{original:?}"));
    }
}

#[test]
fn a_rejected_row_keeps_the_models_answer_and_a_labelled_one_its_mark() {
    let run = evaluation().runs.remove(0);
    assert!(run.answers.iter().all(Option::is_some));
    assert_eq!((0..40).filter(|&at| run.is_rejected(at)).count(), 8);
    assert_eq!(run.labelled.iter().filter(|&&labelled| labelled).count(), 6);
}

#[test]
fn a_damaged_record_is_refused() {
    let damages: [fn(&mut Record); 4] = [
        |record| record.runs.clear(),
        |record| _ = record.runs[1].seen.pop(),
        |record| record.runs[0].truth[0] = 2,
        |record| record.runs[0].answers[0] = Some(9),
    ];
    let whole = evaluation().record();
    for damage in damages {
        let mut record = whole.clone();
        damage(&mut record);
        assert!(Evaluation::new(record).is_err());
    }
}
