//! Lines, scopes and the values of variables. No other instruction is added for their sake.

use nacre_ir::debug::{Content, DebugValue};
use nacre_ir::{DebugContext, Location};
use nacre_spirv::{Op, ShaderDebugInfo as Info};

use super::values::Values;
use crate::code::Code;
use crate::graph::Node;
use crate::number::{Id, Shape, Words};

/// The line and the scope that have been written last. They hold to the end of their node.
#[derive(Default)]
pub(super) struct Marks {
    node: Option<Node>,
    location: Option<Location>,
    /// Whether the line is a `DebugLine`, and not an `OpLine`.
    is_debug_line: bool,
    scope: Option<DebugContext>,
}

pub(super) fn write(code: &mut Code<'_, '_>, instruction: Info, operands: &[Id]) {
    let (void, set) = (code.module.result_type(None), code.module.debug_set());
    let words: Words = [set, instruction.0].iter().chain(operands).copied().collect();
    code.op(Op::ExtInst, void, &words);
}

impl Marks {
    /// Makes `location` that of what is written next.
    pub(super) fn mark(&mut self, code: &mut Code<'_, '_>, location: Option<Location>) {
        if self.node.replace(code.graph.current()) != self.node {
            (self.location, self.scope) = (None, None);
        }
        if self.location == location {
            return;
        }
        let before = std::mem::replace(&mut self.location, location);
        let context = location.and_then(|location| location.context);
        if context != self.scope {
            match context.and_then(|context| code.module.debug_scope(context)) {
                Some(operands) => {
                    write(code, Info::DebugScope, &operands);
                    self.scope = context;
                }
                None => self.scope.take().into_iter().for_each(|_| write(code, Info::DebugNoScope, &[])),
            }
        }
        let line_of = |location: Option<Location>| {
            location
                .filter(|it| it.line != 0 || it.context.is_none())
                .map(|it| Location::new(it.file, it.line, it.column))
        };
        let (before, line) = (line_of(before), line_of(location));
        let source = line.filter(|_| self.scope.is_some()).and_then(|line| code.module.debug_source(line));
        if before == line && self.is_debug_line == source.is_some() {
            return;
        }
        match (std::mem::replace(&mut self.is_debug_line, source.is_some()), before) {
            (_, None) => {}
            (true, _) if source.is_none() => write(code, Info::DebugNoLine, &[]),
            (false, _) if source.is_some() || line.is_none() => code.statement(Op::NoLine, &[]),
            _ => {}
        }
        match (line, source) {
            (Some(line), Some(source)) => {
                let [line, column] = [line.line, line.column].map(|number| code.module.word(number));
                write(code, Info::DebugLine, &[source, line, line, column, column]);
            }
            (Some(line), None) => {
                let file = code.module.string(line.file);
                code.statement(Op::Line, &[file, line.line, line.column]);
            }
            (None, _) => {}
        }
    }

    /// Writes a `DebugValue`. One that is gone is an `OpUndef`.
    pub(super) fn note(&mut self, values: &mut Values<'_, '_>, note: &DebugValue) {
        self.mark(&mut values.code, Some(note.location));
        if self.scope.is_none() {
            return;
        }
        let id = match &note.content {
            Content::Value(source) => values.existing(*source),
            Content::Constant(lanes) => values.code.module.debug_number(note.scalar, lanes),
            _ => None,
        };
        let module = &mut *values.code.module;
        let id = id.unwrap_or_else(|| {
            let ty = module.number_type(Shape::UINT);
            module.intern_constant(Op::Undef, ty, &[])
        });
        let mut operands =
            Words::from_slice(&[module.debug_node(note.variable), id, module.debug_expression()]);
        operands.extend(note.path.iter().map(|&index| module.word(index)));
        write(&mut values.code, Info::DebugValue, &operands);
    }
}
