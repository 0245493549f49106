//! From the classes' signals to their scores, and the loss of those.

/// `softmax(scale * signal + bias)`, or without a scale the signals' own shares.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Head {
    Born,
    Trained { scale: f64, biases: Vec<f64> },
}

/// The cross-entropy of one row, with its derivatives.
pub(super) struct Entropy {
    pub(super) loss: f64,
    pub(super) by_signal: Vec<f64>,
    /// Empty for the bare probabilities.
    pub(super) by_logit: Vec<f64>,
}

impl Head {
    pub(super) fn scores(&self, signals: &[f64]) -> Vec<f64> {
        let odds: Vec<_> = match self {
            Self::Born => signals.iter().map(|signal| signal.max(f64::MIN_POSITIVE)).collect(),
            Self::Trained { scale, biases } => {
                let logits = signals.iter().zip(biases).map(|(signal, bias)| scale * signal + bias);
                let highest = logits.clone().fold(f64::MIN, f64::max);
                logits.map(|logit| (logit - highest).max(-700.0).exp()).collect()
            }
        };
        let total: f64 = odds.iter().sum();
        odds.into_iter().map(|odds| odds / total).collect()
    }

    /// A signal below `floor` counts as that, because shots can miss an outcome altogether.
    pub(super) fn entropy(&self, signals: &[f64], label: usize, floor: f64) -> Entropy {
        let is_label = |class: usize| f64::from(class == label);
        let Self::Trained { scale, .. } = self else {
            let (own, total) = (signals[label].max(floor), signals.iter().sum::<f64>().max(floor));
            let by_signal = (0..signals.len()).map(|class| 1.0 / total - is_label(class) / own);
            return Entropy {
                loss: (total / own).ln(),
                by_signal: by_signal.collect(),
                by_logit: vec![],
            };
        };
        let scores = self.scores(signals);
        let by_logit: Vec<_> =
            scores.iter().enumerate().map(|(class, score)| score - is_label(class)).collect();
        let by_signal = by_logit.iter().map(|slope| scale * slope).collect();
        Entropy { loss: -scores[label].ln(), by_signal, by_logit }
    }
}
