//! The gates that a program knows, and what each costs to expand.

use foldhash::HashMap;
use ndarray::Array2;
use num_complex::Complex64;

use super::MAX_NESTING;
use super::budget::Cost;
use super::call::Call;
use super::expansion::Expansion;
use super::lexer::{Kind, Parsed, Token};
use super::library::{self, Build, Entry};
use super::parser::Parser;
use super::power::matrix_of;
use super::term::{Step, Term};
use crate::Circuit;

/// The angles at which a definition is compared with the library's gate of its name.
const PROBES: [[f64; 4]; 3] =
    [[0.7, -1.9, 2.3, 0.4], [-2.6, 0.3, -1.1, -2.9], [9.1, 7.7, 8.2, 6.6]];
/// A definition that is wider or costs more is not compared.
const MAX_COMPARED: (usize, Cost) = (3, Cost { instructions: 64, steps: 10_000 });
/// Entries and phases that differ by less are equal.
const TOLERANCE: f64 = 1e-13;

/// A gate's position in [`Gates`].
#[derive(Clone, Copy, Default)]
pub(super) struct GateId(usize);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Signature {
    pub(super) angle_count: usize,
    /// Zero for a gate that takes any number.
    pub(super) qubit_count: usize,
    /// Whether its arguments are Qiskit's `_gate_p_0` and so on, and the body uses none. Calls
    /// then pass whatever the gate was made from, such as `0.8j` or `XY`.
    pub(super) has_placeholders: bool,
}

struct Definition<'a> {
    signature: Signature,
    body: Body<'a>,
    cost: Cost,
    depth: usize,
    may_be_redefined: bool,
}

pub(super) enum Body<'a> {
    /// A gate of the library, times `e^{i phase}`.
    Library {
        build: Build,
        phase: f64,
    },
    /// Calls, each with the positions of its qubits among the gate's.
    Calls(Vec<(Call, Vec<usize>)>),
    Opaque(Token<'a>),
}

/// A definition that is being read.
#[derive(Default)]
pub(super) struct Draft<'a> {
    qubits: HashMap<&'a str, usize>,
    calls: Vec<(Call, Vec<usize>)>,
    cost: Cost,
}

impl Draft<'_> {
    pub(super) fn qubit(&self, name: Token<'_>) -> Parsed<usize> {
        match self.qubits.get(name.text) {
            Some(&position) => Ok(position),
            None if name.kind == Kind::End => name.unexpected("a qubit"),
            None => name.fault(format!("{name} is not a qubit of this gate")),
        }
    }

    pub(super) fn push(&mut self, call: Call, qubits: Vec<usize>, cost: Cost) {
        self.calls.push((call, qubits));
        self.cost = self.cost.plus(cost);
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
        gates
    }

    pub(super) fn include_qelib(&mut self) {
        self.add_library(library::STANDARD, false);
        self.add_library(library::EXTENDED, true);
        self.add_library(library::PENNYLANE, true);
    }

    /// Braket includes no file, and Qiskit may define any gate or leave it undefined.
    pub(super) fn include_version_3(&mut self) {
        for entries in [library::VERSION_3, library::STANDARD, library::EXTENDED, library::BRAKET] {
            self.add_library(entries, true);
        }
    }

    fn add_library(&mut self, entries: &[Entry], may_be_redefined: bool) {
        for &(name, angle_count, qubit_count, build) in entries {
            if !self.ids.contains_key(name) {
                let definition = Definition {
                    signature: Signature { angle_count, qubit_count, has_placeholders: false },
                    body: Body::Library { build, phase: 0.0 },
                    cost: Cost::instructions(library::instruction_count(name)),
                    depth: 0,
                    may_be_redefined,
                };
                self.add(name, definition);
            }
        }
    }

    fn add(&mut self, name: &'a str, definition: Definition<'a>) -> GateId {
        let id = GateId(self.definitions.len());
        self.ids.insert(name, id);
        self.definitions.push(definition);
        id
    }

    pub(super) fn knows(&self, name: Token<'_>) -> bool {
        self.ids.contains_key(name.text)
    }

    pub(super) fn find(&self, name: Token<'_>) -> Parsed<GateId> {
        if let Some(&id) = self.ids.get(name.text) {
            return Ok(id);
        }
        let mut included = library::STANDARD.iter().chain(library::EXTENDED);
        let in_library = included.any(|entry| entry.0 == name.text);
        let hint =
            if in_library { "; it needs include \"qelib1.inc\"; or \"stdgates.inc\";" } else { "" };
        name.fault(format!("{name} is not a defined gate{hint}"))
    }

    pub(super) fn signature(&self, id: GateId) -> Signature {
        self.definitions[id.0].signature
    }

    pub(super) fn body(&self, id: GateId) -> &Body<'a> {
        &self.definitions[id.0].body
    }

    /// What one call on so many qubits takes. Its modifiers are paid for as they are applied.
    pub(super) fn cost(&self, call: &Call, qubit_count: usize) -> Cost {
        let gate = &self.definitions[call.gate.0];
        let operands = match gate.signature.qubit_count {
            0 => Cost::wires(qubit_count),
            _ => Cost::steps(qubit_count),
        };
        gate.cost.plus(Cost::steps(1 + call.steps.len())).plus(operands)
    }

    /// Makes `own` the library's gate `known` if they differ by a global phase at most. So an ECR
    /// or SX that a file spells out stays one gate, as a device must see it.
    fn recognise(&mut self, own: GateId, known: GateId) -> Option<()> {
        let Body::Library { build, .. } = *self.body(known) else { return None };
        let signature = self.signature(known);
        if self.signature(own) != signature || signature.qubit_count > MAX_COMPARED.0 {
            return None;
        }
        let mut factor = None;
        for angles in PROBES {
            let (ours, theirs) = (self.matrix(own, &angles)?, self.matrix(known, &angles)?);
            let overlap = (theirs.mapv(|entry| entry.conj()) * &ours).sum() / ours.nrows() as f64;
            let difference = ours - theirs * *factor.get_or_insert(overlap);
            difference.iter().all(|entry| entry.norm() < TOLERANCE).then_some(())?;
        }
        let phase = Some(factor?.arg()).filter(|phase| phase.abs() > TOLERANCE).unwrap_or(0.0);
        self.definitions[own.0].body = Body::Library { build, phase };
        self.definitions[own.0].cost = self.definitions[known.0].cost.plus(Cost::instructions(1));
        Some(())
    }

    fn matrix(&self, gate: GateId, angles: &[f64]) -> Option<Array2<Complex64>> {
        let Signature { angle_count, qubit_count, .. } = self.signature(gate);
        let steps = angles.get(..angle_count)?.iter().map(|&angle| Step::Value(angle.into()));
        let call = Call { gate, steps: steps.collect(), ..Call::default() };
        let mut scratch = Expansion::new(MAX_COMPARED.1.minus(self.cost(&call, qubit_count)).ok()?);
        (scratch.circuit, scratch.qubits) = (Circuit::new(qubit_count), (0..qubit_count).collect());
        scratch.start_call(&call.steps, 0).and_then(|()| scratch.call(self, &call, (0, 0))).ok()?;
        matrix_of(&Vec::from_iter(scratch.circuit.operations().ok()?.cloned()), &scratch.qubits)
    }
}

impl<'a> Parser<'a> {
    /// Reads what follows `gate` or `opaque`.
    pub(super) fn define(&mut self, is_opaque: bool) -> Parsed<()> {
        let name = self.new_name()?;
        let known = self.gates.ids.get(name.text).copied();
        if known.is_some_and(|id| !self.gates.definitions[id.0].may_be_redefined) {
            return name.fault(format!("{name} is already defined"));
        }
        let mut angles = Vec::new();
        if self.lexer.accept("(") {
            angles = self.new_names(")")?;
            self.lexer.expect(")")?;
        }
        let qubits = self.new_names(if is_opaque { ";" } else { "{" })?;
        let mut definition = Definition {
            signature: Signature {
                angle_count: angles.len(),
                qubit_count: qubits.len(),
                has_placeholders: false,
            },
            body: Body::Opaque(name),
            cost: Cost::default(),
            depth: 0,
            may_be_redefined: false,
        };
        if is_opaque {
            // Qiskit declares `delay` as opaque, and its meaning is known all the same.
            known.unwrap_or_else(|| self.gates.add(name.text, definition));
            return self.lexer.expect(";");
        }
        let Draft { calls, cost, .. } = self.draft(&angles, &qubits)?;
        let mut steps = calls.iter().flat_map(|(call, _)| &call.steps);
        definition.signature.has_placeholders =
            angles.first().is_some_and(|first| first.text == "_gate_p_0")
                && !steps.any(|step| matches!(step, Step::Argument(_)));
        let depths = calls.iter().map(|(call, _)| self.gates.definitions[call.gate.0].depth + 1);
        (definition.depth, definition.cost) = (depths.max().unwrap_or(0), cost);
        if definition.depth > MAX_NESTING {
            return name
                .fault(format!("{name} nests gates deeper than the limit of {MAX_NESTING}"));
        }
        definition.body = Body::Calls(calls);
        let own = self.gates.add(name.text, definition);
        known.and_then(|known| self.gates.recognise(own, known));
        Ok(())
    }

    /// Reads the body of a definition with these angles and qubits.
    fn draft(&mut self, angles: &[Token<'a>], qubits: &[Token<'a>]) -> Parsed<Draft<'a>> {
        if self.lexer.peek().text != "{" {
            return self.lexer.peek().unexpected("'{'");
        }
        let qubits = qubits.iter().map(|name| name.text).zip(0..).collect();
        self.draft = Some(Draft { qubits, ..Draft::default() });
        self.in_block(&mut |parser| {
            for (position, &name) in angles.iter().enumerate() {
                parser.bind(name, Term::Steps(vec![Step::Argument(position)]))?;
            }
            parser.body()
        })?;
        Ok(self.draft.take().unwrap_or_default())
    }

    /// Reads the names of a definition's angles or qubits.
    fn new_names(&mut self, end: &str) -> Parsed<Vec<Token<'a>>> {
        let (mut names, mut seen) = (Vec::new(), foldhash::HashSet::default());
        self.list(end, |parser| {
            let name = parser.new_name()?;
            names.push(name);
            if seen.insert(name.text) {
                Ok(())
            } else {
                name.fault(format!("{name} is named twice"))
            }
        })?;
        Ok(names)
    }
}
