//! The one place that says how long an array is, and how large a cooperative matrix.
//!
//! Each has two kinds of type: one for sizes that are numbers, and one for those that depend on
//! specialization constants. Code that is to take both asks here, and does not match on the kind.

use nacre_spirv::{CooperativeMatrixUse, Scope};

use super::{Extent, Scalar, TypeKind, Types};
use crate::{Constant, Type};

/// How many elements an array has, or rows or columns a cooperative matrix.
///
/// It is exhaustive, so that a symbolic length cannot fall into a wildcard arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    /// So many.
    Fixed(u32),
    /// As many as the buffer or the descriptor set has.
    RunTime,
    /// The value that this constant has once the module is [specialized](crate::Module::specialize).
    Symbolic(Constant),
}

impl TypeKind {
    /// An array of any length.
    pub fn array(element: Type, length: Length, stride: Extent) -> Self {
        match length {
            Length::Fixed(length) => Self::Array { element, length: Some(length), stride },
            Length::RunTime => Self::Array { element, length: None, stride },
            Length::Symbolic(length) => Self::SymbolicArray { element, length, stride },
        }
    }

    /// A cooperative matrix of this scope, rows, columns and use.
    pub fn cooperative_matrix(element: Scalar, shape: [Length; 4]) -> Self {
        use Length::Fixed;
        match shape {
            [Fixed(scope), Fixed(rows), Fixed(columns), Fixed(usage)] => Self::CooperativeMatrix {
                element,
                scope: Scope(scope),
                rows,
                columns,
                usage: CooperativeMatrixUse(usage),
            },
            _ => Self::SymbolicMatrix { element, shape },
        }
    }

    /// The element, the length and the stride of any array.
    #[inline]
    pub fn as_array(&self) -> Option<(Type, Length, Extent)> {
        match *self {
            Self::Array { element, length, stride } => {
                Some((element, length.map_or(Length::RunTime, Length::Fixed), stride))
            }
            Self::SymbolicArray { element, length, stride } => {
                Some((element, Length::Symbolic(length), stride))
            }
            _ => None,
        }
    }

    /// The element of any cooperative matrix, and its scope, rows, columns and use.
    #[inline]
    pub fn as_cooperative_matrix(&self) -> Option<(Scalar, [Length; 4])> {
        match *self {
            Self::CooperativeMatrix { element, scope, rows, columns, usage } => {
                Some((element, [scope.0, rows, columns, usage.0].map(Length::Fixed)))
            }
            Self::SymbolicMatrix { element, shape } => Some((element, shape)),
            _ => None,
        }
    }

    /// The symbolic constants that are its own length or shape.
    pub(crate) fn symbolic_lengths(&self) -> impl Iterator<Item = Constant> + use<> {
        let lengths = match *self {
            Self::SymbolicArray { length, .. } => {
                [Length::Symbolic(length), Length::RunTime, Length::RunTime, Length::RunTime]
            }
            Self::SymbolicMatrix { shape, .. } => shape,
            _ => [Length::RunTime; 4],
        };
        lengths.into_iter().filter_map(|it| if let Length::Symbolic(it) = it { Some(it) } else { None })
    }

    /// The types that it is made of.
    pub(crate) fn parts_mut(&mut self) -> impl Iterator<Item = &mut Type> {
        let (only, members) = match self {
            Self::Vector { element: part, .. }
            | Self::Matrix { column: part, .. }
            | Self::Array { element: part, .. }
            | Self::SymbolicArray { element: part, .. }
            | Self::Pointer { pointee: part, .. }
            | Self::SampledImage(part) => (Some(part), &mut [][..]),
            Self::Struct(record) => (None, &mut record.members[..]),
            _ => (None, &mut [][..]),
        };
        only.into_iter().chain(members.iter_mut().map(|member| &mut member.ty))
    }
}

impl Types {
    /// The length of an array; none for any other type.
    #[inline]
    pub fn length(&self, ty: Type) -> Option<Length> {
        self[ty].as_array().map(|(_, length, _)| length)
    }

    /// The scalar of a cooperative matrix; none for any other type.
    #[doc(hidden)]
    #[inline]
    pub fn matrix_element(&self, ty: Type) -> Option<Scalar> {
        self[ty].as_cooperative_matrix().map(|(element, ..)| element)
    }

    /// The type inside any arrays of `ty`.
    pub fn without_arrays(&self, mut ty: Type) -> Type {
        while let Some((element, ..)) = self[ty].as_array() {
            ty = element;
        }
        ty
    }
}
