//! The operand types of the table's rows, and how each reads and writes a lane.
//!
//! `F`, `I`, `U` and `B` are unsized, and reach a row's meaning as `f64`, `i64`, `u64` and `bool`.
//! An array is an operand of a fixed lane count.

use crate::width::Width;
use crate::{AluOperand, BaseType, bits};

pub(crate) trait Operand {
    const OPERAND: AluOperand;
    type Value;
    fn read(width: Width, lanes: &[u64], lane: usize) -> Self::Value;
    fn write(width: Width, value: Self::Value, lanes: &mut [u64], lane: usize);
}

macro_rules! operand {
    ($name:ident, $base:ident, $value:ty, $read:expr, $write:expr, $($alias:ident = $bits:literal)*) => {
        pub(crate) struct $name<const BITS: u8>;
        $(pub(crate) type $alias = $name<$bits>;)*

        impl<const BITS: u8> Operand for $name<BITS> {
            const OPERAND: AluOperand = AluOperand::new(BaseType::$base, BITS, 0);
            type Value = $value;

            #[inline]
            fn read(width: Width, lanes: &[u64], lane: usize) -> $value {
                let read: fn(Width, u64) -> $value = $read;
                read(width.at(BITS), lanes[lane])
            }

            #[inline]
            fn write(width: Width, value: $value, lanes: &mut [u64], lane: usize) {
                const WRITE: fn(Width, $value) -> u64 = $write;
                lanes[lane] = WRITE(width.at(BITS), value);
            }
        }
    };
}

operand! { Float, Float, f64, Width::decode, Width::encode, F = 0 F16 = 16 F32 = 32 F64 = 64 }
// A float as its bit pattern, for operations that keep a NaN's payload.
operand! { FloatBits, Float, u64, |_, x| x, |_, x| x, Raw = 0 }
operand! {
    Int, Int, i64, |w, x| bits::sign_extend(x, w.bits), |w, x| x as u64 & w.mask(),
    I = 0 I1 = 1 I8 = 8 I16 = 16 I32 = 32 I64 = 64
}
operand! {
    Uint, Uint, u64, |w, x| x & w.mask(), |w, x| x & w.mask(),
    U = 0 U1 = 1 U8 = 8 U16 = 16 U32 = 32 U64 = 64
}
operand! { Bool, Bool, bool, |_, x| x != 0, |w, x| if x { w.mask() } else { 0 }, B = 0 B1 = 1 B32 = 32 }

pub(crate) type One = [U; 1];

impl<T: Operand, const LANES: usize> Operand for [T; LANES] {
    const OPERAND: AluOperand = AluOperand::new(T::OPERAND.base(), T::OPERAND.bits(), LANES as u8);
    type Value = [T::Value; LANES];

    #[inline]
    fn read(width: Width, lanes: &[u64], _: usize) -> Self::Value {
        std::array::from_fn(|lane| T::read(width, lanes, lane))
    }

    #[inline]
    fn write(width: Width, values: Self::Value, lanes: &mut [u64], _: usize) {
        for (lane, value) in values.into_iter().enumerate() {
            T::write(width, value, lanes, lane);
        }
    }
}
