//! A small driver: it compiles shaders for a made-up scalar machine, simulates that, and draws with it.
//!
//! ```
//! use nacre_example_driver::{Descriptor, Layout, compile};
//!
//! let source = "nacre 1
//!     var @word: storage u32 [DescriptorSet 0, Binding 3]
//!     entry compute @main [LocalSize 1 1 1]
//!     fn @main() {
//!       %x = load @word
//!       %third = udiv %x, 3
//!       store @word, %third
//!     }";
//! let program = compile(source.as_bytes(), &Layout::new(&[(0, 3, 1)]))?;
//! let mut table = [Descriptor::Buffer(vec![21])];
//! program.run(&mut table, &[])?;
//! assert_eq!(table, [Descriptor::Buffer(vec![7])]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod layout;
mod machine;
mod operations;
pub mod raster;
pub mod scene;
mod select;
mod simulate;
mod target;

use std::error::Error;

use nacre::ir::Shader;
use nacre::lower::LowerDescriptors;
use nacre::{Input, Occurrence, Options, Pipeline, link};

pub use layout::Layout;
pub use machine::{Descriptor, Program, Record};

/// Compiles the entry point `main` of a module in any form that Nacre reads.
///
/// # Errors
/// If the module is invalid, or needs something that the machine or the layout lacks.
pub fn compile(source: &[u8], layout: &Layout) -> Result<Program, Box<dyn Error>> {
    finish(&mut load(source)?, layout)
}

/// Compiles a vertex and a fragment shader together.
///
/// # Errors
/// As for [`compile`], or if the two do not match.
pub fn compile_pipeline(
    vertex: &[u8],
    fragment: &[u8],
    layout: &Layout,
) -> Result<[Program; 2], Box<dyn Error>> {
    let mut stages = [load(vertex)?, load(fragment)?];
    let mut options = link::Options::default();
    // The machine has one table of descriptors for all stages.
    options.share_uniforms = true;
    link::link(&mut stages, &target::target(), &options)?;
    Ok([finish(&mut stages[0], layout)?, finish(&mut stages[1], layout)?])
}

fn load(source: &[u8]) -> Result<Shader, nacre::Error> {
    let mut options = Options::default();
    options.registry = Some(operations::registry());
    Input::recognize(source)?.shader("main", &options)
}

/// Optimizes and lowers a shader, and selects its instructions.
fn finish(shader: &mut Shader, layout: &Layout) -> Result<Program, Box<dyn Error>> {
    let (mut pipeline, layout) = (Pipeline::for_target(target::target()), layout.clone());
    let descriptors = LowerDescriptors::new(move |request| layout.place(request));
    pipeline.replace("lower-descriptors", Occurrence::Every, descriptors)?;
    pipeline.push(operations::Fuse);
    pipeline.set_validation(cfg!(debug_assertions));
    pipeline.run(shader)?;
    Ok(select::select(shader)?)
}
