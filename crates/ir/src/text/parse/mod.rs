//! The parser.
//!
//! It goes over the text three times: for the symbols of variables and functions, which may be
//! used before they are declared; for all declarations; and for the code.

mod code;
mod debug;
mod declarations;
mod instruction;
mod lexer;
mod operand;
mod types;

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use hashbrown::HashMap;
use nacre_spirv::text_start;

use self::lexer::{Kind, Lexeme, Lexer, Parsed};
use crate::{Constant, Function, Module, Registry, Text, Type, ValidationError, Variable};

/// Why a text is not a valid module, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    message: String,
    span: Range<usize>,
    line: usize,
    column: usize,
}

impl ParseError {
    fn new(source: &str, (span, message): (Range<usize>, String)) -> Self {
        let before = &source[text_start(&source[..span.start])..span.start];
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        Self { message, span, line: before.matches('\n').count() + 1, column }
    }

    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The bytes of the text that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column, counted in characters from 1.
    pub fn column(&self) -> usize {
        self.column
    }
}

/// Whether `bytes` are meant as IR text: the first word, after any comments, is `nacre`.
pub fn is_text(bytes: impl AsRef<[u8]>) -> bool {
    let bytes = bytes.as_ref();
    let mut rest = bytes[text_start(bytes)..].trim_ascii_start();
    while rest.starts_with(b"//") {
        let line_end = rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
        rest = rest[line_end..].trim_ascii_start();
    }
    rest.strip_prefix(b"nacre").is_some_and(|after| after.first().is_none_or(u8::is_ascii_whitespace))
}

/// Reads a module, and validates it. See [the module's example](super).
///
/// # Errors
/// The first place where the text is malformed, or the IR invalid.
pub fn parse(source: &str) -> Result<Module, ParseError> {
    read(source, None).map_err(|fault| ParseError::new(source, *fault))
}

/// Reads a module that may use a driver's own operations, and validates it.
///
/// # Errors
/// The first place where the text is malformed, or the IR invalid.
pub fn parse_with(source: &str, registry: Arc<Registry>) -> Result<Module, ParseError> {
    read(source, Some(registry)).map_err(|fault| ParseError::new(source, *fault))
}

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(source: &str) -> Result<Self, ParseError> {
        parse(source)
    }
}

fn read(source: &str, registry: Option<Arc<Registry>>) -> Parsed<Module> {
    let mut lexer = Lexer::new(source);
    let mut module = declarations::header(&mut lexer)?;
    if let Some(registry) = registry {
        module.globals_mut().set_registry(registry);
    }
    let mut parser = Parser { lexer, symbols: Symbols::default(), places: Places::default() };
    parser.reserve_symbols(&mut module)?;
    for pending in parser.declarations(&mut module)? {
        let (globals, functions) = module.parts_mut();
        let function = pending.function;
        functions[function].body = Some(code::body(&mut parser, globals, functions, pending)?);
    }
    match module.validate() {
        Ok(()) => Ok(module),
        Err(error) => Err(Box::new((parser.places.of(&error), error.message().to_owned()))),
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    symbols: Symbols<'a>,
    places: Places,
}

#[derive(Default)]
struct Symbols<'a> {
    types: HashMap<&'a str, Type>,
    constants: HashMap<&'a str, Constant>,
    strings: HashMap<&'a str, Text>,
    variables: HashMap<&'a str, Variable>,
    functions: HashMap<&'a str, Function>,
    members: HashMap<(Type, &'a str), u32>,
    /// Every string so far, so that each is stored once.
    texts: HashMap<String, Text>,
    /// For each variable that is declared in a body, where the text goes on after it.
    local_declarations: HashMap<usize, Lexer<'a>>,
}

fn look_up<T: Copy>(table: &HashMap<&str, T>, symbol: Lexeme<'_>, what: &str) -> Parsed<T> {
    table.get(symbol.text).copied().ok_or_else(|| symbol.fault(format_args!("there is no {what} {symbol}")))
}

fn define<'a, T>(table: &mut HashMap<&'a str, T>, symbol: Lexeme<'a>, meaning: T) -> Parsed {
    match table.insert(symbol.text, meaning) {
        None => Ok(()),
        Some(_) => Err(symbol.fault(format_args!("{symbol} is defined twice"))),
    }
}

/// Where each of some things stands in the text, by its index.
#[derive(Default)]
struct Spans(Vec<Range<usize>>);

impl Spans {
    /// Gives `span` to those below `bound` that have none yet.
    fn fill(&mut self, bound: usize, span: Range<usize>) {
        self.0.resize(bound.max(self.0.len()), span);
    }

    fn get(&self, index: usize) -> Option<Range<usize>> {
        self.0.get(index).cloned()
    }
}

/// Where to point when the validator finds a fault.
#[derive(Default)]
struct Places {
    types: Spans,
    constants: Spans,
    variables: Spans,
    functions: Spans,
    entry_points: Spans,
    /// For each function, its values and the ends of its blocks.
    bodies: HashMap<Function, (Spans, Spans)>,
}

impl Places {
    fn of(&self, error: &ValidationError) -> Range<usize> {
        let body = error.function().and_then(|function| self.bodies.get(&function));
        let in_code = body.and_then(|(values, blocks)| match error.instruction() {
            Some(value) => values.get(value.index()),
            None => blocks.get(error.block()?.index()),
        });
        let (kind, index) = error.item();
        let declarations = match kind {
            "type" => &self.types,
            "constant" => &self.constants,
            "variable" => &self.variables,
            "function" => &self.functions,
            _ => &self.entry_points,
        };
        in_code.or_else(|| declarations.get(index)).unwrap_or(0..0)
    }
}

/// The name in the source that a symbol stands for: none for `@0`, and `x` for `@x.1`.
fn source_name(symbol: Lexeme<'_>) -> Parsed<Option<Box<str>>> {
    let name = &symbol.text[1..];
    Ok(match name.as_bytes()[0] {
        b'"' => Some(symbol.unquoted()?.into()),
        b'0'..=b'9' => None,
        _ => name.split('.').next().map(Into::into),
    })
}

impl<'a> Parser<'a> {
    /// A symbol that is being declared, with the name that it holds or that follows it.
    fn declared(&mut self, sigil: u8) -> Parsed<(Lexeme<'a>, Option<Box<str>>)> {
        let Some(symbol) = self.lexer.eat_kind(Kind::Symbol(sigil)) else {
            return Err(self
                .lexer
                .next
                .expected(&format!("a name that starts with `{}`", char::from(sigil))));
        };
        Ok((symbol, self.lexer.optional_string()?.or(source_name(symbol)?)))
    }
}
