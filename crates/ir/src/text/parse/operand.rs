//! Reads operands. A literal gets its type later, from the instruction around it.

use arrayvec::ArrayVec;
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::lexer::{Kind, Lexeme, Parsed};
use super::{Parser, look_up};
use crate::text::literal::{Style, is_lane, read_lane};
use crate::{Body, Globals, Operation, Source, Swizzle, Value, ValueType};

pub(super) type Values<'a> = HashMap<&'a str, Value>;

pub(super) struct Operand<'a> {
    /// The edge or role that is written before it.
    pub(super) name: Option<Lexeme<'a>>,
    pub(super) at: Lexeme<'a>,
    form: Form<'a>,
    /// The type that is written after a literal.
    stated: Option<ValueType>,
}

enum Form<'a> {
    Value,
    /// A pointer to a variable, or a symbolic constant.
    Named(Operation, ValueType),
    /// `undef` or `null`.
    Blank(Operation),
    Lanes(SmallVec<[Lexeme<'a>; 1]>),
}

pub(super) fn lane(word: Lexeme<'_>, bits: u8, style: Style) -> Parsed<u64> {
    if word.kind != Kind::Word || !is_lane(word.text) {
        return Err(word.expected("a number"));
    }
    read_lane(word.text, bits, style)
        .ok_or_else(|| word.fault(format_args!("{word} is no {bits}-bit number")))
}

impl<'a> Parser<'a> {
    /// An operand, with the name before it if it has one.
    pub(super) fn named_operand(&mut self, globals: &mut Globals) -> Parsed<Operand<'a>> {
        let name = self.lexer.next;
        let is_name =
            name.kind == Kind::Word && !is_lane(name.text) && !matches!(name.text, "undef" | "null");
        if !is_name || self.lexer.second().text != ":" {
            return self.operand(globals);
        }
        self.lexer.take();
        self.lexer.take();
        Ok(Operand { name: Some(name), ..self.operand(globals)? })
    }

    pub(super) fn operand(&mut self, globals: &mut Globals) -> Parsed<Operand<'a>> {
        let at = self.lexer.take();
        let form = match (at.kind, at.text) {
            (Kind::Symbol(b'%'), _) => Form::Value,
            (Kind::Symbol(b'@'), _) => {
                let variable = look_up(&self.symbols.variables, at, "variable")?;
                Form::Named(Operation::Variable(variable), globals[variable].pointer_type())
            }
            (Kind::Symbol(b'#'), _) => {
                let constant = look_up(&self.symbols.constants, at, "constant")?;
                let bits = globals.symbolic_bits(constant).filter(|&bits| ValueType::is_bit_size(bits));
                let bits = bits.ok_or_else(|| at.fault("only a symbolic constant can be an operand"))?;
                let lanes = if self.lexer.eat(":") { self.lexer.number()? } else { 1 };
                if !ValueType::is_lane_count(lanes) {
                    return Err(at.fault("a number has 1 to 5, 8 or 16 lanes"));
                }
                Form::Named(Operation::Symbolic(constant), ValueType::number(bits, lanes))
            }
            (_, "undef") => Form::Blank(Operation::Undef),
            (_, "null") => Form::Blank(Operation::Constant),
            (Kind::Word, word) if is_lane(word) => Form::Lanes(smallvec![at]),
            (_, "(") => {
                let (mut lanes, mut first) = (SmallVec::new(), true);
                while self.lexer.more(&mut first, ")")? {
                    lanes.push(self.lexer.expect_kind(Kind::Word, "a number")?);
                }
                if !u8::try_from(lanes.len()).is_ok_and(ValueType::is_lane_count) {
                    return Err(at.fault("a number has 1 to 5, 8 or 16 lanes"));
                }
                Form::Lanes(lanes)
            }
            _ => return Err(at.expected("an operand")),
        };
        let is_typed = matches!(form, Form::Blank(_) | Form::Lanes(_)) && self.lexer.eat(":");
        let stated = if is_typed { Some(self.value_type(globals)?) } else { None };
        Ok(Operand { name: None, at, form, stated })
    }
}

fn swizzle(letters: &str, available: u8, at: Lexeme<'_>) -> Parsed<Swizzle> {
    let mut lanes = ArrayVec::<u8, 17>::new();
    for letter in letters.bytes().take(lanes.capacity()) {
        let lane = match letter {
            b'x'..=b'z' => letter - b'x',
            b'w' => 3,
            b'a'..=b'p' => letter - b'a',
            _ => return Err(at.fault("lanes are named `x`, `y`, `z`, `w`, or `a` to `p`")),
        };
        if lane >= available {
            return Err(at.fault(format_args!("the value has no lane `{}`", char::from(letter))));
        }
        lanes.push(lane);
    }
    Swizzle::new(&lanes).ok_or_else(|| {
        at.fault("a swizzle has 1 to 5 lanes, or 8 or 16 that are consecutive or all the same")
    })
}

impl Operand<'_> {
    fn source(&self, body: &Body, values: &Values<'_>) -> Parsed<Source> {
        let (name, letters) = match self.at.text.split_once('.') {
            Some((name, letters)) => (name, Some(letters)),
            None => (self.at.text, None),
        };
        let value = look_up(values, Lexeme { text: name, ..self.at }, "earlier value")?;
        let chosen = letters.map(|letters| swizzle(letters, body.ty(value).lanes(), self.at)).transpose()?;
        Ok(Source { value, swizzle: chosen.unwrap_or(Swizzle::WHOLE) })
    }

    /// Its type, unless it is a literal or is not defined yet.
    pub(super) fn known_type(&self, body: &Body, values: &Values<'_>) -> Option<ValueType> {
        match self.form {
            Form::Value => self.source(body, values).ok().map(|source| body.source_type(source)),
            Form::Named(_, ty) => Some(ty),
            _ => None,
        }
    }

    /// The type that a literal has when nothing is expected of it.
    pub(super) fn literal_type(&self) -> Option<ValueType> {
        let Form::Lanes(words) = &self.form else { return self.stated };
        Some(self.number_type(words, ValueType::WORD))
    }

    fn number_type(&self, words: &[Lexeme<'_>], expected: ValueType) -> ValueType {
        let bits = match self.stated {
            Some(stated) => stated.bits(),
            None if matches!(words[0].text, "true" | "false") => 1,
            None if ValueType::is_bit_size(expected.bits()) => expected.bits(),
            None => 32,
        };
        let repeats = self.stated.map_or(1, ValueType::lanes).max(expected.lanes()).clamp(1, 16);
        ValueType::number(bits, if words.len() == 1 { repeats } else { words.len() as u8 })
    }

    pub(super) fn resolve(
        &self,
        body: &mut Body,
        values: &Values<'_>,
        (expected, style): (ValueType, Style),
    ) -> Parsed<Source> {
        Ok(Source::from(match &self.form {
            Form::Value => return self.source(body, values),
            &Form::Named(operation, ValueType::Number { bits, lanes: lanes @ 2.. }) => {
                return Ok(
                    Source::from(body.add_floating(operation, ValueType::number(bits, 1))).splat(0, lanes)
                );
            }
            &Form::Named(operation, ty) => body.add_floating(operation, ty),
            &Form::Blank(operation) => match self.stated.unwrap_or(expected) {
                ValueType::Number { bits, lanes }
                    if !ValueType::is_bit_size(bits) || !ValueType::is_lane_count(lanes) =>
                {
                    return Err(self.at.fault("its type has to be stated, as in `undef:32x4`"));
                }
                ty => body.add_floating(operation, ty),
            },
            Form::Lanes(words) => {
                let ty = self.number_type(words, expected);
                if !ValueType::is_bit_size(ty.bits()) {
                    return Err(self.at.fault("a number's type is a bit size"));
                }
                let words = words.iter().cycle().take(ty.lanes().into());
                let lanes: ArrayVec<u64, 16> =
                    words.map(|&word| lane(word, ty.bits(), style)).collect::<Parsed<_>>()?;
                body.add_constant(ty.bits(), &lanes)
            }
        }))
    }
}
