//! A fitted support vector machine.

use std::sync::Arc;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Diagnostics, Features, Model, Predictions, Result, ensure};

use super::decision::{Expansion, Machine, pairs};
use super::{Kernel, StopReason};
use crate::scores::MAX_CLASSES;

/// A fitted [`Svm`](super::Svm). A prediction costs one kernel value per support vector.
///
/// Of two classes, the second scores `(1 + m / (1 + |m|)) / 2` at margin `m`. Of more, the class
/// with the most votes scores highest, and the margins of lost duels break a tie.
#[derive(Clone, Debug)]
pub struct SvmModel<K> {
    expansion: Expansion<K>,
    c: f64,
    pub(crate) on_landmarks: bool,
    support_rows: Vec<usize>,
    gram: Option<Arc<TrainingGram>>,
}

/// The Gram matrix of a fit, over its rows that are distinct in features or label.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrainingGram {
    /// The training row that each row and column stands for: the first of its equals.
    pub rows: Vec<usize>,
    /// The kernel values.
    pub matrix: Array2<f64>,
}

impl<K: Kernel> SvmModel<K> {
    pub(crate) fn new(
        expansion: Expansion<K>,
        c: f64,
        on_landmarks: bool,
        support_rows: Vec<usize>,
        gram: Option<TrainingGram>,
    ) -> Self {
        Self { expansion, c, on_landmarks, support_rows, gram: gram.map(Arc::new) }
    }

    /// The kernel, with every setting resolved.
    pub fn kernel(&self) -> &K {
        &self.expansion.kernel
    }

    /// The same model with its kernel as another type, such as an enum of kernels.
    pub fn convert<L: From<K>>(self) -> SvmModel<L> {
        let Self { expansion, c, on_landmarks, support_rows, gram } = self;
        let Expansion { kernel, class_count, support_vectors, machines } = expansion;
        let expansion = Expansion { kernel: kernel.into(), class_count, support_vectors, machines };
        SvmModel { expansion, c, on_landmarks, support_rows, gram }
    }

    /// The C that was used.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The number of classes that get a score.
    pub fn class_count(&self) -> usize {
        self.expansion.class_count
    }

    /// The rows that have a coefficient in any machine.
    pub fn support_vectors(&self) -> &Features {
        &self.expansion.support_vectors
    }

    /// The training row of each support vector: the first of its equals.
    pub fn support_rows(&self) -> &[usize] {
        &self.support_rows
    }

    /// The dual coefficients and intercept for each pair of classes that had training rows.
    pub fn machines(&self) -> &[Machine] {
        &self.expansion.machines
    }

    /// The Gram matrix, if the fit computed it whole. It is not saved with the model;
    /// [`Kernel::gram`] of [`kernel`](Self::kernel) computes it for any rows.
    pub fn gram(&self) -> Option<&TrainingGram> {
        self.gram.as_deref()
    }

    /// The `rows x machines` margins, also called decision values.
    pub fn margins(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.expansion.margins(rows, context)
    }
}

impl<K: Kernel> Model for SvmModel<K> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        Ok(self.expansion.predict(1, features, context)?.remove(0))
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        self.kernel().examine(training, context)
    }

    fn diagnostics(&self) -> Diagnostics {
        let machines = self.machines().iter();
        let steps = machines.clone().map(|machine| machine.steps).fold(0, usize::saturating_add);
        let stop = machines.map(|machine| machine.stop).fold(StopReason::Converged, Ord::max);
        (self.kernel().diagnostics(self.support_vectors()))
            .with("c", self.c)
            .with(
                if self.on_landmarks { "landmarks" } else { "support_vectors" },
                self.support_rows.len(),
            )
            .with("solver_steps", steps)
            .with("solver_stop", stop.as_str())
    }
}

/// Models are equal if they would be saved alike.
impl<K: PartialEq> PartialEq for SvmModel<K> {
    fn eq(&self, other: &Self) -> bool {
        (&self.expansion, self.c, self.on_landmarks, &self.support_rows)
            == (&other.expansion, other.c, other.on_landmarks, &other.support_rows)
    }
}

impl<K: Kernel> SvmModel<K> {
    /// Fails unless a fit could have made this.
    pub(crate) fn check(&self) -> Result<()> {
        let Expansion { kernel, class_count, support_vectors, machines } = &self.expansion;
        let require = |holds, reason| ensure::well_formed("support vector machine", holds, reason);
        let (rows, width) = (support_vectors.nrows(), support_vectors.ncols());
        ensure::positive("C", self.c)?;
        ensure::length("rows of support vectors", rows, self.support_rows.len())?;
        require(rows > 0 && width > 0, "it has no support vector")?;
        require(*class_count <= MAX_CLASSES, "it has too many classes")?;
        support_vectors.check_complete(width)?;
        require(kernel.resolve(support_vectors) == *kernel, "a setting of its kernel is open")?;
        require(pairs_all(machines, *class_count), "it needs one machine for each two classes")?;
        for machine in machines {
            ensure::length("coefficients", machine.support.len(), machine.coefficients.len())?;
            require(machine.support.iter().all(|&at| at < rows), "a support vector is missing")?;
            let mut numbers = machine.coefficients.iter().chain([&machine.intercept]);
            require(numbers.all(|number| number.is_finite()), "a coefficient is not finite")?;
        }
        Ok(())
    }
}

/// Whether the machines are, in order, every pair of some two or more of the classes.
fn pairs_all(machines: &[Machine], class_count: usize) -> bool {
    let mut classes: Vec<_> = machines.iter().flat_map(|machine| machine.classes).collect();
    classes.sort_unstable();
    classes.dedup();
    classes.len() >= 2
        && classes.iter().all(|&class| class < class_count)
        && pairs(&classes)
            .map(|pair| pair.map(|&class| class))
            .eq(machines.iter().map(|machine| machine.classes))
}
