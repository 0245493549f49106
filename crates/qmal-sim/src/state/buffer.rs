//! Zeroed memory, aligned for any vector.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;

use crate::Real;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Numbers that start on a cache line. Large buffers ask for huge pages: with small ones, page
/// faults cost more than a shallow circuit does.
pub struct Buffer<T> {
    memory: Memory<T>,
    aligned: Range<usize>,
}

enum Memory<T> {
    Heap(Vec<T>),
    Mapped(MmapMut),
}

impl<T: Real> Buffer<T> {
    /// `length` zeros. As with a `Vec`, the caller must know that they fit.
    pub fn zeroed(length: usize) -> Self {
        let bytes = length * size_of::<T>();
        let (memory, alignment) = match (bytes >= HUGE_PAGE / 2).then(|| map_huge(bytes)) {
            Some(Ok(map)) => (Memory::Mapped(map), HUGE_PAGE),
            _ => (Memory::Heap(vec![T::zero(); (bytes + CACHE_LINE) / size_of::<T>()]), CACHE_LINE),
        };
        let address = memory.as_slice().as_ptr().addr();
        let start = (address.next_multiple_of(alignment) - address) / size_of::<T>();
        Self { memory, aligned: start..start + length }
    }
}

fn map_huge(bytes: usize) -> std::io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE)?;
    // Only advice: a system that declines it is slower and just as right.
    #[cfg(target_os = "linux")]
    map.advise(memmap2::Advice::HugePage).ok();
    Ok(map)
}

impl<T: Real> Memory<T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(bytes) => cast_slice(bytes),
        }
    }
}

impl<T: Real> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.memory.as_slice()[self.aligned.clone()]
    }
}

impl<T: Real> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let all = match &mut self.memory {
            Memory::Heap(values) => values,
            Memory::Mapped(bytes) => cast_slice_mut(bytes),
        };
        &mut all[self.aligned.clone()]
    }
}
