//! Carrying phis over. Each becomes a cell, which the jumps to its block write and the block reads,
//! so it follows whatever shape the control flow takes.

use nacre_ir::{Block, Body, Value};

use super::Walk;
use super::frames::{Below, Stacked};
use super::values::Cell;
use crate::simplifier::Simplifier;

/// The cells of the old body's phis. A block's are added when the walk enters the construct that
/// the block belongs to, so each trip of an unrolled loop has its own.
#[derive(Debug, Default)]
pub(super) struct PhiCells {
    /// Where each block's cells start. They are in the order of its phis.
    starts: Stacked<Block, u32>,
    cells: Vec<Cell>,
}

const NOT_ADDED: u32 = u32::MAX;

impl PhiCells {
    pub(super) fn reset(&mut self, body: &Body) {
        self.starts.reset(body.blocks().len(), NOT_ADDED);
        self.cells.clear();
    }

    pub(super) fn enter(&mut self, callee: &Body) -> Below {
        self.starts.enter(callee.blocks().len(), NOT_ADDED)
    }

    pub(super) fn leave(&mut self, below: Below) {
        self.starts.leave(below);
    }

    pub(super) fn add(&mut self, out: &mut Simplifier<'_>, body: &Body, block: Block) {
        self.starts[block] = self.cells.len() as u32;
        self.cells.extend(body.phis(block).map(|phi| Cell::new(out, body.ty(phi), body.flags(phi))));
    }

    #[inline]
    fn cell(&self, block: Block, position: usize) -> Cell {
        debug_assert_ne!(self.starts[block], NOT_ADDED, "cells are added before a jump leads to their block");
        self.cells[self.starts[block] as usize + position]
    }
}

impl Walk<'_> {
    /// Hands the phis of `block` their operands for one edge.
    pub(super) fn write_phis(&mut self, block: Block, edge: usize) {
        let body = self.body;
        for (position, phi) in body.phis(block).enumerate() {
            let mapped = self.mapped(body.operand(phi, edge));
            self.values.write(&mut self.out, self.phis.cell(block, position), mapped);
        }
    }

    /// Defines the phis of `block`, and gives its first other instruction.
    pub(super) fn read_phis(&mut self, block: Block) -> Option<Value> {
        let body = self.body;
        let mut next = body.first(block);
        for (position, phi) in body.phis(block).enumerate() {
            let mapped = self.values.read(&mut self.out, self.phis.cell(block, position));
            self.define(phi, mapped);
            next = body.next(phi);
        }
        next
    }
}
