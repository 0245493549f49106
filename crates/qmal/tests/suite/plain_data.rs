//! Public serde types come back whole from a format without names, and choices from their text.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use ndarray::array;
use qmal::core::{Choice, Column, Context, Features};
use qmal::features::{Resampling, Scaler, Selector};
use qmal::learn::linear::{LinearSvm, Logistic};
use qmal::learn::neighbours::Knn;
use qmal::learn::svm::{ClassWeights, LsSvm, Polynomial, Svm};
use qmal::learn::trees::{BoostedTrees, DecisionTree, RandomForest};
use qmal::quantum::{
    AnsatzKind, BundleCounts, Entanglement, FidelityKernel, HhlSvm, Links, Method, Optimiser,
    Paulis, Qsvm, Readout, Vqc,
};
use qmal::sim::circuit::{Condition, Controls, Gate, OneQubit, Operation, Unitary};
use qmal::sim::device::Device;
use qmal::sim::{Circuit, Complex64};
use qmal::tensor::Kruskal;
use qmal::tensor::rfot::{Clustering, Rfot, Solver, Span};
use qmal::{BundleFolder, SavedModel, Tuning};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::model_files::{answers, models};
use crate::small_table;

fn through_bincode<T: Serialize + DeserializeOwned>(value: &T) -> T {
    bincode::deserialize(&bincode::serialize(value).unwrap()).unwrap()
}

fn round_trips<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(through_bincode(&value), value);
    assert_eq!(serde_json::from_str::<T>(&serde_json::to_string(&value).unwrap()).unwrap(), value);
}

/// A circuit on three qubits with every kind of gate, control and angle.
pub(crate) fn every_gate() -> Circuit {
    let mut circuit = Circuit::new(3);
    let (a, b) = (circuit.parameter(), circuit.parameter());
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    let matrix = Unitary::new(array![[zero, Complex64::I], [one, zero]]).unwrap();
    let controls = Controls::new(&[0], &[1]).unwrap();
    circuit.h(0).ry(a + a, 1).rotate(0.5 * a - b + 0.25, "XIY".parse().unwrap()).cp(b, 0, 2);
    circuit.push(Operation { gate: Gate::OneQubit(OneQubit::U(0.1, 0.2, 0.3), 2), controls });
    circuit.barrier().swap(0, 2).unitary(&matrix, &[1]).global_phase(0.5).rx(b, 0);
    circuit
}

#[test]
fn every_kind_of_model_round_trips() {
    for (name, model) in models() {
        let back: SavedModel = through_bincode(&model);
        assert!(back.to_bytes().unwrap() == model.to_bytes().unwrap(), "{name}");
        assert_eq!(answers(&back), answers(&model), "{name}");
    }
}

#[test]
fn parameters_round_trip() {
    let kernel = FidelityKernel { method: Method::Chain, ..FidelityKernel::default() };
    round_trips(Qsvm { class_weights: ClassWeights::Given(vec![1.0, 2.0]), ..Qsvm::new(kernel) });
    round_trips((Svm::new(Polynomial::LINEAR), LsSvm::new(Polynomial::LINEAR), HhlSvm::default()));
    round_trips(Vqc {
        ansatz: every_gate().into(),
        readout: Readout::table([0, 1]),
        ..Vqc::default()
    });
    round_trips((RandomForest::default(), BoostedTrees::detector(), DecisionTree::default()));
    round_trips((LinearSvm::default(), Logistic::default(), Knn { k: Some(3) }));
    round_trips((Rfot::default(), Rfot::original(), Tuning::default(), Scaler::MinMax));
    round_trips("chi2:3".parse::<Selector>().unwrap());
    round_trips("smote-enn+adasyn+centroids+tomek+over+under".parse::<Resampling>().unwrap());
}

#[test]
fn other_public_types_round_trip() {
    let (data, context) = (small_table(24, 2), Context::default());
    round_trips((data.features().clone(), data.features().to_sparse(), data.classes().clone()));
    round_trips(Features::from(ndarray::Array2::<f64>::zeros((0, 3))));
    round_trips((Column::from("size"), Column::indicator("packer", "upx"), Span::default()));
    round_trips(Device::quito());
    round_trips(Kruskal::new(array![2.0], vec![array![[1.0], [0.5]]; 2]).unwrap());
    round_trips(Rfot { tensors: 2, ..Rfot::default() }.fit_groves(&data, 0..1, &context).unwrap());

    let (parent, rows) = (tempfile::tempdir().unwrap(), data.features().select_rows(&[0, 1]));
    let path = parent.path().join("job");
    let folder = BundleFolder::export_kernel(&Default::default(), &rows, &path, &context).unwrap();
    assert_eq!(through_bincode(&folder).manifest, folder.manifest);
    round_trips(BundleCounts::new(&folder.manifest));
}

#[test]
fn a_circuit_round_trips_and_an_altered_one_is_refused() {
    let mut circuit = every_gate();
    circuit.measure(0, 4).if_else(
        Condition::equals(0..2, 3).unwrap(),
        |then| then.when(4..5, 1, |body| body.reset(1)),
        |otherwise| otherwise.x(0).x(1),
    );
    circuit.parameter();
    round_trips(circuit.clone());
    for (place, value) in [
        ("/qubits", json!(2)),
        ("/qubits", json!(1 << 21)),
        ("/bits", json!(1 << 21)),
        ("/instructions/0/controls", json!([0])),
        ("/instructions/2/action/rotation/angle/terms", json!([[1, 1.0], [0, 1.0]])),
        ("/instructions/5/controls", json!([1])),
        ("/instructions/7/action/unitary/entries/0", json!([1.0, 0.0])),
        ("/instructions/11/conditions/0/equals/0/0", json!(1 << 21)),
    ] {
        let mut altered = json!(circuit);
        *altered.pointer_mut(place).unwrap() = value;
        assert!(serde_json::from_value::<Circuit>(altered).is_err(), "{place}");
    }
    assert!(serde_json::to_string(circuit.x(7)).unwrap_err().to_string().contains("no qubit 7"));
}

fn parses_back<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(value: T) {
    assert_eq!(value.to_string().parse::<T>().unwrap(), value);
}

fn has_names<T: Choice + FromStr<Err = qmal::core::Error> + PartialEq + Debug>(names: &str) {
    let refusal = "other".parse::<T>().unwrap_err().to_string();
    assert!(refusal.ends_with(&format!("one of {names}")), "{refusal}");
    for choice in T::choices() {
        let respelled = choice.to_string().to_uppercase().replace('-', "_");
        assert_eq!(respelled.parse::<T>().unwrap(), choice);
        parses_back(choice);
    }
}

#[test]
fn settings_print_as_text_that_parses_back() {
    has_names::<Scaler>("quantile, min-max, none");
    has_names::<Entanglement>("linear, circular, full");
    has_names::<AnsatzKind>("havlicek, real-amplitudes, efficient-su2");
    has_names::<Links>("none, linear, reverse-linear, circular, full");
    has_names::<Readout>("parity, index");
    has_names::<Optimiser>("lbfgs, adam, spsa, nelder-mead, cobyla");
    has_names::<Solver>("als, apr");
    has_names::<Clustering>("mixture, mean-shift, component");
    for text in
        ["all", "xgboost:1", "tree:2", "chi2:3", "mutual-info:4", "variance:5", "mrmr:6", "pca:7"]
    {
        assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
    }
    for text in ["zz", "z", "ZZ", "Z,YY,ZXZ"] {
        parses_back(text.parse::<Paulis>().unwrap());
    }
    for text in [
        "none",
        "smote+under:ratio=0.25",
        "smote:ratio=0.5,k=3,bits=drawn+enn:k=2,keep=majority,classes=all",
        "adasyn:bits=rounded,total=rounded+tomek:classes=all",
        "centroids:ratio=0.1,rows=real+over",
    ] {
        assert_eq!(text.parse::<Resampling>().unwrap().to_string(), text);
    }
}
