//! The statements of a program, each added to the circuit as it is read.

use std::collections::HashMap;
use std::ops::Range;

use super::definition::{Cost, Gates, Refusal, Stacks, new_name};
use super::expression::{Arguments, Scope};
use super::inputs::Inputs;
use super::lexer::{Kind, Lexer, Parsed, Token};
use super::{MAX_BYTES, MAX_EXPANSION_STEPS, MAX_INSTRUCTIONS, MAX_TEMPLATE_STEPS};
use crate::circuit::Instruction;
use crate::{Circuit, Error, Expression, bits};

/// The circuit, and what its parameters stand for. Only a template, which has `inputs`, has any.
pub(super) fn parse<'a>(
    text: &'a str,
    inputs: Option<Inputs<'a>>,
) -> Parsed<(Circuit, Vec<Expression>)> {
    let mut parser = Parser {
        lexer: Lexer::new(text),
        inputs,
        gates: Gates::new(),
        registers: Registers::default(),
        spent: Cost::default(),
        arguments: Arguments::default(),
        operands: Vec::new(),
        stacks: Stacks::default(),
    };
    if text.len() > MAX_BYTES {
        return parser
            .lexer
            .peek()
            .fault(format!("the text is over the limit of {MAX_BYTES} bytes"));
    }
    parser.header()?;
    let mut circuit = Circuit::new(0);
    while parser.lexer.peek().kind != Kind::End {
        parser.statement(&mut circuit)?;
    }
    Ok((circuit, parser.stacks.parameters))
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    inputs: Option<Inputs<'a>>,
    gates: Gates<'a>,
    registers: Registers<'a>,
    spent: Cost,
    // Buffers that every call reuses.
    arguments: Arguments,
    operands: Vec<Operand<'a>>,
    stacks: Stacks,
}

#[derive(Clone, Copy, PartialEq)]
enum Wire {
    Qubit,
    Bit,
}

#[derive(Default)]
struct Registers<'a>(HashMap<&'a str, (Wire, Range<usize>)>);

/// A register, or one element of it.
struct Operand<'a> {
    name: Token<'a>,
    wires: Range<usize>,
    is_whole: bool,
}

impl Operand<'_> {
    /// Its wire in this repeat of a broadcast statement.
    fn wire(&self, repeat: usize) -> usize {
        self.wires.start + if self.is_whole { repeat } else { 0 }
    }
}

impl<'a> Registers<'a> {
    fn operand(&self, lexer: &mut Lexer<'a>, wire: Wire) -> Parsed<Operand<'a>> {
        let what = if wire == Wire::Qubit { "a quantum register" } else { "a classical register" };
        let name = lexer.name(what)?;
        let Some((_, wires)) = self.0.get(name.text).filter(|register| register.0 == wire) else {
            return name.fault(format!("{name} is not {what}"));
        };
        if !lexer.accept("[") {
            return Ok(Operand { name, wires: wires.clone(), is_whole: true });
        }
        let (index, token) = lexer.integer()?;
        if index >= wires.len() as u64 {
            return token
                .fault(format!("{name} has size {}, so it has no index {index}", wires.len()));
        }
        lexer.expect("]")?;
        let start = wires.start + index as usize;
        Ok(Operand { name, wires: start..start + 1, is_whole: false })
    }
}

impl<'a> Parser<'a> {
    /// Reads the version, which may be left out, as Qiskit allows.
    fn header(&mut self) -> Parsed<()> {
        if self.lexer.peek().kind == Kind::End {
            return self.lexer.peek().unexpected("an OpenQASM 2 program");
        }
        if !self.lexer.accept("OPENQASM") {
            return Ok(());
        }
        let version = self.lexer.take();
        let number = version.text.parse::<f64>();
        let is_template_of_3 =
            self.inputs.is_some() && number.as_ref().is_ok_and(|n| n.floor() == 3.0);
        if number != Ok(2.0) && !is_template_of_3 {
            return version.fault(format!("only OpenQASM 2.0 can be read, not version {version}"));
        }
        self.lexer.expect(";")
    }

    fn statement(&mut self, circuit: &mut Circuit) -> Parsed<()> {
        if self.lexer.accept(";") {
            return Ok(());
        }
        let first = self.lexer.name("a statement")?;
        if let Some(inputs) = &mut self.inputs {
            match first.text {
                "input" => return inputs.declare(&mut self.lexer),
                "qubit" => return self.declare_qubits(circuit),
                "measure" | "reset" | "if" | "bit" => {
                    return first.fault(format!(
                        "a feature map has only gates, so {first} has no place in it"
                    ));
                }
                _ => {}
            }
        }
        match first.text {
            "include" => self.include(),
            "qreg" => self.declare(Wire::Qubit, circuit),
            "creg" => self.declare(Wire::Bit, circuit),
            "gate" | "opaque" => self.gates.define(&mut self.lexer, first.text == "opaque"),
            "if" => self.conditional(circuit),
            _ => self.action(first, circuit),
        }
    }

    fn include(&mut self) -> Parsed<()> {
        let file = self.lexer.take();
        match file.text {
            "\"qelib1.inc\"" => self.gates.include_qelib(),
            "\"stdgates.inc\"" if self.inputs.is_some() => self.gates.include_stdgates(),
            _ => return file.fault(format!("only \"qelib1.inc\" can be included, not {file}")),
        }
        self.lexer.expect(";")
    }

    fn declare(&mut self, wire: Wire, circuit: &mut Circuit) -> Parsed<()> {
        let name = new_name(&mut self.lexer)?;
        self.lexer.expect("[")?;
        let size = self.lexer.integer()?;
        self.add_register(name, wire, size, circuit)?;
        self.lexer.expect("]")?;
        self.lexer.expect(";")
    }

    /// Reads OpenQASM 3's `qubit[n] name;` or `qubit name;`.
    fn declare_qubits(&mut self, circuit: &mut Circuit) -> Parsed<()> {
        let mut size = (1, self.lexer.peek());
        if self.lexer.accept("[") {
            size = self.lexer.integer()?;
            self.lexer.expect("]")?;
        }
        let name = new_name(&mut self.lexer)?;
        self.add_register(name, Wire::Qubit, size, circuit)?;
        self.lexer.expect(";")
    }

    fn add_register(
        &mut self,
        name: Token<'a>,
        wire: Wire,
        (size, token): (u64, Token<'a>),
        circuit: &mut Circuit,
    ) -> Parsed<()> {
        let (start, limit, unit) = match wire {
            Wire::Qubit => (circuit.qubit_count(), Circuit::MAX_QUBITS, "qubits"),
            Wire::Bit => (circuit.bit_count(), Circuit::MAX_BITS, "classical bits"),
        };
        let total = u128::from(size) + start as u128;
        if total > limit as u128 {
            return token.fault(format!("{total} {unit} are more than the limit of {limit}"));
        }
        let end = total as usize;
        if self.registers.0.insert(name.text, (wire, start..end)).is_some() {
            return name.fault(format!("{name} is already declared"));
        }
        match wire {
            Wire::Qubit => circuit.widen(end, 0),
            Wire::Bit => circuit.widen(0, end),
        }
        Ok(())
    }

    fn conditional(&mut self, circuit: &mut Circuit) -> Parsed<()> {
        self.lexer.expect("(")?;
        // PennyLane tests single bits, which the specification does not allow.
        let tested = self.registers.operand(&mut self.lexer, Wire::Bit)?.wires;
        self.lexer.expect("==")?;
        let (value, _) = self.lexer.integer()?;
        self.lexer.expect(")")?;
        let first = self.lexer.name("a gate, measure or reset")?;
        let mut body = Circuit::new(circuit.qubit_count());
        self.action(first, &mut body)?;
        if value <= bits::lowest(tested.len()) {
            match tested.is_empty() {
                true => circuit.append(&body),
                false => circuit.when(tested, value, |scope| scope.append(&body)),
            };
        }
        Ok(())
    }

    /// Reads a statement that adds instructions.
    fn action(&mut self, first: Token<'a>, circuit: &mut Circuit) -> Parsed<()> {
        match first.text {
            "measure" => self.measure(first, circuit),
            "reset" => {
                let qubits = self.registers.operand(&mut self.lexer, Wire::Qubit)?.wires;
                self.spend(first, Cost::ONE_INSTRUCTION, qubits.len())?;
                qubits.fold(circuit, Circuit::reset);
                self.lexer.expect(";")
            }
            "barrier" => {
                self.read_operands()?;
                self.spend(first, Cost::ONE_INSTRUCTION, 1)?;
                let qubits = self.operands.iter().flat_map(|operand| operand.wires.clone());
                match Vec::from_iter(std::collections::BTreeSet::from_iter(qubits)) {
                    none if none.is_empty() => circuit.barrier(),
                    qubits => circuit.push(Instruction::Barrier(qubits)),
                };
                Ok(())
            }
            _ => self.call(first, circuit),
        }
    }

    fn measure(&mut self, first: Token<'a>, circuit: &mut Circuit) -> Parsed<()> {
        let qubits = self.registers.operand(&mut self.lexer, Wire::Qubit)?.wires;
        self.lexer.expect("->")?;
        let Operand { name, wires: bits, .. } =
            self.registers.operand(&mut self.lexer, Wire::Bit)?;
        if qubits.len() != bits.len() {
            return name.fault(format!(
                "cannot measure {} qubit(s) into {} bit(s)",
                qubits.len(),
                bits.len()
            ));
        }
        self.spend(first, Cost::ONE_INSTRUCTION, qubits.len())?;
        qubits.zip(bits).fold(circuit, |circuit, (qubit, bit)| circuit.measure(qubit, bit));
        self.lexer.expect(";")
    }

    fn call(&mut self, name: Token<'a>, circuit: &mut Circuit) -> Parsed<()> {
        let gate = self.gates.find(name)?;
        self.arguments.read(&mut self.lexer, &Scope::new(), self.inputs.as_mut())?;
        self.read_operands()?;
        let cost = self.gates.check_call(name, gate, &self.arguments, self.operands.len())?;
        let repeats = self.broadcast_size()?;
        self.spend(name, cost, repeats)?;
        let refuse = |refusal| match refusal {
            Refusal::Opaque(opaque) => {
                name.fault(format!("{opaque} is opaque, so it cannot be simulated"))
            }
            Refusal::TooLong => name.fault(format!(
                "{name} takes the angles past the limit of {MAX_TEMPLATE_STEPS} steps of arithmetic"
            )),
        };
        self.stacks.angles.stack.clear();
        self.arguments
            .evaluate(&mut self.stacks.angles, 0)
            .map_err(Refusal::from)
            .or_else(refuse)?;
        for repeat in 0..repeats {
            self.stacks.qubits.clear();
            for operand in &self.operands {
                let qubit = operand.wire(repeat);
                if self.stacks.qubits.contains(&qubit) {
                    return operand.name.fault(format!("{name} is given the same qubit twice"));
                }
                self.stacks.qubits.push(qubit);
            }
            self.gates.expand(gate, &mut self.stacks, (0, 0), circuit).or_else(refuse)?;
        }
        match circuit.instructions() {
            Err(Error::Instruction { cause, .. }) => name.fault(cause),
            _ => Ok(()),
        }
    }

    fn read_operands(&mut self) -> Parsed<()> {
        self.operands.clear();
        self.lexer.list(";", |lexer| {
            if self.operands.len() == Circuit::MAX_QUBITS {
                let message = format!("a statement has at most {} operands", Circuit::MAX_QUBITS);
                return lexer.peek().fault(message);
            }
            self.operands.push(self.registers.operand(lexer, Wire::Qubit)?);
            Ok(())
        })
    }

    /// How often a call repeats: the size that its whole registers share.
    fn broadcast_size(&self) -> Parsed<usize> {
        let mut whole = self.operands.iter().filter(|operand| operand.is_whole);
        let Some(first) = whole.next() else { return Ok(1) };
        match whole.find(|other| other.wires.len() != first.wires.len()) {
            Some(Operand { name, .. }) => {
                name.fault(format!("{name} differs in size from {}", first.name))
            }
            None => Ok(first.wires.len()),
        }
    }

    fn spend(&mut self, statement: Token<'_>, cost: Cost, repeats: usize) -> Parsed<()> {
        self.spent.add(cost, repeats);
        let (limit, unit) = if self.spent.instructions > MAX_INSTRUCTIONS {
            (MAX_INSTRUCTIONS, "instructions")
        } else if self.spent.steps > MAX_EXPANSION_STEPS {
            (MAX_EXPANSION_STEPS, "steps")
        } else {
            return Ok(());
        };
        statement.fault(format!("{statement} expands the program past the limit of {limit} {unit}"))
    }
}
