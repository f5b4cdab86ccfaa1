//! `nacre layer`.

use crate::failure::{Failure, Outcome};

/// Run a program under Nacre's Vulkan layer
#[derive(clap::Args)]
pub(crate) struct Arguments {}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        Err(Failure::usage("`nacre layer` is unsupported so far"))
    }
}
