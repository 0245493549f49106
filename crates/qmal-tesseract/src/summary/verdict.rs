//! The conclusions, in plain sentences.

use qmal_core::printable;

use super::Summary;
use super::details::listed;
use crate::statistics::Interval;
use crate::{Evaluation, Group, Winner, WorstSlot};

/// How many families, and how many features, a sentence names.
const NAMED: usize = 3;

impl Summary<'_> {
    /// The conclusions, the most important first: how good the model is, who won, which constraints
    /// fail, where and why it decayed, and what new families and an attacker do to it.
    pub fn verdict(&self) -> Vec<String> {
        let model = self.model;
        let mut sentences = vec![headline(model)];
        let findings = self.models().filter_map(|model| model.one_answer.as_ref());
        sentences.extend(findings.map(|finding| finding.message.clone()));
        sentences.extend(self.winner().into_iter().chain(unanswered(model)));
        sentences.extend(self.single_run_note());
        sentences.extend(model.verdicts.violations.iter().map(|violation| {
            let places = match &violation.places[..] {
                [only] => only.slot.clone(),
                places => format!("{} places", places.len()),
            };
            format!(
                "Constraint {:?} fails in {places}: {}.",
                violation.constraint, violation.message
            )
        }));
        if let Some(worst) = model.worst_slots.first() {
            sentences.extend(worst_slot(model, worst).into_iter().chain(moved_features(worst)));
        }
        sentences.extend(
            new_classes(model).into_iter().chain(new_families(model)).chain(evasion(model)),
        );
        sentences
    }

    /// A sentence that sets the model's figure under `kfold` beside its timeline.
    pub fn kfold_sentence(&self, kfold: &Evaluation) -> Option<String> {
        let (name, f1) = (&self.model.model, 100.0 * kfold.all.metrics.f1?);
        let unrejected = self.model.timeline.as_ref()?.aut_without_rejection.and_then(|aut| aut.f1);
        let like_for_like = unrejected.map(|aut| {
            format!(" K-fold answers every row. If the model did so over time, its AUT(F1) would be {:.2}.", 100.0 * aut)
        });
        let like_for_like = like_for_like.unwrap_or_default();
        Some(format!("Ignoring time, k-fold would report F1 {f1:.2} for {name}.{like_for_like}"))
    }

    fn winner(&self) -> Option<String> {
        let (baseline, gap) = self.baseline?;
        let (model, baseline, figure) = (&self.model.model, &baseline.model, gap.headline().name);
        let relation = match gap.winner {
            Winner::Model => "beats",
            Winner::Baseline => "loses to",
            Winner::Tie => "cannot be told apart from",
            Winner::Undecided => {
                return Some(format!(
                    "On {figure}, no winner is named between {model} and {baseline}."
                ));
            }
        };
        let (ours, theirs) = (gap.mcnemar.only_model, gap.mcnemar.only_baseline);
        let p = match gap.mcnemar.p_value {
            ..0.001 => "< 0.001".to_owned(),
            p => format!("= {p:.3}"),
        };
        Some(format!(
            "On {figure}, {model} {relation} {baseline}.\nIt alone is right on {ours} rows, the \
             baseline alone on {theirs} (McNemar's p {p}, allowing for luck in training)."
        ))
    }

    /// A warning, if a model's result depends on the seed and was found only once.
    pub fn single_run_note(&self) -> Option<String> {
        self.models().any(Evaluation::is_single_random_run).then(|| {
            "This is a single run, and its result depends on the seed. The intervals leave that \
             out; with more repeats they cover it."
                .to_owned()
        })
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn headline(model: &Evaluation) -> String {
    let (headline, metrics) = (model.headline(), &model.all.metrics);
    let value = headline.value.map_or("undefined".into(), percent);
    let interval = headline.interval.map(|Interval { low, high }| {
        format!(" (95% interval {:.1} to {:.1})", 100.0 * low, 100.0 * high)
    });
    let in_practice = match (
        model.classes().count(),
        metrics.recall.zip(metrics.fpr),
        metrics.accuracy,
    ) {
        (2, Some((recall, fpr)), _) => format!(
            " It catches {} of the malware, and raises a false alarm on {:.2}% of the goodware.",
            percent(recall),
            100.0 * fpr
        ),
        (.., Some(accuracy)) => {
            format!(" It gives {} of the rows their true class.", percent(accuracy))
        }
        _ => String::new(),
    };
    format!(
        "{} of {} is {value}{}.{in_practice}",
        headline.name,
        model.model,
        interval.unwrap_or_default()
    )
}

/// Without this, a model that abstains would seem to lose to one that guesses.
fn unanswered(model: &Evaluation) -> Option<String> {
    let answered = model.answered.as_ref()?;
    let (name, share) = (&model.model, percent(1.0 - answered.coverage));
    let f1 =
        answered.scores.metrics.f1.map(|f1| format!(" On the others its F1 is {}.", percent(f1)));
    Some(format!(
        "These figures count as errors the {share} of rows that {name} left unanswered.{}",
        f1.unwrap_or_default()
    ))
}

fn worst_slot(model: &Evaluation, worst: &WorstSlot) -> Option<String> {
    let timeline = model.timeline.as_ref()?;
    let first = timeline.slots.iter().position(|slot| slot.metrics.f1.is_some())?;
    let mut text = format!(
        "Its worst slot is {}, with F1 {}",
        timeline.name_of(worst.start),
        percent(worst.f1)
    );
    if first != worst.slot {
        text += &format!(" against {} in the first", percent(timeline.slots[first].metrics.f1?));
    }
    text += &match worst.false_alarms {
        Some(alarms) => format!(" (misses: {:.0}, false alarms: {alarms:.0}).", worst.misses),
        None => format!(" (misses: {:.0}).", worst.misses),
    };
    let families = &worst.families[..worst.families.len().min(NAMED)];
    if !families.is_empty() {
        let share: f64 = families.iter().map(|family| family.share).sum();
        let names = listed(families.iter().map(|family| &family.family));
        text += &format!(" Of those misses, {:.0}% are {names}", 100.0 * share);
        let new = Vec::from_iter(families.iter().filter(|family| family.new));
        text += &match new.len() {
            0 => ".".to_owned(),
            count if count == families.len() => ", which training lacked.".to_owned(),
            _ => format!("; training lacked {}.", listed(new.iter().map(|family| &family.family))),
        };
    }
    Some(text)
}

fn moved_features(worst: &WorstSlot) -> Option<String> {
    let names = worst.moved_features.iter().take(NAMED).map(|moved| printable(&moved.feature));
    let names = Some(listed(names)).filter(|names| !names.is_empty())?;
    Some(format!("Of the features that moved there since training, it relies most on {names}."))
}

fn new_classes(model: &Evaluation) -> Option<String> {
    let auc = percent(model.other.novelty_roc_auc?);
    let found = model
        .other
        .novelty_recall
        .map(|recall| format!(", and finds {} of them at 5% false alarms", percent(recall)));
    Some(format!(
        "Novelty tells rows of classes that training lacked from the others with ROC-AUC {auc}{}.",
        found.unwrap_or_default()
    ))
}

fn new_families(model: &Evaluation) -> Option<String> {
    let by = model.by.as_ref()?;
    let recall = |group: &Option<Group>| group.as_ref()?.all.metrics.recall.map(percent);
    let known = recall(&by.known).map(|known| format!(", and {known} where training had it"));
    let (new, known) = (recall(&by.new)?, known.unwrap_or_default());
    // Splits differ in size, so this is not the mean that the first sentence gives.
    let has_splits = model.runs.iter().any(|run| run.test_rows != model.runs[0].test_rows);
    let recall = if has_splits { "With all splits counted together, recall" } else { "Recall" };
    Some(format!("{recall} is {new} on rows whose {} training lacked{known}.", by.column))
}

fn evasion(model: &Evaluation) -> Option<String> {
    let [first, .., last] = &model.evasion.as_ref()?.steps[..] else { return None };
    let (added, before) = (last.added, percent(first.recall));
    let features = if added == 1 { "1 feature".into() } else { format!("{added} features") };
    Some(if last.recall < first.recall {
        let after = percent(last.recall);
        let when = if model.runs.len() > 1 { " in the first run" } else { "" };
        format!(
            "If malware may add {features} typical of goodware, recall falls from {before} to {after}{when}."
        )
    } else {
        format!("Adding {features} typical of goodware hid none of the malware that was tried.")
    })
}
