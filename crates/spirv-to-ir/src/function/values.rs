//! Takes values apart, however they are held, and puts them in slots and temporaries.
//!
//! Whatever recurses here does so on a small type, whose tree has few nodes.

use hashbrown::HashMap;
use nacre_ir::attribute::{Attributes, DESCRIPTOR};
use nacre_ir::{
    AddressSpace, Build, Deref, Flags, Instruction, Intrinsic, Operation, Scalar, Slot, Source, Type,
    TypeKind, Value, ValueType, VariableData,
};
use nacre_ir_opcodes::Rounding;
use nacre_spirv::Op;
use smallvec::SmallVec;

use super::{MemoryOperands, conversion_signs};
use crate::context::{Context, Held};
use crate::error::Result;
use crate::families;
use crate::index::{Known, KnownId, Marks};
use crate::ty::{Sort, Ty};

impl Context<'_> {
    /// Counts values made by splitting against the limit on expansion.
    #[inline]
    pub(crate) fn spend(&mut self, amount: u64) -> Result<()> {
        self.tables.spend(self.index, amount)
    }

    /// A pointer to a new variable of the function.
    pub(crate) fn temporary(&mut self, ty: Type) -> Value {
        let variable = self.builder.globals_mut().add_variable(VariableData::new(AddressSpace::Function, ty));
        self.builder.variable(variable)
    }

    /// The same, for a SPIR-V type.
    pub(crate) fn temporary_for(&mut self, ty: Ty) -> Result<Value> {
        let content = self.importer().sized_type(ty)?;
        Ok(self.temporary(content))
    }

    /// A new temporary that holds a value.
    pub(crate) fn in_temporary(&mut self, held: Held, ty: Ty) -> Result<Value> {
        let temporary = self.temporary_for(ty)?;
        self.write_memory(temporary, held, ty, MemoryOperands::default())?;
        Ok(temporary)
    }

    /// A composite of what `part` gives for each position and its type.
    #[inline]
    pub(super) fn gather(
        &mut self,
        ty: Ty,
        mut part: impl FnMut(&mut Self, u32, Ty) -> Result<Held>,
    ) -> Result<Held> {
        let (start, count) = (self.tables.parts.len(), self.index.part_count(ty));
        self.spend(count.into())?;
        self.tables.parts.resize(start + count as usize, Held::Known(KnownId::UNDEF));
        for position in 0..count {
            self.tables.parts[start + position as usize] =
                part(self, position, self.index.part_type(ty, position)?)?;
        }
        Ok(Held::Parts(start as u32))
    }

    /// Member, element or column `position` of a composite.
    #[inline]
    pub(crate) fn part(&mut self, held: Held, ty: Ty, position: u32) -> Result<(Held, Ty)> {
        let part_type = self.index.checked_part_type(ty, position)?;
        let part = match held {
            Held::Parts(start) => self.tables.parts[(start + position) as usize],
            Held::Known(known) => Held::Known(self.index.known_part(known, position)),
            Held::Memory(pointer) => Held::Memory(self.builder.part(pointer, position)),
            _ => return Err(invalid!("this value of the type {ty} cannot be taken apart here")),
        };
        Ok((part, part_type))
    }

    /// The one value of the IR that a value which is no composite comes to.
    #[inline]
    pub(crate) fn source_of(&mut self, held: Held, ty: Ty) -> Result<Source> {
        match held {
            Held::Leaf(source) => Ok(source),
            Held::Pointer(value, _) => Ok(value.into()),
            _ => self.make_leaf(held, ty),
        }
    }

    fn make_leaf(&mut self, held: Held, ty: Ty) -> Result<Source> {
        match held {
            _ if ty.is_composite() => Err(invalid!("an operand is a {ty}, where a single value is needed")),
            Held::Known(known) => self.known_leaf(known, ty),
            Held::Memory(pointer) => {
                let loaded = self.read_memory(pointer, ty, MemoryOperands::default())?;
                self.source_of(loaded, ty)
            }
            Held::MatrixElement(_) => Err(unsupported!("this use of a pointer into a cooperative matrix")),
            _ => Err(invalid!("a pointer to a local variable cannot be used here")),
        }
    }

    /// A constant that is no composite.
    pub(crate) fn known_leaf(&mut self, id: KnownId, ty: Ty) -> Result<Source> {
        let index = self.index;
        Ok(match index.known(id) {
            Known::Scalar(lane) => self.builder.constant(ty.bits, &[lane]).into(),
            Known::Vector(_) => self.builder.constant(ty.bits, &index.known_lanes(id, ty.lanes)?).into(),
            Known::Undef => {
                let ty = self.value_type(ty)?;
                self.builder.undef(ty).into()
            }
            Known::Zero => {
                ensure!(
                    ty.sort != Sort::Handle || index.op_of(ty.id) == Op::TypeEvent,
                    "the type {ty} has no null"
                );
                let ty = self.value_type(ty)?;
                self.builder.zero(ty).into()
            }
            _ => {
                let flags = self.builder.flags();
                self.builder.set_flags(Flags::NONE);
                let source = self.computed_constant(id, ty)?;
                self.builder.set_flags(flags);
                self.frame.first_step = self.builder.body().value_bound();
                source
            }
        })
    }

    /// A constant that takes instructions.
    #[inline(never)]
    fn computed_constant(&mut self, id: KnownId, ty: Ty) -> Result<Source> {
        let index = self.index;
        self.spend(1)?;
        match index.known(id) {
            Known::Open(_) | Known::Computed { .. } => {
                let constant = self.importer().scalar(id)?;
                Ok(self
                    .builder
                    .body_mut()
                    .add_floating(Operation::Symbolic(constant), ValueType::number(ty.bits, 1))
                    .into())
            }
            Known::SymbolicVector(_) => {
                let lanes = (0..ty.lanes.into())
                    .map(|lane| self.known_leaf(index.known_part(id, lane), Ty { lanes: 1, ..ty }));
                let lanes = lanes.collect::<Result<SmallVec<[Source; 4]>>>()?;
                Ok(self.builder.vector(&lanes))
            }
            Known::Repeat(element) => {
                let (element, matrix) =
                    (self.known_leaf(element, index.part_type(ty, 0)?)?, self.memory_type(ty)?);
                families::matrix_splat(self, matrix, element)
            }
            Known::Sampler(offset) => {
                let (words, sampler) = (index.words_at(offset), self.memory_type(ty)?);
                families::constant_sampler(self, sampler, [words[3], words[4], words[5]])
            }
            Known::Variable(_) | Known::Derived { .. } => {
                let (variable, offset) = self.importer().address(id)?;
                let mut pointer = self.builder.variable(variable);
                if offset != 0 {
                    let byte = self.builder.globals_mut().types_mut().add(TypeKind::Scalar(Scalar::U8));
                    let (space, bits) = (
                        self.builder.globals()[variable].space,
                        self.builder.globals().types().address_bits(),
                    );
                    let (bytes, steps) =
                        (self.builder.cast(pointer, space, byte, 0), self.builder.constant(bits, &[offset]));
                    pointer = self.builder.offset(bytes, steps, 1);
                }
                let wanted = self.value_type(ty)?;
                Ok(self.cast_to(pointer, wanted).into())
            }
            Known::DescriptorSize(descriptor) => {
                let attributes = Attributes::new(Intrinsic::DESCRIPTOR_SIZE)
                    .with(DESCRIPTOR, self.importer().ty(descriptor)?);
                Ok(self.builder.intrinsic(Intrinsic::DESCRIPTOR_SIZE, ty.number(), &[], &attributes).into())
            }
            Known::MatrixLength(matrix) => families::matrix_length(self, index.ty(matrix)?),
            Known::Expression { .. } => self.expression(id, ty, &mut HashMap::new()),
            Known::Converted(offset) => {
                let words = index.words_at(offset);
                let (operand, operand_type) = index.constant(words[4])?;
                let (from, to) = conversion_signs(Op(words[3] as u16), operand_type, ty)?;
                let operand = self.known_leaf(operand, operand_type)?;
                self.convert(operand, from, to, Rounding::Unspecified, false)
            }
            _ => Err(index.not_known(id)),
        }
    }

    /// A part of an expression, each of which is `made` once. The index bounds the depth.
    fn expression(&mut self, id: KnownId, ty: Ty, made: &mut HashMap<KnownId, Source>) -> Result<Source> {
        let Known::Expression { op, .. } = self.index.known(id) else { return self.known_leaf(id, ty) };
        if let Some(&source) = made.get(&id) {
            return Ok(source);
        }
        self.spend(1)?;
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (position, input) in (0..).zip(op.info().inputs()) {
            let operand = self.index.known_part(id, position);
            sources.push(self.expression(operand, Ty { bits: input.bits_or(32), ..ty }, made)?);
        }
        let source = self.builder.alu(op, &sources);
        made.insert(id, source);
        Ok(source)
    }

    /// A pointer or an address as a pointer of type `wanted`.
    pub(super) fn cast_to(&mut self, source: impl Into<Source>, wanted: ValueType) -> Value {
        let source = source.into();
        if self.builder.ty(source) == wanted {
            return source.value;
        }
        let flags = (self.builder.flags() | self.builder.body().flags(source.value)) & Flags::NON_UNIFORM;
        self.builder
            .instruction(
                Instruction::new(Operation::Deref(Deref::Cast(0)), wanted, &[source]).with_flags(flags),
            )
            .value
    }

    /// A value as one of the type that its SPIR-V type has elsewhere. Only a pointer's can differ:
    /// by what it is known to point to, or by a layout that a cast would lose.
    #[inline]
    pub(crate) fn conform(&mut self, source: Source, wanted: ValueType) -> Result<Source> {
        if self.builder.ty(source) == wanted { Ok(source) } else { self.conform_pointer(source, wanted) }
    }

    fn conform_pointer(&mut self, source: Source, wanted: ValueType) -> Result<Source> {
        let (Some((from_space, from)), Some((space, to))) =
            (self.builder.ty(source).pointer(), wanted.pointer())
        else {
            return Err(invalid!("a value does not have the type that is needed here"));
        };
        let types = self.builder.globals().types();
        let is_untyped =
            [from, to].iter().any(|&ty| matches!(types[ty], TypeKind::Void | TypeKind::Pointer { .. }));
        let is_packed = |ty| {
            let column =
                types.element(ty).filter(|_| matches!(types[ty], TypeKind::Matrix { row_major: false, .. }));
            column.is_some_and(|column| types.element_stride(ty) == Some(types.size(column)))
        };
        if from_space != space {
            return Err(unsupported!(
                "passing on a pointer into the {from_space} space as one into the {space} space"
            ));
        }
        if !(is_untyped || is_packed(from) && is_packed(to)) {
            return Err(unsupported!("passing on a pointer to a matrix that has a layout of its own"));
        }
        Ok(self.cast_to(source, wanted).into())
    }

    /// Calls `visit` for each leaf of a small value, in order.
    pub(crate) fn each_leaf(
        &mut self,
        held: Held,
        ty: Ty,
        visit: &mut impl FnMut(&mut Self, Source),
    ) -> Result<()> {
        if !ty.is_composite() {
            let mut source = self.source_of(held, ty)?;
            if !ty.is_number() {
                let wanted = self.value_type(ty)?;
                source = self.conform(source, wanted)?;
            }
            visit(self, source);
            return Ok(());
        }
        self.spend(self.index.part_count(ty).into())?;
        (0..self.index.part_count(ty)).try_for_each(|position| {
            let (part, part_type) = self.part(held, ty, position)?;
            self.each_leaf(part, part_type, visit)
        })
    }

    /// A small value whose leaves `leaf` gives in order, each of the type that it is asked for.
    pub(super) fn of_leaves(
        &mut self,
        ty: Ty,
        leaf: &mut impl FnMut(&mut Self, ValueType) -> Source,
    ) -> Result<Held> {
        if ty.is_composite() {
            return self.gather(ty, |context, _, part| context.of_leaves(part, leaf));
        }
        let wanted = self.value_type(ty)?;
        let source = leaf(self, wanted);
        Ok(self.held_leaf(source, ty))
    }

    #[inline]
    pub(super) fn held_leaf(&self, source: Source, ty: Ty) -> Held {
        if ty.sort == Sort::Pointer {
            Held::Pointer(source.value, Marks::empty())
        } else {
            Held::Leaf(source)
        }
    }

    /// Somewhere to put a value and take it again: a slot for each leaf, or else a temporary.
    pub(super) fn new_place(&mut self, ty: Ty) -> Result<Held> {
        if ty.is_number() {
            return Ok(Held::Slots { first: self.builder.add_slot(ty.number()).index() as u32, lane: None });
        }
        self.importer().check_loadable(ty)?;
        if !self.index.is_small(ty) {
            return self.temporary_for(ty).map(Held::Memory);
        }
        let mut first = None;
        self.add_slots(ty, &mut first)?;
        Ok(Held::Slots { first: first.unwrap_or(0), lane: None })
    }

    fn add_slots(&mut self, ty: Ty, first: &mut Option<u32>) -> Result<()> {
        if ty.is_composite() {
            self.spend(self.index.part_count(ty).into())?;
            return (0..self.index.part_count(ty))
                .try_for_each(|position| self.add_slots(self.index.part_type(ty, position)?, first));
        }
        let leaf = self.value_type(ty)?;
        first.get_or_insert(self.builder.add_slot(leaf).index() as u32);
        Ok(())
    }

    /// Writes to a place of [`Self::new_place`], or to part of one.
    #[inline]
    pub(super) fn put(&mut self, place: Held, held: Held, ty: Ty) -> Result<()> {
        match (place, held) {
            (Held::Slots { first, lane: None }, Held::Leaf(source)) if ty.is_number() => {
                self.builder.write_slot(Slot::from_index(first as usize), source);
                Ok(())
            }
            _ => self.put_other(place, held, ty),
        }
    }

    fn put_other(&mut self, place: Held, held: Held, ty: Ty) -> Result<()> {
        match place {
            Held::Slots { first, lane: Some(lane) } => {
                let (slot, scalar) = (Slot::from_index(first as usize), self.source_of(held, ty)?);
                let old = self.builder.read_slot(slot);
                let new = self.with_lane(old, lane, scalar);
                self.builder.write_slot(slot, new);
                Ok(())
            }
            Held::Slots { mut first, .. } => self.each_leaf(held, ty, &mut |context, source| {
                context.builder.write_slot(Slot::from_index(first as usize), source);
                first += 1;
            }),
            Held::Memory(pointer) => self.write_memory(pointer, held, ty, MemoryOperands::default()),
            _ => Err(invalid!("nothing can be stored through this pointer")),
        }
    }

    /// Reads a place of [`Self::new_place`], or part of one.
    #[inline]
    pub(super) fn take(&mut self, place: Held, ty: Ty) -> Result<Held> {
        match place {
            Held::Slots { first, lane } if ty.is_number() => {
                let source = self.builder.read_slot(Slot::from_index(first as usize));
                Ok(Held::Leaf(lane.map_or(source, |lane| source.lane(lane))))
            }
            Held::Slots { mut first, .. } => self.of_leaves(ty, &mut |context, _| {
                first += 1;
                context.builder.read_slot(Slot::from_index(first as usize - 1))
            }),
            _ => self.in_temporary(place, ty).map(Held::Memory),
        }
    }

    /// The memory qualifiers of member `position` of the struct that `pointer` points to.
    #[inline]
    pub(super) fn member_marks(&self, pointer: Value, position: u32) -> Marks {
        if !self.index.qualifiers.intersects(Marks::ORDERED | Marks::RESTRICT) {
            return Marks::empty();
        }
        let pointee = self.builder.ty(pointer).pointer().map(|pointer| pointer.1);
        let member = pointee.and_then(|ty| self.builder.globals().types().members(ty).get(position as usize));
        member
            .into_iter()
            .flat_map(|member| member.decorations.iter())
            .map(|entry| Marks::of(entry.0))
            .collect()
    }
}
