//! Adds the base of a dispatch to the workgroup's id, for a machine that counts from zero.
//!
//! ```text
//! %id = load_system_value [WorkgroupId]    =>    %id = iadd workgroup_from_base, base_workgroup
//! ```
//!
//! Only compute shaders have a base.

use nacre_ir::attribute::BUILT_IN;
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{Build, Edit, Intrinsic, Module, Operation, PassError, Stage, Target, ValueType};

use crate::common::{may_have, resize};
use crate::in_place::try_replace;

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    if !target.base_workgroup || !may_have(module, &[Intrinsic::LOAD_SYSTEM_VALUE]) {
        return Ok(false);
    }
    let mut is_compute = module.functions().table(false);
    for entry in module.entry_points().iter().filter(|entry| entry.stage == Stage::Compute) {
        module
            .functions()
            .reached_from(entry.function)
            .into_iter()
            .for_each(|function| is_compute[function] = true);
    }
    try_replace(
        module,
        |_, _, it| {
            it.operation == Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE)
                && it.attribute(BUILT_IN) == BuiltIn::WorkgroupId
                && it.ty.lanes() == 3
        },
        |builder, function, instruction| {
            if !is_compute[function] {
                return Ok(Edit::Keep);
            }
            let [id, base] = [Intrinsic::WORKGROUP_FROM_BASE, Intrinsic::BASE_WORKGROUP]
                .map(|part| builder.intrinsic(part, ValueType::number(32, 3), &[], &[]));
            let sum = builder.iadd(id, base);
            Ok(resize(builder, sum, false, instruction.ty.bits()).into())
        },
    )
}
