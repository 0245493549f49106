//! Feature maps that are any circuit.

use std::f64::consts::PI;

use ndarray::{Array2, aview1};
use qmal_core::{Classifier, Context, Dataset, Features, MemoryBudget, Model};
use qmal_learn::svm::{Rbf, Svm};
use qmal_quantum::{
    Alignable, Aligned, Alignment, Ansatz, AnyKernel, Bundle, BundleCounts, BundleResult,
    FeatureMap, FidelityKernel, Kernel, Measurement, Method, ProjectedKernel, Vqc, VqcModel,
    target_alignment,
};
use qmal_sim::device::Device;
use qmal_sim::{Expression, Simulator, Template, qasm};

use crate::{
    accuracy, assert_close, banded, kernel_of, matrix, on_threads, read, reference, uniform,
};

fn gram(kernel: &impl Kernel, rows: &Features) -> Array2<f64> {
    kernel.gram(rows, &Context::default()).unwrap()
}

fn gap(found: &Array2<f64>, expected: &Array2<f64>) -> f64 {
    (found - expected).fold(0.0, |most, gap| gap.abs().max(most))
}

fn program(qubits: usize, gates: &str) -> FeatureMap {
    format!("include \"qelib1.inc\"; qreg q[{qubits}]; {gates}").parse().unwrap()
}

/// Two qubits for three features, with weights that enter in several ways.
fn own() -> FeatureMap {
    let gates =
        "ry(w[0] * x[0]) q[0]; rx(x[1] + w[1]) q[1]; cry(sin(w[0] * x[2]) * w[2]) q[0], q[1];
        u3(x[2], w[1], 0.3) q[0];";
    program(2, gates)
}

#[test]
fn a_circuit_that_spells_out_the_zz_map_equals_it() {
    let x = Expression::feature;
    let spelled = Template::build(6, |circuit, angle| {
        for _ in 0..2 {
            for qubit in 0..6 {
                circuit.h(qubit).p(2.0 * angle(x(qubit)), qubit);
            }
            for (a, b) in (0..5).zip(1..) {
                circuit.cx(a, b).p(angle(2.0 * (PI - x(a)) * (PI - x(b))), b).cx(a, b);
            }
        }
    });
    let (maps, rows) = ([spelled.unwrap().into(), FeatureMap::default()], uniform(20, 6, 1).into());
    let [ours, built_in] = maps.each_ref().map(|map| {
        let (map, context) = (map.clone(), Context::default());
        let projected = ProjectedKernel { map: map.clone(), ..Default::default() };
        let vqc = Vqc { map: map.clone(), ..Vqc::default() };
        [
            gram(&kernel_of(map.clone(), 0.7, Method::Automatic), &rows),
            gram(&FidelityKernel { map, ..Default::default() }, &rows),
            gram(&projected.resolve(&rows), &rows),
            vqc.probabilities(&rows, 2, &[0.3; 36], &context).unwrap(),
        ]
    });
    ours.iter().zip(&built_in).for_each(|(ours, theirs)| assert!(gap(ours, theirs) < 1e-12));
    let [ours, built_in] = maps.map(|map| map.state(&[0.4; 6], MemoryBudget::default()).unwrap());
    assert!(ours.amplitudes().zip(built_in.amplitudes()).all(|(a, b)| (a - b).norm() < 1e-12));
}

#[test]
fn the_halves_and_matrix_products_give_the_statevectors_values_and_reach_further() {
    let (rows, context) = (Features::from(uniform(150, 9, 2)), Context::default());
    let others = Features::from(uniform(70, 9, 3));
    let names = ["angle", "iqp", "hardware-efficient", "reuploading"];
    let by_halves = names.map(|name| (name, Method::Halves));
    for (name, method) in by_halves.into_iter().chain([("iqp", Method::Mps), ("Y,XZ", Method::Mps)])
    {
        let map = FeatureMap { repetitions: 3, ..name.parse().unwrap() };
        let [halves, states] = [method, Method::States].map(|it| kernel_of(map.clone(), 0.6, it));
        assert_close(&gram(&halves, &rows), &gram(&states, &rows));
        let block = |kernel: &FidelityKernel| kernel.block(&others, &rows, &context).unwrap();
        assert_close(&block(&halves), &block(&states));
        assert_eq!(on_threads(1, || block(&halves)), on_threads(3, || block(&halves)));
    }
    let (wide, small) = (uniform(3, 30, 4), context.with_budget(MemoryBudget::bytes(64 << 20)));
    let found = kernel_of("angle".parse().unwrap(), 0.5, Method::Automatic)
        .gram(&wide.clone().into(), &small);
    let expected = (&wide.row(0) - &wide.row(1)).mapv(|gap| (gap / 4.0).cos().powi(2)).product();
    assert!((found.unwrap()[[0, 1]] - expected).abs() < 1e-12);
}

/// Its gates join neighbours only, and none of its qubits is in a state of its own.
fn own_line(qubits: usize) -> FeatureMap {
    let template = qmal_sim::Template::build(qubits, |circuit, angle| {
        let x = qmal_sim::Expression::feature;
        (0..qubits).for_each(|at| _ = circuit.sx(at).u(angle(x(at)), 0.3, 0.0, at));
        for start in [1, 2] {
            (start..qubits)
                .step_by(2)
                .for_each(|at| _ = circuit.cry(angle(x(at) * x(at - 1)), at - 1, at));
        }
    });
    template.unwrap().into()
}

#[test]
fn an_own_map_between_neighbours_runs_at_any_width() {
    // Past the sixth feature all rows are equal, so all further qubits are alike in every state.
    let (mut wide, context) = (ndarray::Array2::from_elem((5, 100), 0.4), Context::default());
    wide.slice_mut(ndarray::s![.., ..6]).assign(&uniform(5, 6, 1));
    let [narrow, wide] =
        [10, 100].map(|width| Features::from(wide.slice(ndarray::s![.., ..width]).to_owned()));
    let expected = gram(&kernel_of(own_line(10), 0.7, Method::States), &narrow);
    assert_close(&gram(&kernel_of(own_line(100), 0.7, Method::Automatic), &wide), &expected);

    let projected = |rows: &Features| {
        let (map, scale, gamma) = (own_line(rows.ncols()), Some(0.7), Some(1.0));
        let kernel = qmal_quantum::ProjectedKernel { map, scale, gamma, ..Default::default() };
        kernel.gram(rows, &context).unwrap()
    };
    assert_close(&projected(&wide), &projected(&narrow));

    let probabilities = |rows: &Features, method| {
        let ansatz = Ansatz { layers: 1, ..Ansatz::default() };
        let weights = vec![0.2; ansatz.weight_count(rows.ncols())];
        let vqc =
            Vqc { map: own_line(rows.ncols()), ansatz, method, scale: Some(0.7), ..Vqc::default() };
        vqc.probabilities(rows, 2, &weights, &context).unwrap()
    };
    assert_close(&probabilities(&narrow, Method::Chain), &probabilities(&narrow, Method::States));
    assert_eq!(probabilities(&wide, Method::Automatic).dim(), (5, 2));
}

#[test]
fn the_reuploading_classifiers_loss_and_gradient_match_pennylane() {
    let known = reference("circuit_maps");
    let data =
        Dataset::labelled(matrix(&known["rows"]), read::<Vec<usize>>(&known["labels"])).unwrap();
    let (case, context) = (&known["reuploading"], Context::default());
    for method in [Method::States, Method::Chain] {
        let (map, ansatz) =
            ("reuploading".parse().unwrap(), Ansatz { layers: 1, ..Ansatz::default() });
        let vqc = Vqc { map, ansatz, method, scale: Some(1.0), ..Vqc::default() };
        let weights: Vec<f64> = read(&case["weights"]);
        let (loss, gradient) = vqc.loss_and_gradient(&data, &weights, &context).unwrap();
        assert!((loss - read::<f64>(&case["loss"])).abs() < 1e-12);
        let expected: Vec<f64> = read(&case["gradient"]);
        assert!((&aview1(&gradient) - &aview1(&expected)).iter().all(|gap| gap.abs() < 1e-12));
    }
}

#[test]
fn a_maps_weights_have_their_gradient_exactly_from_shots_and_on_a_device() {
    let (data, context) = (banded(9, 3, 3), Context::default());
    let weights = uniform(1, 3 * (3 + 12), 5).into_raw_vec_and_offset().0;
    let exact = Vqc { map: own(), scale: Some(0.8), ..Vqc::default() };
    let measured = |shots, device| Vqc {
        measurement: Measurement { shots, device, ..Measurement::default() },
        ..exact.clone()
    };
    let noisy = measured(None, Some(Device::manila()));
    for (vqc, smooth, tolerance) in [
        (&exact, &exact, 1e-7),
        (&measured(Some(1 << 36), None), &exact, 1e-3),
        (&noisy, &noisy, 1e-2),
    ] {
        let gradient = vqc.loss_and_gradient(&data, &weights, &context).unwrap().1;
        for at in [0, 1, 2, 7, 15, 32, 44] {
            let loss = |by: f64| {
                let mut moved = weights.clone();
                moved[at] += by;
                smooth.loss_and_gradient(&data, &moved, &context).unwrap().0
            };
            let slope = (loss(1e-5) - loss(-1e-5)) / 2e-5;
            assert!((gradient[at] - slope).abs() < tolerance, "{at}: {} for {slope}", gradient[at]);
        }
    }
}

#[test]
fn reuploading_learns_past_64_qubits_and_is_saved() {
    let (data, context) = (banded(60, 70, 2), Context::default());
    let ansatz = Ansatz { layers: 0, ..Ansatz::default() };
    let vqc =
        Vqc { map: "reuploading".parse().unwrap(), ansatz, iterations: Some(30), ..Vqc::default() };
    let stored = serde_json::to_string(&vqc.fit(&data, &context).unwrap()).unwrap();
    assert!(accuracy(&serde_json::from_str::<VqcModel>(&stored).unwrap(), &data) > 0.95);
}

#[test]
fn an_own_circuit_runs_on_a_device_and_in_bundles() {
    let (data, context) = (banded(4, 3, 2), Context::default());
    let finish = |bundle: Bundle| {
        let mut counts = BundleCounts::new(&bundle.manifest);
        for (name, text) in bundle.circuits().map(Result::unwrap) {
            let circuit = qasm::parse(&text).unwrap();
            counts.insert(name, &Simulator::default().sample(&circuit, &[], 200_000).unwrap());
        }
        match bundle.manifest.finish(&counts).unwrap() {
            BundleResult::Gram(gram) => gram,
            BundleResult::Predictions(said) => said.scores().to_owned(),
        }
    };
    let kernel = kernel_of(own(), 1.0, Method::Automatic);
    let exact = gram(&kernel, data.features());
    assert!(gap(&finish(Bundle::of_kernel(&kernel, data.features()).unwrap()), &exact) < 0.01);
    let measurement = Measurement { device: Some(Device::manila()), ..Measurement::default() };
    let noisy = gram(&FidelityKernel { measurement, ..kernel }, data.features());
    assert!((0.01..0.2).contains(&gap(&noisy, &exact)));

    let vqc = Vqc { map: own(), trained_head: false, iterations: Some(5), ..Vqc::default() };
    let model = vqc.fit(&data, &context).unwrap();
    let said = model.predict(data.features(), &context).unwrap().scores().to_owned();
    assert!(gap(&finish(Bundle::of_vqc(&model, data.features()).unwrap()), &said) < 0.01);
}

#[test]
fn a_control_has_product_states() {
    for map in ["iqp", "hardware-efficient", "reuploading"]
        .map(|name| name.parse().unwrap())
        .into_iter()
        .chain([own()])
    {
        let lengths = |map: FeatureMap| {
            let kernel = ProjectedKernel { map, scale: Some(1.0), ..Default::default() };
            let qubits = kernel
                .projections(&ndarray::array![[1.0, 1.3, 0.8]].into(), &Context::default())
                .unwrap();
            qubits.stored_values().chunks(3).map(|it| aview1(it).pow2().sum()).product::<f64>()
        };
        assert!(lengths(map.clone()) < 0.9999 && lengths(map.without_entanglement()) > 1.0 - 1e-12);
    }
    for map in ["angle".parse().unwrap(), program(1, "rx(x[0]) q[0];")] {
        assert_eq!(map.without_entanglement(), map);
    }
}

#[test]
fn a_map_that_does_not_suit_the_rows_says_why() {
    let refusal = |map, width| {
        let rows = (uniform(4, width, 7) + 1.0).into();
        kernel_of(map, 1.0, Method::Automatic)
            .gram(&rows, &Context::default())
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(own(), 2).contains("too few") && refusal(own(), 4).contains("reads 3"));
    let arcsine = program(1, "ry(asin(x[0])) q[0];");
    assert!(refusal(arcsine.clone(), 1).contains("asin(x[0]) is NaN at x[0] = 1."));
    assert!(
        "qreg q[1]; U(w[0], 0, 0) q;"
            .parse::<FeatureMap>()
            .unwrap_err()
            .to_string()
            .contains("x[0]")
    );

    // An open scale keeps to where the angles have values, and to where they still change.
    let rows = uniform(30, 1, 8).into();
    for map in [arcsine, program(1, "ry(atan(x[0])) q[0];")] {
        for kernel in (FidelityKernel { map, ..Default::default() }).candidates(&rows) {
            assert!(kernel.scale < Some(100.0) && gram(&kernel, &rows)[[0, 1]] < 1.0, "{kernel:?}");
        }
    }
}

#[test]
fn alignment_finds_the_telling_feature_in_every_kernel() {
    let (data, context) = (banded(60, 3, 2), Context::default());
    let with = |map: FeatureMap| FidelityKernel { map, ..Default::default() }.into();
    let kernels: [AnyKernel; 4] = [
        Rbf::default().into(),
        ProjectedKernel::default().into(),
        with("reuploading".parse().unwrap()),
        with(own()),
    ];
    for plain in kernels.map(|kernel| kernel.resolve(data.features())) {
        let trained = Alignment::default().train(&plain, &data, &context).unwrap();
        let [before, after] = [&plain, &trained].map(|kernel| {
            target_alignment(gram(kernel, data.features()).view(), data.labels()).unwrap()
        });
        assert!(after > before + 0.03, "{plain:?}: {before} to {after}");
        if let Some(AnyKernel::Fidelity(kernel)) = trained.any_kernel() {
            assert_ne!(kernel.map.circuit.unwrap().weights[0], 1.0);
        }
    }
    let svm = Svm::new(AnyKernel::from(qmal_quantum::AmplitudeKernel));
    assert!(Aligned { alignment: Alignment::default(), svm }.fit(&data, &context).is_err());
}

#[test]
fn the_chain_follows_links_that_run_backwards() {
    let (data, weights) = (banded(4, 12, 2), uniform(1, 12 * 14, 9).into_raw_vec_and_offset().0);
    let ansatz = Ansatz { links: qmal_quantum::Links::ReverseLinear, ..Ansatz::default() };
    let vqc = Vqc { map: "reuploading".parse().unwrap(), ansatz, ..Vqc::default() };
    let [chain, states] = [Method::Chain, Method::States].map(|method| {
        Vqc { method, ..vqc.clone() }
            .loss_and_gradient(&data, &weights, &Context::default())
            .unwrap()
            .1
    });
    assert!(chain.iter().zip(states).all(|(ours, theirs)| (ours - theirs).abs() < 1e-12));
}
