use ndarray::Array2;
use qmal_core::{Context, Error};
use qmal_quantum::{FeatureMap, FidelityKernel, Kernel, Method};

use crate::{kernel_of, map, uniform, within};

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
