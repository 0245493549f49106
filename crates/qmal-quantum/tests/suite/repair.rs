use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array2, array};
use qmal_core::{Context, Error, Features, MemoryBudget};
use qmal_quantum::{FidelityKernel, Kernel, Measurement, nearest_positive_semidefinite_with};
use qmal_runtime::Observer;

use crate::uniform;

fn symmetric(size: usize) -> Array2<f64> {
    let half = uniform(size, size, size as u64);
    &half + &half.t()
}

#[test]
fn the_repair_sets_the_negative_eigenvalues_to_zero() {
    let few = uniform(70, 3, 1);
    let mut cases = Vec::from([1, 2, 3, 49, 150].map(symmetric));
    cases.extend([
        few.dot(&few.t()),
        -few.dot(&few.t()),
        Array2::ones((60, 60)) - Array2::<f64>::eye(60),
        Array2::from_diag(&array![2.0, 0.0, -1.0, 1e-9, -1e-9]),
        Array2::zeros((4, 4)),
        symmetric(9) * 1e200,
        symmetric(9) * 1e-200,
    ]);
    for matrix in cases {
        let unit = matrix.fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let eigen = qmal_linalg::symmetric_eigen((&matrix / unit).view()).unwrap();
        let kept = &eigen.vectors * &eigen.values.mapv(|value| value.max(0.0));
        let found = nearest_positive_semidefinite_with(matrix.view(), &Context::default()).unwrap();
        let gaps = &found / unit - kept.dot(&eigen.vectors.t());
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-12), "{matrix}");
        assert_eq!(found, found.t());
    }
}

#[test]
fn the_repair_refuses_what_is_no_gram_matrix_or_does_not_fit() {
    let context = Context::default().with_budget(MemoryBudget::bytes(1000));
    let repair = |matrix: Array2<f64>| nearest_positive_semidefinite_with(matrix.view(), &context);
    assert!(repair(Array2::zeros((0, 0))).unwrap().is_empty());
    for matrix in [Array2::zeros((2, 3)), array![[f64::NAN]], symmetric(20)] {
        assert!(repair(matrix).is_err());
    }
}

/// Counts how often it is asked, and cancels from some time on.
struct CancelsAfter(usize, Arc<AtomicUsize>);

impl Observer for CancelsAfter {
    fn is_cancelled(&self) -> bool {
        self.1.fetch_add(1, Ordering::Relaxed) >= self.0
    }
}

#[test]
fn the_repair_can_be_cancelled_from_start_to_end() {
    let measurement = Measurement { shots: Some(10), ..Measurement::default() };
    let kernel = FidelityKernel { scale: Some(0.5), measurement, ..FidelityKernel::default() };
    let rows = Features::from(uniform(130, 2, 0));
    let run = |patience| {
        let asked = Arc::new(AtomicUsize::new(0));
        let context = Context::default().with_observer(CancelsAfter(patience, asked.clone()));
        (kernel.gram(&rows, &context), asked.load(Ordering::Relaxed))
    };
    let questions = run(usize::MAX).1;
    assert!(questions > 4 * rows.nrows());
    for patience in (1..=8).map(|eighth| eighth * questions / 8 - 1) {
        let (result, asked) = run(patience);
        assert!(matches!(result, Err(Error::Cancelled(_))));
        assert!(asked <= patience + 1 + rayon::current_num_threads());
    }
}
