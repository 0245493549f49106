//! Repeating and dropping rows at random.

use qmal_core::{Context, Dataset, Resampled, Resampler, Result};
use rand::seq::{IndexedRandom, SliceRandom};
use serde::{Deserialize, Serialize};

use super::rows::ClassRows;

/// Appends copies of rows, drawn with replacement, to every class that is too small.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RandomOver {
    /// Each class is raised to this share of the largest; 1 by default.
    pub ratio: f64,
}

/// Drops rows at random from every class that is too large. The others keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RandomUnder {
    /// Each class is cut until the smallest is this share of it; 1 by default.
    pub ratio: f64,
}

impl Default for RandomOver {
    fn default() -> Self {
        Self { ratio: 1.0 }
    }
}

impl Default for RandomUnder {
    fn default() -> Self {
        Self { ratio: 1.0 }
    }
}

impl Resampler for RandomOver {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let (by_class, mut rng) = (ClassRows::new(data)?, context.seed().rng());
        let mut rows: Vec<_> = (0..data.nrows()).collect();
        for (class, lacking) in by_class.lacking(self.ratio, context)? {
            rows.extend((0..lacking).filter_map(|_| class.rows.choose(&mut rng)));
        }
        Ok(Resampled::new("over", data.select_rows(&rows), Vec::new()))
    }
}

impl Resampler for RandomUnder {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let (by_class, mut rng) = (ClassRows::new(data)?, context.seed().rng());
        let (classes, target) = by_class.exceeding(self.ratio)?;
        let dropped = classes.into_iter().flat_map(|class| {
            let mut rows = class.rows.clone();
            rows.partial_shuffle(&mut rng, class.rows.len() - target).0.to_vec()
        });
        let (kept, _) = data.select_rows_within(&by_class.others(dropped), context)?;
        Ok(Resampled::new("under", kept, Vec::new()))
    }
}
