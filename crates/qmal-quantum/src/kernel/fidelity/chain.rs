//! Tiles by the chain contraction, for maps that join only neighbours.

use std::ops::Range;

use ndarray::{ArrayViewMut2, Axis};
use qmal_core::{MemoryBudget, Result};
use qmal_runtime::Task;
use qmal_sim::chain::{Angles, Chain, ChainStates, Links};
use rayon::prelude::*;

use super::tiles::{Backend, Rows, Shape};
use crate::Method;
use crate::map::{Encoding, PauliEncoding};

/// The refusal where the contraction does not apply.
pub(super) const CONDITION: &str =
    "the chain needs a map of Z terms and ZZ terms of neighbours, with up to 8 repetitions";

/// What one qubit's sines cost, in the operations of a matrix product.
pub(super) const SITE_OPERATIONS: f64 = 3000.0;

/// The columns that one thread prepares and uses at a time. The states of all of a tile's columns
/// would be memory that one thread must get from the system and give back.
const BAND: usize = 256;

/// A map as a [`Chain`]: Z terms, and ZZ terms of neighbours.
///
/// ```
/// use qmal_quantum::{ChainEncoding, FidelityKernel};
///
/// let kernel = FidelityKernel { scale: Some(0.5), ..FidelityKernel::default() };
/// let encoding = kernel.encoding(100)?;
/// assert_eq!(ChainEncoding::new(&encoding).unwrap().chain().repetitions(), 2);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ChainEncoding<'a> {
    encoding: &'a PauliEncoding<'a>,
    chain: Chain,
    /// For each term, the angle that it adds to.
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Slot {
    Field(usize),
    Coupling(usize),
}

impl<'a> ChainEncoding<'a> {
    /// `None` unless the map is a chain.
    pub fn new(encoding: &'a Encoding<'a>) -> Option<Self> {
        let encoding = encoding.as_paulis()?;
        let last = encoding.qubit_count - 1;
        let slots = encoding.terms.iter().map(|term| match term.qubits[..] {
            [qubit] => Some(Slot::Field(qubit)),
            [first, second] if first + 1 == second => Some(Slot::Coupling(first)),
            [0, end] | [end, 0] if end == last => Some(Slot::Coupling(last)),
            _ => None,
        });
        let slots: Vec<_> = encoding.is_diagonal().then(|| slots.collect::<Option<_>>())??;
        let links = if slots.contains(&Slot::Coupling(last)) {
            Links::Ring
        } else if slots.contains(&Slot::Coupling(0)) {
            Links::Line
        } else {
            Links::None
        };
        let chain = Chain::new(encoding.qubit_count, encoding.map.repetitions, links).ok()?;
        Some(Self { encoding, chain, slots })
    }

    /// The shape of its states.
    pub fn chain(&self) -> Chain {
        self.chain
    }

    /// The states of `rows`, prepared in parallel.
    pub fn prepare(&self, rows: Rows<'_>) -> qmal_sim::Result<ChainStates> {
        self.prepare_part(rows, 0..rows.len())
    }

    fn prepare_part(&self, rows: Rows<'_>, part: Range<usize>) -> qmal_sim::Result<ChainStates> {
        let encoding = self.encoding;
        self.chain.prepare(part.len(), |at, qubits: &mut [Angles]| {
            for (slot, angle) in self.slots.iter().zip(encoding.angles(rows.get(part.start + at))) {
                match *slot {
                    Slot::Field(qubit) => qubits[qubit].field += angle,
                    Slot::Coupling(qubit) => qubits[qubit].coupling += angle,
                }
            }
        })
    }
}

pub(super) struct ChainBackend<'a>(pub(super) ChainEncoding<'a>, pub(super) MemoryBudget);

impl Backend for ChainBackend<'_> {
    fn method(&self) -> Method {
        Method::Chain
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        let Self(ChainEncoding { chain, .. }, memory) = self;
        // As much again is left for the threads, each of which packs a few rows into vectors.
        let bytes = chain.bytes_per_state().checked_mul(2 * tile.states())?;
        let sines = (tile.states() * chain.qubit_count()) as f64 * SITE_OPERATIONS;
        let contractions = tile.pairs() as f64 * chain.operations_per_pair();
        (bytes <= memory.as_bytes()).then_some(sines + contractions)
    }

    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        mut output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        let states = self.0.prepare(rows)?;
        let Some(columns) = columns else { return Ok(states.lower_fidelities(output, task)?) };
        let bands = output.axis_chunks_iter_mut(Axis(1), BAND).into_par_iter().enumerate();
        Ok(bands.with_max_len(1).try_for_each(|(band, output)| {
            let part = band * BAND..band * BAND + output.ncols();
            states.fidelities(&self.0.prepare_part(columns, part)?, output, task)
        })?)
    }
}
