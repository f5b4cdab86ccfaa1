//! Reads debug information.

use nacre_spirv::{ExtendedSet, Op, ShaderDebugInfo};

use super::code::Code;
use super::lexer::{Kind, Parsed};
use super::operand::lane;
use super::{Parser, look_up};
use crate::debug::{Content, Context, DebugValue, Node, Operand, SourceRecord};
use crate::text::literal::Style;
use crate::{Build, DebugContext, DebugNode, Globals, Location, Scalar, Text, ValueType};

impl Parser<'_> {
    fn index_after(&mut self, keyword: &str) -> Parsed<Option<usize>> {
        self.lexer.eat(keyword).then(|| self.lexer.number::<u32>().map(|index| index as usize)).transpose()
    }

    fn text_after(&mut self, globals: &mut Globals, keyword: &str) -> Parsed<Option<Text>> {
        self.lexer.eat(keyword).then(|| self.text(globals)).transpose()
    }

    /// What follows `at`.
    pub(super) fn location(&mut self, globals: &mut Globals) -> Parsed<Location> {
        let file = self.text(globals)?;
        let mut number = || self.lexer.expect(":").and_then(|()| self.lexer.number());
        let (line, column) = (number()?, number()?);
        Ok(Location { file, line, column, context: self.index_after("in")?.map(DebugContext::from_index) })
    }

    /// The number of a node or a context, and its `=`. They are declared in order.
    fn next_number(&mut self, wanted: usize) -> Parsed {
        let at = self.lexer.next;
        if self.lexer.number::<usize>()? != wanted {
            return Err(at.expected(&format!("{wanted}, the next number")));
        }
        self.lexer.expect("=")
    }

    fn lanes(&mut self, scalar: Scalar) -> Parsed<Vec<u64>> {
        let mut lanes = Vec::new();
        self.lexer.list("(", ")", |lexer| {
            lane(lexer.take(), scalar.bits(), Style::of(scalar)).map(|it| lanes.push(it))
        })?;
        Ok(lanes)
    }

    fn debug_operand(&mut self, globals: &mut Globals) -> Parsed<Operand> {
        let at = self.lexer.next;
        Ok(match (at.kind, Scalar::from_name(at.text)) {
            (Kind::String | Kind::Symbol(b'#'), _) => Operand::Text(self.text(globals)?),
            (Kind::Symbol(b'@'), _) => {
                Operand::Variable(look_up(&self.symbols.variables, self.lexer.take(), "variable")?)
            }
            _ if self.lexer.eat("none") => Operand::None,
            _ if self.lexer.eat("void") => Operand::Void,
            (_, Some(scalar)) => {
                self.lexer.take();
                match self.lanes(scalar)?[..] {
                    [] => Operand::Constant(scalar, self.constant(globals)?),
                    [bits] => Operand::Number(scalar, bits),
                    _ => return Err(at.fault("this takes one number")),
                }
            }
            _ => Operand::Node(DebugNode::from_index(self.lexer.number::<u32>()? as usize)),
        })
    }

    /// What follows `debug`.
    pub(super) fn debug_declaration(&mut self, globals: &mut Globals) -> Parsed {
        let records =
            [("source", Op::Source), ("extension", Op::SourceExtension), ("process", Op::ModuleProcessed)];
        if let Some((_, op)) = records.into_iter().find(|(keyword, _)| self.lexer.eat(keyword)) {
            let record =
                SourceRecord::new(op, self.text_after(globals, "file")?, self.text_after(globals, "text")?);
            globals.debug_mut().sources.push(record);
            return Ok(());
        } else if self.lexer.eat("version") {
            return self.lexer.number().map(|version| globals.debug_mut().version = version);
        }
        self.next_number(globals.debug_mut().nodes.len())?;
        let number = |word: &str| {
            ExtendedSet::ShaderDebugInfo
                .instruction_named(word)
                .map(|info| info.value())
                .or_else(|| word.parse().ok())
        };
        let mut node = Node::new(
            ShaderDebugInfo(self.lexer.named("an instruction such as `DebugSource`", number)?),
            Vec::new(),
        );
        let (has_operands, mut first) = (self.lexer.eat("("), true);
        while has_operands && self.lexer.more(&mut first, ")")? {
            node.operands.push(self.debug_operand(globals)?);
        }
        globals.debug_mut().nodes.push(node);
        Ok(())
    }

    /// What follows `context`.
    pub(super) fn context(&mut self, globals: &mut Globals) -> Parsed {
        self.next_number(globals.debug_mut().contexts().len())?;
        let (function, scope) =
            (self.text_after(globals, "function")?, self.index_after("scope")?.map(DebugNode::from_index));
        let inlined_at = self
            .lexer
            .eat("inlined")
            .then(|| self.lexer.expect("at").and_then(|()| self.location(globals)))
            .transpose()?;
        globals.debug_mut().add_context(Context { function, scope, inlined_at });
        Ok(())
    }
}

impl Code<'_, '_> {
    /// What follows `note`.
    pub(super) fn note(&mut self) -> Parsed {
        let (variable, mut path) =
            (DebugNode::from_index(self.parser.lexer.number::<u32>()? as usize), Vec::new());
        self.parser.lexer.list("[", "]", |lexer| lexer.number().map(|index| path.push(index)))?;
        self.parser.lexer.expect("=")?;
        let (scalar, content) = if self.parser.lexer.eat("gone") {
            (Scalar::U32, Content::Gone)
        } else {
            let scalar = self.parser.lexer.named("`gone`, or a scalar type", Scalar::from_name)?;
            match self.parser.lanes(scalar)? {
                lanes if lanes.is_empty() => {
                    (scalar, Content::Value(self.lone_operand(ValueType::WORD, Style::Guess)?))
                }
                lanes => (scalar, Content::Constant(lanes.into())),
            }
        };
        self.parser.lexer.expect("at")?;
        let location = self.parser.location(self.builder.globals_mut())?;
        self.builder.add_debug_value(DebugValue { variable, path: path.into(), scalar, content, location });
        Ok(())
    }
}
