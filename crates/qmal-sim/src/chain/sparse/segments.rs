//! Where the chain is cut into blocks, and the distinct segments into which that divides the rows.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::Entry;

/// Each stretch of this many qubits has one cut at most. No entry is felt further.
const STRETCH: usize = 16;
/// The most entries near a cut, as a share of the rows. Each makes some pairs slow.
const CROWDED: f64 = 0.08;

/// Lists that lie one after another.
pub(super) struct Lists<T> {
    starts: Vec<usize>,
    pub(super) items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub(super) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.starts.push(self.items.len());
    }

    #[inline]
    pub(super) fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        self.starts.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }
}

/// The distinct segments of some rows.
pub(super) struct Segments {
    /// The first qubit of each block after the first.
    pub(super) cuts: Vec<usize>,
    pub(super) entries: Lists<Entry>,
    /// The blocks in which each segment is felt.
    pub(super) spans: Vec<Range<u32>>,
    /// Each row's segments, in order. No two of them share a block.
    pub(super) of_rows: Lists<u32>,
    /// The span of each item of `of_rows`, so that a search within a row stays in the cache.
    row_spans: Vec<Range<u32>>,
}

impl Segments {
    /// An entry is felt `reach` qubits to either side. The cuts suit the first `guides` rows.
    pub(super) fn new(rows: &Lists<Entry>, guides: usize, reach: usize) -> Self {
        let guides = guides.min(rows.iter().len());
        let cuts = cuts(&rows.items[..rows.starts[guides]], guides, reach);
        let block_of = |qubit: usize| cuts.partition_point(|&cut| cut <= qubit) as u32;
        let (mut entries, mut spans, mut of_rows) =
            (Lists::default(), Vec::new(), Lists::default());
        let mut numbers = HashMap::new();
        for mut rest in rows.iter() {
            of_rows.push(std::iter::from_fn(|| {
                let first = block_of((rest.first()?.0 as usize).saturating_sub(reach));
                let (mut last, mut length) = (first, 0);
                let end_of = |block: u32| cuts.get(block as usize).map_or(usize::MAX, |&cut| cut);
                for qubit in rest.iter().map(|entry| entry.0 as usize) {
                    if qubit.saturating_sub(reach) >= end_of(last) {
                        break;
                    }
                    while qubit + reach >= end_of(last) {
                        last += 1;
                    }
                    length += 1;
                }
                let segment;
                (segment, rest) = rest.split_at(length);
                Some(*numbers.entry(segment).or_insert_with(|| {
                    entries.push(segment.iter().copied());
                    spans.push(first..last + 1);
                    spans.len() as u32 - 1
                }))
            }));
        }
        let row_spans = of_rows.items.iter().map(|&at| spans[at as usize].clone()).collect();
        Self { cuts, entries, spans, of_rows, row_spans }
    }

    pub(super) fn blocks(&self, segment: u32) -> Range<u32> {
        self.spans[segment as usize].clone()
    }

    /// A row's segments that are felt in any of `blocks`.
    pub(super) fn within(&self, row: usize, blocks: &Range<u32>) -> &[u32] {
        let spans = &self.row_spans[self.of_rows.starts[row]..self.of_rows.starts[row + 1]];
        let first = spans.partition_point(|span| span.end <= blocks.start);
        let felt = spans[first..].iter().take_while(|span| span.start < blocks.end);
        &self.of_rows.get(row)[first..first + felt.count()]
    }

    /// Replaces `joined` by the entries of `segments`. Neighbours may each have part of a word.
    pub(super) fn join(&self, segments: &[u32], joined: &mut Vec<Entry>) {
        joined.clear();
        for &segment in segments {
            for &entry in self.entries.get(segment as usize) {
                match joined.last_mut() {
                    Some(last) if last.0 == entry.0 => last.1 |= entry.1,
                    _ => joined.push(entry),
                }
            }
        }
    }
}

/// The first qubit of each block after the first: in each stretch that has entries, the place with
/// the fewest within `reach`, unless even that is crowded.
fn cuts(entries: &[Entry], rows: usize, reach: usize) -> Vec<usize> {
    let mut stretches: HashMap<usize, [u32; STRETCH]> = HashMap::new();
    let stretch_of = |entry: &Entry| entry.0 as usize / STRETCH;
    for run in entries.chunk_by(|left, right| stretch_of(left) == stretch_of(right)) {
        let counts = stretches.entry(stretch_of(&run[0])).or_default();
        run.iter().for_each(|entry| counts[entry.0 as usize % STRETCH] += 1);
    }
    let most = CROWDED * rows as f64;
    let cut = |&stretch: &usize| {
        let around = [stretch.wrapping_sub(1), stretch, stretch + 1];
        let counts = around.map(|at| stretches.get(&at).copied().unwrap_or_default());
        let near = |place: usize| {
            counts.as_flattened()[STRETCH + place - reach..][..2 * reach].iter().sum::<u32>()
        };
        let best = (0..STRETCH).min_by_key(|&place| near(place))?;
        (f64::from(near(best)) <= most).then_some(stretch * STRETCH + best)
    };
    let mut cuts: Vec<_> = stretches.keys().filter_map(cut).collect();
    cuts.sort_unstable();
    cuts
}
