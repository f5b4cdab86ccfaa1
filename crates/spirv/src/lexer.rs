//! The tokens of the assembly language, and errors in text.

use std::ops::Range;

/// A fault in assembly or in a list of words, with its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct TextError {
    line: usize,
    column: usize,
    span: Range<usize>,
    message: String,
}

impl TextError {
    pub(crate) fn new(text: &str, span: Range<usize>, message: String) -> Self {
        let before = &text[..span.start];
        let column = 1 + before.chars().rev().take_while(|each| *each != '\n').count();
        Self { line: 1 + before.matches('\n').count(), column, span, message }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The bytes at fault in the text. After [`decode`](crate::decode()), that is the text
    /// that [`decode_text`](crate::decode_text) gives.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// A word, a quoted string with its quotes, or one of `=(,)`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    pub(crate) start: usize,
}

impl Token<'_> {
    pub(crate) fn span(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The token as it can safely be shown in a message.
    pub(crate) fn quoted(self) -> String {
        let shown: String = self.text.chars().take(48).collect();
        let more = if shown.len() < self.text.len() { "..." } else { "" };
        format!("`{}{more}`", shown.escape_debug().to_string().replace("\\\"", "\""))
    }

    pub(crate) fn is_opcode(self) -> bool {
        matches!(self.text.as_bytes(), [b'O', b'p', b'A'..=b'Z', ..])
    }

    /// The content of a string; `None` if it lacks a quote.
    pub(crate) fn unquote(self) -> Option<String> {
        let mut characters = self.text.strip_prefix('"')?.chars();
        let mut content = String::with_capacity(self.text.len());
        loop {
            match characters.next()? {
                '"' => return Some(content),
                '\\' => content.push(characters.next()?),
                other => content.push(other),
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: crate::text_start(text) }
    }

    fn skip_while(&mut self, skip: impl Fn(u8) -> bool) {
        self.at += self.text.as_bytes()[self.at..].iter().take_while(|byte| skip(**byte)).count();
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let bytes = self.text.as_bytes();
        let first = loop {
            self.skip_while(|byte| byte.is_ascii_whitespace());
            match *bytes.get(self.at)? {
                b';' => self.skip_while(|byte| byte != b'\n'),
                other => break other,
            }
        };
        let start = self.at;
        self.at += 1;
        match first {
            b'=' | b'(' | b',' | b')' => {}
            b'"' => {
                while bytes.get(self.at).is_some_and(|byte| *byte != b'"') {
                    self.at += if bytes[self.at] == b'\\' { 2 } else { 1 };
                }
                self.at = bytes.len().min(self.at + 1);
            }
            _ => self.skip_while(|byte| !byte.is_ascii_whitespace() && !b";=(,)\"".contains(&byte)),
        }
        Some(Token { text: &self.text[start..self.at], start })
    }
}
