//! Changes to the instructions of a body.

use arrayvec::ArrayVec;
use nacre_ir_opcodes::AluOp;
use smallvec::SmallVec;

use super::control::BlockData;
use super::lists::BlockList;
use super::{Body, Record, State, Terminator};
use crate::{Block, Construct, Flags, Instruction, Location, Operation, Source, Swizzle, Value, ValueType};

impl Body {
    #[inline]
    fn record_mut(&mut self, value: Value) -> &mut Record {
        &mut self.records[value.index()]
    }

    /// Adds an instruction to `block`, before `before` or else at its end. The operands are stored
    /// as they are; [`Build`](crate::Build) puts them in form first.
    #[inline(never)]
    pub fn insert(&mut self, block: Block, before: Option<Value>, instruction: Instruction<'_>) -> Value {
        self.add(block, before, instruction)
    }

    /// [`insert`](Self::insert) for a hot caller.
    #[inline(always)]
    pub(crate) fn add(&mut self, block: Block, before: Option<Value>, instruction: Instruction<'_>) -> Value {
        let Instruction { operation, ty, flags, operands, attributes } = instruction;
        debug_assert!(!operation.floats(), "{operation:?} belongs in no block");
        let value = Value::from_index(self.records.len());
        let (operand_start, extra_start) = (self.operands.len() as u32, self.attributes.len() as u32);
        match *operands {
            // Nearly all have so few, which are copied without a loop.
            [a] => self.add_operands([a]),
            [a, b] => self.add_operands([a, b]),
            [a, b, c] => self.add_operands([a, b, c]),
            [a, b, c, d] => self.add_operands([a, b, c, d]),
            _ => operands.iter().for_each(|&operand| self.add_operands([operand])),
        }
        match *attributes {
            [] => {}
            // Loads and stores have three, which are copied without a call.
            [a, b, c] => self.attributes.extend([a, b, c]),
            _ => self.attributes.extend_from_slice(attributes),
        }
        self.contents.add(value, operation, flags);
        let previous = self.make_room(value, block, before);
        self.records.push(Record {
            operation,
            ty,
            flags,
            extra_count: attributes.len() as u8,
            state: State::Touched,
            extra_start,
            operand_start,
            operand_count: operands.len() as u32,
            uses: 0,
            block: Some(block),
            previous,
            next: before,
        });
        value
    }

    #[inline(always)]
    fn add_operands<const COUNT: usize>(&mut self, operands: [Source; COUNT]) {
        self.operands.extend(operands);
        let records = &mut self.records[..];
        operands.iter().for_each(|operand| records[operand.value.index()].uses += 1);
    }

    /// Points the neighbours of a place at `value`, and gives the one before it.
    #[inline(always)]
    fn make_room(&mut self, value: Value, block: Block, before: Option<Value>) -> Option<Value> {
        self.analyses.instructions_changed();
        let data = &mut self.blocks[block.index()];
        let previous = match before {
            Some(next) => self.records[next.index()].previous.replace(value),
            None => data.last.replace(value),
        };
        match previous {
            Some(previous) => self.records[previous.index()].next = Some(value),
            None => data.first = Some(value),
        }
        previous
    }

    #[inline]
    fn unlink(&mut self, value: Value) {
        self.analyses.instructions_changed();
        let record = self.record_mut(value);
        let block = record.block.take().expect("the instruction floats, or has been removed");
        let (previous, next) = (record.previous.take(), record.next.take());
        match previous {
            Some(previous) => self.record_mut(previous).next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.record_mut(next).previous = previous,
            None => self.blocks[block.index()].last = previous,
        }
        if self.has_debug_values() {
            self.hand_notes_back(block, value, previous);
        }
    }

    /// Moves an instruction to `block`, before `before` or else to its end.
    ///
    /// # Panics
    /// If it floats or has been removed.
    pub fn move_to(&mut self, value: Value, block: Block, before: Option<Value>) {
        self.unlink(value);
        let previous = self.make_room(value, block, before);
        let record = self.record_mut(value);
        (record.block, record.previous, record.next) = (Some(block), previous, before);
    }

    /// Removes an instruction. Whatever uses it must be removed or changed too.
    ///
    /// # Panics
    /// If it floats or has been removed.
    #[inline]
    pub fn remove(&mut self, value: Value) {
        self.unlink(value);
        self.release_operands(value);
        self.record_mut(value).state = State::Removed;
    }

    #[inline]
    fn release_operands(&mut self, value: Value) {
        let record = self.record_mut(value);
        let (start, count) =
            (record.operand_start as usize, std::mem::take(&mut record.operand_count) as usize);
        for operand in &self.operands[start..start + count] {
            self.records[operand.value.index()].uses -= 1;
        }
    }

    /// Adds a phi with no operands yet to `block`, after its last phi `after` or else first.
    pub fn add_phi(&mut self, block: Block, after: Option<Value>, ty: ValueType) -> Value {
        let before = after.map_or(self.first(block), |phi| self.next(phi));
        self.insert(block, before, Instruction::new(Operation::Phi, ty, &[]))
    }

    /// Gives a phi a source for each predecessor, adding a move there if the source is swizzled.
    ///
    /// # Panics
    /// If the phi has been removed, or there are more sources than predecessors.
    pub fn set_phi_sources(&mut self, phi: Value, sources: &[Source]) {
        let block = self.block(phi).expect("a phi is in a block");
        if sources.iter().all(|source| source.swizzle == Swizzle::WHOLE)
            && sources.len() <= self.predecessors(block).len()
        {
            return self.set_operands(phi, sources);
        }
        let operands: SmallVec<[Source; 8]> = (sources.iter().enumerate())
            .map(|(edge, &source)| self.materialize(self.predecessors(block)[edge], None, source).into())
            .collect();
        self.set_operands(phi, &operands);
    }

    /// A value equal to `source`; if that takes a move, it goes into `block`.
    #[inline]
    pub(crate) fn materialize(&mut self, block: Block, before: Option<Value>, source: Source) -> Value {
        self.whole(source).or_else(|| self.swizzle_floating(source)).unwrap_or_else(|| {
            let ty = self.source_type(source);
            self.insert(block, before, Instruction::new(Operation::Alu(AluOp::Imov), ty, &[source]))
        })
    }

    /// The constant or undef that a swizzle of one comes to.
    pub fn swizzle_floating(&mut self, source: Source) -> Option<Value> {
        let ty = self.source_type(source);
        if let Some(lanes) = self.constant(source.value) {
            let swizzle = self.explicit(source).swizzle;
            let lanes: ArrayVec<u64, 16> = swizzle.iter().map(|lane| lanes[usize::from(lane)]).collect();
            return Some(self.add_constant(ty.bits(), &lanes));
        }
        (self.operation(source.value) == Operation::Undef).then(|| self.add_floating(Operation::Undef, ty))
    }

    /// Replaces all the operands of an instruction.
    pub fn set_operands(&mut self, value: Value, operands: &[Source]) {
        if self.has_debug_values() {
            self.spoil_notes(value);
        }
        self.analyses.instructions_changed();
        self.touch(value);
        self.release_operands(value);
        let start = self.operands.len() as u32;
        let record = self.record_mut(value);
        (record.operand_start, record.operand_count) = (start, operands.len() as u32);
        for &operand in operands {
            self.record_mut(operand.value).uses += 1;
            self.operands.push(operand);
        }
    }

    /// Replaces one operand of an instruction.
    ///
    /// # Panics
    /// If it has no such operand.
    pub fn set_operand(&mut self, value: Value, index: usize, operand: impl Into<Source>) {
        self.analyses.instructions_changed();
        self.touch(value);
        let (old, new) = (self.operand(value, index), operand.into());
        let position = self.record(value).operand_start as usize + index;
        self.operands[position] = new;
        self.record_mut(old).uses -= 1;
        self.record_mut(new.value).uses += 1;
    }

    /// Replaces the condition, selector or returned value at the end of `block`.
    pub fn set_block_operand(&mut self, block: Block, operand: Option<Value>) {
        self.analyses.instructions_changed();
        if let Some(old) = std::mem::replace(&mut self.blocks[block.index()].operand, operand) {
            self.record_mut(old).uses -= 1;
        }
        if let Some(new) = operand {
            self.record_mut(new).uses += 1;
        }
    }

    /// Replaces the flags of an instruction.
    #[inline]
    pub fn set_flags(&mut self, value: Value, flags: Flags) {
        self.contents.flags |= flags;
        self.analyses.stamp = None;
        self.record_mut(value).flags = flags;
    }

    /// Makes `value` non-uniform if it takes the place of something whose `flags` say so. A floating
    /// value has no flags.
    #[inline]
    pub(crate) fn inherit_non_uniform(&mut self, value: Value, flags: Flags) {
        if flags.contains(Flags::NON_UNIFORM) && self.block(value).is_some() {
            self.set_flags(value, self.flags(value) | Flags::NON_UNIFORM);
        }
    }

    /// Replaces one attribute of an instruction.
    ///
    /// # Panics
    /// If it has no such attribute.
    pub fn set_attribute(&mut self, value: Value, index: usize, attribute: u32) {
        assert!(index < self.attributes(value).len(), "{value:?} has no attribute {index}");
        self.touch(value);
        self.analyses.instructions_changed();
        let start = self.record(value).extra_start as usize;
        self.attributes[start + index] = attribute;
    }

    /// Replaces all the attributes of an instruction.
    #[doc(hidden)]
    pub fn set_attributes(&mut self, value: Value, attributes: &[u32]) {
        self.analyses.instructions_changed();
        self.touch(value);
        let start = self.attributes.len() as u32;
        self.attributes.extend_from_slice(attributes);
        let record = self.record_mut(value);
        (record.extra_start, record.extra_count) = (start, attributes.len() as u8);
    }

    /// Says where in the source an instruction came from.
    pub fn set_location(&mut self, value: Value, location: Location) {
        let locations = &mut self.rare.get_or_insert_default().locations;
        if locations.len() <= value.index() {
            locations.resize(value.index() + 1, None);
        }
        locations[value.index()] = Some(location);
    }

    /// Replaces every use of each value for which `replacement` gives another of the same type.
    /// This visits the whole body, so gather replacements and call it once.
    pub fn replace_uses(&mut self, mut replacement: impl FnMut(Value) -> Option<Value>) {
        self.analyses.instructions_changed();
        for index in 0..self.records.len() {
            let Record { operand_start: start, operand_count: count, .. } = self.records[index];
            for operand in &mut self.operands[start as usize..(start + count) as usize] {
                if let Some(new) = replacement(operand.value) {
                    self.records[operand.value.index()].uses -= 1;
                    let record = &mut self.records[new.index()];
                    record.uses += 1;
                    if record.state == State::Settled {
                        record.state = State::Touched;
                    }
                    operand.value = new;
                }
            }
        }
        for block in self.blocks() {
            if let Some(new) = self.block_operand(block).and_then(&mut replacement) {
                self.set_block_operand(block, Some(new));
            }
        }
        self.replace_in_notes(|value| replacement(value).map(Source::from));
    }

    pub(crate) fn add_block(
        &mut self,
        role: u32,
        parent: Option<Construct>,
        list: Block,
        predecessors: BlockList,
    ) -> Block {
        self.analyses.control_flow_changed();
        self.blocks.push(BlockData {
            first: None,
            last: None,
            role,
            parent,
            list,
            terminator: Terminator::Unreachable,
            operand: None,
            edge: 0,
            predecessors,
        });
        Block::from_index(self.blocks.len() - 1)
    }
}
