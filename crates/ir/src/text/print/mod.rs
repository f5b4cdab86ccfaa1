//! The printer. It shows invalid IR too, as well as it can, and never panics on it.

mod code;
mod globals;
mod instruction;
mod names;

use std::fmt::{self, Display, Write};

use self::names::Names;
use crate::{Block, Function, Module, Shader, Type, Value, ValueType};

/// What a piece of text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Token {
    /// Punctuation, spaces and line ends.
    Plain,
    /// A word of the syntax, such as `fn` or `loop`.
    Keyword,
    /// The name of an operation.
    Operation,
    /// A type, or a part of one.
    Type,
    /// A number, `undef` or `null`.
    Literal,
    /// A string in quotes.
    String,
    /// The symbol of a variable, function or constant, or the name of a member.
    Symbol,
    /// The label of a construct, or the name of an edge.
    Label,
    /// An attribute, flag, decoration or enumerant.
    Attribute,
    /// Where the value of this number is defined. Each function counts from 0.
    Definition(u32),
    /// A use of the value of this number.
    Use(u32),
}

/// Takes the text piece by piece, to colour it or to link it to the IR.
pub trait Sink {
    /// Takes the next piece. A line ends with a [`Token::Plain`] piece that is just `"\n"`.
    ///
    /// # Errors
    /// An error ends the printing.
    fn write(&mut self, token: Token, text: &str) -> fmt::Result;

    /// Says that the text of `function` starts here.
    fn start_function(&mut self, _function: Function) {}

    /// Says that the line of an instruction of the current function starts here.
    fn start_instruction(&mut self, _value: Value) {}

    /// Says that what ends a block of the current function, if anything is written, starts here.
    fn start_terminator(&mut self, _block: Block) {}
}

struct Plain<W>(W);

impl<W: Write> Sink for Plain<W> {
    fn write(&mut self, _: Token, text: &str) -> fmt::Result {
        self.0.write_str(text)
    }
}

/// Writes to `sink` the text that `Display` gives for `module`.
///
/// ```
/// use nacre_ir::text::{self, Sink, Token};
///
/// struct Keywords(Vec<String>);
///
/// impl Sink for Keywords {
///     fn write(&mut self, token: Token, text: &str) -> std::fmt::Result {
///         self.0.extend((token == Token::Keyword).then(|| text.to_owned()));
///         Ok(())
///     }
/// }
///
/// let mut keywords = Keywords(Vec::new());
/// text::print(&nacre_ir::Module::default(), &mut keywords)?;
/// assert_eq!(keywords.0, ["nacre"]);
/// # Ok::<(), std::fmt::Error>(())
/// ```
///
/// # Errors
/// The first that the sink returns.
pub fn print(module: &Module, sink: &mut dyn Sink) -> fmt::Result {
    let names = Names::new(module);
    let mut printer = Printer::new(module, &names, sink);
    printer.module();
    printer.result
}

fn fragment(module: &Module, write: impl FnOnce(&mut Printer<'_>)) -> String {
    let mut text = Plain(String::new());
    write(&mut Printer::new(module, &Names::new(module), &mut text));
    text.0
}

/// One instruction as the module's text has it, for a message. It takes a walk of the module.
pub fn instruction(module: &Module, function: Function, value: Value) -> String {
    fragment(module, |printer| printer.lone_instruction(function, value))
}

/// A type as the module's text has it, for a message. It takes a walk of the module.
pub fn type_name(module: &Module, ty: Type) -> String {
    fragment(module, |printer| printer.ty(ty))
}

/// A value's type as the module's text has it, for a message. It takes a walk of the module.
pub fn value_type_name(module: &Module, ty: ValueType) -> String {
    fragment(module, |printer| printer.value_type(ty))
}

impl Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        print(self, &mut Plain(formatter))
    }
}

impl Display for Shader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&**self, formatter)
    }
}

/// Deeper nesting is not indented further, or the text would grow with the square of the depth.
const DEEPEST_INDENT: &str = "                                                                ";

struct Printer<'a> {
    module: &'a Module,
    names: &'a Names,
    sink: &'a mut dyn Sink,
    result: fmt::Result,
    scratch: String,
    /// The number of each value of the current function.
    numbers: Vec<Option<u32>>,
    /// How deep the type or constant being written is.
    nesting: u32,
}

/// The state of a list that is written only if it has an item.
struct List {
    opening: &'static str,
    started: bool,
}

impl List {
    fn after(opening: &'static str) -> Self {
        Self { opening, started: false }
    }
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, names: &'a Names, sink: &'a mut dyn Sink) -> Self {
        Self { module, names, sink, result: Ok(()), scratch: String::new(), numbers: Vec::new(), nesting: 0 }
    }

    fn word(&mut self, token: Token, text: &str) {
        if self.result.is_ok() && !text.is_empty() {
            self.result = self.sink.write(token, text);
        }
    }

    fn show(&mut self, token: Token, text: impl Display) {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        self.result = self.result.and(write!(scratch, "{text}"));
        self.word(token, &scratch);
        self.scratch = scratch;
    }

    fn plain(&mut self, text: &str) {
        self.word(Token::Plain, text);
    }

    /// A keyword, and the space after it.
    fn keyword(&mut self, text: &str) {
        self.word(Token::Keyword, text);
        self.plain(" ");
    }

    fn end_line(&mut self) {
        self.plain("\n");
    }

    fn indent(&mut self, depth: usize) {
        self.plain(&DEEPEST_INDENT[..(2 * depth).min(DEEPEST_INDENT.len())]);
    }

    fn item(&mut self, list: &mut List) {
        self.plain(if std::mem::replace(&mut list.started, true) { ", " } else { list.opening });
    }

    fn close(&mut self, list: &List, closing: &str) {
        if list.started {
            self.plain(closing);
        }
    }
}
