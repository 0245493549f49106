//! Extracts the features of APKs.

use std::path::PathBuf;

use qmal::core::Context;
use qmal::extract::{Apk, Extractor, FeatureSet, Tag, Walk};
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Reads APKs from disk and extracts one feature set, or reports the facts that androguard can check.
#[derive(clap::Args)]
pub(crate) struct Job {
    paths: Vec<PathBuf>,
    #[arg(long)]
    features: Option<FeatureSet>,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let Some(set) = self.features else { return self.paths.iter().map(facts).collect() };
        let (extractor, context) = (Extractor::new(set), Context::default());
        let (seconds, features) = best_seconds(5, || {
            let mut features = 0;
            for batch in extractor.samples(Walk::new(&self.paths), false, &context) {
                for sample in batch? {
                    features += sample.features?.len();
                }
            }
            Ok(features)
        })?;
        Ok(json!({ "seconds": seconds, "features": features }))
    }
}

fn facts(path: &PathBuf) -> Result<Value> {
    use Tag::{Action, Activity, Provider, Receiver, Service, UsesFeature, UsesPermission};

    let app = Apk::parse(&std::fs::read(path)?)?;
    let tags = [UsesFeature, UsesPermission, Activity, Service, Receiver, Provider, Action];
    Ok(json!({
        "names": tags.map(|tag| Vec::from_iter(app.manifest.names(tag))),
        "external": Vec::from_iter(app.external_calls()),
        "urls": app.urls,
        "families": app.family_calls,
    }))
}
