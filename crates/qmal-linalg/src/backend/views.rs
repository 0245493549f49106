//! ndarray's views as faer's, without a copy.
//!
//! Both libraries describe a matrix by a pointer to its first entry, two lengths and two signed
//! strides counted in entries. An ndarray view guarantees what faer asks for: the pointer is
//! aligned and not null, and every entry is initialised, lies in one allocation and is borrowed for
//! the view's lifetime. In a mutable view, no two entries share an address.

#![allow(unsafe_code)]

use faer::{MatMut, MatRef};
use ndarray::{ArrayView2, ArrayViewMut2};

pub(super) fn shared<'a, T>(view: ArrayView2<'a, T>) -> MatRef<'a, T> {
    let ((rows, columns), strides) = (view.dim(), view.strides());
    // SAFETY: the same entries under the same borrow; see the module's invariant.
    unsafe { MatRef::from_raw_parts(view.as_ptr(), rows, columns, strides[0], strides[1]) }
}

pub(super) fn exclusive<'a, T>(mut view: ArrayViewMut2<'a, T>) -> MatMut<'a, T> {
    let first = view.as_mut_ptr();
    let ((rows, columns), strides) = (view.dim(), view.strides());
    // SAFETY: the view is consumed, so the result alone reaches its entries for `'a`.
    unsafe { MatMut::from_raw_parts_mut(first, rows, columns, strides[0], strides[1]) }
}
