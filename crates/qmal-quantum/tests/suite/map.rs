use qmal_core::{Context, Error, MemoryBudget};
use qmal_quantum::{Entanglement, FeatureMap, Kernel, Method, Paulis, Phi};
use qmal_sim::{Complex64, Plan, Statevector};

use crate::{kernel_of, map, matrix, read, reference, reference_map, uniform};

#[test]
fn states_and_circuits_match_qiskit_with_their_phase() {
    let budget = MemoryBudget::default();
    for case in reference("feature_maps")["cases"].as_array().unwrap() {
        let (map, inputs) = (reference_map(case), matrix(&case["inputs"]));
        for (row, expected) in inputs.outer_iter().zip(case["statevectors"].as_array().unwrap()) {
            let row = row.to_vec();
            let mut from_circuit = Statevector::<f64>::zero(row.len(), budget).unwrap();
            Plan::new(&map.circuit(&row).unwrap()).unwrap().run(&mut from_circuit, &[]).unwrap();
            let (re, im): (Vec<f64>, Vec<f64>) = (read(&expected["re"]), read(&expected["im"]));
            for state in [map.state(&row, budget).unwrap(), from_circuit] {
                assert_eq!(state.dimension(), re.len());
                for (index, found) in state.amplitudes().enumerate() {
                    assert!(
                        (found - Complex64::new(re[index], im[index])).norm() < 1e-11,
                        "{map:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_users_phi_is_used_but_cannot_be_saved() {
    let map = FeatureMap { phi: Some(Phi::new(|x| 3.0 * x[0])), ..map("z", "linear", 1) };
    let (rows, context) = (uniform(2, 1, 1), Context::default());
    let expected = (3.0 * (rows[[0, 0]] - rows[[1, 0]])).cos().powi(2);
    for method in [Method::Chain, Method::States] {
        let gram = kernel_of(map.clone(), 1.0, method).gram(&rows.clone().into(), &context);
        assert!((gram.unwrap()[[0, 1]] - expected).abs() < 1e-14);
    }
    assert!(serde_json::to_string(&map).unwrap_err().to_string().contains("own phi"));
}

#[test]
fn names_are_parsed_and_written_back() {
    for text in ["zz", "Z", "ZZ", "Z,YY,ZXY"] {
        assert_eq!(text.parse::<Paulis>().unwrap().to_string(), text);
    }
    assert_eq!("z".parse::<Paulis>().unwrap(), Paulis::z());
    for text in ["", "Z,", "ZI", "zzz z", &"Z".repeat(17)] {
        assert!(matches!(text.parse::<Paulis>(), Err(Error::InvalidParameter { .. })), "{text}");
    }
    assert!("ring".parse::<Entanglement>().is_err());
}

#[test]
fn bad_maps_are_refused() {
    assert!(matches!(map("zz", "linear", 0).circuit(&[1.0]), Err(Error::InvalidParameter { .. })));
    assert!(matches!(map("XX", "full", 1).circuit(&[1.0]), Err(Error::Unsuitable(_))));
    assert!(matches!(map("XXXXXX", "full", 1).circuit(&[1.0; 60]), Err(Error::TooWide { .. })));
    assert!(FeatureMap::default().state(&[f64::NAN], MemoryBudget::default()).is_err());
}
