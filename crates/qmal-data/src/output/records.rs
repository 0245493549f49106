//! Any records as CSV, and a whole data set.

use std::io::{self, Write};

use qmal_core::{Dataset, ensure};

use super::predictions::{inert, io_error};

/// Writes CSV in which no cell can become a spreadsheet's formula: such text gets a leading
/// apostrophe, while a number such as `-1` stays as it is. Control characters become U+FFFD.
///
/// ```
/// let mut bytes = Vec::new();
/// let mut writer = qmal_data::RecordWriter::new(&mut bytes);
/// writer.write(["=1+1", "-1", "a,b"])?;
/// writer.finish()?;
/// assert_eq!(bytes, b"'=1+1,-1,\"a,b\"\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct RecordWriter<W: Write>(csv::Writer<W>);

impl<W: Write> RecordWriter<W> {
    /// Writes to `writer`.
    pub fn new(writer: W) -> Self {
        Self(csv::Writer::from_writer(writer))
    }

    /// Writes one line. All lines must have as many cells as the first.
    pub fn write(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        for cell in cells {
            self.0.write_field(&*inert(cell.as_ref())).map_err(io_error)?;
        }
        self.0.write_record(None::<&str>).map_err(io_error)
    }

    /// Writes a header and the features of each row, followed by `more` columns of text, each a name
    /// with a cell for every row. Numbers are read back to the last bit.
    pub fn write_dataset(
        &mut self,
        data: &Dataset,
        more: &[(String, Vec<String>)],
    ) -> io::Result<()> {
        let mut lengths =
            more.iter().map(|(_, cells)| ensure::length("cells", data.nrows(), cells.len()));
        lengths.try_for_each(|checked| checked.map_err(io::Error::other))?;
        let names = data.columns().iter().map(ToString::to_string);
        self.write(names.chain(more.iter().map(|(name, _)| name.clone())))?;
        let mut values = vec![0.0; data.ncols()];
        for (row, cells) in data.features().rows().enumerate() {
            cells.copy_to(&mut values);
            for &value in &values {
                match value {
                    0.0 => self.0.write_field("0"),
                    1.0 => self.0.write_field("1"),
                    _ => self.0.write_field(value.to_string()),
                }
                .map_err(io_error)?;
            }
            self.write(more.iter().map(|(_, cells)| &cells[row]))?;
        }
        Ok(())
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}
