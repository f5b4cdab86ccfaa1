//! Replaces phis with registers, for a back end that is not in SSA form.
//!
//! ```text
//!                                            write_register 0 [register=0]
//! loop {                                     loop {
//!   %i = phi entry: 0, back: %next             %i = read_register [register=0]
//!   %next = iadd %i, 1                 =>      %next = iadd %i, 1
//! }                                            write_register %next [register=0]
//!                                            }
//! ```
//!
//! A value that has a register is written there right after it is computed, and read from there right
//! before each use. So a back end takes both as naming the register, and emits a move only for a write of
//! a constant, of a value that has no register, or of what was just read. Every other value stays as it was.

mod coalesce;
mod copies;
mod stretches;

use nacre_ir::attribute::{Attributes, REGISTER};
use nacre_ir::{
    Body, Build, Cursor, Flags, Globals, Intrinsic, Module, Operation, PassError, Source, Target, Value,
    ValueType,
};

pub use self::coalesce::Registers;
pub use self::copies::{CopySource, RegisterCopy};
use crate::common::unsupported;

fn read(cursor: &mut Cursor<'_>, register: u32, ty: ValueType) -> Value {
    cursor.intrinsic(
        Intrinsic::READ_REGISTER,
        ty,
        &[],
        &Attributes::new(Intrinsic::READ_REGISTER).with(REGISTER, register),
    )
}

fn write(cursor: &mut Cursor<'_>, register: u32, source: Source) {
    let attributes = Attributes::new(Intrinsic::WRITE_REGISTER).with(REGISTER, register);
    cursor.intrinsic(Intrinsic::WRITE_REGISTER, ValueType::Void, &[source], &attributes);
}

fn leave(globals: &mut Globals, body: &mut Body, registers: &Registers) {
    let values: Vec<Value> = body.blocks().flat_map(|block| body.instructions(block)).collect();
    let (phis, others): (Vec<Value>, Vec<Value>) =
        values.into_iter().partition(|&it| body.operation(it) == Operation::Phi);
    for value in others {
        for index in 0..body.operands(value).len() {
            let operand = body.operands(value)[index];
            let Some(register) = registers.of(operand.value) else { continue };
            let (mark, mut cursor) =
                (body.flags(operand.value) & Flags::NON_UNIFORM, Cursor::before(globals, body, value));
            cursor.set_flags(mark);
            let held = read(&mut cursor, register, registers.ty(register));
            body.set_operand(value, index, Source { value: held, ..operand });
        }
        if let Some((register, block)) = registers.of(value).zip(body.block(value)) {
            let mut cursor = match body.next(value) {
                Some(next) => Cursor::before(globals, body, next),
                None => Cursor::at_end(globals, body, block),
            };
            write(&mut cursor, register, value.into());
        }
    }
    for block in body.blocks() {
        let mut cursor = Cursor::at_end(globals, body, block);
        for &RegisterCopy { to, from } in registers.copies(block) {
            let source = match from {
                CopySource::Value(source) => source,
                CopySource::Register(register, swizzle) => {
                    Source { value: read(&mut cursor, register, registers.ty(register)), swizzle }
                }
            };
            write(&mut cursor, to, source);
        }
        if let Some(register) = cursor.body().block_operand(block).and_then(|operand| registers.of(operand)) {
            let held = read(&mut cursor, register, registers.ty(register));
            body.set_block_operand(block, Some(held));
        }
    }
    phis.iter().for_each(|&phi| body.set_operands(phi, &[]));
    phis.into_iter().for_each(|phi| body.remove(phi));
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in
        functions.bodies_mut().filter(|body| body.blocks().any(|block| body.phis(block).next().is_some()))
    {
        if body.values().any(|value| body.operation(value) == Operation::Intrinsic(Intrinsic::WRITE_REGISTER))
        {
            return unsupported("phis in a function that already has registers");
        }
        let registers = Registers::new(globals, body, target)?;
        leave(globals, body, &registers);
        changed = true;
    }
    Ok(changed)
}
