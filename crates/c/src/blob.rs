//! Results that are bytes.

use std::ffi::c_void;

use crate::boundary;

/// Bytes that the library hands over: SPIR-V, text or a stored shader.
#[derive(Debug)]
pub struct NacreBlob {
    /// Words, for their alignment. At least one zero byte follows the last that counts.
    words: Vec<u32>,
    size: usize,
}

impl NacreBlob {
    pub(crate) fn of_words(mut words: Vec<u32>) -> Self {
        let size = size_of_val(&*words);
        words.push(0);
        Self { words, size }
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        let word = |bytes: &[u8]| u32::from_ne_bytes(std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)));
        Self { size: bytes.len(), ..Self::of_words(bytes.chunks(4).map(word).collect()) }
    }
}

/// The bytes, aligned for uint32_t. A zero follows them, so text is a C string. NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_blob_data(blob: *const NacreBlob) -> *const c_void {
    // SAFETY: the crate's contract.
    unsafe { blob.as_ref() }.map_or(std::ptr::null(), |blob| blob.words.as_ptr().cast())
}

/// How many bytes there are. 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_blob_size(blob: *const NacreBlob) -> usize {
    // SAFETY: the crate's contract.
    unsafe { blob.as_ref() }.map_or(0, |blob| blob.size)
}

/// Frees a blob.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_blob_destroy(blob: *mut NacreBlob) {
    // SAFETY: the crate's contract.
    unsafe { boundary::destroy(blob) }
}
