//! The walk that finds what the code of an entry point touches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hashbrown::HashSet;
use nacre_spirv::BuiltIn;

use super::ResourceKind;
use super::interface::{Interface, Layouts, Part, locations_of};
use crate::attribute::{BUILT_IN, COMPONENT, LOCATION, READS, STREAM, WRITES};
use crate::text::syntax;
use crate::{
    AddressSpace, Body, Deref, Effects, EntryPoint, Globals, Instruction, Intrinsic, Module, Operation,
    Stage, TextureKind, ValueType, Variable, VariableData,
};

#[derive(Clone, Copy, Default)]
pub(super) struct VariableUse {
    /// How many functions mention it.
    pub(super) instances: usize,
    pub(super) is_read: bool,
    pub(super) is_written: bool,
}

#[derive(Default)]
pub(super) struct Usage {
    /// Those that it mentions. A module may have far more, for other entry points.
    pub(super) variables: BTreeMap<Variable, VariableUse>,
    pub(super) inputs: Interface,
    pub(super) outputs: Interface,
    pub(super) outputs_read: Interface,
    pub(super) streams: BTreeSet<u32>,
    pub(super) writes_memory: bool,
    pub(super) has_control_barrier: bool,
    pub(super) has_derivatives: bool,
    pub(super) has_subgroup_operations: bool,
    pub(super) discards: bool,
    pub(super) demotes: bool,
    pub(super) interpolates_at_own_sample: bool,
    pub(super) reads_tile: bool,
}

/// What a pointer, a handle or a descriptor leads to. The part matters for inputs and outputs.
type Origin = (Variable, Part);

struct Walk<'a> {
    globals: &'a Globals,
    layouts: Layouts<'a>,
    usage: Usage,
    stage: Stage,
    /// The locations that the inputs, and the outputs, are declared at: a range for each variable.
    declared: [Vec<Range<u32>>; 2],
    /// The parts of inputs and outputs that have been added, and whether as written.
    seen: HashSet<(Origin, bool)>,
}

impl Usage {
    /// The variables that its code mentions, in the module's order.
    pub(super) fn used<'a>(
        &self,
        globals: &'a Globals,
    ) -> impl Iterator<Item = (Variable, &'a VariableData)> {
        self.variables
            .iter()
            .filter(|it| it.1.instances > 0)
            .map(|(&variable, _)| (variable, &globals[variable]))
    }

    /// Only the variables that are resources, with all else left empty.
    pub(super) fn of_resources(module: &Module, entry: &EntryPoint) -> Self {
        let (globals, functions) = (module.globals(), module.functions());
        let mut walk = Walk::new(globals, entry.stage, &[]);
        for body in
            functions.reached_from(entry.function).into_iter().filter_map(|it| functions[it].body.as_ref())
        {
            walk.variables(body, |variable| ResourceKind::of(globals, variable).is_some());
        }
        walk.usage
    }

    pub(super) fn of(module: &Module, entry: &EntryPoint) -> Self {
        let (globals, functions) = (module.globals(), module.functions());
        let mut walk = Walk::new(globals, entry.stage, &entry.interface);
        for function in functions.reached_from(entry.function) {
            match &functions[function].body {
                Some(body) => {
                    walk.variables(body, |_| true);
                    for value in body.values_with(|it| !it.floats() && !matches!(it, Operation::Alu(_))) {
                        walk.note(body, &body.instruction(value));
                    }
                }
                None => walk.usage.writes_memory = true,
            }
        }
        for &variable in &entry.interface {
            if globals[variable].initializer.is_some() {
                walk.touch(
                    (variable, walk.whole(variable)),
                    false,
                    globals[variable].space == AddressSpace::Output,
                );
            }
        }
        let mut usage = walk.usage;
        [&mut usage.inputs, &mut usage.outputs, &mut usage.outputs_read]
            .into_iter()
            .for_each(Interface::finish);
        usage
    }
}

impl<'a> Walk<'a> {
    fn new(globals: &'a Globals, stage: Stage, interface: &[Variable]) -> Self {
        let layouts = Layouts::new(globals.types());
        let mut declared = [Vec::new(), Vec::new()];
        for &variable in interface {
            let (data, mut interface) = (&globals[variable], Interface::default());
            if matches!(data.space, AddressSpace::Input | AddressSpace::Output) {
                layouts.add(layouts.variable(data, stage), &mut interface);
                declared[usize::from(data.space == AddressSpace::Output)]
                    .extend_from_slice(interface.locations());
            }
        }
        Self { globals, layouts, usage: Usage::default(), stage, declared, seen: HashSet::new() }
    }

    fn whole(&self, variable: Variable) -> Part {
        self.layouts.variable(&self.globals[variable], self.stage)
    }

    /// Notes how `body` uses the wanted variables.
    fn variables(&mut self, body: &Body, is_wanted: impl Fn(Variable) -> bool) {
        let mut origins = body.value_table::<Option<Origin>>(None);
        for (variable, pointer) in body.variables().filter(|&(variable, _)| is_wanted(variable)) {
            self.usage.variables.entry(variable).or_default().instances += 1;
            origins[pointer] = Some((variable, self.whole(variable)));
        }
        for block in body.blocks() {
            for value in
                body.instructions(block).filter(|&it| !matches!(body.operation(it), Operation::Alu(_)))
            {
                if let Some(first) = body.operands(value).first().and_then(|operand| origins[operand.value]) {
                    origins[value] = self.derive(body, &body.instruction(value), first);
                }
            }
        }
        // Only now, since a phi may read what comes after it.
        for value in body.values_with(|it| !it.floats()) {
            let derived = usize::from(origins[value].is_some());
            for (index, operand) in body.operands(value).iter().enumerate().skip(derived) {
                if let Some(origin) = origins[operand.value] {
                    let (reads, writes) = access(&body.instruction(value), index);
                    self.touch(origin, reads, writes);
                }
            }
        }
        for returned in body.blocks().filter_map(|block| origins[body.block_operand(block)?]) {
            self.touch(returned, true, true);
        }
    }

    /// What the result leads to, if the instruction only refines its first operand.
    fn derive(&self, body: &Body, instruction: &Instruction<'_>, (variable, part): Origin) -> Option<Origin> {
        let part = match instruction.operation {
            Operation::Deref(Deref::Member(index)) => self.layouts.step(part, Some(index.into())),
            Operation::Deref(Deref::Element) => {
                self.layouts.step(part, body.constant_splat(instruction.operand(1)))
            }
            Operation::Deref(_) => match self.whole(variable) {
                Part::Arrayed(ty, location) | Part::Exactly(ty, location) => Part::Within(ty, location),
                whole => whole,
            },
            Operation::Intrinsic(Intrinsic::LOAD)
                if self.globals[variable].space == AddressSpace::Resource
                    && matches!(instruction.ty, ValueType::Opaque(_)) =>
            {
                part
            }
            Operation::Intrinsic(
                Intrinsic::COMBINE
                | Intrinsic::IMAGE_OF
                | Intrinsic::TEXEL_POINTER
                | Intrinsic::BUFFER_POINTER
                | Intrinsic::BUFFER_DESCRIPTOR
                | Intrinsic::BUFFER_START,
            ) => part,
            _ => return None,
        };
        Some((variable, part))
    }

    fn touch(&mut self, origin: Origin, reads: bool, writes: bool) {
        let usage = &mut self.usage;
        let variable = usage.variables.entry(origin.0).or_default();
        (variable.is_read, variable.is_written) = (variable.is_read | reads, variable.is_written | writes);
        let (read, written) = match self.globals[origin.0].space {
            AddressSpace::Input => (Some(&mut usage.inputs), None),
            AddressSpace::Output => (Some(&mut usage.outputs_read), Some(&mut usage.outputs)),
            _ => (None, None),
        };
        for (interface, is_write) in [(read.filter(|_| reads), false), (written.filter(|_| writes), true)] {
            if let Some(interface) = interface.filter(|_| self.seen.insert((origin, is_write))) {
                self.layouts.add(origin.1, interface);
            }
        }
    }

    /// Notes what an instruction does that no variable tells.
    fn note(&mut self, body: &Body, instruction: &Instruction<'_>) {
        use Intrinsic as I;
        let usage = &mut self.usage;
        let effects =
            syntax::info(self.globals, instruction.operation).map_or(Effects::NONE, |info| info.effects());
        let intrinsic = match instruction.operation {
            Operation::Intrinsic(intrinsic) => intrinsic,
            Operation::Texture(texture) => {
                usage.has_derivatives |= texture.has_implicit_derivatives();
                usage.writes_memory |= texture.kind() == TextureKind::Write;
                return;
            }
            _ => {
                usage.writes_memory |= effects.contains(Effects::WRITES);
                usage.discards |= effects.contains(Effects::TERMINATES);
                return;
            }
        };

        match intrinsic {
            I::KILL | I::TERMINATE => usage.discards = true,
            I::DEMOTE => (usage.discards, usage.demotes) = (true, true),
            I::CONTROL_BARRIER => usage.has_control_barrier = true,
            I::DDX | I::DDY | I::DDX_FINE | I::DDY_FINE | I::DDX_COARSE | I::DDY_COARSE => {
                usage.has_derivatives = true
            }
            I::INTERPOLATE_AT_OFFSET | I::BARYCENTRIC_AT_OFFSET => usage.has_derivatives = true,
            I::EMIT_VERTEX => _ = usage.streams.insert(instruction.attribute(STREAM)),
            I::BARYCENTRIC_SAMPLE => usage.interpolates_at_own_sample = true,
            I::READ_TILE_COLOR | I::READ_TILE_DEPTH | I::READ_TILE_STENCIL => usage.reads_tile = true,
            I::IS_HELPER => usage.inputs.add_built_in(BuiltIn::HelperInvocation),
            I::LOAD_SYSTEM_VALUE | I::LOAD_BUILT_IN_INPUT => {
                usage.inputs.add_built_in(instruction.attribute(BUILT_IN))
            }
            I::LOAD_BUILT_IN_OUTPUT => usage.outputs_read.add_built_in(instruction.attribute(BUILT_IN)),
            I::STORE_BUILT_IN_OUTPUT => usage.outputs.add_built_in(instruction.attribute(BUILT_IN)),
            I::WRITE_PACKED_INDICES => usage.outputs.add_built_in(BuiltIn::PrimitiveIndicesNV),
            I::LOAD_INPUT | I::LOAD_INTERPOLATED_INPUT | I::LOAD_OUTPUT | I::STORE_OUTPUT => {
                self.by_location(body, intrinsic, instruction);
            }
            I::STORE_BUFFER | I::ATOMIC_BUFFER | I::COMPARE_EXCHANGE_BUFFER => usage.writes_memory = true,
            I::STORE_BASED | I::ATOMIC_BASED | I::COMPARE_EXCHANGE_BASED => usage.writes_memory = true,
            I::STORE_BOUNDED | I::ATOMIC_BOUNDED | I::COMPARE_EXCHANGE_BOUNDED => usage.writes_memory = true,
            I::ATOMIC_IMAGE | I::COMPARE_EXCHANGE_IMAGE => usage.writes_memory = true,
            I::WORKGROUP_FROM_BASE => usage.inputs.add_built_in(BuiltIn::WorkgroupId),
            I::STORE_GLOBAL | I::ATOMIC_GLOBAL | I::COMPARE_EXCHANGE_GLOBAL => usage.writes_memory = true,
            _ => {
                let target = instruction.operands.first().and_then(|first| body.ty(first.value).pointer());
                usage.has_subgroup_operations |= effects == Effects::CONVERGENT;
                usage.writes_memory |= target.is_some_and(|(space, _)| is_external(space))
                    && effects.contains(Effects::WRITES)
                    && access(instruction, 0).1;
            }
        }
    }

    fn by_location(&mut self, body: &Body, intrinsic: Intrinsic, instruction: &Instruction<'_>) {
        let (location, component) = (instruction.attribute(LOCATION), instruction.attribute(COMPONENT));
        let (interface, declared, ty, slot) = match intrinsic {
            Intrinsic::STORE_OUTPUT => {
                (&mut self.usage.outputs, &self.declared[1], body.ty(instruction.operand(0)), 1)
            }
            Intrinsic::LOAD_OUTPUT => (&mut self.usage.outputs_read, &self.declared[1], instruction.ty, 0),
            _ => (&mut self.usage.inputs, &self.declared[0], instruction.ty, 0),
        };
        match body.constant_splat(instruction.operand(slot)) {
            Some(slot) => {
                let count = locations_of(ty.bits(), ty.lanes(), component);
                interface.add_locations(location.saturating_add(slot as u32), count);
            }
            None => {
                let ends = declared.iter().filter(|range| range.contains(&location)).map(|range| range.end);
                interface.add_locations(location, ends.max().unwrap_or(u32::MAX) - location);
            }
        }
    }
}

/// Whether an instruction may read, and write, what operand `index` leads to.
fn access(instruction: &Instruction<'_>, index: usize) -> (bool, bool) {
    use Intrinsic as I;
    let (read, write, both) = ((true, false), (false, true), (true, true));
    match instruction.operation {
        Operation::Texture(texture) if texture.kind() == TextureKind::Write => write,
        Operation::Texture(_) => read,
        Operation::Intrinsic(I::COPY | I::COPY_BYTES | I::ASYNC_COPY) if index == 1 => read,
        Operation::Intrinsic(
            I::STORE
            | I::ATOMIC_STORE
            | I::COPY
            | I::COPY_BYTES
            | I::STORE_OFFSET
            | I::STORE_BUFFER
            | I::MATRIX_STORE,
        ) if index == 0 => write,
        Operation::Intrinsic(I::ATOMIC_LOAD) => read,
        Operation::Intrinsic(I::DECLARE_RESOURCE) => {
            (instruction.attribute(READS), instruction.attribute(WRITES))
        }
        // What these give can be used for anything.
        Operation::Intrinsic(I::SELECT | I::ADDRESS_OF | I::BUFFER_ADDRESS | I::BROADCAST_FIRST) => both,
        Operation::Intrinsic(intrinsic) if !intrinsic.info().effects().contains(Effects::WRITES) => read,
        _ => both,
    }
}

/// Whether the application can see what is written there.
fn is_external(space: AddressSpace) -> bool {
    use AddressSpace::*;
    matches!(space, Storage | Physical | Global | Generic | Image | AtomicCounter)
}
