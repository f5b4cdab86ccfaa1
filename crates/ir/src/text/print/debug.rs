//! Prints debug information.

use super::{List, Printer, Token};
use crate::debug::{Content, DebugInfo, DebugValue, Operand};
use crate::text::literal::{Lane, Style};
use crate::{Body, Location, Scalar, Text, ValueType};
use nacre_spirv::Op;

impl Printer<'_> {
    pub(super) fn location(&mut self, location: Location) {
        self.plain(" ");
        self.keyword("at");
        self.text(location.file);
        self.show(Token::Plain, format_args!(":{}:{}", location.line, location.column));
        self.numbered("in", location.context.map(|context| context.index()));
    }

    pub(super) fn numbered(&mut self, keyword: &str, number: Option<usize>) {
        if let Some(number) = number {
            self.plain(" ");
            self.keyword(keyword);
            self.show(Token::Literal, number);
        }
    }

    fn labelled(&mut self, keyword: &str, text: Option<Text>) {
        if let Some(text) = text {
            self.plain(" ");
            self.keyword(keyword);
            self.text(text);
        }
    }

    fn typed_lanes(&mut self, scalar: Scalar, lanes: &[u64]) {
        self.word(Token::Type, scalar.name());
        let mut list = List::after("(");
        for &lane in lanes {
            self.item(&mut list);
            self.show(Token::Literal, Lane(lane, scalar.bits(), Style::of(scalar)));
        }
        self.close(&list, ")");
    }

    fn debug_operand(&mut self, operand: Operand) {
        match operand {
            Operand::Void => self.word(Token::Type, "void"),
            Operand::Node(node) => self.show(Token::Literal, node.index()),
            Operand::Text(text) => self.text(text),
            Operand::Number(scalar, bits) => self.typed_lanes(scalar, &[bits]),
            Operand::Constant(scalar, constant) => {
                self.word(Token::Type, scalar.name());
                self.plain(" ");
                self.constant(constant, None);
            }
            Operand::Variable(variable) if self.module.globals().variable(variable).is_some() => {
                self.variable_symbol(variable)
            }
            Operand::None | Operand::Variable(_) => self.word(Token::Literal, "none"),
        }
    }

    pub(super) fn debug_info(&mut self, debug: &DebugInfo) {
        self.end_line();
        for source in &debug.sources {
            self.keyword("debug");
            let kind = match source.op {
                Op::SourceExtension => "extension",
                Op::ModuleProcessed => "process",
                _ => "source",
            };
            self.word(Token::Keyword, kind);
            self.labelled("file", source.file);
            self.labelled("text", source.text);
            self.end_line();
        }
        if debug.version != 0 {
            self.word(Token::Keyword, "debug");
            self.numbered("version", Some(debug.version as usize));
            self.end_line();
        }
        for (index, node) in debug.nodes.iter().enumerate() {
            self.keyword("debug");
            self.show(Token::Plain, format_args!("{index} = "));
            match node.instruction.info() {
                Some(info) => self.word(Token::Operation, info.name()),
                None => self.show(Token::Literal, node.instruction.0),
            }
            let mut list = List::after("(");
            for &operand in &node.operands {
                self.item(&mut list);
                self.debug_operand(operand);
            }
            self.close(&list, ")");
            self.end_line();
        }
        for (index, context) in debug.contexts().iter().enumerate() {
            self.keyword("context");
            self.show(Token::Plain, format_args!("{index} ="));
            self.labelled("function", context.function);
            self.numbered("scope", context.scope.map(|scope| scope.index()));
            if let Some(call) = context.inlined_at {
                self.plain(" ");
                self.word(Token::Keyword, "inlined");
                self.location(call);
            }
            self.end_line();
        }
    }

    pub(super) fn note(&mut self, body: &Body, note: &DebugValue) {
        self.keyword("note");
        self.show(Token::Literal, note.variable.index());
        let mut list = List::after("[");
        for index in &note.path {
            self.item(&mut list);
            self.show(Token::Literal, index);
        }
        self.close(&list, "]");
        self.plain(" = ");
        match &note.content {
            Content::Gone => self.word(Token::Literal, "gone"),
            Content::Constant(lanes) => self.typed_lanes(note.scalar, lanes),
            Content::Value(source) => {
                self.word(Token::Type, note.scalar.name());
                self.plain(" ");
                self.operand(body, *source, (ValueType::WORD, Style::Guess), false);
            }
        }
        self.location(note.location);
        self.end_line();
    }
}
