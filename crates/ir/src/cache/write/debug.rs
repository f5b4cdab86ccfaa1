//! Writes debug information. Nodes and contexts keep their numbers.

use super::Writer;
use crate::cache::format::debug_operand as tag;
use crate::debug::{DebugInfo, Operand};
use crate::{Location, Text};

impl Writer<'_> {
    fn optional_text(&mut self, text: Option<Text>) {
        self.out.optional(text.map(|text| self.definitions.text(text)));
    }

    pub(super) fn location(&mut self, location: Option<Location>) {
        self.optional_text(location.map(|location| location.file));
        if let Some(location) = location {
            self.out.numbers([location.line, location.column]);
            if self.out.is_version_2 {
                self.out.optional(location.context.map(|context| context.index() as u32));
            }
        }
    }

    fn debug_operand(&mut self, operand: Operand) {
        match operand {
            Operand::Void => self.out.number(tag::VOID),
            Operand::Node(node) => self.out.numbers([tag::NODE, node.index() as u64]),
            Operand::Text(text) => self.out.numbers([tag::TEXT, self.definitions.text(text).into()]),
            Operand::Number(scalar, bits) => {
                self.out.numbers([tag::NUMBER, bits]);
                self.out.name(scalar.name());
            }
            Operand::Constant(scalar, constant) => {
                self.out.numbers([tag::CONSTANT, self.definitions.constant(constant).into()]);
                self.out.name(scalar.name());
            }
            Operand::Variable(variable) if self.module.globals().variable(variable).is_some() => {
                self.out.numbers([tag::VARIABLE, self.definitions.variable(variable).into()]);
            }
            Operand::None | Operand::Variable(_) => self.out.number(tag::NONE),
        }
    }

    pub(super) fn debug_info(&mut self, debug: Option<&DebugInfo>) {
        self.out.optional(debug.map(|debug| debug.version));
        let Some(debug) = debug else { return };
        self.out.count(debug.sources.len());
        for source in &debug.sources {
            self.out.number(source.op.0);
            [source.file, source.text].into_iter().for_each(|text| self.optional_text(text));
        }
        self.out.count(debug.nodes.len());
        for node in &debug.nodes {
            self.out.number(node.instruction.0);
            self.out.count(node.operands.len());
            node.operands.iter().for_each(|&operand| self.debug_operand(operand));
        }
        self.out.count(debug.contexts().len());
        for context in debug.contexts() {
            self.optional_text(context.function);
            self.out.optional(context.scope.map(|scope| scope.index() as u32));
            self.location(context.inlined_at);
        }
    }
}
