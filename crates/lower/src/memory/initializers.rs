//! Turns the initializers of private, output and workgroup variables into stores at the start of
//! each entry point.
//!
//! ```text
//! var @x: private u32 = 7          var @x: private u32
//! fn @main() {               =>    fn @main() {
//!                                      store @x, 7
//! ```
//!
//! Memory that invocations share is followed by a barrier.

use nacre_ir::spirv::{BuiltIn, MemorySemantics, Scope};
use nacre_ir::{
    AddressSpace, Body, Build, Builder, ConstantData, EntryPoint, Instruction, Intrinsic, Module, PassError,
    Source, Stage, TypeKind, Value, ValueType, Variable,
};

use super::copies::MOST_UNROLLED;
use crate::common::{Budget, count_up, reached_from, unsupported};
use crate::retype::{Retype, retype};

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
        let reached = reached_from(module, entry.function);
        let used =
            reached.iter().filter_map(|&it| module.functions()[it].body.as_ref()).flat_map(Body::variables);
        let outputs =
            entry.interface.iter().copied().filter(|&it| module.globals()[it].space == AddressSpace::Output);
        let mut variables: Vec<Variable> =
            used.map(|it| it.0).chain(outputs).filter(|&variable| is_lowered(module, variable)).collect();
        variables.sort_unstable_by_key(|variable| variable.index());
        variables.dedup();
        let (globals, functions) = module.parts_mut();
        if let (Some(old), false) = (&functions[entry.function].body, variables.is_empty()) {
            bodies.push((
                entry.function,
                retype(globals, old, &mut Prologue { old, entry: &entry, variables })?,
            ));
        }
    }
    for (function, body) in bodies {
        module.functions_mut()[function].body = Some(body);
    }
    all.into_iter().for_each(|variable| module.globals_mut()[variable].initializer = None);
    Ok(true)
}

struct Prologue<'a> {
    old: &'a Body,
    entry: &'a EntryPoint,
    variables: Vec<Variable>,
}

impl Retype for Prologue<'_> {
    fn start(&mut self, builder: &mut Builder<'_>) -> Result<(), PassError> {
        let (mut budget, mut shared) = (Budget::new(), 0);
        for &variable in &self.variables {
            let (data, pointer) = (builder.globals()[variable].clone(), builder.variable(variable));
            let Some(constant) = data.initializer.map(|it| builder.globals()[it].clone()) else { continue };
            match data.space {
                AddressSpace::Workgroup => {
                    shared |= MemorySemantics::WorkgroupMemory.0;
                    self.share_out(builder, pointer, &constant, &mut budget)?;
                    continue;
                }
                AddressSpace::Output
                    if matches!(self.entry.stage, Stage::TessellationControl | Stage::Mesh) =>
                {
                    shared |= MemorySemantics::OutputMemory.0;
                }
                _ => {}
            }
            store(builder, pointer, &constant, &mut budget)?;
        }
        if shared != 0 {
            let attributes =
                [Scope::Workgroup.0, Scope::Workgroup.0, shared | MemorySemantics::AcquireRelease.0];
            builder.intrinsic(Intrinsic::CONTROL_BARRIER, ValueType::Void, &[], &attributes);
        }
        Ok(())
    }

    fn phi_type(&mut self, _: &Builder<'_>, phi: Value) -> ValueType {
        self.old.ty(phi)
    }

    fn floating(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError> {
        Ok(builder.body_mut().import_floating(self.old, value).into())
    }

    fn instruction(
        &mut self,
        builder: &mut Builder<'_>,
        _: Value,
        it: Instruction<'_>,
    ) -> Result<Source, PassError> {
        Ok(builder.emit(it))
    }
}

impl Prologue<'_> {
    /// Has the invocations of a workgroup zero an array between them, or the first do it all.
    fn share_out(
        &self,
        builder: &mut Builder<'_>,
        pointer: Value,
        constant: &ConstantData,
        budget: &mut Budget,
    ) -> Result<(), PassError> {
        let built_in = [BuiltIn::LocalInvocationIndex.0];
        let invocation =
            builder.intrinsic(Intrinsic::LOAD_SYSTEM_VALUE, ValueType::WORD, &[], &built_in).into();
        let ty = builder.ty(pointer).pointer().expect("a pointer").1;
        if let (&TypeKind::Array { length: Some(length), .. }, ConstantData::Zero, Some(size)) =
            (&builder.globals().types()[ty], constant, self.entry.workgroup_size())
        {
            let (step, end) =
                (size.into_iter().fold(1, u32::saturating_mul), builder.integer(32, length.into()));
            return count_up(builder, (invocation, step.into(), end.into()), |builder, index| {
                let element = builder.element(pointer, index);
                store(builder, element, constant, budget)
            });
        }
        let zero = builder.integer(32, 0);
        let is_first = builder.ieq(invocation, zero);
        builder.open_if(is_first);
        let outcome = store(builder, pointer, constant, budget);
        builder.close();
        outcome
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
                let part = match constant {
                    ConstantData::Composite(parts) => builder.globals()[parts[index as usize]].clone(),
                    ConstantData::Lanes(lanes) => {
                        let each = lanes.len() / count as usize;
                        ConstantData::Lanes(lanes[index as usize * each..][..each].into())
                    }
                    _ => ConstantData::Zero,
                };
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
