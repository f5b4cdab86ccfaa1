//! What each value of the old body has become.

use nacre_ir::{Block, Body, Build, Flags, Slot, Source, Swizzle, Value, ValueType};

use super::Walk;
use crate::simplifier::Sources;

#[derive(Clone, Copy, Debug)]
pub(super) enum Mapped {
    /// Not reached yet, or a floating value that has not been needed.
    Unset,
    Source(Source),
    /// Scalars in the pool of lanes, which become a vector only if one is needed.
    Lanes {
        start: u32,
        count: u8,
    },
    /// Defined in an unrolled loop, whose trip decides what it is.
    Cell(Cell),
    /// A pointer into a promoted variable, by its index in the pool of places.
    Place(u32),
    /// A pointer into a variable that is never read.
    Dropped,
}

/// A slot, or one for each lane of a vector that is split.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    first: Slot,
    count: u8,
}

impl Cell {
    fn slot(self, lane: u8) -> Slot {
        Slot::from_index(self.first.index() + usize::from(lane))
    }
}

impl<'a> Walk<'a> {
    #[inline(always)]
    pub(super) fn mapped(&mut self, value: Value) -> Mapped {
        match self.scratch.values[self.frame.values + value.index()] {
            Mapped::Unset => self.import(value),
            Mapped::Cell(cell) => self.read_cell(cell),
            mapped => mapped,
        }
    }

    #[inline(never)]
    fn import(&mut self, value: Value) -> Mapped {
        let body = self.frame.body;
        let mapped = match body.operation(value) {
            nacre_ir::Operation::Variable(variable) => self.map_variable(variable),
            operation if operation.floats() => {
                Mapped::Source(self.out.body_mut().import_floating(body, value).into())
            }
            // Only a phi's operand on an edge that has been pruned comes to this.
            _ => return Mapped::Source(self.out.undef(body.ty(value)).into()),
        };
        self.scratch.values[self.frame.values + value.index()] = mapped;
        mapped
    }

    #[inline(always)]
    pub(super) fn define(&mut self, value: Value, mapped: Mapped) {
        let uses = self.frame.body.use_count(value);
        match mapped {
            Mapped::Source(source) => self.out.add_uses(source.value, uses),
            Mapped::Lanes { start, count } => {
                for lane in &self.scratch.lanes[start as usize..][..count.into()] {
                    self.out.add_uses(lane.value, uses);
                }
            }
            _ => {}
        }
        self.scratch.values[self.frame.values + value.index()] = mapped;
    }

    pub(super) fn lanes(&mut self, lanes: &[Source]) -> Mapped {
        if let [only] = lanes {
            return Mapped::Source(*only);
        }
        let start = self.scratch.lanes.len() as u32;
        self.scratch.lanes.extend_from_slice(lanes);
        Mapped::Lanes { start, count: lanes.len() as u8 }
    }

    /// One lane of a number.
    #[inline]
    pub(super) fn lane_of(&self, mapped: Mapped, lane: u8) -> Source {
        lane_of(&self.scratch.lanes, mapped, lane)
    }

    /// `mapped` seen through a swizzle.
    #[inline]
    pub(super) fn source_of(&mut self, mapped: Mapped, swizzle: Swizzle) -> Source {
        match mapped {
            Mapped::Source(source) => source.swizzled(swizzle),
            Mapped::Lanes { .. } if swizzle.count() == 1 => self.lane_of(mapped, swizzle.get(0)),
            Mapped::Lanes { count, .. } => {
                let swizzle = if swizzle == Swizzle::WHOLE { Swizzle::identity(count) } else { swizzle };
                let lanes: Sources = swizzle.iter().map(|lane| self.lane_of(mapped, lane)).collect();
                self.out.set_flags(Flags::NONE);
                let vector = self.out.vector(&lanes);
                self.out.body().explicit(vector)
            }
            _ => unreachable!("the survey lets no pointer to a vanishing variable be used as a value"),
        }
    }

    /// What an operand of the old body reads.
    #[inline(always)]
    pub(super) fn source(&mut self, operand: impl Into<Source>) -> Source {
        let operand = operand.into();
        // By far the most common case, which is worth keeping out of the calls below.
        if let Mapped::Source(source) = self.scratch.values[self.frame.values + operand.value.index()] {
            return source.swizzled(operand.swizzle);
        }
        let mapped = self.mapped(operand.value);
        self.source_of(mapped, operand.swizzle)
    }

    /// The same as one value, with what is known about it here.
    #[inline]
    pub(super) fn whole(&mut self, value: Value) -> Value {
        let source = self.source(value);
        let source = self.out.with_facts(source);
        self.out.value(source)
    }

    pub(super) fn add_cell(&mut self, ty: ValueType, flags: Flags) -> Cell {
        let count = if self.out.wants_scalar_phis(ty) { ty.lanes() } else { 1 };
        let ty = if count > 1 { ValueType::number(ty.bits(), 1) } else { ty };
        self.out.set_flags(flags);
        let first = self.out.plain().add_slot(ty);
        (1..count).for_each(|_| _ = self.out.plain().add_slot(ty));
        Cell { first, count }
    }

    pub(super) fn write_cell(&mut self, cell: Cell, mapped: Mapped) {
        if cell.count == 1 {
            let source = self.source_of(mapped, Swizzle::WHOLE);
            return self.out.plain().write_slot(cell.first, source);
        }
        for lane in 0..cell.count {
            let source = self.out.without_copies(self.lane_of(mapped, lane));
            self.out.plain().write_slot(cell.slot(lane), source);
        }
    }

    pub(super) fn read_cell(&mut self, cell: Cell) -> Mapped {
        let mut lanes = Sources::new();
        for lane in 0..cell.count {
            let before = self.out.body().value_bound();
            let source = self.out.plain().read_slot(cell.slot(lane));
            let source = if source.value.index() >= before { self.out.simplify_phi(source) } else { source };
            lanes.push(if cell.count > 1 { source.lane(0) } else { source });
        }
        self.lanes(&lanes)
    }

    /// Makes a cell for each phi of `block`.
    pub(super) fn add_phi_cells(&mut self, block: Block) {
        let body = self.frame.body;
        self.scratch.first_phi_cell[self.frame.blocks + block.index()] = self.scratch.phi_cells.len() as u32;
        for phi in body.phis(block) {
            let cell = self.add_cell(body.ty(phi), body.flags(phi));
            self.scratch.phi_cells.push(cell);
        }
    }

    fn phi_cells(&self, block: Block) -> impl Iterator<Item = (Value, usize)> + use<'a> {
        let body: &'a Body = self.frame.body;
        body.phis(block).zip(self.scratch.first_phi_cell[self.frame.blocks + block.index()] as usize..)
    }

    /// Hands the phis of `block` their operands for one edge.
    pub(super) fn write_phis(&mut self, block: Block, edge: usize) {
        for (phi, cell) in self.phi_cells(block) {
            let mapped = self.mapped(self.frame.body.operand(phi, edge));
            self.write_cell(self.scratch.phi_cells[cell], mapped);
        }
    }

    /// Defines the phis of `block`, and gives its first other instruction.
    pub(super) fn read_phis(&mut self, block: Block) -> Option<Value> {
        let mut next = self.frame.body.first(block);
        for (phi, cell) in self.phi_cells(block) {
            let mapped = self.read_cell(self.scratch.phi_cells[cell]);
            self.define(phi, mapped);
            next = self.frame.body.next(phi);
        }
        next
    }
}

#[inline]
pub(super) fn lane_of(pool: &[Source], mapped: Mapped, lane: u8) -> Source {
    match mapped {
        Mapped::Source(source) => source.lane(lane),
        Mapped::Lanes { start, .. } => pool[start as usize + usize::from(lane)],
        _ => unreachable!("only numbers have lanes"),
    }
}
