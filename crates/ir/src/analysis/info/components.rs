//! Which components of each location the code uses, and how many clip and cull distances.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use nacre_spirv::{BuiltIn, Decoration};

use super::{Interface, Varying};
use crate::attribute::{BUILT_IN, CLIPS, COMPONENT, LOCATION, MERGED};
use crate::{AddressSpace, Body, EntryPoint, Intrinsic, Module, Operation, Stage, Value};

/// What the code uses of one location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InterfaceSlot {
    /// The location.
    pub location: u32,
    /// A bit for each of its four 32-bit components that is used.
    pub mask: u8,
    /// Whether there is one for a whole patch.
    pub patch: bool,
    /// Whether there is one for each primitive of a mesh.
    pub per_primitive: bool,
    /// Whether it is declared not to be interpolated.
    pub flat: bool,
    /// The stream of a geometry shader's output.
    pub stream: u32,
}

impl Varying {
    /// Whether there is one for a whole patch.
    pub fn is_patch(&self) -> bool {
        self.decorations.has(Decoration::Patch)
            || matches!(self.built_in(), Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner))
    }

    /// Whether there is one for each primitive of a mesh.
    pub fn is_per_primitive(&self) -> bool {
        use BuiltIn as It;
        self.decorations.has(Decoration::PerPrimitiveEXT)
            || matches!(
                self.built_in(),
                Some(
                    It::PrimitivePointIndicesEXT
                        | It::PrimitiveLineIndicesEXT
                        | It::PrimitiveTriangleIndicesEXT
                )
            )
    }

    /// Whether it is declared not to be interpolated.
    pub fn is_flat(&self) -> bool {
        self.decorations.has(Decoration::Flat)
    }

    /// Its stream, if it is a geometry shader's output, and otherwise 0.
    pub fn stream(&self) -> u32 {
        self.decorations.get(Decoration::Stream).unwrap_or(0)
    }

    /// The location and component of each 32-bit word of each of its lanes, with the lane.
    pub fn components(&self) -> impl Iterator<Item = (u32, u32, u8)> + use<> {
        let (width, first, count) =
            (self.lane_width(), self.component, u32::from(self.lanes) * self.lane_width());
        self.location.into_iter().flat_map(move |location| {
            (0..count).map(move |word| {
                (
                    location.saturating_add(first.saturating_add(word) / 4),
                    first.wrapping_add(word) % 4,
                    (word / width) as u8,
                )
            })
        })
    }
}

struct Counter<'a> {
    varyings: &'a [Varying],
    /// The position of the varying at each location and component, of a patch or not: both may have the same numbers.
    declared: BTreeMap<(u32, u32, bool), usize>,
    slots: BTreeMap<(u32, bool), InterfaceSlot>,
    /// The runs of varyings that have been added whole.
    seen: HashSet<(usize, usize)>,
    /// Whether the clip distances are used, and the cull distances.
    distances: [bool; 2],
}

impl Counter<'_> {
    fn add_component(&mut self, location: u32, component: u32, patch: bool) {
        let slot = self.slots.entry((location, patch)).or_insert(InterfaceSlot {
            location,
            patch,
            ..InterfaceSlot::default()
        });
        slot.mask |= 1 << component;
        if let Some(varying) =
            self.declared.get(&(location, component, patch)).map(|&index| &self.varyings[index])
        {
            slot.per_primitive = varying.is_per_primitive();
            (slot.flat, slot.stream) = (varying.is_flat(), varying.stream());
        }
    }

    fn add_built_in(&mut self, built_in: Option<BuiltIn>) {
        self.distances[0] |= built_in == Some(BuiltIn::ClipDistance);
        self.distances[1] |= built_in == Some(BuiltIn::CullDistance);
    }

    fn add_varyings(&mut self, range: std::ops::Range<usize>, lanes: u16) {
        if range.len() > 1 && !self.seen.insert((range.start, range.end)) {
            return;
        }
        let lanes = if range.len() > 1 { u16::MAX } else { lanes };
        for varying in &self.varyings[range] {
            self.add_built_in(varying.built_in());
            for (location, component, _) in varying.components().filter(|it| lanes >> it.2 & 1 == 1) {
                self.add_component(location, component, varying.is_patch());
            }
        }
    }

    /// Adds a lowered access, whose operand `slot` counts locations or elements, to the `lanes` of `moved`.
    fn add_lowered(&mut self, body: &Body, access: Value, slot: usize, moved: Value, lanes: u16) {
        let (instruction, ty) = (body.instruction(access), body.ty(moved));
        let has_vertex = instruction.operands.len() > slot + 1;
        let slot = body.constant_splat(instruction.operand(slot)).map(|slot| slot as u32);
        let Some(location) = instruction.find_attribute(LOCATION) else {
            if instruction.find_attribute(MERGED) != Some(true) {
                return self.add_built_in(Some(instruction.attribute(BUILT_IN)));
            }
            let clips = instruction.attribute(CLIPS);
            self.distances[0] |= clips > 0;
            self.distances[1] |= slot.is_none_or(|first| first.saturating_add(ty.lanes().into()) > clips);
            return;
        };
        let (width, first) = (u32::from(ty.bits().div_ceil(32)), instruction.attribute(COMPONENT));
        let start = location.saturating_add(slot.unwrap_or(0));
        let patch = !has_vertex && self.declared.contains_key(&(start, first, true));
        if let (None, Some(&index)) = (slot, self.declared.get(&(location, first, patch))) {
            let variable = self.varyings[index].variable.index();
            let end = self.varyings.partition_point(|it| it.variable.index() <= variable);
            let start = self.varyings.partition_point(|it| it.variable.index() < variable);
            return self.add_varyings(start..end, u16::MAX);
        }
        for word in (0..u32::from(ty.lanes()) * width).filter(|word| lanes >> (word / width) & 1 == 1) {
            let component = first.saturating_add(word);
            self.add_component(start.saturating_add(component / 4), component % 4, patch);
        }
    }
}

/// Completes `interface` with what an entry point does to `space`: what it `writes`, or else what it reads.
pub(super) fn complete(
    interface: &mut Interface,
    module: &Module,
    entry: &EntryPoint,
    varyings: &[Varying],
    (space, writes): (AddressSpace, bool),
) {
    use Intrinsic as I;
    if matches!(entry.stage, Stage::Compute | Stage::Kernel) {
        return;
    }
    let places = varyings
        .iter()
        .enumerate()
        .flat_map(|(index, it)| it.components().map(move |at| ((at.0, at.1, it.is_patch()), index)));
    let mut counter = Counter {
        varyings,
        declared: places.collect(),
        slots: BTreeMap::new(),
        seen: HashSet::new(),
        distances: [false; 2],
    };
    let lowered: &[Intrinsic] = match (space, writes) {
        (AddressSpace::Input, _) => &[I::LOAD_INPUT, I::LOAD_INTERPOLATED_INPUT, I::LOAD_BUILT_IN_INPUT],
        (_, false) => &[I::LOAD_OUTPUT, I::LOAD_BUILT_IN_OUTPUT],
        (_, true) => &[I::STORE_OUTPUT, I::STORE_BUILT_IN_OUTPUT],
    };
    for body in module.bodies_of(entry) {
        let (places, used) =
            (module.globals().varying_places(body, varyings), std::cell::LazyCell::new(|| body.lanes_used()));
        for value in body.values().filter(|&value| places[value].is_none()) {
            let instruction = body.instruction(value);
            let intrinsic = if let Operation::Intrinsic(intrinsic) = instruction.operation {
                Some(intrinsic)
            } else {
                None
            };
            if intrinsic.is_some_and(|it| lowered.contains(&it)) {
                let (moved, lanes) =
                    if writes { (instruction.operand(0), u16::MAX) } else { (value, used[value]) };
                counter.add_lowered(body, value, writes.into(), moved, lanes);
            }
            for (index, place) in instruction
                .operands
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, places[it.value].as_ref()?)))
            {
                let is_touched = match intrinsic {
                    Some(I::STORE | I::COPY) => writes == (index == 0),
                    Some(I::LOAD) => !writes,
                    _ => true,
                };
                let lanes = match place.lane {
                    Some(lane) => 1 << lane,
                    None if place.is_exact && intrinsic.is_some() && instruction.ty.is_number() => {
                        used[value]
                    }
                    None => u16::MAX,
                };
                if is_touched {
                    counter.add_varyings(place.varyings.clone(), lanes);
                }
            }
        }
    }
    for (index, _) in varyings
        .iter()
        .enumerate()
        .filter(|(_, it)| writes && module.globals()[it.variable].initializer.is_some())
    {
        counter.add_varyings(index..index + 1, u16::MAX);
    }
    let count = |built_in| {
        varyings.iter().filter(|it| it.built_in() == Some(built_in)).map(|it| u32::from(it.lanes)).sum()
    };
    let [clips, culls] = counter.distances;
    interface.clip_distances = if clips { count(BuiltIn::ClipDistance) } else { 0 };
    interface.cull_distances = if culls { count(BuiltIn::CullDistance) } else { 0 };
    interface.slots = counter.slots.into_values().collect();
}
