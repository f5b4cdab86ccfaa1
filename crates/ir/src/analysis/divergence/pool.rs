//! A row of keys from which those in a range and below a bound are taken, each at most once.

use std::ops::Range;

/// The key of what cannot be taken.
pub(super) const ABSENT: u32 = u32::MAX;

/// A binary tree of minima, with the keys in its second half.
pub(super) struct Pool(Vec<u32>);

impl Pool {
    pub(super) fn new(keys: impl ExactSizeIterator<Item = u32>) -> Self {
        let leaves = keys.len().next_power_of_two();
        let mut tree = vec![ABSENT; 2 * leaves];
        tree[leaves..].iter_mut().zip(keys).for_each(|(leaf, key)| *leaf = key);
        (1..leaves).rev().for_each(|node| tree[node] = tree[2 * node].min(tree[2 * node + 1]));
        Self(tree)
    }

    /// Takes out the keys below `bound` at positions in `range`, and gives `taken` each position.
    pub(super) fn take(&mut self, range: Range<usize>, bound: u32, taken: &mut impl FnMut(usize)) {
        self.take_below(1, 0..self.0.len() / 2, &range, bound, taken);
    }

    /// Recurses to the logarithm of the length.
    fn take_below(
        &mut self,
        node: usize,
        covered: Range<usize>,
        range: &Range<usize>,
        bound: u32,
        taken: &mut impl FnMut(usize),
    ) {
        if self.0[node] >= bound || covered.end <= range.start || range.end <= covered.start {
            return;
        }
        if covered.len() == 1 {
            self.0[node] = ABSENT;
            return taken(covered.start);
        }
        let middle = covered.start.midpoint(covered.end);
        self.take_below(2 * node, covered.start..middle, range, bound, taken);
        self.take_below(2 * node + 1, middle..covered.end, range, bound, taken);
        self.0[node] = self.0[2 * node].min(self.0[2 * node + 1]);
    }
}
