//! The kernels that can be aligned, and the machines that have one.

use qmal_learn::svm::{LsSvm, Svm};

use crate::{AnyKernel, FeatureMap, FidelityKernel, HhlSvm, ProjectedKernel, ScaledRbf};

/// What an [`Alignment`](super::Alignment) trains.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelParameters {
    /// A factor for each feature.
    pub feature_scales: Vec<f64>,
    /// The weights of a feature map's circuit, if it has any.
    pub weights: Vec<f64>,
}

/// A kernel that an [`Alignment`](super::Alignment) can train, or a machine that has one.
///
/// The fidelity, the projected and the Gaussian kernel can be aligned.
pub trait Alignable: Clone {
    /// The kernel, if there is one.
    fn any_kernel(&self) -> Option<AnyKernel>;

    /// The same with these parameters in its kernel.
    #[must_use]
    fn with_parameters(&self, parameters: &KernelParameters) -> Self;
}

impl FeatureMap {
    fn with_parameters(&self, parameters: &KernelParameters) -> Self {
        let mut map = Self { feature_scales: parameters.feature_scales.clone(), ..self.clone() };
        if let Some(circuit) = &mut map.circuit {
            circuit.weights.clone_from(&parameters.weights);
        }
        map
    }
}

macro_rules! kernels_with_a_map {
    ($($kernel:ty),*) => {$(
        impl Alignable for $kernel {
            fn any_kernel(&self) -> Option<AnyKernel> {
                Some(self.clone().into())
            }

            fn with_parameters(&self, parameters: &KernelParameters) -> Self {
                Self { map: self.map.with_parameters(parameters), ..self.clone() }
            }
        }
    )*};
}

kernels_with_a_map!(FidelityKernel, ProjectedKernel);

impl Alignable for ScaledRbf {
    fn any_kernel(&self) -> Option<AnyKernel> {
        Some(self.clone().into())
    }

    fn with_parameters(&self, parameters: &KernelParameters) -> Self {
        Self { rbf: self.rbf, feature_scales: parameters.feature_scales.clone() }
    }
}

impl Alignable for AnyKernel {
    fn any_kernel(&self) -> Option<AnyKernel> {
        Some(self.clone())
    }

    fn with_parameters(&self, parameters: &KernelParameters) -> Self {
        match self {
            Self::Fidelity(kernel) => kernel.with_parameters(parameters).into(),
            Self::Projected(kernel) => kernel.with_parameters(parameters).into(),
            Self::Rbf(rbf) | Self::ScaledRbf(ScaledRbf { rbf, .. }) => {
                ScaledRbf { rbf: *rbf, feature_scales: parameters.feature_scales.clone() }.into()
            }
            Self::Amplitude(_) | Self::Polynomial(_) => self.clone(),
        }
    }
}

macro_rules! machines {
    ($($machine:ident $field:ident),*) => {$(
        impl<K: Alignable> Alignable for $machine<K> {
            fn any_kernel(&self) -> Option<AnyKernel> {
                self.$field.any_kernel()
            }

            fn with_parameters(&self, parameters: &KernelParameters) -> Self {
                Self { $field: self.$field.with_parameters(parameters), ..self.clone() }
            }
        }
    )*};
}

machines!(Svm kernel, LsSvm kernel, HhlSvm machine);
