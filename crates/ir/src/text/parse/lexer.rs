//! Splits the text into tokens, and reads the simplest phrases.

use std::fmt;
use std::ops::Range;

use nacre_spirv::OperandKind;

use crate::text::literal::{read_unsigned, unescape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, name or number.
    Word,
    String,
    /// A name after one of `%@$#^`.
    Symbol(u8),
    Punctuation,
    /// A line's end, or `;`.
    Separator,
    End,
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) start: usize,
}

/// What is wrong, and in which bytes.
pub(super) type Fault = Box<(Range<usize>, String)>;
pub(super) type Parsed<T = ()> = Result<T, Fault>;

impl Lexeme<'_> {
    pub(super) fn span(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    #[cold]
    pub(super) fn fault(self, message: impl fmt::Display) -> Fault {
        Box::new((self.span(), message.to_string()))
    }

    #[cold]
    pub(super) fn expected(self, what: &str) -> Fault {
        self.fault(format_args!("expected {what}, found {self}"))
    }

    /// The contents of a string, or of a symbol in quotes.
    pub(super) fn unquoted(self) -> Parsed<String> {
        let inside = self.text.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
        inside
            .and_then(|(inside, _)| unescape(inside))
            .ok_or_else(|| self.fault("unknown escape in a string"))
    }
}

impl fmt::Display for Lexeme<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 48;
        match self.kind {
            Kind::End => out.write_str("the end of the text"),
            Kind::Separator if self.text == "\n" => out.write_str("the end of the line"),
            Kind::Invalid if self.text.contains('"') => out.write_str("a string that is not closed"),
            _ if self.text.starts_with(|first: char| !first.is_ascii() && first.is_whitespace()) => {
                write!(out, "the unusual space `{}`", self.text.escape_default())
            }
            _ => {
                let safe =
                    |letter: char| if letter.is_control() { char::REPLACEMENT_CHARACTER } else { letter };
                let shown: String = self.text.chars().take(SHOWN).map(safe).collect();
                write!(out, "`{shown}{}`", if self.text.chars().nth(SHOWN).is_some() { "..." } else { "" })
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    source: &'a str,
    pub(super) next: Lexeme<'a>,
    /// Where the last lexeme that was taken ends.
    pub(super) taken: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

fn scan(source: &str, mut start: usize) -> Lexeme<'_> {
    let bytes = source.as_bytes();
    let run = |from: usize, accepts: fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|&&byte| accepts(byte)).count()
    };
    let string_end = |quote: usize| {
        let mut at = quote + 1;
        loop {
            match bytes.get(at..) {
                Some([b'"', ..]) => return Some(at + 1),
                Some([b'\\', b'"' | b'\\', ..]) => at += 2,
                Some([b'\n', ..] | []) | None => return None,
                _ => at += 1,
            }
        }
    };
    let line_end = |from| run(from, |byte| byte != b'\n');
    start = run(start, |byte| matches!(byte, b' ' | b'\t' | b'\r'));
    if bytes[start..].starts_with(b"//") {
        start = line_end(start);
    }
    let (kind, end) = match bytes[start..] {
        [] => (Kind::End, start),
        [b'\n' | b';', ..] => (Kind::Separator, start + 1),
        [b'-', b'>', ..] => (Kind::Punctuation, start + 2),
        [b'"', ..] => {
            string_end(start).map_or_else(|| (Kind::Invalid, line_end(start)), |end| (Kind::String, end))
        }
        [sigil @ (b'@' | b'$' | b'#'), b'"', ..] => match string_end(start + 1) {
            Some(end) => (Kind::Symbol(sigil), run(end, is_word_byte)),
            None => (Kind::Invalid, line_end(start)),
        },
        [sigil @ (b'%' | b'@' | b'$' | b'#' | b'^'), first, ..] if is_word_byte(first) => {
            (Kind::Symbol(sigil), run(start + 1, is_word_byte))
        }
        [first, ..] if is_word_byte(first) || first == b'-' => {
            let end = run(start + 1, is_word_byte);
            let is_number = first.is_ascii_digit() || first == b'-';
            match bytes[end - 1..] {
                [b'e' | b'E', b'-' | b'+', ..] if is_number => (Kind::Word, run(end + 1, is_word_byte)),
                _ => (Kind::Word, end),
            }
        }
        [first, ..] if b"(){}[]<>,:=|".contains(&first) => (Kind::Punctuation, start + 1),
        _ => (Kind::Invalid, source.ceil_char_boundary(start + 1)),
    };
    Lexeme { kind, text: &source[start..end], start }
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        let start = nacre_spirv::text_start(source);
        Self { source, next: scan(source, start), taken: start }
    }

    pub(super) fn take(&mut self) -> Lexeme<'a> {
        self.taken = self.next.span().end;
        std::mem::replace(&mut self.next, scan(self.source, self.taken))
    }

    /// The lexeme after the next.
    pub(super) fn second(&self) -> Lexeme<'a> {
        scan(self.source, self.next.span().end)
    }

    /// Takes the next lexeme if it is this word or punctuation.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.next.text == text;
        if found {
            self.take();
        }
        found
    }

    pub(super) fn eat_kind(&mut self, kind: Kind) -> Option<Lexeme<'a>> {
        (self.next.kind == kind).then(|| self.take())
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) { Ok(()) } else { Err(self.next.expected(&format!("`{text}`"))) }
    }

    pub(super) fn expect_kind(&mut self, kind: Kind, what: &str) -> Parsed<Lexeme<'a>> {
        self.eat_kind(kind).ok_or_else(|| self.next.expected(what))
    }

    pub(super) fn skip_separators(&mut self) {
        while self.eat_kind(Kind::Separator).is_some() {}
    }

    pub(super) fn at_statement_end(&self) -> bool {
        matches!(self.next.kind, Kind::Separator | Kind::End) || self.next.text == "}"
    }

    pub(super) fn end_statement(&mut self) -> Parsed {
        if self.at_statement_end() { Ok(()) } else { Err(self.next.expected("the end of the line")) }
    }

    /// Takes a comma, after which the line may be broken.
    pub(super) fn comma(&mut self) -> bool {
        let found = self.eat(",");
        if found {
            self.skip_separators();
        }
        found
    }

    /// In a list that has been opened: whether another item follows, or else takes `closing`.
    pub(super) fn more(&mut self, first: &mut bool, closing: &str) -> Parsed<bool> {
        self.skip_separators();
        if !std::mem::take(first) && !self.comma() && self.next.text != closing {
            return Err(self.next.expected(&format!("`,` or `{closing}`")));
        }
        Ok(!self.eat(closing))
    }

    /// Reads each item of a list in `opening` and `closing`, if one follows.
    pub(super) fn list(
        &mut self,
        opening: &str,
        closing: &str,
        mut item: impl FnMut(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut first = true;
        if self.eat(opening) {
            while self.more(&mut first, closing)? {
                item(self)?;
            }
        }
        Ok(())
    }

    /// A word that `meaning` knows.
    pub(super) fn named<T>(&mut self, what: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        let word = self.expect_kind(Kind::Word, what)?;
        meaning(word.text).ok_or_else(|| word.expected(what))
    }

    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let at = self.next;
        let number = self.named("a whole number", read_unsigned)?;
        number.try_into().map_err(|_| at.fault(format_args!("{at} is too large")))
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        self.expect_kind(Kind::String, "a string in quotes")?.unquoted()
    }

    pub(super) fn optional_string(&mut self) -> Parsed<Option<Box<str>>> {
        self.eat_kind(Kind::String).map(|string| Ok(string.unquoted()?.into())).transpose()
    }

    /// An enumerant or a mask of SPIR-V's, by name or by number.
    pub(super) fn enumerant(&mut self, kind: OperandKind) -> Parsed<u32> {
        let mut value = 0;
        loop {
            let word = self.take();
            let named = kind.enumerant_named(word.text).map(|enumerant| enumerant.value());
            value |= named.or_else(|| read_unsigned(word.text)?.try_into().ok()).ok_or_else(|| match kind
                .enumerants()
            {
                [] => word.expected("a 32-bit number"),
                _ => word.expected(&format!("one of SPIR-V's `{}` names", kind.name())),
            })?;
            if !self.eat("|") {
                return Ok(value);
            }
        }
    }
}
