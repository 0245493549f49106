//! Nyström's approximation.

use qmal_core::{Classifier, Context, Error, MemoryBudget, Model};
use qmal_learn::linear::LinearSvm;
use qmal_learn::svm::{Polynomial, Rbf, Svm, SvmModel};

use super::{assert_close, bands};
use crate::trees::{accuracy, scores};

fn on_landmarks(count: usize) -> Svm<Rbf> {
    Svm { c: Some(8.0), landmarks: Some(count), ..Svm::new(Rbf::default()) }
}

#[test]
fn with_the_inner_product_it_is_the_linear_svm() {
    let (data, context) = (bands(300, 2, 1), Context::default());
    let svm = Svm { landmarks: Some(10), ..Svm::new(Polynomial::LINEAR) };
    let linear = LinearSvm::default().fit(&data, &context).unwrap();
    assert_close(&scores(&svm.fit(&data, &context).unwrap(), &data), &scores(&linear, &data), 1e-3);
}

#[test]
fn a_few_landmarks_nearly_match_the_exact_machine_and_are_all_that_is_saved() {
    let context = Context::default();
    for classes in [2, 4] {
        let (data, test) = (bands(1500, classes, 2), bands(1000, classes, 3));
        let exact = Svm { landmarks: None, ..on_landmarks(0) }.fit(&data, &context).unwrap();
        let model = on_landmarks(40).fit(&data, &context).unwrap();
        assert!(accuracy(&model, &test) > accuracy(&exact, &test) - 0.02);
        assert_eq!(model.support_vectors().nrows(), 40);

        let saved: SvmModel<Rbf> =
            serde_json::from_value(serde_json::to_value(&model).unwrap()).unwrap();
        assert_eq!(scores(&saved, &test), scores(&model, &test));
        assert_eq!(saved.diagnostics().get("landmarks"), Some(&40_usize.into()));
    }
}

#[test]
fn a_grid_agrees_with_plain_fits() {
    let (data, context) = (bands(200, 3, 4), Context::default());
    let grid = [0.5, 8.0].map(|c| Svm { c: Some(c), ..on_landmarks(999) });
    let shared = Svm::predict_grid(&grid, &data, data.features(), &context).unwrap();
    for (svm, shared) in grid.iter().zip(shared) {
        assert_close(&scores(&svm.fit(&data, &context).unwrap(), &data), shared.scores(), 0.02);
    }
}

#[test]
fn no_landmark_and_too_many_are_refused() {
    let (data, context) =
        (bands(3000, 2, 5), Context::default().with_budget(MemoryBudget::bytes(16 << 20)));
    assert!(matches!(on_landmarks(0).fit(&data, &context), Err(Error::InvalidParameter { .. })));
    assert!(matches!(on_landmarks(usize::MAX).fit(&data, &context), Err(Error::OverBudget(_))));
}
