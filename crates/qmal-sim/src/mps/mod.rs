//! Exact expectations and gradients of long, shallow circuits, as matrix-product states.
//!
//! The circuit is swept from one end. A qubit joins a *window* at its first gate and leaves when it
//! is observed, so the window is the bond of the state: `d` layers of gates between neighbours need
//! `d + 1` qubits of it, whatever the length. Its density matrix is kept as the real coefficients of
//! Pauli strings. There a Clifford gate only renames coefficients and a rotation turns pairs of
//! them, so the whole contraction compiles to a list of plane rotations, from which those that meet
//! only zeros, or cannot reach the result, are left out. Many states run together, one in each lane.
//!
//! ```
//! use qmal_sim::mps::{Mps, Source, Step};
//! use qmal_sim::{Context, Pauli};
//!
//! // cos(a/2) |0...0> + sin(a/2) |1...1> on 500 qubits, and the expectation of X on them all.
//! let mut steps = vec![Step::Rotate(vec![(0, Pauli::Y)], Source::Own(0))];
//! steps.extend((1..500).map(|qubit| Step::Cx(qubit - 1, qubit)));
//! steps.extend((0..500).map(|qubit| Step::Observe(qubit, Pauli::X)));
//! let context = Context::default();
//! let contraction = Mps::new(500, steps)?.compile(context.budget())?;
//! let values = contraction.expectations(3, &|state, own| own[0] = state as f64, &[], &context)?;
//! assert!((values[2] - 2f64.sin()).abs() < 1e-12);
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod compile;
mod run;

use std::mem::replace;

pub use self::run::{Contraction, OwnAngles};
use crate::{Error, MemoryBudget, Pauli, Result};

/// Where a rotation finds its angle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// At this index of the angles that all states share, by which derivatives are taken.
    Shared(usize),
    /// At this index of each state's own angles.
    Own(usize),
    /// The same, and the derivative by it is taken too.
    Tracked(usize),
}

/// A gate or an observation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Hadamard's gate.
    H(usize),
    /// A control and its target.
    Cx(usize, usize),
    /// `exp(-i angle P / 2)`, where `P` has these letters on these qubits.
    Rotate(Vec<(usize, Pauli)>, Source),
    /// Makes this letter a factor of the observable, and returns the qubit to 0.
    Observe(usize, Pauli),
}

impl Step {
    fn qubits(&self) -> Vec<usize> {
        match self {
            Self::H(qubit) | Self::Observe(qubit, _) => vec![*qubit],
            Self::Cx(control, target) => vec![*control, *target],
            Self::Rotate(factors, _) => factors.iter().map(|&(qubit, _)| qubit).collect(),
        }
    }
}

/// A circuit on `|0...0>` with its observable, put in the order of a sweep.
#[derive(Clone, Debug)]
pub struct Mps {
    qubit_count: usize,
    steps: Vec<Step>,
    window: usize,
    /// Upper bounds on all plane rotations, and on those whose derivative is taken.
    turns: (u128, u128),
}

impl Mps {
    /// The most qubits in the window. Each one quadruples the work.
    pub const MAX_WINDOW: usize = 10;

    /// The sweep follows the order of the observations, and puts off each gate until one needs it.
    /// The observable is the product of all the observations.
    pub fn new(qubit_count: usize, steps: Vec<Step>) -> Result<Self> {
        let steps = in_sweep_order(qubit_count, steps)?;
        let mut is_live = vec![false; qubit_count];
        let (mut live, mut window, mut turns) = (0, 0, (0, 0));
        for step in &steps {
            for qubit in step.qubits() {
                live += usize::from(!replace(&mut is_live[qubit], true));
            }
            window = live.max(window);
            if window > Self::MAX_WINDOW {
                return Err(Error::WindowTooWide);
            }
            match step {
                Step::Rotate(_, Source::Own(_)) => turns.0 += 1 << (2 * live) >> 2,
                Step::Rotate(..) => turns.1 += 1 << (2 * live) >> 2,
                Step::Observe(qubit, _) => {
                    turns.0 += 1 << (2 * live) >> 2;
                    (is_live[*qubit], live) = (false, live - 1);
                }
                Step::H(_) | Step::Cx(..) => {}
            }
        }
        Ok(Self { qubit_count, steps, window, turns: (turns.0 + turns.1, turns.1) })
    }

    /// An upper bound on the plane rotations for one state. A gradient takes twice as many.
    pub fn turns(&self) -> f64 {
        self.turns.0 as f64
    }

    /// An upper bound on the memory that compiling and one thread's gradients take.
    pub fn bytes(&self) -> u128 {
        self.turns.0 * compile::BYTES_PER_TURN + run::bytes(1 << (2 * self.window), self.turns.1)
    }

    /// Compiles the contraction, in time linear in [`turns`](Self::turns).
    pub fn compile(&self, budget: MemoryBudget) -> Result<Contraction> {
        let addressable = MemoryBudget::bytes(u32::MAX as usize);
        budget.min(addressable).require("a matrix-product state", self.bytes())?;
        Ok(compile::compile(self))
    }
}

/// The observations in their order, each after the steps that it needs.
fn in_sweep_order(qubit_count: usize, steps: Vec<Step>) -> Result<Vec<Step>> {
    let no_such = |qubit| Error::NoSuchQubit { qubit, qubit_count };
    let mut latest = vec![None; qubit_count];
    let mut needs = vec![Vec::new(); steps.len()];
    for (position, step) in steps.iter().enumerate() {
        for qubit in step.qubits() {
            match latest.get_mut(qubit).ok_or_else(|| no_such(qubit))?.replace(position) {
                Some(earlier) if earlier == position => return Err(Error::RepeatedQubit { qubit }),
                earlier => needs[position].extend(earlier),
            }
        }
    }
    let goals: Vec<_> =
        (0..steps.len()).filter(|&at| matches!(steps[at], Step::Observe(..))).collect();

    let mut waiting: Vec<_> = steps.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    for goal in goals {
        let (mut stack, mut cone) = (vec![goal], Vec::new());
        while let Some(position) = stack.pop() {
            if let Some(step) = waiting[position].take() {
                cone.push((position, step));
                stack.extend(&needs[position]);
            }
        }
        cone.sort_unstable_by_key(|&(position, _)| position);
        ordered.extend(cone.into_iter().map(|(_, step)| step));
    }
    Ok(ordered)
}
