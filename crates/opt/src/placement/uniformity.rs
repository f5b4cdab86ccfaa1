//! A guess at which values a whole subgroup agrees on, from one look at each instruction.
//!
//! It only decides which registers a value is counted against, and costs far less than the divergence
//! analysis. It takes a loop's phi to be like its first operand, and overlooks how a loop is left.

use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Block, Body, Divergence, Instruction, Operation, Role, Value, VariableData};

/// Whether all invocations of a subgroup find the same in the variable.
pub(super) fn is_common(variable: &VariableData) -> bool {
    use AddressSpace::*;
    match variable.space {
        Input => matches!(
            variable.decorations.built_in(),
            Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups | BuiltIn::SubgroupId | BuiltIn::SubgroupSize)
        ),
        space => matches!(space, Uniform | Storage | PushConstant | Resource | Constant),
    }
}

/// The guess for an instruction of `block`. `is_uniform` gives that for earlier values, and true for later ones.
#[inline(always)]
pub(super) fn follows(
    body: &Body,
    block: Block,
    instruction: &Instruction<'_>,
    is_uniform: impl Fn(Value) -> bool,
) -> bool {
    let of_operands = || instruction.operands.iter().all(|operand| is_uniform(operand.value));
    match (instruction.operation, body.role(block)) {
        (Operation::Alu(_) | Operation::Deref(_), _) => of_operands(),
        (Operation::Phi, Role::Merge(construct)) => {
            of_operands() && body.block_operand(body.header(construct)).is_none_or(&is_uniform)
        }
        (Operation::Phi, _) => of_operands(),
        (Operation::Intrinsic(intrinsic), _) => match intrinsic.info().divergence() {
            Divergence::Uniform => true,
            Divergence::Operands => !instruction.operands.is_empty() && of_operands(),
            _ => false,
        },
        _ => false,
    }
}
