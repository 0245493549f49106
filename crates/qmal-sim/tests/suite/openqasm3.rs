//! What OpenQASM 3 adds: modifiers, loops, branches, inputs and physical qubits.

use qmal_sim::circuit::{Condition, Instruction};
use qmal_sim::qasm::{self, Program, Version};
use qmal_sim::{Bits, Circuit, Parameter, Seed, Simulator};

use crate::{naive, random};

const HEADER: &str = "OPENQASM 3.0; include \"stdgates.inc\"; qubit[4] q; bit[4] c;\n";

pub(crate) const EVERY_STATEMENT: &str = "/* A comment\n of two lines. */ OPENQASM 3;\n\
    include 'stdgates.inc'; const int n = 0x7 / 2; input float[64] α; input angle b;\n\
    qubit[n] q; qubit r; bit[n] c; bit d;\n\
    gate twice(t) x, y { for int k in {1, 2} { ctrl @ rz(k * t) x, y; } gphase(τ / 4); }\n\
    for uint[8] i in [n - 1:-1:0] { if (i % 2 == 0 && i < n - 1) cx q[i], q[i + 1]; else h q[i]; }\n\
    for i in [1:0] for int j in {1} if (j) x q[9]; else { x q[9]; }\n\
    negctrl @ inv @ twice(α / 2 - b) r, q[0], q[-1]; pow(2) @ s q[0:1];\n\
    #pragma braket verbatim\n box[1us] { delay[20dt] r; barrier; }\n\
    c = measure q; measure r -> d;\n\
    if (c == \"101\") { reset r; d = measure r; } else if (!d) x r; else z r;";

fn parse(statements: &str) -> Circuit {
    qasm::parse(&format!("{HEADER}{statements}")).unwrap()
}

fn refusal(statements: &str) -> String {
    qasm::parse(&format!("{HEADER}{statements}")).unwrap_err().to_string()
}

#[track_caller]
fn assert_same(first: &Circuit, second: &Circuit, values: &[f64]) {
    let state = random::state(first.qubit_count(), &mut Seed::new(1).rng());
    let expected = naive::run_from(state.clone(), second, values);
    naive::assert_close(&naive::run_from(state, first, values), &expected, 1e-12);
}

#[test]
fn every_statement_is_read() {
    let (mut expected, half) = (Circuit::new(4), Parameter(0) / 2.0 - Parameter(1));
    expected.h(2).h(1).cx(0, 1).controlled(&[], &[3], |body| {
        body.global_phase(-std::f64::consts::FRAC_PI_2).crz(-2.0 * &half, 0, 2).crz(-&half, 0, 2)
    });
    expected.s(0).s(0).s(1).s(1).id(3).barrier().measure_all();
    let equals = |bits, value| Condition::equals(bits, value).unwrap();
    expected.if_else(
        equals(0..3, 5),
        |then| then.reset(3).measure(3, 3),
        |rest| rest.if_else(equals(3..4, 0), |then| then.x(3), |rest| rest.z(3)),
    );
    assert_eq!(qasm::parse(EVERY_STATEMENT).unwrap(), expected);
    let written = qasm::write_as(&expected, Version::Three).unwrap();
    assert!(written.contains("} else {\n  if (!c1[0]) {\n    x q[3];"), "{written}");
}

#[test]
fn powers_are_principal_and_apply_from_the_inside() {
    let cycle = "gate g a, b, d, e { c3x a, b, d, e; ccx a, b, d; cx a, b; x a; }";
    let mixed =
        "gate g a, b, d, e { U(1, 2, 3) a; cry(2) a, b; ecr d, b; h e; cswap e, a, d; t d; }";
    let all = "q[0], q[1], q[2], q[3];";
    let thirds = format!("pow(3) @ pow(1 / 3) @ g {all}");
    for (modified, plain) in [
        ("pow(1/2) @ x q;", "sx q;"),
        ("inv @ pow(0.5) @ z q;", "sdg q;"),
        ("pow(0.5) @ inv @ z q;", "s q;"),
        ("pow(0.5) @ p(-pi) q;", "s q;"),
        ("pow(0.5) @ rz(3 * pi) q;", "rz(-pi / 2) q;"),
        ("pow(-2) @ t q; pow(0) @ h q;", "sdg q;"),
        ("pow(2 ** 40) @ p(2 ** -40) q;", "p(1) q;"),
        ("ctrl @ pow(0.25) @ gphase(pi) q[1];", "t q[1];"),
        (
            "gate g(k) a { pow(k) @ t a; } ctrl(2) @ g(4) q[0], q[3], q[1];",
            "ctrl @ cz q[3], q[0], q[1];",
        ),
        (&format!("{cycle} {thirds}"), &format!("{cycle} g {all}")),
        (&format!("{mixed} {thirds}"), &format!("{mixed} g {all}")),
    ] {
        assert_same(&parse(modified), &parse(plain), &[]);
    }
}

#[test]
fn conditions_hold_where_their_arithmetic_does() {
    type Oracle = fn(u64) -> bool;
    let cases: [(&str, Oracle); 12] = [
        ("c", |c| c != 0),
        ("c != 6", |c| c != 6),
        ("c < 11", |c| c < 11),
        ("c >= 5 && 12 >= c", |c| (5..=12).contains(&c)),
        ("c > 9 || 2 > c", |c| !(2..=9).contains(&c)),
        ("c[1:2] == 0b10", |c| c >> 1 & 3 == 2),
        ("(c[0] ^ c[1] ^ c[3]) == true", |c| (c & 0b1011).count_ones() % 2 == 1),
        ("c[0] == c[2]", |c| c & 1 == c >> 2 & 1),
        ("c[0] | c[1] & ~c[2]", |c| c & 1 == 1 || c & 6 == 2),
        ("c[3] == false", |c| c < 8),
        ("c == 16 || c[0]", |c| c & 1 == 1),
        ("!(c <= 99) || c[1]", |c| c & 2 == 2),
    ];
    for (text, oracle) in cases {
        let circuit = parse(&format!("if ({text}) x q[0];"));
        let again = qasm::parse(&qasm::write_as(&circuit, Version::Three).unwrap()).unwrap();
        for circuit in [circuit, again] {
            let [Instruction::If(branch)] = circuit.instructions().unwrap() else {
                panic!("{text}")
            };
            assert!((0..16).all(|c| branch.condition.holds(&c.into()) == oracle(c)), "{text}");
        }
    }
}

#[test]
fn a_branch_is_tested_once_and_on_every_digit() {
    let value = (1_u128 << 70) + 1;
    let text = format!(
        "OPENQASM 3; bit[72] c; x $100; c[0] = measure $100; c[70] = measure $100;
        if (c == {value}) {{ c[0] = measure $7; c[71] = measure $100; }} else c[1] = measure $100;"
    );
    let circuit = qasm::parse(&text).unwrap();
    let counts = Simulator::default().sample(&circuit, &[], 10).unwrap();
    assert_eq!((circuit.qubit_count(), counts.get(Bits::from_iter([70, 71]))), (101, 10));
    assert_eq!(qasm::parse(&qasm::write_as(&circuit, Version::Three).unwrap()).unwrap(), circuit);
    assert!(qasm::write(&circuit).unwrap_err().to_string().contains("needs version 3"));
}

#[test]
fn a_program_has_named_inputs_in_any_expression() {
    let text =
        format!("{HEADER}input float b; input float a; input float idle;\nry(a * sin(b)) q[0];");
    assert!(qasm::parse(&text).unwrap_err().to_string().starts_with("line 3, column 1: an angle"));
    let program: Program = text.parse().unwrap();
    let values = program.values(&[("a", 2.0), ("idle", 9.0), ("b", 0.5)]).unwrap();
    let (angle, z) = (2.0 * 0.5f64.sin(), "IIIZ".parse().unwrap());
    assert_same(&program.bind(&values).unwrap(), Circuit::new(4).ry(angle, 0), &[]);
    let by_angles = |circuit: &_, angles: &_| Simulator::default().gradient(circuit, angles, &z);
    let expected = [2.0 * 0.5f64.cos(), 0.5f64.sin(), 0.0].map(|slope| -angle.sin() * slope);
    let found = program.gradient(&values, by_angles).unwrap().derivatives;
    crate::noise::assert_close(&found, &expected, 1e-12);
    for (named, fault) in [
        (&[("a", 1.0)][..], "\"b\" needs a value"),
        (&[("a", 1.0), ("a", 1.0)], "\"a\" is given twice"),
        (&[("z", 1.0)], "\"z\" is not one of"),
    ] {
        assert!(program.values(named).unwrap_err().to_string().contains(fault));
    }
}

#[test]
fn any_circuit_is_written_with_its_phase_and_parameters() {
    for seed in 0..30 {
        let (mut circuit, values) = random::circuit(2 + seed as usize % 4, 15, seed);
        circuit.ecr(1, 0).sxdg(0).global_phase(0.3);
        let text = qasm::write_as(&circuit, Version::Three).unwrap();
        assert_same(&qasm::parse(&text).unwrap(), &circuit, &values);
    }
}

#[test]
fn a_definition_that_spells_out_a_known_gate_is_that_gate() {
    let qiskits = "gate ecr a, b { s a; sx b; cx a, b; x a; } ecr q[2], q[1];";
    let found = parse(qiskits);
    assert!(found.operations().unwrap().next().unwrap().gate.is_ecr());
    assert_same(&found, Circuit::new(4).s(2).sx(1).cx(2, 1).x(2), &[]);
    for other in ["gate rz(t) a { p(t) a; }", "gate rz(t) a { p(abs(t)) a; gphase(-abs(t) / 2); }"]
    {
        let (own, renamed) = (format!("{other} rz(-1) q;"), other.replace("rz", "g") + "g(-1) q;");
        assert_same(&parse(&own), &parse(&renamed), &[]);
    }
}

#[test]
fn only_unused_placeholders_take_any_argument() {
    assert_eq!(parse("gate g(_gate_p_0) a { x a; } g([0.8j, XY]) q;"), parse("x q;"));
    assert_eq!(parse("gate g(_gate_p_0) a { rx(_gate_p_0) a; } g(2) q;"), parse("rx(2) q;"));
}

#[test]
fn anything_else_is_refused_by_name_and_line() {
    for (statement, name) in [
        ("while (c == 0) { x q; }", "'while'"),
        ("def f(qubit a) { x a; }", "'def'"),
        ("switch (c) { case 1 { x q; } }", "'switch'"),
        ("int[8] count = 0;", "'int' variable 'count'"),
        ("let a = q[0:1];", "'let'"),
        ("defcal x $0 { }", "'defcal'"),
        ("for int i in [0:3] { break; }", "'break'"),
        ("c = \"0101\";", "assigned to 'c'"),
        ("@label one\nx q;", "annotation 'label'"),
        ("#pragma braket noise bit_flip(0.1) q[0]", "pragma 'noise'"),
        ("rx(popcount(c)) q;", "function 'popcount'"),
        ("if ((c & 3) == 1) x q;", "'&'"),
        ("x $0;", "physical"),
        ("x q[c];", "'c' must be constant"),
        ("x q[0:2:3];", "slice of 'q'"),
        ("measure q;", "'measure' needs"),
        ("if (c) { qubit r; }", "'qubit' cannot"),
        ("for int i in [0:0:3] x q;", "step"),
        ("ctrl @ x q[0];", "'x' takes 2"),
        ("input float k; pow(k) @ x q;", "exponent of 'pow'"),
        ("input float t; pow(0.5) @ rx(t) q;", "'pow(0.5)' needs"),
        ("gate g a { reset a; }", "'reset' has no place"),
        ("/* open", "'/* open'"),
    ] {
        let message = refusal(statement);
        assert!(message.starts_with("line 2,") && message.contains(name), "{message}");
    }
}

#[test]
fn loops_powers_and_blocks_keep_to_the_limits() {
    let nested = |open: &str, times: usize| format!("{} x q[0];", open.repeat(times));
    for (statements, expected) in [
        (nested("for int i in [0:999] ", 3), "'for' expands the program past the limit of 5000000"),
        ("for int i in [0:1e18] { }".to_owned(), "limit of 200000000 steps"),
        ("gate g a { for int i in [0:1e9] x a; }".to_owned(), "limit of 5000000 instructions"),
        (nested("pow(1e300) @ ", 1), "limit of 5000000 instructions"),
        (nested("pow(10000) @ ", 2), "limit of 5000000 instructions"),
        ("qubit[1000000] r; for int i in [0:99] barrier;".to_owned(), "limit of 5000000"),
        (nested("if (c) ", 100_000), "deeper than the limit of 128"),
        (nested("if (false) ", 100_000), "deeper than the limit of 128"),
        (nested("for int i in {0} ", 100_000), "deeper than the limit of 128"),
        (nested("box {", 100_000), "deeper than the limit of 128"),
        (format!("if ({}c) x q;", "!".repeat(100_000)), "deeper than the limit of 128"),
        (format!("if (c == {}) x q;", "9".repeat(1_000_000)), "limit of 200000000 steps"),
    ] {
        let message = refusal(&statements);
        assert!(message.contains(expected), "{message}");
    }
    parse(&format!("if (c[0]{}) x q; {}", " == c[1]".repeat(50_000), nested("inv @ ", 50_000)));
}
