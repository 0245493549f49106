//! How a circuit's outcome is found: exactly, from shots, or on a simulated device.

use ndarray::{Array2, ArrayView2};
use qmal_core::{Context, Diagnostics, Error, Result, Seed};
use qmal_sim::device::Device;
use qmal_sim::noise::{NoisyCircuit, ReadoutError};
use qmal_sim::{Bits, Circuit, Counts};
use rayon::prelude::*;

/// How the probabilities of a classifier's circuits are found. The default is exactly.
///
/// The shots of a circuit follow from the context's seed and the rows that it encodes, so a row's
/// prediction does not depend on the rows beside it.
///
/// ```
/// use qmal_quantum::{FidelityKernel, Measurement, Qsvm};
/// use qmal_sim::device::Device;
///
/// let device = Some(Device::manila());
/// let measurement = Measurement { shots: Some(1024), device, ..Measurement::default() };
/// let noisy = Qsvm::new(FidelityKernel { measurement, ..FidelityKernel::default() });
/// assert!(!noisy.kernel.measurement.is_exact());
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurement {
    /// How often each circuit is run. Without it, probabilities have no sampling error.
    pub shots: Option<u64>,
    /// The simulated device that circuits are compiled for, and whose noise they get.
    pub device: Option<Device>,
    /// Whether the device's calibrated readout errors are undone.
    pub mitigate_readout: bool,
    /// Whether a kernel is corrected for depolarising noise, as Hubregtsen et al. do: on `n` qubits
    /// it is taken to be `l_x l_y K + (1 - l_x l_y) / 2^n`, and `l_x` is found by measuring `K(x, x)`.
    pub correct_depolarising: bool,
}

impl Measurement {
    /// The most shots.
    pub const MAX_SHOTS: u64 = 1 << 40;

    /// Whether there is neither sampling nor noise.
    pub fn is_exact(&self) -> bool {
        self.shots.is_none() && self.device.is_none()
    }

    pub(crate) fn check(&self, qubits: usize) -> Result<()> {
        self.shots.map_or(Ok(()), check_shots)?;
        let Some(device) = &self.device else {
            if self.mitigate_readout {
                return Err(Error::unsuitable(
                    "readout errors can be undone only with a device's calibration",
                ));
            }
            return Ok(());
        };
        let reason = match device.qubit_count() {
            count if count < qubits => {
                format!("the simulated {} has {count} qubits", device.name())
            }
            _ if qubits > NoisyCircuit::MAX_EXACT_QUBITS => {
                format!("a device is simulated on at most {}", NoisyCircuit::MAX_EXACT_QUBITS)
            }
            _ => return Ok(()),
        };
        Err(Error::TooWide { columns: qubits, reason })
    }

    pub(crate) fn diagnostics(&self) -> Diagnostics {
        let mut facts = Diagnostics::default();
        if let Some(shots) = self.shots {
            facts = facts.with("shots", shots as usize);
        }
        if let Some(device) = &self.device {
            facts = facts.with("device", format!("a simulation of {}", device.name()));
        }
        let steps =
            [("readout", self.mitigate_readout), ("depolarising", self.correct_depolarising)];
        let used =
            steps.into_iter().filter(|&(_, is_used)| is_used).map(|(name, _)| name.to_owned());
        match used.collect::<Vec<_>>() {
            names if names.is_empty() => facts,
            names => facts.with("mitigation", names),
        }
    }

    /// The errors to undo, for each classical bit of a compiled circuit.
    pub(crate) fn errors_to_undo(&self, circuit: &NoisyCircuit) -> Vec<ReadoutError> {
        if self.mitigate_readout { circuit.readout().to_vec() } else { Vec::new() }
    }
}

pub(crate) fn check_shots(shots: u64) -> Result<()> {
    if (1..=Measurement::MAX_SHOTS).contains(&shots) {
        return Ok(());
    }
    Err(Error::parameter("the number of shots", shots, "from 1 to 2^40"))
}

/// Sorts bit strings into a few outcomes.
#[derive(Clone, Copy)]
pub(crate) struct Outcomes<'a> {
    pub(crate) count: usize,
    /// Gives a number below `count`.
    pub(crate) of: &'a (dyn Fn(u64) -> usize + Sync),
}

impl Outcomes<'_> {
    /// Whether every qubit is 0, as a kernel asks, and whether not.
    pub(crate) const ALL_ZERO: Outcomes<'static> =
        Outcomes { count: 2, of: &|bits| usize::from(bits != 0) };

    /// The share of each outcome among some shots, once `errors` are undone.
    pub(crate) fn of_counts(self, counts: &Counts, errors: &[ReadoutError]) -> Vec<f64> {
        let shots = counts.shots() as f64;
        // Of more than 64 bits, only their parity is ever asked, or whether they are all 0.
        let alike = |bits: &Bits| if bits.ones().count() % 2 == 1 { 0b01 } else { 0b11 };
        let short = |bits: &Bits| bits.to_u64().unwrap_or_else(|| alike(bits));
        self.shares(counts.iter().map(|(bits, count)| (short(bits), count as f64 / shots)), errors)
    }

    fn shares(
        self,
        weights: impl Iterator<Item = (u64, f64)>,
        errors: &[ReadoutError],
    ) -> Vec<f64> {
        let mut shares = vec![0.0; self.count];
        let mut add = |(bits, weight): (u64, f64)| shares[(self.of)(bits)] += weight;
        if errors.is_empty() {
            weights.for_each(add);
        } else {
            let mut all = vec![0.0; 1 << errors.len()];
            weights.for_each(|(bits, weight)| all[bits as usize] = weight);
            errors.iter().enumerate().for_each(|(bit, error)| error.mitigate(&mut all, bit));
            (0..).zip(all).for_each(&mut add);
        }
        shares.into_iter().map(|share| share.clamp(0.0, 1.0)).collect()
    }
}

/// A circuit that is compiled once for a device, to run at many values.
pub(crate) struct OnDevice {
    circuit: NoisyCircuit,
    shots: Option<u64>,
    errors: Vec<ReadoutError>,
}

impl OnDevice {
    pub(crate) fn new(circuit: &Circuit, device: &Device, how: &Measurement) -> Result<Self> {
        let circuit = device.run(circuit)?;
        Ok(Self { errors: how.errors_to_undo(&circuit), shots: how.shots, circuit })
    }

    /// The `runs x outcomes` shares, for a row of `values` and a seed for each run.
    pub(crate) fn shares(
        &self,
        values: ArrayView2<'_, f64>,
        seeds: &[Seed],
        outcomes: Outcomes<'_>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let exact = self.circuit.probabilities_at(values, context)?;
        let measure = |(run, &seed): (usize, &Seed)| {
            let exact = exact.row(run).to_vec();
            let Some(shots) = self.shots else {
                return Ok(outcomes.shares((0..).zip(exact), &self.errors));
            };
            let counts = Counts::draw(&exact, shots, seed)?;
            Ok(outcomes.of_counts(&counts, &self.errors))
        };
        let shares: Vec<_> = seeds.par_iter().enumerate().map(measure).collect::<Result<_>>()?;
        stacked(&shares, outcomes.count)
    }
}

/// Rows of one length as a matrix.
pub(crate) fn stacked(rows: &[Vec<f64>], width: usize) -> Result<Array2<f64>> {
    Array2::from_shape_vec((rows.len(), width), rows.concat()).map_err(Error::other)
}

/// The share of `shots` that fall on an outcome of this `probability`.
pub(crate) fn sampled_share(probability: f64, shots: u64, seed: Seed) -> f64 {
    use rand::SeedableRng;
    use rand_distr::{Binomial, Distribution};

    // Starting the usual generator would cost more than the one draw that it is needed for.
    let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed.value());
    let hits = Binomial::new(shots, probability.clamp(0.0, 1.0));
    hits.map_or(probability, |hits| hits.sample(&mut rng) as f64 / shots as f64)
}
