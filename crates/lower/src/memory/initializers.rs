//! Turns the initializers of private, output and workgroup variables into stores at the start of
//! each entry point.
//!
//! ```text
//! var @x: private u32 = 7          var @x: private u32
//! fn @main() {               =>    fn @main() {
//!                                      store @x, 7
//! ```
//!
//! Memory that invocations share is followed by a barrier. A mesh shader's outputs do not exist until
//! `set_mesh_outputs` says how many there are, so they are stored after that, and only below its counts.

use nacre_ir::attribute::{Attributes, BUILT_IN, EXECUTION, MEMORY, SEMANTICS};
use nacre_ir::spirv::{BuiltIn, Capability, Decoration, MemorySemantics, Scope};
use nacre_ir::{
    AddressSpace, Body, Build, Builder, ConstantData, Edit, EntryPoint, Function, Globals, Instruction,
    Intrinsic, Module, Operation, PassError, Rebuild, Rebuilder, Source, Stage, TypeKind, Value, ValueType,
    Variable,
};

use super::copies::MOST_UNROLLED;
use crate::common::{Budget, count_up, unsupported};

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let is_lowered = |module: &Module, variable: Variable| {
        let data = &module.globals()[variable];
        data.initializer.is_some()
            && matches!(data.space, AddressSpace::Private | AddressSpace::Output | AddressSpace::Workgroup)
    };
    let all: Vec<Variable> = module
        .globals()
        .variables()
        .map(|it| it.0)
        .filter(|&variable| is_lowered(module, variable))
        .collect();
    if all.is_empty() || module.entry_points().is_empty() {
        return Ok(false);
    }
    let mut bodies = Vec::new();
    for entry in module.entry_points().to_vec() {
        let reached = module.functions().reached_from(entry.function);
        let used =
            reached.iter().filter_map(|&it| module.functions()[it].body.as_ref()).flat_map(Body::variables);
        let outputs =
            entry.interface.iter().copied().filter(|&it| module.globals()[it].space == AddressSpace::Output);
        let mut variables: Vec<Variable> =
            used.map(|it| it.0).chain(outputs).filter(|&variable| is_lowered(module, variable)).collect();
        variables.sort_unstable_by_key(|variable| variable.index());
        variables.dedup();
        let mut counted = Vec::new();
        if counts_outputs(module, &entry, &reached) {
            (counted, variables) =
                variables.into_iter().partition(|&it| module.globals()[it].space == AddressSpace::Output);
        }
        if !counted.is_empty() && reached[1..].iter().any(|&function| sets_counts(module, function)) {
            return unsupported(
                "an initialized output of a mesh shader whose counts are set in another function",
            );
        }
        if !sets_counts(module, entry.function) {
            counted.clear();
        }
        let (globals, functions) = module.parts_mut();
        if let (Some(old), false) =
            (&functions[entry.function].body, variables.is_empty() && counted.is_empty())
        {
            let mut prologue = Prologue { entry: &entry, variables, counted, budget: Budget::new() };
            bodies.push((entry.function, Rebuilder::new(globals, old).run(&mut prologue)?));
        }
    }
    for (function, body) in bodies {
        module.functions_mut()[function].body = Some(body);
    }
    all.into_iter().for_each(|variable| module.globals_mut()[variable].initializer = None);
    Ok(true)
}

fn sets_counts(module: &Module, function: Function) -> bool {
    let sets = |body: &Body| {
        body.values().any(|it| body.operation(it) == Operation::Intrinsic(Intrinsic::SET_MESH_OUTPUTS))
    };
    module.functions()[function].body.as_ref().is_some_and(sets)
}

/// Whether `entry` has only the outputs that it asks for. NV's mesh shaders have all from the start.
fn counts_outputs(module: &Module, entry: &EntryPoint, reached: &[Function]) -> bool {
    entry.stage == Stage::Mesh
        && (!module.header().capabilities.contains(&Capability::MeshShadingNV)
            || reached.iter().any(|&function| sets_counts(module, function)))
}

/// Whether an output of a mesh shader has an element for each primitive, and not for each vertex.
fn is_per_primitive(globals: &Globals, variable: Variable) -> bool {
    let (data, types) = (&globals[variable], globals.types());
    let members = types.element(data.ty).map_or(&[][..], |element| types.members(element));
    members.iter().map(|member| &member.decorations).chain([&data.decorations]).any(|marks| {
        use BuiltIn as B;
        marks.has(Decoration::PerPrimitiveEXT)
            || matches!(
                marks.built_in(),
                Some(
                    B::PrimitivePointIndicesEXT | B::PrimitiveLineIndicesEXT | B::PrimitiveTriangleIndicesEXT
                )
            )
    })
}

struct Prologue<'a> {
    entry: &'a EntryPoint,
    /// What is stored first of all.
    variables: Vec<Variable>,
    /// The outputs that are stored after `set_mesh_outputs`.
    counted: Vec<Variable>,
    budget: Budget,
}

impl Rebuild for Prologue<'_> {
    type Error = PassError;

    fn start(&mut self, rebuilder: &mut Rebuilder<'_>) -> Result<(), PassError> {
        let (builder, mut shared) = (rebuilder.builder(), 0);
        for &variable in &self.variables {
            let (pointer, constant) = (builder.variable(variable), initializer(builder.globals(), variable));
            match builder.globals()[variable].space {
                AddressSpace::Workgroup => {
                    shared |= MemorySemantics::WorkgroupMemory.0;
                    share_out(builder, self.entry, pointer, &constant, &mut self.budget)?;
                    continue;
                }
                AddressSpace::Output
                    if matches!(self.entry.stage, Stage::TessellationControl | Stage::Mesh) =>
                {
                    shared |= MemorySemantics::OutputMemory.0;
                }
                _ => {}
            }
            store(builder, pointer, &constant, &mut self.budget)?;
        }
        if shared != 0 {
            wait_for_workgroup(builder, shared);
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        _: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        if instruction.operation != Operation::Intrinsic(Intrinsic::SET_MESH_OUTPUTS)
            || self.counted.is_empty()
        {
            return Ok(Edit::Keep);
        }
        let builder = rebuilder.builder();
        builder.emit(instruction);
        // The counts that hold are those of the first invocation, so only that one knows them.
        open_if_first(builder);
        for &variable in &self.counted {
            let count = instruction.operands[usize::from(is_per_primitive(builder.globals(), variable))];
            store_below(builder, variable, count, &mut self.budget)?;
        }
        builder.close();
        wait_for_workgroup(builder, MemorySemantics::OutputMemory.0);
        Ok(Edit::Remove)
    }
}

fn initializer(globals: &Globals, variable: Variable) -> ConstantData {
    globals[variable].initializer.map_or(ConstantData::Undef, |constant| globals[constant].clone())
}

/// Makes the stores to `storage`, some bits of a [`MemorySemantics`], visible to the whole workgroup.
fn wait_for_workgroup(builder: &mut Builder<'_>, storage: u32) {
    let attributes = (Attributes::new(Intrinsic::CONTROL_BARRIER).with(EXECUTION, Scope::Workgroup))
        .with(MEMORY, Scope::Workgroup)
        .with(SEMANTICS, MemorySemantics(storage | MemorySemantics::AcquireRelease.0));
    builder.intrinsic(Intrinsic::CONTROL_BARRIER, ValueType::Void, &[], &attributes);
}

fn invocation_index(builder: &mut Builder<'_>) -> Source {
    let attributes =
        Attributes::new(Intrinsic::LOAD_SYSTEM_VALUE).with(BUILT_IN, BuiltIn::LocalInvocationIndex);
    builder.intrinsic(Intrinsic::LOAD_SYSTEM_VALUE, ValueType::WORD, &[], &attributes).into()
}

/// Opens an `if` that only the first invocation of a workgroup enters.
fn open_if_first(builder: &mut Builder<'_>) {
    let (invocation, zero) = (invocation_index(builder), builder.integer(32, 0));
    let is_first = builder.ieq(invocation, zero);
    builder.open_if(is_first);
}

/// Has the invocations of a workgroup zero an array between them, or the first do it all.
fn share_out(
    builder: &mut Builder<'_>,
    entry: &EntryPoint,
    pointer: Value,
    constant: &ConstantData,
    budget: &mut Budget,
) -> Result<(), PassError> {
    let ty = builder.ty(pointer).pointer().expect("a pointer").1;
    if let (&TypeKind::Array { length: Some(length), .. }, ConstantData::Zero, Some(size)) =
        (&builder.globals().types()[ty], constant, entry.workgroup_size())
    {
        let (start, end) = (invocation_index(builder), builder.integer(32, length.into()));
        let step = size.into_iter().fold(1, u32::saturating_mul);
        return count_up(builder, (start, step.into(), end.into()), |builder, index| {
            let element = builder.element(pointer, index);
            store(builder, element, constant, budget)
        });
    }
    open_if_first(builder);
    store(builder, pointer, constant, budget)?;
    builder.close();
    Ok(())
}

/// Initializes the first `count` elements of an array.
fn store_below(
    builder: &mut Builder<'_>,
    variable: Variable,
    count: Source,
    budget: &mut Budget,
) -> Result<(), PassError> {
    let (pointer, constant) = (builder.variable(variable), initializer(builder.globals(), variable));
    let TypeKind::Array { length: Some(length), .. } =
        builder.globals().types()[builder.globals()[variable].ty]
    else {
        return unsupported("an initialized output of a mesh shader that is no array");
    };
    if matches!(constant, ConstantData::Zero | ConstantData::Undef) {
        let start = builder.integer(32, 0);
        return count_up(builder, (start.into(), 1, count), |builder, index| {
            let element = builder.element(pointer, index);
            store(builder, element, &constant, budget)
        });
    }
    for index in 0..length {
        let position = builder.integer(32, index.into());
        let exists = builder.ult(position, count);
        builder.open_if(exists);
        let (element, part) =
            (builder.element(pointer, position), part_of(builder.globals(), &constant, index, length));
        store(builder, element, &part, budget)?;
        builder.close();
    }
    Ok(())
}

/// Member or element `index` of a constant that has `count`.
fn part_of(globals: &Globals, constant: &ConstantData, index: u32, count: u32) -> ConstantData {
    match constant {
        ConstantData::Composite(parts) => globals[parts[index as usize]].clone(),
        ConstantData::Lanes(lanes) => {
            let each = lanes.len() / count as usize;
            ConstantData::Lanes(lanes[index as usize * each..][..each].into())
        }
        _ => ConstantData::Zero,
    }
}

fn store(
    builder: &mut Builder<'_>,
    pointer: Value,
    constant: &ConstantData,
    budget: &mut Budget,
) -> Result<(), PassError> {
    budget.spend()?;
    let (ty, types) = (builder.ty(pointer).pointer().expect("a pointer").1, builder.globals().types());
    let (count, is_long) =
        (types.part_count(ty).unwrap_or(0), types.element(ty).is_some() && types.leaves(ty) > MOST_UNROLLED);
    let value = match (constant, types.value_type(ty), &types[ty]) {
        (ConstantData::Undef, ..) => return Ok(()),
        (ConstantData::Zero, Some(value_type), _) => builder.zero(value_type),
        (ConstantData::Lanes(lanes), Some(value_type), &TypeKind::CooperativeMatrix { element, .. }) => {
            let element = builder.constant(element.bits(), lanes);
            builder.intrinsic(Intrinsic::MATRIX_SPLAT, value_type, &[element.into()], &[])
        }
        (ConstantData::Lanes(lanes), Some(value_type), _) => builder.constant(value_type.bits(), lanes),
        (ConstantData::Zero, None, _) if is_long => {
            let (start, end) = (builder.integer(32, 0), builder.integer(32, count.into()));
            return count_up(builder, (start.into(), 1, end.into()), |builder, index| {
                let element = builder.element(pointer, index);
                store(builder, element, constant, budget)
            });
        }
        (ConstantData::Zero | ConstantData::Lanes(_) | ConstantData::Composite(_), None, _) => {
            return (0..count).try_for_each(|index| {
                let part = part_of(builder.globals(), constant, index, count);
                let pointer = builder.part(pointer, index);
                store(builder, pointer, &part, budget)
            });
        }
        (&ConstantData::Address { variable, offset }, Some(ValueType::Pointer { space, pointee }), _) => {
            let (start, offset) = (builder.variable(variable), builder.constant(64, &[offset]));
            let place = builder.offset(start, offset, 1);
            builder.cast(place, space, pointee, 0)
        }
        _ => return unsupported("an initializer that depends on an address or on the size of a descriptor"),
    };
    builder.store(pointer, value);
    Ok(())
}
