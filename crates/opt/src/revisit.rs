//! Simplifies, where they stand, the instructions that have changed since the optimizer had a body.
//!
//! ```text
//! %a = fadd %x, %y                 %a = fadd %x, %y      // settled, and only numbered
//! %o = imul %i, 16     // new      %o = ishl %i, 4
//! %p = iadd %o, 0      // new  =>  %v = load_buffer %d, %o
//! %v = load_buffer %d, %p
//! ```
//!
//! It does with those what a [walk](crate::walk) would, at a fraction of the cost of copying all the
//! others. Control flow stays as it is: what it opens up there is left to a walk.

use nacre_ir::{
    AluOp, Block, Body, Build, Builder, Flags, FloatMode, Globals, Instruction, Operation, PassContext,
    SideTable, Source, Swizzle, Terminator, Value,
};
use smallvec::SmallVec;

use crate::algebra;
use crate::features::Features;
use crate::simplifier::{self, Arithmetic, Narrowing, Simplifier, Sources, Traits};
use crate::survey::Survey;
use crate::sweep::LiveLanes;

/// What the users of a value need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Nothing,
    /// Only to read its replacement, which tells them nothing new.
    Operands,
    Users,
    /// Their users have to be simplified again too. Few rules look deeper.
    UsersOfUsers,
}

/// What has become of a value that the body had at the start.
#[derive(Clone, Copy, Debug, Default)]
struct News {
    replacement: Option<Source>,
    /// At least [`Reach::Operands`] if it has a replacement.
    reach: Reach,
    is_touched: bool,
}

/// The memory of a revisit, which is kept from one to the next to save allocating it.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    simplifier: simplifier::State,
    news: SideTable<Value, News>,
    /// Of nothing, so that no variable is taken to be constant.
    survey: Survey,
}

pub(crate) struct Outcome {
    pub(crate) body: Body,
    /// Whether a phi or a branch has become one that a walk would simplify.
    pub(crate) needs_walk: bool,
}

struct Revisit<'a> {
    out: Simplifier<'a>,
    news: &'a mut SideTable<Value, News>,
    live_lanes: Option<&'a LiveLanes>,
    needs_walk: bool,
}

/// `live_lanes` are the lanes that are read, if the others are to go.
pub(crate) fn revisit(
    globals: &mut Globals,
    (body, float_mode): (Body, FloatMode),
    (features, live_lanes): (Features, Option<&LiveLanes>),
    scratch: &mut Scratch,
    context: &mut PassContext,
) -> Outcome {
    let Scratch { simplifier, news, survey } = scratch;
    let (bound, blocks) = (body.value_bound(), body.blocks());
    news.reset(bound, News::default());
    body.touched().for_each(|value| {
        let reach = if is_known_to_rules(&body, value) { Reach::UsersOfUsers } else { Reach::Nothing };
        news[value] = News { replacement: None, reach, is_touched: true };
    });
    let out = Simplifier::new(
        Builder::resume(globals, body),
        simplifier,
        survey,
        context,
        features,
        float_mode,
        bound,
    );
    let mut revisit = Revisit { out, news, live_lanes, needs_walk: false };
    blocks.for_each(|block| revisit.block(block));
    let (needs_walk, mut body) = (revisit.needs_walk, revisit.out.into_body());
    if body.has_debug_values() {
        body.replace_in_notes(|value| news.get(value)?.replacement);
    }
    body.settle_instructions();
    Outcome { body, needs_walk }
}

#[inline]
fn is_known_to_rules(body: &Body, value: Value) -> bool {
    matches!(
        body.operation(value),
        Operation::Alu(_) | Operation::Constant | Operation::Undef | Operation::Extension(_)
    )
}

impl Revisit<'_> {
    fn block(&mut self, block: Block) {
        if !self.out.resume_block(block) {
            return;
        }
        // What is built goes before the instruction at hand, so this meets only the body's own.
        let mut next = self.out.body().first(block);
        while let Some(value) = next {
            let body = self.out.body();
            next = body.next(value);
            let (operation, uses) = (body.operation(value), body.use_count(value));
            let result = if let Operation::Phi = operation {
                self.needs_walk |= self.out.wants_scalar_phis(body.ty(value));
                self.news[value].reach = Reach::Nothing;
                value
            } else {
                let reach = body
                    .operands(value)
                    .iter()
                    .fold(Reach::Nothing, |most, it| self.news[it.value].reach.max(most));
                let is_due = reach > Reach::Operands
                    || self.news[value].is_touched
                    || self.has_late_work(value, operation);
                let is_kept = !is_due
                    && (reach == Reach::Nothing || self.pass_on(value, operation))
                    && self.out.keep(value);
                if is_kept { value } else { self.renew(block, value, reach) }
            };
            self.out.add_uses(result, uses);
        }
        self.end_block(block);
    }

    /// Whether the last steps have something for `value`, changed or not.
    #[inline(always)]
    fn has_late_work(&self, value: Value, operation: Operation) -> bool {
        let Operation::Alu(op) = operation else { return false };
        self.out.features.contains(Features::LATE_RULES)
            && algebra::has_late_rules(&self.out.context.target, op)
            || self
                .live_lanes
                .is_some_and(|live| live[value].trailing_ones() < self.out.body().ty(value).lanes().into())
    }

    /// Gives `value` its new operands, if it is arithmetic that needs no more than that.
    #[inline(always)]
    fn pass_on(&mut self, value: Value, operation: Operation) -> bool {
        if !matches!(operation, Operation::Alu(op) if !Traits::of(op).contains(Traits::MOVES)) {
            return false;
        }
        for index in 0..self.out.body().operands(value).len() {
            let old = self.out.body().operands(value)[index];
            if let Some(new) = self.news[old.value].replacement {
                self.out.body_mut().set_operand(value, index, new.swizzled(old.swizzle));
            }
        }
        true
    }

    #[inline(always)]
    fn source(&self, operand: Source) -> Source {
        self.news
            .get(operand.value)
            .and_then(|news| news.replacement)
            .map_or(operand, |new| new.swizzled(operand.swizzle))
    }

    /// Simplifies `value` again, whose operands have this reach. Gives the value that gets its uses.
    #[inline(never)]
    fn renew(&mut self, block: Block, value: Value, reach: Reach) -> Value {
        self.out.plain().move_before(block, Some(value));
        if self.out.body().has_locations() {
            let location = self.out.body().location(value);
            self.out.plain().set_location(location);
        }
        let operation = self.out.body().operation(value);
        let (result, has_new_operand) = match operation {
            Operation::Alu(op) => self.renew_alu(value, op),
            _ => (self.renew_other(value), false),
        };
        let news = &mut self.news[value];
        if result != value.into() {
            let is_copy = matches!(operation, Operation::Alu(op) if Traits::of(op).contains(Traits::MOVES));
            news.replacement = Some(result);
            news.reach = match (is_known_to_rules(self.out.body(), result.value), is_copy) {
                (true, _) => Reach::UsersOfUsers,
                (false, true) => Reach::Operands,
                // They may find that two of their operands are one.
                (false, false) => Reach::Users,
            };
            self.out.body_mut().remove(value);
        } else if matches!(operation, Operation::Alu(_)) && (reach == Reach::UsersOfUsers || has_new_operand)
        {
            news.reach = news.reach.max(Reach::Users);
        }
        result.value
    }

    /// Also tells whether it is a copy that has been given other operands, which its users read through.
    #[inline(always)]
    fn renew_alu(&mut self, value: Value, op: AluOp) -> (Source, bool) {
        let body = self.out.body();
        if let (&[first, second], None) = (body.operands(value), self.live_lanes)
            && !Traits::of(op).contains(Traits::COPIES)
        {
            let arithmetic = Arithmetic::new(op, body.ty(value), body.flags(value));
            return (
                self.out.renew_binary(value, arithmetic, [self.source(first), self.source(second)]),
                false,
            );
        }
        self.renew_any_alu(value, op)
    }

    #[inline(never)]
    fn renew_any_alu(&mut self, value: Value, op: AluOp) -> (Source, bool) {
        let body = self.out.body();
        let (arithmetic, mut operands) =
            (Arithmetic::new(op, body.ty(value), body.flags(value)), Sources::new());
        body.operands(value).iter().for_each(|&operand| operands.push(self.source(operand)));
        let is_new_copy = Traits::of(op).contains(Traits::COPIES) && *operands != *body.operands(value);
        let narrowing = self.live_lanes.and_then(|live| Narrowing::new(arithmetic, live[value]));
        if let Some(narrowing) = narrowing.filter(|_| self.out.context.fire("narrow")) {
            let mut operands: Sources = narrowing.operands(&operands).collect();
            return (self.out.emit_narrowed(narrowing, &mut operands), false);
        }
        (self.out.renew_alu(value, arithmetic, &mut operands), is_new_copy)
    }

    #[inline(never)]
    fn renew_other(&mut self, value: Value) -> Source {
        let old = self.out.body().instruction(value);
        let (mut bare, mut attributes) =
            (Instruction::new(old.operation, old.ty, &[]), SmallVec::<[u32; 12]>::new());
        let mut operands = SmallVec::<[Source; 8]>::new();
        // There are too few for a call that copies them to pay.
        old.attributes.iter().for_each(|&word| attributes.push(word));
        old.operands.iter().for_each(|&operand| operands.push(operand));
        bare.flags = old.flags;
        for operand in &mut operands {
            // Simplifying an operand may lose its mark.
            if let Operation::Deref(_) = bare.operation {
                bare.flags |= self.out.body().flags(operand.value) & Flags::NON_UNIFORM;
            }
            let source = self.source(*operand);
            *operand = if operand.swizzle == Swizzle::WHOLE {
                self.whole(source).into()
            } else {
                self.out.resolve(source)
            };
        }
        self.out.renew(value, bare.with_operands(&operands).with_attributes(&attributes))
    }

    fn whole(&mut self, source: Source) -> Value {
        let source = self.out.with_facts(source);
        self.out.value(source)
    }

    /// Renews what the end of `block` reads, and what it hands to phis.
    fn end_block(&mut self, block: Block) {
        self.out.plain().move_before(block, None);
        if let Some(old) = self.out.body().block_operand(block) {
            let source = self.source(old.into());
            let source = self.out.resolve(source);
            let new = self.out.value(source);
            if new != old {
                self.out.body_mut().set_block_operand(block, Some(new));
                self.needs_walk |= self.out.body().terminator(block) != Terminator::Return
                    && matches!(
                        self.out.body().operation(new),
                        Operation::Constant | Operation::Undef | Operation::Alu(AluOp::Inot)
                    );
            }
        }
        if let Some((target, edge)) = self.out.body().jump(block) {
            self.hand_to_phis(target, edge);
        } else if let Terminator::Enter(construct) = self.out.body().terminator(block) {
            for arm in 0..self.out.body().arms(construct).len() {
                self.hand_to_phis(self.out.body().arms(construct)[arm], 0);
            }
        }
    }

    fn hand_to_phis(&mut self, block: Block, edge: usize) {
        let mut next = self.out.body().first(block);
        while let Some(phi) = next.filter(|&value| matches!(self.out.body().operation(value), Operation::Phi))
        {
            next = self.out.body().next(phi);
            let Some(source) = self.news[self.out.body().operand(phi, edge)].replacement else { continue };
            let new = self.out.value(source);
            self.out.body_mut().set_operand(phi, edge, new);
            // One more pair of equal operands may leave it nothing to choose.
            let others = self.out.body().operands(phi);
            let other = others[(edge + 1) % others.len()].value;
            self.needs_walk |= [new, phi].contains(&other) || new == phi;
        }
    }
}
