use qmal_learn::clustering::{Gaussian, GaussianMixture, MeanShift, Points};
use serde_json::Value;

fn cases() -> Vec<Value> {
    let mut file: Value = serde_json::from_str(include_str!("../reference/gmm.json")).unwrap();
    serde_json::from_value(file["cases"].take()).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_close(found: impl IntoIterator<Item = f64>, expected: &[f64]) {
    let found: Vec<_> = found.into_iter().collect();
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-12 + 1e-8 * b.abs();
    let same = found.len() == expected.len() && found.iter().zip(expected).all(close);
    assert!(same, "{found:?} is not {expected:?}");
}

/// Bell-shaped groups of 100 points around 0, 10, 20 and 30, times `scale`.
fn four_blobs(scale: f64) -> Points {
    let logit = |step: u32| (f64::from(step) / f64::from(101 - step)).ln() / 4.0;
    let blob = move |blob: u32| (1..=100).map(move |step| f64::from(10 * blob) + logit(step));
    Points::new((0..4).flat_map(blob).map(|value| value * scale)).unwrap()
}

#[test]
fn mixtures_match_scikit_learn() {
    for case in cases() {
        let values = numbers(&case["x"]);
        let points = Points::new(values.clone()).unwrap();
        let [weights, means, variances] =
            ["weights", "means", "variances"].map(|key| numbers(&case["initial"][key]));
        let start: Vec<_> = (0..weights.len())
            .map(|at| Gaussian { weight: weights[at], mean: means[at], variance: variances[at] })
            .collect();
        for run in case["runs"].as_array().unwrap() {
            let parameters = GaussianMixture {
                max_iterations: run["max_iter"].as_u64().unwrap() as usize,
                tolerance: run["tol"].as_f64().unwrap(),
                variance_floor: 1e-6 / points.variance(),
                ..Default::default()
            };
            let mixture = parameters.fit_from(&points, &start).unwrap();
            assert_eq!(mixture.iterations, run["iterations"]);
            assert_eq!(mixture.converged, run["converged"]);
            let components = || mixture.components.iter();
            assert_close(components().map(|each| each.weight), &numbers(&run["weights"]));
            assert_close(components().map(|each| each.mean), &numbers(&run["means"]));
            assert_close(components().map(|each| each.variance), &numbers(&run["variances"]));
            let criteria = ["log_likelihood", "bic"].map(|key| run[key].as_f64().unwrap());
            assert_close([mixture.log_likelihood, mixture.bic], &criteria);
            assert_close(values.iter().map(|&x| mixture.label(x) as f64), &numbers(&run["labels"]));
        }
    }
}

#[test]
fn mean_shift_matches_scikit_learn() {
    for case in cases() {
        let (values, expected) = (numbers(&case["x"]), &case["mean_shift"]);
        let modes = MeanShift::default().fit(&Points::new(values.clone()).unwrap()).unwrap();
        assert_close([modes.bandwidth], &[expected["bandwidth"].as_f64().unwrap()]);
        assert_close(modes.centres.clone(), &numbers(&expected["centres"]));
        assert_close(values.iter().map(|&x| modes.label(x) as f64), &numbers(&expected["labels"]));
    }
}

#[test]
fn four_blobs_are_four_components_whatever_the_scale_and_the_sign_of_the_criterion() {
    let fit = |scale| GaussianMixture::default().fit(&four_blobs(scale)).unwrap();
    let (large, tiny) = (fit(1.0), fit(1e-9));
    assert!(large.bic > 0.0 && tiny.bic < 0.0);
    assert_eq!((large.components.len(), tiny.components.len()), (4, 4));
}

#[test]
fn repeated_values_are_a_cluster_each() {
    for distinct in 1..=3 {
        let points = Points::counted((0..distinct).map(|value| (value as f64, 50))).unwrap();
        assert_eq!(MeanShift::default().fit(&points).unwrap().centres.len(), distinct);
        assert_eq!(GaussianMixture::default().fit(&points).unwrap().components.len(), distinct);
    }
}

#[test]
fn bad_points_and_parameters_are_refused() {
    assert!(Points::new([]).is_err() && Points::new([1.0, f64::NAN]).is_err());
    let points = four_blobs(1.0);
    assert!(GaussianMixture { max_components: 0, ..Default::default() }.fit(&points).is_err());
    assert!(GaussianMixture::default().fit_from(&points, &[]).is_err());
    assert!(MeanShift { neighbour_share: 1.5 }.fit(&points).is_err());
}
