//! The shape of a function's control flow.

use nacre_ir::{
    Block, Body, Construct, ConstructKind, Deref, Effects, Function, Globals, Instruction, Module, Motion,
    Operation, Role, SideTable, Target, Terminator, Value,
};

use super::flattening::flattened_cost;
use super::tails::{Exit, Tail, exit_after};
use super::threads::{can_thread, phis_stay_in_list};
use crate::cost::cost;
use crate::features::Features;
use crate::memory::{Regions, bounded_length};

/// Each guard nests all that follows it one level deeper.
const MOST_GUARDS: u8 = 8;
/// An array is worth turning into values if it has at most so many times the words of the register budget.
const PROMOTED_BUDGETS: u64 = 8;

/// What is inside a construct, or a whole function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// Instructions, with those of the functions that it calls.
    pub(crate) size: u64,
    /// Its [`cost`], were every arm taken once.
    pub(crate) cost: u64,
    pub(crate) written: Regions,
    pub(crate) has_loop: bool,
    /// The length of the longest private array that it indexes by anything but a constant, of those
    /// that registers could hold.
    pub(crate) indexed_length: u32,
    /// For a loop, the length of the shortest array that one of its phis indexes.
    pub(crate) counted_length: Option<u32>,
    /// Something leaves it from inside a nested construct, and so needs a real jump.
    pub(crate) left_early: bool,
    /// Which of its arms end at the tail of the scope or function around it.
    pub(crate) tail: Tail,
    /// Such an arm takes that exit. For the scope or function itself: a nested construct does.
    pub(crate) has_tail_exits: bool,
    /// For a scope or function, how many guards its tail exits need.
    guards: u8,
    /// The jumps out of it can be threaded through the construct that follows.
    pub(crate) threads: bool,
    /// Something in it depends on which invocations run it together.
    is_convergent: bool,
    /// Something starts a loop's next trip from inside a nested construct.
    pub(crate) repeated_early: bool,
    /// It can be replaced by its arms and selects.
    pub(crate) flattens: bool,
    /// It does nothing at all.
    pub(crate) is_empty: bool,
    /// Every instruction in it may run where it did not.
    speculatable: bool,
    /// The header of the outermost construct that a jump in it names; none for a return.
    outermost_target: Option<Block>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            size: 0,
            cost: 0,
            written: Regions::empty(),
            has_loop: false,
            indexed_length: 0,
            counted_length: None,
            left_early: false,
            tail: Tail::None,
            has_tail_exits: false,
            guards: 0,
            threads: false,
            is_convergent: false,
            repeated_early: false,
            flattens: false,
            is_empty: false,
            speculatable: true,
            outermost_target: Some(Block::from_index(usize::MAX)),
        }
    }
}

impl Shape {
    fn add_contents(&mut self, inner: &Self) {
        self.size = self.size.saturating_add(inner.size);
        self.cost = self.cost.saturating_add(inner.cost);
        self.written |= inner.written;
        self.has_loop |= inner.has_loop;
        self.is_convergent |= inner.is_convergent;
        self.indexed_length = self.indexed_length.max(inner.indexed_length);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub(crate) whole: Shape,
    constructs: SideTable<Construct, Shape>,
}

/// The outline of each callee, and whether its calls stay.
type Callees<'a> = (&'a SideTable<Function, Outline>, &'a SideTable<Function, bool>);

pub(crate) fn falls_through(body: &Body, switch: Construct) -> bool {
    body.arms(switch).iter().any(|&arm| body.predecessors(arm).len() > 1)
}

fn is_speculatable(instruction: &Instruction<'_>, motion: Motion, target: &Target) -> bool {
    match instruction.operation {
        // Harmless, but far too dear.
        Operation::Alu(op) if op.info().is_library() => false,
        _ => motion.may_speculate(target),
    }
}

impl Outline {
    pub(crate) fn shape(&self, construct: Construct) -> &Shape {
        &self.constructs[construct]
    }

    fn shape_mut(&mut self, construct: Option<Construct>) -> &mut Shape {
        construct.map_or(&mut self.whole, |construct| &mut self.constructs[construct])
    }

    /// Surveys `function`. Code outside all constructs matters only if there are `calls`.
    pub(super) fn take(
        &mut self,
        module: &Module,
        function: Function,
        callees: Callees<'_>,
        target: &Target,
        features: Features,
        calls: bool,
    ) {
        self.whole = Shape::default();
        self.constructs.clear();
        let Some(body) = &module.functions()[function].body else {
            (self.whole.written, self.whole.is_convergent) = (Regions::all(), true);
            return;
        };
        self.constructs.resize(body.constructs().len(), Shape::default());
        for block in body.blocks() {
            let parent = body.parent(block);
            if let Role::Merge(construct) = body.role(block) {
                self.close(module.globals(), body, construct, target, features);
            }
            if parent.is_some() || calls {
                // No block is long enough to overflow these.
                let (mut size, mut total) = (0, 0);
                for value in body.instructions(block) {
                    let instruction = body.instruction(value);
                    (size, total) = (size + 1, total + u64::from(cost(body, &instruction, target)));
                    match instruction.operation {
                        Operation::Deref(Deref::Element) => {
                            self.note_index(module.globals(), body, value, parent, target)
                        }
                        Operation::Deref(_) | Operation::Phi => {}
                        Operation::Alu(op)
                            if !op.info().has_undefined_corner() && !op.info().is_library() => {}
                        _ => add_effects(
                            self.shape_mut(parent),
                            module.globals(),
                            body,
                            &instruction,
                            callees,
                            target,
                        ),
                    }
                }
                let shape = self.shape_mut(parent);
                (shape.size, shape.cost) =
                    (shape.size.saturating_add(size), shape.cost.saturating_add(total));
            }
            let reach = match body.terminator(block) {
                Terminator::Enter(construct) => {
                    if features.contains(Features::PRUNE)
                        && let Some(exit) = self.exit_after(body, block)
                    {
                        self.constructs[construct].tail = Tail::of(body, construct, exit);
                    }
                    continue;
                }
                Terminator::Break(construct) => {
                    self.note_exit(body, block, Some(construct));
                    Some(body.header(construct))
                }
                Terminator::Continue(construct) => {
                    self.shape_mut(Some(construct)).repeated_early |= parent != Some(construct);
                    Some(body.header(construct))
                }
                Terminator::Return => {
                    self.note_exit(body, block, None);
                    None
                }
                Terminator::Unreachable if body.is_reachable(block) => None,
                _ => continue,
            };
            let shape = self.shape_mut(parent);
            shape.outermost_target = shape.outermost_target.min(reach);
        }
        // Even a call of nothing is work.
        self.whole.size = self.whole.size.saturating_add(body.blocks().len() as u64);
    }

    fn exit_after(&self, body: &Body, block: Block) -> Option<Exit> {
        exit_after(body, block, |construct| self.constructs[construct].tail)
    }

    /// Notes that `block` leaves a construct, or else the function.
    fn note_exit(&mut self, body: &Body, block: Block, left: Option<Construct>) {
        let mut around = body.parent(block);
        if around == left {
            return;
        }
        if self.exit_after(body, block) != Some(left.map_or(Exit::Function, Exit::Scope)) {
            self.shape_mut(left).left_early = true;
            return;
        }
        let mut guards = self.shape_mut(left).guards;
        while let Some(construct) =
            around.filter(|&it| Some(it) != left && !self.constructs[it].has_tail_exits)
        {
            let shape = &mut self.constructs[construct];
            shape.has_tail_exits = true;
            guards = guards.saturating_add(matches!(shape.tail, Tail::Guard(..)).into());
            around = body.parent(body.header(construct));
        }
        let shape = self.shape_mut(left);
        (shape.has_tail_exits, shape.guards) = (true, guards);
        shape.left_early |= guards > MOST_GUARDS;
    }

    fn note_index(
        &mut self,
        globals: &Globals,
        body: &Body,
        element: Value,
        parent: Option<Construct>,
        target: &Target,
    ) {
        let (array, index) = (body.operand(element, 0), body.operand(element, 1));
        let Some((defined_in, length)) = body.block(index).zip(bounded_length(globals, body, array)) else {
            return;
        };
        let fits =
            |(_, ty)| globals.types().size(ty) / 4 <= PROMOTED_BUDGETS * u64::from(target.register_budget);
        if Regions::of(body.ty(array)) == Regions::PRIVATE && body.ty(array).pointer().is_some_and(fits) {
            let shape = self.shape_mut(parent);
            shape.indexed_length = shape.indexed_length.max(length);
        }
        if let (Operation::Phi, Role::Arm(repeated, _)) = (body.operation(index), body.role(defined_in)) {
            let counted = &mut self.shape_mut(Some(repeated)).counted_length;
            *counted = Some(counted.map_or(length, |shortest| shortest.min(length)));
        }
    }

    /// Judges a construct whose blocks have all been seen, and adds it to the one around it.
    fn close(
        &mut self,
        globals: &Globals,
        body: &Body,
        construct: Construct,
        target: &Target,
        features: Features,
    ) {
        let (kind, merge) = (body.kind(construct), body.merge(construct));
        let shape = self.shape_mut(Some(construct));
        let self_contained =
            shape.outermost_target >= Some(body.header(construct)) && body.is_reachable(merge);
        shape.is_empty = self_contained && shape.size == 0 && body.phis(merge).next().is_none();
        if features.contains(Features::FLATTEN)
            && self_contained
            && shape.speculatable
            && !shape.left_early
            && let Some(cost) = flattened_cost(globals, body, construct, shape.cost, target)
        {
            (shape.flattens, shape.cost) = (true, cost);
        }
        let inner = *shape;
        // A driver can do without the jump for a `break` that is directly in a case, but not for a deeper one.
        let leaves_switch = body.parent(merge).is_some_and(|around| {
            body.kind(around) == ConstructKind::Switch && inner.outermost_target == Some(body.header(around))
        });
        // Threaded, an arm is run by the same invocations, but a switch may have split them into groups.
        if features.contains(Features::THREAD)
            && !(inner.is_empty || inner.is_convergent || leaves_switch)
            && let Role::Merge(first) = body.role(body.header(construct))
            && let before = &mut self.constructs[first]
            && !(before.flattens || before.is_empty)
        {
            before.threads = can_thread(body, first, construct, u32::from(!inner.flattens))
                && (self_contained || phis_stay_in_list(body, body.header(construct)));
        }
        let outer = self.shape_mut(body.parent(merge));
        outer.add_contents(&inner);
        outer.has_loop |= kind == ConstructKind::Loop && !inner.is_empty;
        outer.speculatable &= inner.flattens || inner.is_empty;
        outer.outermost_target = outer.outermost_target.min(inner.outermost_target);
        // A loop that never ends does something, though it has no instruction.
        outer.size =
            outer.size.saturating_add(u64::from(kind == ConstructKind::Loop && !body.is_reachable(merge)));
    }
}

#[inline]
fn add_effects(
    shape: &mut Shape,
    globals: &Globals,
    body: &Body,
    instruction: &Instruction<'_>,
    (callees, kept): Callees<'_>,
    target: &Target,
) {
    if let Operation::Call(callee) = instruction.operation
        && kept.get(callee) != Some(&true)
    {
        shape.add_contents(&callees[callee].whole);
        shape.speculatable = false;
        return;
    }
    let motion = globals.motion(body, instruction);
    shape.written |= Regions::written(body, instruction, motion.effects());
    shape.is_convergent |= motion.effects().contains(Effects::CONVERGENT);
    shape.speculatable = shape.speculatable && is_speculatable(instruction, motion, target);
}
