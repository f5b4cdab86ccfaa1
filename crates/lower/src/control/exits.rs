//! Removes scopes, early returns, and jumps past the innermost construct.
//!
//! A jump that the new form lacks only notes where it is going, and lets control run on to there,
//! *leaving*. The code that it passes is kept from running in one of two ways. If just one path
//! reaches that code, it moves to the end of that path. Otherwise it is put under a test of a flag,
//! which is a phi of constants.

use std::collections::BTreeSet;
use std::mem::{replace, swap, take};

use nacre_ir::{
    Block, Body, Build, Construct, ConstructKind, Globals, Operation, Rebuilder, SideTable, Slot, Source,
    Terminator, ValueType,
};

use super::innermost_loops;

/// How much deeper than the source the result may nest. Past it, tests follow each other.
const MOST_TAILS: usize = 48;

/// Where a jump goes. Of two places around a block, the outer is the lesser.
type Level = u32;
const RETURN: Level = 0;
const NOWHERE: Level = Level::MAX;

fn after(construct: Construct) -> Level {
    2 * (construct.index() as Level + 1)
}

fn level_of(terminator: Terminator) -> Option<Level> {
    match terminator {
        Terminator::Break(construct) => Some(after(construct)),
        Terminator::Continue(construct) => Some(after(construct) + 1),
        Terminator::Return => Some(RETURN),
        _ => None,
    }
}

fn unite(set: &mut BTreeSet<Level>, mut other: BTreeSet<Level>) {
    if set.len() < other.len() {
        swap(set, &mut other);
    }
    set.extend(other);
}

enum Kind {
    /// An arm of an old construct. `merged` says that the code after it has moved into an arm.
    Arm { construct: Construct, arm: usize, merged: bool },
    /// A test of the flag.
    Guard,
    /// A merge block that waits for the frames above to close.
    Resume(Block),
}

struct Frame {
    kind: Kind,
    /// Whether it is open only to hold the rest of a list further out.
    tail: bool,
    /// Where the paths that bypass the present one are going.
    leaving: BTreeSet<Level>,
}

struct OpenLoop {
    old: Construct,
    new: Construct,
    /// Where the paths that break out of it are going.
    leaving: BTreeSet<Level>,
}

struct Lowerer<'a> {
    rebuilder: Rebuilder<'a>,
    old: &'a Body,
    frames: Vec<Frame>,
    tails: usize,
    loops: Vec<OpenLoop>,
    /// Where the paths that arrive here leaving are going.
    leaving: BTreeSet<Level>,
    flag: Slot,
    destination: Slot,
    result: Option<Slot>,
    /// For each construct, the outermost place that control may be leaving for at its end.
    reach: SideTable<Construct, Level>,
}

pub(super) fn lower(globals: &mut Globals, old: &Body, result: ValueType) -> Body {
    let loops = innermost_loops(old);
    let mut reach = old.construct_table(NOWHERE);

    for block in old.blocks().rev() {
        let Some(parent) = old.parent(block) else { continue };
        let innermost = loops[parent];
        let level = match old.terminator(block) {
            Terminator::Enter(inner) => Some(reach[inner]),
            jump => level_of(jump).filter(|&level| innermost.is_none_or(|it| level > after(it) + 1)),
        };
        reach[parent] = reach[parent].min(level.unwrap_or(NOWHERE));
    }

    let mut rebuilder = Rebuilder::new(globals, old);
    let mut lowerer = Lowerer {
        flag: rebuilder.add_slot(ValueType::BOOL),
        destination: rebuilder.add_slot(ValueType::WORD),
        result: (result != ValueType::Void).then(|| rebuilder.add_slot(result)),
        rebuilder,
        old,
        frames: Vec::new(),
        tails: 0,
        loops: Vec::new(),
        leaving: BTreeSet::new(),
        reach,
    };
    let mut next = Some(Block::ENTRY);
    while next.is_some() || !lowerer.frames.is_empty() {
        next = match next {
            Some(block) => lowerer.copy_block(block),
            None => lowerer.close_frame(),
        };
    }
    let mut builder = lowerer.rebuilder;
    if let Some(slot) = lowerer.result {
        let result = builder.read_slot(slot);
        builder.return_value(result);
    }
    builder.finish()
}

impl Lowerer<'_> {
    fn set_destination(&mut self, level: Level) {
        let builder = self.rebuilder.builder();
        let (flag, destination) = (builder.boolean(level != NOWHERE), builder.integer(32, level.into()));
        builder.write_slot(self.flag, flag);
        builder.write_slot(self.destination, destination);
    }

    /// Whether control is leaving for somewhere further out than `level`.
    fn is_going_past(&mut self, level: Level) -> Source {
        let builder = self.rebuilder.builder();
        let (destination, level) = (builder.read_slot(self.destination), builder.integer(32, level.into()));
        builder.ult(destination, level)
    }

    fn push(&mut self, kind: Kind, tail: bool) {
        self.tails += usize::from(tail);
        self.frames.push(Frame { kind, tail, leaving: take(&mut self.leaving) });
    }

    /// The position of the first of the tails that are on top of the stack.
    fn first_tail(&self) -> usize {
        self.frames.iter().rposition(|frame| !frame.tail).map_or(0, |position| position + 1)
    }

    /// Whether the jump that ends `block` goes where running on would lead anyway.
    fn runs_on(&self, block: Block) -> bool {
        match (self.old.terminator(block), self.old.parent(block)) {
            (Terminator::Break(target), Some(parent)) => {
                target == parent && self.old.kind(parent) != ConstructKind::Loop
            }
            (Terminator::Continue(target), Some(parent)) => target == parent,
            (Terminator::Return, None) => true,
            _ => false,
        }
    }

    /// Copies a block. Gives the next one, unless the list ends here.
    fn copy_block(&mut self, block: Block) -> Option<Block> {
        let old = self.old;
        if self.leaving.is_empty() {
            self.set_destination(NOWHERE);
        }
        let Ok(()) = self.rebuilder.copy_instructions(block, &mut ());
        let operand = old.block_operand(block).map(|operand| self.rebuilder.get(operand));
        let Ok(()) = self.rebuilder.take_edges(block, &mut ());
        let terminator = old.terminator(block);
        if let Terminator::Enter(construct) = terminator {
            return Some(self.enter(construct, operand));
        }
        let Some(level) = level_of(terminator) else {
            self.rebuilder.unreachable();
            return None;
        };
        if let (Some(slot), Some(result)) = (self.result, operand) {
            self.rebuilder.write_slot(slot, result);
        }
        if self.runs_on(block) {
            return self.merge_here(terminator);
        }
        match self.loops.last().map(|open| (after(open.old), open.new)) {
            Some((exit, new)) if level == exit + 1 => self.rebuilder.continue_loop(new),
            Some((exit, new)) if level == exit => self.rebuilder.break_from(new),
            Some((exit, new)) if level < exit => {
                self.set_destination(level);
                self.rebuilder.break_from(new);
                self.loops.last_mut()?.leaving.insert(level);
            }
            _ => {
                self.set_destination(level);
                self.leaving.insert(level);
            }
        }
        None
    }

    fn enter(&mut self, construct: Construct, condition: Option<Source>) -> Block {
        let (kind, first) = (self.old.kind(construct), self.old.arms(construct)[0]);

        if kind != ConstructKind::Scope {
            let new = self.rebuilder.open(kind, condition, self.old.hint(construct));
            if kind == ConstructKind::Loop {
                self.loops.push(OpenLoop { old: construct, new, leaving: BTreeSet::new() });
            }
        }
        self.push(Kind::Arm { construct, arm: 0, merged: false }, false);
        first
    }

    /// At the end of an arm: goes on with the code after the construct, if only this path reaches
    /// it and others would have to skip it.
    fn merge_here(&mut self, terminator: Terminator) -> Option<Block> {
        let Terminator::Break(construct) = terminator else { return None };
        let merge = self.old.merge(construct);
        if self.old.predecessors(merge).len() != 1
            || self.reach[construct] >= after(construct)
            || self.tails >= MOST_TAILS
        {
            return None;
        }
        let position = self.first_tail() - 1;
        let frame = &mut self.frames[position];
        let Kind::Arm { merged, .. } = &mut frame.kind else { return None };
        (*merged, frame.tail) = (true, true);
        self.tails += 1;
        self.resume(merge)
    }

    fn close_frame(&mut self) -> Option<Block> {
        let frame = self.frames.pop()?;
        self.tails -= usize::from(frame.tail);
        unite(&mut self.leaving, frame.leaving);
        match frame.kind {
            Kind::Resume(block) => self.resume(block),
            Kind::Guard => {
                self.rebuilder.close();
                None
            }
            Kind::Arm { construct, arm, merged } => {
                match self.old.kind(construct) {
                    ConstructKind::If if arm == 0 => {
                        self.rebuilder.open_else();
                        self.push(Kind::Arm { construct, arm: 1, merged }, false);
                        return Some(self.old.arms(construct)[1]);
                    }
                    ConstructKind::If => self.rebuilder.close(),
                    ConstructKind::Loop => {
                        self.rebuilder.close();
                        self.leaving = self.loops.pop()?.leaving;
                    }
                    _ => {}
                }
                if merged { None } else { self.arrive_after(construct) }
            }
        }
    }

    fn arrive_after(&mut self, construct: Construct) -> Option<Block> {
        let merge = self.old.merge(construct);
        if self.leaving.remove(&after(construct)) && !self.leaving.is_empty() {
            let still_leaving = self.is_going_past(after(construct));
            self.rebuilder.write_slot(self.flag, still_leaving);
        }
        self.pass_on_breaks(self.old.is_reachable(merge));
        if !self.old.is_reachable(merge) {
            return None;
        }
        let first = self.first_tail();
        if self.tails >= MOST_TAILS && first < self.frames.len() && !self.leaving.is_empty() {
            self.frames
                .insert(first, Frame { kind: Kind::Resume(merge), tail: false, leaving: BTreeSet::new() });
            return None;
        }
        self.resume(merge)
    }

    /// After an inner loop: breaks out of the next one too, for the paths that are leaving it.
    fn pass_on_breaks(&mut self, others_arrive: bool) {
        let Some((exit, new)) = self.loops.last().map(|open| (after(open.old), open.new)) else { return };
        if self.leaving.first().is_none_or(|&outermost| outermost > exit) {
            return;
        }
        let staying = self.leaving.split_off(&(exit + 1));
        let going = replace(&mut self.leaving, staying);
        self.loops
            .last_mut()
            .into_iter()
            .zip([going])
            .for_each(|(open, going)| unite(&mut open.leaving, going));
        let condition = match self.leaving.is_empty() {
            true if !others_arrive => return self.rebuilder.break_from(new),
            true => self.rebuilder.read_slot(self.flag),
            false => self.is_going_past(exit + 1),
        };
        self.rebuilder.open_if(condition);
        self.rebuilder.break_from(new);
        self.rebuilder.close();
    }

    /// Goes on at a merge block, under a test if some paths must skip it.
    fn resume(&mut self, block: Block) -> Option<Block> {
        if !self.leaving.is_empty() && !self.is_harmless(block) {
            let flag = self.rebuilder.read_slot(self.flag);
            self.rebuilder.open_if(flag);
            self.rebuilder.open_else();
            self.push(Kind::Guard, true);
        }
        Some(block)
    }

    /// Whether a path that is leaving can run through `block`, which then also ends its list.
    fn is_harmless(&self, block: Block) -> bool {
        let old = self.old;
        let hands_over = match old.jump(block) {
            Some((target, _)) => old.phis(target).next().is_some(),
            None => old.block_operand(block).is_some(),
        };
        let overwrites = level_of(old.terminator(block)).is_some_and(|level| self.leaving.contains(&level));
        self.runs_on(block)
            && old.last(block).is_none_or(|last| old.operation(last) == Operation::Phi)
            && !(hands_over && overwrites)
    }
}
