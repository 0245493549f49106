use ndarray::{Array2, array};
use qmal_core::{Predictions, Result};

fn malware_scores(scores: Array2<f64>) -> Result<Vec<f64>> {
    let rows = scores.nrows();
    Ok(Predictions::from_scores(scores).checked(rows, 2)?.scores().column(1).to_vec())
}

#[test]
fn votes_are_normalised_and_log_likelihoods_get_a_softmax() {
    assert_eq!(malware_scores(array![[30.0, 10.0], [0.0, 0.0]]).unwrap(), [0.25, 0.5]);
    let logs = array![[-2000.0, -2000.0], [f64::NEG_INFINITY, -1.0], [0.0, 0.0]];
    assert_eq!(malware_scores(logs).unwrap(), [0.5, 1.0, 0.5]);
    assert_eq!(malware_scores(array![[0.7, 0.300_000_01]]).unwrap(), [0.300_000_01]);
}

#[test]
fn scores_that_cannot_be_ranked_are_refused() {
    for bad in [[f64::NAN; 2], [f64::NAN, -1.0], [f64::INFINITY, 1.0], [f64::NEG_INFINITY; 2]] {
        let error = malware_scores(array![[0.0, 0.0], bad]).unwrap_err();
        assert!(error.to_string().contains("row index 1 are NaN or infinite"), "{error}");
    }
    let logits = array![[-1.0, 2.0], [1.0, 4.0]];
    assert!(malware_scores(logits.clone()).unwrap_err().to_string().contains("from_logits"));
    let scores = Predictions::from_logits(logits).checked(2, 2).unwrap();
    assert_eq!(scores.confidence(0), scores.confidence(1));
    assert_eq!(Predictions::from_scores(array![[f64::NAN, f64::NAN]]).labels(), [None]);
}

#[test]
fn any_other_shape_is_refused() {
    let predictions = Predictions::from_scores(Array2::ones((3, 2)));
    for (rows, classes) in [(2, 2), (4, 2), (3, 3)] {
        assert!(predictions.clone().checked(rows, classes).is_err());
    }
}
