use ndarray::{Array2, ArrayView1, s};
use qmal_core::{Context, Error, Features, MemoryBudget};
use qmal_learn::svm::{KERNEL_CANDIDATES, Kernel, Polynomial, Rbf};

use super::{assert_close, uniform};

/// Continuous, 0/1, sparse and very sparse 0/1 tables, of sizes that leave ragged tiles.
fn tables() -> Vec<Array2<f64>> {
    let bits = |share: f64| move |value: f64| f64::from(value < share);
    vec![
        uniform(530, 3, 1) - 0.5,
        uniform(70, 131, 2).mapv(bits(0.3)),
        uniform(45, 90, 3).mapv(|value| if value < 0.1 { value * 10.0 } else { 0.0 }),
        uniform(40, 500, 4).mapv(bits(0.004)),
    ]
}

fn assert_follows(
    kernel: &impl Kernel,
    formula: impl Fn(ArrayView1<'_, f64>, ArrayView1<'_, f64>) -> f64,
) {
    let context = Context::default();
    for table in tables() {
        let rows = table.nrows();
        let naive =
            Array2::from_shape_fn((rows, rows), |(i, j)| formula(table.row(i), table.row(j)));
        let (top, dense) =
            (Features::from(table.slice(s![..5, ..]).to_owned()), Features::from(table));
        for features in [dense.to_sparse(), dense] {
            let gram = kernel.gram(&features, &context).unwrap();
            assert_close(&gram, &naive, 1e-12);
            assert_eq!(gram, gram.t());
            assert_eq!(kernel.block(&top, &features, &context).unwrap(), gram.slice(s![..5, ..]));
        }
    }
}

#[test]
fn kernels_follow_their_formulas_in_every_storage() {
    assert_follows(&Rbf { gamma: Some(0.07) }, |x, y| (-0.07 * (&x - &y).pow2().sum()).exp());
    assert_follows(&Polynomial::LINEAR, |x, y| x.dot(&y));
    let cubic = Polynomial { degree: 3, gamma: Some(0.1), offset: 0.5 };
    assert_follows(&cubic, |x, y| (0.1 * x.dot(&y) + 0.5).powi(3));
}

#[test]
fn an_open_width_follows_the_variance() {
    for table in tables() {
        let (variance, dense) =
            (table.var_axis(ndarray::Axis(0), 0.0).sum(), Features::from(table));
        for features in [dense.to_sparse(), dense] {
            assert_close(&Rbf::default().resolve(&features).gamma, &[1.0 / variance], 1e-10);
            let grid = Rbf::default().candidates(&features);
            assert_eq!(grid.len(), KERNEL_CANDIDATES);
            assert!(grid.is_sorted_by(|smooth, sharp| smooth.gamma < sharp.gamma));
        }
    }
    assert_eq!(Rbf::default().resolve(&Array2::<f64>::ones((3, 2)).into()).gamma, Some(1.0));
}

#[test]
fn a_matrix_past_the_budget_is_refused() {
    let context = Context::default().with_budget(MemoryBudget::bytes(1000));
    let refusal = Rbf::default().gram(&uniform(20, 2, 1).into(), &context);
    assert!(matches!(refusal, Err(Error::OverBudget(_))));
}

#[test]
fn a_block_needs_a_resolved_width() {
    let rows = Features::from(uniform(3, 2, 1));
    let refusal = Rbf::default().block(&rows, &rows, &Context::default());
    assert!(matches!(refusal, Err(Error::Unsuitable(_))));
}
