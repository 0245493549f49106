use jiff::civil::date;
use ndarray::Array2;
use qmal_core::{Context, Dataset, Period, Setting, SettingError};
use qmal_tesseract::{
    Budget, Evaluation, Evaluator, Labelling, Rejection, TestRatio, Timeline, TimelineResult,
    Updates,
};

use crate::memoriser::Memoriser;

/// The keys of each month from January 2014. Odd keys are malware; higher keys get more confidence.
pub(crate) fn monthly(months: &[&[usize]]) -> Dataset {
    let rows: Vec<_> = (0..)
        .zip(months)
        .flat_map(|(month, keys)| keys.iter().map(move |&key| (month, key)))
        .collect();
    let feature = |(row, column): (usize, usize)| {
        [rows[row].1 as f64, 0.5 + rows[row].1 as f64 / 1000.0][column]
    };
    let data = Dataset::labelled(
        Array2::from_shape_fn((rows.len(), 2), feature),
        rows.iter().map(|row| row.1 % 2),
    );
    let time = |&(month, _): &(i8, usize)| {
        Period::month(2014 + i16::from(month / 12), month % 12 + 1).unwrap()
    };
    data.unwrap().with_times(rows.iter().map(time)).unwrap()
}

pub(crate) fn after_one_month() -> Timeline {
    Timeline { training: "month".parse().unwrap(), ..Timeline::default() }
}

fn evaluate(
    timeline: Timeline,
    classifier: &Memoriser,
    data: &Dataset,
) -> (Evaluation, TimelineResult) {
    let mut evaluation =
        Evaluator::new(timeline).evaluate(classifier, data, &Context::default()).unwrap();
    let timeline = evaluation.timeline.take().unwrap();
    (evaluation, timeline)
}

/// The keys that each fit was given.
fn fitted_keys(classifier: &Memoriser) -> Vec<Vec<usize>> {
    let keys = |(data, _): &(Dataset, bool)| {
        let keys: Vec<_> = data.features().rows().map(|row| row.get(0) as usize).collect();
        assert!(keys.iter().zip(data.labels()).all(|(key, label)| *label == Some(key % 2)));
        keys
    };
    classifier.fits.lock().unwrap().iter().map(keys).collect()
}

#[test]
fn slots_without_malware_or_rows_have_no_f1_and_do_not_lower_aut() {
    let data = monthly(&[&[0, 1], &[0, 1], &[0, 2], &[], &[1, 3, 5]]);
    let (evaluation, result) = evaluate(after_one_month(), &Memoriser::saying(Some(0)), &data);
    let f1: Vec<_> = result.slots.iter().map(|slot| slot.metrics.f1).collect();
    assert_eq!(f1, [Some(1.0), None, None, Some(0.5)]);
    assert_eq!((result.aut.f1, result.aut_slots.f1, result.aut_slots.accuracy), (Some(0.75), 2, 3));
    assert_eq!(result.slots[3].cumulative, evaluation.all.metrics);
    assert!(result.aut_intervals.f1.unwrap().contains(0.75));
}

#[test]
fn boundaries_do_not_drift_and_earlier_rows_stay_out() {
    let days = [date(2013, 12, 1), date(2014, 2, 1), date(2014, 3, 30), date(2014, 3, 31)];
    let data =
        monthly(&[&[0, 1, 2, 3]]).with_times(days.map(|day| Period::day(day).unwrap())).unwrap();
    let partition =
        Timeline { start: Some(date(2014, 1, 31)), ..after_one_month() }.partition(&data).unwrap();
    let slots: Vec<_> = partition.slots.iter().map(|slot| (slot.start, &slot.rows[..])).collect();
    assert_eq!(partition.training, [1]);
    assert_eq!(slots, [(date(2014, 2, 28), &[2][..]), (date(2014, 3, 31), &[3][..])]);
}

#[test]
fn every_unit_cuts_where_the_calendar_does() {
    let days = [date(2014, 1, 1), date(2015, 1, 1), date(2015, 12, 31)];
    let data =
        monthly(&[&[0, 1, 2]]).with_times(days.map(|day| Period::day(day).unwrap())).unwrap();
    for (slot, count) in [("day", 365), ("Weeks", 53), ("2 months", 6), ("quarter", 4), ("year", 1)]
    {
        let timeline = Timeline { slot: slot.parse().unwrap(), ..Timeline::default() };
        assert_eq!(timeline.partition(&data).unwrap().slots.len(), count, "{slot}");
    }
}

#[test]
fn a_boundary_inside_a_time_and_a_window_that_takes_all_are_errors() {
    let data = monthly(&[&[0, 1], &[0, 1]]);
    let weekly = Timeline { slot: "week".parse().unwrap(), ..after_one_month() };
    assert!(weekly.partition(&data).unwrap_err().to_string().contains("time `2014-02`"));
    assert!(
        Timeline::default()
            .partition(&data)
            .unwrap_err()
            .to_string()
            .contains("2014-01 to 2014-02")
    );
}

#[test]
fn windows_are_fixed_growing_or_sliding() {
    let data = monthly(&[&[0, 1], &[2, 3], &[4, 5], &[6, 7]]);
    let sliding = Updates { sliding: true, ..Updates::default() };
    let late = Updates { delay: 1, ..Updates::default() };
    for (updates, expected) in [
        (None, vec![vec![0, 1]]),
        (Some(Updates::default()), vec![vec![0, 1], vec![0, 1, 2, 3], vec![0, 1, 2, 3, 4, 5]]),
        (Some(sliding), vec![vec![0, 1], vec![2, 3], vec![4, 5]]),
        (Some(late), vec![vec![0, 1], vec![0, 1, 2, 3]]),
    ] {
        let classifier = Memoriser::saying(Some(0));
        // One timeline serves twice: a stage keeps no state between runs.
        for _ in 0..2 {
            classifier.fits.lock().unwrap().clear();
            evaluate(Timeline { updates, ..after_one_month() }, &classifier, &data);
            assert_eq!(fitted_keys(&classifier), expected);
        }
    }
}

#[test]
fn rejection_and_labelling_combine_without_mixing_up_rows() {
    let data = monthly(&[&[0, 1], &[400, 3, 3, 0, 8, 301], &[3, 8, 301]]);
    let updates = Updates {
        labelling: Labelling::Uncertain(Budget::Rows(2)),
        weight: 3.0,
        ..Updates::default()
    };
    let rejection = Some(Rejection::Confidence(0.6));
    let classifier = Memoriser::saying(Some(0));
    let (evaluation, result) = evaluate(
        Timeline { updates: Some(updates), rejection, ..after_one_month() },
        &classifier,
        &data,
    );

    assert_eq!(fitted_keys(&classifier)[1], [0, 1, 8, 3]);
    let (refitted, warm) = &classifier.fits.lock().unwrap()[1];
    assert_eq!((refitted.weight(1), refitted.weight(2), *warm), (1.0, 3.0, true));
    assert_eq!((result.labelled_rows, result.quarantined_rows), (4, 3));
    assert_eq!(result.slots[0].rejected.accuracy, Some(1.0 / 3.0));
    assert_eq!(evaluation.all.metrics.recall, Some(0.2));
    assert_eq!(evaluation.answered.unwrap().class_coverage, [Some(0.75), Some(0.6)]);
}

#[test]
fn a_wholly_rejected_slot_misses_its_malware() {
    let timeline = Timeline { rejection: Some(Rejection::Share(1.0)), ..after_one_month() };
    let (_, result) =
        evaluate(timeline, &Memoriser::saying(Some(1)), &monthly(&[&[0, 1], &[2, 3]]));
    let slot = &result.slots[0];
    assert_eq!(
        (slot.metrics.f1, slot.answered.f1, slot.without_rejection.recall),
        (Some(0.0), None, Some(1.0))
    );
}

#[test]
fn calibration_rows_never_reach_a_fit() {
    let keys: Vec<_> = (0..30).collect();
    let rejection = Some(Rejection::Conformal(0.2));
    let timeline = Timeline {
        rejection,
        updates: Some(Updates::default()),
        repeats: Some(1),
        ..after_one_month()
    };
    let classifier = Memoriser::saying(Some(0));
    evaluate(timeline, &classifier, &monthly(&[&keys, &[40, 41], &[42]]));
    let fits = fitted_keys(&classifier);
    assert_eq!((fits[0].len(), &fits[1]), (20, &[&fits[0][..], &[40, 41]].concat()));
}

#[test]
fn thinned_slots_meet_c3_with_real_rows() {
    let keys: Vec<_> = (0..180).collect();
    let test_ratio = TestRatio { thin: true, ..TestRatio::default() };
    let evaluator = Evaluator { protocol: after_one_month().into(), test_ratio };
    let evaluation = evaluator
        .evaluate(&Memoriser::default(), &monthly(&[&keys, &keys]), &Context::default())
        .unwrap();
    assert_eq!((evaluation.all.rows, evaluation.all.malware_share), (100.0, Some(0.1)));
    assert!(evaluation.verdicts.violations.is_empty());
    assert!(evaluation.runs[0].test_rows.is_sorted_by(|left, right| left < right));
}

#[test]
fn the_ratio_search_stays_in_the_training_window_even_at_a_low_share() {
    let (early, late): (Vec<_>, Vec<_>) = ((0..100).collect(), (200..210).collect());
    let data = monthly(&[&early, &early, &early, &late]);
    let timeline = Timeline {
        training: "quarter".parse().unwrap(),
        training_ratio: Some("search".parse().unwrap()),
        ..Timeline::default()
    };
    let test_ratio = TestRatio { malware_share: 0.05, ..TestRatio::default() };
    let classifier = Memoriser::saying(Some(0));
    let evaluation = Evaluator { protocol: timeline.into(), test_ratio }.evaluate(
        &classifier,
        &data,
        &Context::default(),
    );
    let result = evaluation.unwrap().timeline.unwrap();
    // The more malware it has memorised, the better it does.
    assert_eq!(result.ratio_trials.len(), 10);
    assert!(result.training_ratio.unwrap() > 0.2);
    assert!(fitted_keys(&classifier).concat().iter().all(|&key| key < 100));
}

#[test]
fn losing_old_rows_causes_a_refit_although_no_label_arrived() {
    let updates = Updates { sliding: true, ..Updates::new(Labelling::Random(Budget::Rows(0))) };
    let timeline = Timeline {
        training: "2 months".parse().unwrap(),
        updates: Some(updates),
        repeats: Some(1),
        ..Timeline::default()
    };
    let classifier = Memoriser::saying(Some(0));
    evaluate(timeline, &classifier, &monthly(&[&[0, 1], &[2, 3], &[4, 5], &[6, 7]]));
    assert_eq!(fitted_keys(&classifier), [vec![0, 1, 2, 3], vec![2, 3]]);
}

#[test]
fn placeholder_dates_do_not_become_the_training_window() {
    let data = monthly(&[&[0, 1], &[0, 1], &[2, 3], &[2, 3]]);
    let mut times = data.times().unwrap().to_vec();
    times[..2].fill(Period::day(date(1980, 1, 1)).unwrap());
    let data = data.with_times(times).unwrap();
    let refusal = after_one_month().partition(&data).unwrap_err().to_string();
    assert!(
        refusal.contains("up to 1980-01-01 (2 in all)") && refusal.contains("start = 2014-02-01")
    );
    let started = Timeline { start: Some(date(2014, 2, 1)), ..after_one_month() };
    assert_eq!(started.partition(&data).unwrap().training, [2, 3]);
}

#[test]
fn a_date_far_ahead_does_not_become_a_slot() {
    let keys: Vec<_> = (0..80).collect();
    let data = monthly(&[&keys, &keys]);
    let mut times = data.times().unwrap().to_vec();
    times[7] = Period::day(date(2107, 12, 31)).unwrap();
    let refusal = after_one_month().partition(&data.with_times(times).unwrap()).unwrap_err();
    assert!(refusal.to_string().contains("from 2107-12-31 on (1 in all)"));
}

#[test]
fn copies_stay_together_in_calibration_whatever_their_dates() {
    let keys: Vec<_> = (0..30).collect();
    let timeline = Timeline {
        training: "2 months".parse().unwrap(),
        rejection: Some(Rejection::Conformal(0.5)),
        updates: Some(Updates::default()),
        ..Timeline::default()
    };
    let classifier = Memoriser::saying(Some(0));
    let (_, result) = evaluate(timeline, &classifier, &monthly(&[&keys, &keys, &keys, &[400]]));
    let mut first = fitted_keys(&classifier).swap_remove(0);
    first.sort_unstable();
    assert!(first.len() == 40 && first.chunks(2).all(|pair| pair[0] == pair[1]));
    // Calibrating on memorised rows would put the threshold at 1, and reject the new row.
    assert_eq!(result.slots[1].quarantined_rows, 0);
}

#[test]
fn a_row_with_the_id_of_a_training_row_is_seen() {
    let data = monthly(&[&[0, 1], &[2, 3, 4]]).with_ids([1, 2, 3, 2, 4].map(Some)).unwrap();
    let (evaluation, _) = evaluate(after_one_month(), &Memoriser::saying(Some(0)), &data);
    assert_eq!(evaluation.runs[0].seen, [false, true, false]);
}

#[test]
fn a_first_window_with_one_class_suggests_a_start_that_has_two() {
    let data = monthly(&[&[0, 2], &[4], &[6, 7], &[8, 9]]);
    let error = Evaluator::new(after_one_month()).check(&data, &Context::default()).unwrap_err();
    assert!(error.to_string().contains("every labelled row is `0`"));
    assert_eq!(error.settings(), [Setting::named("start").set_to("2014-03-01")]);
}
