//! A bundle of circuits as a folder of files.

use std::fs;
use std::io;
use std::path::Path;

use qmal_core::{Classes, Context, Error, Features, Result, ensure};
use qmal_quantum::{Bundle, BundleCounts, BundleResult, FidelityKernel, Manifest, Measurement};
use qmal_sim::qasm::Version;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::input::withhold;
use crate::model_file::migration;
use crate::pipeline::Threshold;
use crate::{AnyModel, NoVerdict, SavedModel};

const MANIFEST: &str = "manifest.json";
const VERSION: u64 = 2;
const LARGEST_FILE: u64 = 1 << 30;

/// A [`Bundle`] on disk: `manifest.json`, and `NAME.qasm` for each circuit that it names.
///
/// ```
/// use qmal::BundleFolder;
/// use qmal::quantum::FidelityKernel;
///
/// let parent = tempfile::tempdir()?;
/// let (rows, path) = (ndarray::Array2::<f64>::eye(3).into(), parent.path().join("job"));
/// BundleFolder::export_kernel(&FidelityKernel::default(), &rows, &path, &Default::default())?;
/// assert_eq!(BundleFolder::open(&path)?.manifest.circuits.len(), 6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BundleFolder {
    /// The names behind a VQC's class numbers; empty for a kernel.
    pub classes: Classes,
    threshold: Option<Threshold>,
    unusable_rows: Vec<(usize, NoVerdict)>,
    /// The circuits' names, and what to do with their counts.
    pub manifest: Manifest,
}

/// The contents of `manifest.json`.
#[derive(Serialize, Deserialize)]
struct ManifestFile {
    version: u64,
    classes: Classes,
    threshold: Option<Threshold>,
    #[serde(default)]
    unusable_rows: Vec<(usize, NoVerdict)>,
    #[serde(flatten)]
    manifest: Manifest,
}

/// What every version of that file has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

impl ManifestFile {
    fn parse(text: &RawValue) -> serde_json::Result<Self> {
        match serde_json::from_str::<Header>(text.get())?.version {
            1 => migration::manifest_from_v1(text),
            VERSION => serde_json::from_str(text.get()),
            other => Err(serde::de::Error::custom(format_args!(
                "it has version {other}, but this qmal opens versions 1 to {VERSION}"
            ))),
        }
    }
}

impl From<ManifestFile> for BundleFolder {
    fn from(
        ManifestFile { classes, threshold, unusable_rows, manifest, .. }: ManifestFile,
    ) -> Self {
        Self { classes, threshold, unusable_rows, manifest }
    }
}

impl BundleFolder {
    /// Writes the circuits of a Gram matrix to a folder that does not exist yet.
    pub fn export_kernel(
        kernel: &FidelityKernel,
        rows: &Features,
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        Self::export_kernel_as(kernel, rows, Version::default(), path, context)
    }

    /// The same in either version of OpenQASM.
    pub fn export_kernel_as(
        kernel: &FidelityKernel,
        rows: &Features,
        version: Version,
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        let mut bundle = Bundle::of_kernel(kernel, rows)?;
        bundle.version = version;
        Self::write(&bundle, None, &[], path, context)
    }

    /// Writes the circuits with which a trained VQC classifies raw `rows`, after
    /// [checking](crate::InputCheck) those. What `changes` sets replaces that part of the measurement
    /// that it was trained with.
    pub fn export_vqc(
        model: &SavedModel,
        rows: &Features,
        changes: Measurement,
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        let mut check = model.input_check(false);
        let (reasons, _) = (check.add(rows)?, check.finish()?);
        Self::export_checked_vqc(model, rows, &reasons, changes, Version::default(), path, context)
    }

    /// The same for rows that have been checked, in either version of OpenQASM. A row that has a
    /// reason gets no verdict on import.
    pub fn export_checked_vqc(
        model: &SavedModel,
        rows: &Features,
        reasons: &[Option<NoVerdict>],
        changes: Measurement,
        version: Version,
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        ensure::length("reasons", rows.nrows(), reasons.len())?;
        let AnyModel::Vqc(vqc) = model.model() else {
            let kind = model.model().kind();
            return Err(Error::unsuitable(format_args!(
                "only a vqc has circuits to export, and this model is {kind}"
            )));
        };
        let own = vqc.measurement().clone();
        let vqc = vqc.measured_by(Measurement {
            shots: changes.shots.or(own.shots),
            device: changes.device.or(own.device),
            mitigate_readout: changes.mitigate_readout || own.mitigate_readout,
            ..changes
        })?;
        let mut bundle = Bundle::of_vqc(&vqc, &model.prepare(rows, context)?)?;
        bundle.version = version;
        Self::write(&bundle, Some(model), reasons, path, context)
    }

    /// Reads a folder's manifest.
    pub fn open(path: &Path) -> Result<Self> {
        read_json(&path.join(MANIFEST), ManifestFile::parse).map(Self::from)
    }

    /// The result of the [counts](BundleCounts) in a JSON file.
    pub fn import(&self, counts: &Path) -> Result<BundleResult> {
        self.import_with(counts, &Context::default())
    }

    /// [`Self::import`] within a context's budget, which can cancel the repair of a Gram matrix.
    pub fn import_with(&self, counts: &Path, context: &Context) -> Result<BundleResult> {
        let counts: BundleCounts = read_json(counts, |text| serde_json::from_str(text.get()))?;
        let result = self.manifest.finish_with(&counts, context)?;
        let BundleResult::Predictions(mut predictions) = result else { return Ok(result) };
        ensure::length("class names", predictions.scores().ncols(), self.classes.count())?;
        if let Some(threshold) = &self.threshold {
            predictions = threshold.apply(&predictions)?;
        }
        let reasons = self.reasons(predictions.labels().len());
        withhold(predictions, &reasons).map(BundleResult::Predictions)
    }

    /// For each of the `rows` that a VQC's job predicts, why it had nothing usable, if so.
    pub fn reasons(&self, rows: usize) -> Vec<Option<NoVerdict>> {
        let mut reasons = vec![None; rows];
        let listed = self.unusable_rows.iter().filter(|&&(row, _)| row < rows);
        listed.for_each(|&(row, reason)| reasons[row] = Some(reason));
        reasons
    }

    /// The folder appears whole or not at all.
    fn write(
        bundle: &Bundle,
        model: Option<&SavedModel>,
        reasons: &[Option<NoVerdict>],
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        let failed =
            |error: io::Error| Error::other(format!("cannot write {}: {error}", path.display()));
        if path.exists() {
            return Err(failed(io::ErrorKind::AlreadyExists.into()));
        }
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        let draft = tempfile::tempdir_in(parent.unwrap_or(Path::new("."))).map_err(failed)?;
        let inner = draft.path().join("bundle");
        fs::create_dir(&inner).map_err(failed)?;
        for circuit in bundle.circuits() {
            context.check_cancelled()?;
            let (name, text) = circuit?;
            fs::write(inner.join(format!("{name}.qasm")), text).map_err(failed)?;
        }
        let folder = ManifestFile {
            version: VERSION,
            classes: model.map(|model| model.classes().clone()).unwrap_or_default(),
            threshold: model.and_then(|model| model.threshold),
            unusable_rows: (0..).zip(reasons).filter_map(|(row, &why)| Some((row, why?))).collect(),
            manifest: bundle.manifest.clone(),
        };
        let manifest = serde_json::to_vec_pretty(&folder).map_err(Error::other)?;
        fs::write(inner.join(MANIFEST), manifest)
            .and_then(|()| fs::rename(inner, path))
            .map_err(failed)?;
        Ok(folder.into())
    }
}

fn read_json<T>(path: &Path, parse: fn(&RawValue) -> serde_json::Result<T>) -> Result<T> {
    let read = || {
        if fs::metadata(path)?.len() > LARGEST_FILE {
            return Err(io::Error::other("it is larger than 1 GiB"));
        }
        let bytes = fs::read(path)?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        Ok(parse(serde_json::from_slice(text)?)?)
    };
    read().map_err(|error| Error::other(format!("cannot read {}: {error}", path.display())))
}
