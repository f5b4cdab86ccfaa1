//! Moves instructions down to where they are needed, to save time and registers.
//!
//! ```text
//! %a = fsqrt %x                          if %c {
//! %b = iadd %base, 4                         %a = fsqrt %x            // sink
//! if %c { store @out, %a }       =>          store @out, %a
//! loop {                                 }
//!     store @shared[%b], %y              loop {
//! }                                          %b = iadd %base, 4       // rematerialize
//!                                            store @shared[%b], %y
//!                                        }
//! ```
//!
//! The walk hoists and merges all that it can, since that shows what instructions have in common.
//! This is the other half of global code motion, and comes last, when the register pressure is known:
//!
//! - *sink* moves an instruction into the one arm that needs it;
//! - *schedule* moves it down to its first use, if that frees registers where they are short;
//! - *rematerialize* computes it again in each arm or loop that needs it, for the same reason.
//!
//! One backward scan does all three. It meets an instruction after its users have found their
//! places, so a whole expression follows its root.

mod crowding;
mod peaks;
mod sites;
mod spread;
mod uniformity;
mod worth;

use nacre_ir::{
    Block, Body, ConstructKind, Effects, Globals, Module, Motion, Operation, PassContext, Role, SideTable,
    Source, Value,
};

use self::crowding::Crowding;
use self::sites::Sites;
use self::worth::SHORT_LIFE;
use crate::features::Features;

/// How many levels of nesting an instruction is moved through.
const DEPTH: usize = 16;
/// The words by which sinking may pass the limit, since the operands that it keeps mostly follow.
const SLACK: i64 = 2;

struct Placer<'a> {
    globals: &'a Globals,
    body: &'a mut Body,
    context: &'a mut PassContext,
    features: Features,
    /// The first and last block in which each value is used, of the uses that the scan has passed.
    spans: SideTable<Value, Option<(Block, Block)>>,
    last_phis: SideTable<Block, Option<Value>>,
    /// Where registers are short, and each use. Most bodies need neither.
    detail: Option<(Crowding, Sites)>,
    /// How many words the body has to spare, if it has no detail.
    spare: i64,
    /// How many more words sinking has made live at the end of the block that the scan is in.
    grown: i64,
    changed: bool,
}

/// Does those of the three that are among `features`.
pub(crate) fn place(module: &mut Module, context: &mut PassContext, features: Features) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    // No value of a short block lives long enough to be moved.
    let is_tiny = |body: &Body| {
        body.blocks().len() == 1 && body.instructions(Block::ENTRY).nth(SHORT_LIFE - 1).is_none()
    };
    for body in functions.bodies_mut().filter(|body| !is_tiny(body)) {
        let crowding = Crowding::find(globals, body, &context.target);
        if crowding.is_err() && body.blocks().len() == 1 {
            continue;
        }
        let spare = crowding.as_ref().err().map_or(0, |&spare| spare.into());
        let detail = crowding.ok().map(|crowding| {
            let sites = Sites::new(body, crowding.pressure());
            (crowding, sites)
        });
        let (spans, last_phis) = (body.value_table(None), body.block_table(None));
        let mut placer = Placer {
            globals,
            body,
            context,
            features,
            spans,
            last_phis,
            detail,
            spare,
            grown: 0,
            changed: false,
        };
        placer.run();
        changed |= placer.changed;
    }
    changed
}

impl Placer<'_> {
    fn run(&mut self) {
        for block in self.body.blocks() {
            if let Some(operand) = self.body.block_operand(block) {
                self.note_span(operand, block);
            }
            let mut next = self.body.first(block);
            while let Some(phi) = next.filter(|&value| matches!(self.body.operation(value), Operation::Phi)) {
                (self.last_phis[block], next) = (Some(phi), self.body.next(phi));
                for edge in 0..self.body.operands(phi).len() {
                    self.note_span(self.body.operand(phi, edge), self.body.predecessors(block)[edge]);
                }
            }
        }
        for home in self.body.blocks().rev() {
            // The nearest instruction below the scan that a read may not pass.
            let mut fence = None;
            self.grown = 0;
            let mut previous = self.body.last(home);
            while let Some(value) =
                previous.filter(|&value| !matches!(self.body.operation(value), Operation::Phi))
            {
                previous = self.body.previous(value);
                let is_used_later = self.spans[value].is_some_and(|span| span.0 > home);
                let is_arithmetic =
                    matches!(self.body.operation(value), Operation::Alu(_) | Operation::Deref(_));
                let may_gain =
                    self.detail.as_ref().is_some_and(|(crowding, _)| crowding.may_gain(value, home));
                let mut is_convergent = false;
                if is_used_later || may_gain || !is_arithmetic {
                    let motion = self.globals.motion(self.body, &self.body.instruction(value));
                    is_convergent = motion.effects().contains(Effects::CONVERGENT);
                    if !motion.may_remove() {
                        fence = Some(value);
                    } else if !(may_gain && self.spread(value, motion, fence)) && is_used_later {
                        self.sink(value, home, motion);
                    }
                }
                self.note_operands(value, self.body.block(value).unwrap_or(home), is_convergent);
            }
        }
    }

    #[inline]
    fn note_span(&mut self, value: Value, block: Block) {
        widen(&mut self.spans[value], block);
    }

    /// Notes the uses that `user` makes, once it has its place.
    #[inline(always)]
    fn note_operands(&mut self, user: Value, block: Block, is_convergent: bool) {
        for (index, &Source { value, .. }) in self.body.operands(user).iter().enumerate() {
            // A derivative reads its operand in the neighbours too, which need not come into an arm.
            let stays = is_convergent && self.body.ty(value).is_number();
            widen(&mut self.spans[value], if stays { Block::ENTRY } else { block });
            if let Some((crowding, sites)) = &mut self.detail
                && crowding.saves(value)
            {
                sites.note_operand(value, user, index, stays);
            }
        }
    }

    fn sink(&mut self, value: Value, home: Block, motion: Motion) {
        if self.features.contains(Features::SINK)
            && motion.is_pure()
            && let Some(arm) = self.spans[value].and_then(|span| arm_around(self.body, home, span))
            && (motion.may_leave_loop() || stays_in_its_loop(self.body, home, arm))
            && let growth = self.growth(value, arm)
            && (growth <= 0 || self.grown + growth <= self.spare_on_way(value, arm) + SLACK)
            && let before = self.last_phis[arm].map_or(self.body.first(arm), |phi| self.body.next(phi))
            && self.detail.as_ref().is_none_or(|(_, sites)| sites.has_room(self.body, arm, before))
            && self.context.fire("sink")
        {
            self.move_to(value, arm, before);
            match &mut self.detail {
                Some((crowding, _)) => {
                    crowding.note_move(self.body, value, crowding.pressure().points(arm).start);
                }
                None => self.grown += growth,
            }
        }
    }

    /// How many more words are live on the way to `arm` if `value` is computed there.
    fn growth(&self, value: Value, arm: Block) -> i64 {
        let words = |value| i64::from(self.globals.words(self.body, value));
        let operands = self.body.operands(value).iter().map(|operand| operand.value);
        let kept = operands.filter(|&operand| self.spans[operand].is_none_or(|span| span.1 < arm));
        kept.map(words).sum::<i64>() - words(value)
    }

    fn spare_on_way(&self, value: Value, arm: Block) -> i64 {
        let Some((crowding, _)) = &self.detail else { return self.spare };
        let way = crowding.range(value).start..crowding.pressure().points(arm).start;
        if crowding.saves(value) { i64::MAX - SLACK } else { crowding.spare(way).unwrap_or(self.spare) }
    }

    fn move_to(&mut self, value: Value, block: Block, before: Option<Value>) {
        self.body.move_to(value, block, before);
        if let Some((_, sites)) = &mut self.detail {
            sites.note_place(self.body, value);
        }
        self.changed = true;
    }
}

#[inline]
fn widen(span: &mut Option<(Block, Block)>, block: Block) {
    *span = Some(span.map_or((block, block), |(first, last)| (first.min(block), last.max(block))));
}

/// The start of the innermost conditional arm after `home` that holds the blocks `first` to `last`,
/// and is in no loop that starts after `home`.
fn arm_around(body: &Body, home: Block, (first, last): (Block, Block)) -> Option<Block> {
    let (mut list, mut found) = (body.list_start(first), None);
    for _ in 0..DEPTH {
        let Role::Arm(construct, arm) = body.role(list) else { return found };
        if list <= home {
            return found;
        }
        match body.kind(construct) {
            ConstructKind::Loop => found = None,
            ConstructKind::Scope => {}
            _ => found = found.or((last < body.arm_end(construct, arm as usize)).then_some(list)),
        }
        list = body.list_start(body.header(construct));
    }
    None
}

fn stays_in_its_loop(body: &Body, home: Block, block: Block) -> bool {
    body.loops().innermost(home).is_none_or(|repeated| body.contains(repeated, block))
}
