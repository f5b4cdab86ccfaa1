//! Writes the instructions of a block, a file for each family.

mod arithmetic;
mod call;
mod intrinsic;
mod matrix;
mod memory;
mod native;
mod operands;
mod subgroup;
mod texture;
mod whole;

use nacre_ir::debug::Content;
use nacre_ir::{AddressSpace, AluOp, Block, Body, Deref, Flags, Operation, Value, ValueType};

pub(super) use self::texture::{is_float_operand, texel_class};
use super::debug::Marks;
use super::signature::Signatures;
use super::values::{Held, Values};
use crate::graph::Node;

/// How far ahead a store is looked for that could carry a conversion's rounding mode.
const STORE_DISTANCE: usize = 8;
/// How many derefs are followed to learn that a pointer chooses no descriptor.
const LONGEST_CHAIN: usize = 256;

pub(super) struct Instructions<'s> {
    signatures: &'s Signatures,
    marks: Marks,
    wholes: whole::Wholes,
}

impl<'s> Instructions<'s> {
    pub(super) fn new(values: &Values<'_, '_>, signatures: &'s Signatures) -> Self {
        Self { signatures, marks: Marks::default(), wholes: whole::Wholes::of(values) }
    }

    /// Writes all of a block but its phis and its terminator.
    pub(super) fn write_block(&mut self, values: &mut Values<'_, '_>, block: Block) {
        let body = values.body;
        let mut notes = body.debug_values(block).into_iter().peekable();
        for value in body.instructions(block).skip(body.phis(block).count()) {
            let is_due = |after: Option<Value>| after.is_none_or(|after| body.next(after) == Some(value));
            while let Some((_, note)) = notes.next_if(|(after, _)| is_due(*after)) {
                self.marks.note(values, &note);
            }
            if !values.is_rebuilt(value) && !is_rounded_by_store(values, value) {
                self.marks.mark(&mut values.code, body.location(value));
                let held = self.write(values, value);
                values.define(value, held);
            }
        }
        // What ends the invocation has ended the node too.
        if !values.code.graph.has_ended() {
            notes.for_each(|(_, note)| self.marks.note(values, &note));
        }
    }

    fn write(&self, values: &mut Values<'_, '_>, value: Value) -> Held {
        match values.body.operation(value) {
            Operation::Alu(_) if let Some(column) = native::moved_column(values, value) => column,
            Operation::Intrinsic(_) if let Some(part) = self.wholes.get(value) => {
                whole::write(values, value, part)
            }
            Operation::Call(_) if let Some(native) = native::native_of(values, value) => {
                native::call(values, value, native)
            }
            Operation::Alu(op) => arithmetic::alu(values, value, op),
            Operation::Deref(step) => Held::Pointer(values.address_arithmetic(value, step)),
            Operation::Intrinsic(intrinsic) => {
                mark_resources(values, value);
                intrinsic::intrinsic(values, value, intrinsic)
            }
            Operation::Texture(texture) => texture::texture(values, value, texture),
            Operation::Call(callee) | Operation::Callback(_, callee) => match &self.signatures[callee] {
                Some(signature) => call::call(values, value, signature),
                None => values.fail(value, "recursion"),
            },
            Operation::Extension(extension) => {
                let name = values.code.module.ir.globals().registry()[extension].name();
                values.fail(value, format_args!("the driver's operation `{name}`"))
            }
            other => values.fail(value, format_args!("{other:?}")),
        }
    }

    /// Says that what a block assigns is gone, where that block has been written as part of the
    /// branch that ends `header`.
    pub(super) fn skip_block(&mut self, values: &mut Values<'_, '_>, block: Block, header: Node) {
        for (_, mut note) in values.body.debug_values(block) {
            let current = values.code.graph.revisit(header);
            note.content = Content::Gone;
            self.marks.note(values, &note);
            values.code.graph.revisit(current);
        }
    }
}

/// A conversion that is about to be stored with a rounding mode is written there.
fn is_rounded_by_store(values: &Values<'_, '_>, value: Value) -> bool {
    let body = values.body;
    let stores_it = |next| memory::store_rounding(values, next).is_some() && body.operand(next, 1) == value;
    matches!(body.operation(value), Operation::Alu(AluOp::F2f16Rtne | AluOp::F2f16Rtz))
        && std::iter::successors(body.next(value), |next| body.next(*next))
            .take(STORE_DISTANCE)
            .any(stores_it)
}

/// The IR says of an access that its resource is non-uniform. Vulkan wants that said of the operand.
fn mark_resources(values: &mut Values<'_, '_>, access: Value) {
    let body = values.body;
    if !body.flags(access).contains(Flags::NON_UNIFORM) {
        return;
    }
    for operand in body.operands(access).iter().map(|source| source.value) {
        if may_choose_descriptor(values, body, operand) {
            let id = values.handle(operand);
            values.code.module.mark_non_uniform(id);
        }
    }
}

/// The flag on a load may be about its result, an index. Its pointer is left alone if that always
/// leads to the same resource.
fn may_choose_descriptor(values: &Values<'_, '_>, body: &Body, operand: Value) -> bool {
    use AddressSpace::{Image, Resource, Storage, Uniform};
    match body.ty(operand) {
        ValueType::Opaque(ty) => return values.types.matrix_element(ty).is_none(),
        ValueType::Pointer { space: Uniform | Storage | Resource | Image, .. } => {}
        _ => return false,
    }
    let mut step = operand;
    for _ in 0..LONGEST_CHAIN {
        let Operation::Deref(deref) = body.operation(step) else { break };
        let base = body.operand(step, 0);
        if matches!(body.operation(base), Operation::Variable(_)) {
            return match deref {
                Deref::Member(_) => false,
                Deref::Element => body.constant(body.operand(step, 1)).is_none(),
                _ => true,
            };
        }
        step = base;
    }
    true
}
