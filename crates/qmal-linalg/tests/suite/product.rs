use ndarray::{Array2, ShapeBuilder, s};
use qmal_linalg::{Error, Update, mirror_lower, multiply, rank_update};

use crate::{assert_close, scattered};

const SHAPES: [(usize, usize, usize); 7] =
    [(0, 3, 2), (2, 0, 3), (1, 9, 1), (5, 7, 3), (401, 33, 50), (20, 11, 450), (7, 9001, 5)];

#[test]
fn products_match_ndarray_for_any_strides() {
    for (rows, depth, columns) in SHAPES {
        let (left, right) = (scattered(2 * rows, depth, 1), scattered(columns, depth, 2));
        let (left, right) = (left.slice(s![..;-2, ..]), right.t());
        for column_major in [false, true] {
            let mut output = Array2::from_elem((rows, columns).set_f(column_major), f64::NAN);
            multiply(output.view_mut(), Update::Overwrite, left, right).unwrap();
            multiply(output.view_mut(), Update::Add, left, right).unwrap();
            assert_close(&output, &(left.dot(&right) * 2.0));
        }
    }
}

#[test]
fn a_rank_update_fills_the_lower_triangle_alone() {
    for (rows, depth, _) in SHAPES {
        let factor = scattered(rows, depth, 3);
        let mut output = Array2::from_elem((rows, rows), 7.0);
        rank_update(output.view_mut(), Update::Overwrite, factor.view()).unwrap();
        rank_update(output.view_mut(), Update::Add, factor.view()).unwrap();
        assert!(output.indexed_iter().all(|((row, column), &value)| column <= row || value == 7.0));
        mirror_lower(output.view_mut()).unwrap();
        assert_close(&output, &(factor.dot(&factor.t()) * 2.0));
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    for (rows, depth, columns) in SHAPES {
        let (left, right) = (scattered(rows, depth, 4), scattered(depth, columns, 5));
        let on = |threads| {
            let mut output = Array2::zeros((rows, columns));
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| multiply(output.view_mut(), Update::Add, left.view(), right.view()))
                .unwrap();
            output
        };
        assert_eq!(on(1), on(3));
    }
}

#[test]
fn shapes_that_do_not_fit_are_named() {
    let (mut output, factor) = (scattered(2, 2, 0), scattered(2, 3, 0));
    let error = multiply(output.view_mut(), Update::Add, factor.view(), factor.view()).unwrap_err();
    assert_eq!(error.to_string(), "the right factor is 2 x 3, but must be 3 x 3");
    let error = rank_update(output.view_mut(), Update::Add, factor.t());
    assert!(matches!(error, Err(Error::Shape { expected: (3, 3), .. })));
}
