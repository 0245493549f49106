//! The model file: a trained pipeline as versioned, data-only JSON, which `docs/model-file.md`
//! describes.

mod kinds;
pub(crate) mod migration;
mod schema;

use std::io;
use std::path::Path;

use qmal_core::MemoryBudget;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_128;

pub use self::kinds::Savable;
use crate::{AnyModel, FittedPipeline};

/// The version of the model file that this build writes, and the newest that it opens.
pub const FORMAT_VERSION: u64 = 2;

const FORMAT_NAME: &str = "qmal-model";
const LARGEST_FILE: u64 = 4 << 30;

/// A trained pipeline of one of qmal's own classifiers, which can be saved and opened.
///
/// A [`Recipe`](crate::Recipe)'s pipeline fits to this; any other of qmal's models becomes one by
/// [`convert`](FittedPipeline::convert). The file holds numbers and names only, so opening it runs
/// no code, and the reopened model predicts the same, bit for bit. A pipeline of your own model is
/// saved in the same way once that is [`Savable`].
pub type SavedModel = FittedPipeline<AnyModel>;

/// Why a model file could not be written or opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelFileError {
    /// The file could not be read or written; the message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The bytes are something else, or are cut short.
    #[error("this is not a whole qmal model file: {0}")]
    NotAModel(String),
    /// A later version of qmal wrote the file.
    #[error(
        "the model file has format version {found}, but this qmal opens up to {FORMAT_VERSION}"
    )]
    Newer {
        /// The file's version.
        found: u64,
    },
    /// The file holds a model or a selection of another type than it is opened as.
    #[error(
        "the model file holds a {part} of the type `{found}`, but is being opened as `{expected}`"
    )]
    WrongType {
        /// `model` or `selection`.
        part: &'static str,
        /// The [name](Savable::type_name) in the file.
        found: String,
        /// The name of the type that was asked for.
        expected: String,
    },
    /// The contents do not match their checksum.
    #[error("the model file was altered or damaged: its checksum does not match")]
    Altered,
    /// The model breaks one of its invariants, or has a part that cannot be stored.
    #[error("the model is not valid as a file: {0}")]
    Invalid(String),
}

impl From<ModelFileError> for qmal_core::Error {
    fn from(error: ModelFileError) -> Self {
        Self::other(error)
    }
}

/// What every version of the file starts with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: String,
    version: u64,
    /// Format 1 has neither type, since it held only qmal's own.
    #[serde(default = "kinds::built_in")]
    model_type: String,
    #[serde(default = "kinds::built_in")]
    selection_type: String,
    /// XXH3-128 of `pipeline`'s text. It catches accidents, and is no signature.
    checksum: String,
    #[serde(borrow)]
    pipeline: &'a RawValue,
}

impl<'a> Envelope<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, ModelFileError> {
        let not_a_model = |error: serde_json::Error| ModelFileError::NotAModel(error.to_string());
        let envelope = serde_json::from_slice::<Self>(bytes).or_else(|error| {
            // Another format or a later version explains the failure better than a missing key.
            let Header { format, version } = serde_json::from_slice(bytes).map_err(not_a_model)?;
            check_header(&format, version).and(Err(not_a_model(error)))
        })?;
        check_header(&envelope.format, envelope.version)?;
        if envelope.checksum != checksum(envelope.pipeline) {
            return Err(ModelFileError::Altered);
        }
        Ok(envelope)
    }
}

impl<M: Savable, S: Savable> FittedPipeline<M, S> {
    /// The contents of the model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, ModelFileError> {
        serde_json::to_vec(&Self::envelope(&self.to_json()?)).map_err(invalid)
    }

    fn to_json(&self) -> Result<Box<RawValue>, ModelFileError> {
        let pipeline = serde_json::value::to_raw_value(self).map_err(invalid)?;
        // JSON writes a number that is not finite as null; better to fail now than when it is opened.
        serde_json::from_str::<Self>(pipeline.get()).map_err(invalid)?;
        Ok(pipeline)
    }

    fn envelope(pipeline: &RawValue) -> Envelope<'_> {
        Envelope {
            format: FORMAT_NAME.to_owned(),
            version: FORMAT_VERSION,
            model_type: M::type_name(),
            selection_type: S::type_name(),
            checksum: checksum(pipeline),
            pipeline,
        }
    }

    /// Opens the contents of a model file, of this or any earlier format.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelFileError> {
        let envelope = Envelope::open(bytes)?;
        check_type::<M>("model", envelope.model_type)?;
        check_type::<S>("selection", envelope.selection_type)?;
        let pipeline = match envelope.version {
            1 => migration::pipeline_from_v1(envelope.pipeline),
            _ => serde_json::from_str(envelope.pipeline.get()),
        };
        pipeline.map_err(invalid)
    }

    /// Writes the model file. On any failure an older file at `path` stays whole.
    #[cfg(feature = "data")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), ModelFileError> {
        let pipeline = self.to_json()?;
        qmal_data::write_atomically(path, |file| {
            Ok(serde_json::to_writer(file, &Self::envelope(&pipeline)).map_err(io::Error::from)?)
        })
    }

    /// Opens a model file, of at most 4 GiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ModelFileError> {
        let path = path.as_ref();
        let unreadable = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))
        };
        if std::fs::metadata(path).map_err(unreadable)?.len() > LARGEST_FILE {
            return Err(ModelFileError::NotAModel("it is larger than 4 GiB".into()));
        }
        Self::from_bytes(&std::fs::read(path).map_err(unreadable)?)
    }

    /// [`load`](Self::load), unless the file's text and the model made from it would pass the `budget`.
    pub fn load_within(path: impl AsRef<Path>, budget: MemoryBudget) -> qmal_core::Result<Self> {
        let path = path.as_ref();
        // Any other fault is for `load` to describe.
        let sizes = std::fs::metadata(path).map(|file| file.len());
        let text = sizes.ok().filter(|&size| size <= LARGEST_FILE).unwrap_or(0);
        budget.require(format_args!("opening {}", path.display()), 2 * u128::from(text))?;
        Ok(Self::load(path)?)
    }
}

fn check_header(format: &str, version: u64) -> Result<(), ModelFileError> {
    match version {
        _ if format != FORMAT_NAME => {
            Err(ModelFileError::NotAModel(format!("its format is `{}`", format.escape_debug())))
        }
        0 => Err(ModelFileError::NotAModel("there is no format version 0".into())),
        1..=FORMAT_VERSION => Ok(()),
        found => Err(ModelFileError::Newer { found }),
    }
}

fn check_type<T: Savable>(part: &'static str, found: String) -> Result<(), ModelFileError> {
    let expected = T::type_name();
    if found == expected {
        return Ok(());
    }
    Err(ModelFileError::WrongType { part, found: found.escape_debug().to_string(), expected })
}

fn checksum(pipeline: &RawValue) -> String {
    format!("{:032x}", xxh3_128(pipeline.get().as_bytes()))
}

fn invalid(error: serde_json::Error) -> ModelFileError {
    ModelFileError::Invalid(error.to_string())
}
