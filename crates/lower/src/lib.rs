//! Nacre's passes that make code legal for a [`Target`].
//!
//! Each [`Lowering`] is a [`Pass`] that reads what the machine can do from its context's target.
//! [`rounds`] lists those that a target needs, in order.

#![forbid(unsafe_code)]

mod control;

use nacre_ir::{Module, Pass, PassContext, PassError, Target};

pub use control::has_simple_control_flow;

/// A pass that makes code legal for a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lowering {
    /// Reduces control flow to `if`, `loop`, and jumps to the innermost loop.
    ControlFlow,
}

impl Lowering {
    /// Every pass, in an order in which they can all be run.
    pub const ALL: &[Self] = &[Self::ControlFlow];
}

impl Pass for Lowering {
    fn name(&self) -> &'static str {
        "lower-control-flow"
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        Ok(control::run(module))
    }
}

/// Every pass.
pub fn passes() -> Vec<Box<dyn Pass>> {
    Lowering::ALL.iter().map(|&pass| Box::new(pass) as Box<dyn Pass>).collect()
}

/// The passes that `target` needs, in order. Optimize before each round, and not after the last.
pub fn rounds(target: &Target) -> Vec<Vec<Lowering>> {
    if target.simple_control_flow { vec![vec![Lowering::ControlFlow]] } else { Vec::new() }
}
