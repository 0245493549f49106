//! The quantum models of a [`Recipe`](crate::Recipe).

use std::str::FromStr;

use qmal_core::{Error, Result};
use qmal_learn::svm::{LsSvm, Rbf};
use qmal_quantum::{
    AmplitudeKernel, Ansatz, AnyKernel, FeatureMap, FidelityKernel, Hhl, HhlSvm, Links,
    Measurement, ProjectedKernel, Vqc,
};

use crate::ModelKind;

/// The settings of a [`Recipe`](crate::Recipe) that only quantum models have.
///
/// ```
/// use qmal::{KernelKind, ModelKind, QuantumRecipe, Recipe};
///
/// let quantum = QuantumRecipe { kernel: KernelKind::Fidelity, ..QuantumRecipe::default() };
/// assert!(Recipe { quantum, ..Recipe::default() }.control(ModelKind::HhlSvm).is_some());
/// ```
#[derive(Clone, Debug, Default)]
pub struct QuantumRecipe {
    /// The feature map.
    pub map: FeatureMap,
    /// The factor on every feature before the map.
    pub scale: Option<f64>,
    /// How the circuits of a fidelity kernel or a VQC are measured. With any other kernel, the
    /// shots are those of `hhl-svm`'s overlaps.
    pub measurement: Measurement,
    /// The VQC's other settings.
    pub vqc: Vqc,
    /// The kernel of `hhl-svm` and `ls-svm`.
    pub kernel: KernelKind,
    /// The most rows that those two train on, in place of their own defaults.
    pub max_rows: Option<usize>,
    /// The clock of `hhl-svm`.
    pub solver: Hhl,
}

/// The kernel of a least-squares SVM. It parses from its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelKind {
    /// The inner product of amplitude-encoded rows.
    #[default]
    Amplitude,
    /// The QSVM's kernel.
    Fidelity,
    /// The projected quantum kernel.
    Projected,
    /// The classical Gaussian kernel.
    Rbf,
}

impl FromStr for KernelKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut all = [Self::Amplitude, Self::Fidelity, Self::Projected, Self::Rbf].into_iter();
        all.find(|kind| format!("{kind:?}").eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Error::parameter("the kernel", text, "amplitude, fidelity, projected or rbf")
        })
    }
}

impl QuantumRecipe {
    /// The kernel that a model of this kind would have, if it is a quantum or least-squares one.
    pub fn kernel_of(&self, kind: ModelKind) -> Option<KernelKind> {
        match kind {
            ModelKind::Qsvm => Some(KernelKind::Fidelity),
            ModelKind::ProjectedQsvm => Some(KernelKind::Projected),
            ModelKind::HhlSvm | ModelKind::LsSvm | ModelKind::Svm => Some(self.kernel),
            _ => None,
        }
    }

    /// Whether a model of this kind has the feature map.
    pub fn has_map(&self, kind: ModelKind) -> bool {
        kind == ModelKind::Vqc
            || matches!(self.kernel_of(kind), Some(KernelKind::Fidelity | KernelKind::Projected))
    }

    pub(crate) fn without_entanglement(&self, kind: ModelKind) -> Option<Self> {
        let has_links = kind == ModelKind::Vqc && self.vqc.ansatz.links != Links::None;
        let map = FeatureMap { paulis: self.map.paulis.single_letters(), ..self.map.clone() };
        let ansatz = Ansatz { links: Links::None, ..self.vqc.ansatz.clone() };
        (self.has_map(kind) && (has_links || map != self.map)).then(|| Self {
            map,
            vqc: Vqc { ansatz, ..self.vqc.clone() },
            ..self.clone()
        })
    }

    /// The QSVM's kernel.
    pub fn fidelity_kernel(&self) -> FidelityKernel {
        let Self { map, scale, measurement, .. } = self.clone();
        FidelityKernel { map, scale, measurement, ..FidelityKernel::default() }
    }

    pub(crate) fn projected_kernel(&self, gamma: Option<f64>) -> ProjectedKernel {
        ProjectedKernel { map: self.map.clone(), scale: self.scale, gamma }
    }

    pub(crate) fn vqc(&self) -> Vqc {
        let Self { map, scale, measurement, vqc, .. } = self.clone();
        Vqc { map, scale, measurement, ..vqc }
    }

    pub(crate) fn ls_svm(&self, c: Option<f64>, gamma: Option<f64>) -> LsSvm<AnyKernel> {
        let usual = LsSvm::new(match self.kernel {
            KernelKind::Amplitude => AmplitudeKernel.into(),
            KernelKind::Fidelity => self.fidelity_kernel().into(),
            KernelKind::Projected => self.projected_kernel(gamma).into(),
            KernelKind::Rbf => AnyKernel::from(Rbf { gamma }),
        });
        LsSvm { c, max_rows: self.max_rows.unwrap_or(usual.max_rows), ..usual }
    }

    pub(crate) fn hhl_svm(&self, c: Option<f64>, gamma: Option<f64>) -> HhlSvm {
        let max_rows = self.max_rows.unwrap_or(HhlSvm::default().machine.max_rows);
        HhlSvm {
            machine: LsSvm { max_rows, ..self.ls_svm(c, gamma) },
            solver: self.solver,
            shots: self.measurement.shots.filter(|_| self.kernel != KernelKind::Fidelity),
        }
    }
}
