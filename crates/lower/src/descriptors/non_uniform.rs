//! Puts a loop around each use of a descriptor that may differ between invocations, which serves one
//! descriptor on each trip.
//!
//! ```text
//! %t = load (element @textures, %i [non_uniform])          loop {
//! %c = sample %t, ...                                =>        %first = broadcast_first %i
//!                                                              if (ieq %i, %first) {
//!                                                                  %t = load (element @textures, %first)
//!                                                                  %c = sample %t, ...
//!                                                                  break
//!                                                              }
//!                                                          }
//! ```
//!
//! The mark may be on the use or on anything that leads to it. An index that is marked, but is known to
//! be uniform, needs no loop. Where a descriptor is read from memory, its index is compared and not its
//! words. Neighbouring uses that choose by the same numbers share a loop. This comes after the
//! optimizer, which could undo it.

use std::convert::Infallible;

use hashbrown::{HashMap, HashSet};
use nacre_ir::attribute::{Attributes, SCOPE};
use nacre_ir::spirv::Scope;
use nacre_ir::{
    Block, Body, Build, Construct, Edit, Flags, Globals, Instruction, Intrinsic, Module, PassError, Rebuild,
    Rebuilder, Source, Target, Value, ValueType,
};
use smallvec::SmallVec;

use super::choice::{Choice, choices};
use crate::common::sweep;

/// The most other instructions between two uses that share a loop.
const MOST_BETWEEN: usize = 64;

/// A use of a descriptor, and its place among those that share a loop.
struct Turn {
    choice: Choice,
    is_first: bool,
    is_last: bool,
}

/// The uses that share a loop so far, and what lies after the last.
struct Group {
    first: Value,
    last: Value,
    /// What has to be computed in the loop, since it needs a result from there.
    inside: HashSet<Value>,
    /// The other instructions since the last use, and how many there are of both sorts.
    outside: Vec<Value>,
    between: usize,
}

/// Finds the uses of `block` that share a loop. What lies between them stays in the loop if it needs
/// their results, and else is added to `moves`, to go before the loop.
fn group(
    globals: &Globals,
    body: &Body,
    block: Block,
    turns: &mut HashMap<Value, Turn>,
    moves: &mut Vec<(Value, Value)>,
) {
    let mut open: Option<Group> = None;
    for value in body.instructions(block) {
        match (turns.get(&value), &mut open) {
            (Some(turn), Some(group)) if turn.choice.indices == turns[&group.first].choice.indices => {
                moves.extend(group.outside.drain(..).map(|other| (other, group.first)));
                turns
                    .entry(std::mem::replace(&mut group.last, value))
                    .and_modify(|turn| turn.is_last = false);
                turns.entry(value).and_modify(|turn| turn.is_first = false);
                group.inside.insert(value);
                group.between = 0;
            }
            (Some(_), _) => {
                open = Some(Group {
                    first: value,
                    last: value,
                    inside: [value].into(),
                    outside: Vec::new(),
                    between: 0,
                })
            }
            (None, Some(group))
                if group.between < MOST_BETWEEN
                    && globals.motion(body, &body.instruction(value)).is_pure() =>
            {
                if body.operands(value).iter().any(|operand| group.inside.contains(&operand.value)) {
                    group.inside.insert(value);
                } else {
                    group.outside.push(value);
                }
                group.between += 1;
            }
            _ => open = None,
        }
    }
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut().filter(|body| body.possible_flags().contains(Flags::NON_UNIFORM)) {
        let alone = |(user, choice)| (user, Turn { choice, is_first: true, is_last: true });
        let mut turns: HashMap<Value, Turn> =
            choices(globals, body, target)?.into_iter().map(alone).collect();
        if turns.is_empty() {
            continue;
        }
        let mut moves = Vec::new();
        body.blocks().for_each(|block| group(globals, body, block, &mut turns, &mut moves));
        for (value, first) in moves {
            body.move_to(value, body.block(first).expect("a use is in a block"), Some(first));
        }
        let Ok(served) =
            Rebuilder::new(globals, body).run(&mut Server { turns, repeat: None, copies: HashMap::new() });
        *body = served;
        sweep(globals, body);
        changed = true;
    }
    Ok(changed)
}

struct Server {
    turns: HashMap<Value, Turn>,
    /// The loop that is open.
    repeat: Option<Construct>,
    /// What stands for an old value on one trip of it.
    copies: HashMap<Value, Source>,
}

/// Opens a loop, and in it an `if` for the invocations that agree with the first on `indices`.
fn open_trip(
    rebuilder: &mut Rebuilder<'_>,
    indices: &[Value],
    copies: &mut HashMap<Value, Source>,
) -> Construct {
    let repeat = rebuilder.open_loop();
    let mut is_served: Option<Source> = None;
    let scope = Attributes::new(Intrinsic::BROADCAST_FIRST).with(SCOPE, Scope::Subgroup);
    for &index in indices {
        let (own, ty) = (rebuilder.get(index), rebuilder.old().ty(index));
        let first = |lane| {
            let first = rebuilder.intrinsic(
                Intrinsic::BROADCAST_FIRST,
                ValueType::number(ty.bits(), 1),
                &[own.lane(lane)],
                &scope,
            );
            let equal = rebuilder.ieq(own.lane(lane), first);
            is_served = Some(is_served.map_or(equal, |others| rebuilder.iand(others, equal)));
            first.lane(0)
        };
        let lanes: SmallVec<[Source; 8]> = (0..ty.lanes()).map(first).collect();
        copies.insert(index, rebuilder.vector(&lanes));
    }
    rebuilder.open_if(is_served.expect("something chooses"));
    repeat
}

impl Rebuild for Server {
    type Error = Infallible;

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        user: Value,
        _: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        let Some(Turn { choice, is_first, is_last }) = self.turns.get(&user) else { return Ok(Edit::Keep) };
        rebuilder.set_flags(Flags::NONE);
        if *is_first {
            self.copies.clear();
            self.repeat = Some(open_trip(rebuilder, &choice.indices, &mut self.copies));
        }
        for &value in choice.steps.iter().chain([&user]) {
            if self.copies.contains_key(&value) {
                continue;
            }
            let model = rebuilder.old().instruction(value);
            let new = |operand: &Source| {
                self.copies
                    .get(&operand.value)
                    .map_or_else(|| rebuilder.get(*operand), |copy| copy.swizzled(operand.swizzle))
            };
            let operands: SmallVec<[Source; 8]> = model.operands.iter().map(new).collect();
            let copy = rebuilder.instruction(
                model.with_operands(&operands).with_flags(model.flags.without(Flags::NON_UNIFORM)),
            );
            self.copies.insert(value, copy);
        }
        if let Some(repeat) = self.repeat.take_if(|_| *is_last) {
            rebuilder.break_from(repeat);
            rebuilder.close();
            rebuilder.close();
        }
        Ok(self.copies[&user].into())
    }
}
