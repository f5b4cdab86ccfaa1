//! What is worked out once about each of the IR's types.

use hashbrown::HashMap;
use nacre_ir::{Extent, Length, Scalar, SideTable, Struct, Type, TypeKind, Types};
use nacre_spirv::Decoration;

use crate::number::Words;

/// What holds of a type or of any part of it.
#[derive(Clone, Copy, Default)]
pub(super) struct TypeFacts {
    pub(super) has_layout: bool,
    pub(super) lacks_layout: bool,
    pub(super) is_interface: bool,
    /// It is a block, or an array of them, which has no stride.
    pub(super) is_block: bool,
    /// It is, or is an array of, a `BufferBlock`.
    pub(super) is_buffer_block: bool,
    /// The sizes below 32 bits of its scalars, as bits 0 to 2: 8, 16 and half floats.
    pub(super) narrow: u8,
    /// Equal for types that `OpCopyLogical` converts between.
    pub(super) logical: u32,
}

impl TypeFacts {
    pub(super) fn of(types: &Types) -> SideTable<Type, Self> {
        let mut all = SideTable::<Type, Self>::new();
        let mut shapes: HashMap<Words, u32> = HashMap::new();
        for (ty, kind) in types.iter() {
            let mut shape = Words::new();
            let mut facts = types.element(ty).map_or_else(Self::default, |element| all[element]);
            let mut note = |is_given: bool| {
                *(if is_given { &mut facts.has_layout } else { &mut facts.lacks_layout }) = true
            };
            match kind {
                TypeKind::Scalar(Scalar::I8 | Scalar::U8) => facts.narrow = 1,
                TypeKind::Scalar(Scalar::I16 | Scalar::U16) => facts.narrow = 2,
                TypeKind::Scalar(Scalar::F16) => facts.narrow = 4,
                TypeKind::Vector { lanes, .. } => shape.extend([0, (*lanes).into(), facts.logical]),
                TypeKind::Matrix { columns, stride, .. } => {
                    note(*stride != 0);
                    shape.extend([1, (*columns).into(), facts.logical]);
                }
                _ if let Some((_, length, stride)) = kind.as_array() => {
                    note(stride != Extent::Natural);
                    shape.extend(match length {
                        Length::Fixed(count) => [2, count, facts.logical],
                        Length::RunTime => [2, 0, facts.logical],
                        Length::Symbolic(constant) => [4, constant.index() as u32, facts.logical],
                    });
                }
                TypeKind::Struct(record) => {
                    facts = Self::of_struct(record, &all);
                    shape.push(3);
                    shape.extend(record.members.iter().map(|member| all[member.ty].logical));
                }
                _ => {}
            }
            let own = ty.index() as u32;
            facts.logical = if shape.is_empty() { own } else { *shapes.entry(shape).or_insert(own) };
            all.push(facts);
        }
        all
    }

    fn of_struct(record: &Struct, all: &SideTable<Type, Self>) -> Self {
        let is_buffer_block = record.decorations.has(Decoration::BufferBlock);
        let is_block = is_buffer_block || record.decorations.has(Decoration::Block);
        let mut facts = Self { is_block, is_buffer_block, has_layout: is_block, ..Self::default() };
        for member in &record.members {
            let inner = all[member.ty];
            facts.has_layout |= inner.has_layout || member.offset != Extent::Natural;
            facts.lacks_layout |= inner.lacks_layout || member.offset == Extent::Natural;
            facts.is_interface |=
                inner.is_interface || member.decorations.iter().any(|(each, _)| is_for_interface(each));
            facts.narrow |= inner.narrow;
        }
        facts
    }
}

fn is_for_interface(decoration: Decoration) -> bool {
    use Decoration as D;
    matches!(decoration, D::BuiltIn | D::Location | D::Component | D::Patch | D::Invariant)
        || matches!(decoration, D::Flat | D::NoPerspective | D::Centroid | D::Sample)
}
