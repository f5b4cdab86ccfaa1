//! The options that describe the target.

use nacre::ir::{AddressSpace, Robustness, Target};

use crate::settings::PASSES;

#[derive(clap::Args)]
pub(crate) struct TargetOptions {
    /// A preset of target options
    #[arg(long, value_name = "PRESET", default_value = "generic", help_heading = PASSES)]
    target: Preset,
    /// Short for `--target scalar`
    #[arg(long, conflicts_with = "target", help_heading = PASSES)]
    scalar: bool,
    /// What an access outside a buffer or an image must do
    #[arg(long, value_name = "LEVEL", default_value = "unchecked", help_heading = PASSES)]
    robustness: Level,
    /// Let descriptors be null
    #[arg(long, help_heading = PASSES)]
    null_descriptors: bool,
    /// Turn phis into registers, last of all
    #[arg(long, help_heading = PASSES)]
    leave_ssa: bool,
    /// Fuse multiplications and additions
    #[arg(long, help_heading = PASSES)]
    fuse_ffma: bool,
    /// The most trips of a loop that is unrolled without a hint
    #[arg(long, value_name = "N", help_heading = PASSES)]
    unroll: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    /// Vectors and every operation
    Generic,
    /// Every operation, on one lane
    Scalar,
    /// Scalar, with 32-bit integers, explicit addresses, and no division or compound operation
    Minimal,
    /// What a typical desktop driver asks for
    Gpu,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Level {
    /// Anything: there is none
    Unchecked,
    /// No harm, as with robustBufferAccess
    Robust,
    /// Read zero and write nothing, as with robustBufferAccess2
    Robust2,
}

impl TargetOptions {
    pub(crate) fn target(&self) -> Target {
        let mut target = match (self.scalar, self.target) {
            (true, _) | (_, Preset::Scalar) => Target::scalar(),
            (_, Preset::Generic) => Target::generic(),
            (_, Preset::Minimal) => Target::minimal(),
            (_, Preset::Gpu) => Target::gpu(),
        };
        let robustness = match self.robustness {
            Level::Unchecked => Robustness::Unchecked,
            Level::Robust => Robustness::Robust,
            Level::Robust2 => Robustness::Robust2,
        };
        for space in [AddressSpace::Uniform, AddressSpace::Storage, AddressSpace::Image] {
            target.set_robustness(space, robustness);
        }
        target.null_descriptors |= self.null_descriptors;
        target.leave_ssa |= self.leave_ssa;
        target.fuse_ffma |= self.fuse_ffma;
        target.unroll_trips = self.unroll.unwrap_or(target.unroll_trips);
        target
    }
}
