//! Types, constants and variables.

use hashbrown::HashSet;
use nacre_ir_opcodes::AluOp;

use super::{Check, ValidationError};
use crate::{
    AddressSpace, Constant, ConstantData, Decorations, Extent, Globals, Length, Linkage, Type, TypeKind,
    Types, ValueType, VariableData,
};

impl Types {
    /// The greatest [`depth`](Self::depth) of a valid type, so code may recurse on types.
    pub const MAX_DEPTH: u32 = 256;
}

pub(super) fn check(globals: &Globals) -> Result<(), ValidationError> {
    for (ty, kind) in globals.types().iter() {
        check_type(globals, ty, kind)
            .map_err(|fault| ValidationError::new(fault, "type", None, ty.index()))?;
    }
    for (constant, data) in globals.constants() {
        check_constant(globals, constant, data)
            .map_err(|fault| ValidationError::new(fault, "constant", None, constant.index()))?;
    }
    let mut fitted = HashSet::new();
    for (variable, data) in globals.variables() {
        check_variable(globals, data, &mut fitted).map_err(|fault| {
            ValidationError::new(fault, "variable", data.name.as_deref(), variable.index())
        })?;
    }
    Ok(())
}

#[inline]
pub(super) fn value_type(types: &Types, ty: ValueType) -> Check {
    match ty {
        ValueType::Void => {}
        ValueType::Number { bits, lanes } => {
            require!(ValueType::is_bit_size(bits), "no number has {bits} bits");
            require!(ValueType::is_lane_count(lanes), "no number has {lanes} lanes");
        }
        ValueType::Pointer { pointee, .. } => require!(pointee.index() < types.len(), "unknown pointee type"),
        ValueType::Opaque(handle) => require!(
            handle.index() < types.len() && types.value_type(handle) == Some(ty),
            "type {} is not that of a handle",
            handle.index()
        ),
    }
    Ok(())
}

fn check_type(globals: &Globals, ty: Type, kind: &TypeKind) -> Check {
    let types = globals.types();
    let earlier = |part: Type| -> Check<&TypeKind> {
        require!(part < ty, "it refers to a type that does not come before it");
        Ok(&types[part])
    };
    let stored = |part: Type, extent: Extent| -> Check {
        require!(
            !matches!(earlier(part)?, TypeKind::Void | TypeKind::Incomplete(_)),
            "it holds a void or incomplete type"
        );
        if let Extent::Symbolic(constant) = extent {
            require!(
                constant.index() < globals.constants().len() && is_word(&globals[constant]),
                "a symbolic offset or stride is not a scalar constant"
            );
        }
        Ok(())
    };
    require!(types.depth(ty) <= Types::MAX_DEPTH, "it nests more than {} deep", Types::MAX_DEPTH);
    match *kind {
        TypeKind::Vector { element, lanes, .. } => {
            require!(matches!(earlier(element)?, TypeKind::Scalar(_)), "a vector's lanes are scalars");
            require!(lanes > 1 && ValueType::is_lane_count(lanes), "no vector has {lanes} lanes");
        }
        TypeKind::Matrix { column, columns, stride, row_major } => {
            let &TypeKind::Vector { stride: between_lanes, .. } = earlier(column)? else {
                return Err("a matrix's columns are vectors".into());
            };
            require!(columns > 1 && ValueType::is_lane_count(columns), "no matrix has {columns} columns");
            let wanted = if row_major { stride } else { 0 };
            require!(between_lanes == wanted, "its columns' stride is {between_lanes}, but must be {wanted}");
        }
        TypeKind::Array { element, length, stride } => {
            stored(element, stride)?;
            require!(length != Some(0), "an array has at least one element");
        }
        TypeKind::SymbolicArray { element, length, stride } => {
            stored(element, stride)?;
            require!(symbolic_bits(globals, length) > Some(1), "its length is no symbolic integer");
        }
        TypeKind::SymbolicMatrix { shape, .. } => {
            let fits = |length| match length {
                Length::Fixed(_) => true,
                Length::RunTime => false,
                Length::Symbolic(constant) => symbolic_bits(globals, constant) > Some(1),
            };
            require!(
                shape.into_iter().all(fits) && kind.symbolic_lengths().next().is_some(),
                "its shape is not four integers, one of them symbolic"
            );
            require!(!shape[1..3].contains(&Length::Fixed(0)), "a cooperative matrix has rows and columns");
        }
        TypeKind::Struct(ref record) => {
            for member in &record.members {
                stored(member.ty, member.offset)?;
                check_built_in(&member.decorations)?;
            }
        }
        TypeKind::Pointer { pointee, .. } => drop(earlier(pointee)?),
        // Lowering copies these into attributes, which must be known too.
        TypeKind::Image(image) => {
            require!(image.dimension.info().is_some(), "there is no dimension {}", image.dimension.0);
            require!(image.format.info().is_some(), "there is no image format {}", image.format.0);
            require!(image.access.is_none_or(|it| it.info().is_some()), "its access qualifier is unknown");
        }
        TypeKind::SampledImage(image) => {
            require!(matches!(earlier(image)?, TypeKind::Image(_)), "a sampled image holds an image");
        }
        TypeKind::CooperativeMatrix { rows, columns, .. } => {
            require!(rows > 0 && columns > 0, "a cooperative matrix has rows and columns");
        }
        _ => {}
    }
    Ok(())
}

fn check_built_in(decorations: &Decorations) -> Check {
    if let Some(built_in) = decorations.built_in() {
        require!(built_in.info().is_some(), "there is no built-in {}", built_in.0);
    }
    Ok(())
}

/// Whether a constant can stand for one 32-bit number.
fn is_word(constant: &ConstantData) -> bool {
    match constant {
        ConstantData::Lanes(lanes) => lanes.len() == 1,
        ConstantData::Composite(_) | ConstantData::Address { .. } => false,
        _ => true,
    }
}

pub(super) fn symbolic_bits(globals: &Globals, constant: Constant) -> Option<u8> {
    (constant.index() < globals.constants().len()).then(|| globals.symbolic_bits(constant)).flatten()
}

/// Whether a constant is one number of this size, symbolic or not.
pub(super) fn is_scalar_of(globals: &Globals, constant: Constant, bits: u8) -> bool {
    constant.index() < globals.constants().len()
        && match &globals[constant] {
            ConstantData::Lanes(lanes) => matches!(**lanes, [lane] if lane >> (bits - 1) <= 1),
            _ => globals.symbolic_bits(constant) == Some(bits),
        }
}

fn check_computed(globals: &Globals, op: AluOp, bits: u8, operands: &[Constant]) -> Check {
    let info = op.info();
    require!(operands.len() == info.inputs().len(), "{op} takes {} operands", info.inputs().len());
    let is_scalar = info.inputs().iter().chain([&info.output()]).all(|operand| operand.lanes() <= 1);
    require!(
        is_scalar && ValueType::is_bit_size(bits) && info.supports_bits(bits),
        "{op} is not a {bits}-bit scalar operation"
    );
    for (position, (input, &operand)) in info.inputs().iter().zip(operands).enumerate() {
        // As in SPIR-V, a shift's count may have any size.
        let is_count = position == 1 && matches!(op, AluOp::Ishl | AluOp::Ishr | AluOp::Ushr);
        let wanted =
            if is_count { globals.symbolic_bits(operand).unwrap_or(64) } else { input.bits_or(bits) };
        require!(is_scalar_of(globals, operand, wanted), "operand {position} is no {wanted}-bit scalar");
    }
    require!(operands.iter().any(|&it| globals.symbolic_bits(it).is_some()), "no operand is symbolic");
    Ok(())
}

fn check_constant(globals: &Globals, constant: Constant, data: &ConstantData) -> Check {
    require!(
        data.parts().iter().all(|&part| part < constant),
        "it refers to a constant that is not before it"
    );
    match data {
        ConstantData::Open(open) => {
            require!(open.default_bits >> (open.scalar.bits() - 1) <= 1, "its default does not fit its type")
        }
        ConstantData::Computed { op, bits, operands } => check_computed(globals, *op, *bits, operands)?,
        ConstantData::Address { variable, .. } => {
            let target = globals.variable(*variable).ok_or("it points into a removed variable")?;
            require!(target.space != AddressSpace::Function, "it points into a function's variable");
        }
        ConstantData::DescriptorSize(ty) => require!(ty.index() < globals.types().len(), "unknown type"),
        ConstantData::Expression(op, parts) => {
            let info = op.info();
            require!(parts.len() == info.inputs().len(), "{op} takes {} operands", info.inputs().len());
            let scalar = info.inputs().iter().chain([&info.output()]).all(|operand| operand.lanes() <= 1);
            require!(scalar && info.supports_bits(32), "{op} is not a 32-bit scalar operation");
            require!(parts.iter().all(|&part| is_word(&globals[part])), "an operand is not a scalar");
        }
        _ => {}
    }
    Ok(())
}

fn check_variable(globals: &Globals, data: &VariableData, fitted: &mut HashSet<(Constant, Type)>) -> Check {
    let (types, space) = (globals.types(), data.space);
    require!(data.ty.index() < types.len(), "unknown type");
    require!(
        !matches!(space, AddressSpace::Generic | AddressSpace::Image | AddressSpace::Physical),
        "no variable lives in the {space} space"
    );
    if space.is_private() {
        require!(!matches!(types[data.ty], TypeKind::Void | TypeKind::Incomplete(_)), "its type has no size");
        require!(types.leaves(data.ty) != u64::MAX, "a {space} variable needs a fixed size");
    }
    check_built_in(&data.decorations)?;
    let is_global =
        |counter| globals.variable(counter).is_some_and(|data| data.space != AddressSpace::Function);
    require!(data.counter.is_none_or(is_global), "its counter is no global variable");
    require!(data.linkage == Linkage::Internal || data.name.is_some(), "linking needs a name");
    if let Some(initializer) = data.initializer {
        require!(space != AddressSpace::Function, "a function's variable has no initializer");
        require!(data.linkage != Linkage::Import, "an import has no initializer");
        require!(initializer.index() < globals.constants().len(), "unknown initializer");
        fits(globals, initializer, data.ty, fitted)?;
    }
    Ok(())
}

/// Constants and types both share their parts, so `fitted` keeps the pairs that have been seen.
fn fits(globals: &Globals, constant: Constant, ty: Type, fitted: &mut HashSet<(Constant, Type)>) -> Check {
    let types = globals.types();
    let mut pending = vec![(constant, ty)];
    while let Some((constant, ty)) = pending.pop() {
        let number = types.value_type(ty).filter(|ty| ty.is_number());
        let fits = match &globals[constant] {
            ConstantData::Zero | ConstantData::Undef => true,
            ConstantData::Lanes(lanes) => {
                let (each, count) = match types[ty] {
                    TypeKind::Array { element, length: Some(length), .. } => {
                        (types.value_type(element), length)
                    }
                    TypeKind::CooperativeMatrix { element, .. }
                    | TypeKind::SymbolicMatrix { element, .. } => {
                        (Some(ValueType::number(element.bits(), 1)), 1)
                    }
                    _ => (number, 1),
                };
                each.is_some_and(|each| {
                    each.is_number()
                        && lanes.len() as u64 == u64::from(count) * u64::from(each.lanes())
                        && lanes.iter().all(|lane| lane >> (each.bits() - 1) <= 1)
                })
            }
            ConstantData::Open(_) | ConstantData::Computed { .. } => {
                number == globals.symbolic_bits(constant).map(|bits| ValueType::number(bits, 1))
            }
            ConstantData::Composite(parts) if types.value_type(ty).is_some() => {
                let element = types.matrix_element(ty).map(|element| ValueType::number(element.bits(), 1));
                let shape = element.or(number.filter(|number| number.lanes() > 1));
                shape.is_some_and(|shape| {
                    parts.len() == shape.lanes().into()
                        && parts.iter().all(|&part| is_scalar_of(globals, part, shape.bits()))
                }) && parts.iter().any(|&part| globals.symbolic_bits(part).is_some())
            }
            ConstantData::Composite(parts) => {
                let typed =
                    (0..).zip(parts).filter_map(|(index, &part)| Some((part, types.part(ty, index)?)));
                pending.extend(typed.filter(|&pair| fitted.insert(pair)));
                types.part_count(ty).is_some_and(|count| count as usize == parts.len())
            }
            ConstantData::Address { .. } => {
                matches!(types[ty], TypeKind::Pointer { .. })
                    || number == Some(ValueType::number(types.address_bits(), 1))
            }
            ConstantData::DescriptorSize(_) | ConstantData::Expression(..) => {
                number.is_some_and(super::is_index)
            }
        };
        require!(fits, "constant {} of its initializer does not fit type {}", constant.index(), ty.index());
    }
    Ok(())
}

/// Whether two types have the same parts, whatever their layouts. `alike` keeps the pairs that
/// have been seen, and is of no use once the answer has been no.
pub(super) fn have_same_shape(
    types: &Types,
    left: Type,
    right: Type,
    alike: &mut HashSet<(Type, Type)>,
) -> bool {
    let mut pending = Vec::new();
    let mut next = Some((left, right));
    while let Some((left, right)) = next {
        if left != right && alike.insert((left, right)) {
            match (&types[left], &types[right]) {
                _ if (types.part_count(left), types.length(left))
                    != (types.part_count(right), types.length(right)) =>
                {
                    return false;
                }
                (TypeKind::Struct(left), TypeKind::Struct(right)) => {
                    pending.extend(
                        left.members.iter().zip(&right.members).map(|(left, right)| (left.ty, right.ty)),
                    );
                }
                (&TypeKind::Array { element: left, .. }, &TypeKind::Array { element: right, .. })
                | (
                    &TypeKind::SymbolicArray { element: left, .. },
                    &TypeKind::SymbolicArray { element: right, .. },
                )
                | (&TypeKind::Matrix { column: left, .. }, &TypeKind::Matrix { column: right, .. }) => {
                    pending.push((left, right));
                }
                _ if types.value_type(left).is_some()
                    && types.value_type(left) == types.value_type(right) => {}
                _ => return false,
            }
        }
        next = pending.pop();
    }
    true
}
