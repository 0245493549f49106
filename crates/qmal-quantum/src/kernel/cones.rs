//! Each qubit's own state, from the few terms of a diagonal map that it depends on.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use qmal_core::{Context, Features, Result};
use qmal_sim::mps::{Source, Sweep};
use qmal_sim::{Circuit, Parameter, Pauli, PauliString};
use rayon::prelude::*;

use crate::map::{Encoding, PauliEncoding};

pub(super) const LETTERS: [Pauli; 3] = [Pauli::X, Pauli::Y, Pauli::Z];
/// The most qubits that one qubit may depend on, if whole states are to be avoided.
const LARGEST_CONE: usize = 7;
/// The least rows whose angles one thread computes.
const ROWS_PER_JOB: usize = 16;

/// The terms that one qubit's state depends on, in each repetition, and the qubits that they touch.
pub(super) struct Cone {
    qubits: Vec<usize>,
    terms: Vec<BTreeSet<usize>>,
}

/// Each qubit's cone, if the map is diagonal and they are all small.
pub(super) fn cones(encoding: &Encoding<'_>) -> Option<Vec<Cone>> {
    let encoding = encoding.as_paulis()?;
    let mut terms_on = vec![Vec::new(); encoding.qubit_count];
    for (number, term) in encoding.terms.iter().enumerate() {
        term.qubits.iter().for_each(|&qubit| terms_on[qubit].push(number));
    }
    let cone = |qubit: usize| {
        let (mut qubits, mut terms) = (BTreeSet::from([qubit]), Vec::new());
        for _ in 0..encoding.map.repetitions {
            let touching: BTreeSet<_> =
                qubits.iter().flat_map(|&at| &terms_on[at]).copied().collect();
            qubits.extend(touching.iter().flat_map(|&term| &encoding.terms[term].qubits));
            terms.insert(0, touching);
            (qubits.len() <= LARGEST_CONE).then_some(())?;
        }
        Some(Cone { qubits: qubits.into_iter().collect(), terms })
    };
    encoding.is_diagonal().then(|| (0..encoding.qubit_count).map(cone).collect())?
}

/// A cone without the numbers of its qubits and terms. Along a chain nearly all have the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    qubit_count: usize,
    observed: usize,
    /// For each repetition, its terms: the place of each one's angle, and those of its qubits.
    repetitions: Vec<Vec<(usize, Vec<usize>)>>,
}

impl Shape {
    fn circuit(&self) -> Result<Circuit> {
        let mut circuit = Circuit::new(self.qubit_count);
        for terms in &self.repetitions {
            (0..self.qubit_count).fold(&mut circuit, Circuit::h);
            for (angle, qubits) in terms {
                let string = PauliString::new(qubits.iter().map(|&qubit| (qubit, Pauli::Z)))?;
                circuit.evolve(-1.0 * Parameter(*angle), string);
            }
        }
        Ok(circuit)
    }
}

/// For each row, the expectations of X, Y and Z on one qubit after another.
pub(super) fn by_cones(
    encoding: &PauliEncoding<'_>,
    cones: &[Cone],
    rows: &Features,
    context: &Context,
) -> Result<Array2<f64>> {
    let count = rows.nrows();
    let angles: Vec<Vec<_>> = ((0..count).into_par_iter().with_min_len(ROWS_PER_JOB))
        .map(|row| encoding.angles(rows.row(row)).collect())
        .collect();
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (qubit, cone) in cones.iter().enumerate() {
        // The first repetition has every term that the later ones have.
        let used: Vec<_> = cone.terms[0].iter().copied().collect();
        let place = |qubit: &usize| cone.qubits.partition_point(|other| other < qubit);
        let term = |&term: &usize| {
            let qubits = encoding.terms[term].qubits.iter().map(place);
            (used.partition_point(|&other| other < term), qubits.collect())
        };
        let repetitions = cone.terms.iter().map(|terms| terms.iter().map(term).collect()).collect();
        let shape = Shape { qubit_count: cone.qubits.len(), observed: place(&qubit), repetitions };
        alike.entry(shape).or_default().push((qubit, used));
    }

    let mut projections = Array2::zeros((count, 3 * cones.len()));
    for (shape, qubits) in &alike {
        let own = |state: usize, own: &mut [f64]| {
            let (angles, (_, used)) =
                (&angles[state / qubits.len()], &qubits[state % qubits.len()]);
            own.iter_mut().zip(used).for_each(|(angle, &term)| *angle = angles[term]);
        };
        let circuit = shape.circuit()?;
        for (axis, letter) in LETTERS.into_iter().enumerate() {
            let observable = PauliString::new([(shape.observed, letter)])?;
            let sweep = Sweep::new(&circuit, &observable, &|Parameter(at)| Source::Own(at))?;
            let contraction = sweep.compile(context.budget())?;
            let values = contraction.expectations(count * qubits.len(), &own, &[], context)?;
            for (row, values) in values.chunks(qubits.len()).enumerate() {
                for ((qubit, _), &value) in qubits.iter().zip(values) {
                    projections[[row, 3 * qubit + axis]] = value;
                }
            }
        }
    }
    Ok(projections)
}
