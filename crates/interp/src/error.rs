//! Why a run failed.

use std::fmt;

use nacre_ir::text::Listing;
use nacre_ir::{Block, Function, Module, Value};

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The module is not valid IR, or a setting makes no sense.
    Invalid,
    /// The code needs a buffer or an argument that it was not given.
    Missing,
    /// An access is outside its array, variable or buffer.
    OutOfBounds,
    /// The step budget is spent.
    StepBudget,
    /// The run needs more memory or invocations than the interpreter allows.
    Limit,
    /// The code did something whose behaviour is undefined, such as reaching `unreachable`, or
    /// something that the [strict mode](crate::Interpreter::set_strict) refuses.
    Undefined,
    /// Neither the interpreter nor its [`Host`](crate::Host) can do what the code asks.
    Unsupported,
}

/// Why a run failed, and at which instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    instruction: Option<(Function, Value)>,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Returns an error of a kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, instruction: None }))
    }

    /// The same error at an instruction, or else at the end of `block`.
    #[cold]
    pub(crate) fn at(
        mut self,
        module: &Module,
        function: Function,
        block: Block,
        value: Option<Value>,
    ) -> Self {
        let name = module.functions()[function].name.as_deref();
        let name = name.map_or_else(|| function.index().to_string(), |name| format!("{name:?}"));
        self.0.message += &match value {
            Some(value) => {
                format!(", in function {name} at\n    {}", Listing::new(module).instruction(function, value))
            }
            None => format!(", in function {name} at the end of block {}", block.index()),
        };
        self.0.instruction = value.map(|value| (function, value));
        self
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The instruction that failed, and its function.
    pub fn instruction(&self) -> Option<(Function, Value)> {
        self.0.instruction
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.kind == ErrorKind::Unsupported {
            formatter.write_str("unsupported: ")?;
        }
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
