//! The state of lowering one function, and the way to an instruction's operands and result.
//!
//! Every accessor checks what it hands out: that the id is defined, that its definition dominates
//! the use, and that it has the sort of type asked for. So a bad module ends in an error here, and
//! what reaches the builder fits.

use nacre_ir::{AluOp, Block, Build, Builder, Flags, Functions, Source, Text, Type, Value, ValueType};
use nacre_spirv::{Decoration, Instruction, Requirements};
use smallvec::SmallVec;

use crate::error::Result;
use crate::function::Frame;
use crate::import::{Importer, Tables};
use crate::index::{Index, Kind, KnownId, Marks};
use crate::ty::{Sort, Ty};

/// How a SPIR-V value is held.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Held {
    /// A number, a handle or a cooperative matrix.
    Leaf(Source),
    /// A pointer, with the `NON_WRITABLE` and `RESTRICT` met on the way to it.
    Pointer(Value, Marks),
    /// A composite whose parts start here in [`Tables::parts`]. Parts are shared, and never change.
    Parts(u32),
    /// A constant or an undef, of which nothing has been made yet.
    Known(KnownId),
    /// A composite in a temporary that is not written again while the value lives.
    Memory(Value),
    /// A pointer into a local that is a run of the builder's slots, or to one lane of a slot.
    Slots { first: u32, lane: Option<u8> },
    /// A pointer to an element of a cooperative matrix: a pointer and an index in [`Tables::parts`].
    MatrixElement(u32),
    /// A composite that is still where the pointer points, and that the next instruction stores.
    Unread(Value, Marks),
}

/// What an id stands for in the function that is being lowered.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// Which function set it. Entries are never cleared.
    pub(crate) stamp: u32,
    pub(crate) block: Block,
    pub(crate) ty: Ty,
    pub(crate) held: Held,
}

/// A value that is one of the IR's, with its SPIR-V type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub(crate) source: Source,
    pub(crate) ty: Ty,
}

/// A pointer operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    /// The IR's pointer. That of an untyped pointer may point to any type: see
    /// [`Context::typed_pointer`].
    pub(crate) value: Value,
    /// The memory qualifiers of its variable and members; [`Marks::access`] gives their `Access`.
    pub(crate) marks: Marks,
    /// What it is declared to point to; nothing for an untyped pointer.
    pub(crate) pointee: Option<Ty>,
}

/// The state of lowering one function.
pub(crate) struct Context<'a> {
    /// Before each instruction, its flags are set from the float controls and the decorations.
    pub(crate) builder: Builder<'a>,
    pub(crate) index: &'a Index<'a>,
    pub(crate) tables: &'a mut Tables,
    pub(crate) functions: &'a mut Functions,
    pub(crate) frame: Frame<'a>,
}

impl<'a> Context<'a> {
    /// The way to the IR's types, variables and constants.
    #[inline]
    pub(crate) fn importer(&mut self) -> Importer<'_> {
        Importer { index: self.index, tables: self.tables, globals: self.builder.globals_mut() }
    }

    /// The type that `id` declares.
    #[inline]
    pub(crate) fn ty(&self, id: u32) -> Result<Ty> {
        self.index.ty(id)
    }

    /// The type of the result of `instruction`; void if it has none.
    #[inline]
    pub(crate) fn result_type(&self, instruction: &Instruction<'_>) -> Ty {
        instruction.result().map_or(Ty::NONE, |id| self.index.definitions[id as usize].ty)
    }

    /// The IR's type for `ty` in memory.
    #[inline]
    pub(crate) fn memory_type(&mut self, ty: Ty) -> Result<Type> {
        self.importer().ty(ty.id)
    }

    /// The IR's type for a value of `ty`, which is void or no composite.
    #[inline]
    pub(crate) fn value_type(&mut self, ty: Ty) -> Result<ValueType> {
        if ty.is_number() { Ok(ty.number()) } else { self.importer().value_type(ty) }
    }

    /// Any value, however it is held.
    #[inline(always)]
    pub(crate) fn operand(&mut self, id: u32) -> Result<(Held, Ty)> {
        match self.tables.entries.dense(id) {
            Some(entry)
                if entry.stamp == self.tables.stamp
                    && (Some(entry.block) == self.builder.current_block() || entry.block == Block::ENTRY) =>
            {
                Ok((entry.held, entry.ty))
            }
            _ => self.distant_operand(id),
        }
    }

    #[inline(never)]
    fn distant_operand(&mut self, id: u32) -> Result<(Held, Ty)> {
        match &self.tables.entries[id as usize] {
            entry if entry.stamp == self.tables.stamp => {
                let Entry { block, ty, held, .. } = *entry;
                if block != Block::ENTRY && Some(block) != self.builder.current_block() {
                    self.check_dominance(id, block)?;
                }
                Ok((held, ty))
            }
            _ => self.global_operand(id),
        }
    }

    /// A number, a pointer, a handle or a cooperative matrix.
    #[inline]
    pub(crate) fn leaf(&mut self, id: u32) -> Result<Leaf> {
        match self.operand(id)? {
            (Held::Leaf(source), ty) => Ok(Leaf { source, ty }),
            (held, ty) => Ok(Leaf { source: self.source_of(held, ty)?, ty }),
        }
    }

    #[inline]
    fn leaf_where(&mut self, id: u32, noun: &str, fits: impl FnOnce(Ty) -> bool) -> Result<Leaf> {
        let leaf = self.leaf(id)?;
        if fits(leaf.ty) { Ok(leaf) } else { Err(mismatch(id, leaf.ty, &noun)) }
    }

    /// A scalar or a vector.
    #[inline]
    pub(crate) fn number(&mut self, id: u32) -> Result<Leaf> {
        self.leaf_where(id, "a scalar or a vector", Ty::is_number)
    }

    /// An IEEE float, or a vector of them.
    #[inline]
    pub(crate) fn float(&mut self, id: u32) -> Result<Leaf> {
        self.leaf_where(id, "a float", |ty| ty.sort == Sort::Float)
    }

    /// An integer, or a vector of them.
    #[inline]
    pub(crate) fn integer(&mut self, id: u32) -> Result<Leaf> {
        self.leaf_where(id, "an integer", |ty| ty.sort == Sort::Integer)
    }

    /// One integer of any size.
    #[inline]
    pub(crate) fn scalar_integer(&mut self, id: u32) -> Result<Leaf> {
        self.leaf_where(id, "a scalar integer", |ty| ty.sort == Sort::Integer && ty.lanes == 1)
    }

    /// One boolean.
    #[inline]
    pub(crate) fn condition(&mut self, id: u32) -> Result<Source> {
        Ok(self.leaf_where(id, "a scalar boolean", |ty| ty.sort == Sort::Bool && ty.lanes == 1)?.source)
    }

    /// A number whose type is `wanted`, but perhaps for its signedness.
    #[inline]
    pub(crate) fn like(&mut self, id: u32, wanted: Ty) -> Result<Source> {
        let leaf = self.leaf(id)?;
        if leaf.ty.is_like(wanted) { Ok(leaf.source) } else { Err(mismatch(id, leaf.ty, &wanted)) }
    }

    /// Any value of the type `wanted`.
    #[inline]
    pub(crate) fn typed(&mut self, id: u32, wanted: Ty) -> Result<Held> {
        let (held, ty) = self.operand(id)?;
        if self.index.same_type(ty, wanted) { Ok(held) } else { Err(mismatch(id, ty, &wanted)) }
    }

    /// A handle or a cooperative matrix, with its type in the IR.
    pub(crate) fn opaque(&mut self, id: u32) -> Result<(Value, Type)> {
        let leaf = self.leaf(id)?;
        if leaf.ty.sort == Sort::Handle {
            self.access_through(id);
        }
        match self.builder.ty(leaf.source) {
            ValueType::Opaque(ty) => Ok((leaf.source.value, ty)),
            _ => Err(mismatch(id, leaf.ty, &"a handle")),
        }
    }

    /// A pointer.
    #[inline]
    pub(crate) fn pointer(&mut self, id: u32) -> Result<Pointer> {
        let (held, ty) = self.operand(id)?;
        self.pointer_of(id, held, ty)
    }

    #[inline]
    pub(crate) fn pointer_of(&mut self, id: u32, held: Held, ty: Ty) -> Result<Pointer> {
        if ty.sort != Sort::Pointer {
            return Err(mismatch(id, ty, &"a pointer"));
        }
        let (value, marks) = match held {
            Held::Pointer(value, marks) => (value, marks),
            _ => (self.source_of(held, ty)?.value, Marks::empty()),
        };
        Ok(Pointer { value, marks: marks | self.access_through(id), pointee: self.index.pointee(ty) })
    }

    /// The columns of a matrix, or the parts of another composite that has only leaves for parts.
    pub(crate) fn parts(&mut self, id: u32) -> Result<(SmallVec<[Source; 4]>, Ty)> {
        let (held, ty) = self.operand(id)?;
        if !ty.is_composite() || !self.index.is_small(ty) {
            return Err(mismatch(id, ty, &"a matrix or a small composite"));
        }
        let mut sources = SmallVec::new();
        for position in 0..self.index.part_count(ty) {
            let (part, part_type) = self.part(held, ty, position)?;
            sources.push(self.source_of(part, part_type)?);
        }
        Ok((sources, ty))
    }

    /// The value of a constant integer or boolean, such as a scope, zero-extended.
    #[inline]
    pub(crate) fn constant(&self, id: u32) -> Result<u64> {
        match self.frame.assumed {
            Some((assumed, value)) if assumed == id => Ok(value),
            _ => self.index.scalar_constant(id),
        }
    }

    /// The operands of a decoration of `id`.
    pub(crate) fn decoration(&self, id: u32, decoration: Decoration) -> Option<&'a [u32]> {
        self.index.decoration(id, decoration)
    }

    /// The text of an `OpString`.
    pub(crate) fn text(&mut self, id: u32) -> Result<Text> {
        self.importer().text(id)
    }

    /// Fails, or warns if the options say so, unless the module declares what `what` needs.
    #[inline]
    pub(crate) fn require(&mut self, needs: &Requirements, what: impl std::fmt::Display) -> Result<()> {
        match self.index.features.check(needs) {
            Ok(()) => Ok(()),
            Err(missing) => {
                let error = crate::index::undeclared(&what, &missing);
                self.index.excuse(error.at(self.index.words, self.frame.offset), &mut self.tables.warnings)
            }
        }
    }

    /// Adds to the flags that the rest of this instruction is built with.
    #[inline]
    pub(crate) fn add_flags(&mut self, flags: Flags) {
        self.builder.set_flags(self.builder.flags() | flags);
    }

    /// An ALU operation, if the table allows it at the sizes of these sources. Scalars are not repeated.
    pub(crate) fn checked_alu(&mut self, op: AluOp, sources: &[Source]) -> Result<Source> {
        let (info, name) = (op.info(), op.name());
        ensure!(sources.len() == info.inputs().len(), "{name} takes {} operands", info.inputs().len());
        let (mut bits, mut lanes) = (None, None);
        for (input, &source) in info.inputs().iter().zip(sources) {
            let ty = self.builder.ty(source);
            let wanted_bits = if input.bits() == 0 { *bits.get_or_insert(ty.bits()) } else { input.bits() };
            let wanted_lanes =
                if input.lanes() == 0 { *lanes.get_or_insert(ty.lanes()) } else { input.lanes() };
            ensure!(ty == ValueType::number(wanted_bits, wanted_lanes), "the operands do not fit {name}");
        }
        ensure!(bits.is_none_or(|bits| info.supports_bits(bits)), "{name} has no form of this bit size");
        Ok(self.builder.alu(op, sources))
    }

    /// Makes `held` the value of `id`, which the index knows to be a result.
    #[inline]
    pub(crate) fn bind(&mut self, id: u32, ty: Ty, held: Held) {
        let block = self.builder.current_block().unwrap_or(Block::ENTRY);
        self.tables.entries[id as usize] = Entry { stamp: self.tables.stamp, block, ty, held };
    }

    /// Gives `instruction` its result, which must fit the result type. A pointer is cast to it.
    #[inline]
    pub(crate) fn define(&mut self, instruction: &Instruction<'_>, result: impl Into<Source>) -> Result<()> {
        let Some(id) = instruction.result() else { return Ok(()) };
        let ty = self.index.definitions[id as usize].ty;
        let held = self.hold(result.into(), ty)?;
        self.bind(id, ty, held);
        Ok(())
    }

    /// Gives `instruction` a composite result: a matrix's columns, or a struct's members.
    pub(crate) fn define_parts(&mut self, instruction: &Instruction<'_>, parts: &[Source]) -> Result<()> {
        let ty = self.result_type(instruction);
        let fits =
            ty.is_composite() && self.index.is_small(ty) && self.index.part_count(ty) as usize == parts.len();
        ensure!(fits, "the result type is {ty}, but the result has {} parts", parts.len());
        let start = self.tables.parts.len() as u32;
        for (position, &part) in parts.iter().enumerate() {
            let held = self.hold(part, self.index.part_type(ty, position as u32)?)?;
            self.tables.parts.push(held);
        }
        self.bind(instruction.words()[2], ty, Held::Parts(start));
        Ok(())
    }

    /// `source` as a value of `ty`, which it must fit.
    #[inline]
    pub(crate) fn hold(&mut self, source: Source, ty: Ty) -> Result<Held> {
        if ty.is_number() && self.builder.ty(source) == ty.number() {
            return Ok(Held::Leaf(source));
        }
        self.hold_other(source, ty)
    }

    fn hold_other(&mut self, source: Source, ty: Ty) -> Result<Held> {
        let actual = self.builder.ty(source);
        if ty.sort == Sort::Pointer && actual.pointer().is_some() {
            let wanted = self.value_type(ty)?;
            let value = self.conform(source, wanted)?.value;
            return Ok(Held::Pointer(value, Marks::empty()));
        }
        let fits = !ty.is_composite() && self.value_type(ty)? == actual;
        ensure!(
            fits || ty.sort == Sort::Void && actual == ValueType::Void,
            "the result cannot have the type {ty}"
        );
        Ok(Held::Leaf(source))
    }

    /// Makes the present instruction non-uniform if its operand `id`, a pointer or a handle, is.
    /// Gives that operand's `VOLATILE` and `COHERENT`. The index has traced all three to it.
    #[inline]
    pub(crate) fn access_through(&mut self, id: u32) -> Marks {
        let definition = &self.index.definitions[id as usize];
        self.add_flags(definition.flags & Flags::NON_UNIFORM);
        definition.marks & Marks::ORDERED
    }

    /// A constant or a global variable, on its first use in this function.
    fn global_operand(&mut self, id: u32) -> Result<(Held, Ty)> {
        let definition = *self.index.definition(id)?;
        let ty = definition.ty;
        let held = match definition.kind {
            Kind::Constant if ty.is_number() && self.index.is_plain(KnownId(definition.data)) => {
                Held::Leaf(self.known_leaf(KnownId(definition.data), ty)?)
            }
            Kind::Constant => Held::Known(KnownId(definition.data)),
            Kind::Variable => {
                let variable = self.importer().variable(id)?;
                Held::Pointer(self.builder.variable(variable), definition.marks & Marks::PROMISES)
            }
            Kind::Local if self.frame.function.words.contains(&definition.offset) => {
                ensure!(ty.sort != Sort::Void, "%{id} has no value");
                return Err(invalid!("%{id} is used before its definition"));
            }
            Kind::Local => return Err(invalid!("%{id} belongs to another function")),
            kind => return Err(invalid!("%{id} is {kind}, not a value")),
        };
        self.tables.entries[id as usize] = Entry { stamp: self.tables.stamp, block: Block::ENTRY, ty, held };
        Ok((held, ty))
    }
}

#[cold]
#[inline(never)]
pub(crate) fn mismatch(id: u32, actual: Ty, wanted: &dyn std::fmt::Display) -> crate::Error {
    invalid!("%{id} has the type {actual}, where {wanted} is needed")
}
