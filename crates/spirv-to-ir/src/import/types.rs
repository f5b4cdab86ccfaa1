//! SPIR-V's types as the IR's.
//!
//! The IR's types have no cycles and a bounded depth. A pointer that would break either rule points
//! to nothing instead, and is cast when it is loaded.

use nacre_ir::{
    AddressSpace, Decorations, Extent, Image, Length, Member, Struct, Type, TypeKind, Types, ValueType,
};
use nacre_spirv::{
    AccessQualifier, CooperativeMatrixUse, Decoration, Dim, ImageFormat, Op, OperandKind, Scope, StorageClass,
};
use smallvec::{SmallVec, smallvec};

use super::Importer;
use crate::error::Result;
use crate::index::{Index, Note, name_of, text_of};
use crate::ty::{Sort, Ty};
use crate::{Error, Limit};

/// The place of a struct that is being made.
const UNDER_WAY: usize = u32::MAX as usize;

/// How deep the making of types goes through pointers.
const MOST_POINTER_DEPTH: u32 = 64;

#[derive(Clone, Copy)]
struct Depth {
    levels: u32,
    behind_pointer: bool,
}

impl Index<'_> {
    /// A decoration's literal as [`Decorations`] holds it, unless it is not of that form.
    #[inline]
    fn kept_literal(&self, note: &Note) -> Option<u32> {
        let operands = self.note_operands(note);
        let is_plain =
            |kind| !matches!(kind, OperandKind::IdRef | OperandKind::IdScope | OperandKind::LiteralString);
        match note.decoration {
            Decoration::Location | Decoration::Binding | Decoration::DescriptorSet | Decoration::BuiltIn => {
                Some(operands[0])
            }
            Note::OTHER => None,
            decoration => match decoration.info()?.parameters() {
                [] => Some(0),
                [only] if is_plain(only.kind()) => Some(operands[0]),
                _ => None,
            },
        }
    }

    /// Adds a decoration to `decorations`, if it takes at most one literal.
    #[inline]
    pub(super) fn keep(&self, note: &Note, decorations: &mut Decorations) {
        if let Some(literal) = self.kept_literal(note) {
            decorations.set(note.decoration, literal);
        }
    }

    /// The string decorations of `id` in the module's order, each with its member or [`Note::WHOLE`].
    pub(super) fn string_decorations(&self, id: u32) -> Vec<(u32, Decoration, String)> {
        if !self.has_string_decorations {
            return Vec::new();
        }
        let notes = self
            .notes(id)
            .filter(|note| matches!(note.decoration, Decoration::UserSemantic | Decoration::UserTypeGOOGLE));
        let mut found: Vec<_> =
            notes.map(|note| (note.member, note.decoration, text_of(self.note_operands(note)))).collect();
        found.reverse();
        found
    }

    /// The type inside any arrays of `ty`.
    pub(super) fn without_arrays(&self, mut ty: Ty) -> Result<Ty> {
        while matches!(ty.sort, Sort::Array | Sort::RuntimeArray) {
            ty = self.part_type(ty, 0)?;
        }
        Ok(ty)
    }

    /// Where a pointer of this storage class points, given what it points to.
    pub(crate) fn space(&self, class: StorageClass, pointee: Option<Ty>) -> Result<AddressSpace> {
        let inner = || pointee.map(|ty| self.without_arrays(ty)).transpose();
        Ok(match class {
            StorageClass::Function => AddressSpace::Function,
            StorageClass::Input => AddressSpace::Input,
            StorageClass::Output => AddressSpace::Output,
            StorageClass::Uniform if pointee.is_some_and(|ty| self.facts(ty).is_buffer_block) => {
                AddressSpace::Storage
            }
            StorageClass::Uniform => AddressSpace::Uniform,
            StorageClass::UniformConstant
                if self.is_kernel && inner()?.is_none_or(|ty| ty.sort != Sort::Handle) =>
            {
                AddressSpace::Constant
            }
            StorageClass::UniformConstant => AddressSpace::Resource,
            _ => *AddressSpace::ALL
                .iter()
                .find(|space| space.storage_class() == class)
                .ok_or_else(|| unsupported!("the storage class {class}"))?,
        })
    }
}

/// A member's `MatrixStride`, and whether it is row-major.
type MatrixLayout = (u32, bool);

impl Importer<'_> {
    /// The IR's type for a value of `ty`, which is void or no composite.
    pub(crate) fn value_type(&mut self, ty: Ty) -> Result<ValueType> {
        match ty.sort {
            Sort::Void => Ok(ValueType::Void),
            _ if ty.is_number() => Ok(ty.number()),
            Sort::Pointer => {
                let pointee = self.index.pointee(ty);
                let space = self.index.space(self.index.storage_class(ty), pointee)?;
                let pointee = match pointee {
                    Some(pointee) => self.ty(pointee.id)?,
                    None => self.globals.types_mut().add(TypeKind::Void),
                };
                Ok(ValueType::Pointer { space, pointee })
            }
            _ => {
                let made = self.ty(ty.id)?;
                self.globals
                    .types()
                    .value_type(made)
                    .ok_or_else(|| invalid!("no single value has the type {ty}"))
            }
        }
    }

    pub(super) fn new_type(&mut self, id: u32) -> Result<Type> {
        let made = self.nested_type(id, Depth { levels: 0, behind_pointer: false })?;
        made.ok_or_else(|| self.blame(id, invalid!("this type contains itself")))
    }

    /// The type, unless making it here would close a cycle or go too deep.
    fn nested_type(&mut self, id: u32, depth: Depth) -> Result<Option<Type>> {
        if let Some(place) = self.made(id) {
            return Ok((place as usize != UNDER_WAY).then(|| Type::from_index(place as usize)));
        }
        if depth.behind_pointer && depth.levels > MOST_POINTER_DEPTH {
            return Ok(None);
        }
        let (ty, inner) =
            (self.index.definitions[id as usize].ty, Depth { levels: depth.levels + 1, ..depth });
        let kind = match ty.sort {
            Sort::Pointer => return self.pointer_type(ty, inner).map(Some),
            Sort::Struct => self.struct_kind(ty, inner),
            Sort::Array | Sort::RuntimeArray => self.array_kind(ty, inner),
            _ => self.simple_kind(ty).map(Some),
        };
        let Some(kind) = kind.map_err(|error| self.blame(id, error))? else { return Ok(None) };
        let made = self.globals.types_mut().add(kind);
        if self.globals.types().depth(made) > Types::MAX_DEPTH {
            return Err(self.blame(id, Error::limit(Limit::TypeDepth, Types::MAX_DEPTH as usize)));
        }
        self.remember(id, made.index());
        Ok(Some(made))
    }

    fn pointer_type(&mut self, ty: Ty, depth: Depth) -> Result<Type> {
        let declared = self.index.pointee(ty);
        let space = self.index.space(self.index.storage_class(ty), declared)?;
        let pointee = match declared {
            Some(pointee) => self.nested_type(pointee.id, Depth { behind_pointer: true, ..depth })?,
            None => None,
        };
        let types = self.globals.types_mut();
        let pointee = pointee.filter(|&pointee| types.depth(pointee) < MOST_POINTER_DEPTH);
        let target = pointee.unwrap_or_else(|| types.add(TypeKind::Void));
        let made = types.add(TypeKind::Pointer { space, pointee: target });
        if pointee.is_some() {
            self.remember(ty.id, made.index());
        }
        Ok(made)
    }

    /// The type of a member or an element.
    fn stored_type(&mut self, id: u32, depth: Depth) -> Result<Option<Type>> {
        ensure!(self.index.op_of(id) != Op::TypeOpaque, "a composite cannot hold the opaque type %{id}");
        self.nested_type(id, depth)
    }

    fn array_kind(&mut self, ty: Ty, depth: Depth) -> Result<Option<TypeKind>> {
        let Some(element) = self.stored_type(self.index.words_of(ty.id)[2], depth)? else { return Ok(None) };
        let length = match self.index.words_of(ty.id).get(3) {
            Some(&id) if self.index.symbolic_integer(id).is_some() => self.length(id)?,
            _ if ty.sort == Sort::Array => Length::Fixed(self.index.part_count(ty)),
            _ => Length::RunTime,
        };
        let stride = match self.index.literal(ty.id, Decoration::ArrayStride) {
            Some(stride) => Extent::Bytes(stride),
            None => match self.index.literal(ty.id, Decoration::ArrayStrideIdEXT) {
                Some(id) => self.extent(id)?,
                None => Extent::Natural,
            },
        };
        Ok(Some(TypeKind::array(element, length, stride)))
    }

    fn struct_kind(&mut self, ty: Ty, depth: Depth) -> Result<Option<TypeKind>> {
        let ids = &self.index.words_of(ty.id)[2..];
        self.tables.spend(self.index, ids.len() as u64)?;
        self.remember(ty.id, UNDER_WAY);
        let mut members = Vec::with_capacity(ids.len());
        for &id in ids {
            let Some(member) = self.stored_type(id, depth)? else { break };
            members.push(Member::new(member));
        }
        self.tables.made[ty.id as usize].stamp = 0;
        if members.len() < ids.len() { Ok(None) } else { self.decorated_struct(ty.id, members).map(Some) }
    }

    #[inline(never)]
    fn decorated_struct(&mut self, id: u32, mut members: Vec<Member>) -> Result<TypeKind> {
        let index = self.index;
        let mut decorations = Decorations::default();
        let mut layouts: SmallVec<[MatrixLayout; 16]> = smallvec![(0, false); members.len()];
        for note in index.notes(id) {
            if note.member == Note::WHOLE {
                index.keep(note, &mut decorations);
                continue;
            }
            let position = note.member as usize;
            let Some(member) = members.get_mut(position) else {
                ensure!(note.decoration == Note::OTHER, "member {position} is decorated, but does not exist");
                continue;
            };
            match note.decoration {
                Note::OTHER => member.name = name_of(&index.note_words(note)[3..]),
                Decoration::Offset => member.offset = Extent::Bytes(index.note_operands(note)[0]),
                Decoration::OffsetIdEXT => member.offset = self.extent(index.note_operands(note)[0])?,
                Decoration::MatrixStride => layouts[position].0 = index.note_operands(note)[0],
                Decoration::RowMajor => layouts[position].1 = true,
                Decoration::ColMajor => {}
                _ => index.keep(note, &mut member.decorations),
            }
        }
        for (position, decoration, text) in index.string_decorations(id) {
            let member = members.get_mut(position as usize);
            member.map_or(&mut decorations, |member| &mut member.decorations).add_string(decoration, &text);
        }
        for (member, layout) in members.iter_mut().zip(layouts).filter(|(_, layout)| layout.0 != 0) {
            member.ty = with_matrix_layout(self.globals.types_mut(), member.ty, layout);
        }
        let mut record = Struct::default();
        (record.name, record.decorations, record.members) = (index.name(id), decorations, members);
        Ok(TypeKind::Struct(Box::new(record)))
    }

    #[inline(never)]
    fn simple_kind(&mut self, ty: Ty) -> Result<TypeKind> {
        let (index, words) = (self.index, self.index.words_of(ty.id));
        Ok(match index.op_of(ty.id) {
            Op::TypeVoid => TypeKind::Void,
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => TypeKind::Scalar(ty.scalar),
            Op::TypeVector | Op::TypeVectorIdEXT if ty.is_number() => {
                TypeKind::Vector { element: self.ty(words[2])?, lanes: ty.lanes, stride: 0 }
            }
            Op::TypeMatrix => TypeKind::Matrix {
                column: self.ty(words[2])?,
                columns: words[3] as u8,
                stride: 0,
                row_major: false,
            },
            Op::TypeImage => {
                let texel = index.ty(words[2])?;
                let mut image = Image::new(texel.is_number().then_some(texel.scalar), Dim(words[3]));
                image.depth = (words[4] != 2).then_some(words[4] == 1);
                (image.arrayed, image.multisampled) = (words[5] == 1, words[6] == 1);
                image.sampled = (words[7] != 0).then_some(words[7] == 1);
                (image.format, image.access) =
                    (ImageFormat(words[8]), words.get(9).copied().map(AccessQualifier));
                TypeKind::Image(image)
            }
            Op::TypeSampler => TypeKind::Sampler,
            Op::TypeSampledImage => TypeKind::SampledImage(self.ty(words[2])?),
            Op::TypeAccelerationStructureKHR => TypeKind::AccelerationStructure,
            Op::TypeRayQueryKHR => TypeKind::RayQuery,
            Op::TypeHitObjectEXT => TypeKind::HitObject,
            Op::TypeNamedBarrier => TypeKind::NamedBarrier,
            Op::TypeEvent => TypeKind::Event,
            Op::TypeOpaque => TypeKind::Incomplete(text_of(&words[2..]).into()),
            Op::TypeBufferEXT => TypeKind::Buffer(index.space(StorageClass(words[2]), None)?),
            Op::TypeCooperativeMatrixKHR => {
                let shape = [
                    self.length(words[3])?,
                    self.length(words[4])?,
                    self.length(words[5])?,
                    self.length(words[6])?,
                ];
                let is_unknown = matches!(shape[0], Length::Fixed(scope) if Scope(scope).info().is_none())
                    || matches!(shape[3], Length::Fixed(usage) if CooperativeMatrixUse(usage).info().is_none());
                ensure!(
                    !shape[1..3].contains(&Length::Fixed(0)),
                    "a cooperative matrix cannot have 0 rows or columns"
                );
                ensure!(!is_unknown, "the matrix's scope or use is unknown");
                TypeKind::cooperative_matrix(ty.scalar, shape)
            }
            Op::TypeFunction => return Err(unsupported!("a pointer to a function")),
            op => return Err(Error::unsupported_op(op)),
        })
    }
}

/// `ty`, with this layout for the matrix that it is or that its arrays hold.
fn with_matrix_layout(types: &mut Types, ty: Type, (stride, row_major): MatrixLayout) -> Type {
    let kind = match types[ty] {
        ref kind if let Some((element, length, between)) = kind.as_array() => {
            TypeKind::array(with_matrix_layout(types, element, (stride, row_major)), length, between)
        }
        TypeKind::Matrix { mut column, columns, .. } => {
            if let (true, &TypeKind::Vector { element, lanes, .. }) = (row_major, &types[column]) {
                column = types.add(TypeKind::Vector { element, lanes, stride });
            }
            TypeKind::Matrix { column, columns, stride, row_major }
        }
        _ => return ty,
    };
    types.add(kind)
}
