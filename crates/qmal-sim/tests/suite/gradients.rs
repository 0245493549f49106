//! Gradients against finite differences of the naive simulator.

use qmal_sim::gradient::Gradient;
use qmal_sim::{Circuit, Context, Error, MemoryBudget, Parameter, PauliSum, Seed, Simulator};

use crate::{naive, random};

fn by_finite_differences(circuit: &Circuit, values: &[f64], observable: &PauliSum) -> Gradient {
    const STEP: f64 = 1e-6;
    let at = |parameter: usize, shift: f64| {
        let mut values = values.to_vec();
        values[parameter] += shift;
        naive::expectation(&naive::run(circuit, &values), observable)
    };
    let slopes = (0..values.len()).map(|index| (at(index, STEP) - at(index, -STEP)) / (2.0 * STEP));
    Gradient { value: at(0, 0.0), derivatives: slopes.collect() }
}

#[track_caller]
fn assert_agree(found: &Gradient, expected: &Gradient, tolerance: f64) {
    assert_eq!(found.derivatives.len(), expected.derivatives.len());
    let mut pairs = found
        .derivatives
        .iter()
        .zip(&expected.derivatives)
        .chain([(&found.value, &expected.value)]);
    assert!(pairs.all(|(a, b)| (a - b).abs() < tolerance), "{found:?} is not {expected:?}");
}

#[test]
fn both_methods_agree_with_finite_differences() {
    let simulator = Simulator::default();
    for (seed, width) in (0..).zip([1, 2, 3, 4, 5, 6, 7].repeat(4).into_iter().chain([13])) {
        let (mut circuit, values) = random::circuit(width, 50, seed);
        if width > 5 {
            circuit
                .controlled(&[0, 2, 5], &[3], |body| body.ry(Parameter(0), 1).p(Parameter(1), 4));
            circuit.append(&random::circuit(width, 10, seed + 100).0);
        }
        let observable = random::observable(width, 5, &mut Seed::new(seed).rng());
        let adjoint = simulator.gradient(&circuit, &values, &observable).unwrap();
        assert_agree(&adjoint, &by_finite_differences(&circuit, &values, &observable), 1e-7);
        assert_agree(
            &simulator.shift_gradient(&circuit, &values, &observable).unwrap(),
            &adjoint,
            1e-11,
        );
        let single = simulator.clone().with_precision::<f32>();
        assert_agree(&single.gradient(&circuit, &values, &observable).unwrap(), &adjoint, 1e-3);
    }
}

#[test]
fn a_constant_circuit_has_a_value_and_no_derivatives() {
    let gradient = Simulator::default().gradient(Circuit::new(1).x(0), &[], &"Z".parse().unwrap());
    assert_agree(&gradient.unwrap(), &Gradient { value: -1.0, derivatives: vec![] }, 1e-15);
}

#[test]
fn the_adjoint_method_gives_way_without_room_for_two_states() {
    let simulator = Simulator::new(Context::default().with_budget(MemoryBudget::bytes(48)));
    let (mut circuit, observable) = (Circuit::new(1), "Z".parse().unwrap());
    circuit.rx(Parameter(0), 0);
    let refused = simulator.clone().with_method(qmal_sim::Method::Statevector);
    assert!(matches!(refused.gradient(&circuit, &[1.0], &observable), Err(Error::OverBudget(_))));
    let shifted = simulator.shift_gradient(&circuit, &[1.0], &observable).unwrap();
    assert_eq!(simulator.gradient(&circuit, &[1.0], &observable).unwrap(), shifted);
    assert!(matches!(
        simulator.shift_gradient(&circuit, &[], &observable),
        Err(Error::ParameterCount { .. })
    ));
}
