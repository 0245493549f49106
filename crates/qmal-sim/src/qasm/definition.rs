//! The gates that a program knows, what each costs to expand, and their expansion.

use std::collections::HashMap;

use super::MAX_NESTING;
use super::expression::{Angles, Arguments, Scope, TooLong};
use super::lexer::{Lexer, Parsed, Token};
use super::library::{self, Build, Entry};
use crate::circuit::Instruction;
use crate::{Angle, Circuit, Expression, Parameter};

const KEYWORDS: [&str; 11] = [
    "OPENQASM", "include", "qreg", "creg", "gate", "opaque", "measure", "reset", "barrier", "if",
    "pi",
];

/// What an expansion takes, known before it starts.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) instructions: u64,
    /// Counts calls of empty gates and long expressions too, which add no instruction.
    pub(super) steps: u64,
}

impl Cost {
    pub(super) const ONE_INSTRUCTION: Self = Self { instructions: 1, steps: 1 };

    pub(super) fn add(&mut self, other: Self, times: usize) {
        let sum = |total: u64, each: u64| total.saturating_add(each.saturating_mul(times as u64));
        self.instructions = sum(self.instructions, other.instructions);
        self.steps = sum(self.steps, other.steps);
    }
}

/// A gate's position in [`Gates`].
#[derive(Clone, Copy)]
pub(super) struct GateId(usize);

struct Definition<'a> {
    angle_count: usize,
    /// Zero for a gate that takes any number.
    qubit_count: usize,
    body: Body<'a>,
    cost: Cost,
    depth: usize,
    may_be_redefined: bool,
}

enum Body<'a> {
    Library(Build),
    Calls(Vec<Call>),
    Opaque(Token<'a>),
}

struct Call {
    gate: GateId,
    arguments: Arguments,
    qubits: Vec<usize>,
}

/// The angles and qubits of the calls that are being expanded, innermost last.
#[derive(Default)]
pub(super) struct Stacks {
    pub(super) angles: Angles,
    pub(super) qubits: Vec<usize>,
    /// What each parameter of a template's circuit stands for.
    pub(super) parameters: Vec<Expression>,
    /// The angles of one gate of the library.
    of_gate: Vec<Angle>,
}

impl Stacks {
    /// Makes a gate's angles of those from `first` on. Each that is not constant becomes a parameter.
    fn prepare_gate(&mut self, first: usize) -> Result<(), TooLong> {
        self.of_gate.clear();
        for position in first..self.angles.stack.len() {
            let angle = self.angles.copy(position)?;
            self.of_gate.push(match angle.constant() {
                Some(value) => value.into(),
                None => {
                    self.parameters.push(angle);
                    Parameter(self.parameters.len() - 1).into()
                }
            });
        }
        Ok(())
    }
}

/// Why a call cannot be expanded.
pub(super) enum Refusal<'a> {
    /// It reaches the opaque gate of this name.
    Opaque(Token<'a>),
    TooLong,
}

impl From<TooLong> for Refusal<'_> {
    fn from(_: TooLong) -> Self {
        Self::TooLong
    }
}

#[derive(Default)]
pub(super) struct Gates<'a> {
    ids: HashMap<&'a str, GateId>,
    definitions: Vec<Definition<'a>>,
}

impl<'a> Gates<'a> {
    pub(super) fn new() -> Self {
        let mut gates = Self::default();
        gates.add_library(library::PRIMITIVE, false);
        gates.add_library(&[("barrier", 0, 0, barrier)], false);
        gates
    }

    pub(super) fn include_qelib(&mut self) {
        self.add_library(library::STANDARD, false);
        self.add_library(library::EXTENDED, true);
        self.add_library(&[library::GLOBAL_PHASE], true);
    }

    pub(super) fn include_stdgates(&mut self) {
        self.add_library(library::VERSION_3, true);
        // That file lacks some gates of version 2, such as `cu1`, so Qiskit writes their definitions.
        self.add_library(library::STANDARD, true);
        self.include_qelib();
    }

    fn add_library(&mut self, entries: &[Entry], may_be_redefined: bool) {
        for &(name, angle_count, qubit_count, build) in entries {
            if !self.ids.contains_key(name) {
                let cost = Cost { instructions: library::instruction_count(name), steps: 1 };
                let body = Body::Library(build);
                self.add(
                    name,
                    Definition { angle_count, qubit_count, body, cost, depth: 0, may_be_redefined },
                );
            }
        }
    }

    fn add(&mut self, name: &'a str, definition: Definition<'a>) {
        self.ids.insert(name, GateId(self.definitions.len()));
        self.definitions.push(definition);
    }

    pub(super) fn find(&self, name: Token<'_>) -> Parsed<GateId> {
        if let Some(&id) = self.ids.get(name.text) {
            return Ok(id);
        }
        let mut included = library::STANDARD.iter().chain(library::EXTENDED);
        let in_library = included.any(|entry| entry.0 == name.text);
        let hint = if in_library { "; it needs include \"qelib1.inc\";" } else { "" };
        name.fault(format!("{name} is not a defined gate{hint}"))
    }

    /// Checks the numbers of a call's angles and qubits, and returns its cost.
    pub(super) fn check_call(
        &self,
        name: Token<'_>,
        id: GateId,
        arguments: &Arguments,
        qubit_count: usize,
    ) -> Parsed<Cost> {
        let gate = &self.definitions[id.0];
        let (angles, qubits) = (gate.angle_count, gate.qubit_count);
        if arguments.count() != angles {
            return name
                .fault(format!("{name} takes {angles} angle(s), not {}", arguments.count()));
        }
        if qubits != 0 && qubit_count != qubits {
            return name.fault(format!("{name} takes {qubits} qubit(s), not {qubit_count}"));
        }
        let own_steps = (1 + arguments.step_count() + qubit_count) as u64;
        Ok(Cost { steps: gate.cost.steps.saturating_add(own_steps), ..gate.cost })
    }

    /// Reads what follows `gate` or `opaque`.
    pub(super) fn define(&mut self, lexer: &mut Lexer<'a>, is_opaque: bool) -> Parsed<()> {
        let name = new_name(lexer)?;
        let known = self.ids.get(name.text).map(|id| &self.definitions[id.0]);
        if known.is_some_and(|gate| !gate.may_be_redefined) {
            return name.fault(format!("{name} is already defined"));
        }
        let angles = if lexer.accept("(") { scope(lexer, ")")? } else { Scope::new() };
        let qubits = scope(lexer, if is_opaque { ";" } else { "{" })?;
        if qubits.is_empty() {
            return name.fault(format!("{name} needs at least one qubit"));
        }
        // Qiskit declares `delay` as opaque, and its meaning is known all the same.
        if is_opaque && known.is_some() {
            return Ok(());
        }
        let mut definition = Definition {
            angle_count: angles.len(),
            qubit_count: qubits.len(),
            body: Body::Opaque(name),
            cost: Cost::default(),
            depth: 0,
            may_be_redefined: false,
        };
        if !is_opaque {
            let mut calls = Vec::new();
            while !lexer.accept("}") {
                let (call, cost) = self.read_call(lexer, &angles, &qubits)?;
                definition.cost.add(cost, 1);
                definition.depth = definition.depth.max(self.definitions[call.gate.0].depth + 1);
                calls.push(call);
            }
            definition.body = Body::Calls(calls);
        }
        if definition.depth > MAX_NESTING {
            return name
                .fault(format!("{name} nests gates deeper than the limit of {MAX_NESTING}"));
        }
        self.add(name.text, definition);
        Ok(())
    }

    fn read_call(
        &self,
        lexer: &mut Lexer<'a>,
        angles: &Scope<'_>,
        qubits: &Scope<'_>,
    ) -> Parsed<(Call, Cost)> {
        let name = lexer.name("a gate or '}'")?;
        let mut call =
            Call { gate: self.find(name)?, arguments: Arguments::default(), qubits: Vec::new() };
        call.arguments.read(lexer, angles, None)?;
        lexer.list(";", |lexer| {
            let operand = lexer.name("a qubit")?;
            let Some(&position) = qubits.get(operand.text) else {
                return operand.fault(format!("{operand} is not a qubit of this gate"));
            };
            if call.qubits.contains(&position) {
                return operand.fault(format!("{operand} is named twice"));
            }
            call.qubits.push(position);
            Ok(())
        })?;
        let cost = self.check_call(name, call.gate, &call.arguments, call.qubits.len())?;
        Ok((call, cost))
    }

    /// Adds a gate to `circuit`. Its angles and qubits are what `stacks` hold from these two
    /// positions on.
    pub(super) fn expand(
        &self,
        id: GateId,
        stacks: &mut Stacks,
        (first_angle, first_qubit): (usize, usize),
        circuit: &mut Circuit,
    ) -> Result<(), Refusal<'a>> {
        match &self.definitions[id.0].body {
            Body::Opaque(name) => return Err(Refusal::Opaque(*name)),
            Body::Library(build) => {
                stacks.prepare_gate(first_angle)?;
                build(circuit, &stacks.of_gate, &stacks.qubits[first_qubit..]);
            }
            Body::Calls(calls) => {
                let tops = (stacks.angles.stack.len(), stacks.qubits.len());
                for call in calls {
                    call.arguments.evaluate(&mut stacks.angles, first_angle)?;
                    for position in &call.qubits {
                        stacks.qubits.push(stacks.qubits[first_qubit + position]);
                    }
                    self.expand(call.gate, stacks, tops, circuit)?;
                    stacks.angles.stack.truncate(tops.0);
                    stacks.qubits.truncate(tops.1);
                }
            }
        }
        Ok(())
    }
}

/// A barrier inside a definition.
fn barrier<'c>(circuit: &'c mut Circuit, _: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    circuit.push(Instruction::Barrier(
        std::collections::BTreeSet::from_iter(qubits).into_iter().copied().collect(),
    ))
}

/// Reads a name that is being declared.
pub(super) fn new_name<'a>(lexer: &mut Lexer<'a>) -> Parsed<Token<'a>> {
    let name = lexer.name("a name")?;
    if KEYWORDS.contains(&name.text) {
        name.fault(format!("{name} is a keyword"))
    } else {
        Ok(name)
    }
}

/// Reads the names of a definition's angles or qubits.
fn scope<'a>(lexer: &mut Lexer<'a>, end: &str) -> Parsed<Scope<'a>> {
    let mut scope = Scope::new();
    lexer.list(end, |lexer| {
        let name = new_name(lexer)?;
        if end != ")" && scope.len() == Circuit::MAX_QUBITS {
            return name.fault(format!("a gate has at most {} qubits", Circuit::MAX_QUBITS));
        }
        match scope.insert(name.text, scope.len()) {
            Some(_) => name.fault(format!("{name} is named twice")),
            None => Ok(()),
        }
    })?;
    Ok(scope)
}
