//! Side tables: facts about values, blocks or anything else with a handle, kept in a vector.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::{Block, Body, Construct, Function, Functions, Globals, Value, Variable};

/// What a [`SideTable`] can be indexed by. A pass may implement it for handles of its own.
pub trait Handle: Copy {
    /// A small number that no other handle of the same arena has.
    fn index(self) -> usize;
}

/// A handle that is nothing but its index.
pub trait DenseHandle: Handle {
    /// The handle whose [`index`](Handle::index) is `index`.
    fn from_index(index: usize) -> Self;
}

/// Plain numbers serve as the nodes of a graph that has no handles of its own.
macro_rules! number_handles {
    ($($number:ty)*) => {$(
        impl Handle for $number {
            #[inline]
            fn index(self) -> usize {
                self as usize
            }
        }

        impl DenseHandle for $number {
            #[inline]
            fn from_index(index: usize) -> Self {
                index as Self
            }
        }
    )*};
}

number_handles!(u32 usize);

/// A `V` for each handle `K` below a bound. It costs what a `Vec<V>` does, and cannot be indexed by
/// another kind of handle. Indexing past the bound panics; [`get`](Self::get) and
/// [`entry`](Self::entry) serve a table whose arena still grows.
///
/// ```
/// use nacre_ir::{Block, SideTable};
///
/// let mut depths = SideTable::<Block, u32>::new();
/// *depths.entry(Block::from_index(2)) += 1;
/// assert_eq!((depths[Block::ENTRY], depths[Block::from_index(2)]), (0, 1));
/// assert_eq!(depths.get(Block::from_index(3)), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SideTable<K, V> {
    entries: Vec<V>,
    key: PhantomData<fn(K)>,
}

impl<K, V> Default for SideTable<K, V> {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> SideTable<K, V> {
    /// A table with no entries, which has allocated nothing.
    #[inline]
    pub const fn new() -> Self {
        Self { entries: Vec::new(), key: PhantomData }
    }

    /// A table with `value` for each handle below `bound`.
    #[inline]
    pub fn filled(bound: usize, value: V) -> Self
    where
        V: Clone,
    {
        vec![value; bound].into()
    }

    /// Makes it [`filled`](Self::filled) again, in the memory that it has.
    #[inline]
    pub fn reset(&mut self, bound: usize, value: V)
    where
        V: Clone,
    {
        self.entries.clear();
        self.entries.resize(bound, value);
    }

    /// Drops the entries from `bound` on, or adds `value` up to it.
    #[inline]
    pub fn resize(&mut self, bound: usize, value: V)
    where
        V: Clone,
    {
        self.entries.resize(bound, value);
    }

    /// Drops every entry, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// The number of entries.
    #[inline]
    pub fn bound(&self) -> usize {
        self.entries.len()
    }

    /// The entries, in the order of their handles.
    #[inline]
    pub fn values(&self) -> std::slice::Iter<'_, V> {
        self.entries.iter()
    }

    /// The entries, to change them.
    #[inline]
    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, V> {
        self.entries.iter_mut()
    }
}

impl<K: Handle, V> SideTable<K, V> {
    /// The entry of `key`, unless that is past the bound.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.entries.get(key.index())
    }

    /// The entry of `key`, to change it, unless that is past the bound.
    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.entries.get_mut(key.index())
    }

    /// The entry of `key`; the table first grows by defaults if it has to.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        if self.entries.len() <= key.index() {
            self.entries.resize_with(key.index() + 1, V::default);
        }
        &mut self.entries[key.index()]
    }
}

impl<K: DenseHandle, V> SideTable<K, V> {
    /// Adds the entry of the next handle, and gives that handle.
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        self.entries.push(value);
        K::from_index(self.entries.len() - 1)
    }

    /// Each handle with its entry, in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.entries.iter().enumerate().map(|(index, value)| (K::from_index(index), value))
    }
}

impl<K: Handle, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.entries[key.index()]
    }
}

impl<K: Handle, V> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.entries[key.index()]
    }
}

impl<K, V> From<Vec<V>> for SideTable<K, V> {
    /// The table whose entries these are, in the order of their handles.
    #[inline]
    fn from(entries: Vec<V>) -> Self {
        Self { entries, key: PhantomData }
    }
}

impl<K, V> FromIterator<V> for SideTable<K, V> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = V>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl Body {
    /// A table with `initial` for each value that the body has now.
    #[inline]
    pub fn value_table<V: Clone>(&self, initial: V) -> SideTable<Value, V> {
        SideTable::filled(self.value_bound(), initial)
    }

    /// A table with `initial` for each block.
    #[inline]
    pub fn block_table<V: Clone>(&self, initial: V) -> SideTable<Block, V> {
        SideTable::filled(self.blocks().len(), initial)
    }

    /// A table with `initial` for each construct.
    #[inline]
    pub fn construct_table<V: Clone>(&self, initial: V) -> SideTable<Construct, V> {
        SideTable::filled(self.constructs().len(), initial)
    }
}

impl Globals {
    /// A table with `initial` for each variable that the module has now.
    #[inline]
    pub fn variable_table<V: Clone>(&self, initial: V) -> SideTable<Variable, V> {
        SideTable::filled(self.variable_bound(), initial)
    }
}

impl Functions {
    /// A table with `initial` for each function that the module has now.
    #[inline]
    pub fn table<V: Clone>(&self, initial: V) -> SideTable<Function, V> {
        SideTable::filled(self.bound(), initial)
    }
}
