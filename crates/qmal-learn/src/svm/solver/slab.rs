//! The memory of a row cache.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;
use qmal_core::{Error, Result};

/// Below this size the allocator reuses memory, which is cheaper than any new page.
const LARGE_BYTES: usize = 16 << 20;

/// Zeroed numbers. A large slab asks for huge pages, because faulting in ordinary ones costs as
/// much as computing the RBF values that fill them.
pub(super) enum Slab {
    Small(Vec<f64>),
    Large(MmapMut),
}

impl Slab {
    pub(super) fn zeros(length: usize) -> Result<Self> {
        let bytes = length * size_of::<f64>();
        if bytes < LARGE_BYTES {
            return Ok(Self::Small(vec![0.0; length]));
        }
        let pages = MmapMut::map_anon(bytes).map_err(Error::other)?;
        // Only a hint: a system without huge pages refuses it, and all else works.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self::Large(pages))
    }
}

impl Deref for Slab {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Small(values) => values,
            Self::Large(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Slab {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Small(values) => values,
            Self::Large(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}
