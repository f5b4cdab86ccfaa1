//! Instructions.

use nacre_ir_opcodes::{AluOp, BaseType};

use crate::named::named_bits;
use crate::{
    Class, Constant, DebugContext, Extension, Function, Intrinsic, Source, Text, Texture, Value, ValueType,
    Variable,
};

/// What an instruction does.
///
/// Constants, undefs, parameters and variables *float*: they are in no block, a body has each of
/// them once, and they may be used anywhere in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Operation {
    /// Pure arithmetic on numbers. Never a derivative: those are intrinsics.
    Alu(AluOp),
    /// A number, whose lanes [`Body::constant`](crate::Body::constant) gives; a null pointer or
    /// event; or a cooperative matrix of zeroes.
    Constant,
    /// Any value of its type, which may differ from use to use.
    Undef,
    /// The function's parameter of this index.
    Parameter(u32),
    /// A pointer to a variable.
    Variable(Variable),
    /// A pointer that is derived from another.
    Deref(Deref),
    /// A built-in operation other than arithmetic and image access.
    Intrinsic(Intrinsic),
    /// An access to an image. Its attributes are an [`Access`](crate::Access) and the scope that
    /// `MAKE_AVAILABLE` or `MAKE_VISIBLE` applies to.
    Texture(Texture),
    /// An ALU operation or intrinsic that a driver has added.
    Extension(Extension),
    /// A call, with an operand for each parameter.
    Call(Function),
    /// An intrinsic that calls a function any number of times, such as [`Intrinsic::MATRIX_MAP`].
    Callback(Intrinsic, Function),
    /// The operand that belongs to the predecessor that control came from. Phis come first in
    /// their block, and take their values all at once.
    Phi,
    /// A scalar that depends on specialization constants: an open or a computed constant. It floats.
    Symbolic(Constant),
}

impl Operation {
    /// Whether instructions of this kind are in no block.
    #[inline]
    pub const fn floats(self) -> bool {
        matches!(
            self,
            Self::Constant | Self::Undef | Self::Parameter(_) | Self::Variable(_) | Self::Symbolic(_)
        )
    }

    /// The function that a call or a callback names.
    #[inline]
    pub const fn callee(self) -> Option<Function> {
        if let Self::Call(callee) | Self::Callback(_, callee) = self { Some(callee) } else { None }
    }
}

/// A step from one pointer, the first operand, to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Deref {
    /// To this member of a struct.
    Member(u32),
    /// To an array's element, a matrix's column or a vector's lane. The second operand, a signed
    /// scalar of any size, is the index.
    Element,
    /// To a neighbour of the pointee. The second operand, a signed scalar of any size, counts
    /// steps of this many bytes.
    Offset(u32),
    /// To the same place seen as another type, or through another address space. The operand may
    /// also be an address, a scalar of the module's address size. This is the alignment that the
    /// result is known to have, or 0.
    Cast(u32),
}

named_bits! {
    /// What an optimizer must respect in an instruction, and what it is free to assume.
    Flags: u16 {
        /// The sign of a zero matters.
        KEEP_SIGNED_ZERO "signed_zero" = 0,
        /// Infinities matter.
        KEEP_INFINITY "infinity" = 1,
        /// NaNs matter.
        KEEP_NAN "nan" = 2,
        /// It may not be fused with another operation, nor split into two.
        NO_CONTRACTION "no_contraction" = 3,
        /// It may not be reassociated.
        NO_REASSOCIATION "no_reassociation" = 4,
        /// No other rewrite may change its rounding.
        NO_TRANSFORM "no_transform" = 5,
        /// The value selects a resource, and may differ between invocations.
        NON_UNIFORM "non_uniform" = 6,
        /// A permission: it may be computed with 16 bits, in the type that
        /// [`Instruction::relaxation`] gives.
        RELAXED_PRECISION "relaxed" = 7,
        /// A permission: it does not overflow as a signed integer.
        NO_SIGNED_WRAP "no_signed_wrap" = 8,
        /// A permission: it does not overflow as an unsigned integer.
        NO_UNSIGNED_WRAP "no_unsigned_wrap" = 9,
        /// With `RELAXED_PRECISION`, on a move: what it moves is a float.
        AS_FLOAT "as_float" = 10,
        /// With `RELAXED_PRECISION`, on a move or an integer operation: 16 bits are sign-extended.
        AS_SIGNED "as_signed" = 11,
        /// With `RELAXED_PRECISION`, on a move or an integer operation: 16 bits are zero-extended.
        AS_UNSIGNED "as_unsigned" = 12,
        /// Another shader must get the same bits from the same operands. So it is left to the device,
        /// even on constants, unless every device rounds it alike.
        INVARIANT "invariant" = 13,
        /// A promise, on a call: the result depends on the operands alone, and nothing else happens.
        PURE "pure" = 14,
        /// A promise, on a call: it may read shared memory and look at other invocations, but it
        /// changes nothing, and touches no private variable of its caller's.
        READS_ONLY "reads_only" = 15,
    }
}

impl Flags {
    /// Signed zeroes, infinities and NaNs all matter.
    pub const KEEP_SPECIALS: Self = Self::KEEP_SIGNED_ZERO.with(Self::KEEP_INFINITY).with(Self::KEEP_NAN);
    /// No rewrite may change the rounding: what `NoContraction` and `Invariant` ask for.
    pub const PRECISE: Self = Self::NO_CONTRACTION.with(Self::NO_REASSOCIATION).with(Self::NO_TRANSFORM);
    /// Every float restriction.
    pub const EXACT: Self = Self::KEEP_SPECIALS.with(Self::PRECISE);
    /// `RELAXED_PRECISION`, and the flags that say in which type.
    pub const RELAXATION: Self =
        Self::RELAXED_PRECISION.with(Self::AS_FLOAT).with(Self::AS_SIGNED).with(Self::AS_UNSIGNED);
    /// The flags that allow something; all others forbid something.
    pub const PERMISSIONS: Self =
        Self::RELAXATION.with(Self::NO_SIGNED_WRAP).with(Self::NO_UNSIGNED_WRAP).with(Self::SUMMARY);
    /// The flags that sum up what a callee does. Whoever gives it more to do takes them off its calls.
    pub const SUMMARY: Self = Self::PURE.with(Self::READS_ONLY);

    /// The flags of one instruction that stands for two: either's restrictions, and the
    /// permissions that both have.
    #[inline]
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        (self | other).without(Self::PERMISSIONS) | (self & other)
    }
}

/// The 16-bit type in which a device may compute an instruction on 32-bit numbers. It may cut the
/// operands down to that type as well as the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Relaxation {
    /// Half floats.
    Float,
    /// Integers that are sign-extended.
    Signed,
    /// Integers that are zero-extended.
    Unsigned,
}

impl Relaxation {
    /// The flags that relax a move or a phi in this way. For any operation, see
    /// [`Instruction::with_relaxation`].
    pub const fn flags(self) -> Flags {
        Flags::RELAXED_PRECISION.with(match self {
            Self::Float => Flags::AS_FLOAT,
            Self::Signed => Flags::AS_SIGNED,
            Self::Unsigned => Flags::AS_UNSIGNED,
        })
    }
}

/// Whether an operation makes or compares floats or integers; none if it only moves its bits.
fn works_on_floats(operation: Operation) -> Option<bool> {
    use AluOp::{B32csel, Bcsel, Fmov, Imov};
    match operation {
        Operation::Alu(op) if op.is_vec() || matches!(op, Imov | Fmov | Bcsel | B32csel) => None,
        Operation::Alu(op) => {
            let info = op.info();
            let compares = info.output().base() == BaseType::Bool;
            Some(if compares { info.inputs()[0] } else { info.output() }.base() == BaseType::Float)
        }
        Operation::Intrinsic(intrinsic) if intrinsic.info().result().class() == Class::Float => Some(true),
        _ => None,
    }
}

/// An instruction: a view of one in a body, or the description of one to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction<'a> {
    /// What it does.
    pub operation: Operation,
    /// The type of its result.
    pub ty: ValueType,
    /// Its restrictions and permissions.
    pub flags: Flags,
    /// The values that it reads.
    pub operands: &'a [Source],
    /// The literals of an intrinsic, extension or texture instruction.
    pub attributes: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// An instruction with no flags and no attributes.
    #[inline]
    pub const fn new(operation: Operation, ty: ValueType, operands: &'a [Source]) -> Self {
        Self { operation, ty, flags: Flags::NONE, operands, attributes: &[] }
    }

    /// The same instruction with other flags.
    #[inline]
    #[must_use]
    pub const fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// The type in which it may be computed with 16 bits, if it may.
    ///
    /// Numbers have no type, and the three ways to narrow one differ. So `RELAXED_PRECISION` alone
    /// counts only where the operation says that it works on floats. A move, such as a phi, a
    /// select or a load, or an integer operation, also needs a flag that names a type which fits it.
    #[inline]
    pub fn relaxation(&self) -> Option<Relaxation> {
        if !self.flags.contains(Flags::RELAXED_PRECISION) {
            return None;
        }
        let named = (self.flags & Flags::RELAXATION).without(Flags::RELAXED_PRECISION);
        match (works_on_floats(self.operation), named) {
            (Some(true), Flags::NONE) | (Some(true) | None, Flags::AS_FLOAT) => Some(Relaxation::Float),
            (Some(false) | None, Flags::AS_SIGNED) => Some(Relaxation::Signed),
            (Some(false) | None, Flags::AS_UNSIGNED) => Some(Relaxation::Unsigned),
            _ => None,
        }
    }

    /// The same instruction, relaxed in this way if that fits its operation, and else not at all.
    #[inline]
    #[must_use]
    pub fn with_relaxation(self, relaxation: Option<Relaxation>) -> Self {
        let flags = relaxation.map_or(Flags::NONE, |relaxation| {
            match (works_on_floats(self.operation), relaxation == Relaxation::Float) {
                (Some(true), true) => Flags::RELAXED_PRECISION,
                (Some(false), false) | (None, _) => relaxation.flags(),
                _ => Flags::NONE,
            }
        });
        self.with_flags(self.flags.without(Flags::RELAXATION) | flags)
    }

    /// The same instruction with other operands.
    #[inline]
    #[must_use]
    pub const fn with_operands(self, operands: &'a [Source]) -> Self {
        Self { operands, ..self }
    }

    /// The same instruction with other attributes.
    #[inline]
    #[must_use]
    pub const fn with_attributes(self, attributes: &'a [u32]) -> Self {
        Self { attributes, ..self }
    }

    /// The value of operand `index`.
    #[inline]
    pub const fn operand(&self, index: usize) -> Value {
        self.operands[index].value
    }
}

/// A place in the source that an instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file's name.
    pub file: Text,
    /// The line; 0 where only the scope is known.
    pub line: u32,
    /// The column.
    pub column: u32,
    /// Its scope, and where that was inlined, if debug information is kept.
    pub context: Option<DebugContext>,
}

impl Location {
    /// A place in a file.
    pub const fn new(file: Text, line: u32, column: u32) -> Self {
        Self { file, line, column, context: None }
    }
}
