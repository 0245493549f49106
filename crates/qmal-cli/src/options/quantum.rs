//! The settings that only quantum models have.

use clap::Args;
use qmal::learn::svm::ClassWeights;
use qmal::quantum::{Ansatz, AnsatzKind, EarlyStopping, Hhl, Links, Optimiser, Readout, Vqc};
use qmal::{KernelKind, QuantumRecipe};

use super::{MapOptions, MeasurementOptions, count, one_of, positive};

#[derive(Args)]
pub(crate) struct QuantumOptions {
    #[command(flatten)]
    map: MapOptions,
    /// The factor on every feature before the map [default: tuned; for vqc, set from the rows]
    #[arg(long, value_name = "X", value_parser = positive)]
    scale: Option<f64>,
    #[command(flatten)]
    measurement: MeasurementOptions,
    #[command(flatten)]
    vqc: VqcOptions,
    #[command(flatten)]
    least_squares: LeastSquaresOptions,
}

#[derive(Args)]
#[command(next_help_heading = "VQC")]
struct VqcOptions {
    /// havlicek, real-amplitudes or efficient-su2
    #[arg(long, value_name = "KIND", default_value = "havlicek")]
    ansatz: AnsatzKind,
    /// The ansatz's entangling layers
    #[arg(long, value_name = "N", default_value_t = Ansatz::default().layers)]
    layers: usize,
    /// The pairs that a layer joins: linear, reverse-linear, circular, full or none
    #[arg(long, value_name = "KIND", default_value = "linear")]
    links: Links,
    /// parity, or index for the bit string modulo the classes
    #[arg(long, value_name = "HOW", default_value = "parity")]
    readout: Readout,
    /// Score by the bare probability, with no trained scale and bias
    #[arg(long)]
    bare: bool,
    /// [default: spsa for shots or a device, lbfgs if all rows are quick, and otherwise adam]
    #[arg(long, alias = "optimizer", value_name = "NAME", value_parser = one_of(Optimiser::ALL))]
    optimiser: Option<Optimiser>,
    /// The most steps [default: 200 of lbfgs, 600 of adam, 1000 of the others]
    #[arg(long, value_name = "N", value_parser = count)]
    iterations: Option<usize>,
    /// The rows in a step of adam or spsa [default: 16 to 256, by what a row costs]
    #[arg(long, value_name = "N", value_parser = count)]
    batch: Option<usize>,
    /// Hold out a tenth of the rows, and stop after this many steps without a gain on them
    #[arg(long, value_name = "N", value_parser = count)]
    patience: Option<usize>,
    /// Give every class the same weight in the loss
    #[arg(long)]
    balanced: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Least-squares SVM")]
struct LeastSquaresOptions {
    /// amplitude, fidelity, projected or rbf
    #[arg(long, value_name = "KIND", default_value = "amplitude")]
    kernel: KernelKind,
    /// Train on a stratified subset past this many rows [default: 1023; 10000 for ls-svm]
    #[arg(long, value_name = "N", value_parser = count)]
    max_rows: Option<usize>,
    /// The qubits of HHL's clock [default: by the condition number]
    #[arg(long, value_name = "N", value_parser = count)]
    clock: Option<usize>,
}

impl QuantumOptions {
    pub(crate) fn recipe(&self) -> QuantumRecipe {
        QuantumRecipe {
            map: self.map.feature_map(),
            scale: self.scale,
            measurement: self.measurement.measurement(),
            vqc: self.vqc.vqc(),
            kernel: self.least_squares.kernel,
            max_rows: self.least_squares.max_rows,
            solver: Hhl { clock_qubits: self.least_squares.clock },
        }
    }
}

impl VqcOptions {
    fn vqc(&self) -> Vqc {
        Vqc {
            ansatz: Ansatz { kind: self.ansatz.clone(), layers: self.layers, links: self.links },
            readout: self.readout.clone(),
            trained_head: !self.bare,
            optimiser: self.optimiser,
            iterations: self.iterations,
            batch: self.batch,
            class_weights: if self.balanced { ClassWeights::Balanced } else { ClassWeights::Equal },
            early_stopping: self
                .patience
                .map(|patience| EarlyStopping { patience, ..Default::default() }),
            ..Vqc::default()
        }
    }
}
