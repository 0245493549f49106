//! `qmal simulate`

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use qmal::core::Context;
use qmal::data::write_atomically;
use qmal::sim::device::Device;
use qmal::sim::{Circuit, PauliSum, Real, Simulator, qasm};

use crate::failure::Result;
use crate::output::{check_destination, note, print};

const DEFAULT_SHOTS: u64 = 1024;

#[derive(Args)]
#[command(after_help = "Examples:
  qmal simulate bell.qasm --shots 1000
  qmal simulate bell.qasm --expect \"ZZ - 0.5*XX\" --state bell.npy")]
pub(crate) struct Simulate {
    /// An OpenQASM 2 file
    file: PathBuf,
    /// Print the expectation of a Pauli label or sum, before the final measurements; the rightmost
    /// letter acts on qubit 0
    #[arg(long, value_name = "PAULIS", allow_hyphen_values = true)]
    expect: Option<PauliSum>,
    /// Write the state before the final measurements
    #[arg(long, value_name = "FILE.npy")]
    state: Option<PathBuf>,
    /// Print counts of the classical bits as JSON, or of the qubits if none is measured
    /// [default: 1024, unless --expect or --state is given]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    shots: Option<u64>,
    /// Compile for a simulated device and add its noise: manila, quito, or IBM's calibration JSON
    #[arg(long, value_name = "DEVICE", conflicts_with = "state")]
    device: Option<Device>,
    /// f32 takes half the memory, and gives about six digits
    #[arg(long, value_enum, default_value_t = Precision::F64)]
    precision: Precision,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
}

impl Simulate {
    pub(super) fn run(self, context: &Context) -> Result {
        if let Some(path) = &self.state {
            check_destination(path, [&self.file])?;
        }
        let (circuit, simulator) = (qasm::read(&self.file)?, Simulator::new(context.clone()));
        if let Some(device) = &self.device {
            return self.report_noisy(&circuit, device, context);
        }
        match self.precision {
            Precision::F32 => self.report(&circuit, &simulator.with_precision::<f32>()),
            Precision::F64 => self.report(&circuit, &simulator),
        }
    }

    fn report_noisy(&self, circuit: &Circuit, device: &Device, context: &Context) -> Result {
        note(format_args!("This is a simulation of {}, not hardware.", device.name()));
        if let Some(observable) = &self.expect {
            print(format_args!("{:?}\n", device.expectation(circuit, &[], observable, context)?))?;
        }
        if let Some(shots) = self.shots.or(self.expect.is_none().then_some(DEFAULT_SHOTS)) {
            print(format_args!("{}\n", device.run(circuit)?.sample(&[], shots, context)?))?;
        }
        Ok(())
    }

    fn report<T: Real>(&self, circuit: &Circuit, simulator: &Simulator<T>) -> Result {
        if let Some(observable) = &self.expect {
            observable.check(circuit.qubit_count())?;
        }
        let needs_state = self.expect.is_some() || self.state.is_some();
        if needs_state {
            let state = simulator.state(circuit, &[])?;
            if let Some(path) = &self.state {
                write_atomically(path, |writer| state.write_npy(writer))?;
            }
            if let Some(observable) = &self.expect {
                print(format_args!("{:?}\n", state.expectation(observable)?))?;
            }
        }
        if let Some(shots) = self.shots.or((!needs_state).then_some(DEFAULT_SHOTS)) {
            print(format_args!("{}\n", simulator.sample(circuit, &[], shots)?))?;
        }
        Ok(())
    }
}
