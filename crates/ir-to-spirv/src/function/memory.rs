//! Loads, stores, copies and atomics.

use nacre_ir::{Access, AddressSpace, AluOp, Intrinsic, Operation, Type, TypeKind, Value, ValueType};
use nacre_ir_opcodes::{Conversion, Rounding};
use nacre_spirv::{Decoration, FPRoundingMode, MemoryAccess, MemoryModel, Op, Version};

use super::Emitter;
use super::pointer::Pointer;
use super::value::{Carrier, Held};
use crate::number::{Class, Shape};
use crate::output::{Id, Words};
use crate::types::Layout;

/// How many loads and stores one copy may become.
const MOST_COPIED_PARTS: usize = 1 << 16;

/// One side of a copy.
#[derive(Clone, Copy)]
struct Place {
    pointer: Pointer,
    space: AddressSpace,
    ty: Type,
    /// Its access, alignment and scope.
    attributes: [u32; 3],
}

impl Emitter<'_, '_> {
    /// The memory operands of an access, from its first three attributes.
    pub(super) fn memory_operands(
        &mut self,
        (space, ty): (AddressSpace, Type),
        attributes: &[u32],
        writes: bool,
    ) -> Words {
        let (access, mut alignment) = (Access::from_attribute(attributes[0]), attributes[1]);
        if space == AddressSpace::Physical && alignment == 0 {
            alignment = self
                .types
                .scalar(ty)
                .map_or(self.types.alignment(ty), |scalar| u32::from(scalar.bits()).div_ceil(8));
        }
        // Under the older model, coherence is told by the decorations, which are kept.
        let is_shared =
            !(space.is_private() || matches!(space, AddressSpace::Input | AddressSpace::PushConstant));
        let has_model = is_shared && self.out.module.header().memory_model == MemoryModel::Vulkan;
        let (scoped, scope_bit) = match writes {
            true => (Access::MAKE_AVAILABLE, MemoryAccess::MakePointerAvailable),
            false => (Access::MAKE_VISIBLE, MemoryAccess::MakePointerVisible),
        };
        let is_scoped = has_model && access.contains(scoped);
        let bits = [
            (access.contains(Access::VOLATILE), MemoryAccess::Volatile),
            (alignment != 0, MemoryAccess::Aligned),
            (access.contains(Access::NONTEMPORAL), MemoryAccess::Nontemporal),
            (is_scoped, scope_bit),
            (is_scoped || has_model && access.contains(Access::NON_PRIVATE), MemoryAccess::NonPrivatePointer),
        ];
        let mask = bits.iter().filter(|(is_set, _)| *is_set).fold(0, |mask, (_, bit)| mask | bit.0);
        let mut words: Words = [mask, alignment].into_iter().filter(|word| *word != 0).collect();
        words.extend(is_scoped.then(|| self.out.word(attributes[2])));
        words
    }

    /// The type in which memory holds what `pointer` points to, which `value` is loaded from or stored to.
    fn stored(&mut self, pointer: Value, value: Value) -> Carrier {
        match self.out.scalar_shape(self.pointee(pointer).1) {
            Some(shape) => self.out.number_carrier(shape),
            None => self.carrier(value),
        }
    }

    pub(super) fn load(&mut self, value: Value) -> Held {
        let pointer = self.body.operand(value, 0);
        let mut operands = self.memory_operands(self.pointee(pointer), self.body.attributes(value), false);
        operands.insert(0, self.handle(pointer));
        let carrier = self.stored(pointer, value);
        carrier.holding(self.out.op(Op::Load, carrier.ty, &operands))
    }

    pub(super) fn store(&mut self, store: Value) {
        let (pointer, value) = (self.body.operand(store, 0), self.body.operand(store, 1));
        let carrier = self.stored(pointer, value);
        let object = self.rounded_for_store(store).unwrap_or_else(|| self.carry(value, carrier));
        let mut operands = self.memory_operands(self.pointee(pointer), self.body.attributes(store), true);
        operands.insert_from_slice(0, &[self.handle(pointer), object]);
        self.out.statement(Op::Store, &operands);
    }

    /// The mode of the conversion that `store` stores, if SPIR-V can say it with a decoration:
    /// that is only on the way of a half float to memory with a layout, and to nowhere else.
    pub(super) fn store_rounding(&self, store: Value) -> Option<FPRoundingMode> {
        let body = self.body;
        if body.operation(store) != Operation::Intrinsic(Intrinsic::STORE) {
            return None;
        }
        let ((space, pointee), value) = (self.pointee(body.operand(store, 0)), body.operand(store, 1));
        let Operation::Alu(op @ (AluOp::F2f16Rtne | AluOp::F2f16Rtz | AluOp::F2f16Ru | AluOp::F2f16Rd)) =
            body.operation(value)
        else {
            return None;
        };
        let fits = matches!(space, AddressSpace::Storage | AddressSpace::Physical | AddressSpace::Output)
            && self.out.scalar_shape(pointee)?.class == Class::Float
            && body.use_count(value) == 1
            && body.ty(body.operand(value, 0)).bits() > 16;
        match Conversion::of(op, 32).filter(|_| fits)?.rounding() {
            Rounding::NearestEven => Some(FPRoundingMode::RTE),
            Rounding::TowardZero => Some(FPRoundingMode::RTZ),
            // Vulkan has no other mode.
            _ => None,
        }
    }

    fn rounded_for_store(&mut self, store: Value) -> Option<Id> {
        let (mode, value) = (self.store_rounding(store)?, self.body.operand(store, 1));
        let wide = self.number(self.body.operands(value)[0]);
        let wide = self.out.id_as(wide, Class::Float);
        let id = self.out.result(Op::FConvert, self.shape(value, Class::Float), &[wide]).id()?;
        self.out.decorate(&[id], Decoration::FPRoundingMode, &[mode.0]);
        Some(id)
    }

    pub(super) fn copy(&mut self, copy: Value) {
        let attributes = self.body.attributes(copy);
        let places = [0, 1].map(|index| {
            let value = self.body.operand(copy, index);
            let (space, ty) = self.pointee(value);
            Place {
                pointer: self.pointer(value),
                space,
                ty,
                attributes: std::array::from_fn(|at| attributes[3 * index + at]),
            }
        });
        self.copy_parts(places, &mut 0);
    }

    /// Copies as much at once as SPIR-V allows. It recurses as deeply as the type nests.
    fn copy_parts(&mut self, places @ [target, source]: [Place; 2], count: &mut usize) {
        let [target_type, source_type] = places.map(|place| self.out.type_in(place.space, place.ty));
        let [target_shape, source_shape] = places.map(|place| self.out.facts[place.ty.index()].logical);
        let is_aggregate = matches!(self.types[source.ty], TypeKind::Array { .. } | TypeKind::Struct(_));
        let converts = target_shape == source_shape && self.out.source.version >= Version::V1_4;
        let at_once = (target_type == source_type || converts)
            && !(is_aggregate && self.out.has_storage_only_parts(source.ty));
        *count += 1;
        if !self.out.within(*count, MOST_COPIED_PARTS, "parts in a copy between layouts") || source_type == 0
        {
            return;
        }
        if !at_once && self.types.value_type(source.ty).is_none() {
            let Some(parts) = self.types.part_count(source.ty) else {
                self.out.unsupported("a copy of something whose size is unknown");
                return;
            };
            for index in 0..parts {
                if *count > MOST_COPIED_PARTS {
                    break;
                }
                let parts = places.map(|place| self.part(place, index));
                self.copy_parts(parts, count);
            }
            return;
        }
        let mut operands = self.memory_operands((source.space, source.ty), &source.attributes, false);
        operands.insert(0, source.pointer.id);
        let mut object = self.out.op(Op::Load, source_type, &operands);
        if target_type != source_type {
            object = match places.map(|place| self.out.scalar_shape(place.ty)) {
                [Some(to), Some(from)] => self.out.id_as(from.holding(object), to.class),
                _ => self.out.op(
                    if is_aggregate { Op::CopyLogical } else { Op::Bitcast },
                    target_type,
                    &[object],
                ),
            };
        }
        let mut operands = self.memory_operands((target.space, target.ty), &target.attributes, true);
        operands.insert_from_slice(0, &[target.pointer.id, object]);
        self.out.statement(Op::Store, &operands);
    }

    fn part(&mut self, whole: Place, index: u32) -> Place {
        let ty = self.types.part(whole.ty, index).unwrap_or(whole.ty);
        let base_type = whole.pointer.ty.untyped.then(|| self.out.type_in(whole.space, whole.ty));
        let (pointee, index) = (self.out.type_in(whole.space, ty), self.out.word(index));
        let pointer = self.access_chain(whole.pointer, base_type, pointee, &[index]);
        self.inherit(pointer.id, nacre_ir::Flags::NONE, &[whole.pointer.id]);
        let [access, _, scope] = whole.attributes;
        Place { pointer, ty, attributes: [access, 0, scope], ..whole }
    }

    pub(super) fn copy_bytes(&mut self, copy: Value) {
        let (body, attributes) = (self.body, self.body.attributes(copy));
        let [target, source] = [0, 1].map(|index| body.operand(copy, index));
        let mut operands = Words::from_slice(&[
            self.handle(target),
            self.handle(source),
            self.integer(body.operand(copy, 2), Class::Uint),
        ]);
        let written = self.memory_operands(self.pointee(target), attributes, true);
        let read = self.memory_operands(self.pointee(source), &attributes[3..], false);
        if written == read || self.out.source.version < Version::V1_4 {
            operands.extend(if written.is_empty() { read } else { written });
        } else {
            operands.extend(
                [written, read]
                    .into_iter()
                    .flat_map(|words| if words.is_empty() { Words::from_slice(&[0]) } else { words }),
            );
        }
        self.out.statement(Op::CopyMemorySized, &operands);
    }

    pub(super) fn abort(&mut self, abort: Value) {
        let pointer = self.body.operand(abort, 0);
        let (space, ty) = self.pointee(pointer);
        let mut operands = self.memory_operands((space, ty), &[0; 3], false);
        operands.insert(0, self.handle(pointer));
        let (stored, laid_out) = (self.out.type_in(space, ty), self.out.ty(ty, Layout::Explicit));
        let message = self.out.op(Op::Load, stored, &operands);
        self.exit(Op::AbortKHR, &[laid_out, message]);
    }

    pub(super) fn atomic(&mut self, value: Value, intrinsic: Intrinsic) -> Held {
        let (operands, attributes) = (self.body.operands(value), self.body.attributes(value));
        let op = match intrinsic {
            Intrinsic::ATOMIC_LOAD => Op::AtomicLoad,
            Intrinsic::ATOMIC_STORE => Op::AtomicStore,
            Intrinsic::ATOMIC_COMPARE_EXCHANGE => Op::AtomicCompareExchange,
            _ => match AluOp::ALL[attributes[2] as usize] {
                AluOp::Imov | AluOp::Fmov => Op::AtomicExchange,
                AluOp::Iadd => Op::AtomicIAdd,
                AluOp::Isub => Op::AtomicISub,
                AluOp::Imin => Op::AtomicSMin,
                AluOp::Umin => Op::AtomicUMin,
                AluOp::Imax => Op::AtomicSMax,
                AluOp::Umax => Op::AtomicUMax,
                AluOp::Iand => Op::AtomicAnd,
                AluOp::Ior => Op::AtomicOr,
                AluOp::Ixor => Op::AtomicXor,
                AluOp::Fadd => Op::AtomicFAddEXT,
                AluOp::Fmin => Op::AtomicFMinEXT,
                AluOp::Fmax => Op::AtomicFMaxEXT,
                other => return self.fail(value, format_args!("an atomic `{other}`")),
            },
        };
        let Some(shape) = self.out.scalar_shape(self.pointee(operands[0].value).1) else {
            return self.fail(value, "an atomic on something that is no number");
        };
        let mut words = Words::from_slice(&[self.handle(operands[0].value)]);
        let constants = if op == Op::AtomicCompareExchange { 3 } else { 2 };
        words.extend(attributes[..constants].iter().map(|word| self.out.word(*word)));
        words.extend(operands[1..].iter().map(|source| self.number_as(source.value, shape.class)));
        if self.body.ty(value) == ValueType::Void {
            self.out.statement(op, &words);
            return Held::Nothing;
        }
        Held::Number(self.out.result(op, shape, &words))
    }

    pub(super) fn array_length(&mut self, value: Value) -> Held {
        let (block, member) = (self.body.operand(value, 0), self.body.attributes(value)[0]);
        let (pointer, shape) = (self.pointer(block), self.shape(value, Class::Uint));
        let shape = if shape.bits == 64 { shape } else { Shape::UINT };
        Held::Number(if pointer.ty.untyped {
            let record = self.pointee_type(block);
            self.out.result(Op::UntypedArrayLengthKHR, shape, &[record, pointer.id, member])
        } else {
            self.out.result(Op::ArrayLength, shape, &[pointer.id, member])
        })
    }
}
