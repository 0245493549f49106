//! The gates that a program may use without defining them.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::circuit::Instruction;
use crate::{Angle, Circuit};

/// Adds a gate to a circuit, given its angles and qubits.
pub(super) type Build = for<'c> fn(&'c mut Circuit, &[Angle], &[usize]) -> &'c mut Circuit;

/// A gate's name, its numbers of angles and of qubits, and its meaning.
pub(super) type Entry = (&'static str, usize, usize, Build);

/// The gates of the language itself.
pub(super) const PRIMITIVE: &[Entry] = &[
    ("U", 3, 1, u),
    ("CX", 0, 2, mcx),
    ("barrier", 0, 0, |c, _, q| c.push(Instruction::Barrier(q.to_vec()))),
];

/// `qelib1.inc` as the specification prints it.
pub(super) const STANDARD: &[Entry] = &[
    ("u3", 3, 1, u),
    ("u2", 2, 1, |c, a, q| c.u(FRAC_PI_2, &a[0], &a[1], q[0])),
    ("u1", 1, 1, |c, a, q| c.p(&a[0], q[0])),
    ("id", 0, 1, id),
    ("x", 0, 1, mcx),
    ("y", 0, 1, |c, _, q| c.y(q[0])),
    ("z", 0, 1, |c, _, q| c.z(q[0])),
    ("h", 0, 1, |c, _, q| c.h(q[0])),
    ("s", 0, 1, |c, _, q| c.s(q[0])),
    ("sdg", 0, 1, |c, _, q| c.sdg(q[0])),
    ("t", 0, 1, |c, _, q| c.t(q[0])),
    ("tdg", 0, 1, |c, _, q| c.tdg(q[0])),
    ("rx", 1, 1, |c, a, q| c.rx(&a[0], q[0])),
    ("ry", 1, 1, |c, a, q| c.ry(&a[0], q[0])),
    ("rz", 1, 1, |c, a, q| c.rz(&a[0], q[0])),
    ("cx", 0, 2, mcx),
    ("cy", 0, 2, |c, _, q| c.cy(q[0], q[1])),
    ("cz", 0, 2, |c, _, q| c.cz(q[0], q[1])),
    ("ch", 0, 2, |c, _, q| c.ch(q[0], q[1])),
    ("ccx", 0, 3, mcx),
    ("crz", 1, 2, |c, a, q| c.crz(&a[0], q[0], q[1])),
    ("cu1", 1, 2, |c, a, q| c.cp(&a[0], q[0], q[1])),
    ("cu3", 3, 2, cu3),
];

/// What Qiskit adds. Programs written for the specification's file define these names
/// themselves, so their own definitions win.
pub(super) const EXTENDED: &[Entry] = &[
    ("u", 3, 1, u),
    ("u0", 1, 1, id),
    ("delay", 1, 1, id),
    ("p", 1, 1, |c, a, q| c.p(&a[0], q[0])),
    ("sx", 0, 1, |c, _, q| c.sx(q[0])),
    ("sxdg", 0, 1, |c, _, q| c.sxdg(q[0])),
    ("swap", 0, 2, |c, _, q| c.swap(q[0], q[1])),
    ("cswap", 0, 3, |c, _, q| c.cswap(q[0], q[1], q[2])),
    ("crx", 1, 2, |c, a, q| c.crx(&a[0], q[0], q[1])),
    ("cry", 1, 2, |c, a, q| c.cry(&a[0], q[0], q[1])),
    ("cp", 1, 2, |c, a, q| c.cp(&a[0], q[0], q[1])),
    ("csx", 0, 2, |c, _, q| c.csx(q[0], q[1])),
    ("cu", 4, 2, |c, a, q| cu3(c.p(&a[3], q[0]), a, q)),
    ("rxx", 1, 2, |c, a, q| c.rxx(&a[0], q[0], q[1])),
    ("ryy", 1, 2, |c, a, q| c.ryy(&a[0], q[0], q[1])),
    ("rzz", 1, 2, |c, a, q| c.rzz(&a[0], q[0], q[1])),
    ("ecr", 0, 2, |c, _, q| c.ecr(q[0], q[1])),
    ("rccx", 0, 3, |c, _, q| z_or_y(c, &q[..1], q[1], q[2])),
    ("rc3x", 0, 4, |c, _, q| z_or_y(c.cp(FRAC_PI_2, q[0], q[1]), &q[..2], q[2], q[3])),
    ("c3x", 0, 4, mcx),
    ("c3sqrtx", 0, 4, |c, _, q| c.controlled(&q[..3], &[], |body| body.sx(q[3]))),
    ("c4x", 0, 5, mcx),
];

/// What OpenQASM 3's `stdgates.inc` has beyond both, and the global phase by the language's name
/// and by Qiskit's.
pub(super) const VERSION_3: &[Entry] = &[
    ("phase", 1, 1, |c, a, q| c.p(&a[0], q[0])),
    ("cphase", 1, 2, |c, a, q| c.cp(&a[0], q[0], q[1])),
    ("gphase", 1, 0, |c, a, _| c.global_phase(&a[0])),
    ("global_phase", 1, 0, |c, a, _| c.global_phase(&a[0])),
];

/// What Amazon Braket has beyond all of these.
pub(super) const BRAKET: &[Entry] = &[
    ("i", 0, 1, id),
    ("si", 0, 1, |c, _, q| c.sdg(q[0])),
    ("ti", 0, 1, |c, _, q| c.tdg(q[0])),
    ("v", 0, 1, |c, _, q| c.sx(q[0])),
    ("vi", 0, 1, |c, _, q| c.sxdg(q[0])),
    ("phaseshift", 1, 1, |c, a, q| c.p(&a[0], q[0])),
    ("gpi", 1, 1, |c, a, q| c.x(q[0]).rz(2.0 * &a[0], q[0])),
    ("gpi2", 1, 1, |c, a, q| prx(c, &[FRAC_PI_2.into(), a[0].clone()], q)),
    ("prx", 2, 1, prx),
    ("cnot", 0, 2, mcx),
    ("ccnot", 0, 3, mcx),
    ("cv", 0, 2, |c, _, q| c.csx(q[0], q[1])),
    ("cphaseshift", 1, 2, |c, a, q| c.cp(&a[0], q[0], q[1])),
    ("cphaseshift00", 1, 2, |c, a, q| c.controlled(&[], q, |c| c.global_phase(&a[0]))),
    ("cphaseshift01", 1, 2, |c, a, q| c.controlled(&[], &q[..1], |c| c.p(&a[0], q[1]))),
    ("cphaseshift10", 1, 2, |c, a, q| c.controlled(&[], &q[1..], |c| c.p(&a[0], q[0]))),
    ("xx", 1, 2, |c, a, q| c.rxx(&a[0], q[0], q[1])),
    ("yy", 1, 2, |c, a, q| c.ryy(&a[0], q[0], q[1])),
    ("zz", 1, 2, |c, a, q| c.rzz(&a[0], q[0], q[1])),
    ("xy", 1, 2, xy),
    ("iswap", 0, 2, |c, _, q| xy(c, &[PI.into()], q)),
    ("pswap", 1, 2, |c, a, q| c.rzz(&a[0], q[0], q[1]).swap(q[0], q[1]).global_phase(&a[0] / 2.0)),
    ("ms", 3, 2, |c, a, q| {
        c.rz(-&a[0], q[0]).rz(-&a[1], q[1]).rxx(&a[2], q[0], q[1]).rz(&a[0], q[0]).rz(&a[1], q[1])
    }),
];

/// The instructions that one of these gates becomes at constant angles.
pub(super) fn instruction_count(name: &str) -> u64 {
    match name {
        "ms" => 5,
        "rc3x" | "gpi2" | "prx" | "pswap" => 3,
        "cu" | "rccx" | "gpi" | "xy" | "iswap" => 2,
        _ => 1,
    }
}

/// PennyLane's `gphase`, with PennyLane's sign. It may name any number of qubits.
pub(super) const PENNYLANE: &[Entry] = &[("gphase", 1, 0, |c, a, _| c.global_phase(-&a[0]))];

fn id<'c>(circuit: &'c mut Circuit, _: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    circuit.id(qubits[0])
}

fn u<'c>(circuit: &'c mut Circuit, angles: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    circuit.u(&angles[0], &angles[1], &angles[2], qubits[0])
}

fn cu3<'c>(circuit: &'c mut Circuit, angles: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    circuit.controlled(&qubits[..1], &[], |body| u(body, angles, &qubits[1..]))
}

fn mcx<'c>(circuit: &'c mut Circuit, _: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    let last = qubits.len() - 1;
    circuit.mcx(&qubits[..last], qubits[last])
}

/// A rotation by the first angle about the axis in the XY plane at the second.
fn prx<'c>(circuit: &'c mut Circuit, angles: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    circuit.rz(-&angles[1], qubits[0]).rx(&angles[0], qubits[0]).rz(&angles[1], qubits[0])
}

/// `exp(i angle (XX + YY) / 4)`.
fn xy<'c>(circuit: &'c mut Circuit, angles: &[Angle], qubits: &[usize]) -> &'c mut Circuit {
    let angle = &angles[0] / -2.0;
    circuit.rxx(&angle, qubits[0], qubits[1]).ryy(&angle, qubits[0], qubits[1])
}

/// A Toffoli gate up to relative phases: under `controls`, Z where `choice` is 0 and Y where it
/// is 1.
fn z_or_y<'c>(
    circuit: &'c mut Circuit,
    controls: &[usize],
    choice: usize,
    target: usize,
) -> &'c mut Circuit {
    circuit.controlled(controls, &[], |body| {
        body.controlled(&[], &[choice], |open| open.z(target)).cy(choice, target)
    })
}
