//! The record of a fit's resampling.

use qmal_core::{Classes, Context, Dataset, Diagnostics, Resampler, Result, Stage};

/// The rows to train on, and the stages that led there. If there are any, the first is `given`.
pub(crate) fn resample(
    resampler: Option<&dyn Resampler>,
    data: Dataset,
    context: &Context,
) -> Result<(Dataset, Vec<Stage>)> {
    let Some(resampler) = resampler else { return Ok((data, Vec::new())) };
    let mut resampled = resampler.resample(&data, &context.child("resampling"))?;
    if !resampled.stages.is_empty() {
        let given = Stage { name: "given".into(), counts: data.class_counts(), notes: Vec::new() };
        resampled.stages.insert(0, given);
    }
    Ok((resampled.data, resampled.stages))
}

/// The counts by class as `rows_given` and `rows_after_STAGE`, and any `resampling_notes`.
pub(crate) fn diagnostics(stages: &[Stage], classes: &Classes) -> Diagnostics {
    let mut facts = Diagnostics::default();
    for (number, Stage { name, counts, .. }) in stages.iter().enumerate() {
        let mut key =
            if number == 0 { format!("rows_{name}") } else { format!("rows_after_{name}") };
        if facts.get(&key).is_some() {
            key = format!("{key}_{number}");
        }
        let each =
            classes.names().iter().zip(counts).map(|(class, rows)| format!("{class}: {rows}"));
        facts = facts.with(key, each.collect::<Vec<_>>());
    }
    let notes = stages
        .iter()
        .flat_map(|stage| stage.notes.iter().map(|note| format!("{}: {note}", stage.name)));
    match notes.collect::<Vec<_>>() {
        notes if notes.is_empty() => facts,
        notes => facts.with("resampling_notes", notes),
    }
}
