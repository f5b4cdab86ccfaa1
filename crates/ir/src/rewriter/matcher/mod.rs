//! Applies the rules that a build script has compiled with `nacre-rules`.
//!
//! A decision tree looks at what produces an instruction's inputs, and usually finds that no rule
//! can match. Otherwise it leaves a few. A mask of the next level's traits rules out most of those,
//! and the rest are matched in full through swizzles, on all lanes.

mod floats;
mod integers;
mod run;
#[doc(hidden)]
pub mod tables;

use arrayvec::ArrayVec;
use nacre_ir_opcodes::matching::{KINDS, key, traits, unless};
use nacre_ir_opcodes::{Denormals, FloatMode, Rounding, evaluate, float_to_bits};

pub use floats::FloatRange;
pub use integers::IntegerRange;
use tables::*;

use crate::{AluOp, Body, Flags, Instruction, IntrinsicInfo, Operation, Relaxation, Rewriter, Source, Value};

// An instruction's flags are used as they are for the restrictions that are in force.
const _: () = assert!(
    Flags::KEEP_SIGNED_ZERO.bits() == unless::ZERO
        && Flags::KEEP_INFINITY.bits() == unless::INF
        && Flags::KEEP_NAN.bits() == unless::NAN
        && Flags::NO_CONTRACTION.bits() == unless::CONTRACT
        && Flags::NO_REASSOCIATION.bits() == unless::REASSOC
        && Flags::NO_TRANSFORM.bits() == unless::INEXACT
);

/// A compiled set of rules.
#[derive(Debug)]
pub struct RuleSet(Tables);

/// The forms of a set that its decision tree has left for an instruction.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Candidates {
    start: u16,
    count: u16,
    /// The traits that any of them asks about.
    wanted: u64,
}

impl RuleSet {
    /// The names of the rules, in order.
    pub fn names(&self) -> &'static [&'static str] {
        self.0.names
    }

    /// Applies the first rule that matches `instruction`, which need not exist, and returns what
    /// replaces it. A rule is passed over if it would create an operation that the target lacks.
    #[doc(hidden)]
    #[inline]
    pub fn apply<R: Rewriter>(&self, rewriter: &mut R, instruction: &Instruction<'_>) -> Option<Source> {
        let candidates = self.candidates(rewriter, instruction.operation, instruction.operands)?;
        self.apply_among(rewriter, instruction, candidates)
    }

    /// Whether any rule is about an instruction with this operation.
    #[doc(hidden)]
    #[inline]
    pub fn starts_with(&self, op: AluOp) -> bool {
        self.0.roots[op as usize] != 0
    }

    /// The second half of [`apply`](Self::apply).
    #[doc(hidden)]
    #[inline(never)]
    pub fn apply_among<R: Rewriter>(
        &self,
        rewriter: &mut R,
        instruction: &Instruction<'_>,
        Candidates { start, count, wanted }: Candidates,
    ) -> Option<Source> {
        let candidates = &self.0.candidates[start.into()..][..count.into()];
        let (lacks, bits) = (!self.traits(rewriter, instruction.operands, wanted), instruction.ty.bits());
        let restrictions = (instruction.flags & Flags::EXACT).bits();
        let may_match = |&form: &u16| {
            self.0.needs[usize::from(form)] & lacks == 0
                && self.0.forms[usize::from(form)].sizes[0] & bits != 0
                && self.0.forms[usize::from(form)].unless & restrictions == 0
        };
        let first = candidates.iter().position(may_match)?;
        self.try_each(rewriter, instruction, &candidates[first..], lacks)
    }

    /// The [`traits`] of an instruction with these operands. Those not `wanted` may be left out.
    #[inline]
    fn traits(&self, rewriter: &impl Rewriter, operands: &[Source], wanted: u64) -> u64 {
        if wanted == 0 {
            return 0;
        }
        let body = rewriter.body();
        let digest = |value: Value, lane: u8| 1u64 << ((value.index() * 5 + usize::from(lane)) % 64);
        let (mut found, mut digests) = (0, [0; traits::INPUTS]);
        for ((index, &operand), seen) in (0..).zip(operands).zip(&mut digests) {
            let lane = operand.swizzle.get(0);
            *seen = digest(operand.value, lane);
            if wanted & traits::about(index) == 0 {
                continue;
            }
            match body.operation(operand.value) {
                Operation::Alu(op) if op.info().output().lanes() == 0 => {}
                // No lane of these need be that lane of their inputs, so they claim everything.
                Operation::Extension(_) => return u64::MAX,
                _ => continue,
            }
            found |= u64::from(rewriter.is_used_once(operand)) * traits::used_once(index);
            for (inner, operand) in (0..traits::INPUTS).zip(body.operands(operand.value)) {
                *seen |= digest(operand.value, operand.swizzle.get(lane));
                let kind = match body.operation(operand.value) {
                    Operation::Alu(op) => KINDS[op as usize],
                    Operation::Constant => traits::CONSTANT,
                    Operation::Extension(_) => traits::OTHER,
                    _ => 0,
                };
                found |= traits::produced_by(index, inner, kind);
            }
        }
        let in_common = |one: usize, other: usize| {
            u64::from(digests[one] & digests[other] != 0) * traits::in_common(one, other)
        };
        found | in_common(0, 1) | in_common(0, 2) | in_common(1, 2)
    }

    #[inline(always)]
    fn operation_key(&self, rewriter: &impl Rewriter, operation: Operation) -> u16 {
        match operation {
            Operation::Alu(op) => op as u16,
            Operation::Undef => key::UNDEF,
            Operation::Extension(extension) => self.custom_key(&rewriter.globals().registry()[extension]),
            _ => key::OPAQUE,
        }
    }

    #[cold]
    fn custom_key(&self, info: &IntrinsicInfo) -> u16 {
        let index = self.0.customs.iter().position(|&name| info.is_alu() && name == info.name());
        index.map_or(key::OPAQUE, |index| key::FIRST_CUSTOM + index as u16)
    }

    /// A constant is classed by the first lane that is read, which is enough to rule out a literal.
    #[inline(always)]
    fn key(&self, rewriter: &impl Rewriter, source: Source) -> u16 {
        let body = rewriter.body();
        let lanes = match body.operation(source.value) {
            Operation::Alu(op) => return op as u16,
            Operation::Constant => body.constant(source.value).unwrap_or_default(),
            operation => return self.operation_key(rewriter, operation),
        };
        let Some(&lane) = lanes.get(usize::from(source.swizzle.get(0))) else { return key::OPAQUE };
        match (lane, body.ty(source.value).bits()) {
            (0, _) => key::ZERO,
            (lane, bits) if lane == u64::MAX >> (64 - bits) => key::ALL_ONES,
            (1, _) => key::ONE,
            (0x3c00, 16) | (0x3f80_0000, 32) | (0x3ff0_0000_0000_0000, 64) => key::FLOAT_ONE,
            (lane, bits) if lane >> (bits - 1) != 0 => key::NEGATIVE,
            _ => key::OTHER_CONSTANT,
        }
    }

    /// The first half of [`apply`](Self::apply), after which there is mostly nothing to do.
    #[doc(hidden)]
    #[inline(always)]
    pub fn candidates(
        &self,
        rewriter: &impl Rewriter,
        operation: Operation,
        operands: &[Source],
    ) -> Option<Candidates> {
        let tables = &self.0;
        let mut next = *tables.roots.get(usize::from(self.operation_key(rewriter, operation)))?;
        while next != 0 {
            next = match tables.decisions[usize::from(next)] {
                Decision::Switch(input, offset, otherwise) => {
                    let key = self.key(rewriter, operands[usize::from(input)]);
                    match tables.edges.get(offset as usize + usize::from(key)) {
                        Some(&(owner, target)) if owner == next => target,
                        _ => otherwise,
                    }
                }
                Decision::Same(a, b, yes, _) if operands[usize::from(a)] == operands[usize::from(b)] => yes,
                Decision::Same(.., no) => no,
                Decision::Try(start, count, wanted) => return Some(Candidates { start, count, wanted }),
            };
        }
        None
    }

    #[inline(never)]
    fn try_each<R: Rewriter>(
        &self,
        rewriter: &mut R,
        instruction: &Instruction<'_>,
        candidates: &[u16],
        lacks: u64,
    ) -> Option<Source> {
        let mut found = Captures {
            set: self,
            variables: [instruction.operands[0]; 8],
            sizes: [0; 16],
            flags: instruction.flags,
            lanes: instruction.ty.lanes(),
            mode: rewriter.float_mode(),
            integer: [None; 2],
            float: [None; 2],
        };
        for &candidate in candidates.iter().filter(|&&form| self.0.needs[usize::from(form)] & lacks == 0) {
            let form = &self.0.forms[usize::from(candidate)];
            let [guards, replacement, end] = form.makes.map(usize::from);
            let steps = &self.0.makes[replacement..end];
            if form.unless & (instruction.flags & Flags::EXACT).bits() == 0
                && found.matches(rewriter, form, instruction)
                && (form.unless == 0 || form.unless & found.forbidden(rewriter) == 0)
                && found.guards_hold(rewriter.body(), &self.0.makes[guards..replacement])
                && found.can_build(rewriter, steps)
                && rewriter.fire(self.0.names[usize::from(form.rule)])
            {
                let outer = rewriter.flags();
                found.keep_safe_permissions(instruction);
                let result = found.build(rewriter, &mut steps.iter());
                rewriter.set_flags(outer);
                return Some(result);
            }
        }
        None
    }
}

/// What a pattern has captured.
struct Captures<'a> {
    set: &'a RuleSet,
    variables: [Source; 8],
    sizes: [u8; 16],
    /// The flags of all matched instructions, merged.
    flags: Flags,
    lanes: u8,
    mode: FloatMode,
    // The last facts that were worked out: the guards of a comparison all ask about its two sides.
    integer: [Option<(Source, IntegerRange)>; 2],
    float: [Option<(Source, FloatRange)>; 2],
}

type Steps<'a, T> = std::slice::Iter<'a, T>;

impl Captures<'_> {
    #[inline]
    fn matches(&mut self, rewriter: &impl Rewriter, form: &Form, instruction: &Instruction<'_>) -> bool {
        (self.sizes, self.flags) = (form.sizes, instruction.flags);
        // The tree has checked the root's operation, and its class is 0.
        let steps = &mut self.set.0.matches[usize::from(form.pattern) + 1..].iter();
        self.has_size(0, instruction.ty.bits())
            && instruction.operands.iter().all(|&operand| self.operand_matches(rewriter, steps, operand))
    }

    #[inline]
    fn has_size(&mut self, class: u8, bits: u8) -> bool {
        let sizes = &mut self.sizes[usize::from(class & 15)];
        *sizes &= bits;
        *sizes != 0
    }

    fn size(&self, class: u8) -> u8 {
        self.sizes[usize::from(class & 15)]
    }

    /// Most steps are leaves, which are matched without a call.
    #[inline(always)]
    fn operand_matches(
        &mut self,
        rewriter: &impl Rewriter,
        steps: &mut Steps<'_, Match>,
        source: Source,
    ) -> bool {
        match steps.next() {
            Some(&Match::Bind(slot, class)) => {
                self.variables[usize::from(slot & 7)] = source;
                self.has_size(class, rewriter.body().ty(source.value).bits())
            }
            Some(&Match::Again(slot)) => self.variables[usize::from(slot & 7)] == source,
            Some(step) => self.step_matches(rewriter, step, steps, source),
            None => false,
        }
    }

    #[inline(never)]
    fn step_matches(
        &mut self,
        rewriter: &impl Rewriter,
        step: &Match,
        steps: &mut Steps<'_, Match>,
        source: Source,
    ) -> bool {
        let body = rewriter.body();
        let (value, bits) = (source.value, body.ty(source.value).bits());
        match *step {
            Match::Constant(slot, class) => {
                self.variables[usize::from(slot & 7)] = source;
                body.constant(value).is_some() && self.has_size(class, bits)
            }
            Match::Literal(literal, class) => {
                self.has_size(class, bits) && body.constant_splat(source) == Some(literal.pattern(bits))
            }
            Match::Undef(class) => {
                matches!(body.operation(value), Operation::Undef) && self.has_size(class, bits)
            }
            Match::Once => rewriter.is_used_once(source),
            Match::Both => {
                self.operand_matches(rewriter, steps, source) && self.operand_matches(rewriter, steps, source)
            }
            Match::Apply(key, class) => {
                if self.set.operation_key(rewriter, body.operation(value)) != key
                    || !self.has_size(class, bits)
                {
                    return false;
                }
                self.flags = self.flags.merge(body.flags(value));
                let mut operands = body.operands(value).iter();
                operands
                    .all(|operand| self.operand_matches(rewriter, steps, operand.swizzled(source.swizzle)))
            }
            Match::Bind(..) | Match::Again(_) => unreachable!("`operand_matches` takes these"),
        }
    }

    /// The restrictions in force. The modes of all widths count, since a rule may span several.
    fn forbidden(&self, rewriter: &impl Rewriter) -> u16 {
        let target = rewriter.target();
        let mut forbidden = (self.flags & Flags::EXACT).bits();
        if !target.shifts_wrap || !target.speculate_undefined {
            forbidden |= unless::CORNERS;
        }
        if self.mode == FloatMode::default() {
            return forbidden;
        }
        for bits in [16, 32, 64] {
            if self.mode.denormals(bits) == Denormals::Flush {
                forbidden |= unless::FLUSH;
            }
            forbidden |= match self.mode.rounding(bits) {
                Rounding::Unspecified | Rounding::NearestEven => 0,
                Rounding::TowardZero => unless::RTZ,
                _ => unless::UP_OR_DOWN,
            };
        }
        forbidden
    }

    fn guards_hold(&mut self, body: &Body, guards: &[Make]) -> bool {
        (0..self.lanes).all(|lane| {
            let mut steps = guards.iter();
            while steps.len() > 0 {
                if self.compute(body, &mut steps, lane) == 0 {
                    return false;
                }
            }
            true
        })
    }

    /// One lane of a constant expression. Its leaves take no call.
    #[inline(always)]
    fn compute(&mut self, body: &Body, steps: &mut Steps<'_, Make>, lane: u8) -> u64 {
        match steps.next() {
            Some(&Make::Variable(slot)) => {
                let source = self.variables[usize::from(slot & 7)];
                body.constant(source.value).map_or(0, |lanes| lanes[usize::from(source.swizzle.get(lane))])
            }
            Some(&Make::Fact(Fact::Bits, slot)) => {
                body.ty(self.variables[usize::from(slot & 7)].value).bits().into()
            }
            Some(&Make::Fact(fact, slot)) => {
                self.fact(body, fact, self.variables[usize::from(slot & 7)].lane(lane))
            }
            step => self.compute_step(body, step, steps, lane),
        }
    }

    #[inline(never)]
    fn compute_step(
        &mut self,
        body: &Body,
        step: Option<&Make>,
        steps: &mut Steps<'_, Make>,
        lane: u8,
    ) -> u64 {
        match step {
            Some(&Make::Literal(literal, class)) => literal.pattern(self.size(class)),
            // Guards are mostly these, and lanes have no bits past their size.
            Some(&Make::Compute(op @ (AluOp::Ieq | AluOp::Iand | AluOp::Ult | AluOp::Uge), _)) => {
                let (left, right) = (self.compute(body, steps, lane), self.compute(body, steps, lane));
                match op {
                    AluOp::Ieq => (left == right).into(),
                    AluOp::Ult => (left < right).into(),
                    AluOp::Uge => (left >= right).into(),
                    _ => left & right,
                }
            }
            Some(&Make::Compute(op, class)) => {
                let (mut inputs, mut output) = ([[0]; 4], [0]);
                for input in &mut inputs[..op.info().inputs().len()] {
                    input[0] = self.compute(body, steps, lane);
                }
                let [a, b, c, d] = &inputs;
                evaluate(op, self.size(class), &[a, b, c, d], &mut output, self.mode);
                output[0]
            }
            _ => unreachable!("the rule compiler folds only constants"),
        }
    }

    #[inline(never)]
    fn fact(&mut self, body: &Body, fact: Fact, source: Source) -> u64 {
        fn cached<T: Copy>(
            cache: &mut [Option<(Source, T)>; 2],
            source: Source,
            find: impl FnOnce() -> T,
        ) -> T {
            if let Some(known) = cache.iter().flatten().find(|known| known.0 == source) {
                return known.1;
            }
            cache[1] = cache[0];
            cache[0].insert((source, find())).1
        }
        let bits = body.ty(source.value).bits();
        let mask = u64::MAX >> (64 - bits);
        let mut integer = || cached(&mut self.integer, source, || IntegerRange::of(body, source));
        let mut float = || cached(&mut self.float, source, || FloatRange::of(body, source));
        match fact {
            Fact::Bits => bits.into(),
            Fact::Varies => body.constant(source.value).is_none().into(),
            Fact::Ones => integer().possible_ones(),
            Fact::Uleast => *integer().unsigned().start(),
            Fact::Umost => *integer().unsigned().end(),
            Fact::Ileast => *integer().signed().start() as u64 & mask,
            Fact::Imost => *integer().signed().end() as u64 & mask,
            Fact::Fleast => float_to_bits(*float().bounds().start(), bits),
            Fact::Fmost => float_to_bits(*float().bounds().end(), bits),
            Fact::Number => (!float().may_be_nan()).into(),
            Fact::Integral => float().is_integral().into(),
        }
    }

    fn can_build(&self, rewriter: &impl Rewriter, steps: &[Make]) -> bool {
        let target = rewriter.target();
        steps.iter().all(|step| match *step {
            Make::Build(op, class) => {
                target.has(op, self.size(class)) && target.lanes(op, self.size(class)) >= self.lanes
            }
            Make::Custom(index, _) => {
                rewriter.globals().registry().find(self.set.0.customs[usize::from(index)]).is_some()
            }
            _ => true,
        })
    }

    /// Leaves in `flags` the permissions that hold for a replacement's steps. Nothing is known
    /// about whether they wrap, or whether an integer among them fits in 16 bits.
    fn keep_safe_permissions(&mut self, root: &Instruction<'_>) {
        let stays_relaxed =
            self.flags.contains(Flags::RELAXED_PRECISION) && root.relaxation() == Some(Relaxation::Float);
        self.flags = self.flags.without(Flags::PERMISSIONS);
        if stays_relaxed {
            // Alone, it counts for the steps that work on floats, and for no others.
            self.flags |= Flags::RELAXED_PRECISION;
        }
    }

    fn build(&mut self, rewriter: &mut impl Rewriter, steps: &mut Steps<'_, Make>) -> Source {
        let (step, count) = match steps.next() {
            Some(&Make::Variable(slot)) => return self.variables[usize::from(slot & 7)],
            Some(&Make::Fold(class)) => return self.fold(rewriter, steps, class),
            Some(&step @ Make::Build(op, _)) => (step, op.info().inputs().len()),
            Some(&step @ Make::Custom(_, count)) => (step, count.into()),
            _ => unreachable!("the rule compiler puts constants under a fold"),
        };
        let operands: ArrayVec<Source, 4> = (0..count).map(|_| self.build(rewriter, steps)).collect();
        rewriter.set_flags(self.flags);
        match step {
            Make::Build(op, _) => rewriter.alu(op, &operands),
            Make::Custom(index, _) => {
                let extension = rewriter.globals().registry().find(self.set.0.customs[usize::from(index)]);
                rewriter.extension_alu(extension.expect("`can_build` has found it"), &operands)
            }
            _ => unreachable!("only instructions have operands"),
        }
    }

    #[inline(never)]
    fn fold(&mut self, rewriter: &mut impl Rewriter, steps: &mut Steps<'_, Make>, class: u8) -> Source {
        let (start, mut lanes) = (steps.clone(), [0; 16]);
        for lane in 0..self.lanes {
            *steps = start.clone();
            lanes[usize::from(lane)] = self.compute(rewriter.body(), steps, lane);
        }
        if self.flags.contains(Flags::RELAXED_PRECISION)
            && !lanes.iter().all(|&lane| floats::fits_half(lane, self.size(class)))
        {
            self.flags = self.flags.without(Flags::RELAXED_PRECISION);
        }
        let constant = rewriter.constant(self.size(class), &lanes[..self.lanes.into()]);
        rewriter.body().explicit(constant.into())
    }
}

/// What gives one lane its value.
enum Producer {
    Constant(u64),
    /// A per-lane operation, and that lane of its first operands.
    Alu(crate::AluOp, ArrayVec<Source, 3>),
    /// An operation that is not per lane.
    Reduction(crate::AluOp, Value),
    Opaque,
}

fn producer(body: &Body, source: Source) -> Producer {
    let lane = source.swizzle.get(0);
    match body.operation(source.value) {
        Operation::Alu(op) if op.is_vec() => Producer::Alu(
            crate::AluOp::Imov,
            [body.operands(source.value)[usize::from(lane)]].into_iter().collect(),
        ),
        Operation::Alu(op) if op.info().output().lanes() != 0 => Producer::Reduction(op, source.value),
        Operation::Alu(op) => Producer::Alu(
            op,
            body.operands(source.value).iter().take(3).map(|operand| operand.lane(lane)).collect(),
        ),
        _ => body
            .constant(source.value)
            .map_or(Producer::Opaque, |lanes| Producer::Constant(lanes[usize::from(lane)])),
    }
}
