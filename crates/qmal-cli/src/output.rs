//! Standard output for results, standard error for everything else.

use std::fmt::Display;
use std::io::{self, Seek, Write};
use std::path::Path;

use qmal::tesseract::Report;
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::progress::without_bar;

/// Writes a result. Unlike `print!`, it does not panic on a closed pipe.
pub(crate) fn print(result: impl Display) -> io::Result<()> {
    let (text, mut stdout) = (result.to_string(), io::stdout().lock());
    without_bar(|| stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Prints what `write` writes once it has succeeded, so that a fault in a late row cannot leave a list
/// that looks complete. Past 16 MiB the result waits in a temporary file.
pub(crate) fn print_whole(write: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let mut held = tempfile::spooled_tempfile(16 << 20);
    write(&mut held)?;
    held.rewind()?;
    without_bar(|| io::copy(&mut held, &mut io::stdout().lock()))?;
    Ok(())
}

/// Writes a result as one JSON value.
pub(crate) fn print_json(result: &impl Serialize) -> io::Result<()> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut stdout, result)?;
    writeln!(stdout)?;
    stdout.flush()
}

/// Writes a report, with the command that made it among its settings.
pub(crate) fn write_report(path: &Path, mut report: Report<'_>) -> Result {
    let given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = ["qmal".to_owned()].into_iter().chain(given).collect();
    report.settings =
        report.settings.with("command", shlex::try_join(words.iter().map(String::as_str))?);
    let page = report.to_html()?;
    qmal::data::write_atomically(path, |file| file.write_all(page.as_bytes()))?;
    note(format_args!("Wrote the report to {}", path.display()));
    Ok(())
}

/// Writes a line for the user. If standard error is closed there is nobody to tell.
///
/// Messages quote files and their names, so no control character passes but the line feed.
pub(crate) fn note(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.split('\n').map(qmal::core::printable).collect();
    let _ = without_bar(|| writeln!(io::stderr(), "{}", lines.join("\n")));
}

/// Tells the user of a file that gives no row.
pub(crate) fn note_skipped(path: &Path, reason: qmal::extract::Error) {
    note(format_args!("Skipped {}: {reason}", qmal::core::printable(&path.to_string_lossy())));
}

/// Refuses, before any long work, a file that cannot be written or that is one of the `inputs`.
pub(crate) fn check_destination(
    destination: &Path,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result {
    if let Ok(existing) = destination.canonicalize()
        && inputs
            .into_iter()
            .any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == existing))
    {
        return Err(Failure::Usage(format!(
            "writing {} would destroy the input",
            destination.display()
        )));
    }
    Ok(qmal::data::check_writable(destination)?)
}
