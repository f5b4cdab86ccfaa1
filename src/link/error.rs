//! Why stages cannot be linked.

use std::fmt;

use nacre_ir::Stage;

/// Why stages cannot be linked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input is not what the stage before gives.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// The stage belongs to no graphics pipeline.
    #[error("a {0} shader is no stage of a graphics pipeline")]
    NotGraphics(Stage),
    /// Two shaders have the same stage.
    #[error("there are two {0} shaders, and a pipeline has one")]
    Twice(Stage),
    /// No pipeline has the second stage directly after the first.
    #[error("a {1} shader cannot follow a {0} shader")]
    NotNeighbours(Stage, Stage),
    /// One of the shaders is refused.
    #[error("shader {index} of the pipeline: {cause}")]
    #[non_exhaustive]
    Shader {
        /// Its position among those given.
        index: usize,
        /// Why.
        cause: Box<crate::Error>,
    },
}

impl Error {
    pub(super) fn in_shader(index: usize, cause: crate::Error) -> Self {
        Self::Shader { index, cause: Box::new(cause) }
    }
}

/// An input that is not what the stage before gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The stage that should write it.
    pub producer: Stage,
    /// The stage whose input it is.
    pub consumer: Stage,
    /// The location.
    pub location: u32,
    /// The first component of it that does not match.
    pub component: u32,
    /// The input, in words.
    pub(super) input: String,
    /// The output there in words, if there is one.
    pub(super) output: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { producer, consumer, location, component, input, output } = self;
        write!(formatter, "the stages do not match at location {location}")?;
        if *component != 0 {
            write!(formatter, ", component {component}")?;
        }
        let output = output.as_deref().unwrap_or("no output there");
        write!(formatter, ": the {consumer} shader takes {input}, but the {producer} shader has {output}")
    }
}

impl std::error::Error for Mismatch {}
