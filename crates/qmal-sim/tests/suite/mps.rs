//! The matrix-product state, against whole statevectors.

use qmal_sim::mps::{Mps, Source, Step};
use qmal_sim::{Circuit, Context, Error, Parameter, Pauli, PauliString, Seed, Simulator};
use rand::RngExt;

use crate::noise::assert_close;

const LETTERS: [Pauli; 3] = [Pauli::X, Pauli::Y, Pauli::Z];

#[test]
fn expectations_and_derivatives_equal_those_of_the_statevector() {
    let context = Context::default();
    for seed in 0..20 {
        let (rng, qubits) = (&mut Seed::new(seed).rng(), 2 + seed as usize % 5);
        let (mut steps, mut circuit) = (Vec::new(), Circuit::new(qubits));
        let mut letter = || LETTERS[rng.random_range(0..3)];
        for gate in 0..6 * qubits {
            let (qubit, parameter) = (gate % (qubits - 1), gate % 5);
            let factors = [(qubit, letter()), (qubit + 1, letter())];
            let factors = factors[..1 + gate % 2].to_vec();
            circuit.rotate(Parameter(parameter), PauliString::new(factors.clone()).unwrap());
            let source =
                if parameter < 3 { Source::Shared(parameter) } else { Source::Own(parameter - 3) };
            steps.push(Step::Rotate(factors, source));
            if gate % 3 == 0 {
                circuit.h(qubit).cx(qubit + 1, qubit);
                steps.extend([Step::H(qubit), Step::Cx(qubit + 1, qubit)]);
            }
        }
        let observed: Vec<_> = (seed as usize % 2..qubits).map(|qubit| (qubit, letter())).collect();
        steps.extend(observed.iter().map(|&(qubit, letter)| Step::Observe(qubit, letter)));
        let observable = PauliString::new(observed).unwrap().into();

        let (shared, own) = ([0.3, -1.2, 2.0], |state: usize| [state as f64, 0.7]);
        let contraction = Mps::new(qubits, steps).unwrap().compile(context.budget()).unwrap();
        let set = |state: usize, angles: &mut [f64]| angles.copy_from_slice(&own(state));
        let found = contraction.gradients(11, &set, &shared, &context).unwrap();
        assert_eq!(
            contraction.expectations(11, &set, &shared, &context).unwrap(),
            found.column(0).to_vec()
        );
        for (state, found) in found.outer_iter().enumerate() {
            let values = [&shared[..], &own(state)].concat();
            let exact = Simulator::default().gradient(&circuit, &values, &observable).unwrap();
            assert_close(
                &found.to_vec(),
                &[&[exact.value], &exact.derivatives[..3]].concat(),
                1e-12,
            );
        }
    }
}

#[test]
fn a_circuit_that_joins_every_pair_is_refused() {
    let pairs = (0..12).flat_map(|a| (0..a).map(move |b| Step::Cx(a, b)));
    let steps = pairs.chain((0..12).map(|qubit| Step::Observe(qubit, Pauli::Z))).collect();
    assert_eq!(Mps::new(12, steps).unwrap_err(), Error::WindowTooWide);
}
