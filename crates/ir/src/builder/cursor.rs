//! Adding instructions in the middle of a finished body.

use super::Build;
use crate::{Block, Body, Flags, Globals, Instruction, Source, Value};

/// Builds straight-line code at a place in a finished body. To insert control flow, use
/// [`rewrite`](crate::rewrite).
///
/// ```
/// use nacre_ir::{Block, Build, Cursor, Module};
///
/// let mut module: Module = "nacre 1; export fn @same(%x: 32) -> 32 { return %x }".parse()?;
/// let (globals, functions) = module.parts_mut();
/// let body = functions.bodies_mut().next().unwrap();
/// let returned = body.block_operand(Block::ENTRY).unwrap();
/// let clamped = Cursor::at_end(globals, body, Block::ENTRY).fsat(returned);
/// body.set_block_operand(Block::ENTRY, Some(clamped.value));
/// assert!(module.validate().is_ok() && module.to_string().contains("fsat %0"));
/// # Ok::<(), nacre_ir::text::ParseError>(())
/// ```
#[derive(Debug)]
pub struct Cursor<'a> {
    globals: &'a mut Globals,
    body: &'a mut Body,
    block: Block,
    before: Option<Value>,
    flags: Flags,
}

impl<'a> Cursor<'a> {
    /// A cursor before an instruction, whose source location new instructions get.
    ///
    /// # Panics
    /// If the instruction floats or has been removed.
    pub fn before(globals: &'a mut Globals, body: &'a mut Body, value: Value) -> Self {
        let block = body.block(value).expect("an instruction in a block");
        Self { globals, body, block, before: Some(value), flags: Flags::NONE }
    }

    /// A cursor at the end of a block.
    pub fn at_end(globals: &'a mut Globals, body: &'a mut Body, block: Block) -> Self {
        Self { globals, body, block, before: None, flags: Flags::NONE }
    }
}

impl Build for Cursor<'_> {
    fn body(&self) -> &Body {
        self.body
    }

    fn body_mut(&mut self) -> &mut Body {
        self.body
    }

    fn globals(&self) -> &Globals {
        self.globals
    }

    fn globals_mut(&mut self) -> &mut Globals {
        self.globals
    }

    fn flags(&self) -> Flags {
        self.flags
    }

    fn set_flags(&mut self, flags: Flags) {
        self.flags = flags;
    }

    fn emit(&mut self, instruction: Instruction<'_>) -> Source {
        let value = self.body.insert(self.block, self.before, instruction);
        if let Some(location) = self.before.and_then(|next| self.body.location(next)) {
            self.body.set_location(value, location);
        }
        value.into()
    }
}
