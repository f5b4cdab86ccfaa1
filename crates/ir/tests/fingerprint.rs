//! The hash of a target.

use std::collections::HashMap;

use nacre_ir::{
    AddressFormat, AddressSpace, AluOp, Intrinsic, Robustness, Target, TextureChanges, TextureForms, TypeKind,
};
use nacre_spirv::{BuiltIn, Dim};

type Change = fn(&mut Target);

/// The smallest changes to each option. Callbacks come in pairs that differ in few answers.
const CHANGES: &[Change] = &[
    |_| {},
    |target| target.speculate_undefined ^= true,
    |target| target.shifts_wrap ^= true,
    |target| target.extremes_commute ^= true,
    |target| target.fuse_ffma ^= true,
    |target| target.scalar ^= true,
    |target| target.unroll_trips += 1,
    |target| target.simple_control_flow ^= true,
    |target| target.wide_booleans ^= true,
    |target| target.explicit_interface ^= true,
    |target| target.non_uniform_descriptors ^= true,
    |target| target.texture_forms = TextureForms::PROJECTOR,
    |target| target.select_elements += 1,
    |target| target.most_subgroup_size /= 2,
    |target| target.register_budget += 1,
    |target| target.uniform_registers ^= true,
    |target| target.defined_division ^= true,
    |target| target.null_descriptors ^= true,
    |target| target.checks_each_word ^= true,
    |target| target.based_accesses ^= true,
    |target| target.bounded_accesses ^= true,
    |target| target.separate_buffers ^= true,
    |target| target.numeric_handles ^= true,
    |target| target.short_ballots ^= true,
    |target| target.base_workgroup ^= true,
    |target| target.combine_atomics ^= true,
    |target| target.relaxed_floats ^= true,
    |target| target.relaxed_integers ^= true,
    |target| target.pair_halves ^= true,
    |target| target.explicit_matrices ^= true,
    |target| target.leave_ssa ^= true,
    |target| target.subgroup_size = Some(32),
    |target| target.uniform_built_ins.push(BuiltIn::ViewIndex),
    |target| target.texture_changes = TextureChanges::BOUNDS,
    |target| target.matrix_units = Target::gpu().matrix_units,
    |target| target.set_robustness(AddressSpace::Storage, Robustness::Robust),
    |target| target.set_robustness(AddressSpace::Uniform, Robustness::Robust),
    |target| target.set_bounds_granularity(AddressSpace::Uniform, 64),
    |target| target.set_buffer_alignment(AddressSpace::Uniform, 64),
    |target| target.set_most_displacement(AddressSpace::Uniform, 64),
    |target| target.set_variable_layouts(|_, _, _| (128, 8)),
    |target| target.set_costs(|op, bits, had| had + u32::from(op == AluOp::Imul && bits == 16)),
    |target| target.set_costs(|op, bits, had| had + u32::from(op == AluOp::Imul && bits == 64)),
    |target| target.set_intrinsic_cost(Intrinsic::LOAD, 2),
    |target| target.set_operations(|op, bits, had| had != (op == AluOp::Imul && bits == 16)),
    |target| target.set_operations(|op, bits, had| had != (op == AluOp::Imul && bits == 64)),
    |target| target.set_lanes(|_, _| 4),
    |target| target.set_lanes(|op, bits| if op == AluOp::Fadd && bits == 16 { 2 } else { 4 }),
    |target| target.set_address_format(AddressSpace::Storage, AddressFormat::BoundedGlobal),
    |target| target.set_address_format(AddressSpace::Uniform, AddressFormat::BoundedGlobal),
    |target| target.set_subgroup_operations(|intrinsic| intrinsic != Intrinsic::BROADCAST_FIRST),
    |target| target.set_system_values(|built_in| built_in != BuiltIn::GlobalInvocationId),
    |target| target.set_system_values(|built_in| built_in != BuiltIn::LocalInvocationIndex),
    |target| target.set_accesses(|_| true),
    |target| target.set_accesses(|it| !(it.writes && it.bits == 16 && it.lanes == 3 && it.alignment == 2)),
    |target| target.set_accesses(|it| !(it.space == AddressSpace::Workgroup && it.alignment == 1 << 20)),
    |target| target.set_descriptor_sizes(|_| 16),
    |target| target.set_descriptor_sizes(|kind| if *kind == TypeKind::Sampler { 8 } else { 16 }),
    |target| {
        target.set_descriptor_sizes(|kind| match kind {
            TypeKind::Image(image) if image.dimension == Dim::Cube && image.arrayed => 8,
            _ => 16,
        });
    },
];

#[test]
fn each_option_changes_the_hash_and_nothing_else_does() {
    let hash = |change: Change| {
        let mut target = Target::generic();
        change(&mut target);
        target.fingerprint()
    };
    let mut seen = HashMap::new();
    for (index, &change) in CHANGES.iter().enumerate() {
        let first = hash(change);
        assert_eq!(first, hash(change), "change {index} gives two hashes");
        assert_eq!(seen.insert(first, index), None, "change {index} has the hash of an earlier one");
    }
}

/// An address, a random seed or the host's word size in the hash would fail this.
#[test]
fn the_hash_is_the_same_in_every_process() {
    let mut target = Target::generic();
    (target.fuse_ffma, target.unroll_trips, target.texture_forms) = (true, 7, TextureForms::PROJECTOR);
    target.set_system_values(|built_in| built_in != BuiltIn::GlobalInvocationId);
    assert_eq!(format!("{:032x}", target.fingerprint()), "f7bc63c3499e65d54c0ee106dfdb5602");
}
