//! Braket's pragmas.

use ndarray::Array2;
use num_complex::Complex64;

use super::budget::Cost;
use super::lexer::{Kind, Parsed, Token};
use super::parser::Parser;
use super::registers::Wire;
use crate::circuit::Unitary;

impl<'a> Parser<'a> {
    /// Reads the rest of the line of `#pragma` or `pragma`.
    pub(super) fn pragma(&mut self, first: Token<'a>) -> Parsed<()> {
        if first.text == "#" {
            self.lexer.expect("pragma")?;
        }
        let is_brakets = self.lexer.accept("braket");
        let kind = self.lexer.take();
        match kind.text {
            "unitary" if is_brakets && self.draft.is_none() => self.unitary(kind),
            // Neither changes the state.
            "result" | "verbatim" if is_brakets => {
                while self.lexer.is_on_same_line() {
                    self.lexer.take();
                }
                Ok(())
            }
            _ => kind.fault(format!("the pragma {kind} is not supported")),
        }
    }

    /// Reads `([[a, b], [c, d]]) q[0]`. The first qubit is the highest bit of an index.
    fn unitary(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let (mut entries, mut rows) = (Vec::new(), 0);
        self.lexer.expect("(").and_then(|()| self.lexer.expect("["))?;
        self.list("]", |parser| {
            rows += 1;
            parser.lexer.expect("[")?;
            parser.list("]", |parser| parser.complex().map(|entry| entries.push(entry)))?;
            parser.lexer.expect("]")
        })?;
        self.lexer.expect("]").and_then(|()| self.lexer.expect(")"))?;
        let mut qubits = Vec::new();
        while qubits.is_empty() || self.lexer.accept(",") {
            let operand = self.operand_of(Wire::Qubit)?;
            if operand.wires.len() != 1 {
                return operand.name.fault("a matrix takes its qubits one by one");
            }
            qubits.push(operand.wires.start);
        }
        qubits.reverse();
        self.spend(keyword, Cost::instructions(1).plus(Cost::wires(entries.len())))?;
        let matrix = Array2::from_shape_vec((rows, rows), entries)
            .or_else(|_| keyword.fault("the matrix is not square"))?;
        let matrix = Unitary::new(matrix).or_else(|error| keyword.fault(error))?;
        self.expansion.circuit.unitary(&matrix, &qubits);
        self.check_circuit(keyword)
    }

    /// Reads a sum such as `-0.6 + 0.8im`.
    fn complex(&mut self) -> Parsed<Complex64> {
        let mut sum = Complex64::ZERO;
        loop {
            let sign = if self.lexer.accept("-") { -1.0 } else { 1.0 };
            self.lexer.accept("+");
            let token = self.lexer.take();
            let (Kind::Number, Ok(value)) = (token.kind, token.text.parse::<f64>()) else {
                return token.unexpected("a number");
            };
            sum +=
                sign * value * if self.lexer.accept("im") { Complex64::I } else { Complex64::ONE };
            if !matches!(self.lexer.peek().text, "+" | "-") {
                return Ok(sum);
            }
        }
    }
}
