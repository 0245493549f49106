//! What a file's bytes show without any parsing, by EMBER's definitions.

use memchr::memmem::find_iter;

use super::record::Strings;

/// A string is a run of at least this many bytes from 0x20 to 0x7f.
const LEAST_LENGTH: usize = 5;

pub(super) fn strings(bytes: &[u8]) -> Strings {
    let (mut count, mut letters) = (0.0, Histogram::default());
    for run in
        bytes.split(|byte| !(0x20..=0x7f).contains(byte)).filter(|run| run.len() >= LEAST_LENGTH)
    {
        count += 1.0;
        letters.add(run);
    }
    let following = |mark: &[u8], starts: &[&str]| {
        let ends = |text: &[u8], start: &str| {
            text[text.len().saturating_sub(start.len())..].eq_ignore_ascii_case(start.as_bytes())
        };
        find_iter(bytes, mark)
            .filter(|&at| starts.iter().any(|start| ends(&bytes[..at], start)))
            .count() as f64
    };
    Strings {
        num_strings: count,
        strings_mean_length: letters.total() / f64::max(count, 1.0),
        strings_letters: letters.total(),
        strings_entropy: letters.entropy(),
        num_paths: following(b":\\", &["c"]),
        num_urls: following(b"://", &["http", "https"]),
        num_registry_keys: following(b"HKEY_", &[""]),
        num_mz: following(b"MZ", &[""]),
    }
}

/// In bits a byte, from 0 to 8.
pub(super) fn entropy(bytes: &[u8]) -> f64 {
    let mut histogram = Histogram::default();
    histogram.add(bytes);
    histogram.entropy()
}

struct Histogram([u64; 256]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl Histogram {
    fn add(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.0[usize::from(byte)] += 1);
    }

    fn total(&self) -> f64 {
        self.0.iter().sum::<u64>() as f64
    }

    fn entropy(&self) -> f64 {
        let total = self.total();
        let shares = self.0.iter().filter(|&&count| count > 0).map(|&count| count as f64 / total);
        shares.fold(0.0, |sum, share| sum - share * share.log2())
    }
}
