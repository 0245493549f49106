//! Predictions as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use qmal_core::{Classes, Predictions, ensure};

/// Writes `row,label,score`, then `score_CLASS` for each class, then the id column if there is one.
///
/// Rows count from 0. An abstention has an empty label. Text that a spreadsheet would run as a
/// formula gets a leading apostrophe; a number such as `-1` stays as it is.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classes, Predictions};
/// use qmal_data::PredictionWriter;
///
/// let mut text = Vec::new();
/// let mut writer = PredictionWriter::new(&mut text, &Classes::new(["B", "S"]), None)?;
/// writer.write(&Predictions::from_scores(array![[0.25, 0.75]]), None)?;
/// writer.finish()?;
/// assert_eq!(text, b"row,label,score,score_B,score_S\n0,S,0.75,0.25,0.75\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct PredictionWriter<W: Write> {
    csv: csv::Writer<W>,
    labels: Vec<String>,
    rows: usize,
}

impl<W: Write> PredictionWriter<W> {
    /// Writes the header. `id` is the name of the id column, if rows will come with ids.
    pub fn new(writer: W, classes: &Classes, id: Option<&str>) -> io::Result<Self> {
        let mut header = ["row", "label", "score"].map(String::from).to_vec();
        header.extend(classes.names().iter().map(|class| format!("score_{class}")));
        header.extend(id.map(|id| inert(&id_heading(id, &header)).into_owned()));
        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(writer);
        csv.write_record(header).map_err(io_error)?;
        Ok(Self {
            csv,
            labels: classes.names().iter().map(|name| inert(name).into()).collect(),
            rows: 0,
        })
    }

    /// Writes the next rows.
    pub fn write(&mut self, predictions: &Predictions, ids: Option<&[String]>) -> io::Result<()> {
        let (rows, classes) = predictions.scores().dim();
        ensure::length("scores in a row", self.labels.len(), classes)
            .and(ensure::length("ids", rows, ids.map_or(rows, <[_]>::len)))
            .map_err(io::Error::other)?;
        for (row, scores) in predictions.scores().outer_iter().enumerate() {
            let label = predictions.labels()[row].map_or("", |class| &self.labels[class]);
            let start = (self.rows + row, label, predictions.confidence(row), scores.to_vec());
            let id = ids.map(|ids| inert(&ids[row]));
            self.csv.serialize((start, id.as_slice())).map_err(io_error)?;
        }
        self.rows += rows;
        Ok(())
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.csv.flush()
    }
}

/// Text that a spreadsheet will not run.
pub(super) fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Keeps the kind of an I/O error, so that a closed pipe can be told from a fault.
pub(super) fn io_error(error: csv::Error) -> io::Error {
    let message = error.to_string();
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => io::Error::other(message),
    }
}

/// The heading of an id column that follows these others: its own name, or `input_` and that.
///
/// ```
/// assert_eq!(qmal_data::id_heading("label", &["row", "label"]), "input_label");
/// ```
pub fn id_heading(id: &str, others: &[impl AsRef<str>]) -> String {
    let is_taken = others.iter().any(|name| name.as_ref() == id);
    if is_taken { format!("input_{id}") } else { id.into() }
}
