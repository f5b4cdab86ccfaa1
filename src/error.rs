//! The one error type of the facade.

use nacre_ir::{PassError, ValidationError};

use crate::Occurrence;

/// Why a module could not be compiled. Each crate's own error converts to it with `?`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are in no form that Nacre reads, or are faulty assembly.
    #[error(transparent)]
    Decode(#[from] nacre_spirv::DecodeError),
    /// The frontend refuses the SPIR-V.
    #[error(transparent)]
    Frontend(#[from] nacre_spirv_to_ir::Error),
    /// The IR text has a fault.
    #[error(transparent)]
    Text(#[from] nacre_ir::text::ParseError),
    /// The cache form is damaged, or of a later version.
    #[error(transparent)]
    Cache(#[from] nacre_ir::cache::CacheError),
    /// A library does not fit the module.
    #[error(transparent)]
    Link(#[from] nacre_spirv_to_ir::LinkError),
    /// The module cannot be written as SPIR-V.
    #[error(transparent)]
    Backend(#[from] nacre_ir_to_spirv::Error),
    /// The module cannot take the values of its specialization constants.
    #[error(transparent)]
    Specialize(#[from] nacre_ir::SpecializeError),
    /// The module is newer than its environment allows.
    #[error("the module is SPIR-V {version}, but its target environment takes at most {newest}")]
    #[non_exhaustive]
    Version {
        /// The module's version.
        version: nacre_spirv::Version,
        /// The environment's.
        newest: nacre_spirv::Version,
    },
    /// The interpreter stopped.
    #[error(transparent)]
    Interpreter(#[from] nacre_interp::Error),
    /// The module has no entry point of the name.
    #[error("there is no entry point {name:?}; the module has {available:?}")]
    NoEntryPoint {
        /// The name that was asked for.
        name: String,
        /// The names that the module has.
        available: Vec<String>,
    },
    /// There is no pass of this name.
    #[error("there is no pass called `{0}`")]
    UnknownPass(String),
    /// The pipeline has passes of this name, but not the one that was asked for.
    #[error("the pipeline has no pass `{pass}` {occurrence}")]
    #[non_exhaustive]
    NoOccurrence {
        /// The name.
        pass: String,
        /// Which of them was asked for.
        occurrence: Occurrence,
    },
    /// The pipeline has fewer rounds.
    #[error("there is no round {round}: the pipeline has {rounds}, counted from 0")]
    #[non_exhaustive]
    NoRound {
        /// The round that was asked for.
        round: usize,
        /// How many there are.
        rounds: usize,
    },
    /// A place is [reserved](crate::Pipeline::reserve) for a pass of this name, and the run was given none.
    #[error("a place is reserved for the pass `{0}`, which was not given to `run_with`")]
    NotLent(&'static str),
    /// A pass stands before one that it requires.
    #[error("the pass `{pass}` needs `{required}` to have run before it")]
    #[non_exhaustive]
    Order {
        /// The pass.
        pass: &'static str,
        /// What it requires.
        required: &'static str,
    },
    /// A pass gave up.
    #[error("{cause}, in the pass `{pass}`")]
    #[non_exhaustive]
    Pass {
        /// The pass.
        pass: &'static str,
        /// Why.
        cause: PassError,
    },
    /// The validator found a fault.
    #[error("{}{cause}", after.map_or(String::new(), |pass| format!("after the pass `{pass}`: ")))]
    #[non_exhaustive]
    Invalid {
        /// The pass that left the fault, unless the module came with it.
        after: Option<&'static str>,
        /// The fault.
        cause: ValidationError,
    },
}

impl From<ValidationError> for Error {
    fn from(cause: ValidationError) -> Self {
        Self::Invalid { after: None, cause }
    }
}

impl From<nacre_spirv::TextError> for Error {
    fn from(cause: nacre_spirv::TextError) -> Self {
        Self::Decode(cause.into())
    }
}

impl From<nacre_spirv::ReadError> for Error {
    fn from(cause: nacre_spirv::ReadError) -> Self {
        Self::Frontend(cause.into())
    }
}
