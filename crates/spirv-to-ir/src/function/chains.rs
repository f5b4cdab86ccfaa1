//! Access chains, and the other instructions that take or give pointers.

use nacre_ir::attribute::{Attributes, MEMBER, STRIDE};
use nacre_ir::{AddressSpace, Build, Intrinsic, Source, Value, ValueType};
use nacre_spirv::{Op, StorageClass};

use crate::context::{Context, Held, mismatch};
use crate::error::Result;
use crate::index::Marks;
use crate::ty::{Sort, Ty};

impl Context<'_> {
    #[inline]
    pub(super) fn access_chain(&mut self, op: Op, result: Ty, words: &[u32]) -> Result<Held> {
        let is_untyped = op.0 >= Op::UntypedAccessChainKHR.0;
        let has_element = matches!(
            op,
            Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::UntypedPtrAccessChainKHR
                | Op::UntypedInBoundsPtrAccessChainKHR
        );
        let base = words[3 + usize::from(is_untyped)];
        let mut path = &words[4 + usize::from(is_untyped)..];
        let (mut held, base_type) = self.operand(base)?;
        if base_type.sort != Sort::Pointer {
            return Err(mismatch(base, base_type, &"a pointer"));
        }
        let mut ty = match self.index.pointee(base_type) {
            _ if is_untyped => self.ty(words[3])?,
            Some(pointee) => pointee,
            None => return Err(mismatch(base, base_type, &"a typed pointer")),
        };
        let element = has_element.then(|| path.split_off_first().copied()).flatten();
        if let Held::Slots { first, lane } = held {
            ensure!(!is_untyped, "a pointer to a local variable cannot be used here");
            held = self.chain_into_slots(first, lane, &mut ty, path)?;
        } else {
            let pointer = self.pointer_of(base, held, base_type)?;
            let mut value = if is_untyped { self.view_as(pointer.value, ty)? } else { pointer.value };
            if let Some(element) = element.filter(|&id| self.index.integer_if_constant(id) != Some(0)) {
                let steps = self.scalar_integer(element)?.source;
                let stride = self.importer().pointer_stride(base_type, ty)?;
                value = self.builder.offset(value, steps, stride);
            }
            held = self.chain_into_memory(value, pointer.marks, &mut ty, path)?;
            if path.is_empty() {
                self.pass_on_non_uniform(held);
            }
        }
        ensure!(result.sort == Sort::Pointer, "an access chain gives a pointer, not {result}");
        ensure!(
            self.index.storage_class(result) == self.index.storage_class(base_type)
                || self.index.before_legalization && matches!(held, Held::Pointer(..)),
            "an access chain cannot change the storage class"
        );
        match self.index.pointee(result) {
            Some(declared) if !self.index.same_type(declared, ty) => {
                Err(invalid!("the chain leads to {ty}, but its result points to {declared}"))
            }
            None if !matches!(held, Held::Pointer(..)) => {
                Err(unsupported!("an untyped pointer to this place"))
            }
            _ => Ok(held),
        }
    }

    #[inline]
    fn chain_into_slots(
        &mut self,
        mut first: u32,
        mut lane: Option<u8>,
        ty: &mut Ty,
        path: &[u32],
    ) -> Result<Held> {
        let index = self.index;
        for &id in path {
            let position = index
                .integer_if_constant(id)
                .ok_or_else(|| invalid!("the index %{id} is defined too late"))?;
            let position = u32::try_from(position).unwrap_or(u32::MAX);
            let part = index.part_type(*ty, position)?;
            // Using an element that is out of range is undefined, so any element will do.
            let position = position.min(index.part_count(*ty) - 1);
            match ty.sort {
                Sort::Struct => {
                    let earlier = &index.words_of(ty.id)[2..][..position as usize];
                    first += earlier
                        .iter()
                        .map(|&id| index.facts(index.definitions[id as usize].ty).leaves)
                        .sum::<u32>();
                }
                Sort::Array | Sort::Matrix => first += position * index.facts(part).leaves,
                _ => lane = Some(position as u8),
            }
            *ty = part;
        }
        Ok(Held::Slots { first, lane })
    }

    #[inline]
    fn chain_into_memory(
        &mut self,
        mut value: Value,
        mut marks: Marks,
        ty: &mut Ty,
        path: &[u32],
    ) -> Result<Held> {
        for (step, &id) in path.iter().enumerate() {
            if ty.sort == Sort::Struct {
                let position = self
                    .index
                    .integer_if_constant(id)
                    .ok_or_else(|| invalid!("a member's index must be a constant, and %{id} is none"))?;
                let position = u32::try_from(position).unwrap_or(u32::MAX);
                *ty = self.index.part_type(*ty, position)?;
                marks |= self.member_marks(value, position);
                value = self.builder.member(value, position);
                continue;
            }
            let (whole, position) = (*ty, self.scalar_integer(id)?.source);
            *ty = self.index.part_type(whole, 0)?;
            if whole.sort == Sort::CooperativeMatrix {
                ensure!(step + 1 == path.len(), "the type {ty} has no parts to index");
                self.tables.parts.extend([Held::Pointer(value, marks), Held::Leaf(position)]);
                return Ok(Held::MatrixElement(self.tables.parts.len() as u32 - 2));
            }
            value = self.builder.element(value, position);
        }
        Ok(Held::Pointer(value, marks))
    }

    fn has_addresses(&self, pointer: ValueType) -> bool {
        pointer.pointer().is_some_and(|(space, _)| {
            space == AddressSpace::Physical || self.builder.globals().types().is_physical()
        })
    }

    /// The address of a physical pointer, with the module's address size.
    pub(crate) fn address_of(&mut self, pointer: Value) -> Result<Source> {
        ensure!(self.has_addresses(self.builder.ty(pointer)), "a logical pointer has no address");
        let ty = ValueType::number(self.builder.globals().types().address_bits(), 1);
        Ok(self.builder.intrinsic(Intrinsic::ADDRESS_OF, ty, &[pointer.into()], &[]).into())
    }

    /// `OpBitcast`, and the conversions from and to pointers.
    pub(super) fn reinterpret(&mut self, op: Op, ty: Ty, id: u32) -> Result<Held> {
        let (held, from) = self.operand(id)?;
        let address_bits = self.builder.globals().types().address_bits();
        let is_bitcast = op == Op::Bitcast;
        let is_address = |ty: Ty| ty.sort == Sort::Integer && (is_bitcast || ty.lanes == 1);
        match (from.sort == Sort::Pointer, ty.sort == Sort::Pointer, op) {
            (false, false, Op::Bitcast) if from.is_number() && ty.is_number() => {
                let source = self.source_of(held, from)?;
                let result = self.bitcast(source, ty.bits)?;
                self.hold(result, ty)
            }
            (true, false, Op::Bitcast | Op::ConvertPtrToU) if is_address(ty) => {
                let pointer = self.pointer_of(id, held, from)?;
                let address = self.address_of(pointer.value)?;
                let result = if is_bitcast {
                    self.bitcast(address, ty.bits)?
                } else {
                    self.resize(address, ty.bits, false)
                };
                self.hold(result, ty)
            }
            (false, true, Op::Bitcast | Op::ConvertUToPtr) if is_address(from) => {
                let (source, wanted) = (self.source_of(held, from)?, self.value_type(ty)?);
                let address = if is_bitcast {
                    self.bitcast(source, address_bits)?
                } else {
                    self.resize(source, address_bits, false)
                };
                ensure!(
                    self.builder.ty(address).lanes() == 1,
                    "a {from} does not have the size of an address"
                );
                ensure!(self.has_addresses(wanted), "a logical pointer has no address");
                Ok(Held::Pointer(self.cast_to(address, wanted), Marks::empty()))
            }
            (true, true, Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr) => {
                let classes = [self.index.storage_class(from), self.index.storage_class(ty)];
                let (pointer, mut wanted) = (self.pointer_of(id, held, from)?, self.value_type(ty)?);
                if classes[0] != classes[1] {
                    let fits = !is_bitcast
                        && classes[usize::from(op == Op::PtrCastToGeneric)] == StorageClass::Generic;
                    ensure!(fits, "this cannot turn a {} pointer into a {} one", classes[0], classes[1]);
                } else if let (ValueType::Pointer { space, .. }, Some((actual, _))) =
                    (&mut wanted, self.builder.ty(pointer.value).pointer())
                {
                    *space = actual;
                }
                Ok(Held::Pointer(self.cast_to(pointer.value, wanted), pointer.marks))
            }
            _ => Err(invalid!("this cannot turn a {from} into a {ty}")),
        }
    }

    pub(super) fn compare_pointers(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        let (left, right) = (self.pointer(words[3])?, self.pointer(words[4])?);
        let (declared, wanted) = (self.index.definition(words[3])?.ty, self.builder.ty(left.value));
        let same_class = self.index.storage_class(declared)
            == self.index.storage_class(self.index.definition(words[4])?.ty);
        ensure!(same_class, "the pointers have different storage classes");
        let operands = [left.value.into(), self.cast_to(right.value, wanted).into()];
        if op == Op::PtrDiff {
            ensure!(ty.sort == Sort::Integer && ty.lanes == 1, "a difference cannot have the type {ty}");
            let stride = match left.pointee {
                Some(pointee) => self.importer().pointer_stride(declared, pointee)?,
                None => self.index.facts(declared).stride.max(1),
            };
            let attributes = Attributes::new(Intrinsic::POINTER_DIFFERENCE).with(STRIDE, stride);
            return Ok(self
                .builder
                .intrinsic(Intrinsic::POINTER_DIFFERENCE, ty.number(), &operands, &attributes)
                .into());
        }
        let equal = self.builder.intrinsic(Intrinsic::POINTER_EQUAL, ValueType::BOOL, &operands, &[]);
        Ok(if op == Op::PtrEqual { equal.into() } else { self.builder.inot(equal) })
    }

    pub(super) fn array_length(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        let is_untyped = op == Op::UntypedArrayLengthKHR;
        let (pointer, member) =
            (self.pointer(words[3 + usize::from(is_untyped)])?, words[4 + usize::from(is_untyped)]);
        let record = if is_untyped { Some(self.ty(words[3])?) } else { pointer.pointee };
        let record = record
            .filter(|record| record.sort == Sort::Struct)
            .ok_or_else(|| invalid!("the operand must point to a struct"))?;
        ensure!(
            self.index.part_type(record, member)?.sort == Sort::RuntimeArray,
            "member {member} is no run-time array"
        );
        ensure!(ty.sort == Sort::Integer && ty.lanes == 1, "a length cannot have the type {ty}");
        let block = self.view_as(pointer.value, record)?;
        let attributes = Attributes::new(Intrinsic::ARRAY_LENGTH).with(MEMBER, member);
        Ok(self.builder.intrinsic(Intrinsic::ARRAY_LENGTH, ty.number(), &[block.into()], &attributes).into())
    }

    pub(super) fn buffer_pointer(&mut self, ty: Ty, words: &[u32]) -> Result<()> {
        ensure!(ty.sort == Sort::Pointer, "a buffer's pointer cannot have the type {ty}");
        let (descriptor, wanted) = (self.pointer(words[3])?.value, self.value_type(ty)?);
        let pointer = self.builder.intrinsic(Intrinsic::BUFFER_POINTER, wanted, &[descriptor.into()], &[]);
        let marks = self.index.definitions[words[2] as usize].marks & Marks::PROMISES;
        self.bind(words[2], ty, Held::Pointer(pointer, marks));
        Ok(())
    }

    pub(super) fn size_of(&mut self, ty: Ty, id: u32) -> Result<Source> {
        ensure!(ty.sort == Sort::Integer, "a size cannot have the type {ty}");
        let pointee = self
            .pointer(id)?
            .pointee
            .ok_or_else(|| invalid!("an untyped pointer points to nothing that has a size"))?;
        if self.index.facts(pointee).is_symbolic {
            return Err(unsupported!("the size of the {pointee}, which depends on specialization constants"));
        }
        let content = self.importer().sized_type(pointee)?;
        let size = self.builder.globals().types().size(content);
        Ok(self.builder.constant(ty.bits, &[size]).into())
    }
}
