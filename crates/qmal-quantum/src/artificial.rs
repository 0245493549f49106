//! The artificial data of Havlicek et al., which their feature map separates by construction.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2};
use qmal_core::{Context, Dataset, Error, Result, ensure};
use qmal_sim::Complex64;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::FeatureMap;

/// The most qubits. Past about six, hardly a point clears a useful gap.
const MAX_QUBITS: usize = 8;
/// The points that may be drawn for each row that is wanted.
const DRAWS_PER_ROW: usize = 2000;

/// Synthetic points of `(0, 2 pi]^n`, labelled by the sign of `<psi(x)| V^H Z...Z V |psi(x)>` for a
/// random unitary `V`. Points within `gap` of 0 are left out, and the two classes alternate.
///
/// The features are angles already. A model separates them with the same map, scale 1 and no scaler.
///
/// ```
/// use qmal_core::{Classifier, Context, Model};
/// use qmal_quantum::{ArtificialData, FidelityKernel, Qsvm};
///
/// let context = Context::default();
/// let data = ArtificialData::default().generate(&context)?;
/// let kernel = FidelityKernel { scale: Some(1.0), ..FidelityKernel::default() };
/// let model = Qsvm { c: Some(100.0), ..Qsvm::new(kernel) }.fit(&data, &context)?;
/// assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ArtificialData {
    /// The number of rows; 400 by default.
    pub rows: usize,
    /// The number of features, from 1 to 8; 2 by default.
    pub qubits: usize,
    /// The least size of a kept point's expectation; 0.3 by default.
    pub gap: f64,
    /// The map that defines the labels.
    pub map: FeatureMap,
}

impl Default for ArtificialData {
    fn default() -> Self {
        Self { rows: 400, qubits: 2, gap: 0.3, map: FeatureMap::default() }
    }
}

impl ArtificialData {
    /// The rows that the context's seed gives, labelled 0 and 1.
    pub fn generate(&self, context: &Context) -> Result<Dataset> {
        if !(1..=MAX_QUBITS).contains(&self.qubits) {
            return Err(Error::parameter("the number of qubits", self.qubits, "from 1 to 8"));
        }
        ensure::non_negative("the gap", self.gap)?;
        context.budget().require("the rows", 64 * self.rows as u128)?;
        let mut rng = context.seed().child("artificial data").rng();
        let even = random_half_space(1 << self.qubits, &mut rng);
        let mut points = Array2::zeros((0, self.qubits));
        for _ in 0..self.rows.saturating_mul(DRAWS_PER_ROW) {
            context.check_cancelled()?;
            let point: Vec<_> =
                (0..self.qubits).map(|_| TAU * (1.0 - rng.random::<f64>())).collect();
            let state: Array1<_> = self.map.state(&point, context.budget())?.amplitudes().collect();
            let parity = 2.0 * even.iter().map(|row| row.dot(&state).norm_sqr()).sum::<f64>() - 1.0;
            if parity * [1.0, -1.0][points.nrows() % 2] > self.gap {
                points.push_row(ndarray::aview1(&point)).map_err(Error::other)?;
            }
            if points.nrows() == self.rows {
                return Dataset::labelled(points, (0..self.rows).map(|row| row % 2));
            }
        }
        Err(Error::unsuitable(format_args!(
            "too few points lie outside a gap of {}; choose a smaller gap",
            self.gap
        )))
    }
}

/// The rows of a Haar-random unitary that lead to even parity, by Gram-Schmidt.
fn random_half_space(size: usize, rng: &mut impl Rng) -> Vec<Array1<Complex64>> {
    let mut rows: Vec<Array1<Complex64>> = Vec::new();
    for _ in 0..size / 2 {
        let draw = || Complex64::new(rng.sample(StandardNormal), rng.sample(StandardNormal));
        let mut row = Array1::from_shape_simple_fn(size, draw);
        for earlier in &rows {
            let shared = earlier.mapv(|entry| entry.conj()).dot(&row);
            row.scaled_add(-shared, earlier);
        }
        let length = row.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        rows.push(row.mapv(|entry| entry / length));
    }
    rows
}
