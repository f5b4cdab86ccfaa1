//! Nacre's optimizer.
//!
//! [`Optimize`] is the whole of it. Most of its work is done by one walk that rebuilds a function
//! through a simplifying builder, and one sweep that removes what is dead. [`passes`] offers each
//! transformation alone, by name.
//!
//! ```
//! use nacre_ir::{Module, Pass, PassContext, Target};
//!
//! let mut module: Module = "
//!     nacre 1
//!     export fn @eighth(%x: 32) -> 32 {
//!       %q = udiv %x, 8
//!       return %q
//!     }"
//! .parse()?;
//! nacre_opt::Optimize::default().run(&mut module, &mut PassContext::new(Target::scalar()))?;
//! assert!(module.to_string().contains("ushr %0, 3"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod algebra;
mod calls;
mod compare;
mod constants;
mod cost;
mod engine;
mod features;
mod legalize;
mod memory;
mod mixer;
mod passes;
mod pipeline;
mod placement;
mod precise;
mod probe;
mod revisit;
mod settled;
mod simplifier;
mod survey;
mod sweep;
mod trips;
mod variables;
mod walk;

pub use passes::passes;
pub use pipeline::Optimize;
