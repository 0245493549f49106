use ndarray::{Array2, Zip, array};
use num_complex::Complex64;
use qmal_linalg::{Error, hermitian_eigen, solve, symmetric_eigen};

use crate::{assert_close, scattered};

const SIZES: [usize; 5] = [0, 1, 2, 7, 150];

#[test]
fn a_symmetric_matrix_is_rebuilt_from_its_lower_triangle() {
    for size in SIZES {
        let mut matrix = scattered(size, size, 1);
        let eigen = symmetric_eigen(matrix.view()).unwrap();
        qmal_linalg::mirror_lower(matrix.view_mut()).unwrap();
        assert!(eigen.values.iter().is_sorted());
        assert_close(&(&eigen.vectors * &eigen.values).dot(&eigen.vectors.t()), &matrix);
        assert_close(&eigen.vectors.t().dot(&eigen.vectors), &Array2::eye(size));
    }
}

#[test]
fn hermitian_eigenvectors_are_not_conjugated_in_either_layout() {
    for size in SIZES {
        let entries = scattered(size, size, 2);
        let entry = |&a: &f64, &b: &f64| Complex64::new(a + b, a - b);
        let row_major = Zip::from(&entries).and(entries.t()).map_collect(entry);
        let row_major = row_major.as_standard_layout();
        for matrix in [row_major.view(), row_major.t()] {
            let eigen = hermitian_eigen(matrix).unwrap();
            let scaled = &eigen.vectors * &eigen.values.mapv(Complex64::from);
            let rebuilt = scaled.dot(&eigen.vectors.t().mapv(|value| value.conj()));
            assert!((rebuilt - matrix).iter().all(|gap| gap.norm() < 1e-10));
        }
    }
}

#[test]
fn solutions_satisfy_their_systems() {
    for size in SIZES {
        let (matrix, sides) = (scattered(size, size, 3), scattered(size, 3, 4));
        for matrix in [matrix.view(), matrix.t()] {
            assert_close(&matrix.dot(&solve(matrix, sides.view()).unwrap()), &sides);
        }
    }
}

#[test]
fn bad_matrices_are_refused() {
    let sides = array![[1.0], [2.0]];
    assert_eq!(solve(array![[1.0, 2.0], [2.0, 4.0]].view(), sides.view()), Err(Error::Singular));
    assert!(matches!(symmetric_eigen(sides.view()), Err(Error::Shape { .. })));
    let error = symmetric_eigen(array![[1.0, 0.0], [f64::NAN, 1.0]].view());
    assert!(matches!(error, Err(Error::NotFinite { row: 1, column: 0, .. })));
}
