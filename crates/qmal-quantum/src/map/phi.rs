//! The function from a term's features to its angle.

use std::f64::consts::PI;
use std::fmt;
use std::sync::Arc;

type Function = dyn Fn(&[f64]) -> f64 + Send + Sync;

/// A user's own `phi`, given the features on a term's qubits.
///
/// The usual one is `x` for one feature, and the product of `pi - x` for several. A `Phi` equals
/// only its own clones, and saving one is an error, because a model file holds no code.
///
/// ```
/// use qmal_quantum::{FeatureMap, Phi};
///
/// let map = FeatureMap { phi: Some(Phi::new(|x| x.iter().product())), ..FeatureMap::default() };
/// assert!(map.circuit(&[0.5, 2.0]).is_ok());
/// ```
#[derive(Clone)]
pub struct Phi(Arc<Function>);

impl Phi {
    /// Wraps a function, which must give equal results for equal features.
    pub fn new(function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(function))
    }
}

/// The value of `own`, or else of the usual function.
#[inline]
pub(super) fn evaluate(own: Option<&Phi>, features: &[f64]) -> f64 {
    match (own, features) {
        (Some(Phi(function)), _) => function(features),
        (None, [feature]) => *feature,
        (None, _) => features.iter().map(|feature| PI - feature).product(),
    }
}

impl fmt::Debug for Phi {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Phi(..)")
    }
}

impl PartialEq for Phi {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
