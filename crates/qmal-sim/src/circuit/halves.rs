//! A circuit cut in two, so that each half is simulated alone.

use super::{Circuit, Controls, Gate, OneQubit, Operation};
use crate::{Pauli, PauliString, bits};

/// Two circuits, for the low and the high qubits of one that has few gates between those.
///
/// Each gate across the cut is a sum of two products, and adds one *path* qubit above each half's
/// own, which says which product was taken. With `c` such gates the whole state is
/// `sqrt(2^c) sum_p |low_p> |high_p>`, where `low_p` and `high_p` are the parts of the halves' states
/// in which the path qubits spell `p`. An inner product of two states on `n` qubits then takes about
/// `4^c 2^(n/2 + 1)` products in place of `2^n`.
///
/// ```
/// use qmal_sim::Circuit;
/// use qmal_sim::circuit::Halves;
///
/// let mut ladder = Circuit::new(30);
/// (1..30).fold(ladder.h(0), |ladder, qubit| ladder.cx(qubit - 1, qubit));
/// let halves = Halves::cheapest(&ladder).unwrap();
/// assert_eq!((halves.path_qubits, halves.circuits[0].qubit_count()), (1, 16));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Halves {
    /// The low half and the high one. Both have all the parameters of the whole circuit.
    pub circuits: [Circuit; 2],
    /// The number of gates across the cut.
    pub path_qubits: usize,
}

impl Halves {
    /// The cut with the cheapest inner products. `None` if the circuit is not unitary, or if every
    /// cut has too many gates across it, or a swap, a matrix or a controlled rotation of both sides.
    pub fn cheapest(circuit: &Circuit) -> Option<Self> {
        // The parts of a gate are first written with one path qubit above all others.
        let width = Some(circuit.qubit_count()).filter(|&width| width < bits::WIDTH)?;
        let operations = Vec::from_iter(circuit.operations().ok()?);
        let cost = |cut: usize| {
            let across = operations.iter().filter(|operation| side_of(operation, cut).is_none());
            let count = across.clone().count();
            let is_possible = count < width / 2
                && cut.max(width - cut) + count <= bits::WIDTH
                && across.clone().all(|operation| Self::can_split(operation, cut, width));
            is_possible
                .then(|| (((1_u128 << cut) + (1 << (width - cut))) << (2 * count), cut, count))
        };
        let (_, cut, _) = (1..width).filter_map(cost).min()?;
        Self::at(cut, (width, circuit.parameter_count()), &operations)
    }

    /// The halves of `operations` on so many qubits and parameters, with `cut` qubits in the low one.
    pub(crate) fn at(
        cut: usize,
        (width, parameter_count): (usize, usize),
        operations: &[&Operation],
    ) -> Option<Self> {
        let path_qubits =
            operations.iter().filter(|operation| side_of(operation, cut).is_none()).count();
        let widths = [cut, width - cut];
        let mut circuits = widths.map(|own| Circuit::new(own + path_qubits));
        let mut places = Vec::from_iter((0..cut).chain(0..=width - cut));
        let mut crossed = 0;
        for operation in operations {
            if let Some(side) = side_of(operation, cut) {
                circuits[side].push(operation.moved(&places));
                continue;
            }
            for (side, parts) in parts(operation, cut, width)?.into_iter().enumerate() {
                places[width] = widths[side] + crossed;
                parts.iter().fold(&mut circuits[side], |half, part| half.push(part.moved(&places)));
            }
            crossed += 1;
        }
        circuits.iter_mut().for_each(|half| half.reserve_parameters(parameter_count));
        Some(Self { circuits, path_qubits })
    }

    /// Whether an operation across the cut is a sum of two products.
    pub(crate) fn can_split(operation: &Operation, cut: usize, width: usize) -> bool {
        parts(operation, cut, width).is_some()
    }
}

/// 0 if all of an operation's qubits are below the cut, and 1 if none is.
fn side_of(operation: &Operation, cut: usize) -> Option<usize> {
    let (qubits, low) = (bits::of(operation.qubits()), bits::lowest(cut));
    [!low, low].iter().position(|other| qubits & other == 0)
}

/// What the low and the high half do for an operation across the cut. One of them measures its part
/// into the `path` qubit, and the other acts on both outcomes.
fn parts(operation: &Operation, cut: usize, path: usize) -> Option<[Vec<Operation>; 2]> {
    let Operation { gate, controls } = operation;
    let (low, targets) = (bits::lowest(cut), bits::of(gate.targets()));
    let hadamard = || Operation::from(Gate::OneQubit(OneQubit::H, path));
    let on_path_and = |mask: u64| {
        Controls::from_masks(controls.mask() & mask | 1 << path, controls.values() | 1 << path)
    };
    if let Some(acting) = [low, !low].into_iter().find(|side| targets & !side == 0) {
        let measured = Controls::from_masks(controls.mask() & !acting, controls.values());
        let measure =
            vec![Operation { gate: Gate::OneQubit(OneQubit::X, path), controls: measured }];
        let act = vec![hadamard(), Operation { gate: gate.clone(), controls: on_path_and(acting) }];
        return Some(if acting == low { [act, measure] } else { [measure, act] });
    }
    let (Gate::Rotation(string, angle), 0) = (gate, controls.mask()) else { return None };
    let letters = string.factors().filter(|&(qubit, _)| qubit < cut).map(|(qubit, letter)| {
        let letter = match letter {
            Pauli::X => OneQubit::X,
            Pauli::Y => OneQubit::Y,
            _ => OneQubit::Z,
        };
        Operation { gate: Gate::OneQubit(letter, qubit), controls: on_path_and(0) }
    });
    let rest = PauliString::from_masks(string.x_mask() & !low, string.z_mask() & !low | 1 << path);
    let measure = [hadamard()].into_iter().chain(letters).chain([hadamard()]).collect();
    Some([measure, vec![hadamard(), Gate::Rotation(rest, angle.clone()).into()]])
}
