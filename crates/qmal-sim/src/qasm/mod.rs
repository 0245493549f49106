//! OpenQASM 2 in and out, as Qiskit, Cirq and PennyLane write it.
//!
//! ```
//! use qmal_sim::qasm;
//!
//! let text = "OPENQASM 2.0;\ninclude \"qelib1.inc\";\nqreg q[2];\nh q[0];\ncx q[0],q[1];\n";
//! assert_eq!(qasm::write(&qasm::parse(text)?)?, text);
//!
//! let error = qasm::parse("qreg q[2];\nU(0, 0, 0) q[2];").unwrap_err();
//! assert_eq!(error.to_string(), "line 2, column 14: 'q' has size 2, so it has no index 2");
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod decompose;
mod definition;
mod expression;
mod inputs;
mod lexer;
mod library;
mod parser;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

pub(crate) use self::decompose::decompose;
use self::inputs::Inputs;
use self::lexer::Parsed;
use crate::{Circuit, Error, Expression, Result, Template};

/// The longest program, in bytes.
pub const MAX_BYTES: usize = 256 << 20;
/// The most instructions that a program may expand to.
pub const MAX_INSTRUCTIONS: u64 = 5_000_000;
/// The most calls, operands and steps of arithmetic that expanding a program may take.
pub const MAX_EXPANSION_STEPS: u64 = 200_000_000;
/// The most steps of arithmetic in the angles of a template, once its defined gates are expanded.
pub const MAX_TEMPLATE_STEPS: usize = 5_000_000;
/// How deep an expression, or gates defined by other gates, may nest.
pub const MAX_NESTING: usize = 128;
/// The most qubits of a matrix gate that [`write`](fn@write) decomposes.
pub const MAX_MATRIX_QUBITS: usize = 5;

/// Reads a program. Qubits and classical bits are numbered in the order of their declaration.
///
/// Defined gates are expanded. No file is opened: `qelib1.inc` is built in, with Qiskit's
/// matrices. A program past one of this module's limits is refused before the statement that
/// passes it is expanded.
pub fn parse(text: &str) -> Result<Circuit> {
    Ok(located(text, |text| parser::parse(text, None))?.0)
}

/// Reads a program of gates alone, whose angles may name features and weights.
///
/// Without declarations, `x[k]` is a feature, and `w[k]`, `theta[k]` or `θ[k]` is a weight. With
/// OpenQASM 3's `input float[64] name;`, an input called `x` and a number is that feature, and the
/// others are the weights in their order. `x3`, `x_3` and `_x_3_` all mean `x[3]`. The rest of what
/// Qiskit's `qasm3.dumps` writes for such a circuit is read too.
///
/// ```
/// let text = r#"include "qelib1.inc"; qreg q[2]; ry(w[0] * x[1]) q[0]; rzz(x[0] * x[1]) q[0], q[1];"#;
/// let template = qmal_sim::qasm::parse_template(text)?;
/// assert_eq!((template.feature_count(), template.weight_count()), (2, 1));
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub fn parse_template(text: &str) -> Result<Template> {
    let (circuit, angles) = located(text, |text| parser::parse(text, Some(Inputs::default())))?;
    Template::new(&circuit, angles)
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        located(text, expression::parse)
    }
}

/// What `parse` makes of a text, with the line and the column of any fault.
fn located<T>(text: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Result<T> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    parse(text).map_err(|fault| {
        let before = &text[..text.floor_char_boundary(fault.offset)];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        Error::Qasm {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            message: fault.message,
        }
    })
}

/// [Parses](parse) a file, of which no more than the limit is read. Errors name the file.
pub fn read(path: impl AsRef<Path>) -> Result<Circuit> {
    read_with(path.as_ref(), parse)
}

/// The same for a [template](parse_template).
pub fn read_template(path: impl AsRef<Path>) -> Result<Template> {
    read_with(path.as_ref(), parse_template)
}

fn read_with<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    File::open(path)
        .and_then(|file| io::read_to_string(file.take(MAX_BYTES as u64 + 1)))
        .map_err(|error| Error::Unreadable { reason: error.to_string() })
        .and_then(|text| parse(&text))
        .map_err(|cause| Error::File { path: path.to_owned(), cause: Box::new(cause) })
}

/// Writes a circuit, whose parameters must be [bound](Circuit::bind), for `qelib1.inc`.
///
/// What has no name there is decomposed exactly, with no extra qubit. The language has no
/// global phase, so the state may differ by one.
pub fn write(circuit: &Circuit) -> Result<String> {
    writer::write(circuit)
}
