//! Reads debug information. The validator checks the numbers of nodes and contexts.

use nacre_spirv::{Op, ShaderDebugInfo};

use super::Reader;
use super::input::Read;
use crate::cache::format::debug_operand as tag;
use crate::debug::{Context, Node, Operand, SourceRecord};
use crate::{DebugContext, DebugNode, Globals, Location, Scalar, Text};

impl Reader<'_> {
    fn optional_text(&mut self) -> Read<Option<Text>> {
        self.input.optional()?.map(|at| self.input.look_up(&self.texts, at as usize)).transpose()
    }

    pub(super) fn optional_node(&mut self) -> Read<Option<DebugNode>> {
        Ok(self.input.optional()?.map(|index| DebugNode::from_index(index as usize)))
    }

    pub(super) fn location(&mut self) -> Read<Option<Location>> {
        let Some(file) = self.optional_text()? else { return Ok(None) };
        let (line, column) = (self.input.number()?, self.input.number()?);
        let context = if self.input.is_version_2 { self.input.optional()? } else { None };
        Ok(Some(Location {
            file,
            line,
            column,
            context: context.map(|index| DebugContext::from_index(index as usize)),
        }))
    }

    fn debug_operand(&mut self) -> Read<Operand> {
        Ok(match self.input.wide()? {
            tag::NONE => Operand::None,
            tag::VOID => Operand::Void,
            tag::NODE => Operand::Node(DebugNode::from_index(self.input.number::<u32>()? as usize)),
            tag::TEXT => Operand::Text(self.input.one_of(&self.texts)?),
            tag::NUMBER => {
                let bits = self.input.wide()?;
                Operand::Number(self.input.name(Scalar::from_name)?, bits)
            }
            tag::CONSTANT => {
                let constant = self.input.one_of(&self.constants)?;
                Operand::Constant(self.input.name(Scalar::from_name)?, constant)
            }
            tag::VARIABLE => Operand::Variable(self.input.one_of(&self.variables)?),
            _ => return Err(self.input.malformed("unknown kind of debug operand")),
        })
    }

    pub(super) fn debug_info(&mut self, globals: &mut Globals) -> Read {
        let Some(version) = self.input.optional()? else { return Ok(()) };
        let debug = globals.debug_mut();
        debug.version = version;
        for _ in 0..self.input.count()? {
            debug.sources.push(SourceRecord::new(
                Op(self.input.number()?),
                self.optional_text()?,
                self.optional_text()?,
            ));
        }
        for _ in 0..self.input.count()? {
            let instruction = ShaderDebugInfo(self.input.number()?);
            let operands = (0..self.input.count()?).map(|_| self.debug_operand()).collect::<Read<_>>()?;
            debug.nodes.push(Node::new(instruction, operands));
        }
        for _ in 0..self.input.count()? {
            debug.add_context(Context {
                function: self.optional_text()?,
                scope: self.optional_node()?,
                inlined_at: self.location()?,
            });
        }
        Ok(())
    }
}
