//! F1 without labels: each row counts as each class, by its probability.

use ndarray::ArrayView1;

/// The weight of the halved log-odds at the largest possible shift.
const MOST_DISTRUST: f64 = 0.5;

/// Expected counts, by class.
#[derive(Clone, Copy, Debug, Default)]
struct Expected {
    /// The rows that are of the class, those that count as called so, and those that are both.
    actual: f64,
    said: f64,
    right: f64,
}

/// Under drift a model is wrong more often than its probabilities say. So the counts are also kept
/// for probabilities whose log-odds are halved, and the estimate lies between the two.
#[derive(Clone, Debug)]
pub(super) struct Estimate {
    /// By class: as calibrated, and halved.
    classes: Vec<[Expected; 2]>,
}

impl Estimate {
    pub(super) fn new(classes: usize) -> Self {
        Self { classes: vec![Default::default(); classes] }
    }

    /// Counts a row. An abstention is wrong whatever the class, as it is in an evaluation.
    pub(super) fn add(&mut self, label: Option<usize>, probabilities: ArrayView1<'_, f64>) {
        let best = probabilities.fold(0.0, |best, &probability| probability.max(best));
        let halved_best = best.sqrt() / (best.sqrt() + (1.0 - best).sqrt());
        for (class, (counts, &own)) in self.classes.iter_mut().zip(probabilities).enumerate() {
            let halved =
                if own == best { halved_best } else { own * (1.0 - halved_best) / (1.0 - best) };
            for (counts, probability) in counts.iter_mut().zip([own, halved]) {
                counts.actual += probability;
                match label {
                    Some(label) if label == class => {
                        counts.said += 1.0;
                        counts.right += probability;
                    }
                    Some(_) => {}
                    None => counts.said += (1.0 - probability) / (probabilities.len() - 1) as f64,
                }
            }
        }
    }

    /// `2 right / (actual + said)` for malware or, with more classes, its mean over those that are
    /// likely to occur. `shift`, from 0 to 1, is how far the features have moved.
    pub(super) fn f1(&self, shift: f64) -> Option<f64> {
        let distrust = MOST_DISTRUST * shift;
        let is_binary = self.classes.len() == 2;
        let f1s = self.classes.iter().skip(usize::from(is_binary)).filter_map(|[own, halved]| {
            let blend = |count: fn(&Expected) -> f64| {
                (1.0 - distrust) * count(own) + distrust * count(halved)
            };
            let occurs = own.actual + own.said > if is_binary { 0.0 } else { 0.5 };
            occurs.then(|| 2.0 * blend(|it| it.right) / blend(|it| it.actual + it.said))
        });
        let f1s = Vec::from_iter(f1s);
        (!f1s.is_empty()).then(|| f1s.iter().sum::<f64>() / f1s.len() as f64)
    }
}
