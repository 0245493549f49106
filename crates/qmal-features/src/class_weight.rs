//! Making some classes count more than others, for any classifier.

use std::fmt;
use std::str::FromStr;

use qmal_core::{Dataset, Error, Result, ensure};
use serde::{Deserialize, Serialize};

/// A factor on the weights of each class's rows, as scikit-learn's `class_weight` is.
///
/// Only the factors' ratios matter: the total weight stays the same, so that C keeps its meaning.
/// It parses from, and prints as, `equal`, `balanced`, or factors such as `malware:5,benign:1`.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Dataset;
/// use qmal_features::ClassWeight;
///
/// let data = Dataset::labelled(array![[0.], [1.], [2.], [3.]], ["benign", "benign", "benign", "malware"])?;
/// assert!((ClassWeight::Balanced.apply(&data)?.weight(3) - 2.0).abs() < 1e-12);
/// assert_eq!("malware:5".parse::<ClassWeight>()?.apply(&data)?.weight(3), 2.5);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ClassWeight {
    /// 1.
    #[default]
    Equal,
    /// `total weight / (classes x the class's weight)`, so that all classes weigh the same.
    Balanced,
    /// A factor above 0 for each class that is named, and 1 for the others.
    Given(Vec<(String, f64)>),
}

impl ClassWeight {
    /// The same rows, with each weight times its class's factor. It costs O(rows).
    pub fn apply(&self, data: &Dataset) -> Result<Dataset> {
        let mut totals = vec![0.0; data.classes().count()];
        for (row, class) in data.labels().iter().enumerate() {
            class.inspect(|&class| totals[class] += data.weight(row));
        }
        let mut factors = match self {
            Self::Equal => return Ok(data.clone()),
            Self::Balanced => {
                totals.iter().map(|&total| if total > 0.0 { total.recip() } else { 1.0 }).collect()
            }
            Self::Given(named) => given(named, data.classes().names())?,
        };
        let weighed: f64 = totals.iter().zip(&factors).map(|(total, factor)| total * factor).sum();
        let rescale = if weighed > 0.0 { totals.iter().sum::<f64>() / weighed } else { 1.0 };
        factors.iter_mut().for_each(|factor| *factor *= rescale);
        let factor = |row: usize| data.labels()[row].map_or(1.0, |class| factors[class]);
        data.clone().with_weights((0..data.nrows()).map(|row| data.weight(row) * factor(row)))
    }
}

fn given(named: &[(String, f64)], classes: &[String]) -> Result<Vec<f64>> {
    let mut factors = vec![1.0; classes.len()];
    for (name, factor) in named {
        ensure::positive("a class's weight", *factor)?;
        let class = (classes.iter().position(|class| class == name))
            .or_else(|| classes.iter().position(|class| class.eq_ignore_ascii_case(name)));
        let unknown = || {
            Error::unsuitable(format!(
                "there is no class `{name}` to weigh; the classes are {}",
                classes.join(", ")
            ))
        };
        factors[class.ok_or_else(unknown)?] = *factor;
    }
    Ok(factors)
}

impl FromStr for ClassWeight {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pair = |pair: &str| {
            let (name, factor) = pair.rsplit_once(':')?;
            let factor = factor.trim().parse().ok().filter(|x: &f64| *x > 0.0 && x.is_finite())?;
            Some((name.trim().to_owned(), factor))
        };
        match text.trim().to_lowercase().as_str() {
            "equal" => Ok(Self::Equal),
            "balanced" => Ok(Self::Balanced),
            _ => {
                text.split(',').map(pair).collect::<Option<_>>().map(Self::Given).ok_or_else(|| {
                    Error::parameter(
                        "the class weight",
                        text,
                        "equal, balanced, or factors above 0 such as malware:5",
                    )
                })
            }
        }
    }
}

impl fmt::Display for ClassWeight {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equal => out.write_str("equal"),
            Self::Balanced => out.write_str("balanced"),
            Self::Given(named) => {
                let pairs = named.iter().map(|(name, factor)| format!("{name}:{factor}"));
                out.write_str(&Vec::from_iter(pairs).join(","))
            }
        }
    }
}
