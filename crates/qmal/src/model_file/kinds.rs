//! The kinds of model that a file can hold: qmal's own, and a user's.

use qmal_features::{Imputation, Projection, Reduction, Scaling, Selection};
use qmal_learn::linear::{LinearModel, LogLoss, SquaredHinge};
use qmal_learn::neighbours::KnnModel;
use qmal_learn::svm::{Kernel, LsSvmModel, OneClassModel, Polynomial, Rbf, SvmModel};
use qmal_learn::trees::{BoostedTreesModel, DecisionTreeModel, RandomForestModel};
use qmal_quantum::{
    AmplitudeKernel, AnyKernel, FidelityKernel, HhlSvmModel, ProjectedKernel, QsvmModel, ScaledRbf,
    VqcModel,
};
use qmal_tensor::rfot::RfotModel;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::AnyModel;

/// A model, a fitted transformer or a kernel of your own that a model file can hold.
///
/// The file keeps the type's serde form under its [name](Self::type_name), and opens only as a type
/// of that name. One of qmal's own models is saved as an [`AnyModel`], which
/// [`convert`](crate::FittedPipeline::convert) makes of it.
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Stump {
///     column: usize,
///     above: f64,
/// }
///
/// impl qmal::Savable for Stump {
///     fn type_name() -> String {
///         "stump".into()
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "for one of qmal's models, call `.convert::<qmal::AnyModel>()` on the pipeline first",
    note = "for a type of your own, implement `qmal::Savable`"
)]
pub trait Savable: Serialize + DeserializeOwned {
    /// What the file calls this type. Names that start with `qmal` are taken.
    fn type_name() -> String;
}

/// The type name of the models and selections that the command line and Python open.
pub(super) fn built_in() -> String {
    "qmal".to_owned()
}

/// The stored form of [`AnyModel`]. Formats without names store a position, so add at the end.
#[derive(Serialize, Deserialize)]
#[serde(remote = "AnyModel", rename_all = "kebab-case")]
enum Kind {
    Qsvm(Box<QsvmModel>),
    ProjectedQsvm(Box<SvmModel<ProjectedKernel>>),
    Vqc(Box<VqcModel>),
    HhlSvm(Box<HhlSvmModel>),
    LsSvm(Box<LsSvmModel<AnyKernel>>),
    Rfot(Box<RfotModel>),
    RbfSvm(Box<SvmModel<Rbf>>),
    Forest(Box<RandomForestModel>),
    Boosted(Box<BoostedTreesModel>),
    Tree(Box<DecisionTreeModel>),
    LinearSvm(Box<LinearModel<SquaredHinge>>),
    Logistic(Box<LinearModel<LogLoss>>),
    Knn(Box<KnnModel>),
    Svm(Box<SvmModel<AnyKernel>>),
    OneClassSvm(Box<OneClassModel<AnyKernel>>),
}

impl Serialize for AnyModel {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Kind::serialize(self, to)
    }
}

impl<'de> Deserialize<'de> for AnyModel {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Kind::deserialize(from)
    }
}

macro_rules! savable {
    ($($type:ty => $name:expr,)*) => {$(
        impl Savable for $type {
            fn type_name() -> String {
                $name.into()
            }
        }
    )*};
}

savable! {
    AnyModel => built_in(),
    Reduction => built_in(),
    Imputation => "qmal-imputation",
    Projection => "qmal-projection",
    Scaling => "qmal-scaling",
    Selection => "qmal-selection",
}

/// Makes each kernel machine savable: over a user's kernel as it is, and over the listed ones, for
/// which it has no kind of its own, as an [`AnyModel`].
macro_rules! kernel_machines {
    ($($machine:ident = $name:literal over $($kernel:ty),*;)*) => {$(
        impl<K: Kernel + Savable> Savable for $machine<K> {
            fn type_name() -> String {
                format!("{}<{}>", $name, K::type_name())
            }
        }

        $(impl From<$machine<$kernel>> for AnyModel {
            fn from(model: $machine<$kernel>) -> Self {
                model.convert::<AnyKernel>().into()
            }
        })*
    )*};
}

kernel_machines! {
    SvmModel = "svm" over AmplitudeKernel, Polynomial, ScaledRbf;
    OneClassModel = "one-class-svm" over AmplitudeKernel, FidelityKernel, Polynomial, ProjectedKernel, Rbf, ScaledRbf;
    LsSvmModel = "ls-svm" over AmplitudeKernel, FidelityKernel, Polynomial, ProjectedKernel, Rbf, ScaledRbf;
    HhlSvmModel = "hhl-svm" over AmplitudeKernel, FidelityKernel, Polynomial, ProjectedKernel, Rbf, ScaledRbf;
}
