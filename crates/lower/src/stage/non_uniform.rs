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
//! The mark may be on the use or on anything that leads to it. An index that is marked, but is known to
//! be uniform, needs no loop. This comes after the optimizer, which could undo it.

use std::convert::Infallible;

use hashbrown::HashMap;
use nacre_ir::attribute::{Attributes, SCOPE};
use nacre_ir::spirv::Scope;
use nacre_ir::{
    AddressSpace, Body, Build, Deref, Edit, Flags, Globals, Instruction, Intrinsic, Module, Operation,
    PassError, Rebuild, Rebuilder, Source, TypeKind, Value, ValueType,
};
use smallvec::{SmallVec, smallvec};

use crate::common::{sweep, unsupported};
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
                | Intrinsic::SELECT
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

/// How the descriptors of one instruction are chosen. All handles belong to the old body.
#[derive(Default)]
struct Choice {
    /// The instructions that lead to them, each after its operands.
    steps: Vec<Value>,
    /// The numbers that choose: indices, lowered descriptors, and the conditions of selects.
    indices: Vec<Value>,
    /// The pointers and handles of unknown origin: from a phi, a parameter, a call or a local.
    merged: Vec<Value>,
    /// Whether the instruction, or anything on the way to it, is marked.
    non_uniform: bool,
}

/// The number by which an instruction chooses among descriptors.
fn index_of(globals: &Globals, body: &Body, instruction: &Instruction<'_>) -> Option<Value> {
    let pointer = instruction.operands.first().and_then(|first| body.ty(first.value).pointer());
    match (instruction.operation, pointer) {
        (Operation::Deref(Deref::Element | Deref::Offset(_)), Some((space, whole))) => {
            let chooses =
                space == AddressSpace::Resource || is_descriptor_array(globals.types(), space, whole);
            chooses.then(|| instruction.operand(1))
        }
        (Operation::Intrinsic(Intrinsic::SELECT), _) => Some(instruction.operand(0)),
        (operation, _) => takes_descriptor(operation).then(|| instruction.operand(0)),
    }
}

/// The choice that `user` makes, if it is marked as non-uniform.
fn choice(globals: &Globals, body: &Body, user: Value) -> Option<Choice> {
    let (operation, ty) = (body.operation(user), body.ty(user));
    if is_step(operation, ty)
        || matches!(
            operation,
            Operation::Alu(_) | Operation::Phi | Operation::Call(_) | Operation::Callback(..)
        )
        || operation == Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR)
    {
        return None;
    }
    let is_marked = |value: Value| body.flags(value).contains(Flags::NON_UNIFORM);
    let mut choice = Choice::default();
    let mut pending: SmallVec<[Value; 4]> = smallvec![user];
    while let Some(value) = pending.pop().filter(|_| choice.steps.len() <= MOST_STEPS) {
        let instruction = body.instruction(value);
        choice.non_uniform |= is_marked(value);
        let is_new = |index: &Value| body.constant(*index).is_none() && !choice.indices.contains(index);
        if let Some(index) = index_of(globals, body, &instruction).filter(is_new) {
            choice.non_uniform |= is_marked(index);
            choice.indices.push(index);
        }
        let operands = instruction.operands.iter().map(|operand| operand.value);
        for operand in operands.filter(|&operand| is_resource(globals, body.ty(operand))) {
            let operation = body.operation(operand);
            let is_from_local = operation == Operation::Intrinsic(Intrinsic::LOAD)
                && !is_resource(globals, body.ty(body.operand(operand, 0)));
            if is_step(operation, body.ty(operand)) && !is_from_local {
                choice.steps.push(operand);
                pending.push(operand);
            } else if !matches!(operation, Operation::Variable(_) | Operation::Undef | Operation::Constant) {
                choice.non_uniform |= is_marked(operand);
                choice.merged.push(operand);
            }
        }
    }
    choice.steps.reverse();
    Some(choice).filter(|choice| choice.non_uniform)
}

/// The instructions of `body` that need a loop, each with only the indices that may really differ.
fn plan(globals: &Globals, body: &Body) -> Result<HashMap<Value, Choice>, PassError> {
    let (mut choices, mut divergence) = (HashMap::new(), None);
    if !body.possible_flags().contains(Flags::NON_UNIFORM) {
        return Ok(choices);
    }
    for (block, user) in
        body.blocks().flat_map(|block| body.instructions(block).map(move |user| (block, user)))
    {
        let Some(mut choice) = choice(globals, body, user) else { continue };
        if choice.steps.len() > MOST_STEPS {
            let what = "the number of instructions that lead to a non-uniform descriptor";
            return Err(PassError::Limit { what, limit: MOST_STEPS as u64 });
        }
        let mut may_differ = |&value: &Value| {
            divergence.get_or_insert_with(|| body.divergence(globals)).is_divergent_at(value, block)
        };
        if choice.merged.iter().any(&mut may_differ) {
            return unsupported(
                "a non-uniform handle or pointer that comes from a phi, a parameter or a variable",
            );
        }
        choice.indices.retain(may_differ);
        if !choice.indices.is_empty() {
            choices.insert(user, choice);
        }
    }
    Ok(choices)
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let choices = plan(globals, body)?;
        if !choices.is_empty() {
            let Ok(served) = Rebuilder::new(globals, body).run(&mut Server(choices));
            *body = served;
            sweep(globals, body);
            changed = true;
        }
    }
    Ok(changed)
}

struct Server(HashMap<Value, Choice>);

impl Rebuild for Server {
    type Error = Infallible;

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        user: Value,
        _: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        Ok(self.0.get(&user).map_or(Edit::Keep, |choice| serve_in_turn(rebuilder, choice, user).into()))
    }
}

fn serve_in_turn(rebuilder: &mut Rebuilder<'_>, choice: &Choice, user: Value) -> Source {
    rebuilder.set_flags(Flags::NONE);
    let repeat = rebuilder.open_loop();
    // What stands for an old value on one trip.
    let mut copies: Vec<(Value, Source)> = Vec::new();
    let mut is_served: Option<Source> = None;
    let scope = Attributes::new(Intrinsic::BROADCAST_FIRST).with(SCOPE, Scope::Subgroup);
    for &index in &choice.indices {
        let (own, ty) = (rebuilder.get(index), rebuilder.old().ty(index));
        let first = rebuilder.intrinsic(Intrinsic::BROADCAST_FIRST, ty, &[own], &scope);
        let equal = rebuilder.ieq(own, first);
        is_served = Some(is_served.map_or(equal, |others| rebuilder.iand(others, equal)));
        copies.push((index, first.into()));
    }
    rebuilder.open_if(is_served.expect("something chooses"));
    let mut copy = |value: Value| {
        let model = rebuilder.old().instruction(value);
        let new = |operand: &Source| {
            let served = copies.iter().find(|copy| copy.0 == operand.value);
            served.map_or_else(|| rebuilder.get(*operand), |copy| copy.1.swizzled(operand.swizzle))
        };
        let operands: SmallVec<[Source; 8]> = model.operands.iter().map(new).collect();
        let new = rebuilder
            .instruction(model.with_operands(&operands).with_flags(model.flags.without(Flags::NON_UNIFORM)));
        copies.push((value, new));
        new
    };
    choice.steps.iter().for_each(|&step| _ = copy(step));
    let result = copy(user);
    rebuilder.break_from(repeat);
    rebuilder.close();
    rebuilder.close();
    result
}
