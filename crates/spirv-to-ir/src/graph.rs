//! Graphs over dense node numbers.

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
