//! Real, harmless APKs against androguard's reading of them. `QMAL_SAMPLES` names their folder.

use std::path::PathBuf;

use qmal_extract::{Apk, Tag};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const TAGS: [(&str, Tag); 10] = [
    ("permissions", Tag::UsesPermission),
    ("permissions_sdk_23", Tag::UsesPermissionSdk23),
    ("features", Tag::UsesFeature),
    ("activities", Tag::Activity),
    ("activity_aliases", Tag::ActivityAlias),
    ("services", Tag::Service),
    ("receivers", Tag::Receiver),
    ("providers", Tag::Provider),
    ("actions", Tag::Action),
    ("categories", Tag::Category),
];

/// The number of the values, which are in order, and the hash of them as lines.
fn digest<'a>(values: impl Iterator<Item = &'a str>) -> Value {
    let lines: Vec<_> = values.map(|value| format!("{value}\n")).collect();
    let hash: String =
        Sha256::digest(lines.concat()).iter().map(|it| format!("{it:02x}")).collect();
    json!({ "count": lines.len(), "sha256": hash })
}

#[test]
#[ignore = "needs QMAL_SAMPLES"]
fn names_calls_urls_and_transitions_equal_androguards() {
    let folder = PathBuf::from(std::env::var("QMAL_SAMPLES").unwrap());
    let reference: Value =
        serde_json::from_slice(&std::fs::read(folder.join("apk_reference.json")).unwrap()).unwrap();
    let apps = reference["apks"].as_object().unwrap();
    assert!(apps.len() >= 8);
    for (name, expected) in apps {
        let app = Apk::parse(&std::fs::read(folder.join("apk").join(name)).unwrap()).unwrap();
        let declared = TAGS.map(|(key, tag)| (key, json!(Vec::from_iter(app.manifest.names(tag)))));
        for (key, found) in declared.into_iter().chain([
            ("package", json!(app.manifest.package())),
            ("classes", json!(app.classes.len())),
            ("invoked", digest(app.calls.iter().map(String::as_str))),
            ("invoked_external", digest(app.external_calls())),
            ("urls", json!(app.urls)),
            ("family_sites", json!(app.family_calls)),
        ]) {
            assert_eq!(found, expected[key], "{key} of {name}");
        }
    }
}
