//! The options that describe the target.

use nacre::ir::Target;

use crate::settings::PASSES;

#[derive(clap::Args)]
pub(crate) struct TargetOptions {
    /// A preset of target options
    #[arg(long, value_name = "PRESET", default_value = "generic", help_heading = PASSES)]
    target: Preset,
    /// Short for `--target scalar`
    #[arg(long, conflicts_with = "target", help_heading = PASSES)]
    scalar: bool,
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

impl TargetOptions {
    pub(crate) fn target(&self) -> Target {
        let mut target = match (self.scalar, self.target) {
            (true, _) | (_, Preset::Scalar) => Target::scalar(),
            (_, Preset::Generic) => Target::generic(),
            (_, Preset::Minimal) => Target::minimal(),
            (_, Preset::Gpu) => Target::gpu(),
        };
        target.fuse_ffma |= self.fuse_ffma;
        target.unroll_trips = self.unroll.unwrap_or(target.unroll_trips);
        target
    }
}
