//! The passes that graphics and ray-tracing stages need.

use nacre_ir::Target;

use crate::Lowering;

/// Makes the table of passes from the rows given and those of this module.
macro_rules! with_graphics_rows {
    ($($rows:tt)*) => {
        lowerings! {
            $($rows)*
        }
    };
}
pub(crate) use with_graphics_rows;

/// Whether `target` asks for any of these passes.
pub(crate) fn is_needed(target: &Target) -> bool {
    target.stages != Default::default()
}

/// Puts the passes that `target` asks for among the others, which stand in their four rounds.
pub(crate) fn add_to_rounds(_rounds: &mut [Vec<Lowering>], _target: &Target) {}
