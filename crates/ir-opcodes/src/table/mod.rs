//! The table of operations, and all that is generated from it.
//!
//! A row is a doc line, the two spellings of the name, the signature, the flags and the meaning:
//!
//! ```text
//! /// `a + b`.
//! Fadd fadd(a: F, b: F) -> F [COMMUTATIVE ASSOCIATIVE] |w| w.add(a, b);
//! ```
//!
//! The types are those of [`crate::lanes`], and `w` is the [`Width`] that unsized operands have.

use std::cmp::Ordering;
use std::f64::consts::PI;

use crate::format::{BFLOAT, E4M3, E5M2, HALF};
use crate::info::flag::*;
use crate::lanes::*;
use crate::width::Width;
use crate::{AluInfo, FloatMode, Rounding, bits, real};

#[macro_use]
mod compare;
#[macro_use]
mod convert;
#[macro_use]
mod float;
#[macro_use]
mod integer;
#[macro_use]
mod library;
#[macro_use]
mod pack;

/// Passes the rows so far through each file's macro, which appends its own.
macro_rules! collect {
    ([$next:ident $($later:ident)*] $($rows:tt)*) => { $next! { [$($later)*] $($rows)* } };
    ([] $($rows:tt)*) => {
        export_list! { ($) $($rows)* }
        define! {
            $($rows)*
            /// A vector of 5 scalars.
            Vec5 vec5(a: One, b: One, c: One, d: One, e: One) -> [U; 5] []
                |_| [a, b, c, d, e].map(|x| x[0]);
            /// A vector of 8 scalars.
            Vec8 vec8(a: One, b: One, c: One, d: One, e: One, f: One, g: One, h: One) -> [U; 8] []
                |_| [a, b, c, d, e, f, g, h].map(|x| x[0]);
            /// A vector of 16 scalars.
            Vec16 vec16(
                a: One, b: One, c: One, d: One, e: One, f: One, g: One, h: One,
                i: One, j: One, k: One, l: One, m: One, n: One, o: One, p: One
            ) -> [U; 16] [] |_| [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p].map(|x| x[0]);
        }
    };
}

macro_rules! export_list {
    (($d:tt) $(
        #[doc = $doc:tt] $variant:ident $name:ident($($input:ident: $type:ty),*) -> $output:ty
        [$($flag:ident)*] |$width:pat_param| $meaning:expr;
    )*) => {
        /// Calls a macro once with every operation of up to four inputs, each as
        /// `(Variant, name, "doc line", [input names])`.
        ///
        /// ```
        /// macro_rules! names {
        ///     ($(($variant:ident, $name:ident, $doc:literal, [$($input:ident),*]))*) => {
        ///         const NAMES: &[&str] = &[$(stringify!($name)),*];
        ///     };
        /// }
        /// nacre_ir_opcodes::for_each_alu_op!(names);
        /// assert!(NAMES.contains(&"fadd"));
        /// ```
        #[doc(hidden)]
        #[macro_export]
        macro_rules! for_each_alu_op {
            ($d callback:ident) => { $d callback! { $(($variant, $name, $doc, [$($input),*]))* } };
        }
    };
}

macro_rules! define {
    ($(
        #[doc = $doc:tt] $variant:ident $name:ident($($input:ident: $type:ty),*) -> $output:ty
        [$($flag:ident)*] |$width:pat_param| $meaning:expr;
    )*) => {
        /// An ALU operation. Its number is not stable between versions: store its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[non_exhaustive]
        pub enum AluOp {
            $(#[doc = $doc] $variant,)*
        }

        impl AluOp {
            /// Every operation; `ALL[op as usize]` is `op`.
            pub const ALL: &'static [AluOp] = &[$(AluOp::$variant),*];
        }

        pub(crate) static INFO: [AluInfo; AluOp::ALL.len()] = [$(
            AluInfo::new(
                stringify!($name),
                $doc,
                &[$(<$type>::OPERAND),*],
                <$output>::OPERAND,
                0 $(| $flag)*,
            ),
        )*];

        /// Computes an operation on constants, with the same bits on every host.
        ///
        /// `bits` is the size of the unsized operands, and is ignored if there are none. A lane is
        /// a zero-extended bit pattern; a 1-bit true is 1. A per-lane operation fills all of
        /// `output`. A NaN that arithmetic produces is the positive quiet one with no payload.
        ///
        /// ```
        /// use nacre_ir_opcodes::{AluOp, FloatMode, evaluate};
        ///
        /// let mut sum = [0; 2];
        /// evaluate(AluOp::Iadd, 8, &[&[1, 200], &[2, 100]], &mut sum, FloatMode::default());
        /// assert_eq!(sum, [3, 44]);
        /// ```
        ///
        /// # Panics
        /// If an input or a lane that the signature asks for is missing. `bits` must be a size
        /// that the operation [supports](AluInfo::supports_bits).
        pub fn evaluate(op: AluOp, bits: u8, inputs: &[&[u64]], output: &mut [u64], mode: FloatMode) {
            type Evaluator = fn(Width, &[&[u64]], &mut [u64]);
            static EVALUATORS: [Evaluator; AluOp::ALL.len()] = [$(
                |width, inputs, output| {
                    let &[$($input),*, ..] = inputs else { missing_input() };
                    let $width = width;
                    let steps = if <$output>::OPERAND.lanes() == 0 { output.len() } else { 1 };
                    for lane in 0..steps {
                        $(let $input = <$type>::read(width, $input, lane);)*
                        <$output>::write(width, $meaning, output, lane);
                    }
                },
            )*];
            EVALUATORS[op as usize](Width::new(bits, mode), inputs, output)
        }
    };
}

#[cold]
fn missing_input() -> ! {
    panic!("an ALU operation was evaluated with too few inputs")
}

collect! { [float_rows integer_rows compare_rows pack_rows convert_rows library_rows] }
