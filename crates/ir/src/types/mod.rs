//! The table of a module's types.

mod kind;
mod layout;
mod length;

use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::{DefaultHashBuilder, HashTable};
use nacre_spirv::AddressingModel;

pub use kind::{Extent, Image, Member, Scalar, Struct, TypeKind, ValueType};
pub use length::Length;

use crate::Type;

/// The leaves of a type that has a fixed size, but not before it is specialized.
const SYMBOLIC_LEAVES: u64 = u64::MAX - 1;

#[derive(Clone, Debug)]
struct Entry {
    kind: TypeKind,
    value_type: ValueType,
    leaves: u64,
    size: u64,
    alignment: u32,
    depth: u32,
}

/// A module's types. Equal types other than structs are stored once, and a type refers only to
/// earlier ones, so every question about a type is answered without recursion.
#[derive(Clone, Debug)]
pub struct Types {
    entries: Vec<Entry>,
    interned: HashTable<Type>,
    hasher: DefaultHashBuilder,
    addressing: AddressingModel,
    /// The offsets of each struct that is too long to add them up at every access, by type.
    long_structs: Vec<(Type, Box<[u64]>)>,
}

impl Types {
    pub(crate) fn new(addressing: AddressingModel) -> Self {
        Self {
            entries: Vec::with_capacity(14),
            interned: HashTable::with_capacity(14),
            hasher: DefaultHashBuilder::default(),
            addressing,
            long_structs: Vec::new(),
        }
    }

    /// The type of this kind: a new one for a struct, and otherwise the one that may exist.
    pub fn add(&mut self, kind: TypeKind) -> Type {
        let ty = Type::from_index(self.entries.len());
        if !matches!(kind, TypeKind::Struct(_)) {
            let Self { entries, interned, hasher, .. } = self;
            let hash = hasher.hash_one(&kind);
            if let Some(&known) = interned.find(hash, |known| entries[known.index()].kind == kind) {
                return known;
            }
            interned.insert_unique(hash, ty, |known| hasher.hash_one(&entries[known.index()].kind));
        }
        let (mut leaves, depth) = self.count(&kind);
        let (size, alignment) = self.measure(&kind);
        if leaves >= SYMBOLIC_LEAVES && self.is_sized_by_constants(&kind) {
            leaves = SYMBOLIC_LEAVES;
        }
        let value_type = match kind {
            TypeKind::Scalar(scalar) => ValueType::number(scalar.bits(), 1),
            TypeKind::Vector { element, lanes, .. } => {
                ValueType::number(self.entries[element.index()].value_type.bits(), lanes)
            }
            TypeKind::Pointer { space, pointee } => ValueType::Pointer { space, pointee },
            TypeKind::Image(_)
            | TypeKind::Sampler
            | TypeKind::SampledImage(_)
            | TypeKind::AccelerationStructure
            | TypeKind::CooperativeMatrix { .. }
            | TypeKind::SymbolicMatrix { .. }
            | TypeKind::NamedBarrier
            | TypeKind::Event => ValueType::Opaque(ty),
            _ => ValueType::Void,
        };
        self.entries.push(Entry { kind, value_type, leaves, size, alignment, depth });
        self.keep_offsets(ty);
        ty
    }

    /// The scalar type, or a packed vector of `lanes` of them.
    pub fn vector(&mut self, scalar: Scalar, lanes: u8) -> Type {
        let element = self.add(TypeKind::Scalar(scalar));
        if lanes == 1 { element } else { self.add(TypeKind::Vector { element, lanes, stride: 0 }) }
    }

    /// Whether a type has a symbolic length in it, and no run-time one.
    fn is_sized_by_constants(&self, kind: &TypeKind) -> bool {
        match kind {
            TypeKind::SymbolicArray { element, .. } => self.leaves(*element) != u64::MAX,
            TypeKind::Array { element, length: Some(_), .. } => self.leaves(*element) == SYMBOLIC_LEAVES,
            TypeKind::Struct(record) => {
                record.members.iter().map(|member| self.leaves(member.ty)).max() == Some(SYMBOLIC_LEAVES)
            }
            _ => false,
        }
    }

    fn count(&self, kind: &TypeKind) -> (u64, u32) {
        let repeat = |part: Type, count: u64| (self.leaves(part).saturating_mul(count), self.depth(part) + 1);
        match *kind {
            TypeKind::Matrix { column, columns, .. } => repeat(column, columns.into()),
            TypeKind::Array { element, length, .. } => repeat(element, length.map_or(u64::MAX, u64::from)),
            TypeKind::SymbolicArray { element, .. } => (u64::MAX, self.depth(element) + 1),
            TypeKind::Struct(ref record) => record.members.iter().fold((0, 1), |(leaves, depth), member| {
                (self.leaves(member.ty).saturating_add(leaves), depth.max(self.depth(member.ty) + 1))
            }),
            TypeKind::Pointer { pointee, .. } => (1, self.depth(pointee) + 1),
            _ => (1, 0),
        }
    }

    /// How many types there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no type.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Every type, each after those that it refers to.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Type, &TypeKind)> {
        self.entries.iter().enumerate().map(|(index, entry)| (Type::from_index(index), &entry.kind))
    }

    /// What a load of `ty` gives, unless it is too complex to be one value.
    #[inline]
    pub fn value_type(&self, ty: Type) -> Option<ValueType> {
        Some(self.entries[ty.index()].value_type).filter(|&value_type| value_type != ValueType::Void)
    }

    /// How many values it takes to hold `ty`; `u64::MAX` if that is unknown or more. With a symbolic
    /// length and no run-time one, it is one less than that.
    #[inline]
    pub fn leaves(&self, ty: Type) -> u64 {
        self.entries[ty.index()].leaves
    }

    /// How deeply arrays, matrices, structs and pointers nest in `ty`.
    pub fn depth(&self, ty: Type) -> u32 {
        self.entries[ty.index()].depth
    }

    /// The scalar of a scalar, vector or matrix.
    pub fn scalar(&self, mut ty: Type) -> Option<Scalar> {
        loop {
            match self[ty] {
                TypeKind::Scalar(scalar) => return Some(scalar),
                TypeKind::Vector { element: part, .. } | TypeKind::Matrix { column: part, .. } => ty = part,
                _ => return None,
            }
        }
    }

    /// The type of an array's elements, a matrix's columns or a vector's lanes. The elements of a
    /// cooperative matrix are reached by intrinsics instead.
    #[inline]
    pub fn element(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Vector { element, .. }
            | TypeKind::Array { element, .. }
            | TypeKind::SymbolicArray { element, .. } => Some(element),
            TypeKind::Matrix { column, .. } => Some(column),
            _ => None,
        }
    }

    /// A struct's members; none for any other type.
    #[inline]
    pub fn members(&self, ty: Type) -> &[Member] {
        if let TypeKind::Struct(record) = &self[ty] { &record.members } else { &[] }
    }

    /// How many members, elements, columns or lanes `ty` has, if it has a known number.
    #[inline]
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeKind::Vector { lanes: count, .. } | TypeKind::Matrix { columns: count, .. } => {
                Some(count.into())
            }
            TypeKind::Array { length, .. } => length,
            TypeKind::Struct(ref record) => Some(record.members.len() as u32),
            _ => None,
        }
    }

    /// The type of member or element `index`. Only a member's index is checked.
    #[inline]
    pub fn part(&self, ty: Type, index: u32) -> Option<Type> {
        self.element(ty).or_else(|| Some(self.members(ty).get(index as usize)?.ty))
    }

    /// The image type of an image or a sampled image.
    pub fn image(&self, ty: Type) -> Option<&Image> {
        let ty = if let TypeKind::SampledImage(image) = self[ty] { image } else { ty };
        if let TypeKind::Image(image) = &self[ty] { Some(image) } else { None }
    }

    /// The module's addressing model.
    pub fn addressing(&self) -> AddressingModel {
        self.addressing
    }

    /// Whether this is a kernel's module, in which every pointer is an address and the natural
    /// layout is OpenCL's.
    #[inline]
    pub fn is_physical(&self) -> bool {
        matches!(self.addressing, AddressingModel::Physical32 | AddressingModel::Physical64)
    }

    /// The bit size of an address.
    pub fn address_bits(&self) -> u8 {
        if self.addressing == AddressingModel::Physical32 { 32 } else { 64 }
    }

    /// Whether a phi may hold a value of type `ty` on any device. Of a logical pointer or a resource's
    /// handle, a device must be able to see where it comes from.
    #[doc(hidden)]
    pub fn may_have_phi(&self, ty: ValueType) -> bool {
        match ty {
            ValueType::Pointer { space, .. } => space == crate::AddressSpace::Physical || self.is_physical(),
            ValueType::Opaque(ty) => {
                matches!(
                    self[ty],
                    TypeKind::CooperativeMatrix { .. }
                        | TypeKind::SymbolicMatrix { .. }
                        | TypeKind::Event
                        | TypeKind::NamedBarrier
                )
            }
            _ => true,
        }
    }
}

impl Index<Type> for Types {
    type Output = TypeKind;

    #[inline]
    fn index(&self, ty: Type) -> &TypeKind {
        &self.entries[ty.index()].kind
    }
}
