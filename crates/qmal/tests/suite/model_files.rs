//! Files of every released format keep opening, and no altered file causes a panic.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use qmal::core::{Classifier, Context, Dataset, MemoryBudget, Model};
use qmal::features::Selector;
use qmal::learn::svm::{LsSvm, Polynomial, Rbf, Svm};
use qmal::quantum::{
    AlignedQsvm, Alignment, AmplitudeKernel, BundleResult, FidelityKernel, HhlSvm, Measurement,
    ProjectedKernel, Readout, Vqc,
};
use qmal::sim::device::Device;
use qmal::tensor::rfot::Rfot;
use qmal::{
    AnyModel, BundleFolder, FORMAT_VERSION, ModelFileError, ModelKind, Pipeline, SavedModel,
};
use serde_json::{Value, json};

use crate::plain_data::every_gate;
use crate::{quick_recipe, small_table};

fn folder(version: u64) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/models/v{version}"))
}

fn fit<C: Classifier + 'static>(pipeline: Pipeline<C>, data: &Dataset) -> SavedModel
where
    AnyModel: From<C::Model>,
{
    pipeline.fit(data, &Context::default()).unwrap().convert()
}

/// Every kind of model, and then the options that add to what is stored.
pub(crate) fn models() -> Vec<(String, SavedModel)> {
    let data = &small_table(24, 2);
    let of_kind = |&kind: &ModelKind| (kind.to_string(), fit(quick_recipe().pipeline(kind), data));

    let labels = (0..24).map(|row| row % 2);
    let sparse = Dataset::labelled(data.features().to_sparse(), labels).unwrap();
    let columns = ["size".into(), qmal::core::Column::indicator("packer", "upx"), "calls".into()];
    let sparse = sparse.with_columns(columns).unwrap();
    let noisy =
        Measurement { shots: Some(100), device: Some(Device::quito()), ..Measurement::default() };
    let vqc = Vqc { iterations: Some(5), ..Vqc::default() };
    let own = Vqc {
        ansatz: every_gate().into(),
        readout: Readout::table([0, 0, 0, 1, 0, 1, 1, 1]),
        trained_head: false,
        ..vqc.clone()
    };
    let aligned = AlignedQsvm {
        alignment: Alignment { iterations: 2, ..Alignment::default() },
        ..AlignedQsvm::default()
    };
    let by_settings = |kind, settings: &[(&str, &str)]| {
        let recipe = qmal::Recipe::from_settings(&settings.iter().copied().collect()).unwrap();
        fit(recipe.pipeline(kind), data)
    };
    let program =
        "qreg q[2]; U(w[0] * x[0], sin(x[1]), 0) q[0]; CX q[0], q[1]; U(x[2], 0, 0) q[0];";
    let steps = (Pipeline::new(Svm { landmarks: Some(5), ..Svm::new(Rbf::default()) }))
        .select(Selector::Pca(2))
        .resample("smote".parse::<qmal::features::Resampling>().unwrap())
        .target_fpr(0.4);
    let rejection = Some("conformal:0.2".parse().unwrap());
    let service = qmal::Service { rejection, unknown: Some(0.2), ..Default::default() };
    let logistic = quick_recipe().pipeline(ModelKind::Logistic);
    let others = [
        ("logistic-in-service", logistic.train(data, &service, &Context::default()).unwrap()),
        ("vqc-on-a-device", fit(Pipeline::new(Vqc { measurement: noisy, ..vqc }), data)),
        ("vqc-with-own-ansatz-and-table", fit(Pipeline::new(own), data)),
        ("qsvm-aligned", fit(Pipeline::new(aligned), data)),
        (
            "qsvm-with-own-circuit",
            by_settings(ModelKind::Qsvm, &[("map", program), ("align", "true")]),
        ),
        (
            "vqc-with-reuploading",
            by_settings(ModelKind::Vqc, &[("map", "reuploading"), ("iterations", "5")]),
        ),
        ("svm-with-scaled-rbf", by_settings(ModelKind::RbfSvm, &[("align", "true")])),
        ("svm-with-polynomial", fit(Pipeline::new(Svm::new(Polynomial::default())), data)),
        ("svm-on-sparse-rows", fit(Pipeline::new(Svm::new(AmplitudeKernel)), &sparse)),
        ("ls-svm-with-projected", fit(Pipeline::new(LsSvm::new(ProjectedKernel::default())), data)),
        ("ls-svm-with-rbf", fit(Pipeline::new(LsSvm::new(Rbf::default())), &small_table(12, 3))),
        (
            "hhl-svm-with-fidelity",
            fit(Pipeline::new(HhlSvm::new(FidelityKernel::default())), &small_table(7, 2)),
        ),
        (
            "rfot-original",
            fit(Pipeline::new(Rfot { tensors: 2, rank: 2..=3, ..Rfot::original() }), data),
        ),
        ("pca-smote-landmarks-and-threshold", fit(steps, data)),
    ];
    let others = others.map(|(name, model)| (name.to_owned(), model));
    ModelKind::ALL.iter().map(of_kind).chain(others).collect()
}

pub(crate) fn answers(model: &SavedModel) -> (Vec<Option<usize>>, Vec<f64>) {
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
    for (name, model) in models() {
        let path = folder(FORMAT_VERSION).join(format!("{name}.qmal"));
        if !path.exists() && std::env::var_os("QMAL_ADD_MODELS").is_some() {
            model.save(&path).unwrap();
            fs::write(path.with_extension("json"), json!(answers(&model)).to_string()).unwrap();
        }
        assert_eq!(SavedModel::load(&path).unwrap().model().kind(), model.model().kind());
        let reopened = SavedModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(answers(&reopened), answers(&model), "{name}");
        assert_eq!(reopened.diagnostics(), model.diagnostics(), "{name}");
        assert_eq!(reopened.columns(), model.columns(), "{name}");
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

fn pipeline_of(file: &[u8]) -> Value {
    serde_json::from_slice::<Value>(file).unwrap()["pipeline"].take()
}

/// Calls `visit` on a value and on all that it holds.
fn walk<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    visit(value);
    match value {
        Value::Object(fields) => fields.values().for_each(|field| walk(field, visit)),
        Value::Array(items) => items.iter().for_each(|item| walk(item, visit)),
        _ => {}
    }
}

#[test]
fn format_1_keeps_every_fraction_and_diagnostic() {
    let fractions = |file: &[u8]| {
        let mut found = Vec::new();
        walk(&pipeline_of(file), &mut |value| {
            found.extend(value.is_f64().then(|| value.to_string()))
        });
        found.sort();
        found
    };
    let told = fs::read(folder(1).join("diagnostics.json")).unwrap();
    let told: Value = serde_json::from_slice(&told).unwrap();
    for path in stored_models().filter(|path| path.starts_with(folder(1))) {
        let (model, name) = (SavedModel::load(&path).unwrap(), path.file_stem().unwrap());
        let (old, new) = (fs::read(&path).unwrap(), model.to_bytes().unwrap());
        assert_eq!(fractions(&new), fractions(&old), "{name:?}");
        assert_eq!(model.settings().iter().count(), 0);
        let diagnostics = json!(model.diagnostics());
        for (key, value) in told[name.to_str().unwrap()].as_object().unwrap() {
            assert_eq!(&diagnostics[key], value, "{key} of {name:?}");
        }
    }
}

#[test]
fn the_manual_names_every_key() {
    let page = include_str!("../../../../docs/model-file.md");
    let mut missing = std::collections::BTreeSet::new();
    for (_, model) in models() {
        let mut file: Value = serde_json::from_slice(&model.to_bytes().unwrap()).unwrap();
        // Its keys are the names of settings, which have a page of their own.
        file["pipeline"]["settings"].take();
        walk(&file, &mut |value| {
            let keys = value.as_object().into_iter().flat_map(|fields| fields.keys());
            missing.extend(keys.filter(|key| !page.contains(&format!("`{key}`"))).cloned());
        });
    }
    assert!(missing.is_empty(), "docs/model-file.md lacks {missing:?}");
}

#[test]
fn bundles_of_version_1_import_as_they_did() {
    let import = |job: &str| {
        let path = folder(1).join("../../bundles/v1").join(job);
        BundleFolder::open(&path).unwrap().import(&path.join("counts.json")).unwrap()
    };
    let BundleResult::Gram(gram) = import("kernel") else { panic!("no Gram matrix") };
    assert!(gram.dim() == (3, 3) && (gram[[0, 1]] - 0.43592245012610664).abs() < 1e-12);
    let BundleResult::Predictions(said) = import("vqc") else { panic!("no predictions") };
    assert_eq!(said.labels(), [Some(1); 3]);
    assert!((said.scores()[[0, 0]] / 7.341817554304311e-20 - 1.0).abs() < 1e-9);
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
    let reshaped = refusal(r#"{"format":"qmal-model","version":3,"parts":[]}"#);
    assert!(matches!(reshaped, ModelFileError::Newer { found: 3 }));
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

fn file_of(pipeline: &Value, version: u64) -> String {
    let checksum = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(pipeline.to_string().as_bytes()));
    json!({"format": "qmal-model", "version": version, "checksum": checksum, "pipeline": pipeline})
        .to_string()
}

/// Whoever alters a file on purpose can mend its checksum too, so each part is validated.
#[test]
fn no_change_to_any_part_of_a_model_panics() {
    let context = Context::default().with_budget(MemoryBudget::bytes(64 << 20));
    let (data, mut panics, mut refused) = (small_table(3, 2), Vec::new(), 0);
    for path in stored_models() {
        let pipeline = pipeline_of(&fs::read(&path).unwrap());
        let version = if path.starts_with(folder(1)) { 1 } else { FORMAT_VERSION };
        assert!(SavedModel::from_bytes(file_of(&pipeline, version).as_bytes()).is_ok());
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
                    let model =
                        SavedModel::from_bytes(file_of(&changed, version).as_bytes()).ok()?;
                    let scorer = qmal::Scorer::new(model.clone());
                    drop((model.diagnostics(), scorer));
                    // Explaining a quantum model only repeats its predictions many times.
                    let is_quantum =
                        model.model().kind().usual_baseline() == Some(ModelKind::RbfSvm);
                    if !is_quantum {
                        drop(model.explain(&data.features().select_rows(&[1]), 2, &context));
                    }
                    if model.is_calibrated() {
                        drop(model.predict_checked(data.features(), true, &context));
                    }
                    model.predict(data.features(), &context).ok()
                }));
                refused += usize::from(matches!(outcome, Ok(None)));
                panics.extend(outcome.is_err().then(|| format!("{:?} {part}", path.file_name())));
            }
        }
    }
    assert!(panics.is_empty() && refused > 1000, "{refused} refused; panics at {panics:#?}");
}
