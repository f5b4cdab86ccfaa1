//! Pointers and handles.
//!
//! Vulkan's SPIR-V lets neither through a phi or a variable, and a sampled image not even into
//! another block. So chains of derefs and loads of handles are rebuilt in each block that uses them.

use nacre_ir::{AddressSpace, Deref, Flags, Intrinsic, Operation, Type, TypeKind, Value, ValueType};
use nacre_spirv::{Capability, Decoration, Op, StorageClass};

use super::{Held, Values};
use crate::module::{Layout, Pointer, PointerType};
use crate::number::{Class, Id, Number, Shape, Words};

/// spirv-val wants these on the very pointer that is loaded from.
const CARRIED_BY_CHAINS: [Decoration; 3] =
    [Decoration::WeightTextureQCOM, Decoration::BlockMatchTextureQCOM, Decoration::BlockMatchSamplerQCOM];

impl Values<'_, '_> {
    pub(in crate::function) fn pointee(&self, pointer: Value) -> (AddressSpace, Type) {
        self.body.ty(pointer).pointer().expect("the validator checks that this operand is a pointer")
    }

    /// The SPIR-V type of what a pointer points to.
    pub(in crate::function) fn pointee_type(&mut self, pointer: Value) -> Id {
        let (space, pointee) = self.pointee(pointer);
        self.code.module.type_in(space, pointee)
    }

    /// Whether the value is made where it is used. Such values nest only a few levels deep, apart
    /// from chains of derefs, which are walked in a loop.
    pub(in crate::function) fn is_rebuilt(&self, value: Value) -> bool {
        let body = self.body;
        match body.operation(value) {
            Operation::Deref(Deref::Member(_) | Deref::Element) => true,
            Operation::Deref(Deref::Cast(_)) => {
                self.pointee(value).0 != AddressSpace::Physical
                    && !body.ty(body.operand(value, 0)).is_number()
            }
            Operation::Intrinsic(Intrinsic::LOAD) => {
                matches!(body.ty(value), ValueType::Opaque(_))
                    && self.pointee(body.operand(value, 0)).0 == AddressSpace::Resource
            }
            Operation::Intrinsic(Intrinsic::COMBINE | Intrinsic::IMAGE_OF | Intrinsic::TEXEL_POINTER) => true,
            _ => false,
        }
    }

    pub(in crate::function) fn pointer(&mut self, value: Value) -> Pointer {
        match self.held(value) {
            Held::Pointer(pointer) => pointer,
            _ => {
                let id = self.code.module.unsupported("a number in place of a pointer");
                Pointer { id, ty: PointerType { id, class: StorageClass::Function, untyped: false } }
            }
        }
    }

    /// Marks `id` as non-uniform if `flags` say so, or any of the ids that it was made from is.
    pub(in crate::function) fn inherit(&mut self, id: Id, flags: Flags, made_from: &[Id]) -> Id {
        if flags.contains(Flags::NON_UNIFORM)
            || made_from.iter().any(|operand| self.code.module.is_non_uniform(*operand))
        {
            self.code.module.mark_non_uniform(id);
        }
        id
    }

    /// Skips pairs of combining an image with a sampler and taking it out again.
    pub(in crate::function) fn plain_image(&self, mut value: Value) -> Value {
        while matches!(
            self.body.operation(value),
            Operation::Intrinsic(Intrinsic::COMBINE | Intrinsic::IMAGE_OF)
        ) {
            value = self.body.operand(value, 0);
        }
        value
    }

    /// The image of a handle, which may have a sampler too.
    pub(in crate::function) fn image(&mut self, value: Value) -> Id {
        let origin = self.plain_image(value);
        let id = self.handle(origin);
        let ValueType::Opaque(ty) = self.body.ty(origin) else { return id };
        let flags = self.body.flags(value);
        let TypeKind::SampledImage(image) = self.types[ty] else { return self.inherit(id, flags, &[]) };
        let ty = self.code.module.ty(image, Layout::AsGiven);
        let image = self.code.op(Op::Image, ty, &[id]);
        self.inherit(image, flags, &[id])
    }

    pub(super) fn rebuild(&mut self, value: Value) -> Held {
        let (body, flags) = (self.body, self.body.flags(value));
        let Operation::Intrinsic(intrinsic) = body.operation(value) else {
            return Held::Pointer(self.chain(value));
        };
        let first = body.operand(value, 0);
        match intrinsic {
            Intrinsic::IMAGE_OF => Held::Opaque(self.image(value)),
            Intrinsic::TEXEL_POINTER => {
                let image = self.pointer(first);
                let mut operands = Words::new();
                operands.extend(image.ty.untyped.then(|| self.pointee_type(first)));
                operands.push(image.id);
                operands.extend([1, 2].map(|index| self.integer(body.operand(value, index), Class::Int)));
                let pointee = self.pointee_type(value);
                let (op, ty) = if image.ty.untyped {
                    (
                        Op::UntypedImageTexelPointerEXT,
                        self.code.module.untyped_pointer_type(StorageClass::Image),
                    )
                } else {
                    (Op::ImageTexelPointer, self.code.module.pointer_type(StorageClass::Image, pointee, 0))
                };
                let id = self.code.op(op, ty.id, &operands);
                Held::Pointer(Pointer { id: self.inherit(id, flags, &[image.id]), ty })
            }
            _ => {
                let (op, operands) = match intrinsic {
                    Intrinsic::COMBINE => (
                        Op::SampledImage,
                        Words::from_slice(&[self.image(first), self.handle(body.operand(value, 1))]),
                    ),
                    _ => (Op::Load, Words::from_slice(&[self.handle(first)])),
                };
                let ty = self.carrier(value).ty;
                let id = self.code.op(op, ty, &operands);
                Held::Opaque(self.inherit(id, flags, &operands))
            }
        }
    }

    /// Writes a chain of derefs as one access chain, and another after each cast.
    fn chain(&mut self, last: Value) -> Pointer {
        let body = self.body;
        let mut steps = vec![last];
        let mut root = body.operand(last, 0);
        let is_known = |value| self.rebuilt.contains_key(&(self.code.graph.current(), value));
        // Only a cast can make a chain longer than its type is deep.
        let is_cast = |value| matches!(body.operation(value), Operation::Deref(Deref::Cast(_)));
        while matches!(body.operation(root), Operation::Deref(_))
            && self.is_rebuilt(root)
            && !(is_cast(steps[steps.len() - 1]) && is_known(root))
        {
            steps.push(root);
            root = body.operand(root, 0);
        }
        let mut base = self.pointer(root);
        let (mut base_value, mut reached) = (root, root);
        let (mut indices, mut flags, mut is_recast) = (Words::new(), Flags::NONE, false);
        for &step in steps.iter().rev() {
            match body.operation(step) {
                Operation::Deref(Deref::Member(index)) => {
                    indices.push(self.code.module.member_index(self.pointee(body.operand(step, 0)).1, index))
                }
                Operation::Deref(Deref::Element) => {
                    indices.push(self.integer(body.operand(step, 1), Class::Int));
                    flags |= body.flags(body.operand(step, 1));
                }
                _ if self.pointee_type(step) == self.pointee_type(reached)
                    && self.types[self.pointee(step).1] != TypeKind::Void => {}
                _ => {
                    if !indices.is_empty() {
                        base = self.access(
                            base,
                            base_value,
                            is_recast,
                            reached,
                            &std::mem::take(&mut indices),
                            flags,
                        );
                    }
                    (base_value, is_recast) = (step, true);
                }
            }
            flags |= body.flags(step);
            reached = step;
        }
        if indices.is_empty() && (base.ty.untyped || !is_recast) {
            return Pointer { id: self.inherit(base.id, flags, &[]), ..base };
        }
        let pointer = self.access(base, base_value, is_recast, last, &indices, flags);
        if let Operation::Variable(variable) = body.operation(root) {
            let decorations = &self.code.module.ir.globals()[variable].decorations;
            for decoration in CARRIED_BY_CHAINS.into_iter().filter(|each| decorations.has(*each)) {
                self.code.module.decorate(&[pointer.id], decoration, &[]);
            }
        }
        pointer
    }

    /// The access chain from `base`, which points where `from` does, to `to`.
    fn access(
        &mut self,
        base: Pointer,
        from: Value,
        is_recast: bool,
        to: Value,
        indices: &[Id],
        flags: Flags,
    ) -> Pointer {
        let base_type = (base.ty.untyped || is_recast).then(|| self.pointee_type(from));
        let pointee = self.pointee_type(to);
        let pointer = self.access_chain(base, base_type, pointee, indices);
        self.inherit(pointer.id, flags, &[base.id]);
        pointer
    }

    /// An access chain; an untyped one if it is given the type to see the base as.
    pub(in crate::function) fn access_chain(
        &mut self,
        base: Pointer,
        base_type: Option<Id>,
        pointee: Id,
        indices: &[Id],
    ) -> Pointer {
        let (op, ty) = match base_type {
            Some(_) => (Op::UntypedAccessChainKHR, self.code.module.untyped_pointer_type(base.ty.class)),
            None => (Op::AccessChain, self.code.module.pointer_type(base.ty.class, pointee, 0)),
        };
        let operands: Words = base_type.iter().chain(&[base.id]).chain(indices).copied().collect();
        // Those into a resource may yet be decorated for their one use.
        let is_shared = self.code.module.options.prefers_size
            && !self.profile.has(Capability::ShaderNonUniform)
            && ty.class != StorageClass::UniformConstant;
        let id = if is_shared {
            self.code.shared(op, ty.id, &operands)
        } else {
            self.code.op(op, ty.id, &operands)
        };
        Pointer { id, ty }
    }

    /// The pointer that `value` is, in another type.
    pub(in crate::function) fn retype(&mut self, value: Value, pointer: Pointer, ty: PointerType) -> Pointer {
        let id = if pointer.ty == ty {
            return pointer;
        } else if pointer.ty.class != ty.class {
            self.code.module.unsupported("a pointer into a BufferBlock that is passed, stored or selected")
        } else if ty.class == StorageClass::PhysicalStorageBuffer || pointer.ty.untyped && !ty.untyped {
            self.code.op(Op::Bitcast, ty.id, &[pointer.id])
        } else if ty.untyped {
            let pointee = self.pointee_type(value);
            self.code.op(Op::UntypedAccessChainKHR, ty.id, &[pointee, pointer.id])
        } else {
            self.code.op(Op::AccessChain, ty.id, &[pointer.id])
        };
        Pointer { id: self.inherit(id, Flags::NONE, &[pointer.id]), ty }
    }

    /// The pointer that `value` is, in a type that steps by `stride` bytes.
    pub(in crate::function) fn strided(&mut self, value: Value, stride: u32) -> Pointer {
        let pointer = self.pointer(value);
        let stride = if self.code.module.has_layout(self.pointee(value).0) { stride } else { 0 };
        let ty = if pointer.ty.untyped {
            self.code.module.strided_untyped_pointer_type(pointer.ty.class, stride)
        } else {
            let pointee = self.pointee_type(value);
            self.code.module.pointer_type(pointer.ty.class, pointee, stride)
        };
        self.retype(value, pointer, ty)
    }

    /// The derefs that are written where they stand: steps to neighbours, and casts of addresses.
    pub(in crate::function) fn address_arithmetic(&mut self, value: Value, step: Deref) -> Pointer {
        let source = self.body.operand(value, 0);
        if let Deref::Offset(stride) = step {
            let (base, steps) =
                (self.strided(source, stride), self.integer(self.body.operand(value, 1), Class::Int));
            let id = if base.ty.untyped {
                let pointee = self.pointee_type(source);
                self.code.op(Op::UntypedPtrAccessChainKHR, base.ty.id, &[pointee, base.id, steps])
            } else {
                self.code.op(Op::PtrAccessChain, base.ty.id, &[base.id, steps])
            };
            return Pointer { id: self.inherit(id, Flags::NONE, &[base.id]), ty: base.ty };
        }
        let (space, pointee) = self.pointee(value);
        let ty = self.code.module.value_pointer_type(space, pointee);
        if space != AddressSpace::Physical {
            return Pointer {
                id: self.code.module.unsupported(format_args!("an address in the space `{space}`")),
                ty,
            };
        }
        if !self.body.ty(source).is_number() {
            let pointer = self.pointer(source);
            return self.retype(source, pointer, ty);
        }
        let address = self.number(source);
        let id = if self.profile.computes(Class::Uint, 64) {
            let address = self.code.id_as(address, Class::Uint);
            self.code.op(Op::ConvertUToPtr, ty.id, &[address])
        } else {
            let halves = self.code.id_as(address, Class::Pair);
            self.code.op(Op::Bitcast, ty.id, &[halves])
        };
        Pointer { id, ty }
    }

    pub(in crate::function) fn address_of(&mut self, value: Value) -> Number {
        let pointer = self.pointer(value);
        if pointer.ty.class != StorageClass::PhysicalStorageBuffer {
            self.code.module.unsupported("the address of a logical pointer");
        }
        let shape = Shape::new(Class::Uint, 64, 1);
        if self.profile.computes(Class::Uint, 64) {
            self.code.result(Op::ConvertPtrToU, shape, &[pointer.id])
        } else {
            self.code.result(Op::Bitcast, shape.with_class(Class::Pair), &[pointer.id])
        }
    }
}
