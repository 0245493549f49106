//! OpenQASM 2 and 3 in and out, as Qiskit, Braket, Cirq and PennyLane write them.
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

mod budget;
mod call;
mod control;
mod decompose;
mod definition;
mod expansion;
mod expression;
mod inputs;
mod lexer;
mod library;
mod parser;
mod power;
mod pragma;
mod program;
mod registers;
mod term;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

pub(crate) use self::decompose::decompose;
use self::inputs::Inputs;
use self::lexer::{Kind, Parsed};
use self::parser::Parser;
pub use self::program::Program;
pub use self::writer::Version;
use crate::{Circuit, Error, Expression, Result, Template};

/// The longest program, in bytes.
pub const MAX_BYTES: usize = 256 << 20;
/// The most instructions that a program may expand to.
pub const MAX_INSTRUCTIONS: u64 = 5_000_000;
/// The most calls, operands, steps of arithmetic and bytes of loops that expanding a program may take.
pub const MAX_EXPANSION_STEPS: u64 = 200_000_000;
/// The most steps of arithmetic in the angles that depend on inputs, once defined gates are expanded.
pub const MAX_TEMPLATE_STEPS: usize = 5_000_000;
/// How deep an expression, blocks, or gates defined by other gates, may nest.
pub const MAX_NESTING: usize = 128;
/// The most qubits of a matrix gate that [`write`](fn@write) decomposes, and of a gate under a
/// fractional `pow`.
pub const MAX_MATRIX_QUBITS: usize = 5;

/// Reads a program of either version. Qubits, classical bits and inputs are numbered in the order of
/// their declaration, and the inputs become the circuit's parameters.
///
/// Defined gates and loops are expanded. No file is opened: `qelib1.inc` and `stdgates.inc` are built
/// in, with Qiskit's matrices. A circuit's angles are affine in its parameters, so a product of
/// inputs or the sine of one is refused here. A [`Program`] takes those, and keeps the inputs' names.
///
/// ```
/// let text = "OPENQASM 3; input float t; qubit[3] q; for int k in [1:2] { ctrl @ ry(k * t) q[0], q[k]; }";
/// let circuit = qmal_sim::qasm::parse(text)?;
/// assert_eq!((circuit.parameter_count(), circuit.operations()?.count()), (1, 2));
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub fn parse(text: &str) -> Result<Circuit> {
    located(text, |text| program::affine(Parser::new(text, Inputs::default())?.program()?))
}

/// Reads a program of gates alone, whose angles may name features and weights.
///
/// Without declarations, `x[k]` is a feature, and `w[k]`, `theta[k]` or `θ[k]` is a weight. With
/// OpenQASM 3's `input float[64] name;`, an input called `x` and a number is that feature, and the
/// others are the weights in their order. `x3`, `x_3` and `_x_3_` all mean `x[3]`.
///
/// ```
/// let text = r#"include "qelib1.inc"; qreg q[2]; ry(w[0] * x[1]) q[0]; rzz(x[0] * x[1]) q[0], q[1];"#;
/// let template = qmal_sim::qasm::parse_template(text)?;
/// assert_eq!((template.feature_count(), template.weight_count()), (2, 1));
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub fn parse_template(text: &str) -> Result<Template> {
    let read = located(text, |text| Parser::new(text, Inputs::of_template())?.program())?.expansion;
    Template::new(&read.circuit, read.parameters)
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        located(text, |text| {
            let (mut parser, mut steps) = (Parser::new(text, Inputs::of_template())?, Vec::new());
            parser.angle(&mut steps)?;
            match (parser.lexer.peek().kind, parser.expansion.start_call(&steps, 0)) {
                (Kind::End, Ok(())) => Ok(parser.expansion.pop_angle()),
                _ => parser.lexer.peek().unexpected("an operator"),
            }
        })
    }
}

/// What `parse` makes of a text, with the line and the column of any fault.
fn located<'a, T>(text: &'a str, parse: impl FnOnce(&'a str) -> Parsed<T>) -> Result<T> {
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

/// Writes a circuit as OpenQASM 2, which Qiskit loads in strict mode. Its parameters must be
/// [bound](Circuit::bind).
///
/// What `qelib1.inc` has no name for is defined, or decomposed exactly with no extra qubit. The
/// language has no global phase, so the state may differ by one.
pub fn write(circuit: &Circuit) -> Result<String> {
    write_as(circuit, Version::Two)
}

/// Writes a circuit in either version. Version 3 keeps the global phase and every condition, and
/// parameter `k` becomes the input `pk`.
///
/// ```
/// use qmal_sim::qasm::{self, Version};
/// use qmal_sim::{Circuit, Parameter};
///
/// let mut circuit = Circuit::new(3);
/// circuit.controlled(&[0], &[1], |body| body.ry(2.0 * Parameter(0), 2));
/// let text = qasm::write_as(&circuit, Version::Three)?;
/// assert!(text.ends_with("ctrl @ negctrl @ ry(2.0*p0) q[0],q[1],q[2];\n"));
/// assert_eq!(qasm::parse(&text)?, circuit);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub fn write_as(circuit: &Circuit, version: Version) -> Result<String> {
    writer::write(circuit, version)
}
