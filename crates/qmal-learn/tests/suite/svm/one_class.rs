//! The one-class machine.

use ndarray::Array2;
use qmal_core::{Classifier, Context, Dataset, MemoryBudget, Model};
use qmal_learn::svm::{OneClassModel, OneClassSvm, Rbf, Smo};
use serde::Deserialize;

use super::{assert_close, uniform};

#[derive(Deserialize)]
struct Case {
    nu: f64,
    gamma: f64,
    x: Vec<Vec<f64>>,
    weights: Vec<f64>,
    queries: Vec<Vec<f64>>,
    values: Vec<f64>,
}

fn matrix(rows: &[Vec<f64>]) -> Array2<f64> {
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

#[test]
fn decision_values_match_libsvm() {
    let text = include_str!("../../reference/one_class.json");
    let (document, context) = (text.parse::<serde_json::Value>().unwrap(), Context::default());
    for case in Vec::<Case>::deserialize(&document["cases"]).unwrap() {
        let data = Dataset::new(matrix(&case.x)).with_weights(case.weights).unwrap();
        let solver = Smo { tolerance: 1e-10, ..Smo::default() };
        let svm = OneClassSvm { kernel: Rbf { gamma: Some(case.gamma) }, nu: case.nu, solver };
        let stored = serde_json::to_string(&svm.fit(&data, &context).unwrap()).unwrap();
        let model: OneClassModel<Rbf> = serde_json::from_str(&stored).unwrap();
        let queries = matrix(&case.queries).into();
        assert_close(&model.decision_values(&queries, &context).unwrap(), &case.values, 1e-5);
        let expected =
            Vec::from_iter(case.values.iter().map(|&value| Some(usize::from(value < 0.0))));
        assert_eq!(model.predict(&queries, &context).unwrap().labels(), expected);
    }
}

#[test]
fn at_most_nu_of_the_training_rows_are_flagged_even_if_they_repeat() {
    let context = Context::default().with_budget(MemoryBudget::bytes(8 << 20));
    for (rows, least) in [(uniform(3000, 3, 1), 0.09), (uniform(3000, 4, 2).mapv(f64::round), 0.0)]
    {
        let (data, svm) =
            (Dataset::new(rows), OneClassSvm { nu: 0.1, ..OneClassSvm::<Rbf>::default() });
        let said = svm.fit(&data, &context).unwrap().predict(data.features(), &context).unwrap();
        let share = said.labels().iter().flatten().sum::<usize>() as f64 / 3000.0;
        assert!((least..=0.1).contains(&share), "{share}");
    }
}

#[test]
fn malware_is_left_out_and_cannot_stand_in_for_goodware() {
    let (rows, context) = (uniform(40, 2, 3), Context::default());
    let fit = |data: &Dataset| OneClassSvm::<Rbf>::default().fit(data, &context);
    let both = Dataset::labelled(rows.clone(), (0..40).map(|row| row / 30)).unwrap();
    let goodware = both.features().select_rows(&Vec::from_iter(0..30));
    assert_eq!(fit(&both).unwrap(), fit(&Dataset::new(goodware)).unwrap());

    for name in ["malware", "Malicious", "1", "S"] {
        let refusal = fit(&Dataset::labelled(rows.clone(), [name; 40]).unwrap()).unwrap_err();
        assert!(refusal.to_string().contains("which means malware"), "{refusal}");
    }
    let three = Dataset::labelled(rows, (0..40).map(|row| row % 3)).unwrap();
    assert!(fit(&three).unwrap_err().to_string().contains("3 classes"));
    assert!(OneClassSvm { nu: 1.0, ..OneClassSvm::<Rbf>::default() }.fit(&both, &context).is_err());
}
