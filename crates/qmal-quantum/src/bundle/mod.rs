//! Circuits to run on any back end, and the results that follow from their counts.

mod counts;

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Predictions, Result, Seed, ensure};
use qmal_learn::svm::Kernel;
use qmal_sim::noise::{NoisyCircuit, ReadoutError};
use qmal_sim::{Circuit, qasm};

pub use self::counts::BundleCounts;
use crate::kernel::measured::{pair_circuit, without_depolarising};
use crate::map::Encoding;
use crate::measurement::Outcomes;
use crate::{FidelityKernel, Measurement, VqcModel, nearest_positive_semidefinite_with};

/// The shots that a manifest asks for, unless the measurement names some.
const USUAL_SHOTS: u64 = 1024;

/// The OpenQASM circuits of a Gram matrix or of a trained VQC's predictions, with a [`Manifest`]
/// that turns their counts into the result. Equal rows share their circuits.
///
/// If the kernel's or the model's [`Measurement`] has a device, the circuits are compiled for it.
///
/// ```
/// use qmal_quantum::{Bundle, BundleCounts, BundleResult, FidelityKernel};
/// use qmal_sim::{Simulator, qasm};
///
/// let kernel = FidelityKernel { scale: Some(0.1), ..FidelityKernel::default() };
/// let bundle = Bundle::of_kernel(&kernel, &ndarray::array![[0.0, 1.0], [1.0, 1.0]].into())?;
/// let mut counts = BundleCounts::new(&bundle.manifest);
/// for circuit in bundle.circuits() {
///     let (name, text) = circuit?;
///     counts.insert(name, &Simulator::default().sample(&qasm::parse(&text)?, &[], 1000)?);
/// }
/// let BundleResult::Gram(gram) = bundle.manifest.finish(&counts)? else { unreachable!() };
/// assert!(gram[[0, 1]] > 0.5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bundle {
    /// What to run, and how to finish.
    pub manifest: Manifest,
    /// The language of the texts, which is version 2 unless it is changed here.
    pub version: qasm::Version,
    template: Circuit,
    values: Vec<Vec<f64>>,
}

/// What a [`Bundle`] asks for, and all that is needed to use the answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Manifest {
    /// A hash of the circuits, which their counts must repeat.
    pub id: String,
    /// How often each circuit should run.
    pub shots: u64,
    /// The number of classical bits that each one writes.
    pub bits: usize,
    /// The device that they are compiled for, if any.
    pub compiled_for: Option<String>,
    /// Their names.
    pub circuits: Vec<String>,
    /// For each row, its position among the distinct rows.
    pub(crate) rows: Vec<usize>,
    pub(crate) readout_errors: Vec<ReadoutError>,
    pub(crate) job: Job,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Job {
    Kernel { correct_depolarising: bool },
    Vqc(Box<VqcModel>),
}

/// What the counts of a [`Bundle`] give.
#[derive(Clone, Debug, PartialEq)]
pub enum BundleResult {
    /// The Gram matrix of the rows, repaired to be positive semidefinite.
    Gram(Array2<f64>),
    /// The VQC's predictions of the rows.
    Predictions(Predictions),
}

impl Bundle {
    /// The most circuits.
    pub const MAX_CIRCUITS: usize = 100_000;

    /// A circuit for each pair of distinct `rows`, and for each row with itself.
    pub fn of_kernel(kernel: &FidelityKernel, rows: &Features) -> Result<Self> {
        rows.check_complete(rows.ncols())?;
        let scale = kernel.resolve(rows).scale.unwrap_or(1.0);
        let (encoding, distinct) =
            (Encoding::new(&kernel.map, rows.ncols(), scale)?, rows.distinct_rows());
        let first = &distinct.first;
        check_count(first.len().saturating_mul(first.len() + 1) / 2)?;
        let angles = first.iter().map(|&row| encoding.angles(rows.row(row)));
        let angles = angles.collect::<Result<Vec<_>>>()?;
        let run = |(a, b): (usize, usize)| {
            (format!("kernel-{}-{}", first[a], first[b]), [&angles[a][..], &angles[b]].concat())
        };
        let runs = (0..first.len()).flat_map(|a| (0..=a).map(move |b| (a, b))).map(run).collect();
        let job = Job::Kernel { correct_depolarising: kernel.measurement.correct_depolarising };
        Self::new(
            pair_circuit(&encoding)?,
            runs,
            &kernel.measurement,
            distinct.group_of.clone(),
            job,
        )
    }

    /// The circuits of each distinct one of `rows`, which are as the model takes them.
    pub fn of_vqc(model: &VqcModel, rows: &Features) -> Result<Self> {
        let (distinct, each) = (rows.distinct_rows(), model.circuit_count());
        check_count(distinct.first.len().saturating_mul(each))?;
        let (template, values) = model.runs(&rows.select_rows(&distinct.first))?;
        let name = |run: usize| format!("vqc-{}-{}", distinct.first[run / each], run % each);
        let runs = (0..).map(name).zip(values).collect();
        let job = Job::Vqc(Box::new(model.clone()));
        Self::new(template, runs, model.measurement(), distinct.group_of.clone(), job)
    }

    fn new(
        mut template: Circuit,
        runs: Vec<(String, Vec<f64>)>,
        measurement: &Measurement,
        rows: Vec<usize>,
        job: Job,
    ) -> Result<Self> {
        let (bits, mut readout_errors) = (template.qubit_count(), Vec::new());
        measurement.check(bits)?;
        template.measure_all();
        if let Some(device) = &measurement.device {
            template = device.compile(&template)?;
            let noisy = NoisyCircuit::new(&template, device)?;
            readout_errors = measurement.errors_to_undo(&noisy);
        }
        let (circuits, values): (_, Vec<_>) = runs.into_iter().unzip();
        let id = Seed::default().child(&format!("{template:?}")).of_numbers(values.concat());
        let manifest = Manifest {
            id: format!("{:016x}", id.value()),
            shots: measurement.shots.unwrap_or(USUAL_SHOTS),
            compiled_for: measurement.device.as_ref().map(|device| device.name().to_owned()),
            bits,
            circuits,
            rows,
            readout_errors,
            job,
        };
        Ok(Self { manifest, version: qasm::Version::default(), template, values })
    }

    /// Each circuit's name and text.
    pub fn circuits(&self) -> impl Iterator<Item = Result<(&str, String)>> {
        self.manifest.circuits.iter().zip(&self.values).map(|(name, values)| {
            let text = self
                .template
                .bind(values)
                .and_then(|circuit| qasm::write_as(&circuit, self.version));
            Ok((name.as_str(), text?))
        })
    }
}

fn check_count(circuits: usize) -> Result<()> {
    if (1..=Bundle::MAX_CIRCUITS).contains(&circuits) {
        return Ok(());
    }
    Err(Error::parameter("the number of circuits", circuits, "from 1 to 100,000"))
}

impl Manifest {
    /// The result of these counts. Missing or mismatched ones are refused by name.
    pub fn finish(&self, counts: &BundleCounts) -> Result<BundleResult> {
        self.finish_with(counts, &Context::default())
    }

    /// [`Self::finish`] within a context's budget, which can cancel the repair of a Gram matrix.
    pub fn finish_with(&self, counts: &BundleCounts, context: &Context) -> Result<BundleResult> {
        let distinct = self.rows.iter().max().map_or(0, |last| last.saturating_add(1));
        let errors = self.readout_errors.len();
        let is_whole = (1..=Circuit::MAX_BITS).contains(&self.bits)
            && (errors == 0 || (errors == self.bits && errors <= NoisyCircuit::MAX_EXACT_QUBITS))
            && match &self.job {
                Job::Kernel { .. } => {
                    distinct.saturating_mul(distinct.saturating_add(1)) / 2 == self.circuits.len()
                }
                Job::Vqc(model) => {
                    model.qubit_count() == self.bits
                        && distinct.saturating_mul(model.circuit_count()) == self.circuits.len()
                }
            };
        ensure::well_formed("manifest", is_whole, "its circuits, rows and bits do not agree")?;
        let counts = counts.in_order_of(self)?;
        let shares = |run: usize, outcomes: Outcomes<'_>| {
            outcomes.of_counts(&counts[run], &self.readout_errors)
        };
        match &self.job {
            Job::Vqc(model) => Ok(BundleResult::Predictions(
                model.predict_from(distinct, shares)?.select_rows(&self.rows),
            )),
            Job::Kernel { correct_depolarising } => {
                let values: Vec<_> =
                    (0..counts.len()).map(|run| shares(run, Outcomes::ALL_ZERO)[0]).collect();
                let value = |a: usize, b: usize| values[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)];
                let gram =
                    Array2::from_shape_fn(
                        (distinct, distinct),
                        |(a, b)| match correct_depolarising {
                            true => without_depolarising(
                                value(a, b),
                                [value(a, a), value(b, b)],
                                self.bits,
                            ),
                            false => value(a, b),
                        },
                    );
                let (gram, size) =
                    (nearest_positive_semidefinite_with(gram.view(), context)?, self.rows.len());
                context.budget().require("the Gram matrix", 8 * (size as u128).pow(2))?;
                let entry = |(a, b): (usize, usize)| gram[[self.rows[a], self.rows[b]]];
                Ok(BundleResult::Gram(Array2::from_shape_fn((size, size), entry)))
            }
        }
    }
}
