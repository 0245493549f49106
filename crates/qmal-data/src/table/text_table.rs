//! A table of words about samples, such as a list of labels, and not of features.

use std::path::Path;

use qmal_core::Context;

use super::cells::Cells;
use super::kinds::Kinds;
use super::roles::Roles;
use crate::names::{LABEL_NAMES, letters};
use crate::read::{Reader, Reading};
use crate::{Place, Result, TableOptions};

/// The columns of words and dates in a file of any [format](crate), as text.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("known.csv");
/// std::fs::write(&path, "File;Class;size\n007;malware;9\n")?;
/// let table = qmal_data::TextTable::read(&path, &["file"], &Default::default(), &Default::default())?;
/// assert_eq!(table.wanted[0].cells, ["007"]);
/// assert_eq!(table.label.unwrap().cells, ["malware"]);
/// assert_eq!(table.numeric, ["size"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextTable {
    /// Where each row is.
    pub places: Vec<Place>,
    /// The label column that was named, or else the one with the most usual name.
    pub label: Option<TextColumn>,
    /// The other columns with one of the wanted names, in the order of those.
    pub wanted: Vec<TextColumn>,
    /// The time column that was named, or else all the columns of dates.
    pub dates: Vec<TextColumn>,
    /// The remaining columns of words.
    pub words: Vec<TextColumn>,
    /// The names of the remaining columns, which hold numbers.
    pub numeric: Vec<String>,
}

/// One column of a [`TextTable`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextColumn {
    /// As the file spells it.
    pub name: String,
    /// That name in lower case, without spaces and punctuation.
    pub letters: String,
    /// By row. A missing cell is empty.
    pub cells: Vec<String>,
}

impl TextTable {
    /// Reads the whole file. A column whose [letters](TextColumn::letters) are among the `wanted` ones
    /// stays text even if it holds numbers.
    pub fn read(
        path: &Path,
        wanted: &[&str],
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let mut reader = Reader::open(&[path], options, context)?;
        let mut roles = Roles::assign(&reader.header, options)?;
        let mut wanted = reader.header.among(wanted);
        wanted.iter().for_each(|&column| roles.readings[column] = Reading::Words);
        let chunks = reader.read_all(&roles.readings, context)?;
        let (header, cells) = (&reader.header, Cells::new(&reader, &chunks)?);
        let roles = roles.with_labels_by_value(&cells);
        let kinds = Kinds::of(&cells, &roles, true);

        let mut usual = header.among(&LABEL_NAMES.concat()).into_iter();
        let label = usual.find(|at| roles.labels.contains(at)).or(roles.labels.first().copied());
        wanted.retain(|&column| Some(column) != label);
        let dates = roles.time.map_or_else(|| kinds.dates.clone(), |time| vec![time]);
        let is_other = |column: &&usize| {
            !kinds.dates.contains(column)
                && !LABEL_NAMES[0].contains(&&*letters(&header.names[**column]))
        };
        let column = |&column: &usize| {
            // `1.0` and `1` are one label, whereas `007` and `7` are different files.
            let cell = |text: &str| {
                let category = cells.notation.category(text)?;
                Some(if Some(column) == label { category.into() } else { text.into() })
            };
            TextColumn {
                name: header.names[column].to_owned(),
                letters: letters(&header.names[column]).into(),
                cells: cells.texts(column).iter().map(|it| cell(it).unwrap_or_default()).collect(),
            }
        };
        Ok(Self {
            places: (0..cells.rows()).map(|row| cells.cell(row, 0, "").place).collect(),
            label: label.as_ref().map(column),
            wanted: wanted.iter().map(column).collect(),
            dates: dates.iter().map(column).collect(),
            words: kinds.text.iter().filter(is_other).map(column).collect(),
            numeric: header
                .names_of([kinds.numeric, kinds.identifiers, kinds.bookkeeping].concat()),
        })
    }
}
