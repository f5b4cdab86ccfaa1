//! What each value of the old body has become.

use nacre_ir::{Block, Body, Build, Flags, Slot, Source, Swizzle, Value, ValueType};

use super::frames::{Below, Stacked};
use super::places::Place;
use crate::simplifier::{Simplifier, Sources};

#[derive(Clone, Copy, Debug)]
pub(super) enum Mapped {
    Source(Source),
    /// Scalars, which become a vector only if one is needed.
    Lanes(Lanes),
    /// A pointer into a promoted variable.
    Place(Place),
    /// A pointer into a variable that is never read.
    Dropped,
}

/// Two or more scalars in the pool of a [`ValueMap`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes {
    start: u32,
    count: u8,
}

/// A mutable local of the new body: a slot, or one for each lane of a vector that is split. What
/// goes through a cell gets phis wherever the new control flow needs them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    first: Slot,
    count: u8,
}

impl Cell {
    pub(super) fn new(out: &mut Simplifier<'_>, ty: ValueType, flags: Flags) -> Self {
        let count = if out.wants_scalar_phis(ty) { ty.lanes() } else { 1 };
        let ty = if count > 1 { ValueType::number(ty.bits(), 1) } else { ty };
        out.set_flags(flags);
        let first = out.plain().add_slot(ty);
        (1..count).for_each(|_| _ = out.plain().add_slot(ty));
        Self { first, count }
    }

    /// Makes a new cell undefined at `block` each time that control gets there, as if it were written.
    pub(super) fn start_at(self, out: &mut Simplifier<'_>, block: Block) {
        (0..self.count).for_each(|lane| out.plain().start_slot_at(self.slot(lane), block));
    }

    fn slot(self, lane: u8) -> Slot {
        Slot::from_index(self.first.index() + usize::from(lane))
    }
}

#[derive(Clone, Copy, Debug)]
enum Entry {
    /// Not reached yet, or a floating value that has not been needed.
    Unset,
    Is(Mapped),
    /// Defined in an unrolled loop, whose last trip decides what it is.
    InCell(Cell),
}

/// The new form of each value of the function that is being walked.
///
/// A value is defined again each time that the walk passes it, as in the trips of an unrolled loop.
/// The old body is in SSA form, so the latest definition is the one that a use means.
#[derive(Debug, Default)]
pub(super) struct ValueMap {
    entries: Stacked<Value, Entry>,
    /// The scalars of all [`Lanes`]. It only grows, so an argument or a result outlives its frame.
    pool: Vec<Source>,
}

impl ValueMap {
    pub(super) fn reset(&mut self, body: &Body) {
        self.entries.reset(body.value_bound(), Entry::Unset);
        self.pool.clear();
    }

    pub(super) fn enter(&mut self, callee: &Body) -> Below {
        self.entries.enter(callee.value_bound(), Entry::Unset)
    }

    pub(super) fn leave(&mut self, below: Below) {
        self.entries.leave(below);
    }

    /// What `value` is here, if it has been defined.
    #[inline(always)]
    pub(super) fn get(&mut self, out: &mut Simplifier<'_>, value: Value) -> Option<Mapped> {
        match self.entries[value] {
            Entry::Is(mapped) => Some(mapped),
            Entry::InCell(cell) => Some(self.read(out, cell)),
            Entry::Unset => None,
        }
    }

    /// The same, if that takes no building.
    #[inline(always)]
    pub(super) fn peek(&self, value: Value) -> Option<Mapped> {
        if let Entry::Is(mapped) = self.entries[value] { Some(mapped) } else { None }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, value: Value, mapped: Mapped) {
        self.entries[value] = Entry::Is(mapped);
    }

    /// Says that `value` is what `cell` holds where it is used.
    pub(super) fn set_to_cell(&mut self, value: Value, cell: Cell) {
        self.entries[value] = Entry::InCell(cell);
    }

    /// Sets `value`, and tells the simplifier that its new form will get its uses.
    #[inline(always)]
    pub(super) fn define(&mut self, out: &mut Simplifier<'_>, value: Value, uses: u32, mapped: Mapped) {
        match mapped {
            Mapped::Source(source) => out.add_uses(source.value, uses),
            Mapped::Lanes(lanes) => {
                self.scalars(lanes).iter().for_each(|lane| out.add_uses(lane.value, uses))
            }
            Mapped::Place(_) | Mapped::Dropped => {}
        }
        self.set(value, mapped);
    }

    /// The number that has these lanes.
    pub(super) fn join(&mut self, scalars: &[Source]) -> Mapped {
        if let [only] = scalars {
            return Mapped::Source(*only);
        }
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(scalars);
        Mapped::Lanes(Lanes { start, count: scalars.len() as u8 })
    }

    #[inline]
    fn scalars(&self, lanes: Lanes) -> &[Source] {
        &self.pool[lanes.start as usize..][..lanes.count.into()]
    }

    /// One lane of a number.
    #[inline]
    pub(super) fn lane(&self, mapped: Mapped, lane: u8) -> Source {
        match mapped {
            Mapped::Source(source) => source.lane(lane),
            Mapped::Lanes(lanes) => {
                debug_assert!(lane < lanes.count);
                self.pool[lanes.start as usize + usize::from(lane)]
            }
            Mapped::Place(_) | Mapped::Dropped => unreachable!("only numbers have lanes"),
        }
    }

    /// `mapped` seen through a swizzle.
    #[inline]
    pub(super) fn source(&self, out: &mut Simplifier<'_>, mapped: Mapped, swizzle: Swizzle) -> Source {
        match mapped {
            Mapped::Source(source) => source.swizzled(swizzle),
            Mapped::Lanes(_) if swizzle.count() == 1 => self.lane(mapped, swizzle.get(0)),
            Mapped::Lanes(Lanes { count, .. }) => {
                let swizzle = if swizzle == Swizzle::WHOLE { Swizzle::identity(count) } else { swizzle };
                let lanes: Sources = swizzle.iter().map(|lane| self.lane(mapped, lane)).collect();
                out.set_flags(Flags::NONE);
                let vector = out.vector(&lanes);
                out.body().explicit(vector)
            }
            Mapped::Place(_) | Mapped::Dropped => {
                unreachable!("the survey lets no pointer to a vanishing variable be used as a value")
            }
        }
    }

    pub(super) fn write(&self, out: &mut Simplifier<'_>, cell: Cell, mapped: Mapped) {
        if cell.count == 1 {
            let source = self.source(out, mapped, Swizzle::WHOLE);
            return out.plain().write_slot(cell.first, source);
        }
        for lane in 0..cell.count {
            let source = out.without_copies(self.lane(mapped, lane));
            out.plain().write_slot(cell.slot(lane), source);
        }
    }

    pub(super) fn read(&mut self, out: &mut Simplifier<'_>, cell: Cell) -> Mapped {
        let mut lanes = Sources::new();
        for lane in 0..cell.count {
            let first_new = Value::from_index(out.body().value_bound());
            let source = out.plain().read_slot(cell.slot(lane));
            let source = if source.value >= first_new { out.simplify_phi(source) } else { source };
            lanes.push(if cell.count > 1 { source.lane(0) } else { source });
        }
        self.join(&lanes)
    }
}
