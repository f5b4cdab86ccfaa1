//! Nacre's reference interpreter, which runs IR from any point of the pipeline.
//!
//! ```
//! use nacre_interp::Interpreter;
//! use nacre_ir::spirv::Decoration;
//! use nacre_ir::{AddressSpace, Build, Builder, EntryPoint, FunctionData, Module, Scalar, Stage, VariableData};
//!
//! // A compute shader that squares the word in buffer 0:0.
//! let mut module = Module::default();
//! let word = module.globals_mut().types_mut().vector(Scalar::U32, 1);
//! let mut buffer = VariableData::new(AddressSpace::Storage, word);
//! buffer.decorations.set(Decoration::Binding, 0);
//! let buffer = module.globals_mut().add_variable(buffer);
//! let mut builder = Builder::new(module.globals_mut());
//! let pointer = builder.variable(buffer);
//! let number = builder.load(pointer);
//! let square = builder.imul(number, number);
//! builder.store(pointer, square);
//! let mut main = FunctionData::default();
//! main.body = Some(builder.finish());
//! let main = module.functions_mut().add(main);
//! module.entry_points_mut().push(EntryPoint::new("main", Stage::Compute, main));
//!
//! let mut interpreter = Interpreter::new(&module, 0)?;
//! interpreter.set_buffer(0, 0, vec![12, 0, 0, 0]);
//! interpreter.dispatch([1, 1, 1])?;
//! assert_eq!(interpreter.buffer(0, 0), Some(&[144, 0, 0, 0][..]));
//! # Ok::<(), nacre_interp::Error>(())
//! ```

#![forbid(unsafe_code)]

mod access;
mod alu;
mod bounds;
mod control;
mod datum;
mod descriptors;
mod device;
mod error;
mod execute;
mod group;
mod host;
mod image;
mod interpreter;
mod lowered;
mod machine;
mod matrix;
mod memory;
mod printf;
mod stage;
mod strict;

pub use error::{Error, ErrorKind};
pub use host::{Host, Request, Resource};
pub use image::{Filter, Image, ImageShape, Sampler, Texel, Wrap};
pub use interpreter::Interpreter;
pub use stage::ports::{Ending, InvocationOutputs, Outputs, Port, Ports, Strip};
