//! A crate depends only on crates in lower layers, as `docs/architecture.md` lists them.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const LAYERS: &[&[&str]] = &[
    &["qmal-runtime", "qmal-linalg", "qmal-io"],
    &["qmal-core", "qmal-sim"],
    &["qmal-extract", "qmal-learn"],
    &["qmal-data", "qmal-features", "qmal-quantum", "qmal-tensor"],
    &["qmal-gpu", "qmal-tesseract"],
    &["qmal"],
    &["qmal-cli", "qmal-python"],
    &["qmal-benches", "qmal-examples"],
];

fn layer(name: &str) -> usize {
    let found = LAYERS.iter().position(|layer| layer.contains(&name));
    found.unwrap_or_else(|| panic!("{name} has no layer"))
}

fn packages() -> Vec<Value> {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

/// Each `(crate, dependency)` of the workspace, apart from those that only tests use.
fn dependencies() -> Vec<(String, String)> {
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let mut edges = Vec::new();
    for package in &packages() {
        let used =
            package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"] != "dev");
        edges.extend(used.map(|used| (name(package), name(used))));
    }
    edges
}

fn users_of(dependency: &str) -> Vec<String> {
    dependencies()
        .into_iter()
        .filter(|(_, used)| used == dependency)
        .map(|(user, _)| user)
        .collect()
}

#[test]
fn dependencies_point_downward() {
    let mut ours = dependencies();
    ours.retain(|(_, used)| used.starts_with("qmal"));
    assert!(!ours.is_empty());
    for (user, used) in ours {
        assert!(layer(&used) < layer(&user), "{user} must not depend on {used}");
    }
}

#[test]
fn evaluation_depends_on_no_learner() {
    for learner in ["qmal-learn", "qmal-features", "qmal-quantum", "qmal-tensor"] {
        assert!(!users_of(learner).contains(&"qmal-tesseract".to_owned()), "{learner}");
    }
}

#[test]
fn one_crate_bridges_to_the_linear_algebra_back_ends() {
    for back_end in ["faer", "ndarray-linalg"] {
        assert_eq!(users_of(back_end), ["qmal-linalg"]);
    }
}

#[test]
fn one_crate_depends_on_python() {
    assert_eq!(users_of("pyo3"), ["qmal-python"]);
}

#[test]
fn only_a_feature_that_is_asked_for_brings_in_the_libraries_of_gpus() {
    let libraries = ["cubecl", "cudarc", "wgpu"];
    libraries.iter().for_each(|library| assert_eq!(users_of(library), ["qmal-gpu"]));
    let turns_on = |list: &Value| ["gpu", "cubecl"].iter().any(|it| list.to_string().contains(it));
    for package in packages() {
        assert!(!turns_on(&package["features"]["default"]), "{}", package["name"]);
        for used in package["dependencies"].as_array().unwrap() {
            let is_library = libraries.iter().any(|library| used["name"] == *library);
            assert!(!turns_on(&used["features"]) && (!is_library || used["optional"] == true));
        }
    }
}

/// A library names a `Setting`, which each front end spells in its own way.
#[test]
fn no_library_writes_a_flag() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let libraries =
        LAYERS.iter().take_while(|layer| !layer.contains(&"qmal-cli")).copied().flatten();
    let mut unread = Vec::from_iter(libraries.map(|name| crates.join(name).join("src")));
    let mut flags = Vec::new();
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let has_flag =
            |line: &&str| line.split("--").skip(1).any(|rest| rest.starts_with(char::is_lowercase));
        let text = fs::read_to_string(&path).unwrap();
        flags.extend(
            text.lines().filter(has_flag).map(|line| format!("{}: {line}", path.display())),
        );
    }
    assert!(flags.is_empty(), "{flags:#?}");
}
