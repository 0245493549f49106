//! The experiments on 20 rows, half of them for testing.
//!
//! Ten rows can neither select nor tune, so a third of the table is a pool that does both, and the
//! runs draw from the rest.

use qmal::core::metrics::Confusion;
use qmal::core::split::{stratified_holdout, stratified_sample};
use qmal::core::{Classifier, Context, Dataset, Model, Resampler, Result, Transform, Transformer};
use qmal::features::{Imputer, Ranking, Resampling, Selector};
use qmal::quantum::Measurement;
use qmal::sim::device::Device;
use qmal::{AnyClassifier, ModelKind, Recipe};
use rayon::prelude::*;

use crate::figure::{Figure, heading};
use crate::{RESAMPLINGS, paper_like};

const RUNS: usize = 1000;
const DEVICE_RUNS: usize = 50;
const TUNING_RUNS: usize = 100;

/// The pool and the rest, with the features that the pool selects.
struct Sides<'a> {
    pool: Dataset,
    rest: Dataset,
    context: &'a Context,
}

/// The accuracy of each run, and in how many the resampling had to depart from its settings.
struct Runs {
    accuracy: Figure,
    departures: usize,
}

impl<'a> Sides<'a> {
    fn new(data: &Dataset, features: usize, context: &'a Context) -> Result<Self> {
        let split =
            stratified_holdout(data.labels(), None, 2.0 / 3.0, context.seed().child("pool"))?;
        let imputation = Imputer::default().fit(&data.select_rows(&split.train), context)?;
        let data = imputation.transform_dataset(data, context)?;
        let selection = Selector::Top(Ranking::Xgboost, features)
            .fit(&data.select_rows(&split.train), context)?;
        let data = selection.transform_dataset(&data, context)?;
        Ok(Self {
            pool: data.select_rows(&split.train),
            rest: data.select_rows(&split.test),
            context,
        })
    }

    /// The classifier, with its open settings as they do best in such runs on the pool.
    fn tuned(&self, recipe: &Recipe, kind: ModelKind) -> Result<AnyClassifier> {
        let mut exact = recipe.clone();
        exact.quantum.measurement = Measurement::default();
        let mut best = (recipe.classifier(kind), 0.0);
        let candidates =
            [&exact, recipe].map(|recipe| recipe.classifier(kind).candidates(&self.pool));
        for (stand_in, candidate) in candidates[0].iter().zip(&candidates[1]) {
            let found =
                runs(stand_in, &Resampling::default(), &self.pool, TUNING_RUNS, self.context)?;
            if found.accuracy.mean() > best.1 {
                best = (candidate.clone(), found.accuracy.mean());
            }
        }
        Ok(best.0)
    }

    /// The paper-like preset, the defaults, and the RBF SVM.
    fn three_ways(&self, recipe: &Recipe, kind: ModelKind) -> Result<[AnyClassifier; 3]> {
        Ok([
            paper_like(recipe).classifier(kind),
            self.tuned(recipe, kind)?,
            self.tuned(recipe, ModelKind::RbfSvm)?,
        ])
    }
}

/// Run `k` has the same rows for every classifier.
fn runs(
    classifier: &AnyClassifier,
    resampling: &Resampling,
    data: &Dataset,
    count: usize,
    context: &Context,
) -> Result<Runs> {
    let run = |number| {
        let context = context.child("runs").nth(number);
        let rows = data.select_rows(&stratified_sample(data.labels(), 20, context.seed()));
        let split = stratified_holdout(rows.labels(), None, 0.5, context.seed().child("split"))?;
        let (training, test) = (rows.select_rows(&split.train), rows.select_rows(&split.test));
        let resampled = resampling.resample(&training, &context)?;
        let departed = resampled.stages.iter().any(|stage| !stage.notes.is_empty());
        let model = classifier.fit(&resampled.data, &context)?;
        let confusion =
            Confusion::new(2, test.labels(), model.predict(test.features(), &context)?.labels())?;
        Ok((confusion.correct() as f64 / confusion.total() as f64, usize::from(departed)))
    };
    let (values, departed): (Vec<_>, Vec<_>) =
        (0..count).into_par_iter().map(run).collect::<Result<_>>()?;
    Ok(Runs { accuracy: Figure { values, overlap: 0.0 }, departures: departed.iter().sum() })
}

pub(crate) fn resampling(data: &Dataset, context: &Context) -> Result<()> {
    let columns = [
        "Resampling",
        "Published",
        "Paper-like",
        "Defaults",
        "Gain over none",
        "RBF SVM",
        "Runs adapted",
    ];
    heading("QSVM, 1,000 runs of 20 rows", &columns);
    let sides = Sides::new(data, 20, context)?;
    let (classifiers, mut plain) = (sides.three_ways(&Recipe::default(), ModelKind::Qsvm)?, None);
    for (name, published) in RESAMPLINGS {
        let resampling = name.parse()?;
        let [paper, ours, classical] =
            classifiers.each_ref().map(|one| runs(one, &resampling, &sides.rest, RUNS, context));
        let (paper, Runs { accuracy: ours, departures }, classical) =
            (paper?.accuracy, ours?, classical?.accuracy);
        let gain = ours.minus(plain.get_or_insert_with(|| ours.clone()));
        println!(
            "| `{name}` | {published} | {paper} | {ours} | {gain} | {classical} | {departures} |"
        );
    }
    Ok(())
}

pub(crate) fn device(data: &Dataset, context: &Context) -> Result<()> {
    let columns = ["Model", "Published", "Paper-like", "Defaults", "Defaults, exact", "RBF SVM"];
    heading("A simulation of Manila, 50 runs of 20 rows", &columns);
    let (sides, mut recipe) = (Sides::new(data, 5, context)?, Recipe::default());
    recipe.quantum.measurement =
        Measurement { shots: Some(1024), device: Some(Device::manila()), ..Measurement::default() };
    for (kind, published) in [(ModelKind::Qsvm, 56), (ModelKind::Vqc, 80)] {
        let [paper, ours, classical] = sides.three_ways(&recipe, kind)?;
        print!("| {kind} | {published} |");
        for classifier in [paper, ours, sides.tuned(&Recipe::default(), kind)?, classical] {
            print!(
                " {} |",
                runs(&classifier, &Resampling::default(), &sides.rest, DEVICE_RUNS, context)?
                    .accuracy
            );
        }
        println!();
    }
    Ok(())
}
