//! Moves what the memory model lets an access say about other invocations into barriers around it.
//!
//! ```text
//! store %p, %x [access=make_available|non_private, scope=Device]
//!     =>    store %p, %x [access=non_private]
//!           memory_barrier [memory=Device, semantics=Release|UniformMemory|MakeAvailable]
//! ```
//!
//! A read that makes writes visible gets its barrier before it. An atomic is left relaxed: what it releases is
//! a barrier before it, and what it acquires one after.

use nacre_ir::attribute::{
    ACCESS, Attributes, DIMENSION, FAILURE_SEMANTICS, Key, MEMORY, SCOPE, SEMANTICS, SOURCE_ACCESS,
    SOURCE_SCOPE,
};
use nacre_ir::spirv::{MemorySemantics as Semantics, Scope};
use nacre_ir::{
    Access, AddressSpace, Body, Build, Edit, Instruction, Intrinsic, Module, Operation, PassError, ValueType,
};

use crate::common::try_rewrite;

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

fn barrier(builder: &mut impl Build, (scope, semantics): (Scope, u32)) {
    let attributes =
        Attributes::new(Intrinsic::MEMORY_BARRIER).with(MEMORY, scope).with(SEMANTICS, Semantics(semantics));
    builder.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &attributes);
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let makes = |access: &Instruction<'_>, key| {
        access.find_attribute(key).is_some_and(|it: Access| it.intersects(MAKES))
    };
    // A kernel's atomics name no kind of memory that its barriers would take.
    let is_kernel = module.globals().types().is_physical();
    try_rewrite(
        module,
        |_, _, access| {
            !is_kernel && (SIDES.iter().any(|side| makes(access, side.0)) || ordering(access).is_some())
        },
        |builder, _, access| {
            let (mut attributes, mut before, mut after) = (access.copy_attributes(), Vec::new(), Vec::new());
            for (side, (key, scope)) in
                SIDES.into_iter().enumerate().filter(|(_, side)| makes(&access, side.0))
            {
                let (qualities, reach, memory) =
                    (access.attribute(key), access.attribute(scope), storage(builder.body(), &access, side));
                if qualities.contains(Access::MAKE_VISIBLE) {
                    before.push((reach, memory | Semantics::Acquire.0 | Semantics::MakeVisible.0));
                }
                if qualities.contains(Access::MAKE_AVAILABLE) {
                    after.push((reach, memory | Semantics::Release.0 | Semantics::MakeAvailable.0));
                }
                attributes = attributes
                    .with(key, qualities.without(MAKES) | Access::NON_PRIVATE)
                    .with(scope, Scope(0));
            }
            if let Some(all) = ordering(&access) {
                // The barriers also have to order the atomic's own memory.
                let memory = all & !(ORDERS | Semantics::Volatile.0) | storage(builder.body(), &access, 0);
                let reach = access.attribute(SCOPE);
                if all & (Semantics::Release.0 | BOTH_WAYS) != 0 {
                    before.push((reach, memory & !Semantics::MakeVisible.0 | Semantics::Release.0));
                }
                if all & (Semantics::Acquire.0 | BOTH_WAYS) != 0 {
                    after.push((reach, memory & !Semantics::MakeAvailable.0 | Semantics::Acquire.0));
                }
                let relaxed = Semantics(all & Semantics::Volatile.0);
                attributes = attributes.with(SEMANTICS, relaxed).with_if_listed(FAILURE_SEMANTICS, relaxed);
            }
            before.into_iter().for_each(|it| barrier(builder, it));
            let result = builder.instruction(access.with_attributes(&attributes));
            after.into_iter().for_each(|it| barrier(builder, it));
            Ok(Edit::Replace(result))
        },
    )
}
