//! A user's own model, transformer or kernel in a model file.

use ndarray::Array2;
use qmal::core::{
    Classifier, Column, Context, Dataset, Features, Model, Predictions, Result, Transform,
    Transformer,
};
use qmal::learn::svm::{Kernel, Polynomial, Svm, SvmModel};
use qmal::quantum::{FeatureMap, Phi, Readout, Vqc};
use qmal::{AnyModel, FittedPipeline, ModelFileError, Pipeline, Savable, SavedModel, Scorer};
use serde::{Deserialize, Serialize};

use crate::small_table;

/// Classifies by the first column, keeps only that, or compares rows, as it is asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Own<const VERSION: u8 = 1> {
    factor: f64,
}

impl<const VERSION: u8> Savable for Own<VERSION> {
    fn type_name() -> String {
        format!("own-{VERSION}")
    }
}

impl Classifier for Own {
    type Model = Self;

    fn name(&self) -> String {
        "own".into()
    }

    fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
        Ok(self.clone())
    }
}

impl Model for Own {
    fn predict(&self, rows: &Features, _: &Context) -> Result<Predictions> {
        let score = |(row, class): (usize, usize)| {
            let malware = self.factor * rows.row(row).get(0);
            [1.0 - malware, malware][class]
        };
        Ok(Predictions::from_scores(Array2::from_shape_fn((rows.nrows(), 2), score)))
    }
}

impl Transformer for Own {
    type Fitted = Self;

    fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
        Ok(self.clone())
    }
}

impl Transform for Own {
    fn transform(&self, rows: &Features, _: &Context) -> Result<Features> {
        rows.select_columns(&[0])
    }

    fn columns(&self, input: &[Column]) -> Vec<Column> {
        input[..1].to_vec()
    }
}

impl Kernel for Own {
    fn svm_name(&self) -> String {
        "own-svm".into()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        Ok(Polynomial::LINEAR.block(left, right, context)? * self.factor)
    }
}

const OWN: Own = Own { factor: 0.9 };

fn reopens<M: Model + Savable, S: Transform + Savable>(model: &FittedPipeline<M, S>) -> Vec<u8> {
    let (data, context, file) = (small_table(9, 2), Context::default(), model.to_bytes().unwrap());
    let reopened = FittedPipeline::<M, S>::from_bytes(&file).unwrap();
    let predict = |model: &FittedPipeline<M, S>| model.predict(data.features(), &context).unwrap();
    assert_eq!(predict(&reopened), predict(model));
    file
}

fn refusal<M: Savable, S: Savable>(file: &[u8]) -> String {
    let error = FittedPipeline::<M, S>::from_bytes(file).err().unwrap();
    assert!(matches!(error, ModelFileError::WrongType { .. }), "{error}");
    error.to_string()
}

#[test]
fn own_types_are_saved_and_open_only_as_themselves() {
    let (data, context) = (small_table(24, 2), Context::default());
    let file = reopens(&Pipeline::new(OWN).select_with(OWN).fit(&data, &context).unwrap());
    assert_eq!(
        refusal::<AnyModel, Own>(&file),
        "the model file holds a model of the type `own-1`, but is being opened as `qmal`"
    );
    let scorer = Scorer::new(FittedPipeline::<Own, Own>::from_bytes(&file).unwrap());
    let label_at = |value| scorer.score([("x0", value), ("x1", 0.0), ("x2", 3.0)]).unwrap().label;
    assert_eq!((label_at(0.1), label_at(1.6)), (Some("0"), Some("1")));
    assert!(refusal::<Own<2>, Own>(&file).contains("opened as `own-2`"));
    assert!(refusal::<Own, Own<2>>(&file).contains("a selection of the type `own-1`"));

    let svm: FittedPipeline<SvmModel<Own>> =
        Pipeline::new(Svm::new(OWN)).fit(&data, &context).unwrap();
    assert!(refusal::<Own, Own>(&reopens(&svm)).contains("`svm<own-1>`"));
    let format_1 = include_bytes!("../models/v1/tree.qmal");
    assert!(refusal::<Own, Own>(format_1).contains("of the type `qmal`"));
}

#[test]
fn what_a_file_cannot_hold_is_refused_by_name() {
    let (data, context) = (small_table(12, 2), Context::default());
    let refusal = |vqc: Vqc| {
        let pipeline = Pipeline::new(Vqc { iterations: Some(1), ..vqc });
        let model: SavedModel = pipeline.fit(&data, &context).unwrap().convert();
        model.to_bytes().unwrap_err().to_string()
    };
    let map = FeatureMap { phi: Some(Phi::new(|x| x.iter().sum())), ..FeatureMap::default() };
    assert!(refusal(Vqc { map, ..Vqc::default() }).contains("own phi"));
    let readout = Readout::own(|bits| bits as usize);
    assert!(refusal(Vqc { readout, ..Vqc::default() }).contains("`Readout::own`"));
    let infinite = Pipeline::new(Own::<1> { factor: f64::INFINITY }).fit(&data, &context).unwrap();
    assert!(matches!(infinite.to_bytes(), Err(ModelFileError::Invalid(_))));
}

#[test]
fn a_table_reads_as_the_function_that_it_lists() {
    let (data, context) = (small_table(12, 2), Context::default());
    let majority = |bits: u64| usize::from(bits.count_ones() >= 2);
    let fit = |readout| Vqc { readout, iterations: Some(3), ..Vqc::default() }.fit(&data, &context);
    let table = fit(Readout::table((0..8).map(majority))).unwrap();
    assert_eq!(table.weights(), fit(Readout::own(majority)).unwrap().weights());
    assert!(fit(Readout::table([0, 1])).is_err() && fit(Readout::table(0..8)).is_err());
}
