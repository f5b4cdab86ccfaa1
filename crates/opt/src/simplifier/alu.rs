//! Arithmetic: copy propagation, constant folding, and the way into the rules.
//!
//! ```text
//! %v = vec2 %x, 2.0
//! %a = fmul %v.y, 3.0      =>      %b = fadd %x, 6.0
//! %b = fadd %a, %v.x
//! ```

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, Body, Build, Flags, Instruction, Operation, Source, Swizzle, Value, ValueType};
use nacre_ir_opcodes::{BaseType, evaluate};

use super::Simplifier;
use super::numbering::Key;
use crate::algebra;
use crate::features::Features;

/// How deeply rules may fire on what other rules build. It cuts off a set of rules that loops.
const RULE_DEPTH: u32 = 12;
/// How many rules may fire for one instruction of the input.
const RULE_BUDGET: u32 = 256;

pub(crate) type Sources = ArrayVec<Source, 16>;

/// The bit size that an operation's unsized operands share.
#[inline]
pub(crate) fn unsized_bits(body: &Body, op: AluOp, operands: &[Source]) -> u8 {
    let mut inputs = op.info().inputs().iter().zip(operands);
    inputs.find(|(input, _)| input.bits() == 0).map_or(32, |(_, operand)| body.ty(operand.value).bits())
}

/// Whether every device gives for `op` just what the evaluator does. Vulkan allows an error in a
/// quotient, a root or a sine, and lets a multiply-add be rounded once or twice.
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
            Operation::Alu(op) if op == AluOp::Imov || op.is_vec() => self.see_through(op, source),
            _ => source,
        }
    }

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
        let has_facts = self.state.facts.bound() > 0;
        let mut constants = 0;
        for (index, operand) in operands.iter_mut().enumerate() {
            let mut operation = self.body().operation(operand.value);
            if has_facts || matches!(operation, Operation::Alu(op) if op == AluOp::Imov || op.is_vec()) {
                *operand = self.resolve(*operand);
                operation = self.body().operation(operand.value);
            }
            if let Operation::Constant = operation {
                constants |= 1 << index;
                if self.body().whole(*operand).is_none() {
                    let value = self.body_mut().swizzle_floating(*operand).unwrap_or(operand.value);
                    *operand = Source { value, swizzle: Swizzle::identity(operand.swizzle.count()) };
                }
            }
        }
        constants
    }

    /// Builds `instruction` with `operands` in place of its own.
    pub(crate) fn emit_alu(
        &mut self,
        op: AluOp,
        instruction: &Instruction<'_>,
        operands: &mut [Source],
    ) -> Source {
        let constants = self.resolve_all(operands);
        let is_move = matches!(op, AluOp::Imov | AluOp::Fmov);
        if is_move || op.is_vec() {
            if self.features.contains(Features::COPIES)
                && let Some(source) = if is_move { Some(operands[0]) } else { self.gather(operands) }
                && self.context.fire("copy")
            {
                return source;
            }
            return self.number(instruction.with_operands(operands), |_, _| true).into();
        }
        // Whether an operand is known may differ between two shaders that must agree, say because only
        // one has unrolled its loop.
        let is_left_to_device = instruction.flags.contains(Flags::INVARIANT) && !is_rounded_alike(op);
        if constants + 1 == 1 << operands.len()
            && !is_left_to_device
            && self.features.contains(Features::FOLD)
            && self.context.fire("fold")
        {
            return self.fold(op, instruction.ty, operands).into();
        }
        // Commuting operands have one order: a constant last, and otherwise the older value first.
        let info = op.info();
        if info.first_two_commute()
            && (constants & 1, operands[0]) > (constants >> 1 & 1, operands[1])
            && self.features.intersects(Features::NUMBER | Features::RULES)
            && (self.context.target.extremes_commute || !matches!(op, AluOp::Fmin | AluOp::Fmax))
            && self.context.fire("commute")
        {
            operands.swap(0, 1);
        }
        let instruction = instruction.with_operands(operands);
        if self.splits(op, &instruction) {
            return self.emit_split(op, instruction);
        }
        let key = Key::of(&instruction);
        let twin = self.twin(key, &instruction);
        if let Some(twin) = twin.filter(|&twin| self.is_available(twin))
            && self.context.fire("number")
        {
            return self.share(twin, &instruction).into();
        }
        if !is_left_to_device
            && let Some(known) = self.implied(op, &instruction).or_else(|| self.apply_rules(&instruction))
        {
            return known;
        }
        let movable =
            !info.is_library() && (!info.has_undefined_corner() || self.context.target.speculate_undefined);
        self.place(key, instruction, twin, movable).into()
    }

    #[inline]
    fn apply_rules(&mut self, instruction: &Instruction<'_>) -> Option<Source> {
        if self.rule_depth == 0 {
            self.rules_fired = 0;
        }
        if self.rule_depth >= RULE_DEPTH || self.rules_fired >= RULE_BUDGET {
            return None;
        }
        let flags = self.flags();
        self.rule_depth += 1;
        let result = if self.features.contains(Features::RULES) {
            algebra::simplify(self, instruction, self.features.contains(Features::DIVIDE))
        } else if self.features.contains(Features::LATE_RULES) {
            algebra::simplify_late(self, instruction)
        } else {
            None
        };
        self.rule_depth -= 1;
        self.set_flags(flags);
        result
    }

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
