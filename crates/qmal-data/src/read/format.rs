//! A file's format, from how it starts.

use memchr::memmem;
use qmal_core::Context;
use qmal_extract::pe::Layout;

use super::zip::{self, Member};
use super::{Input, Need, arff, libsvm};
use crate::text::Source;
use crate::{Error, Result, TableOptions};

const ZIP: &[u8] = b"PK\x03\x04";
const GIT_LFS: &[u8] = b"version https://git-lfs.github.com/spec/";

pub(super) enum Format {
    Separated(Source),
    Arff(Source),
    Ember(Source, Layout),
    Libsvm(Source),
    Json(Source),
    JsonLines(Source),
    Npy(Input),
    Npz(std::path::PathBuf, Vec<Member>),
    #[cfg(feature = "parquet")]
    Parquet(super::input::Seekable),
}

impl Format {
    pub(super) fn of(
        mut input: Input,
        options: &TableOptions,
        need: Need<'_>,
        context: &Context,
    ) -> Result<Self> {
        if input.start.starts_with(ZIP) {
            let archive = input.into_seekable(context)?;
            let members = zip::members(&archive)?;
            if members.iter().any(|member| member.name.ends_with(".npy")) {
                return Ok(Self::Npz(archive.path, members));
            }
            input = zip::only_file(&archive.path, members)?;
        }
        match input.start[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Self::Npy(input)),
            [b'P', b'K', 3, 4, ..] => {
                Err(Error::malformed(&input.path, "it holds another zip archive; unpack it"))
            }
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => {
                input.into_seekable(context).map(Self::Parquet)
            }
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Err(Error::malformed(
                &input.path,
                "this is Parquet, which needs a build with the `parquet` feature",
            )),
            _ => Self::of_text(Source::new(input, options.encoding)?, need),
        }
    }

    fn of_text(mut source: Source, need: Need<'_>) -> Result<Self> {
        let text = source.peek();
        let has_key = |key: &str| memmem::find(text, key.as_bytes()).is_some();
        let is_ember = |key| has_key("\"general\"") && has_key(key);
        let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
        let is_metadata = matches!(need, Need::Metadata(_));
        Ok(match (marks.next(), marks.next()) {
            _ if text.starts_with(GIT_LFS) => return Err(Error::LfsPointer { path: source.path }),
            (Some(b'{'), Some(b'"')) if is_ember("\"string_counts\"") => {
                Self::Ember(source, Layout::Ember2024)
            }
            (Some(b'{'), Some(b'"')) if is_ember("\"coff\"") => {
                Self::Ember(source, Layout::Summary)
            }
            (Some(b'['), second) if is_metadata || matches!(second, Some(b'[' | b'{' | b']')) => {
                source.skip(text.len() - text.trim_ascii_start().len());
                Self::Json(source)
            }
            (Some(b'{' | b'['), Some(b'"' | b'}')) => Self::JsonLines(source),
            // As CSV these lines would parse, into nonsense. As JSON the comment is an error.
            (Some(b'#' | b'/' | b'`'), _) if has_key("\n{\"") => Self::JsonLines(source),
            _ if arff::starts(text) => Self::Arff(source),
            _ if libsvm::starts(text) => Self::Libsvm(source),
            _ => Self::Separated(source),
        })
    }

    /// Whether labels are usually in a file of their own.
    pub(super) fn has_companions(&self) -> bool {
        matches!(self, Self::Json(_) | Self::Npy(_) | Self::Npz(..))
    }
}
