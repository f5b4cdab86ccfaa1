//! Making a new body from an old one. The tree of a finished body never changes, so this is how
//! every pass changes control flow, and how most change types.

mod hooks;
mod phis;
mod repair;
mod rewrite;

use std::ops::{Deref, DerefMut};

use hashbrown::HashMap;
use smallvec::SmallVec;

pub use self::hooks::{Edit, Rebuild};
use self::phis::Incoming;
use self::repair::Repairs;
pub use self::rewrite::{rebuild, rewrite};
use crate::debug::Content;
use crate::{
    AluOp, Block, Body, Build, Builder, Construct, ConstructKind, Flags, Globals, Instruction, Operation,
    Role, SideTable, Source, Swizzle, Terminator, Value,
};

/// Copies a body into a new one, and lets [hooks](Rebuild) change it on the way.
///
/// It dereferences to the [`Builder`] of the new body, and does three things by itself:
///
/// - It knows what [stands for](Self::get) each old value: a source of any type, or
///   [several](Self::split).
/// - It keeps the code in SSA form, whatever jumps and constructs the hooks add or drop. A value
///   whose definition no longer dominates a use gets there through phis, and is undefined on the
///   paths that bypass it. A logical pointer or a handle, which no phi may hold, is computed again.
/// - It gives new instructions the source location of the one that they replace.
///
/// This makes a loop do nothing unless a condition holds:
///
/// ```
/// use std::convert::Infallible;
///
/// use nacre_ir::{Build, Construct, ConstructKind, Module, Rebuild, Rebuilder, Source, ValueType};
///
/// struct GuardLoops;
///
/// impl Rebuild for GuardLoops {
///     type Error = Infallible;
///
///     fn open(&mut self, new: &mut Rebuilder<'_>, construct: Construct, operand: Option<Source>)
///         -> Result<Construct, Infallible>
///     {
///         let (kind, hint) = (new.old().kind(construct), new.old().hint(construct));
///         if kind == ConstructKind::Loop {
///             let enabled = new.parameter(0, ValueType::BOOL);
///             new.open_if(enabled);
///         }
///         Ok(new.open(kind, operand, hint))
///     }
///
///     fn after(&mut self, new: &mut Rebuilder<'_>, construct: Construct) -> Result<(), Infallible> {
///         if new.old().kind(construct) == ConstructKind::Loop {
///             new.close();
///         }
///         Ok(())
///     }
/// }
///
/// let mut module: Module = "nacre 1
///     export fn @count(%enabled: 1, %limit: 32) -> 32 {
///       loop {
///         %i = phi entry: 0, back: %next
///         %next = iadd %i, 1
///         %done = uge %next, %limit
///         if %done { break }
///       }
///       return %next
///     }"
/// .parse()?;
/// let (globals, functions) = module.parts_mut();
/// for body in functions.bodies_mut() {
///     *body = Rebuilder::new(globals, body).run(&mut GuardLoops)?;
/// }
/// module.validate()?;
/// assert!(module.to_string().contains("phi then: %3, else: undef"), "{module}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Another shape
///
/// [`run`](Self::run) keeps the old constructs, in their order. A pass that needs others opens and
/// closes them itself, and calls [`copy_instructions`](Self::copy_instructions) and
/// [`take_edges`](Self::take_edges) where each old block is to go. It copies each block at most once,
/// after those that dominate it, and runs the blocks on each path in their old order.
///
/// To copy code from another module, use an [`Importer`](crate::link::Importer).
#[derive(Debug)]
pub struct Rebuilder<'a> {
    builder: Builder<'a>,
    old: &'a Body,
    /// What stands for each old value where that is defined; for a split one, its first part.
    copies: SideTable<Value, Option<Source>>,
    /// The other parts of the values that are split.
    further_parts: HashMap<Value, SmallVec<[Source; 3]>>,
    /// The copy of each old construct that has been opened where control can get.
    constructs: SideTable<Construct, Option<Construct>>,
    /// The old block that was started last, if control gets there, and the new block that starts it.
    started: Option<(Block, Block)>,
    /// The present block, as long as the new control flow has been the old one block for block. Each
    /// definition then still dominates its uses, and nothing needs a test.
    intact: Option<Block>,
    incoming: Incoming,
    repairs: Repairs,
    /// Memory for the operands of one instruction.
    operands: Vec<Source>,
}

impl<'a> Deref for Rebuilder<'a> {
    type Target = Builder<'a>;

    #[inline]
    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a> DerefMut for Rebuilder<'a> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl<'a> Rebuilder<'a> {
    /// A rebuilder at the start of an empty copy of `old`, which is valid.
    pub fn new(globals: &'a mut Globals, old: &'a Body) -> Self {
        Self {
            builder: Builder::with_capacity(globals, old.value_bound(), old.blocks().len()),
            old,
            copies: old.value_table(None),
            further_parts: HashMap::new(),
            constructs: old.construct_table(None),
            started: None,
            intact: None,
            incoming: Incoming::default(),
            repairs: Repairs::default(),
            operands: Vec::with_capacity(8),
        }
    }

    /// Copies the whole body through `hooks`.
    ///
    /// # Errors
    /// The first that a hook gives.
    ///
    /// # Panics
    /// If the hooks do not close what they open, or keep an instruction whose operand they have split.
    pub fn run<H: Rebuild>(mut self, hooks: &mut H) -> Result<Body, H::Error> {
        self.start(hooks)?;
        let (old, mut is_intact) = (self.old, true);
        for block in old.blocks() {
            // A hook changes the control flow by adding a block, or by ending one.
            let expected = old.is_reachable(block).then_some(block);
            self.start_block(block);
            is_intact &= self.builder.current_block() == expected;
            self.intact = expected.filter(|_| is_intact);
            self.copy_instructions(block, hooks)?;
            self.offer_terminator(block, hooks)?;
            is_intact &= self.builder.current_block() == expected;
            self.copy_terminator(block, hooks)?;
        }
        let mut body = self.finish();
        if is_intact {
            body.copy_revisability(old);
        }
        Ok(body)
    }

    /// The body that is being copied.
    #[inline]
    pub fn old(&self) -> &'a Body {
        self.old
    }

    /// The builder of the new body, for a function that takes any [`Build`].
    #[inline]
    pub fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }

    /// What stands here for a source of the old body. One that has not been copied is undefined.
    #[inline(always)]
    pub fn get(&mut self, old: impl Into<Source>) -> Source {
        let Source { value, swizzle } = old.into();
        let copy = match self.copies[value] {
            Some(copy) if self.intact == self.builder.current_block() => copy,
            Some(copy) => self.repaired(copy),
            None => self.without_copy(value),
        };
        copy.swizzled(swizzle)
    }

    fn without_copy(&mut self, value: Value) -> Source {
        if !self.old.operation(value).floats() {
            return self.builder.undef(self.old.ty(value)).into();
        }
        let copy = self.builder.body_mut().import_floating(self.old, value);
        if self.old.is_touched(value) {
            self.builder.body_mut().touch(copy);
        }
        *self.copies[value].insert(copy.into())
    }

    /// Lets several sources stand for the old `value`, and gives the edit that says so. The hooks must
    /// then replace each instruction that uses it, and [split](Rebuild::phi_types) each such phi.
    ///
    /// # Panics
    /// If there is no part.
    #[must_use]
    pub fn split(&mut self, value: Value, parts: &[Source]) -> Edit {
        let (&first, rest) = parts.split_first().expect("a value has a part");
        if !rest.is_empty() {
            self.further_parts.insert(value, rest.into());
        } else if !self.further_parts.is_empty() {
            self.further_parts.remove(&value);
        }
        self.copies[value] = Some(first);
        Edit::Replace(first)
    }

    /// All that stands here for the old `value`: one source, unless it has been [split](Self::split).
    pub fn parts(&mut self, value: Value) -> Vec<Source> {
        let mut parts = Vec::new();
        self.add_parts(value, &mut parts);
        parts
    }

    #[inline]
    fn add_parts(&mut self, value: Value, parts: &mut Vec<Source>) {
        parts.push(self.get(value));
        if !self.further_parts.is_empty() {
            let further = self.further_parts.get(&value).cloned().unwrap_or_default();
            parts.extend(further.into_iter().map(|part| self.repaired(part)));
        }
    }

    /// Checks that what is about to be copied as it is does not read only a part of its operands.
    #[inline]
    fn expect_whole(&self, operands: impl IntoIterator<Item = Value>) {
        if !self.further_parts.is_empty() {
            let is_split = operands.into_iter().any(|operand| self.further_parts.contains_key(&operand));
            assert!(!is_split, "a value is split, but one of its uses is kept");
        }
    }

    /// Does what a hook has said about a phi or a floating value, which need no copying.
    #[inline]
    fn apply(&mut self, value: Value, edit: Edit) {
        let copy = match edit {
            Edit::Keep => return,
            Edit::Replace(source) => source,
            Edit::Remove => self.builder.undef(self.old.ty(value)).into(),
        };
        self.builder.body_mut().touch(copy.value);
        // A phi that was split, and has now been put together again.
        if self.copies[value].replace(copy).is_some_and(|first| first != copy) {
            self.further_parts.remove(&value);
        }
    }

    /// The new construct that stands for an old one, to jump out of it or to repeat it. Where such a
    /// jump leads, a phi is undefined, or in a loop keeps its value, unless it is [given](Self::give) one.
    ///
    /// # Panics
    /// If it has not been opened.
    pub fn copy_of(&self, construct: Construct) -> Construct {
        self.constructs[construct].expect("the construct has been opened")
    }

    /// Says which new construct stands for an old one that the pass has opened in its own way.
    #[doc(hidden)]
    pub fn set_copy(&mut self, construct: Construct, copy: Construct) {
        self.constructs[construct] = Some(copy);
    }

    /// Calls the hooks [`start`](Rebuild::start) and [`floating`](Rebuild::floating).
    ///
    /// # Errors
    /// The first that a hook gives.
    pub fn start<H: Rebuild>(&mut self, hooks: &mut H) -> Result<(), H::Error> {
        hooks.start(self)?;
        let old = self.old;
        for value in old.values().filter(|&value| old.operation(value).floats() && old.use_count(value) > 0) {
            let edit = hooks.floating(self, value)?;
            self.apply(value, edit);
        }
        Ok(())
    }

    /// Does whatever starts `block` in the old body: opens an `else` or a case, or closes a construct.
    /// The block's phis are then copied as they are, even if they have only one operand.
    ///
    /// # Panics
    /// If that construct's copy is not the innermost that is open.
    #[doc(hidden)]
    pub fn start_block(&mut self, block: Block) {
        let (old, builder) = (self.old, &mut self.builder);
        let role = old.role(block);
        if let Role::Arm(construct, _) | Role::Merge(construct) = role
            && let Some(copy) = self.constructs[construct]
        {
            assert!(builder.innermost() == copy, "a construct has been left open");
        }
        match role {
            Role::Arm(construct, arm) if old.kind(construct) == ConstructKind::Switch => {
                let case = &old.cases(construct)[arm as usize];
                builder.open_case(case.values(), case.is_default());
            }
            Role::Arm(_, 1) => builder.open_else(),
            Role::Merge(_) => builder.close(),
            Role::Arm(..) | Role::Entry => {}
        }
        self.started = builder.current_block().map(|start| (block, start));
    }

    /// Copies the phis and the other instructions of `block` to the present place.
    ///
    /// # Errors
    /// The first that a hook gives.
    pub fn copy_instructions<H: Rebuild>(&mut self, block: Block, hooks: &mut H) -> Result<(), H::Error> {
        let old = self.old;
        self.builder.set_flags(Flags::NONE);
        self.builder.set_location(None);
        let mut next = self.copy_phis(block, hooks)?;
        if let Role::Merge(construct) = old.role(block)
            && self.constructs[construct].is_some()
        {
            hooks.after(self, construct)?;
        }
        let (mut operands, has_locations) = (std::mem::take(&mut self.operands), old.has_locations());
        let has_notes = old.has_debug_values();
        if has_notes {
            self.copy_notes(block, None);
        }
        let is_plain = !hooks.edits_arithmetic() && !has_locations && !has_notes;
        while let Some(value) = next.filter(|_| self.builder.is_reachable()) {
            next = old.next(value);
            if is_plain
                && self.further_parts.is_empty()
                && let Operation::Alu(op) = old.operation(value)
                && self.copy_arithmetic(value, op)
            {
                continue;
            }
            let original = old.instruction(value);
            self.builder.set_flags(original.flags.without(Flags::PERMISSIONS));
            if has_locations {
                self.builder.set_location(old.location(value).map(|location| hooks.location(location)));
            }
            if operands.len() < original.operands.len() {
                operands.resize(original.operands.len(), value.into());
            }
            let copies = &mut operands[..original.operands.len()];
            for (copy, &operand) in copies.iter_mut().zip(original.operands) {
                *copy = self.get(operand);
                // Only arithmetic reads through a swizzle, and its operands all have one.
                if operand.swizzle == Swizzle::WHOLE && copy.swizzle != Swizzle::WHOLE {
                    *copy = self.builder.value(*copy).into();
                }
            }
            let instruction = original.with_operands(copies);
            self.copies[value] = match self.offer(hooks, value, instruction)? {
                Edit::Keep => {
                    self.expect_whole(original.operands.iter().map(|operand| operand.value));
                    let copy = self.builder.emit(instruction);
                    if !old.is_touched(value) {
                        self.builder.body_mut().settle(copy.value);
                    }
                    Some(copy)
                }
                Edit::Replace(source) => {
                    self.builder.body_mut().touch(source.value);
                    Some(source)
                }
                Edit::Remove => None,
            };
            if has_notes {
                self.copy_notes(block, Some(value));
            }
        }
        self.operands = operands;
        self.builder.set_flags(Flags::NONE);
        Ok(())
    }

    #[inline(always)]
    fn offer<H: Rebuild>(
        &mut self,
        hooks: &mut H,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, H::Error> {
        if !hooks.edits_arithmetic() && matches!(instruction.operation, Operation::Alu(_)) {
            return Ok(Edit::Keep);
        }
        hooks.instruction(self, value, instruction)
    }

    /// Copies arithmetic on two or three operands, which most instructions are. Returns whether it is that.
    #[inline(never)]
    fn copy_arithmetic(&mut self, value: Value, op: AluOp) -> bool {
        let old = self.old;
        let bare = Instruction::new(Operation::Alu(op), old.ty(value), &[]).with_flags(old.flags(value));
        let copy = match *old.operands(value) {
            [first, second] => {
                let operands = [self.get(first), self.get(second)];
                self.builder.emit_inline(bare.with_operands(&operands))
            }
            [first, second, third] => {
                let operands = [self.get(first), self.get(second), self.get(third)];
                self.builder.emit_inline(bare.with_operands(&operands))
            }
            _ => return false,
        };
        if !old.is_touched(value) {
            self.builder.body_mut().settle(copy);
        }
        self.copies[value] = Some(copy.into());
        true
    }

    /// It builds nothing for them, so a value that would take a phi or a move is gone.
    #[cold]
    fn copy_notes(&mut self, block: Block, after: Option<Value>) {
        let old = self.old;
        for mut note in old.notes_after(block, after).cloned() {
            if let Content::Value(Source { value, swizzle }) = note.content {
                let is_whole = |copy: &Source| {
                    self.builder.ty(*copy) == old.ty(value)
                        && !self.further_parts.contains_key(&value)
                        && !old.is_spoiled(value)
                };
                note.content = self.copies[value]
                    .filter(is_whole)
                    .map_or(Content::Gone, |copy| Content::Value(copy.swizzled(swizzle)));
            }
            self.builder.add_debug_value(note);
        }
    }

    /// Ends the present block as `block` ends in the old body, which [takes its edges](Self::take_edges).
    ///
    /// # Errors
    /// The first that a hook gives.
    #[doc(hidden)]
    pub fn end_block<H: Rebuild>(&mut self, block: Block, hooks: &mut H) -> Result<(), H::Error> {
        self.offer_terminator(block, hooks)?;
        self.copy_terminator(block, hooks)
    }

    #[inline]
    fn offer_terminator<H: Rebuild>(&mut self, block: Block, hooks: &mut H) -> Result<(), H::Error> {
        if self.builder.is_reachable() { hooks.terminator(self, block) } else { Ok(()) }
    }

    fn copy_terminator<H: Rebuild>(&mut self, block: Block, hooks: &mut H) -> Result<(), H::Error> {
        let (old, terminator) = (self.old, self.old.terminator(block));
        if !self.builder.is_reachable() {
            if let Terminator::Enter(construct) = terminator {
                // The builder only counts such a construct, so that its arms and its end match up.
                self.builder.open(old.kind(construct), None, old.hint(construct));
            }
            return Ok(());
        }
        let operand = old.block_operand(block).map(|operand| self.get(operand));
        self.take_edges(block, hooks)?;
        match terminator {
            Terminator::Enter(construct) => {
                let copy = hooks.open(self, construct, operand)?;
                self.set_copy(construct, copy);
            }
            Terminator::Break(construct) => self.builder.break_from(self.copy_of(construct)),
            Terminator::Continue(construct) => self.builder.continue_loop(self.copy_of(construct)),
            Terminator::Fallthrough => self.builder.fall_through(),
            Terminator::Return => {
                self.expect_whole(old.block_operand(block));
                match operand {
                    Some(result) => self.builder.return_value(result),
                    None => self.builder.return_void(),
                }
            }
            Terminator::Unreachable => self.builder.unreachable(),
        }
        Ok(())
    }

    /// Ends the new body, as [`Builder::finish`] does.
    pub fn finish(self) -> Body {
        self.builder.finish()
    }
}
