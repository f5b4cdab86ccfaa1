//! Finds the blocks of a structured function where paths join although no construct merges there.
//!
//! ```text
//! a: merge m; branch %c, j, b          scope m { scope j {
//! b: branch %d, j, m             =>      if %c { break j } else { if %d { } else { break m } }
//! j: jump m                            } j }
//! ```
//!
//! SPIR-V allows this within one construct, though few compilers write it.

use nacre_ir::analysis::DominatorTree;

use crate::context::Context;
use crate::graph::Lists;

impl Context<'_> {
    /// For each block, the undeclared joins that it immediately dominates, each before those that it
    /// leads to. Nothing if the function has none.
    #[inline]
    pub(super) fn undeclared_joins(&self) -> Option<Lists> {
        self.frame.blocks.iter().any(|block| block.is_undeclared_join()).then(|| self.joins_by_dominator())
    }

    #[cold]
    fn joins_by_dominator(&self) -> Lists {
        // As in SPIR-V's rules, a header counts as a predecessor of the blocks that it declares.
        let mut graph = Lists::default();
        for block in 0..self.block_count() {
            let declared =
                self.merge_of(block).into_iter().flat_map(|(merge, step)| step.into_iter().chain([merge]));
            graph.push(self.successors(block).iter().copied().chain(declared));
        }
        let order = graph.reverse_postorder(0);
        let predecessors = graph.reversed(order.iter().copied());
        let (mut dominators, mut is_placed) =
            (DominatorTree::with_capacity(graph.len()), vec![false; graph.len()]);
        for &block in &order {
            let earlier = predecessors.of(block).iter().copied().filter(|&from| is_placed[from as usize]);
            dominators.add(block, earlier);
            is_placed[block as usize] = true;
        }
        let joins = order.iter().filter(|&&block| self.frame.blocks[block as usize].is_undeclared_join());
        Lists::group(graph.len(), joins.map(|&join| (dominators.parent(join), join)))
    }
}
