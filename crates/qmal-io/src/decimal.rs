//! Numbers as programs write them, read eight digits at a time.
//!
//! A general parser branches on the sign, on each of the last digits and on the size of the
//! mantissa, and measurements make all of those unpredictable. These functions hardly branch, and
//! return `None` for the rare text that they do not settle, which is left to such a parser.

/// The largest power of ten, of either sign, in [`POWERS`].
const MOST_EXPONENT: usize = 54;
/// The leading 64 bits of each power of ten, from the smallest on, rounded down.
static POWERS: [u64; 2 * MOST_EXPONENT + 1] = {
    let mut powers = [1 << 63; 2 * MOST_EXPONENT + 1];
    let mut exponent = 1;
    while exponent <= MOST_EXPONENT {
        let five = 5_u128.pow(exponent as u32);
        powers[MOST_EXPONENT + exponent] = (five << five.leading_zeros() >> 64) as u64;
        // The long division of 1 by that power.
        let (mut quotient, mut remainder) = (0, 1);
        while quotient < 1 << 63 {
            quotient = 2 * quotient + (2 * remainder / five) as u64;
            remainder = 2 * remainder % five;
        }
        powers[MOST_EXPONENT - exponent] = quotient;
        exponent += 1;
    }
    powers
};
const TENS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value and the count of the first digits of `text`, of which it takes at most eight.
///
/// It is `None` if the text is shorter than eight bytes.
///
/// ```
/// assert_eq!(qmal_io::leading_digits(b"1024 768 5"), Some((1024, 4)));
/// ```
#[inline(always)]
pub fn leading_digits(text: &[u8]) -> Option<(u64, usize)> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let bytes = u64::from_le_bytes(*text.first_chunk()?) ^ (EACH_BYTE * b'0' as u64);
    let above_nine = (bytes | bytes.wrapping_add(EACH_BYTE * (0x80 - 10))) & (EACH_BYTE * 0x80);
    let count = above_nine.trailing_zeros() / 8;
    // Each product joins neighbours: digits to pairs, pairs to fours, and those to the whole.
    let digits = bytes.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize))
}

/// The number at the start of `text`, correctly rounded, and its length.
///
/// It takes an optional minus, digits with an optional point, and an optional exponent. It may be
/// `None` for a valid number: one of over 19 significant digits, one whose last digit's place is
/// past 1e-54 or 1e54, one almost halfway between two `f64`, or one near the end of the text. A
/// number of over 24 digits in a row is cut short, so check what follows it.
///
/// ```
/// assert_eq!(qmal_io::leading_number(b"-2.5e-3,0.125,7"), Some((-0.0025, 7)));
/// ```
#[inline(always)]
pub fn leading_number(text: &[u8]) -> Option<(f64, usize)> {
    let is_negative = *text.first()? == b'-';
    let start = usize::from(is_negative);
    let (mut mantissa, mut end) = match *text.get(start..)? {
        [digit @ b'0'..=b'9', b'.', ..] => (u64::from(digit - b'0'), start + 1),
        _ => append_digits(0, text, start).filter(|&(_, end)| end > start)?,
    };
    let mut exponent = 0;
    if *text.get(end)? == b'.' {
        let first = end + 1;
        (mantissa, end) = append_digits(mantissa, text, first)?;
        exponent = first as i64 - end as i64;
    }
    if *text.get(end)? | 0x20 == b'e' {
        let sign = *text.get(end + 1)?;
        let first = end + 1 + usize::from((sign == b'-') | (sign == b'+'));
        let (power, count) = leading_digits(text.get(first..)?).filter(|digits| digits.1 > 0)?;
        exponent += (1 - 2 * i64::from(sign == b'-')) * power as i64;
        end = first + count;
    }
    let bits = if mantissa == 0 { 0 } else { nearest_float(mantissa, exponent)? };
    Some((f64::from_bits(bits | u64::from(is_negative) << 63), end))
}

/// `number` followed by up to 24 digits from `start` on, and where they end.
#[inline(always)]
fn append_digits(number: u64, text: &[u8], start: usize) -> Option<(u64, usize)> {
    let append =
        |number: u64, digits, count: usize| number.checked_mul(TENS[count])?.checked_add(digits);
    let text = text.get(start..)?;
    let (first, count) = leading_digits(text)?;
    let number = append(number, first, count)?;
    if count < 8 {
        return Some((number, start + count));
    }
    let (second, count) = leading_digits(&text[8..])?;
    let (third, more) = leading_digits(&text[16..])?;
    // Full precision has 15 to 18 decimals, so a mask is cheaper than a branch.
    let mask = (count / 8).wrapping_neg();
    let (third, more) = (third & mask as i64 as u64, more & mask);
    Some((append(append(number, second, count)?, third, more)?, start + 8 + count + more))
}

/// The bits of the `f64` nearest to `mantissa x 10^exponent`, by the first step of Eisel and
/// Lemire's method.
#[inline(always)]
fn nearest_float(mantissa: u64, exponent: i64) -> Option<u64> {
    let power = *POWERS.get(usize::try_from(exponent + MOST_EXPONENT as i64).ok()?)?;
    let zeros = mantissa.leading_zeros();
    // The exact product is at least this, and less than this plus 2.
    let product = ((u128::from(mantissa << zeros) * u128::from(power)) >> 64) as u64;
    let dropped = 10 + (product >> 63);
    let raised = product.checked_add((1 << (dropped - 1)) + 1)?;
    if raised & ((1 << dropped) - 1) < 2 {
        return None;
    }
    // 217,706 / 2^16 is log2(10). The mantissa's leading bit adds the last 1 to the exponent.
    let biased = ((217_706 * exponent) >> 16) + dropped as i64 - i64::from(zeros) + 52 + 1023;
    Some(((biased as u64) << 52) + (raised >> dropped))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the number was taken. If so, it must be the standard library's, bit for bit.
    fn is_taken(number: &str) -> bool {
        let found = leading_number(format!("{number},1234567890123456789012345").as_bytes());
        let Some((value, _)) = found.filter(|found| found.1 == number.len()) else { return false };
        assert_eq!(Ok(value.to_bits()), number.parse().map(f64::to_bits), "{number}");
        true
    }

    #[test]
    fn numbers_of_every_length_and_size_are_correctly_rounded() {
        let (mut state, mut taken) = (1_u64, 0);
        for _ in 0..40_000 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let [digits, size] = [(state >> 20) % 19, (state >> 30) % 70].map(|at| at as usize);
            let value = state as i64 as f64 * 10_f64.powi(size as i32 - 52);
            taken += usize::from(is_taken(&format!("{value:.digits$e}")));
            let halfway = ((state >> 11 | 1 << 52) * 2 + 1) << (size % 8);
            for other in [
                format!("{value}"),
                format!("{value:.digits$}"),
                format!("{}E+{size}", state >> (3 * digits)),
                format!("{}", halfway + state % 3 - 1),
                format!("{}.5", state >> 11),
            ] {
                is_taken(&other);
            }
        }
        assert!(taken > 39_000, "{taken}");
    }

    #[test]
    fn odd_spellings_are_read_rightly_or_left() {
        for number in ["0", "-0", "-0.0", "007", "5.", "5.e3", "0e999", "0.99999999999999999"] {
            assert!(is_taken(number), "{number}");
        }
        for other in ["", "-", ".", "e5", "1e", "1e+", "--1", "1.2.3", "1:", "1/", "1é", "1e999"] {
            assert!(!is_taken(other), "{other}");
        }
        assert!(!is_taken("18446744073709551616") && !is_taken("9007199254740993"));
    }
}
