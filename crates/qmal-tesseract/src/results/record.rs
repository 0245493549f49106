//! The predictions that an evaluation's figures follow from.

use qmal_core::{Classes, Context, Dataset, Families, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::timeline::Schedule;
use crate::{Evasion, MovedFeature, Verdicts};

/// Every prediction of one classifier, with what is known of the test rows.
///
/// [`Evaluation::new`](crate::Evaluation::new) derives all figures from it, and
/// [`Evaluation::record`](crate::Evaluation::record) gives it back. It survives any format of serde
/// to the last bit, so it can be kept for later or sent to another machine.
///
/// ```
/// use qmal_tesseract::{Evaluation, Record};
///
/// fn through_json(evaluation: &Evaluation) -> Result<Evaluation, Box<dyn std::error::Error>> {
///     let record: Record = serde_json::from_str(&serde_json::to_string(&evaluation.record())?)?;
///     Ok(Evaluation::new(record)?)
/// }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The classifier's name.
    pub model: String,
    /// Its predictions in each split, or under each seed.
    pub runs: Vec<Run>,
    pub(crate) depends_on_seed: bool,
    pub(crate) verdicts: Verdicts,
    pub(crate) setup: Setup,
    pub(crate) evasion: Option<Evasion>,
    /// For each of the worst slots.
    pub(crate) moved_features: Vec<Vec<MovedFeature>>,
}

/// What all the runs of an evaluation share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) classes: Classes,
    /// By [`Run::test_rows`].
    pub(crate) families: Option<Families>,
    /// Whether the scores rank the rows of every class.
    pub(crate) has_scores: bool,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) seed: u64,
}

impl Setup {
    pub(crate) fn of(data: &Dataset, schedule: Option<Schedule>, context: &Context) -> Self {
        let (classes, families) = (data.classes().clone(), data.families().cloned());
        Self { classes, families, has_scores: true, schedule, seed: context.seed().value() }
    }
}

impl Record {
    pub(crate) fn new(
        model: String,
        (runs, depends_on_seed): (Vec<Run>, bool),
        verdicts: Verdicts,
        setup: Setup,
    ) -> Self {
        let (evasion, moved_features) = Default::default();
        Self { model, runs, depends_on_seed, verdicts, setup, evasion, moved_features }
    }

    /// A record may come from a file, so nothing that an index relies on is taken on trust.
    pub(super) fn check(&self) -> Result<()> {
        let holds = |holds, reason| ensure::well_formed("record of predictions", holds, reason);
        holds(!self.runs.is_empty(), "it has no run")?;
        let classes = self.setup.classes.count();
        for run in &self.runs {
            let rows = run.truth.len();
            let flags = [&run.seen, &run.novel, &run.new_family, &run.labelled].map(Vec::len);
            let mut lengths = flags.into_iter().chain([
                run.test_rows.len(),
                run.answers.len(),
                run.novelty.len(),
            ]);
            let is_whole = lengths.all(|length| length == rows)
                && [0, rows].contains(&run.ids.len())
                && run.predictions.scores().dim() == (rows, classes);
            holds(rows > 0 && is_whole, "a run lacks a value for some row")?;
            let mut numbers = run.truth.iter().chain(run.answers.iter().flatten());
            holds(numbers.all(|&class| class < classes), "a class is past the last")?;
            if let Some(Schedule { slots, .. }) = &self.setup.schedule {
                let fits = slots.last().is_some_and(|last| last.positions.end == rows)
                    && slots.iter().all(|slot| slot.positions.start <= slot.positions.end)
                    && slots.windows(2).all(|two| two[0].positions.end == two[1].positions.start)
                    && run.training_rows_by_slot.len() == slots.len();
                holds(fits, "a run's rows are not those of the slots")?;
            }
        }
        Ok(())
    }
}

/// Serde for [`Predictions`](qmal_core::Predictions).
pub(super) mod predictions {
    use qmal_core::Predictions;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(said: &Predictions, to: S) -> Result<S::Ok, S::Error> {
        (said.labels(), said.scores()).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Predictions, D::Error> {
        let (labels, scores) = Deserialize::deserialize(from)?;
        Predictions::new(labels, scores).map_err(D::Error::custom)
    }
}

/// Serde for [`Diagnostics`](qmal_core::Diagnostics) that loses nothing, unlike their own.
pub(super) mod diagnostics {
    use ndarray::Array2;
    use qmal_core::{Diagnostics, Names, Value};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    /// Numbers are kept as their bits, because JSON has no NaN.
    #[derive(Serialize, Deserialize)]
    enum Stored {
        Flag(bool),
        Count(usize),
        Number(u64),
        Text(String),
        Names(Names),
        Series(Vec<u64>),
        Matrix(Array2<u64>),
    }

    pub(crate) fn serialize<S: Serializer>(facts: &Diagnostics, to: S) -> Result<S::Ok, S::Error> {
        let stored = |value: &Value| match value {
            Value::Flag(flag) => Stored::Flag(*flag),
            Value::Count(count) => Stored::Count(*count),
            Value::Number(number) => Stored::Number(number.to_bits()),
            Value::Text(text) => Stored::Text(text.clone()),
            Value::Names(names) => Stored::Names(names.clone()),
            Value::Series(all) => Stored::Series(all.iter().copied().map(f64::to_bits).collect()),
            Value::Matrix(all) => Stored::Matrix(all.mapv(f64::to_bits)),
            other => Stored::Text(other.to_string()),
        };
        Vec::from_iter(facts.iter().map(|fact| (&fact.name, stored(&fact.value)))).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Diagnostics, D::Error> {
        let add = |facts: Diagnostics, (name, stored): (String, Stored)| match stored {
            Stored::Flag(flag) => facts.with(name, flag),
            Stored::Count(count) => facts.with(name, count),
            Stored::Number(bits) => facts.with(name, f64::from_bits(bits)),
            Stored::Text(text) => facts.with(name, text),
            Stored::Names(names) => facts.with(name, names),
            Stored::Series(all) => {
                facts.with(name, Vec::from_iter(all.into_iter().map(f64::from_bits)))
            }
            Stored::Matrix(all) => facts.with(name, all.mapv(f64::from_bits)),
        };
        Ok(Vec::deserialize(from)?.into_iter().fold(Diagnostics::default(), add))
    }
}
