//! Reads a module written out as numbers: a bare list, or an array in C, Rust or the like.

use crate::MAGIC;
use crate::lexer::{TextError, Token};
use crate::number::strip_hex_prefix;

/// The words and marks of C-like text, without comments and preprocessor lines.
fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(|each: char| each.is_whitespace() || each == ',' || each == '\\');
            let end = match rest.as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => break,
            };
            rest = rest.split_once(end).map_or("", |(_, after)| after);
        }
        let word = rest.find(|each: char| !each.is_ascii_alphanumeric() && each != '_').unwrap_or(rest.len());
        let start = text.len() - rest.len();
        let (token, after) = rest.split_at(word.max(rest.chars().next()?.len_utf8()));
        rest = after;
        Some(Token { text: token, start })
    })
}

/// A number, which without `0x` is read in the list's own radix.
fn number(token: &str, radix: u32) -> Option<u32> {
    let digits = token.strip_suffix("u32").or(token.strip_suffix("u8")).unwrap_or(token);
    let digits = digits.trim_end_matches(['u', 'U', 'l', 'L', '_']);
    match strip_hex_prefix(digits).or(digits.strip_prefix('x')) {
        Some(hex) => u32::from_str_radix(&hex.replace('_', ""), 16).ok(),
        None => u32::from_str_radix(digits, radix).ok(),
    }
}

/// The bytes of the list that starts with the magic number, if there is one.
pub(crate) fn parse(text: &str) -> Result<Option<Vec<u8>>, TextError> {
    let mut rest = tokens(text);
    let mut opens = true;
    // The list starts the text or follows a bracket; its first numbers give its unit and radix.
    let (unit, radix) = loop {
        let starts = |&(unit, radix): &(usize, u32)| {
            let mut values = rest.clone().take(4 / unit).map(|token| number(token.text, radix));
            let first = values.try_fold(0, |word: u64, value| Some(word << (8 * unit) | u64::from(value?)));
            first.is_some_and(|first| first == MAGIC.into() || first == MAGIC.swap_bytes().into())
        };
        if let Some(form) = [(4, 10), (4, 16), (1, 10), (1, 16)].into_iter().filter(|_| opens).find(starts) {
            break form;
        }
        let Some(token) = rest.next() else { return Ok(None) };
        opens = matches!(token.text, "{" | "[" | "(");
    };
    let mut bytes = Vec::new();
    for token in rest.take_while(|token| !matches!(token.text, "}" | "]" | ")" | ";")) {
        let Some(value) = number(token.text, radix).filter(|value| unit == 4 || *value < 256) else {
            let message = format!("expected a number of {} bits, found {}", 8 * unit, token.quoted());
            return Err(TextError::new(text, token.span(), message));
        };
        bytes.extend_from_slice(&value.to_le_bytes()[..unit]);
    }
    Ok(Some(bytes))
}
