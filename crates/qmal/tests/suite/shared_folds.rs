//! Tuning computes a costly kernel once for all folds.

use std::sync::{Arc, Mutex};

use ndarray::Array2;
use qmal::Pipeline;
use qmal::core::split::Split;
use qmal::core::{Classifier, Context, Dataset, Features, Model, Result, predict_each_fold};
use qmal::learn::svm::{Kernel, LsSvm, Rbf, Svm};
use qmal::quantum::{FidelityKernel, Qsvm};

/// An RBF kernel that records the rows and the width of each Gram matrix.
#[derive(Clone, Debug, Default)]
struct Watched(Rbf, Arc<Mutex<Vec<(usize, usize)>>>);

impl PartialEq for Watched {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Kernel for Watched {
    fn svm_name(&self) -> String {
        "watched".into()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.0.block(left, right, context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.1.lock().unwrap().push((rows.nrows(), rows.ncols()));
        self.0.gram(rows, context)
    }

    fn is_worth_sharing(&self) -> bool {
        true
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        self.0.candidates(rows).into_iter().map(|rbf| Self(rbf, self.1.clone())).collect()
    }
}

/// Distinct rows whose class is in column 0. Column 7 varies in one row, and column 8 in none.
fn table() -> Dataset {
    let cell = |(row, column): (usize, usize)| match column {
        7 => f64::from(row == 5),
        8 => 3.0,
        _ => (row >> column & 1) as f64,
    };
    Dataset::labelled(Array2::from_shape_fn((100, 9), cell), (0..100).map(|row| row % 2)).unwrap()
}

#[test]
fn folds_share_a_gram_matrix_unless_their_columns_may_depend_on_labels() {
    for (select, expected) in [("all", 7 + 1), ("tree:1", 7 + 1), ("pca:3", 7 * 5 + 1)] {
        let (kernel, data, context) = (Watched::default(), table(), Context::default());
        let pipeline = Pipeline::new(Svm::new(kernel.clone())).select(select.parse().unwrap());
        let model = pipeline.fit(&data, &context).unwrap();
        let grams = kernel.1.lock().unwrap().clone();
        assert_eq!(grams.len(), expected, "{select}");
        if select == "all" {
            assert!(grams.iter().all(|&gram| gram == (100, 8)));
            assert_eq!(model.predict(data.features(), &context).unwrap().labels(), data.labels());
        }
    }
}

#[test]
fn a_shared_gram_matrix_changes_no_prediction() {
    fn check<C: Classifier>(classifier: C) {
        let (data, context) = (crate::small_table(60, 3), Context::default());
        let data = data.select_rows(&Vec::from_iter((0..75).map(|row| row % 60)));
        let folds = [0, 1].map(|fold| Split::by(75, |row| row % 4 == fold));
        let candidates = classifier.candidates(&data);
        let shared = C::predict_folds(&candidates, &data, &folds, &context).unwrap().concat();
        let apart = predict_each_fold(&candidates, &data, &folds, &context).unwrap().concat();
        assert!(classifier.shares_folds() && shared.len() == 2 * 35);
        for (shared, apart) in shared.iter().zip(apart) {
            assert!((&shared.scores() - &apart.scores()).iter().all(|gap| gap.abs() < 1e-2));
        }
    }
    check(Qsvm::default());
    check(Qsvm { landmarks: Some(30), ..Qsvm::default() });
    check(LsSvm::new(FidelityKernel::default()));
    assert!(!Svm::new(Rbf::default()).shares_folds());
}
