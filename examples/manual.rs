//! Runs the Rust snippets of the README and the manual as doc tests.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme "../README.md"
    rust "../docs/embed/rust.md"
    model_file "../docs/model-file.md"
    tensors "../docs/models/tensors.md"
    feature_maps "../docs/quantum/feature-maps.md"
    hhl "../docs/quantum/hhl.md"
    openqasm "../docs/quantum/openqasm.md"
    simulator "../docs/quantum/simulator.md"
    vqc "../docs/quantum/vqc.md"
}
