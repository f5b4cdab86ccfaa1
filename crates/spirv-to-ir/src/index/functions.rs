//! Finds a function's blocks, edges, phis and calls, and which of its variables can become slots.
//!
//! A small local variable can, unless it is used for anything but loads, stores and access chains
//! with constant indices. An instruction that is not known here counts as such a use of each of
//! its words, which is at worst too careful.

use std::ops::Range;

use nacre_spirv::{Instruction, MemoryAccess, Op, Reader, StorageClass};

use super::{Indexer, Kind, Marks};
use crate::error::Result;
use crate::ty::{Sort, Ty};

#[derive(Clone, Debug)]
pub(crate) struct FunctionInfo {
    pub(crate) id: u32,
    /// The words from its `OpFunction` to its `OpFunctionEnd`.
    pub(crate) words: Range<u32>,
    /// Its blocks in the module's table.
    pub(crate) blocks: Range<u32>,
    pub(crate) phis: u32,
    /// About how many instructions and constants it lowers to.
    pub(crate) weight: u32,
    calls: Range<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct BlockInfo {
    pub(crate) label: u32,
    /// Where the instruction after its label starts.
    pub(crate) start: u32,
    /// Where its merge instruction starts, or 0.
    pub(crate) merge: u32,
    pub(crate) terminator: u32,
    /// Its targets in the module's table, numbered within the function.
    pub(crate) successors: Range<u32>,
    /// How many different blocks branch to it.
    pub(crate) predecessors: u32,
    /// The last of those.
    last_predecessor: u32,
    /// How many the structure accounts for: one, two for a loop's header, and any number for a
    /// merge block, a continue target or a case.
    expected_predecessors: u32,
    pub(crate) phis: u32,
    /// The latest value that it hands to a phi, counted from 1.
    pub(crate) moves: u32,
}

impl BlockInfo {
    #[inline]
    pub(crate) fn is_undeclared_join(&self) -> bool {
        self.predecessors > self.expected_predecessors
    }
}

/// A value that a block hands to a phi.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    /// The block's previous move, counted from 1.
    pub(crate) previous: u32,
    pub(crate) phi: u32,
    /// The phi's block, numbered within the function.
    pub(crate) block: u32,
    pub(crate) value: u32,
}

fn is_terminator(op: Op) -> bool {
    matches!(
        op,
        Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Kill
            | Op::Unreachable
            | Op::TerminateInvocation
            | Op::IgnoreIntersectionKHR
            | Op::TerminateRayKHR
            | Op::EmitMeshTasksEXT
            | Op::AbortKHR
    )
}

impl<'a> Indexer<'a, '_> {
    pub(super) fn function(&mut self, start: &Instruction<'a>, reader: &mut Reader<'a>) -> Result<()> {
        ensure!(self.has_memory_model, "the module lacks an OpMemoryModel before this");
        let words = start.words();
        let (result, signature) = (self.index.ty(words[1])?, self.index.ty(words[4])?);
        ensure!(signature.sort == Sort::Function, "a function's type cannot be {signature}");
        let signature_words = self.index.words_of(signature.id);
        ensure!(
            self.index.same_type(self.index.ty(signature_words[2])?, result),
            "the result type is not the function type's"
        );
        self.define(words[2], Kind::Function, signature, self.index.functions.len() as u32)?;
        let (first_block, first_call) = (self.index.blocks.len() as u32, self.calls.len() as u32);
        let (mut parameters, mut weight) = (signature_words[3..].iter(), 0);
        self.phis.clear();
        self.locals = 0;
        loop {
            let Some(instruction) = self.next(reader)? else {
                return Err(invalid!("the module ends inside a function, with no OpFunctionEnd"));
            };
            let inner = instruction.words();
            match instruction.op() {
                Op::FunctionParameter => {
                    let ty = self.index.ty(inner[1])?;
                    let declared = parameters.next().map(|&id| self.index.ty(id)).transpose()?;
                    let fits = declared.is_some_and(|declared| self.index.same_type(declared, ty));
                    ensure!(fits, "the function's type has no such parameter");
                    self.define(inner[2], Kind::Local, ty, 0)?;
                }
                Op::Line | Op::NoLine | Op::Nop => {}
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.index.is_skipped_set(inner[3])? => {
                    self.define(inner[2], Kind::Skipped, Ty::NONE, 0)?;
                }
                _ if parameters.len() > 0 => {
                    return Err(invalid!("the function lacks a parameter that its type has"));
                }
                Op::Label => weight += self.block(inner[1], reader, first_block)?,
                Op::FunctionEnd => break,
                Op::Function => return Err(invalid!("the function before this one has no OpFunctionEnd")),
                _ => return Err(invalid!("this instruction is outside any block")),
            }
        }
        let blocks = first_block..self.index.blocks.len() as u32;
        self.index.functions.push(FunctionInfo {
            id: words[2],
            words: start.offset() as u32..self.offset as u32,
            blocks: blocks.clone(),
            phis: self.phis.len() as u32,
            weight,
            calls: first_call..self.calls.len() as u32,
        });
        self.connect(blocks.clone())?;
        self.keep_crowded_locals(blocks);
        Ok(())
    }

    /// Reads a block to its end, and gives its weight.
    fn block(&mut self, label: u32, reader: &mut Reader<'a>, first_block: u32) -> Result<u32> {
        let number = self.index.blocks.len() as u32;
        self.define(label, Kind::Label, Ty::NONE, number)?;
        let (start, first_phi) = (reader.offset() as u32, self.phis.len());
        let (mut merge, mut weight) = (0, 0);
        // The result of the last instruction that has a meaning; 0 if it has none.
        let mut previous = None;
        loop {
            let Some(instruction) = self.next(reader)? else {
                return Err(invalid!("the module ends inside a block, with no terminator"));
            };
            let (op, words) = (instruction.op(), instruction.words());
            match op {
                Op::Line | Op::NoLine | Op::Nop => continue,
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.index.is_skipped_set(words[3])? => {
                    self.define(words[2], Kind::Skipped, Ty::NONE, 0)?;
                    continue;
                }
                Op::Label | Op::FunctionEnd | Op::Function => {
                    return Err(invalid!("the block %{label} before this has no terminator"));
                }
                _ if is_terminator(op) => {
                    if !matches!(op, Op::Branch | Op::BranchConditional | Op::Switch) {
                        words[1..].iter().for_each(|&id| self.escape(id));
                    }
                    break;
                }
                // In a kernel a merge is only a hint, which the LLVM translator often misplaces.
                _ if merge != 0 && !self.index.is_kernel => {
                    return Err(invalid!("only a branch may follow a merge instruction"));
                }
                Op::SelectionMerge | Op::LoopMerge => merge = self.offset as u32,
                Op::Phi => {
                    ensure!(previous.is_none(), "a phi must come before the other instructions of its block");
                    ensure!(number != first_block, "a function's first block cannot have a phi");
                    self.define(words[2], Kind::Local, self.index.ty(words[1])?, self.phis.len() as u32)?;
                    self.phis.push(self.offset as u32);
                    weight += 1;
                    continue;
                }
                _ => weight += self.instruction(&instruction, previous.unwrap_or(0))?,
            }
            previous = Some(if op == Op::Load { words[2] } else { 0 });
        }
        self.index.blocks.push(BlockInfo {
            label,
            start,
            merge,
            terminator: self.offset as u32,
            successors: 0..0,
            predecessors: 0,
            last_predecessor: u32::MAX,
            expected_predecessors: 1,
            phis: (self.phis.len() - first_phi) as u32,
            moves: 0,
        });
        Ok(weight)
    }

    /// Records an ordinary instruction, and gives its weight.
    #[inline(always)]
    fn instruction(&mut self, instruction: &Instruction<'a>, previous_load: u32) -> Result<u32> {
        let (op, words) = (instruction.op(), instruction.words());
        let mut ty = Ty::NONE;
        if let Some(id) = instruction.result() {
            let Some(result_type) = instruction.result_type() else {
                return Err(invalid!("this declaration must be outside any function"));
            };
            ty = self.index.ty(result_type)?;
            self.define(id, Kind::Local, ty, 0)?;
        }
        let is_volatile = |at: usize| words.get(at).is_some_and(|mask| mask & MemoryAccess::Volatile.0 != 0);
        match op {
            Op::Load => {
                if is_volatile(4) {
                    self.escape(words[3]);
                }
                if matches!(ty.sort, Sort::Array | Sort::Struct) {
                    self.track(words[2], words[2]);
                }
                return Ok(if self.root(words[3]).is_some() {
                    0
                } else if ty.is_number() {
                    1
                } else {
                    8
                });
            }
            Op::Store => {
                if is_volatile(3) {
                    self.escape(words[1]);
                }
                if words[2] == previous_load && self.root(previous_load) == Some(previous_load) {
                    self.index.definitions[previous_load as usize].marks |= Marks::STORED_NEXT;
                } else {
                    self.escape(words[2]);
                }
                return Ok(self.root(words[1]).is_none().into());
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                if let Some(root) = self.root(words[3]) {
                    let stays = matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
                        || self.index.integer_if_constant(words[4]) == Some(0);
                    if stays && words[4..].iter().all(|&id| self.index.integer_if_constant(id).is_some()) {
                        self.track(words[2], root);
                        return Ok(0);
                    }
                    self.escape(root);
                }
                return Ok(words.len() as u32 - 4);
            }
            Op::Variable | Op::UntypedVariableKHR => {
                self.variable_type(op, words)?;
                ensure!(
                    words[3] == StorageClass::Function.0,
                    "a variable in a function must have the Function storage class"
                );
                words[4..].iter().for_each(|&id| self.escape(id));
                let fits = |content: Ty| self.index.facts(content).is_plain && self.index.is_small(content);
                if self.index.pointee(ty).is_some_and(fits)
                    && !self.index.definitions[words[2] as usize].marks.contains(Marks::VOLATILE)
                {
                    self.track(words[2], words[2]);
                    self.locals += 1;
                }
                return Ok(0);
            }
            Op::CopyMemory if words.len() == 3 => {}
            Op::LifetimeStart | Op::LifetimeStop | Op::VectorShuffle => return Ok(0),
            Op::CompositeExtract => {
                self.escape(words[3]);
                return Ok(0);
            }
            Op::CompositeInsert => words[3..5].iter().for_each(|&id| self.escape(id)),
            Op::ExtInst => words[5..].iter().for_each(|&id| self.escape(id)),
            Op::FunctionCall => self.call(words[3], &words[4..]),
            Op::CooperativeMatrixPerElementOpNV => self.call(words[4], &words[5..]),
            Op::CooperativeMatrixReduceNV => self.call(words[5], &[]),
            Op::MatrixTimesVector | Op::VectorTimesMatrix => return Ok(5),
            Op::MatrixTimesMatrix => return Ok(16),
            // Image access and arithmetic take no pointer, array or struct, but for `OpSelect`.
            _ if (Op::SampledImage.0..=Op::BitCount.0).contains(&op.0)
                && !(Op::ConvertPtrToU.0..=Op::Bitcast.0).contains(&op.0)
                && op != Op::Select => {}
            _ => instruction.arguments().iter().for_each(|&id| self.escape(id)),
        }
        Ok(1)
    }

    fn call(&mut self, function: u32, arguments: &[u32]) {
        self.calls.push((function, self.offset as u32));
        arguments.iter().for_each(|&id| self.escape(id));
    }

    /// The variable or load on whose behalf `id` is watched.
    #[inline]
    pub(super) fn root(&self, id: u32) -> Option<u32> {
        let definition = &self.index.definitions[id as usize];
        definition.marks.contains(Marks::TRACKED).then_some(definition.data)
    }

    #[inline]
    fn track(&mut self, id: u32, root: u32) {
        let definition = &mut self.index.definitions[id as usize];
        definition.marks |= Marks::TRACKED;
        definition.data = root;
    }

    #[inline]
    pub(super) fn escape(&mut self, id: u32) {
        if let Some(root) = self.root(id) {
            self.index.definitions[root as usize].marks |= Marks::ESCAPES;
        }
    }

    /// Resolves the labels in a function's branches and phis.
    fn connect(&mut self, blocks: Range<u32>) -> Result<()> {
        let mut phi = 0;
        for number in blocks.clone() {
            let BlockInfo { terminator, merge, phis, .. } = self.index.blocks[number as usize];
            self.offset = terminator as usize;
            let words = self.index.words_at(terminator);
            let op = Op(words[0] as u16);
            let start = self.index.successors.len() as u32;
            match op {
                Op::Branch => self.edge(number, words[1], &blocks)?,
                Op::BranchConditional => {
                    words[2..4].iter().try_for_each(|&label| self.edge(number, label, &blocks))?
                }
                Op::Switch => {
                    let step = if self.index.definition(words[1])?.ty.bits == 64 { 3 } else { 2 };
                    ensure!(words[3..].len().is_multiple_of(step), "a case lacks its label");
                    for &label in words[2..].iter().step_by(step) {
                        self.edge(number, label, &blocks)?;
                        self.expect_join(label, &blocks)?;
                    }
                }
                _ => {}
            }
            self.index.blocks[number as usize].successors = start..self.index.successors.len() as u32;
            if merge != 0 {
                self.offset = merge as usize;
                let words = self.index.words_at(merge);
                let is_loop = Op(words[0] as u16) == Op::LoopMerge;
                let fits = op == Op::BranchConditional || op == if is_loop { Op::Branch } else { Op::Switch };
                ensure!(fits || self.index.is_kernel, "{op} cannot follow this merge instruction");
                words[1..2 + usize::from(is_loop)]
                    .iter()
                    .try_for_each(|&label| self.expect_join(label, &blocks))?;
                let expected = &mut self.index.blocks[number as usize].expected_predecessors;
                *expected = expected.saturating_add(is_loop.into());
            }
            for _ in 0..phis {
                self.phi(self.phis[phi], number, &blocks)?;
                phi += 1;
            }
        }
        Ok(())
    }

    #[inline]
    fn label(&self, id: u32, blocks: &Range<u32>) -> Result<u32> {
        let number = self.index.expect(id, Kind::Label)?.data;
        ensure!(blocks.contains(&number), "the label %{id} is in another function");
        Ok(number)
    }

    #[inline]
    fn expect_join(&mut self, label: u32, blocks: &Range<u32>) -> Result<()> {
        let number = self.label(label, blocks)?;
        self.index.blocks[number as usize].expected_predecessors = u32::MAX;
        Ok(())
    }

    fn edge(&mut self, from: u32, label: u32, blocks: &Range<u32>) -> Result<()> {
        let to = self.label(label, blocks)?;
        ensure!(to != blocks.start, "nothing may branch to a function's first block");
        self.index.successors.push(to - blocks.start);
        let target = &mut self.index.blocks[to as usize];
        target.predecessors += u32::from(std::mem::replace(&mut target.last_predecessor, from) != from);
        Ok(())
    }

    fn phi(&mut self, offset: u32, block: u32, blocks: &Range<u32>) -> Result<()> {
        self.offset = offset as usize;
        let words = self.index.words_at(offset);
        ensure!(words[3..].len().is_multiple_of(2), "a value lacks its block");
        for pair in words[3..].chunks_exact(2) {
            self.escape(pair[0]);
            let from = self.label(pair[1], blocks)?;
            let terminator = self.index.blocks[from as usize].terminator;
            // A switch may be long, so what it lacks is found when it is lowered.
            let branch = self.index.words_at(terminator);
            let branches = Op(branch[0] as u16) == Op::Switch
                || branch[1..branch.len().min(4)].contains(&self.index.blocks[block as usize].label);
            ensure!(branches, "the phi names %{}, which does not branch to its block", pair[1]);
            let position = self.index.moves.len() as u32 + 1;
            let previous = std::mem::replace(&mut self.index.blocks[from as usize].moves, position);
            // Some tools list a block once for each of its edges.
            if previous != 0 && self.index.moves[previous as usize - 1].phi == words[2] {
                ensure!(
                    self.index.moves[previous as usize - 1].value == pair[0],
                    "the phi has two values for %{}",
                    pair[1]
                );
                self.index.blocks[from as usize].moves = previous;
                continue;
            }
            self.index.moves.push(Move {
                previous,
                phi: words[2],
                block: block - blocks.start,
                value: pair[0],
            });
        }
        Ok(())
    }

    /// Checks that calls name functions, and that no function reaches itself.
    pub(super) fn check_calls(&self) -> Result<()> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }
        if self.calls.is_empty() {
            return Ok(());
        }
        let (index, mut stack) = (&self.index, Vec::new());
        let mut visits = vec![Visit::New; index.functions.len()];
        for root in 0..visits.len() {
            if visits[root] == Visit::New {
                visits[root] = Visit::Open;
                stack.push((root, index.functions[root].calls.clone()));
            }
            while let Some((caller, calls)) = stack.last_mut() {
                let Some(call) = calls.next() else {
                    visits[*caller] = Visit::Done;
                    stack.pop();
                    continue;
                };
                let (id, offset) = self.calls[call as usize];
                let place = |error: crate::Error| error.at(index.words, offset as usize);
                let callee = index.expect(id, Kind::Function).map_err(place)?.data as usize;
                match visits[callee] {
                    Visit::Open => return Err(place(invalid!("this call of %{id} is recursive"))),
                    Visit::Done => {}
                    Visit::New => {
                        visits[callee] = Visit::Open;
                        stack.push((callee, index.functions[callee].calls.clone()));
                    }
                }
            }
        }
        Ok(())
    }
}
