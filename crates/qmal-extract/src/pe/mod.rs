//! Features of Windows executables, from the files or from EMBER's records of them.
//!
//! A file first becomes the record that EMBER would have made of it. The same code then turns
//! either record into values, so a model of EMBER's records applies to files.

mod bytes;
mod columns;
mod ember2024;
mod flags;
mod image;
mod summary;

use std::sync::LazyLock;

use foldhash::HashMap;

use self::columns::Columns;
use self::image::Image;

/// The most bytes in a PE file.
pub const MOST_BYTES: u64 = 1 << 30;

/// The columns of [`Layout::Summary`] that qmal once computed from files in another way than EMBER.
/// Their values in EMBER's records have not changed.
pub const REDEFINED: [&str; 16] = [
    "num_imports",
    "least_section_entropy",
    "mean_section_entropy",
    "greatest_section_entropy",
    "entry_section_entropy",
    "entry_section_size",
    "entry_section_is_text",
    "entry_section_is_writable",
    "num_exports",
    "num_symbols",
    "virtual_size",
    "has_debug",
    "has_relocations",
    "has_resources",
    "has_signature",
    "has_tls",
];

/// The columns that end thrember's vector. They list the warnings of the pefile library.
const WARNING_COLUMNS: usize = 88;

/// Whether a file that starts with these bytes, at least two, may be a PE file.
pub fn is_pe(start: &[u8]) -> bool {
    start.starts_with(b"MZ")
}

/// Why bytes could not be read as a PE file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is another kind of file.
    #[error("not a PE file: it does not start with MZ")]
    NoDosSignature,
    /// It is a program for DOS or 16-bit Windows, or is damaged.
    #[error("not a readable PE file: there is no PE signature at byte {offset}")]
    NoPeSignature {
        /// Where the DOS header says that the signature is.
        offset: u32,
    },
    /// The file ends before its headers do.
    #[error("not a readable PE file: it ends within its {part}")]
    CutShort {
        /// Which header.
        part: &'static str,
    },
    /// It has more than [`MOST_BYTES`].
    #[error("it passes the limit of {MOST_BYTES} bytes")]
    TooLarge,
}

/// A set of features of PE files.
///
/// ```no_run
/// use qmal_extract::pe::Layout;
///
/// let values = Layout::Ember2024.extract(&std::fs::read("setup.exe")?)?;
/// for (name, value) in Layout::Ember2024.names().iter().zip(values) {
///     println!("{name} = {value}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// 99 header, section and string features, which the records of EMBER 2017 and 2018 also give.
    Summary,
    /// The first 2,480 values of EMBER2024's vector (feature version 3), in thrember's order and
    /// rounded to `f32` like its own. The 88 that follow there are pefile's warnings.
    Ember2024,
}

/// One line of EMBER's raw features.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// In the order of [`Layout::names`].
    pub values: Vec<f64>,
    /// The file's hash.
    pub sha256: Option<String>,
    /// 1 is malware, 0 is benign and -1 is unlabelled.
    pub label: Option<f64>,
    /// The malware's family, which EMBER 2018 calls `avclass`.
    pub family: Option<String>,
    /// The month in which the file was first seen, in EMBER 2017 and 2018.
    pub appeared: Option<String>,
    /// When the file was first seen in Unix seconds, in EMBER2024.
    pub first_submission_date: Option<f64>,
    /// Such as `Win32` or `APK`, in EMBER2024.
    pub file_type: Option<String>,
}

impl Layout {
    /// What the features are called.
    pub fn names(self) -> &'static [String] {
        static SUMMARY: LazyLock<Vec<String>> =
            LazyLock::new(|| Columns::names(|all| summary::Raw::default().add_to(all)));
        static EMBER2024: LazyLock<Vec<String>> =
            LazyLock::new(|| Columns::names(|all| ember2024::Raw::default().add_to(all)));
        match self {
            Self::Summary => &SUMMARY,
            Self::Ember2024 => &EMBER2024,
        }
    }

    /// The features of a PE32 or PE32+ file, in time and memory that are linear in its size.
    ///
    /// Only the headers must be there. In [`Self::Summary`], NaN is a value that a damaged table hides.
    pub fn extract(self, bytes: &[u8]) -> Result<Vec<f64>, Error> {
        let image = Image::parse(bytes)?;
        Ok(match self {
            Self::Summary => summary::of_file(&image).into_record().values,
            Self::Ember2024 => ember2024::of_file(&image).into_record().values,
        })
    }

    /// Reads one JSON object of EMBER's raw features.
    pub fn read_record(self, json: &str) -> serde_json::Result<Record> {
        Ok(match self {
            Self::Summary => serde_json::from_str::<summary::Raw>(json)?.into_record(),
            Self::Ember2024 => ember2024::Raw::from_json(json)?.into_record(),
        })
    }

    /// The layout that has the most of a table's or a model's `columns`, and the position in it of
    /// each. There is none if no layout has any.
    ///
    /// 2,568 or 2,480 columns that are merely numbered, such as `x0`, `x1` and so on, are taken to
    /// be thrember's vector, with or without the warnings.
    ///
    /// ```
    /// use qmal_extract::pe::Layout;
    ///
    /// let found = Layout::matching(&["num_imports", "price"]);
    /// assert_eq!(found, Some((Layout::Summary, vec![Some(3), None])));
    /// ```
    pub fn matching(columns: &[&str]) -> Option<(Self, Vec<Option<usize>>)> {
        let width = Self::Ember2024.names().len();
        if [width, width + WARNING_COLUMNS].contains(&columns.len()) && are_numbered(columns) {
            let positions = (0..columns.len()).map(|at| (at < width).then_some(at));
            return Some((Self::Ember2024, positions.collect()));
        }
        let locate = |layout: Self| {
            let known: HashMap<_, _> = layout.names().iter().map(String::as_str).zip(0..).collect();
            (layout, Vec::from_iter(columns.iter().map(|name| known.get(name).copied())))
        };
        let found = |positions: &[Option<usize>]| positions.iter().flatten().count();
        let layouts = [Self::Ember2024, Self::Summary].map(locate).into_iter();
        layouts.max_by_key(|best| found(&best.1)).filter(|best| found(&best.1) > 0)
    }
}

/// Whether the names are one stem with the numbers from 0, or from 1.
fn are_numbered(names: &[&str]) -> bool {
    let stem = names[0].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let numbers = names.iter().map(|name| name.strip_prefix(stem)?.parse().ok());
    (0..2).any(|first| numbers.clone().eq((first..first + names.len()).map(Some)))
}
