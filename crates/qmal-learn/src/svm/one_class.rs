//! A support vector machine that learns from goodware alone.

use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, Error, Features, Model, Predictions, Result, ensure,
};
use serde::{Deserialize, Serialize};

use super::decision::{Expansion, Machine};
use super::kernel::row_major;
use super::solver::WholeGram;
use super::training::{WHOLE_GRAM_ROWS, gram_bytes};
use super::{Kernel, Smo, Solution, SvmModel};

/// Schölkopf's one-class support vector machine over any [`Kernel`]: it learns where goodware lies,
/// and calls all else malware.
///
/// It minimises `a'Ka / 2`, where `0 <= a[i] <= weight[i]` and the `a[i]` sum to `nu` times all the
/// weights, as LIBSVM does. Rows that are labelled malware are left out, and rows
/// [need no labels](Dataset::with_malware_class). A fit computes about `distinct rows x support
/// vectors` kernel values. Nothing is tuned, so an open width takes its usual value.
///
/// ```
/// use ndarray::{Array2, array};
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_learn::svm::{OneClassSvm, Rbf};
///
/// let goodware = Dataset::new(Array2::from_shape_fn((100, 1), |(row, _)| row as f64 / 100.0));
/// let model = OneClassSvm::new(Rbf { gamma: Some(0.5) }).fit(&goodware, &Context::default())?;
/// let said = model.predict(&array![[0.5], [3.0]].into(), &Context::default())?;
/// assert_eq!(said.labels(), [Some(0), Some(1)]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OneClassSvm<K> {
    /// The kernel.
    pub kernel: K,
    /// At most this share of the training rows is called malware, and at least this share are support
    /// vectors. It lies between 0 and 1, and is 0.05 by default.
    pub nu: f64,
    /// The tolerance and the step limit.
    #[serde(default)]
    pub solver: Smo,
}

/// A fitted [`OneClassSvm`]. A prediction costs one kernel value per support vector.
#[derive(Clone, Debug, PartialEq)]
pub struct OneClassModel<K> {
    /// Its margin is minus the decision value.
    pub(crate) svm: SvmModel<K>,
    pub(crate) nu: f64,
}

impl<K> OneClassSvm<K> {
    /// This kernel with the default settings.
    pub fn new(kernel: K) -> Self {
        Self { kernel, nu: 0.05, solver: Smo::default() }
    }
}

impl<K: Default> Default for OneClassSvm<K> {
    fn default() -> Self {
        Self::new(K::default())
    }
}

impl<K: Kernel> OneClassSvm<K> {
    fn solve(
        &self,
        kernel: &K,
        rows: &Features,
        weights: &[f64],
        context: &Context,
    ) -> Result<Solution> {
        let (count, budget) = (rows.nrows(), context.budget());
        let wants_whole = count <= WHOLE_GRAM_ROWS || kernel.needs_whole_gram(rows, context);
        if wants_whole && gram_bytes(count) <= budget.as_bytes() / 2 {
            let gram = row_major(kernel.gram(rows, context)?, count, count)?;
            return self.solver.run_one_class(&WholeGram(gram.view()), weights, self.nu, context);
        }
        self.solver.run_one_class(&*kernel.on_demand(rows), weights, self.nu, context)
    }
}

impl<K: Kernel> Classifier for OneClassSvm<K> {
    type Model = OneClassModel<K>;

    fn name(&self) -> String {
        format!("one-class-{}", self.kernel.svm_name())
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<OneClassModel<K>> {
        data.features().check_complete(data.ncols())?;
        let goodware = data.goodware()?;
        self.check(&goodware, context)?;
        let distinct = goodware.features().distinct_rows();
        let rows = goodware.features().select_rows(&distinct.first);
        let mut weights = vec![0.0; rows.nrows()];
        for (row, &group) in distinct.group_of.iter().enumerate() {
            weights[group] += goodware.weight(row);
        }
        let kernel = self.kernel.resolve(goodware.features());
        let solution = self.solve(&kernel, &rows, &weights, context)?;

        let terms = solution.coefficients.iter().enumerate().filter(|(_, share)| **share != 0.0);
        let (support, coefficients): (Vec<_>, _) = terms.map(|(row, share)| (row, -share)).unzip();
        let machine = Machine {
            classes: [0, 1],
            support: (0..support.len()).collect(),
            coefficients,
            // Rows on the boundary are within the tolerance of it. They are goodware, as one of them
            // may have many copies.
            intercept: -solution.intercept - self.solver.tolerance,
            steps: solution.steps,
            stop: solution.stop,
        };
        let support_vectors = rows.select_rows(&support);
        let expansion =
            Expansion { kernel, class_count: 2, support_vectors, machines: vec![machine] };
        let support_rows = support.iter().map(|&row| distinct.first[row]).collect();
        Ok(OneClassModel {
            svm: SvmModel::new(expansion, 1.0, false, support_rows, None),
            nu: self.nu,
        })
    }

    fn is_one_class(&self) -> bool {
        true
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        if !(self.nu > 0.0 && self.nu < 1.0) {
            return Err(Error::parameter("nu", self.nu, "between 0 and 1"));
        }
        if data.ncols() == 0 {
            return Err(Error::NoFeatures);
        }
        self.solver.check(data.nrows(), context)?;
        self.kernel.check_rows(data.features(), context)
    }
}

impl<K: Kernel> OneClassModel<K> {
    /// The kernel, with every setting resolved.
    pub fn kernel(&self) -> &K {
        self.svm.kernel()
    }

    /// The rows that have a coefficient.
    pub fn support_vectors(&self) -> &Features {
        self.svm.support_vectors()
    }

    /// `sum(a[i] K(x, i)) - rho` for each row, as scikit-learn's `decision_function` has it, plus the
    /// solver's tolerance. A row below 0 is called malware.
    pub fn decision_values(&self, rows: &Features, context: &Context) -> Result<Vec<f64>> {
        Ok(self.svm.margins(rows, context)?.iter().map(|margin| -margin).collect())
    }

    /// The same model with its kernel as another type, such as an enum of kernels.
    pub fn convert<L: From<K>>(self) -> OneClassModel<L> {
        OneClassModel { svm: self.svm.convert(), nu: self.nu }
    }

    /// Fails unless a fit could have made this.
    pub(crate) fn check(&self) -> Result<()> {
        ensure::length("classes of a one-class model", 2, self.svm.class_count())?;
        ensure::share("nu", self.nu)
    }
}

impl<K: Kernel> Model for OneClassModel<K> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        self.svm.predict(features, context)
    }

    fn diagnostics(&self) -> Diagnostics {
        let machine = &self.svm.machines()[0];
        (self.kernel().diagnostics(self.support_vectors()))
            .with("nu", self.nu)
            .with("support_vectors", machine.support.len())
            .with("solver_steps", machine.steps)
            .with("solver_stop", machine.stop.as_str())
    }
}
