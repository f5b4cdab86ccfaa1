//! Leaves a function's variables in memory if their phis might outgrow it.
//!
//! A variable that is written inside a construct may take an operand for each edge into a join, and a phi
//! for each level of nesting. The optimizer looks closer, and still promotes those that cost little.

use std::ops::Range;

use nacre_spirv::Op;

use super::{BlockInfo, Indexer};

/// The operands of phis that any function may have.
const FREE_OPERANDS: usize = 1 << 18;
/// Past that, the operands that each variable may have.
const OPERANDS_PER_VARIABLE: usize = 32;

fn is_affordable(variables: usize, edges: usize) -> bool {
    edges <= OPERANDS_PER_VARIABLE || edges.saturating_mul(variables) <= FREE_OPERANDS
}

impl Indexer<'_, '_> {
    pub(super) fn keep_crowded_locals(&mut self, blocks: Range<u32>) {
        if is_affordable(self.locals, blocks.len()) {
            return;
        }
        // Blocks out of their usual order only make the nesting seem deeper.
        let (mut merges, mut depth, mut widest, mut inner) = (Vec::new(), 0, 0, Vec::new());
        for block in &self.index.blocks[blocks.start as usize..blocks.end as usize] {
            merges.pop_if(|&mut merge| merge == block.label);
            merges.extend((block.merge != 0).then(|| self.index.words_at(block.merge)[1]));
            (depth, widest) = (depth.max(merges.len()), widest.max(block.predecessors as usize));
            // A kernel need not declare its constructs.
            inner.extend((!merges.is_empty() || self.index.is_kernel).then_some(block));
        }
        if is_affordable(self.locals, depth + widest) {
            return;
        }
        let mut written: Vec<u32> = inner.into_iter().flat_map(|block| self.written_in(block)).collect();
        written.sort_unstable();
        written.dedup();
        if !is_affordable(written.len(), depth + widest) {
            written.into_iter().for_each(|local| self.escape(local));
        }
    }

    /// The watched variables that a block writes.
    fn written_in(&self, block: &BlockInfo) -> impl Iterator<Item = u32> {
        let next = |&offset: &u32| Some(offset + self.index.words_at(offset).len() as u32);
        let offsets = std::iter::successors(Some(block.start), next).take_while(|&it| it < block.terminator);
        let instructions = offsets.map(|offset| self.index.words_at(offset));
        let writes = instructions.filter(|words| matches!(Op(words[0] as u16), Op::Store | Op::CopyMemory));
        writes.filter_map(|words| self.root(words[1]))
    }
}
