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

/// A whole number with no sign, in decimal or after `0x`.
pub(super) fn read_unsigned(word: &str) -> Option<u64> {
    word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

/// Whether a word is meant as a lane.
pub(super) fn is_lane(word: &str) -> bool {
    matches!(word, "true" | "false" | "inf" | "nan")
        || word.starts_with(|first: char| first.is_ascii_digit() || first == '-')
}

/// The bits of a lane. Hexadecimal always gives bits; a decimal integer is a float where one is used.
pub(super) fn read_lane(word: &str, bits: u8, style: Style) -> Option<u64> {
    let (negative, digits) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
    let is_integer = digits.bytes().all(|byte| byte.is_ascii_digit());
    if digits.starts_with("0x") || (is_integer && style != Style::Float) {
        let magnitude = read_unsigned(digits)?;
        let largest = if negative { mask(bits) / 2 + 1 } else { mask(bits) };
        let lane = if negative { magnitude.wrapping_neg() & mask(bits) } else { magnitude };
        return (magnitude <= largest).then_some(lane);
    }
    let lane = match (word, bits) {
        ("true", _) => return Some(mask(bits)),
        ("false", _) => return Some(0),
        ("nan", 16 | 32 | 64) => return Some(float_to_bits(f64::NAN, bits)),
        (_, 16) => float_to_bits(word.parse().ok()?, 16),
        (_, 32) => word.parse::<f32>().ok()?.to_bits().into(),
        (_, 64) => word.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    (digits == "inf" || float_from_bits(lane, bits).is_finite()).then_some(lane)
}

/// The string that [`Quoted`] wrote as `inside`, between its quotes.
pub(super) fn unescape(inside: &str) -> Option<String> {
    let (mut text, mut rest) = (String::with_capacity(inside.len()), inside);
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let (letter, after) = match escape.split_at_checked(1)? {
            ("\"", after) => ('"', after),
            ("\\", after) => ('\\', after),
            ("n", after) => ('\n', after),
            ("t", after) => ('\t', after),
            ("u", after) => {
                let (digits, after) = after.strip_prefix('{')?.split_once('}')?;
                (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after)
            }
            _ => return None,
        };
        text.push(letter);
        rest = after;
    }
    Some(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads_back(lane: u64, bits: u8) {
        for style in [Style::Float, Style::Signed, Style::Unsigned, Style::Guess] {
            let word = Lane(lane, bits, style.settle(&[lane], bits)).to_string();
            assert_eq!(read_lane(&word, bits, style), Some(lane), "{word} at {bits} bits as {style:?}");
        }
    }

    #[test]
    fn every_narrow_lane_reads_back() {
        for bits in [1, 8, 16] {
            (0..=mask(bits)).for_each(|lane| reads_back(lane, bits));
        }
    }

    #[test]
    fn wide_lanes_read_back() {
        for bits in [32, 64] {
            let edges = (0..bits).flat_map(|shift| [1 << shift, (1 << shift) - 1, u64::MAX << shift]);
            let spread = (0..5000u64).map(|step| step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            edges.chain(spread).for_each(|lane| reads_back(lane & mask(bits), bits));
        }
    }

    #[test]
    fn a_number_that_does_not_fit_is_refused() {
        for (word, bits) in [("256", 8), ("-129", 8), ("0x10000", 16), ("1e5", 16), ("1e39", 32), ("1.0", 8)]
        {
            assert_eq!(read_lane(word, bits, Style::Guess), None, "{word}");
        }
    }
}
