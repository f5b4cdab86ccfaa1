//! Moves what the memory model lets an access say about other invocations into barriers around it.
//!
//! ```text
//! store %p, %x [access=make_available|non_private, scope=Device]
//!     =>    store %p, %x [access=non_private]
//!           memory_barrier [memory=Device, semantics=Release|UniformMemory|MakeAvailable]
//! ```
//!
//! A read that makes writes visible gets its barrier before it. Only an atomic or a barrier can tell another
//! invocation anything, so the accesses of a block that have none between them share their barriers. Workgroup
//! memory has no cache, and needs none. An atomic is left relaxed: what it releases is a barrier before it, and
//! what it acquires one after.

use nacre_ir::attribute::{
    ACCESS, Attributes, DIMENSION, FAILURE_SEMANTICS, Key, MEMORY, SCOPE, SEMANTICS, SOURCE_ACCESS,
    SOURCE_SCOPE,
};
use nacre_ir::spirv::{MemorySemantics as Semantics, Scope};
use nacre_ir::{
    Access, AddressSpace, Block, Body, Build, Cursor, Effects, Globals, Instruction, Intrinsic, Module,
    Operation, Value, ValueType,
};

const MAKES: Access = Access::MAKE_AVAILABLE.with(Access::MAKE_VISIBLE);
const BOTH_WAYS: u32 = Semantics::AcquireRelease.0 | Semantics::SequentiallyConsistent.0;
const ORDERS: u32 = Semantics::Acquire.0 | Semantics::Release.0 | BOTH_WAYS;
/// The sides of an access: a copy has two.
const SIDES: [(Key<Access>, Key<Scope>); 2] = [(ACCESS, SCOPE), (SOURCE_ACCESS, SOURCE_SCOPE)];

/// All the semantics of an atomic that orders memory.
fn ordering(access: &Instruction<'_>) -> Option<u32> {
    // A barrier has semantics too, but has no `scope`.
    access.find_attribute(SCOPE)?;
    let all =
        access.find_attribute(SEMANTICS)?.0 | access.find_attribute(FAILURE_SEMANTICS).map_or(0, |it| it.0);
    (all & ORDERS != 0 && !access.operands.is_empty()).then_some(all)
}

/// The kind of memory that operand `side` of an access leads to.
fn storage(body: &Body, access: &Instruction<'_>, side: usize) -> u32 {
    let space = access.operands.get(side).and_then(|operand| body.ty(operand.value).pointer()).map(|it| it.0);
    match space {
        _ if matches!(access.operation, Operation::Texture(_))
            || access.find_attribute(DIMENSION).is_some() =>
        {
            Semantics::ImageMemory
        }
        Some(AddressSpace::Image) => Semantics::ImageMemory,
        Some(AddressSpace::Workgroup | AddressSpace::TaskPayload) => Semantics::WorkgroupMemory,
        Some(AddressSpace::Output) => Semantics::OutputMemory,
        _ => Semantics::UniformMemory,
    }
    .0
}

/// The scope and the semantics of a memory barrier.
type Barrier = (Scope, u32);

/// Puts barriers before an instruction of `block`, or at its end.
fn insert(
    globals: &mut Globals,
    body: &mut Body,
    (block, before): (Block, Option<Value>),
    barriers: impl IntoIterator<Item = Barrier>,
) {
    for (scope, semantics) in barriers {
        let attributes = Attributes::new(Intrinsic::MEMORY_BARRIER)
            .with(MEMORY, scope)
            .with(SEMANTICS, Semantics(semantics));
        let mut cursor = match before {
            Some(value) => Cursor::before(globals, body, value),
            None => Cursor::at_end(globals, body, block),
        };
        cursor.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &attributes);
    }
}

/// Whether another invocation may learn from this instruction what came before it, or tell this one anything.
fn may_synchronize(globals: &Globals, body: &Body, instruction: &Instruction<'_>) -> bool {
    match instruction.find_attribute(ACCESS) {
        // An atomic load is lowered to a volatile one.
        Some(access) => access.contains(Access::VOLATILE),
        None => globals.effects(body, instruction).intersects(Effects::OBSERVABLE),
    }
}

/// Whether there is anything to [`strip`].
fn has_work(body: &Body) -> bool {
    body.values_with(|operation| !operation.listed_attributes().is_empty()).any(|value| {
        let access = body.instruction(value);
        SIDES.iter().any(|side| access.find_attribute(side.0).is_some_and(|it| it.intersects(MAKES)))
            || ordering(&access).is_some()
    })
}

pub(crate) fn run(module: &mut Module) -> bool {
    // A kernel's atomics name no kind of memory that its barriers would take.
    if module.globals().types().is_physical() {
        return false;
    }
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut().filter(|body| has_work(body)) {
        for block in body.blocks() {
            // Since the last instruction that may synchronize: the barriers that were made, and those that are owed.
            let (mut made, mut owed, mut next) = (Vec::new(), Vec::new(), body.first(block));
            while let Some(value) = next {
                next = body.next(value);
                if let Operation::Alu(_) | Operation::Deref(_) | Operation::Phi = body.operation(value) {
                    continue;
                }
                let synchronizes = may_synchronize(globals, body, &body.instruction(value));
                if synchronizes {
                    insert(globals, body, (block, Some(value)), owed.drain(..));
                    made.clear();
                }
                let Some([mut before, mut after]) = strip(body, value) else { continue };
                before.retain(|barrier| !made.contains(barrier));
                after.retain(|barrier| !owed.contains(barrier));
                insert(globals, body, (block, Some(value)), before.iter().copied());
                if synchronizes {
                    insert(globals, body, (block, next), after);
                } else {
                    made.extend(before);
                    owed.extend(after);
                }
                changed = true;
            }
            insert(globals, body, (block, None), owed);
        }
    }
    changed
}

/// Takes from an access what barriers are to do, if anything, and gives those before it and those after.
fn strip(body: &mut Body, value: Value) -> Option<[Vec<Barrier>; 2]> {
    let (mut before, mut after, mut is_stripped) = (Vec::new(), Vec::new(), false);
    for (side, (key, scope)) in SIDES.into_iter().enumerate() {
        let access = body.instruction(value);
        let Some(qualities) = access.find_attribute(key).filter(|it| it.intersects(MAKES)) else { continue };
        let (reach, memory) = (access.attribute(scope), storage(body, &access, side));
        let is_cached = memory != Semantics::WorkgroupMemory.0;
        if is_cached && qualities.contains(Access::MAKE_VISIBLE) {
            before.push((reach, memory | Semantics::Acquire.0 | Semantics::MakeVisible.0));
        }
        if is_cached && qualities.contains(Access::MAKE_AVAILABLE) {
            after.push((reach, memory | Semantics::Release.0 | Semantics::MakeAvailable.0));
        }
        body.change_attribute(value, key, qualities.without(MAKES) | Access::NON_PRIVATE);
        body.change_attribute(value, scope, Scope(0));
        is_stripped = true;
    }
    let access = body.instruction(value);
    let Some(all) = ordering(&access) else { return is_stripped.then_some([before, after]) };
    // The barriers also have to order the atomic's own memory.
    let (reach, memory) =
        (access.attribute(SCOPE), all & !(ORDERS | Semantics::Volatile.0) | storage(body, &access, 0));
    if all & (Semantics::Release.0 | BOTH_WAYS) != 0 {
        before.push((reach, memory & !Semantics::MakeVisible.0 | Semantics::Release.0));
    }
    if all & (Semantics::Acquire.0 | BOTH_WAYS) != 0 {
        after.push((reach, memory & !Semantics::MakeAvailable.0 | Semantics::Acquire.0));
    }
    for key in [SEMANTICS, FAILURE_SEMANTICS] {
        if body.instruction(value).find_attribute(key).is_some() {
            body.change_attribute(value, key, Semantics(all & Semantics::Volatile.0));
        }
    }
    Some([before, after])
}
