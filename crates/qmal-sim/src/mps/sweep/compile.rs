//! From gates to plane rotations of the window's Pauli coefficients.

use std::mem::{replace, take};

use super::run::{Contraction, Layer};
use super::steps::Step;
use super::{Source, Sweep};
use crate::Pauli;
use crate::kernels::{ONE, Turn, UNUSED, ZERO};

/// The memory of one plane rotation, with the bookkeeping for its two results while it is compiled.
pub(super) const BYTES_PER_TURN: u128 = 32;

/// A Pauli string on the window's places, whose coefficient is not known to be zero.
#[derive(Clone, Copy)]
struct Term {
    x: u32,
    z: u32,
    /// Whether the coefficient is minus the value.
    negated: bool,
    /// Every value is numbered, made once and used at most once.
    value: u32,
}

struct Window {
    terms: Vec<Term>,
    /// The bit of each qubit's place, or 0 outside the window.
    places: Vec<u32>,
    occupied: u32,
    width: usize,
    /// Scratch for finding a term by its string. All are `None` between gates.
    positions: Vec<Option<u32>>,
    layers: Vec<Layer>,
    value_count: u32,
}

pub(super) fn compile(sweep: &Sweep) -> Contraction {
    let mut window = Window {
        terms: vec![Term { x: 0, z: 0, negated: false, value: ONE }],
        places: vec![0; sweep.qubit_count],
        occupied: 0,
        width: sweep.window,
        positions: vec![None; 1 << (2 * sweep.window)],
        layers: Vec::new(),
        value_count: ONE + 1,
    };
    sweep.steps.iter().for_each(|step| window.apply(step));
    let trace = window.terms.iter().find(|term| (term.x, term.z) == (0, 0));
    let (output, negated) = trace.map_or((ZERO, false), |term| (term.value, term.negated));
    let Window { mut layers, value_count, .. } = window;
    prune(&mut layers, output, value_count);
    let output = assign_slots(&mut layers, output, value_count);
    Contraction::new(layers, (output, if negated { -1.0 } else { 1.0 }), sweep.angles.clone())
}

impl Window {
    fn apply(&mut self, step: &Step) {
        match *step {
            Step::H(qubit) => {
                let place = self.place(qubit);
                for term in &mut self.terms {
                    let differing = (term.x ^ term.z) & place;
                    term.negated ^= term.x & term.z & place != 0;
                    (term.x, term.z) = (term.x ^ differing, term.z ^ differing);
                }
            }
            Step::Cx(control, target) => {
                let (control, target) = (self.place(control), self.place(target));
                for term in &mut self.terms {
                    let (spreads_x, spreads_z) = (term.x & control != 0, term.z & target != 0);
                    let alike = (term.x & target != 0) == (term.z & control != 0);
                    term.negated ^= spreads_x && spreads_z && alike;
                    term.x ^= target * u32::from(spreads_x);
                    term.z ^= control * u32::from(spreads_z);
                }
            }
            Step::Rotate(ref factors, source) => {
                let axis = self.string(factors);
                self.rotate(axis, source);
            }
            Step::Observe(qubit, letter) => {
                let (x, z) = self.string(&[(qubit, letter)]);
                let place = take(&mut self.places[qubit]);
                self.occupied ^= place;
                self.terms.retain_mut(|term| {
                    (term.x, term.z) = (term.x ^ x, term.z ^ z);
                    (term.x | term.z) & place == 0
                });
            }
        }
    }

    /// The bit of a qubit's place. A qubit joins as `(I + Z) / 2`, which doubles the terms.
    fn place(&mut self, qubit: usize) -> u32 {
        if self.places[qubit] == 0 {
            let place = 1 << self.occupied.trailing_ones();
            (self.places[qubit], self.occupied) = (place, self.occupied | place);
            let count = self.terms.len();
            self.terms.extend_from_within(..);
            for term in &mut self.terms[count..] {
                (term.z, term.value) = (term.z | place, ZERO);
            }
            let turns = (0..count).map(|at| self.turn([at, at + count])).collect();
            self.layers.push(Layer { source: None, turns });
        }
        self.places[qubit]
    }

    /// The masks of X and Z factors.
    fn string(&mut self, factors: &[(usize, Pauli)]) -> (u32, u32) {
        factors.iter().fold((0, 0), |(x, z), &(qubit, letter)| {
            let place = self.place(qubit);
            let has = |other| place * u32::from(letter == other || letter == Pauli::Y);
            (x | has(Pauli::X), z | has(Pauli::Z))
        })
    }

    /// A string `Q` that anticommutes with the axis `P` turns towards `-i P Q`.
    fn rotate(&mut self, (x, z): (u32, u32), source: Source) {
        let width = self.width;
        let key = |x: u32, z: u32| (x << width | z) as usize;
        let moves = |term: &Term| ((term.x & z) ^ (term.z & x)).count_ones() % 2 == 1;
        let moving: Vec<_> = (0..self.terms.len()).filter(|&at| moves(&self.terms[at])).collect();
        for &at in &moving {
            self.positions[key(self.terms[at].x, self.terms[at].z)] = Some(at as u32);
        }
        let mut turns = Vec::new();
        for at in moving {
            let term = self.terms[at];
            if self.positions[key(term.x, term.z)].take().is_none() {
                continue;
            }
            let absent = Term { x: term.x ^ x, z: term.z ^ z, negated: false, value: ZERO };
            let partner = self.positions[key(absent.x, absent.z)].take().map(|at| at as usize);
            let partner = partner.unwrap_or_else(|| {
                self.terms.push(absent);
                self.terms.len() - 1
            });
            // The power of i in -i P Q, where a string is i^(its Ys) X^x Z^z.
            let power = 3 + (x & z).count_ones() + (term.x & term.z).count_ones();
            let power =
                power + 2 * (z & term.x).count_ones() + 3 * (absent.x & absent.z).count_ones();
            let backwards = (power % 4 == 2) ^ term.negated ^ self.terms[partner].negated;
            turns.push(self.turn(if backwards { [partner, at] } else { [at, partner] }));
        }
        self.layers.push(Layer { source: Some(source), turns });
    }

    /// Gives two terms new values.
    fn turn(&mut self, terms: [usize; 2]) -> Turn {
        let to = [self.value_count, self.value_count + 1];
        self.value_count += 2;
        Turn { from: [0, 1].map(|side| replace(&mut self.terms[terms[side]].value, to[side])), to }
    }
}

/// Marks the values that the output does not need, and drops the rotations that produce only those.
fn prune(layers: &mut [Layer], output: u32, value_count: u32) {
    let mut is_needed = vec![false; value_count as usize];
    is_needed[output as usize] = true;
    for layer in layers.iter_mut().rev() {
        layer.turns.retain_mut(|turn| {
            turn.to = turn.to.map(|value| if is_needed[value as usize] { value } else { UNUSED });
            let stays = turn.to != [UNUSED; 2];
            turn.from.iter().for_each(|&value| is_needed[value as usize] |= stays);
            stays
        });
        layer.turns.shrink_to_fit();
    }
}

/// Replaces values by the slots that hold them, reusing each as soon as it is read.
/// Returns the slot of the output.
fn assign_slots(layers: &mut [Layer], output: u32, value_count: u32) -> u32 {
    let mut slot_of: Vec<_> = (0..value_count).collect();
    let (mut free, mut slot_count) = (Vec::new(), ONE + 1);
    for turn in layers.iter_mut().flat_map(|layer| &mut layer.turns) {
        turn.from = turn.from.map(|value| slot_of[value as usize]);
        free.extend(turn.from.into_iter().rev().filter(|&slot| slot != ZERO));
        for value in turn.to.iter_mut().filter(|value| **value != UNUSED) {
            let slot = free.pop().unwrap_or_else(|| {
                slot_count += 1;
                slot_count - 1
            });
            slot_of[replace(value, slot) as usize] = slot;
        }
    }
    slot_of[output as usize]
}
