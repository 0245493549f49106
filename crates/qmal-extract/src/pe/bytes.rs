//! What a file's bytes show without any parsing, by EMBER's definitions.

use std::ops::Range;

/// How often each byte occurs. A file is too small for a count to overflow.
#[derive(Clone)]
pub(super) struct Histogram(pub [u32; 256]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl Histogram {
    /// For long inputs. With one table, each byte of a run would wait for the count before it.
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut tables = [[0_u32; 256]; 4];
        let (groups, rest) = bytes.as_chunks::<4>();
        for group in groups {
            for (table, &byte) in tables.iter_mut().zip(group) {
                table[usize::from(byte)] += 1;
            }
        }
        let mut all =
            Self(std::array::from_fn(|byte| tables.iter().map(|table| table[byte]).sum()));
        all.add(rest);
        all
    }

    pub(super) fn add(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.0[usize::from(byte)] += 1);
    }

    pub(super) fn total(&self) -> f64 {
        self.0.iter().sum::<u32>().into()
    }

    /// In bits a byte, from 0 to 8.
    pub(super) fn entropy(&self) -> f64 {
        entropy(&self.0, self.total())
    }
}

fn entropy(counts: &[u32], total: f64) -> f64 {
    let shares = counts.iter().filter(|&&count| count > 0).map(|&count| f64::from(count) / total);
    shares.fold(0.0, |sum, share| sum - share * share.log2())
}

/// Gives the histogram of any part of a file in constant time, as sections may overlap at will.
pub(super) struct Census<'a> {
    bytes: &'a [u8],
    /// Of the bytes before each multiple of [`Self::STEP`].
    totals: Vec<Histogram>,
}

impl<'a> Census<'a> {
    const STEP: usize = 16 << 10;

    pub(super) fn of(bytes: &'a [u8]) -> Self {
        let mut totals = vec![Histogram::default(); 1 + bytes.len() / Self::STEP];
        for (at, block) in bytes.chunks_exact(Self::STEP).enumerate() {
            let added = Histogram::of(block);
            totals[at + 1].0 = std::array::from_fn(|byte| totals[at].0[byte] + added.0[byte]);
        }
        Self { bytes, totals }
    }

    /// Of as much of `part` as the file holds.
    pub(super) fn histogram(&self, part: Range<u64>) -> Histogram {
        let within = |offset: u64| offset.min(self.bytes.len() as u64) as usize;
        let (start, end) = (within(part.start), within(part.end.max(part.start)));
        let (first, last) = (start.div_ceil(Self::STEP), end / Self::STEP);
        if first >= last {
            return Histogram::of(&self.bytes[start..end]);
        }
        let head = Histogram::of(&self.bytes[start..first * Self::STEP]);
        let tail = Histogram::of(&self.bytes[last * Self::STEP..end]);
        let between = |byte: usize| self.totals[last].0[byte] - self.totals[first].0[byte];
        Histogram(std::array::from_fn(|byte| head.0[byte] + between(byte) + tail.0[byte]))
    }
}

/// Saxe and Berlin's joint histogram: 16 bins of a window's entropy by 16 of a byte's upper half.
/// Windows are 2 KiB long and 1 KiB apart, and a shorter file is one window.
pub(super) fn byte_entropy_histogram(bytes: &[u8]) -> Vec<f64> {
    const WINDOW: usize = 2048;
    let coarse = |block: &[u8]| -> [u32; 16] {
        let counts = Histogram::of(block).0;
        std::array::from_fn(|upper| counts[16 * upper..][..16].iter().sum())
    };
    let mut joint = [[0.0; 16]; 16];
    let mut add = |counts: [u32; 16]| {
        let bin = (4.0 * entropy(&counts, WINDOW as f64)) as usize;
        joint[bin.min(15)].iter_mut().zip(counts).for_each(|(sum, count)| *sum += f64::from(count));
    };
    if bytes.len() < WINDOW {
        add(coarse(bytes));
    }
    bytes.chunks_exact(WINDOW / 2).map(coarse).reduce(|former, latter| {
        add(std::array::from_fn(|upper| former[upper] + latter[upper]));
        latter
    });
    joint.concat()
}

/// The strings of a file, which are its runs of five or more bytes from 0x20 to 0x7f.
#[derive(Default)]
pub(super) struct Text {
    pub strings: f64,
    pub letters: Histogram,
}

impl Text {
    pub(super) const LETTERS: Range<usize> = 0x20..0x80;
    const LEAST_LENGTH: usize = 5;

    /// It also shows each string to `visit`.
    pub(super) fn of(mut bytes: &[u8], mut visit: impl FnMut(&[u8])) -> Self {
        let is_other = |byte: &u8| !Self::LETTERS.contains(&usize::from(*byte));
        let mut text = Self::default();
        while let Some(start) = bytes.get(..Self::LEAST_LENGTH) {
            // Looking backwards skips most of the bytes that are in no string.
            if let Some(last) = start.iter().rposition(is_other) {
                bytes = &bytes[last + 1..];
                continue;
            }
            let string;
            (string, bytes) =
                bytes.split_at(bytes.iter().position(is_other).unwrap_or(bytes.len()));
            text.strings += 1.0;
            text.letters.add(string);
            visit(string);
        }
        text
    }

    pub(super) fn mean_length(&self) -> f64 {
        self.letters.total() / self.strings.max(1.0)
    }
}
