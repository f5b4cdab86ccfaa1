//! A guess at which values a whole subgroup agrees on, from one look at each instruction.
//!
//! It only decides which registers a value is counted against, and costs far less than the divergence
//! analysis. It takes a loop's phi to be like its first operand, and overlooks how a loop is left.

use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Block, Body, Divergence, Operation, Role, Value, VariableData};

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

/// The guess for `value`, which is in `block`. `is_uniform` gives that for earlier values, and true for later ones.
#[inline(always)]
pub(super) fn follows(body: &Body, block: Block, value: Value, is_uniform: impl Fn(Value) -> bool) -> bool {
    let of_operands = || body.operands(value).iter().all(|operand| is_uniform(operand.value));
    match body.operation(value) {
        Operation::Alu(_) | Operation::Deref(_) => of_operands(),
        Operation::Phi => match body.role(block) {
            Role::Merge(construct) => {
                of_operands() && body.block_operand(body.header(construct)).is_none_or(&is_uniform)
            }
            _ => of_operands(),
        },
        Operation::Intrinsic(intrinsic) => match intrinsic.info().divergence() {
            Divergence::Uniform => true,
            Divergence::Operands => !body.operands(value).is_empty() && of_operands(),
            _ => false,
        },
        _ => false,
    }
}
