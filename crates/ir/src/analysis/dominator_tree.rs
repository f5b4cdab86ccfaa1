//! The dominator tree of any graph whose nodes are numbered, grown a node at a time.

use crate::{Block, Body, DenseHandle, Role, SideTable};

#[derive(Clone, Copy, Debug)]
struct Link<N> {
    parent: N,
    /// An ancestor, at a distance chosen as in a skew-binary list: by taking it whenever it does not
    /// overshoot, a climb to any ancestor takes logarithmically many steps.
    skip: N,
    depth: u32,
}

/// A dominator tree that grows along with its graph. Node 0 is the root.
///
/// The nodes may be [`Block`]s, plain numbers, or handles of your own. Add each after the nodes
/// that have a forward edge to it, as a reverse postorder does. Back edges are left out: in a
/// reducible graph they change no dominator. Adding takes time in step with the edges, and every
/// question is answered in time logarithmic in the depth.
///
/// For a finished body, [`Body::dominance`] also answers in constant time, and lists children.
///
/// ```
/// use nacre_ir::analysis::DominatorTree;
///
/// // A diamond: 0 leads to 1 and 2, and both lead to 3.
/// let mut tree = DominatorTree::<u32>::new();
/// tree.add(1, [0]);
/// tree.add(2, [0]);
/// assert_eq!(tree.add(3, [1, 2]), Some(0));
/// assert!(tree.dominates(0, 3) && !tree.dominates(1, 3));
/// ```
#[derive(Clone, Debug)]
pub struct DominatorTree<N> {
    /// A node that has not been added, or is past the end, has the root's link.
    links: SideTable<N, Link<N>>,
}

impl<N> Default for DominatorTree<N> {
    fn default() -> Self {
        Self { links: SideTable::new() }
    }
}

impl<N: DenseHandle + Eq> DominatorTree<N> {
    /// A tree of the root alone, which has allocated nothing.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, with room for the nodes below `bound`.
    #[inline]
    pub fn with_capacity(bound: usize) -> Self {
        Self { links: Vec::with_capacity(bound).into() }
    }

    /// Leaves only the root, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.links.clear();
    }

    /// A number above that of every node which has been added, and of the root.
    #[doc(hidden)]
    #[inline]
    pub fn bound(&self) -> usize {
        self.links.bound().max(1)
    }

    #[inline]
    fn root_link() -> Link<N> {
        Link { parent: N::from_index(0), skip: N::from_index(0), depth: 0 }
    }

    #[inline]
    fn link(&self, node: N) -> Link<N> {
        self.links.get(node).copied().unwrap_or_else(Self::root_link)
    }

    /// Adds `node`, to which the edges from `predecessors` lead, and gives its immediate dominator.
    /// With no predecessor nothing is added: [`attach`](Self::attach) it where it should hang.
    #[inline]
    pub fn add(&mut self, node: N, predecessors: impl IntoIterator<Item = N>) -> Option<N> {
        let parent = predecessors.into_iter().reduce(|common, next| self.common_dominator(common, next))?;
        self.attach(node, parent);
        Some(parent)
    }

    /// Adds `node` directly below `parent`. Any tree can be built this way, such as one of loops.
    #[inline]
    pub fn attach(&mut self, node: N, parent: N) {
        debug_assert!(node.index() != 0 && self.depth(node) == 0, "a node is added once");
        let above = self.link(parent);
        let far = self.link(above.skip);
        let doubles = above.depth - far.depth == far.depth - self.depth(far.skip);
        let link = Link { parent, skip: if doubles { far.skip } else { parent }, depth: above.depth + 1 };
        if let Some(known) = self.links.get_mut(node) {
            *known = link;
            return;
        }
        while self.links.bound() < node.index() {
            self.links.push(Self::root_link());
        }
        self.links.push(link);
    }

    /// The immediate dominator of `node`. The root is its own.
    #[inline]
    pub fn parent(&self, node: N) -> N {
        self.link(node).parent
    }

    /// How many other nodes dominate `node`.
    #[inline]
    pub fn depth(&self, node: N) -> u32 {
        self.link(node).depth
    }

    /// The dominator of `node` that has this depth, or `node` itself if it is no deeper.
    #[doc(hidden)]
    #[inline]
    pub fn ancestor(&self, mut node: N, depth: u32) -> N {
        loop {
            let link = self.link(node);
            if link.depth <= depth {
                return node;
            }
            node = if self.depth(link.skip) >= depth { link.skip } else { link.parent };
        }
    }

    /// The highest dominator of `node` that `is_low` accepts, or `node` itself if there is none.
    /// `is_low` must accept all that lies between `node` and a dominator that it accepts.
    #[doc(hidden)]
    #[inline]
    pub fn climb_while(&self, mut node: N, is_low: impl Fn(N) -> bool) -> N {
        loop {
            let link = self.link(node);
            if link.depth == 0 || !is_low(link.parent) {
                return node;
            }
            node = if is_low(link.skip) { link.skip } else { link.parent };
        }
    }

    /// Whether every path to `node` passes `dominator`. A node dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        self.ancestor(node, self.depth(dominator)) == dominator
    }

    /// The closest node that dominates both.
    pub fn common_dominator(&self, first: N, second: N) -> N {
        let depth = self.depth(first).min(self.depth(second));
        let (mut first, mut second) = (self.ancestor(first, depth), self.ancestor(second, depth));
        while first != second {
            // Nodes of one depth skip equally far, so equal skips have gone at least far enough.
            let (left, right) = (self.link(first), self.link(second));
            (first, second) =
                if left.skip == right.skip { (left.parent, right.parent) } else { (left.skip, right.skip) };
        }
        first
    }
}

impl DominatorTree<Block> {
    /// Adds the blocks that `body` has gained since the last call. The body may still be being
    /// built. A merge block that nothing reaches hangs below its construct's header.
    #[doc(hidden)]
    pub fn catch_up(&mut self, body: &Body) {
        for block in (self.bound()..body.blocks().len()).map(Block::from_index) {
            match body.role(block) {
                Role::Entry => {}
                Role::Arm(construct, _) => self.attach(block, body.header(construct)),
                Role::Merge(construct) => {
                    if self.add(block, body.predecessors(block).iter().copied()).is_none() {
                        self.attach(block, body.header(construct));
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DominatorTree;

    /// Each node's dominators as a set of bits, by the definition.
    fn dominator_sets(predecessors: &[Vec<u32>]) -> Vec<u128> {
        let mut sets = vec![1];
        for (node, from) in predecessors.iter().enumerate().skip(1) {
            sets.push(from.iter().fold(u128::MAX, |common, &from| common & sets[from as usize]) | 1 << node);
        }
        sets
    }

    #[test]
    fn agrees_with_the_definition_on_deep_graphs_numbered_out_of_order() {
        const COUNT: u32 = 127;
        // A permutation that keeps the root.
        let number = |node: u32| node * 45 % COUNT;
        for period in 2..12 {
            let edges = |node: u32| match node {
                0 => vec![],
                _ if node.is_multiple_of(period) => vec![node - 1, node.saturating_sub(1 + node * 7 % 5)],
                _ => vec![node.saturating_sub(1 + u32::from(node.is_multiple_of(13)))],
            };
            let predecessors: Vec<Vec<u32>> = (0..COUNT).map(edges).collect();
            let (sets, mut tree) = (dominator_sets(&predecessors), DominatorTree::new());
            for node in 1..COUNT {
                tree.add(number(node), edges(node).into_iter().map(number));
            }
            for (first, second) in (0..COUNT).flat_map(|first| (0..COUNT).map(move |second| (first, second)))
            {
                let expected = sets[second as usize] >> first & 1 == 1;
                assert_eq!(tree.dominates(number(first), number(second)), expected);
                let closest = (sets[first as usize] & sets[second as usize]).ilog2();
                assert_eq!(tree.common_dominator(number(first), number(second)), number(closest));
            }
        }
    }
}
