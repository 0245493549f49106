//! Rows of classes that training lacked.

use ndarray::Array2;
use qmal::core::split::Split;
use qmal::core::{Context, Dataset, Seed};
use qmal::{Experiment, ModelKind, NoVerdict, SavedModel, ScoreRecipe, Service};
use rand::RngExt;

use crate::quick_recipe;

/// Each family has four flags of its own among twenty, and one flag in twenty is flipped.
fn families(count: usize, rows: usize, seed: u64) -> Dataset {
    let mut rng = Seed::new(seed).rng();
    let flag = |(row, column)| f64::from((column / 4 == row % count) != rng.random_bool(0.05));
    let labels = (0..rows).map(|row| format!("family {}", row % count));
    Dataset::labelled(Array2::from_shape_fn((rows, 20), flag), labels).unwrap().keeping_leaks()
}

#[test]
fn a_saved_model_answers_unknown_for_a_new_family_and_seldom_for_a_known_one() {
    let (context, new) = (Context::default(), families(4, 2000, 1));
    let service = Service { unknown: Some(0.05), ..Service::default() };
    for kind in [ModelKind::Forest, ModelKind::LinearSvm, ModelKind::Boosted] {
        let model = quick_recipe().pipeline(kind).train(&families(3, 600, 0), &service, &context);
        let model = SavedModel::from_bytes(&model.unwrap().to_bytes().unwrap()).unwrap();
        assert_eq!(model.service(), service);
        let verdicts = model.predict_checked(new.features(), true, &context).unwrap();
        let share = |is_new: bool| {
            let rows = Vec::from_iter((0..2000).filter(|row| (row % 4 == 3) == is_new));
            let unknown =
                rows.iter().filter(|&&row| verdicts.reasons[row] == Some(NoVerdict::Unknown));
            unknown.count() as f64 / rows.len() as f64
        };
        assert!(
            share(false) < 0.06 && share(true) > 0.85,
            "{kind}: {} {}",
            share(false),
            share(true)
        );
    }
    let few =
        quick_recipe().pipeline(ModelKind::Tree).train(&families(3, 15, 0), &service, &context);
    assert!(few.unwrap_err().to_string().contains("needs 20 distinct held-out rows"));
}

#[test]
fn an_evaluation_says_how_well_novelty_finds_new_classes_and_its_predictions_say_the_same() {
    let (data, context) = (families(4, 800, 2), Context::default());
    let run = |split: Split| {
        let experiment = Experiment::new(quick_recipe().pipeline(ModelKind::Logistic));
        experiment.protocol(split).run(&data, &context).unwrap()
    };
    assert_eq!(run(Split::by(800, |row| row >= 400)).model.other.novelty_roc_auc, None);
    let outcome = run(Split::by(800, |row| row >= 400 || row % 4 == 3));
    assert!(outcome.model.other.novelty_roc_auc > Some(0.97));
    assert!(outcome.to_string().contains("Novelty tells rows"));
    let scored = ScoreRecipe::default().score(&outcome.predictions(&data).unwrap(), &context);
    assert_eq!(scored.unwrap().model.other, outcome.model.other);
}
