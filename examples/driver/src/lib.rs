//! A small driver: it compiles a compute shader for a made-up scalar machine, and simulates that.
//!
//! ```
//! use nacre_example_driver::{Layout, compile};
//!
//! let source = "nacre 1
//!     var @word: storage u32 [DescriptorSet 0, Binding 3]
//!     entry compute @main [LocalSize 1 1 1]
//!     fn @main() {
//!       %x = load @word
//!       %third = udiv %x, 3
//!       store @word, %third
//!     }";
//! let program = compile(source.as_bytes(), "main", Layout::new(&[(0, 3, 1)]))?;
//! let mut buffers = [vec![21]];
//! program.run(&[0], &mut buffers)?;
//! assert_eq!(buffers, [[7]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod descriptors;
mod machine;
mod operations;
mod select;
mod simulate;
mod target;

use std::error::Error;

use nacre::{Input, Options, Pipeline};

pub use descriptors::Layout;
pub use machine::Program;

/// Compiles an entry point of a module in any form that Nacre reads.
///
/// # Errors
/// If the module is invalid, or needs something that the machine or the layout lacks.
pub fn compile(source: &[u8], entry: &str, layout: Layout) -> Result<Program, Box<dyn Error>> {
    let mut options = Options::default();
    options.registry = Some(operations::registry());
    let mut shader = Input::recognize(source)?.shader(entry, &options)?;

    let mut pipeline = Pipeline::for_target(target::target());
    pipeline.insert_after("lower-addresses", descriptors::LowerDescriptors(layout))?;
    pipeline.push(operations::Fuse);
    pipeline.set_validation(cfg!(debug_assertions));
    pipeline.run(&mut shader)?;

    Ok(select::select(&shader)?)
}
