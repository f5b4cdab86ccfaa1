//! Reads before the first call what the shaders that it runs will overwrite: the built-ins that describe a ray
//! or a hit, and the hit's attributes.

use hashbrown::HashMap;
use nacre_ir::attribute::BUILT_IN;
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{
    AddressSpace, Block, Body, Build, Cursor, Globals, Intrinsic, Module, Operation, PassError, Value,
    Variable, VariableData,
};

use super::eras;
use crate::common::{Budget, path_of, sweep, unsupported};
use crate::graphics::common::{copy, follow, is_intrinsic, roots};

/// Runs `lower` with the initializers hidden from it that belong to private tables which are only read. Each
/// part can have a copy of those.
pub(super) fn keep_tables(
    module: &mut Module,
    lower: impl FnOnce(&mut Module) -> Result<bool, PassError>,
) -> Result<(), PassError> {
    let mut is_written = module.globals().variable_table(false);
    for body in module.functions().bodies() {
        let roots = roots(body);
        for value in
            body.values().filter(|&it| roots[it].is_none() && !is_intrinsic(body, it, Intrinsic::LOAD))
        {
            let operands = body.operands(value);
            let written = if is_intrinsic(body, value, Intrinsic::COPY) { &operands[..1] } else { operands };
            written
                .iter()
                .filter_map(|operand| roots[operand.value])
                .for_each(|variable| is_written[variable] = true);
        }
    }
    let tables =
        module.globals().variables().filter(|it| it.1.space == AddressSpace::Private && !is_written[it.0]);
    let tables: Vec<_> = tables.map(|(variable, data)| (variable, data.initializer)).collect();
    tables.iter().for_each(|table| module.globals_mut()[table.0].initializer = None);
    lower(module)?;
    tables.iter().for_each(|table| module.globals_mut()[table.0].initializer = table.1);
    Ok(())
}

/// Whether every part reads a built-in for itself: it is the launch's, or says where the part is running.
fn is_lasting(built_in: BuiltIn) -> bool {
    use BuiltIn as It;
    matches!(built_in, It::LaunchIdKHR | It::LaunchSizeKHR | It::DeviceIndex)
        || matches!(built_in, It::SubgroupSize | It::SubgroupLocalInvocationId | It::SubgroupEqMask)
        || matches!(
            built_in,
            It::SubgroupGeMask | It::SubgroupGtMask | It::SubgroupLeMask | It::SubgroupLtMask
        )
        || matches!(built_in, It::WarpIDNV | It::SMIDNV | It::WarpIDARM | It::CoreIDARM)
}

/// Whether an instruction reads something that a call overwrites.
pub(super) fn is_fleeting(globals: &Globals, body: &Body, value: Value) -> bool {
    let instruction = body.instruction(value);
    let built_in = match instruction.operation {
        Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE | Intrinsic::LOAD_BUILT_IN_INPUT) => {
            Some(instruction.attribute(BUILT_IN))
        }
        Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::LOAD_OFFSET) => {
            match body.ty(instruction.operand(0)).pointer() {
                Some((AddressSpace::HitAttribute, _)) => return true,
                Some((AddressSpace::Input, _)) => {
                    path_of(body, instruction.operand(0)).and_then(|it| globals[it.0].decorations.built_in())
                }
                _ => None,
            }
        }
        _ => None,
    };
    built_in.is_some_and(|built_in| !is_lasting(built_in))
}

/// Moves each such read that may follow a call to the start of the body. Where its place is not known there, the
/// whole variable is copied.
pub(super) fn read_first(
    globals: &mut Globals,
    body: &mut Body,
    budget: &mut Budget,
) -> Result<(), PassError> {
    let eras = eras(body);
    let late: Vec<Value> =
        body.values().filter(|&value| eras[value].1 > 0 && is_fleeting(globals, body, value)).collect();
    let mut copies = HashMap::<Variable, Variable>::new();
    for read in late {
        let floats = |value: Value| body.operation(value).floats();
        let start = body.first(Block::ENTRY);
        if body.operands(read).iter().all(|operand| floats(operand.value)) {
            if start != Some(read) {
                body.move_to(read, Block::ENTRY, start);
            }
            continue;
        }
        let Some((variable, steps)) =
            path_of(body, body.operand(read, 0)).filter(|_| is_intrinsic(body, read, Intrinsic::LOAD))
        else {
            return unsupported(
                "a lowered input with a variable index, after a call: split a shader before lowering it",
            );
        };
        let is_known =
            steps.iter().all(|&step| body.operands(step)[1..].iter().all(|index| floats(index.value)));
        let mut cursor = match start {
            Some(start) => Cursor::before(globals, body, start),
            None => Cursor::at_end(globals, body, Block::ENTRY),
        };
        if is_known {
            let pointer = follow(&mut cursor, variable, &steps);
            let next = body.next(pointer);
            body.set_operand(read, 0, pointer);
            if next != Some(read) {
                body.move_to(read, Block::ENTRY, next);
            }
            continue;
        }
        if !copies.contains_key(&variable) {
            let data = VariableData::new(AddressSpace::Function, cursor.globals()[variable].ty);
            copies.insert(variable, cursor.globals_mut().add_variable(data));
            let pointers = [copies[&variable], variable].map(|it| cursor.variable(it));
            copy(&mut cursor, pointers, budget)?;
        }
        let pointer = follow(&mut Cursor::before(globals, body, read), copies[&variable], &steps);
        body.set_operand(read, 0, pointer);
    }
    sweep(globals, body);
    Ok(())
}
