//! SPIR-V's types, as operands are checked against them.

use std::fmt;

use nacre_ir::{Scalar, ValueType};

/// The sort of a SPIR-V type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Void,
    /// A boolean, or a vector of them.
    Bool,
    /// An integer, or a vector of them.
    Integer,
    /// An IEEE float of 16, 32 or 64 bits, or a vector of them.
    Float,
    /// A bfloat16 or an 8-bit float, or a vector of them.
    OtherFloat,
    Matrix,
    Array,
    Struct,
    RuntimeArray,
    Pointer,
    /// An image, sampler, sampled image, acceleration structure or event.
    Handle,
    CooperativeMatrix,
    Function,
    /// What no value can have as its type: a ray query, a descriptor, or something unsupported.
    Other,
}

/// A SPIR-V type: its id, and what is asked of it most often.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ty {
    pub(crate) id: u32,
    pub(crate) sort: Sort,
    /// The scalar of a number, a matrix or a cooperative matrix.
    pub(crate) scalar: Scalar,
    /// The bit size of that scalar; 0 for other types.
    pub(crate) bits: u8,
    /// The lanes of a number, or of a matrix's column; 0 for other types.
    pub(crate) lanes: u8,
}

impl Ty {
    pub(crate) const NONE: Self = Self::new(0, Sort::Void);

    pub(crate) const fn new(id: u32, sort: Sort) -> Self {
        Self { id, sort, scalar: Scalar::Bool, bits: 0, lanes: 0 }
    }

    /// Whether it is a scalar or a vector.
    #[inline]
    pub(crate) fn is_number(self) -> bool {
        matches!(self.sort, Sort::Bool | Sort::Integer | Sort::Float | Sort::OtherFloat)
    }

    /// Whether it is a matrix, a sized array or a struct.
    #[inline]
    pub(crate) fn is_composite(self) -> bool {
        matches!(self.sort, Sort::Matrix | Sort::Array | Sort::Struct)
    }

    /// Whether it is a float of any format, or a vector of them.
    #[inline]
    pub(crate) fn is_any_float(self) -> bool {
        matches!(self.sort, Sort::Float | Sort::OtherFloat)
    }

    /// The IR's type for a number, or for a matrix's column.
    #[inline]
    pub(crate) fn number(self) -> ValueType {
        ValueType::number(self.bits, self.lanes)
    }

    /// Whether both are numbers that differ at most in signedness.
    #[inline]
    pub(crate) fn is_like(self, other: Self) -> bool {
        (self.sort, self.bits, self.lanes) == (other.sort, other.bits, other.lanes)
            && (matches!(self.sort, Sort::Bool | Sort::Integer | Sort::Float)
                || self.sort == Sort::OtherFloat && self.scalar == other.scalar)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.sort {
            Sort::Void => return formatter.write_str("void"),
            _ if self.is_number() && self.lanes == 1 => return write!(formatter, "{}", self.scalar),
            _ if self.is_number() => return write!(formatter, "{}x{}", self.scalar, self.lanes),
            Sort::Matrix => "matrix",
            Sort::Array => "array",
            Sort::RuntimeArray => "run-time array",
            Sort::Struct => "struct",
            Sort::Pointer => "pointer",
            Sort::Handle => "handle",
            Sort::CooperativeMatrix => "cooperative matrix",
            Sort::Function => "function type",
            _ => "type",
        };
        write!(formatter, "{noun} %{}", self.id)
    }
}
