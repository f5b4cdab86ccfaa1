//! Derefs, loads, stores, copies and atomics.

use nacre_ir::attribute::Attributes;
use nacre_ir::{
    AddressSpace, AluOp, Deref, FloatMode, Instruction, Operation, Robustness, Texture, TextureKind,
    TextureOperand, TextureOptions, Type, TypeKind, ValueType,
};

use crate::datum::{Datum, mask, sign_extend};
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::{Machine, parts};
use crate::memory::{Backing, Origin, Pointer};
use crate::{Resource, alu};

/// What an atomic does with the old value.
#[derive(Clone, Copy)]
pub(crate) enum Update<'a> {
    Keep,
    Combine(AluOp, &'a Datum),
    CompareExchange { value: &'a Datum, expected: &'a Datum },
}

impl Update<'_> {
    /// The value to store, if any.
    pub(crate) fn apply(self, old: &Datum, bits: u8, mode: FloatMode) -> Option<Datum> {
        match self {
            Self::Keep => None,
            Self::Combine(AluOp::Imov, value) => Some(*value),
            Self::Combine(op, value) => Some(alu::apply(op, bits, &[*old, *value], old.count, mode)),
            Self::CompareExchange { value, expected } => {
                let new = if old.lanes() == expected.lanes() { value } else { old };
                Some(new.tainted(old.is_undefined() || expected.is_undefined()))
            }
        }
    }
}

impl Machine<'_> {
    pub(crate) fn deref(&mut self, step: Deref, operands: &[Datum], types: &[ValueType]) -> Result<Datum> {
        let mut pointer = Pointer::from(&operands[0]);
        let index = operands.get(1).map_or(0, |index| sign_extend(index.first(), types[1].bits()) as u64);
        pointer = match (step, types[0].pointer()) {
            (_, None) => Pointer::at(operands[0].first()),
            (Deref::Member(member), Some((_, whole))) => {
                pointer.plus(self.types.member_offset(whole, member).unwrap_or(0))
            }
            (Deref::Element, Some((space, whole))) => self.element(pointer, space, whole, index),
            (Deref::Offset(stride), _) => pointer.plus(index.wrapping_mul(stride.into())),
            (Deref::Cast(_), _) => pointer,
            _ => fail!(Unsupported, "this kind of deref"),
        };
        pointer.address &= mask(self.memory.address_bits);
        Ok(Datum::from(pointer).tainted(operands.iter().any(Datum::is_undefined)))
    }

    fn element(&mut self, pointer: Pointer, space: AddressSpace, whole: Type, index: u64) -> Pointer {
        // C lets an index leave its array, as long as the address stays in the same object.
        let count = self.types.part_count(whole).map_or(u64::from(u32::MAX), u64::from);
        let of_descriptors = matches!(pointer.origin, Origin::Region(region)
            if matches!(self.memory.regions[region].backing, Backing::Descriptors(..)));
        let is_robust = self.settings.target.robustness(space) != Robustness::Unchecked && !of_descriptors;
        if index >= count && !self.types.is_physical() && space != AddressSpace::Physical && !is_robust {
            return Pointer { origin: Origin::BadIndex, ..pointer };
        }
        if let Origin::Region(region) = pointer.origin
            && let Backing::Descriptors(set, binding) = self.memory.regions[region].backing
            && space != AddressSpace::Resource
        {
            let buffer = self.buffer((set, binding, index as u32));
            return self.memory.start(buffer);
        }
        pointer.plus(index.wrapping_mul(self.types.element_stride(whole).unwrap_or(0)))
    }

    /// A pointer that is about to be followed.
    pub(crate) fn follow(&mut self, pointer: &Datum) -> Pointer {
        self.outcome.acted_on_undefined |= pointer.is_undefined();
        pointer.into()
    }

    /// The pointer that an instruction takes as its `operand`, about to be accessed.
    pub(crate) fn accessed(&mut self, step: &Step<'_>, operand: usize) -> Pointer {
        let pointer = self.follow(&step.operands[operand]);
        step.types[operand].pointer().map_or(pointer, |(space, _)| self.checked(space, pointer))
    }

    /// The size of a lane of `ty`, and the distance to the next.
    fn lane_layout(&self, ty: Type) -> (u64, Option<u64>) {
        (self.types.size(self.types.element(ty).unwrap_or(ty)), self.types.element_stride(ty))
    }

    /// Reads a value whose lanes have `size` bytes, and are `stride` apart or else packed.
    pub(crate) fn load_lanes(
        &mut self,
        who: usize,
        pointer: Pointer,
        ty: ValueType,
        size: u64,
        stride: Option<u64>,
    ) -> Result<Datum> {
        if let Origin::Checked(bounds) = pointer.origin {
            return self.load_within(bounds, who, pointer, ty, (size, stride.unwrap_or(size)));
        }
        let mut datum = Datum::zero(ty.lanes().max(1));
        for lane in 0..usize::from(datum.count) {
            let (bits, undefined) =
                self.memory.read(who, pointer.plus(lane as u64 * stride.unwrap_or(size)), size)?;
            datum.lanes[lane] = if ty.bits() == 1 { u64::from(bits != 0) } else { bits };
            datum.undefined |= u16::from(undefined) << lane;
        }
        Ok(datum.fit(ty))
    }

    pub(crate) fn store_lanes(
        &mut self,
        who: usize,
        pointer: Pointer,
        datum: &Datum,
        size: u64,
        stride: Option<u64>,
    ) -> Result {
        if let Origin::Checked(bounds) = pointer.origin {
            return self.store_within(bounds, who, pointer, datum, (size, stride.unwrap_or(size)));
        }
        // A helper invocation has no effect on the world, but may read its outputs back.
        let is_own = |space: AddressSpace| space.is_private() || space == AddressSpace::Output;
        if self.invocations[who].is_helper()
            && !is_own(self.memory.regions[self.memory.find(pointer)?.0].space)
        {
            return Ok(());
        }
        if self.settings.strict {
            self.check_store(who, pointer, datum)?;
        }
        for (lane, &bits) in datum.lanes().iter().enumerate() {
            let place = pointer.plus(lane as u64 * stride.unwrap_or(size));
            self.memory.write(who, place, size, (bits, datum.is_lane_undefined(lane)))?;
        }
        Ok(())
    }

    pub(crate) fn load(&mut self, who: usize, pointer: Pointer, ty: Type) -> Result<Datum> {
        let Some(value_type) = self.types.value_type(ty) else { fail!(Unsupported, "reading this type") };
        let (size, stride) = self.lane_layout(ty);
        if let ValueType::Opaque(_) = value_type {
            let (region, offset) = self.memory.find(pointer)?;
            let resource = match self.memory.regions[region].backing {
                Backing::Descriptors(set, binding) => {
                    Some(Resource::Bound { set, binding, element: (offset / size) as u32 })
                }
                Backing::Heap { of_samplers: true } => Some(Resource::InSamplerHeap(offset as u32)),
                Backing::Heap { of_samplers: false } => Some(Resource::InResourceHeap(offset as u32)),
                _ => None,
            };
            if let Some(resource) = resource {
                let handle = self.handle(resource);
                let combined = matches!(self.types[ty], TypeKind::SampledImage(_));
                return Ok(Datum::scalar(if combined { handle << 32 | handle } else { handle }));
            }
        }
        self.load_lanes(who, pointer.wrapped(), value_type, size, stride)
    }

    pub(crate) fn store(&mut self, who: usize, pointer: Pointer, ty: Type, datum: &Datum) -> Result {
        let (size, stride) = self.lane_layout(ty);
        // A pointer's origin is not stored.
        let count = self.types.part_count(ty).unwrap_or(1) as u8;
        self.store_lanes(who, pointer.wrapped(), &Datum { count, ..*datum }, size, stride)
    }

    /// Copies part by part, so padding is left alone. It recurses no deeper than a valid type.
    pub(crate) fn copy(&mut self, who: usize, target: (Pointer, Type), source: (Pointer, Type)) -> Result {
        self.spend(1)?;
        if self.types.value_type(source.1).is_some() || self.types.part_count(source.1).is_none() {
            let datum = self.load(who, source.0, source.1)?;
            return self.store(who, target.0, target.1, &datum);
        }
        for (to, from) in parts(self.types, target.1).zip(parts(self.types, source.1)) {
            self.copy(who, (target.0.plus(to.0), to.1), (source.0.plus(from.0), from.1))?;
        }
        Ok(())
    }

    /// Fails if a buffer was not supplied, unless its descriptor may be null.
    pub(crate) fn require(&mut self, who: usize, buffer: Pointer) -> Result {
        if !self.settings.target.null_descriptors {
            self.memory.bytes(who, buffer, 0)?;
        }
        Ok(())
    }

    pub(crate) fn array_length(&mut self, who: usize, block: Pointer, ty: Type, member: u32) -> Result<u64> {
        let (region, offset) = self.memory.find(block)?;
        self.require(who, block)?;
        let start = offset.saturating_add(self.types.member_offset(ty, member).unwrap_or(0));
        let stride = self.types.part(ty, member).and_then(|array| self.types.element_stride(array));
        Ok(self.memory.regions[region]
            .size
            .saturating_sub(start)
            .checked_div(stride.unwrap_or(0))
            .unwrap_or(0))
    }

    /// What an atomic that found `old` gives. A device need not run a helper's at all.
    pub(crate) fn atomic_result(&self, who: usize, old: Datum) -> Datum {
        old.tainted(self.settings.strict && self.invocations[who].is_helper())
    }

    /// Gives the old value.
    pub(crate) fn atomic(&mut self, step: &Step<'_>, pointer: Pointer, update: Update<'_>) -> Result<Datum> {
        let (who, ty, mode) = (step.who, step.pointee(0), step.code.mode);
        let value_type = self.types.value_type(ty).unwrap_or(ValueType::WORD);
        if pointer.origin != Origin::Texel {
            let old = self.load(who, pointer, ty)?;
            if let Some(new) = update.apply(&old, value_type.bits(), mode) {
                self.store(who, pointer, ty, &new)?;
            }
            let is_lost =
                !matches!(update, Update::Keep) && pointer.wrapped().is_outside(self.types.size(ty));
            return Ok(self.atomic_result(who, old).tainted(is_lost));
        }
        let Some(&([image, coordinate, sample], types)) = self.texels.get(pointer.address as usize) else {
            fail!(OutOfBounds, "the pointer is to no texel");
        };
        self.texel_atomic(
            step,
            ([image, coordinate, sample], types),
            value_type,
            &Attributes::texture(),
            update,
        )
    }

    /// An atomic on a texel, as a read and a write with these `attributes`.
    pub(crate) fn texel_atomic(
        &mut self,
        step: &Step<'_>,
        ([image, coordinate, sample], types): ([Datum; 3], [ValueType; 3]),
        value_type: ValueType,
        attributes: &[u32],
        update: Update<'_>,
    ) -> Result<Datum> {
        let (who, mode) = (step.who, step.code.mode);
        let mut access = |kind, result: ValueType, operands: &[Datum]| {
            let roles = [
                TextureOperand::Image,
                TextureOperand::Coordinate,
                TextureOperand::Sample,
                TextureOperand::Texel,
            ];
            let texture = Texture::new(kind, TextureOptions::NONE, roles.into_iter().take(operands.len()));
            let instruction =
                Instruction::new(Operation::Texture(texture), result, &[]).with_attributes(attributes);
            let types = &[types[0], types[1], types[2], value_type][..operands.len()];
            self.evaluate(&Step { instruction, operands, types, ..*step })
        };
        let old = access(TextureKind::Read, value_type, &[image, coordinate, sample])?;
        if let Some(new) = update.apply(&old, value_type.bits(), mode) {
            access(TextureKind::Write, ValueType::Void, &[image, coordinate, sample, new])?;
        }
        Ok(self.atomic_result(who, old))
    }
}
