//! Sizes, offsets and strides of types.

use nacre_ir::spirv::{AddressingModel, Decoration, MemoryModel, Version};
use nacre_ir::{Extent, Member, Module, Scalar, Struct, Type, TypeKind, Types};

fn record(types: &mut Types, members: &[Type], packed: bool) -> Type {
    let mut record = Struct::default();
    record.members = members.iter().copied().map(Member::new).collect();
    if packed {
        record.decorations.set(Decoration::CPacked, 0);
    }
    types.add(TypeKind::Struct(Box::new(record)))
}

fn offsets_and_size(addressing: AddressingModel, packed: bool) -> (Vec<u64>, u64) {
    let mut module = Module::new(Version::new(1, 0), addressing, MemoryModel::OpenCL);
    let types = module.globals_mut().types_mut();
    let members = [types.vector(Scalar::U8, 1), types.vector(Scalar::F32, 3), types.vector(Scalar::I16, 1)];
    let ty = record(types, &members, packed);
    (types.member_offsets(ty).collect(), types.size(ty))
}

#[test]
fn the_natural_layout_is_opencls_in_kernels_and_scalar_elsewhere() {
    assert_eq!(offsets_and_size(AddressingModel::Logical, false), (vec![0, 4, 16], 20));
    assert_eq!(offsets_and_size(AddressingModel::Physical64, false), (vec![0, 16, 32], 48));
    assert_eq!(offsets_and_size(AddressingModel::Physical64, true), (vec![0, 1, 17], 19));
}

#[test]
fn each_member_is_found_in_a_struct_of_any_length() {
    let mut module = Module::default();
    let types = module.globals_mut().types_mut();
    let pair = [types.vector(Scalar::U8, 1), types.vector(Scalar::U32, 1)];
    for (pairs, packed) in [(100, false), (2, false), (200, true)] {
        let ty = record(types, &pair.repeat(pairs as usize), packed);
        let last = if packed { 5 * pairs } else { 8 * pairs } - 4;
        assert_eq!(types.member_offset(ty, 2 * pairs - 1), Some(last.into()));
        assert_eq!(types.member_offset(ty, 2 * pairs), None);
    }
}

#[test]
fn a_row_major_column_is_spread_over_the_rows() {
    let mut module = Module::default();
    let types = module.globals_mut().types_mut();
    let element = types.vector(Scalar::F32, 1);
    let column = types.add(TypeKind::Vector { element, lanes: 3, stride: 16 });
    let matrix = types.add(TypeKind::Matrix { column, columns: 2, stride: 16, row_major: true });
    assert_eq!([matrix, column].map(|ty| types.element_stride(ty)), [Some(4), Some(16)]);
    assert_eq!(types.size(matrix), 40);
}

#[test]
fn huge_types_saturate_and_only_structs_are_distinct() {
    let mut module = Module::default();
    let types = module.globals_mut().types_mut();
    let word = types.vector(Scalar::U32, 1);
    let nest = |types: &mut Types| {
        (0..3).fold(word, |element, _| {
            types.add(TypeKind::Array { element, length: Some(u32::MAX), stride: Extent::Natural })
        })
    };
    let huge = nest(types);
    assert_eq!((types.size(huge), types.leaves(huge)), (u64::MAX, u64::MAX));
    assert_eq!(nest(types), huge);
    assert_ne!(record(types, &[word], false), record(types, &[word], false));
}
