//! Lowers one block: hands each instruction to its family, and the phis of its successors their values.
//!
//! A phi is a slot of the builder, which each predecessor writes at its end and the phi reads.

use nacre_ir::{Build, Flags, Hint, Intrinsic, Source, ValueType};
use nacre_spirv::{Instruction, LoopControl, Op, SelectionControl};

use super::simple_operation;
use crate::context::{Context, Held};
use crate::error::Result;
use crate::index::{Kind, KnownId};
use crate::ty::{Sort, Ty};
use crate::{extended, families};

/// How a block ends. Blocks are numbered within their function.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exit {
    /// It has returned, or ended the invocation.
    End,
    Jump(u32),
    /// To the first block if the condition is true, and otherwise to the second.
    Branch(Source, u32, u32),
    /// By this selector, to one of [`Context::successors`].
    Switch(Source),
}

impl<'a> Context<'a> {
    /// How many blocks the function has.
    pub(crate) fn block_count(&self) -> u32 {
        self.frame.blocks.len() as u32
    }

    /// Where a block branches to: a switch's default first, and then each case.
    #[inline]
    pub(crate) fn successors(&self, block: u32) -> &'a [u32] {
        let range = &self.frame.blocks[block as usize].successors;
        &self.index.successors[range.start as usize..range.end as usize]
    }

    /// The value of each case of the switch that ends a block, zero-extended.
    pub(crate) fn case_values(&self, block: u32) -> impl Iterator<Item = u64> + use<'a> {
        let words = self.index.words_at(self.frame.blocks[block as usize].terminator);
        let bits = self.index.definitions[words[1] as usize].ty.bits.max(1);
        words[3..].chunks_exact(if bits == 64 { 3 } else { 2 }).map(move |case| match *case {
            [low, high, _] => u64::from(low) | u64::from(high) << 32,
            _ => u64::from(case[0]) & u64::MAX >> (64 - bits),
        })
    }

    /// The words of a block's merge instruction; none if it has no such instruction.
    #[inline]
    fn merge_words(&self, block: u32) -> &'a [u32] {
        match self.frame.blocks[block as usize].merge {
            0 => &[],
            offset => self.index.words_at(offset),
        }
    }

    /// The merge block of the construct that `block` heads, and the continue target if it is a loop.
    #[inline]
    pub(super) fn merge_of(&self, block: u32) -> Option<(u32, Option<u32>)> {
        let words = self.merge_words(block);
        let first = self.frame.function.blocks.start;
        let number = |label: u32| self.index.definitions[label as usize].data - first;
        let is_loop = Op(*words.first()? as u16) == Op::LoopMerge;
        Some((number(words[1]), is_loop.then(|| number(words[2]))))
    }

    /// Whether the loop that a block heads asks to be unrolled.
    pub(crate) fn loop_hint(&self, block: u32) -> Hint {
        match *self.merge_words(block) {
            [first, _, _, control, ..] if Op(first as u16) == Op::LoopMerge => {
                hint(control, LoopControl::Unroll.0, LoopControl::DontUnroll.0)
            }
            _ => Hint::Unspecified,
        }
    }

    /// Whether the selection that a block heads asks to be flattened.
    pub(super) fn selection_hint(&self, block: u32) -> Hint {
        let control = self.merge_words(block).get(2).copied().unwrap_or(0);
        hint(control, SelectionControl::Flatten.0, SelectionControl::DontFlatten.0)
    }

    /// Lowers a block at the builder's place, all but its branch.
    pub(crate) fn lower_block(&mut self, block: u32) -> Result<Exit> {
        let info = &self.frame.blocks[block as usize];
        let mut reader = self.index.reader.at(info.start as usize);
        let terminator = loop {
            let Some(Ok(instruction)) = reader.next() else {
                return Err(invalid!("the block has no terminator"));
            };
            self.frame.offset = instruction.offset();
            if instruction.offset() == info.terminator as usize {
                break instruction;
            }
            self.frame.first_step = self.builder.body().value_bound();
            self.instruction(&instruction)?;
            if self.index.has_relaxed {
                self.relax(&instruction);
            }
            if self.index.keep_compound_instructions {
                self.keep_compound(&instruction)?;
            }
            if self.index.debug.is_some() {
                self.note_variables(&instruction)?;
            }
        };
        self.builder.set_flags(Flags::NONE);
        if self.frame.function.phis > 0 {
            self.give_phis_values(block)?;
            self.frame.offset = terminator.offset();
        }
        let exit = self.terminator(block, &terminator);
        if self.index.keep_source_lines {
            self.end_debug_block();
        }
        exit
    }

    fn terminator(&mut self, block: u32, instruction: &Instruction<'_>) -> Result<Exit> {
        let (words, targets) = (instruction.words(), self.successors(block));
        match instruction.op() {
            Op::Branch => return Ok(Exit::Jump(targets[0])),
            Op::BranchConditional => {
                return Ok(Exit::Branch(self.condition(words[1])?, targets[0], targets[1]));
            }
            Op::Switch => {
                let mut values: Vec<u64> = self.case_values(block).collect();
                values.sort_unstable();
                if let Some(pair) = values.windows(2).find(|pair| pair[0] == pair[1]) {
                    return Err(invalid!("the case {} is listed twice", pair[0]));
                }
                return Ok(Exit::Switch(self.scalar_integer(words[1])?.source));
            }
            Op::Return => self.return_from(None)?,
            Op::ReturnValue => self.return_from(Some(words[1]))?,
            Op::Unreachable => self.builder.unreachable(),
            Op::AbortKHR => self.abort(words[1], words[2])?,
            _ => {
                families::lower(self, instruction)?;
                self.builder.unreachable();
            }
        }
        Ok(Exit::End)
    }

    fn abort(&mut self, layout: u32, id: u32) -> Result<()> {
        let ty = self.ty(layout)?;
        self.importer().check_loadable(ty)?;
        let held = self.copy_logical(ty, id)?;
        let message = self.in_temporary(held, ty)?;
        self.builder.intrinsic(Intrinsic::ABORT, ValueType::Void, &[message.into()], &[]);
        self.builder.unreachable();
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (op, words) = (instruction.op(), instruction.words());
        let Some(id) = instruction.result() else {
            self.builder.set_flags(Flags::NONE);
            return match op {
                Op::Store => self.store(words),
                Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(op, words),
                Op::Line if self.index.keep_source_lines => {
                    self.text(words[1]).map(|file| self.set_line(Some((file, words[2], words[3]))))
                }
                Op::NoLine => {
                    self.set_line(None);
                    Ok(())
                }
                Op::SelectionMerge
                | Op::LoopMerge
                | Op::Line
                | Op::Nop
                | Op::LifetimeStart
                | Op::LifetimeStop
                | Op::UntypedPrefetchKHR
                | Op::AssumeTrueKHR => Ok(()),
                _ => self.family(instruction),
            };
        };
        let result = &self.index.definitions[id as usize];
        let ty = result.ty;
        self.builder.set_flags(self.frame.environment.flags(self.index, instruction, result));
        let held = match op {
            Op::Load => self.load(ty, words)?,
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => self.access_chain(op, ty, words)?,
            Op::CompositeExtract => self.extract(ty, words)?,
            Op::CompositeInsert => self.insert(ty, words)?,
            Op::CompositeConstruct => self.construct(ty, &words[3..])?,
            Op::CompositeConstructReplicateEXT => self.replicate(ty, words[3])?,
            Op::VectorShuffle => Held::Leaf(self.shuffle(ty, words)?),
            Op::Variable | Op::UntypedVariableKHR => self.local_variable(id)?,
            Op::Phi => self.phi(id, ty)?,
            Op::Select => self.select(ty, words)?,
            Op::CopyObject | Op::ExpectKHR => self.copy_object(ty, words[3])?,
            Op::CopyLogical => self.copy_logical(ty, words[3])?,
            Op::Undef | Op::PoisonKHR => {
                self.importer().check_loadable(ty).map(|()| Held::Known(KnownId::UNDEF))?
            }
            Op::FunctionCall => match self.call(ty, words)? {
                Some(held) => held,
                None => return Ok(()),
            },
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                return match result.kind {
                    Kind::Skipped if self.index.keep_source_lines => self.debug_instruction(instruction),
                    Kind::Skipped => Ok(()),
                    _ => extended::lower(self, instruction),
                };
            }
            _ if ty.sort == Sort::CooperativeMatrix => return self.family(instruction),
            Op::FRem | Op::FMod if self.index.is_kernel => Held::Leaf(self.exact_remainder(op, ty, words)?),
            _ => match simple_operation(op) {
                Some(simple) => Held::Leaf(self.simple(simple, ty, words)?),
                None => return self.less_common(instruction, ty),
            },
        };
        self.bind(id, ty, held);
        Ok(())
    }

    fn family(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        match self.index.keep_specialization.then(|| self.symbolic_literal(instruction)).flatten() {
            Some((id, values)) => self.for_each_value(instruction, id, values),
            None => families::lower(self, instruction),
        }
    }

    #[inline(never)]
    fn less_common(&mut self, instruction: &Instruction<'_>, ty: Ty) -> Result<()> {
        let (op, words) = (instruction.op(), instruction.words());
        let result = match op {
            Op::VectorTimesScalar | Op::Dot | Op::VectorTimesMatrix | Op::MatrixTimesVector => {
                self.vector_product(op, ty, words)?
            }
            Op::MatrixTimesScalar | Op::MatrixTimesMatrix | Op::OuterProduct | Op::Transpose => {
                let columns = self.matrix_product(op, ty, words)?;
                return self.define_parts(instruction, &columns);
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let halves = self.extended_arithmetic(op, words)?;
                return self.define_parts(instruction, &halves);
            }
            Op::ConvertFToU
            | Op::ConvertFToS
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::UConvert
            | Op::SConvert
            | Op::FConvert
            | Op::SatConvertSToU
            | Op::SatConvertUToS => self.conversion(op, ty, words)?,
            Op::Bitcast
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr => {
                let held = self.reinterpret(op, ty, words[3])?;
                self.bind(words[2], ty, held);
                return Ok(());
            }
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare_pointers(op, ty, words)?,
            Op::ArrayLength | Op::UntypedArrayLengthKHR => self.array_length(op, ty, words)?,
            Op::BufferPointerEXT => return self.buffer_pointer(ty, words),
            Op::SizeOf => self.size_of(ty, words[3])?,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.dynamic_lane(op, ty, words)?,
            Op::Any | Op::All => self.reduce_booleans(op, words[3])?,
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet => {
                self.classify(op, words[3])?
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                self.bit_field(op, ty, words)?
            }
            Op::BitReverse | Op::BitCount => self.count_or_reverse(op, ty, words[3])?,
            _ => return self.family(instruction),
        };
        self.define(instruction, result)
    }

    fn phi(&mut self, id: u32, ty: Ty) -> Result<Held> {
        let place = self.frame.phis[self.index.definitions[id as usize].data as usize];
        let place =
            place.ok_or_else(|| invalid!("the phi has no value for the block that branches to it"))?;
        self.take(place, ty)
    }

    fn give_phis_values(&mut self, block: u32) -> Result<()> {
        let index = self.index;
        let mut next = self.frame.blocks[block as usize].moves;
        while let Some(step) = index.moves.get((next as usize).wrapping_sub(1)) {
            let phi = &index.definitions[step.phi as usize];
            self.frame.offset = phi.offset as usize;
            let value = self.typed(step.value, phi.ty)?;
            let place = match self.frame.phis[phi.data as usize] {
                Some(place) => place,
                None => self.new_place_for(step.phi, phi.ty)?,
            };
            self.frame.phis[phi.data as usize] = Some(place);
            self.put(place, value, phi.ty)?;
            let given = &mut self.frame.given[step.block as usize];
            *given = (block, if given.0 == block { given.1 + 1 } else { 1 });
            next = step.previous;
        }
        for &target in self.successors(block) {
            let info = &self.frame.blocks[target as usize];
            if info.phis > 0 && self.frame.given[target as usize] != (block, info.phis) {
                self.frame.offset = info.start as usize;
                let label = self.frame.blocks[block as usize].label;
                return Err(invalid!("a phi of this block has no value for its predecessor %{label}"));
            }
        }
        Ok(())
    }
}

fn hint(control: u32, always: u32, never: u32) -> Hint {
    match control {
        _ if control & never != 0 => Hint::Never,
        _ if control & always != 0 => Hint::Always,
        _ => Hint::Unspecified,
    }
}
