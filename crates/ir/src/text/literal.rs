//! Numbers and strings, written so that they read back to the bit.

use std::fmt::{self, Write};

use nacre_ir_opcodes::{float_from_bits, float_to_bits};

use crate::Scalar;

/// How a constant is used, and so how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Float,
    Signed,
    Unsigned,
    /// It is only moved, so it is shown as whatever it looks like.
    Guess,
}

impl Style {
    pub(super) fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 | Scalar::F32 | Scalar::F64 => Self::Float,
            _ if scalar.is_signed() => Self::Signed,
            _ => Self::Unsigned,
        }
    }

    /// The style to show these lanes in.
    pub(super) fn settle(self, lanes: &[u64], bits: u8) -> Self {
        if self != Self::Guess {
            return self;
        }
        let mut telling = lanes.iter().copied().filter(|&lane| lane != 0).peekable();
        if telling.peek().is_some() && telling.clone().all(|lane| looks_like_float(lane, bits)) {
            Self::Float
        } else if bits > 8 && telling.all(|lane| signed(lane, bits).unsigned_abs() < 1 << (bits / 2).min(32))
        {
            Self::Signed
        } else {
            Self::Unsigned
        }
    }
}

fn looks_like_float(lane: u64, bits: u8) -> bool {
    let magnitude = || float_from_bits(lane, bits).abs();
    match bits {
        16 => (0.1..=256.0).contains(&magnitude()),
        32 | 64 => (1e-9..=1e12).contains(&magnitude()) || magnitude().is_infinite(),
        _ => false,
    }
}

pub(super) fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits.clamp(1, 64))
}

fn signed(lane: u64, bits: u8) -> i64 {
    let unused = 64 - bits.clamp(1, 64);
    (lane << unused) as i64 >> unused
}

/// One lane of `bits` bits.
pub(super) struct Lane(pub(super) u64, pub(super) u8, pub(super) Style);

impl fmt::Display for Lane {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(lane, bits, style) = *self;
        match (style, bits) {
            (_, 1) => write!(out, "{}", lane != 0),
            (Style::Float, 16 | 32 | 64) if !float_from_bits(lane, bits).is_nan() => {
                let number = float_from_bits(lane, bits);
                match bits {
                    16 => write!(out, "{:?}", shortest_half(number, lane)),
                    32 => write!(out, "{:?}", number as f32),
                    _ => write!(out, "{number:?}"),
                }
            }
            (Style::Float, _) => write!(out, "{lane:#x}"),
            (Style::Signed, _) if is_decimal(signed(lane, bits).unsigned_abs()) => {
                write!(out, "{}", signed(lane, bits))
            }
            _ if is_decimal(lane) => write!(out, "{lane}"),
            _ => write!(out, "{lane:#x}"),
        }
    }
}

/// Large numbers are mostly masks and hashes, unless they are round.
fn is_decimal(magnitude: u64) -> bool {
    magnitude <= 0x1_0000 || magnitude.is_multiple_of(1000)
}

fn shortest_half(number: f64, lane: u64) -> f64 {
    if number.fract() == 0.0 {
        return number;
    }
    (0..5)
        .filter_map(|digits| format!("{number:.digits$e}").parse().ok())
        .find(|&short| float_to_bits(short, 16) == lane)
        .unwrap_or(number)
}

/// A string in quotes, with nothing in it that could end it, break the line or reorder the display.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        for letter in self.0.chars() {
            match letter {
                '"' | '\\' => write!(out, "\\{letter}")?,
                '\n' => out.write_str("\\n")?,
                '\t' => out.write_str("\\t")?,
                ' '..='~' => out.write_char(letter)?,
                _ => write!(out, "\\u{{{:x}}}", u32::from(letter))?,
            }
        }
        out.write_char('"')
    }
}
