//! `nacre link`.

use crate::failure::{Failure, Outcome};

/// Optimize the stages of one graphics pipeline together
#[derive(clap::Args)]
pub(crate) struct Arguments {}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        Err(Failure::usage("`nacre link` is unsupported so far"))
    }
}
