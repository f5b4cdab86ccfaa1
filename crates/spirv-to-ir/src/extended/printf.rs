//! Printing from shaders and kernels.

use nacre_ir::attribute::{Attributes, FORMAT, TYPES};
use nacre_ir::{Build, Intrinsic, Source, Text, ValueType};

use super::Call;
use crate::error::Result;
use crate::ty::Sort;

/// Adds the values to print to `operands`. Returns the attribute that names their types, which
/// the IR's numbers do not keep.
fn arguments(call: &mut Call<'_, '_>, operands: &mut Vec<Source>, pointers: bool) -> Result<Text> {
    let mut types = Vec::new();
    for &id in &call.arguments[1..] {
        let mut argument = call.context.leaf(id)?;
        types.push(match argument.ty.sort {
            Sort::Pointer if pointers => "pointer",
            Sort::Pointer => {
                argument.source = call.context.address_of(argument.source.value)?;
                if call.builder().ty(argument.source).bits() == 64 { "u64" } else { "u32" }
            }
            _ => {
                call.expect_operand(argument.ty, argument.ty.is_number())?;
                argument.ty.scalar.name()
            }
        });
        operands.push(argument.source);
    }
    Ok(call.builder().globals_mut().add_text(&types.join(" ")))
}

/// The one instruction of `NonSemantic.DebugPrintf`.
pub(super) fn debug(call: &mut Call<'_, '_>) -> Result<()> {
    let format = call.context.text(call.arguments[0])?;
    let mut operands = Vec::new();
    let types = arguments(call, &mut operands, false)?;
    let attributes = Attributes::new(Intrinsic::DEBUG_PRINTF).with(FORMAT, format).with(TYPES, types);
    call.builder().intrinsic(Intrinsic::DEBUG_PRINTF, ValueType::Void, &operands, &attributes);
    Ok(())
}

pub(super) fn kernel(call: &mut Call<'_, '_>) -> Result<()> {
    let mut operands = vec![call.context.pointer(call.arguments[0])?.value.into()];
    let types = arguments(call, &mut operands, true)?;
    let attributes = Attributes::new(Intrinsic::PRINTF).with(TYPES, types);
    let status = call.builder().intrinsic(Intrinsic::PRINTF, ValueType::WORD, &operands, &attributes);
    call.define(status)
}
