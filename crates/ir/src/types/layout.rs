//! Sizes, offsets and strides in bytes.
//!
//! What a type states is used as it stands. The rest follows the natural layout: C's, with
//! vectors aligned to their scalars, except in kernels, where a vector is aligned to its size and
//! three lanes take the room of four. Symbolic extents count as natural until a target resolves them.

use nacre_spirv::Decoration;

use super::{Extent, Scalar, Struct, TypeKind, Types};
use crate::Type;

/// The room of a handle, which only an interpreter stores.
const HANDLE_SIZE: u32 = 8;

/// The most members whose offsets are added up whenever one is asked for.
const SHORT_STRUCT: usize = 64;

fn round_up(size: u64, alignment: u32) -> u64 {
    size.checked_next_multiple_of(alignment.into()).unwrap_or(u64::MAX)
}

impl Types {
    /// The bytes that `ty` spans, a run-time array counting as empty; `u64::MAX` if it is more,
    /// or depends on a symbolic length.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        self.entries[ty.index()].size
    }

    /// The natural alignment of `ty`.
    #[inline]
    pub fn alignment(&self, ty: Type) -> u32 {
        self.entries[ty.index()].alignment
    }

    /// The distance between an array's elements, a matrix's columns or a vector's lanes.
    pub fn element_stride(&self, ty: Type) -> Option<u64> {
        self.stride_of(&self[ty])
    }

    /// Where each member of a struct starts.
    pub fn member_offsets(&self, ty: Type) -> impl Iterator<Item = u64> {
        let record = if let TypeKind::Struct(record) = &self[ty] { Some(&**record) } else { None };
        record.into_iter().flat_map(|record| self.offsets_of(record))
    }

    /// Where member `index` of a struct starts.
    pub fn member_offset(&self, ty: Type, index: u32) -> Option<u64> {
        match self.members(ty).get(index as usize)?.offset {
            Extent::Bytes(offset) => Some(offset.into()),
            _ => match self.long_structs.binary_search_by_key(&ty, |kept| kept.0) {
                Ok(position) => Some(self.long_structs[position].1[index as usize]),
                Err(_) => self.member_offsets(ty).nth(index as usize),
            },
        }
    }

    /// Notes the offsets of a type that has just been added, if they would be slow to find.
    #[inline]
    pub(super) fn keep_offsets(&mut self, ty: Type) {
        let members = self.members(ty);
        if members.len() > SHORT_STRUCT
            && members.iter().any(|member| !matches!(member.offset, Extent::Bytes(_)))
        {
            let offsets = self.member_offsets(ty).collect();
            self.long_structs.push((ty, offsets));
        }
    }

    fn stride_of(&self, kind: &TypeKind) -> Option<u64> {
        Some(match *kind {
            TypeKind::Matrix { column, row_major: true, stride: 1.., .. } => self.size(self.element(column)?),
            TypeKind::Vector { stride: stride @ 1.., .. }
            | TypeKind::Matrix { stride: stride @ 1.., .. }
            | TypeKind::Array { stride: Extent::Bytes(stride), .. }
            | TypeKind::SymbolicArray { stride: Extent::Bytes(stride), .. } => stride.into(),
            TypeKind::Vector { element, .. }
            | TypeKind::Matrix { column: element, .. }
            | TypeKind::Array { element, .. }
            | TypeKind::SymbolicArray { element, .. } => {
                round_up(self.size(element), self.alignment(element))
            }
            _ => return None,
        })
    }

    fn offsets_of(&self, record: &Struct) -> impl Iterator<Item = u64> {
        let packed = record.decorations.has(Decoration::CPacked);
        record.members.iter().scan(0u64, move |end, member| {
            let offset = match member.offset {
                Extent::Bytes(offset) => offset.into(),
                _ if packed => *end,
                _ => round_up(*end, self.alignment(member.ty)),
            };
            *end = offset.saturating_add(self.size(member.ty));
            Some(offset)
        })
    }

    /// The size and alignment of a type that is being added.
    pub(super) fn measure(&self, kind: &TypeKind) -> (u64, u32) {
        let aligned_to_size = |size: u32| (u64::from(size), size.max(1));
        let span = |element: Type, count: u64| match count.checked_sub(1) {
            Some(gaps) => {
                self.stride_of(kind).unwrap_or(0).saturating_mul(gaps).saturating_add(self.size(element))
            }
            None => 0,
        };
        match *kind {
            TypeKind::Void | TypeKind::Incomplete(_) => (0, 1),
            TypeKind::Scalar(Scalar::Bool) => aligned_to_size(if self.is_physical() { 1 } else { 4 }),
            TypeKind::Scalar(scalar) => aligned_to_size(u32::from(scalar.bits() / 8)),
            TypeKind::Vector { element, lanes, .. } if self.is_physical() => {
                aligned_to_size(self.alignment(element).saturating_mul(u32::from(lanes).next_power_of_two()))
            }
            TypeKind::Vector { element, lanes: count, .. }
            | TypeKind::Matrix { column: element, columns: count, .. } => {
                (span(element, count.into()), self.alignment(element))
            }
            TypeKind::Array { element, length, .. } => {
                (span(element, length.unwrap_or(0).into()), self.alignment(element))
            }
            TypeKind::SymbolicArray { element, .. } => (u64::MAX, self.alignment(element)),
            TypeKind::Struct(ref record) => {
                let types = || record.members.iter().map(|member| member.ty);
                let ends =
                    self.offsets_of(record).zip(types()).map(|(at, ty)| at.saturating_add(self.size(ty)));
                let end = ends.max().unwrap_or(0);
                if record.decorations.has(Decoration::CPacked) {
                    return (end, 1);
                }
                let alignment = types().map(|ty| self.alignment(ty)).max().unwrap_or(1);
                let explicit = record.members.iter().any(|member| member.offset != Extent::Natural);
                (if explicit { end } else { round_up(end, alignment) }, alignment)
            }
            TypeKind::Pointer { .. } => aligned_to_size(u32::from(self.address_bits() / 8)),
            _ => aligned_to_size(HANDLE_SIZE),
        }
    }
}
