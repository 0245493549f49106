//! Shots, a simulated device, and mitigation.

use clap::{Args, ValueEnum, value_parser};
use qmal::quantum::Measurement;
use qmal::sim::device::Device;

#[derive(Args)]
#[command(next_help_heading = "Measurement")]
pub(crate) struct MeasurementOptions {
    /// Estimate each probability from this many shots [default: exact]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=Measurement::MAX_SHOTS))]
    shots: Option<u64>,
    /// Compile for a simulated device and add its noise: manila, quito, or IBM's calibration JSON
    #[arg(long, value_name = "DEVICE")]
    device: Option<Device>,
    /// The errors to undo
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    mitigate: Vec<Mitigation>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mitigation {
    /// By the device's calibration
    Readout,
    /// In a kernel, by what each row gets against itself
    Depolarising,
}

impl MeasurementOptions {
    pub(crate) fn measurement(&self) -> Measurement {
        Measurement {
            shots: self.shots,
            device: self.device.clone(),
            mitigate_readout: self.mitigate.contains(&Mitigation::Readout),
            correct_depolarising: self.mitigate.contains(&Mitigation::Depolarising),
        }
    }
}
