//! The builder through which every walk emits. It folds, rewrites, numbers and forwards each
//! instruction as it arrives, so what it builds is already as simple as its past allows.

mod accesses;
mod alu;
mod dominators;
mod facts;
mod in_place;
mod narrow;
mod numbering;
mod phis;
mod scalarize;
mod traits;

use nacre_ir::{
    AluOp, Block, Body, Build, Builder, Construct, ConstructKind, Deref, Flags, FloatMode, Globals, Hint,
    Instruction, Intrinsic, Operation, PassContext, Rewriter, Role, SideTable, Source, Target, Value,
};

use self::accesses::Memory;
pub(crate) use self::alu::{Arithmetic, Sources, unsized_bits};
use self::dominators::Dominators;
use self::facts::Fact;
pub(crate) use self::narrow::Narrowing;
use self::numbering::Numbered;
use self::scalarize::Splitting;
pub(crate) use self::traits::Traits;
use crate::features::Features;
use crate::survey::Survey;

/// The simplifier's memory, which is kept from one body to the next to save allocating it.
#[derive(Debug, Default)]
pub(crate) struct State {
    numbered: Numbered,
    dominators: Dominators,
    /// The block before each open loop.
    loop_headers: Vec<Block>,
    facts: SideTable<Value, [Option<Fact>; 2]>,
    /// How many uses each value is expected to get.
    uses: SideTable<Value, u32>,
    memory: Memory,
}

pub(crate) struct Simplifier<'a> {
    builder: Builder<'a>,
    state: &'a mut State,
    survey: &'a Survey,
    pub(crate) context: &'a mut PassContext,
    pub(crate) features: Features,
    splitting: Splitting,
    float_mode: FloatMode,
    rule_depth: u32,
    rules_fired: u32,
}

impl<'a> Simplifier<'a> {
    pub(crate) fn new(
        builder: Builder<'a>,
        state: &'a mut State,
        survey: &'a Survey,
        context: &'a mut PassContext,
        features: Features,
        float_mode: FloatMode,
        expected_size: usize,
    ) -> Self {
        state.numbered.reset(expected_size);
        state.dominators.reset();
        state.loop_headers.clear();
        state.facts.clear();
        state.uses.reset(expected_size, 0);
        state.memory.reset();
        let splitting = Splitting::new(features, &context.target);
        Self {
            builder,
            state,
            survey,
            context,
            features,
            splitting,
            float_mode,
            rule_depth: 0,
            rules_fired: 0,
        }
    }

    pub(crate) fn finish(self) -> Body {
        self.builder.finish()
    }

    /// Adds an instruction as it is. With `renewed`, which differs from it at most in its operands and
    /// stands where it would go, changes that instead.
    #[inline(always)]
    fn build(&mut self, instruction: Instruction<'_>, renewed: Option<Value>) -> Value {
        match renewed {
            Some(value) => self.renew_operands(value, instruction.operands),
            None => self.builder.emit_inline(instruction),
        }
    }

    /// The plain builder, for slots and jumps. Constructs are opened and closed through `self`.
    #[inline]
    pub(crate) fn plain(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }

    #[inline]
    pub(crate) fn is_reachable(&self) -> bool {
        self.builder.is_reachable()
    }

    /// Whether `value` may be used here.
    #[inline]
    pub(crate) fn is_available(&self, value: Value) -> bool {
        self.state.dominators.covers(self.body().block(value))
    }

    /// Expects `count` more uses of `value`.
    #[inline(always)]
    pub(crate) fn add_uses(&mut self, value: Value, count: u32) {
        #[cold]
        fn grown(uses: &mut SideTable<Value, u32>, value: Value) -> &mut u32 {
            uses.resize(value.index() + 64, 0);
            &mut uses[value]
        }
        let uses = &mut self.state.uses;
        let uses = if value.index() < uses.bound() { &mut uses[value] } else { grown(uses, value) };
        *uses = uses.saturating_add(count);
    }

    pub(crate) fn open(&mut self, kind: ConstructKind, operand: Option<Source>, hint: Hint) -> Construct {
        let operand = operand.map(|operand| self.value(operand).into());
        if kind == ConstructKind::Loop {
            self.state.loop_headers.extend(self.builder.current_block());
        }
        let construct = self.builder.open(kind, operand, hint);
        self.enter_block();
        construct
    }

    pub(crate) fn open_scope_if(&mut self, needed: bool) -> Option<Construct> {
        needed.then(|| self.open(ConstructKind::Scope, None, Hint::Unspecified))
    }

    /// The block that is being built, if it is in a loop.
    pub(crate) fn repeated_block(&self) -> Option<Block> {
        self.state.loop_headers.last().and(self.builder.current_block())
    }

    pub(crate) fn open_else(&mut self) {
        self.builder.open_else();
        self.enter_block();
    }

    pub(crate) fn open_case(&mut self, values: &[u64], default: bool) {
        self.builder.open_case(values, default);
        self.enter_block();
    }

    /// Closes the innermost construct.
    pub(crate) fn close(&mut self) {
        self.builder.close();
        // Its merge is the newest block, even if nothing reaches it.
        let body = self.builder.body();
        if let Some(Role::Merge(closed)) = body.blocks().next_back().map(|merge| body.role(merge))
            && self.state.loop_headers.last() == Some(&body.header(closed))
        {
            self.state.loop_headers.pop();
        }
        self.enter_block();
    }

    fn enter_block(&mut self) {
        self.state.dominators.advance(self.builder.body());
        self.state.memory.leave_block();
    }

    /// What is left of a cast, an offset or a handle's packing once it meets what it undoes.
    fn cancel(&mut self, instruction: &Instruction<'_>) -> Option<Value> {
        let body = self.body();
        let first = instruction.operands.first()?.value;
        let simpler = match (instruction.operation, body.operation(first)) {
            (Operation::Deref(Deref::Offset(_)), _)
                if body.constant_splat(instruction.operands[1]) == Some(0) =>
            {
                first
            }
            (Operation::Deref(Deref::Cast(0)), _) if body.ty(first) == instruction.ty => first,
            (Operation::Deref(Deref::Cast(0)), Operation::Deref(Deref::Cast(0))) => body.operand(first, 0),
            (Operation::Intrinsic(Intrinsic::IMAGE_OF), Operation::Intrinsic(Intrinsic::COMBINE)) => {
                body.operand(first, 0)
            }
            (Operation::Intrinsic(Intrinsic::SELECT), Operation::Constant) => {
                instruction.operand(if body.constant_splat(first) == Some(0) { 2 } else { 1 })
            }
            _ => return None,
        };
        (body.ty(simpler) == instruction.ty
            && self.features.contains(Features::FOLD)
            && self.context.fire("cancel"))
        .then_some(simpler)
    }
}

impl Build for Simplifier<'_> {
    #[inline]
    fn body(&self) -> &Body {
        self.builder.body()
    }

    #[inline]
    fn body_mut(&mut self) -> &mut Body {
        self.builder.body_mut()
    }

    #[inline]
    fn globals(&self) -> &Globals {
        self.builder.globals()
    }

    fn globals_mut(&mut self) -> &mut Globals {
        self.builder.globals_mut()
    }

    #[inline]
    fn flags(&self) -> Flags {
        self.builder.flags()
    }

    #[inline]
    fn set_flags(&mut self, flags: Flags) {
        self.builder.set_flags(flags);
    }

    fn emit(&mut self, instruction: Instruction<'_>) -> Source {
        match instruction.operation {
            Operation::Alu(op) => {
                let Instruction { ty, flags, operands, .. } = instruction;
                return self
                    .emit_alu(Arithmetic::new(op, ty, flags), operands.len(), |_, index| operands[index]);
            }
            Operation::Deref(Deref::Member(index)) => {
                return self
                    .emit_member(instruction.ty, instruction.flags, instruction.operand(0), index)
                    .into();
            }
            Operation::Deref(Deref::Element) => {
                let (parent, index) = (instruction.operand(0), instruction.operand(1));
                return self.emit_element(instruction.ty, instruction.flags, parent, index).into();
            }
            Operation::Intrinsic(Intrinsic::LOAD) => {
                let loaded = self.emit_load(instruction, None);
                return self.value(loaded).into();
            }
            Operation::Intrinsic(Intrinsic::STORE) => return self.emit_store(instruction, None).into(),
            Operation::Extension(extension) => {
                if let Some(folded) = self.fold_extension(extension, &instruction) {
                    return folded.into();
                }
            }
            _ => {
                if let Some(simpler) = self.cancel(&instruction) {
                    return simpler.into();
                }
            }
        }
        match self.globals().motion(self.body(), &instruction) {
            motion if motion.is_pure() => self.emit_pure(instruction).into(),
            motion => self.emit_with_effects(instruction, motion, None).into(),
        }
    }

    #[inline]
    fn value(&mut self, source: impl Into<Source>) -> Value {
        let source = source.into();
        if let Some(value) = self.body().whole(source) {
            return value;
        }
        let source = self.resolve(source);
        self.body().whole(source).or_else(|| self.body_mut().swizzle_floating(source)).unwrap_or_else(|| {
            let operands = [source];
            let key = Instruction::new(Operation::Alu(AluOp::Imov), self.ty(source), &operands);
            self.emit_pure(key)
        })
    }
}

impl Rewriter for Simplifier<'_> {
    #[inline]
    fn target(&self) -> &Target {
        &self.context.target
    }

    #[inline]
    fn float_mode(&self) -> FloatMode {
        self.float_mode
    }

    #[inline]
    fn fire(&mut self, name: &'static str) -> bool {
        self.rules_fired += 1;
        self.context.fire(name)
    }

    #[inline]
    fn is_used_once(&self, operand: Source) -> bool {
        self.state.uses.get(operand.value).is_none_or(|&uses| uses <= 1)
    }
}
