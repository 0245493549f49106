//! Groups phases into small tables.
//!
//! Phases whose parities span `r` dimensions take only `2^r` values, however many they are. Lanes
//! and the qubits outside the tile are not counted: an entry is a vector, and is made per tile.

use std::mem::take;

use super::basis::Basis;
use super::passes::store;
use crate::Angle;
use crate::kernels::{Shape, Table, Term};

/// Angles with more parameters are not added up, which would take quadratic time.
const MAX_MERGED_PARAMETERS: usize = 8;

/// `exp(i angle)` where the `parity` of a position is even, and its conjugate elsewhere.
pub(super) struct WaitingPhase {
    pub(super) parity: u64,
    pub(super) angle: Angle,
}

/// Tables for all of `phases`, indexed by parities of the `indexed` bits of a position.
pub(super) fn tabulate(
    mut phases: Vec<WaitingPhase>,
    indexed: u64,
    shape: Shape,
    angles: &mut Vec<Angle>,
) -> Vec<Table> {
    phases.sort_unstable_by_key(|phase| (phase.parity & indexed, phase.parity));
    phases.dedup_by(|phase, kept| {
        let merge = phase.parity == kept.parity && kept.angle.terms().len() < MAX_MERGED_PARAMETERS;
        if merge {
            kept.angle = take(&mut kept.angle) + take(&mut phase.angle);
        }
        merge
    });
    phases.retain(|phase| phase.angle.constant() != Some(0.0));
    let mut tables = Vec::new();
    while !phases.is_empty() {
        let (mut basis, mut terms) = (Basis::default(), Vec::with_capacity(phases.len()));
        phases.retain_mut(|WaitingPhase { parity, angle }| {
            let index = basis.coordinates((*parity & indexed) as u32, shape.table_rank());
            let term = |index| Term { index, parity: *parity, angle: store(angles, take(angle)) };
            terms.extend(index.map(term));
            index.is_none()
        });
        terms.sort_unstable_by_key(|term| term.index);
        tables.push(Table { parities: basis.vectors().to_vec(), terms });
    }
    tables
}
