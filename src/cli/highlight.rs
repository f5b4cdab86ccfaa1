//! IR text and SPIR-V assembly as tokens, for colour on a terminal and in the viewer.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use nacre::ir::text::{self, Sink, Token};
use nacre::ir::{Function, Module};

use crate::files;

#[derive(Default)]
pub(crate) struct Code {
    text: String,
    /// The kind and the length of each piece of the text, without the line ends.
    pieces: Vec<(Token, u32)>,
    /// For each line, the number of pieces up to its end.
    line_ends: Vec<usize>,
    /// The first line of each function. In IR text, values are numbered afresh there.
    functions: Vec<usize>,
}

impl Sink for Code {
    fn write(&mut self, token: Token, text: &str) -> fmt::Result {
        match self.pieces.last_mut() {
            _ if text == "\n" => self.line_ends.push(self.pieces.len()),
            Some((Token::Plain, length)) if token == Token::Plain && !self.text.ends_with('\n') => {
                *length += text.len() as u32;
            }
            _ => self.pieces.push((token, text.len() as u32)),
        }
        self.text.push_str(text);
        Ok(())
    }

    fn start_function(&mut self, _: Function) {
        self.functions.push(self.line_ends.len());
    }
}

impl Code {
    pub(crate) fn of_module(module: &Module) -> Self {
        let mut code = Self::default();
        _ = text::print(module, &mut code);
        code
    }

    /// The disassembler's output. Ids go by their text, so all have the number 0.
    pub(crate) fn of_assembly(mut text: &str) -> Self {
        let mut code = Self::default();
        while let Some(first) = text.bytes().next() {
            let until = |ends: fn(char) -> bool| text.find(ends).unwrap_or(text.len());
            let word = || until(|letter| matches!(letter, ' ' | '\n'));
            let (token, length) = match first {
                b'\n' => (Token::Plain, 1),
                b' ' => (Token::Plain, until(|letter| letter != ' ')),
                b';' => (Token::Attribute, until(|letter| letter == '\n')),
                b'"' => (Token::String, quoted_length(text)),
                b'%' if text[word()..].starts_with(" =") => (Token::Definition(0), word()),
                b'%' => (Token::Use(0), word()),
                b'0'..=b'9' | b'-' => (Token::Literal, word()),
                _ if text.starts_with("Op") => (Token::Operation, word()),
                _ => (Token::Plain, word()),
            };
            if token == Token::Operation && &text[..length] == "OpFunction" {
                code.functions.push(code.line_ends.len());
            }
            // A string may hold line ends.
            for (index, part) in text[..length].split('\n').enumerate() {
                if index > 0 {
                    _ = code.write(Token::Plain, "\n");
                }
                if !part.is_empty() {
                    _ = code.write(token, part);
                }
            }
            text = &text[length..];
        }
        code
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The first line after the declarations, unless they are all that there is.
    pub(crate) fn first_function(&self) -> Option<usize> {
        self.functions.first().copied()
    }

    pub(crate) fn starts_function(&self, line: usize) -> bool {
        self.functions.binary_search(&line).is_ok()
    }

    /// The pieces of each line.
    pub(crate) fn lines(&self) -> impl Iterator<Item = impl Iterator<Item = (Token, &str)> + Clone> {
        let starts = std::iter::once(&0).chain(&self.line_ends);
        starts.zip(&self.line_ends).zip(self.text.split('\n')).map(|((&start, &end), line)| {
            self.pieces[start..end].iter().scan(line, |rest, &(token, length)| {
                let piece;
                (piece, *rest) = rest.split_at_checked(length as usize)?;
                Some((token, piece))
            })
        })
    }

    /// The text with ANSI colours.
    pub(crate) fn for_terminal(&self) -> String {
        let mut out = String::new();
        for line in self.lines() {
            for (token, piece) in line {
                let style = match token {
                    Token::Definition(_) | Token::Use(_) => AnsiColor::Cyan.on_default(),
                    Token::Symbol | Token::Label => AnsiColor::Yellow.on_default(),
                    Token::Keyword => AnsiColor::Blue.on_default().bold(),
                    Token::Operation => Style::new().bold(),
                    Token::Literal => AnsiColor::Magenta.on_default(),
                    Token::String => AnsiColor::Green.on_default(),
                    Token::Type | Token::Attribute => Style::new().dimmed(),
                    _ => Style::new(),
                };
                _ = write!(out, "{style}{}{style:#}", files::printable(piece));
            }
            out.push('\n');
        }
        out
    }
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
