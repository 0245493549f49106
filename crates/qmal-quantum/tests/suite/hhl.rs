//! The least-squares SVM, solved directly and by HHL.

use ndarray::{Array2, Axis, array};
use qmal_core::{Classifier, Context, Dataset, Features, Model, Value};
use qmal_learn::svm::{LsSvm, Rbf};
use qmal_quantum::{Hhl, HhlSvm, HhlSvmModel, Method};
use qmal_sim::circuit::Part;
use qmal_sim::{Circuit, Complex64, Simulator};

use crate::{
    accuracy, assert_close, banded, kernel_of, matrix, read, reference, reference_map, uniform,
};

fn column(values: Vec<f64>) -> Array2<f64> {
    ndarray::Array1::from(values).insert_axis(Axis(1))
}

#[test]
fn the_direct_solution_matches_the_reference_and_hhl_comes_close() {
    let (file, context) = (reference("svm"), Context::default());
    let kernel = kernel_of(reference_map(&file["feature_map"]), 1.0, Method::Automatic);
    let all =
        Dataset::labelled(matrix(&file["x_train"]), read::<Vec<i8>>(&file["y_train"])).unwrap();
    let tests = Features::from(matrix(&file["x_test"]));
    for case in file["ls_svm"].as_array().unwrap() {
        let data = all.select_rows(&Vec::from_iter(0..read(&case["num_samples"])));
        let machine = LsSvm { c: Some(read(&case["gamma"])), ..LsSvm::new(kernel.clone()) };
        let system = machine.system(&data, &context).unwrap();
        assert_close(&system.matrix().to_owned(), &matrix(&case["matrix"]));
        let direct = machine.fit(&data, &context).unwrap();
        let expected = column([vec![read(&case["b"])], read(&case["alpha"])].concat());
        assert_close(&direct.solutions().to_owned(), &expected);
        let margins = direct.margins(&tests, &context, |_, _, exact| Ok(exact)).unwrap();
        assert_close(&margins, &column(read(&case["decision_test"])));

        let solver = Hhl::default().prepare(system.matrix(), &context).unwrap();
        assert!(
            (solver.condition_number() / read::<f64>(&case["condition_number"]) - 1.0).abs() < 1e-9
        );
        let model = HhlSvm { machine, ..HhlSvm::new(kernel.clone()) }.fit(&data, &context).unwrap();
        let error = (&model.machine().solutions() - &expected).pow2().sum() / expected.pow2().sum();
        assert!(model.fidelity() > 0.99 && error < 0.02, "{} {error}", model.fidelity());
    }
}

#[test]
fn a_complex_indefinite_system_of_any_size_is_solved_better_by_a_wider_clock() {
    let (re, im) = (uniform(5, 5, 1), uniform(5, 5, 2));
    let entry = |(a, b): (usize, usize)| {
        let diagonal = if a == b { [4.0, -4.0][a % 2] } else { 0.0 };
        Complex64::new(re[[a, b]] + re[[b, a]] + diagonal, im[[a, b]] - im[[b, a]])
    };
    let (matrix, context) = (Array2::from_shape_fn((5, 5), entry), Context::default());
    let right_side: Vec<_> = (0..5).map(|at| Complex64::new(1.0 - f64::from(at), 0.5)).collect();
    let residual = |clock| {
        let solver = Hhl { clock_qubits: Some(clock) }.prepare(matrix.view(), &context).unwrap();
        let found = solver.solve(&right_side, &context).unwrap();
        let image = matrix.dot(&ndarray::aview1(&found.state)).mapv(|entry| entry * found.norm);
        image.iter().zip(&right_side).map(|(a, b)| (a - b).norm()).fold(0.0, f64::max)
    };
    assert!(residual(2) > 0.1 && residual(10) < 0.02, "{} {}", residual(2), residual(10));
}

#[test]
fn the_solution_is_what_the_whole_circuit_leaves_after_post_selection() {
    let (matrix, context) =
        (array![[1.0, 2.0, 0.0], [2.0, 0.5, 1.0], [0.0, 1.0, 3.0]], Context::default());
    let solver = Hhl::default().prepare(matrix.view(), &context).unwrap();
    let found = solver.solve(&[1.0, -2.0, 0.5], &context).unwrap();
    let mut state =
        Simulator::default().state(&solver.circuit(&[1.0, -2.0, 0.5]).unwrap(), &[]).unwrap();
    let success = state.postselect(&Vec::from_iter(2..solver.qubit_count()), 0).unwrap();
    assert!((success - found.success_probability).abs() < 1e-12);
    assert!(state.amplitudes().zip(found.state).all(|(a, b)| (a - b).norm() < 1e-12));
}

#[test]
fn a_margin_is_a_hadamard_test_of_the_solution_and_the_query() {
    let (data, context) = (banded(7, 2, 2), Context::default());
    let model = HhlSvm::default().fit(&data, &context).unwrap();
    let query = model.machine().queries(&data.features().select_rows(&[3]), &context).unwrap();
    let [a, b] = [model.machine().solutions().column(0).to_vec(), query.row(0).to_vec()];
    let [first, second] = [&a, &b].map(|vector| Circuit::encode_amplitudes(vector).unwrap());
    let test = Circuit::hadamard_test(&first, &second, Part::Real);
    let overlap = Simulator::default().expectation(&test, &[], &"ZIII".parse().unwrap()).unwrap();
    let length = |vector: &[f64]| vector.iter().map(|x| x * x).sum::<f64>().sqrt();
    let margin = model.machine().margins_of(query.view()).unwrap()[[0, 0]];
    assert!((overlap * length(&a) * length(&b) - margin).abs() < 1e-10);
}

#[test]
fn shots_approach_the_exact_scores() {
    let (data, context) = (banded(30, 3, 2), Context::default());
    let scores = |shots| {
        let model = HhlSvm { shots, ..HhlSvm::default() }.fit(&data, &context).unwrap();
        model.predict(data.features(), &context).unwrap().scores().to_owned()
    };
    let gap = |shots| (scores(Some(shots)) - scores(None)).abs().fold(0.0, |a: f64, &b| a.max(b));
    let warning = |shots| {
        HhlSvm { shots, ..HhlSvm::default() }
            .fit(&data, &context)
            .unwrap()
            .diagnostics()
            .get("warning")
            .is_some()
    };
    assert!(warning(Some(100)) && !warning(Some(1 << 30)));
    assert!(gap(100) > 0.05 && gap(1 << 30) < 0.005);
}

#[test]
fn many_classes_train_on_a_subset_that_is_reported_and_saved() {
    let (data, context) = (banded(200, 2, 3), Context::default());
    let mut svm = HhlSvm::new(Rbf::default().into());
    svm.machine.max_rows = 63;
    let model: HhlSvmModel = svm.fit(&data, &context).unwrap();
    assert!(accuracy(&model, &data) > 0.85 && model.fidelity() > 0.99);
    let said = Value::from("trained on a stratified 63 of 200 rows");
    assert_eq!(model.diagnostics().get("subset"), Some(&said));
    assert_eq!(
        serde_json::from_str::<HhlSvmModel>(&serde_json::to_string(&model).unwrap()).unwrap(),
        model
    );
}

#[test]
fn merging_equal_rows_changes_no_margin_and_the_grid_equals_plain_fits() {
    let (data, context) = (banded(12, 2, 2), Context::default());
    let repeated = data.select_rows(&[0, 0, 0, 1, 2, 3, 3, 4, 5]);
    let nudged = repeated.features().as_dense().unwrap().to_owned() + uniform(9, 2, 3) * 1e-14;
    let nudged = repeated.clone().with_features(nudged.into(), repeated.columns()).unwrap();
    let candidates = LsSvm::new(Rbf { gamma: Some(2.0) }).candidates(&data);
    let grid = LsSvm::predict_grid(&candidates, &repeated, data.features(), &context).unwrap();
    for (candidate, found) in candidates.iter().zip(grid) {
        let plain =
            candidate.fit(&nudged, &context).unwrap().predict(data.features(), &context).unwrap();
        assert_close(&found.scores().to_owned(), &plain.scores().to_owned());
    }
}

#[test]
fn a_matrix_that_hhl_cannot_take_is_refused() {
    let refusal = |matrix: Array2<f64>| {
        Hhl::default().prepare(matrix.view(), &Context::default()).unwrap_err().to_string()
    };
    assert!(refusal(array![[1.0, 2.0], [0.0, 1.0]]).contains("not Hermitian"));
    assert!(refusal(array![[1.0, 1.0], [1.0, 1.0]]).contains("singular"));
    assert!(refusal(array![[1.0, 0.0], [0.0, 1e-9]]).contains("condition number is 1.000e9"));
}
