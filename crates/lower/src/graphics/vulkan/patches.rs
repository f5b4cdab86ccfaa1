//! Puts the count of a patch's vertices, which the pipeline knows, in place of the built-in.
//!
//! ```text
//! %n = load @patch_vertices    =>    3
//! ```

use nacre_ir::spirv::BuiltIn;
use nacre_ir::{Build, Edit, Module, PassError, Stage, StageOptions};

use crate::common::try_rewrite;
use crate::graphics::common::{Owners, built_in_read};

pub(crate) fn run(module: &mut Module, options: &StageOptions) -> Result<bool, PassError> {
    let owners = Owners::of(module);
    try_rewrite(
        module,
        |globals, body, read| built_in_read(globals, body, read) == Some(BuiltIn::PatchVertices),
        |builder, function, read| {
            let count = match owners.get(function)?.map(|(_, entry)| entry.stage) {
                Some(Stage::TessellationControl) => options.control_patch_vertices,
                Some(Stage::TessellationEvaluation) => options.evaluation_patch_vertices,
                _ => None,
            };
            let count = count.filter(|_| read.ty.lanes() == 1);
            Ok(count.map_or(Edit::Keep, |count| builder.integer(read.ty.bits(), count.into()).into()))
        },
    )
}
