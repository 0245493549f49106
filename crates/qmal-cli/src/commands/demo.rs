//! `qmal demo`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::data::Synthetic;
use qmal::tesseract::{TestRatio, Timeline};
use qmal::{Grid, ModelKind, Recipe, Tuning};

use crate::failure::Result;
use crate::output::{check_destination, note, print, write_report};

const MODELS: [ModelKind; 5] =
    [ModelKind::Qsvm, ModelKind::Vqc, ModelKind::HhlSvm, ModelKind::Rfot, ModelKind::RbfSvm];
const NOTICE: &str = "This table is synthetic: no row describes a real app.
Its malware takes on benign habits as time passes, which k-fold cross-validation does not see.";

#[derive(Args)]
#[command(after_help = "Example:\n  qmal demo --report demo.html")]
pub(crate) struct Demo {
    /// Also write one self-contained page with plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Demo {
    pub(super) fn run(self, context: &Context) -> Result {
        self.report.iter().try_for_each(|path| check_destination(path, None::<PathBuf>))?;
        let table = Synthetic {
            rows: 3000,
            months: Some(36),
            malware_share: 0.12,
            label_noise: 0.04,
            drift: 0.6,
        };
        // Small budgets keep the fifty fits within seconds.
        let tuning = Tuning { folds: 2, distinct_rows: 300 };
        let mut recipe = Recipe { select: "xgboost:12".parse()?, tuning, ..Recipe::default() };
        recipe.quantum.vqc.iterations = Some(24);
        recipe.quantum.max_rows = Some(127);
        recipe.rfot.tensors = 40;
        let grid = Grid {
            baseline: Some(ModelKind::RbfSvm.name().into()),
            protocol: Some(Timeline { slot: "quarter".parse()?, ..Timeline::default() }.into()),
            test_ratio: TestRatio { thin: true, ..TestRatio::default() },
            kfold_reference: true,
            probes: None,
            ..Grid::new(MODELS.map(|kind| recipe.grid_model(kind)))
        };
        let outcome = grid.run(&table.generate(context)?, context)?;
        match &self.report {
            Some(path) => {
                let mut report =
                    outcome.report("Quantum and tensor classifiers on a synthetic table");
                report.introduction = format!("{NOTICE}\n{}", report.introduction);
                write_report(path, report)?;
            }
            None => note("For the plots, run: qmal demo --report demo.html"),
        }
        Ok(print(format_args!("{NOTICE}\n{outcome}"))?)
    }
}
