//! Debug information: whatever it names exists.

use super::{Check, ValidationError, globals};
use crate::debug::{Content, DebugInfo, DebugValue, Operand};
use crate::{Body, DebugNode, Globals, Location, Module, Text, ValueType};

struct Checker<'a> {
    globals: &'a Globals,
    debug: &'a DebugInfo,
}

impl Checker<'_> {
    fn text(&self, text: Option<Text>) -> Check {
        require!(
            text.is_none_or(|text| text.index() < self.globals.texts().len()),
            "it names an unknown string"
        );
        Ok(())
    }

    fn node(&self, node: Option<DebugNode>) -> Check {
        require!(
            node.is_none_or(|node| node.index() < self.debug.nodes.len()),
            "it names an unknown debug node"
        );
        Ok(())
    }

    /// Only the first `contexts` may be named.
    fn location(&self, location: Location, contexts: usize) -> Check {
        require!(
            location.context.is_none_or(|context| context.index() < contexts),
            "it names an unknown or later context"
        );
        self.text(Some(location.file))
    }

    fn operand(&self, operand: Operand) -> Check {
        match operand {
            Operand::Node(node) => self.node(Some(node))?,
            Operand::Text(text) => self.text(Some(text))?,
            Operand::Number(scalar, bits) => {
                require!(bits >> (scalar.bits() - 1) <= 1, "a number does not fit its type")
            }
            Operand::Constant(scalar, constant) => {
                require!(
                    globals::is_scalar_of(self.globals, constant, scalar.bits()),
                    "a constant is no {scalar}"
                )
            }
            Operand::None | Operand::Void | Operand::Variable(_) => {}
        }
        Ok(())
    }

    fn tables(&self) -> Check {
        self.debug
            .sources
            .iter()
            .flat_map(|source| [source.file, source.text])
            .try_for_each(|text| self.text(text))?;
        self.debug
            .nodes
            .iter()
            .flat_map(|node| &node.operands)
            .try_for_each(|&operand| self.operand(operand))?;
        for (earlier, context) in self.debug.contexts().iter().enumerate() {
            self.text(context.function).and(self.node(context.scope))?;
            context.inlined_at.map_or(Ok(()), |call| self.location(call, earlier))?;
        }
        Ok(())
    }

    fn note(&self, body: &Body, note: &DebugValue) -> Check {
        self.node(Some(note.variable)).and(self.location(note.location, self.debug.contexts().len()))?;
        let fits = match &note.content {
            Content::Gone => true,
            Content::Value(source) => {
                source.value.index() < body.value_bound()
                    && source.swizzle.iter().all(|lane| lane < body.ty(source.value).lanes())
            }
            Content::Constant(lanes) => {
                u8::try_from(lanes.len()).is_ok_and(ValueType::is_lane_count)
                    && lanes.iter().all(|lane| lane >> (note.scalar.bits() - 1) <= 1)
            }
        };
        require!(fits, "a variable's value does not fit its type");
        Ok(())
    }

    fn body(&self, body: &Body) -> Check {
        let values = body.has_locations().then(|| body.values()).into_iter().flatten();
        values
            .filter_map(|value| body.location(value))
            .try_for_each(|it| self.location(it, self.debug.contexts().len()))?;
        body.all_notes().try_for_each(|note| self.note(body, note))
    }
}

pub(super) fn check(module: &Module) -> Result<(), ValidationError> {
    let none = DebugInfo::default();
    let checker = Checker { globals: module.globals(), debug: module.globals().debug().unwrap_or(&none) };
    checker.tables().map_err(|fault| ValidationError::new(fault, "debug information", None, 0))?;
    for (function, data) in module.functions().iter() {
        let checked =
            checker.node(data.debug).and_then(|()| data.body.iter().try_for_each(|body| checker.body(body)));
        checked.map_err(|fault| ValidationError::in_function(fault, function, data))?;
    }
    Ok(())
}
