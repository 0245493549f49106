//! Linear classifiers: against LIBLINEAR and smartcore.

use ndarray::{Array2, array};
use qmal_core::{Classifier, Context, Dataset, Error, Model, Value};
use qmal_learn::Smartcore;
use qmal_learn::linear::{Linear, LinearSvm, LogLoss, Logistic, Loss, SquaredHinge};
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};

use crate::svm::{assert_close, bands};
use crate::trees::{contract, labelled, mixed, scores, sparse};

fn matches_liblinear<L: Loss>() {
    let file: serde_json::Value =
        serde_json::from_str(include_str!("../reference/linear.json")).unwrap();
    for case in file["cases"].as_array().unwrap() {
        let list = |key: &str| serde_json::from_value::<Vec<f64>>(case[key].clone()).unwrap();
        let rows = |key: &str| serde_json::from_value::<Vec<Vec<f64>>>(case[key].clone()).unwrap();
        let table = Array2::from_shape_vec((60, 7), rows("x").concat()).unwrap();
        let data = Dataset::labelled(table, list("y")).unwrap();
        let data = data.with_weights(list("weights")).unwrap();
        let linear = Linear::<L> { c: case["c"].as_f64(), tolerance: 1e-9, ..Linear::default() };
        for data in [sparse(&data), data] {
            let model = linear.fit(&data, &Context::default()).unwrap();
            for (class, expected) in rows(L::CLASSIFIER).iter().enumerate() {
                assert_close(&model.planes().weights(class).unwrap(), expected, 1e-5);
            }
        }
    }
}

#[test]
fn the_weights_are_liblinears() {
    matches_liblinear::<SquaredHinge>();
    matches_liblinear::<LogLoss>();
}

#[test]
fn logistic_regression_labels_rows_as_smartcores_does() {
    let (data, context) = (bands(400, 2, 1), Context::default());
    // smartcore does not penalise the intercept, which matters little at so large a C.
    let settings = LogisticRegressionParameters::default().with_alpha(1e-4);
    let oracle =
        Smartcore::new("oracle", move |x, y| LogisticRegression::fit(x, y, settings.clone()));
    let theirs = oracle.fit(&data, &context).unwrap().predict(data.features(), &context).unwrap();
    let ours = Logistic { c: Some(1e4), ..Logistic::default() }.fit(&data, &context).unwrap();
    assert_eq!(ours.predict(data.features(), &context).unwrap().labels(), theirs.labels());
}

#[test]
fn a_refit_reaches_the_same_weights_in_fewer_steps() {
    let (data, context) = (bands(2000, 2, 2), Context::default());
    let svm = LinearSvm { tolerance: 1e-6, ..LinearSvm::default() };
    let earlier = svm.fit(&data.select_rows(&Vec::from_iter(0..1950)), &context).unwrap();
    let [cold, warm] =
        [svm.fit(&data, &context), svm.refit(&earlier, &data, &context)].map(Result::unwrap);
    assert_close(&warm.planes().weights(1).unwrap(), &cold.planes().weights(1).unwrap(), 1e-2);
    let [cold, warm] = [cold, warm].map(|model| model.diagnostics().get("solver_steps").cloned());
    assert!(
        matches!((warm, cold), (Some(Value::Count(warm)), Some(Value::Count(cold))) if warm < cold)
    );

    // A model of another width is no place to start.
    let other = svm.fit(&mixed(50, 2, 1), &context).unwrap();
    assert_eq!(svm.refit(&other, &data, &context).unwrap(), svm.fit(&data, &context).unwrap());
}

#[test]
fn an_explanation_sums_to_the_margin() {
    let data = bands(300, 2, 3);
    let model = LinearSvm::default().fit(&data, &Context::default()).unwrap();
    let scores = scores(&model, &data);
    for (row, class) in [(0, 0), (0, 1), (7, 1)] {
        let parts = model.planes().explain(data.features().row(row), class);
        assert!(parts.is_sorted_by(|left, right| left.margin >= right.margin));
        let intercept = model.planes().weights(class).unwrap()[4];
        let margin = intercept + parts.iter().map(|part| part.margin).sum::<f64>();
        assert!((SquaredHinge::score(margin) - scores[[row, class]]).abs() < 1e-12);
    }
}

#[test]
fn threads_change_nothing() {
    let data = bands(80_000, 2, 4);
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Logistic::default().fit(&data, &Context::default()).unwrap())
    };
    assert_eq!(fit(1), fit(3));
}

#[test]
fn awkward_tables_get_an_answer_or_an_error() {
    let (svm, context) = (LinearSvm::default(), Context::default());
    let gap = labelled(array![[0.0], [0.0], [1.0], [1.0]], &[0, 0, 3, 3], 5);
    let found = scores(&svm.fit(&gap, &context).unwrap(), &gap);
    assert!(found[[0, 0]] > 0.5 && found[[2, 3]] > 0.5 && found.column(1).sum() == 0.0);

    let same = labelled(Array2::ones((4, 2)), &[0, 1, 0, 1], 2);
    assert_close(&scores(&svm.fit(&same, &context).unwrap(), &same), &[0.5; 8], 1e-12);

    let huge = labelled(array![[1e300], [-1e300]], &[0, 1], 2);
    assert!(svm.fit(&huge, &context).unwrap_err().to_string().contains("scale them"));
    let free = LinearSvm { c: Some(0.0), ..svm }.fit(&same, &context);
    assert!(matches!(free, Err(Error::InvalidParameter { name: "C", .. })));
}

#[test]
fn it_is_saved_and_stays_sparse_like_the_trees() {
    contract::a_saved_model_is_the_same(&Logistic::default());
    contract::an_altered_file_is_refused_or_harmless(&LinearSvm::default());
    contract::a_wide_table_stays_sparse(&LinearSvm::default());
}
