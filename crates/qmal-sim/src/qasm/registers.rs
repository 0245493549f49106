//! Declaring qubits and classical bits, and naming some of them.

use std::ops::Range;

use foldhash::HashMap;

use super::lexer::{Kind, Parsed, Token};
use super::parser::Parser;
use crate::Circuit;

const MIXED: &str = "a program has declared qubits or physical ones such as $0, but not both";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wire {
    Qubit,
    Bit,
}

#[derive(Default)]
pub(super) struct Registers<'a> {
    /// An operand that names each as a whole.
    declared: HashMap<&'a str, (Wire, Operand<'a>)>,
    has_physical_qubits: bool,
}

impl Registers<'_> {
    pub(super) fn holds(&self, name: Token<'_>, wire: Wire) -> bool {
        self.declared.get(name.text).is_some_and(|register| register.0 == wire)
    }
}

/// A register, a slice of it, or one element.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    pub(super) name: Token<'a>,
    pub(super) wires: Range<usize>,
    /// Otherwise a call repeats for each of its wires.
    pub(super) is_single: bool,
}

impl Operand<'_> {
    /// Its wire in this repeat of a call.
    pub(super) fn wire(&self, repeat: usize) -> usize {
        self.wires.start + if self.is_single { 0 } else { repeat }
    }
}

impl<'a> Parser<'a> {
    /// Reads what follows `qreg`, `creg`, `qubit` or `bit`.
    pub(super) fn declare(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let (name, size) = match keyword.text {
            "qreg" | "creg" => (self.new_name()?, self.size()?),
            _ => self.size().and_then(|size| Ok((self.new_name()?, size)))?,
        };
        let circuit = &mut self.expansion.circuit;
        let (wire, start, limit, unit) = match keyword.text {
            "creg" | "bit" => (Wire::Bit, circuit.bit_count(), Circuit::MAX_BITS, "classical bits"),
            _ if self.registers.has_physical_qubits => return keyword.fault(MIXED),
            _ => (Wire::Qubit, circuit.qubit_count(), Circuit::MAX_QUBITS, "qubits"),
        };
        let end = start.saturating_add(size.unwrap_or(1));
        if end > limit {
            return name.fault(format!("{end} {unit} are more than the limit of {limit}"));
        }
        match wire {
            Wire::Qubit => circuit.widen(end, 0),
            Wire::Bit => circuit.widen(0, end),
        }
        let whole = Operand { name, wires: start..end, is_single: size.is_none() };
        if self.registers.declared.insert(name.text, (wire, whole)).is_some() {
            return name.fault(format!("{name} is already declared"));
        }
        match wire == Wire::Bit && self.lexer.peek().text == "=" {
            true => self.assignment(name),
            false => self.lexer.expect(";"),
        }
    }

    /// Reads `[n]`, if it is there.
    pub(super) fn size(&mut self) -> Parsed<Option<usize>> {
        if !self.lexer.accept("[") {
            return Ok(None);
        }
        let first = self.lexer.peek();
        let size = usize::try_from(self.whole()?).or_else(|_| first.fault("a size is negative"))?;
        self.lexer.expect("]").and(Ok(Some(size)))
    }

    pub(super) fn operand_of(&mut self, wire: Wire) -> Parsed<Operand<'a>> {
        let name = self.lexer.take();
        let single = |wire| Ok(Operand { name, wires: wire..wire + 1, is_single: true });
        match (&self.draft, name.kind) {
            (Some(draft), _) => single(draft.qubit(name)?),
            (_, Kind::Physical) if wire == Wire::Qubit => single(self.physical_qubit(name)?),
            _ => self.wires_of(name, wire),
        }
    }

    /// The register of this name, which was just taken, or what an index or a slice picks from it.
    pub(super) fn wires_of(&mut self, name: Token<'a>, wire: Wire) -> Parsed<Operand<'a>> {
        let what = if wire == Wire::Qubit { "a quantum register" } else { "a classical register" };
        let whole = match self.registers.declared.get(name.text) {
            Some((kind, whole)) if *kind == wire => Operand { name, ..whole.clone() },
            _ if name.kind == Kind::Name => return name.fault(format!("{name} is not {what}")),
            _ => return name.unexpected(what),
        };
        if !self.lexer.accept("[") {
            return Ok(whole);
        }
        let first = self.element(&whole)?;
        let is_single = !self.lexer.accept(":");
        let last = if is_single { first } else { self.element(&whole)? };
        if last < first || self.lexer.peek().text == ":" {
            return name.fault(format!("a slice of {name} must rise in steps of 1"));
        }
        self.lexer.expect("]").and(Ok(Operand { name, wires: first..last + 1, is_single }))
    }

    /// Reads an index, which counts from the end if it is negative.
    fn element(&mut self, Operand { name, wires, .. }: &Operand<'_>) -> Parsed<usize> {
        let (token, index, size) = (self.lexer.peek(), self.whole()?, wires.len() as i64);
        if !(-size..size).contains(&index) {
            return token.fault(format!("{name} has size {size}, so it has no index {index}"));
        }
        Ok(wires.start + index.rem_euclid(size) as usize)
    }

    /// `$k` is qubit `k`, and the circuit is as wide as the highest needs.
    fn physical_qubit(&mut self, name: Token<'_>) -> Parsed<usize> {
        let circuit = &mut self.expansion.circuit;
        if !self.registers.has_physical_qubits && circuit.qubit_count() > 0 {
            return name.fault(MIXED);
        }
        let Ok(qubit @ ..Circuit::MAX_QUBITS) = name.text[1..].parse() else {
            return name.unexpected(&format!("a physical qubit below ${}", Circuit::MAX_QUBITS));
        };
        self.registers.has_physical_qubits = true;
        circuit.widen(qubit + 1, 0);
        Ok(qubit)
    }
}
