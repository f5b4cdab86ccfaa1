//! Sends a vector through the factors of a product of matrices, one at a time.
//!
//! ```text
//! (A * B) * v   =>   A * (B * v)
//! v * (A * B)   =>   (v * A) * B
//! ```
//!
//! For 4 by 4 matrices that is 32 multiplications in place of 80. The IR has no matrices, so the
//! product is recognized in its arithmetic: in [`columns`] as the frontend writes SPIR-V's matrix
//! instructions, and in [`scalars`] as it comes from a compiler that has split them already.
//!
//! The result rounds differently, and its intermediate values have another range. So nothing with a
//! float restriction or a float mode is touched, and nothing relaxed or of 16 bits.

mod columns;
mod scalars;

use nacre_ir::{FloatMode, Module, PassContext};

/// Returns whether anything changed.
pub(crate) fn factor_all(module: &mut Module, context: &mut PassContext) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (_, function) in
        functions.iter_mut().filter(|(_, function)| function.float_mode == FloatMode::default())
    {
        if let Some(body) = &mut function.body {
            changed |= columns::factor(globals, body, context);
            changed |= scalars::factor(body, context);
        }
    }
    changed
}
