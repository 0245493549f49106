//! The kernel of Rebentrost, Mohseni and Lloyd.

use ndarray::Array2;
use qmal_core::{Context, Diagnostics, Features, Result};
use qmal_learn::svm::{Kernel, Polynomial};
use serde::{Deserialize, Serialize};

/// The inner product of amplitude-encoded rows: `(x'y + 1) / sqrt((x'x + 1) (y'y + 1))`.
///
/// A constant 1 is appended to each row, so that a row of zeros has a state too. `n` features take
/// `log2(n + 1)` qubits.
///
/// ```
/// use qmal_quantum::{AmplitudeKernel, Kernel};
///
/// let rows = ndarray::array![[0.0, 0.0, 0.0], [1.0, 1.0, 1.0]].into();
/// assert_eq!(AmplitudeKernel.gram(&rows, &Default::default())?[[0, 1]], 0.5);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AmplitudeKernel;

impl Kernel for AmplitudeKernel {
    fn svm_name(&self) -> String {
        "amplitude-svm".to_owned()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        let mut values =
            Polynomial { offset: 1.0, ..Polynomial::LINEAR }.block(left, right, context)?;
        let [left, right] = [left, right].map(|side| {
            let squares = side.rows().map(|row| row.non_zeros().map(|(_, x)| x * x).sum::<f64>());
            squares.map(|square| (square + 1.0).sqrt()).collect::<Vec<_>>()
        });
        ndarray::Zip::indexed(&mut values).for_each(|(a, b), value| *value /= left[a] * right[b]);
        Ok(values)
    }

    fn diagnostics(&self, _: &Features) -> Diagnostics {
        Diagnostics::default().with("kernel", "inner product of amplitude-encoded rows")
    }
}
