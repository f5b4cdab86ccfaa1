//! Puts the cull distances after the clip distances, in one array, as most machines have them.
//!
//! ```text
//! store_built_in_output %d, 1 [built_in=CullDistance]
//!     =>    store_built_in_output %d, 4 [built_in=ClipDistance, merged=1, clips=3]
//! ```
//!
//! Clip distances that are declared and never written take no room. So where a stage finds its incoming cull
//! distances depends on the stage before, and only the target can say.

use nacre_ir::attribute::{BUILT_IN, CLIPS, MERGED};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Body, Build, Edit, Instruction, Module, Operation, PassError, StageOptions};

use super::Kind;
use crate::common::{add_constant, try_rewrite};
use crate::graphics::common::Owners;

pub(crate) fn run(module: &mut Module, options: &StageOptions) -> Result<bool, PassError> {
    let is_wanted = |access: &Instruction<'_>| {
        Kind::of(access)
            .is_some_and(|kind| kind.space == AddressSpace::Output || options.input_clip_distances.is_some())
            && matches!(access.find_attribute(BUILT_IN), Some(BuiltIn::ClipDistance | BuiltIn::CullDistance))
            && !access.attribute(MERGED)
    };
    let has_any = |body: &Body| {
        body.values_with(|it| matches!(it, Operation::Intrinsic(_)))
            .any(|value| is_wanted(&body.instruction(value)))
    };
    if !module.functions().bodies().any(has_any) {
        return Ok(false);
    }
    let owners = Owners::of(module);
    let written = module.entry_points().iter().map(|entry| {
        let info = module.shader_info(entry);
        info.outputs.clip_distances().max(info.outputs_read.clip_distances())
    });
    let written: Vec<u32> = written.collect();
    try_rewrite(
        module,
        |_, _, access| is_wanted(access),
        |builder, function, access| {
            let (Some((entry, _)), Some(kind)) = (owners.get(function)?, Kind::of(&access)) else {
                return Ok(Edit::Keep);
            };
            let clips = options
                .input_clip_distances
                .filter(|_| kind.space == AddressSpace::Input)
                .unwrap_or(written[entry]);
            let mut operands = access.operands.to_vec();
            if access.attribute(BUILT_IN) == BuiltIn::CullDistance {
                operands[kind.slot()] = add_constant(builder, operands[kind.slot()], clips.into());
            }
            let attributes = access
                .copy_attributes()
                .with(BUILT_IN, BuiltIn::ClipDistance)
                .with(MERGED, true)
                .with(CLIPS, clips);
            Ok(builder.instruction(access.with_operands(&operands).with_attributes(&attributes)).into())
        },
    )
}
