//! Gives constant indices to each access of a variable that holds resources, so that it is promoted or split.
//!
//! ```text
//! %p = element @images, %i           switch %i {
//! %r = load %p               =>        case 1  { %b = load @images[1] }
//!                                      default { %a = load @images[0] }
//!                                    }
//!                                    %r = phi %b, %a
//! ```

use hashbrown::HashSet;
use nacre_ir::{
    AddressSpace, Body, Build, Builder, Deref, Edit, Flags, Globals, Instruction, Intrinsic, Module,
    Operation, PassContext, PassError, Slot, Source, Value, ValueType, Variable, rebuild,
};

use super::{Freedom, descriptors};
use crate::memory::chain_variable;

/// The most copies of one access.
const MOST_COPIES: u64 = 1024;

/// The first step on the way to `pointer` that an index chooses, and how many elements it can.
fn first_choice(globals: &Globals, body: &Body, pointer: Value) -> (Option<(Value, u32)>, u64) {
    let steps =
        std::iter::successors(Some(pointer), |&step| body.operands(step).first().map(|base| base.value));
    let choices =
        steps.take_while(|&step| matches!(body.operation(step), Operation::Deref(_))).filter_map(|step| {
            let (space, whole) = body.ty(body.operand(step, 0)).pointer()?;
            let is_chosen = body.operation(step) == Operation::Deref(Deref::Element)
                && body.constant(body.operand(step, 1)).is_none()
                && (space != AddressSpace::Resource || descriptors::has_members(globals.types(), whole));
            Some((
                step,
                globals
                    .types()
                    .part_count(whole)
                    .filter(|_| is_chosen && globals.types().value_type(whole).is_none())?,
            ))
        });
    choices
        .fold((None, 1), |(_, copies), choice| (Some(choice), u64::saturating_mul(copies, choice.1.into())))
}

/// `pointer` with the index of `step` fixed. Recurses as deeply as the type nests.
fn fixed(builder: &mut Builder<'_>, pointer: Value, step: Value, index: u32) -> Value {
    let base = builder.body().operand(pointer, 0);
    builder.set_flags(Flags::NONE);
    if pointer == step {
        return builder.part(base, index);
    }
    let (inner, ty, operation) =
        (fixed(builder, base, step, index), builder.ty(pointer), builder.body().operation(pointer));
    let mut operands = builder.body().operands(pointer).to_vec();
    operands[0] = inner.into();
    builder.emit(Instruction::new(operation, ty, &operands)).value
}

struct Spelling<'a> {
    variables: &'a HashSet<Variable>,
}

impl Spelling<'_> {
    /// For each operand that points into such a variable, its first choice and its number of copies.
    fn choices(
        &self,
        globals: &Globals,
        body: &Body,
        operands: &[Source],
    ) -> Vec<(usize, (Value, u32), u64)> {
        let is_held = |pointer| {
            chain_variable(body, pointer).is_some_and(|variable| self.variables.contains(&variable))
        };
        let pointers = operands.iter().enumerate().filter(|(_, operand)| is_held(operand.value));
        pointers
            .filter_map(|(at, operand)| {
                let (first, copies) = first_choice(globals, body, operand.value);
                Some((at, first?, copies))
            })
            .collect()
    }

    /// Builds the access once for each value of its indices. Recurses once for each of those.
    fn access(&self, builder: &mut Builder<'_>, instruction: Instruction<'_>, result: Option<Slot>) {
        let Some(&(position, (step, count), _)) =
            self.choices(builder.globals(), builder.body(), instruction.operands).first()
        else {
            let value = builder.emit(instruction);
            return result.into_iter().for_each(|slot| builder.write_slot(slot, value));
        };
        builder.open_switch(builder.body().operand(step, 1));
        // An index that is out of range may pick any element.
        for index in (0..count).rev() {
            builder.open_case(&[index.into()][..usize::from(index > 0)], index == 0);
            let mut operands = instruction.operands.to_vec();
            operands[position] = fixed(builder, operands[position].value, step, index).into();
            self.access(builder, instruction.with_operands(&operands), result);
        }
        builder.close();
    }
}

pub(super) fn spell_out(module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
    let variables: HashSet<Variable> =
        Freedom::of(module).forbidden_variables(module).chain(descriptors::structs(module)).collect();
    let (spelling, mut budget, mut changed) =
        (Spelling { variables: &variables }, context.inlined_size_limit / 4, false);
    let (globals, functions) = module.parts_mut();
    for body in functions
        .bodies_mut()
        .filter(|body| body.variables().any(|(variable, _)| variables.contains(&variable)))
    {
        *body = rebuild(globals, body, |builder, _, instruction| {
            if !matches!(
                instruction.operation,
                Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE | Intrinsic::COPY)
            ) {
                return Edit::Keep;
            }
            let choices = spelling.choices(builder.globals(), builder.body(), instruction.operands);
            let copies = choices.iter().fold(1, |all, choice| choice.2.saturating_mul(all));
            if choices.is_empty() || copies > MOST_COPIES.min(budget) {
                return Edit::Keep;
            }
            (budget, changed) = (budget - copies, true);
            let result = (instruction.ty != ValueType::Void).then(|| builder.add_slot(instruction.ty));
            spelling.access(builder, instruction, result);
            result.map_or(Edit::Remove, |slot| builder.read_slot(slot).into())
        });
    }
    Ok(changed)
}
