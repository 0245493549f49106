use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use ndarray::{Array2, s};
use qmal_core::{Context, Error, Features, MemoryBudget};
use qmal_quantum::{FeatureMap, FidelityKernel, Kernel, Method};
use qmal_runtime::{Observer, TaskId};

use crate::{assert_close, kernel_of, map, uniform};

fn within(bytes: usize) -> Context {
    Context::default().with_budget(MemoryBudget::bytes(bytes))
}

fn pair_by_pair(map: &FeatureMap, rows: &Array2<f64>) -> Array2<f64> {
    let state = |row: usize| map.state(&rows.row(row).to_vec(), MemoryBudget::default()).unwrap();
    let states: Vec<_> = (0..rows.nrows()).map(state).collect();
    let fidelity = |(i, j): (usize, usize)| states[i].inner_product(&states[j]).unwrap().norm_sqr();
    Array2::from_shape_fn((states.len(), states.len()), fidelity)
}

#[track_caller]
fn assert_exact(map: FeatureMap, width: usize, method: Method, context: &Context) {
    let rows = uniform(23, width, width as u64);
    let expected = pair_by_pair(&map, &(&rows * 0.2));
    let (kernel, rows) = (kernel_of(map, 0.2, method), Features::from(rows));
    assert_close(&kernel.gram(&rows, context).unwrap(), &expected);
    let block = kernel.block(&rows.select_rows(&[20, 21, 22]).to_sparse(), &rows, context);
    assert_close(&block.unwrap(), &expected.slice(s![20.., ..]).to_owned());
}

#[test]
fn the_chain_matches_states() {
    for paulis in ["z", "zz", "ZZ", "ZZ,Z,Z"] {
        for entanglement in ["linear", "circular"] {
            for (repetitions, width) in [(1, 7), (2, 2), (2, 3), (2, 8), (3, 5)] {
                let map = map(paulis, entanglement, repetitions);
                assert_exact(map, width, Method::Chain, &Context::default());
            }
        }
    }
}

#[test]
fn every_budget_gives_the_same_values() {
    for kibibytes in [45, 70, 200, 10_000] {
        let context = within(kibibytes << 10);
        assert_exact(map("zz", "full", 2), 10, Method::States, &context);
        assert_exact(map("zz", "circular", 2), 9, Method::States, &context);
        assert_exact(map("Z,ZZZ", "linear", 3), 9, Method::States, &context);
        assert_exact(map("Y,XZ", "linear", 2), 8, Method::States, &context);
    }
    assert_exact(map("zz", "linear", 2), 10, Method::Chain, &within(9 << 10));
    assert_exact(map("zz", "full", 2), 15, Method::States, &within(2 << 20));
}

#[test]
fn equal_rows_give_exactly_one() {
    let (distinct, context) = (Features::from(uniform(4, 6, 1)), Context::default());
    let (down, across) = ([2, 2, 0, 1, 2, 0, 3], [3, 1, 1, 2]);
    let (rows, columns) = (distinct.select_rows(&down), distinct.select_rows(&across).to_sparse());
    for method in [Method::Chain, Method::States] {
        let kernel = kernel_of(FeatureMap::default(), 0.3, method);
        let expected = kernel.gram(&distinct, &context).unwrap();
        let gram = kernel.gram(&rows, &context).unwrap();
        let block = kernel.block(&rows, &columns, &context).unwrap();
        assert_eq!(gram, gram.t());
        for (found, across) in [(gram, &down[..]), (block, &across[..])] {
            for ((i, j), &value) in found.indexed_iter() {
                assert_eq!(value == 1.0, down[i] == across[j]);
                assert!((value - expected[[down[i], across[j]]]).abs() < 1e-13);
            }
        }
        assert_eq!(kernel.block(&rows, &rows.select_rows(&[]), &context).unwrap().dim(), (7, 0));
        assert!(kernel.gram(&rows.select_rows(&[]), &context).unwrap().is_empty());
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let rows = uniform(50, 13, 2).into();
    for method in [Method::Chain, Method::States] {
        let kernel = kernel_of(FeatureMap::default(), 0.1, method);
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| kernel.gram(&rows, &within(4 << 20))).unwrap()
        };
        assert_eq!(on(1), on(5));
    }
}

/// Counts the steps that were announced and not yet done.
struct Outstanding {
    steps: Arc<AtomicI64>,
    cancels: bool,
}

impl Observer for Outstanding {
    fn started(&self, _: TaskId, _: &str, steps: u64) {
        self.steps.fetch_add(steps as i64, Ordering::Relaxed);
    }

    fn advanced(&self, _: TaskId, steps: u64) {
        self.steps.fetch_sub(steps as i64, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancels
    }
}

#[test]
fn progress_adds_up_and_can_be_cancelled() {
    let rows = uniform(41, 8, 3).into();
    for method in [Method::Chain, Method::States] {
        for cancels in [false, true] {
            let steps = Arc::default();
            let observer = Outstanding { steps: Arc::clone(&steps), cancels };
            let context = within(40 << 10).with_observer(observer);
            let result = kernel_of(FeatureMap::default(), 0.1, method).gram(&rows, &context);
            assert_eq!(matches!(result, Err(Error::Cancelled(_))), cancels);
            assert_eq!(steps.load(Ordering::Relaxed).signum(), i64::from(cancels));
        }
    }
}

#[test]
fn what_cannot_be_done_is_refused_at_once() {
    let (full, context) =
        (kernel_of(map("zz", "full", 2), 0.1, Method::Automatic), within(64 << 30));
    for width in [32, 64, 215, 5000] {
        let refusal = full.check_rows(&uniform(2, width, 4).into(), &context);
        assert!(matches!(refusal, Err(Error::TooWide { .. })), "{width}");
    }
    assert!(matches!(full.check(500_000, &context), Err(Error::TooWide { .. })));
    full.check(28, &context).unwrap();
    let slow = full.gram(&uniform(2000, 28, 4).into(), &context).unwrap_err();
    assert!(matches!(slow, Error::TooWide { .. }) && slow.to_string().contains("operations"));

    let rows = uniform(100, 5, 5).into();
    assert!(matches!(full.gram(&rows, &within(70_000)), Err(Error::OverBudget(_))));
    assert!(FidelityKernel { method: Method::Chain, ..full.clone() }.check(5, &context).is_err());
    assert!(FidelityKernel { scale: Some(0.0), ..full.clone() }.check(5, &context).is_err());
    let narrower = full.block(&rows, &uniform(2, 4, 6).into(), &context);
    assert!(matches!(narrower, Err(Error::LengthMismatch { .. })));
    let missing = full.gram(&Array2::from_elem((1, 2), f64::NAN).into(), &context);
    assert!(matches!(missing, Err(Error::NotFinite { .. })));
}

#[test]
fn the_grid_spans_the_useful_kernel_values_of_any_map_and_spread() {
    let binary = uniform(40, 200, 7).mapv(|value| f64::from(value < 0.2));
    for (map, rows) in [
        (FeatureMap::default(), binary),
        (map("z", "linear", 2), uniform(40, 60, 8)),
        (map("zz", "full", 2), uniform(40, 10, 9) * 1e4),
    ] {
        let (kernel, rows) = (FidelityKernel { map, ..FidelityKernel::default() }, rows.into());
        let grid = kernel.candidates(&rows);
        assert!(grid.len() == 7 && grid.is_sorted_by(|a, b| a.scale < b.scale));
        let mean =
            |kernel: &FidelityKernel| kernel.gram(&rows, &Context::default()).unwrap().mean();
        assert!(mean(&grid[0]) > Some(0.6) && mean(&grid[6]) < Some(0.15));
        assert!((0.1..0.5).contains(&mean(&kernel.resolve(&rows)).unwrap()));
    }
    let constant = FidelityKernel::default().resolve(&Array2::<f64>::zeros((3, 3)).into());
    assert_eq!(constant.scale, Some(1.0));
}
