//! The pictures of a [`Report`](crate::Report), each as the text of an SVG file.
//!
//! ```
//! let picture = qmal_tesseract::plots::loss_curve(&[0.7, 0.4, 0.3])?;
//! assert!(picture.starts_with("<svg"));
//! # Ok::<(), qmal_core::Error>(())
//! ```

mod chart;
mod comparison;
mod heat_map;

use qmal_core::Result;
use qmal_core::metrics::roc_curve;

use self::chart::{Axis, COLOURS, Chart, HALF, Mark, Series, Ticks, WIDE};
pub use self::comparison::{comparison, headlines};
pub use self::heat_map::heat_map;
use crate::{Evaluation, ProtocolError, Run, SlotResult, TimelineResult};

/// A curve over rows is drawn through about this many of its points.
const MOST_POINTS: usize = 400;

/// The F1 of each of `models` in each slot of their timeline, with a flat line at the F1 that `kfold`
/// found. Under rejection, the first model's F1 on answered rows is drawn too.
pub fn decay(models: &[&Evaluation], kfold: Option<&Evaluation>) -> Result<String> {
    let timelines: Option<Vec<_>> = models.iter().map(|model| model.timeline.as_ref()).collect();
    let timelines = timelines.filter(|timelines| !timelines.is_empty());
    let timelines = timelines.ok_or(ProtocolError::NoTimeline)?;
    let (x, first) = (slots(timelines[0]), &models[0].model);
    let own = models.iter().zip(&timelines).enumerate().map(|(number, (model, timeline))| {
        series(&model.model, number, Mark::Dotted, by_slot(timeline, |slot| slot.metrics.f1))
    });
    let mut all: Vec<_> = own.collect();
    if timelines[0].aut_answered.is_some() {
        let points = by_slot(timelines[0], |slot| slot.answered.f1);
        all.push(series(&format!("{first}, answered rows"), all.len(), Mark::Dotted, points));
    }
    if let Some((kfold, f1)) = kfold.and_then(|kfold| Some((kfold, kfold.all.metrics.f1?))) {
        let flat = vec![(x.range.start, f1), (x.range.end, f1)];
        all.push(series(&format!("{}, k-fold", kfold.model), 0, Mark::Dashed, flat));
    }
    Chart { size: WIDE, x, y: Axis::share("F1"), series: all }.to_svg()
}

/// The test rows of each slot, with the malware among them or, beyond two classes, the rows of
/// classes that training lacked.
pub fn class_counts(timeline: &TimelineResult) -> Result<String> {
    let is_binary = timeline.slots.iter().all(|slot| slot.malware.is_some());
    let names = if is_binary { ["goodware", "malware"] } else { ["known classes", "new classes"] };
    let all = by_slot(timeline, |slot| Some(slot.rows as f64));
    let part = by_slot(timeline, |slot| Some(slot.malware.unwrap_or(slot.novel_class_rows) as f64));
    let y = Axis::up_to("rows", all.iter().map(|point| point.1), Ticks::Numbers);
    let series = vec![series(names[0], 5, Mark::Bars, all), series(names[1], 1, Mark::Bars, part)];
    Chart { size: HALF, x: slots(timeline), y, series }.to_svg()
}

/// The share of each slot that was quarantined, and the share that was sent for labelling.
pub fn costs(timeline: &TimelineResult) -> Result<String> {
    let share = |rows: fn(&SlotResult) -> usize| {
        by_slot(timeline, |slot| Some(rows(slot) as f64 / slot.rows as f64))
    };
    let series = vec![
        series("quarantined", 3, Mark::Dotted, share(|slot| slot.quarantined_rows)),
        series("labelled", 2, Mark::Dotted, share(|slot| slot.labelled_rows)),
    ];
    let y = Axis::up_to("share of the slot", heights(&series), Ticks::Percent);
    Chart { size: HALF, x: slots(timeline), y, series }.to_svg()
}

/// Each model's ROC curve in its first run. The false positive rate is on a logarithmic axis, since
/// only the lowest rates are of use. Beyond two classes, every pair of a row and a class is one case:
/// the micro average.
pub fn roc(models: &[&Evaluation]) -> Result<String> {
    let ranking = |run: &Run| {
        let classes = usize::from(run.classes() == 2)..run.classes();
        Vec::from_iter(classes.flat_map(|class| run.ranking(class)))
    };
    let negatives = |run: &Run| match run.classes() {
        2 => run.truth.iter().filter(|&&class| class == 0).count(),
        classes => run.truth.len() * (classes - 1),
    };
    let most = models.iter().filter_map(|model| model.runs.first()).map(negatives).max();
    let lowest = -(most.unwrap_or(0) as f64).log10().ceil().clamp(1.0, 5.0);
    let series = curves(models, |run| logarithmic(&roc_curve(ranking(run)), lowest));
    let x = Axis { title: "false positive rate", range: lowest..0.0, ticks: Ticks::PowersOfTen };
    Chart { size: HALF, x, y: Axis::share("true positive rate"), series }.to_svg()
}

/// A rising curve as steps over `log10(x)`, from `lowest` on. Between two points it keeps the
/// height of the first, as no threshold lies between them.
fn logarithmic(curve: &[(f64, f64)], lowest: f64) -> Vec<(f64, f64)> {
    let steps = curve.windows(2).flat_map(|two| [(two[1].0, two[0].1), two[1]]);
    let mut points = Vec::from_iter(steps.map(|(x, y)| (x.log10().max(lowest), y)));
    points.drain(..points.partition_point(|point| point.0 == lowest).saturating_sub(1));
    if let Some(&(_, height)) = points.first() {
        points.insert(0, (lowest, height));
    }
    points
}

/// The recall of each model that was attacked, against the number of features that malware may add.
pub fn evasion(models: &[&Evaluation]) -> Result<String> {
    let line = |(number, model): (usize, &&Evaluation)| {
        let points =
            model.evasion.as_ref()?.steps.iter().map(|step| (step.added as f64, step.recall));
        Some(series(&model.model, number, Mark::Dotted, points.collect()))
    };
    let series = Vec::from_iter(models.iter().enumerate().filter_map(line));
    let steps = series.iter().map(|series| series.points.len()).max().unwrap_or(0).max(2);
    let ticks = Ticks::Names((0..steps).map(|added| added.to_string()).collect());
    let x = Axis { title: "features added", range: 0.0..steps as f64 - 1.0, ticks };
    Chart { size: HALF, x, y: Axis::share("recall"), series }.to_svg()
}

/// Each model's error rate in its first run, if it answered only its most confident rows.
pub fn risk_coverage(models: &[&Evaluation]) -> Result<String> {
    let series = curves(models, |run| {
        let (said, order) = (&run.predictions, run.predictions.by_confidence());
        let answered = &order[..order.partition_point(|&row| said.labels()[row].is_some())];
        let (mut rows, mut errors) = (0.0, 0.0);
        // No threshold parts rows of equal confidence.
        let ties =
            answered.chunk_by(|&left, &right| said.confidence(left) == said.confidence(right));
        let point = |tie: &[usize]| {
            rows += tie.len() as f64;
            errors += tie.iter().filter(|&&row| said.labels()[row] != Some(run.truth[row])).count()
                as f64;
            (rows / order.len() as f64, errors / rows)
        };
        let mut points: Vec<_> = ties.map(point).collect();
        // The error rate of the first few rows is noise, and would set the scale.
        points.retain(|point| point.0 >= 0.02);
        points.splice(..0, points.first().map(|first| (0.0, first.1)));
        points
    });
    let y = Axis::up_to("errors among answers", heights(&series), Ticks::Percent);
    Chart { size: HALF, x: Axis::share("rows answered"), y, series }.to_svg()
}

/// The loss at each step of a training.
pub fn loss_curve(losses: &[f64]) -> Result<String> {
    let points = losses.iter().enumerate().map(|(step, &loss)| (step as f64, loss));
    let series = vec![series("training loss", 0, Mark::Line, points.collect())];
    let x =
        Axis { title: "step", range: 0.0..losses.len().max(2) as f64 - 1.0, ticks: Ticks::Numbers };
    Chart { size: HALF, x, y: Axis::up_to("loss", heights(&series), Ticks::Numbers), series }
        .to_svg()
}

fn series(name: &str, colour: usize, mark: Mark, points: Vec<(f64, f64)>) -> Series {
    Series { name: name.into(), colour: COLOURS[colour % COLOURS.len()], mark, points }
}

fn heights(all: &[Series]) -> impl Iterator<Item = f64> {
    all.iter().flat_map(|series| &series.points).map(|point| point.1)
}

/// A line for each model's first run, through the points that are visibly apart.
fn curves(models: &[&Evaluation], curve: impl Fn(&Run) -> Vec<(f64, f64)>) -> Vec<Series> {
    let line = |(number, model): (usize, &&Evaluation)| {
        let mut points = model.runs.first().map(&curve).unwrap_or_default();
        points.dedup_by_key(|(x, y)| ((*x + *y) * MOST_POINTS as f64) as i64);
        series(&model.model, number, Mark::Line, points)
    };
    models.iter().enumerate().map(line).collect()
}

fn by_slot(
    timeline: &TimelineResult,
    figure: impl Fn(&SlotResult) -> Option<f64>,
) -> Vec<(f64, f64)> {
    let slots = timeline.slots.iter().enumerate();
    slots.map(|(number, slot)| (number as f64, figure(slot).unwrap_or(f64::NAN))).collect()
}

fn slots(timeline: &TimelineResult) -> Axis {
    let names = timeline.slots.iter().map(|slot| timeline.name_of(slot.start)).collect();
    let range = -0.5..timeline.slots.len().max(1) as f64 - 0.5;
    Axis { title: "start of the slot", range, ticks: Ticks::Names(names) }
}
