//! Puts a loop around each use of a descriptor that may differ between invocations, which serves one
//! descriptor on each trip.
//!
//! ```text
//! %t = load (element @textures, %i [non_uniform])          loop {
//! %c = sample %t, ...                                =>        %first = broadcast_first %i
//!                                                              if (ieq %i, %first) {
//!                                                                  %t = load (element @textures, %first)
//!                                                                  %c = sample %t, ...
//!                                                                  break
//!                                                              }
//!                                                          }
//! ```
//!
//! This comes after the optimizer, which could undo it.

use nacre_ir::spirv::Scope;
use nacre_ir::{
    AddressSpace, Body, Build, Builder, Deref, Edit, Flags, Globals, Instruction, Intrinsic, Module,
    Operation, PassError, Source, TypeKind, Value, ValueType,
};

use crate::common::{try_rewrite, unsupported};
use crate::memory::is_descriptor_array;

/// The most instructions between a descriptor's variable and its use.
const MOST_STEPS: usize = 1024;

/// Whether an instruction only leads from one pointer or handle to another.
fn is_step(operation: Operation, ty: ValueType) -> bool {
    match operation {
        Operation::Deref(_) => true,
        Operation::Intrinsic(Intrinsic::LOAD) => matches!(ty, ValueType::Opaque(_)),
        Operation::Intrinsic(intrinsic) => matches!(
            intrinsic,
            Intrinsic::COMBINE
                | Intrinsic::IMAGE_OF
                | Intrinsic::TEXEL_POINTER
                | Intrinsic::BUFFER_POINTER
                | Intrinsic::BUFFER_START
        ),
        _ => false,
    }
}

/// Whether the first operand is a buffer's descriptor, as a number.
fn takes_descriptor(operation: Operation) -> bool {
    matches!(operation, Operation::Intrinsic(it) if it.info().operands().first().is_some_and(|it| it.0 == "descriptor" && it.1.bits() == 32))
}

fn is_resource(globals: &Globals, ty: ValueType) -> bool {
    match ty {
        ValueType::Opaque(ty) => !matches!(
            globals.types()[ty],
            TypeKind::CooperativeMatrix { .. } | TypeKind::Event | TypeKind::NamedBarrier
        ),
        ValueType::Pointer { space, .. } => {
            matches!(
                space,
                AddressSpace::Resource | AddressSpace::Uniform | AddressSpace::Storage | AddressSpace::Image
            )
        }
        _ => false,
    }
}

/// How the descriptors of one instruction are chosen.
#[derive(Default)]
struct Choice {
    /// The instructions that lead to them, each after its operands.
    steps: Vec<Value>,
    /// The numbers that choose.
    indices: Vec<Value>,
    non_uniform: bool,
    /// Whether a pointer or handle comes from a phi, a select or a parameter.
    is_merged: bool,
}

fn choice(globals: &Globals, body: &Body, user: &Instruction<'_>) -> Option<Choice> {
    if is_step(user.operation, user.ty)
        || matches!(
            user.operation,
            Operation::Alu(_) | Operation::Phi | Operation::Call(_) | Operation::Callback(..)
        )
        || matches!(user.operation, Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR | Intrinsic::SELECT))
    {
        return None;
    }
    let mut choice = Choice::default();
    let mut pending = vec![*user];
    while let Some(instruction) = pending.pop().filter(|_| choice.steps.len() < MOST_STEPS) {
        choice.non_uniform |= instruction.flags.contains(Flags::NON_UNIFORM);
        let index = match (
            instruction.operation,
            instruction.operands.first().and_then(|it| body.ty(it.value).pointer()),
        ) {
            (Operation::Deref(Deref::Element | Deref::Offset(_)), Some((space, whole))) => {
                let chooses =
                    space == AddressSpace::Resource || is_descriptor_array(globals.types(), space, whole);
                chooses.then(|| instruction.operand(1))
            }
            (operation, _) => takes_descriptor(operation).then(|| instruction.operand(0)),
        };
        if let Some(index) = index.filter(|&it| body.constant(it).is_none() && !choice.indices.contains(&it))
        {
            choice.non_uniform |= body.flags(index).contains(Flags::NON_UNIFORM);
            choice.indices.push(index);
        }
        for value in
            instruction.operands.iter().map(|it| it.value).filter(|&it| is_resource(globals, body.ty(it)))
        {
            if is_step(body.operation(value), body.ty(value)) {
                choice.steps.push(value);
                pending.push(body.instruction(value));
            } else if !matches!(
                body.operation(value),
                Operation::Variable(_) | Operation::Undef | Operation::Constant
            ) {
                choice.is_merged |= matches!(body.ty(value), ValueType::Opaque(_))
                    && body.flags(value).contains(Flags::NON_UNIFORM);
            }
        }
    }
    choice.steps.reverse();
    Some(choice).filter(|it| it.is_merged || it.non_uniform && !it.indices.is_empty())
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    try_rewrite(
        module,
        |globals, body, user| choice(globals, body, user).is_some(),
        |builder, _, user| match choice(builder.globals(), builder.body(), &user) {
            Some(choice) if choice.is_merged => {
                unsupported("a non-uniform handle that comes from a phi or a select")
            }
            Some(choice) => Ok(serve_in_turn(builder, &choice, &user).into()),
            None => Ok(Edit::Keep),
        },
    )
}

fn serve_in_turn(builder: &mut Builder<'_>, choice: &Choice, user: &Instruction<'_>) -> Source {
    builder.set_flags(Flags::NONE);
    let repeat = builder.open_loop();
    let mut copies: Vec<(Value, Value)> = Vec::new();
    let mut is_served: Option<Source> = None;
    for &index in &choice.indices {
        let first = builder.intrinsic(
            Intrinsic::BROADCAST_FIRST,
            builder.ty(index),
            &[index.into()],
            &[Scope::Subgroup.0],
        );
        let equal = builder.ieq(index, first);
        is_served = Some(is_served.map_or(equal, |others| builder.iand(others, equal)));
        copies.push((index, first));
    }
    builder.open_if(is_served.expect("something chooses"));
    let copy = |builder: &mut Builder<'_>, copies: &[(Value, Value)], model: Instruction<'_>| {
        let new =
            |it: &Source| copies.iter().find(|copy| copy.0 == it.value).map_or(*it, |copy| copy.1.into());
        let operands: Vec<Source> = model.operands.iter().map(new).collect();
        builder.emit(model.with_operands(&operands).with_flags(model.flags.without(Flags::NON_UNIFORM)))
    };
    for &step in &choice.steps {
        let model = builder.body().instruction(step);
        let (operands, attributes) = (model.operands.to_vec(), model.attributes.to_vec());
        let model = Instruction::new(model.operation, model.ty, &operands)
            .with_attributes(&attributes)
            .with_flags(model.flags);
        let new = copy(builder, &copies, model);
        copies.push((step, new.value));
    }
    let result = copy(builder, &copies, *user);
    builder.break_from(repeat);
    builder.close();
    builder.close();
    // The result may itself choose a descriptor.
    if user.flags.contains(Flags::NON_UNIFORM) && user.ty.is_number() {
        builder.set_flags(Flags::NON_UNIFORM);
        return builder.imov(result);
    }
    result
}
