//! The optimisers on a user's own function.

use qmal_core::{Choice, Context, Error};
use qmal_quantum::{Minimiser, Optimiser};
use qmal_sim::{Circuit, PauliSum, Simulator};

#[test]
fn every_optimiser_finds_a_ground_state_with_and_without_a_gradient() {
    let mut circuit = Circuit::new(2);
    let [a, b] = [circuit.parameter(), circuit.parameter()];
    circuit.ry(a, 0).ry(b, 1).cx(0, 1);
    // The two terms anticommute, so the least eigenvalue is -sqrt(0.36 + 0.64).
    let energy: PauliSum = "0.6 IZ + 0.8 XX".parse().unwrap();
    let (simulator, context) = (Simulator::default(), Context::default());
    let both = |angles: &[f64]| {
        let gradient = simulator.gradient(&circuit, angles, &energy)?;
        Ok((gradient.value, gradient.derivatives))
    };
    for optimiser in Optimiser::choices() {
        let minimiser = Minimiser { optimiser, ..Minimiser::default() };
        let with = minimiser.minimise_with_gradient(both, [0.1, 0.2], &context);
        let without = minimiser.minimise(|angles| Ok(both(angles)?.0), [0.1, 0.2], &context);
        for minimum in [with.unwrap(), without.unwrap()] {
            assert!((minimum.value + 1.0).abs() < 2e-3, "{optimiser}: {}", minimum.value);
            assert_eq!(both(&minimum.point).unwrap().0, minimum.value);
        }
    }
}

#[test]
fn a_faulty_function_or_start_is_an_error_and_a_flat_one_is_not() {
    let context = Context::default();
    for optimiser in Optimiser::choices() {
        let minimiser = Minimiser { optimiser, iterations: 20 };
        let message = |error: Error| error.to_string();
        let nan = minimiser.minimise(|_| Ok(f64::NAN), [0.0], &context);
        assert!(message(nan.unwrap_err()).contains("value is NaN"));
        let short = minimiser.minimise_with_gradient(|_| Ok((0.0, vec![])), [0.0], &context);
        assert!(message(short.unwrap_err()).contains("expected 1 derivatives"));
        let own = minimiser.minimise(|_| Err(qmal_sim::Error::NoShots)?, [0.0], &context);
        assert_eq!(own.unwrap_err().inner(), Some(&qmal_sim::Error::NoShots));
        assert!(minimiser.minimise(|_| Ok(0.0), [], &context).is_err());
        let flat = minimiser.minimise(|_| Ok(3.0), [0.5, 1.0], &context).unwrap();
        assert_eq!((flat.value, flat.point.len()), (3.0, 2), "{optimiser}");
    }
}
