//! The memory behind the arrays and strings that the library hands over.

use std::ffi::c_char;

use bumpalo::Bump;

use crate::boundary;

/// Owns all that a NacreReflection, a NacreCode or a NacreParts points to. It needs nothing else to stay alive.
#[derive(Debug, Default)]
pub struct NacreStorage {
    /// Nothing in it moves, even when this does.
    arena: Bump,
}

impl NacreStorage {
    /// The first element and the count.
    pub(crate) fn array<T: Copy>(&self, elements: &[T]) -> (*const T, usize) {
        let first = if elements.is_empty() {
            std::ptr::null()
        } else {
            self.arena.alloc_slice_copy(elements).as_ptr()
        };
        (first, elements.len())
    }

    pub(crate) fn text(&self, text: &str) -> *const c_char {
        let bytes = self.arena.alloc_slice_fill_copy(text.len() + 1, 0);
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        bytes.as_ptr().cast()
    }

    pub(crate) fn clear(&mut self) {
        self.arena.reset();
    }

    pub(crate) fn into_handle(self) -> *mut Self {
        Box::into_raw(self.into())
    }
}

/// Frees the arrays and strings of a NacreReflection, a NacreCode or a NacreParts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_storage_destroy(storage: *mut NacreStorage) {
    // SAFETY: the crate's contract.
    unsafe { boundary::destroy(storage) }
}
