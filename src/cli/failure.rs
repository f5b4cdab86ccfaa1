//! Errors and warnings as the user sees them.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use nacre::Error;
use nacre::spirv::{self, DecodeError, DisassembleOptions, HEADER_WORDS, Op, Reader};

use crate::files;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// Why the command stops, or gives up on one file.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The input is refused, or the output cannot be written. The report is ready to print.
    Refused(String),
    /// The call is wrong. The report is ready to print.
    Usage(String),
    /// Whoever read the output has seen enough.
    ClosedPipe,
}

/// The most characters of a line that an error shows.
const WIDTH: usize = 160;

fn render(group: Group<'_>) -> String {
    Renderer::styled().term_width(WIDTH).render(&[group]) + "\n"
}

fn titled(level: Level<'static>, message: impl Display) -> Group<'static> {
    Group::with_title(level.primary_title(message.to_string()))
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub(crate) fn say(text: &str) {
    _ = anstream::stderr().lock().write_all(text.as_bytes());
}

pub(crate) fn warning(message: impl Display) -> String {
    render(titled(Level::WARNING, message))
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Refused(render(titled(Level::ERROR, message)))
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage(render(titled(Level::ERROR, message)))
    }

    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::new(format_args!("{}: {message}", files::name(path)))
    }

    pub(crate) fn of_writing(destination: impl Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::new(format_args!("cannot write {destination}: {error}")),
        }
    }

    /// An error that shows the bytes `span` of the file's text.
    pub(crate) fn in_text(path: &Path, message: impl Display, text: &str, span: Range<usize>) -> Self {
        // Only the line itself is handed on, since the text may be huge.
        let at = text.floor_char_boundary(span.start);
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let end = text[at..].find('\n').map_or(text.len(), |newline| at + newline);
        let end = text.floor_char_boundary(end.min(at + 4 * WIDTH));
        let marked = at - start..text.floor_char_boundary(span.end.clamp(at, end)) - start;
        let snippet = Snippet::source(&text[start..end])
            .path(files::name(path))
            .line_start(1 + text[..start].matches('\n').count())
            .annotation(AnnotationKind::Primary.span(marked));
        Self::Refused(render(titled(Level::ERROR, message).element(snippet)))
    }

    /// An error that shows the instruction at word `offset`, as written if the file is assembly.
    pub(crate) fn at_word(path: &Path, message: impl Display, bytes: &[u8], offset: usize) -> Self {
        if let Some(text) = spirv::decode_text(bytes).filter(|text| spirv::is_assembly(text))
            && let Some(span) = spirv::locate(&text, offset)
        {
            return Self::in_text(path, message, &text, span);
        }
        let instruction = spirv::decode(bytes).ok().and_then(|words| disassemble_one(&words, offset));
        let shown = instruction.map(|line| Level::NOTE.with_name("instruction").message(line));
        Self::Refused(render(
            titled(Level::ERROR, format_args!("{}: {message}", files::name(path))).elements(shown),
        ))
    }

    /// An error of the library about the file that holds `bytes`, with the place where it has one.
    pub(crate) fn of(path: &Path, bytes: &[u8], error: &Error) -> Self {
        let in_text = |message, span| {
            Self::in_text(path, message, &spirv::decode_text(bytes).unwrap_or_default(), span)
        };
        match error {
            Error::Decode(DecodeError::Text(error)) => in_text(error.message(), error.span()),
            Error::Text(error) => in_text(error.message(), error.span()),
            Error::Frontend(cause) if let Some(offset) = cause.offset() => {
                Self::at_word(path, error, bytes, offset)
            }
            _ => Self::in_file(path, error),
        }
    }

    pub(crate) fn report(&self) -> &str {
        match self {
            Self::Refused(report) | Self::Usage(report) => report,
            Self::ClosedPipe => "",
        }
    }

    pub(crate) fn exit(&self) -> ExitCode {
        say(self.report());
        ExitCode::from(match self {
            Self::ClosedPipe => 0,
            Self::Refused(_) => 1,
            Self::Usage(_) => 2,
        })
    }
}

/// The instruction at `offset`, disassembled with only the declarations that its literals need.
fn disassemble_one(words: &[u32], offset: usize) -> Option<String> {
    let mut excerpt = words.get(..HEADER_WORDS)?.to_vec();
    let mut options = DisassembleOptions::default();
    (options.raw_ids, options.no_indent, options.allow_unknown) = (true, true, true);
    for instruction in Reader::new(words).ok()? {
        let instruction = instruction.ok()?;
        if instruction.offset() == offset {
            let before = spirv::disassemble_with(&excerpt, &options).ok()?.len();
            excerpt.extend(instruction.words());
            let text = spirv::disassemble_with(&excerpt, &options).ok()?;
            let line = text.get(before..)?.trim_end();
            let shown = &line[..line.floor_char_boundary(WIDTH)];
            return Some(files::printable(shown) + if shown.len() < line.len() { " ..." } else { "" });
        }
        if matches!(instruction.op(), Op::ExtInstImport | Op::TypeInt | Op::TypeFloat) {
            excerpt.extend(instruction.words());
        }
    }
    None
}
