//! A table by id whose memory is in step with the module, whatever its ids are.

use std::ops::{Index, IndexMut};

use hashbrown::HashMap;

/// An array for the low ids, which are all that most modules have, and a hash table for the rest.
#[derive(Debug)]
pub(crate) struct IdTable<T> {
    dense: Vec<T>,
    sparse: HashMap<usize, T>,
    blank: T,
}

impl<T: Copy> IdTable<T> {
    /// A table in which every id has the value `blank`.
    pub(crate) fn new(blank: T, dense_count: usize) -> Self {
        Self { dense: vec![blank; dense_count], sparse: HashMap::new(), blank }
    }

    #[inline]
    pub(crate) fn dense_count(&self) -> usize {
        self.dense.len()
    }

    /// The entry of `id`, unless it is one of the high ones.
    #[inline(always)]
    pub(crate) fn dense(&self, id: u32) -> Option<&T> {
        self.dense.get(id as usize)
    }

    #[cold]
    #[inline(never)]
    fn high(&self, id: usize) -> &T {
        self.sparse.get(&id).unwrap_or(&self.blank)
    }

    #[cold]
    #[inline(never)]
    fn high_mut(&mut self, id: usize) -> &mut T {
        self.sparse.entry(id).or_insert(self.blank)
    }
}

impl<T: Copy> Index<usize> for IdTable<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: usize) -> &T {
        if id < self.dense.len() { &self.dense[id] } else { self.high(id) }
    }
}

impl<T: Copy> IndexMut<usize> for IdTable<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: usize) -> &mut T {
        if id < self.dense.len() { &mut self.dense[id] } else { self.high_mut(id) }
    }
}
