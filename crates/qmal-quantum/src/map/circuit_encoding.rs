//! A map that is a circuit, at one width and scale: its gates, and their angles for a row.

use qmal_core::{Error, Result, Row};
use qmal_sim::mps::{Source, Step};
use qmal_sim::{Circuit, Expression};

use super::{CircuitMap, FeatureMap};
use crate::gates::{self, Gate};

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
    /// The user's own circuit.
    own: Option<Circuit>,
    /// Those of a ready-made circuit, or of the user's own if it has no others.
    gates: Option<Vec<Gate>>,
}

impl<'a> CircuitEncoding<'a> {
    /// `map` has been checked for this width and scale.
    pub(super) fn new(
        map: &'a FeatureMap,
        CircuitMap { kind, weights, entangles }: &CircuitMap,
        feature_count: usize,
        scale: f64,
    ) -> Result<Self> {
        let (own, gates, angles) = match kind.template() {
            Some(template) => {
                let template =
                    if *entangles { template.clone() } else { template.without_entanglement() };
                let gates = template.circuit().operations()?.map(Gate::of).collect();
                (Some(template.circuit().clone()), gates, template.angles().to_vec())
            }
            None => {
                let (mut gates, angles) = kind.gates(map, feature_count)?;
                if !entangles {
                    gates = gates.into_iter().filter_map(Gate::without_entanglement).collect();
                }
                (None, Some(gates), angles)
            }
        };
        let weight = |index| weights.get(index).copied().unwrap_or(kind.starting_weight(index));
        let weights = (0..map.weight_count(feature_count)).map(weight).collect();
        let qubit_count = map.qubit_count(feature_count);
        Ok(Self { map, feature_count, qubit_count, scale, weights, angles, own, gates })
    }

    /// The gates, whose parameters are the angles. It fails past the width of a [`Circuit`].
    pub(crate) fn circuit(&self) -> Result<Circuit> {
        let ready_made =
            || gates::circuit_of(self.qubit_count, self.gates.iter().flatten().copied());
        self.own.clone().map_or_else(ready_made, Ok)
    }

    pub(crate) fn gate_count(&self) -> usize {
        match &self.own {
            Some(own) => own.instructions().map_or(0, <[_]>::len),
            None => self.gates.as_ref().map_or(0, Vec::len),
        }
    }

    /// The same for a matrix-product state, if that has all the gates. It tracks each angle that has
    /// a weight. For a sweep that runs `backwards`, so do the links that commute.
    pub(crate) fn steps(&self, backwards: bool) -> Option<Vec<Step>> {
        let source = |angle: usize| match self.angles[angle].weights().next() {
            Some(_) => Source::Tracked(angle),
            None => Source::Own(angle),
        };
        let mut gates = self.gates.clone()?;
        let commutes = |gate: &Gate| backwards && matches!(gate, Gate::Cz(..) | Gate::Rzz { .. });
        gates.chunk_by_mut(|a, b| commutes(a) && commutes(b)).for_each(<[_]>::reverse);
        Some(gates.iter().flat_map(|gate| gate.steps(source)).collect())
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
