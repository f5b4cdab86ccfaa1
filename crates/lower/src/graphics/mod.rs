//! The passes that graphics and ray-tracing stages need.

mod common;
pub(crate) mod interface;
mod rays;
pub(crate) mod vulkan;

use nacre_ir::Target;

pub use self::rays::{ShaderParts, split_at_calls};
pub use self::vulkan::messages::{DebugFormats, DebugLog, DebugMessage};
use crate::Lowering;

/// Makes the table of passes from the rows given and those of this module.
macro_rules! with_graphics_rows {
    ($($rows:tt)*) => {
        lowerings! {
            $($rows)*
            /// Moves each discard of a fragment as early as it can go.
            EarlyDiscards "move-discards" |module, context| Ok(graphics::vulkan::discards::run(module, context));
            /// Turns `terminate` and `kill` into `demote` and a return.
            Terminate "lower-terminate" |module, _| graphics::vulkan::terminate::run(module);
            /// Turns reads of input attachments into fetches at the fragment's position.
            InputAttachments "lower-input-attachments" |module, context| graphics::vulkan::attachments::run(module, &context.target.stages);
            /// Samples the planes of Y'CbCr images, and converts their colours.
            Ycbcr "lower-ycbcr" |module, context| graphics::vulkan::ycbcr::run(module, &context.target.stages.ycbcr_samplers);
            /// Writes debug messages to the target's buffer.
            DebugPrintf "lower-debug-printf" |module, context| graphics::vulkan::printf::run(module, &context.target.stages);
            /// Puts the target's count of a patch's vertices in place of the built-in.
            PatchVertices "lower-patch-vertices" |module, context| graphics::vulkan::patches::run(module, &context.target.stages);
            /// Keeps outputs in private variables, and stores each once.
            OutputTemporaries "lower-output-temporaries" requires "lower-initializers" "lower-copies"
                |module, _| graphics::interface::temporaries::run(module);
            /// Draws the views of the target's mask as instances.
            Multiview "lower-multiview" requires "lower-interface"
                |module, context| graphics::vulkan::multiview::run(module, &context.target.stages);
            /// Reads the built-ins that the target gives as varyings from their locations.
            BuiltInVaryings "lower-built-in-varyings" requires "lower-interface"
                |module, context| graphics::vulkan::varyings::run(module, &context.target.stages.built_in_varyings);
            /// Puts the cull distances after the clip distances, in one array.
            MergeDistances "merge-distances" requires "lower-interface"
                |module, context| graphics::interface::distances::run(module, &context.target.stages);
            /// Accesses each 64-bit input and output as two 32-bit components.
            SplitComponents "split-components" requires "lower-interface" |module, _| graphics::interface::halves::run(module);
            /// Joins the accesses to neighbouring components of a location.
            JoinComponents "join-components" requires "lower-interface"
                |module, context| Ok(graphics::interface::join::run(module, context));
            /// Gives each lowered input and output its mask and its marks.
            MarkInterface "mark-interface" requires "lower-interface" |module, _| graphics::interface::marks::run(module);
            /// Moves availability, visibility and ordering from accesses to barriers around them.
            Visibility "lower-visibility" |module, _| Ok(graphics::vulkan::visibility::run(module));
            /// Makes one barrier of those that follow each other.
            CombineBarriers "combine-barriers" |module, context| Ok(graphics::vulkan::barriers::run(module, context));
        }
    };
}

pub(crate) use with_graphics_rows;

/// Whether `target` asks for any of these passes.
pub(crate) fn is_needed(target: &Target) -> bool {
    target.stages != Default::default()
}

/// Puts the passes that `target` asks for among the others, which stand in their rounds.
pub(crate) fn add_to_rounds(rounds: &mut [Vec<Lowering>], target: &Target) {
    use Lowering::*;
    let options = &target.stages;
    let wanted =
        |passes: &[(Lowering, bool)]| passes.iter().filter(|it| it.1).map(|it| it.0).collect::<Vec<_>>();
    // These make plain variables and accesses, for the rest of the round to lower. A demotion that is followed
    // by a return could no longer move, and an attachment's layer may be the view.
    let first = wanted(&[
        (EarlyDiscards, options.early_discards),
        (Terminate, options.terminate_as_demote),
        (InputAttachments, options.input_attachments.is_some()),
        (Ycbcr, !options.ycbcr_samplers.is_empty()),
        (DebugPrintf, options.printf_buffer.is_some()),
        (PatchVertices, options.control_patch_vertices.or(options.evaluation_patch_vertices).is_some()),
    ]);
    // A fragment's view is its layer, which may be a varying.
    let lowered = wanted(&[
        (Multiview, options.view_mask.is_some()),
        (BuiltInVaryings, !options.built_in_varyings.is_empty()),
        (MergeDistances, options.merge_distances),
        (SplitComponents, options.split_64_bit_components),
    ]);
    // By now the optimizer has made the temporaries values, and found which lanes and weights are the same.
    let late = wanted(&[(JoinComponents, options.join_components), (MarkInterface, options.interface_marks)]);

    let round = &mut rounds[0];
    let needs_interface = !lowered.is_empty() || !late.is_empty() || options.output_temporaries;
    if needs_interface && !round.contains(&Interface) {
        let chain = [Initializers, Copies, Indirect, Interface];
        let start = round.iter().position(|pass| chain.contains(pass)).unwrap_or(round.len());
        round.retain(|pass| !chain.contains(pass));
        round.splice(start..start, chain);
    }
    let mut insert_after = |earlier: Lowering, passes: Vec<Lowering>| {
        let place = round.iter().position(|&pass| pass == earlier).map_or(round.len(), |at| at + 1);
        round.splice(place..place, passes);
    };
    // Before `lower-indirect`, which may then keep an array of outputs in registers.
    insert_after(Copies, wanted(&[(OutputTemporaries, options.output_temporaries)]));
    insert_after(Interface, lowered);
    round.splice(0..0, first);

    // After addresses, whose atomic loads make writes visible, and before the optimizer's last run.
    let before_last = rounds.len() - 2;
    rounds[before_last].extend(wanted(&[(Visibility, options.visibility_as_barriers)]));
    let last = rounds.last_mut().expect("there are rounds");
    last.splice(0..0, late.into_iter().chain(wanted(&[(CombineBarriers, options.combine_barriers)])));
}
