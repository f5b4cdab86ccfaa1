//! A module's types.

use std::ffi::c_char;

use nacre::ir::{Globals, Type, TypeKind, Types};

use super::bits;
use crate::numbers::{NACRE_NONE, SCALAR, SPACE};
use crate::status::Outcome;
use crate::storage::NacreStorage;

/// A type that has no other kind here, such as a kernel's event.
pub const NACRE_TYPE_OTHER: u32 = 0;
/// No value.
pub const NACRE_TYPE_VOID: u32 = 1;
/// One `scalar`.
pub const NACRE_TYPE_SCALAR: u32 = 2;
/// `count` lanes of `element`.
pub const NACRE_TYPE_VECTOR: u32 = 3;
/// `count` columns of `element`.
pub const NACRE_TYPE_MATRIX: u32 = 4;
/// `count` of `element`. The count is 0 if it is not known yet.
pub const NACRE_TYPE_ARRAY: u32 = 5;
/// `count` members.
pub const NACRE_TYPE_STRUCT: u32 = 6;
/// A pointer to `element` in `space`.
pub const NACRE_TYPE_POINTER: u32 = 7;
/// An image whose texels are made of `scalar`.
pub const NACRE_TYPE_IMAGE: u32 = 8;
/// A sampler.
pub const NACRE_TYPE_SAMPLER: u32 = 9;
/// The image `element` with a sampler. The fields that describe the image are set here too.
pub const NACRE_TYPE_SAMPLED_IMAGE: u32 = 10;
/// An acceleration structure.
pub const NACRE_TYPE_ACCELERATION_STRUCTURE: u32 = 11;
/// A ray query.
pub const NACRE_TYPE_RAY_QUERY: u32 = 12;
/// The descriptor of a buffer in `space`.
pub const NACRE_TYPE_BUFFER: u32 = 13;
/// A cooperative matrix of `scalar`, with `count` columns and `rows` rows.
pub const NACRE_TYPE_COOPERATIVE_MATRIX: u32 = 14;

/// A matrix is stored row by row.
pub const NACRE_IS_ROW_MAJOR: u32 = 1 << 0;
/// An image has layers.
pub const NACRE_IS_ARRAYED: u32 = 1 << 1;
/// An image has several samples.
pub const NACRE_IS_MULTISAMPLED: u32 = 1 << 2;
/// An image holds depths.
pub const NACRE_IS_DEPTH: u32 = 1 << 3;
/// An image is read and written without a sampler.
pub const NACRE_IS_STORAGE: u32 = 1 << 4;

/// A member of a struct.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreMember {
    /// Its name, which may be empty.
    pub name: *const c_char,
    /// Where it starts, in bytes. 0 if that depends on the device.
    pub offset: u64,
    /// The index of its type.
    pub type_index: u32,
    /// Its Location, or NACRE_NONE.
    pub location: u32,
    /// Its Component.
    pub component: u32,
    /// SPIR-V's number for its BuiltIn, or NACRE_NONE.
    pub built_in: u32,
}

/// A type in memory, or that of a handle. A field that its kind does not mention is 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreType {
    /// A struct's name. Otherwise it is empty.
    pub name: *const c_char,
    /// A struct's members.
    pub members: *const NacreMember,
    /// The bytes that it takes.
    pub byte_size: u64,
    /// The bytes from one element, lane or column to the next; for a row-major matrix, from one row to the next.
    pub stride: u64,
    /// NACRE_TYPE_*.
    pub kind: u32,
    /// NACRE_IS_*.
    pub flags: u32,
    /// NACRE_SCALAR_*, for a number of any shape too.
    pub scalar: u32,
    /// The index of the type that it is made of, or NACRE_NONE.
    pub element: u32,
    /// How many parts it has.
    pub count: u32,
    /// The rows of either kind of matrix.
    pub rows: u32,
    /// NACRE_SPACE_*.
    pub space: u32,
    /// SPIR-V's number for an image's Dim, or for a cooperative matrix's Scope.
    pub dimension: u32,
    /// SPIR-V's number for an image's format, or for a cooperative matrix's use.
    pub format: u32,
    /// 0.
    pub reserved: u32,
}

/// A row for each type, at its index.
pub(super) fn all(storage: &NacreStorage, globals: &Globals) -> Outcome<Vec<NacreType>> {
    let mut rows = Vec::new();
    for (ty, _) in globals.types().iter() {
        assert_eq!(ty.index(), rows.len());
        rows.push(describe(storage, globals.types(), ty, &rows)?);
    }
    Ok(rows)
}

/// A type's parts come before it, so they are among the `earlier`.
fn describe(storage: &NacreStorage, types: &Types, ty: Type, earlier: &[NacreType]) -> Outcome<NacreType> {
    let plain = NacreType {
        name: c"".as_ptr(),
        members: std::ptr::null(),
        byte_size: types.size(ty),
        stride: types.element_stride(ty).unwrap_or(0),
        kind: NACRE_TYPE_OTHER,
        flags: 0,
        scalar: 0,
        element: types.element(ty).map_or(NACRE_NONE, |element| element.index() as u32),
        count: types.part_count(ty).unwrap_or(0),
        rows: 0,
        space: 0,
        dimension: 0,
        format: 0,
        reserved: 0,
    };
    let of_kind = |kind| NacreType { kind, ..plain };
    Ok(match &types[ty] {
        TypeKind::Void => of_kind(NACRE_TYPE_VOID),
        TypeKind::Scalar(scalar) => {
            NacreType { scalar: SCALAR.number(scalar.name())?, ..of_kind(NACRE_TYPE_SCALAR) }
        }
        TypeKind::Vector { element, .. } => {
            NacreType { scalar: earlier[element.index()].scalar, ..of_kind(NACRE_TYPE_VECTOR) }
        }
        &TypeKind::Matrix { column, row_major, stride, .. } => NacreType {
            scalar: earlier[column.index()].scalar,
            rows: earlier[column.index()].count,
            stride: if row_major { stride.into() } else { plain.stride },
            flags: bits([(NACRE_IS_ROW_MAJOR, row_major)]),
            ..of_kind(NACRE_TYPE_MATRIX)
        },
        TypeKind::Array { .. } => of_kind(NACRE_TYPE_ARRAY),
        TypeKind::Struct(whole) => {
            let mut offsets = types.member_offsets(ty);
            let member = |member: &nacre::ir::Member| NacreMember {
                name: storage.text(member.name.as_deref().unwrap_or_default()),
                offset: offsets.next().unwrap_or(0),
                type_index: member.ty.index() as u32,
                location: member.decorations.location().unwrap_or(NACRE_NONE),
                component: member.decorations.get(nacre::spirv::Decoration::Component).unwrap_or(0),
                built_in: member.decorations.built_in().map_or(NACRE_NONE, |built_in| built_in.0),
            };
            NacreType {
                name: storage.text(whole.name.as_deref().unwrap_or_default()),
                members: storage.array(&whole.members.iter().map(member).collect::<Vec<_>>()).0,
                count: whole.members.len() as u32,
                ..of_kind(NACRE_TYPE_STRUCT)
            }
        }
        TypeKind::Pointer { space, pointee } => NacreType {
            space: SPACE.number(space.name())?,
            element: pointee.index() as u32,
            ..of_kind(NACRE_TYPE_POINTER)
        },
        TypeKind::Image(image) => NacreType {
            scalar: image.texel.map_or(Ok(0), |texel| SCALAR.number(texel.name()))?,
            flags: bits([
                (NACRE_IS_ARRAYED, image.arrayed),
                (NACRE_IS_MULTISAMPLED, image.multisampled),
                (NACRE_IS_DEPTH, image.depth == Some(true)),
                (NACRE_IS_STORAGE, image.sampled == Some(false)),
            ]),
            dimension: image.dimension.0,
            format: image.format.0,
            ..of_kind(NACRE_TYPE_IMAGE)
        },
        TypeKind::SampledImage(image) => NacreType {
            kind: NACRE_TYPE_SAMPLED_IMAGE,
            element: image.index() as u32,
            ..earlier[image.index()]
        },
        TypeKind::Sampler => of_kind(NACRE_TYPE_SAMPLER),
        TypeKind::AccelerationStructure => of_kind(NACRE_TYPE_ACCELERATION_STRUCTURE),
        TypeKind::RayQuery => of_kind(NACRE_TYPE_RAY_QUERY),
        TypeKind::Buffer(space) => {
            NacreType { space: SPACE.number(space.name())?, ..of_kind(NACRE_TYPE_BUFFER) }
        }
        &TypeKind::CooperativeMatrix { element, scope, rows, columns, usage } => NacreType {
            scalar: SCALAR.number(element.name())?,
            count: columns,
            rows,
            dimension: scope.0,
            format: usage.0,
            ..of_kind(NACRE_TYPE_COOPERATIVE_MATRIX)
        },
        _ => plain,
    })
}
