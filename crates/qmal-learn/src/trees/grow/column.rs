//! A column with a bin in place of each value, in about a byte a row at most.

/// A column that varies.
pub(super) struct BinnedColumn {
    /// Its place among the features.
    pub(super) feature: usize,
    /// The lowest and the highest value of each bin.
    pub(super) ranges: Vec<[f64; 2]>,
    /// The bin of most rows, if the others are so few that histograms sum only those. The column is
    /// then *sparse*, and otherwise *dense*.
    pub(super) common: Option<u16>,
    pub(super) bins: Bins,
}

pub(super) enum Bins {
    /// Each row's bin.
    All(BinList),
    /// The rows outside the common bin, if that takes less memory.
    Listed(Vec<Listed>),
}

/// A row and its bin, in six bytes.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(super) struct Listed {
    pub(super) row: u32,
    pub(super) bin: u16,
}

/// Bins in one byte each if they fit, and otherwise in two.
pub(super) enum BinList {
    Narrow(Vec<u8>),
    Wide(Vec<u16>),
}

/// Evaluates `$work` with `$bins` as the vector inside a [`BinList`].
macro_rules! with_bins {
    ($list:expr, $bins:ident => $work:expr) => {
        match $list {
            $crate::trees::grow::column::BinList::Narrow($bins) => $work,
            $crate::trees::grow::column::BinList::Wide($bins) => $work,
        }
    };
}
pub(super) use with_bins;

/// The type of a bin's number.
pub(super) trait Bin: Copy + Into<usize> {
    /// A number that is known to fit.
    fn of(number: usize) -> Self;

    #[inline]
    fn number(self) -> usize {
        self.into()
    }
}

impl Bin for u8 {
    #[inline]
    fn of(number: usize) -> Self {
        number as u8
    }
}

impl Bin for u16 {
    #[inline]
    fn of(number: usize) -> Self {
        number as u16
    }
}

impl BinList {
    /// The bytes of each bin, if there are `bin_count` different ones.
    pub(super) fn bytes_per_bin(bin_count: usize) -> usize {
        if bin_count <= 1 << u8::BITS { 1 } else { 2 }
    }

    /// `length` times `bin`, with room for `bin_count` different ones.
    pub(super) fn filled(bin: usize, length: usize, bin_count: usize) -> Self {
        match Self::bytes_per_bin(bin_count) {
            1 => Self::Narrow(vec![Bin::of(bin); length]),
            _ => Self::Wide(vec![Bin::of(bin); length]),
        }
    }
}

impl BinnedColumn {
    pub(super) fn is_dense(&self) -> bool {
        self.common.is_none()
    }

    pub(super) fn is_flag(&self) -> bool {
        self.ranges.len() == 2 && !self.is_dense()
    }

    pub(super) fn bytes(&self) -> usize {
        let bins = match &self.bins {
            Bins::All(list) => with_bins!(list, bins => size_of_val(bins.as_slice())),
            Bins::Listed(listed) => size_of_val(listed.as_slice()),
        };
        size_of::<Self>() + size_of_val(self.ranges.as_slice()) + bins
    }

    /// Calls `visit` with each row that is not in the common bin, and its bin.
    #[inline]
    pub(super) fn for_each_uncommon(&self, mut visit: impl FnMut(usize, usize)) {
        let common = self.common.map(usize::from);
        match &self.bins {
            Bins::Listed(listed) => {
                listed.iter().for_each(|&Listed { row, bin }| visit(row as usize, bin.into()));
            }
            Bins::All(list) => with_bins!(list, bins => {
                let all = bins.iter().map(|bin| bin.number()).enumerate();
                all.filter(|&(_, bin)| Some(bin) != common).for_each(|(row, bin)| visit(row, bin));
            }),
        }
    }

    /// Keeps only the rows `kept`, in that order. `places` has each row's place among them, if any.
    pub(super) fn keep(&mut self, kept: &[usize], places: &[Option<u32>]) {
        match &mut self.bins {
            Bins::All(list) => {
                with_bins!(list, bins => *bins = kept.iter().map(|&row| bins[row]).collect());
            }
            Bins::Listed(listed) => listed.retain_mut(|listed| {
                places[listed.row as usize].map(|place| listed.row = place).is_some()
            }),
        }
    }
}
