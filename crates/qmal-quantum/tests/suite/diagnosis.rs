//! The projected kernel, alignment, the diagnosis, and the artificial data.

use ndarray::{Array2, array};
use qmal_core::{Classifier, Context, Features, MemoryBudget};
use qmal_learn::svm::{Rbf, Svm};
use qmal_quantum::{
    AlignedQsvm, Alignment, ArtificialData, Diagnosis, FeatureMap, FidelityKernel, Kernel, Method,
    ProjectedKernel, Qsvm, geometric_difference, target_alignment,
};
use qmal_sim::Complex64;

use crate::{accuracy, assert_close, banded, kernel_of, map, uniform};

#[test]
fn the_projected_kernel_compares_reduced_density_matrices() {
    for map in [
        map("zz", "linear", 2),
        map("zz", "circular", 1),
        map("zz", "full", 2),
        map("Z,YY", "linear", 2),
    ] {
        let (rows, qubits) = (uniform(4, 8, 3), 8);
        let reduced = |row: usize| {
            let state =
                map.state(&(&rows.row(row) * 0.4).to_vec(), MemoryBudget::default()).unwrap();
            let amplitudes: Vec<_> = state.amplitudes().collect();
            Array2::from_shape_fn((qubits, 4), |(qubit, entry)| {
                let rest = (0..1 << qubits).filter(|index| index >> qubit & 1 == 0);
                let at = |index: usize, bit: usize| amplitudes[index | bit << qubit];
                rest.map(|index| at(index, entry / 2) * at(index, entry % 2).conj())
                    .sum::<Complex64>()
            })
        };
        let distance = |(a, b)| (reduced(a) - reduced(b)).mapv(|entry| entry.norm_sqr()).sum();
        let expected = (Array2::from_shape_fn((4, 4), distance) * -0.7).exp();
        let kernel = ProjectedKernel {
            map: map.clone(),
            scale: Some(0.4),
            gamma: Some(0.7),
            ..Default::default()
        };
        assert_close(&kernel.gram(&rows.clone().into(), &Context::default()).unwrap(), &expected);
    }
}

#[test]
fn the_projected_kernel_recalls_only_the_same_rows_at_the_same_scale() {
    let first = ProjectedKernel { scale: Some(0.4), gamma: Some(0.7), ..Default::default() };
    let second = ProjectedKernel { scale: Some(0.2), ..first.clone() };
    for (kernel, seed) in [(&first, 1), (&first, 1), (&first, 2), (&second, 2)] {
        let (rows, context) = (uniform(5, 9, seed).into(), Context::default());
        let block = kernel.block(&rows, &rows, &context).unwrap();
        assert_eq!(block, kernel.gram(&rows, &context).unwrap());
    }
}

#[test]
fn the_projected_svm_learns_on_100_qubits_within_any_budget() {
    let (data, svm) =
        (banded(200, 100, 2), Svm { c: Some(8.0), ..Svm::new(ProjectedKernel::default()) });
    assert_eq!(
        svm.candidates(&data).len(),
        Svm { c: Some(8.0), ..Svm::new(Rbf::default()) }.candidates(&data).len()
    );
    assert!(accuracy(&svm.fit(&data, &Context::default()).unwrap(), &data) > 0.95);
}

#[test]
fn alignment_is_one_for_the_ideal_kernel_and_training_raises_it() {
    let ideal = array![[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    assert!((target_alignment(ideal.view(), &["a", "a", "b"]).unwrap() - 1.0).abs() < 1e-12);
    assert_eq!(target_alignment(Array2::ones((3, 3)).view(), &[0, 0, 1]).unwrap(), 0.0);

    let (data, context) = (banded(80, 5, 2), Context::default());
    let plain = FidelityKernel::default().resolve(data.features());
    let trained = Alignment::default().train(&plain, &data, &context).unwrap();
    let [before, after] = [&plain, &trained].map(|kernel| {
        target_alignment(kernel.gram(data.features(), &context).unwrap().view(), data.labels())
            .unwrap()
    });
    assert!(after > before + 0.2, "{before} to {after}");
    let model = AlignedQsvm::default().fit(&data, &context).unwrap();
    assert!(model.kernel().map.feature_scales.len() == 5 && accuracy(&model, &data) > 0.9);
}

#[test]
fn the_geometric_difference_has_its_value_on_two_rows() {
    // The classical kernel's eigenvalues are 1.9 and 0.1, and the quantum one is the identity.
    let (quantum, classical) = (Array2::eye(2), array![[1.0, 0.9], [0.9, 1.0]]);
    let found = geometric_difference(quantum.view(), (classical * 3.0).view(), 0.15).unwrap();
    assert!((found - 2.0).abs() < 1e-12);
}

#[test]
fn a_concentrated_kernel_needs_more_shots() {
    let (data, context) = (banded(40, 14, 2), Context::default());
    let [tuned, concentrated] = [0.1, 3.0].map(|scale| {
        let kernel = kernel_of(FeatureMap::default(), scale, Method::Automatic);
        Diagnosis::new(kernel.gram(data.features(), &context).unwrap().view(), &data, &context)
            .unwrap()
    });
    assert!(tuned.median > 0.1 && concentrated.median < 1e-3);
    assert!(concentrated.shots_to_resolve > 20.0 * tuned.shots_to_resolve);
    assert!(tuned.negative_share.abs() < 1e-9);
}

#[test]
fn the_qsvm_is_perfect_on_the_artificial_data_and_the_rbf_svm_is_not() {
    for seed in 0..5 {
        let context = Context::default().with_seed(seed);
        let data = ArtificialData::default().generate(&context).unwrap();
        let [training, test] =
            [0..200, 200..400].map(|rows| data.select_rows(&Vec::from_iter(rows)));
        let kernel = kernel_of(FeatureMap::default(), 1.0, Method::Automatic);
        let quantum =
            Qsvm { c: Some(128.0), ..Qsvm::new(kernel) }.fit(&training, &context).unwrap();
        assert_eq!(accuracy(&quantum, &test), 1.0);
        let classical = Svm::new(Rbf::default()).candidates(&training).into_iter();
        let scores = classical.map(|svm| accuracy(&svm.fit(&training, &context).unwrap(), &test));
        assert!(scores.fold(0.0, f64::max) < 1.0);
    }
}

#[test]
fn a_block_needs_a_scale() {
    let rows = Features::from(uniform(3, 2, 0));
    assert!(FidelityKernel::default().block(&rows, &rows, &Context::default()).is_err());
}
