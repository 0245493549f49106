//! What a comparison found, in sentences.

use super::layout::percent;
use super::{ComparisonTable, Difference};
use crate::summary::details::listed;
use crate::{Budget, Winner};

impl ComparisonTable {
    /// For each label budget, which model is best, which it beats, and what the further labels gave.
    pub fn verdict(&self) -> Vec<String> {
        let mut sentences: Vec<_> =
            self.label_budgets().into_iter().filter_map(|budget| self.under(budget)).collect();
        if self.differences.iter().any(|gap| gap.winner == Winner::Undecided) {
            sentences.push("A single run that depends on the seed names no winner.".into());
        }
        sentences.extend(self.warnings.iter().cloned());
        sentences
    }

    fn under(&self, budget: Budget) -> Option<String> {
        let rows = || (0..self.rows.len()).filter(|&at| self.rows[at].label_budget == budget);
        let best = &self.rows[rows().find(|&at| self.rows[at].rank == 1)?];
        let opening = match budget {
            Budget::Rows(0) if self.label_budgets().len() == 1 => String::new(),
            Budget::Rows(0) => "With no new labels, ".into(),
            _ => format!("With {budget} labels a slot, "),
        };
        let (model, headline) = (&best.model, self.headline);
        let figure = percent(best.metrics.f1, best.intervals.f1);
        let mut text = match rows().count() {
            1 => format!("{opening}{model} has {headline} {figure}."),
            _ => format!("{opening}{model} has the highest {headline}, {figure}."),
        };

        let reference = self.reference(budget)?;
        let gaps: Vec<_> = rows().filter_map(|at| self.difference(reference, at)).collect();
        let named = |winner| {
            let those = gaps.iter().filter(|gap| gap.winner == winner);
            any_of(those.map(|gap| &*self.rows[gap.against].model))
        };
        let outcomes =
            [(Winner::Model, "beats"), (Winner::Baseline, "loses to"), (Winner::Tie, "ties with")];
        let clauses = outcomes.map(|(winner, verb)| Some(format!("{verb} {}", named(winner)?)));
        let clauses: Vec<_> = clauses.into_iter().flatten().collect();
        if !clauses.is_empty() {
            let subject = self.baseline.as_ref().map(|name| format!("The baseline, {name},"));
            text += &format!(" {} {}.", subject.as_deref().unwrap_or("It"), clauses.join("; it "));
        }

        let from_before = |gap: &&Difference| {
            let [now, before] = [gap.row, gap.against].map(|at| self.rows[at].label_budget);
            now == budget && before != budget
        };
        let steps: Vec<_> = self.differences.iter().filter(from_before).collect();
        for (winner, verb) in [(Winner::Model, "better"), (Winner::Baseline, "worse")] {
            let those = steps.iter().filter(|gap| gap.winner == winner);
            if let Some(models) = any_of(those.map(|gap| &*self.rows[gap.row].model)) {
                let before = self.rows[steps[0].against].label_budget;
                text += &format!(" This budget is clearly {verb} than {before} for {models}.");
            }
        }
        Some(text)
    }
}

fn any_of<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(listed(names)).filter(|names| !names.is_empty())
}
