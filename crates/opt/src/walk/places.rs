//! What promoted variables hold, and where pointers into them point.
//!
//! Each scalar or vector in a variable is a cell, made when it is first touched, so a large array
//! costs only what is used of it.

use hashbrown::HashMap;
use nacre_ir::spirv::Decoration;
use nacre_ir::{
    Block, Build, Deref, Flags, Globals, Relaxation, Scalar, Source, Type, TypeKind, ValueType, VariableData,
};

use super::values::{Cell, Mapped, ValueMap};
use crate::simplifier::{Simplifier, Sources};

/// A pointer into a promoted variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place(u32);

/// A variable, or one call's copy of a local one.
#[derive(Clone, Copy, Debug)]
struct Instance {
    number: u32,
    relaxed: bool,
    /// The block of the new body in which its call starts, if it has to start afresh there.
    start: Option<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Pointee {
    instance: Instance,
    /// How many scalars and vectors come before; none if an index was out of bounds.
    leaf: Option<u32>,
    ty: Type,
    /// The lane of `ty` that is pointed to, if not all are.
    lane: Option<Source>,
}

/// The survey promotes a variable only if each index into an array of it is a constant, and its
/// leaves can be counted in 32 bits. So a place names one leaf, and two places overlap just when
/// their instances and leaves are equal.
#[derive(Debug, Default)]
pub(super) struct Places {
    pointees: Vec<Pointee>,
    /// By instance and leaf.
    cells: HashMap<u64, Cell>,
    instances: u32,
}

/// How a relaxed variable's scalar or vector of this type may be narrowed.
fn relaxation_of(globals: &Globals, ty: Type) -> Option<Relaxation> {
    let types = globals.types();
    let scalar = if let TypeKind::Vector { element, .. } = types[ty] { element } else { ty };
    match types[scalar] {
        TypeKind::Scalar(Scalar::F32) => Some(Relaxation::Float),
        TypeKind::Scalar(Scalar::I32) => Some(Relaxation::Signed),
        TypeKind::Scalar(Scalar::U32) => Some(Relaxation::Unsigned),
        _ => None,
    }
}

/// `chosen` if `index` is `lane`, and else `otherwise`.
fn select_lane(
    out: &mut Simplifier<'_>,
    index: Source,
    lane: u8,
    chosen: Source,
    otherwise: Source,
) -> Source {
    if let Some(index) = out.body().constant_splat(index) {
        return if index == lane.into() { chosen } else { otherwise };
    }
    out.set_flags(Flags::NONE);
    let lane = out.integer(out.ty(index).bits(), lane.into());
    let matches = out.ieq(index, lane);
    out.bcsel(matches, chosen, otherwise).lane(0)
}

impl Places {
    /// Starts on a function. The instances below `shared` are left for the variables that all calls share.
    pub(super) fn reset(&mut self, shared: usize) {
        self.pointees.clear();
        self.cells.clear();
        self.cells.shrink_to(64);
        self.instances = shared as u32;
    }

    /// Whether any variable has been promoted.
    pub(super) fn have_been_made(&self) -> bool {
        !self.pointees.is_empty()
    }

    fn add(&mut self, pointee: Pointee) -> Place {
        self.pointees.push(pointee);
        Place(self.pointees.len() as u32 - 1)
    }

    #[inline]
    fn pointee(&self, place: Place) -> Pointee {
        self.pointees[place.0 as usize]
    }

    pub(super) fn ty(&self, place: Place) -> Type {
        self.pointee(place).ty
    }

    fn whole(&mut self, data: &VariableData, number: u32, start: Option<Block>) -> Place {
        let instance =
            Instance { number, relaxed: data.decorations.has(Decoration::RelaxedPrecision), start };
        self.add(Pointee { instance, leaf: Some(0), ty: data.ty, lane: None })
    }

    /// All of a variable that is the same in every function.
    pub(super) fn shared(&mut self, variable: nacre_ir::Variable, data: &VariableData) -> Place {
        debug_assert!(variable.index() < self.instances as usize);
        self.whole(data, variable.index() as u32, None)
    }

    /// All of a new copy of a local variable. With a `start`, it holds nothing from an earlier trip
    /// of a loop around that block.
    pub(super) fn local(&mut self, data: &VariableData, start: Option<Block>) -> Place {
        self.instances += 1;
        self.whole(data, self.instances, start)
    }

    /// Member or element `index` of a struct, array or matrix.
    pub(super) fn part(&mut self, globals: &Globals, place: Place, index: Option<u32>) -> Place {
        let (whole, types) = (self.pointee(place), globals.types());
        debug_assert!(whole.lane.is_none(), "a lane has no parts");
        let index = index.filter(|&index| Some(index) < types.part_count(whole.ty));
        let ty = types.part(whole.ty, index.unwrap_or(0)).unwrap_or(whole.ty);
        let before = index.map(|index| match types.members(whole.ty) {
            [] => types.leaves(ty) * u64::from(index),
            members => members[..index as usize].iter().map(|member| types.leaves(member.ty)).sum(),
        });
        let leaf = whole.leaf.zip(before).map(|(leaf, before)| leaf + before as u32);
        self.add(Pointee { leaf, ty, ..whole })
    }

    pub(super) fn step(
        &mut self,
        out: &Simplifier<'_>,
        place: Place,
        step: Deref,
        index: Option<Source>,
    ) -> Place {
        let whole = self.pointee(place);
        if let TypeKind::Vector { .. } = out.globals().types()[whole.ty] {
            return self.add(Pointee { lane: index, ..whole });
        }
        let index = match step {
            Deref::Member(member) => Some(member),
            _ => index.and_then(|index| out.body().constant_signed(index)?.try_into().ok()),
        };
        self.part(out.globals(), place, index)
    }

    fn cell(&mut self, out: &mut Simplifier<'_>, pointee: &Pointee) -> Option<(Cell, ValueType)> {
        let (ty, instance) = (out.globals().types().value_type(pointee.ty)?, pointee.instance);
        let key = u64::from(instance.number) << 32 | u64::from(pointee.leaf?);
        let cell = self.cells.entry(key).or_insert_with(|| {
            let relaxation = instance.relaxed.then(|| relaxation_of(out.globals(), pointee.ty)).flatten();
            let cell = Cell::new(out, ty, relaxation.map_or(Flags::NONE, Relaxation::flags));
            instance.start.into_iter().for_each(|start| cell.start_at(out, start));
            cell
        });
        Some((*cell, ty))
    }

    /// What a load of type `ty` gives. Out of bounds, that is undefined.
    pub(super) fn read(
        &mut self,
        out: &mut Simplifier<'_>,
        values: &mut ValueMap,
        place: Place,
        ty: ValueType,
    ) -> Mapped {
        let pointee = self.pointee(place);
        let Some((cell, whole_type)) = self.cell(out, &pointee) else {
            return Mapped::Source(out.undef(ty).into());
        };
        let whole = values.read(out, cell);
        let Some(index) = pointee.lane else { return whole };
        let pick = |so_far, lane| select_lane(out, index, lane, values.lane(whole, lane), so_far);
        Mapped::Source((1..whole_type.lanes()).fold(values.lane(whole, 0), pick))
    }

    pub(super) fn write(
        &mut self,
        out: &mut Simplifier<'_>,
        values: &mut ValueMap,
        place: Place,
        mut stored: Mapped,
    ) {
        let pointee = self.pointee(place);
        let Some((cell, ty)) = self.cell(out, &pointee) else { return };
        if let Some(index) = pointee.lane {
            let (before, scalar) = (values.read(out, cell), values.lane(stored, 0));
            let lanes: Sources = (0..ty.lanes())
                .map(|lane| select_lane(out, index, lane, scalar, values.lane(before, lane)))
                .collect();
            stored = values.join(&lanes);
        }
        values.write(out, cell, stored);
    }
}
