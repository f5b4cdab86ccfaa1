//! The printer. It shows invalid IR too, as well as it can, and never panics on it.

mod code;
mod debug;
mod globals;
mod instruction;
mod names;
mod types;

use std::fmt::{self, Display, Write};

use self::names::Names;
use super::literal::Style;
use crate::{Block, Body, Function, Module, Shader, SideTable, Type, Value, ValueType, Variable};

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

/// Prints single pieces of a module as its whole text has them, for messages and graphs.
pub struct Listing<'a> {
    module: &'a Module,
    names: Names,
    /// The function last asked about, and the numbers of its values.
    numbered: Option<(Function, SideTable<Value, Option<u32>>)>,
}

impl<'a> Listing<'a> {
    /// Chooses the names, which takes a walk of the module.
    pub fn new(module: &'a Module) -> Self {
        Self { module, names: Names::new(module), numbered: None }
    }

    fn fragment(&self, write: impl FnOnce(&mut Printer<'_>)) -> String {
        let mut text = Plain(String::new());
        write(&mut Printer::new(self.module, &self.names, &mut text));
        text.0
    }

    fn code(
        &mut self,
        function: Function,
        value: Value,
        write: impl FnOnce(&mut Printer<'_>, &Body),
    ) -> String {
        let found = self.module.functions().get(function).and_then(|data| Some((data, data.body.as_ref()?)));
        let Some((data, body)) = found.filter(|(_, body)| body.has(value)) else {
            return format!("%?{}", value.index());
        };
        let known = self.numbered.take().filter(|(last, _)| *last == function);
        let mut numbers = known.map_or_else(|| code::number_values(data, body), |(_, numbers)| numbers);
        let text = self.fragment(|printer| {
            std::mem::swap(&mut printer.numbers, &mut numbers);
            write(printer, body);
            std::mem::swap(&mut printer.numbers, &mut numbers);
        });
        self.numbered = Some((function, numbers));
        text
    }

    /// The line of an instruction; a floating one is shown as an operand.
    pub fn instruction(&mut self, function: Function, value: Value) -> String {
        self.code(function, value, |printer, body| match body.block(value) {
            Some(_) => printer.instruction(body, value),
            None => printer.operand(body, value.into(), (ValueType::WORD, Style::Guess), false),
        })
    }

    /// A value as an operand: `%3`, `@color` or `1.0`.
    pub fn value(&mut self, function: Function, value: Value) -> String {
        self.code(function, value, |printer, body| {
            printer.operand(body, value.into(), (ValueType::WORD, Style::Guess), false);
        })
    }

    /// A type in memory.
    pub fn ty(&self, ty: Type) -> String {
        self.fragment(|printer| printer.ty(ty))
    }

    /// The type of a value.
    pub fn value_type(&self, ty: ValueType) -> String {
        self.fragment(|printer| printer.value_type(ty))
    }

    /// The symbol of a variable.
    pub fn variable(&self, variable: Variable) -> String {
        self.fragment(|printer| printer.variable_symbol(variable))
    }

    /// The symbol of a function.
    pub fn function(&self, function: Function) -> String {
        self.fragment(|printer| printer.function_symbol(function))
    }
}

impl fmt::Debug for Listing<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Listing").finish_non_exhaustive()
    }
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
    numbers: SideTable<Value, Option<u32>>,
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
        Self {
            module,
            names,
            sink,
            result: Ok(()),
            scratch: String::new(),
            numbers: SideTable::new(),
            nesting: 0,
        }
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
