//! Expressions, templates, and circuits cut in two.

use qmal_sim::circuit::Halves;
use qmal_sim::{Circuit, Complex64, Expression, Simulator, Template, qasm};

const HEAD: &str = "include \"qelib1.inc\";\nqreg q[2];\n";

#[test]
fn an_expression_prints_as_text_that_reads_back_and_has_its_slopes() {
    let (features, weights) = ([0.3, -0.7], [0.4, 1.3]);
    for text in [
        "w[0] * x[0] - (w[1] - x[1]) / -(w[0] + 2)",
        "-w[0]^2 + (-2)^2 * (-w[1])^2 - 2^-w[0] + (w[0]^w[1])^3 + w[1]**x[0]**2",
        "sin(w0) * cos(w_1) + tan(θ[0]) + asin(theta[0]) * acos(w[0]) / atan(w[1])",
        "exp(w[0] * _x_1_) + log(w[1]) * sqrt(w[0]) - -1e-7 * π",
    ] {
        let angle: Expression = text.parse().unwrap();
        assert_eq!(angle.to_string().parse(), Ok(angle.clone()), "{angle}");
        let mut gradient = [0.0; 2];
        angle.add_gradient(&features, &weights, 2.0, &mut gradient);
        for (at, slope) in gradient.into_iter().enumerate() {
            let value = |by: f64| {
                let mut moved = weights;
                moved[at] += by;
                angle.value(&features, &moved)
            };
            assert!((slope - (value(1e-6) - value(-1e-6)) / 1e-6).abs() < 1e-7, "{text}");
        }
    }
    assert_eq!("2 - x[0] / 4^x[1]".parse::<Expression>().unwrap().value(&[8.0, 0.5], &[]), -2.0);
}

#[test]
fn free_names_declared_inputs_and_rust_give_one_template() {
    let (x, w) = (Expression::feature, Expression::weight);
    let built = Template::build(2, |circuit, angle| {
        circuit.ry(angle(w(1) * x(0)), 0).rzz(angle((x(1) + w(0)) / 2.0), 0, 1).rx(0.5, 1);
    });
    let free = "gate half(t) a, b { rzz(t / 2) a, b; }
        ry(w[1] * x[0]) q[0]; half(x1 + theta[0]) q[0], q[1]; rx(1 / 2) q[1];";
    let declared =
        "OPENQASM 3.0; include \"stdgates.inc\"; input float[64] _x_1_; input angle bias;
        input float gain; input float[64] x0; qubit a; qubit[1] b;
        ry(gain * x0) a; rzz((_x_1_ + bias) / 2) a, b[0]; rx(0.5) b;";
    assert_eq!(qasm::parse_template(&format!("{HEAD}{free}")), built);
    assert_eq!(qasm::parse_template(declared), built);
}

#[test]
fn a_faulty_template_is_refused_at_its_line() {
    let doubling = (1..60).map(|at| format!("gate g{at}(t) a {{ g{}(t * t) a; }} ", at - 1));
    let huge =
        format!("gate g0(t) a {{ rx(t) a; }} {} g59(x[0]) q[0];", String::from_iter(doubling));
    for (line, cause) in [
        ("rx(y[0]) q[0];", "neither a feature"),
        ("rx(pii) q[0];", "neither a feature"),
        ("rx(w[99999999999]) q[0];", "must be below"),
        ("input float a; rx(x[0]) q[0];", "not a declared input"),
        ("rx(x[0]) q[0]; input float a;", "free name"),
        ("input int a;", "'float'"),
        ("creg c[2]; measure q -> c;", "only gates"),
        ("gate g a { rx(x[0]) a; }", "not a parameter"),
        (&huge, "steps of arithmetic"),
    ] {
        let message = qasm::parse_template(&format!("{HEAD}{line}")).unwrap_err().to_string();
        assert!(message.starts_with("line 3,") && message.contains(cause), "{message}");
    }
    assert!(qasm::parse(&format!("{HEAD}rx(x[0]) q[0];")).is_err());
}

#[test]
fn without_entanglement_every_feature_still_turns_one_qubit() {
    let template = |gates| qasm::parse_template(&format!("{HEAD}{gates}")).unwrap();
    assert_eq!(
        template(
            "h q; cx q[0], q[1]; rxx(x[0]) q[0], q[1]; cry(x[1]) q[1], q[0]; cp(x[2]) q[0], q[1];"
        )
        .without_entanglement(),
        template("h q; rx(x[0]) q[1]; ry(x[1]) q[0]; p(x[2]) q[1];")
    );
}

#[test]
fn the_halves_multiply_out_to_the_whole_state() {
    let crossings: [fn(&mut Circuit) -> &mut Circuit; 4] = [
        |circuit| circuit.cx(3, 4).cry(0.7, 6, 1),
        |circuit| circuit.rotate(0.9, "IXYZYXZI".parse().unwrap()).cp(1.1, 0, 7),
        |circuit| circuit.controlled(&[0, 5], &[1, 7], |body| body.swap(4, 6)),
        |circuit| circuit.global_phase(0.3),
    ];
    for cross in crossings {
        let mut circuit = Circuit::new(8);
        for qubit in 0..8 {
            circuit.u(0.3 + qubit as f64, 0.2, 0.5, qubit);
        }
        // A cut through a swap is not possible, so only the middle is left.
        circuit.swap(0, 3).swap(4, 7);
        cross(&mut circuit).rxx(0.4, 2, 3).h(4);
        let halves = Halves::cheapest(&circuit).unwrap();
        let state = |circuit| {
            Vec::from_iter(Simulator::default().state(circuit, &[]).unwrap().amplitudes())
        };
        let ([low, high], paths) = (halves.circuits.each_ref().map(state), 1 << halves.path_qubits);
        for (index, whole) in state(&circuit).into_iter().enumerate() {
            let term = |path: usize| low[16 * path + index % 16] * high[16 * path + index / 16];
            let sum = (0..paths).map(term).sum::<Complex64>() * (paths as f64).sqrt();
            assert!((sum - whole).norm() < 1e-12);
        }
    }
}
