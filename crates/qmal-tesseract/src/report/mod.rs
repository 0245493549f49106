//! An evaluation as one page of HTML.

mod page;
mod tables;

use qmal_core::{Diagnostics, Result, Value};

use self::page::Html;
use self::tables::Figures;
use crate::summary::{details, extent, unseen};
use crate::{Comparison, ComparisonTable, Evaluation, Scores, Sheet, Summary, TableEntry, plots};

/// One self-contained page for any protocol: the verdict, the constraints, the scores with their
/// intervals, the [plots], what each model says of itself, and how to repeat the run.
///
/// The page runs no script and loads nothing, and every name in it stays text.
#[derive(Clone, Debug)]
pub struct Report<'a> {
    /// The heading.
    pub title: String,
    /// Sentences under it, on the data and the protocol.
    pub introduction: String,
    /// Sentences that follow the verdict of the summary.
    pub conclusions: Vec<String>,
    /// The model and its baseline.
    pub summary: Summary<'a>,
    /// Further models that were tested on the same rows.
    pub others: Vec<&'a Evaluation>,
    /// A comparison with its entries, which then opens the page and gives the verdict.
    pub comparison: Option<(&'a ComparisonTable, Vec<TableEntry<'a>>)>,
    /// Beside a timeline, what k-fold found: for the model first, then for any others.
    pub kfold: Vec<&'a Evaluation>,
    /// What it takes to repeat the run, such as the seed and the data's hash.
    pub settings: Diagnostics,
}

impl<'a> Report<'a> {
    /// The report of a summary alone.
    pub fn new(title: impl Into<String>, summary: Summary<'a>) -> Self {
        let (introduction, conclusions, others, kfold, settings) = Default::default();
        Self {
            title: title.into(),
            comparison: None,
            introduction,
            conclusions,
            summary,
            others,
            kfold,
            settings,
        }
    }

    /// The page.
    pub fn to_html(&self) -> Result<String> {
        let models: Vec<_> = self.summary.models().chain(self.others.iter().copied()).collect();
        let described = models.iter().map(|model| described(model)).collect::<Result<Html>>()?;
        let text = Html::text(self.summary.tables().to_string()).inside("pre");
        let body = [
            Html::words(&self.title).inside("h1"),
            self.verdict(),
            Html::text(&self.introduction).inside("p"),
            tables::constraints(&self.summary.model.verdicts),
            self.compared()?.section("The comparison"),
            self.over_time(&models)?.section("Over time"),
            tables::details(details::causes(self.summary.model)).section("Why it decayed"),
            (self.scores(&models).and(tables::details([details::other_figures(&models)])))
                .section("Scores, in percent with 95% intervals"),
            tables::details(details::groups(self.summary.model)).section("Who is missed"),
            evasion(&models)?.section("Under attack"),
            self.errors(&models)?.section("Errors"),
            described,
            tables::facts(&self.settings).wide("").section("To repeat this run"),
            Html::text("All figures as text").inside("summary").and(text).inside("details"),
        ];
        Ok(Html::from_iter(body).page(&self.title))
    }

    fn verdict(&self) -> Html {
        let mut sentences = match &self.comparison {
            Some((table, _)) => table.verdict(),
            None => {
                let findings = self.others.iter().filter_map(|model| model.one_answer.as_ref());
                let findings = findings.map(|finding| finding.message.clone()).collect();
                [self.summary.verdict(), self.conclusions.clone(), findings].concat()
            }
        };
        sentences.extend(self.kfold.first().and_then(|kfold| self.summary.kfold_sentence(kfold)));
        in_a_box(&sentences)
    }

    /// The comparison's tables, and its plots but for those of the first budget, which follow.
    fn compared(&self) -> Result<Html> {
        let Some((table, entries)) = &self.comparison else { return Ok(Html::default()) };
        let shown = |sheet: Sheet| {
            let cells = |cells: &Vec<String>| cells.iter().map(|cell| Html::words(cell)).collect();
            Html::table(&sheet.headings, sheet.rows.iter().map(cells))
                .inside("div class=\"unbroken\"")
        };
        let mut parts = vec![shown(table.means()).wide(&table.caption())];
        parts.push(
            Html::picture(plots::headlines(table)?)
                .half(&format!("{} with 95% intervals", table.headline)),
        );
        if !table.differences.is_empty() {
            parts.push(shown(table.paired_differences()).wide("Paired differences, in points"));
        }
        for &budget in table.label_budgets().iter().skip(1) {
            let own = entries.iter().filter(|entry| entry.label_budget == budget);
            let picture = plots::decay(&Vec::from_iter(own.map(|entry| entry.evaluation)), None)?;
            parts.push(
                Html::picture(picture)
                    .wide(&format!("F1 in each slot, with {budget} labels a slot")),
            );
        }
        let under = match table.label_budgets()[..] {
            [first, _, ..] => format!(" Each has {first} labels a slot."),
            _ => String::new(),
        };
        let rest = format!(
            "The rest of this page is about {}, beside the other models.{under}",
            self.summary.model.model
        );
        Ok(Html::from_iter(parts)
            .and(Html::text(rest).inside("p"))
            .and(in_a_box(&self.summary.verdict())))
    }

    fn over_time(&self, models: &[&Evaluation]) -> Result<Html> {
        let Some(timeline) = &self.summary.model.timeline else { return Ok(Html::default()) };
        let own = models.iter().filter_map(|model| {
            let timeline = model.timeline.as_ref()?;
            Some((&*model.model, &timeline.aut, &timeline.aut_intervals, false))
        });
        let name = self.difference_name();
        let gap = (self.summary.baseline).and_then(|(_, gap)| {
            Some((&*name, gap.aut.as_ref()?, gap.aut_intervals.as_ref()?, true))
        });
        let (defined, slots) = (timeline.aut_slots.f1, timeline.slots.len());
        let (labelled, quarantined) = (timeline.labelled_rows, timeline.quarantined_rows);
        let costs = format!("Cost: {labelled} rows labelled, {quarantined} quarantined");
        Ok(Html::from_iter([
            Html::picture(plots::decay(models, self.kfold.first().copied())?)
                .wide("F1 in each slot. A gap is a slot that defines none."),
            tables::figures(own.chain(gap))
                .wide(&format!("Area under time (AUT). F1 rests on {defined} of {slots} slots.")),
            Html::picture(plots::class_counts(timeline)?).half("Test rows in each slot"),
            match labelled + quarantined {
                0 => Html::default(),
                _ => Html::picture(plots::costs(timeline)?).half(&costs),
            },
        ]))
    }

    fn difference_name(&self) -> String {
        let baseline = self.summary.baseline.map_or("", |(baseline, _)| &baseline.model);
        format!("{} − {baseline}", self.summary.model.model)
    }

    fn scores(&self, models: &[&Evaluation]) -> Html {
        fn row<'a>(name: &'a str, scores: &'a Scores, signed: bool) -> Figures<'a> {
            (name, &scores.metrics, &scores.intervals, signed)
        }
        let name = self.difference_name();
        let table = |title: &str,
                     models: &[&Evaluation],
                     of_model: fn(&Evaluation) -> Option<&Scores>,
                     of_gap: fn(&Comparison) -> Option<&Scores>| {
            let first = models.iter().find_map(|model| of_model(model))?;
            let own =
                models.iter().filter_map(|model| Some(row(&model.model, of_model(model)?, false)));
            let gap =
                self.summary.baseline.and_then(|(_, gap)| Some(row(&name, of_gap(gap)?, true)));
            Some(tables::figures(own.chain(gap)).wide(&format!("{title}: {}", extent(first))))
        };
        let mut all = vec![
            table("All test rows", models, |model| Some(&model.all), |gap| Some(&gap.all)),
            table("Rows unseen in training", models, unseen, |gap| Some(&gap.unseen)),
            table(
                "Rows of classes that training had",
                models,
                |model| model.known_classes.as_ref(),
                |_| None,
            ),
            table("K-fold, ignoring time", &self.kfold, |model| Some(&model.all), |_| None),
        ];
        let names = self.summary.models().map(|model| &*model.model);
        let equal: Vec<_> = names.zip(self.summary.at_equal_coverage()).collect();
        let own = self
            .others
            .iter()
            .filter_map(|model| Some(vec![(&*model.model, model.answered.as_ref()?)]));
        all.extend(
            [equal]
                .into_iter()
                .chain(own)
                .map(|sides| tables::answered(&sides, self.summary.classes)),
        );
        all.into_iter().flatten().collect()
    }

    fn errors(&self, models: &[&Evaluation]) -> Result<Html> {
        let Summary { classes, model, .. } = self.summary;
        let (first, summed) =
            if model.runs.len() > 1 { (", first run", ", summed over the runs") } else { ("", "") };
        let mut pictures = Vec::new();
        let scored = Vec::from_iter(models.iter().copied().filter(|model| model.setup.has_scores));
        if !scored.is_empty() {
            pictures.push(Html::picture(plots::roc(&scored)?).half(&format!("ROC{first}")));
            let risk = Html::picture(plots::risk_coverage(&scored)?);
            pictures.push(risk.half(&format!("Risk against coverage{first}")));
        }
        let matrices = self.summary.models().map(|model| {
            let place = if classes.count() > 3 { Html::wide } else { Html::half };
            place(
                tables::confusion(model, classes),
                &format!("What {} predicted{summed}", model.model),
            )
        });
        Ok(pictures.into_iter().chain(matrices).collect())
    }
}

fn in_a_box(verdict: &[String]) -> Html {
    let paragraphs = verdict.iter().map(|sentence| Html::words(sentence).inside("p"));
    Html::from_iter(paragraphs).inside("div class=\"verdict\"")
}

fn evasion(models: &[&Evaluation]) -> Result<Html> {
    let Some(table) = details::evasion(models) else { return Ok(Html::default()) };
    let picture = Html::picture(plots::evasion(models)?).half("Recall as malware adds features");
    Ok(picture.and(tables::detail(&table).half(&table.title)))
}

/// What a model says of itself.
fn described(model: &Evaluation) -> Result<Html> {
    let Some(facts) = model.runs.first().map(|run| &run.diagnostics) else {
        return Ok(Html::default());
    };
    let when = match (&model.timeline, model.runs.len()) {
        (Some(_), 1) => "The last fit",
        (Some(_), _) => "The last fit of the first run",
        (None, 1) => "The fit",
        _ => "The fit of the first run",
    };
    let mut figures = Vec::from_iter(facts.iter().next().map(|_| tables::facts(facts).half(when)));
    figures.extend(tables::features(facts));
    if let Some(Value::Matrix(kernel)) = facts.get("kernel_matrix") {
        let picture = Html::picture(plots::heat_map(kernel.view())?);
        figures.push(picture.half("The kernel on a sample of training rows, sorted by class"));
    }

    if let Some(Value::Series(losses)) = facts.get("loss_history") {
        figures.push(Html::picture(plots::loss_curve(losses)?).half("The loss while training"));
    }
    Ok(Html::from_iter(figures).section(&format!("Inside {}", model.model)))
}
