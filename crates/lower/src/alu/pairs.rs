//! Joins two scalar 16-bit operations into one of two lanes.
//!
//! ```text
//! %a:16 = fmul %v.x, %k                %p:16x2 = fmul %v.xy, %k.xx
//! %b:16 = fmul %v.y, %k         =>     %q:16x2 = fadd %p, (1.0, 2.0)
//! %c:16 = fadd %a, 1.0
//! %d:16 = fadd %b, 2.0
//! ```
//!
//! An operation waits for a like one in its block, until its result is needed. Each pair saves an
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
    /// The result of the pair of this index.
    Pair(usize),
}

#[derive(Default)]
struct Pairing {
    /// In the order of their second members, where they will stand.
    pairs: Vec<[Value; 2]>,
    pair_of: HashMap<Value, usize>,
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
        match self.pair_of.get(&lane.value) {
            Some(&pair) => Place::Pair(pair),
            None if body.ty(lane.value).lanes() == 1 || body.constant(lane.value).is_some() => Place::Alone,
            None => Place::Word(lane.value, lane.swizzle.get(0) / 2),
        }
    }

    fn add_block(&mut self, body: &Body, target: &Target, block: Block) {
        let mut waiting = HashMap::<(AluOp, Flags, SmallVec<[Place; 3]>), Value>::new();
        let mut is_needed = HashSet::new();
        for value in body.instructions(block) {
            is_needed.extend(
                body.operands(value).iter().map(|it| it.value).filter(|&it| body.ty(it).bits() == 16),
            );
            let Some(op) = can_pair(body, target, value) else { continue };
            let key = (
                op,
                body.flags(value),
                body.operands(value).iter().map(|&it| self.place(body, it)).collect(),
            );
            match waiting.remove(&key).filter(|first| !is_needed.contains(first)) {
                Some(first) => {
                    self.pair_of.extend([first, value].map(|member| (member, self.pairs.len())));
                    self.pairs.push([first, value]);
                }
                None => _ = waiting.insert(key, value),
            }
        }
    }

    /// The pairs that are worth making, in order.
    fn worthwhile(&self, body: &Body) -> Vec<[Value; 2]> {
        fn root(parents: &mut [usize], mut pair: usize) -> usize {
            while parents[pair] != pair {
                (parents[pair], pair) = (parents[parents[pair]], parents[pair]);
            }
            pair
        }
        let (mut parents, mut packs): (Vec<usize>, _) = ((0..self.pairs.len()).collect(), Vec::new());
        for (index, &[first, second]) in self.pairs.iter().enumerate() {
            for (&left, &right) in body.operands(first).iter().zip(body.operands(second)) {
                let halves = [left, right].map(|operand| lane_of(body, operand, 0));
                match self.place(body, left) {
                    Place::Pair(other) => {
                        let (own, other) = (root(&mut parents, index), root(&mut parents, other));
                        parents[own] = other;
                    }
                    Place::Alone
                        if halves[0] != halves[1]
                            && halves.iter().any(|it| body.constant(it.value).is_none()) =>
                    {
                        packs.push((index, halves));
                    }
                    _ => {}
                }
            }
        }
        let roots: Vec<usize> = (0..parents.len()).map(|pair| root(&mut parents, pair)).collect();
        let mut gains = vec![0i64; roots.len()];
        roots.iter().for_each(|&root| gains[root] += 1);
        let packs: HashSet<_> = packs.into_iter().map(|(pair, halves)| (roots[pair], halves)).collect();
        packs.into_iter().for_each(|(root, _)| gains[root] -= 1);
        self.pairs.iter().zip(roots).filter(|&(_, root)| gains[root] > 0).map(|(pair, _)| *pair).collect()
    }
}

fn join(globals: &mut Globals, body: &mut Body, pairs: &[[Value; 2]]) {
    let (mut lanes, mut moves) = (body.value_table(None::<Source>), body.value_table(None));
    let mut packs = HashMap::new();
    for &[first, second] in pairs {
        let (block, mut cursor) = (body.block(second), Cursor::before(globals, body, second));
        let mut operands = SmallVec::<[Source; 3]>::new();
        for index in 0..cursor.body().operands(first).len() {
            let body = cursor.body();
            let halves = [first, second].map(|member| lane_of(body, body.operands(member)[index], 0));
            let (bits, halves) =
                (body.ty(halves[0].value).bits(), halves.map(|half| lanes[half.value].unwrap_or(half)));
            operands.push(match halves.map(|half| body.constant_splat(half)) {
                [Some(low), Some(high)] => cursor.constant(bits, &[low, high]).into(),
                _ => *packs.entry((block, halves)).or_insert_with(|| cursor.vector(&halves)),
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
