//! An evaluation's predictions as CSV.

use std::io::{self, Write};

use qmal_core::{PredictionTable, TimeSlots};

use super::{RecordWriter, id_heading};
use crate::names::prediction_columns as column;

/// Writes a line for each model, run and test row. [`PredictionFile`](crate::PredictionFile) reads
/// it back to the last bit.
///
/// `label` is the model's own answer, even if it was `rejected`, and is empty if it gave none. Of
/// two classes `score` is that of malware, and of more it is that of the label. Flags are 0 or 1.
pub fn write_predictions(writer: impl Write, table: &PredictionTable) -> io::Result<()> {
    let PredictionTable { models, lines, truth, said, has_scores, slots } = table;
    let (classes, families) = (truth.classes().names(), truth.families());
    let slots = match slots {
        TimeSlots::Unknown => Vec::new(),
        TimeSlots::None => vec![column::NO_SLOTS.to_owned()],
        TimeSlots::Every { length, first } => vec![length.clone(), first.to_string()],
    };
    let scored = if *has_scores { classes } else { &[] };
    let mut header = Vec::from_iter(column::ALWAYS.map(String::from));
    header.extend(scored.iter().map(|class| format!("{}{class}", column::CLASS_SCORE)));
    header.extend(
        [column::SLOT_LENGTH, column::FIRST_SLOT][..slots.len()].iter().map(|&name| name.into()),
    );
    let has_novelty = lines.iter().any(|line| line.novelty.is_some());
    header.extend(has_novelty.then(|| column::NOVELTY.into()));
    if let Some(families) = families {
        header.extend([id_heading(families.column(), &header), column::NEW_FAMILY.into()]);
    }
    let mut writer = RecordWriter::new(writer);
    writer.write(header)?;

    let flag = |is_set| u8::from(is_set).to_string();
    let class = |class: Option<usize>| class.map_or(String::new(), |class| classes[class].clone());
    for (at, line) in lines.iter().enumerate() {
        let scores = said.scores();
        let score =
            truth.classes().positive().map_or(said.confidence(at), |class| scores[[at, class]]);
        let always: [_; column::ALWAYS.len()] = [
            models[line.model].clone(),
            line.run.to_string(),
            line.row.to_string(),
            truth.times().map_or(String::new(), |times| times[at].to_string()),
            class(truth.labels()[at]),
            class(said.labels()[at]),
            if *has_scores { format!("{score:?}") } else { String::new() },
            flag(line.labelled),
            flag(line.rejected),
            line.sample.to_string(),
            flag(line.seen),
            flag(line.new_class),
            line.training_rows.to_string(),
            line.trained_until.map_or(String::new(), |time| time.to_string()),
            flag(line.depends_on_seed),
        ];
        let by_class = (0..scored.len()).map(|class| format!("{:?}", scores[[at, class]]));
        let family = families.into_iter().flat_map(|families| {
            let name = families.of(at).map(|family| families.names()[family].clone());
            [name.unwrap_or_default(), flag(line.new_family)]
        });
        let novelty =
            has_novelty.then(|| line.novelty.map_or(String::new(), |it| format!("{it:?}")));
        let optional = slots.iter().cloned().chain(novelty).chain(family);
        writer.write(always.into_iter().chain(by_class).chain(optional))?;
    }
    writer.finish()
}
