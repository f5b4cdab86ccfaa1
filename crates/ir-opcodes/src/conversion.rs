//! The conversion selector.

use crate::AluOp::{self, *};
use crate::BaseType::{Bool, Float, Int, Uint};
use crate::{AluType, Rounding};

const INT_TO_INT: [AluOp; 5] = [I2i1, I2i8, I2i16, I2i32, I2i64];
const UINT_TO_INT: [AluOp; 5] = [U2u1, U2u8, U2u16, U2u32, U2u64];
const BOOL_TO_INT: [AluOp; 5] = [B2i1, B2i8, B2i16, B2i32, B2i64];
/// By signedness of the source and of the destination, then by size from 8 bits.
const CLAMPED: [[[AluOp; 4]; 2]; 2] = [
    [[I2i8Sat, I2i16Sat, I2i32Sat, I2i64Sat], [I2u8Sat, I2u16Sat, I2u32Sat, I2u64Sat]],
    [[U2i8Sat, U2i16Sat, U2i32Sat, U2i64Sat], [U2u8Sat, U2u16Sat, U2u32Sat, U2u64Sat]],
];
/// By signedness, by size from 8 bits, then toward zero, to nearest, up and down.
const FLOAT_TO_INT: [[[AluOp; 4]; 4]; 2] = [
    [
        [F2i8, F2i8Rtne, F2i8Ru, F2i8Rd],
        [F2i16, F2i16Rtne, F2i16Ru, F2i16Rd],
        [F2i32, F2i32Rtne, F2i32Ru, F2i32Rd],
        [F2i64, F2i64Rtne, F2i64Ru, F2i64Rd],
    ],
    [
        [F2u8, F2u8Rtne, F2u8Ru, F2u8Rd],
        [F2u16, F2u16Rtne, F2u16Ru, F2u16Rd],
        [F2u32, F2u32Rtne, F2u32Ru, F2u32Rd],
        [F2u64, F2u64Rtne, F2u64Ru, F2u64Rd],
    ],
];
/// By signedness, by size from 8 bits, then toward zero, to nearest, up and down.
const FLOAT_TO_INT_CLAMPED: [[[AluOp; 4]; 4]; 2] = [
    [
        [F2i8Sat, F2i8RtneSat, F2i8RuSat, F2i8RdSat],
        [F2i16Sat, F2i16RtneSat, F2i16RuSat, F2i16RdSat],
        [F2i32Sat, F2i32RtneSat, F2i32RuSat, F2i32RdSat],
        [F2i64Sat, F2i64RtneSat, F2i64RuSat, F2i64RdSat],
    ],
    [
        [F2u8Sat, F2u8RtneSat, F2u8RuSat, F2u8RdSat],
        [F2u16Sat, F2u16RtneSat, F2u16RuSat, F2u16RdSat],
        [F2u32Sat, F2u32RtneSat, F2u32RuSat, F2u32RdSat],
        [F2u64Sat, F2u64RtneSat, F2u64RuSat, F2u64RdSat],
    ],
];
/// By signedness, by size from 16 bits, then by [`Rounding`].
const INT_TO_FLOAT: [[[AluOp; 5]; 3]; 2] = [
    [
        [I2f16, I2f16Rtne, I2f16Rtz, I2f16Ru, I2f16Rd],
        [I2f32, I2f32Rtne, I2f32Rtz, I2f32Ru, I2f32Rd],
        [I2f64, I2f64Rtne, I2f64Rtz, I2f64Ru, I2f64Rd],
    ],
    [
        [U2f16, U2f16Rtne, U2f16Rtz, U2f16Ru, U2f16Rd],
        [U2f32, U2f32Rtne, U2f32Rtz, U2f32Ru, U2f32Rd],
        [U2f64, U2f64Rtne, U2f64Rtz, U2f64Ru, U2f64Rd],
    ],
];
/// To 16 and 32 bits, by [`Rounding`].
const NARROWED: [[AluOp; 5]; 2] =
    [[F2f16, F2f16Rtne, F2f16Rtz, F2f16Ru, F2f16Rd], [F2f32, F2f32Rtne, F2f32Rtz, F2f32Ru, F2f32Rd]];

/// A conversion between two sized types, for which [`select`](Self::select) finds the operation.
///
/// ```
/// use nacre_ir_opcodes::{AluOp, AluType, BaseType, Conversion, Rounding};
///
/// let narrow = Conversion::new(AluType::new(BaseType::Float, 32), AluType::new(BaseType::Float, 16));
/// assert_eq!(narrow.with_rounding(Rounding::TowardZero).select(), Ok(AluOp::F2f16Rtz));
/// assert!(narrow.with_saturation(true).select().is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    source: AluType,
    destination: AluType,
    rounding: Rounding,
    saturates: bool,
}

/// No operation performs a conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "no operation converts {} to {} with rounding `{}`{}",
    .0.source, .0.destination, .0.rounding, if .0.saturates { " and saturation" } else { "" }
)]
pub struct ConversionError(Conversion);

impl ConversionError {
    /// The conversion that was asked for.
    pub const fn conversion(self) -> Conversion {
        self.0
    }
}

impl Conversion {
    /// A conversion with unspecified rounding and no saturation.
    pub const fn new(source: AluType, destination: AluType) -> Self {
        Conversion { source, destination, rounding: Rounding::Unspecified, saturates: false }
    }

    /// Sets the rounding mode, which needs a float on one side unless the conversion is a copy.
    #[must_use]
    pub const fn with_rounding(self, rounding: Rounding) -> Self {
        Conversion { rounding, ..self }
    }

    /// Sets whether a number is clamped to the destination, an integer of 8 bits or more.
    #[must_use]
    pub const fn with_saturation(self, saturates: bool) -> Self {
        Conversion { saturates, ..self }
    }

    /// The type converted from.
    pub const fn source(self) -> AluType {
        self.source
    }

    /// The type converted to.
    pub const fn destination(self) -> AluType {
        self.destination
    }

    /// The rounding mode.
    pub const fn rounding(self) -> Rounding {
        self.rounding
    }

    /// Whether the number is clamped to the destination's range.
    pub const fn saturates(self) -> bool {
        self.saturates
    }

    /// The operation that performs the conversion.
    ///
    /// # Errors
    /// If no operation does.
    pub fn select(self) -> Result<AluOp, ConversionError> {
        self.find().ok_or(ConversionError(self))
    }

    /// Every conversion that has an operation, with that operation.
    pub fn all() -> impl Iterator<Item = (Conversion, AluOp)> {
        let types = || {
            [Int, Uint, Float, Bool]
                .into_iter()
                .flat_map(|base| base.sizes().iter().map(move |&bits| AluType::new(base, bits)))
        };
        [false, true]
            .into_iter()
            .flat_map(move |saturates| types().map(move |source| (saturates, source)))
            .flat_map(move |(saturates, source)| {
                types()
                    .map(move |destination| Conversion::new(source, destination).with_saturation(saturates))
            })
            .flat_map(|conversion| {
                Rounding::ALL.iter().map(move |&rounding| conversion.with_rounding(rounding))
            })
            .filter_map(|conversion| Some((conversion, conversion.find()?)))
    }

    /// What `op` does to a source of `bits` bits, if it is a conversion. A back end can treat all
    /// rounding and saturating operations alike through this.
    pub fn of(op: AluOp, bits: u8) -> Option<Conversion> {
        let info = op.info();
        if !info.is_conversion() {
            return None;
        }
        let rounding = Rounding::ALL.iter().find(|mode| op.name().split('_').any(|part| part == mode.name()));
        Some(Conversion {
            source: AluType::new(info.inputs()[0].base(), bits),
            destination: info.output().ty(),
            rounding: rounding.copied().unwrap_or_default(),
            saturates: op.name().ends_with("_sat"),
        })
    }

    fn find(self) -> Option<AluOp> {
        let Conversion { source, destination, rounding, saturates } = self;
        let (from, to) = (source.base(), destination.base());
        let size = to.sizes().iter().position(|&bits| bits == destination.bits())?;
        if !from.sizes().contains(&source.bits()) {
            return None;
        }
        if saturates && (from == Bool || !matches!(to, Int | Uint) || size == 0) {
            return None;
        }
        let (from_unsigned, to_unsigned) = (usize::from(from == Uint), usize::from(to == Uint));
        let same_size = source.bits() == destination.bits();
        Some(match (from, to) {
            (Float, Float) if same_size => Fmov,
            (Float, Float) if source.bits() < destination.bits() => [F2f16, F2f32, F2f64][size],
            (Float, Float) => NARROWED[size][rounding as usize],
            (Int | Uint, Float) => INT_TO_FLOAT[from_unsigned][size][rounding as usize],
            (Float, Int | Uint) if size > 0 => {
                let table = if saturates { &FLOAT_TO_INT_CLAMPED } else { &FLOAT_TO_INT };
                table[to_unsigned][size - 1][match rounding {
                    Rounding::Unspecified | Rounding::TowardZero => 0,
                    Rounding::NearestEven => 1,
                    Rounding::Up => 2,
                    Rounding::Down => 3,
                }]
            }
            _ if source == destination => Imov,
            (Int | Uint, Int | Uint) if same_size && !saturates => Imov,
            _ if rounding != Rounding::Unspecified => return None,
            (Int | Uint, Int | Uint) if saturates => CLAMPED[from_unsigned][to_unsigned][size - 1],
            (Int, Int | Uint) => INT_TO_INT[size],
            (Uint, Int | Uint) => UINT_TO_INT[size],
            (Bool, Int | Uint) => BOOL_TO_INT[size],
            (Float, Int | Uint) => [F2i1, F2u1][to_unsigned],
            (Bool, Float) => [B2f16, B2f32, B2f64][size],
            (Int | Uint, Bool) => [I2b1, I2b32][size],
            (Float, Bool) => [F2b1, F2b32][size],
            (Bool, Bool) => [B2b1, B2b32][size],
        })
    }
}
