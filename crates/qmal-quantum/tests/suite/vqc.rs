//! The variational classifier.

use ndarray::{Array2, aview1};
use qmal_core::{
    Choice, Classes, Classifier, Context, Dataset, Error, Labels, MemoryBudget, Model,
};
use qmal_learn::svm::ClassWeights;
use qmal_quantum::{
    Ansatz, EarlyStopping, Measurement, Method, Optimiser, Readout, StopReason, Vqc, VqcModel,
};
use qmal_sim::device::Device;
use qmal_sim::{Circuit, Parameter};

use crate::{
    accuracy, assert_close, banded, map, matrix, on_threads, read, reference, reference_map,
    uniform,
};

fn row(values: &[f64]) -> Array2<f64> {
    aview1(values).insert_axis(ndarray::Axis(0)).to_owned()
}

fn fit(vqc: &Vqc, data: &Dataset) -> VqcModel {
    vqc.fit(data, &Context::default()).unwrap()
}

fn sampled(shots: u64) -> Measurement {
    Measurement { shots: Some(shots), ..Measurement::default() }
}

#[test]
fn probabilities_losses_and_gradients_match_the_reference() {
    let (context, mut by_chain) = (Context::default(), 0);
    for case in reference("vqc")["cases"].as_array().unwrap() {
        let (shape, classes) = (&case["ansatz"], read(&case["num_classes"]));
        let name = |key: &str| shape[key].as_str().unwrap();
        let (kind, links) = (name("kind").parse().unwrap(), name("entanglement").parse().unwrap());
        let vqc = Vqc {
            map: reference_map(&case["feature_map"]),
            scale: Some(1.0),
            ansatz: Ansatz { kind, links, layers: read(&shape["reps"]) },
            readout: if case["readout"] == "parity" { Readout::Parity } else { Readout::Index },
            ..Vqc::default()
        };
        let labels = read::<Vec<usize>>(&case["labels"]).into_iter().map(Some);
        let labels = Labels::new(Classes::new(0..classes), labels).unwrap();
        let data = Dataset::new(matrix(&case["inputs"])).with_labels(labels).unwrap();
        let weights: Vec<f64> = read(&case["weights"]);
        let methods = [Method::States, Method::Chain];
        for &method in &methods[..1 + usize::from(vqc.readout == Readout::Parity)] {
            let vqc = Vqc { method, ..vqc.clone() };
            let found = vqc.probabilities(data.features(), classes, &weights, &context).unwrap();
            assert_close(&found, &matrix(&case["probabilities"]));
            let (loss, gradient) = vqc.loss_and_gradient(&data, &weights, &context).unwrap();
            assert_close(&row(&[loss]), &row(&[read(&case["loss"])]));
            assert_close(&row(&gradient), &row(&read::<Vec<f64>>(&case["gradient"])));
            by_chain += usize::from(method == Method::Chain);
        }
    }
    assert_eq!(by_chain, 8);
}

#[test]
fn every_way_to_a_gradient_agrees_with_finite_differences() {
    let mut own = Circuit::new(3);
    own.ry(Parameter(0), 0)
        .crx(2.0 * Parameter(1), 0, 1)
        .rzz(Parameter(0), 1, 2)
        .ry(Parameter(1), 2);
    let many = sampled(1 << 40);
    let settings = [
        Vqc { method: Method::Chain, ..Vqc::default() },
        Vqc { method: Method::States, map: map("Z,YY", "full", 1), ..Vqc::default() },
        Vqc { measurement: many.clone(), ..Vqc::default() },
        Vqc {
            measurement: many,
            ansatz: own.into(),
            readout: Readout::own(|bits| bits as usize / 3),
            ..Vqc::default()
        },
    ];
    let (data, context) = (banded(9, 3, 3), Context::default());
    for vqc in settings {
        let count = vqc.ansatz.weight_count(3) * if vqc.readout == Readout::Parity { 3 } else { 1 };
        let weights = uniform(1, count, 5).row(0).to_vec();
        let exact = Vqc { measurement: Measurement::default(), ..vqc.clone() };
        for (at, slope) in
            vqc.loss_and_gradient(&data, &weights, &context).unwrap().1.into_iter().enumerate()
        {
            let [ahead, behind] = [1e-5, -1e-5].map(|step| {
                let mut moved = weights.clone();
                moved[at] += step;
                exact.loss_and_gradient(&data, &moved, &context).unwrap().0
            });
            assert!((slope - (ahead - behind) / 2e-5).abs() < 1e-4, "{vqc:?}: weight {at}");
        }
    }
}

#[test]
fn every_optimiser_learns() {
    let data = banded(60, 3, 2);
    for optimiser in Optimiser::choices() {
        let name = optimiser.to_string();
        let ansatz = Ansatz { layers: 1, ..Ansatz::default() };
        let model = fit(
            &Vqc { optimiser: Some(optimiser), iterations: Some(300), ansatz, ..Vqc::default() },
            &data,
        );
        let history = model.loss_history();
        assert!(history.len() <= 300 && history[history.len() - 1] < 0.7 * history[0], "{name}");
        assert!(accuracy(&model, &data) >= 0.9, "{name}: {}", accuracy(&model, &data));
    }
}

#[test]
fn it_learns_many_classes_wide_rows_shots_and_noise() {
    let short = Vqc { iterations: Some(40), ..Vqc::default() };
    let noisy = Measurement { device: Some(Device::quito()), ..sampled(2000) };
    let settings = [
        (short.clone(), banded(80, 3, 4)),
        (Vqc { readout: Readout::Index, ..short.clone() }, banded(60, 3, 3)),
        (Vqc { iterations: Some(15), ..short.clone() }, banded(16, 80, 2)),
        (Vqc { trained_head: false, ..short }, banded(40, 2, 2)),
        (
            Vqc { measurement: sampled(2000), iterations: Some(300), ..Vqc::default() },
            banded(30, 2, 2),
        ),
        (Vqc { measurement: noisy, iterations: Some(150), ..Vqc::default() }, banded(30, 2, 2)),
    ];
    for (vqc, data) in settings {
        let found = accuracy(&fit(&vqc, &data), &data);
        assert!(found >= 0.8, "{found} from {vqc:?}");
    }
}

#[test]
fn a_fit_does_not_depend_on_threads_and_a_prediction_not_on_its_neighbours() {
    let data = banded(40, 4, 2);
    for (method, measurement) in
        [(Method::States, Measurement::default()), (Method::Chain, sampled(50))]
    {
        let vqc = Vqc { method, measurement, iterations: Some(10), ..Vqc::default() };
        let [one, three] = [1, 3].map(|threads| on_threads(threads, || fit(&vqc, &data)));
        assert_eq!(one, three);
        let predict = |rows: &[usize]| {
            one.predict(&data.features().select_rows(rows), &Context::default()).unwrap()
        };
        assert_eq!(predict(&[5, 7, 9]).select_rows(&[1]), predict(&[7]));
    }
}

#[test]
fn mini_batches_learn_many_classes_by_either_method_on_any_threads() {
    let (data, optimiser) = (banded(80, 3, 4), Some(Optimiser::Adam));
    for method in [Method::States, Method::Chain] {
        let vqc = Vqc { method, optimiser, iterations: Some(200), ..Vqc::default() };
        let [one, three] = [1, 3].map(|threads| on_threads(threads, || fit(&vqc, &data)));
        assert_eq!(one, three);
        assert!(accuracy(&one, &data) >= 0.8, "{} by {method:?}", accuracy(&one, &data));
    }
}

#[test]
fn a_warm_start_goes_on_from_the_last_loss() {
    let (vqc, data) = (Vqc { iterations: Some(15), ..Vqc::default() }, banded(60, 4, 2));
    let first = fit(&vqc, &data);
    let second = vqc.refit(&first, &data, &Context::default()).unwrap();
    assert_eq!(first.stop_reason(), StopReason::IterationLimit);
    assert!(second.loss_history()[0] <= first.loss_history()[14] + 1e-9);
}

#[test]
fn early_stopping_ends_a_fit_to_random_labels() {
    let data = Dataset::labelled(uniform(60, 4, 1), (0..60).map(|row| row % 2)).unwrap();
    let early_stopping = Some(EarlyStopping { share: 0.4, patience: 10 });
    let model = fit(&Vqc { early_stopping, ..Vqc::default() }, &data);
    assert!(model.stop_reason() == StopReason::EarlyStopping && model.loss_history().len() < 100);
}

#[test]
fn class_weights_decide_between_equal_rows() {
    let data = Dataset::labelled(ndarray::array![[0.], [0.], [0.], [1.]], [0, 0, 1, 0]).unwrap();
    for (class_weights, expected) in [(ClassWeights::Equal, 0), (ClassWeights::Balanced, 1)] {
        let model = fit(&Vqc { class_weights, ..Vqc::default() }, &data);
        assert_eq!(
            model.predict(data.features(), &Context::default()).unwrap().labels()[0],
            Some(expected)
        );
    }
}

#[test]
fn a_saved_model_predicts_the_same_and_own_code_is_not_saved() {
    let (vqc, data) = (Vqc { iterations: Some(5), ..Vqc::default() }, banded(30, 3, 3));
    let model = fit(&vqc, &data);
    assert_eq!(
        serde_json::from_str::<VqcModel>(&serde_json::to_string(&model).unwrap()).unwrap(),
        model
    );
    let own = fit(&Vqc { readout: Readout::own(|bits| bits as usize), ..vqc }, &data);
    assert!(serde_json::to_string(&own).unwrap_err().to_string().contains("cannot be saved"));
}

#[test]
fn what_cannot_be_trained_is_refused_at_once() {
    let context = Context::default().with_budget(MemoryBudget::bytes(1 << 30));
    let refusal = |vqc: Vqc, data: Dataset| vqc.fit(&data, &context).unwrap_err();
    let full = Vqc { map: map("zz", "full", 2), ..Vqc::default() };
    assert!(matches!(refusal(full, banded(20, 40, 2)), Error::TooWide { columns: 40, .. }));
    let measurement = Measurement { device: Some(Device::manila()), ..Measurement::default() };
    let on_device = refusal(Vqc { measurement, ..Vqc::default() }, banded(20, 6, 2));
    assert!(on_device.to_string().contains("the simulated ibmq_manila has 5 qubits"));
    let unreachable = refusal(Vqc { readout: Readout::Index, ..Vqc::default() }, banded(20, 1, 3));
    assert!(unreachable.to_string().contains("never gives class 2"));
}
