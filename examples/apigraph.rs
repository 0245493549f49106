//! APIGraph over six years: how fast detectors decay, and what a few labels a month win back.
//!
//! `cargo run --release --example apigraph apigraph_2012_2018.csv.gz [REPORT.html]`

use qmal::core::Context;
use qmal::data::{Table, TableOptions, write_atomically};
use qmal::tesseract::{Budget, Labelling, Timeline, Updates, aut};
use qmal::{Experiment, ModelKind, Recipe};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("name APIGraph's table, or another with dates")?;
    let (report, context) = (arguments.next(), Context::default());
    let table = Table::read(path, &TableOptions::default(), &context)?;
    let recipe = Recipe { c: Some(1.0), ..Recipe::default() };

    println!("Labels a month  Model       AUT(F1)  After the first test year");
    for labels in [0, 50, 200] {
        let updates =
            (labels > 0).then(|| Updates::new(Labelling::Uncertain(Budget::Rows(labels))));
        let experiment = Experiment::new(recipe.pipeline(ModelKind::Boosted))
            .baseline(recipe.pipeline(ModelKind::LinearSvm))
            .protocol(Timeline { updates, ..Timeline::default() });
        let report = report.as_ref().filter(|_| labels == 50);
        let experiment = Experiment { kfold_reference: report.is_some(), ..experiment };
        let outcome = experiment.run(&table.dataset, &context)?;

        let baseline = outcome.baseline.iter().map(|baseline| &baseline.evaluation);
        for model in baseline.chain([&outcome.model]) {
            let slots = model.timeline.iter().flat_map(|timeline| &timeline.slots);
            let [whole, later] = [0, 12].map(|skipped| {
                let f1: Vec<_> =
                    slots.clone().skip(skipped).filter_map(|slot| slot.metrics.f1).collect();
                aut(&f1).map_or("-".into(), |aut| format!("{aut:.3}"))
            });
            println!("{labels:<16}{:<12}{whole:<9}{later}", model.model);
        }
        if let Some(path) = report {
            let mut report = outcome.report("Boosted trees with 50 labels a month");
            report.settings = report.settings.with("data_hash", &*table.summary.hash);
            let page = report.to_html()?;
            write_atomically(path, |file| file.write_all(page.as_bytes()))?;
        }
    }
    Ok(())
}
