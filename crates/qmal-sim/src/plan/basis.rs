//! Linear independence of bit masks, with XOR as addition.

/// Independent masks, none of which has the highest bit of an earlier one.
#[derive(Clone, Default)]
pub(super) struct Basis {
    vectors: [u32; u32::BITS as usize],
    rank: usize,
}

impl Basis {
    pub(super) fn vectors(&self) -> &[u32] {
        &self.vectors[..self.rank]
    }

    /// The highest bit of each vector. The other bits complete the basis.
    pub(super) fn pivots(&self) -> u32 {
        self.vectors().iter().fold(0, |pivots, vector| pivots | 1 << vector.ilog2())
    }

    /// Adds `vector`, unless it is a sum of those that are there.
    pub(super) fn insert(&mut self, vector: u32) -> bool {
        let rank = self.rank;
        self.coordinates(vector, usize::MAX);
        self.rank > rank
    }

    /// Which basis vectors add up to `vector`. The basis grows if it must, up to `max_rank`.
    pub(super) fn coordinates(&mut self, mut vector: u32, max_rank: usize) -> Option<usize> {
        let mut coordinates = 0;
        for (index, &known) in self.vectors().iter().enumerate() {
            coordinates |= usize::from(vector ^ known < vector) << index;
            vector = vector.min(vector ^ known);
        }
        if vector != 0 {
            if self.rank >= max_rank {
                return None;
            }
            coordinates |= 1 << self.rank;
            self.vectors[self.rank] = vector;
            self.rank += 1;
        }
        Some(coordinates)
    }
}
