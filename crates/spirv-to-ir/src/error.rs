//! Why a module is refused.

use std::fmt;

use nacre_spirv::{Op, ReadError, ReadErrorKind};

use crate::Limit;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The kind of fault that an [`Error`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The words do not divide into a header and instructions.
    Malformed,
    /// The module breaks a rule of SPIR-V.
    Invalid,
    /// The module uses something whose capability, extension or version it has not declared.
    Undeclared,
    /// The module declares a capability or an extension that the driver lacks.
    Unavailable,
    /// The module may be valid, but uses something that Nacre does not handle.
    Unsupported,
    /// The module is past one of the [`Limits`](crate::Limits).
    Limit(Limit),
    /// The caller asked for something that does not fit the module: an entry point that it lacks,
    /// or a value that a specialization constant cannot take.
    Request,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    offset: Option<usize>,
    op: Option<Op>,
    cause: String,
}

/// Why a module is refused, and where. A warning has the same form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(kind: ErrorKind, cause: fmt::Arguments<'_>) -> Self {
        let prefix = if kind == ErrorKind::Unsupported { "unsupported: " } else { "" };
        Self(Box::new(Details { kind, offset: None, op: None, cause: format!("{prefix}{cause}") }))
    }

    /// Says that `op` is not handled, and names the capability that brings it.
    #[cold]
    pub(crate) fn unsupported_op(op: Op) -> Self {
        match op.info().and_then(|info| info.capabilities().first()) {
            Some(capability) => unsupported!("{op}, of the capability {capability}"),
            None => unsupported!("{op}"),
        }
    }

    #[cold]
    pub(crate) fn limit(limit: Limit, most: usize) -> Self {
        Self::new(ErrorKind::Limit(limit), format_args!("{limit} is past the limit of {most}"))
    }

    /// Blames the instruction at `offset`, unless another is blamed already.
    #[cold]
    pub(crate) fn at(mut self, words: &[u32], offset: usize) -> Self {
        if self.0.offset.is_none() {
            self.0.offset = Some(offset);
            self.0.op = words.get(offset).filter(|_| offset >= 5).map(|&word| Op(word as u16));
        }
        self
    }

    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The index of the first word of the instruction at fault, if one is.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    /// The opcode of the instruction at fault, if one is.
    pub fn op(&self) -> Option<Op> {
        self.0.op
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl From<ReadError> for Error {
    #[cold]
    fn from(error: ReadError) -> Self {
        let kind = match error.kind() {
            ReadErrorKind::UnknownVersion(_) => ErrorKind::Unsupported,
            _ => ErrorKind::Malformed,
        };
        let cause = error.kind().to_string();
        Self(Box::new(Details { kind, offset: Some(error.offset()), op: None, cause }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.op, self.0.offset) {
            (Some(op), Some(offset)) => write!(formatter, "{op} at word {offset}: ")?,
            (None, Some(offset)) => write!(formatter, "at word {offset}: ")?,
            _ => {}
        }
        formatter.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {}
