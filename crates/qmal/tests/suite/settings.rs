//! Each declaration tells the truth about its default, its range and the models that have it.

use qmal::core::{Classifier, Context, Model, SettingError};
use qmal::settings::{Description, Form};
use qmal::{ExperimentRecipe, ModelKind, Recipe, SavedModel, Settings, SettingsError};

use crate::small_table;

fn settings(words: &str) -> Settings {
    words.split_whitespace().map(|pair| pair.split_once('=').unwrap()).collect()
}

fn recipe(words: &str) -> Recipe {
    Recipe::from_settings(&settings(words)).unwrap()
}

/// A value that is not the default.
fn another_value(about: &Description) -> String {
    let value = match (about.name, &about.form) {
        ("select", _) => "chi2:3",
        ("resample", _) => "smote",
        ("class_weight", _) => "malware:5",
        ("map", _) => "Z,YY",
        ("device", _) => "quito",
        ("mitigate", _) => "readout",
        ("decomposition", _) => "als",
        (_, Form::Flag) => "true",
        (_, Form::Whole | Form::Text("N-M")) => "7",
        (_, Form::Number) => "0.37",
        (_, Form::Choice(names)) => {
            names.iter().rfind(|name| about.default.as_ref() != Some(name)).unwrap()
        }
        (name, Form::Text(_)) => panic!("give `{name}` a value here"),
    };
    value.to_owned()
}

#[test]
fn a_setting_changes_exactly_the_models_that_are_said_to_have_it() {
    let is_a_step = |about: &Description| {
        about.section == "Features"
            || ["class_weight", "target_fpr", "tuning_rows", "tuning_folds"].contains(&about.name)
    };
    for kernel in ["amplitude", "fidelity", "projected", "rbf"] {
        let usual = Settings::default().with("kernel", kernel);
        let before = Recipe::from_settings(&usual).unwrap();
        for each in Recipe::declarations().iter().filter(|each| !is_a_step(&each.about)) {
            let name = each.about.name;
            let after =
                Recipe::from_settings(&usual.clone().with(name, another_value(&each.about)))
                    .unwrap();
            if name == "kernel" && after == before {
                continue;
            }
            for &kind in ModelKind::ALL {
                let built = |recipe: &Recipe| format!("{:?}", recipe.classifier(kind));
                let changes = built(&before) != built(&after);
                assert_eq!(each.is_used(&after, kind), changes, "{name} in {kind} with {kernel}");
            }
        }
    }
}

#[test]
fn what_a_recipe_reports_builds_the_same_recipe() {
    for each in Recipe::declarations() {
        let given = Settings::default().with(each.about.name, another_value(&each.about));
        let recipe = Recipe::from_settings(&given).unwrap();
        assert_ne!(recipe, Recipe::default(), "{given:?}");
        let kind = *ModelKind::ALL.iter().find(|&&kind| each.is_used(&recipe, kind)).unwrap();
        assert_eq!(Recipe::from_settings(&recipe.settings_of(kind)).unwrap(), recipe, "{given:?}");
        let json = serde_json::to_string(&recipe).unwrap();
        assert_eq!(serde_json::from_str::<Recipe>(&json).unwrap(), recipe);
    }
}

#[test]
fn defaults_that_help_gives_in_words_are_the_real_ones() {
    let cases = [
        (ModelKind::Forest, "trees=100 min_leaf=0 bins=256"),
        (ModelKind::Boosted, "min_leaf=1 l2=5 min_gain=0 bins=256"),
        (ModelKind::Rfot, "method=wide tensors=50 order=64 rank=24 decomposition=apr sweeps=2"),
        (ModelKind::HhlSvm, "max_rows=1023"),
        (ModelKind::LsSvm, "max_rows=10000"),
    ];
    for (kind, words) in cases {
        let built = |recipe: Recipe| format!("{:?}", recipe.classifier(kind));
        assert_eq!(built(recipe(words)), built(Recipe::default()));
        for (name, value) in settings(words).iter() {
            let each = Recipe::declarations().iter().find(|each| each.about.name == name).unwrap();
            assert!(each.about.otherwise.unwrap().contains(value), "{name}");
        }
    }
}

#[test]
fn a_setting_at_its_default_is_still_named_if_no_model_has_it() {
    let unused = |words, models: &[ModelKind]| {
        let found = recipe(words).check_used(&settings(words), models).err();
        Vec::from_iter(found.iter().flat_map(SettingsError::settings).map(|setting| setting.name))
    };
    assert_eq!(unused("kernel=amplitude reps=2", &[ModelKind::Qsvm]), ["kernel"]);
    assert_eq!(unused("layers=2 trees=9", &[ModelKind::Forest]), ["layers"]);
    assert_eq!(unused("map=z entanglement=full", &[ModelKind::Qsvm]), ["entanglement"]);
    assert_eq!(unused("c=1 scale=1 tuning_rows=50", &[ModelKind::Qsvm]), ["tuning_rows"]);
    assert!(unused("c=1 tuning_rows=50", &[ModelKind::Qsvm]).is_empty());
    assert!(unused("gamma=1", &[ModelKind::Qsvm, ModelKind::RbfSvm]).is_empty());
}

#[test]
fn a_preset_comes_before_the_settings_that_adjust_it() {
    let forest = recipe("decomposition=apr original=true").rfot;
    assert_eq!((forest.tensors, forest.solver.to_string()), (80, "apr".into()));
    let forest = recipe("tensors=9 method=poster").rfot;
    assert_eq!((forest.tensors, forest.order, forest.component_purity), (9, 3..=8, Some(0.9)));
}

#[test]
fn a_fault_names_its_settings() {
    let of_models = |words| {
        Recipe::from_settings(&settings(words)).unwrap_err().spelled(&|s| s.name.to_uppercase())
    };
    assert_eq!(of_models("trees=0"), "TREES is not valid: expected a whole number, 1 or more");
    assert_eq!(of_models("tres=1"), "there is no such setting as `tres`");
    assert_eq!(
        of_models("target_coverage=0.5 target_precision=0.9"),
        "TARGET_PRECISION cannot be used with TARGET_COVERAGE"
    );

    let data = small_table(24, 2);
    let of_designs = |words| {
        let design = ExperimentRecipe::from_settings(&settings(words));
        let built = design
            .and_then(|design| design.experiment(ModelKind::Tree, &Recipe::default(), &data, None));
        Vec::from_iter(built.err().unwrap().settings().into_iter().map(|setting| setting.name))
    };
    assert_eq!(of_designs("labelling=uncertainty"), ["labelling", "label_budget"]);
    assert_eq!(of_designs("folds=3"), ["folds", "protocol"]);
    assert_eq!(of_designs("protocol=kfold slot=year"), ["slot", "protocol"]);
    assert_eq!(of_designs("label_delay=1"), ["label_delay", "window"]);
    assert_eq!(of_designs("transductive=true"), ["transductive", "split"]);
    assert_eq!(of_designs("kfold_reference=true"), ["kfold_reference", "protocol"]);
}

#[test]
fn one_rule_picks_the_baseline_and_the_control() {
    let data = small_table(24, 2);
    let sides = |kind, words| {
        let design = ExperimentRecipe::from_settings(&settings(words)).unwrap();
        let experiment = design.experiment(kind, &Recipe::default(), &data, None).unwrap();
        (experiment.baseline.map(|model| model.name()), !experiment.controls.is_empty())
    };
    assert_eq!(sides(ModelKind::Qsvm, ""), (Some("rbf-svm".into()), true));
    assert_eq!(sides(ModelKind::Qsvm, "baseline=tree"), (Some("tree".into()), true));
    assert_eq!(sides(ModelKind::Qsvm, "no_control=true"), (Some("rbf-svm".into()), false));
    assert_eq!(sides(ModelKind::Qsvm, "baseline=none"), (None, false));
    assert_eq!(sides(ModelKind::Forest, ""), (None, false));
}

#[test]
fn a_heavier_class_gets_higher_scores_from_every_model() {
    let (data, context) = (small_table(40, 2), Context::default());
    for kind in crate::supervised_kinds() {
        // A tree that splits these classes has pure leaves, whatever their weights.
        let leaf = if kind == ModelKind::Tree { " min_leaf=100" } else { "" };
        let mean_score = |weight: &str| {
            let words = format!(
                "class_weight={weight} c=0.2 neighbours=15 depth=1 iterations=20 tensors=10{leaf}"
            );
            let model = recipe(&words).pipeline(kind).fit(&data, &context).unwrap();
            model.predict(data.features(), &context).unwrap().scores().column(1).mean().unwrap()
        };
        assert!(mean_score("1:6") > mean_score("0:6"), "{kind}");
    }
}

#[test]
fn a_saved_models_settings_train_the_same_model_without_tuning() {
    let (data, context) = (small_table(40, 2), Context::default());
    for &kind in ModelKind::ALL {
        let model = recipe("iterations=10 tensors=4").pipeline(kind).fit(&data, &context).unwrap();
        let reopened = SavedModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let again = Recipe::from_settings(reopened.settings()).unwrap().pipeline(kind);
        let again = again.fit(&data, &context).unwrap();
        assert!(again.diagnostics().get("tuning_candidates").is_none(), "{kind}");
        let [first, second] =
            [model, again].map(|model| model.predict(data.features(), &context).unwrap());
        assert_eq!(first, second, "{kind}");
    }
}
