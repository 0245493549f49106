//! Zeroed memory, aligned for any vector.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, cast_slice, cast_slice_mut, zeroed_vec};
use memmap2::MmapMut;

use crate::huge_pages::HUGE_PAGE;

const CACHE_LINE: usize = 64;

/// Numbers that start on a cache line. Large buffers ask for huge pages: with small ones, page
/// faults cost as much as a shallow circuit or an RBF kernel's values do.
///
/// ```
/// let buffer = qmal_runtime::Buffer::<f32>::zeroed(1000);
/// assert_eq!((buffer.len(), buffer[999], buffer.as_ptr().addr() % 64), (1000, 0.0, 0));
/// ```
pub struct Buffer<T> {
    memory: Memory<T>,
    aligned: Range<usize>,
}

enum Memory<T> {
    Heap(Vec<T>),
    Mapped(MmapMut),
}

impl<T: Pod> Buffer<T> {
    /// `length` zeros. As with a `Vec`, the caller must know that they fit.
    pub fn zeroed(length: usize) -> Self {
        Self::zeroed_with_huge_pages_from(HUGE_PAGE / 2, length)
    }

    /// The same, with huge pages only from `least_bytes` on. A smaller buffer comes from the
    /// allocator, which is cheaper for one that is made often, since it reuses memory.
    pub fn zeroed_with_huge_pages_from(least_bytes: usize, length: usize) -> Self {
        const { assert!(size_of::<T>() == align_of::<T>() && size_of::<T>() <= CACHE_LINE) };
        let bytes = length * size_of::<T>();
        let (memory, alignment) = match (bytes >= least_bytes).then(|| map_huge(bytes)) {
            Some(Ok(map)) => (Memory::<T>::Mapped(map), HUGE_PAGE),
            _ => (Memory::Heap(zeroed_vec((bytes + CACHE_LINE) / size_of::<T>())), CACHE_LINE),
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

impl<T: Pod> Memory<T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(bytes) => cast_slice(bytes),
        }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.memory.as_slice()[self.aligned.clone()]
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let all = match &mut self.memory {
            Memory::Heap(values) => values,
            Memory::Mapped(bytes) => cast_slice_mut(bytes),
        };
        &mut all[self.aligned.clone()]
    }
}
