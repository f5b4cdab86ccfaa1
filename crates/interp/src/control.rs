//! Control flow.
//!
//! A subgroup runs in lock step. Its invocations wait at the blocks that they are bound for, and
//! the earliest block runs next, with all that wait there. Blocks are in program order, so that
//! reconverges them at each merge block; those that repeat a loop wait just before its merge.
//! Subgroups take turns, each running until it ends or needs the rest of its workgroup. In the
//! strict mode a turn also ends at each trip of a loop, and before each write that others can see.

use std::collections::VecDeque;

use nacre_ir::{Block, Function, Intrinsic, Operation, Terminator, Value};
use smallvec::SmallVec;

use crate::datum::{Datum, Registers};
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::memory::Bytes;
use crate::stage::Invocation;
use crate::{Ending, Error, ErrorKind, strict};

/// A bit for each invocation of a subgroup.
type Mask = u128;

/// Invocations that wait for their turn at a block.
struct Waiting {
    /// Lower ranks run first.
    rank: usize,
    block: Block,
    mask: Mask,
}

/// A call in progress.
struct Frame<'a> {
    code: Code<'a>,
    block: Block,
    /// The next instruction of `block`, which during a call is the call.
    next: Option<Value>,
    active: Mask,
    waiting: SmallVec<[Waiting; 4]>,
    returned: Mask,
}

impl<'a> Frame<'a> {
    fn new(code: Code<'a>, active: Mask) -> Self {
        let (block, next) = (Block::ENTRY, code.body.first(Block::ENTRY));
        Self { code, block, next, active, waiting: SmallVec::new(), returned: 0 }
    }

    fn wait(&mut self, rank: usize, block: Block, mask: Mask) {
        match self.waiting.iter_mut().find(|waiting| waiting.rank == rank) {
            Some(waiting) => waiting.mask |= mask,
            None => self.waiting.push(Waiting { rank, block, mask }),
        }
    }
}

struct Subgroup<'a> {
    /// The index in the workgroup of its first invocation.
    first: usize,
    frames: Vec<Frame<'a>>,
    /// What its outermost function last returned.
    result: Datum,
}

/// Why a subgroup's turn is over.
enum Pause {
    Ended,
    /// It is at an instruction that needs the rest of its workgroup.
    Blocked,
    GaveWay,
}

/// The indices in the workgroup of the invocations in `mask`.
fn members(first: usize, mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(first + lane)
    })
}

impl<'a> Machine<'a> {
    pub(crate) fn run_workgroup(&mut self) -> Result {
        let (count, size) = (self.registers.len(), self.settings.subgroup_size as usize);
        let (mut unstarted, mut ready, mut blocked) = ((0..count).step_by(size), VecDeque::new(), Vec::new());
        loop {
            // One starts only when its turn comes, so that few have registers at once.
            let started = unstarted.next().map(|first| self.start(first)).transpose()?;
            let Some(mut subgroup) = started.or_else(|| ready.pop_front()) else {
                if blocked.is_empty() {
                    return Ok(());
                }
                blocked.sort_by_key(|subgroup: &Subgroup<'_>| subgroup.first);
                self.meet(&mut blocked)?;
                ready.extend(blocked.drain(..));
                continue;
            };
            match self.take_turn(&mut subgroup)? {
                Pause::Blocked => blocked.push(subgroup),
                Pause::GaveWay => ready.push_back(subgroup),
                Pause::Ended => {
                    for who in subgroup.first..count.min(subgroup.first + size) {
                        self.finish_invocation(who)?;
                        (self.registers[who], self.memory.invocations[who]) =
                            (Registers::default(), Bytes::default());
                    }
                }
            }
        }
    }

    fn start(&mut self, first: usize) -> Result<Subgroup<'a>> {
        let everyone =
            Mask::MAX >> (128 - (self.settings.subgroup_size as usize).min(self.registers.len() - first));
        for who in members(first, everyone) {
            self.invocations[who] =
                Invocation::new(who - first, self.settings.helpers.contains(&(who as u32)));
            self.registers[who].clone_from(&self.initial_registers);
            self.memory.invocations[who].clone_from(&self.initial_memory);
            self.load_inputs(who)?;
        }
        let frames = vec![Frame::new(self.code(self.entry.function)?, everyone)];
        Ok(Subgroup { first, frames, result: Datum::VOID })
    }

    fn take_turn(&mut self, subgroup: &mut Subgroup<'a>) -> Result<Pause> {
        let mut has_run = false;
        while let Some(&Frame { code, block, next, .. }) = subgroup.frames.last() {
            if next.is_some_and(|value| self.needs_workgroup(code, value)) {
                return Ok(Pause::Blocked);
            }
            let gives_way = || match next {
                Some(value) => strict::writes_for_others(code.body, value),
                None => matches!(code.body.terminator(block), Terminator::Continue(_)),
            };
            if self.settings.strict && has_run && gives_way() {
                return Ok(Pause::GaveWay);
            }
            self.step(subgroup).map_err(|error| error.at(self.module, code.function, block, next))?;
            has_run = true;
        }
        Ok(Pause::Ended)
    }

    /// Runs a function in one invocation, from inside an instruction, and gives its result.
    pub(crate) fn call_alone(
        &mut self,
        who: usize,
        function: Function,
        arguments: &[Datum],
    ) -> Result<Datum> {
        // This uses the machine's stack, and SPIR-V allows no matrices in such a function.
        if std::mem::replace(&mut self.is_in_callback, true) {
            fail!(Undefined, "a matrix's callback calls back itself");
        }
        let layout = &self.layouts[function.index()];
        for &(index, register) in &layout.parameters {
            self.registers[who].write(register, arguments.get(index).unwrap_or(&Datum::VOID));
        }
        self.memory.invocations[who].forget(layout.locals.clone(), self.settings.fill);
        self.spend_on_bytes(layout.locals.len() as u64)?;
        let frames = vec![Frame::new(self.code(function)?, 1)];
        let mut alone = Subgroup { first: who, frames, result: Datum::VOID };
        while !alone.frames.is_empty() {
            self.step(&mut alone)?;
        }
        self.is_in_callback = false;
        Ok(alone.result)
    }

    /// Ends an invocation once the present instruction is done.
    pub(crate) fn stop(&mut self, who: usize, ending: Ending) {
        (self.invocations[who].ending, self.invocations[who].has_stopped) = (ending, true);
    }

    /// Carries out the instruction at which all the subgroups that are left are waiting.
    fn meet(&mut self, subgroups: &mut [Subgroup<'a>]) -> Result {
        let (mut place, mut everyone) = (None, Vec::new());
        for Subgroup { first, frames, .. } in subgroups {
            let Some(frame @ &mut Frame { code, block, next: Some(value), .. }) = frames.last_mut() else {
                continue;
            };
            let (first_code, _, first_value) = *place.get_or_insert((code, block, value));
            if (first_code.function, first_value) != (code.function, value) {
                let message = "the subgroups of a workgroup wait at different barriers".into();
                return Err(Error::new(ErrorKind::Undefined, message).at(
                    self.module,
                    code.function,
                    block,
                    Some(value),
                ));
            }
            everyone.extend(members(*first, frame.active));
            frame.next = code.body.next(value);
        }
        let Some((code, block, value)) = place else { return Ok(()) };
        let result = self.spend(everyone.len() as u64).and_then(|()| self.execute(code, value, &everyone));
        result.map_err(|error| error.at(self.module, code.function, block, Some(value)))?;
        let size = self.settings.subgroup_size as usize;
        for subgroup in everyone.chunk_by(|left, right| left / size == right / size) {
            self.complete(code, value, subgroup);
        }
        Ok(())
    }

    fn step(&mut self, subgroup: &mut Subgroup<'a>) -> Result {
        let Subgroup { first, frames, result } = subgroup;
        let Some((frame, callers)) = frames.split_last_mut() else { return Ok(()) };
        let (code, active) = (frame.code, members(*first, frame.active).collect::<SmallVec<[usize; 32]>>());
        self.spend(active.len() as u64)?;
        let Some(value) = frame.next else {
            self.end_block(frame, callers.last(), *first, &active)?;
            if let Some(returned) = code.body.block_operand(frame.block).filter(|_| self.is_in_callback) {
                *result = self.read(code, active[0], returned.into());
            }
            self.choose_block(subgroup);
            return self.check_definedness();
        };
        match code.body.operation(value) {
            // Its operand was copied on the way here.
            Operation::Phi => {}
            Operation::Call(callee) => {
                let entered = Frame::new(self.code(callee)?, frame.active);
                self.spend_on_bytes((self.layouts[callee.index()].locals.len() * active.len()) as u64)?;
                for &who in &active {
                    let layout = &self.layouts[callee.index()];
                    for &(index, register) in &layout.parameters {
                        let argument = self.read(code, who, code.body.operands(value)[index]);
                        self.registers[who].write(register, &argument);
                    }
                    self.memory.invocations[who].forget(layout.locals.clone(), self.settings.fill);
                }
                frames.push(entered);
                return Ok(());
            }
            Operation::Intrinsic(Intrinsic::KILL | Intrinsic::TERMINATE) => {
                active.iter().for_each(|&who| self.stop(who, Ending::Discarded));
            }
            _ => self.execute(code, value, &active)?,
        }
        self.complete(code, value, &active);
        frame.next = code.body.next(value);
        for who in active.into_iter().filter(|&who| self.invocations[who].has_stopped) {
            frame.active &= !(1 << (who - *first));
        }
        if frame.active == 0 {
            self.choose_block(subgroup);
        }
        Ok(())
    }

    /// Sends each active invocation on its way.
    fn end_block(
        &mut self,
        frame: &mut Frame<'a>,
        caller: Option<&Frame<'a>>,
        first: usize,
        active: &[usize],
    ) -> Result {
        let (code, block) = (frame.code, frame.block);
        let (body, terminator) = (code.body, code.body.terminator(block));
        for &who in active {
            let operand =
                body.block_operand(block).map_or(Datum::VOID, |value| self.read(code, who, value.into()));
            let (target, edge) = match terminator {
                Terminator::Return => {
                    if let Some(&Frame { code, next: Some(call), .. }) = caller {
                        self.write(code, who, call, &operand);
                    }
                    frame.returned |= 1 << (who - first);
                    continue;
                }
                Terminator::Enter(construct) => {
                    self.outcome.acted_on_undefined |= operand.is_undefined();
                    (body.arms(construct)[body.arm_for(construct, operand.first())], 0)
                }
                _ => match body.jump(block) {
                    Some(jump) => jump,
                    None => fail!(Undefined, "invocation {who} reached unreachable code"),
                },
            };
            let incoming: SmallVec<[Datum; 4]> =
                body.phis(target).map(|phi| self.read(code, who, body.operands(phi)[edge])).collect();
            for (phi, datum) in body.phis(target).zip(&incoming) {
                self.write(code, who, phi, datum);
            }
            let rank = match terminator {
                Terminator::Continue(construct) => 2 * body.merge(construct).index() - 1,
                _ => 2 * target.index(),
            };
            frame.wait(rank, target, 1 << (who - first));
        }
        Ok(())
    }

    /// Goes to the earliest block where invocations wait, or else back to the caller.
    fn choose_block(&mut self, Subgroup { first, frames, .. }: &mut Subgroup<'a>) {
        while let Some(frame) = frames.last_mut() {
            if let Some(earliest) = (0..frame.waiting.len()).min_by_key(|&at| frame.waiting[at].rank) {
                let Waiting { block, mask, .. } = frame.waiting.swap_remove(earliest);
                (frame.block, frame.next, frame.active) = (block, frame.code.body.first(block), mask);
                return;
            }
            let returned = frame.returned;
            frames.pop();
            if let (Some(caller @ &mut Frame { code, next: Some(call), .. }), 1..) =
                (frames.last_mut(), returned)
            {
                (caller.active, caller.next) = (returned, code.body.next(call));
                self.complete(code, call, &members(*first, returned).collect::<SmallVec<[usize; 32]>>());
                return;
            }
        }
    }

    /// Finishes a value that has just been computed: cuts it if it is relaxed, and shows it to the host.
    fn complete(&mut self, code: Code<'a>, value: Value, active: &[usize]) {
        if self.settings.strict {
            self.narrow_result(code, value, active);
        }
        let ty = code.body.ty(value);
        if self.observed && ty != nacre_ir::ValueType::Void {
            let data: Vec<Datum> = active.iter().map(|&who| self.read(code, who, value.into())).collect();
            let shown = usize::from(ty.lanes().max(1));
            let results: Vec<_> =
                data.iter().map(|datum| (!datum.is_undefined()).then_some(&datum.lanes[..shown])).collect();
            self.host.observe(code.function, value, &results);
        }
    }
}
