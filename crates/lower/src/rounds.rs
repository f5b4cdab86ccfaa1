//! Which passes a target needs, and in what order.

use nacre_ir::{AddressFormat, AddressSpace, Target, TextureChanges};

use crate::Lowering::{self, *};
use crate::{graphics, stage};

/// The passes that `target` needs, in order. Optimize before each round, and not after the last.
///
/// There is no round for a target that the optimizer serves by itself, such as the presets `generic`
/// and `scalar`.
pub fn rounds(target: &Target) -> Vec<Vec<Lowering>> {
    let is_explicit = |space| target.address_format(space) != AddressFormat::Logical;
    let addresses = AddressSpace::ALL.iter().any(|&space| is_explicit(space)) || target.numeric_handles;
    let (interface, operations) =
        (target.explicit_interface || target.base_workgroup, !target.has_every_operation());
    let subgroups = target.short_ballots
        || !stage::subgroups::EXPANDED.into_iter().all(|it| target.has_subgroup_operation(it));
    let halves = TextureChanges::HALF_RESULTS | TextureChanges::HALF_COORDINATES;
    let textures = target.texture_forms != Target::generic().texture_forms
        || !target.texture_changes.without(halves).is_empty();
    let (sizes, selects) = (target.descriptor_sizes().is_some(), target.select_elements > 0);
    let (loops, simple) = (!target.non_uniform_descriptors, target.simple_control_flow || target.leave_ssa);
    let tables = is_explicit(AddressSpace::Private) && is_explicit(AddressSpace::Constant);
    let buffers = [AddressSpace::Uniform, AddressSpace::Storage]
        .into_iter()
        .any(|it| target.addresses_buffers_late(it));
    let rounds: [&[(Lowering, bool)]; 4] = [
        &[
            (DescriptorSizes, sizes),
            (ConstantData, tables),
            (Initializers, addresses || interface || target.explicit_matrices),
            // Before copies, so that they pass the mark on.
            (ReadOnly, addresses),
            (Copies, addresses || interface),
            (Matrices, target.explicit_matrices),
            (Indirect, selects || interface),
            // While a test of an id can still be told, before it is arithmetic.
            (CombineAtomics, target.combine_atomics),
            (Interface, interface),
            (SystemValues, interface),
            (BaseWorkgroup, target.base_workgroup),
            (Textures, textures),
            (FoldUniform, subgroups || target.combine_atomics),
            (Subgroups, subgroups),
            (FoldIds, interface),
        ],
        // The optimizer makes tables of its own, and unrolls the loops that initialize.
        &[
            (ConstantData, tables),
            (Initializers, addresses),
            (Copies, addresses),
            (Layout, addresses),
            (Addresses, addresses),
            (Descriptors, target.numeric_handles),
            (FoldIds, interface && addresses),
        ],
        &[
            // Loads that meet before their loop can merge there.
            (HoistLoads, addresses),
            (MergeAccesses, addresses),
            (SplitAccesses, addresses),
            // Before 64-bit sums are expanded.
            (FoldDisplacements, addresses && (target.has_displacements() || target.based_accesses)),
            (Buffers, buffers),
            (Bounds, buffers && !target.bounded_accesses),
            (Operations, operations),
            // After the expansions, whose steps are relaxed too.
            (Precision, target.relaxed_floats || target.relaxed_integers),
        ],
        &[
            (NarrowTextures, target.texture_changes.intersects(halves)),
            (NonUniform, loops),
            (Subgroups, loops && subgroups),
            (ControlFlow, simple),
            (Operations, operations),
            (Width, target.limits_lanes()),
            (PairHalves, target.pair_halves),
            (Booleans, target.wide_booleans),
        ],
    ];
    let needed =
        |round: &[(Lowering, bool)]| round.iter().filter(|it| it.1).map(|it| it.0).collect::<Vec<_>>();
    let mut rounds: Vec<Vec<Lowering>> = rounds.into_iter().map(needed).collect();
    // The optimizer makes scalars by itself.
    if rounds.iter().flatten().all(|&pass| pass == Width && target.scalar) && !graphics::is_needed(target) {
        return Vec::new();
    }
    graphics::add_to_rounds(&mut rounds, target);
    // An empty last round stays, since it stands for optimizing once more.
    let mut last = rounds.pop().unwrap_or_default();
    last.extend(target.leave_ssa.then_some(LeaveSsa));
    rounds.retain(|round| !round.is_empty());
    rounds.push(last);
    rounds
}
