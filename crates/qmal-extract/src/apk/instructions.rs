//! Dalvik's instructions, decoded only as far as their widths, calls and string constants.

/// What an instruction refers to, by its position in one of the DEX file's tables.
pub(super) enum Operand {
    CalledMethod(usize),
    String(usize),
}

/// By opcode, the width in 16-bit units. Each line has 32 opcodes.
const WIDTHS: &[u8; 256] = b"\
    11231231231111111112322352232112\
    21223331123332222222222222222211\
    11112222222222222222222222222222\
    22222222222222333331333331111111\
    11111111111111112222222222222222\
    22222222222222221111111111111111\
    11111111111111112222222222222222\
    22211111111111111111111111443322";

/// Visits the operands in a method's code.
///
/// Android checks a method only when it first runs, so one that never does may hold junk. The walk
/// ends at an instruction that is cut short.
pub(super) fn for_each_operand(code: &[u8], mut visit: impl FnMut(Operand)) {
    let mut rest: &[[u8; 2]] = code.as_chunks().0;
    while let Some(&[opcode, kind]) = rest.first() {
        let unit =
            |at: usize| rest.get(at).map_or(0, |&unit| usize::from(u16::from_le_bytes(unit)));
        let width = match (opcode, kind) {
            // The tables of a packed switch, a sparse switch and an array lie among the instructions.
            (0, 1) => 4 + 2 * unit(1),
            (0, 2) => 2 + 4 * unit(1),
            (0, 3) => 4 + unit(1).saturating_mul(unit(2) | unit(3) << 16).div_ceil(2),
            _ => (WIDTHS[usize::from(opcode)] - b'0').into(),
        };
        let Some(later) = rest.get(width..) else { return };
        match opcode {
            0x6e..=0x72 | 0x74..=0x78 | 0xfa | 0xfb => visit(Operand::CalledMethod(unit(1))),
            0x1a => visit(Operand::String(unit(1))),
            0x1b => visit(Operand::String(unit(1) | unit(2) << 16)),
            _ => {}
        }
        rest = later;
    }
}
