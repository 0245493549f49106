use qmal_tesseract::aut;
use qmal_tesseract::statistics::{Interval, McNemar};
use serde_json::Value;

fn reference(key: &str) -> Vec<Value> {
    let text = include_str!("../../../qmal-core/tests/reference/metrics.json");
    serde_json::from_value(serde_json::from_str::<Value>(text).unwrap()[key].take()).unwrap()
}

fn assert_matches(ours: Option<Interval>, case: &Value) {
    let ours = ours.unwrap();
    for (end, name) in [(ours.low, "low"), (ours.high, "high")] {
        assert!((end - case[name].as_f64().unwrap()).abs() < 1e-10, "{ours:?} against {case}");
    }
}

#[test]
fn wilson_matches_scipy() {
    for case in reference("wilson") {
        let count = |name: &str| case[name].as_u64().unwrap() as usize;
        assert_matches(Interval::wilson(count("successes"), count("trials")), &case);
    }
}

#[test]
fn student_matches_scipy() {
    for case in reference("student_t") {
        let values: Vec<f64> = serde_json::from_value(case["values"].clone()).unwrap();
        assert_matches(Interval::over_splits(&values, 0.0), &case);
    }
    assert_eq!(Interval::over_splits(&[0.5], 0.0), None);
}

#[test]
fn mcnemar_matches_scipy() {
    for case in reference("mcnemar") {
        let count = |name: &str| case[name].as_u64().unwrap() as usize;
        let (ours, expected) =
            (McNemar::new(count("b"), count("c")), case["exact_p"].as_f64().unwrap());
        assert!(
            (ours.p_value - expected).abs() <= 1e-10 * expected + 1e-12,
            "{ours:?} against {case}"
        );
    }
}

#[test]
fn aut_matches_the_trapezoid_rule() {
    for case in reference("aut") {
        let series: Vec<f64> = serde_json::from_value(case["series"].clone()).unwrap();
        assert!(
            (aut(&series).unwrap_or(-1.0) - case["aut"].as_f64().unwrap_or(-1.0)).abs() < 1e-12
        );
    }
}
