//! What each version calls a gate.

use super::Version;
use crate::Pauli;
use crate::circuit::{Gate, OneQubit, Operation};

/// The modifiers and the gate that take this operation's controls and then its targets.
pub(super) fn spelling(operation: &Operation, version: Version) -> Option<(String, &'static str)> {
    let (names, controls) = (by_controls(&operation.gate, version), &operation.controls);
    if let Some(name) = names.get(controls.len()).filter(|_| controls.are_closed()) {
        return Some((String::new(), name));
    }
    let mut values = Vec::from_iter(controls.iter().map(|(_, value)| value));
    // Not every reader takes controls on `gphase`, so the last one becomes the target of `p`.
    let is_p = matches!(operation.gate, Gate::Phase(_)) && values.pop_if(|last| *last).is_some();
    let name = names.get(usize::from(is_p)).filter(|_| version == Version::Three)?;
    if *name == "gphase" {
        return None;
    }
    let modifier = |run: &[bool]| match (if run[0] { "ctrl" } else { "negctrl" }, run.len()) {
        (word, 1) => format!("{word} @ "),
        (word, count) => format!("{word}({count}) @ "),
    };
    Some((values.chunk_by(PartialEq::eq).map(modifier).collect(), name))
}

/// A gate's names with no control, with one, and so on.
fn by_controls(gate: &Gate, version: Version) -> &'static [&'static str] {
    let is_two = version == Version::Two;
    match gate {
        Gate::OneQubit(gate, _) => match gate {
            OneQubit::I => &["id"],
            OneQubit::H => &["h", "ch"],
            OneQubit::X => &["x", "cx", "ccx"],
            OneQubit::Y => &["y", "cy"],
            OneQubit::Z => &["z", "cz"],
            OneQubit::S => &["s"],
            OneQubit::Sdg => &["sdg"],
            OneQubit::T => &["t"],
            OneQubit::Tdg => &["tdg"],
            OneQubit::Sx if is_two => &["sx", "csx"],
            OneQubit::Sx => &["sx"],
            OneQubit::Sxdg => &["sxdg"],
            OneQubit::U(..) if is_two => &["u3", "cu3"],
            OneQubit::U(..) => &["U"],
        },
        Gate::Phase(_) if is_two => &["", "u1", "cu1"],
        Gate::Phase(_) => &["gphase", "p", "cp"],
        Gate::Rotation(string, _) => {
            let mut letters = string.factors().map(|(_, letter)| letter);
            match [letters.next(), letters.next(), letters.next()] {
                [Some(Pauli::X), None, _] => &["rx", "crx"],
                [Some(Pauli::Y), None, _] => &["ry", "cry"],
                [Some(Pauli::Z), None, _] => &["rz", "crz"],
                [Some(Pauli::X), Some(Pauli::X), None] => &["rxx"],
                [Some(Pauli::Y), Some(Pauli::Y), None] => &["ryy"],
                [Some(Pauli::Z), Some(Pauli::Z), None] => &["rzz"],
                _ => &[],
            }
        }
        Gate::Swap(..) => &["swap", "cswap"],
        Gate::Matrix(..) if gate.is_ecr() => &["ecr"],
        Gate::Matrix(..) => &[],
    }
}

/// What follows the name in the definition of a gate that the version's file lacks. Each has exactly
/// the gate's matrix, phase included.
pub(super) fn definition(name: &str, version: Version) -> Option<&'static str> {
    Some(match name {
        "sxdg" => " a { h a; sdg a; h a; }",
        "rxx" => "(t) a,b { cx a,b; rx(t) a; cx a,b; }",
        "ryy" => "(t) a,b { cy a,b; ry(t) a; cy a,b; }",
        "rzz" => "(t) a,b { cx a,b; rz(t) b; cx a,b; }",
        "ecr" => " a,b { rz(pi/2) a; h b; s b; h b; cx a,b; x a; }",
        _ if version == Version::Three => return None,
        "sx" => " a { h a; s a; h a; }",
        "csx" => " a,b { h b; cu1(pi/2) a,b; h b; }",
        "crx" => "(t) a,b { h b; crz(t) a,b; h b; }",
        "cry" => "(t) a,b { cu3(t,0,0) a,b; }",
        "swap" => " a,b { cx a,b; cx b,a; cx a,b; }",
        "cswap" => " a,b,d { cx d,b; ccx a,b,d; cx d,b; }",
        _ => return None,
    })
}
