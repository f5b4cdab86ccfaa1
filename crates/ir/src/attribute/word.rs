//! The types that an attribute's 32 bits can stand for.

use nacre_ir_opcodes::AluOp;
use nacre_spirv::OperandKind;

use crate::{Access, AddressSpace, AttributeKind, Scalar, Text, Type};

mod sealed {
    #[allow(unnameable_types)]
    pub trait Sealed {}
}

/// A type that an attribute may have.
pub trait Word: Copy + sealed::Sealed {
    /// How the stored forms write it.
    #[doc(hidden)]
    const KIND: AttributeKind;

    /// Its bits in [`Instruction::attributes`](crate::Instruction::attributes).
    fn to_word(self) -> u32;

    /// What the bits stand for, if anything.
    fn from_word(word: u32) -> Option<Self>;
}

macro_rules! word {
    ($ty:ty, $kind:expr, |$value:ident| $to:expr, |$word:ident| $from:expr) => {
        impl sealed::Sealed for $ty {}

        impl Word for $ty {
            #[doc(hidden)]
            const KIND: AttributeKind = $kind;

            #[inline]
            fn to_word(self) -> u32 {
                let $value = self;
                $to
            }

            #[inline]
            fn from_word($word: u32) -> Option<Self> {
                $from
            }
        }
    };
}

macro_rules! words {
    (positions $($ty:ident)*) => {$(
        word!($ty, AttributeKind::$ty, |value| value as u32, |word| Self::ALL.get(word as usize).copied());
    )*};
    (handles $($ty:ident)*) => {$(
        word!($ty, AttributeKind::$ty, |value| value.index() as u32, |word| Some(Self::from_index(word as usize)));
    )*};
    (spirv $($ty:ident)*) => {$(
        word!(nacre_spirv::$ty, AttributeKind::Spirv(OperandKind::$ty), |value| value.0, |word| Some(Self(word)));
    )*};
}

word!(u32, AttributeKind::Number, |value| value, |word| Some(word));
word!(bool, AttributeKind::Number, |value| value.into(), |word| Some(word != 0));
word!(Access, AttributeKind::Access, |value| value.bits(), |word| Some(Self::from_attribute(word)));
words!(positions AluOp AddressSpace Scalar);
words!(handles Type Text);
words!(spirv BuiltIn CooperativeMatrixLayout CooperativeMatrixOperands CooperativeMatrixReduce GroupOperation);
words!(spirv Dim ImageFormat MemorySemantics SamplerAddressingMode SamplerFilterMode Scope);
