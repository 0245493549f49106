//! The settings of a recipe that some models would ignore.

use super::{KernelKind, Recipe};
use crate::ModelKind::{
    self, HhlSvm, Knn, LinearSvm, Logistic, LsSvm, ProjectedQsvm, Qsvm, RbfSvm, Rfot, Svm, Vqc,
};

impl Recipe {
    /// The settings, in words, that differ from their defaults and that none of `kinds` has.
    pub fn unused_by(&self, kinds: &[ModelKind]) -> Vec<&'static str> {
        let (usual, ours) = (Self::default(), &self.quantum);
        let any = |has: &dyn Fn(ModelKind) -> bool| kinds.iter().copied().any(has);
        let among = |those: &[ModelKind]| any(&|kind| those.contains(&kind));
        let kernel = |wanted| any(&|kind| ours.kernel_of(kind) == Some(wanted));
        let is_measured = among(&[Vqc]) || kernel(KernelKind::Fidelity);
        let has_c =
            among(&[RbfSvm, LinearSvm, Logistic]) || any(&|kind| ours.kernel_of(kind).is_some());
        let has_gamma =
            among(&[RbfSvm]) || kernel(KernelKind::Rbf) || kernel(KernelKind::Projected);
        let settings = [
            ("C", self.c.is_some(), has_c),
            ("gamma", self.gamma.is_some(), has_gamma),
            ("landmarks", self.landmarks.is_some(), among(&[Qsvm, ProjectedQsvm, RbfSvm, Svm])),
            ("neighbours", self.neighbours.is_some(), among(&[Knn])),
            ("RFoT's settings", self.rfot != usual.rfot, among(&[Rfot])),
            (
                "a feature map",
                ours.map != usual.quantum.map || ours.scale.is_some(),
                any(&|kind| ours.has_map(kind)),
            ),
            ("shots", ours.measurement.shots.is_some(), is_measured || among(&[HhlSvm])),
            ("a device", ours.measurement.device.is_some(), is_measured),
            ("the VQC's settings", ours.vqc != usual.quantum.vqc, among(&[Vqc])),
            (
                "a choice of kernel",
                ours.kernel != usual.quantum.kernel,
                among(&[HhlSvm, LsSvm, Svm]),
            ),
            ("a limit on rows", ours.max_rows.is_some(), among(&[HhlSvm, LsSvm])),
            ("a clock", ours.solver != usual.quantum.solver, among(&[HhlSvm])),
        ];
        settings
            .into_iter()
            .filter(|&(_, is_set, is_used)| is_set && !is_used)
            .map(|(name, ..)| name)
            .collect()
    }
}
