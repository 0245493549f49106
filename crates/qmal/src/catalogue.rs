//! qmal's own classifiers as one closed type, for the command line and the model file.

use std::fmt;
use std::str::FromStr;

use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, Error, Features, Model, Predictions, Result,
};
use qmal_learn::linear::{LinearModel, LinearSvm, LogLoss, Logistic, SquaredHinge};
use qmal_learn::neighbours::{Knn, KnnModel};
use qmal_learn::svm::{LsSvm, LsSvmModel, OneClassModel, OneClassSvm, Rbf, Svm, SvmModel};
use qmal_learn::trees::{
    BoostedTrees, BoostedTreesModel, DecisionTree, DecisionTreeModel, RandomForest,
    RandomForestModel,
};
use qmal_quantum::{
    Alignable, Aligned, AnyKernel, HhlSvm, HhlSvmModel, KernelParameters, ProjectedKernel, Qsvm,
    QsvmModel, Vqc, VqcModel,
};
use qmal_tensor::rfot::{Rfot, RfotModel};
use serde::{Deserialize, Serialize};

/// Writes the three enums, and their forwarding, from one list.
macro_rules! catalogue {
    ($(#[doc = $doc:literal] $variant:ident = $name:literal: $classifier:ty => $model:ty,)*) => {
        /// The name of one of qmal's classifiers. It parses from, and prints as, its [name](Self::name).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ModelKind {
            $(#[doc = $doc] #[serde(rename = $name)] $variant,)*
        }

        /// The parameters of any of qmal's classifiers.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "there are only ever a few")]
        pub enum AnyClassifier {
            $(#[doc = $doc] $variant($classifier),)*
            /// One of the kernel machines, with its kernel aligned first.
            Aligned(Box<Aligned<Self>>),
        }

        /// The fitted model of any of qmal's classifiers.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum AnyModel {
            $(#[doc = $doc] $variant(Box<$model>),)*
        }

        impl ModelKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that the command line, Python and the model file use, such as `rbf-svm`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        $(
            impl From<$classifier> for AnyClassifier {
                fn from(classifier: $classifier) -> Self {
                    Self::$variant(classifier)
                }
            }

            impl From<$model> for AnyModel {
                fn from(model: $model) -> Self {
                    Self::$variant(Box::new(model))
                }
            }
        )*

        impl Classifier for AnyClassifier {
            type Model = AnyModel;

            fn name(&self) -> String {
                match self {
                    $(Self::$variant(inner) => inner.name(),)*
                    Self::Aligned(inner) => inner.name(),
                }
            }

            fn fit(&self, data: &Dataset, context: &Context) -> Result<AnyModel> {
                match self {
                    $(Self::$variant(inner) => inner.fit(data, context).map(Into::into),)*
                    Self::Aligned(inner) => inner.fit(data, context),
                }
            }

            fn refit(&self, previous: &AnyModel, data: &Dataset, context: &Context) -> Result<AnyModel> {
                match (self, previous) {
                    $((Self::$variant(inner), AnyModel::$variant(previous)) => {
                        inner.refit(previous, data, context).map(Into::into)
                    })*
                    _ => self.fit(data, context),
                }
            }

            fn candidates(&self, data: &Dataset) -> Vec<Self> {
                match self {
                    $(Self::$variant(inner) => {
                        inner.candidates(data).into_iter().map(Into::into).collect()
                    })*
                    Self::Aligned(inner) => inner.candidates(data).into_iter().map(Into::into).collect(),
                }
            }

            fn predict_grid(
                candidates: &[Self],
                training: &Dataset,
                validation: &Features,
                context: &Context,
            ) -> Result<Vec<Predictions>> {
                let mut predictions = Vec::new();
                for alike in candidates.chunk_by(|a, b| std::mem::discriminant(a) == std::mem::discriminant(b)) {
                    predictions.extend(match alike[0] {
                        $(Self::$variant(_) => {
                            let inner = alike.iter().filter_map(|candidate| match candidate {
                                Self::$variant(inner) => Some(inner.clone()),
                                _ => None,
                            });
                            let inner: Vec<_> = inner.collect();
                            <$classifier>::predict_grid(&inner, training, validation, context)?
                        })*
                        Self::Aligned(_) => {
                            let inner = alike.iter().filter_map(|candidate| match candidate {
                                Self::Aligned(inner) => Some((**inner).clone()),
                                _ => None,
                            });
                            Aligned::predict_grid(&Vec::from_iter(inner), training, validation, context)?
                        }
                    });
                }
                Ok(predictions)
            }

            fn shares_folds(&self) -> bool {
                match self {
                    $(Self::$variant(inner) => inner.shares_folds(),)*
                    Self::Aligned(inner) => inner.shares_folds(),
                }
            }

            fn predict_folds(
                candidates: &[Self],
                data: &Dataset,
                folds: &[qmal_core::split::Split],
                context: &Context,
            ) -> Result<Vec<Vec<Predictions>>> {
                $(
                    let inner = candidates.iter().map(|candidate| match candidate {
                        Self::$variant(inner) => Some(inner.clone()),
                        _ => None,
                    });
                    if let Some(inner) = inner.collect::<Option<Vec<_>>>() {
                        return <$classifier>::predict_folds(&inner, data, folds, context);
                    }
                )*
                qmal_core::predict_each_fold(candidates, data, folds, context)
            }

            fn needs_scaling(&self) -> bool {
                match self {
                    $(Self::$variant(inner) => inner.needs_scaling(),)*
                    Self::Aligned(inner) => inner.needs_scaling(),
                }
            }

            fn reads_single_precision(&self) -> bool {
                match self {
                    $(Self::$variant(inner) => Classifier::reads_single_precision(inner),)*
                    Self::Aligned(_) => false,
                }
            }

            fn is_one_class(&self) -> bool {
                matches!(self, Self::OneClassSvm(_))
            }

            fn learns_from_pseudo_labels(&self) -> bool {
                match self {
                    $(Self::$variant(inner) => inner.learns_from_pseudo_labels(),)*
                    Self::Aligned(_) => false,
                }
            }

            fn is_fixed_by_seed(&self) -> bool {
                true
            }

            fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
                match self {
                    $(Self::$variant(inner) => inner.check(data, context),)*
                    Self::Aligned(inner) => inner.check(data, context),
                }
            }
        }

        impl AnyModel {
            /// Which classifier it was fitted by.
            pub fn kind(&self) -> ModelKind {
                match self { $(Self::$variant(_) => ModelKind::$variant,)* }
            }

            fn moved(&self, sources: &[Option<usize>]) -> Option<Self> {
                match self { $(Self::$variant(inner) => inner.on_columns(sources).map(Into::into),)* }
            }

            fn inner(&self) -> &dyn Model {
                match self { $(Self::$variant(inner) => &**inner,)* }
            }
        }
    };
}

catalogue! {
    /// A support vector machine with the quantum fidelity kernel.
    Qsvm = "qsvm": Qsvm => QsvmModel,
    /// A support vector machine with the projected quantum kernel.
    ProjectedQsvm = "projected-qsvm": Svm<ProjectedKernel> => SvmModel<ProjectedKernel>,
    /// A variational quantum classifier.
    Vqc = "vqc": Vqc => VqcModel,
    /// A least-squares SVM, solved by the HHL circuit.
    HhlSvm = "hhl-svm": HhlSvm => HhlSvmModel,
    /// A least-squares SVM, solved directly.
    LsSvm = "ls-svm": LsSvm<AnyKernel> => LsSvmModel<AnyKernel>,
    /// A random forest of tensors.
    Rfot = "rfot": Rfot => RfotModel,
    /// A support vector machine with the RBF kernel.
    RbfSvm = "rbf-svm": Svm<Rbf> => SvmModel<Rbf>,
    /// A random forest.
    Forest = "forest": RandomForest => RandomForestModel,
    /// Boosted trees, as in XGBoost.
    Boosted = "boosted": BoostedTrees => BoostedTreesModel,
    /// One decision tree.
    Tree = "tree": DecisionTree => DecisionTreeModel,
    /// Drebin's linear support vector machine.
    LinearSvm = "linear-svm": LinearSvm => LinearModel<SquaredHinge>,
    /// Logistic regression.
    Logistic = "logistic": Logistic => LinearModel<LogLoss>,
    /// A vote among the nearest rows.
    Knn = "knn": Knn => KnnModel,
    /// A support vector machine with any of qmal's kernels.
    Svm = "svm": Svm<AnyKernel> => SvmModel<AnyKernel>,
    /// A support vector machine that learns from goodware alone, with any of qmal's kernels.
    OneClassSvm = "one-class-svm": OneClassSvm<AnyKernel> => OneClassModel<AnyKernel>,
}

impl From<Aligned<Self>> for AnyClassifier {
    fn from(aligned: Aligned<Self>) -> Self {
        Self::Aligned(Box::new(aligned))
    }
}

impl Alignable for AnyClassifier {
    fn any_kernel(&self) -> Option<AnyKernel> {
        match self {
            Self::Qsvm(svm) => svm.any_kernel(),
            Self::ProjectedQsvm(svm) => svm.any_kernel(),
            Self::HhlSvm(svm) => svm.any_kernel(),
            Self::LsSvm(svm) => svm.any_kernel(),
            Self::Svm(svm) => svm.any_kernel(),
            Self::RbfSvm(svm) => Some(svm.kernel.into()),
            _ => None,
        }
    }

    fn with_parameters(&self, parameters: &KernelParameters) -> Self {
        match self.clone() {
            Self::Qsvm(svm) => svm.with_parameters(parameters).into(),
            Self::ProjectedQsvm(svm) => svm.with_parameters(parameters).into(),
            Self::HhlSvm(svm) => svm.with_parameters(parameters).into(),
            Self::LsSvm(svm) => svm.with_parameters(parameters).into(),
            Self::Svm(svm) => svm.with_parameters(parameters).into(),
            // Only the kind `svm` can hold a width for each feature.
            Self::RbfSvm(Svm { kernel, c, class_weights, solver, landmarks }) => {
                let kernel = AnyKernel::from(kernel).with_parameters(parameters);
                Svm { kernel, c, class_weights, solver, landmarks }.into()
            }
            other => other,
        }
    }
}

impl Model for AnyModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        self.inner().predict(features, context)
    }

    fn reads_single_precision(&self) -> bool {
        self.inner().reads_single_precision()
    }

    fn bytes(&self) -> usize {
        self.inner().bytes()
    }

    fn diagnostics(&self) -> Diagnostics {
        self.inner().diagnostics()
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        self.inner().examine(training, context)
    }

    fn on_columns(&self, sources: &[Option<usize>]) -> Option<Self> {
        self.moved(sources)
    }
}

impl ModelKind {
    /// The classical model that a quantum or tensor one should stand beside.
    pub fn usual_baseline(self) -> Option<Self> {
        match self {
            Self::Qsvm
            | Self::ProjectedQsvm
            | Self::Vqc
            | Self::HhlSvm
            | Self::LsSvm
            | Self::Svm => Some(Self::RbfSvm),
            Self::Rfot => Some(Self::Forest),
            Self::RbfSvm | Self::Forest | Self::Boosted | Self::Tree => None,
            Self::LinearSvm | Self::Logistic | Self::Knn | Self::OneClassSvm => None,
        }
    }
}

impl FromStr for ModelKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let kinds = Self::ALL.iter().copied();
        kinds.clone().find(|kind| kind.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            let names: Vec<_> = kinds.map(Self::name).collect();
            Error::parameter("the model", text, format!("one of {}", names.join(", ")))
        })
    }
}

impl fmt::Display for ModelKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
