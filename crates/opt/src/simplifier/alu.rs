//! Arithmetic: copy propagation, constant folding, and the way into the rules.
//!
//! ```text
//! %v = vec2 %x, 2.0
//! %a = fmul %v.y, 3.0      =>      %b = fadd %x, 6.0
//! %b = fadd %a, %v.x
//! ```

use arrayvec::ArrayVec;
use nacre_ir::matcher::Candidates;
use nacre_ir::{AluOp, Body, Build, Flags, Instruction, Operation, Source, Swizzle, Value, ValueType};
use nacre_ir_opcodes::{BaseType, evaluate};

use super::Simplifier;
use super::numbering::Key;
use super::traits::Traits;
use crate::algebra;
use crate::features::Features;

/// How deeply rules may fire on what other rules build. It cuts off a set of rules that loops.
const RULE_DEPTH: u32 = 12;
/// How many rules may fire for one instruction of the input.
const RULE_BUDGET: u32 = 256;

pub(crate) type Sources = ArrayVec<Source, 16>;

/// An ALU instruction without its operands. It fits a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arithmetic {
    pub(crate) op: AluOp,
    pub(crate) flags: Flags,
    pub(crate) bits: u8,
    pub(crate) lanes: u8,
}

impl Arithmetic {
    #[inline(always)]
    pub(crate) fn new(op: AluOp, ty: ValueType, flags: Flags) -> Self {
        Self { op, flags, bits: ty.bits(), lanes: ty.lanes() }
    }

    #[inline(always)]
    pub(crate) fn ty(self) -> ValueType {
        ValueType::number(self.bits, self.lanes)
    }

    #[inline(always)]
    fn on(self, operands: &[Source]) -> Instruction<'_> {
        Instruction::new(Operation::Alu(self.op), self.ty(), operands).with_flags(self.flags)
    }
}

/// The bit size that an operation's unsized operands share.
#[inline]
pub(crate) fn unsized_bits(body: &Body, op: AluOp, operands: &[Source]) -> u8 {
    let mut inputs = op.info().inputs().iter().zip(operands);
    inputs.find(|(input, _)| input.bits() == 0).map_or(32, |(_, operand)| body.ty(operand.value).bits())
}

/// Whether every device gives for `op` just what the evaluator does. Vulkan allows an error in a
/// quotient, a root or a sine, and lets a multiply-add be rounded once or twice.
#[cold]
fn is_rounded_alike(op: AluOp) -> bool {
    use AluOp::*;
    let info = op.info();
    info.output().base() != BaseType::Float
        || info.is_conversion()
        || matches!(op, Fadd | Fsub | Fmul | Fneg | Fabs | Fmin | Fmax | Fsat | Fsign)
        || matches!(op, Ffloor | Fceil | Ftrunc | FroundEven | Ffract)
}

impl Simplifier<'_> {
    /// What `source` comes to once moves, vectors and known facts are seen through.
    #[inline]
    pub(crate) fn resolve(&mut self, source: Source) -> Source {
        let source = self.without_copies(source);
        self.with_facts(source)
    }

    #[inline]
    pub(crate) fn without_copies(&mut self, source: Source) -> Source {
        match self.body().operation(source.value) {
            Operation::Alu(op) if Traits::of(op).contains(Traits::COPIES) => self.see_through(op, source),
            _ => source,
        }
    }

    #[inline(never)]
    fn see_through(&mut self, op: AluOp, source: Source) -> Source {
        if !self.features.contains(Features::COPIES) {
            return source;
        }
        let original = self.original(op, source);
        if original == source || self.context.fire("copy") { original } else { source }
    }

    /// What a move or a vector has `source` from.
    #[inline]
    fn original(&mut self, op: AluOp, source: Source) -> Source {
        let body = self.body();
        let (operands, swizzle) = (body.operands(source.value), body.explicit(source).swizzle);
        if op == AluOp::Imov {
            return operands[0].swizzled(swizzle);
        }
        if swizzle.count() == 1 {
            return operands[usize::from(swizzle.get(0))];
        }
        if usize::from(swizzle.count()) == operands.len() && body.whole(source).is_some() {
            return source;
        }
        let lanes: Sources = swizzle.iter().map(|lane| operands[usize::from(lane)]).collect();
        self.gather(&lanes).unwrap_or(source)
    }

    /// The constant, or the swizzle of one value, that these scalars make up.
    fn gather(&mut self, scalars: &[Source]) -> Option<Source> {
        let body = self.body();
        let bits = body.ty(scalars[0].value).bits();
        let is_undef = |scalar: &Source| matches!(body.operation(scalar.value), Operation::Undef);
        let Some(&first) = scalars.iter().find(|scalar| !is_undef(scalar)) else {
            let undef = self.undef(ValueType::number(bits, scalars.len() as u8));
            return Some(self.body().explicit(undef.into()));
        };
        let filled = scalars.iter().map(|scalar| if is_undef(scalar) { first } else { *scalar });
        if body.constant(first.value).is_some() {
            let lanes: ArrayVec<u64, 16> =
                filled.map(|scalar| body.constant_splat(scalar)).collect::<Option<_>>()?;
            let value = self.constant(bits, &lanes);
            return Some(Source { value, swizzle: Swizzle::identity(lanes.len() as u8) });
        }
        if !filled.clone().all(|scalar| scalar.value == first.value) {
            return None;
        }
        // An undefined lane stays where it is if it can, so that no move is needed.
        let width = body.ty(first.value).lanes();
        let lane = |(at, scalar): (u8, &Source)| {
            if is_undef(scalar) { at.min(width - 1) } else { scalar.swizzle.get(0) }
        };
        let lanes: ArrayVec<u8, 16> = (0..).zip(scalars).map(lane).collect();
        Some(Source { value: first.value, swizzle: Swizzle::new(&lanes)? })
    }

    /// Resolves the operands, and gives each constant lanes of its own so that equal ones are the
    /// same. Returns a bit for each that is a constant.
    #[inline(always)]
    fn resolve_all(&mut self, operands: &mut [Source]) -> u32 {
        let mut constants = 0;
        for (index, operand) in operands.iter_mut().enumerate() {
            let mut is_constant = match self.body().operation(operand.value) {
                Operation::Alu(op) if Traits::of(op).contains(Traits::COPIES) => {
                    *operand = self.see_through(op, *operand);
                    matches!(self.body().operation(operand.value), Operation::Constant)
                }
                operation => matches!(operation, Operation::Constant),
            };
            if let Some(known) = self.fact(operand.value) {
                (operand.value, is_constant) = (known, true);
            }
            if is_constant {
                constants |= 1 << index;
                if self.body().whole(*operand).is_none() {
                    *operand = self.own_constant(*operand);
                }
            }
        }
        constants
    }

    #[inline(never)]
    fn own_constant(&mut self, source: Source) -> Source {
        let value = self.body_mut().swizzle_floating(source).unwrap_or(source.value);
        Source { value, swizzle: Swizzle::identity(source.swizzle.count()) }
    }

    /// Builds arithmetic on the `count` operands that `operand` gives.
    ///
    /// This is the optimizer's hottest path, so there is a copy of it for each usual number of operands.
    #[inline(always)]
    pub(crate) fn emit_alu(
        &mut self,
        arithmetic: Arithmetic,
        count: usize,
        mut operand: impl FnMut(&mut Self, usize) -> Source,
    ) -> Source {
        let first = operand(self, 0);
        if count == 1 {
            return self.emit_unary(arithmetic, first);
        }
        let second = operand(self, 1);
        if count == 2 {
            return self.emit_binary(arithmetic, first, second);
        }
        let mut operands = Sources::new();
        operands.push(first);
        operands.push(second);
        (2..count).for_each(|index| operands.push(operand(self, index)));
        match operands.as_mut_array() {
            Some(three) => self.emit_ternary(arithmetic, three),
            None => self.emit_many(arithmetic, &mut operands),
        }
    }

    #[inline(never)]
    pub(crate) fn emit_unary(&mut self, arithmetic: Arithmetic, operand: Source) -> Source {
        self.simplify_alu(arithmetic, &mut [operand], None)
    }

    #[inline(never)]
    pub(crate) fn emit_binary(&mut self, arithmetic: Arithmetic, first: Source, second: Source) -> Source {
        self.simplify_alu(arithmetic, &mut [first, second], None)
    }

    #[inline(never)]
    pub(crate) fn emit_ternary(&mut self, arithmetic: Arithmetic, operands: &mut [Source; 3]) -> Source {
        self.simplify_alu(arithmetic, operands, None)
    }

    #[inline(never)]
    pub(crate) fn emit_many(&mut self, arithmetic: Arithmetic, operands: &mut [Source]) -> Source {
        self.simplify_alu(arithmetic, operands, None)
    }

    /// What the ALU instruction `value` comes to with these operands: itself, if nothing better.
    #[inline(never)]
    pub(crate) fn renew_alu(
        &mut self,
        value: Value,
        arithmetic: Arithmetic,
        operands: &mut [Source],
    ) -> Source {
        self.simplify_alu(arithmetic, operands, Some(value))
    }

    #[inline(never)]
    pub(crate) fn renew_binary(
        &mut self,
        value: Value,
        arithmetic: Arithmetic,
        mut operands: [Source; 2],
    ) -> Source {
        self.simplify_alu(arithmetic, &mut operands, Some(value))
    }

    #[inline(always)]
    fn simplify_alu(
        &mut self,
        arithmetic: Arithmetic,
        operands: &mut [Source],
        renewed: Option<Value>,
    ) -> Source {
        let (Arithmetic { op, flags, .. }, traits) = (arithmetic, Traits::of(arithmetic.op));
        let constants = self.resolve_all(operands);
        if traits.contains(Traits::MOVES) {
            return self.emit_move(arithmetic, operands, renewed);
        }
        // Whether an operand is known may differ between two shaders that must agree, say because only
        // one has unrolled its loop.
        let is_left_to_device = flags.contains(Flags::INVARIANT) && !is_rounded_alike(op);
        if constants + 1 == 1 << operands.len()
            && !is_left_to_device
            && self.features.contains(Features::FOLD)
            && self.context.fire("fold")
        {
            return self.fold(op, arithmetic.ty(), operands).into();
        }
        // Commuting operands have one order: a constant last, and otherwise the older value first.
        if let [first, second, ..] = operands
            && traits.contains(Traits::COMMUTES)
            && (constants & 1, *first) > (constants >> 1 & 1, *second)
            && self.features.intersects(Features::NUMBER | Features::RULES)
            && (self.context.target.extremes_commute || !matches!(op, AluOp::Fmin | AluOp::Fmax))
            && self.context.fire("commute")
        {
            std::mem::swap(first, second);
        }
        if self.splits(op, self.body(), operands) {
            return self.emit_split(arithmetic, operands);
        }
        let key = Key::of(&arithmetic.on(operands));
        let twin = self.twin(key, arithmetic.on(operands));
        if let Some(twin) = twin.filter(|&twin| self.is_available(twin))
            && self.context.fire("number")
        {
            return self.share(twin, flags).into();
        }
        if !is_left_to_device && let Some(simpler) = self.rewrite(arithmetic, operands) {
            return simpler;
        }
        let movable = !traits.intersects(Traits::IS_LIBRARY | Traits::HAS_CORNER)
            || !traits.contains(Traits::IS_LIBRARY) && self.context.target.speculate_undefined;
        self.place(key, arithmetic.on(operands), [twin, renewed], movable).into()
    }

    #[inline(never)]
    fn emit_move(&mut self, arithmetic: Arithmetic, operands: &[Source], renewed: Option<Value>) -> Source {
        if self.features.contains(Features::COPIES)
            && let Some(source) = if let [only] = *operands { Some(only) } else { self.gather(operands) }
            && self.context.fire("copy")
        {
            return source;
        }
        self.number_inline(arithmetic.on(operands), renewed, |_, _| true).into()
    }

    /// What the facts or the rules make of an instruction.
    #[inline(always)]
    fn rewrite(&mut self, arithmetic: Arithmetic, operands: &[Source]) -> Option<Source> {
        let (op, traits) = (arithmetic.op, Traits::of(arithmetic.op));
        if traits.contains(Traits::OPPOSES)
            && self.state.facts.bound() > 0
            && let Some(known) = self.implied(op, arithmetic.on(operands))
        {
            return Some(known);
        }
        let mut candidates = None;
        let may_apply = if self.features.contains(Features::RULES) {
            candidates = algebra::candidates(self, op, operands);
            candidates.is_some() || traits.contains(Traits::HAS_CODE)
        } else {
            self.features.contains(Features::LATE_RULES) && algebra::has_late_rules(&self.context.target, op)
        };
        if may_apply { self.apply_rules(arithmetic, operands, candidates) } else { None }
    }

    #[inline(never)]
    fn apply_rules(
        &mut self,
        arithmetic: Arithmetic,
        operands: &[Source],
        candidates: Option<Candidates>,
    ) -> Option<Source> {
        if self.rule_depth == 0 {
            self.rules_fired = 0;
        }
        if self.rule_depth >= RULE_DEPTH || self.rules_fired >= RULE_BUDGET {
            return None;
        }
        let (flags, instruction) = (self.flags(), &arithmetic.on(operands));
        self.rule_depth += 1;
        let result = if self.features.contains(Features::RULES) {
            algebra::simplify(self, instruction, candidates, self.features.contains(Features::DIVIDE))
        } else {
            algebra::simplify_late(self, instruction)
        };
        self.rule_depth -= 1;
        self.set_flags(flags);
        result
    }

    #[inline(never)]
    fn fold(&mut self, op: AluOp, ty: ValueType, operands: &[Source]) -> Value {
        let body = self.body();
        // Only vectors, which never come here, have more inputs.
        let inputs: [&[u64]; 4] = std::array::from_fn(|at| {
            operands.get(at).and_then(|it| body.constant(it.value)).unwrap_or_default()
        });
        let mut lanes = [0; 16];
        let lanes = &mut lanes[..ty.lanes().into()];
        evaluate(op, unsized_bits(body, op, operands), &inputs[..operands.len()], lanes, self.float_mode);
        self.constant(ty.bits(), lanes)
    }

    /// A driver's own operation, which is folded if it has an evaluator.
    pub(super) fn fold_extension(
        &mut self,
        extension: nacre_ir::Extension,
        instruction: &Instruction<'_>,
    ) -> Option<Value> {
        let info = self.globals().registry()[extension];
        let is_pure = info.effects().without(nacre_ir::Effects::SPECULATABLE).is_empty();
        let evaluator = info.evaluator().filter(|_| is_pure && self.features.contains(Features::FOLD))?;
        let body = self.body();
        let read = |operand: &Source| {
            let lanes = body.constant(operand.value)?;
            Some(body.explicit(*operand).swizzle.iter().map(|lane| lanes[usize::from(lane)]).collect())
        };
        let inputs: Vec<Vec<u64>> = instruction.operands.iter().map(read).collect::<Option<_>>()?;
        if !instruction.ty.is_number() || !self.context.fire("fold") {
            return None;
        }
        let mut lanes = vec![0; instruction.ty.lanes().into()];
        let operands: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
        let types: Vec<_> = instruction.operands.iter().map(|&operand| self.ty(operand)).collect();
        let mut evaluation = nacre_ir::Evaluation::new(instruction.ty, &operands, &types);
        (evaluation.attributes, evaluation.float_mode) = (instruction.attributes, self.float_mode);
        evaluator(&evaluation, &mut lanes);
        Some(self.constant(instruction.ty.bits(), &lanes))
    }
}
