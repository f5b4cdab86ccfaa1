//! What has been made once, and need not be made again where it is at hand.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::graph::{Graph, Node};

pub(crate) struct Memo<K, V> {
    /// Each with the node that made it. The key's node is the entry for one that may cross blocks.
    entries: HashMap<(Node, K), (Node, V)>,
    /// That saves words, but takes a register for longer.
    crosses_blocks: bool,
}

impl<K: Hash + Eq, V: Copy> Memo<K, V> {
    pub(crate) fn new(crosses_blocks: bool) -> Self {
        Self { entries: HashMap::new(), crosses_blocks }
    }

    fn place(&self, graph: &Graph) -> Node {
        if self.crosses_blocks { Node::ENTRY } else { graph.current() }
    }

    pub(crate) fn get(&self, graph: &Graph, key: K) -> Option<V> {
        let &(home, made) = self.entries.get(&(self.place(graph), key))?;
        graph.follows(home).then_some(made)
    }

    /// Notes what the current node has made.
    pub(crate) fn insert(&mut self, graph: &Graph, key: K, made: V) {
        self.entries.insert((self.place(graph), key), (graph.current(), made));
    }
}
