//! A map that is a circuit, at one width and scale: its gates, and their angles for a row.

use qmal_core::{Error, Result, Row};
use qmal_sim::{Circuit, Expression};

use super::{CircuitMap, FeatureMap};

/// The [`Encoding`](super::Encoding) of a [`CircuitMap`]. Each gate whose angle is not constant has
/// a parameter to itself.
#[derive(Clone, Debug)]
pub struct CircuitEncoding<'a> {
    map: &'a FeatureMap,
    feature_count: usize,
    pub(crate) qubit_count: usize,
    pub(crate) scale: f64,
    pub(crate) weights: Vec<f64>,
    /// What each parameter stands for.
    pub(crate) angles: Vec<Expression>,
    /// The gates, whose parameters are the angles.
    pub(crate) circuit: Circuit,
}

impl<'a> CircuitEncoding<'a> {
    /// `map` has been checked for this width and scale.
    pub(super) fn new(
        map: &'a FeatureMap,
        CircuitMap { kind, weights, entangles }: &CircuitMap,
        feature_count: usize,
        scale: f64,
    ) -> Result<Self> {
        let (circuit, angles) = match kind.template() {
            Some(template) => {
                let template =
                    if *entangles { template.clone() } else { template.without_entanglement() };
                (template.circuit().clone(), template.angles().to_vec())
            }
            None => kind.gates(map, feature_count, *entangles)?,
        };
        let weight = |index| weights.get(index).copied().unwrap_or(kind.starting_weight(index));
        let weights = (0..map.weight_count(feature_count)).map(weight).collect();
        let qubit_count = map.qubit_count(feature_count);
        Ok(Self { map, feature_count, qubit_count, scale, weights, angles, circuit })
    }

    pub(crate) fn gate_count(&self) -> usize {
        self.circuit.instructions().map_or(0, <[_]>::len)
    }

    pub(super) fn angles_at(&self, row: Row<'_>, weights: &[f64]) -> Result<Vec<f64>> {
        let features = self.features(row);
        let value = |angle: &Expression| match angle.value(&features, weights) {
            value if value.is_finite() => Ok(value),
            value => {
                let of_features = angle.features().map(|at| format!("x[{at}] = {}", features[at]));
                let of_weights = angle.weights().map(|at| format!("w[{at}] = {}", weights[at]));
                let at = Vec::from_iter(of_features.chain(of_weights)).join(", ");
                Err(Error::unsuitable(format!(
                    "the feature map's angle {angle} is {value} at {at}"
                )))
            }
        };
        self.angles.iter().map(value).collect()
    }

    /// The chain rule: adds to `gradient` what the derivatives `by_angle` give for the weights.
    pub(super) fn add_gradient(
        &self,
        row: Row<'_>,
        weights: &[f64],
        by_angle: impl IntoIterator<Item = f64>,
        gradient: &mut [f64],
    ) {
        let features = self.features(row);
        for (angle, slope) in self.angles.iter().zip(by_angle) {
            angle.add_gradient(&features, weights, slope, gradient);
        }
    }

    /// The same with one more weight, at 0, added to each angle, so that each gate can be shifted.
    pub(crate) fn with_shifts(mut self) -> Self {
        let shifts = (self.weights.len()..).map(Expression::weight);
        self.angles = self.angles.into_iter().zip(shifts).map(|(angle, by)| angle + by).collect();
        self.weights.resize(self.weights.len() + self.angles.len(), 0.0);
        self
    }

    fn features(&self, row: Row<'_>) -> Vec<f64> {
        let mut features = vec![0.0; self.feature_count];
        row.copy_to(&mut features);
        for (at, feature) in features.iter_mut().enumerate() {
            *feature *= self.scale * self.map.feature_scales.get(at).unwrap_or(&1.0);
        }
        features
    }
}
