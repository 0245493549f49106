//! One Windows executable as a row of the table that EMBER's records give.

use std::path::Path;
use std::sync::LazyLock;

use qmal_extract::pe::Layout;
use qmal_extract::{Extractor, FeatureSet, Sample};

use crate::{Error, Result};

/// The features of one PE file, which is parsed and never run.
///
/// They have the names and meanings of those that [`Table`](crate::Table) reads from EMBER's JSON
/// Lines, so a model of either kind of table applies to the other. The cost is linear in the file.
///
/// ```no_run
/// use qmal_data::Executable;
///
/// let program = Executable::parse("setup.exe", &std::fs::read("setup.exe")?)?;
/// for (name, value) in Executable::feature_names().iter().zip(&program.features) {
///     println!("{name} = {value}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Executable {
    /// The file's SHA-256, in lower-case hexadecimal.
    pub sha256: String,
    /// In the order of [`Self::feature_names`]. NaN is a value that a damaged table hides.
    pub features: Vec<f64>,
}

impl Executable {
    /// Reads the bytes of a PE32 or PE32+ file. `path` only names it in errors.
    pub fn parse(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let Sample { sha256, features, .. } = Extractor::new(FeatureSet::Pe).sample(bytes);
        let named = features.map_err(|reason| Error::malformed(path.as_ref(), reason))?;
        let features = named.into_iter().map(|(_, value)| value).collect();
        Ok(Self { sha256: sha256.unwrap_or_default(), features })
    }

    /// What the features are called.
    pub fn feature_names() -> &'static [&'static str] {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| Layout::Summary.names().iter().map(String::as_str).collect());
        &NAMES
    }
}
