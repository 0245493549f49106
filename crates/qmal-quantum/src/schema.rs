//! The stored forms of the quantum kernels, models and bundles, which `docs/model-file.md` describes.
//!
//! These keys are the model file's format; [`qmal_core::schema`](mod@qmal_core::schema) says how they are declared.

use std::sync::Arc;

use qmal_core::{Error, Result, ensure, schema, stored_as};
use qmal_learn::svm::{Kernel, LsSvmModel, Rbf};
use qmal_sim::Template;
use qmal_sim::device::Device;
use qmal_sim::noise::ReadoutError;
use serde::{Deserialize, Serialize};

use crate::vqc::design::Design;
use crate::vqc::{head, model};
use crate::{
    AnsatzKind, Entanglement, Links, Method, Optimiser, Paulis, StopReason, VqcModel, bundle,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FeatureMap {
    paulis: Paulis,
    entanglement: Entanglement,
    repetitions: usize,
    alpha: f64,
    #[serde(default)]
    feature_scales: Vec<f64>,
    #[serde(default)]
    circuit: Option<crate::CircuitMap>,
}

impl TryFrom<&crate::FeatureMap> for FeatureMap {
    type Error = &'static str;

    fn try_from(map: &crate::FeatureMap) -> Result<Self, Self::Error> {
        let crate::FeatureMap {
            paulis,
            entanglement,
            repetitions,
            alpha,
            feature_scales,
            phi,
            circuit,
        } = map.clone();
        match phi {
            Some(_) => Err("a feature map with its own phi cannot be saved, because that is code"),
            None => Ok(Self { paulis, entanglement, repetitions, alpha, feature_scales, circuit }),
        }
    }
}

impl TryFrom<FeatureMap> for crate::FeatureMap {
    type Error = Error;

    fn try_from(stored: FeatureMap) -> Result<Self> {
        let FeatureMap { paulis, entanglement, repetitions, alpha, feature_scales, circuit } =
            stored;
        let map =
            Self { paulis, entanglement, repetitions, alpha, feature_scales, phi: None, circuit };
        map.check().map(|()| map)
    }
}

stored_as!(crate::FeatureMap => FeatureMap);

schema! {
    struct CircuitMap for crate::CircuitMap {
        kind: CircuitKind,
        weights: Vec<f64>,
        entangles: bool,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
enum CircuitKind {
    Angle,
    Iqp,
    HardwareEfficient,
    Reuploading,
    Own { template: Arc<Template>, source: Option<String> },
}

/// Converts between two enums whose variants are those of [`CircuitKind`].
macro_rules! convert_circuit_kind {
    ($($from:ident => $to:ident),*) => {$(
        impl From<$from> for $to {
            fn from(kind: $from) -> Self {
                match kind {
                    $from::Angle => Self::Angle,
                    $from::Iqp => Self::Iqp,
                    $from::HardwareEfficient => Self::HardwareEfficient,
                    $from::Reuploading => Self::Reuploading,
                    $from::Own { template, source } => Self::Own { template, source },
                }
            }
        }
    )*};
}

type WorkingKind = crate::CircuitKind;
convert_circuit_kind!(WorkingKind => CircuitKind, CircuitKind => WorkingKind);

schema! {
    struct ScaledRbf for crate::ScaledRbf {
        rbf: Rbf,
        feature_scales: Vec<f64>,
    }
}

schema! {
    struct Measurement for crate::Measurement {
        shots: Option<u64>,
        device: Option<Device>,
        #[serde(default)]
        mitigate_readout: bool,
        #[serde(default)]
        correct_depolarising: bool,
    }
}

schema! {
    struct FidelityKernel for crate::FidelityKernel {
        map: crate::FeatureMap,
        scale: Option<f64>,
        #[serde(default)]
        method: Method,
        measurement: crate::Measurement,
    } without cache checked by |kernel: &Self| ensure::positive("the scale", kernel.scale.unwrap_or(1.0))
}

schema! {
    struct ProjectedKernel for crate::ProjectedKernel {
        map: crate::FeatureMap,
        scale: Option<f64>,
        gamma: Option<f64>,
    } without cache
}

schema! {
    struct HhlSvm<K: Kernel> for crate::HhlSvmModel<K> {
        machine: LsSvmModel<K>,
        shots: Option<u64>,
        qubits: usize,
        clock_qubits: usize,
        condition_number: f64,
        success_probability: f64,
        fidelity: f64,
        shots_to_resolve: f64,
    }
}

schema! {
    struct Ansatz for crate::Ansatz {
        kind: AnsatzKind,
        layers: usize,
        links: Links,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Readout {
    Parity,
    Index,
    Table(Arc<[usize]>),
}

impl TryFrom<&crate::Readout> for Readout {
    type Error = &'static str;

    fn try_from(readout: &crate::Readout) -> Result<Self, Self::Error> {
        match readout {
            crate::Readout::Parity => Ok(Self::Parity),
            crate::Readout::Index => Ok(Self::Index),
            crate::Readout::Table(classes) => Ok(Self::Table(classes.clone())),
            crate::Readout::Own(_) => {
                Err("a readout from `Readout::own` cannot be saved, because that is code; \
                 `Readout::table` can be")
            }
        }
    }
}

impl From<Readout> for crate::Readout {
    fn from(stored: Readout) -> Self {
        match stored {
            Readout::Parity => Self::Parity,
            Readout::Index => Self::Index,
            Readout::Table(classes) => Self::Table(classes),
        }
    }
}

stored_as!(crate::Readout => Readout);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Vqc {
    map: crate::FeatureMap,
    scale: f64,
    ansatz: crate::Ansatz,
    readout: crate::Readout,
    measurement: crate::Measurement,
    #[serde(default)]
    method: Method,
    qubits: usize,
    class_count: usize,
    classes: Vec<usize>,
    weights: Vec<f64>,
    head: Head,
    training: model::Training,
}

/// How the classes' probabilities become scores.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Head {
    Born,
    Trained { scale: f64, biases: Vec<f64> },
}

impl From<&model::Parts> for Vqc {
    fn from(parts: &model::Parts) -> Self {
        let model::Parts { design, weights, head, training } = parts.clone();
        let Design {
            map,
            scale,
            ansatz,
            readout,
            measurement,
            method,
            qubits,
            class_count,
            classes,
            ..
        } = design;
        let head = match head {
            head::Head::Born => Head::Born,
            head::Head::Trained { scale, biases } => Head::Trained { scale, biases },
        };
        Self {
            map,
            scale,
            ansatz,
            readout,
            measurement,
            method,
            qubits,
            class_count,
            classes,
            weights,
            head,
            training,
        }
    }
}

impl From<Vqc> for model::Parts {
    fn from(stored: Vqc) -> Self {
        let Vqc { map, scale, ansatz, readout, measurement, method, qubits, class_count, .. } =
            stored;
        let classes = stored.classes;
        let design = Design {
            map,
            scale,
            ansatz,
            readout,
            measurement,
            method,
            qubits,
            class_count,
            classes,
            compiled: Default::default(),
        };
        let head = match stored.head {
            Head::Born => head::Head::Born,
            Head::Trained { scale, biases } => head::Head::Trained { scale, biases },
        };
        Self { design, weights: stored.weights, head, training: stored.training }
    }
}

stored_as!(model::Parts => Vqc);

schema! {
    struct Training for model::Training {
        optimiser: Optimiser,
        simulation: String,
        loss_history: Vec<f64>,
        stop: StopReason,
    }
}

schema! {
    struct Manifest for crate::Manifest {
        id: String,
        shots: u64,
        bits: usize,
        compiled_for: Option<String>,
        circuits: Vec<String>,
        rows: Vec<usize>,
        readout_errors: Vec<ReadoutError>,
        job: Job,
    }
}

/// What a bundle's counts are for.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Job {
    Kernel { correct_depolarising: bool },
    Vqc(Box<VqcModel>),
}

impl From<bundle::Job> for Job {
    fn from(job: bundle::Job) -> Self {
        match job {
            bundle::Job::Kernel { correct_depolarising } => Self::Kernel { correct_depolarising },
            bundle::Job::Vqc(model) => Self::Vqc(model),
        }
    }
}

impl From<Job> for bundle::Job {
    fn from(job: Job) -> Self {
        match job {
            Job::Kernel { correct_depolarising } => Self::Kernel { correct_depolarising },
            Job::Vqc(model) => Self::Vqc(model),
        }
    }
}
