//! Chooses the qubits that a stage holds in cache.

use std::collections::VecDeque;

use super::step::{Footprint, Step};
use crate::bits::{lowest, ones};

/// How many steps ahead a stage looks, which keeps planning linear in the length of a circuit.
const HORIZON: usize = 4096;
/// How often the chosen tile may trade one of its qubits for another.
const MAX_SWAPS: usize = 4;
/// Stands in a wide matrix's footprint for a qubit that no tile has.
const OUTSIDE_ANY_TILE: u64 = 1 << 63;

fn footprint(step: &Step) -> Footprint {
    let flips = step.footprint.flips | if step.is_wide() { OUTSIDE_ANY_TILE } else { 0 };
    Footprint { flips, ..step.footprint }
}

/// Whether a step can run on `tile` ahead of those `skipped`. If not, it joins them.
fn admit(step: Footprint, tile: u64, skipped: &mut Footprint) -> bool {
    let admitted = step.flips & !tile == 0 && !step.conflicts_with(*skipped);
    if !admitted {
        skipped.add(step);
    }
    admitted
}

/// Takes from `steps` all that can run on `tile`.
pub(super) fn take_admitted(steps: &mut VecDeque<Step>, tile: u64) -> VecDeque<Step> {
    let mut skipped = Footprint::default();
    let mut later = Vec::new();
    let mut admitted = VecDeque::with_capacity(steps.len().min(HORIZON));
    while admitted.len() + later.len() < HORIZON
        && tile & !skipped.flips != 0
        && let Some(step) = steps.pop_front()
    {
        if admit(footprint(&step), tile, &mut skipped) {
            admitted.push_back(step);
        } else {
            later.push(step);
        }
    }
    later.into_iter().rev().for_each(|step| steps.push_front(step));
    admitted
}

/// `size` qubits that admit many steps, the first among them, and include all of `required`.
///
/// Starting from every qubit, it repeatedly drops the one whose loss blocks the fewest steps. Then
/// it trades single qubits while that admits more.
pub(super) fn choose(
    steps: &VecDeque<Step>,
    qubit_count: usize,
    size: usize,
    required: u64,
) -> u64 {
    let mut tile = lowest(qubit_count);
    if size == qubit_count {
        return tile;
    }
    let ahead: Vec<_> = steps.iter().take(HORIZON).map(footprint).collect();
    let first = ahead.iter().map(|step| step.flips).find(|&flips| flips != 0);
    let required = required | first.filter(|flips| flips & OUTSIDE_ANY_TILE == 0).unwrap_or(0);
    for _ in size..qubit_count {
        let smaller = ones(tile & !required).map(|qubit| tile ^ 1 << qubit);
        tile = smaller.max_by_key(|&tile| progress(&ahead, tile)).unwrap_or(tile);
    }
    for _ in 0..MAX_SWAPS {
        let outside = lowest(qubit_count) & !tile;
        let swaps = ones(tile & !required)
            .flat_map(|old| ones(outside).map(move |new| tile ^ 1 << old ^ 1 << new));
        let best = swaps.chain([tile]).max_by_key(|&tile| progress(&ahead, tile)).unwrap_or(tile);
        if best == tile {
            break;
        }
        tile = best;
    }
    tile
}

/// How many steps other than phases `tile` admits.
fn progress(steps: &[Footprint], tile: u64) -> usize {
    let (mut skipped, mut count) = (Footprint::default(), 0);
    for &step in steps {
        if admit(step, tile, &mut skipped) {
            count += usize::from(step.flips != 0);
        } else if tile & !skipped.qubits() == 0 {
            break;
        }
    }
    count
}
