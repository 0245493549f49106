//! The least-squares support vector machine of Suykens and Vandewalle.

pub(crate) mod model;
mod system;

use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Features, Model, Predictions, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::model::LsSvmModel;
pub use self::system::LsSystem;
use super::{Kernel, folds};

/// The values of C among which tuning chooses. The system's condition number grows with C.
const C_CANDIDATES: [f64; 5] = [0.0625, 0.25, 1.0, 4.0, 16.0];

/// A kernel classifier that solves `[[0, 1'], [1, K + I / C]] (b, alpha) = (0, y)` directly, in
/// O(distinct rows^3). Beyond two classes, each stands against the rest.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_learn::svm::{LsSvm, Rbf};
///
/// let data = Dataset::labelled(array![[0.0], [0.2], [1.0], [1.2]], [0, 0, 1, 1])?;
/// let context = Context::default();
/// let model = LsSvm::new(Rbf::default()).fit(&data, &context)?;
/// assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LsSvm<K> {
    /// The kernel.
    pub kernel: K,
    /// The cost of a squared error, which the literature calls gamma. `None` is open to tuning
    /// from 1/16 to 16, and means 1 in a plain fit.
    pub c: Option<f64>,
    /// Past this many labelled rows, a fit takes a seeded, stratified subset and says so in its
    /// diagnostics; 10,000 by default.
    pub max_rows: usize,
}

impl<K: Kernel> LsSvm<K> {
    /// This kernel with the default settings.
    pub fn new(kernel: K) -> Self {
        Self { kernel, c: None, max_rows: 10_000 }
    }

    /// The linear system of a fit, for any solver.
    pub fn system(&self, data: &Dataset, context: &Context) -> Result<LsSystem<K>> {
        self.check(data, context)?;
        LsSystem::new(&self.kernel, self.c_or_usual(), self.max_rows, data, context)
    }

    fn c_or_usual(&self) -> f64 {
        self.c.unwrap_or(1.0)
    }
}

impl<K: Kernel> Classifier for LsSvm<K> {
    type Model = LsSvmModel<K>;

    fn name(&self) -> String {
        "ls-svm".to_owned()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Model> {
        let system = self.system(data, context)?;
        system.model(system.solve()?)
    }

    fn candidates(&self, data: &Dataset) -> Vec<Self> {
        let c_values = self.c.map_or(C_CANDIDATES.to_vec(), |c| vec![c]);
        let with_each_c = |kernel: K| {
            c_values.iter().map(move |&c| Self { kernel: kernel.clone(), c: Some(c), ..*self })
        };
        self.kernel.candidates(data.features()).into_iter().flat_map(with_each_c).collect()
    }

    /// Neighbours that differ only in C share their kernel values.
    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let mut predictions = Vec::new();
        for path in candidates.chunk_by(|a, b| (&a.kernel, a.max_rows) == (&b.kernel, b.max_rows)) {
            let mut system = path[0].system(training, context)?;
            let mut values = None;
            for candidate in path {
                system.set_c(candidate.c_or_usual())?;
                let model = system.model(system.solve()?)?;
                if path.len() == 1 {
                    predictions.push(model.predict(validation, context)?);
                    continue;
                }
                let queries =
                    values.take().map_or_else(|| model.queries(validation, context), Ok)?;
                predictions.push(model.decide(model.margins_of(queries.view())?.view()));
                values = Some(queries);
            }
        }
        Ok(predictions)
    }

    fn shares_folds(&self) -> bool {
        self.kernel.is_worth_sharing()
    }

    /// A kernel's Gram matrix is computed once, on all of `data`.
    fn predict_folds(
        candidates: &[Self],
        data: &Dataset,
        folds: &[Split],
        context: &Context,
    ) -> Result<Vec<Vec<Predictions>>> {
        // Each fold then takes a subset, which needs fewer values.
        if candidates.iter().any(|svm| svm.max_rows.saturating_mul(2) < data.nrows()) {
            return qmal_core::predict_each_fold(candidates, data, folds, context);
        }
        let on_known = |svm: &Self, kernel| LsSvm { kernel, c: svm.c, max_rows: svm.max_rows };
        folds::predict_folds(candidates, (|own| &own.kernel, on_known), data, folds, context)
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        ensure::positive("C", self.c_or_usual())?;
        ensure::at_least("the most rows", self.max_rows, 2)?;
        self.kernel.check_rows(data.features(), context)
    }
}
