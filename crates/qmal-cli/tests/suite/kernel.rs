use ndarray::Array2;

use crate::sandbox::Sandbox;

#[test]
fn the_gram_matrix_is_of_the_rows_times_the_scale() {
    let rows: [[f64; 3]; 3] = [[0.0, 7.0, 30.0], [1.0, 7.0, -2.5], [0.5, 7.0, 4.0]];
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", "a,b,c,label\n0,7,30,B\n1,7,-2.5,S\n0.5,?,4,S\n");
    sandbox.output("kernel rows.csv --map z --reps 1 --scale 0.3 --out gram.npy");
    let gram: Array2<f64> = ndarray_npy::read_npy(sandbox.path("gram.npy")).unwrap();
    assert_eq!(gram.dim(), (3, 3));
    // One repetition of the Z map is a product state, with the kernel prod cos^2(s (x - y)).
    for ((i, j), value) in gram.indexed_iter() {
        let factors = rows[i].iter().zip(rows[j]).map(|(x, y)| (0.3 * (x - y)).cos().powi(2));
        assert!((value - factors.product::<f64>()).abs() < 1e-12);
    }
}

#[test]
fn a_width_that_cannot_fit_is_refused_with_its_size() {
    let (sandbox, _) = Sandbox::with_apps(50);
    let wide = "--entanglement full --memory 64MiB";
    sandbox.refuses(&format!("kernel apps.csv {wide} --scale 1 --out gram.npy"), 1, "24 qubits");
    sandbox.refuses(&format!("evaluate apps.csv {wide}"), 1, "--select");
    sandbox.refuses(&format!("train apps.csv {wide} --out model"), 1, "64.0 MiB");
}
