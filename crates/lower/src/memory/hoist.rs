//! Moves loads that give the same on every trip out of their loops.
//!
//! ```text
//! loop {                                    %n = load_buffer %d, 4 [access=read_only]
//!   %n = load_buffer %d, 4 [...]            %k = load_buffer %d, 0 [access=read_only]
//!   if (uge %i, %n) { break }        =>     loop {
//!   %k = load_buffer %d, 0 [...]              if (uge %i, %n) { break }
//! ```
//!
//! A load that the first trip need not make moves only if it is harmless: at a fixed place in a variable
//! or a descriptor set, or in a buffer that an earlier load has shown to be there, within the bytes that
//! it reached unless the buffer is robust. The value is then live through the loop, so it must fit
//! the register budget.

use hashbrown::HashMap;
use nacre_ir::{
    Block, Body, Construct, ConstructKind, Effects, Flags, Globals, Instruction, Intrinsic, Module,
    Operation, PassContext, Robustness, SideTable, Target, Terminator, Value,
};

use super::lowered::{BY_ADDRESS, BY_DESCRIPTOR, BY_OFFSET, Lowered, decompose};

/// The most instructions that go along with a load, to compute its operands.
const MOST_COMPANIONS: usize = 8;
/// How many of the earlier loads of a buffer are looked at.
const MOST_WITNESSES: usize = 8;

/// What is known of a loop.
#[derive(Clone, Copy, Default)]
struct Loop {
    effects: Effects,
    /// The most words that are live in it: in each invocation's registers, and in uniform ones.
    peaks: [u32; 2],
    /// The blocks of its own list before this index run whenever it is entered.
    sure_until: usize,
}

struct Hoister<'a> {
    globals: &'a Globals,
    body: &'a Body,
    target: &'a Target,
    loops: SideTable<Construct, Loop>,
    is_uniform: SideTable<Value, bool>,
    /// The block of each instruction, with the moves so far.
    homes: SideTable<Value, Option<Block>>,
    /// For each descriptor and its mark, the loads so far: their blocks, and where they surely reach to.
    witnesses: HashMap<(Value, bool), Vec<(Block, u64)>>,
    moves: Vec<(Value, Block)>,
}

impl<'a> Hoister<'a> {
    fn new(globals: &'a Globals, body: &'a Body, target: &'a Target) -> Self {
        let (mut homes, mut is_uniform) = (body.value_table(None), body.value_table(false));
        let divergence = target.uniform_registers.then(|| body.divergence_on(globals, target));
        for value in body.values() {
            homes[value] = body.block(value);
            is_uniform[value] = divergence.as_ref().is_some_and(|it| !it.is_divergent(value));
        }
        let pressures = [false, true].map(|kind| {
            let words = |it| if is_uniform[it] == kind { globals.words(body, it) } else { 0 };
            (!kind || target.uniform_registers).then(|| body.pressure_by(words))
        });
        let (mut loops, mut effects) =
            (body.construct_table(Loop::default()), body.block_table(Effects::NONE));
        for block in body.blocks() {
            let Some(repeat) = body.loops().innermost(block) else { continue };
            body.instructions(block)
                .for_each(|value| effects[block] |= globals.effects(body, &body.instruction(value)));
            loops[repeat].include(
                effects[block],
                pressures.each_ref().map(|it| it.as_ref().map_or(0, |it| it.peak_in(block))),
            );
        }
        // Inner loops come after outer ones.
        for repeat in body.loops().iter().rev() {
            let is_sure = |&block: &Block| {
                !effects[block].contains(Effects::TERMINATES)
                    && match body.terminator(block) {
                        Terminator::Enter(inner) => body.kind(inner) != ConstructKind::Loop,
                        Terminator::Break(left) => left > repeat,
                        other => other == Terminator::Fallthrough,
                    }
            };
            let mut blocks =
                std::iter::successors(Some(body.header(repeat).next()), |block| Some(block.next()));
            let doubt = blocks.find(|block| !is_sure(block)).expect("a loop ends with a jump");
            loops[repeat].sure_until =
                doubt.index() + usize::from(!effects[doubt].contains(Effects::TERMINATES));
            if let Some(outer) = body.loops().parent(repeat) {
                let Loop { effects, peaks, .. } = loops[repeat];
                loops[outer].include(effects, peaks);
            }
        }
        Self { globals, body, target, loops, is_uniform, homes, witnesses: HashMap::new(), moves: Vec::new() }
    }

    /// Adds what `value` needs from within `repeat`, operands first. Says whether all of it can leave.
    fn gather(&self, value: Value, repeat: Construct, companions: &mut Vec<Value>, room: &mut usize) -> bool {
        self.body.operands(value).iter().map(|operand| operand.value).all(|operand| {
            if self.homes[operand].is_none_or(|home| !self.body.contains(repeat, home))
                || companions.contains(&operand)
            {
                return true;
            }
            let Some(left) = room.checked_sub(1) else { return false };
            *room = left;
            let motion = self.globals.motion(self.body, &self.body.instruction(operand));
            let can_leave = motion.is_pure()
                && motion.may_speculate(self.target)
                && self.gather(operand, repeat, companions, room);
            companions.push(operand);
            can_leave
        })
    }

    fn witness_key(&self, load: Value) -> (Value, bool) {
        (self.body.operand(load, 0), self.body.flags(load).contains(Flags::NON_UNIFORM))
    }

    /// Where a load ends, if its position is a constant.
    fn end(&self, load: Value, lowered: Lowered) -> Option<u64> {
        let start = self.body.constant_splat(self.body.operand(load, lowered.position))?;
        start.checked_add(u64::from(lowered.displacement) + u64::from(lowered.access.bytes()))
    }

    /// Whether `load` does no harm at the end of `block`, whether or not the source makes it.
    fn is_harmless(&self, load: Value, lowered: Lowered, block: Block) -> bool {
        let (body, base, end) = (self.body, self.body.operand(load, 0), self.end(load, lowered));
        match lowered.row {
            BY_OFFSET => end
                .zip(body.ty(base).pointer())
                .is_some_and(|(end, (_, ty))| end <= self.globals.types().size(ty)),
            BY_ADDRESS => decompose(body, base.into()).0.is_some_and(|start| {
                body.operation(start.value) == Operation::Intrinsic(Intrinsic::DESCRIPTOR_SET_ADDRESS)
            }),
            BY_DESCRIPTOR => {
                let needed =
                    if lowered.robustness(self.target) == Robustness::Unchecked { end } else { Some(0) };
                let earlier = self
                    .witnesses
                    .get(&self.witness_key(load))
                    .into_iter()
                    .flatten()
                    .rev()
                    .take(MOST_WITNESSES);
                let mut sure = earlier.filter(|witness| body.dominance().dominates(witness.0, block));
                sure.any(|witness| needed.is_some_and(|needed| needed <= witness.1))
            }
            _ => false,
        }
    }

    fn consider(
        &mut self,
        load: Value,
        lowered: Option<Lowered>,
        mut block: Block,
        has_fuel: &mut impl FnMut() -> bool,
    ) {
        let (body, loops) = (self.body, self.body.loops());
        let motion = self.globals.motion(body, &body.instruction(load));
        let (kind, words) = (usize::from(self.is_uniform[load]), self.globals.words(body, load));
        let budget = self.target.register_budget.saturating_mul([1, 3][kind]);
        let (mut left, mut companions) = (Vec::new(), Vec::new());
        while let Some(repeat) = loops.innermost(block) {
            let (facts, before, mut needed) = (self.loops[repeat], body.header(repeat), Vec::new());
            let is_sure = body.parent(block) == Some(repeat) && block.index() < facts.sure_until;
            if !(motion.may_pass(facts.effects)
                && facts.peaks[kind] + words <= budget
                && (is_sure || lowered.is_some_and(|lowered| self.is_harmless(load, lowered, before)))
                && self.gather(load, repeat, &mut needed, &mut { MOST_COMPANIONS })
                && has_fuel())
            {
                break;
            }
            left.push(repeat);
            (block, companions) = (before, needed);
        }
        if let Some(&outermost) = left.last() {
            for value in companions.into_iter().chain([load]) {
                self.homes[value] = Some(block);
                self.moves.push((value, block));
            }
            left.iter().for_each(|&repeat| self.loops[repeat].peaks[kind] += words);
            let peaks = self.loops[outermost].peaks;
            for outer in std::iter::successors(loops.parent(outermost), |&inner| loops.parent(inner)) {
                self.loops[outer].include(Effects::NONE, peaks);
            }
        }
        if let Some(lowered) = lowered.filter(|it| it.row == BY_DESCRIPTOR) {
            let (key, end) = (self.witness_key(load), self.end(load, lowered).unwrap_or(0));
            self.witnesses.entry(key).or_default().push((block, end));
        }
    }
}

impl Loop {
    fn include(&mut self, effects: Effects, peaks: [u32; 2]) {
        self.effects |= effects;
        self.peaks = [0, 1].map(|kind| self.peaks[kind].max(peaks[kind]));
    }
}

/// Whether `instruction` is something to move, and if so, what access it is.
fn as_load(target: &Target, body: &Body, instruction: &Instruction<'_>) -> Option<Option<Lowered>> {
    match instruction.operation {
        Operation::Intrinsic(Intrinsic::BUFFER_SIZE | Intrinsic::DYNAMIC_OFFSET) => Some(None),
        _ => Lowered::of(target, body, instruction).filter(|it| !it.access.writes).map(Some),
    }
}

/// Whether some load in a loop depends on no phi or effect of that loop. Most bodies have none, and
/// this is far cheaper to find out than their pressure.
fn has_invariant_load(globals: &Globals, body: &Body, target: &Target) -> bool {
    // The innermost loop in which each value varies. An inner loop has a higher number.
    let mut varies_in = body.value_table(None);
    for block in body.blocks() {
        let Some(repeat) = body.loops().innermost(block) else { continue };
        for value in body.instructions(block) {
            let instruction = body.instruction(value);
            let varies = instruction.operation == Operation::Phi
                || instruction.operands.iter().any(|operand| varies_in[operand.value] >= Some(repeat));
            if !varies && as_load(target, body, &instruction).is_some() {
                return true;
            }
            if varies || !globals.motion(body, &instruction).is_pure() {
                varies_in[value] = Some(repeat);
            }
        }
    }
    false
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in
        functions.bodies_mut().filter(|body| body.constructs().any(|it| body.kind(it) == ConstructKind::Loop))
    {
        if !has_invariant_load(globals, body, &context.target) {
            continue;
        }
        let target = context.target.clone();
        let mut hoister = Hoister::new(globals, body, &target);
        for (block, value) in
            body.blocks().flat_map(|block| body.instructions(block).map(move |value| (block, value)))
        {
            let instruction = body.instruction(value);
            if let Some(lowered) = as_load(&target, body, &instruction) {
                hoister.consider(value, lowered, block, &mut || context.fire("hoist-loads"));
            }
        }
        let moves = hoister.moves;
        changed |= !moves.is_empty();
        moves.into_iter().for_each(|(value, block)| body.move_to(value, block, None));
    }
    changed
}
