//! Prints instructions and their operands.

use arrayvec::{ArrayString, ArrayVec};
use nacre_spirv::{Category, OperandKind};
use smallvec::SmallVec;

use super::{List, Printer, Token};
use crate::text::literal::{Lane, Style};
use crate::text::syntax::{self, Context, FLAG_GROUPS, edge_name};
use crate::{
    Access, AddressSpace, AluOp, AttributeKind, Body, Deref, Flags, Instruction, Operation, Scalar, Source,
    Text, TextureOptions, Type, Value, ValueType,
};

impl Printer<'_> {
    pub(super) fn instruction(&mut self, body: &Body, value: Value) {
        let instruction = body.instruction(value);
        let Instruction { operation, ty, operands, .. } = instruction;
        if let Some(number) = self.numbers[value] {
            self.show(Token::Definition(number), format_args!("%{number}"));
            self.plain(": ");
            self.value_type(ty);
            self.plain(" = ");
        }
        let mut list = List::after(" ");
        self.operation(operation, &mut list);
        let is_literal = |value| matches!(body.operation(value), Operation::Constant | Operation::Undef);
        let known: SmallVec<[_; 8]> = operands
            .iter()
            .map(|&operand| (!is_literal(operand.value)).then(|| body.source_type(operand)))
            .collect();
        let context = Context {
            globals: self.module.globals(),
            functions: self.module.functions(),
            operation,
            result: Some(ty),
            operands: &known,
        };
        let is_alu = syntax::is_alu(self.module.globals(), operation);
        for (index, &operand) in operands.iter().enumerate() {
            self.item(&mut list);
            self.operand_name(body, value, index);
            self.operand(body, operand, context.expected(index), is_alu);
        }
        if let Operation::Deref(Deref::Member(index)) = operation {
            self.item(&mut list);
            self.member(operands.first().and_then(|record| body.ty(record.value).pointer()), index);
        }
        self.options(&instruction);
        if let Some(location) = body.location(value) {
            self.location(location);
        }
    }

    fn operation(&mut self, operation: Operation, operands: &mut List) {
        let name = match operation {
            Operation::Alu(op) => op.name(),
            Operation::Deref(Deref::Member(_)) => "member",
            Operation::Deref(Deref::Element) => "element",
            Operation::Deref(Deref::Offset(_)) => "offset",
            Operation::Deref(Deref::Cast(_)) => "cast",
            Operation::Texture(_) => "texture",
            Operation::Call(_) => "call",
            Operation::Phi => "phi",
            _ => syntax::info(self.module.globals(), operation).map_or("?", |info| info.name()),
        };
        self.word(Token::Operation, name);
        match operation {
            Operation::Texture(texture) => {
                self.plain(" ");
                self.word(Token::Operation, texture.kind().name());
            }
            Operation::Call(callee) | Operation::Callback(_, callee) => {
                self.item(operands);
                self.function_symbol(callee);
            }
            _ => {}
        }
    }

    /// The edge of a phi's operand, or the role of a texture instruction's.
    fn operand_name(&mut self, body: &Body, value: Value, index: usize) {
        match body.operation(value) {
            Operation::Phi => {
                let from = body.block(value).and_then(|block| body.predecessors(block).get(index));
                match from.and_then(|&from| edge_name(body, from)) {
                    Some(name) => self.word(Token::Label, name),
                    None => self.show(Token::Label, format_args!("e{index}")),
                }
            }
            Operation::Texture(texture) => {
                self.word(Token::Attribute, texture.operands().nth(index).map_or("?", |role| role.name()));
            }
            _ => return,
        }
        self.plain(": ");
    }

    fn member(&mut self, pointer: Option<(AddressSpace, Type)>, index: u32) {
        let types = self.module.globals().types();
        let named = |&record: &Type| {
            self.names.named_members.get(record).and_then(|named| named.get(index as usize)) == Some(&true)
        };
        let record = pointer.map(|(_, record)| record).filter(named);
        match record.and_then(|record| types.members(record)[index as usize].name.as_deref()) {
            Some(name) => self.word(Token::Symbol, name),
            None => self.show(Token::Literal, index),
        }
    }

    /// An operand, where a literal of type `expected` need not state its type. An ALU operation
    /// repeats a scalar as need be.
    pub(super) fn operand(
        &mut self,
        body: &Body,
        source: Source,
        expected: (ValueType, Style),
        is_alu: bool,
    ) {
        let ty = body.source_type(source);
        match body.operation(source.value) {
            Operation::Constant if ty.is_number() => {
                return self.literal(body, source, expected, is_alu && ty.lanes() == expected.0.lanes());
            }
            operation @ (Operation::Constant | Operation::Undef) => {
                self.word(Token::Literal, if operation == Operation::Undef { "undef" } else { "null" });
                if ty != expected.0 {
                    self.plain(":");
                    self.value_type(ty);
                }
                return;
            }
            Operation::Variable(variable) => self.variable_symbol(variable),
            // Its symbol may hold a `.`, so it takes no swizzle.
            Operation::Symbolic(constant) => {
                self.constant(constant, None);
                return self.repetition(source);
            }
            Operation::Parameter(number) => self.show(Token::Use(number), format_args!("%{number}")),
            _ => match self.numbers[source.value] {
                Some(number) => self.show(Token::Use(number), format_args!("%{number}")),
                None => self.show(Token::Plain, format_args!("%?{}", source.value.index())),
            },
        }
        if body.whole(source).is_none() {
            let narrow = body.ty(source.value).lanes() <= 4 && source.swizzle.iter().all(|lane| lane < 4);
            let letters: &[u8] = if narrow { b"xyzw" } else { b"abcdefghijklmnop" };
            let mut text = ArrayString::<17>::new();
            text.push('.');
            for lane in source.swizzle.iter().take(16) {
                text.push(letters.get(usize::from(lane)).map_or('?', |&letter| letter.into()));
            }
            self.plain(&text);
        }
    }

    fn repetition(&mut self, source: Source) {
        if source.swizzle.count() > 1 {
            self.plain(":");
            self.show(Token::Literal, source.swizzle.count());
        }
    }

    fn literal(&mut self, body: &Body, source: Source, (expected, style): (ValueType, Style), repeats: bool) {
        let (all, bits) = (body.constant(source.value).unwrap_or(&[]), body.ty(source.value).bits());
        let read =
            body.explicit(source).swizzle.iter().take(16).map(|lane| all.get(usize::from(lane)).copied());
        let Some(mut lanes) = read.collect::<Option<ArrayVec<u64, 16>>>() else {
            return self.word(Token::Literal, "?");
        };
        if repeats && lanes.iter().all(|&lane| lane == lanes[0]) {
            lanes.truncate(1);
        }
        let style = style.settle(&lanes, bits);
        let mut list = List::after(if lanes.len() == 1 { "" } else { "(" });
        for &lane in &lanes {
            self.item(&mut list);
            self.show(Token::Literal, Lane(lane, bits, style));
        }
        self.close(&list, if lanes.len() == 1 { "" } else { ")" });
        if bits != 1 && bits != expected.bits() {
            self.plain(":");
            self.show(Token::Type, bits);
        }
    }

    /// Attributes and flags, in brackets.
    fn options(&mut self, instruction: &Instruction<'_>) {
        let mut list = List::after(" [");
        match instruction.operation {
            Operation::Deref(Deref::Offset(stride)) => {
                self.attribute(&mut list, "stride", AttributeKind::Number, stride);
            }
            Operation::Deref(Deref::Cast(alignment)) => {
                self.attribute(&mut list, "alignment", AttributeKind::Number, alignment);
            }
            Operation::Texture(texture) => {
                for (_, name) in
                    TextureOptions::NAMES.iter().filter(|(bit, _)| texture.options().contains(*bit))
                {
                    self.item(&mut list);
                    self.word(Token::Attribute, name);
                }
            }
            _ => {}
        }
        let attributes = self.module.globals().listed_attributes(instruction.operation);
        for (index, &word) in instruction.attributes.iter().enumerate() {
            let (name, kind) = attributes
                .get(index)
                .map_or(("?", AttributeKind::Number), |known| (known.name(), known.kind()));
            self.attribute(&mut list, name, kind, word);
        }
        let mut flags = instruction.flags;
        for &(group, name) in FLAG_GROUPS.iter().chain(Flags::NAMES) {
            if flags.contains(group) {
                flags = flags.without(group);
                self.item(&mut list);
                self.word(Token::Attribute, name);
            }
        }
        self.close(&list, "]");
    }

    fn attribute(&mut self, list: &mut List, name: &str, kind: AttributeKind, word: u32) {
        let zero_is_nothing = match kind {
            AttributeKind::Number | AttributeKind::Access => true,
            AttributeKind::Spirv(kind) => {
                kind == OperandKind::Scope || kind.category() != Category::ValueEnum
            }
            _ => false,
        };
        if word == 0 && zero_is_nothing {
            return;
        }
        self.item(list);
        self.word(Token::Attribute, name);
        self.plain("=");
        let index = word as usize;
        let name = match kind {
            AttributeKind::Spirv(kind) => return self.enumerant(kind, word),
            AttributeKind::Type => return self.ty(Type::from_index(index)),
            AttributeKind::Text => return self.text(Text::from_index(index)),
            AttributeKind::Access => match Access::from_bits(word) {
                Some(access) => return self.access(access),
                None => None,
            },
            AttributeKind::AluOp => AluOp::ALL.get(index).map(|op| op.name()),
            AttributeKind::AddressSpace => AddressSpace::ALL.get(index).map(|space| space.name()),
            AttributeKind::Scalar => Scalar::ALL.get(index).map(|scalar| scalar.name()),
            AttributeKind::Number => None,
        };
        match name {
            Some(name) => self.word(Token::Attribute, name),
            None => self.show(Token::Literal, word),
        }
    }

    fn access(&mut self, access: Access) {
        for (index, (_, name)) in Access::NAMES.iter().filter(|(bit, _)| access.contains(*bit)).enumerate() {
            self.plain(if index == 0 { "" } else { "|" });
            self.word(Token::Attribute, name);
        }
    }
}
