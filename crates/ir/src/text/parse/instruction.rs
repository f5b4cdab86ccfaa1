//! Reads one instruction.

use nacre_spirv::Category;
use smallvec::{SmallVec, smallvec};

use super::code::Code;
use super::lexer::{Kind, Lexeme, Parsed};
use super::look_up;
use super::operand::Operand;
use crate::text::literal::read_unsigned;
use crate::text::syntax::{self, Context, FLAG_GROUPS, alu_shape};
use crate::{
    Access, AddressSpace, AluOp, AttributeKind, Build, Class, Deref, Flags, Function, Instruction, Intrinsic,
    Location, Operation, Scalar, Source, Texture, TextureKind, TextureOperand, TextureOptions, ValueType,
};

fn bit_named<T: Copy>(names: &[(T, &str)], name: &str) -> Option<T> {
    names.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

/// Sorts a texture instruction's operands by role, and gives its shape.
fn sort_by_role(kind: TextureKind, operands: &mut [Operand<'_>]) -> Parsed<Texture> {
    let role = |operand: &Operand<'_>| TextureOperand::from_name(operand.name?.text);
    operands.sort_by_key(role);
    let mut last = None;
    for operand in &*operands {
        let at = operand.name.unwrap_or(operand.at);
        let this = role(operand).ok_or_else(|| at.expected("a role such as `image:` or `coordinate:`"))?;
        if last.replace(this) == Some(this) {
            return Err(at.fault(format_args!("{at} is given twice")));
        }
    }
    Ok(Texture::new(kind, TextureOptions::NONE, operands.iter().filter_map(role)))
}

impl<'a> Code<'a, '_> {
    pub(super) fn instruction(&mut self) -> Parsed {
        let result = self.parser.lexer.eat_kind(Kind::Symbol(b'%'));
        let mut stated = None;
        if result.is_some() {
            if self.parser.lexer.eat(":") {
                stated = Some(self.parser.value_type(self.builder.globals_mut())?);
            }
            self.parser.lexer.expect("=")?;
        }
        let name = self.parser.lexer.expect_kind(Kind::Word, "an instruction")?;
        let mut operation = self.operation(name)?;
        let operands = self.operands(&mut operation)?;
        let (flags, attributes) = self.options(name, &mut operation)?;
        let location = self.location()?;
        self.builder.set_location(location);

        let known: SmallVec<[_; 8]> =
            operands.iter().map(|operand| operand.known_type(self.builder.body(), &self.values)).collect();
        let mut sources = SmallVec::<[Source; 8]>::new();
        let inferred = if operation == Operation::Phi {
            known.iter().flatten().copied().next().or_else(|| operands.iter().find_map(Operand::literal_type))
        } else {
            for (index, operand) in operands.iter().enumerate() {
                let expected = self.context(operation, stated, &known).expected(index);
                sources.push(operand.resolve(self.builder.body_mut(), &self.values, expected)?);
            }
            self.infer(operation, &sources)
        };
        let ty = match (stated.or(inferred), result) {
            (Some(ValueType::Void), Some(result)) => {
                return Err(result.fault(format_args!("{name} has no result")));
            }
            (None, Some(result)) => {
                let example = result.text.chars().take(48).collect::<String>() + ": 32x4";
                return Err(
                    name.fault(format_args!("the result's type has to be stated, as in `{example} = ...`"))
                );
            }
            (ty, _) => ty.unwrap_or(ValueType::Void),
        };
        if syntax::is_alu(self.builder.globals(), operation) {
            self.repeat_scalars(operation, ty, &mut sources);
        }
        let instruction =
            Instruction::new(operation, ty, &sources).with_flags(flags).with_attributes(&attributes);
        let value = self.builder.instruction(instruction).value;
        if operation == Operation::Phi {
            self.phis.push((value, name, operands));
        }
        result.map_or(Ok(()), |result| self.define_value(result, value))
    }

    fn context<'c>(
        &'c self,
        operation: Operation,
        result: Option<ValueType>,
        operands: &'c [Option<ValueType>],
    ) -> Context<'c> {
        Context { globals: self.builder.globals(), functions: self.functions, operation, result, operands }
    }

    /// The operation, still without what its operands and options add to it.
    fn operation(&mut self, name: Lexeme<'a>) -> Parsed<Operation> {
        let intrinsic = Intrinsic::from_name(name.text);
        if let Some(intrinsic) = intrinsic.filter(|intrinsic| intrinsic.takes_function()) {
            return Ok(Operation::Callback(intrinsic, self.callee()?));
        }
        Ok(match name.text {
            "phi" => Operation::Phi,
            "member" => Operation::Deref(Deref::Member(0)),
            "element" => Operation::Deref(Deref::Element),
            "offset" => Operation::Deref(Deref::Offset(0)),
            "cast" => Operation::Deref(Deref::Cast(0)),
            "call" => Operation::Call(self.callee()?),
            "texture" => {
                let kind =
                    self.parser.lexer.named("a kind of access such as `sample`", TextureKind::from_name)?;
                Operation::Texture(Texture::new(kind, TextureOptions::NONE, []))
            }
            word => (AluOp::from_name(word).map(Operation::Alu))
                .or(intrinsic.map(Operation::Intrinsic))
                .or_else(|| self.builder.globals().registry().find(word).map(Operation::Extension))
                .ok_or_else(|| {
                    let hint =
                        if word.contains('.') { ", and no registry that has it was given" } else { "" };
                    name.fault(format_args!("there is no operation {name}{hint}"))
                })?,
        })
    }

    fn callee(&mut self) -> Parsed<Function> {
        let symbol = self.parser.lexer.expect_kind(Kind::Symbol(b'@'), "a function")?;
        self.parser.lexer.comma();
        look_up(&self.parser.symbols.functions, symbol, "function")
    }

    fn operands(&mut self, operation: &mut Operation) -> Parsed<Vec<Operand<'a>>> {
        if let Operation::Deref(Deref::Member(index)) = operation {
            let pointer = self.parser.operand(self.builder.globals_mut())?;
            self.parser.lexer.expect(",")?;
            *index = self.member(&pointer)?;
            return Ok(vec![pointer]);
        }
        let (mut operands, lexer) = (Vec::new(), &self.parser.lexer);
        let mut more = !lexer.at_statement_end() && !matches!(lexer.next.text, "[" | "at");
        while more {
            let globals = self.builder.globals_mut();
            operands.push(match operation {
                Operation::Phi | Operation::Texture(_) => self.parser.named_operand(globals)?,
                _ => self.parser.operand(globals)?,
            });
            more = self.parser.lexer.comma();
        }
        if let Operation::Texture(texture) = operation {
            *texture = sort_by_role(texture.kind(), &mut operands)?;
        }
        Ok(operands)
    }

    fn member(&mut self, pointer: &Operand<'a>) -> Parsed<u32> {
        let expected = (ValueType::WORD, crate::text::literal::Style::Guess);
        let source = pointer.resolve(self.builder.body_mut(), &self.values, expected)?;
        let (_, record) =
            self.builder.ty(source).pointer().ok_or_else(|| pointer.at.expected("a pointer"))?;
        let word = self.parser.lexer.expect_kind(Kind::Word, "a member's name or number")?;
        let count = self.builder.globals().types().members(record).len() as u64;
        (read_unsigned(word.text).filter(|&index| index < count).map(|index| index as u32))
            .or_else(|| self.parser.symbols.members.get(&(record, word.text)).copied())
            .ok_or_else(|| word.fault(format_args!("what this points to has no member {word}")))
    }

    /// The flags and attributes in brackets.
    fn options(
        &mut self,
        name: Lexeme<'a>,
        operation: &mut Operation,
    ) -> Parsed<(Flags, SmallVec<[u32; 8]>)> {
        let attributes = self.builder.globals().listed_attributes(*operation);
        let mut words: SmallVec<[Option<u32>; 8]> = smallvec![None; attributes.len()];
        let (mut flags, mut first) = (Flags::NONE, true);
        let has_options = self.parser.lexer.eat("[");
        while has_options && self.parser.lexer.more(&mut first, "]")? {
            let option = self.parser.lexer.expect_kind(Kind::Word, "a flag or an attribute")?;
            if self.parser.lexer.eat("=") {
                let position = attributes.iter().position(|attribute| attribute.name() == option.text);
                match (position, &mut *operation, option.text) {
                    (Some(position), ..) => {
                        words[position] = Some(self.attribute(attributes[position].kind())?)
                    }
                    (_, Operation::Deref(Deref::Offset(word)), "stride")
                    | (_, Operation::Deref(Deref::Cast(word)), "alignment") => {
                        *word = self.parser.lexer.number()?
                    }
                    _ => return Err(option.fault(format_args!("{name} has no attribute {option}"))),
                }
            } else if let Operation::Texture(texture) = operation
                && let Some(bit) = bit_named(TextureOptions::NAMES, option.text)
            {
                *texture = Texture::new(texture.kind(), texture.options() | bit, texture.operands());
            } else {
                let flag =
                    bit_named(Flags::NAMES, option.text).or_else(|| bit_named(&FLAG_GROUPS, option.text));
                flags |= flag.ok_or_else(|| option.fault(format_args!("there is no flag {option}")))?;
            }
        }
        let words =
            words.into_iter().zip(attributes).map(|(word, attribute)| match (word, attribute.kind()) {
                (Some(word), _) => Ok(word),
                (None, AttributeKind::Number | AttributeKind::Access) => Ok(0),
                (None, AttributeKind::Spirv(kind))
                    if kind.category() != Category::ValueEnum || kind.enumerant(0).is_some() =>
                {
                    Ok(0)
                }
                (None, _) => {
                    Err(name.fault(format_args!("{name} needs the attribute `{}`", attribute.name())))
                }
            });
        let mut words: SmallVec<[u32; 8]> = words.collect::<Parsed<_>>()?;
        words.truncate(crate::attribute::stored_length(attributes, &words));
        Ok((flags, words))
    }

    fn attribute(&mut self, kind: AttributeKind) -> Parsed<u32> {
        let lexer = &mut self.parser.lexer;
        Ok(match kind {
            AttributeKind::Number => lexer.number()?,
            AttributeKind::Spirv(kind) => lexer.enumerant(kind)?,
            AttributeKind::AluOp => lexer.named("an ALU operation", AluOp::from_name)? as u32,
            AttributeKind::AddressSpace => lexer.named("an address space", AddressSpace::from_name)? as u32,
            AttributeKind::Scalar => lexer.named("a scalar type", Scalar::from_name)? as u32,
            AttributeKind::Type => self.parser.ty(self.builder.globals_mut())?.index() as u32,
            AttributeKind::Text => self.parser.text(self.builder.globals_mut())?.index() as u32,
            AttributeKind::Access => {
                let mut access = Access::NONE;
                loop {
                    access |=
                        lexer.named("an access such as `volatile`", |name| bit_named(Access::NAMES, name))?;
                    if !lexer.eat("|") {
                        break access.bits();
                    }
                }
            }
        })
    }

    fn location(&mut self) -> Parsed<Option<Location>> {
        if !self.parser.lexer.eat("at") {
            return Ok(None);
        }
        self.parser.location(self.builder.globals_mut()).map(Some)
    }

    /// The type of the result, if the operation and its operands tell.
    fn infer(&self, operation: Operation, sources: &[Source]) -> Option<ValueType> {
        let globals = self.builder.globals();
        let types: SmallVec<[_; 8]> = sources.iter().map(|&source| Some(self.builder.ty(source))).collect();
        if syntax::is_alu(globals, operation) {
            let inputs = || {
                types
                    .iter()
                    .flatten()
                    .enumerate()
                    .map(|(at, ty)| (alu_shape(globals, operation, Some(at)), ty))
            };
            let shared =
                inputs().find(|(shape, ty)| shape.0 == 0 && ty.is_number()).map_or(32, |(_, ty)| ty.bits());
            let widest =
                inputs().filter(|(shape, _)| shape.1 == 0).fold(1, |most, (_, ty)| ty.lanes().max(most));
            let (bits, lanes, _) = alu_shape(globals, operation, None);
            return Some(ValueType::number(
                if bits == 0 { shared } else { bits },
                if lanes == 0 { widest } else { lanes },
            ));
        }
        let context = self.context(operation, None, &types);
        let first = types.first().copied().flatten();
        let part = |index| {
            let (space, whole) = first?.pointer()?;
            Some(ValueType::Pointer { space, pointee: globals.types().part(whole, index)? })
        };
        match operation {
            // Where there is no such part, the validator says what is wrong.
            Operation::Deref(Deref::Member(index)) => part(index).or(first),
            Operation::Deref(Deref::Element) => part(0).or(first),
            Operation::Deref(Deref::Offset(_)) => first,
            Operation::Call(callee) => Some(self.functions[callee].result),
            Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::ATOMIC_LOAD) => {
                context.pointee().map(|(ty, _)| ty)
            }
            _ => match syntax::info(globals, operation)?.result() {
                shape if shape.class() == Class::Void => Some(ValueType::Void),
                shape if shape.bits() != 0 && shape.lanes() != 0 => {
                    Some(ValueType::number(shape.bits(), shape.lanes()))
                }
                _ => context.like_result(),
            },
        }
    }

    fn repeat_scalars(&self, operation: Operation, result: ValueType, sources: &mut [Source]) {
        for (index, source) in sources.iter_mut().enumerate() {
            let fixed = alu_shape(self.builder.globals(), operation, Some(index)).1;
            if fixed == 0 && result.lanes() > 1 && self.builder.ty(*source).lanes() == 1 {
                *source = source.splat(0, result.lanes());
            }
        }
    }
}
