//! `--backend`. With the feature `gpu`, these need Mesa's software driver.

use crate::sandbox::Sandbox;

const KERNEL: &str = "kernel rows.csv --entanglement full --scale 0.3 --out gram.npy";

fn with_rows() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", "a,b,c\n0,7,3\n1,6,-2.5\n0.5,2,4\n");
    sandbox
}

#[test]
fn the_cpu_is_the_default_and_takes_no_adapter() {
    let sandbox = with_rows();
    sandbox.refuses(&format!("{KERNEL} --backend abacus"), 2, "cpu");
    sandbox.refuses(&format!("{KERNEL} --adapter H100"), 1, "--adapter needs --backend gpu");
    assert_eq!(sandbox.messages(&format!("{KERNEL} --backend cpu")), sandbox.messages(KERNEL));
}

#[test]
#[cfg(not(feature = "gpu"))]
fn a_build_without_the_feature_says_so() {
    with_rows().refuses(&format!("{KERNEL} --backend gpu"), 1, "without the Cargo feature `gpu`");
}

#[test]
#[cfg(feature = "gpu")]
fn the_adapter_is_named_and_gives_the_cpus_matrix() {
    let sandbox = with_rows();
    let read = || ndarray_npy::read_npy::<_, ndarray::Array2<f64>>(sandbox.path("gram.npy"));
    sandbox.refuses(&format!("{KERNEL} --backend gpu --adapter abacus"), 1, "--adapter says");
    sandbox.output(KERNEL);
    let expected = read().unwrap();
    let messages = sandbox.messages(&format!("{KERNEL} --backend gpu --adapter llvmpipe"));
    assert!(messages.contains("6 kernel values were computed on llvmpipe"), "{messages}");
    assert!(messages.contains("software on the CPU") && !messages.contains("GPU"));
    assert!((read().unwrap() - expected).iter().all(|gap| gap.abs() < 1e-10));
}
