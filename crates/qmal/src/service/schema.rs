//! The stored form of what a model has learned from held-out rows.

use qmal_core::{ColumnSummary, Prototypes, Rejection, schema};

use super::InService;
use super::calibration::{Calibration, Copies};
use super::curve::Curve;
use super::novelty::{Novelty, Unknown};
use super::reference::{ClassReference, Reference};

schema! {
    struct StoredService for InService {
        held_out_rows: usize,
        calibration: Option<Calibration>,
        malware_share: Option<f64>,
        rejection: Option<Rejection>,
        thresholds: Vec<f64>,
        #[serde(default)]
        rejected_share: Option<f64>,
        #[serde(default)]
        never_rejected: Vec<usize>,
        #[serde(default)]
        novelty: Option<Novelty>,
        #[serde(default)]
        reference: Option<Reference>,
    } without is_clearly_better
}

schema! {
    struct StoredCalibration for Calibration {
        shares: Vec<f64>,
        curve: Curve,
        copies: Option<Copies>,
        #[serde(default)]
        malware_copies: Option<Copies>,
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

schema! {
    struct StoredReference for Reference {
        columns: Vec<usize>,
        classes: Vec<ClassReference>,
    } checked by Reference::check
}

schema! {
    struct StoredClass for ClassReference {
        rows: usize,
        summaries: Summaries,
        held_out_rows: usize,
        doubt: ColumnSummary,
    }
}

/// Each as `[non_zero_share, mean, variance]`, since there can be thousands.
#[derive(serde::Serialize, serde::Deserialize)]
struct Summaries(Vec<[f64; 3]>);

impl From<Vec<ColumnSummary>> for Summaries {
    fn from(all: Vec<ColumnSummary>) -> Self {
        Self(all.iter().map(|it| [it.non_zero_share, it.mean, it.variance]).collect())
    }
}

impl From<Summaries> for Vec<ColumnSummary> {
    fn from(Summaries(all): Summaries) -> Self {
        let summary = |[non_zero_share, mean, variance]: [f64; 3]| ColumnSummary {
            non_zero_share,
            mean,
            variance,
        };
        all.into_iter().map(summary).collect()
    }
}
