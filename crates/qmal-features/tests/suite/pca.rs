use ndarray::{Array2, Axis};
use qmal_core::{Context, Dataset, Error, Seed, Transform, Transformer};
use qmal_features::{Pca, Projection};
use rand::RngExt;

use crate::sparse;

/// Mostly zeros, in columns whose spread falls away.
fn table(rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = Seed::new(1).rng();
    Array2::from_shape_fn((rows, columns), |(_, column)| {
        f64::from(rng.random_bool(0.2)) * rng.random::<f64>() * 10.0 / (column + 1) as f64
    })
}

fn fit(components: usize, data: &Dataset) -> Projection {
    Pca { components }.fit(data, &Context::default()).unwrap()
}

#[test]
fn the_axes_are_the_leading_eigenvectors_of_the_covariance() {
    // The wider table takes the iterative path.
    for table in [table(1500, 9), table(60, 520)] {
        let centred = &table - table.mean_axis(Axis(0)).unwrap();
        let rows = table.nrows() as f64;
        let exact =
            qmal_linalg::symmetric_eigen((centred.t().dot(&centred) / rows).view()).unwrap();
        let data = Dataset::new(table);
        for data in [sparse(&data), data] {
            let projection = fit(4, &data);
            let found = projection.transform(data.features(), &Context::default()).unwrap();
            let misses = centred.dot(&projection.axes()) - found.as_dense().unwrap();
            assert!(misses.iter().all(|miss| miss.abs() < 1e-10));
            for (rank, axis) in projection.axes().columns().into_iter().enumerate() {
                let place = data.ncols() - 1 - rank;
                assert!((projection.variances()[rank] - exact.values[place]).abs() < 1e-9);
                assert!((axis.dot(&exact.vectors.column(place)).abs() - 1.0).abs() < 1e-8);
            }
        }
    }
}

#[test]
fn a_weight_counts_as_copies() {
    let data = Dataset::new(table(30, 4));
    let copies = fit(2, &data.select_rows(&Vec::from_iter((0..30).chain(0..10))));
    let weighted =
        fit(2, &data.with_weights((0..30).map(|row| f64::from(1 + u8::from(row < 10)))).unwrap());
    assert!((&copies.axes() - &weighted.axes()).iter().all(|miss| miss.abs() < 1e-10));
}

#[test]
fn directions_without_variance_are_left_out() {
    assert_eq!(fit(9, &Dataset::new(table(3, 600))).variances().len(), 2);
    let error =
        |table| Pca { components: 1 }.fit(&Dataset::new(table), &Context::default()).unwrap_err();
    assert!(matches!(error(Array2::<f64>::ones((4, 2))), Error::NoFeatures));
    assert!(error(table(30, 2) * 1e300).to_string().contains("scale them"));
}
