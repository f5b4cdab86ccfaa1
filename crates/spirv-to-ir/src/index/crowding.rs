//! Leaves a function's variables in memory if their phis might outgrow it.
//!
//! Each variable may take an operand for each edge into a join, and a phi for each level of nesting.
//! The optimizer looks closer, and still promotes those that cost little.

use std::ops::Range;

use super::{Indexer, Marks};

/// The operands of phis that any function may have.
const FREE_OPERANDS: usize = 1 << 18;
/// Past that, the operands that each variable may have.
const OPERANDS_PER_VARIABLE: usize = 32;

impl Indexer<'_, '_> {
    pub(super) fn keep_crowded_locals(&mut self, blocks: Range<u32>) {
        let is_affordable = |edges: usize| {
            edges <= OPERANDS_PER_VARIABLE || edges.saturating_mul(self.locals.len()) <= FREE_OPERANDS
        };
        if is_affordable(blocks.len()) {
            return;
        }
        // Blocks out of their usual order only make the nesting seem deeper.
        let (mut merges, mut depth, mut widest) = (Vec::new(), 0, 0);
        for block in &self.index.blocks[blocks.start as usize..blocks.end as usize] {
            merges.pop_if(|&mut merge| merge == block.label);
            merges.extend((block.merge != 0).then(|| self.index.words_at(block.merge)[1]));
            (depth, widest) = (depth.max(merges.len()), widest.max(block.predecessors as usize));
        }
        if !is_affordable(depth + widest) {
            for &local in &self.locals {
                self.index.definitions[local as usize].marks |= Marks::ESCAPES;
            }
        }
    }
}
