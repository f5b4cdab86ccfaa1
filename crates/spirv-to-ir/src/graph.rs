//! Graphs and trees over dense node numbers.

/// A list of numbers for each node, all in one allocation.
#[derive(Debug, Default)]
pub(crate) struct Lists {
    ends: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    /// Adds the next node's list.
    pub(crate) fn push(&mut self, items: impl IntoIterator<Item = u32>) {
        self.items.extend(items);
        self.ends.push(self.items.len() as u32);
    }

    /// Sorts `(node, item)` pairs into `count` lists, keeping their order.
    pub(crate) fn group(count: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut ends = vec![0; count];
        pairs.clone().for_each(|(node, _)| ends[node as usize] += 1);
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut items = vec![0; total as usize];
        for (node, item) in pairs {
            items[ends[node as usize] as usize] = item;
            ends[node as usize] += 1;
        }
        Self { ends, items }
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn of(&self, node: u32) -> &[u32] {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.items[start as usize..self.ends[node as usize] as usize]
    }

    /// The edges that leave `nodes`, turned around.
    pub(crate) fn reversed(&self, nodes: impl Iterator<Item = u32> + Clone) -> Self {
        Self::group(self.len(), nodes.flat_map(|from| self.of(from).iter().map(move |&to| (to, from))))
    }

    /// The nodes that `root` reaches, each before its successors but for edges that close a cycle.
    pub(crate) fn reverse_postorder(&self, root: u32) -> Vec<u32> {
        let mut seen = vec![false; self.len()];
        seen[root as usize] = true;
        let (mut order, mut path) = (Vec::new(), vec![(root, self.of(root).iter())]);
        while let Some((node, successors)) = path.last_mut() {
            match successors.rfind(|&&next| !std::mem::replace(&mut seen[next as usize], true)) {
                Some(&next) => path.push((next, self.of(next).iter())),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

#[derive(Clone, Copy, Default)]
struct Link {
    parent: u32,
    /// An ancestor, at a distance that lets any other be reached in logarithmic time.
    skip: u32,
    depth: u32,
}

/// A tree that grows from its root, node 0.
#[derive(Default)]
pub(crate) struct Tree(Vec<Link>);

impl Tree {
    pub(crate) fn new(count: usize) -> Self {
        Self(vec![Link::default(); count])
    }

    /// Makes room for `count` nodes, and gives the ones that are yet to be attached.
    pub(crate) fn grow(&mut self, count: usize) -> std::ops::Range<u32> {
        let known = self.0.len().max(1);
        self.0.resize(known.max(count), Link::default());
        known as u32..count as u32
    }

    fn link(&self, node: u32) -> Link {
        self.0[node as usize]
    }

    pub(crate) fn attach(&mut self, node: u32, parent: u32) {
        let above = self.link(parent);
        let far = self.link(above.skip);
        let doubles = above.depth - far.depth == far.depth - self.depth(far.skip);
        let skip = if doubles { far.skip } else { parent };
        self.0[node as usize] = Link { parent, skip, depth: above.depth + 1 };
    }

    pub(crate) fn parent(&self, node: u32) -> u32 {
        self.link(node).parent
    }

    pub(crate) fn depth(&self, node: u32) -> u32 {
        self.link(node).depth
    }

    /// The ancestor of `node` at `depth`, or `node` if it is no deeper.
    pub(crate) fn ancestor(&self, mut node: u32, depth: u32) -> u32 {
        while self.depth(node) > depth {
            let link = self.link(node);
            node = if self.depth(link.skip) >= depth { link.skip } else { link.parent };
        }
        node
    }

    pub(crate) fn common_ancestor(&self, left: u32, right: u32) -> u32 {
        let depth = self.depth(left).min(self.depth(right));
        let (mut left, mut right) = (self.ancestor(left, depth), self.ancestor(right, depth));
        while left != right {
            let (one, other) = (self.link(left), self.link(right));
            (left, right) =
                if one.skip == other.skip { (one.parent, other.parent) } else { (one.skip, other.skip) };
        }
        left
    }
}
