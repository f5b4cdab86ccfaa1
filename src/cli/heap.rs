//! Measures the memory that a value holds, as what the allocator gets back when it is dropped.
//!
//! Allocating goes straight to the system, and freeing costs one test of a thread's own flag.

#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The bytes freed so far, while this thread is measuring.
    static FREED: Cell<Option<usize>> = const { Cell::new(None) };
}

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

// SAFETY: every call is passed on to `System` unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Measuring {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { System.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(freed) = FREED.get() {
            FREED.set(Some(freed + unsafe { footprint(block, layout) }));
        }
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes that a living block takes: with glibc, its padding and header too.
#[cold]
unsafe fn footprint(_block: *mut u8, _layout: Layout) -> usize {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    return unsafe { libc::malloc_usable_size(_block.cast()) } + size_of::<usize>();
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    return _layout.size();
}

/// Drops a value and returns the bytes of heap that it held, unused capacity included.
pub(crate) fn held_by<T>(value: T) -> usize {
    FREED.set(Some(0));
    drop(std::hint::black_box(value));
    FREED.take().unwrap_or(0)
}

/// Keeps freed memory in the process, so that timed runs take no page faults.
pub(crate) fn keep_freed_memory() {
    // SAFETY: these only set thresholds of the allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 30);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_and_unused_memory_is_counted() {
        let held = super::held_by(vec![Vec::<u8>::with_capacity(10_000), vec![1; 5_000]]);
        assert!((15_048..15_200).contains(&held), "{held}");
    }
}
