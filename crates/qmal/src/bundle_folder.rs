//! A bundle of circuits as a folder of files.

use std::fs;
use std::io;
use std::path::Path;

use qmal_core::{Classes, Context, Error, Features, Result, ensure};
use qmal_quantum::{Bundle, BundleCounts, BundleResult, FidelityKernel, Manifest, Measurement};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::pipeline::Threshold;
use crate::{AnyModel, SavedModel};

const MANIFEST: &str = "manifest.json";
const VERSION: u64 = 1;
const LARGEST_FILE: u64 = 1 << 30;

/// A [`Bundle`] on disk: `manifest.json`, and `NAME.qasm` for each circuit that it names.
///
/// ```
/// use qmal::BundleFolder;
/// use qmal::quantum::FidelityKernel;
///
/// let parent = tempfile::tempdir()?;
/// let (rows, path) = (ndarray::Array2::eye(3).into(), parent.path().join("job"));
/// BundleFolder::export_kernel(&FidelityKernel::default(), &rows, &path, &Default::default())?;
/// assert_eq!(BundleFolder::open(&path)?.manifest.circuits.len(), 6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BundleFolder {
    version: u64,
    /// The names behind a VQC's class numbers; empty for a kernel.
    pub classes: Classes,
    threshold: Option<Threshold>,
    /// The circuits' names, and what to do with their counts.
    #[serde(flatten)]
    pub manifest: Manifest,
}

impl BundleFolder {
    /// Writes the circuits of a Gram matrix to a folder that does not exist yet.
    pub fn export_kernel(
        kernel: &FidelityKernel,
        rows: &Features,
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        Self::write(&Bundle::of_kernel(kernel, rows)?, None, path, context)
    }

    /// Writes the circuits with which a trained VQC classifies raw `rows`. What `changes` sets
    /// replaces that part of the measurement that it was trained with.
    pub fn export_vqc(
        model: &SavedModel,
        rows: &Features,
        changes: Measurement,
        path: &Path,
        context: &Context,
    ) -> Result<Self> {
        let AnyModel::Vqc(vqc) = model.model() else {
            return Err(Error::parameter(
                "the model",
                "of another kind",
                "a vqc, to export its circuits",
            ));
        };
        let own = vqc.measurement().clone();
        let vqc = vqc.measured_by(Measurement {
            shots: changes.shots.or(own.shots),
            device: changes.device.or(own.device),
            mitigate_readout: changes.mitigate_readout || own.mitigate_readout,
            ..changes
        })?;
        Self::write(
            &Bundle::of_vqc(&vqc, &model.prepare(rows, context)?)?,
            Some(model),
            path,
            context,
        )
    }

    /// Reads a folder's manifest.
    pub fn open(path: &Path) -> Result<Self> {
        let folder: Self = read_json(&path.join(MANIFEST))?;
        ensure::well_formed("manifest", folder.version == VERSION, "it is of another version")?;
        Ok(folder)
    }

    /// The result of the [counts](BundleCounts) in a JSON file.
    pub fn import(&self, counts: &Path) -> Result<BundleResult> {
        let result = self.manifest.finish(&read_json::<BundleCounts>(counts)?)?;
        if let BundleResult::Predictions(predictions) = &result {
            ensure::length("class names", predictions.scores().ncols(), self.classes.count())?;
            if let Some(threshold) = &self.threshold {
                return threshold.apply(predictions).map(BundleResult::Predictions);
            }
        }
        Ok(result)
    }

    /// The folder appears whole or not at all.
    fn write(
        bundle: &Bundle,
        model: Option<&SavedModel>,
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
        let folder = Self {
            version: VERSION,
            classes: model.map(|model| model.classes().clone()).unwrap_or_default(),
            threshold: model.and_then(|model| model.threshold),
            manifest: bundle.manifest.clone(),
        };
        let manifest = serde_json::to_vec_pretty(&folder).map_err(Error::other)?;
        fs::write(inner.join(MANIFEST), manifest)
            .and_then(|()| fs::rename(inner, path))
            .map_err(failed)?;
        Ok(folder)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || {
        if fs::metadata(path)?.len() > LARGEST_FILE {
            return Err(io::Error::other("it is larger than 1 GiB"));
        }
        let bytes = fs::read(path)?;
        Ok(serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?)
    };
    read().map_err(|error| Error::other(format!("cannot read {}: {error}", path.display())))
}
