//! Files of every released format keep opening, and no altered file causes a panic.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use qmal::core::{Classifier, Context, MemoryBudget, Model};
use qmal::quantum::Measurement;
use qmal::sim::device::Device;
use qmal::{FORMAT_VERSION, KernelKind, ModelFileError, ModelKind, Recipe, SavedModel};
use serde_json::{Value, json};

use crate::{quick_recipe, small_table};

fn folder(version: u64) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/models/v{version}"))
}

/// Every kind of model, and then the options that add to what is stored.
fn cases() -> Vec<(String, ModelKind, Recipe)> {
    let varied = |name: &str, kind, change: &dyn Fn(&mut Recipe)| {
        let mut recipe = quick_recipe();
        change(&mut recipe);
        (name.to_owned(), kind, recipe)
    };
    let noisy =
        Measurement { shots: Some(100), device: Some(Device::quito()), ..Measurement::default() };
    let mut cases: Vec<_> =
        ModelKind::ALL.iter().map(|&kind| varied(kind.name(), kind, &|_| {})).collect();
    cases.extend([
        varied("vqc-on-a-device", ModelKind::Vqc, &|recipe| {
            recipe.quantum.measurement = noisy.clone()
        }),
        varied("hhl-svm-with-fidelity", ModelKind::HhlSvm, &|recipe| {
            recipe.quantum.kernel = KernelKind::Fidelity
        }),
        varied("pca-smote-and-threshold", ModelKind::Logistic, &|recipe| {
            (recipe.select, recipe.resample) = ("pca:2".parse().unwrap(), "smote".parse().unwrap());
            recipe.target_fpr = Some(0.4);
        }),
    ]);
    cases
}

fn answers(model: &SavedModel) -> (Vec<Option<usize>>, Vec<f64>) {
    let said = model
        .predict(small_table(30, 2).select_rows(&[24, 25, 26, 27]).features(), &Context::default());
    let said = said.unwrap();
    (said.labels().to_vec(), said.scores().iter().copied().collect())
}

fn stored_models() -> impl Iterator<Item = PathBuf> {
    let files = (1..=FORMAT_VERSION).flat_map(|version| fs::read_dir(folder(version)).unwrap());
    files.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "qmal")
}

/// With `QMAL_ADD_MODELS` set, this writes those that are missing. It never rewrites one.
#[test]
fn every_kind_of_model_has_a_stored_file() {
    for (name, kind, recipe) in cases() {
        let path = folder(FORMAT_VERSION).join(format!("{name}.qmal"));
        if !path.exists() && std::env::var_os("QMAL_ADD_MODELS").is_some() {
            let model =
                recipe.pipeline(kind).fit(&small_table(24, 2), &Context::default()).unwrap();
            model.save(&path).unwrap();
            fs::write(path.with_extension("json"), json!(answers(&model)).to_string()).unwrap();
        }
        assert_eq!(SavedModel::load(&path).unwrap().model().kind(), kind);
    }
}

#[test]
fn stored_files_open_whole_and_predict_what_they_did() {
    for path in stored_models() {
        let (model, bytes) = (SavedModel::load(&path).unwrap(), fs::read(&path).unwrap());
        let expected = fs::read(path.with_extension("json")).unwrap();
        let (labels, scores): (Vec<Option<usize>>, Vec<f64>) =
            serde_json::from_slice(&expected).unwrap();
        let found = answers(&model);
        let agree =
            found.1.iter().zip(&scores).all(|(found, stored)| (found - stored).abs() < 1e-9);
        assert!(found.0 == labels && agree, "{}", path.display());
        if path.starts_with(folder(FORMAT_VERSION)) {
            assert!(model.to_bytes().unwrap() == bytes, "{} lost something", path.display());
        }
    }
}

#[test]
fn a_cut_altered_or_newer_file_is_refused_by_name() {
    let text = fs::read_to_string(folder(1).join("qsvm.qmal")).unwrap();
    let refusal = |text: &str| SavedModel::from_bytes(text.as_bytes()).unwrap_err();
    for length in (0..text.len()).step_by(37) {
        assert!(matches!(refusal(&text[..length]), ModelFileError::NotAModel(_)));
    }
    assert!(matches!(refusal(&text.replace("\"c\":2.0", "\"c\":3.0")), ModelFileError::Altered));
    let newer = refusal(&text.replace("\"version\":1", "\"version\":99"));
    assert!(matches!(newer, ModelFileError::Newer { found: 99 }));
    assert!(matches!(refusal(&"[".repeat(100_000)), ModelFileError::NotAModel(_)));
}

/// The JSON pointer of every part, but of only the two ends of a list.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| pointers(field, format!("{at}/{key}"), found))
        }
        Value::Array(items) => {
            let ends = items
                .iter()
                .enumerate()
                .filter(|&(place, _)| place == 0 || place + 1 == items.len());
            ends.for_each(|(place, item)| pointers(item, format!("{at}/{place}"), found));
        }
        _ => {}
    }
    found.push(at);
}

/// Whoever alters a file on purpose can mend its checksum too, so each part is validated.
#[test]
fn no_change_to_any_part_of_a_model_panics() {
    let context = Context::default().with_budget(MemoryBudget::bytes(64 << 20));
    let (data, mut panics, mut refused) = (small_table(3, 2), Vec::new(), 0);
    for path in stored_models() {
        let pipeline =
            serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap()["pipeline"].take();
        let mut parts = Vec::new();
        pointers(&pipeline, String::new(), &mut parts);
        for part in parts {
            let replacements = match pipeline.pointer(&part).unwrap() {
                Value::Number(number) if number.is_f64() => {
                    vec![json!(0.0), json!(-1e308), json!(1e308), json!(null)]
                }
                Value::Number(_) => {
                    vec![json!(0), json!(7), json!(4_000_000_000_u64), json!(u64::MAX)]
                }
                Value::Array(items) if !items.is_empty() => {
                    vec![json!([]), json!(items[1..]), json!([items, &items[..1]].concat())]
                }
                _ => vec![json!(null)],
            };
            for replacement in replacements {
                let mut changed = pipeline.clone();
                *changed.pointer_mut(&part).unwrap() = replacement;
                let outcome = catch_unwind(AssertUnwindSafe(|| {
                    let model = serde_json::from_value::<SavedModel>(changed).ok()?;
                    let scorer = qmal::Scorer::new(model.clone());
                    drop((
                        model.diagnostics(),
                        model.explain(data.features(), 2, &context),
                        scorer,
                    ));
                    model.predict(data.features(), &context).ok()
                }));
                refused += usize::from(matches!(outcome, Ok(None)));
                panics.extend(outcome.is_err().then(|| format!("{:?} {part}", path.file_name())));
            }
        }
    }
    assert!(panics.is_empty() && refused > 1000, "{refused} refused; panics at {panics:#?}");
}
