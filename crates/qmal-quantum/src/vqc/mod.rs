//! The variational quantum classifier of Havlicek et al.

mod ansatz;
pub(crate) mod design;
mod engine;
pub(crate) mod head;
mod loss;
pub(crate) mod model;
mod readout;
mod thinning;
mod training;

use ndarray::Array2;
use qmal_core::{Classifier, Context, Dataset, Features, Result, Supervised};
use qmal_learn::svm::ClassWeights;
use serde::{Deserialize, Serialize};

pub use self::ansatz::{Ansatz, AnsatzKind, Links};
use self::design::{Circuits, Design};
use self::loss::{Loss, Rows};
pub use self::model::VqcModel;
pub use self::readout::Readout;
pub use self::training::EarlyStopping;
use crate::map::scale;
use crate::optimiser::Objective;
use crate::{FeatureMap, Measurement, Method, Optimiser};

/// The [distance](scale) that an open scale gives.
const USUAL_DISTANCE: f64 = 1.5;

/// A feature map, a trainable [`Ansatz`], and a [`Readout`] in the Z basis.
///
/// With `p_c` the probability of class `c`'s outcome, the scores are `softmax(s p_c + b_c)`, and
/// training minimises their cross-entropy over the weights, `s` and `b`. The weights include those of a map that
/// has any, as [re-uploading](crate::CircuitKind::Reuploading) does. Equal rows are simulated once.
/// Parity on a chain costs O(qubits x 4^(repetitions + layers)) a row, as a matrix-product
/// state; all else costs O(weights x 2^qubits).
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_quantum::Vqc;
///
/// let data = Dataset::labelled(array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]], [0, 1, 1, 0])?;
/// let context = Context::default();
/// let model = Vqc::default().fit(&data, &context)?;
/// assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vqc {
    /// The feature map.
    pub map: FeatureMap,
    /// The factor on every feature. `None` takes one that suits the map and the spread of the rows.
    pub scale: Option<f64>,
    /// The trainable circuit.
    pub ansatz: Ansatz,
    /// The function of the bit string.
    pub readout: Readout,
    /// Whether a scale and biases are trained, as by default. If not, the scores are the bare `p_c`.
    pub trained_head: bool,
    /// Exactly, from shots, or on a simulated device, in training as in prediction.
    pub measurement: Measurement,
    /// How to simulate. This changes only the last digits of a probability.
    pub method: Method,
    /// `None` takes SPSA for shots or a device, L-BFGS if all rows are quick, and otherwise Adam.
    pub optimiser: Option<Optimiser>,
    /// The most steps. `None` takes 200 of L-BFGS, 600 of Adam and 1,000 of the others.
    pub iterations: Option<usize>,
    /// The rows in a step of Adam or SPSA. `None` takes from 16 to 256, by what a row costs.
    pub batch: Option<usize>,
    /// Factors on the rows' weights, by class.
    pub class_weights: ClassWeights,
    /// None by default: the weights are few, and seldom overfit.
    pub early_stopping: Option<EarlyStopping>,
}

impl Default for Vqc {
    fn default() -> Self {
        Self {
            map: FeatureMap::default(),
            scale: None,
            ansatz: Ansatz::default(),
            readout: Readout::default(),
            trained_head: true,
            measurement: Measurement::default(),
            method: Method::default(),
            optimiser: None,
            iterations: None,
            batch: None,
            class_weights: ClassWeights::default(),
            early_stopping: None,
        }
    }
}

impl Vqc {
    /// The `rows x classes` bare probabilities `p_c` at these [`weights`](VqcModel::weights).
    pub fn probabilities(
        &self,
        rows: &Features,
        class_count: usize,
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        let design = self.design(rows, class_count, (0..class_count).collect())?;
        let all: Vec<_> = (0..rows.nrows()).collect();
        Circuits::new(&design, rows, false, context)?.signals(&all, weights, context)
    }

    /// The mean of `-ln p_label` over the labelled rows at these `weights`, and its gradient: by
    /// the adjoint method if the measurement is exact, and otherwise by parameter shifts.
    pub fn loss_and_gradient(
        &self,
        data: &Dataset,
        weights: &[f64],
        context: &Context,
    ) -> Result<(f64, Vec<f64>)> {
        let data = Supervised::new(data)?.merge_duplicates();
        let design =
            self.design(&data.features, data.class_count, (0..data.class_count).collect())?;
        let loss = Loss {
            circuits: &Circuits::new(&design, &data.features, false, context)?,
            labels: &data.labels,
            rows: Rows::new((0..data.labels.len()).collect(), &self.class_weights.apply(&data)?),
            batch: usize::MAX,
            coordinates: None,
            floor: 1e-12,
            key: None,
            context,
        };
        loss.loss_and_gradient(weights, 0)
    }

    fn design(&self, rows: &Features, class_count: usize, classes: Vec<usize>) -> Result<Design> {
        self.map.check_for(rows.ncols(), 1.0)?;
        let design = Design {
            map: self.map.clone(),
            scale: self
                .scale
                .unwrap_or_else(|| scale::at_distance(USUAL_DISTANCE, &self.map, rows)),
            ansatz: self.ansatz.clone(),
            readout: self.readout.clone(),
            measurement: self.measurement.clone(),
            method: self.method,
            qubits: self.map.qubit_count(rows.ncols()),
            class_count,
            classes,
            compiled: Default::default(),
        };
        design.check().map(|()| design)
    }

    /// The design for the classes that have rows, and the distinct rows.
    fn prepare(&self, data: &Dataset) -> Result<(Design, Supervised)> {
        let all = Supervised::new(data)?;
        let mut classes = all.labels.clone();
        classes.sort_unstable();
        classes.dedup();
        Ok((self.design(&all.features, all.class_count, classes)?, all.merge_duplicates()))
    }
}

impl Classifier for Vqc {
    type Model = VqcModel;

    fn name(&self) -> String {
        "vqc".to_owned()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<VqcModel> {
        let (design, data) = self.prepare(data)?;
        self.train(design, &data, None, context)
    }

    /// Starts from the previous weights and scale, if the circuits and the classes are the same.
    fn refit(&self, previous: &VqcModel, data: &Dataset, context: &Context) -> Result<VqcModel> {
        let ((design, data), previous) = (self.prepare(data)?, &previous.0);
        let warm = Design { scale: self.scale.unwrap_or(previous.design.scale), ..design.clone() };
        let (measurement, method) = (warm.measurement.clone(), warm.method);
        if warm == (Design { measurement, method, ..previous.design.clone() }) {
            return self.train(warm, &data, Some(previous), context);
        }
        self.train(design, &data, None, context)
    }
}
