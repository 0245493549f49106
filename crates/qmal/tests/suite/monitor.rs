//! The monitor's estimate and alarm.

use qmal::core::metrics::Confusion;
use qmal::core::{Classifier, Context, Dataset, Model, Period};
use qmal::{ModelKind, MonitoredSlot, Recipe, SavedModel};

use crate::service::train;
use crate::trivial::shifted;

fn slots(model: &SavedModel, data: &Dataset, length: &str) -> Vec<MonitoredSlot> {
    let mut monitor = model.monitor(length.parse().unwrap()).unwrap();
    monitor.add(data.features(), data.times(), &Context::default()).unwrap();
    monitor.report().slots
}

/// The rows, dealt out to this many months from January 2001.
fn over_months(data: Dataset, months: usize) -> Dataset {
    let month = |row: usize| (Context::default().seed().nth(row).value() % months as u64) as i16;
    let time = |row| Period::month(2001 + month(row) / 12, (1 + month(row) % 12) as i8).unwrap();
    let times = Vec::from_iter((0..data.nrows()).map(time));
    data.with_times(times).unwrap()
}

fn changed(data: &Dataset, change: impl Fn(usize, f64) -> f64 + Sync) -> Dataset {
    data.clone().with_features(data.features().map(change), data.columns().to_vec()).unwrap()
}

#[test]
fn neither_chance_nor_another_share_of_malware_raises_the_alarm() {
    for (kind, rows) in [(ModelKind::Logistic, 200), (ModelKind::Boosted, 1500)] {
        let model = train(kind, &[("c", "1"), ("trees", "20")], &shifted(rows, 0.2, 2.0, 0));
        for (share, months) in [(0.2, 600), (0.2, 60), (0.2, 2), (0.01, 10), (0.7, 10)] {
            let slots = slots(&model, &over_months(shifted(6000, share, 2.0, 1), months), "month");
            let alarms = slots.iter().filter(|slot| slot.drifted).count();
            assert!(20 * alarms <= slots.len(), "{kind}, {share}: {alarms} of {months}");
            if months <= 10 && rows > 1000 {
                let remarked = slots.iter().filter(|slot| slot.other_malware_share.is_some());
                assert_eq!(2 * remarked.count() > slots.len(), share != 0.2, "{share}");
            }
        }
    }
}

#[test]
fn the_estimate_is_right_without_drift_and_falls_with_it() {
    let model = train(ModelKind::Logistic, &[("c", "1")], &shifted(4000, 0.2, 2.0, 0));
    let findings = [2.0, 1.3, 0.9].map(|shift| {
        let data = shifted(4000, 0.2, shift, 1);
        let said = model.predict(data.features(), &Context::default()).unwrap();
        let f1 = Confusion::new(2, data.labels(), said.labels()).unwrap().metrics().f1.unwrap();
        (slots(&model, &data, "month").remove(0), f1)
    });
    assert!((findings[0].0.estimated_f1.unwrap() - findings[0].1).abs() < 0.02);
    assert!(findings.is_sorted_by(|(early, _), (late, _)| early.estimated_f1 > late.estimated_f1));
    assert_eq!(findings.map(|(slot, _)| slot.drifted), [false, true, true]);
}

#[test]
fn the_feature_that_moved_is_named_in_its_own_unit() {
    let model = train(ModelKind::Tree, &[("min_leaf", "5")], &shifted(1000, 0.3, 1.0, 0));
    let new = changed(&shifted(300, 0.3, 1.0, 1), |at, value| if at == 1 { 50.0 } else { value });
    let slot = slots(&model, &new, "month").remove(0);
    assert!(slot.drifted && slot.start.is_none());
    assert!(slot.moved[0].feature == "x1" && (slot.moved[0].after - 50.0).abs() < 1e-6);
}

#[test]
fn a_slot_of_unusable_rows_raises_the_alarm() {
    let model = train(ModelKind::Logistic, &[("c", "1")], &shifted(400, 0.3, 2.0, 0));
    let slot =
        slots(&model, &changed(&shifted(40, 0.3, 2.0, 1), |_, _| f64::NAN), "month").remove(0);
    assert!(slot.drifted && slot.unusable_rows == 40);
}

#[test]
fn batches_and_a_saved_file_change_nothing_and_slots_follow_the_calendar() {
    let (data, context) = (over_months(shifted(600, 0.3, 2.0, 0), 12), Context::default());
    let model = train(ModelKind::Logistic, &[("c", "1")], &data);
    let reopened = SavedModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let mut monitor = reopened.monitor("quarter".parse().unwrap()).unwrap();
    for part in Vec::from_iter(0..600).chunks(77).map(|rows| data.select_rows(rows)) {
        monitor.add(part.features(), part.times(), &context).unwrap();
    }
    let quarters = monitor.report().slots;
    assert_eq!(quarters, slots(&model, &data, "quarter"));
    let starts = Vec::from_iter(quarters.iter().map(|slot| slot.start.unwrap().to_string()));
    assert_eq!(starts, ["2001-01-01", "2001-04-01", "2001-07-01", "2001-10-01"]);

    // March is longer than a week, so its slot is all the weeks that it touches.
    let march = &slots(&model, &data, "week")[2];
    let days = [march.start, march.end].map(|day| day.unwrap().to_string());
    assert_eq!(days, ["2001-02-26", "2001-04-02"]);
}

#[test]
fn a_model_without_probabilities_has_an_alarm_but_no_estimate() {
    let goodware = Dataset::new(shifted(300, 0.5, 0.0, 0).features().clone());
    let model = train(ModelKind::OneClassSvm, &[], &goodware);
    let findings =
        [0.0, 3.0].map(|shift| slots(&model, &shifted(300, 0.5, shift, 1), "day").remove(0));
    assert_eq!(
        findings.map(|slot| (slot.drifted, slot.estimated_f1)),
        [(false, None), (true, None)]
    );

    let plain =
        Recipe::default().pipeline(ModelKind::OneClassSvm).fit(&goodware, &Context::default());
    assert!(plain.unwrap().monitor("day".parse().unwrap()).is_err());
}
