//! Programs as a newcomer writes them from the manual. They use no crate but `qmal`.

use std::collections::HashMap;

use qmal::core::metrics::Confusion;
use qmal::core::{Classifier, Context, Dataset, Error, Features, Model, Predictions, Result};
use qmal::learn::svm::{Rbf, Svm};
use qmal::ndarray::{Array2, array, s};
use qmal::quantum::{FidelityKernel, Kernel, Minimiser, Optimiser};
use qmal::sim::{Circuit, MemoryBudget, PauliSum, Simulator, qasm};
use qmal::{Experiment, ModelKind, Pipeline, Recipe, SavedModel, Scorer};

/// Malware has the higher first number, and is in the odd rows.
fn rows(count: usize) -> Vec<Vec<f64>> {
    (0..count).map(|row| vec![(row % 2 * 4 + row % 5) as f64, (row % 7) as f64]).collect()
}

#[test]
fn a_bare_model_learns_from_f32_views_and_answers_in_the_users_numbers() -> Result<()> {
    let rows = rows(60);
    let x = Array2::from_shape_fn((60, 2), |(row, column)| rows[row][column] as f32);
    let y: Vec<i32> = (0..60).map(|row| if row % 2 == 1 { 1 } else { -1 }).collect();
    let (data, context) = (Dataset::labelled(x.slice(s![..50, ..]), &y[..50])?, Context::default());
    let model = Svm::new(Rbf::default()).fit(&data, &context)?;

    let said = model.predict(&array![[0.0_f32, 3.0], [8.0, 3.0]].into(), &context)?;
    assert_eq!(said.labels_as::<i32>(data.classes())?, [Some(-1), Some(1)]);
    let all = Dataset::labelled(&x, &y)?;
    let said = model.predict(all.features(), &context)?;
    assert!(Confusion::new(2, all.labels(), said.labels())?.correct() > 50);
    Ok(())
}

#[test]
fn a_pipeline_learns_from_vectors_and_serves_a_map_after_saving() -> Result<()> {
    let names = vec!["entropy".to_owned(), "sections".to_owned()];
    let labels = ["benign", "malware"].repeat(30);
    let data = Dataset::labelled(rows(60), &labels)?.with_columns(&names)?;
    let context = Context::default();
    let model = Recipe::default().pipeline(ModelKind::Logistic).fit(&data, &context)?;
    let said = model.predict_labels(vec![vec![0.0, 1.0], vec![8.0, 1.0]], &context)?;
    assert_eq!(said, [Some("benign"), Some("malware")]);

    let scorer = Scorer::new(SavedModel::from_bytes(&model.to_bytes()?)?);
    let request: HashMap<String, f64> = names.into_iter().zip([8.0, 2.0]).collect();
    assert_eq!(scorer.score(&request)?.label, Some("malware"));
    assert!(Dataset::labelled(vec![vec![1.0], vec![]], [0, 1]).is_err());
    Ok(())
}

/// Says malware above a fixed value of the first column.
#[derive(Clone)]
struct Above(f64);

impl Classifier for Above {
    type Model = Self;

    fn name(&self) -> String {
        "above".into()
    }

    fn fit(&self, _: &Dataset, _: &Context) -> Result<Self> {
        Ok(self.clone())
    }

    fn needs_scaling(&self) -> bool {
        false
    }
}

impl Model for Above {
    fn predict(&self, rows: &Features, _: &Context) -> Result<Predictions> {
        let score = |(row, class)| f64::from((rows.row(row).get(0) > self.0) == (class == 1));
        Ok(Predictions::from_scores(Array2::from_shape_fn((rows.nrows(), 2), score)))
    }
}

#[test]
fn a_model_of_ones_own_is_evaluated_and_served() -> Result<()> {
    let labels = (0..100).map(|row| row % 2 == 1);
    let data = Dataset::labelled(rows(100), labels)?.with_columns(["a", "b"].iter())?;
    let context = Context::default();
    assert!(Experiment::new(Above(3.5)).run(&data, &context)?.to_string().contains("above"));
    let scorer = Scorer::new(Pipeline::new(Above(3.5)).fit(&data, &context)?);
    assert_eq!(scorer.score([("a", 4.0), ("b", 0.0)])?.label, Some("true"));
    Ok(())
}

#[test]
fn circuits_files_and_kernels_share_one_error_type() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("bell.qasm");
    std::fs::write(&path, qasm::write(Circuit::new(2).h(0).cx(0, 1))?)?;
    let parity = Simulator::default().expectation(&qasm::read(&path)?, &[], &"ZZ".parse()?)?;
    assert!((parity - 1.0).abs() < 1e-12);

    let context = Context::default().with_budget(MemoryBudget::bytes(1 << 20));
    let gram = FidelityKernel::default().gram(&rows(3).try_into()?, &context)?;
    assert!((gram[[2, 2]] - 1.0).abs() < 1e-9);
    let too_large = || Ok(Simulator::new(context).state(Circuit::new(30).h(0), &[]).map(drop)?);
    assert!(matches!(too_large(), Err(Error::OverBudget(_))));
    Ok(())
}

#[test]
fn vqe_finds_a_ground_energy() -> Result<()> {
    let mut ansatz = Circuit::new(2);
    let theta = ansatz.parameter();
    ansatz.ry(theta, 0).cx(0, 1);
    let hamiltonian: PauliSum = "3 IZ + 4 XX".parse()?;
    let energy = |angles: &[f64]| {
        let gradient = Simulator::default().gradient(&ansatz, angles, &hamiltonian)?;
        Ok((gradient.value, gradient.derivatives))
    };
    let minimum =
        Minimiser::default().minimise_with_gradient(energy, [0.1], &Context::default())?;
    assert!((minimum.value + 5.0).abs() < 1e-6);
    Ok(())
}

#[test]
fn qaoa_cuts_a_ring() -> Result<()> {
    let mut circuit = Circuit::new(4);
    let (gamma, beta) = (circuit.parameter(), circuit.parameter());
    (0..4).for_each(|qubit| _ = circuit.h(qubit));
    (0..4).for_each(|qubit| _ = circuit.rzz(2.0 * gamma, qubit, (qubit + 1) % 4));
    (0..4).for_each(|qubit| _ = circuit.rx(2.0 * beta, qubit));
    let edges: PauliSum = "IIZZ + IZZI + ZZII + ZIIZ".parse()?;
    let energy = |angles: &[f64]| Ok(Simulator::default().expectation(&circuit, angles, &edges)?);
    let minimiser = Minimiser { optimiser: Optimiser::Cobyla, ..Minimiser::default() };
    let minimum = minimiser.minimise(energy, vec![0.3, -0.3], &Context::default())?;
    // One round cuts three quarters of a ring's edges on average.
    assert!(((4.0 - minimum.value) / 2.0 - 3.0).abs() < 1e-4);
    Ok(())
}
