//! The flags are the library's settings.

use qmal::core::Context;
use qmal::data::Synthetic;
use qmal::{ExperimentRecipe, ModelKind, Recipe, Settings};

use crate::sandbox::Sandbox;

/// Python's `test_settings.py` holds the package to the command line in the same way.
#[test]
fn the_library_and_the_command_line_give_one_result() {
    let (sandbox, data) =
        Sandbox::with_table(Synthetic { rows: 500, months: Some(16), ..Synthetic::default() });
    let cases = [
        (
            ModelKind::Qsvm,
            "select=chi2:5 reps=1 landmarks=40",
            "baseline=tree start=2020-02 repeats=2",
        ),
        (
            ModelKind::Boosted,
            "trees=9 depth=3 rate=0.4 class_weight=equal",
            "label_budget=5 slot=quarter",
        ),
        (ModelKind::Forest, "trees=7 resample=under", "protocol=kfold folds=3"),
    ];
    for (kind, of_model, of_design) in cases {
        let pairs =
            |words: &'static str| words.split(' ').map(|pair| pair.split_once('=').unwrap());
        let recipe = Recipe::from_settings(&Settings::from_iter(pairs(of_model))).unwrap();
        let design =
            ExperimentRecipe::from_settings(&Settings::from_iter(pairs(of_design))).unwrap();
        let experiment = design.experiment(kind, &recipe, &data, None).unwrap();
        let outcome = experiment.run(&data, &Context::default().with_seed(3)).unwrap();

        let flags = pairs(of_model).chain(pairs(of_design));
        let flags: String =
            flags.map(|(name, value)| format!(" --{} {value}", name.replace('_', "-"))).collect();
        let mut printed =
            sandbox.json(&format!("evaluate apps.csv --json --seed 3 --model {kind}{flags}"));
        printed.as_object_mut().unwrap().remove("table");
        assert_eq!(printed, serde_json::to_value(&outcome).unwrap());
    }
}

#[test]
fn no_flag_is_ignored_in_silence() {
    let (sandbox, _) = Sandbox::with_apps(100);
    let warnings = |flags| {
        sandbox.messages(&format!("train apps.csv --out apps.qmal --select chi2:4 {flags}"))
    };
    assert!(warnings("--model qsvm --kernel amplitude").contains("qsvm has no use for --kernel"));
    assert!(
        warnings("--model forest --layers 2 --bare")
            .contains("forest has no use for --layers, --bare")
    );
    assert!(!warnings("--model forest --trees 5 --depth 3").contains("no use"));
}

#[test]
fn a_bad_value_is_wrong_usage_before_the_table_is_read() {
    let sandbox = Sandbox::new();
    sandbox.refuses("train absent.csv --out m.qmal --rate -1", 2, "--rate -1 is not valid");
    sandbox.refuses("evaluate absent.csv --links ring", 2, "reverse-linear");
    sandbox.refuses(
        "evaluate absent.csv --train-months 3 --train-window year",
        2,
        "--train-window",
    );
}
