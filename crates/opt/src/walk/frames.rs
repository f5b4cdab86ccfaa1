//! Side tables for a stack of functions: the one that is being walked, and those that call it.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use nacre_ir::Handle;

/// A side table of the innermost function. Those of its callers lie below it in the same memory.
#[derive(Debug)]
pub(super) struct Stacked<K, V> {
    entries: Vec<V>,
    /// Where the innermost table starts. It runs to the end of `entries`.
    start: usize,
    key: PhantomData<fn(K)>,
}

/// What it takes to go back to a caller's table. Tables are left in the reverse order of entering.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub(super) struct Below(usize);

impl<K, V> Default for Stacked<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), start: 0, key: PhantomData }
    }
}

impl<K: Handle, V: Clone> Stacked<K, V> {
    /// Leaves one table, with `initial` for each handle below `bound`.
    pub(super) fn reset(&mut self, bound: usize, initial: V) {
        self.entries.clear();
        _ = self.enter(bound, initial);
    }

    pub(super) fn enter(&mut self, bound: usize, initial: V) -> Below {
        let below = Below(std::mem::replace(&mut self.start, self.entries.len()));
        self.entries.resize(self.start + bound, initial);
        below
    }

    pub(super) fn leave(&mut self, below: Below) {
        debug_assert!(below.0 <= self.start, "a caller's table lies below its callee's");
        self.entries.truncate(std::mem::replace(&mut self.start, below.0));
    }
}

impl<K: Handle, V> Index<K> for Stacked<K, V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, key: K) -> &V {
        &self.entries[self.start + key.index()]
    }
}

impl<K: Handle, V> IndexMut<K> for Stacked<K, V> {
    #[inline(always)]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.entries[self.start + key.index()]
    }
}
