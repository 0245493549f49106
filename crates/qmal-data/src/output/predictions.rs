//! Predictions as CSV.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use qmal_core::{Classes, Predictions, ensure, printable};

/// The reason of a row on which the model itself gives no label.
pub const ABSTAINS: &str = "the model abstains";

/// What is written of a row beside its label and scores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remarks {
    /// The probability that the label is right.
    pub probability: Option<f64>,
    /// How little the row looks like any training class.
    pub novelty: Option<f64>,
    /// Why the row gets no label, if so.
    pub reason: Option<String>,
    /// Whether the row has nothing usable, and so gets no scores either.
    pub is_unusable: bool,
}

/// Writes `row,label,score`, `score_CLASS` for each class, the id column if there is one,
/// `probability`, `novelty` and `reason`.
///
/// Rows count from 0. A row without a label has a reason. Text that a spreadsheet would run as a
/// formula gets a leading apostrophe, while a number such as `-1` stays as it is. Control characters,
/// which could steer a terminal, become U+FFFD.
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
/// assert_eq!(text, b"row,label,score,score_B,score_S,probability,novelty,reason\n0,S,0.75,0.25,0.75,,,\n");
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
        let mut header = ["row", "label", "score", "probability", "novelty", "reason"]
            .map(String::from)
            .to_vec();
        header.splice(3..3, classes.names().iter().map(|class| format!("score_{class}")));
        if let Some(id) = id {
            header.insert(3 + classes.count(), id_heading(id, &header));
        }
        let header = header.iter().map(|name| inert(name).into_owned());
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
        self.write_with(predictions, ids, |_| Remarks::default())
    }

    /// Writes the next rows. One that is `unusable` gets that reason, and neither a label nor scores.
    pub fn write_checked(
        &mut self,
        predictions: &Predictions,
        ids: Option<&[String]>,
        unusable: &[Option<impl Display>],
    ) -> io::Result<()> {
        let rows = predictions.labels().len();
        ensure::length("reasons", rows, unusable.len()).map_err(io::Error::other)?;
        self.write_with(predictions, ids, |row| {
            let reason = unusable[row].as_ref().map(ToString::to_string);
            Remarks { is_unusable: reason.is_some(), reason, ..Remarks::default() }
        })
    }

    /// Writes the next rows, with the `remarks` on each.
    pub fn write_with(
        &mut self,
        predictions: &Predictions,
        ids: Option<&[String]>,
        remarks: impl Fn(usize) -> Remarks,
    ) -> io::Result<()> {
        let (rows, classes) = predictions.scores().dim();
        ensure::length("scores in a row", self.labels.len(), classes)
            .and(ensure::length("ids", rows, ids.map_or(rows, <[_]>::len)))
            .map_err(io::Error::other)?;
        for (row, scores) in predictions.scores().outer_iter().enumerate() {
            let Remarks { probability, novelty, reason, is_unusable } = remarks(row);
            let (label, reason) = match (reason, predictions.labels()[row]) {
                (Some(reason), _) => ("", reason),
                (None, None) => ("", ABSTAINS.into()),
                (None, Some(class)) => (&*self.labels[class], String::new()),
            };
            let scores = [predictions.confidence(row)].into_iter().chain(scores.iter().copied());
            let scores: Vec<_> = scores.map(|score| (!is_unusable).then_some(score)).collect();
            let id = ids.map(|ids| inert(&ids[row]));
            let line = (
                self.rows + row,
                label,
                scores,
                id.as_slice(),
                probability,
                novelty,
                inert(&reason),
            );
            self.csv.serialize(line).map_err(io_error)?;
        }
        self.rows += rows;
        Ok(())
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.csv.flush()
    }
}

/// Text that neither a spreadsheet nor a terminal will run.
pub(super) fn inert(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text }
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
