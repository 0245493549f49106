//! Packs the steps of one stage into passes over a tile.

use std::collections::VecDeque;
use std::mem::take;

use super::basis::Basis;
use super::frame::Frame;
use super::step::{Action, Footprint, Matrix, Step};
use super::tables::{WaitingPhase, tabulate};
use crate::Angle;
use crate::bits::{is_odd, lowest};
use crate::kernels::{MAX_TABLES, Pass, Program, Rotation, RotationPass, SLOTS, Shape, Table};

/// How many steps may be skipped in search of rotations for one pass.
const MAX_SKIPPED: usize = 256;
/// How many phases may wait. Both limits keep planning linear in the length of a circuit.
const MAX_WAITING: usize = 512;

/// The passes of a stage so far.
pub(super) struct Packer<'a> {
    shape: Shape,
    tile: u64,
    frame: Frame,
    passes: Vec<Pass>,
    angles: &'a mut Vec<Angle>,
    /// Phases wait until a step that does not commute with them.
    waiting: Vec<WaitingPhase>,
    /// The rotations of the next pass, and the vectors that they combine.
    rotations: Vec<Rotation>,
    slots: Basis,
    flipped: u64,
}

impl<'a> Packer<'a> {
    pub(super) fn new(
        shape: Shape,
        qubit_count: usize,
        tile: u64,
        angles: &'a mut Vec<Angle>,
    ) -> Self {
        Self {
            shape,
            tile,
            frame: Frame::new(shape, qubit_count, tile),
            passes: Vec::new(),
            angles,
            waiting: Vec::new(),
            rotations: Vec::new(),
            slots: Basis::default(),
            flipped: 0,
        }
    }

    /// Fills one pass after another with the earliest rotations that no other step must precede.
    pub(super) fn pack(&mut self, mut steps: VecDeque<Step>) {
        let mut skipped = Vec::new();
        while !steps.is_empty() {
            let mut blocked = Footprint::default();
            while let Some(step) = steps.pop_front() {
                let footprint = step.footprint;
                if footprint.conflicts_with(blocked) || !self.has_room_for(&step) {
                    blocked.add(footprint);
                    skipped.push(step);
                } else {
                    if matches!(step.action, Action::Rotate(_)) {
                        blocked.add(footprint);
                    }
                    self.place(step);
                }
                let is_full =
                    self.slots.vectors().len() == SLOTS || self.waiting.len() > MAX_WAITING;
                if is_full || self.tile & !blocked.qubits() == 0 || skipped.len() > MAX_SKIPPED {
                    break;
                }
            }
            skipped.drain(..).rev().for_each(|step| steps.push_front(step));
            let rotations = take(&mut self.rotations);
            let directions: Vec<_> = rotations.iter().map(|rotation| rotation.direction).collect();
            self.close(rotations, &directions, self.waiting.len() > MAX_WAITING);
        }
    }

    /// Ends the stage. Waiting phases go to the front of `next` if there is one, and run if not.
    pub(super) fn finish(mut self, next: Option<&mut VecDeque<Step>>) -> Program {
        match next {
            None => self.close(Vec::new(), &[], true),
            Some(steps) => {
                for WaitingPhase { parity, angle } in self.waiting {
                    let (reads, angle) = self.frame.phase_on_qubits(parity, angle);
                    let footprint = Footprint { flips: 0, reads };
                    steps.push_front(Step { footprint, action: Action::Phase(angle) });
                }
            }
        }
        let Self { shape, tile, flipped, passes, frame, .. } = self;
        Program { shape, tile, flipped, passes, scatter: frame.into_scatter() }
    }

    /// Claims a slot if the step needs one. A rotation within vectors does not.
    fn has_room_for(&mut self, step: &Step) -> bool {
        match step.action {
            Action::Phase(_) | Action::Not => true,
            Action::Matrix(_) => self.rotations.is_empty(),
            Action::Rotate(_) => {
                let vector = self.shape.vector(self.frame.direction(step.footprint.flips));
                vector == 0 || self.slots.insert(vector)
            }
        }
    }

    fn place(&mut self, Step { footprint: Footprint { flips, reads }, action }: Step) {
        self.flipped |= flips;
        match action {
            Action::Phase(angle) => {
                self.waiting.push(WaitingPhase { parity: self.frame.parity(reads), angle })
            }
            Action::Not => self.frame.not(reads, flips.ilog2() as usize),
            Action::Rotate(angle) => {
                let (direction, parity) = (self.frame.direction(flips), self.frame.parity(flips));
                self.rotations.push(Rotation {
                    direction,
                    parity,
                    angle: store(self.angles, angle),
                });
            }
            Action::Matrix(matrix) => self.place_matrix(&matrix),
        }
    }

    fn place_matrix(&mut self, matrix: &Matrix) {
        let entries = matrix.entries.clone().map(|angle| store(self.angles, angle));
        let pass = self.frame.matrix_pass(matrix, entries);
        let directions: Vec<_> = pass.targets.iter().map(|target| target.direction).collect();
        self.close(Vec::new(), &directions, false);
        self.passes.push(Pass::Matrix(pass));
    }

    /// Emits `rotations`, after the waiting phases that vary along `directions`, or after `all`.
    fn close(&mut self, mut rotations: Vec<Rotation>, directions: &[u64], all: bool) {
        let is_due = |phase: &mut WaitingPhase| {
            all || directions.iter().any(|direction| is_odd(direction & phase.parity))
        };
        let due = self.waiting.extract_if(.., is_due).collect();
        rotations.sort_by_key(|rotation| self.shape.vector(rotation.direction) == 0);
        let slots = take(&mut self.slots);
        let directions = self.slot_directions(&rotations, slots);
        // The lanes of a vector trade places along a slot's direction, which tables must see.
        let moved_lanes = directions.iter().fold(0, |bits, direction| bits | direction);
        let indexed =
            lowest(self.shape.tile_qubits) & (moved_lanes | !lowest(self.shape.lane_qubits));
        let mut tables = tabulate(due, indexed, self.shape, self.angles);
        while tables.len() > MAX_TABLES {
            let surplus = tables.split_off(tables.len() - MAX_TABLES);
            self.emit(directions, surplus, Vec::new());
        }
        if !(tables.is_empty() && rotations.is_empty()) {
            self.emit(directions, tables, rotations);
        }
    }

    /// The directions of the rotations between vectors, padded with spare directions to fill the
    /// slots.
    fn slot_directions(&self, rotations: &[Rotation], mut slots: Basis) -> [u64; SLOTS] {
        let used = slots.vectors().len();
        let spare = (self.shape.lane_qubits..).map(|bit| 1 << bit);
        let spare = spare.filter(|&direction| slots.insert(self.shape.vector(direction)));
        // A spare direction must not change any rotated qubit.
        let spare = spare.map(|direction| {
            let changed = rotations.iter().filter(|rotation| is_odd(rotation.parity & direction));
            changed.fold(direction, |direction, rotation| direction ^ rotation.direction)
        });
        let mut directions =
            rotations[..used].iter().map(|rotation| rotation.direction).chain(spare);
        std::array::from_fn(|_| directions.next().unwrap_or(0))
    }

    fn emit(&mut self, directions: [u64; SLOTS], tables: Vec<Table>, rotations: Vec<Rotation>) {
        let mut slots = Basis::default();
        directions.iter().for_each(|&direction| _ = slots.insert(self.shape.vector(direction)));
        let pivots = u64::from(slots.pivots()) << self.shape.lane_qubits;
        let pass = RotationPass::new(self.shape, directions, pivots, tables, rotations);
        self.passes.push(Pass::Rotations(pass));
    }
}

/// Keeps an angle for when the plan runs, and returns its index.
pub(super) fn store(angles: &mut Vec<Angle>, angle: Angle) -> usize {
    angles.push(angle);
    angles.len() - 1
}
