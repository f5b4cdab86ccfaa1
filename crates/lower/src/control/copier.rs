//! Copies blocks into control flow of another shape, and keeps them in SSA form.
//!
//! Phis become slots that each jump writes. A value whose copy no longer dominates a use goes
//! through a slot too, except that logical pointers and handles, which no phi may hold, are
//! computed again.

use nacre_ir::{
    AddressSpace, Block, Body, Build, Builder, Construct, Flags, Globals, Intrinsic, Operation, Slot, Source,
    Value, ValueType,
};
use smallvec::SmallVec;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// The latest copy, and the block where it was made.
    copy: Option<(Source, Block)>,
    /// Holds the value for uses that the copy does not dominate.
    kept: Option<Slot>,
    /// For a phi, what the jumps to its block write.
    incoming: Option<Slot>,
}

pub(super) struct Copier<'a> {
    pub(super) builder: Builder<'a>,
    old: &'a Body,
    entries: Vec<Entry>,
    repairs: bool,
}

/// Whether `value` is a logical pointer or a handle that is the same wherever it is computed.
fn is_recomputed(globals: &Globals, body: &Body, value: Value) -> bool {
    let logical = match body.ty(value) {
        ValueType::Pointer { space, .. } => space != AddressSpace::Physical && !globals.types().is_physical(),
        ValueType::Opaque(_) => true,
        _ => false,
    };
    logical
        && match body.operation(value) {
            Operation::Deref(_) => true,
            Operation::Intrinsic(
                Intrinsic::LOAD
                | Intrinsic::COMBINE
                | Intrinsic::IMAGE_OF
                | Intrinsic::TEXEL_POINTER
                | Intrinsic::BUFFER_POINTER
                | Intrinsic::BUFFER_START,
            ) => globals
                .effects(body, &body.instruction(value))
                .without(nacre_ir::Effects::SPECULATABLE)
                .is_empty(),
            _ => false,
        }
}

impl<'a> Copier<'a> {
    /// A copier for a new shape in which every definition still dominates its uses.
    pub(super) fn new(globals: &'a mut Globals, old: &'a Body) -> Self {
        let builder = Builder::with_capacity(globals, old.value_bound() + 16, old.blocks().len() + 8);
        let mut copier =
            Self { builder, old, entries: vec![Entry::default(); old.value_bound()], repairs: false };
        for phi in old.blocks().flat_map(|block| old.phis(block)) {
            copier.entries[phi.index()].incoming = Some(copier.add_slot(phi));
        }
        copier
    }

    /// A copier for any new shape.
    pub(super) fn repairing(globals: &'a mut Globals, old: &'a Body) -> Self {
        let mut copier = Self { repairs: true, ..Self::new(globals, old) };
        for block in old.blocks() {
            for user in old.instructions(block) {
                let moves = is_recomputed(copier.builder.globals(), old, user);
                for (edge, operand) in old.operands(user).iter().enumerate() {
                    let is_phi = old.operation(user) == Operation::Phi;
                    let place = if is_phi { old.predecessors(block)[edge] } else { block };
                    copier.note_use(operand.value, (!moves).then_some(place));
                }
            }
            if let Some(operand) = old.block_operand(block) {
                copier.note_use(operand, Some(block));
            }
        }
        copier
    }

    fn add_slot(&mut self, like: Value) -> Slot {
        self.builder.set_flags(self.old.flags(like));
        self.builder.add_slot(self.old.ty(like))
    }

    fn note_use(&mut self, value: Value, place: Option<Block>) {
        if self.old.block(value).is_some_and(|home| Some(home) != place)
            && self.entries[value.index()].kept.is_none()
            && !is_recomputed(self.builder.globals(), self.old, value)
        {
            self.entries[value.index()].kept = Some(self.add_slot(value));
        }
    }

    /// Marks the slots of `block` as holding nothing, so that no loop carries them around.
    pub(super) fn forget(&mut self, block: Block) {
        for value in self.old.instructions(block) {
            if let Some(slot) = self.entries[value.index()].kept {
                let nothing = self.builder.undef(self.old.ty(value));
                self.builder.write_slot(slot, nothing);
            }
        }
    }

    /// The same for what the jumps out of `construct` will write.
    pub(super) fn forget_incoming(&mut self, construct: Construct) {
        for phi in self.old.phis(self.old.merge(construct)) {
            let nothing = self.builder.undef(self.old.ty(phi));
            self.builder.write_slot(self.incoming(phi), nothing);
        }
    }

    fn incoming(&self, phi: Value) -> Slot {
        self.entries[phi.index()].incoming.expect("every phi has a slot")
    }

    fn read(&mut self, slot: Slot, like: Value) -> Source {
        let source = self.builder.read_slot(slot);
        let body = self.builder.body_mut();
        if self.old.flags(like).contains(Flags::NON_UNIFORM) && body.block(source.value).is_some() {
            body.set_flags(source.value, body.flags(source.value) | Flags::NON_UNIFORM);
        }
        source
    }

    /// The copy of `value`, unless it has to be computed again.
    fn at_hand(&mut self, value: Value) -> Option<Source> {
        let Entry { copy, kept, .. } = self.entries[value.index()];
        let Some((source, home)) = copy else {
            return Some(if self.old.operation(value).floats() {
                let source = self.builder.body_mut().import_floating(self.old, value).into();
                self.entries[value.index()].copy = Some((source, Block::ENTRY));
                source
            } else {
                self.builder.undef(self.old.ty(value)).into()
            });
        };
        let body = self.builder.body();
        let is_open = |construct| {
            body.merge(construct).index() >= body.blocks().len()
                && body.arms(construct).last().is_some_and(|&arm| arm <= home)
        };
        if !self.repairs || !self.builder.is_reachable() || body.parent(home).is_none_or(is_open) {
            return Some(source);
        }
        kept.map(|slot| self.read(slot, value))
    }

    /// What stands for `value` here.
    pub(super) fn get(&mut self, value: Value) -> Source {
        let mut wanted = SmallVec::<[Value; 8]>::new();
        loop {
            if let Some(source) = self.at_hand(value) {
                return source;
            }
            wanted.push(value);
            while let Some(&next) = wanted.last() {
                match self.old.operands(next).iter().find(|operand| self.at_hand(operand.value).is_none()) {
                    Some(missing) => wanted.push(missing.value),
                    None => {
                        self.copy(next);
                        wanted.pop();
                    }
                }
            }
        }
    }

    fn copy(&mut self, value: Value) {
        let instruction = self.old.instruction(value);
        let source = if instruction.operation == Operation::Phi {
            self.read(self.incoming(value), value)
        } else {
            let operands: SmallVec<[Source; 8]> =
                instruction.operands.iter().map(|it| self.get(it.value).swizzled(it.swizzle)).collect();
            self.builder.set_location(self.old.location(value));
            self.builder.emit(instruction.with_operands(&operands))
        };
        let entry = &mut self.entries[value.index()];
        entry.copy = self.builder.current_block().map(|block| (source, block));
        if let Some(slot) = entry.kept {
            self.builder.write_slot(slot, source);
        }
    }

    /// Copies the instructions of `block`, and gives what stands for its operand.
    pub(super) fn copy_block(&mut self, block: Block) -> Option<Source> {
        self.old.instructions(block).for_each(|value| self.copy(value));
        self.builder.set_flags(Flags::NONE);
        self.old.block_operand(block).map(|operand| self.get(operand))
    }

    /// Gives the phis of `target` their operands of position `edge`.
    pub(super) fn take_edge(&mut self, target: Block, edge: usize) {
        for phi in self.old.phis(target) {
            let source = self.get(self.old.operand(phi, edge));
            self.builder.write_slot(self.incoming(phi), source);
        }
    }
}
