use qmal_core::{Classifier, Context, Dataset, Features, Model};
use qmal_learn::svm::Smo;
use qmal_quantum::{Kernel, Method, Qsvm, QsvmModel};

use crate::{assert_close, kernel_of, matrix, read, reference, reference_map, uniform};

#[test]
fn kernels_and_margins_match_the_reference() {
    let (case, context) = (reference("svm"), Context::default());
    let [train, test] = ["x_train", "x_test"].map(|name| Features::from(matrix(&case[name])));
    let labels = read::<Vec<i32>>(&case["y_train"]).into_iter().map(|label| i32::from(label > 0));
    let data = Dataset::labelled(train.clone(), labels).unwrap();
    for method in [Method::Chain, Method::States] {
        let kernel = kernel_of(reference_map(&case["feature_map"]), 1.0, method);
        assert_close(&kernel.gram(&train, &context).unwrap(), &matrix(&case["gram_train"]));
        assert_close(&kernel.block(&test, &train, &context).unwrap(), &matrix(&case["gram_test"]));

        let (fit, solver) = (&case["svc"][0], Smo { tolerance: 1e-9, ..Smo::default() });
        let svm = Qsvm { c: read(&fit["C"]), solver, ..Qsvm::new(kernel) };
        let margins = svm.fit(&data, &context).unwrap().margins(&test, &context).unwrap();
        let expected: Vec<f64> = read(&fit["polished"]["decision_test"]);
        assert_eq!(margins.len(), expected.len());
        assert!(
            margins.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6)
        );
    }
}

#[test]
fn a_saved_model_predicts_the_same_and_an_altered_one_is_refused() {
    let (rows, context) = (uniform(60, 40, 1), Context::default());
    let data = Dataset::labelled(rows, (0..60).map(|row| row % 3)).unwrap();
    let model = Qsvm::default().fit(&data, &context).unwrap();
    let saved = serde_json::to_value(&model).unwrap();
    let (loaded, queries): (QsvmModel, _) = (read(&saved), uniform(9, 40, 2).into());
    let predict = |model: &QsvmModel| model.predict(&queries, &context).unwrap();
    assert_eq!(predict(&loaded), predict(&model));

    for (place, value) in [
        ("/kernel/scale", "null"),
        ("/kernel/scale", "-1"),
        ("/kernel/map/repetitions", "1000000"),
        ("/kernel/map/alpha", "0"),
        ("/kernel/map/paulis", "\"ZQ\""),
    ] {
        let mut altered = saved.clone();
        *altered.pointer_mut(place).unwrap() = value.parse().unwrap();
        assert!(serde_json::from_value::<QsvmModel>(altered).is_err(), "{place}");
    }
}
