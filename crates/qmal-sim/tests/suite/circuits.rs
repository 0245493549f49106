//! Building and combining circuits.

use ndarray::array;
use qmal_sim::circuit::{Part, Unitary};
use qmal_sim::{Circuit, Complex64, Error, Parameter, PauliSum, Seed};

use crate::naive::{self, assert_close};
use crate::random;

#[test]
fn the_inverse_undoes_a_circuit() {
    for seed in 0..20 {
        let (mut circuit, values) = random::circuit(5, 40, seed);
        let inverse = circuit.barrier().inverse().unwrap();
        circuit.append(&inverse);
        let state = random::state(5, &mut Seed::new(seed).rng());
        assert_close(&naive::run_from(state.clone(), &circuit, &values), &state, 1e-12);
    }
}

#[test]
fn a_controlled_circuit_acts_only_where_its_controls_hold() {
    let (inner, values) = random::circuit(3, 40, 1);
    let mut outer = Circuit::new(5);
    outer.h(3).h(4).controlled(&[3], &[4], |body| body.append(&inner));
    let doubled: Vec<_> = naive::run(&outer, &values).iter().map(|entry| entry * 2.0).collect();
    for (controls, block) in doubled.chunks(8).enumerate() {
        let acting = if controls == 0b01 { &inner } else { &Circuit::new(3) };
        assert_close(block, &naive::run(acting, &values), 1e-12);
    }
}

#[test]
fn appending_on_other_qubits_equals_swapping_afterwards() {
    let (inner, values) = random::circuit(3, 60, 2);
    let (mut moved, mut swapped) = (Circuit::new(4), Circuit::new(4));
    moved.append_on(&inner, &[3, 2, 1]);
    swapped.append(&inner).swap(0, 3).swap(1, 2);
    assert_close(&naive::run(&moved, &values), &naive::run(&swapped, &values), 1e-12);
}

#[test]
fn binding_and_substituting_keep_the_state() {
    let (circuit, values) = random::circuit(4, 60, 3);
    let expected = naive::run(&circuit, &values);
    assert_close(&naive::run(&circuit.bind(&values).unwrap(), &[]), &expected, 1e-12);
    let tied =
        circuit.substitute(values.iter().map(|&value| value * Parameter(0) - value)).unwrap();
    assert_eq!(tied.parameter_count(), 1);
    assert_close(&naive::run(&tied, &[2.0]), &expected, 1e-12);
}

#[test]
fn a_symbolic_u_equals_the_constant_one() {
    let (mut symbolic, mut constant) = (Circuit::new(1), Circuit::new(1));
    symbolic.h(0).u(Parameter(0), 0.7, Parameter(1), 0);
    constant.h(0).u(0.3, 0.7, -1.1, 0);
    assert_close(&naive::run(&symbolic, &[0.3, -1.1]), &naive::run(&constant, &[]), 1e-15);
}

#[test]
fn the_first_faulty_call_is_reported_with_its_position() {
    type Step = fn(&mut Circuit) -> &mut Circuit;
    let cases: [(Step, &str); 9] = [
        (|c| c.cx(1, 1), "qubit 1 is named twice"),
        (|c| c.rzz(1.0, 0, 0), "qubit 0 is named twice"),
        (|c| c.cp(1.0, 0, 2), "no qubit 2 among 2"),
        (|c| c.ry(1.0, usize::MAX), "there is no qubit"),
        (|c| c.rx(f64::NAN, 0), "not a finite number"),
        (|c| c.measure(0, 1 << 20), "classical bit 1048576"),
        (|c| c.when(0..2, 4, |body| body.x(0)), "can never equal 4"),
        (|c| c.controlled(&[0], &[], |body| body.reset(1)), "is a reset"),
        (|c| c.append_on(&Circuit::new(2), &[0]), "expected 2 qubits, found 1"),
    ];
    for (step, expected) in cases {
        let message = step(Circuit::new(2).h(0)).x(9).instructions().unwrap_err().to_string();
        assert!(message.starts_with("instruction 1 ") && message.contains(expected), "{message}");
    }
    assert!(matches!(Circuit::new(usize::MAX).instructions(), Err(Error::TooManyQubits { .. })));
}

#[test]
fn only_unitary_matrices_become_gates() {
    let complex = |matrix: ndarray::Array2<f64>| Unitary::new(matrix.mapv(Complex64::from));
    assert!(complex(array![[0.6, 0.8], [-0.8, 0.6]]).is_ok());
    assert!(matches!(complex(array![[1.0, 1e-6], [0.0, 1.0]]), Err(Error::NotUnitary { .. })));
    assert!(matches!(complex(array![[f64::NAN]]), Err(Error::NotUnitary { .. })));
    assert!(matches!(complex(ndarray::Array2::eye(3)), Err(Error::MatrixShape { .. })));
}

#[test]
fn pauli_sums_are_read_and_written() {
    let sum: PauliSum = " -ZI+2.5e-1 * IY + -3XX".parse().unwrap();
    assert_eq!(sum.to_string(), "-ZI + 0.25*IY - 3*XX");
    assert!(sum.check(2).is_ok() && sum.check(3).is_err());
    for text in ["", "ZZ +", "ZZ XX", "ZZ + X", "zz", "2**Z", "inf*Z", "Z0", "ZA"] {
        assert!(text.parse::<PauliSum>().is_err(), "{text}");
    }
    let state = random::state(3, &mut Seed::new(1).rng());
    let sum = random::observable(3, 6, &mut Seed::new(2).rng());
    let reread = sum.to_string().parse().unwrap();
    assert_eq!(naive::expectation(&state, &sum), naive::expectation(&state, &reread));
}

#[test]
fn amplitude_encoding_is_exact() {
    let complex = random::state(4, &mut Seed::new(1).rng());
    assert_close(&naive::run(&Circuit::encode_amplitudes(&complex).unwrap(), &[]), &complex, 1e-14);
    let expected = [-0.6, 0.0, 0.0, 0.0, -0.8, 0.0, 0.0, 0.0].map(Complex64::from);
    for scale in [1e-300, 1.0, 4e307] {
        let circuit = Circuit::encode_amplitudes(&[-3.0 * scale, 0.0, 0.0, 0.0, -4.0 * scale]);
        assert_close(&naive::run(&circuit.unwrap(), &[]), &expected, 1e-14);
    }
    for vector in [&[][..], &[0.0, 0.0], &[1.0, f64::NAN]] {
        assert!(Circuit::encode_amplitudes(vector).is_err());
    }
}

#[test]
fn swap_and_hadamard_tests_measure_the_overlap() {
    let ((a, values), (b, _)) = (random::circuit(2, 30, 1), random::circuit(2, 30, 2));
    let overlap = naive::overlap(&naive::run(&a, &values), &naive::run(&b, &values));
    for (test, ancilla, expected) in [
        (Circuit::swap_test(&a, &b), "ZIIII", overlap.norm_sqr()),
        (Circuit::hadamard_test(&a, &b, Part::Real), "ZII", overlap.re),
        (Circuit::hadamard_test(&a, &b, Part::Imaginary), "ZII", overlap.im),
    ] {
        let found = naive::expectation(&naive::run(&test, &values), &ancilla.parse().unwrap());
        assert!((found - expected).abs() < 1e-12 && expected.abs() > 0.01);
    }
}

#[test]
fn a_drawing_shows_every_kind_of_instruction_and_folds() {
    let mut circuit = Circuit::new(3);
    circuit.sdg(0).controlled(&[], &[0], |body| body.swap(1, 2)).cp(0.5, 0, 2).barrier();
    circuit.measure(0, 1).when(1..2, 1, |body| body.reset(2)).global_phase(Parameter(0) - 1.0);
    let expected = "\
q0: ─S†──○────●─────░──M→c1─
         │    │     ░
q1: ─────×────┼─────░───────
         │    │     ░
q2: ─────×──P(0.5)──░───────

q0: ─────────────

q1: ─────────────

q2: ─|0⟩ if c1=1─
global phase: θ0-1
";
    assert_eq!(format!("{circuit:30}"), expected);
}
