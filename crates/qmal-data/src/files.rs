//! The files that a table is read from.

use std::path::{Path, PathBuf};

/// A path, or several [`Files`]. The path `-` is standard input.
pub trait TableSource {
    /// The files, in the order of their rows.
    fn paths(&self) -> Vec<&Path>;
}

impl<P: AsRef<Path>> TableSource for P {
    fn paths(&self) -> Vec<&Path> {
        vec![self.as_ref()]
    }
}

/// Several files as one table: the rows of the first, then those of the second, and so on.
///
/// Columns are matched by name, and each file may have its own format. A column that one file lacks
/// is an error unless it is dropped, or the format leaves zeros out, as LIBSVM and JSON do.
///
/// ```
/// use qmal_data::{Files, Table};
///
/// # let folder = tempfile::tempdir()?;
/// # let [january, february] = ["01.csv", "02.csv"].map(|name| folder.path().join(name));
/// std::fs::write(&january, "size,label\n7,malware\n")?;
/// std::fs::write(&february, "label,size\nbenign,9\n")?;
/// let table = Table::read(Files::new([january, february]), &Default::default(), &Default::default())?;
/// assert_eq!(table.dataset.features().stored_values(), [7.0, 9.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Files(Vec<PathBuf>);

impl Files {
    /// These files, in this order.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self(paths.into_iter().map(Into::into).collect())
    }
}

impl TableSource for Files {
    fn paths(&self) -> Vec<&Path> {
        self.0.iter().map(PathBuf::as_path).collect()
    }
}

impl TableSource for &Files {
    fn paths(&self) -> Vec<&Path> {
        Files::paths(self)
    }
}
