//! Takes a value to its uses where registers are short, in as many copies as that needs.

use nacre_ir::analysis::{Point, Use};
use nacre_ir::{Block, Body, Construct, Effects, Instruction, Motion, Role, Source, Value};
use smallvec::SmallVec;

use super::crowding::Crowding;
use super::sites::{Site, Sites};
use super::{DEPTH, Placer, stays_in_its_loop};
use crate::features::Features;

/// A cheap value is computed again rather than kept, unused, over so many points.
const LONG_WAIT: u32 = 64;
/// The most places in which a value is computed.
const MOST_COPIES: usize = 8;

/// One computation of a value, and the uses that it serves.
struct Copy {
    /// None for the place where the value is now.
    site: Option<Site>,
    /// The end of the list that its block is in. It dominates all from there to here.
    list_end: Block,
    /// How long it needs its operands.
    operands_until: Point,
    /// How long its uses so far keep it.
    kept_until: Point,
    is_used: bool,
}

struct Plan {
    copies: SmallVec<[Copy; 4]>,
    /// Each use, with the index of its copy.
    uses: SmallVec<[(Use, usize); 8]>,
}

/// The outermost loop around `block` that starts after `home`.
fn loop_entered(body: &Body, home: Block, block: Block) -> Option<Construct> {
    let loops = body.loops();
    let around = std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner));
    around.take(DEPTH).take_while(|&repeated| body.header(repeated) >= home).last()
}

fn list_end(body: &Body, block: Block) -> Block {
    match body.role(body.list_start(block)) {
        Role::Arm(construct, arm) => body.arm_end(construct, arm as usize),
        _ => Block::from_index(body.blocks().len()),
    }
}

/// The last place before `first` that every way to the block `last` passes too.
fn common_site(body: &Body, sites: &Sites, mut first: Site, last: Block) -> Option<Site> {
    for _ in 0..DEPTH {
        if last < list_end(body, first.block) {
            return Some(first);
        }
        let block = body.header(body.parent(first.block)?);
        first = Site { order: sites.order(block, None), block, before: None, ..first };
    }
    None
}

impl Plan {
    /// With `repeats`, the value may be computed in loops, and again where an earlier copy is at hand.
    /// With `is_single`, one computation serves all uses.
    fn new(
        body: &Body,
        (crowding, sites): (&Crowding, &Sites),
        value: Value,
        repeats: bool,
        is_single: bool,
    ) -> Option<Self> {
        let (home, pressure) = (body.block(value)?, crowding.pressure());
        let mut uses: SmallVec<[Site; 8]> = sites.of(body, value).collect();
        uses.sort_unstable_by_key(|site| site.order);
        if is_single {
            uses[0] = common_site(body, sites, *uses.first()?, uses.last()?.block)
                .filter(|site| site.block >= home)?;
        }
        let here = Copy {
            site: None,
            list_end: Block::from_index(body.blocks().len()),
            operands_until: 0,
            kept_until: pressure.range(value).start,
            is_used: false,
        };
        let mut plan = Self { copies: SmallVec::from_iter([here]), uses: SmallVec::new() };
        // The copies that dominate the use at hand, the nearest last.
        let mut open = SmallVec::<[usize; 4]>::from_elem(0, 1);
        for mut site in uses {
            while open.last().is_some_and(|&index| plan.copies[index].list_end <= site.block) {
                open.pop();
            }
            let nearest = *open.last()?;
            let copy = &plan.copies[nearest];
            let entered = loop_entered(body, copy.site.map_or(home, |site| site.block), site.block);
            let mut needed_until =
                entered.map_or(site.order.point(), |it| pressure.points(body.merge(it)).start);
            if let Some(repeated) = entered.filter(|_| !repeats) {
                let block = body.header(repeated);
                site = Site { order: sites.order(block, None), block, before: None, ..site };
                needed_until = site.order.point();
            }
            let is_far = entered.is_some() || needed_until.saturating_sub(copy.kept_until) >= LONG_WAIT;
            if (!copy.is_used || repeats && is_far && !is_single)
                && crowding.is_crowded(value, copy.kept_until..needed_until)
            {
                // Wherever it is in a loop, its operands have to last through all trips.
                let around = loop_entered(body, home, site.block);
                let operands_until =
                    around.map_or(site.order.point(), |it| pressure.points(body.merge(it)).start);
                open.push(plan.copies.len());
                plan.copies.push(Copy {
                    site: Some(site),
                    list_end: list_end(body, site.block),
                    operands_until,
                    kept_until: site.order.point(),
                    is_used: true,
                });
            } else {
                let copy = &mut plan.copies[nearest];
                (copy.kept_until, copy.is_used) = (copy.kept_until.max(needed_until), true);
            }
            plan.uses.push((site.place, *open.last()?));
            if plan.copies.len() > MOST_COPIES {
                return None;
            }
        }
        Some(plan)
    }

    /// Tells `crowding` what is live once the plan is carried out.
    fn note(&self, body: &Body, crowding: &mut Crowding, value: Value) {
        let range = crowding.range(value);
        if let [Copy { is_used: false, .. }, Copy { site: Some(site), operands_until, .. }] = self.copies[..]
            && operands_until == site.order.point()
        {
            return crowding.note_move(body, value, operands_until);
        }
        crowding.note_live(value, range.clone(), -1);
        for copy in &self.copies {
            crowding.note_live(
                value,
                copy.site.map_or(range.start, |site| site.order.point())..copy.kept_until,
                1,
            );
        }
        crowding.keep_operands(
            body,
            value,
            self.copies.iter().map(|copy| copy.operands_until).max().unwrap_or(0),
        );
    }

    fn keeps_original(&self) -> bool {
        self.copies[0].is_used
    }

    /// How many more computations there are than before.
    fn added(&self) -> u32 {
        (self.copies.len() as u32 - u32::from(!self.keeps_original())).saturating_sub(1)
    }
}

impl Placer<'_> {
    /// Returns whether it has moved or copied `value`. A read may not pass `fence`, which is later in its block.
    #[inline(never)]
    pub(super) fn spread(&mut self, value: Value, motion: Motion, fence: Option<Value>) -> bool {
        let Some((_, sites)) = &self.detail else { return false };
        let first_use = sites.of(self.body, value).min_by_key(|site| site.order);
        let (Some(home), Some(first_use)) = (self.body.block(value), first_use) else { return false };
        if motion.is_pure() && !sites.must_stay_in_block(value) && self.follow_plan(value, home, motion) {
            return true;
        }
        let Some((crowding, sites)) = &self.detail else { return false };
        let stops = [
            first_use.before.filter(|_| first_use.block == home),
            fence.filter(|_| !motion.may_pass(Effects::ANY)),
        ];
        let before = stops.into_iter().min_by_key(|&stop| sites.order(home, stop)).flatten();
        let point = sites.order(home, before).point();
        let moves = self.features.contains(Features::SCHEDULE)
            && self.body.next(value) != before
            && (crowding.is_left_behind(value) || crowding.passes_peak(value, point))
            && sites.has_room(self.body, home, before)
            && self.context.fire("schedule");
        if moves && let Some((crowding, _)) = &mut self.detail {
            crowding.note_move(self.body, value, point);
            self.move_to(value, home, before);
        }
        moves
    }

    fn follow_plan(&mut self, value: Value, home: Block, motion: Motion) -> bool {
        let Some((crowding, sites)) = &self.detail else { return false };
        let body = &*self.body;
        let may_copy = self.features.contains(Features::REMATERIALIZE);
        let repeats = may_copy && crowding.is_cheap(value);
        let plan = |is_single| Plan::new(body, (crowding, sites), value, repeats, is_single);
        let is_affordable = |plan: &Plan| {
            plan.added() == 0
                || may_copy && plan.added() * crowding.cost(value).max(1) <= crowding.most_copying(value)
        };
        let Some(plan) = plan(false).filter(is_affordable).or_else(|| plan(true)) else { return false };
        let new_sites = || plan.copies.iter().filter_map(|copy| copy.site);
        let is_move =
            plan.added() == 0 && !new_sites().any(|site| loop_entered(body, home, site.block).is_some());
        let is_possible = |site: Site| {
            sites.has_room(body, site.block, site.before)
                && (motion.may_leave_loop() || stays_in_its_loop(body, home, site.block))
        };
        let is_idle = |site: Site| {
            let is_wanted = crowding.is_left_behind(value) || crowding.passes_peak(value, site.order.point());
            is_move && site.block == home && (site.before == body.next(value) || !is_wanted)
        };
        let (name, feature) = if is_move {
            ("schedule", Features::SCHEDULE)
        } else {
            ("rematerialize", Features::REMATERIALIZE)
        };
        if !self.features.contains(feature)
            || new_sites().all(is_idle)
            || !new_sites().all(is_possible)
            || !self.context.fire(name)
        {
            return false;
        }
        if let Some((crowding, _)) = &mut self.detail {
            plan.note(self.body, crowding, value);
        }
        let mut values = SmallVec::<[Value; 4]>::from_elem(value, 1);
        for (position, site) in new_sites().enumerate() {
            if position == 0 && !plan.keeps_original() {
                self.move_to(value, site.block, site.before);
                values.push(value);
            } else {
                values.push(self.copy_to(value, site));
            }
        }
        for &(place, index) in plan.uses.iter().filter(|&&(_, index)| values[index] != value) {
            match place {
                Use::Operand(user, at) => {
                    let operand = Source { value: values[index], ..self.body.operands(user)[at as usize] };
                    self.body.set_operand(user, at as usize, operand);
                }
                Use::Terminator(block) => self.body.set_block_operand(block, Some(values[index])),
            }
        }
        true
    }

    fn copy_to(&mut self, value: Value, site: Site) -> Value {
        let original = self.body.instruction(value);
        let operands = SmallVec::<[Source; 4]>::from_slice(original.operands);
        let attributes = SmallVec::<[u32; 4]>::from_slice(original.attributes);
        let instruction =
            Instruction::new(original.operation, original.ty, &operands).with_flags(original.flags);
        let copy = self.body.insert(site.block, site.before, instruction.with_attributes(&attributes));
        if let Some(location) = self.body.location(value) {
            self.body.set_location(copy, location);
        }
        if let Some((_, sites)) = &mut self.detail {
            sites.note_place(self.body, copy);
        }
        self.note_operands(copy, site.block, false);
        self.changed = true;
        copy
    }
}
