//! Runs the Rust snippets of the README and the manual as doc tests.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme "../README.md"
    baselines "../docs/baselines.md"
    comparing "../docs/comparing.md"
    evaluation "../docs/evaluation.md"
    executables "../docs/executables.md"
    feature_maps "../docs/feature-maps.md"
    features "../docs/features.md"
    hhl "../docs/hhl.md"
    model_file "../docs/model-file.md"
    openqasm "../docs/openqasm.md"
    pipelines "../docs/pipelines.md"
    quantum_kernels "../docs/quantum-kernels.md"
    rfot "../docs/rfot.md"
    service "../docs/service.md"
    simulator "../docs/simulator.md"
    svm "../docs/svm.md"
    tensors "../docs/tensors.md"
    vqc "../docs/vqc.md"
}
