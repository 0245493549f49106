//! Carrying what a model knows of each column over to other columns.

/// The values at `sources`, and 0 where there is no source. None if a source is out of range.
pub(crate) fn gathered<T: Copy + Default>(
    values: &[T],
    sources: &[Option<usize>],
) -> Option<Vec<T>> {
    sources
        .iter()
        .map(|source| source.map_or(Some(T::default()), |at| values.get(at).copied()))
        .collect()
}
