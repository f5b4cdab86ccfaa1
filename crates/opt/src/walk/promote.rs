//! Turns variables into SSA values.
//!
//! ```text
//! %p = member @local, 1
//! store %p, %x
//! if %c { store %p, %y }      =>      if %c { }
//! %r = load %p                        %r = phi %y, %x
//! ```
//!
//! Each scalar or vector in the variable is a cell, made when it is first touched, so a large
//! array costs only what is used of it.

use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressSpace, Build, Deref, Flags, Globals, Instruction, Intrinsic, Operation, Relaxation, Scalar,
    Source, Type, TypeKind, ValueType, Variable,
};

use super::Walk;
use super::values::{Cell, Mapped};
use crate::constants::Part;
use crate::simplifier::Sources;
use crate::survey::Fate;

/// Where a pointer into a promoted variable points.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    /// Which variable, or which call's copy of it.
    instance: u32,
    /// How many scalars and vectors come before; none if an index was out of bounds.
    leaf: Option<u32>,
    ty: Type,
    /// The lane of `ty` that it points to, if not to all.
    lane: Option<Source>,
    relaxed: bool,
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

impl Walk<'_> {
    fn add_place(&mut self, place: Place) -> Mapped {
        self.scratch.places.push(place);
        Mapped::Place(self.scratch.places.len() as u32 - 1)
    }

    pub(super) fn map_variable(&mut self, mut variable: Variable) -> Mapped {
        let data = &self.out.globals()[variable];
        let is_local = data.space == AddressSpace::Function;
        match self.survey.fate(variable) {
            Fate::Dropped => Mapped::Dropped,
            Fate::Promoted => {
                let relaxed = data.decorations.has(Decoration::RelaxedPrecision);
                self.instances += u32::from(is_local);
                let instance = if is_local { u32::MAX - self.instances } else { variable.index() as u32 };
                self.add_place(Place { instance, leaf: Some(0), ty: data.ty, lane: None, relaxed })
            }
            Fate::Kept | Fate::Constant => {
                // Each call gets locals of its own, so that later rounds can tell them apart.
                if is_local && !self.callers.is_empty() {
                    let copy = data.clone();
                    variable = self.out.globals_mut().add_variable(copy);
                }
                Mapped::Source(self.out.variable(variable).into())
            }
        }
    }

    /// Gives the promoted variables that have initializers their first values.
    pub(super) fn initialize(&mut self, variables: &[Variable]) {
        for &variable in variables {
            let data = &self.out.globals()[variable];
            if let Some(initial) = data.initializer.map(|constant| Part::whole(constant, data.ty))
                && let Mapped::Place(place) = self.map_variable(variable)
            {
                self.initialize_place(place, initial);
            }
        }
    }

    fn initialize_place(&mut self, place: u32, initial: Part) {
        if let Some(number) = initial.number(self.out.globals()) {
            let value = number.add_to(self.out.body_mut());
            return self.write_place(place, Mapped::Source(value.into()));
        }
        let ty = self.scratch.places[place as usize].ty;
        for index in 0..self.out.globals().types().part_count(ty).unwrap_or(0) {
            if let Some(part) = initial.part(self.out.globals(), index)
                && let Mapped::Place(inner) = self.place_part(place, Some(index))
            {
                self.initialize_place(inner, part);
            }
        }
    }

    /// Member or element `index` of a struct, array or matrix.
    fn place_part(&mut self, place: u32, index: Option<u32>) -> Mapped {
        let place = self.scratch.places[place as usize];
        let types = self.out.globals().types();
        let index = index.filter(|&index| Some(index) < types.part_count(place.ty));
        let ty = types.part(place.ty, index.unwrap_or(0)).unwrap_or(place.ty);
        let before = index.map(|index| match types.members(place.ty) {
            [] => types.leaves(ty) * u64::from(index),
            members => members[..index as usize].iter().map(|member| types.leaves(member.ty)).sum(),
        });
        self.add_place(Place {
            leaf: place.leaf.zip(before).map(|(leaf, before)| leaf + before as u32),
            ty,
            ..place
        })
    }

    pub(super) fn place_deref(&mut self, place: u32, step: Deref, index: Option<Source>) -> Mapped {
        let whole = self.scratch.places[place as usize];
        if let TypeKind::Vector { .. } = self.out.globals().types()[whole.ty] {
            return self.add_place(Place { lane: index, ..whole });
        }
        let index = match step {
            Deref::Member(member) => Some(member),
            _ => index.and_then(|index| self.out.body().constant_signed(index)?.try_into().ok()),
        };
        self.place_part(place, index)
    }

    fn cell(&mut self, place: &Place) -> Option<(Cell, ValueType)> {
        let ty = self.out.globals().types().value_type(place.ty)?;
        let key = u64::from(place.instance) << 32 | u64::from(place.leaf?);
        if let Some(&cell) = self.scratch.cells.get(&key) {
            return Some((cell, ty));
        }
        let relaxation = relaxation_of(self.out.globals(), place.ty).filter(|_| place.relaxed);
        let cell = self.add_cell(ty, relaxation.map_or(Flags::NONE, Relaxation::flags));
        self.scratch.cells.insert(key, cell);
        Some((cell, ty))
    }

    /// `chosen` if `index` is `lane`, and else `otherwise`.
    fn select_lane(&mut self, index: Source, lane: u8, chosen: Source, otherwise: Source) -> Source {
        if let Some(index) = self.out.body().constant_splat(index) {
            return if index == lane.into() { chosen } else { otherwise };
        }
        self.out.set_flags(Flags::NONE);
        let lane = self.out.integer(self.out.ty(index).bits(), lane.into());
        let matches = self.out.ieq(index, lane);
        self.out.bcsel(matches, chosen, otherwise).lane(0)
    }

    pub(super) fn read_place(&mut self, place: u32, ty: ValueType) -> Mapped {
        let place = self.scratch.places[place as usize];
        let Some((cell, whole_type)) = self.cell(&place) else {
            return Mapped::Source(self.out.undef(ty).into());
        };
        let whole = self.read_cell(cell);
        let Some(index) = place.lane else { return whole };
        let first = self.lane_of(whole, 0);
        let pick = |so_far, lane| self.select_lane(index, lane, self.lane_of(whole, lane), so_far);
        Mapped::Source((1..whole_type.lanes()).fold(first, pick))
    }

    pub(super) fn write_place(&mut self, place: u32, mut stored: Mapped) {
        let place = self.scratch.places[place as usize];
        let Some((cell, ty)) = self.cell(&place) else { return };
        if let Some(index) = place.lane {
            let (before, scalar) = (self.read_cell(cell), self.lane_of(stored, 0));
            let lanes: Sources = (0..ty.lanes())
                .map(|lane| self.select_lane(index, lane, scalar, self.lane_of(before, lane)))
                .collect();
            stored = self.lanes(&lanes);
        }
        self.write_cell(cell, stored);
    }

    pub(super) fn copy(&mut self, instruction: Instruction<'_>) {
        match (self.mapped(instruction.operand(0)), self.mapped(instruction.operand(1))) {
            (Mapped::Dropped, _) => {}
            (Mapped::Source(target), Mapped::Source(source)) => {
                self.out.emit(instruction.with_operands(&[target.value.into(), source.value.into()]));
            }
            (target, source) => {
                let Some((_, ty)) = self.frame.body.ty(instruction.operand(0)).pointer() else { return };
                let (target_attributes, source_attributes) = instruction.attributes.split_at(3);
                self.copy_parts(target, source, ty, [target_attributes, source_attributes], 0);
            }
        }
    }

    /// Copies leaf by leaf; the survey has seen to it that there are few.
    fn copy_parts(&mut self, target: Mapped, source: Mapped, ty: Type, attributes: [&[u32]; 2], depth: u32) {
        let types = self.out.globals().types();
        let Some(value_type) = types.value_type(ty) else {
            for index in 0..types.part_count(ty).unwrap_or(0) {
                let part = self.out.globals().types().part(ty, index).unwrap_or(ty);
                let (target, source) = (self.pointer_part(target, index), self.pointer_part(source, index));
                self.copy_parts(target, source, part, attributes, depth + 1);
            }
            return;
        };
        // A part is only as aligned as its scalars, whatever the whole was.
        let scalar_size = u32::from(value_type.bits() / 8).max(1);
        let scalar_size = if value_type.is_number() { scalar_size } else { types.alignment(ty) };
        let [stores, loads] = attributes.map(|stated| {
            [stated[0], if depth == 0 { stated[1] } else { stated[1].min(scalar_size) }, stated[2]]
        });
        let access = |intrinsic, ty| Instruction::new(Operation::Intrinsic(intrinsic), ty, &[]);
        let loaded = self.load(source, access(Intrinsic::LOAD, value_type).with_attributes(&loads));
        self.store(target, loaded, access(Intrinsic::STORE, ValueType::Void).with_attributes(&stores));
    }

    fn pointer_part(&mut self, pointer: Mapped, index: u32) -> Mapped {
        match pointer {
            Mapped::Place(place) => self.place_part(place, Some(index)),
            Mapped::Source(pointer) => {
                self.out.set_flags(self.out.body().flags(pointer.value) & Flags::NON_UNIFORM);
                Mapped::Source(self.out.part(pointer.value, index).into())
            }
            other => other,
        }
    }
}
