//! Intrinsics: those that are exactly one SPIR-V instruction, and the way to the others.

use nacre_ir::attribute::{COLUMN, DESCRIPTOR, FORMAT, SCOPE, STREAM, STRIDE, TYPES, VERTEX};
use nacre_ir::{AddressSpace, AluOp, Intrinsic, Operation, Scalar, Value};
use nacre_spirv::{AmdShaderExplicitVertexParameter, Capability, DebugPrintf, GlslStd450, Op, StorageClass};

use super::matrix::matrix;
use super::memory::{abort, array_length, atomic, copy, copy_bytes, load, store};
use super::operands::{exactly, typed_operands};
use super::subgroup::subgroup;
use crate::function::values::{Held, Values};
use crate::module::Pointer;
use crate::number::{Class, Shape, Words};

pub(super) fn intrinsic(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Held {
    use Intrinsic as I;
    let is_nv =
        values.profile.has(Capability::RayTracingNV) && !values.profile.has(Capability::RayTracingKHR);
    match intrinsic {
        I::STORE => store(values, value),
        I::COPY => copy(values, value),
        I::COPY_BYTES => copy_bytes(values, value),
        I::EMIT_VERTEX => on_stream(values, value, [Op::EmitVertex, Op::EmitStreamVertex]),
        I::END_PRIMITIVE => on_stream(values, value, [Op::EndPrimitive, Op::EndStreamPrimitive]),
        I::DEBUG_PRINTF => print(values, value),
        I::ABORT => abort(values, value),
        I::TRACE_RAY if is_nv => with_payload_location(values, value, intrinsic, Op::TraceNV),
        I::TRACE_RAY_MOTION if is_nv => with_payload_location(values, value, intrinsic, Op::TraceMotionNV),
        I::EXECUTE_CALLABLE if is_nv => {
            with_payload_location(values, value, intrinsic, Op::ExecuteCallableNV)
        }
        _ => {
            return match intrinsic_with_result(values, value, intrinsic) {
                // Booleans may have been lowered to 32 bits.
                Held::Number(truth) if truth.shape.bits == 1 && values.body.ty(value).bits() == 32 => {
                    Held::Number(values.alu().apply(AluOp::B2b32, &[truth]))
                }
                held => held,
            };
        }
    }
    Held::Nothing
}

fn intrinsic_with_result(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Held {
    use Intrinsic as I;
    let (body, instruction) = (values.body, values.body.instruction(value));
    match intrinsic {
        I::LOAD => load(values, value),
        I::ATOMIC | I::ATOMIC_LOAD | I::ATOMIC_STORE | I::ATOMIC_COMPARE_EXCHANGE => {
            atomic(values, value, intrinsic)
        }
        I::ARRAY_LENGTH => array_length(values, value),
        I::ADDRESS_OF => Held::Number(values.address_of(body.operand(value, 0))),
        I::POINTER_EQUAL | I::POINTER_DIFFERENCE => {
            compare_pointers(values, value, instruction.find_attribute(STRIDE))
        }
        I::DESCRIPTOR_SIZE => {
            let size =
                Shape::UINT.holding(values.code.module.descriptor_size(instruction.attribute(DESCRIPTOR)));
            Held::Number(
                values
                    .alu()
                    .apply(if body.ty(value).bits() == 64 { AluOp::U2u64 } else { AluOp::Imov }, &[size]),
            )
        }
        I::BUFFER_POINTER => {
            let descriptor = values.handle(body.operand(value, 0));
            let ty = values.code.module.untyped_pointer_type(values.pointee(value).0.storage_class());
            let id = values.code.op(Op::BufferPointerEXT, ty.id, &[descriptor]);
            Held::Pointer(Pointer { id: values.inherit(id, body.flags(value), &[descriptor]), ty })
        }
        I::INTERPOLATE_AT_CENTROID
        | I::INTERPOLATE_AT_SAMPLE
        | I::INTERPOLATE_AT_OFFSET
        | I::INTERPOLATE_AT_VERTEX => interpolate(values, value, intrinsic),
        I::CLOCK
            if !values.profile.may_use(Capability::ShaderClockKHR)
                && instruction.attribute(SCOPE) == nacre_spirv::Scope::Subgroup
                && body.ty(value).bits() == 64 =>
        {
            let shape = values.shape(value, Class::Uint);
            let ty = values.code.module.number_type(shape);
            Held::Number(shape.holding(values.code.extended(
                "SPV_AMD_gcn_shader",
                nacre_spirv::AmdGcnShader::TimeAMD.0,
                ty,
                &[],
            )))
        }
        _ => (subgroup(values, value, intrinsic))
            .or_else(|| matrix(values, value, intrinsic))
            .or_else(|| ray_column(values, value, intrinsic))
            .or_else(|| Some(exactly(values, value, intrinsic, intrinsic.info().spirv()?)))
            .unwrap_or_else(|| {
                values.fail(value, format_args!("the intrinsic `{}`", intrinsic.info().name()))
            }),
    }
}

fn on_stream(values: &mut Values<'_, '_>, value: Value, [plain, streamed]: [Op; 2]) {
    let stream = values.body.attribute(value, STREAM);
    if stream == 0 && !values.profile.has(Capability::GeometryStreams) {
        return values.code.statement(plain, &[]);
    }
    let stream = values.code.module.word(stream);
    values.code.statement(streamed, &[stream]);
}

/// NV's ray tracing names a payload by its location.
fn with_payload_location(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic, op: Op) {
    let payload = values.body.operands(value).last().map(|source| values.body.operation(source.value));
    let location = match payload {
        Some(Operation::Variable(variable)) => {
            values.code.module.ir.globals()[variable].decorations.location()
        }
        _ => None,
    };
    let mut operands = typed_operands(values, value, intrinsic);
    operands.pop();
    operands.push(match location {
        Some(location) => values.code.module.word(location),
        None => values.code.module.unsupported("a payload without a location, in NV's ray tracing"),
    });
    values.code.statement(op, &operands);
}

/// Whether two pointers are equal or, given a stride, how far apart they are.
fn compare_pointers(values: &mut Values<'_, '_>, value: Value, stride: Option<u32>) -> Held {
    let [left, right] = [0, 1].map(|index| values.body.operand(value, index));
    let shape = if stride.is_some() { values.shape(value, Class::Int) } else { Shape::BOOL };
    if values.pointee(left).0 == AddressSpace::Physical {
        let (left, right) = (values.address_of(left), values.address_of(right));
        let (has_int64, mut alu) = (values.profile.computes(Class::Int, 64), values.alu());
        let Some(stride) = stride else { return Held::Number(alu.apply(AluOp::Ieq, &[left, right])) };
        let bytes = alu.apply(AluOp::Isub, &[left, right]);
        let bytes = if has_int64 { bytes } else { alu.apply(AluOp::I2i32, &[bytes]) };
        let steps = alu.with_constant(AluOp::Idiv, bytes, stride.into());
        let resize =
            [AluOp::I2i8, AluOp::I2i16, AluOp::I2i32, AluOp::I2i64][(shape.bits / 8).max(1).ilog2() as usize];
        return Held::Number(alu.apply(resize, &[steps]));
    }
    let carrier = values.carrier(left);
    let operands = [left, right].map(|pointer| match stride {
        Some(stride) => values.strided(pointer, stride).id,
        None => values.carry(pointer, carrier),
    });
    Held::Number(values.code.result(
        if stride.is_some() { Op::PtrDiff } else { Op::PtrEqual },
        shape,
        &operands,
    ))
}

fn interpolate(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Held {
    let (set, number) = match intrinsic {
        Intrinsic::INTERPOLATE_AT_CENTROID => ("GLSL.std.450", GlslStd450::InterpolateAtCentroid.0),
        Intrinsic::INTERPOLATE_AT_SAMPLE => ("GLSL.std.450", GlslStd450::InterpolateAtSample.0),
        Intrinsic::INTERPOLATE_AT_OFFSET => ("GLSL.std.450", GlslStd450::InterpolateAtOffset.0),
        _ => (
            "SPV_AMD_shader_explicit_vertex_parameter",
            AmdShaderExplicitVertexParameter::InterpolateAtVertexAMD.0,
        ),
    };
    if intrinsic != Intrinsic::INTERPOLATE_AT_VERTEX {
        values.code.module.require(Capability::InterpolationFunction);
    }
    let input = values.body.operand(value, 0);
    if values.pointer(input).ty.class != StorageClass::Input {
        return values.fail(value, "interpolating something that is no input");
    }
    let shape =
        values.code.module.scalar_shape(values.pointee(input).1).unwrap_or(values.shape(value, Class::Float));
    let (ty, operands) = (values.code.module.number_type(shape), typed_operands(values, value, intrinsic));
    let result = shape.holding(values.code.extended(set, number, ty, &operands));
    values.code.relax(result, values.body.instruction(value).relaxation());
    Held::Number(result)
}

/// One vector of the matrix or array that a ray query or a hit object gives.
fn ray_column(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Option<Held> {
    use Intrinsic as I;
    let op = match intrinsic {
        I::QUERY_OBJECT_TO_WORLD => Op::RayQueryGetIntersectionObjectToWorldKHR,
        I::QUERY_WORLD_TO_OBJECT => Op::RayQueryGetIntersectionWorldToObjectKHR,
        I::QUERY_VERTEX_POSITION => Op::RayQueryGetIntersectionTriangleVertexPositionsKHR,
        I::HIT_OBJECT_TO_WORLD => Op::HitObjectGetObjectToWorldEXT,
        I::HIT_WORLD_TO_OBJECT => Op::HitObjectGetWorldToObjectEXT,
        I::HIT_VERTEX_POSITION => Op::HitObjectGetIntersectionTriangleVertexPositionsEXT,
        _ => return None,
    };
    let shape = values.shape(value, Class::Float);
    let column = values.code.module.number_type(shape);
    let vertex = values.body.instruction(value).find_attribute(VERTEX);
    let whole = if vertex.is_some() {
        let three = values.code.module.word(3);
        values.code.module.intern_type(Op::TypeArray, &[column, three])
    } else {
        values.code.module.intern_type(Op::TypeMatrix, &[column, 4])
    };
    let operands = typed_operands(values, value, intrinsic);
    let whole = values.code.op(op, whole, &operands);
    let index = vertex.unwrap_or_else(|| values.body.attribute(value, COLUMN));
    let part = values.code.result(Op::CompositeExtract, shape, &[whole, index]);
    Some(Held::Number(part))
}

fn print(values: &mut Values<'_, '_>, value: Value) {
    let [format, types] = [FORMAT, TYPES].map(|key| values.body.attribute(value, key));
    let mut scalars = values.code.module.ir.globals()[types].split_whitespace().map(Scalar::from_name);
    let mut operands = Words::from_slice(&[values.code.module.string(format)]);
    for source in values.body.operands(value) {
        let class = scalars.next().flatten().map_or(Class::Uint, Class::of);
        operands.push(if values.body.ty(source.value).is_number() {
            values.number_as(source.value, class)
        } else {
            values.handle(source.value)
        });
    }
    let void = values.code.module.result_type(None);
    values.code.extended("NonSemantic.DebugPrintf", DebugPrintf::DebugPrintf.0, void, &operands);
}
