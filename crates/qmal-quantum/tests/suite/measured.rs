//! Kernels from shots and devices, bundles, and checkpoints.

use ndarray::Array2;
use qmal_core::{Classifier, Context, Features, Model};
use qmal_quantum::{
    Bundle, BundleCounts, BundleResult, FidelityKernel, Kernel, Measurement, Method, Qsvm, Vqc,
};
use qmal_runtime::Checkpoint;
use qmal_sim::device::Device;
use qmal_sim::noise::NoisyCircuit;
use qmal_sim::{Simulator, qasm};

use crate::{accuracy, assert_close, banded, kernel_of, map, uniform};

fn measured(measurement: Measurement) -> FidelityKernel {
    FidelityKernel { measurement, ..kernel_of(map("zz", "full", 2), 0.15, Method::Automatic) }
}

fn on(device: Device) -> Measurement {
    Measurement { device: Some(device), ..Measurement::default() }
}

fn gram(measurement: Measurement, rows: &Features) -> Array2<f64> {
    measured(measurement).gram(rows, &Context::default()).unwrap()
}

fn mean_gap(left: &Array2<f64>, right: &Array2<f64>) -> f64 {
    (left - right).abs().mean().unwrap()
}

/// Runs a bundle's text with so many shots that they hardly matter.
fn run(bundle: &Bundle, device: Option<&Device>) -> BundleCounts {
    let mut counts = BundleCounts::new(&bundle.manifest);
    for circuit in bundle.circuits() {
        let (name, text) = circuit.unwrap();
        let (circuit, shots) = (qasm::parse(&text).unwrap(), 1 << 36);
        let found = match device {
            Some(device) => {
                NoisyCircuit::new(&circuit, device).unwrap().sample(&[], shots, &Context::default())
            }
            None => Simulator::default().sample(&circuit, &[], shots),
        };
        counts.insert(name, &found.unwrap());
    }
    counts
}

#[test]
fn a_sampled_gram_matrix_is_repaired_and_approaches_the_exact_one() {
    let rows =
        Features::from(uniform(30, 3, 0)).select_rows(&[&Vec::from_iter(0..30)[..], &[4]].concat());
    let with = |shots| gram(Measurement { shots: Some(shots), ..Measurement::default() }, &rows);
    let (exact, rough) = (gram(Measurement::default(), &rows), with(20));
    assert!(mean_gap(&rough, &exact) > 0.02 && mean_gap(&with(1_000_000), &exact) < 1e-3);
    assert!(qmal_linalg::symmetric_eigen(rough.view()).unwrap().values[0] > -1e-10);
    assert!((&rough.row(4) - &rough.row(30)).abs().sum() < 1e-10);
}

#[test]
fn a_measured_value_does_not_depend_on_order_or_neighbours() {
    let (rows, context) = (Features::from(uniform(5, 3, 1)), Context::default());
    for device in [None, Some(Device::quito())] {
        let kernel = measured(Measurement { shots: Some(100), device, ..Measurement::default() });
        let all = kernel.block(&rows, &rows, &context).unwrap();
        assert_close(&all, &all.t().to_owned());
        let one = kernel.block(&rows.select_rows(&[3]), &rows.select_rows(&[1]), &context).unwrap();
        assert_eq!(one[[0, 0]], all[[3, 1]]);
    }
}

#[test]
fn each_mitigation_brings_a_noisy_kernel_nearer_to_the_exact_one() {
    let rows = Features::from(uniform(12, 3, 2));
    let (exact, plain) = (gram(Measurement::default(), &rows), on(Device::manila()));
    let readout = Measurement { mitigate_readout: true, ..plain.clone() };
    let both = Measurement { correct_depolarising: true, ..readout.clone() };
    let gaps =
        [plain, readout, both].map(|measurement| mean_gap(&gram(measurement, &rows), &exact));
    assert!(gaps[0] > 0.1 && gaps[1] < gaps[0] && gaps[2] < 0.02, "{gaps:?}");
}

#[test]
fn the_qsvm_learns_on_a_device_and_refuses_more_features_than_qubits() {
    let (svm, context) = (
        Qsvm::new(measured(Measurement { shots: Some(1024), ..on(Device::quito()) })),
        Context::default(),
    );
    let (svm, data) = (Qsvm { c: Some(8.0), ..svm }, banded(40, 3, 2));
    assert!(accuracy(&svm.fit(&data, &context).unwrap(), &data) >= 0.85);
    let refusal = svm.fit(&banded(10, 6, 2), &context).unwrap_err().to_string();
    assert!(refusal.contains("6 features") && refusal.contains("has 5 qubits"), "{refusal}");
}

#[test]
fn a_kernels_bundle_gives_its_gram_matrix() {
    let rows = Features::from(uniform(4, 3, 3)).select_rows(&[0, 1, 0, 2, 3]);
    let noisy =
        Measurement { mitigate_readout: true, correct_depolarising: true, ..on(Device::quito()) };
    for (measurement, tolerance) in [(Measurement::default(), 1e-4), (noisy, 0.02)] {
        let bundle = Bundle::of_kernel(&measured(measurement.clone()), &rows).unwrap();
        assert_eq!(bundle.manifest.circuits.len(), 10);
        let result = bundle.manifest.finish(&run(&bundle, measurement.device.as_ref())).unwrap();
        let BundleResult::Gram(found) = result else { panic!("{result:?}") };
        assert!(mean_gap(&found, &gram(measurement, &rows)) < tolerance);
    }
}

#[test]
fn a_vqcs_bundle_gives_its_predictions() {
    let (data, context) = (banded(9, 3, 3), Context::default());
    let model = Vqc { iterations: Some(5), ..Vqc::default() }.fit(&data, &context).unwrap();
    for measurement in [Measurement::default(), on(Device::manila())] {
        let model = model.measured_by(measurement.clone()).unwrap();
        let bundle = Bundle::of_vqc(&model, data.features()).unwrap();
        let result = bundle.manifest.finish(&run(&bundle, measurement.device.as_ref())).unwrap();
        let BundleResult::Predictions(found) = result else { panic!("{result:?}") };
        let expected = model.predict(data.features(), &context).unwrap();
        assert!(mean_gap(&found.scores().to_owned(), &expected.scores().to_owned()) < 1e-3);
    }
}

#[test]
fn missing_or_mismatched_counts_are_refused_by_name() {
    let bundle =
        Bundle::of_kernel(&measured(Measurement::default()), &uniform(2, 2, 4).into()).unwrap();
    let good = serde_json::to_value(run(&bundle, None)).unwrap();
    let refusal = |change: &dyn Fn(&mut serde_json::Value)| {
        let mut counts = good.clone();
        change(&mut counts);
        bundle.manifest.finish(&serde_json::from_value(counts).unwrap()).unwrap_err().to_string()
    };
    let without = |counts: &mut serde_json::Value| {
        _ = counts["counts"].as_object_mut().unwrap().remove("kernel-1-0")
    };
    assert!(refusal(&without).contains("`kernel-1-0` is missing"));
    assert!(
        refusal(&|counts| counts["counts"]["other"] = serde_json::json!({}))
            .contains("no circuit `other`")
    );
    assert!(
        refusal(&|counts| counts["counts"]["kernel-0-0"]["000"] = 1.into())
            .contains("outcome `000`")
    );
    assert!(
        refusal(&|counts| counts["counts"]["kernel-1-1"] = serde_json::json!({}))
            .contains("0 shots")
    );
    assert!(refusal(&|counts| counts["id"] = "abc".into()).contains("bundle abc"));
}

#[test]
fn work_resumes_from_a_checkpoint_that_was_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    let (path, data) = (folder.path().join("checkpoint"), banded(30, 12, 2));
    let work = |context: &Context| {
        let kernel = kernel_of(map("zz", "full", 2), 0.1, Method::States);
        let model = Vqc { iterations: Some(12), ..Vqc::default() }.fit(&data, context).unwrap();
        (kernel.gram(data.features(), context).unwrap(), model)
    };
    let resumed = || work(&Context::default().with_checkpoint(Checkpoint::open(&path).unwrap()));
    let expected = work(&Context::default());
    assert_eq!(resumed(), expected);

    // A whole file leaves nothing to compute, and so nothing to add.
    let whole = std::fs::read(&path).unwrap();
    assert!(whole.len() > 30 * 30 * 8 + 12 * 72 * 8);
    for kept in [whole.len(), whole.len() / 2 + 3] {
        std::fs::write(&path, &whole[..kept]).unwrap();
        assert_eq!((resumed(), std::fs::read(&path).unwrap() == whole), (expected.clone(), true));
    }
    std::fs::write(&path, "someone's notes").unwrap();
    assert!(
        Checkpoint::open(&path).is_err() && std::fs::read(&path).unwrap() == b"someone's notes"
    );
}
