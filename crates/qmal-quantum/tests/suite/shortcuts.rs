//! The methods for wide rows: counts, and the chain of differences.

use ndarray::{Array2, s};
use qmal_core::{
    Classifier, Context, Dataset, Error, Features, MemoryBudget, Model, Seed, SparseMatrix, Value,
};
use qmal_learn::svm::{LsSvm, Svm};
use qmal_quantum::{FeatureMap, FidelityKernel, Kernel, Method, Phi, ProjectedKernel, Qsvm};
use qmal_sim::Complex64;
use rand::RngExt;
use statrs::function::factorial::ln_binomial;

use crate::{accuracy, assert_close, kernel_of, map, on_threads, uniform};

/// Rows of 0 and 1 whose share of ones rises from none to `most`.
fn bits(rows: usize, width: usize, most: f64, seed: u64) -> Array2<f64> {
    let mut cells = uniform(rows, width, seed);
    for ((row, _), cell) in cells.indexed_iter_mut() {
        *cell = f64::from(*cell < most * row as f64 / (rows - 1) as f64);
    }
    cells
}

fn gram(map: &FeatureMap, scale: f64, method: Method, rows: &Features) -> Array2<f64> {
    kernel_of(map.clone(), scale, method).gram(rows, &Context::default()).unwrap()
}

#[test]
fn counts_match_states() {
    let mut cases = Vec::new();
    for repetitions in 1..=3 {
        cases.extend([3, 4, 9, 12].map(|width| ("zz", repetitions, width, 14)));
        cases.extend(
            ["z", "ZZ,Z,Z", "Z,YY", "X,ZZ,XX", "Y"].map(|words| (words, repetitions, 7, 12)),
        );
        cases.push(("zz", repetitions, 20, 4));
    }
    for (words, repetitions, width, count) in cases {
        let map = map(words, "full", repetitions);
        for (low, high, scale) in [(0.0, 1.0, 0.03), (-1.0, 0.0, 1.3), (2.0, 0.5, 0.2)] {
            let rows = bits(count, width, 1.0, 1).mapv(|bit| low + (high - low) * bit).into();
            let found = gram(&map, scale, Method::Counts, &rows);
            assert_close(&found, &gram(&map, scale, Method::States, &rows));
            if width == 20 {
                break;
            }
        }
    }
}

/// The ZZ map's state by the ones among the qubits of each value. H comes from an eigensolver, so
/// this shares nothing with the library.
fn symmetric_state(n: usize, weight: usize, scale: f64, repetitions: usize) -> Array2<Complex64> {
    let hadamard = |size: usize| {
        // The eigenvectors of the total X, whose signs the solver leaves open.
        let total_x = Array2::from_shape_fn((size + 1, size + 1), |(i, j)| {
            if i == j + 1 { ((i * (size - j)) as f64).sqrt() } else { 0.0 }
        });
        let mut vectors = qmal_linalg::symmetric_eigen(total_x.view()).unwrap().vectors;
        vectors.invert_axis(ndarray::Axis(1));
        for j in 0..=size {
            // Lowering the total X leads from each column to the next.
            let lowered = |i: usize| {
                let link = |i: usize| ((i * (size + 1 - i)) as f64).sqrt();
                let before = |i: usize| vectors.get((i, j - 1)).copied().unwrap_or(0.0);
                (size as f64 - 2.0 * i as f64) * before(i) + link(i + 1) * before(i + 1)
                    - link(i) * before(i.wrapping_sub(1))
            };
            let agreement: f64 =
                (0..=size).map(|i| vectors[[i, j]] * if j == 0 { 1.0 } else { lowered(i) }).sum();
            vectors.column_mut(j).mapv_inplace(|entry| entry * agreement.signum());
        }
        vectors
    };
    let (zeros, ones) = (hadamard(n - weight), hadamard(weight));
    let mut state = Array2::<Complex64>::zeros((n - weight + 1, weight + 1));
    state[[0, 0]] = Complex64::ONE;
    for _ in 0..repetitions {
        let [re, im] = [state.mapv(|a| a.re), state.mapv(|a| a.im)]
            .map(|part| zeros.dot(&part).dot(&ones.t()));
        state = Array2::from_shape_fn(state.dim(), |(j, k)| {
            let (total, own) = (n as f64 - 2.0 * (j + k) as f64, weight as f64 - 2.0 * k as f64);
            let pi = std::f64::consts::PI;
            let rest = scale * own * (1.0 - pi * total + scale * own / 2.0);
            let turn = Complex64::cis(-(pi * total).powi(2) / 2.0) * Complex64::cis(-rest);
            Complex64::new(re[[j, k]], im[[j, k]]) * turn
        });
    }
    state
}

/// The fidelity as a sum over the four kinds of qubit.
fn direct_sum(n: usize, [a, b, c]: [usize; 3], scale: f64, repetitions: usize) -> f64 {
    let [x, y] = [a, b].map(|weight| symmetric_state(n, weight, scale, repetitions));
    let (n00, n01, n10, n11) = (n + c - a - b, b - c, a - c, c);
    let split = |p: usize, q: usize| {
        let log = |n: usize, k: usize| ln_binomial(n as u64, k as u64);
        Array2::from_shape_fn((p + 1, q + 1), |(i, j)| {
            ((log(p, i) + log(q, j) - log(p + q, i + j)) / 2.0).exp()
        })
    };
    let splits = [split(n00, n01), split(n10, n11), split(n00, n10), split(n01, n11)];
    let term = |(i, j, k, m): (usize, usize, usize, usize)| {
        let share = splits[0][[i, j]] * splits[1][[k, m]] * splits[2][[i, k]] * splits[3][[j, m]];
        x[[i + j, k + m]].conj() * y[[i + k, j + m]] * share
    };
    let indices = ndarray::indices((n00 + 1, n01 + 1, n10 + 1, n11 + 1));
    indices.into_iter().map(term).sum::<Complex64>().norm_sqr()
}

#[test]
fn counts_match_the_direct_sum_at_any_width() {
    for (n, [a, b, c], scale, repetitions) in [
        (215, [40, 35, 25], 4e-3, 1),
        (215, [110, 100, 95], 3e-4, 2),
        (215, [200, 203, 195], 2e-4, 3),
        (215, [60, 58, 55], 0.02, 2),
        (1159, [30, 26, 20], 1e-4, 2),
        (1159, [90, 91, 88], 5e-5, 3),
    ] {
        let has = |(row, at): (usize, usize)| [0..a, a - c..a - c + b][row].contains(&at);
        let rows = Array2::from_shape_fn((2, n), |cell| f64::from(has(cell))).into();
        let found = gram(&map("zz", "full", repetitions), scale, Method::Automatic, &rows)[[0, 1]];
        let expected = direct_sum(n, [a, b, c], scale, repetitions);
        assert!(expected > 1e-6 && (found - expected).abs() < 1e-10, "{n}: {found}, {expected}");
    }
}

#[test]
fn the_projected_kernel_from_counts_matches_states() {
    for (words, repetitions) in [("zz", 1), ("zz", 2), ("zz", 3), ("Y,XX", 2)] {
        let map = map(words, "full", repetitions);
        let counted =
            ProjectedKernel { map, scale: Some(0.3), gamma: Some(0.7), ..Default::default() };
        // A scale for each feature, even of 1, rules the counts out.
        let mut simulated = counted.clone();
        simulated.map.feature_scales = vec![1.0; 9];
        let (rows, context) = (Features::from(bits(12, 9, 1.0, 2)), Context::default());
        let [found, expected] = [&counted, &simulated].map(|kernel| {
            let projections = kernel.projections(&rows, &context).unwrap();
            let block = kernel.block(&rows.select_rows(&[3, 11]), &rows, &context).unwrap();
            [
                projections.as_dense().unwrap().to_owned(),
                kernel.gram(&rows, &context).unwrap(),
                block,
            ]
        });
        found.iter().zip(&expected).for_each(|(found, expected)| assert_close(found, expected));
        assert_ne!(
            counted.diagnostics(&rows).get("method"),
            simulated.diagnostics(&rows).get("method")
        );
    }
}

/// Rows of 0 and 1 whose class shows in the first twenty columns.
fn wide_classes(rows: usize, width: usize) -> Dataset {
    let mut cells = uniform(rows, width, 3);
    for ((row, column), cell) in cells.indexed_iter_mut() {
        let share = if column >= 20 { 5.0 / width as f64 } else { [0.1, 0.9][(row + column) % 2] };
        *cell = f64::from(*cell < share);
    }
    Dataset::labelled(cells, (0..rows).map(|row| row % 2)).unwrap()
}

#[test]
fn wide_models_take_unseen_weights_and_name_a_third_value() {
    fn check(classifier: impl Classifier) {
        let (data, context) = (wide_classes(60, 215), Context::default());
        let model = classifier.fit(&data, &context).unwrap();
        let facts = model.diagnostics();
        assert_eq!(facts.get("method"), Some(&Value::from("counts")));
        assert!(facts.get("classical").is_some() && accuracy(&model, &data) > 0.8);
        assert!(model.examine(&data, &context).unwrap().get("kernel_median").is_some());

        let mut rows = bits(5, 215, 1.0, 4);
        model.predict(&rows.clone().into(), &context).unwrap();
        rows[[2, 17]] = 0.5;
        let refusal = model.predict(&rows.clone().into(), &context).unwrap_err().to_string();
        assert!(refusal.contains("index 17 has 0.5 beside 0 and 1"), "{refusal}");
        let mixed = Dataset::labelled(rows, [0, 1, 0, 1, 0]).unwrap();
        assert!(matches!(classifier.check(&mixed, &context), Err(Error::TooWide { .. })));
    }
    let map = map("zz", "full", 2);
    let kernel = FidelityKernel { map: map.clone(), ..FidelityKernel::default() };
    check(Qsvm { c: Some(30.0), ..Qsvm::new(kernel.clone()) });
    check(LsSvm::new(kernel));
    check(Svm { c: Some(30.0), ..Svm::new(ProjectedKernel { map, ..Default::default() }) });
}

#[test]
fn a_third_value_or_an_uneven_phi_takes_states_where_they_fit() {
    let (mut rows, full) = (bits(9, 6, 1.0, 5), map("zz", "full", 2));
    let uneven =
        FeatureMap { phi: Some(Phi::new(|x| x[0] + 2.0 * x[x.len() - 1])), ..full.clone() };
    for (map, value) in [(uneven, 1.0), (full, 0.5)] {
        rows[[1, 1]] = value;
        let rows = rows.clone().into();
        assert_eq!(
            gram(&map, 0.3, Method::Automatic, &rows),
            gram(&map, 0.3, Method::States, &rows)
        );
        assert!(kernel_of(map, 0.3, Method::Counts).gram(&rows, &Context::default()).is_err());
    }
}

#[test]
fn the_cache_follows_the_settings_and_changes_no_bit() {
    let (rows, context) = (Features::from(bits(20, 60, 0.7, 6)), Context::default());
    let mut kernel = kernel_of(map("zz", "full", 2), 0.01, Method::Automatic);
    for scale in [0.01, 0.003] {
        kernel.scale = Some(scale);
        kernel.gram(&rows.select_rows(&[4, 9, 15]), &context).unwrap();
        let fresh = on_threads(3, || gram(&kernel.map, scale, Method::Automatic, &rows));
        assert_eq!(kernel.gram(&rows, &context).unwrap(), fresh);
    }
}

#[test]
fn the_grid_suits_full_entanglement_at_any_width() {
    for (width, repetitions) in [(20, 2), (215, 1), (215, 2), (215, 3), (1159, 2)] {
        let map = map("zz", "full", repetitions);
        let rows = uniform(16, width, 7).mapv(|cell| f64::from(cell < 8.0 / width as f64)).into();
        let grid = FidelityKernel { map, ..FidelityKernel::default() }.candidates(&rows);
        assert!(grid.len() == 7 && grid.is_sorted_by(|a, b| a.scale < b.scale));
        let mean = |at: usize| grid[at].gram(&rows, &Context::default()).unwrap().mean().unwrap();
        assert!(mean(0) > 0.4 && mean(6) < 0.2, "{width}: {}, {}", mean(0), mean(6));
    }
}

/// Sparse rows that have crowded stretches, runs, and entries at both ends.
fn clumped(rows: usize, width: usize, is_binary: bool) -> Array2<f64> {
    let mut rng = Seed::new(width as u64).rng();
    Array2::from_shape_fn((rows, width), |(row, column)| {
        let is_crowded = column < 20
            || (column + 3 >= width && row % 3 == 0)
            || column.abs_diff(row * 5) < row % 9;
        let is_present = row != 1 && rng.random_bool(if is_crowded { 0.4 } else { 0.006 });
        f64::from(is_present)
            * if is_binary { 1.0 } else { f64::from(rng.random_range(1..4)) / 3.0 }
    })
}

#[test]
fn wide_sparse_rows_get_the_values_of_the_whole_chain() {
    let context = Context::default();
    for (words, entanglement, repetitions) in
        [("zz", "linear", 2), ("ZZ,Z,Z", "linear", 1), ("zz", "linear", 3), ("z", "linear", 2)]
    {
        for is_binary in [true, false] {
            let (map, narrow) =
                (map(words, entanglement, repetitions), clumped(24, 130, is_binary));
            // Past the last entry's reach, more qubits change nothing.
            let mut padded = Array2::<f64>::zeros((24, 140));
            padded.slice_mut(s![.., ..130]).assign(&narrow);
            let expected = gram(&map, 0.05, Method::Chain, &padded.into());
            let mut wide = SparseMatrix::new(3_000_000_000);
            Features::from(narrow).rows().for_each(|row| wide.push_row(row.non_zeros()).unwrap());
            let (wide, kernel) = (Features::from(wide), kernel_of(map, 0.05, Method::Automatic));
            assert_close(&kernel.gram(&wide, &context).unwrap(), &expected);
            // The second block recalls the first, and the third has other rows to recall.
            for (rows, columns) in [(0..9, 5..20), (0..9, 0..24), (9..18, 0..24)] {
                let [left, right] =
                    [&rows, &columns].map(|side| wide.select_rows(&Vec::from_iter(side.clone())));
                let block = kernel.block(&left, &right, &context).unwrap();
                assert_close(&block, &expected.slice(s![rows, columns]).to_owned());
            }
            let small = context.clone().with_budget(MemoryBudget::bytes(2000));
            let block = kernel.block(&wide.select_rows(&[21, 22, 23]), &wide, &small).unwrap();
            assert_close(&block, &expected.slice(s![21.., ..]).to_owned());
        }
    }
}

#[test]
fn the_grid_of_a_chain_is_that_of_all_its_terms() {
    for entanglement in ["linear", "circular"] {
        let rows = clumped(40, 90, false).into();
        let grid = |words| {
            let kernel =
                FidelityKernel { map: map(words, entanglement, 2), ..FidelityKernel::default() };
            Vec::from_iter(kernel.candidates(&rows).iter().map(|kernel| kernel.scale))
        };
        // The letters do not count, but mixed ones need the list of all terms.
        assert_eq!(grid("zz"), grid("Z,ZX"));
    }
}

#[test]
fn half_a_million_sparse_columns_train_and_predict() {
    let (mut rows, mut rng) = (SparseMatrix::new(500_000), Seed::new(8).rng());
    for row in 0..1500 {
        let marks = (0..8).map(|mark| 50_000 * mark + 100 * (row % 2) + rng.random_range(0..3));
        let marks = Vec::from_iter(marks.chain([499_000 + row % 701]));
        rows.push_row(marks.into_iter().map(|column| (column, 1.0))).unwrap();
    }
    let data = Dataset::labelled(rows, (0..1500).map(|row| row % 2)).unwrap();
    let context = Context::default().with_budget(MemoryBudget::bytes(64 << 20));
    for landmarks in [None, Some(50)] {
        let fit = || Qsvm { landmarks, ..Qsvm::default() }.fit(&data, &context).unwrap();
        let model = on_threads(1, fit);
        assert!(model == on_threads(3, fit) && accuracy(&model, &data) > 0.99);
    }
}

#[test]
fn copies_anywhere_get_the_values_of_their_first_row() {
    let (distinct, context) = (Features::from(uniform(6, 3, 4)), Context::default());
    let kernel = kernel_of(FeatureMap::default(), 0.5, Method::Automatic);
    let values = kernel.gram(&distinct, &context).unwrap();
    for order in [[0, 0, 1, 2, 3, 4, 5, 5], [0, 1, 0, 2, 1, 3, 3, 0], [0, 1, 2, 3, 4, 5, 0, 1]] {
        let expected =
            Array2::from_shape_fn((8, 8), |(row, column)| values[[order[row], order[column]]]);
        let rows = distinct.select_rows(&order);
        assert_eq!(kernel.gram(&rows, &context).unwrap(), expected);
        let (compact, mut found) = (kernel.compact_gram(&rows, &context).unwrap(), [0.0; 8]);
        for (row, expected) in expected.outer_iter().enumerate() {
            compact.copy_row(row, &mut found);
            assert_eq!(found.to_vec(), expected.to_vec());
        }
    }
}
