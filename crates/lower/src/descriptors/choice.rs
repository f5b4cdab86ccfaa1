//! Finds the numbers by which an instruction chooses its descriptors, where they may differ between
//! invocations, and the instructions that lead from those numbers to the descriptors.

use std::borrow::Cow;
use std::cell::OnceCell;

use nacre_ir::analysis::DivergenceMap;
use nacre_ir::{
    AddressSpace, AluOp, Block, Body, Deref, Flags, Globals, Instruction, Intrinsic, Operation, PassError,
    Target, TextureOperand, TypeKind, Value, ValueType,
};
use smallvec::SmallVec;

use crate::common::unsupported;
use crate::memory::is_descriptor_array;
use crate::memory::lowered::LOADS;

/// The most instructions between a descriptor's variable and its use.
const MOST_STEPS: usize = 1024;
/// How far back from a driver's descriptor its index is looked for.
const MOST_DEPTH: u32 = 12;

/// Whether an instruction only leads from one pointer or handle to another, or from a driver's numbers to one.
fn is_step(operation: Operation, ty: ValueType) -> bool {
    match operation {
        Operation::Deref(_) => true,
        Operation::Extension(_) => !ty.is_number() && ty != ValueType::Void,
        Operation::Intrinsic(Intrinsic::LOAD) => matches!(ty, ValueType::Opaque(_)),
        Operation::Intrinsic(intrinsic) => matches!(
            intrinsic,
            Intrinsic::COMBINE
                | Intrinsic::IMAGE_OF
                | Intrinsic::HANDLE_OF
                | Intrinsic::TEXEL_POINTER
                | Intrinsic::BUFFER_POINTER
                | Intrinsic::BUFFER_START
                | Intrinsic::SELECT
        ),
        _ => false,
    }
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
pub(super) struct Choice {
    /// The instructions that lead to them, each after its operands.
    pub(super) steps: Vec<Value>,
    /// The numbers that choose, in order: indices, lowered descriptors, and the conditions of selects.
    pub(super) indices: Vec<Value>,
    /// The pointers and handles that come from elsewhere: a phi, a parameter, a call or a local.
    merged: Vec<Value>,
    /// Whether the instruction, or anything on the way to it, is marked.
    non_uniform: bool,
}

/// The numbers by which an instruction chooses among descriptors.
fn indices_of(globals: &Globals, body: &Body, instruction: &Instruction<'_>) -> SmallVec<[Value; 2]> {
    let pointer = instruction.operands.first().and_then(|first| body.ty(first.value).pointer());
    let is_named = |info: &nacre_ir::IntrinsicInfo, at: usize| {
        info.operands().get(at).is_some_and(|it| it.0 == "descriptor")
    };
    let chooses = |at: usize| match (instruction.operation, pointer) {
        (Operation::Deref(Deref::Element | Deref::Offset(_)), Some((space, whole))) => {
            space == AddressSpace::Resource || is_descriptor_array(globals.types(), space, whole)
        }
        (Operation::Intrinsic(Intrinsic::SELECT | Intrinsic::HANDLE_OF), _) => true,
        (Operation::Intrinsic(intrinsic), _) => is_named(intrinsic.info(), at),
        (Operation::Extension(extension), _) => {
            is_resource(globals, instruction.ty) || is_named(&globals.registry()[extension], at)
        }
        (Operation::Texture(texture), _) => at == 0 || texture.position(TextureOperand::Sampler) == Some(at),
        _ => false,
    };
    let operands = instruction.operands.iter().map(|operand| operand.value).enumerate();
    operands
        .filter(|&(at, value)| chooses(at) && body.ty(value).is_number() && body.constant(value).is_none())
        .map(|it| it.1)
        .collect()
}

struct Finder<'a> {
    globals: &'a Globals,
    body: &'a Body,
    target: &'a Target,
    divergence: OnceCell<Cow<'a, DivergenceMap>>,
}

impl Finder<'_> {
    fn may_differ(&self, value: Value, block: Block) -> bool {
        self.divergence
            .get_or_init(|| self.body.divergence_on(self.globals, self.target))
            .is_divergent_at(value, block)
    }

    fn is_marked(&self, value: Value) -> bool {
        self.body.flags(value).contains(Flags::NON_UNIFORM)
    }

    /// Whether an instruction gives the same if it is made again at a later place.
    fn can_repeat(&self, value: Value) -> bool {
        self.body.block(value).is_some()
            && self.globals.motion(self.body, &self.body.instruction(value)).is_pure()
    }

    /// The handles and pointers that lead to `user`.
    fn choice(&self, user: Value) -> Option<Choice> {
        let (globals, body) = (self.globals, self.body);
        let (operation, ty) = (body.operation(user), body.ty(user));
        if is_step(operation, ty)
            && (is_resource(globals, ty) || !matches!(operation, Operation::Extension(_)))
            || matches!(
                operation,
                Operation::Alu(_) | Operation::Phi | Operation::Call(_) | Operation::Callback(..)
            )
            || operation == Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR)
        {
            return None;
        }
        let mut choice = Choice::default();
        let mut pending: SmallVec<[Value; 4]> = smallvec::smallvec![user];
        while let Some(value) = pending.pop().filter(|_| choice.steps.len() <= MOST_STEPS) {
            let instruction = body.instruction(value);
            choice.non_uniform |= self.is_marked(value);
            choice.indices.extend(indices_of(globals, body, &instruction));
            let operands = instruction.operands.iter().map(|operand| operand.value);
            for operand in operands.filter(|&operand| is_resource(globals, body.ty(operand))) {
                let operation = body.operation(operand);
                let is_fixed = match operation {
                    Operation::Intrinsic(Intrinsic::LOAD) => {
                        is_resource(globals, body.ty(body.operand(operand, 0)))
                    }
                    Operation::Extension(_) => {
                        globals.motion(body, &body.instruction(operand)).may_change_block()
                    }
                    _ => true,
                };
                // An acceleration structure is an address, which may differ like any number.
                if is_step(operation, body.ty(operand)) && is_fixed {
                    choice.steps.push(operand);
                    pending.push(operand);
                } else if !operation.floats() && operation != Operation::Intrinsic(Intrinsic::SCENE_AT)
                    || matches!(operation, Operation::Parameter(_))
                {
                    choice.non_uniform |= self.is_marked(operand);
                    choice.merged.push(operand);
                }
            }
        }
        choice.steps.reverse();
        // A driver's own pass leaves the mark on what its descriptor is computed from.
        choice.non_uniform |=
            choice.indices.iter().any(|&index| self.has_marked_source(index, &mut { MOST_DEPTH * 2 }));
        Some(choice).filter(|choice| choice.non_uniform)
    }

    fn has_marked_source(&self, value: Value, room: &mut u32) -> bool {
        *room = room.saturating_sub(1);
        self.is_marked(value)
            || *room > 0
                && self.is_passage(value)
                && self.body.operands(value).iter().any(|it| self.has_marked_source(it.value, room))
    }

    /// Whether `value` is what a descriptor is usually made by, and seldom gives the same for two indices.
    fn is_passage(&self, value: Value) -> bool {
        use AluOp::*;
        let fits = match self.body.operation(value) {
            Operation::Alu(op) => {
                op.is_vec() || matches!(op, Imov | Iadd | Imul | Ishl | U2u64 | I2i64 | Pack64_2x32Split)
            }
            Operation::Intrinsic(intrinsic) => {
                LOADS.contains(&intrinsic) && self.body.ty(value) != ValueType::WORD
            }
            Operation::Extension(_) => true,
            _ => false,
        };
        fits && self.can_repeat(value)
            && self
                .body
                .operands(value)
                .iter()
                .all(|it| self.body.ty(it.value).is_number() || self.body.operation(it.value).floats())
    }

    /// The divergent numbers that `value` follows from, and the steps from there, if they have no more
    /// words than it has.
    fn sources(&self, value: Value, block: Block, depth: u32) -> (Vec<Value>, Vec<Value>) {
        let (body, own) = (self.body, (vec![value], Vec::new()));
        if depth == 0 || !self.is_passage(value) {
            return own;
        }
        let mut operands: Vec<Value> =
            body.operands(value).iter().map(|it| it.value).filter(|&it| self.may_differ(it, block)).collect();
        operands.dedup();
        let (mut indices, mut steps) = (Vec::new(), Vec::new());
        for &operand in &operands {
            // Sharing the depth out bounds the work.
            let (more_indices, more_steps) =
                self.sources(operand, block, (depth - 1) / operands.len().min(2) as u32);
            indices.extend(more_indices);
            steps.extend(more_steps);
        }
        indices.sort_unstable();
        indices.dedup();
        steps.push(value);
        let words = |values: &[Value]| values.iter().map(|&it| self.globals.words(body, it)).sum::<u32>();
        if !indices.is_empty() && words(&indices) <= words(&own.0) { (indices, steps) } else { own }
    }
}

/// The instructions of `body` that need a loop, each with only the indices that may really differ.
pub(super) fn choices(
    globals: &Globals,
    body: &Body,
    target: &Target,
) -> Result<Vec<(Value, Choice)>, PassError> {
    let (finder, mut choices) = (Finder { globals, body, target, divergence: OnceCell::new() }, Vec::new());
    for user in body.values_with(|it| !it.floats() && !matches!(it, Operation::Alu(_))) {
        let (Some(block), Some(mut choice)) = (body.block(user), finder.choice(user)) else { continue };
        if choice.steps.len() > MOST_STEPS {
            let what = "the number of instructions that lead to a non-uniform descriptor";
            return Err(PassError::Limit { what, limit: MOST_STEPS as u64 });
        }
        if let Some(&merged) = choice.merged.iter().find(|&&value| finder.may_differ(value, block)) {
            let origin = match body.operation(merged) {
                Operation::Phi => "a phi",
                Operation::Parameter(_) => "a parameter",
                Operation::Intrinsic(Intrinsic::LOAD) => "a variable",
                Operation::Call(_) => "a call",
                _ => "an instruction that cannot be repeated",
            };
            return unsupported(format!("a non-uniform handle or pointer that comes from {origin}"));
        }
        let (mut indices, mut steps) = (Vec::new(), Vec::new());
        for &index in choice.indices.iter().filter(|&&index| finder.may_differ(index, block)) {
            let (more_indices, more_steps) = finder.sources(index, block, MOST_DEPTH);
            indices.extend(more_indices);
            steps.extend(more_steps);
        }
        indices.sort_unstable();
        indices.dedup();
        steps.append(&mut choice.steps);
        if !indices.is_empty() {
            choices.push((user, Choice { indices, steps, ..choice }));
        }
    }
    Ok(choices)
}
