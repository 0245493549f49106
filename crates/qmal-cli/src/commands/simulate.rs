//! `qmal simulate`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};
use qmal::core::Context;
use qmal::data::write_atomically;
use qmal::sim::device::Device;
use qmal::sim::gradient::Gradient;
use qmal::sim::qasm::{self, Program, Version};
use qmal::sim::{Circuit, Method, PauliSum, Real, Simulator, Truncated};

use crate::failure::Result;
use crate::output::{check_destination, note, print};

const DEFAULT_SHOTS: u64 = 1024;

#[derive(Args)]
#[command(after_help = "Examples:
  qmal simulate bell.qasm --shots 1000
  qmal simulate bell.qasm --expect \"ZZ - 0.5*XX\" --state bell.npy
  qmal simulate ansatz.qasm --parameter a=0.3,b=1 --expect ZZ --gradient")]
pub(crate) struct Simulate {
    /// An OpenQASM 2 or 3 file
    file: PathBuf,
    /// The value of one of the file's inputs; repeat it, or separate several by commas
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = named_value)]
    parameter: Vec<(String, f64)>,
    /// Print the expectation of a Pauli label or sum, before the final measurements; the rightmost
    /// letter acts on qubit 0
    #[arg(long, value_name = "PAULIS", allow_hyphen_values = true)]
    expect: Option<PauliSum>,
    /// Also print the expectation's derivative by each input, as JSON
    #[arg(long, requires = "expect")]
    gradient: bool,
    /// Print the overlap <OTHER|FILE> with another circuit's state, as JSON
    #[arg(long, value_name = "OTHER.qasm", conflicts_with = "device")]
    overlap: Option<PathBuf>,
    /// Write the state before the final measurements
    #[arg(long, value_name = "FILE.npy")]
    state: Option<PathBuf>,
    /// Print counts of the classical bits as JSON, or of the qubits if none is measured
    /// [default: 1024, unless another result is asked for]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    shots: Option<u64>,
    /// Add a simulated device's noise, compiling the circuit unless it fits: manila, quito, or IBM's
    /// calibration JSON
    #[arg(long, value_name = "DEVICE", conflicts_with = "state")]
    device: Option<Device>,
    /// Write the circuit as it is run: expanded, at the given values, and for any --device
    #[arg(long, value_name = "FILE.qasm")]
    export: Option<PathBuf>,
    /// The version of OpenQASM that --export writes, 2 or 3
    #[arg(long, value_name = "VERSION", default_value_t, requires = "export")]
    qasm_version: Version,
    /// How the state is held; automatic takes a matrix-product state (mps) where that is cheaper
    #[arg(long, default_value = Method::NAMES[0], conflicts_with = "device",
        value_parser = PossibleValuesParser::new(Method::NAMES).try_map(|name| name.parse::<Method>()))]
    method: Method,
    /// The largest bond of a matrix-product state; a circuit that needs more is refused
    #[arg(long, value_name = "N", default_value_t = Simulator::MAX_BOND, conflicts_with = "device")]
    max_bond: NonZeroUsize,
    /// Cut larger bonds down to --max-bond, and report the error that this causes
    #[arg(long, conflicts_with_all = ["device", "state", "gradient"])]
    truncate: bool,
    /// f32 takes half the memory of a statevector, and gives about six digits
    #[arg(long, value_enum, default_value_t = Precision::F64)]
    precision: Precision,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
}

fn named_value(text: &str) -> std::result::Result<(String, f64), &'static str> {
    let pair = text.split_once('=').map(|(name, value)| (name.trim(), value.trim().parse()));
    let Some((name, Ok(value))) = pair else {
        return Err("expected a name and a number, as in a=0.5");
    };
    Ok((name.to_owned(), value))
}

impl Simulate {
    pub(super) fn run(self, context: &Context) -> Result {
        for path in self.state.iter().chain(&self.export) {
            check_destination(path, self.overlap.iter().chain([&self.file]))?;
        }
        let (program, simulator) = (Program::read(&self.file)?, Simulator::new(context.clone()));
        let simulator = simulator.with_method(self.method).with_max_bond(self.max_bond);
        let circuit = program.bind(&program.values(&self.parameter)?)?;
        match (&self.device, self.precision) {
            (Some(device), _) => self.report_noisy(&program, &circuit, device, context),
            (_, Precision::F32) => {
                self.report(&program, &circuit, &simulator.with_precision::<f32>())
            }
            (_, Precision::F64) => self.report(&program, &circuit, &simulator),
        }
    }

    fn report_noisy(
        &self,
        program: &Program,
        circuit: &Circuit,
        device: &Device,
        context: &Context,
    ) -> Result {
        let how = if device.fits(circuit) { "runs as written" } else { "is compiled for it" };
        note(format_args!(
            "This is a simulation of {}, not hardware. The circuit {how}.",
            device.name()
        ));
        if self.export.is_some() {
            self.export(&*device.prepare(circuit)?)?;
        }
        if let Some(observable) = &self.expect {
            print(format_args!("{:?}\n", device.expectation(circuit, &[], observable, context)?))?;
            self.print_gradient(program, &|circuit, angles| {
                device.gradient(circuit, angles, observable, context)
            })?;
        }
        if let Some(shots) = self.shots() {
            print(format_args!("{}\n", device.run(circuit)?.sample(&[], shots, context)?))?;
        }
        Ok(())
    }

    fn report<T: Real>(
        &self,
        program: &Program,
        circuit: &Circuit,
        simulator: &Simulator<T>,
    ) -> Result {
        if let Some(observable) = &self.expect {
            observable.check(circuit.qubit_count())?;
        }
        self.export(circuit)?;
        let truncating = simulator.truncating(self.truncate);
        let state = self.state.as_ref().map(|_| simulator.state(circuit, &[])).transpose()?;
        if let Some((path, state)) = self.state.as_ref().zip(state.as_ref()) {
            write_atomically(path, |writer| state.write_npy(writer))?;
        }
        if let Some(observable) = &self.expect {
            let mean = match state {
                Some(state) => state.expectation(observable)?,
                None => self.reported(truncating.expectation(circuit, &[], observable)?),
            };
            print(format_args!("{mean:?}\n"))?;
            self.print_gradient(program, &|circuit, angles| {
                simulator.gradient(circuit, angles, observable)
            })?;
        }
        if let Some(path) = &self.overlap {
            let overlap = self.reported(truncating.overlap(&qasm::read(path)?, circuit)?);
            let (real, imaginary, fidelity) = (overlap.re, overlap.im, overlap.norm_sqr());
            let parts =
                serde_json::json!({"real": real, "imaginary": imaginary, "fidelity": fidelity});
            print(format_args!("{parts}\n"))?;
        }
        if let Some(shots) = self.shots() {
            print(format_args!("{}\n", self.reported(truncating.sample(circuit, &[], shots)?)))?;
        }
        Ok(())
    }

    fn reported<V>(&self, Truncated { value, error }: Truncated<V>) -> V {
        if self.truncate {
            note(format_args!(
                "Truncation error, an estimate of one minus the fidelity: {error:.2e}"
            ));
        }
        value
    }

    fn shots(&self) -> Option<u64> {
        let files = self.state.iter().chain(&self.export).chain(&self.overlap);
        let has_other_result = self.expect.is_some() || files.count() > 0;
        self.shots.or((!has_other_result).then_some(DEFAULT_SHOTS))
    }

    fn export(&self, circuit: &Circuit) -> Result {
        if let Some(path) = &self.export {
            let text = qasm::write_as(circuit, self.qasm_version)?;
            write_atomically(path, |writer| writer.write_all(text.as_bytes()))?;
        }
        Ok(())
    }

    fn print_gradient(
        &self,
        program: &Program,
        by_angles: &dyn Fn(&Circuit, &[f64]) -> qmal::sim::Result<Gradient>,
    ) -> Result {
        if self.gradient {
            let gradient = program.gradient(&program.values(&self.parameter)?, by_angles)?;
            let named =
                serde_json::Value::from_iter(program.inputs.iter().zip(gradient.derivatives));
            print(format_args!("{named}\n"))?;
        }
        Ok(())
    }
}
