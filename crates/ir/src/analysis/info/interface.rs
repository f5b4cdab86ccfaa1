//! Which locations and built-ins a pointer into an input or an output reaches.

use std::ops::Range;

use nacre_spirv::BuiltIn;

use super::InterfaceSlot;
use crate::{SideTable, Stage, Type, TypeKind, Types, VariableData};

/// Some of a stage's inputs or outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    locations: Vec<Range<u32>>,
    built_ins: Vec<BuiltIn>,
    pub(super) slots: Vec<InterfaceSlot>,
    pub(super) clip_distances: u32,
    pub(super) cull_distances: u32,
}

impl Interface {
    /// The locations, as sorted ranges that do not touch.
    pub fn locations(&self) -> &[Range<u32>] {
        &self.locations
    }

    /// Whether `location` is among them.
    pub fn has_location(&self, location: u32) -> bool {
        self.locations.iter().any(|range| range.contains(&location))
    }

    /// The components and marks of each location of which a lane is used, in order. A lane of a load that no
    /// instruction reads is not. Past the limit of [`Module::varyings`](crate::Module::varyings), only lowered
    /// accesses count.
    pub fn slots(&self) -> &[InterfaceSlot] {
        &self.slots
    }

    /// How many clip distances are declared, if any of them is among these, and otherwise 0.
    pub fn clip_distances(&self) -> u32 {
        self.clip_distances
    }

    /// The same for the cull distances.
    pub fn cull_distances(&self) -> u32 {
        self.cull_distances
    }

    /// The built-ins, in the order of their numbers.
    pub fn built_ins(&self) -> &[BuiltIn] {
        &self.built_ins
    }

    /// Whether `built_in` is among them.
    pub fn has_built_in(&self, built_in: BuiltIn) -> bool {
        self.built_ins.contains(&built_in)
    }

    pub(super) fn add_locations(&mut self, start: u32, count: u32) {
        self.locations.extend((count > 0).then(|| start..start.saturating_add(count)));
    }

    pub(super) fn add_built_in(&mut self, built_in: BuiltIn) {
        self.built_ins.push(built_in);
    }

    pub(super) fn finish(&mut self) {
        self.built_ins.sort_unstable();
        self.built_ins.dedup();
        self.locations.sort_unstable_by_key(|range| range.start);
        self.locations.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
    }
}

/// A part of an input or an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    BuiltIn(BuiltIn),
    /// An array of this, with an element for each vertex or primitive, all at the same locations.
    Arrayed(Type, Option<u32>),
    /// A value of this type, from this location on unless only its members have theirs.
    Exactly(Type, Option<u32>),
    /// Something within such a value.
    Within(Type, Option<u32>),
}

/// Where a member is: at a stated location if there is one before it, and so many locations on.
type MemberPlace = (Option<u32>, u32);

/// How many locations each type takes, and where its members are.
pub(super) struct Layouts<'a> {
    types: &'a Types,
    counts: SideTable<Type, u32>,
    members: SideTable<Type, Vec<MemberPlace>>,
}

/// How many locations a scalar or vector takes.
pub(super) fn locations_of(bits: u8, lanes: u8, component: u32) -> u32 {
    (u32::from(lanes) * if bits == 64 { 2 } else { 1 }).saturating_add(component).div_ceil(4).max(1)
}

impl<'a> Layouts<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        let (mut counts, mut members) = (SideTable::<Type, u32>::new(), SideTable::<Type, _>::new());
        for (ty, kind) in types.iter() {
            let (mut places, mut next, mut total) = (Vec::new(), (None, 0u32), 0u32);
            for member in types.members(ty) {
                let place = member.decorations.location().map_or(next, |stated| (Some(stated), 0));
                let count = counts[member.ty];
                (next, total) = ((place.0, place.1.saturating_add(count)), total.saturating_add(count));
                places.push(place);
            }
            counts.push(match (kind, types.element(ty), types.value_type(ty)) {
                (TypeKind::Struct(_), ..) => total,
                (_, _, Some(value)) => locations_of(value.bits(), value.lanes(), 0),
                (_, Some(element), _) => counts[element].saturating_mul(types.part_count(ty).unwrap_or(1)),
                _ => 1,
            });
            members.push(places);
        }
        Self { types, counts, members }
    }

    /// The whole of a variable.
    pub(super) fn variable(&self, data: &VariableData, stage: Stage) -> Part {
        let marks = &data.decorations;
        if let Some(built_in) = marks.built_in() {
            return Part::BuiltIn(built_in);
        }
        match self.types[data.ty] {
            TypeKind::Array { element, .. } if data.is_arrayed(self.types, stage) => {
                Part::Arrayed(element, marks.location())
            }
            _ => Part::Exactly(data.ty, marks.location()),
        }
    }

    /// A member or an element of `part`, by an index that may not be known.
    pub(super) fn step(&self, part: Part, index: Option<u64>) -> Part {
        let (ty, location) = match part {
            Part::Arrayed(element, location) => return Part::Exactly(element, location),
            Part::Exactly(ty, location) => (ty, location),
            Part::BuiltIn(_) | Part::Within(..) => return part,
        };
        let count = self.types.part_count(ty).unwrap_or(0);
        let Some(index) = index.filter(|&index| index < count.into()).map(|index| index as u32) else {
            return Part::Within(ty, location);
        };
        let after = |start: Option<u32>, offset: u32| start.map(|start| start.saturating_add(offset));
        if let Some(member) = self.types.members(ty).get(index as usize) {
            let (stated, offset) = self.members[ty][index as usize];
            let by_location = Part::Exactly(member.ty, after(stated.or(location), offset));
            return member.decorations.built_in().map_or(by_location, Part::BuiltIn);
        }
        let Some(element) = self.types.element(ty) else { return part };
        let offset = match self.types.value_type(ty) {
            Some(vector) => locations_of(vector.bits(), index as u8 + 1, 0) - 1,
            None => self.counts[element].saturating_mul(index),
        };
        Part::Exactly(element, after(location, offset))
    }

    /// Adds all that `part` covers.
    pub(super) fn add(&self, part: Part, interface: &mut Interface) {
        let (ty, location) = match part {
            Part::BuiltIn(built_in) => return interface.add_built_in(built_in),
            Part::Arrayed(ty, location) | Part::Exactly(ty, location) | Part::Within(ty, location) => {
                (ty, location)
            }
        };
        // Only the members of a block, which may be in an array, have locations and built-ins.
        let (block, copies) = super::innermost(self.types, ty);
        let (members, places) = (self.types.members(block), &self.members[block]);
        let is_plain = places.iter().all(|place| place.0.is_none());
        if let Some(start) = location.filter(|_| is_plain) {
            return interface.add_locations(start, self.counts[ty]);
        }
        let repeated = self.counts[block].saturating_mul(copies.unwrap_or(1).saturating_sub(1));
        for (member, &(stated, offset)) in members.iter().zip(places) {
            if let Some(built_in) = member.decorations.built_in() {
                interface.add_built_in(built_in);
            } else if let Some(start) = stated.or(location) {
                interface.add_locations(
                    start.saturating_add(offset),
                    self.counts[member.ty].saturating_add(repeated),
                );
            }
        }
    }
}
