//! Control flow.
//!
//! A subgroup runs in lock step. Its invocations wait at the blocks that they are bound for, and
//! the earliest block runs next, with all that wait there. Blocks are in program order, so that
//! reconverges them at each merge block; those that repeat a loop wait just before its merge.
//! Subgroups take turns, each running until it ends or needs the rest of its workgroup.

use nacre_ir::{Block, Operation, Terminator, Value};
use smallvec::SmallVec;

use crate::datum::{Datum, Registers};
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::memory::Bytes;
use crate::{Error, ErrorKind, group};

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
        let code = self.code(self.entry.function)?;
        let mut blocked = Vec::new();
        for first in (0..count).step_by(size) {
            let everyone = Mask::MAX >> (128 - size.min(count - first));
            for who in members(first, everyone) {
                self.registers[who].clone_from(&self.initial_registers);
                self.memory.invocations[who].clone_from(&self.initial_memory);
                self.load_inputs(who)?;
            }
            let subgroup = Subgroup { first, frames: vec![Frame::new(code, everyone)] };
            blocked.extend(self.resume(subgroup)?);
        }
        while !blocked.is_empty() {
            self.meet(&mut blocked)?;
            for subgroup in std::mem::take(&mut blocked) {
                blocked.extend(self.resume(subgroup)?);
            }
        }
        Ok(())
    }

    /// Runs a subgroup, and gives it back if it must wait for the others.
    fn resume(&mut self, mut subgroup: Subgroup<'a>) -> Result<Option<Subgroup<'a>>> {
        while let Some(&Frame { code, block, next, .. }) = subgroup.frames.last() {
            if next.is_some_and(|value| group::needs_workgroup(&code.body.instruction(value))) {
                return Ok(Some(subgroup));
            }
            self.step(&mut subgroup).map_err(|error| error.at(self.module, code.function, block, next))?;
        }
        self.store_outputs(subgroup.first)?;
        let end = self.registers.len().min(subgroup.first + self.settings.subgroup_size as usize);
        self.registers[subgroup.first..end].fill(Registers::default());
        self.memory.invocations[subgroup.first..end].fill(Bytes::default());
        Ok(None)
    }

    /// Carries out the instruction at which all the subgroups that are left are waiting.
    fn meet(&mut self, subgroups: &mut [Subgroup<'a>]) -> Result {
        let (mut place, mut everyone) = (None, Vec::new());
        for Subgroup { first, frames } in subgroups {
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
            self.report(code, value, subgroup);
        }
        Ok(())
    }

    fn step(&mut self, subgroup: &mut Subgroup<'a>) -> Result {
        let Subgroup { first, frames } = subgroup;
        let Some((frame, callers)) = frames.split_last_mut() else { return Ok(()) };
        let (code, active) = (frame.code, members(*first, frame.active).collect::<SmallVec<[usize; 32]>>());
        self.spend(active.len() as u64)?;
        let Some(value) = frame.next else {
            self.end_block(frame, callers.last(), *first, &active)?;
            self.choose_block(subgroup);
            return Ok(());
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
            Operation::Intrinsic(nacre_ir::Intrinsic::KILL | nacre_ir::Intrinsic::TERMINATE) => {
                self.outcome.discarded = true;
                self.choose_block(subgroup);
                return Ok(());
            }
            _ => self.execute(code, value, &active)?,
        }
        self.report(code, value, &active);
        frame.next = code.body.next(value);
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
    fn choose_block(&mut self, Subgroup { first, frames }: &mut Subgroup<'a>) {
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
                self.report(code, call, &members(*first, returned).collect::<SmallVec<[usize; 32]>>());
                return;
            }
        }
    }

    /// Shows the host a value that has just been computed.
    fn report(&mut self, code: Code<'a>, value: Value, active: &[usize]) {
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
