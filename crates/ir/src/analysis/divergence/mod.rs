//! Which values may differ between the invocations of a subgroup that compute them together.
//!
//! Everything starts uniform, and divergence spreads in three ways:
//!
//! - from an operand to a result;
//! - from a condition to the *partial* jumps, which only some invocations take. The phis at their
//!   targets diverge. While some invocations wait there, a jump past that target is partial too;
//! - from a partial jump out of a loop to the uses, after the loop, of what it defines.
//!
//! Each value, jump and use is marked once, so the cost is in step with the body but for a logarithm.

mod pool;
mod sources;

use std::borrow::Cow;
use std::ops::Range;

use nacre_spirv::BuiltIn;

use self::pool::{ABSENT, Pool};
use super::Use;
use crate::{
    Block, Body, Construct, ConstructKind, Divergence, Function, Globals, Module, Operation, Role, SideTable,
    Stage, Target, Terminator, Value,
};

/// What a result depends on outside the body, and so what the body cannot see change.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Assumptions {
    uniform_inputs: Vec<Value>,
    /// Those that are uniform on the target, though not everywhere.
    built_ins: Vec<BuiltIn>,
    parameters: Divergence,
}

/// Which values and branches of a body may differ between the invocations of a subgroup.
///
/// What is not divergent is the same in all invocations that get there together. They are together
/// at each merge block, and at the start of each iteration of a loop.
#[derive(Clone, Debug)]
pub struct DivergenceMap {
    assumptions: Assumptions,
    is_divergent: SideTable<Value, bool>,
    /// For each value, the blocks of the innermost loop around it that has a divergent exit.
    confinement: SideTable<Value, Option<(Block, Block)>>,
    /// For each construct: its condition diverges, or, for a loop or a scope, its exits do.
    parts: SideTable<Construct, bool>,
    is_partial: SideTable<Block, bool>,
}

impl Body {
    /// Which values and branches may differ between invocations. Parameters may.
    pub fn divergence(&self, globals: &Globals) -> Cow<'_, DivergenceMap> {
        self.divergence_given(globals, Divergence::Divergent, &[])
    }

    /// The same, knowing which built-ins a subgroup agrees on in `target`.
    pub fn divergence_on(&self, globals: &Globals, target: &Target) -> Cow<'_, DivergenceMap> {
        self.divergence_given(globals, Divergence::Divergent, &target.uniform_built_ins)
    }

    fn divergence_given(
        &self,
        globals: &Globals,
        parameters: Divergence,
        built_ins: &[BuiltIn],
    ) -> Cow<'_, DivergenceMap> {
        let uniform_inputs = sources::uniform_inputs(globals, self, built_ins);
        let assumptions = Assumptions { uniform_inputs, built_ins: built_ins.into(), parameters };
        let compute = || Spread::run(globals, self, assumptions.clone());
        let cached = self.analyses.of_instructions().divergence.get_or_init(compute);
        if cached.assumptions == assumptions { Cow::Borrowed(cached) } else { Cow::Owned(compute()) }
    }
}

impl Module {
    /// [`Body::divergence`] of a function that has a body, knowing that a kernel's arguments are uniform.
    pub fn divergence(&self, function: Function) -> Option<Cow<'_, DivergenceMap>> {
        let is_kernel = self
            .entry_points()
            .iter()
            .any(|entry| entry.function == function && entry.stage == Stage::Kernel);
        let parameters = if is_kernel { Divergence::Uniform } else { Divergence::Divergent };
        Some(self.functions().get(function)?.body.as_ref()?.divergence_given(self.globals(), parameters, &[]))
    }
}

impl DivergenceMap {
    /// Whether `value` may differ where it is computed.
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.is_divergent[value]
    }

    /// Whether `value` may differ where it is read in `block`. It does after a loop that
    /// invocations leave in different iterations, even if it is uniform within each.
    #[inline]
    pub fn is_divergent_at(&self, value: Value, block: Block) -> bool {
        self.is_divergent(value)
            || self.confinement[value].is_some_and(|(header, merge)| block <= header || merge <= block)
    }

    /// Whether invocations may take different arms of an `if` or a `switch`, leave a `loop` at
    /// different times, or get to the end of a `scope` by different ways. Those that return do not count.
    pub fn is_divergent_construct(&self, construct: Construct) -> bool {
        self.parts[construct]
    }

    /// Whether the `Break` or `Continue` that ends `block` may be taken by only some of the
    /// invocations that are still in the construct that it names.
    pub fn is_divergent_jump(&self, block: Block) -> bool {
        self.is_partial[block]
    }
}

enum Event {
    /// This use reads something divergent.
    Read(Use),
    /// The jump that ends this block is partial.
    Jump(Block),
}

struct Spread<'a> {
    body: &'a Body,
    map: DivergenceMap,
    rules: SideTable<Value, Divergence>,
    events: Vec<Event>,
    /// The blocks whose jumps are not partial yet, keyed by their [`reach`].
    jumps: Pool,
    /// The uses outside the loops of their values, in the order of the values' blocks.
    crossings: Vec<(Block, Use)>,
    /// Those that are not divergent yet, keyed by how far they are from the end.
    uniform_crossings: Pool,
    is_joined: SideTable<Block, bool>,
    /// For each loop, the furthest reach of the partial jumps out of it so far.
    left_for: SideTable<Construct, u32>,
}

/// Where a use counts as being when it is asked which loops it is in. For a phi that is its own
/// block, and the far end of the loop if it takes what the loop defines.
fn position(body: &Body, place: Use) -> Block {
    let Use::Operand(user, index) = place else { return place.block(body) };
    let block = body.block(user).unwrap_or(Block::ENTRY);
    match body.role(block) {
        Role::Arm(repeat, _)
            if index > 0
                && body.operation(user) == Operation::Phi
                && body.kind(repeat) == ConstructKind::Loop =>
        {
            Block::from_index(body.merge(repeat).index() - 1)
        }
        _ => block,
    }
}

/// A key that is smaller the further out a jump leads.
fn reach(jump: Terminator) -> u32 {
    match jump {
        Terminator::Break(target) => 2 * target.index() as u32,
        Terminator::Continue(target) => 2 * target.index() as u32 + 1,
        _ => ABSENT,
    }
}

fn distance_to_end(body: &Body, block: Block) -> u32 {
    (body.blocks().len() - block.index()) as u32
}

impl<'a> Spread<'a> {
    fn run(globals: &Globals, body: &'a Body, assumptions: Assumptions) -> DivergenceMap {
        let rules = sources::rules(globals, body, &assumptions);
        let mut spread = Self::new(body, rules, assumptions);
        for value in body.values() {
            if spread.rules[value] == Divergence::Divergent {
                spread.diverge(value);
            }
        }
        while let Some(event) = spread.events.pop() {
            match event {
                Event::Read(Use::Operand(user, _)) if spread.rules[user] == Divergence::Uniform => {}
                Event::Read(Use::Operand(user, _)) => spread.diverge(user),
                Event::Read(Use::Terminator(block)) => spread.branch(block),
                Event::Jump(block) => spread.jump(block),
            }
        }
        spread.finish()
    }

    fn new(body: &'a Body, rules: SideTable<Value, Divergence>, assumptions: Assumptions) -> Self {
        let loops = body.loops();
        let crosses = |(value, place)| {
            let home = body.block(value)?;
            (!body.contains(loops.innermost(home)?, position(body, place))).then_some((home, place))
        };
        let mut crossings: Vec<_> = body.uses().filter_map(crosses).collect();
        crossings.sort_unstable_by_key(|crossing| crossing.0);
        let targets = body.blocks().map(|block| reach(body.terminator(block)));
        Self {
            body,
            map: DivergenceMap {
                assumptions,
                is_divergent: body.value_table(false),
                confinement: SideTable::new(),
                parts: body.construct_table(false),
                is_partial: body.block_table(false),
            },
            rules,
            events: Vec::new(),
            jumps: Pool::new(targets),
            uniform_crossings: Pool::new(
                crossings.iter().map(|entry| distance_to_end(body, position(body, entry.1))),
            ),
            crossings,
            is_joined: body.block_table(false),
            left_for: body.construct_table(ABSENT),
        }
    }

    fn diverge(&mut self, value: Value) {
        if !std::mem::replace(&mut self.map.is_divergent[value], true) {
            self.events.extend(self.body.users().of(value).iter().map(|&place| Event::Read(place)));
        }
    }

    /// Invocations meet at `block` after coming by different edges, of those from `first_edge` on.
    fn join(&mut self, block: Block, first_edge: usize) {
        let body = self.body;
        if std::mem::replace(&mut self.is_joined[block], true) {
            return;
        }
        for phi in body.phis(block) {
            if body.operands(phi)[first_edge..].windows(2).any(|pair| pair[0] != pair[1]) {
                self.diverge(phi);
            }
        }
    }

    /// Makes partial the jumps in `blocks` that lead at least as far out as `jump`.
    fn split(&mut self, blocks: Range<Block>, jump: Terminator) {
        let mut mark = |index| self.events.push(Event::Jump(Block::from_index(index)));
        self.jumps.take(blocks.start.index()..blocks.end.index(), reach(jump) + 1, &mut mark);
    }

    fn branch(&mut self, header: Block) {
        let body = self.body;
        let Terminator::Enter(construct) = body.terminator(header) else { return };
        if !std::mem::replace(&mut self.map.parts[construct], true) {
            body.arms(construct).iter().for_each(|&arm| self.join(arm, 0));
            self.split(header.next()..body.merge(construct), Terminator::Break(construct));
        }
    }

    fn jump(&mut self, block: Block) {
        let body = self.body;
        let jump = body.terminator(block);
        let (Terminator::Break(target) | Terminator::Continue(target)) = jump else { return };
        let repeats = jump == Terminator::Continue(target);
        self.map.is_partial[block] = true;
        let leaves = |&repeat: &Construct| reach(jump) <= reach(Terminator::Break(repeat));
        // In a loop that the jump leaves, the others may also go on to earlier blocks.
        let first_left = body.loops().innermost(block).filter(leaves);
        let start = if first_left.is_some() { body.header(target).next() } else { block };
        self.split(start..body.merge(target), jump);
        if repeats {
            self.join(body.header(target).next(), 1);
        } else {
            self.map.parts[target] |= body.kind(target) == ConstructKind::Scope;
            self.join(body.merge(target), 0);
        }
        let left = std::iter::successors(first_left, |&inner| body.loops().parent(inner).filter(leaves));
        for repeat in left {
            if self.left_for[repeat] <= reach(jump) {
                break;
            }
            self.left_for[repeat] = reach(jump);
            self.leave(repeat);
        }
    }

    /// Invocations leave the loop in different iterations.
    fn leave(&mut self, repeat: Construct) {
        if std::mem::replace(&mut self.map.parts[repeat], true) {
            return;
        }
        let (header, merge) = (self.body.header(repeat), self.body.merge(repeat));
        let defined_inside = self.crossings.partition_point(|crossing| crossing.0 <= header)
            ..self.crossings.partition_point(|crossing| crossing.0 < merge);
        let mut mark = |index: usize| self.events.push(Event::Read(self.crossings[index].1));
        self.uniform_crossings.take(defined_inside, distance_to_end(self.body, merge) + 1, &mut mark);
    }

    fn finish(mut self) -> DivergenceMap {
        let (body, loops) = (self.body, self.body.loops());
        let mut bounds = body.construct_table(None);
        for repeat in loops.iter() {
            let own = self.map.parts[repeat].then(|| (body.header(repeat), body.merge(repeat)));
            bounds[repeat] = own.or_else(|| bounds[loops.parent(repeat)?]);
        }
        let confinement = |index| bounds[loops.innermost(body.block(Value::from_index(index))?)?];
        self.map.confinement = (0..body.value_bound()).map(confinement).collect();
        self.map
    }
}
