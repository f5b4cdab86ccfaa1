//! Joins two scalar 16-bit operations into one of two lanes.
//!
//! ```text
//! %a:16 = fmul %v.x, %k                %p:16x2 = fmul %v.xy, %k.xx
//! %b:16 = fmul %v.y, %k         =>     %q:16x2 = fadd %p, (1.0, 2.0)
//! %c:16 = fadd %a, 1.0
//! %d:16 = fadd %b, 2.0
//! ```
//!
//! An operation waits for a like one in its block, and the pair stands where the first was
//! if it can, or else where the second was. Each pair saves an
//! instruction, and each operand whose halves are not in one word already costs one. The pairs that feed
//! each other are kept together if they save more than they cost.

use hashbrown::{HashMap, HashSet};
use nacre_ir::{
    AluOp, Block, Body, Build, Cursor, Flags, Globals, Instruction, Module, Operation, PassContext, Source,
    Target, Value, ValueType,
};
use smallvec::SmallVec;

use super::width::forward_moves;
use crate::common::{lane_of, sweep};

/// Where an operand is. Operations pair only if their operands are in like places.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// A constant, or a scalar that has a register to itself.
    Alone,
    /// This word of a vector.
    Word(Value, u8),
    /// The result of the pair that this operation is, or may become, the first of.
    Pair(Value),
}

/// The most instructions that the second of a pair moves up past, which its result then outlives.
const MOST_DISTANCE: usize = 32;

#[derive(Clone, Copy)]
struct Pair {
    members: [Value; 2],
    /// The member in whose place it stands.
    anchor: Value,
}

#[derive(Default)]
struct Pairing {
    /// In the order of their second members.
    pairs: Vec<Pair>,
    /// For each operation that can pair, itself or else the first of its pair.
    leaders: HashMap<Value, Value>,
}

fn can_pair(body: &Body, target: &Target, value: Value) -> Option<AluOp> {
    let Operation::Alu(op) = body.operation(value) else { return None };
    let is_half = |ty: ValueType| ty == ValueType::number(16, 1);
    (is_half(body.ty(value))
        && op != AluOp::Imov
        && op.info().output().lanes() == 0
        && target.lanes(op, 16) >= 2
        && body
            .operands(value)
            .iter()
            .all(|&operand| is_half(body.source_type(operand)) || body.constant(operand.value).is_some()))
    .then_some(op)
}

impl Pairing {
    fn place(&self, body: &Body, operand: Source) -> Place {
        let lane = lane_of(body, operand, 0);
        match self.leaders.get(&lane.value) {
            Some(&leader) => Place::Pair(leader),
            None if body.ty(lane.value).lanes() == 1 || body.constant(lane.value).is_some() => Place::Alone,
            None => Place::Word(lane.value, lane.swizzle.get(0) / 2),
        }
    }

    fn add_block(&mut self, body: &Body, target: &Target, block: Block) {
        let mut waiting = HashMap::<(AluOp, Flags, SmallVec<[Place; 3]>), Value>::new();
        // Where each value of the block will be computed.
        let (mut is_needed, mut positions) = (HashSet::new(), HashMap::<Value, usize>::new());
        for (position, value) in body.instructions(block).enumerate() {
            let operands =
                || body.operands(value).iter().map(|it| it.value).filter(|&it| body.ty(it).bits() == 16);
            is_needed.extend(operands());
            positions.extend((body.ty(value).bits() == 16).then_some((value, position)));
            let Some(op) = can_pair(body, target, value) else { continue };
            let key = (
                op,
                body.flags(value),
                body.operands(value).iter().map(|&it| self.place(body, it)).collect(),
            );
            let anchored = |first: Value| {
                let start = positions[&first];
                let can_rise = position - start <= MOST_DISTANCE
                    && operands().all(|it| positions.get(&it).is_none_or(|&at| at < start));
                let anchor = if can_rise { first } else { value };
                (can_rise || !is_needed.contains(&first)).then_some(Pair { members: [first, value], anchor })
            };
            let Some(pair) = waiting.remove(&key).and_then(anchored) else {
                self.leaders.insert(value, value);
                waiting.insert(key, value);
                continue;
            };
            let position = positions[&pair.anchor];
            positions.extend(pair.members.map(|member| (member, position)));
            self.leaders.insert(value, pair.members[0]);
            self.pairs.push(pair);
        }
    }

    /// The pairs that are worth making, in order.
    fn worthwhile(&self, body: &Body) -> Vec<Pair> {
        fn root(parents: &mut [usize], mut pair: usize) -> usize {
            while parents[pair] != pair {
                (parents[pair], pair) = (parents[parents[pair]], parents[pair]);
            }
            pair
        }
        let (mut parents, mut packs): (Vec<usize>, _) = ((0..self.pairs.len()).collect(), Vec::new());
        let indices: HashMap<Value, usize> = self.pairs.iter().map(|pair| pair.members[0]).zip(0..).collect();
        for (index, &Pair { members: [first, second], .. }) in self.pairs.iter().enumerate() {
            for (&left, &right) in body.operands(first).iter().zip(body.operands(second)) {
                let halves = [left, right].map(|operand| lane_of(body, operand, 0));
                match self.place(body, left) {
                    Place::Pair(leader)
                        if halves[0] != halves[1]
                            && let Some(&other) = indices.get(&leader) =>
                    {
                        let (own, other) = (root(&mut parents, index), root(&mut parents, other));
                        parents[own] = other;
                    }
                    Place::Alone
                        if halves[0] != halves[1]
                            && halves.iter().any(|it| body.constant(it.value).is_none()) =>
                    {
                        packs.push(index);
                    }
                    _ => {}
                }
            }
        }
        let roots: Vec<usize> = (0..parents.len()).map(|pair| root(&mut parents, pair)).collect();
        let mut gains = vec![0i64; roots.len()];
        roots.iter().for_each(|&root| gains[root] += 1);
        packs.into_iter().for_each(|pair| gains[roots[pair]] -= 1);
        self.pairs.iter().zip(roots).filter(|&(_, root)| gains[root] > 0).map(|(pair, _)| *pair).collect()
    }
}

fn join(globals: &mut Globals, body: &mut Body, pairs: &[Pair]) {
    let (mut lanes, mut moves) = (body.value_table(None::<Source>), body.value_table(None));
    for &Pair { members: [first, second], anchor } in pairs {
        let mut cursor = Cursor::before(globals, body, anchor);
        let mut operands = SmallVec::<[Source; 3]>::new();
        for index in 0..cursor.body().operands(first).len() {
            let body = cursor.body();
            let halves = [first, second].map(|member| lane_of(body, body.operands(member)[index], 0));
            let (bits, halves) =
                (body.ty(halves[0].value).bits(), halves.map(|half| lanes[half.value].unwrap_or(half)));
            operands.push(match halves.map(|half| body.constant_splat(half)) {
                [Some(low), Some(high)] => cursor.constant(bits, &[low, high]).into(),
                _ => cursor.vector(&halves),
            });
        }
        let (operation, flags) = (cursor.body().operation(first), cursor.body().flags(first));
        let pair = cursor
            .instruction(Instruction::new(operation, ValueType::number(16, 2), &operands).with_flags(flags));
        cursor.set_flags(flags & Flags::NON_UNIFORM);
        for (lane, member) in (0..).zip([first, second]) {
            (lanes[member], moves[member]) =
                (Some(pair.lane(lane)), Some(cursor.imov(pair.lane(lane)).value));
        }
    }
    body.replace_uses(|value| moves.get(value).copied().flatten());
    forward_moves(body);
    sweep(globals, body);
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in
        functions.bodies_mut().filter(|body| body.values().any(|it| body.ty(it) == ValueType::number(16, 1)))
    {
        let mut pairing = Pairing::default();
        body.blocks().for_each(|block| pairing.add_block(body, &context.target, block));
        let pairs = pairing.worthwhile(body);
        if !pairs.is_empty() && context.fire("pair-halves") {
            join(globals, body, &pairs);
            changed = true;
        }
    }
    changed
}
