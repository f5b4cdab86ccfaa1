//! Loads, stores, copies and atomics.

use nacre_ir::attribute::{
    ACCESS, ALIGNMENT, FAILURE_SEMANTICS, MEMBER, OPERATION, SCOPE, SEMANTICS, SOURCE_ACCESS,
    SOURCE_ALIGNMENT, SOURCE_SCOPE,
};
use nacre_ir::{
    Access, AddressSpace, AluOp, Flags, Instruction, Intrinsic, Operation, Type, TypeKind, Value, ValueType,
};
use nacre_ir_opcodes::{Conversion, Rounding};
use nacre_spirv::{Decoration, FPRoundingMode, MemoryAccess, Op, Scope, Version};

use crate::code::FloatUse;
use crate::function::values::{Held, Values};
use crate::module::{Carrier, Layout, Pointer};
use crate::number::{Class, Id, Shape, Words};

/// How many loads and stores one copy may become.
const MOST_COPIED_PARTS: usize = 1 << 16;

/// How memory is accessed.
#[derive(Clone, Copy)]
pub(super) struct Qualities {
    access: Access,
    alignment: u32,
    scope: Scope,
}

impl Qualities {
    const PLAIN: Self = Self { access: Access::NONE, alignment: 0, scope: Scope::Invocation };

    /// Those of an access, or of a copy's target.
    pub(super) fn of(instruction: &Instruction<'_>) -> Self {
        let (access, alignment) = (instruction.attribute(ACCESS), instruction.attribute(ALIGNMENT));
        Self { access, alignment, scope: instruction.attribute(SCOPE) }
    }

    fn of_source(copy: &Instruction<'_>) -> Self {
        let (access, alignment) = (copy.attribute(SOURCE_ACCESS), copy.attribute(SOURCE_ALIGNMENT));
        Self { access, alignment, scope: copy.attribute(SOURCE_SCOPE) }
    }
}

/// One side of a copy.
#[derive(Clone, Copy)]
struct Place {
    pointer: Pointer,
    space: AddressSpace,
    ty: Type,
    qualities: Qualities,
}

/// The memory operands of an access.
pub(super) fn memory_operands(
    values: &mut Values<'_, '_>,
    (space, ty): (AddressSpace, Type),
    Qualities { access, mut alignment, scope }: Qualities,
    writes: bool,
) -> Words {
    if space == AddressSpace::Physical && alignment == 0 {
        alignment = values
            .types
            .scalar(ty)
            .map_or(values.types.alignment(ty), |scalar| u32::from(scalar.bits()).div_ceil(8));
    }
    // Under the older model, coherence is told by the decorations, which are kept.
    let is_shared =
        !(space.is_private() || matches!(space, AddressSpace::Input | AddressSpace::PushConstant));
    let has_model = is_shared && values.profile.has_vulkan_memory_model();
    let (scoped, scope_bit) = match writes {
        true => (Access::MAKE_AVAILABLE, MemoryAccess::MakePointerAvailable),
        false => (Access::MAKE_VISIBLE, MemoryAccess::MakePointerVisible),
    };
    let is_scoped = has_model && access.contains(scoped);
    let bits = [
        (access.contains(Access::VOLATILE), MemoryAccess::Volatile),
        (alignment != 0, MemoryAccess::Aligned),
        (access.contains(Access::NONTEMPORAL), MemoryAccess::Nontemporal),
        (is_scoped, scope_bit),
        (is_scoped || has_model && access.contains(Access::NON_PRIVATE), MemoryAccess::NonPrivatePointer),
    ];
    let mask = bits.iter().filter(|(is_set, _)| *is_set).fold(0, |mask, (_, bit)| mask | bit.0);
    let mut words: Words = [mask, alignment].into_iter().filter(|word| *word != 0).collect();
    words.extend(is_scoped.then(|| values.code.module.word(scope.0)));
    words
}

/// The type in which memory holds what `pointer` points to, which `value` is loaded from or stored to.
fn stored(values: &mut Values<'_, '_>, pointer: Value, value: Value) -> Carrier {
    match values.code.module.scalar_shape(values.pointee(pointer).1) {
        Some(shape) => values.code.module.number_carrier(shape),
        None => values.carrier(value),
    }
}

pub(super) fn load(values: &mut Values<'_, '_>, value: Value) -> Held {
    let pointer = values.body.operand(value, 0);
    let mut operands = memory_operands(
        values,
        values.pointee(pointer),
        Qualities::of(&values.body.instruction(value)),
        false,
    );
    operands.insert(0, values.handle(pointer));
    let carrier = stored(values, pointer, value);
    let id = values.code.op(Op::Load, carrier.ty, &operands);
    values.own(value, Held::of(carrier, id), FloatUse::Moves)
}

pub(super) fn store(values: &mut Values<'_, '_>, store: Value) {
    let (pointer, value) = (values.body.operand(store, 0), values.body.operand(store, 1));
    let carrier = stored(values, pointer, value);
    let object = rounded_for_store(values, store).unwrap_or_else(|| values.carry(value, carrier));
    let mut operands = memory_operands(
        values,
        values.pointee(pointer),
        Qualities::of(&values.body.instruction(store)),
        true,
    );
    operands.insert_from_slice(0, &[values.handle(pointer), object]);
    values.code.statement(Op::Store, &operands);
}

/// The mode of the conversion that `store` stores, if SPIR-V can say it with a decoration:
/// that is only on the way of a half float to memory with a layout, and to nowhere else.
pub(super) fn store_rounding(values: &Values<'_, '_>, store: Value) -> Option<FPRoundingMode> {
    let body = values.body;
    if body.operation(store) != Operation::Intrinsic(Intrinsic::STORE) {
        return None;
    }
    let ((space, pointee), value) = (values.pointee(body.operand(store, 0)), body.operand(store, 1));
    let Operation::Alu(op @ (AluOp::F2f16Rtne | AluOp::F2f16Rtz | AluOp::F2f16Ru | AluOp::F2f16Rd)) =
        body.operation(value)
    else {
        return None;
    };
    let fits = matches!(space, AddressSpace::Storage | AddressSpace::Physical | AddressSpace::Output)
        && values.code.module.scalar_shape(pointee)?.class == Class::Float
        && body.use_count(value) == 1
        && body.ty(body.operand(value, 0)).bits() > 16;
    match Conversion::of(op, 32).filter(|_| fits)?.rounding() {
        Rounding::NearestEven => Some(FPRoundingMode::RTE),
        Rounding::TowardZero => Some(FPRoundingMode::RTZ),
        // Vulkan has no other mode.
        _ => None,
    }
}

fn rounded_for_store(values: &mut Values<'_, '_>, store: Value) -> Option<Id> {
    let (mode, value) = (store_rounding(values, store)?, values.body.operand(store, 1));
    let wide = values.number(values.body.operands(value)[0]);
    let wide = values.code.id_as(wide, Class::Float);
    let id = values.code.result(Op::FConvert, values.shape(value, Class::Float), &[wide]).id()?;
    values.code.restrict(id, values.body.flags(value), FloatUse::Reads);
    values.code.module.decorate(&[id], Decoration::FPRoundingMode, &[mode.0]);
    Some(id)
}

pub(super) fn copy(values: &mut Values<'_, '_>, copy: Value) {
    let instruction = values.body.instruction(copy);
    let places = [(0, Qualities::of(&instruction)), (1, Qualities::of_source(&instruction))].map(
        |(index, qualities)| {
            let value = values.body.operand(copy, index);
            let (space, ty) = values.pointee(value);
            Place { pointer: values.pointer(value), space, ty, qualities }
        },
    );
    copy_parts(values, places, &mut 0);
}

/// Copies as much at once as SPIR-V allows. It recurses as deeply as the type nests.
fn copy_parts(values: &mut Values<'_, '_>, places @ [target, source]: [Place; 2], count: &mut usize) {
    let [target_type, source_type] = places.map(|place| values.code.module.type_in(place.space, place.ty));
    let is_aggregate = matches!(
        values.types[source.ty],
        TypeKind::Array { .. } | TypeKind::SymbolicArray { .. } | TypeKind::Struct(_)
    );
    let converts = values.code.module.match_logically(target.ty, source.ty);
    let at_once = (target_type == source_type || converts)
        && !(is_aggregate && values.code.module.has_storage_only_parts(source.ty));
    *count += 1;
    if !values.code.module.within(*count, MOST_COPIED_PARTS, "parts in a copy between layouts")
        || source_type == 0
    {
        return;
    }
    if !at_once && values.types.value_type(source.ty).is_none() {
        let Some(parts) = values.types.part_count(source.ty) else {
            values.code.module.unsupported("a copy of something whose size is unknown");
            return;
        };
        for index in 0..parts {
            if *count > MOST_COPIED_PARTS {
                break;
            }
            let parts = places.map(|place| part(values, place, index));
            copy_parts(values, parts, count);
        }
        return;
    }
    let mut operands = memory_operands(values, (source.space, source.ty), source.qualities, false);
    operands.insert(0, source.pointer.id);
    let mut object = values.code.op(Op::Load, source_type, &operands);
    if target_type != source_type {
        object = match places.map(|place| values.code.module.scalar_shape(place.ty)) {
            [Some(to), Some(from)] => values.code.id_as(from.holding(object), to.class),
            _ => values.code.op(
                if is_aggregate { Op::CopyLogical } else { Op::Bitcast },
                target_type,
                &[object],
            ),
        };
    }
    let mut operands = memory_operands(values, (target.space, target.ty), target.qualities, true);
    operands.insert_from_slice(0, &[target.pointer.id, object]);
    values.code.statement(Op::Store, &operands);
}

fn part(values: &mut Values<'_, '_>, whole: Place, index: u32) -> Place {
    let ty = values.types.part(whole.ty, index).unwrap_or(whole.ty);
    let base_type = whole.pointer.ty.untyped.then(|| values.code.module.type_in(whole.space, whole.ty));
    let (pointee, index) = (values.code.module.type_in(whole.space, ty), values.code.module.index(index));
    let pointer = values.access_chain(whole.pointer, base_type, pointee, &[index]);
    values.inherit(pointer.id, Flags::NONE, &[whole.pointer.id]);
    Place { pointer, ty, qualities: Qualities { alignment: 0, ..whole.qualities }, ..whole }
}

pub(super) fn copy_bytes(values: &mut Values<'_, '_>, copy: Value) {
    let (body, instruction) = (values.body, values.body.instruction(copy));
    let [target, source] = [0, 1].map(|index| body.operand(copy, index));
    let mut operands = Words::from_slice(&[
        values.handle(target),
        values.handle(source),
        values.integer(body.operand(copy, 2), Class::Uint),
    ]);
    let written = memory_operands(values, values.pointee(target), Qualities::of(&instruction), true);
    let read = memory_operands(values, values.pointee(source), Qualities::of_source(&instruction), false);
    if written == read || values.profile.version() < Version::V1_4 {
        operands.extend(if written.is_empty() { read } else { written });
    } else {
        operands.extend(
            [written, read]
                .into_iter()
                .flat_map(|words| if words.is_empty() { Words::from_slice(&[0]) } else { words }),
        );
    }
    values.code.statement(Op::CopyMemorySized, &operands);
}

pub(super) fn abort(values: &mut Values<'_, '_>, abort: Value) {
    let pointer = values.body.operand(abort, 0);
    let (space, ty) = values.pointee(pointer);
    let mut operands = memory_operands(values, (space, ty), Qualities::PLAIN, false);
    operands.insert(0, values.handle(pointer));
    let (stored, laid_out) =
        (values.code.module.type_in(space, ty), values.code.module.ty(ty, Layout::Explicit));
    let message = values.code.op(Op::Load, stored, &operands);
    values.code.leave(Op::AbortKHR, &[laid_out, message]);
}

pub(super) fn atomic(values: &mut Values<'_, '_>, value: Value, intrinsic: Intrinsic) -> Held {
    let (operands, instruction) = (values.body.operands(value), values.body.instruction(value));
    let op = match intrinsic {
        Intrinsic::ATOMIC_LOAD => Op::AtomicLoad,
        Intrinsic::ATOMIC_STORE => Op::AtomicStore,
        Intrinsic::ATOMIC_COMPARE_EXCHANGE => Op::AtomicCompareExchange,
        _ => match instruction.attribute(OPERATION) {
            AluOp::Imov | AluOp::Fmov => Op::AtomicExchange,
            AluOp::Iadd => Op::AtomicIAdd,
            AluOp::Isub => Op::AtomicISub,
            AluOp::Imin => Op::AtomicSMin,
            AluOp::Umin => Op::AtomicUMin,
            AluOp::Imax => Op::AtomicSMax,
            AluOp::Umax => Op::AtomicUMax,
            AluOp::Iand => Op::AtomicAnd,
            AluOp::Ior => Op::AtomicOr,
            AluOp::Ixor => Op::AtomicXor,
            AluOp::Fadd => Op::AtomicFAddEXT,
            AluOp::Fmin => Op::AtomicFMinEXT,
            AluOp::Fmax => Op::AtomicFMaxEXT,
            other => return values.fail(value, format_args!("an atomic `{other}`")),
        },
    };
    let Some(shape) = values.code.module.scalar_shape(values.pointee(operands[0].value).1) else {
        return values.fail(value, "an atomic on something that is no number");
    };
    let mut words = Words::from_slice(&[values.handle(operands[0].value)]);
    words.push(values.code.module.word(instruction.attribute(SCOPE).0));
    let semantics = [SEMANTICS, FAILURE_SEMANTICS].map(|key| instruction.find_attribute(key));
    words.extend(semantics.into_iter().flatten().map(|semantics| values.code.module.word(semantics.0)));
    words.extend(operands[1..].iter().map(|source| values.number_as(source.value, shape.class)));
    if values.body.ty(value) == ValueType::Void {
        values.code.statement(op, &words);
        return Held::Nothing;
    }
    Held::Number(values.code.result(op, shape, &words))
}

pub(super) fn array_length(values: &mut Values<'_, '_>, value: Value) -> Held {
    let (block, member) = (values.body.operand(value, 0), values.body.attribute(value, MEMBER));
    let (pointer, shape) = (values.pointer(block), values.shape(value, Class::Uint));
    let shape = if shape.bits == 64 { shape } else { Shape::UINT };
    Held::Number(if pointer.ty.untyped {
        let record = values.pointee_type(block);
        values.code.result(Op::UntypedArrayLengthKHR, shape, &[record, pointer.id, member])
    } else {
        values.code.result(Op::ArrayLength, shape, &[pointer.id, member])
    })
}
