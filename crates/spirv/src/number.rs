//! Numeric literals, to and from the text of the assembly language.

use std::fmt::{self, Write};

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FloatFormat {
    exponent: u32,
    fraction: u32,
}

/// The type that gives a literal its width and meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberType {
    Integer { bits: u32, signed: bool },
    Float(FloatFormat),
}

fn low_bits(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

pub(crate) fn strip_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

impl NumberType {
    pub(crate) const WORD: Self = Self::Integer { bits: 32, signed: false };

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Float(format) => 1 + format.exponent + format.fraction,
        }
    }

    pub(crate) fn word_count(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// Fills the rest of a literal's words with its sign or with zeros, as SPIR-V demands.
    pub(crate) fn canonical(self, value: u64) -> u64 {
        match self {
            Self::Integer { bits, signed: true } => {
                sign_extend(value, bits) as u64 & low_bits(bits.next_multiple_of(32))
            }
            _ => value & low_bits(self.bits()),
        }
    }

    /// The literal's words, low one first; `None` if it is malformed or out of range.
    pub(crate) fn parse(self, text: &str) -> Option<u64> {
        let (negative, digits) = split_sign(text);
        if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            return None;
        }
        let (bits, signed) = match self {
            Self::Integer { bits, signed } => (bits, signed),
            Self::Float(format) => {
                return Some(format.parse(digits)? | u64::from(negative) << (self.bits() - 1));
            }
        };
        let (radix, digits) = match strip_hex_prefix(digits) {
            Some(hex) => (16, hex),
            None => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
        let largest = match (signed, negative) {
            (false, true) => return None,
            (true, true) => 1 << (bits - 1),
            // Hexadecimal gives a bit pattern, so it may set the sign.
            (true, false) if radix != 16 => low_bits(bits) >> 1,
            _ => low_bits(bits),
        };
        (magnitude <= largest)
            .then(|| self.canonical(if negative { magnitude.wrapping_neg() } else { magnitude }))
    }

    /// Writes a canonical literal so that it parses to the same bits.
    pub(crate) fn write(self, out: &mut String, value: u64) -> fmt::Result {
        match self {
            Self::Integer { bits, signed: true } => write!(out, "{}", sign_extend(value, bits)),
            Self::Integer { .. } => write!(out, "{value}"),
            Self::Float(format) => {
                let (single, double) = (f32::from_bits(value as u32), f64::from_bits(value));
                match format {
                    FloatFormat::SINGLE if single.is_normal() || single == 0.0 => write!(out, "{single:?}")?,
                    FloatFormat::DOUBLE if double.is_normal() || double == 0.0 => write!(out, "{double:?}")?,
                    _ => return format.write_hex(out, value),
                }
                out.truncate(out.strip_suffix(".0").map_or(out.len(), str::len));
                Ok(())
            }
        }
    }
}

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Self::Integer { signed: true, .. } => "a signed integer",
            Self::Integer { .. } => "an unsigned integer",
            Self::Float(_) => "a float",
        };
        write!(f, "{what} of {} bits", self.bits())
    }
}

impl FloatFormat {
    pub(crate) const HALF: Self = Self { exponent: 5, fraction: 10 };
    pub(crate) const SINGLE: Self = Self { exponent: 8, fraction: 23 };
    pub(crate) const DOUBLE: Self = Self { exponent: 11, fraction: 52 };
    pub(crate) const BFLOAT: Self = Self { exponent: 8, fraction: 7 };
    pub(crate) const E4M3: Self = Self { exponent: 4, fraction: 3 };
    pub(crate) const E5M2: Self = Self { exponent: 5, fraction: 2 };

    fn bias(self) -> i64 {
        (1 << (self.exponent - 1)) - 1
    }

    /// Parses a magnitude. As in `spirv-as`, formats narrower than 32 bits round toward zero.
    fn parse(self, text: &str) -> Option<u64> {
        if let Some(hex) = strip_hex_prefix(text) {
            return self.parse_hex(hex);
        }
        if self == Self::DOUBLE {
            return text.parse::<f64>().ok().filter(|value| value.is_finite()).map(f64::to_bits);
        }
        let single = text.parse::<f32>().ok().filter(|value| value.is_finite())?;
        let (significand, exponent) = Self::SINGLE.split(single.to_bits().into());
        // E4M3 has no infinity, and one NaN.
        let first_special = if self == Self::E4M3 { 0x7f } else { low_bits(self.exponent) << self.fraction };
        self.join(significand, exponent).filter(|bits| *bits < first_special)
    }

    /// The largest exponent is read like any other, which is how infinities and NaNs are written.
    fn parse_hex(self, text: &str) -> Option<u64> {
        let (digits, exponent) = text.split_once(['p', 'P'])?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
        let mut significand = 0_u64;
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u64::from(digit.to_digit(16)?);
            if significand >> 60 == 0 {
                significand = significand << 4 | digit;
            } else {
                exponent += 4;
            }
        }
        self.join(significand, exponent).filter(|_| whole.len() + fraction.len() > 0)
    }

    /// A magnitude as `significand * 2^exponent`.
    fn split(self, bits: u64) -> (u64, i64) {
        let field = (bits >> self.fraction & low_bits(self.exponent)) as i64;
        let significand = bits & low_bits(self.fraction) | u64::from(field != 0) << self.fraction;
        (significand, field.max(1) - self.bias() - i64::from(self.fraction))
    }

    /// The bits of `significand * 2^exponent`, rounded toward zero.
    fn join(self, significand: u64, exponent: i64) -> Option<u64> {
        let Some(top) = significand.checked_ilog2() else { return Some(0) };
        let field = (exponent + i64::from(top) + self.bias()).max(1);
        if field > low_bits(self.exponent) as i64 {
            return None;
        }
        let shifted = match exponent - (field - self.bias() - i64::from(self.fraction)) {
            left @ 0.. => significand << left,
            right => significand.checked_shr(u32::try_from(-right).unwrap_or(u32::MAX)).unwrap_or(0),
        };
        Some(((field as u64 - 1) << self.fraction) + shifted)
    }

    fn write_hex(self, out: &mut String, bits: u64) -> fmt::Result {
        out.push_str(if bits >> (self.exponent + self.fraction) != 0 { "-0x" } else { "0x" });
        let (significand, exponent) = self.split(bits);
        let Some(top) = significand.checked_ilog2() else { return out.write_str("0p+0") };
        let fraction = format!("{:016x}", significand << (63 - top) << 1);
        let fraction = fraction.trim_end_matches('0');
        write!(
            out,
            "1{}{fraction}p{:+}",
            if fraction.is_empty() { "" } else { "." },
            exponent + i64::from(top)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_float_reads_back() {
        for format in [FloatFormat::HALF, FloatFormat::BFLOAT, FloatFormat::E4M3, FloatFormat::E5M2] {
            let number = NumberType::Float(format);
            for bits in 0..=low_bits(number.bits()) {
                let mut text = String::new();
                number.write(&mut text, bits).unwrap();
                assert_eq!(number.parse(&text), Some(bits), "{text}");
            }
        }
    }

    #[test]
    fn known_literals() {
        let [half, single, double] =
            [FloatFormat::HALF, FloatFormat::SINGLE, FloatFormat::DOUBLE].map(NumberType::Float);
        let (short, long) =
            (NumberType::Integer { bits: 16, signed: true }, NumberType::Integer { bits: 64, signed: true });
        for (number, text, bits) in [
            (half, "1.5", Some(0x3e00)),
            (half, "0.3", Some(0x34cc)),
            (half, "65536", None),
            (single, "-0", Some(0x8000_0000)),
            (single, "0x1p+128", Some(0x7f80_0000)),
            (single, "0x1.8p+128", Some(0x7fc0_0000)),
            (single, "0x1p-149", Some(1)),
            (single, "0x.8p1", Some(0x3f80_0000)),
            (single, "0x1p-2000000000", Some(0)),
            (single, "0x1p+129", None),
            (single, "1e39", None),
            (single, "inf", None),
            (double, "0x1.fffffffffffffffffp+1023", Some(f64::MAX.to_bits())),
            (short, "-1", Some(0xffff_ffff)),
            (short, "0x8000", Some(0xffff_8000)),
            (short, "32768", None),
            (long, "-9223372036854775808", Some(1 << 63)),
            (NumberType::WORD, "010", Some(8)),
            (NumberType::WORD, "-1", None),
            (NumberType::WORD, "4294967296", None),
        ] {
            assert_eq!(number.parse(text), bits, "{text}");
        }
    }
}
