//! Turns the assembly language of `spirv-as` into words.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use crate::lexer::{Lexer, TextError, Token};
use crate::number::{FloatFormat, NumberType};
use crate::pattern::{Context, Pattern};
use crate::{Category, HEADER_WORDS, Header, Op, OperandKind, Version, push_string};

/// How to assemble.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// The version for the header. Without it, that of an opening comment `; Version: 1.3` or
    /// `; spirv: 1.3`, or else the latest.
    pub version: Option<Version>,
    /// Gives `%7` the id 7. Otherwise ids are numbered in order of appearance.
    pub preserve_numeric_ids: bool,
}

/// Assembles a module with the default options. It checks syntax and operands, not validity.
///
/// ```
/// let words = nacre_spirv::assemble("%float = OpTypeFloat 32\n%half = OpConstant %float 0x1p-1")?;
/// assert_eq!(words.last(), Some(&0.5_f32.to_bits()));
/// # Ok::<(), nacre_spirv::TextError>(())
/// ```
///
/// # Errors
/// At the first word of the text that does not fit the grammar.
pub fn assemble(text: &str) -> Result<Vec<u32>, TextError> {
    assemble_with(text, &AssembleOptions::default())
}

/// Assembles a module.
///
/// # Errors
/// As for [`assemble`].
pub fn assemble_with(text: &str, options: &AssembleOptions) -> Result<Vec<u32>, TextError> {
    let mut assembler = Assembler::new(text, options.preserve_numeric_ids);
    while assembler.instruction()?.is_some() {}
    let version = options.version.or_else(|| commented_version(text)).unwrap_or(Version::LATEST);
    let header = Header { version, generator: 0, bound: assembler.bound };
    assembler.words[..HEADER_WORDS].copy_from_slice(&header.to_words());
    Ok(assembler.words)
}

/// The bytes of `text` that assemble to the instruction at a word offset, to show a later error there.
pub fn locate(text: &str, offset: usize) -> Option<Range<usize>> {
    let mut assembler = Assembler::new(text, false);
    loop {
        let start = assembler.words.len();
        let first = assembler.instruction().ok()??;
        if (start..assembler.words.len()).contains(&offset) {
            return Some(first.start..assembler.last.span().end);
        }
    }
}

fn commented_version(text: &str) -> Option<Version> {
    let lines = text[crate::text_start(text)..].lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map_while(|line| line.strip_prefix(';')).find_map(|comment| {
        let (key, value) = comment.split_once(':')?;
        let minor = value.trim().strip_prefix("1.")?.parse().ok()?;
        matches!(key.trim(), "Version" | "spirv").then_some(Version::new(1, minor))
    })
}

fn numeric_id(name: &str) -> Option<u32> {
    NumberType::WORD.parse(name).map(|id| id as u32).filter(|id| *id != 0)
}

struct Assembler<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    /// The next two tokens, which show whether an instruction starts.
    ahead: [Option<Token<'a>>; 2],
    last: Token<'a>,
    words: Vec<u32>,
    ids: HashMap<&'a str, u32>,
    preserved: HashSet<u32>,
    next_id: u32,
    bound: u32,
    pattern: Pattern,
    context: Context,
}

impl<'a> Assembler<'a> {
    fn new(text: &'a str, preserve_numeric_ids: bool) -> Self {
        let mut lexer = Lexer::new(text);
        let mut preserved = HashSet::new();
        if preserve_numeric_ids {
            preserved.extend(lexer.clone().filter_map(|token| numeric_id(token.text.strip_prefix('%')?)));
        }
        Self {
            text,
            ahead: [lexer.next(), lexer.next()],
            lexer,
            last: Token { text: "", start: 0 },
            words: vec![0; HEADER_WORDS],
            ids: HashMap::new(),
            preserved,
            next_id: 1,
            bound: 1,
            pattern: Pattern::default(),
            context: Context::default(),
        }
    }

    fn advance(&mut self) -> Option<Token<'a>> {
        self.last = self.ahead[0]?;
        self.ahead = [self.ahead[1], self.lexer.next()];
        Some(self.last)
    }

    /// The next token, unless it starts another instruction.
    fn operand(&mut self) -> Option<Token<'a>> {
        let starts = self.ahead[0]?.is_opcode() || self.ahead[1].is_some_and(|token| token.text == "=");
        if starts { None } else { self.advance() }
    }

    fn error(&self, token: Token<'_>, message: String) -> TextError {
        TextError::new(self.text, token.span(), message)
    }

    fn expected(&self, what: impl std::fmt::Display, token: Token<'_>) -> TextError {
        self.error(token, format!("expected {what}, found {}", token.quoted()))
    }

    fn require(&mut self, what: &str) -> Result<Token<'a>, TextError> {
        self.advance().ok_or_else(|| self.error(self.last, format!("expected {what}, but the text ends")))
    }

    fn punctuation(&mut self, mark: &str) -> Result<(), TextError> {
        let token = self.require(mark)?;
        if token.text == mark { Ok(()) } else { Err(self.expected(format_args!("`{mark}`"), token)) }
    }

    /// Assembles the next instruction and returns its first token.
    fn instruction(&mut self) -> Result<Option<Token<'a>>, TextError> {
        let Some(first) = self.advance() else { return Ok(None) };
        let (result, name) = if first.text.starts_with('%') {
            self.punctuation("=")?;
            (Some(first), self.require("an instruction")?)
        } else {
            (None, first)
        };
        let start = self.words.len();
        if result.is_none() && (name.text.starts_with('!') || name.text == "OpUnknown") {
            self.raw_instruction(name)?;
        } else {
            if !name.is_opcode() {
                return Err(self.expected("an instruction", name));
            }
            let info = Op::from_name(name.text).and_then(Op::info);
            let info =
                info.ok_or_else(|| self.error(name, format!("unknown instruction {}", name.quoted())))?;
            match (info.has_result(), result) {
                (true, None) => {
                    return Err(self.error(name, format!("{} needs `%name =` before it", name.text)));
                }
                (false, Some(result)) => {
                    return Err(self.error(result, format!("{} has no result", name.text)));
                }
                _ => {}
            }
            self.words.push(info.op().0.into());
            self.pattern.reset(info.operands());
            self.operands(name, start, result)?;
            let count = self.words.len() - start;
            if count > 0xffff {
                return Err(
                    self.error(name, format!("{} has {count} words, and SPIR-V allows 65535", name.text))
                );
            }
            self.words[start] |= (count as u32) << 16;
        }
        self.context.record(Op(self.words[start] as u16), &self.words[start + 1..]);
        Ok(Some(first))
    }

    /// `!word operands...` or `OpUnknown(opcode, count) operands...`.
    fn raw_instruction(&mut self, name: Token<'a>) -> Result<(), TextError> {
        if name.text == "OpUnknown" {
            let mut first = 0;
            for (mark, shift) in [("(", 0), (",", 16)] {
                self.punctuation(mark)?;
                let token = self.require("a number")?;
                first |= self.parse(token, NumberType::Integer { bits: 16, signed: false })? << shift;
            }
            self.punctuation(")")?;
            self.words.push(first as u32);
        } else {
            self.untyped(name)?;
        }
        while let Some(token) = self.operand() {
            self.untyped(token)?;
        }
        Ok(())
    }

    fn operands(
        &mut self,
        name: Token<'a>,
        start: usize,
        result: Option<Token<'a>>,
    ) -> Result<(), TextError> {
        // After a `!word` the grammar no longer applies, except that the result keeps its place.
        let mut raw = false;
        loop {
            if let Some(result) = result.filter(|_| self.pattern.required() == Some(OperandKind::IdResult)) {
                self.pattern.next();
                self.id(result)?;
            }
            let Some(token) = self.operand() else { break };
            raw |= token.text.starts_with('!');
            match self.pattern.next() {
                _ if raw => self.untyped(token)?,
                Some(kind) => self.typed(token, kind, start)?,
                None => {
                    return Err(self.error(
                        token,
                        format!("{} has no further operand, found {}", name.text, token.quoted()),
                    ));
                }
            }
        }
        match self.pattern.required().filter(|_| !raw) {
            Some(kind) => Err(self.error(name, format!("{} lacks an operand of the kind {kind}", name.text))),
            None => Ok(()),
        }
    }

    fn untyped(&mut self, token: Token<'a>) -> Result<(), TextError> {
        let word = match token.text.as_bytes()[0] {
            b'%' => return self.id(token),
            b'"' => return self.string(token),
            b'!' => NumberType::WORD.parse(&token.text[1..]),
            _ => [
                NumberType::WORD,
                NumberType::Integer { bits: 32, signed: true },
                NumberType::Float(FloatFormat::SINGLE),
            ]
            .into_iter()
            .take(if token.text.contains(['.', 'p']) { 3 } else { 2 })
            .find_map(|number| number.parse(token.text)),
        };
        let word =
            word.ok_or_else(|| self.expected("an id, a string or a 32-bit number among raw words", token))?;
        self.words.push(word as u32);
        Ok(())
    }

    fn typed(&mut self, token: Token<'a>, kind: OperandKind, start: usize) -> Result<(), TextError> {
        let word = match kind {
            OperandKind::LiteralString => return self.string(token),
            OperandKind::LiteralInteger => return self.number(token, NumberType::WORD),
            OperandKind::LiteralFloat => return self.number(token, NumberType::Float(FloatFormat::SINGLE)),
            OperandKind::LiteralContextDependentNumber => {
                let number = self.context.number_type(self.words[start + 1]);
                let message =
                    "this number needs an integer or float type of at most 64 bits, defined earlier";
                return self.number(token, number.ok_or_else(|| self.error(token, message.into()))?);
            }
            OperandKind::LiteralExtInstInteger => {
                let set = self.context.set(self.words[start + 3]);
                let named = set.and_then(|set| set.instruction_named(token.text)).map(|row| row.value());
                let number =
                    named.or_else(|| Some(NumberType::WORD.parse(token.text)? as u32)).ok_or_else(|| {
                        match set {
                            Some(set) => {
                                self.expected(format_args!("an instruction of {}", set.import_name()), token)
                            }
                            None => {
                                self.expected("a number, as no known set is imported under that id", token)
                            }
                        }
                    })?;
                self.pattern.expect_extended(set, number);
                number
            }
            OperandKind::LiteralSpecConstantOpInteger => {
                let op = Op::from_name(token.text).filter(|op| self.pattern.expect_operation(*op).is_some());
                op.ok_or_else(|| self.expected("an operation such as `IAdd`", token))?.0.into()
            }
            _ if kind.category() == Category::Id => return self.id(token),
            _ => {
                let parts = if kind.category() == Category::BitEnum { usize::MAX } else { 1 };
                let value = token.text.splitn(parts, '|').try_fold(0, |mask, name| {
                    match kind.enumerant_named(name) {
                        None if name == "None" && parts > 1 => Some(mask),
                        row => Some(mask | row?.value()),
                    }
                });
                let value = value.filter(|value| self.pattern.expect_parameters(kind, *value).is_ok());
                value.ok_or_else(|| self.error(token, format!("unknown {kind} {}", token.quoted())))?
            }
        };
        self.words.push(word);
        Ok(())
    }

    fn parse(&self, token: Token<'a>, number: NumberType) -> Result<u64, TextError> {
        number.parse(token.text).ok_or_else(|| self.expected(number, token))
    }

    fn number(&mut self, token: Token<'a>, number: NumberType) -> Result<(), TextError> {
        let value = self.parse(token, number)?;
        self.words.extend(&[value as u32, (value >> 32) as u32][..number.word_count()]);
        Ok(())
    }

    fn string(&mut self, token: Token<'a>) -> Result<(), TextError> {
        let content = token.unquote().filter(|content| !content.contains('\0'));
        let content = content.ok_or_else(|| self.expected("a string between two quotes", token))?;
        push_string(&mut self.words, &content);
        Ok(())
    }

    fn id(&mut self, token: Token<'a>) -> Result<(), TextError> {
        let legal = |name: &&str| {
            !name.is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        };
        let name = token
            .text
            .strip_prefix('%')
            .filter(legal)
            .ok_or_else(|| self.expected("an id such as `%name`", token))?;
        let id = numeric_id(name).filter(|id| self.preserved.contains(id)).unwrap_or_else(|| {
            *self.ids.entry(name).or_insert_with(|| {
                while self.preserved.contains(&self.next_id) {
                    self.next_id += 1;
                }
                self.next_id += 1;
                self.next_id - 1
            })
        });
        let above = id
            .checked_add(1)
            .ok_or_else(|| self.error(token, "this id leaves no room for a bound".into()))?;
        self.bound = self.bound.max(above);
        self.words.push(id);
        Ok(())
    }
}
