//! A [`Resampling`] as text.

use std::fmt;
use std::str::FromStr;

use qmal_core::{Error, Result, choices};

use super::{
    Adasyn, Bits, Centroids, Cleaned, Enn, Keep, RandomOver, RandomUnder, Resampling, Smote, Step,
    Tomek,
};

choices!(Bits, "bits");
choices!(Cleaned, "classes");
choices!(Keep, "keep");

impl FromStr for Resampling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut all = Vec::new();
        for step in text.to_lowercase().split('+') {
            let (name, settings) = step.split_once(':').unwrap_or((step, ""));
            let mut steps = named(name.trim())?;
            for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
                let (key, value) = setting.split_once('=').unwrap_or(("ratio", setting));
                let first = steps.first_mut().ok_or_else(|| unknown(key, "absent for `none`"))?;
                first.set(key.trim(), value.trim())?;
            }
            all.extend(steps);
        }
        Ok(Self(all))
    }
}

impl fmt::Display for Resampling {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: Vec<_> = self.0.iter().map(Step::to_string).collect();
        if steps.is_empty() { out.write_str("none") } else { out.write_str(&steps.join("+")) }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name: &str = self.into();
        let defaults: Vec<_> = named(name).iter().flatten().flat_map(Self::settings).collect();
        let mut changed = self.settings();
        changed.retain(|setting| !defaults.contains(setting));
        write!(out, "{name}{}{}", if changed.is_empty() { "" } else { ":" }, changed.join(","))
    }
}

fn named(name: &str) -> Result<Vec<Step>> {
    let (smote, classes) = (Step::Smote(Smote::default()), Cleaned::All);
    let choices = [
        ("none", vec![]),
        ("smote", vec![smote]),
        ("adasyn", vec![Step::Adasyn(Adasyn::default())]),
        ("centroids", vec![Step::Centroids(Default::default())]),
        ("enn", vec![Step::Enn(Enn::default())]),
        ("tomek", vec![Step::Tomek(Tomek::default())]),
        ("smote-enn", vec![smote, Step::Enn(Enn { classes, ..Enn::default() })]),
        ("smote-tomek", vec![smote, Step::Tomek(Tomek { classes })]),
        ("over", vec![Step::Over(Default::default())]),
        ("under", vec![Step::Under(Default::default())]),
    ];
    one_of("the resampler", name, &choices)
}

impl Step {
    /// Each as `key=value`.
    fn settings(&self) -> Vec<String> {
        match *self {
            Self::Smote(Smote { ratio, k, bits }) => {
                vec![format!("ratio={ratio}"), format!("k={k}"), format!("bits={bits}")]
            }
            Self::Adasyn(Adasyn { smote, rounded_total }) => {
                let total = if rounded_total { "rounded" } else { "exact" };
                [Self::Smote(smote).settings(), vec![format!("total={total}")]].concat()
            }
            Self::Centroids(Centroids { ratio, real_rows }) => {
                let rows = if real_rows { "real" } else { "centres" };
                vec![format!("ratio={ratio}"), format!("rows={rows}")]
            }
            Self::Enn(Enn { k, keep, classes }) => {
                vec![format!("k={k}"), format!("keep={keep}"), format!("classes={classes}")]
            }
            Self::Tomek(Tomek { classes }) => vec![format!("classes={classes}")],
            Self::Over(RandomOver { ratio }) | Self::Under(RandomUnder { ratio }) => {
                vec![format!("ratio={ratio}")]
            }
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match (self, key) {
            (Self::Smote(smote) | Self::Adasyn(Adasyn { smote, .. }), "ratio") => {
                smote.ratio = ratio(value)?;
            }
            (Self::Centroids(step), "ratio") => step.ratio = ratio(value)?,
            (Self::Over(step), "ratio") => step.ratio = ratio(value)?,
            (Self::Under(step), "ratio") => step.ratio = ratio(value)?,
            (Self::Smote(smote) | Self::Adasyn(Adasyn { smote, .. }), "k") => smote.k = k(value)?,
            (Self::Enn(step), "k") => step.k = k(value)?,
            (Self::Smote(smote) | Self::Adasyn(Adasyn { smote, .. }), "bits") => {
                smote.bits = value.parse()?;
            }
            (Self::Adasyn(step), "total") => {
                step.rounded_total =
                    one_of("total", value, &[("exact", false), ("rounded", true)])?;
            }
            (Self::Centroids(step), "rows") => {
                step.real_rows = one_of("rows", value, &[("centres", false), ("real", true)])?;
            }
            (Self::Enn(step), "keep") => step.keep = value.parse()?,
            (Self::Enn(step), "classes") => step.classes = value.parse()?,
            (Self::Tomek(step), "classes") => step.classes = value.parse()?,
            (Self::Smote(_), _) => return Err(unknown(key, "ratio, k or bits")),
            (Self::Adasyn(_), _) => return Err(unknown(key, "ratio, k, bits or total")),
            (Self::Centroids(_), _) => return Err(unknown(key, "ratio or rows")),
            (Self::Enn(_), _) => return Err(unknown(key, "k, keep or classes")),
            (Self::Tomek(_), _) => return Err(unknown(key, "classes")),
            (Self::Over(_) | Self::Under(_), _) => return Err(unknown(key, "ratio")),
        }
        Ok(())
    }
}

fn unknown(key: &str, expected: &str) -> Error {
    Error::unsuitable(format_args!("this resampler has no setting `{key}`; it takes {expected}"))
}

fn ratio(text: &str) -> Result<f64> {
    let share = text.parse().ok().filter(|&ratio| ratio > 0.0 && ratio <= 1.0);
    share.ok_or_else(|| Error::parameter("the ratio", text, "above 0 and at most 1"))
}

fn k(text: &str) -> Result<usize> {
    let count = text.parse().ok().filter(|&k| k > 0);
    count.ok_or_else(|| Error::parameter("k", text, "a whole number above 0"))
}

fn one_of<T: Clone>(what: &'static str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, value)| value.clone());
    chosen.ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        Error::parameter(what, text, format!("one of {}", names.join(", ")))
    })
}
