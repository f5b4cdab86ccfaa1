//! A target's options that are on or off.

use nacre::ir::Target;

use crate::boundary;
use crate::status::Outcome;

/// Arithmetic and phis have one lane.
pub const NACRE_TARGET_SCALAR: u32 = 1 << 0;
/// Integer division and conversions from floats are harmless on any operands.
pub const NACRE_TARGET_SPECULATE_UNDEFINED: u32 = 1 << 1;
/// A shift's count is taken modulo the bit size.
pub const NACRE_TARGET_SHIFTS_WRAP: u32 = 1 << 2;
/// fmin and fmax give the same for a NaN, or zeroes of two signs, in either order.
pub const NACRE_TARGET_EXTREMES_COMMUTE: u32 = 1 << 3;
/// A multiplication and an addition become ffma.
pub const NACRE_TARGET_FUSE_FFMA: u32 = 1 << 4;
/// Control flow is only ifs and loops, with jumps to the innermost loop.
pub const NACRE_TARGET_SIMPLE_CONTROL_FLOW: u32 = 1 << 5;
/// A boolean has 32 bits, all zeroes or all ones.
pub const NACRE_TARGET_WIDE_BOOLEANS: u32 = 1 << 6;
/// Inputs, outputs and built-ins are intrinsics instead of variables.
pub const NACRE_TARGET_EXPLICIT_INTERFACE: u32 = 1 << 7;
/// The invocations of a subgroup may use different descriptors in one instruction.
pub const NACRE_TARGET_NON_UNIFORM_DESCRIPTORS: u32 = 1 << 8;
/// What a whole subgroup agrees on is kept in other registers, outside the budget.
pub const NACRE_TARGET_UNIFORM_REGISTERS: u32 = 1 << 9;
/// An integer division by zero must give 0.
pub const NACRE_TARGET_DEFINED_DIVISION: u32 = 1 << 10;
/// A descriptor may be null, and then reads as zero and takes no write.
pub const NACRE_TARGET_NULL_DESCRIPTORS: u32 = 1 << 11;
/// The machine's own test of bounds takes each 32-bit word of an access by itself.
pub const NACRE_TARGET_CHECKS_EACH_WORD: u32 = 1 << 12;
/// An access can take a 64-bit base and a 32-bit offset.
pub const NACRE_TARGET_BASED_ACCESSES: u32 = 1 << 13;
/// An access can also take a size to test its offset against.
pub const NACRE_TARGET_BOUNDED_ACCESSES: u32 = 1 << 14;
/// Resources with different bindings overlap only if they are Aliased.
pub const NACRE_TARGET_SEPARATE_BUFFERS: u32 = 1 << 15;
/// Images, samplers and buffers are named by descriptors, which a NacreLowering places.
pub const NACRE_TARGET_NUMERIC_HANDLES: u32 = 1 << 16;
/// A ballot has only the words that a subgroup needs.
pub const NACRE_TARGET_SHORT_BALLOTS: u32 = 1 << 17;
/// The machine counts workgroups from zero, so a dispatch's base is added.
pub const NACRE_TARGET_BASE_WORKGROUP: u32 = 1 << 18;
/// A subgroup's atomics on one address become a single one.
pub const NACRE_TARGET_COMBINE_ATOMICS: u32 = 1 << 19;
/// Floats of relaxed precision are computed in 16 bits.
pub const NACRE_TARGET_RELAXED_FLOATS: u32 = 1 << 20;
/// Integers of relaxed precision are computed in 16 bits.
pub const NACRE_TARGET_RELAXED_INTEGERS: u32 = 1 << 21;
/// Two scalar 16-bit operations become one, where the lanes allow it.
pub const NACRE_TARGET_PAIR_HALVES: u32 = 1 << 22;
/// Cooperative matrices become plain numbers. That needs a `subgroup_size`.
pub const NACRE_TARGET_EXPLICIT_MATRICES: u32 = 1 << 23;
/// Phis become registers.
pub const NACRE_TARGET_LEAVE_SSA: u32 = 1 << 24;

/// Lowered inputs and outputs carry their masks, and their marks: patch, per-primitive, flat and stream.
pub const NACRE_GRAPHICS_INTERFACE_MARKS: u32 = 1 << 0;
/// Each output is stored once, at the end or for each vertex emitted, and is never read.
pub const NACRE_GRAPHICS_OUTPUT_TEMPORARIES: u32 = 1 << 1;
/// Accesses to neighbouring components of a location become one.
pub const NACRE_GRAPHICS_JOIN_COMPONENTS: u32 = 1 << 2;
/// A 64-bit input or output is accessed as two 32-bit components.
pub const NACRE_GRAPHICS_SPLIT_64_BIT_COMPONENTS: u32 = 1 << 3;
/// The cull distances that a stage writes follow its clip distances in one array.
pub const NACRE_GRAPHICS_MERGE_DISTANCES: u32 = 1 << 4;
/// A fragment cannot be ended, but only made a helper.
pub const NACRE_GRAPHICS_TERMINATE_AS_DEMOTE: u32 = 1 << 5;
/// A discard comes as early as it can.
pub const NACRE_GRAPHICS_EARLY_DISCARDS: u32 = 1 << 6;
/// Only barriers make writes available or visible, or order memory.
pub const NACRE_GRAPHICS_VISIBILITY_AS_BARRIERS: u32 = 1 << 7;
/// Barriers that follow each other become one.
pub const NACRE_GRAPHICS_COMBINE_BARRIERS: u32 = 1 << 8;

type Switch = fn(&mut Target) -> &mut bool;

/// The flags of one field, each with its option.
pub(super) struct Switches(&'static [(u32, Switch)]);

pub(super) const GENERAL: Switches = Switches(&[
    (NACRE_TARGET_SCALAR, |target| &mut target.scalar),
    (NACRE_TARGET_SPECULATE_UNDEFINED, |target| &mut target.speculate_undefined),
    (NACRE_TARGET_SHIFTS_WRAP, |target| &mut target.shifts_wrap),
    (NACRE_TARGET_EXTREMES_COMMUTE, |target| &mut target.extremes_commute),
    (NACRE_TARGET_FUSE_FFMA, |target| &mut target.fuse_ffma),
    (NACRE_TARGET_SIMPLE_CONTROL_FLOW, |target| &mut target.simple_control_flow),
    (NACRE_TARGET_WIDE_BOOLEANS, |target| &mut target.wide_booleans),
    (NACRE_TARGET_EXPLICIT_INTERFACE, |target| &mut target.explicit_interface),
    (NACRE_TARGET_NON_UNIFORM_DESCRIPTORS, |target| &mut target.non_uniform_descriptors),
    (NACRE_TARGET_UNIFORM_REGISTERS, |target| &mut target.uniform_registers),
    (NACRE_TARGET_DEFINED_DIVISION, |target| &mut target.defined_division),
    (NACRE_TARGET_NULL_DESCRIPTORS, |target| &mut target.null_descriptors),
    (NACRE_TARGET_CHECKS_EACH_WORD, |target| &mut target.checks_each_word),
    (NACRE_TARGET_BASED_ACCESSES, |target| &mut target.based_accesses),
    (NACRE_TARGET_BOUNDED_ACCESSES, |target| &mut target.bounded_accesses),
    (NACRE_TARGET_SEPARATE_BUFFERS, |target| &mut target.separate_buffers),
    (NACRE_TARGET_NUMERIC_HANDLES, |target| &mut target.numeric_handles),
    (NACRE_TARGET_SHORT_BALLOTS, |target| &mut target.short_ballots),
    (NACRE_TARGET_BASE_WORKGROUP, |target| &mut target.base_workgroup),
    (NACRE_TARGET_COMBINE_ATOMICS, |target| &mut target.combine_atomics),
    (NACRE_TARGET_RELAXED_FLOATS, |target| &mut target.relaxed_floats),
    (NACRE_TARGET_RELAXED_INTEGERS, |target| &mut target.relaxed_integers),
    (NACRE_TARGET_PAIR_HALVES, |target| &mut target.pair_halves),
    (NACRE_TARGET_EXPLICIT_MATRICES, |target| &mut target.explicit_matrices),
    (NACRE_TARGET_LEAVE_SSA, |target| &mut target.leave_ssa),
]);

pub(super) const GRAPHICS: Switches = Switches(&[
    (NACRE_GRAPHICS_INTERFACE_MARKS, |target| &mut target.stages.interface_marks),
    (NACRE_GRAPHICS_OUTPUT_TEMPORARIES, |target| &mut target.stages.output_temporaries),
    (NACRE_GRAPHICS_JOIN_COMPONENTS, |target| &mut target.stages.join_components),
    (NACRE_GRAPHICS_SPLIT_64_BIT_COMPONENTS, |target| &mut target.stages.split_64_bit_components),
    (NACRE_GRAPHICS_MERGE_DISTANCES, |target| &mut target.stages.merge_distances),
    (NACRE_GRAPHICS_TERMINATE_AS_DEMOTE, |target| &mut target.stages.terminate_as_demote),
    (NACRE_GRAPHICS_EARLY_DISCARDS, |target| &mut target.stages.early_discards),
    (NACRE_GRAPHICS_VISIBILITY_AS_BARRIERS, |target| &mut target.stages.visibility_as_barriers),
    (NACRE_GRAPHICS_COMBINE_BARRIERS, |target| &mut target.stages.combine_barriers),
]);

impl Switches {
    pub(super) fn of(&self, target: &mut Target) -> u32 {
        self.0.iter().filter(|(_, switch)| *switch(target)).map(|(flag, _)| flag).sum()
    }

    pub(super) fn set(&self, target: &mut Target, flags: u32, name: &str) -> Outcome {
        self.0.iter().for_each(|(flag, switch)| *switch(target) = flags & flag != 0);
        boundary::flags(flags, self.of(target), name).map(drop)
    }
}
