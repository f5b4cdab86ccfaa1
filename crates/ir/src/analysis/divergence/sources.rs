//! Where divergence starts: what each instruction does to it, apart from control flow.

use nacre_spirv::{BuiltIn, Dim, GroupOperation};

use super::Assumptions;
use crate::attribute::{ACCESS, BUILT_IN, CLUSTER, GROUP};
use crate::text::syntax;
use crate::{
    Access, AddressSpace, Body, Deref, Divergence, Globals, Instruction, Intrinsic, Operation, SideTable,
    TextureKind, Value, ValueType,
};

/// A subgroup may span primitives and the draws of one command, so only these are sure, unless the
/// target knows of more.
fn is_uniform(built_in: BuiltIn, on_target: &[BuiltIn]) -> bool {
    on_target.contains(&built_in)
        || matches!(
            built_in,
            BuiltIn::WorkgroupId
                | BuiltIn::NumWorkgroups
                | BuiltIn::WorkgroupSize
                | BuiltIn::EnqueuedWorkgroupSize
                | BuiltIn::GlobalSize
                | BuiltIn::GlobalOffset
                | BuiltIn::WorkDim
                | BuiltIn::SubgroupId
                | BuiltIn::SubgroupSize
                | BuiltIn::SubgroupMaxSize
                | BuiltIn::NumSubgroups
                | BuiltIn::NumEnqueuedSubgroups
                | BuiltIn::DeviceIndex
                | BuiltIn::LaunchSizeKHR
        )
}

/// Whether one pointer means one place to all invocations of a subgroup.
fn is_shared(space: AddressSpace) -> bool {
    use AddressSpace::*;
    matches!(
        space,
        Uniform | Storage | PushConstant | Resource | Workgroup | Physical | Global | Constant | TaskPayload
    )
}

/// The pointers to the built-in inputs that a whole subgroup agrees on.
pub(super) fn uniform_inputs(globals: &Globals, body: &Body, on_target: &[BuiltIn]) -> Vec<Value> {
    let inputs = body.variables().filter(|&(variable, _)| {
        let data = &globals[variable];
        data.space == AddressSpace::Input
            && data.decorations.built_in().is_some_and(|it| is_uniform(it, on_target))
    });
    inputs.map(|(_, pointer)| pointer).collect()
}

/// How each value's divergence follows from its operands'.
pub(super) fn rules(
    globals: &Globals,
    body: &Body,
    Assumptions { uniform_inputs: inputs, built_ins, parameters }: &Assumptions,
) -> SideTable<Value, Divergence> {
    let mut rules = body.value_table(Divergence::Uniform);
    let mut is_uniform_input = body.value_table(false);
    inputs.iter().for_each(|&input| is_uniform_input[input] = true);
    for value in body.values().filter(|&value| matches!(body.operation(value), Operation::Parameter(_))) {
        rules[value] = *parameters;
    }
    for value in body.blocks().flat_map(|block| body.instructions(block)) {
        let instruction = body.instruction(value);
        if let Operation::Deref(Deref::Element | Deref::Member(_)) = instruction.operation {
            is_uniform_input[value] = is_uniform_input[instruction.operand(0)];
        }
        let is_own = |pointer: Value| {
            body.ty(pointer)
                .pointer()
                .is_some_and(|(space, _)| !is_shared(space) && !is_uniform_input[pointer])
        };
        rules[value] = match instruction.operation {
            _ if instruction.ty == ValueType::Void => Divergence::Uniform,
            Operation::Call(_) | Operation::Callback(..) => Divergence::Divergent,
            Operation::Texture(texture) => texture_rule(globals, body, texture.kind(), &instruction),
            Operation::Intrinsic(_) | Operation::Extension(_) => {
                match described_rule(globals, &instruction, built_ins) {
                    Divergence::Operands
                        if instruction.operands.iter().any(|operand| is_own(operand.value)) =>
                    {
                        Divergence::Divergent
                    }
                    rule => rule,
                }
            }
            _ => Divergence::Operands,
        };
    }
    rules
}

/// Another invocation may write between the reads of two lanes.
fn may_tear(access: Access) -> bool {
    access.intersects(Access::ORDERED)
}

fn described_rule(globals: &Globals, instruction: &Instruction<'_>, on_target: &[BuiltIn]) -> Divergence {
    let Some(info) = syntax::info(globals, instruction.operation) else { return Divergence::Divergent };
    match instruction.operation {
        Operation::Intrinsic(Intrinsic::REDUCE) if instruction.attribute(CLUSTER) == 0 => Divergence::Uniform,
        Operation::Intrinsic(Intrinsic::BALLOT_COUNT)
            if instruction.attribute(GROUP) == GroupOperation::Reduce =>
        {
            Divergence::Operands
        }
        Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE | Intrinsic::LOAD_BUILT_IN_INPUT)
            if is_uniform(instruction.attribute(BUILT_IN), on_target) =>
        {
            Divergence::Operands
        }
        _ if info.divergence() == Divergence::Operands
            && info.access(instruction.attributes).is_some_and(may_tear) =>
        {
            Divergence::Divergent
        }
        _ => info.divergence(),
    }
}

fn texture_rule(
    globals: &Globals,
    body: &Body,
    kind: TextureKind,
    instruction: &Instruction<'_>,
) -> Divergence {
    let image = globals.image_of(body, instruction);
    // An attachment is read at the fragment's own position.
    let is_attachment =
        image.is_none_or(|image| matches!(image.dimension, Dim::SubpassData | Dim::TileImageDataEXT));
    if is_attachment || (kind == TextureKind::Read && may_tear(instruction.attribute(ACCESS))) {
        Divergence::Divergent
    } else {
        Divergence::Operands
    }
}
