//! qmal's kernels as one closed type.

use ndarray::Array2;
use qmal_core::{Context, Dataset, Diagnostics, Features, Result};
use qmal_learn::svm::{GramParts, Kernel, Polynomial, Rbf};
use serde::{Deserialize, Serialize};

use super::{AmplitudeKernel, FidelityKernel, ProjectedKernel, ScaledRbf};

macro_rules! any_kernel {
    ($(#[doc = $doc:literal] $variant:ident($kernel:ty),)*) => {
        /// Any of qmal's kernels, for a model that can be saved. Each converts into it.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum AnyKernel {
            $(#[doc = $doc] $variant($kernel),)*
        }

        $(impl From<$kernel> for AnyKernel {
            fn from(kernel: $kernel) -> Self {
                Self::$variant(kernel)
            }
        })*

        impl Kernel for AnyKernel {
            fn svm_name(&self) -> String {
                match self { $(Self::$variant(kernel) => kernel.svm_name(),)* }
            }

            fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
                match self { $(Self::$variant(kernel) => kernel.block(left, right, context),)* }
            }

            fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
                match self { $(Self::$variant(kernel) => kernel.gram(rows, context),)* }
            }

            fn is_cheap_by_row(&self, rows: &Features) -> bool {
                match self { $(Self::$variant(kernel) => kernel.is_cheap_by_row(rows),)* }
            }

            fn needs_whole_gram(&self, rows: &Features, context: &Context) -> bool {
                match self { $(Self::$variant(kernel) => kernel.needs_whole_gram(rows, context),)* }
            }

            fn is_worth_sharing(&self) -> bool {
                match self { $(Self::$variant(kernel) => kernel.is_worth_sharing(),)* }
            }

            fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
                match self { $(Self::$variant(kernel) => kernel.on_demand(rows),)* }
            }

            fn resolve(&self, rows: &Features) -> Self {
                match self { $(Self::$variant(kernel) => kernel.resolve(rows).into(),)* }
            }

            fn candidates(&self, rows: &Features) -> Vec<Self> {
                match self {
                    $(Self::$variant(kernel) => kernel.candidates(rows).into_iter().map(Into::into).collect(),)*
                }
            }

            fn check(&self, width: usize, context: &Context) -> Result<()> {
                match self { $(Self::$variant(kernel) => kernel.check(width, context),)* }
            }

            fn check_rows(&self, rows: &Features, context: &Context) -> Result<()> {
                match self { $(Self::$variant(kernel) => kernel.check_rows(rows, context),)* }
            }

            fn diagnostics(&self, rows: &Features) -> Diagnostics {
                match self { $(Self::$variant(kernel) => kernel.diagnostics(rows),)* }
            }

            fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
                match self { $(Self::$variant(kernel) => kernel.examine(training, context),)* }
            }
        }
    };
}

any_kernel! {
    /// The inner product of amplitude-encoded rows.
    Amplitude(AmplitudeKernel),
    /// The fidelity of a feature map's states.
    Fidelity(FidelityKernel),
    /// The Gaussian kernel of their single qubits.
    Projected(ProjectedKernel),
    /// The classical Gaussian kernel.
    Rbf(Rbf),
    /// The classical polynomial kernel.
    Polynomial(Polynomial),
    /// The Gaussian kernel with a width for each feature.
    ScaledRbf(ScaledRbf),
}
