//! What a callback builds with.

use std::ffi::{c_char, c_void};

use nacre::ir::{
    Build, Builder, Edit, Extension, Instruction, Operation, Source, Texture, TextureOperand, TextureOptions,
    Value, ValueType,
};

use super::control::Control;
use super::instruction::{self, Describer, Indices, NacreAttribute, NacreInstruction, NacreOperand};
use crate::boundary;
use crate::numbers::{NACRE_NONE, NACRE_OP_DRIVER, NacreOp, Numbered, Operations, ROLE};
use crate::reflection::variables::{self, NacreVariable};
use crate::status::{NACRE_ERROR_CALLBACK, NacreError, NacreStatus, Outcome, caught};
use crate::storage::NacreStorage;

/// Builds in the place of one instruction.
///
/// The first call that fails is remembered, and becomes the error of the call that runs the pass. It and all later
/// ones give an operand whose value is NACRE_NONE, so a callback need not check each step. What is built is
/// validated after the pass.
#[derive(Debug)]
pub struct NacreBuilder {
    /// A `Workshop`, whose lifetimes C cannot spell.
    workshop: *mut c_void,
}

pub(super) struct Workshop<'a, 'b> {
    pub(super) builder: &'a mut Builder<'b>,
    pub(super) control: Control,
    instruction: Instruction<'a>,
    operations: &'a Operations,
    indices: &'a Indices,
    storage: &'a NacreStorage,
    edit: Edit,
    failure: Option<NacreError>,
}

pub(super) fn misuse(message: impl std::fmt::Display) -> NacreError {
    NacreError::new(NACRE_ERROR_CALLBACK, message)
}

impl<'a, 'b> Workshop<'a, 'b> {
    pub(super) fn new(
        builder: &'a mut Builder<'b>,
        instruction: Instruction<'a>,
        operations: &'a Operations,
        indices: &'a Indices,
        storage: &'a NacreStorage,
    ) -> Self {
        Self {
            builder,
            control: Control::default(),
            instruction,
            operations,
            indices,
            storage,
            edit: Edit::Keep,
            failure: None,
        }
    }

    /// Lets a callback work, and leaves no construct open whatever it does.
    pub(super) fn lend(
        mut self,
        callback: impl FnOnce(*mut NacreBuilder, *const NacreInstruction),
    ) -> Outcome<Edit> {
        let described = self.describer().instruction(self.instruction, |_, _| {})?;
        callback(&mut NacreBuilder { workshop: (&raw mut self).cast() }, &described);
        let closed = self.control.abandon(self.builder);
        self.failure.map_or(closed, Err).map(|()| self.edit)
    }

    fn describer(&self) -> Describer<'_> {
        let Self { storage, operations, indices, .. } = *self;
        Describer { storage, operations, indices, globals: self.builder.globals(), body: self.builder.body() }
    }

    fn value(&self, number: u32) -> Outcome<Value> {
        let value = Some(Value::from_index(number as usize)).filter(|&value| self.builder.body().has(value));
        value.ok_or_else(|| misuse(format_args!("there is no value {number}")))
    }

    pub(super) fn source(&mut self, operand: &NacreOperand) -> Outcome<Source> {
        let value = self.value(operand.value)?;
        let (ty, count) = (self.builder.ty(value), operand.lane_count);
        if ty == ValueType::Void {
            return Err(misuse("an operand is an instruction that has no result"));
        }
        if count == 0 {
            return Ok(value.into());
        }
        let lanes =
            operand.lanes.get(..count.into()).filter(|_| ty.is_number() && ValueType::is_lane_count(count));
        match lanes {
            Some(lanes) if lanes.iter().all(|&lane| lane < ty.lanes()) => {
                let source = self.builder.swizzle(value, lanes);
                Ok(self.builder.body().whole(source).map_or(source, Source::from))
            }
            _ => Err(misuse("an operand reads lanes that its value lacks")),
        }
    }

    unsafe fn sources(&mut self, first: *const NacreOperand, count: usize) -> Outcome<Vec<Source>> {
        // SAFETY: the crate's contract.
        unsafe { boundary::array(first, count, "operands") }?
            .iter()
            .map(|operand| self.source(operand))
            .collect()
    }

    /// A driver's own operation, and whether it is arithmetic.
    fn extension(&self, number: NacreOp) -> Option<(Extension, bool)> {
        let extension = Extension::from_index(number.checked_sub(NACRE_OP_DRIVER)? as usize);
        Some((extension, self.builder.globals().registry().get(extension)?.is_alu()))
    }

    /// The words of an operation's attributes, of which any may be left out.
    fn attributes(&self, operation: Operation, given: &[NacreAttribute]) -> Outcome<Vec<u32>> {
        let listed = self.builder.globals().listed_attributes(operation);
        let keys = listed
            .iter()
            .enumerate()
            .map(|(position, &each)| instruction::attribute_key(operation, position, each));
        let keys = keys.collect::<Outcome<Vec<_>>>()?;
        let mut words = vec![0; listed.len()];
        for &NacreAttribute { key, value } in given {
            let position = keys.iter().position(|&listed| listed == key);
            let position =
                position.ok_or_else(|| misuse(format_args!("the operation has no attribute {key}")))?;
            words[position] = instruction::attribute_word(listed[position], value)?;
        }
        Ok(words)
    }
}

/// The body of each of a builder's functions.
pub(super) unsafe fn step<T>(
    builder: *mut NacreBuilder,
    work: impl FnOnce(&mut Workshop<'_, '_>) -> Outcome<T>,
) -> Result<T, NacreStatus> {
    // SAFETY: the crate's contract. A builder is alive only during `lend`, which does not touch its workshop meanwhile.
    let workshop = unsafe {
        let builder = boundary::mutable(builder, "builder").map_err(|error| error.status)?;
        &mut *builder.workshop.cast::<Workshop<'_, '_>>()
    };
    if let Some(failure) = &workshop.failure {
        return Err(failure.status);
    }
    caught(|| work(workshop)).map_err(|error| workshop.failure.insert(error).status)
}

pub(super) unsafe fn perform(
    builder: *mut NacreBuilder,
    work: impl FnOnce(&mut Workshop<'_, '_>) -> Outcome,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe { step(builder, work) }.err().unwrap_or(crate::status::NACRE_OK)
}

pub(super) unsafe fn build(
    builder: *mut NacreBuilder,
    work: impl FnOnce(&mut Workshop<'_, '_>) -> Outcome<Source>,
) -> NacreOperand {
    // SAFETY: the crate's contract.
    let built = unsafe {
        step(builder, |workshop| {
            work(workshop).map(|source| instruction::operand(workshop.builder.body(), source))
        })
    };
    built.unwrap_or(NacreOperand { value: NACRE_NONE, ..NacreOperand::default() })
}

pub(super) fn number_type(bits: u32, lanes: usize) -> Outcome<ValueType> {
    match (u8::try_from(bits), u8::try_from(lanes)) {
        (Ok(bits), Ok(lanes)) if ValueType::is_bit_size(bits) && ValueType::is_lane_count(lanes) => {
            Ok(ValueType::number(bits, lanes))
        }
        _ => Err(misuse(format_args!("no value has {lanes} lanes of {bits} bits"))),
    }
}

/// The constant with these lanes, each cut to so many bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_constant(
    builder: *mut NacreBuilder,
    bits: u32,
    lanes: *const u64,
    lane_count: usize,
) -> NacreOperand {
    // SAFETY: the crate's contract.
    unsafe {
        build(builder, |workshop| {
            let bits = number_type(bits, lane_count)?.bits();
            Ok(workshop.builder.constant(bits, boundary::array(lanes, lane_count, "lanes")?).into())
        })
    }
}

/// A constant integer, cut to so many bits. With one bit it is a boolean.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_integer(
    builder: *mut NacreBuilder,
    bits: u32,
    number: i64,
) -> NacreOperand {
    // SAFETY: the crate's contract.
    unsafe { nacre_build_constant(builder, bits, &(number as u64), 1) }
}

/// The float of 16, 32 or 64 bits that is nearest to a number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_float(
    builder: *mut NacreBuilder,
    bits: u32,
    number: f64,
) -> NacreOperand {
    let work = |workshop: &mut Workshop<'_, '_>| match bits {
        16 | 32 | 64 => Ok(workshop.builder.float(bits as u8, number).into()),
        _ => Err(misuse(format_args!("no float has {bits} bits"))),
    };
    // SAFETY: the crate's contract.
    unsafe { build(builder, work) }
}

/// One lane of an operand. It takes no instruction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_lane(
    builder: *mut NacreBuilder,
    operand: NacreOperand,
    lane: u32,
) -> NacreOperand {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let source = workshop.source(&operand)?;
        let ty = workshop.builder.ty(source);
        if ty.is_number() && lane < ty.lanes().into() {
            Ok(source.lane(lane as u8))
        } else {
            Err(misuse(format_args!("there is no lane {lane}")))
        }
    };
    // SAFETY: the crate's contract.
    unsafe { build(builder, work) }
}

/// Arithmetic: Nacre's, or the driver's own with NACRE_INTRINSIC_ALU. The result's size follows from the operands, and
/// a scalar that meets vectors is repeated. It has the float restrictions of the instruction that was offered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_alu(
    builder: *mut NacreBuilder,
    operation: NacreOp,
    operands: *const NacreOperand,
    operand_count: usize,
) -> NacreOperand {
    let work = |workshop: &mut Workshop<'_, '_>| {
        // SAFETY: the crate's contract.
        let sources = unsafe { workshop.sources(operands, operand_count) }?;
        let are_numbers = sources.iter().all(|&source| workshop.builder.ty(source).is_number());
        let takes = |name: &str, count: usize| match are_numbers && count == sources.len() {
            true => Ok(()),
            false => Err(misuse(format_args!("{name} takes {count} numbers"))),
        };
        match (workshop.operations.operation(operation), workshop.extension(operation)) {
            (Some(Numbered::Alu(op)), _) => {
                takes(op.name(), op.info().inputs().len()).map(|()| workshop.builder.alu(op, &sources))
            }
            (_, Some((extension, true))) => {
                let info = &workshop.builder.globals().registry()[extension];
                takes(info.name(), info.operands().len())
                    .map(|()| workshop.builder.extension_alu(extension, &sources))
            }
            _ => Err(misuse(format_args!("the operation {operation} is not arithmetic"))),
        }
    };
    // SAFETY: likewise.
    unsafe { build(builder, work) }
}

/// An intrinsic, Nacre's or the driver's, or a texture instruction. Of the description it reads `operation`, `flags`,
/// the operands, the attributes, of which any that is left out is 0, and the result's type: `bits` and `lanes`, or else
/// `space` and `type_index` as the offered instruction has them. For a texture instruction it also reads `immediate`
/// and the operands' roles, in any order. So a changed copy of the offered instruction will do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_instruction(
    builder: *mut NacreBuilder,
    description: *const NacreInstruction,
) -> NacreOperand {
    let work = |workshop: &mut Workshop<'_, '_>| {
        // SAFETY: the crate's contract.
        let (given, operands, attributes) = unsafe {
            let given = boundary::reference(description, "description")?;
            let operands = boundary::array(given.operands, given.operand_count as usize, "operands")?;
            (
                given,
                operands,
                boundary::array(given.attributes, given.attribute_count as usize, "attributes")?,
            )
        };
        boundary::reserved(given.reserved, "NacreInstruction")?;
        let mut operands = operands.to_vec();
        let operation =
            match (workshop.operations.operation(given.operation), workshop.extension(given.operation)) {
                (Some(Numbered::Intrinsic(intrinsic)), _) => Operation::Intrinsic(intrinsic),
                (Some(Numbered::Texture(kind)), _) => {
                    let role = |operand: &NacreOperand| {
                        ROLE.find(operand.role.into(), "role", TextureOperand::from_name)
                    };
                    let roles = operands.iter().map(role).collect::<Outcome<Vec<_>>>()?;
                    operands.sort_by_key(|operand| role(operand).ok());
                    let options = given.immediate.try_into().ok().and_then(TextureOptions::from_bits);
                    Operation::Texture(Texture::new(
                        kind,
                        options.ok_or_else(|| misuse("unknown texture options"))?,
                        roles,
                    ))
                }
                (_, Some((extension, false))) => Operation::Extension(extension),
                _ => {
                    return Err(misuse(format_args!(
                        "the operation {} is no intrinsic or texture instruction",
                        given.operation
                    )));
                }
            };
        let ty = match workshop.instruction.ty {
            _ if given.bits != 0 => number_type(given.bits, given.lanes as usize)?,
            ty @ (ValueType::Pointer { pointee: part, .. } | ValueType::Opaque(part))
                if part.index() == given.type_index as usize =>
            {
                ty
            }
            _ => ValueType::Void,
        };
        let flags = given
            .flags
            .try_into()
            .ok()
            .and_then(nacre::ir::Flags::from_bits)
            .ok_or_else(|| misuse("unknown flags"))?;
        let sources = operands.iter().map(|operand| workshop.source(operand)).collect::<Outcome<Vec<_>>>()?;
        let words = workshop.attributes(operation, attributes)?;
        Ok(workshop
            .builder
            .instruction(Instruction::new(operation, ty, &sources).with_attributes(&words).with_flags(flags)))
    };
    // SAFETY: likewise.
    unsafe { build(builder, work) }
}

/// Describes the instruction that defines a value, as it is after the pass's earlier changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_builder_inspect(
    builder: *mut NacreBuilder,
    value: u32,
    instruction: *mut NacreInstruction,
) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let (describer, value) = (workshop.describer(), workshop.value(value)?);
        let described =
            describer.value(value, |_, _| {}, |file| describer.storage.text(&describer.globals[file]))?;
        // SAFETY: the crate's contract.
        unsafe { boundary::put(instruction, "instruction", described) }
    };
    // SAFETY: likewise.
    unsafe { perform(builder, work) }
}

/// Describes the variable that a NACRE_OP_VARIABLE points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_builder_variable(
    builder: *mut NacreBuilder,
    value: u32,
    variable: *mut NacreVariable,
) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let Operation::Variable(found) = workshop.builder.body().operation(workshop.value(value)?) else {
            return Err(misuse(format_args!("the value {value} is no variable")));
        };
        // SAFETY: the crate's contract.
        unsafe {
            boundary::put(
                variable,
                "variable",
                variables::describe(workshop.storage, workshop.builder.globals(), found)?,
            )
        }
    };
    // SAFETY: likewise.
    unsafe { perform(builder, work) }
}

/// Drops the offered instruction. Its users read `replacement`, which has the same type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_builder_replace(
    builder: *mut NacreBuilder,
    replacement: NacreOperand,
) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let source = workshop.source(&replacement)?;
        let (old, new) = (workshop.instruction.ty, workshop.builder.ty(source));
        if old != new {
            return Err(misuse(format_args!("a value of the type {old:?} is replaced by one of {new:?}")));
        }
        workshop.edit = Edit::Replace(source);
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Drops the offered instruction, which has no result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_builder_remove(builder: *mut NacreBuilder) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        if workshop.instruction.ty != ValueType::Void {
            return Err(misuse("an instruction that has a result must be replaced, not removed"));
        }
        workshop.edit = Edit::Remove;
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Gives up. The call that runs the pass fails with NACRE_ERROR_CALLBACK and this message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_builder_fail(builder: *mut NacreBuilder, message: *const c_char) {
    // SAFETY: the crate's contract.
    unsafe { perform(builder, |_| Err(misuse(boundary::text(message, "message")?))) };
}
