//! `qmal explain`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::data::{ABSTAINS, RecordWriter, id_heading};
use qmal::{Explanation, SavedModel};

use super::predict::InputOptions;
use crate::failure::Result;
use crate::options::count;
use crate::output::{note, print_whole};

#[derive(Args)]
#[command(after_help = "Example:\n  qmal explain drebin.qmal new.csv --top 5 > reasons.csv")]
pub(crate) struct Explain {
    /// A file from `qmal train`
    model: PathBuf,
    /// The rows to explain; columns are matched by name, and others are ignored. Or an APK, a PE file or a folder of them
    data: PathBuf,
    /// The most features for each row, of those that speak for its class
    #[arg(long, value_name = "N", value_parser = count, default_value_t = 5)]
    top: usize,
    /// List every feature that contributes, for the class or against it
    #[arg(long, conflicts_with = "top")]
    all: bool,
    #[command(flatten)]
    input: InputOptions,
}

impl Explain {
    pub(super) fn run(self, context: &Context) -> Result {
        let model = SavedModel::load_within(&self.model, context.budget())?;
        let batches = self.input.open(&model, &self.data, context)?;
        print_whole(|out| {
            let (mut writer, mut row) = (RecordWriter::new(out), 0);
            let header = [
                "row",
                "label",
                "feature",
                "value",
                "contribution",
                "class",
                "base",
                "rest",
                "total",
                "unit",
                "reason",
            ];
            let id = batches.id_name().map(|id| id_heading(&id, &header));
            let (before_id, after_id) = header.split_at(5);
            writer.write(before_id.iter().chain(&id.as_deref()).chain(after_id))?;
            let name = |class: usize| model.classes().names()[class].clone();
            let report = batches.for_each(|batch| -> Result {
                let verdicts = batch.verdicts(&model, context)?;
                let explanations = match self.all {
                    true => model.explain_all(&batch.features, context)?,
                    false => model.explain(&batch.features, self.top, context)?,
                };
                for (at, why) in explanations.into_iter().enumerate() {
                    let label = verdicts.predictions.labels()[at].map(name);
                    let reason = verdicts.reasons[at].map(|reason| reason.to_string());
                    let reason =
                        reason.or(label.is_none().then(|| ABSTAINS.into())).unwrap_or_default();
                    let why =
                        if batch.reasons[at].is_none() { why } else { Explanation::default() };
                    let sums = why.class.map(|class| {
                        let [base, rest, total] = [why.base, why.rest, why.total].map(number);
                        [name(class), base, rest, total, why.unit.to_string()]
                    });
                    let (verdict, sums) =
                        ([row.to_string(), label.unwrap_or_default()], sums.unwrap_or_default());
                    let id = batch.ids.as_ref().map(|ids| &ids[at]);
                    let parts = why.reasons.iter();
                    let cells = parts
                        .map(|part| [part.to_string(), number(part.value), number(part.margin)]);
                    // A row without a class, or one that the base alone decides, still gets a line.
                    for cells in cells.chain(why.reasons.is_empty().then(Default::default)) {
                        writer.write(
                            verdict.iter().chain(&cells).chain(id).chain(&sums).chain([&reason]),
                        )?;
                    }
                    row += 1;
                }
                Ok(())
            })?;
            model
                .explanation_note()
                .into_iter()
                .for_each(|text| note(format_args!("warning: {text}")));
            report.notes().iter().for_each(note);
            Ok(writer.finish()?)
        })
    }
}

/// A missing cell stays empty.
fn number(value: f64) -> String {
    if value.is_nan() { String::new() } else { value.to_string() }
}
