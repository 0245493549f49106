//! Little-endian numbers at offsets that a file chooses, and that may lie past its end.

pub(super) fn array_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

pub(super) fn u16_at(bytes: &[u8], at: usize) -> Option<usize> {
    array_at(bytes, at).map(|found| u16::from_le_bytes(found).into())
}

pub(super) fn u32_at(bytes: &[u8], at: usize) -> Option<usize> {
    array_at(bytes, at).map(|found| u32::from_le_bytes(found) as usize)
}

pub(super) fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    array_at(bytes, at).map(u64::from_le_bytes)
}

/// `count` items of `width` bytes each.
pub(super) fn items_at(bytes: &[u8], at: usize, count: usize, width: usize) -> Option<&[u8]> {
    bytes.get(at..)?.get(..count.checked_mul(width)?)
}
