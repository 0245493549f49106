//! The statements that add instructions: gates with their modifiers, measurements and the like.

use std::mem::take;

use super::budget::{Cost, Refusal};
use super::definition::{GateId, Signature};
use super::lexer::{Parsed, Token};
use super::parser::Parser;
use super::registers::{Operand, Wire};
use super::term::Step;
use crate::circuit::Instruction;
use crate::{Circuit, Error, bits};

/// A gate with its modifiers and angles, and without its qubits.
#[derive(Clone, Default)]
pub(super) struct Call {
    pub(super) gate: GateId,
    /// For each `ctrl` and `negctrl`, its number of qubits and the value that they must have.
    pub(super) controls: Vec<(usize, bool)>,
    /// The number of `pow` and `inv`.
    pub(super) power_count: usize,
    /// They give each exponent, the outermost first, and then each angle.
    pub(super) steps: Vec<Step>,
}

impl Call {
    pub(super) fn control_count(&self) -> usize {
        self.controls.iter().fold(0, |sum, control| sum.saturating_add(control.0))
    }
}

impl<'a> Parser<'a> {
    /// Reads a call that starts with `first`, which is a modifier or the gate.
    pub(super) fn gate_call(&mut self, first: Token<'a>) -> Parsed<()> {
        let mut call = take(&mut self.call);
        let name = self.modifiers(first, &mut call)?;
        call.gate = self.gates.find(name)?;
        let Signature { angle_count, qubit_count, has_placeholders } =
            self.gates.signature(call.gate);
        let angles = match self.lexer.accept("(") {
            true if has_placeholders => self.lexer.skip_past(")").and(Ok(angle_count))?,
            true => self.angles(&mut call.steps)?,
            false => 0,
        };
        if angles != angle_count {
            return name.fault(format!("{name} takes {angle_count} angle(s), not {angles}"));
        }
        self.read_operands()?;
        let (expected, found) =
            (call.control_count().saturating_add(qubit_count), self.operands.len());
        if found < expected || (found > expected && qubit_count > 0) {
            return name.fault(format!("{name} takes {expected} qubit(s), not {found}"));
        }
        self.add_call(name, &call)?;
        self.call = call;
        Ok(())
    }

    /// Starts `call` afresh with the modifiers from `first` on, and returns the name of its gate.
    fn modifiers(&mut self, first: Token<'a>, call: &mut Call) -> Parsed<Token<'a>> {
        call.controls.clear();
        call.steps.clear();
        call.power_count = 0;
        let mut word = first;
        while matches!(word.text, "ctrl" | "negctrl" | "inv" | "pow") && !self.gates.knows(word) {
            match word.text {
                "inv" => call.steps.push(Step::Value((-1.0).into())),
                "pow" => {
                    self.lexer.expect("(")?;
                    self.angle(&mut call.steps).and_then(|()| self.lexer.expect(")"))?;
                }
                _ => call.controls.push((self.control_count(word)?, word.text == "ctrl")),
            }
            call.power_count += usize::from(matches!(word.text, "inv" | "pow"));
            self.lexer.expect("@")?;
            word = self.lexer.name("a gate")?;
        }
        Ok(word)
    }

    fn control_count(&mut self, modifier: Token<'_>) -> Parsed<usize> {
        if !self.lexer.accept("(") {
            return Ok(1);
        }
        match usize::try_from(self.whole()?) {
            Ok(count @ 1..) => self.lexer.expect(")").and(Ok(count)),
            _ => modifier.fault(format!("{modifier} needs at least one qubit")),
        }
    }

    /// Reads the rest of a list of angles, and returns their number.
    fn angles(&mut self, steps: &mut Vec<Step>) -> Parsed<usize> {
        let mut count = 0;
        self.list(")", |parser| parser.angle(steps).map(|()| count += 1))?;
        self.lexer.expect(")").and(Ok(count))
    }

    fn read_operands(&mut self) -> Parsed<()> {
        self.operands.clear();
        self.list(";", |parser| {
            if parser.operands.len() == Circuit::MAX_QUBITS {
                let message = format!("a statement has at most {} operands", Circuit::MAX_QUBITS);
                return parser.lexer.peek().fault(message);
            }
            parser.operand_of(Wire::Qubit).map(|operand| parser.operands.push(operand))
        })?;
        self.lexer.expect(";")
    }

    /// Adds a call on the operands to the gate that is being defined, or else to the circuit.
    fn add_call(&mut self, name: Token<'a>, call: &Call) -> Parsed<()> {
        let cost = self.gates.cost(call, self.operands.len());
        if self.draft.is_some() {
            self.spend(name, Cost::instructions(1).plus(Cost::wires(call.steps.len())))?;
            self.load_qubits(name, 0)?;
        }
        if let Some(draft) = &mut self.draft {
            draft.push(call.clone(), self.expansion.qubits.clone(), cost);
            return Ok(());
        }
        let repeats = self.broadcast_size()?;
        self.spend(name, cost.times(repeats as u64))?;
        let refuse = |refusal: Refusal| refusal.at(name);
        self.expansion.start_call(&call.steps, name.offset).or_else(refuse)?;
        for repeat in 0..repeats {
            self.load_qubits(name, repeat)?;
            self.expansion.call(&self.gates, call, (0, 0)).or_else(refuse)?;
        }
        self.check_circuit(name)
    }

    /// Hands the expansion the operands' qubits in this repeat of a call.
    fn load_qubits(&mut self, name: Token<'_>, repeat: usize) -> Parsed<()> {
        let qubits = &mut self.expansion.qubits;
        qubits.clear();
        qubits.extend(self.operands.iter().map(|operand| operand.wire(repeat)));
        let Err(Error::RepeatedQubit { qubit }) =
            bits::require_distinct(qubits.iter().copied(), usize::MAX)
        else {
            return Ok(());
        };
        let repeated = self.operands.iter().rfind(|operand| operand.wire(repeat) == qubit);
        let place = repeated.map_or(name, |operand| operand.name);
        place.fault(format!("{name} is given the same qubit twice"))
    }

    /// How often a call repeats: the size that its registers share.
    fn broadcast_size(&self) -> Parsed<usize> {
        let mut registers = self.operands.iter().filter(|operand| !operand.is_single);
        let Some(first) = registers.next() else { return Ok(1) };
        match registers.find(|other| other.wires.len() != first.wires.len()) {
            Some(Operand { name, .. }) => {
                name.fault(format!("{name} differs in size from {}", first.name))
            }
            None => Ok(first.wires.len()),
        }
    }

    /// Reports what the circuit found wrong with the instructions of this statement.
    pub(super) fn check_circuit(&self, statement: Token<'_>) -> Parsed<()> {
        match self.expansion.circuit.instructions() {
            Err(Error::Instruction { cause, .. }) => statement.fault(cause),
            _ => Ok(()),
        }
    }

    pub(super) fn barrier(&mut self, keyword: Token<'a>) -> Parsed<()> {
        if self.draft.is_some() {
            return self.gate_call(keyword);
        }
        let qubits = self.listed_qubits(keyword)?;
        self.spend(keyword, Cost::instructions(1))?;
        self.expansion.circuit.push(Instruction::Barrier(qubits));
        Ok(())
    }

    /// A delay of any length is an identity gate.
    pub(super) fn delay(&mut self, keyword: Token<'a>) -> Parsed<()> {
        self.skip_duration()?;
        let qubits = self.listed_qubits(keyword)?;
        if self.draft.is_none() {
            self.spend(keyword, Cost::instructions(qubits.len() as u64))?;
            qubits.into_iter().fold(&mut self.expansion.circuit, Circuit::id);
        }
        Ok(())
    }

    /// Reads operands, and gives each of their qubits once; every qubit if there is no operand.
    fn listed_qubits(&mut self, keyword: Token<'a>) -> Parsed<Vec<usize>> {
        self.read_operands()?;
        let mut ranges = Vec::from_iter(self.operands.iter().map(|operand| operand.wires.clone()));
        if ranges.is_empty() {
            ranges.push(0..self.expansion.circuit.qubit_count());
        }
        self.spend(keyword, Cost::wires(ranges.iter().map(ExactSizeIterator::len).sum()))?;
        let mut qubits = Vec::from_iter(ranges.into_iter().flatten());
        qubits.sort_unstable();
        qubits.dedup();
        Ok(qubits)
    }

    pub(super) fn reset(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let qubits = self.operand_of(Wire::Qubit)?.wires;
        self.spend(keyword, Cost::instructions(qubits.len() as u64))?;
        qubits.fold(&mut self.expansion.circuit, Circuit::reset);
        self.lexer.expect(";")
    }

    /// Reads the rest of `measure q -> c;`.
    pub(super) fn measurement(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let qubits = self.operand_of(Wire::Qubit)?;
        if self.lexer.peek().text == ";" {
            return keyword.fault(format!("{keyword} needs classical bits to write to"));
        }
        self.lexer.expect("->")?;
        let bits = self.operand_of(Wire::Bit)?;
        self.measure(keyword, qubits, bits)
    }

    /// Reads the rest of `c = measure q;`.
    pub(super) fn assignment(&mut self, name: Token<'a>) -> Parsed<()> {
        let bits = self.wires_of(name, Wire::Bit)?;
        self.lexer.expect("=")?;
        let keyword = self.lexer.take();
        if keyword.text != "measure" {
            return keyword
                .fault(format!("only 'measure' can be assigned to {name}, not {keyword}"));
        }
        let qubits = self.operand_of(Wire::Qubit)?;
        self.measure(keyword, qubits, bits)
    }

    fn measure(&mut self, keyword: Token<'_>, from: Operand<'_>, to: Operand<'_>) -> Parsed<()> {
        let (qubits, bits) = (from.wires.len(), to.wires.len());
        if qubits != bits {
            return to.name.fault(format!("cannot measure {qubits} qubit(s) into {bits} bit(s)"));
        }
        self.spend(keyword, Cost::instructions(qubits as u64))?;
        for (qubit, bit) in from.wires.zip(to.wires) {
            self.expansion.circuit.measure(qubit, bit);
        }
        self.lexer.expect(";")
    }
}
