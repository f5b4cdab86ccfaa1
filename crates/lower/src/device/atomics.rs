//! Has one invocation make a subgroup's atomics on one address.
//!
//! ```text
//!                                            %total = reduce %n [operation=iadd]
//!                                            if elect { %first = atomic %counter, %total [operation=iadd] }
//! %old = atomic %counter, %n [iadd]    =>    %before = exclusive_scan %n [operation=iadd]
//!                                            %old = iadd (broadcast_first %first), %before
//! ```
//!
//! Only relaxed atomics on integers are combined: any other orders each invocation's own accesses, or
//! rounds differently.

use nacre_ir::attribute::{Attributes, BUILT_IN, OPERATION, SCOPE, SEMANTICS};
use nacre_ir::spirv::{BuiltIn, GroupOperation, MemorySemantics, Scope};
use nacre_ir::{
    AddressSpace, AluOp, Block, Body, Build, Builder, ConstructKind, Edit, Flags, Globals, Instruction,
    Intrinsic, Module, Operation, Role, SideTable, Source, Stage, Target, Value, ValueType, rebuild,
};

use super::uniform::{can_repeat, repeated};
use crate::common::{lane_of, may_have, path_of, workgroup_sizes};

const ORDERING: u32 = MemorySemantics::Acquire.0
    | MemorySemantics::Release.0
    | MemorySemantics::AcquireRelease.0
    | MemorySemantics::SequentiallyConsistent.0
    | MemorySemantics::Volatile.0;

fn is_candidate(body: &Body, instruction: &Instruction<'_>) -> bool {
    use AddressSpace::*;
    instruction.operation == Operation::Intrinsic(Intrinsic::ATOMIC)
        && instruction.ty.lanes() == 1
        && instruction.attribute(SEMANTICS).0 & ORDERING == 0
        && Some(instruction.attribute(OPERATION))
            .is_some_and(|op| can_repeat(op) && !matches!(op, AluOp::Fmin | AluOp::Fmax))
        && matches!(
            body.ty(instruction.operand(0)).pointer(),
            Some((Storage | Workgroup | Physical | Global | Image, _))
        )
}

fn is_id(built_in: BuiltIn) -> bool {
    use BuiltIn as B;
    matches!(
        built_in,
        B::SubgroupLocalInvocationId | B::LocalInvocationIndex | B::LocalInvocationId | B::GlobalInvocationId
    )
}

/// Whether `condition` seems to hold in one invocation at most, so that there is nothing to combine.
fn picks_one(globals: &Globals, body: &Body, condition: Source, depth: u8) -> bool {
    let operand =
        |index: usize| lane_of(body, body.operands(condition.value)[index], condition.swizzle.get(0));
    match body.operation(condition.value) {
        Operation::Intrinsic(Intrinsic::ELECT) => true,
        Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE) => {
            is_id(body.attribute(condition.value, BUILT_IN))
        }
        Operation::Intrinsic(Intrinsic::LOAD) => path_of(body, body.operand(condition.value, 0))
            .and_then(|it| globals[it.0].decorations.built_in())
            .is_some_and(is_id),
        Operation::Alu(AluOp::Iand) if body.ty(condition.value).bits() == 1 && depth > 0 => {
            (0..2).any(|index| picks_one(globals, body, operand(index), depth - 1))
        }
        Operation::Alu(AluOp::Ieq) if depth > 0 => {
            (0..2).any(|index| picks_one(globals, body, operand(index), 0))
        }
        _ => false,
    }
}

/// For each block, whether it is in the first arm of an `if` that picks one invocation.
fn lone_blocks(globals: &Globals, body: &Body) -> SideTable<Block, bool> {
    let mut is_lone = body.block_table(false);
    for block in body.blocks() {
        let Some(construct) = body.parent(block) else { continue };
        let (header, is_first) =
            (body.header(construct), body.role(body.list_start(block)) == Role::Arm(construct, 0));
        let condition =
            body.block_operand(header).filter(|_| is_first && body.kind(construct) == ConstructKind::If);
        is_lone[block] =
            is_lone[header] || condition.is_some_and(|it| picks_one(globals, body, it.lane(0), 3));
    }
    is_lone
}

fn across(
    builder: &mut Builder<'_>,
    intrinsic: Intrinsic,
    ty: ValueType,
    operands: &[Source],
    op: AluOp,
) -> Source {
    let attributes = Attributes::new(intrinsic).with(SCOPE, Scope::Subgroup).with_if_listed(OPERATION, op);
    builder.intrinsic(intrinsic, ty, operands, &attributes).into()
}

/// Builds `inside` under `condition`, and gives its result, or 0 for those that skip it.
fn guarded(
    builder: &mut Builder<'_>,
    condition: Source,
    inside: impl FnOnce(&mut Builder<'_>) -> Source,
) -> Source {
    builder.open_if(condition);
    let result = inside(builder);
    let zero = builder.zero(builder.ty(result));
    builder.close_with(result, zero).into()
}

fn combine(builder: &mut Builder<'_>, atomic: Instruction<'_>, is_uniform: bool, is_read: bool) -> Source {
    let (op, ty, value) = (atomic.attribute(OPERATION), atomic.ty, atomic.operands[1]);
    let over = |builder: &mut Builder<'_>, intrinsic, group| match is_uniform {
        true => repeated(builder, op, group, value),
        false => across(builder, intrinsic, ty, &[value], op),
    };
    builder.set_flags(Flags::NONE);
    let operands = [atomic.operands[0], over(builder, Intrinsic::REDUCE, GroupOperation::Reduce)];
    let is_elected = across(builder, Intrinsic::ELECT, ValueType::BOOL, &[], op);
    let first = guarded(builder, is_elected, |builder| {
        builder
            .instruction(atomic.with_operands(&operands).with_flags(atomic.flags.without(Flags::PERMISSIONS)))
    });
    if !is_read {
        return first;
    }
    let first = across(builder, Intrinsic::BROADCAST_FIRST, ty, &[first], op);
    let before = over(builder, Intrinsic::EXCLUSIVE_SCAN, GroupOperation::ExclusiveScan);
    builder.alu(op, &[first, before])
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    if !may_have(module, &[Intrinsic::ATOMIC]) {
        return false;
    }
    let has_any = |body: &Body| body.values().any(|it| is_candidate(body, &body.instruction(it)));
    if !target.combine_atomics || !module.functions().bodies().any(has_any) {
        return false;
    }
    let (sizes, mut has_helpers) = (workgroup_sizes(module), module.functions().table(false));
    for entry in module.entry_points().iter().filter(|entry| entry.stage == Stage::Fragment) {
        module
            .functions()
            .reached_from(entry.function)
            .into_iter()
            .for_each(|function| has_helpers[function] = true);
    }
    // Built from shuffles, a scan costs more than it saves.
    let scans = [Intrinsic::REDUCE, Intrinsic::EXCLUSIVE_SCAN]
        .into_iter()
        .all(|it| target.has_subgroup_operation(it));
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (function, data) in functions.iter_mut() {
        let Some(body) = data.body.as_mut().filter(|body| sizes[function] != Some([1; 3]) && has_any(body))
        else {
            continue;
        };
        let (divergence, is_lone) = (body.divergence_on(globals, target), lone_blocks(globals, body));
        let plan = |value: Value| {
            let block = body
                .block(value)
                .filter(|&block| !is_lone[block] && is_candidate(body, &body.instruction(value)))?;
            let [is_one_place, is_uniform] =
                [0, 1].map(|index| !divergence.is_divergent_at(body.operand(value, index), block));
            (is_one_place && (is_uniform || scans))
                .then_some((value, (is_uniform, body.use_count(value) > 0)))
        };
        let plans: hashbrown::HashMap<Value, (bool, bool)> = body.values().filter_map(plan).collect();
        if plans.is_empty() {
            continue;
        }
        *body = rebuild(globals, body, |builder, value, atomic| {
            let Some(&(is_uniform, is_read)) = plans.get(&value) else { return Edit::Keep };
            if !has_helpers[function] {
                return combine(builder, atomic, is_uniform, is_read).into();
            }
            // A helper's atomic has no effect, so it may neither be counted nor be elected.
            let is_helper = builder.intrinsic(Intrinsic::IS_HELPER, ValueType::BOOL, &[], &[]);
            let is_real = builder.inot(is_helper);
            guarded(builder, is_real, |builder| combine(builder, atomic, is_uniform, is_read)).into()
        });
        changed = true;
    }
    changed
}
