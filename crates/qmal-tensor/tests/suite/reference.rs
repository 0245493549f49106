//! Agreement with pyttb.

use ndarray::{Array2, ArrayD};
use qmal_runtime::Context;
use qmal_tensor::{CpAls, CpApr, DenseTensor, Kruskal, Mttkrp, SparseTensor, Stop, TensorRef};
use serde::Deserialize;

use crate::inputs::{BUDGET, assert_close, assert_same_model, densified};

type Matrices = Vec<Vec<Vec<f64>>>;

#[derive(Deserialize)]
struct Reference {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    shape: Vec<usize>,
    coords: Option<Vec<Vec<u32>>>,
    values: Vec<f64>,
    rank: usize,
    norm: Option<f64>,
    initial_factors: Matrices,
    mttkrp: Option<Matrices>,
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    sweeps: usize,
    steps: Option<usize>,
    fit: Option<f64>,
    log_likelihood: Option<f64>,
    weights: Vec<f64>,
    factors: Matrices,
}

impl Case {
    fn sparse(&self) -> SparseTensor {
        let (shape, values) = (self.shape.clone(), self.values.clone());
        let Some(coords) = &self.coords else {
            let dense = DenseTensor::new(ArrayD::from_shape_vec(shape, values).unwrap());
            return dense.unwrap().to_sparse(BUDGET).unwrap();
        };
        let indices = (0..shape.len()).map(|mode| coords.iter().map(|cell| cell[mode]).collect());
        SparseTensor::new(shape.clone(), indices.collect(), values).unwrap()
    }
}

impl Run {
    fn model(&self) -> Kruskal {
        Kruskal::new(self.weights.clone().into(), matrices(&self.factors)).unwrap()
    }
}

fn cases(json: &str) -> Vec<Case> {
    serde_json::from_str::<Reference>(json).unwrap().cases
}

fn matrices(lists: &Matrices) -> Vec<Array2<f64>> {
    let matrix =
        |rows: &Vec<Vec<f64>>| Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat());
    lists.iter().map(matrix).collect::<Result<_, _>>().unwrap()
}

#[test]
fn mttkrp_and_als_match_in_both_layouts() {
    for case in cases(include_str!("../reference/cp_als.json")) {
        let (sparse, start) = (case.sparse(), matrices(&case.initial_factors));
        let dense = densified(&sparse);
        assert!((sparse.norm() - case.norm.unwrap()).abs() < 1e-10);
        for tensor in [TensorRef::from(&sparse), TensorRef::from(&dense)] {
            let mut mttkrp = Mttkrp::new(tensor, case.rank, BUDGET).unwrap();
            for (mode, expected) in matrices(case.mttkrp.as_ref().unwrap()).iter().enumerate() {
                assert_close(&mttkrp.product(&start, mode).unwrap(), expected, 1e-10);
            }
            for run in &case.runs {
                let als = CpAls { rank: case.rank, max_sweeps: run.sweeps, tolerance: 0.0 };
                let found = als.fit_from(tensor, &start, &Context::default()).unwrap();
                assert_eq!((found.sweeps, found.stop), (run.sweeps, Stop::SweepLimit));
                assert!((found.fit - run.fit.unwrap()).abs() < 1e-8);
                assert_same_model(&found.model, &run.model());
            }
        }
    }
}

#[test]
fn apr_matches() {
    for case in cases(include_str!("../reference/cp_apr.json")) {
        for run in &case.runs {
            let (max_sweeps, max_steps) = (run.sweeps, run.steps.unwrap());
            let apr = CpApr { rank: case.rank, max_sweeps, max_steps, ..CpApr::default() };
            let start = matrices(&case.initial_factors);
            let found = apr.fit_from(&case.sparse(), &start, &Context::default()).unwrap();
            assert_same_model(&found.model, &run.model());
            assert!((found.log_likelihood.unwrap() - run.log_likelihood.unwrap()).abs() < 1e-8);
        }
    }
}
