use ndarray::{Array2, array, aview1};
use qmal_core::{Context, Error};
use qmal_learn::svm::{Kernel, Rbf, Smo, Solution, StopReason};

use super::{bands, uniform};

fn problem(rows: usize, gamma: f64) -> (Array2<f64>, Vec<bool>) {
    let data = bands(rows, 2, 1);
    let gram = Rbf { gamma: Some(gamma) }.gram(data.features(), &Context::default()).unwrap();
    let is_positive = data.labels().iter().map(|&label| label == Some(1)).collect();
    (gram, is_positive)
}

/// Checks the optimality conditions from scratch.
#[track_caller]
fn assert_optimal(solution: &Solution, gram: &Array2<f64>, is_positive: &[bool], bounds: &[f64]) {
    assert_eq!(solution.stop, StopReason::Converged);
    assert!(solution.coefficients.iter().sum::<f64>().abs() < 1e-8);
    let margins = gram.dot(&aview1(&solution.coefficients)) + solution.intercept;
    for (row, &bound) in bounds.iter().enumerate() {
        let sign = if is_positive[row] { 1.0 } else { -1.0 };
        let (alpha, excess) = (sign * solution.coefficients[row], sign * margins[row] - 1.0);
        assert!((0.0..=bound).contains(&alpha), "row {row}: {alpha} is outside 0 to {bound}");
        assert!(alpha == 0.0 || excess < 1.001e-3, "row {row} is outside the margin by {excess}");
        assert!(alpha == bound || excess > -1.001e-3, "row {row} is inside it by {excess}");
    }
}

#[test]
fn every_solution_of_a_path_is_optimal() {
    let c_values = [10.0, 0.1, 1000.0];
    let sizes =
        [(7, 1.0), (8, 1.0), (65, 0.1), (512, 3.0), (513, 300.0), (1500, 40.0), (2000, 0.5)];
    for (rows, gamma) in sizes {
        let (gram, is_positive) = problem(rows, gamma);
        let weights: Vec<_> = (0..rows).map(|row| ((row + 1) % 9) as f64 / 4.0).collect();
        let path = Smo::default()
            .solve_path(gram.view(), &is_positive, &weights, &c_values, &Context::default())
            .unwrap();
        for (solution, c) in path.iter().zip(c_values) {
            let bounds: Vec<_> = weights.iter().map(|weight| c * weight).collect();
            assert_optimal(solution, &gram, &is_positive, &bounds);
        }
    }
}

#[test]
fn an_indefinite_or_constant_matrix_ends_at_a_stationary_point() {
    let ((gram, is_positive), noise) = (problem(700, 1.0), uniform(700, 700, 2) - 0.5);
    for gram in [&gram + (&noise + &noise.t()) * 0.2, -&gram, Array2::ones((700, 700))] {
        let solution =
            Smo::default().solve(gram.view(), &is_positive, &[5.0; 700], &Context::default());
        assert_optimal(&solution.unwrap(), &gram, &is_positive, &[5.0; 700]);
    }
}

#[test]
fn the_step_limit_is_reported() {
    let (gram, is_positive) = problem(100, 1.0);
    let solver = Smo { max_steps: Some(3), ..Smo::default() };
    let solution =
        solver.solve(gram.view(), &is_positive, &[1.0; 100], &Context::default()).unwrap();
    assert_eq!((solution.stop, solution.steps), (StopReason::StepLimit, 3));
}

#[test]
fn bad_problems_are_refused() {
    let refusal = |gram: Array2<f64>, is_positive: &[bool], bounds: &[f64]| {
        Smo::default().solve(gram.view(), is_positive, bounds, &Context::default()).unwrap_err()
    };
    let (both, eye, ones) = ([true, false], || Array2::eye(2), [1.0; 2]);
    assert!(matches!(refusal(Array2::eye(3), &both, &ones), Error::LengthMismatch { .. }));
    assert!(matches!(refusal(eye(), &[true; 2], &ones), Error::TooFewClasses { .. }));
    assert!(matches!(refusal(eye(), &both, &[1.0, 0.0]), Error::TooFewClasses { .. }));
    assert!(matches!(refusal(eye(), &both, &[1.0, -1.0]), Error::InvalidParameter { .. }));
    assert!(matches!(
        refusal(array![[1.0, 0.0], [0.0, f64::NAN]], &both, &ones),
        Error::Malformed { .. }
    ));
}
