//! Intrinsics and a driver's own operations: first what their descriptions say, and then what
//! only their documentation does.

use crate::attribute::{ALIGNMENT, CLUSTER, GROUP, MEMBER, OPERATION, SOURCE_ALIGNMENT};
use hashbrown::HashSet;
use nacre_ir_opcodes::AluOp;
use nacre_spirv::{Category, OperandKind};

use super::{Check, Shown, globals, operation, same};
use crate::{
    Access, AddressSpace, AttributeKind, Body, Class, Globals, Instruction, Intrinsic, IntrinsicInfo, Scalar,
    Shape, Type, TypeKind, ValueType,
};

/// Whether control never gets past `intrinsic`.
#[inline]
pub(super) fn ends_block(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        Intrinsic::KILL
            | Intrinsic::TERMINATE
            | Intrinsic::EMIT_MESH_TASKS
            | Intrinsic::IGNORE_INTERSECTION
            | Intrinsic::TERMINATE_RAY
            | Intrinsic::ABORT
    )
}

fn is_enumerant(kind: OperandKind, value: u32) -> bool {
    if kind.category() != Category::BitEnum {
        return kind.enumerant(value).is_some();
    }
    (0..u32::BITS).filter(|bit| value >> bit & 1 != 0).all(|bit| kind.enumerant(1 << bit).is_some())
}

#[inline]
pub(super) fn is_attribute(globals: &Globals, kind: AttributeKind, value: u32) -> bool {
    let index = value as usize;
    match kind {
        AttributeKind::Number => true,
        AttributeKind::Access => Access::from_bits(value).is_some(),
        AttributeKind::Spirv(OperandKind::Scope) if value == 0 => true,
        AttributeKind::Spirv(kind) => is_enumerant(kind, value),
        AttributeKind::AluOp => index < AluOp::ALL.len(),
        AttributeKind::AddressSpace => index < AddressSpace::ALL.len(),
        AttributeKind::Scalar => index < Scalar::ALL.len(),
        AttributeKind::Type => index < globals.types().len(),
        AttributeKind::Text => index < globals.texts().len(),
    }
}

#[inline]
fn fits(shape: Shape, ty: ValueType, result: ValueType) -> bool {
    shape.accepts(ty, result) && (shape.class() != Class::Float || ty.bits() >= 16)
}

#[inline]
pub(super) fn check_description(
    globals: &Globals,
    body: &Body,
    info: &IntrinsicInfo,
    instruction: &Instruction<'_>,
) -> Check {
    let (shapes, result) = (info.operands(), instruction.ty);
    let open_ended = shapes.last().is_some_and(|last| last.1.class() == Class::Rest);
    if !open_ended || instruction.operands.len() + 1 < shapes.len() {
        operation::operand_count(instruction, shapes.len() - usize::from(open_ended))?;
    }
    require!(fits(info.result(), result, result), "the result cannot be {}", Shown(result));
    for (&(name, shape), &operand) in shapes.iter().zip(instruction.operands) {
        let ty = body.source_type(operand);
        require!(fits(shape, ty, result), "`{name}` cannot be {}", Shown(ty));
    }
    if info.is_alu() {
        let size = |shape: Shape| (shape.bits(), shape.lanes());
        // A boolean that says it has one bit may have 32, and has been checked above.
        let sizes =
            shapes.iter().zip(instruction.operands).map(|(&(_, shape), operand)| match shape.class() {
                Class::Boolean => (body.ty(operand.value).bits(), shape.lanes()),
                Class::LikeResult => (result.bits(), result.lanes()),
                _ => size(shape),
            });
        let output = match info.result().class() {
            Class::Boolean => (result.bits(), info.result().lanes()),
            _ => size(info.result()),
        };
        operation::signature(body, instruction, output, sizes)?;
    }
    let (wanted, actual) = (info.attributes().len(), instruction.attributes.len());
    let left_out = info.attributes().get(actual..);
    require!(
        left_out.is_some_and(|rest| rest.iter().all(|attribute| attribute.is_optional())),
        "it has {actual} attributes, but takes {wanted}"
    );
    for (attribute, &value) in info.attributes().iter().zip(instruction.attributes) {
        require!(is_attribute(globals, attribute.kind(), value), "`{}` cannot be {value}", attribute.name());
    }
    Ok(())
}

/// An operation that an atomic, a reduction or a scan applies to two numbers of type `ty`.
fn combiner(op: AluOp, ty: ValueType) -> Check {
    let (info, bits) = (op.info(), ty.bits());
    let output = info.output();
    let like =
        info.inputs().iter().chain([&output]).all(|side| side.lanes() == 0 && side.bits_or(bits) == bits);
    require!(
        info.inputs().len() == 2 && like && info.supports_bits(bits),
        "{op} does not combine two {bits}-bit numbers"
    );
    Ok(())
}

#[inline]
pub(super) fn check(
    globals: &Globals,
    body: &Body,
    intrinsic: Intrinsic,
    instruction: &Instruction<'_>,
    alike: &mut HashSet<(Type, Type)>,
) -> Check {
    check_description(globals, body, intrinsic.info(), instruction)?;
    let (types, result) = (globals.types(), instruction.ty);
    let ty = |index: usize| body.ty(instruction.operand(index));
    let pointer = |index: usize| ty(index).pointer().ok_or("a pointer is needed");
    let held =
        || -> Check<ValueType> { Ok(types.value_type(pointer(0)?.1).ok_or("the pointee is not one value")?) };
    let writable = || -> Check {
        let space = pointer(0)?.0;
        require!(!space.is_read_only(), "the {space} space cannot be written");
        Ok(())
    };
    let handle = |ty: ValueType| if let ValueType::Opaque(handle) = ty { Some(&types[handle]) } else { None };
    let has_size = |ty: Type| {
        !matches!(types[ty], TypeKind::Void | TypeKind::Incomplete(_)) && types.leaves(ty) != u64::MAX
    };
    match intrinsic {
        Intrinsic::LOAD => {
            operation::alignment(instruction.attribute(ALIGNMENT))?;
            same("the result", result, held()?)?;
        }
        Intrinsic::STORE => {
            operation::alignment(instruction.attribute(ALIGNMENT))?;
            writable()?;
            same("the value", ty(1), held()?)?;
        }
        Intrinsic::COPY | Intrinsic::COPY_BYTES => {
            operation::alignment(instruction.attribute(ALIGNMENT))?;
            operation::alignment(instruction.attribute(SOURCE_ALIGNMENT))?;
            writable()?;
            if intrinsic == Intrinsic::COPY {
                let (target, source) = (pointer(0)?.1, pointer(1)?.1);
                require!(has_size(target), "what is copied needs a fixed size");
                require!(globals::have_same_shape(types, target, source, alike), "the types differ in shape");
            }
        }
        Intrinsic::ATOMIC_LOAD => same("the result", result, held()?)?,
        Intrinsic::ATOMIC_STORE | Intrinsic::ATOMIC | Intrinsic::ATOMIC_COMPARE_EXCHANGE => {
            writable()?;
            same("the value", ty(1), held()?)?;
            if intrinsic == Intrinsic::ATOMIC && instruction.attribute(OPERATION) != AluOp::Imov {
                combiner(instruction.attribute(OPERATION), result)?;
            }
        }
        Intrinsic::LOAD_OFFSET
        | Intrinsic::LOAD_BUFFER
        | Intrinsic::LOAD_GLOBAL
        | Intrinsic::LOAD_BASED
        | Intrinsic::LOAD_BOUNDED => {
            operation::alignment(instruction.attribute(ALIGNMENT))?;
            require!(result.bits() > 1, "booleans have no bytes");
        }
        Intrinsic::STORE_OFFSET
        | Intrinsic::STORE_BUFFER
        | Intrinsic::STORE_GLOBAL
        | Intrinsic::STORE_BASED
        | Intrinsic::STORE_BOUNDED => {
            operation::alignment(instruction.attribute(ALIGNMENT))?;
            require!(ty(instruction.operands.len() - 1).bits() > 1, "booleans have no bytes");
            if intrinsic == Intrinsic::STORE_OFFSET {
                writable()?;
            }
        }
        Intrinsic::ATOMIC_OFFSET
        | Intrinsic::ATOMIC_BUFFER
        | Intrinsic::ATOMIC_GLOBAL
        | Intrinsic::ATOMIC_BASED
        | Intrinsic::ATOMIC_BOUNDED
        | Intrinsic::ATOMIC_IMAGE => {
            require!(result.bits() > 1, "booleans have no bytes");
            if instruction.attribute(OPERATION) != AluOp::Imov {
                combiner(instruction.attribute(OPERATION), result)?;
            }
        }
        Intrinsic::SHORT_BALLOT => {
            require!(result.bits() == 32 && result.lanes() <= 4, "it gives up to four words")
        }
        Intrinsic::DECLARE_RESOURCE => require!(
            matches!(body.operation(instruction.operand(0)), crate::Operation::Variable(_)),
            "`resource` must be a variable"
        ),
        Intrinsic::ARRAY_LENGTH => {
            let index = instruction.attribute(MEMBER);
            let member = types.members(pointer(0)?.1).get(index as usize);
            require!(
                member.is_some_and(|member| matches!(types[member.ty], TypeKind::Array { length: None, .. })),
                "member {index} is not a run-time array"
            );
        }
        Intrinsic::ADDRESS_OF => same("the result", result, ValueType::number(types.address_bits(), 1))?,
        Intrinsic::POINTER_EQUAL | Intrinsic::POINTER_DIFFERENCE => {
            require!(pointer(0)?.0 == pointer(1)?.0, "the pointers are into different spaces");
        }
        Intrinsic::SELECT => require!(!result.is_number(), "numbers are selected by bcsel"),
        Intrinsic::TEXEL_POINTER => {
            require!(types.image(pointer(0)?.1).is_some(), "`image` does not point to an image");
            require!(matches!(result.pointer(), Some((AddressSpace::Image, _))), "it gives an image pointer");
        }
        Intrinsic::COMBINE => {
            require!(matches!(handle(ty(0)), Some(TypeKind::Image(_))), "`image` is not an image");
            require!(matches!(handle(ty(1)), Some(TypeKind::Sampler)), "`sampler` is not a sampler");
            require!(matches!(handle(result), Some(TypeKind::SampledImage(_))), "it gives a sampled image");
        }
        Intrinsic::IMAGE_OF => {
            require!(matches!(handle(ty(0)), Some(TypeKind::SampledImage(_))), "it takes a sampled image");
            require!(matches!(handle(result), Some(TypeKind::Image(_))), "it gives an image");
        }
        Intrinsic::INTERPOLATE_AT_CENTROID
        | Intrinsic::INTERPOLATE_AT_SAMPLE
        | Intrinsic::INTERPOLATE_AT_OFFSET
        | Intrinsic::INTERPOLATE_AT_VERTEX => same("the result", result, held()?)?,
        Intrinsic::REDUCE | Intrinsic::INCLUSIVE_SCAN | Intrinsic::EXCLUSIVE_SCAN | Intrinsic::ROTATE => {
            if intrinsic != Intrinsic::ROTATE {
                combiner(instruction.attribute(OPERATION), result)?;
            }
            if let Some(cluster @ 1..) = instruction.find_attribute(CLUSTER) {
                require!(cluster.is_power_of_two(), "the cluster size {cluster} is no power of two");
            }
        }
        Intrinsic::COMBINE_PART => {
            combiner(instruction.attribute(OPERATION), result)?;
            require!(
                instruction.attribute(GROUP).0 <= nacre_spirv::GroupOperation::ExclusiveScan.0,
                "it is a reduction or a scan"
            );
        }
        Intrinsic::ASYNC_COPY => {
            writable()?;
            require!(types.size(pointer(0)?.1) == types.size(pointer(1)?.1), "the pointees differ in size");
            require!(
                handle(result) == Some(&TypeKind::Event) && ty(4) == result,
                "it takes and gives an event"
            );
        }
        Intrinsic::MATRIX_FROM_ARRAYS | Intrinsic::MATRIX_TO_ARRAYS => {
            let (space, array) = pointer(0)?;
            let is_array = types.length(array).is_some_and(|length| length != crate::Length::RunTime);
            require!(space.is_private() && is_array, "`array` must be one of the invocation's own");
            by_operand_names(globals, body, intrinsic, instruction)?;
        }
        Intrinsic::ABORT => require!(has_size(pointer(0)?.1), "a message needs a fixed size"),
        Intrinsic::NAMED_BARRIER => {
            require!(handle(result) == Some(&TypeKind::NamedBarrier), "it gives a named barrier")
        }
        Intrinsic::LITERAL_SAMPLER => {
            require!(handle(result) == Some(&TypeKind::Sampler), "it gives a sampler")
        }
        _ => by_operand_names(globals, body, intrinsic, instruction)?,
    }
    Ok(())
}

/// The ray, hit and matrix families name their operands alike throughout.
fn by_operand_names(
    globals: &Globals,
    body: &Body,
    intrinsic: Intrinsic,
    instruction: &Instruction<'_>,
) -> Check {
    let (types, info) = (globals.types(), intrinsic.info());
    let is_matrix = |ty: ValueType| match ty {
        ValueType::Opaque(handle) => types.matrix_element(handle).is_some(),
        _ => false,
    };
    let on_matrices = info.name().starts_with("matrix_");
    let fits_family = |ty: ValueType| !on_matrices || !matches!(ty, ValueType::Opaque(_)) || is_matrix(ty);
    require!(fits_family(instruction.ty), "it gives a cooperative matrix");
    for (&(name, _), operand) in info.operands().iter().zip(instruction.operands) {
        let ty = body.ty(operand.value);
        let fits = match (name, ty) {
            ("query", ValueType::Pointer { pointee, .. }) => types[pointee] == TypeKind::RayQuery,
            ("hit", ValueType::Pointer { pointee, .. }) => types[pointee] == TypeKind::HitObject,
            ("attributes", ValueType::Pointer { space, .. }) => space == AddressSpace::HitObjectAttribute,
            ("barrier", ValueType::Opaque(handle)) => types[handle] == TypeKind::NamedBarrier,
            ("scene", ValueType::Opaque(handle)) => types[handle] == TypeKind::AccelerationStructure,
            ("committed", _) => matches!(body.constant(operand.value), Some([0 | 1])),
            _ => fits_family(ty),
        };
        require!(fits, "`{name}` cannot be this value, which is {}", Shown(ty));
    }
    for (attribute, &value) in info.attributes().iter().zip(instruction.attributes) {
        let limit = match attribute.name() {
            "column" => 4,
            "vertex" => 3,
            "rounding" => 5,
            _ => continue,
        };
        require!(value < limit, "`{}` must be below {limit}", attribute.name());
    }
    Ok(())
}
