//! Splits IR text and SPIR-V assembly into tokens, for colour on a terminal and in the viewer.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `%7`
    Value,
    /// `@main`
    Global,
    /// The first word of an instruction or a declaration.
    Operation,
    Number,
    Quoted,
    Comment,
    Other,
}

/// The tokens of one line, which together are all of it.
pub(crate) fn tokens(line: &str) -> impl Iterator<Item = (Kind, &str)> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut rest = line;
    // An instruction with a result names its operation after the equals sign.
    let mut expects_operation = true;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let run = |belongs: &dyn Fn(char) -> bool| {
            let start = first.len_utf8();
            rest[start..].find(|letter| !belongs(letter)).map_or(rest.len(), |length| start + length)
        };
        let (kind, length) = match first {
            '%' => (Kind::Value, run(&is_word)),
            '@' => (Kind::Global, run(&is_word)),
            '"' => (Kind::Quoted, quoted_length(rest)),
            ';' => (Kind::Comment, rest.len()),
            '/' if rest.starts_with("//") => (Kind::Comment, rest.len()),
            '0'..='9' => (Kind::Number, run(&|letter| is_word(letter) || letter == '.')),
            _ if is_word(first) && expects_operation => (Kind::Operation, run(&is_word)),
            _ if is_word(first) => (Kind::Other, run(&is_word)),
            ' ' => (Kind::Other, run(&|letter| letter == ' ')),
            _ => (Kind::Other, first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        let before = &line[..line.len() - rest.len()];
        expects_operation = match first {
            ' ' | '}' => expects_operation,
            '=' => before.trim_start().starts_with('%') && before.find('=') == Some(before.len() - 1),
            _ => false,
        };
        Some((kind, token))
    })
}

fn quoted_length(text: &str) -> usize {
    let mut escaped = true;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes().position(closes).map_or(text.len(), |quote| quote + 1)
}

/// The text with ANSI colours.
pub(crate) fn for_terminal(text: &str) -> String {
    let mut out = String::new();
    for line in text.lines() {
        for (kind, token) in tokens(line) {
            let style = match kind {
                Kind::Value => AnsiColor::Cyan.on_default(),
                Kind::Global => AnsiColor::Yellow.on_default(),
                Kind::Operation => Style::new().bold(),
                Kind::Number => AnsiColor::Magenta.on_default(),
                Kind::Quoted => AnsiColor::Green.on_default(),
                Kind::Comment => Style::new().dimmed(),
                Kind::Other => Style::new(),
            };
            _ = write!(out, "{style}{}{style:#}", files::printable(token));
        }
        out.push('\n');
    }
    out
}
