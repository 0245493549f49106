//! Reading and writing OpenQASM 2.

use ndarray::Array2;
use qmal_sim::circuit::{Condition, Unitary};
use qmal_sim::{Circuit, Complex64, Error, Parameter, Seed, qasm};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{naive, random, reference};

const HEADER: &str = "OPENQASM 2.0; include \"qelib1.inc\"; qreg q[2]; creg c[2];\n";

const EVERY_STATEMENT: &str = "\u{feff}// über\r\nOPENQASM 2.0;\r\ninclude \"qelib1.inc\";\r\n\
    qreg a[2]; creg first[1]; qreg b[2]; creg second[2];;\n\
    opaque unused(t) x; opaque delay(t) x;\n\
    gate swap x, y { CX x, y; }\n\
    gate inner(s, t) x, y { rz(s - t) y; barrier x, y; swap y, x; }\n\
    gate outer(t) x, y { inner(2 * t, 1) y, x; }\n\
    h a; cx a, b; cz a[0], b; outer(1.5) a[1], b[0]; delay(10.0) a[0]; barrier a, b[1];\n\
    measure a[0] -> first[0]; measure b -> second; reset b;\n\
    if (second == 2) x a; if(second[1]==1) reset a[0]; if (first == 2) y a[0]; // never";

fn refusal(statements: &str) -> String {
    qasm::parse(&format!("{HEADER}{statements}")).unwrap_err().to_string()
}

#[track_caller]
fn assert_round_trip(circuit: &Circuit) {
    let reread = qasm::parse(&qasm::write(circuit).unwrap()).unwrap();
    let state = random::state(circuit.qubit_count(), &mut Seed::new(1).rng());
    let expected = naive::run_from(state.clone(), circuit, &[]);
    naive::assert_close_up_to_phase(&naive::run_from(state, &reread, &[]), &expected, 1e-11);
}

#[test]
fn every_statement_is_read() {
    use qmal_sim::circuit::Instruction::Barrier;
    let mut expected = Circuit::new(4);
    expected.h(0).h(1).cx(0, 2).cx(1, 3).cz(0, 2).cz(0, 3);
    expected.rz(2.0, 1).push(Barrier(vec![2, 1])).cx(1, 2).id(0).push(Barrier(vec![0, 1, 3]));
    expected.measure(0, 0).measure(2, 1).measure(3, 2).reset(2).reset(3);
    expected.if_else(Condition::equals(1..3, 2).unwrap(), |then| then.x(0).x(1), |rest| rest);
    expected.when(2..3, 1, |body| body.reset(0));
    assert_eq!(qasm::parse(EVERY_STATEMENT).unwrap(), expected);
}

#[test]
fn expressions_follow_the_usual_precedence() {
    let cases = [
        ("1 - 2 - 3", -4.0),
        ("8 / 4 / 2", 1.0),
        ("1 + 2 * 3", 7.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("-2 ^ 2", -4.0),
        ("2 ^ -1 * 4", 2.0),
        ("3 * -(1 + +1)", -6.0),
        ("1.e-1 + .4 + 5E-1", 1.0),
        ("sqrt(4) * cos(pi) + ln(exp(0))", -2.0),
    ];
    for (text, value) in cases {
        let circuit = qasm::parse(&format!("{HEADER}rx({text}) q[0];")).unwrap();
        let operation = circuit.operations().unwrap().next().unwrap();
        assert_eq!(operation.gate.angle().unwrap().constant(), Some(value), "{text}");
    }
}

#[test]
fn errors_give_line_and_column() {
    let cases = [
        ("h q[0]\nh q[1];", "2, column 7: expected ';', found 'h'"),
        ("// é\n  foo q;", "3, column 3: 'foo' is not a defined gate"),
        ("cx q[0], q[0];", "2, column 10: 'cx' is given the same qubit twice"),
        ("cx q[1], q;", "2, column 10: 'cx' is given the same qubit twice"),
        ("cx q[0];", "2, column 1: 'cx' takes 2 qubit(s), not 1"),
        ("rx q[0];", "2, column 1: 'rx' takes 1 angle(s), not 0"),
        ("rx(1/0) q[0];", "2, column 1: an angle is inf"),
        ("if (c == 1) rx(0/0) q[0];", "2, column 13: an angle is NaN"),
        ("rx(theta) q[0];", "2, column 4: 'theta' is not a parameter"),
        ("h c;", "2, column 3: 'c' is not a quantum register"),
        ("qreg r[3]; cx q, r;", "2, column 18: 'r' differs in size from 'q'"),
        ("measure q -> c[0];", "2, column 14: cannot measure 2 qubit(s) into 1"),
        ("creg q[1];", "2, column 6: 'q' is already declared"),
        ("gate h a {}", "2, column 6: 'h' is already defined"),
        ("gate g a { g a; }", "2, column 12: 'g' is not a defined gate"),
        ("gate g a { h q; }", "2, column 14: 'q' is not a qubit of this gate"),
        ("gate g a { h a;", "2, column 16: expected a gate or '}', found the end"),
        ("opaque o a; gate g a { o a; } g q;", "2, column 31: 'o' is opaque"),
        ("include \"other.inc\";", "2, column 9: only \"qelib1.inc\""),
    ];
    for (statements, expected) in cases {
        let message = refusal(statements);
        assert!(message.starts_with(&format!("line {expected}")), "{message}");
    }
    for (text, expected) in
        [("", "program"), ("OPENQASM 4.0;", "2 and 3"), ("qreg q[1]; h q;", "include")]
    {
        assert!(qasm::parse(text).unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn programs_past_a_limit_are_refused_before_expansion() {
    let tower = |base: &str, calls: usize, height: usize| {
        let level =
            |k: usize| format!("gate g{} a {{ {} }}", k + 1, format!("g{k} a;").repeat(calls));
        let levels: String = (0..height).map(level).collect();
        format!("gate g0 a {{ {base} }} {levels} g{height} q[0];")
    };
    let cases = [
        (tower("x a;", 2, 100), "limit of 5000000 instructions"),
        (tower("", 2, 100), "limit of 200000000 steps"),
        (tower("x a;", 1, 1000), "nests gates deeper than the limit of 128"),
        (format!("rx({}1) q;", "(".repeat(100_000)), "nests deeper than the limit of 128"),
        (format!("rx({}1) q;", "-".repeat(100_000)), "nests deeper than the limit of 128"),
        (format!("rx({}1) q;", "1^".repeat(100_000)), "nests deeper than the limit of 128"),
        ("qreg r[1048575];".to_owned(), "1048577 qubits are more than the limit of 1048576"),
        ("creg r[18446744073709551615];".to_owned(), "classical bits are more than the limit"),
    ];
    for (statements, expected) in cases {
        let message = refusal(&statements);
        assert!(message.contains(expected), "{message}");
    }
    assert!(qasm::parse(&format!("{HEADER}rx({}1) q;", "1+".repeat(100_000))).is_ok());
    assert!(qasm::parse(&format!("{HEADER}{}", tower("x a;", 1, 127))).is_ok());
}

#[test]
fn mutated_programs_are_read_or_refused_and_never_panic() {
    let exports = ["openqasm.json", "openqasm3.json"].map(reference::cases).concat();
    let mut corpus = [EVERY_STATEMENT, crate::openqasm3::EVERY_STATEMENT].repeat(exports.len());
    corpus.extend(exports.iter().map(|case| case["qasm"].as_str().unwrap()));
    let insertions: Vec<&str> = "; , ( ) [ ] { } -> == - ^ / \" \n \0 é 0 63 1e999 \
        99999999999999999999 pi gate opaque if measure reset barrier qreg creg gphase(1) a q \
        @ : = ! && % << < ** /* # $1 0x ' for else box const input bit inv@ ctrl@ pow(.5)@ pow(9)@ c"
        .split(' ')
        .collect();
    let rng = &mut Seed::new(1).rng();
    let rounds = std::env::var("QMAL_FUZZ_ROUNDS").map_or(20_000, |text| text.parse().unwrap());
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut text = corpus.choose(rng).unwrap().to_string();
        for _ in 0..rng.random_range(1..4) {
            let mut span = || {
                let start = text.floor_char_boundary(rng.random_range(0..=text.len()));
                start..text.floor_char_boundary(start + rng.random_range(0..4usize).pow(2))
            };
            let (replaced, copied) = (span(), span());
            let choices = ["", &text[copied], insertions.choose(rng).unwrap()];
            let replacement = choices.choose(rng).unwrap().to_string();
            text.replace_range(replaced, &replacement);
        }
        match qasm::parse(&text) {
            Ok(circuit) => {
                accepted += usize::from(circuit.instructions().expect(&text).len() > 1);
                let written = qasm::write_as(&circuit, qasm::Version::Three).expect(&text);
                assert_eq!(
                    qasm::parse(&written).expect(&text).qubit_count(),
                    circuit.qubit_count()
                );
            }
            Err(Error::Qasm { line, .. }) => assert!(line <= text.split('\n').count(), "{text}"),
            Err(other) => panic!("{other} from {text}"),
        }
    }
    assert!(
        (rounds / 40..rounds * 39 / 40).contains(&accepted),
        "{accepted} mutants were accepted"
    );
}

#[test]
fn any_unitary_circuit_survives_a_round_trip() {
    for seed in 0..30 {
        let (circuit, values) = random::circuit(1 + seed as usize % 5, 15, seed);
        assert_round_trip(&circuit.bind(&values).unwrap());
    }
    assert_round_trip(Circuit::new(7).mcx(&[0, 1, 2, 4, 5, 6], 3).mcx(&[6, 0, 3, 2], 1));
    let shift = Array2::from_shape_fn((8, 8), |(to, from)| f64::from(to == (from + 3) % 8));
    for matrix in [shift, -Array2::<f64>::eye(8)] {
        let matrix = Unitary::new(matrix.mapv(Complex64::from)).unwrap();
        assert_round_trip(
            Circuit::new(4).controlled(&[1], &[], |c| c.unitary(&matrix, &[3, 0, 2])),
        );
    }
}

#[test]
fn named_gates_and_classical_instructions_are_written_as_they_are() {
    let mut circuit = Circuit::new(3);
    circuit
        .sx(0)
        .rzz(1e-9, 0, 2)
        .cp(0.1 + 0.2, 0, 1)
        .cswap(2, 0, 1)
        .sxdg(1)
        .csx(0, 1)
        .crx(0.3, 1, 2)
        .rxx(0.4, 0, 1)
        .ryy(0.5, 1, 2)
        .swap(0, 2)
        .u(1e300, -0.5, 3.0, 1)
        .barrier();
    circuit.measure(0, 3).reset(0).when(1..3, 2, |body| body.cry(0.5, 2, 0).measure(1, 0));
    circuit.ecr(2, 0);
    let text = qasm::write(&circuit).unwrap();
    assert_eq!(qasm::parse(&text).unwrap(), circuit);
    // The specification's `qelib1.inc` lacks these.
    for name in "sx sxdg csx crx cry rxx ryy rzz swap cswap ecr".split(' ') {
        assert!(
            [' ', '('].iter().any(|next| text.contains(&format!("gate {name}{next}"))),
            "{name}"
        );
    }
}

#[test]
fn what_the_language_cannot_say_is_an_error() {
    let wide = Unitary::new(Array2::eye(64)).unwrap();
    let message = |circuit: &Circuit| qasm::write(circuit).unwrap_err().to_string();
    assert!(message(Circuit::new(1).rx(Parameter(0), 0)).contains("1 parameters"));
    assert!(message(Circuit::new(6).unitary(&wide, &[0, 1, 2, 3, 4, 5])).contains("limit of 5"));
    let mut overlapping = Circuit::new(1);
    overlapping.when(0..2, 1, |body| body.x(0)).when(1..2, 1, |body| body.x(0));
    assert!(message(&overlapping).contains("overlap"));
}

#[test]
fn a_template_may_define_cu1_and_take_an_absolute_value() {
    let text = "OPENQASM 3.0; include \"stdgates.inc\"; gate cu1(a) c, t { cp(a) c, t; } \
        qubit[2] q; cu1(abs(x[0])) q[0], q[1];";
    let template = qmal_sim::qasm::parse_template(text).unwrap();
    assert_eq!(template.angles()[0].value(&[-0.5], &[]), 0.5);
}
