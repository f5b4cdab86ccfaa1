//! `printf`, as OpenCL and Vulkan's debug printf have it: C's, with `%v4f` for vectors.

use nacre_ir::{Scalar, Text, ValueType};
use nacre_ir_opcodes::float_from_bits;

use crate::Interpreter;
use crate::datum::{Datum, mask, sign_extend};
use crate::error::{Result, fail};
use crate::machine::Machine;
use crate::memory::Pointer;

/// The greatest width or precision.
const FIELD_LIMIT: usize = 4096;
/// The most bytes of one message.
const MESSAGE_LIMIT: usize = 1 << 26;

/// What follows a `%`.
struct Specifier<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// The bit size that a length modifier cuts an integer to.
    bits: u8,
    conversion: char,
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|letter| !wanted(letter)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn number(rest: &mut &str) -> usize {
    let digits = take(rest, |letter| letter.is_ascii_digit());
    digits.bytes().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(FIELD_LIMIT))
}

impl<'a> Specifier<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        let flags = take(rest, |letter| "-+ #0".contains(letter));
        let width = number(rest);
        let precision = (!take(rest, |letter| letter == '.').is_empty()).then(|| number(rest));
        // The argument itself says how many lanes it has.
        take(rest, |letter| letter == 'v' || letter.is_ascii_digit());
        let bits = match take(rest, |letter| matches!(letter, 'h' | 'l')) {
            "hh" => 8,
            "h" => 16,
            _ => 64,
        };
        let conversion = rest.chars().next()?;
        *rest = &rest[conversion.len_utf8()..];
        Some(Self { flags, width, precision, bits, conversion })
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.flags.contains('+'), self.flags.contains(' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn pad(&self, prefix: &str, digits: &str, zeroes: bool) -> String {
        let width = self.width;
        let text = if self.flags.contains('-') {
            format!("{:<width$}", [prefix, digits].concat())
        } else if zeroes && self.flags.contains('0') {
            format!("{prefix}{digits:0>0$}", width.saturating_sub(prefix.len()))
        } else {
            format!("{:>width$}", [prefix, digits].concat())
        };
        if self.conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn integer(&self, lane: u64, bits: u8) -> String {
        let bits = bits.min(self.bits);
        let (signed, unsigned) = (sign_extend(lane, bits), lane & mask(bits));
        let marked = |mark| if self.flags.contains('#') && unsigned != 0 { mark } else { "" };
        let (prefix, digits) = match self.conversion {
            'd' | 'i' if bits > 1 => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            'o' => (marked("0"), format!("{unsigned:o}")),
            'x' | 'X' => (marked("0x"), format!("{unsigned:x}")),
            'p' => ("0x", format!("{unsigned:x}")),
            'c' => return self.pad("", &char::from(lane as u8).to_string(), false),
            _ => ("", unsigned.to_string()),
        };
        self.pad(prefix, &format!("{digits:0>0$}", self.precision.unwrap_or(0)), self.precision.is_none())
    }

    fn float(&self, number: f64) -> String {
        let (sign, magnitude) = (self.sign(number.is_sign_negative()), number.abs());
        if !number.is_finite() {
            return self.pad(sign, if number.is_nan() { "nan" } else { "inf" }, false);
        }
        let scientific = |places: usize| {
            let text = format!("{magnitude:.places$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i64>().unwrap_or(0))
        };
        let trimmed = |digits: String| match digits.contains('.') && !self.flags.contains('#') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits,
        };
        let places = self.precision.unwrap_or(6);
        let digits = match self.conversion.to_ascii_lowercase() {
            'f' => format!("{magnitude:.places$}"),
            'e' => {
                let (digits, exponent) = scientific(places);
                format!("{digits}e{exponent:+03}")
            }
            'g' => match scientific(places.max(1) - 1) {
                (_, exponent) if (-4..places.max(1) as i64).contains(&exponent) => {
                    trimmed(format!("{magnitude:.0$}", (places.max(1) as i64 - 1 - exponent) as usize))
                }
                (digits, exponent) => format!("{}e{exponent:+03}", trimmed(digits)),
            },
            _ => {
                let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & mask(52));
                let exponent = if magnitude == 0.0 { 0 } else { biased.max(1) as i64 - 1023 };
                let digits = trimmed(format!("{}.{fraction:013x}", biased.min(1)));
                return self.pad(&format!("{sign}0x"), &format!("{digits}p{exponent:+}"), true);
            }
        };
        self.pad(sign, &digits, true)
    }
}

impl Machine<'_> {
    /// The text up to a zero byte.
    pub(crate) fn string(&mut self, who: usize, pointer: Pointer) -> Result<String> {
        let mut bytes = Vec::new();
        while let (byte @ 1.., _) = self.memory.read(who, pointer.plus(bytes.len() as u64), 1)? {
            self.spend(1)?;
            bytes.push(byte as u8);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Prints `arguments`, whose scalar types the words of `scalars` name.
    pub(crate) fn print(
        &mut self,
        who: usize,
        format: &str,
        arguments: &[Datum],
        types: &[ValueType],
        scalars: Text,
    ) -> Result {
        let mut scalars = self.module.globals()[scalars].split_whitespace().map(Scalar::from_name);
        let described = arguments.iter().zip(types).map(|(datum, ty)| Argument {
            scalar: scalars.next().flatten(),
            bits: if ty.is_number() { ty.bits() } else { 64 },
            lanes: &datum.lanes[..ty.lanes().max(1).into()],
        });
        let is_kernel = self.types.is_physical();
        let mut string = |index: usize, lane| {
            self.string(
                who,
                if types[index].is_number() { Pointer::at(lane) } else { (&arguments[index]).into() },
            )
        };
        let text = render(format, described, is_kernel, &mut string)?;
        self.spend(text.len() as u64)?;
        self.outcome.printed += &text;
        Ok(())
    }
}

impl Interpreter<'_> {
    /// The text of a debug message, given its format and the type and lanes of each argument. A driver calls
    /// this on what it has read from a printf buffer.
    ///
    /// # Errors
    /// If the format is faulty, or does not fit the arguments.
    pub fn format_message(format: &str, arguments: &[(Scalar, Vec<u64>)]) -> Result<String> {
        let described = arguments.iter().map(|(scalar, lanes)| Argument {
            scalar: Some(*scalar),
            bits: scalar.bits(),
            lanes,
        });
        render(format, described, false, &mut |_, _| {
            fail!(Undefined, "a debug message cannot print a string")
        })
    }
}

struct Argument<'a> {
    scalar: Option<Scalar>,
    bits: u8,
    lanes: &'a [u64],
}

/// `string` reads the text that a lane of the argument of some index points to.
fn render<'a>(
    format: &str,
    arguments: impl Iterator<Item = Argument<'a>>,
    is_kernel: bool,
    string: &mut dyn FnMut(usize, u64) -> Result<String>,
) -> Result<String> {
    let (mut arguments, mut rest, mut text) = (arguments.enumerate(), format, String::new());
    while let Some((literal, after)) = rest.split_once('%') {
        text += literal;
        rest = after;
        let Some(specifier) = Specifier::parse(&mut rest) else { fail!(Undefined, "a format ends in `%`") };
        if specifier.conversion == '%' {
            text.push('%');
            continue;
        }
        let Some((position, Argument { scalar, bits, lanes })) = arguments.next() else {
            fail!(Undefined, "the format needs more arguments")
        };
        // Vulkan spells a 64-bit integer `%ul`.
        if specifier.conversion == 'u' && bits == 64 && !is_kernel {
            rest = rest.strip_prefix('l').unwrap_or(rest);
        }
        for (index, &lane) in lanes.iter().enumerate() {
            if index > 0 {
                text += if is_kernel { "," } else { ", " };
            }
            text += &match specifier.conversion.to_ascii_lowercase() {
                's' => {
                    let shown: String = string(position, lane)?
                        .chars()
                        .take(specifier.precision.unwrap_or(usize::MAX))
                        .collect();
                    specifier.pad("", &shown, false)
                }
                'a' | 'e' | 'f' | 'g' => specifier.float(match scalar {
                    Some(Scalar::BFloat16) => float_from_bits(lane << 16, 32),
                    _ if bits >= 16 => float_from_bits(lane, bits),
                    _ => fail!(Undefined, "the format asks for a float, but the argument has {bits} bits"),
                }),
                'c' | 'd' | 'i' | 'o' | 'p' | 'u' | 'x' => specifier.integer(lane, bits),
                other => fail!(Undefined, "the format has the unknown conversion {other:?}"),
            };
        }
        if text.len() > MESSAGE_LIMIT {
            fail!(Limit, "a message has more than {MESSAGE_LIMIT} bytes");
        }
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::Specifier;

    fn parse(mut text: &str) -> Specifier<'_> {
        Specifier::parse(&mut text).unwrap()
    }

    #[test]
    fn integers_print_as_in_c() {
        let minus_five = u64::from(-5i32 as u32);
        let cases = [
            ("d", minus_five, "-5"),
            ("05d", minus_five, "-0005"),
            ("+.3i", 7, "+007"),
            ("u", minus_five, "4294967291"),
            ("hhu", minus_five, "251"),
            ("#06X", 0xab, "0X00AB"),
            ("-4o", 8, "10  "),
            ("3c", 65, "  A"),
        ];
        for (specifier, lane, expected) in cases {
            assert_eq!(parse(specifier).integer(lane, 32), expected, "%{specifier}");
        }
    }

    #[test]
    fn floats_print_as_in_c() {
        let cases = [
            ("f", 1.5, "1.500000"),
            ("08.2f", -3.14659, "-0003.15"),
            ("e", 1234.5, "1.234500e+03"),
            ("g", 0.0001, "0.0001"),
            ("g", 0.00001, "1e-05"),
            ("G", 1234567.0, "1.23457E+06"),
            ("g", 100.0, "100"),
            ("a", 0.75, "0x1.8p-1"),
            ("05F", f64::INFINITY, "  INF"),
            (".1v4hlf", 2.0, "2.0"),
        ];
        for (specifier, number, expected) in cases {
            assert_eq!(parse(specifier).float(number), expected, "%{specifier}");
        }
    }
}
