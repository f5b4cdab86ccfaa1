//! Building a body from its start to its end.

mod build;
mod control;
mod cursor;
mod slots;

pub use build::Build;
pub use cursor::Cursor;

use self::control::Frame;
use self::slots::Slots;
use crate::debug::DebugValue;
use crate::{Block, Body, Flags, Globals, Instruction, Location, Operation, Source, Value, ValueType};

/// Builds a [`Body`] in program order: instructions through [`Build`], control flow by opening
/// and closing constructs, and phis by writing and reading [slots](Self::add_slot).
///
/// Whatever is built after a jump, and before the arm ends, cannot run and is left out.
///
/// ```
/// use nacre_ir::{Build, Builder, Module, ValueType};
///
/// // The sum of the numbers below the parameter.
/// let mut module = Module::default();
/// let mut builder = Builder::new(module.globals_mut());
/// let (zero, one) = (builder.integer(32, 0), builder.integer(32, 1));
/// let limit = builder.parameter(0, ValueType::WORD);
/// let (counter, sum) = (builder.add_slot(ValueType::WORD), builder.add_slot(ValueType::WORD));
/// builder.write_slot(counter, zero);
/// builder.write_slot(sum, zero);
///
/// let repeat = builder.open_loop();
/// let (count, total) = (builder.read_slot(counter), builder.read_slot(sum));
/// let done = builder.uge(count, limit);
/// builder.open_if(done);
/// builder.break_from(repeat);
/// builder.close();
/// let (next_count, next_total) = (builder.iadd(count, one), builder.iadd(total, count));
/// builder.write_slot(counter, next_count);
/// builder.write_slot(sum, next_total);
/// builder.close();
///
/// let result = builder.read_slot(sum);
/// builder.return_value(result);
/// let body = builder.finish();
/// assert_eq!(body.phis(body.arms(repeat)[0]).count(), 2);
/// ```
#[derive(Debug)]
pub struct Builder<'a> {
    globals: &'a mut Globals,
    body: Body,
    /// Where instructions go; none after a jump.
    current: Option<Block>,
    /// What they go before, if not at the end. Only in a body that has been [resumed](Self::resume).
    before: Option<Value>,
    open: Vec<Frame>,
    /// How many constructs have been opened where nothing can run.
    skipped: u32,
    flags: Flags,
    location: Option<Location>,
    slots: Slots,
}

impl<'a> Builder<'a> {
    /// A builder at the start of an empty body.
    pub fn new(globals: &'a mut Globals) -> Self {
        Self::with_capacity(globals, 16, 1)
    }

    /// The same, with room for so many instructions and blocks.
    pub fn with_capacity(globals: &'a mut Globals, instructions: usize, blocks: usize) -> Self {
        Self::resume(globals, Body::with_capacity(instructions, blocks))
    }

    /// A builder that adds instructions to a finished body, wherever it is [moved](Self::move_before).
    /// It must build no control flow and use no slot, and ends with [`into_body`](Self::into_body).
    #[doc(hidden)]
    #[inline]
    pub fn resume(globals: &'a mut Globals, body: Body) -> Self {
        Self {
            globals,
            body,
            current: Some(Block::ENTRY),
            before: None,
            open: Vec::new(),
            skipped: 0,
            flags: Flags::NONE,
            location: None,
            slots: Slots::default(),
        }
    }

    /// Has instructions go to `block`, before `before` or else to its end.
    #[doc(hidden)]
    #[inline]
    pub fn move_before(&mut self, block: Block, before: Option<Value>) {
        (self.current, self.before) = (Some(block), before);
    }

    /// Gives a [resumed](Self::resume) body back.
    #[doc(hidden)]
    pub fn into_body(self) -> Body {
        self.body
    }

    /// The block that instructions go to, unless control cannot get here.
    #[inline]
    pub fn current_block(&self) -> Option<Block> {
        self.current
    }

    /// Whether control can get here.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    /// Sets the place in the source that new instructions come from.
    #[inline]
    pub fn set_location(&mut self, location: Option<Location>) {
        self.location = location;
    }

    /// The place in the source that new instructions come from.
    pub fn location(&self) -> Option<Location> {
        self.location
    }

    /// Says what a variable of the source holds from here on.
    #[doc(hidden)]
    pub fn add_debug_value(&mut self, note: DebugValue) {
        if let Some(block) = self.current {
            self.body.add_debug_value(block, note);
        }
    }

    /// [`emit`](Build::emit), for a hot caller that knows the instruction's shape.
    #[doc(hidden)]
    #[inline(always)]
    pub fn emit_inline(&mut self, instruction: Instruction<'_>) -> Value {
        let Some(block) = self.current else { return self.unreached_result(instruction.ty) };
        let value = self.body.add(block, self.before, instruction);
        if self.location.is_some() {
            self.locate(value);
        }
        value
    }

    #[cold]
    fn unreached_result(&mut self, ty: ValueType) -> Value {
        self.body.add_floating(Operation::Undef, if ty == ValueType::Void { ValueType::BOOL } else { ty })
    }

    #[cold]
    fn locate(&mut self, value: Value) {
        self.location.into_iter().for_each(|location| self.body.set_location(value, location));
    }

    /// Ends the body, with a plain return if control gets here.
    ///
    /// # Panics
    /// If a construct is still open.
    pub fn finish(mut self) -> Body {
        assert!(self.open.is_empty() && self.skipped == 0, "a construct is still open");
        self.return_void();
        self.remove_redundant_phis();
        self.body
    }
}

impl Build for Builder<'_> {
    #[inline]
    fn body(&self) -> &Body {
        &self.body
    }

    #[inline]
    fn body_mut(&mut self) -> &mut Body {
        &mut self.body
    }

    #[inline]
    fn globals(&self) -> &Globals {
        self.globals
    }

    #[inline]
    fn globals_mut(&mut self) -> &mut Globals {
        self.globals
    }

    #[inline]
    fn flags(&self) -> Flags {
        self.flags
    }

    #[inline]
    fn set_flags(&mut self, flags: Flags) {
        self.flags = flags;
    }

    #[inline(never)]
    fn emit(&mut self, instruction: Instruction<'_>) -> Source {
        self.emit_inline(instruction).into()
    }

    #[inline(always)]
    fn emit_shaped(&mut self, instruction: Instruction<'_>) -> Source {
        self.emit_inline(instruction).into()
    }
}
