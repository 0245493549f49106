//! The stored form of what a model has learned from held-out rows.

use qmal_core::{Prototypes, Rejection, schema};

use super::InService;
use super::calibration::{Calibration, Copies};
use super::curve::Curve;
use super::novelty::{Novelty, Unknown};

schema! {
    struct StoredService for InService {
        held_out_rows: usize,
        calibration: Option<Calibration>,
        malware_share: Option<f64>,
        rejection: Option<Rejection>,
        thresholds: Vec<f64>,
        #[serde(default)]
        novelty: Option<Novelty>,
    } without is_clearly_better
}

schema! {
    struct StoredCalibration for Calibration {
        shares: Vec<f64>,
        curve: Curve,
        copies: Option<Copies>,
    }
}

schema! {
    struct StoredCopies for Copies {
        curve: Curve,
        fingerprints: Vec<u32>,
    }
}

schema! {
    struct StoredCurve for Curve {
        margins: Vec<f64>,
        log_odds: Vec<f64>,
        offsets: Vec<f64>,
    } checked by Curve::check
}

schema! {
    struct StoredNovelty for Novelty {
        prototypes: Prototypes,
        unknown: Option<Unknown>,
    }
}

schema! {
    struct StoredUnknown for Unknown {
        false_alarm_rate: f64,
        threshold: f64,
    }
}
