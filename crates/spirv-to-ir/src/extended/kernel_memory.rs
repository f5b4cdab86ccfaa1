//! OpenCL's `vload` and `vstore`: vectors in memory that is declared as scalars.

use nacre_ir::{Build, Intrinsic, Scalar, Value, ValueType};
use nacre_ir_opcodes::Rounding;
use nacre_spirv::{FPRoundingMode, OpenClStd as Cl};

use super::Call;
use super::common::resize_float;
use crate::error::Result;
use crate::function::MemoryOperands;
use crate::ty::{Sort, Ty};

pub(super) fn lower(call: &mut Call<'_, '_>, instruction: Cl) -> Result<()> {
    let halves = !matches!(instruction, Cl::vloadn | Cl::vstoren);
    let aligned = matches!(instruction, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
    let (arguments, result) = (call.arguments, call.result);
    if matches!(instruction, Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn) {
        call.expect_result(u32::from(result.lanes) == arguments.get(2).copied().unwrap_or(1))?;
        let (pointer, memory) = locate(call, arguments, result, halves, aligned)?;
        let builder = call.builder();
        let ty = ValueType::number(if halves { 16 } else { result.bits }, result.lanes);
        let loaded = builder.intrinsic(Intrinsic::LOAD, ty, &[pointer.into()], &memory.reading());
        let value = resize_float(builder, loaded.into(), result.bits);
        return call.define(value);
    }
    let mut data = call.context.number(arguments[0])?;
    let (pointer, memory) = locate(call, &arguments[1..], data.ty, halves, aligned)?;
    if halves {
        let rounding = match arguments.get(3).map(|&mode| FPRoundingMode(mode)) {
            None | Some(FPRoundingMode::RTE) => Rounding::NearestEven,
            Some(FPRoundingMode::RTZ) => Rounding::TowardZero,
            Some(FPRoundingMode::RTP) => Rounding::Up,
            Some(FPRoundingMode::RTN) => Rounding::Down,
            Some(other) => return Err(invalid!("{other} is no rounding mode")),
        };
        data.source = call.context.convert(data.source, data.ty.scalar, Scalar::F16, rounding, false)?;
    }
    crate::families::writable(call.context, pointer)?;
    call.builder().intrinsic(
        Intrinsic::STORE,
        ValueType::Void,
        &[pointer.into(), data.source],
        &memory.writing(),
    );
    Ok(())
}

/// A pointer to the vector that an index and a pointer name, and how it is accessed.
fn locate(
    call: &mut Call<'_, '_>,
    operands: &[u32],
    data: Ty,
    halves: bool,
    aligned: bool,
) -> Result<(Value, MemoryOperands)> {
    call.expect_operand(data, data.sort == Sort::Float || data.sort == Sort::Integer && !halves)?;
    ensure!(call.builder().globals().types().is_physical(), "{} needs physical addressing", call.name);
    let index = call.context.scalar_integer(operands[0])?.source;
    let pointer = call.context.pointer(operands[1])?;
    let scalar = if halves { Scalar::F16 } else { data.scalar };
    let size = u32::from(scalar.bits() / 8);
    let stride = size * u32::from(if aligned { data.lanes.next_power_of_two() } else { data.lanes });
    let alignment = if aligned { stride } else { size };

    let builder = call.builder();
    let (space, _) = crate::families::pointer_type(builder, pointer.value)?;
    let vector = builder.globals_mut().types_mut().vector(scalar, data.lanes);
    let start = builder.cast(pointer.value, space, vector, 0);
    Ok((builder.offset(start, index, stride), MemoryOperands::aligned(alignment).with_marks(pointer.marks)))
}
