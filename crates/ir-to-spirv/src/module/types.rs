//! Types in memory, and the types of pointers to them.

use nacre_ir::{AddressSpace, Decorations, Extent, Image, Length, Scalar, Struct, Type, TypeKind};
use nacre_spirv::{Capability, Category, Decoration, Op, StorageClass, Version};

use super::ModuleWriter;
use crate::number::{Class, Id, Shape, Words};

/// SPIR-V's limit on the nesting of structs, which also bounds the recursion here.
const DEEPEST: usize = 255;

/// Which of a type's decorations its storage class wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Layout {
    /// None of layout or interface.
    Stripped,
    AsGiven,
    /// Every offset and stride, natural ones too.
    Explicit,
}

fn is_laid_out(space: AddressSpace) -> bool {
    use AddressSpace::*;
    matches!(space, Uniform | Storage | PushConstant | Physical | ShaderRecord)
}

/// The SPIR-V type of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PointerType {
    pub(crate) id: Id,
    pub(crate) class: StorageClass,
    pub(crate) untyped: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub(crate) id: Id,
    pub(crate) ty: PointerType,
}

impl ModuleWriter<'_> {
    /// Whether `OpCopyLogical` converts between the two.
    pub(crate) fn match_logically(&self, first: Type, second: Type) -> bool {
        self.profile.version() >= Version::V1_4 && self.facts[first].logical == self.facts[second].logical
    }

    pub(crate) fn scalar_shape(&self, ty: Type) -> Option<Shape> {
        let types = self.ir.globals().types();
        let (scalar, value) = (types.scalar(ty)?, types.value_type(ty)?);
        Some(Shape::new(Class::of(scalar), scalar.bits(), value.lanes()))
    }

    /// Whether `ty` holds numbers that may be stored but not computed with, so cannot be loaded whole.
    pub(crate) fn has_storage_only_parts(&self, ty: Type) -> bool {
        let mut kinds = [(Class::Uint, 8), (Class::Uint, 16), (Class::Float, 16)].into_iter().enumerate();
        kinds.any(|(bit, (class, bits))| {
            self.facts[ty].narrow >> bit & 1 != 0 && !self.profile.computes(class, bits)
        })
    }

    /// The type as memory in `space` holds it.
    pub(crate) fn type_in(&mut self, space: AddressSpace, ty: Type) -> Id {
        let is_local = space.is_private() || space == AddressSpace::Constant;
        // Before 1.4 nothing copies between layouts in one step, and local variables may have one.
        let strips = self.profile.version() >= Version::V1_4 || self.facts[ty].is_interface;
        let layout = match space {
            _ if is_laid_out(space) => Layout::Explicit,
            _ if is_local && strips => Layout::Stripped,
            _ => Layout::AsGiven,
        };
        self.ty(ty, layout)
    }

    pub(crate) fn ty(&mut self, ty: Type, layout: Layout) -> Id {
        let facts = self.facts[ty];
        let layout = match layout {
            Layout::Stripped if facts.has_layout || facts.is_interface => layout,
            Layout::Explicit if facts.lacks_layout => layout,
            _ => Layout::AsGiven,
        };
        if let Some(&known) = self.types.get(&(ty, layout)) {
            return known;
        }
        if !self.within(self.ir.globals().types().depth(ty) as usize, DEEPEST, "levels in a type") {
            return 0;
        }
        let id = self.declare_type(ty, layout);
        self.types.insert((ty, layout), id);
        id
    }

    fn declare_type(&mut self, ty: Type, layout: Layout) -> Id {
        if let Some(shape) = self.scalar_shape(ty) {
            return self.number_type(shape);
        }
        match &self.ir.globals().types()[ty] {
            // What an address points to, until a cast says.
            TypeKind::Void => self.number_type(Shape::UINT),
            TypeKind::Matrix { column, columns, .. } => {
                let column = self.ty(*column, layout);
                self.intern_type(Op::TypeMatrix, &[column, (*columns).into()])
            }
            kind if let Some((element, length, stride)) = kind.as_array() => {
                self.array_type(ty, element, length, stride, layout)
            }
            TypeKind::Struct(record) => self.struct_type(ty, record, layout),
            TypeKind::Pointer { space, pointee } => self.value_pointer_type(*space, *pointee).id,
            TypeKind::SampledImage(image) => {
                let image = self.ty(*image, layout);
                self.intern_type(Op::TypeSampledImage, &[image])
            }
            other => self.opaque_type(other),
        }
    }

    fn opaque_type(&mut self, kind: &TypeKind) -> Id {
        let scalar_type =
            |out: &mut Self, scalar: Scalar| out.number_type(Shape::new(Class::of(scalar), scalar.bits(), 1));
        match *kind {
            TypeKind::Image(Image {
                texel: Some(texel),
                dimension,
                depth,
                arrayed,
                multisampled,
                sampled,
                format,
                ..
            }) => {
                let (depth, sampled) =
                    (depth.map_or(2, u32::from), sampled.map_or(0, |sampled| 2 - u32::from(sampled)));
                let texel = scalar_type(self, texel);
                let operands =
                    [texel, dimension.0, depth, arrayed.into(), multisampled.into(), sampled, format.0];
                self.intern_type(Op::TypeImage, &operands)
            }
            TypeKind::Sampler => self.intern_type(Op::TypeSampler, &[]),
            TypeKind::AccelerationStructure => self.intern_type(Op::TypeAccelerationStructureKHR, &[]),
            TypeKind::RayQuery => self.intern_type(Op::TypeRayQueryKHR, &[]),
            TypeKind::HitObject => self.intern_type(Op::TypeHitObjectEXT, &[]),
            TypeKind::Buffer(space) => self.intern_type(Op::TypeBufferEXT, &[space.storage_class().0]),
            _ if let Some((element, shape)) = kind.as_cooperative_matrix() => {
                let element = scalar_type(self, element);
                let [scope, rows, columns, usage] = shape.map(|it| self.length(it).unwrap_or(0));
                self.intern_type(Op::TypeCooperativeMatrixKHR, &[element, scope, rows, columns, usage])
            }
            _ => self.unsupported("a type that only kernels have"),
        }
    }

    fn array_type(&mut self, ty: Type, element: Type, length: Length, stride: Extent, layout: Layout) -> Id {
        let natural = self.ir.globals().types().element_stride(ty).unwrap_or(0) as u32;
        let stride = match (layout, stride) {
            (Layout::Stripped, _) => [0; 2],
            (_, Extent::Bytes(bytes)) => [bytes, 0],
            (_, Extent::Symbolic(constant)) => [0, self.symbolic(constant)],
            (Layout::Explicit, _) if !self.facts[element].is_block => [natural, 0],
            _ => [0; 2],
        };
        let mut operands = Words::from_slice(&[self.ty(element, layout)]);
        operands.extend(self.length(length));
        let op = if length != Length::RunTime { Op::TypeArray } else { Op::TypeRuntimeArray };
        let (id, is_new) = self.intern_variant(op, None, &operands, stride);
        match stride {
            [bytes @ (1..), _] if is_new => self.decorate(&[id], Decoration::ArrayStride, &[bytes]),
            [_, size @ (1..)] if is_new => {
                self.sections
                    .annotations
                    .instruction(Op::DecorateId, &[id, Decoration::ArrayStrideIdEXT.0, size]);
            }
            _ => {}
        }
        id
    }

    fn struct_type(&mut self, ty: Type, record: &Struct, layout: Layout) -> Id {
        let types = self.ir.globals().types();
        let positions: Vec<Option<u32>> =
            (0..record.members.len() as u32).map(|index| self.members.position(ty, index)).collect();
        let kept = record.members.iter().zip(&positions).filter(|(_, position)| position.is_some());
        let members: Vec<Id> = kept.map(|(member, _)| self.ty(member.ty, layout)).collect();
        // An id that decorates a struct has to be defined before it.
        let symbolic: Vec<Option<Id>> = (record.members.iter())
            .map(|member| {
                if let Extent::Symbolic(offset) = member.offset { Some(self.symbolic(offset)) } else { None }
            })
            .collect();
        let id = self.declare(Op::TypeStruct, None, &members);
        self.name(&[id], record.name.as_deref());
        if layout != Layout::Stripped {
            self.decorate_all(&[id], &record.decorations);
        }
        for (((index, member), natural), symbolic) in
            positions.into_iter().zip(&record.members).zip(types.member_offsets(ty)).zip(symbolic)
        {
            let Some(index) = index else { continue };
            let target = [id, index];
            self.name(&target, member.name.as_deref());
            if layout == Layout::Stripped {
                if member.decorations.has(Decoration::RelaxedPrecision) {
                    self.decorate(&target, Decoration::RelaxedPrecision, &[]);
                }
                continue;
            }
            match (member.offset, symbolic) {
                (_, Some(offset)) => {
                    let operands = [id, index, Decoration::OffsetIdEXT.0, offset];
                    self.sections.annotations.instruction(Op::MemberDecorateIdEXT, &operands);
                }
                (Extent::Bytes(bytes), _) => self.decorate(&target, Decoration::Offset, &[bytes]),
                _ if layout == Layout::Explicit => {
                    self.decorate(&target, Decoration::Offset, &[natural as u32])
                }
                _ => {}
            }
            self.decorate_matrix(&target, member.ty, layout);
            self.decorate_all(&target, &member.decorations);
        }
        id
    }

    /// SPIR-V puts a matrix's layout on the member that holds it, through any arrays.
    fn decorate_matrix(&mut self, member: &[u32], ty: Type, layout: Layout) {
        let types = self.ir.globals().types();
        let ty = types.without_arrays(ty);
        let TypeKind::Matrix { stride, row_major, .. } = types[ty] else { return };
        if stride != 0 || layout == Layout::Explicit {
            let stride = if stride == 0 { types.element_stride(ty).unwrap_or(0) as u32 } else { stride };
            self.decorate(member, if row_major { Decoration::RowMajor } else { Decoration::ColMajor }, &[]);
            self.decorate(member, Decoration::MatrixStride, &[stride]);
        }
    }

    pub(crate) fn decorate_all(&mut self, target: &[u32], decorations: &Decorations) {
        self.decorate_with_strings(target, decorations);
        for (decoration, literal) in decorations.iter() {
            match decoration.info().map(|info| info.parameters()) {
                _ if decoration == Decoration::NonUniform && target.len() == 1 => {
                    self.mark_non_uniform(target[0])
                }
                Some([]) => self.decorate(target, decoration, &[]),
                Some([only]) if only.kind().category() == Category::Id && target.len() == 1 => {
                    let operand = self.word(literal);
                    self.sections
                        .annotations
                        .instruction(Op::DecorateId, &[target[0], decoration.0, operand]);
                }
                Some([_]) => self.decorate(target, decoration, &[literal]),
                _ => _ = self.unsupported(format_args!("the decoration {decoration}")),
            }
        }
    }

    /// The index of a member that some code reaches.
    pub(crate) fn member_index(&mut self, record: Type, member: u32) -> Id {
        self.index(self.members.position(record, member).unwrap_or(0))
    }

    /// The storage class of a variable of type `ty`.
    pub(crate) fn storage_class(&self, space: AddressSpace, ty: Type) -> StorageClass {
        match space {
            AddressSpace::Storage if self.facts[ty].is_buffer_block => StorageClass::Uniform,
            AddressSpace::Constant => StorageClass::Private,
            _ => space.storage_class(),
        }
    }

    pub(crate) fn untyped_pointer_type(&mut self, class: StorageClass) -> PointerType {
        self.strided_untyped_pointer_type(class, 0)
    }

    pub(crate) fn strided_untyped_pointer_type(&mut self, class: StorageClass, stride: u32) -> PointerType {
        if !self.profile.may_use(Capability::UntypedPointersKHR) {
            self.unsupported("a cast of a logical pointer, without the capability UntypedPointersKHR");
        }
        PointerType {
            id: self.with_stride(Op::TypeUntypedPointerKHR, &[class.0], stride),
            class,
            untyped: true,
        }
    }

    /// A typed pointer, with the `ArrayStride` that `OpPtrAccessChain` steps by, or 0.
    pub(crate) fn pointer_type(&mut self, class: StorageClass, pointee: Id, stride: u32) -> PointerType {
        if class == StorageClass::PhysicalStorageBuffer {
            self.require(Capability::PhysicalStorageBufferAddresses);
        }
        PointerType {
            id: self.with_stride(Op::TypePointer, &[class.0, pointee], stride),
            class,
            untyped: false,
        }
    }

    /// Announces a physical pointer to a struct. Otherwise validation takes what it points to for
    /// part of what holds it, and asks for the capabilities to store that there.
    pub(super) fn announce_pointer(&mut self, id: Id, class: u32, pointee: Id) {
        if class == StorageClass::PhysicalStorageBuffer.0 && self.declaration(pointee) == Some(Op::TypeStruct)
        {
            self.sections.declarations.instruction(Op::TypeForwardPointer, &[id, class]);
        }
    }

    fn with_stride(&mut self, op: Op, operands: &[u32], stride: u32) -> Id {
        let (id, is_new) = self.intern_variant(op, None, operands, [stride, 0]);
        if is_new && stride != 0 {
            self.decorate(&[id], Decoration::ArrayStride, &[stride]);
        }
        id
    }

    /// Whether memory in `space` has offsets and strides.
    pub(crate) fn has_layout(&self, space: AddressSpace) -> bool {
        is_laid_out(space)
            || space == AddressSpace::Workgroup
                && self.profile.has(Capability::WorkgroupMemoryExplicitLayoutKHR)
    }

    /// The one type of all pointers that are stored, passed or selected between. Where untyped
    /// pointers can occur it is untyped, since a typed pointer converts to one and not back.
    pub(crate) fn value_pointer_type(&mut self, space: AddressSpace, pointee: Type) -> PointerType {
        let class = self.storage_class(space, pointee);
        let is_void = self.ir.globals().types()[pointee] == TypeKind::Void;
        let untyped = self.profile.has(Capability::UntypedPointersKHR) && self.has_layout(space);
        if space != AddressSpace::Physical && (is_void || untyped) {
            return self.untyped_pointer_type(class);
        }
        let pointee = self.type_in(space, pointee);
        self.pointer_type(class, pointee, 0)
    }
}
