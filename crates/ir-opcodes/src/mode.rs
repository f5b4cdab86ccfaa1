//! Rounding and denormal modes.

use std::fmt;

/// How an inexact result is rounded. It displays as `undef`, `rtne`, `rtz`, `ru` or `rd`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The target's choice. The evaluator rounds to nearest even.
    #[default]
    Unspecified,
    /// To the nearest value, ties to even.
    NearestEven,
    /// Toward zero.
    TowardZero,
    /// Toward positive infinity. SPIR-V has it for conversions only.
    Up,
    /// Toward negative infinity. SPIR-V has it for conversions only.
    Down,
}

impl Rounding {
    /// Every mode.
    pub const ALL: &'static [Rounding] =
        &[Rounding::Unspecified, Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];

    /// The name that it displays as.
    pub const fn name(self) -> &'static str {
        match self {
            Rounding::Unspecified => "undef",
            Rounding::NearestEven => "rtne",
            Rounding::TowardZero => "rtz",
            Rounding::Up => "ru",
            Rounding::Down => "rd",
        }
    }

    /// Whether the evaluator rounds to nearest in this mode.
    pub const fn is_nearest(self) -> bool {
        matches!(self, Rounding::Unspecified | Rounding::NearestEven)
    }
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What becomes of floats below the normal range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Denormals {
    /// The target's choice. The evaluator preserves them.
    #[default]
    Unspecified,
    /// They are kept.
    Preserve,
    /// As inputs and as results they are zeros of the same sign.
    Flush,
}

/// A shader's rounding and denormal mode for each of 16, 32 and 64 bits.
///
/// ```
/// use nacre_ir_opcodes::{FloatMode, Rounding};
///
/// let mode = FloatMode::default().with_rounding(16, Rounding::TowardZero);
/// assert_eq!(mode.rounding(16), Rounding::TowardZero);
/// assert_eq!(mode.rounding(32), Rounding::Unspecified);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    rounding: [Rounding; 3],
    denormals: [Denormals; 3],
}

const fn slot(bits: u8) -> Option<usize> {
    match bits {
        16 => Some(0),
        32 => Some(1),
        64 => Some(2),
        _ => None,
    }
}

impl FloatMode {
    /// The rounding mode of a width; unspecified for a width that has no floats.
    #[inline]
    pub fn rounding(self, bits: u8) -> Rounding {
        slot(bits).map_or(Rounding::Unspecified, |slot| self.rounding[slot])
    }

    /// The denormal mode of a width; unspecified for a width that has no floats.
    #[inline]
    pub fn denormals(self, bits: u8) -> Denormals {
        slot(bits).map_or(Denormals::Unspecified, |slot| self.denormals[slot])
    }

    /// Sets the rounding mode of a width. A width that has no floats changes nothing.
    #[must_use]
    pub const fn with_rounding(mut self, bits: u8, rounding: Rounding) -> Self {
        if let Some(slot) = slot(bits) {
            self.rounding[slot] = rounding;
        }
        self
    }

    /// Sets the denormal mode of a width. A width that has no floats changes nothing.
    #[must_use]
    pub const fn with_denormals(mut self, bits: u8, denormals: Denormals) -> Self {
        if let Some(slot) = slot(bits) {
            self.denormals[slot] = denormals;
        }
        self
    }
}
