//! The types and global variables of a generated program.

use nacre::ir::spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Version};
use nacre::ir::{
    AddressSpace, Constant, ConstantData, Extent, Globals, Member, Module, Scalar, Struct, Type, TypeKind,
    Types, ValueType, Variable, VariableData,
};

use super::{Features, Flavor, INVOCATIONS};
use crate::recipe::Choices;

/// How many words of its record an invocation shows results in.
pub(super) const TRACE_WORDS: u32 = 8;
/// How many words of input there are for each invocation, and for all.
pub(super) const INPUT_WORDS: u32 = 4;

/// A type without its layout.
#[derive(Clone, Debug)]
enum Shape {
    Number(Scalar, u8),
    Matrix(u8, u8, bool),
    Array(Box<Shape>, u32),
    Struct(Vec<Shape>),
}

impl Shape {
    fn words(count: u32) -> Self {
        Self::Array(Box::new(Self::Number(Scalar::U32, 1)), count)
    }

    fn choose(features: &Features, choices: &mut Choices, depth: u8) -> Self {
        match choices.below(if depth == 0 { 2 } else { 8 }) {
            0 | 1 => {
                let plain = [Scalar::U32, Scalar::U32, Scalar::I32, Scalar::F32];
                let sized = [Scalar::U8, Scalar::I16, Scalar::U64, Scalar::F16];
                let scalar = if features.widths && choices.chance(40) { sized } else { plain };
                Self::Number(
                    choices.pick(&scalar),
                    if features.vectors { choices.pick(&[1, 1, 2, 3, 4]) } else { 1 },
                )
            }
            2 if features.vectors && depth == 1 => Self::Matrix(2, choices.pick(&[2, 3]), choices.chance(50)),
            2..=5 => {
                Self::Array(Box::new(Self::choose(features, choices, depth - 1)), 1 + choices.below(4) as u32)
            }
            _ => Self::Struct(
                (0..2 + choices.below(2)).map(|_| Self::choose(features, choices, depth - 1)).collect(),
            ),
        }
    }

    /// The type, with the natural layout or with a padded explicit one.
    fn lay_out(&self, types: &mut Types, explicit: bool) -> Type {
        let room = |types: &Types, ty: Type| match types[ty] {
            TypeKind::Scalar(_) => types.size(ty) as u32,
            _ => (types.size(ty) as u32).next_multiple_of(32),
        };
        let extent = |bytes: u32| if explicit { Extent::Bytes(bytes) } else { Extent::Natural };
        let kind = match *self {
            Self::Number(scalar, lanes) => return types.vector(scalar, lanes),
            Self::Matrix(columns, lanes, row_major) => {
                let (element, row_major) = (types.vector(Scalar::F32, 1), row_major && explicit);
                let column =
                    types.add(TypeKind::Vector { element, lanes, stride: if row_major { 16 } else { 0 } });
                TypeKind::Matrix { column, columns, stride: if explicit { 16 } else { 0 }, row_major }
            }
            Self::Array(ref element, length) => {
                let element = element.lay_out(types, explicit);
                TypeKind::Array { element, length: Some(length), stride: extent(room(types, element)) }
            }
            Self::Struct(ref members) => {
                let members: Vec<Type> =
                    members.iter().map(|member| member.lay_out(types, explicit)).collect();
                return record(types, &members, explicit, false);
            }
        };
        types.add(kind)
    }
}

fn record(types: &mut Types, members: &[Type], explicit: bool, block: bool) -> Type {
    let (mut record, mut end) = (Struct::default(), 0u32);
    for &ty in members {
        let mut member = Member::new(ty);
        let size = types.size(ty) as u32;
        let is_scalar = matches!(types[ty], TypeKind::Scalar(_));
        let offset = end.next_multiple_of(if is_scalar { size } else { 32 });
        end = offset + if is_scalar { size } else { size.next_multiple_of(32) };
        if explicit {
            member.offset = Extent::Bytes(offset);
        }
        record.members.push(member);
    }
    if block {
        record.decorations.set(Decoration::Block, 0);
    }
    types.add(TypeKind::Struct(Box::new(record)))
}

fn constant(globals: &mut Globals, choices: &mut Choices, ty: Type) -> Constant {
    let types = globals.types();
    let mut lanes = |number: ValueType, count: u32| {
        ConstantData::Lanes(
            (0..count * u32::from(number.lanes())).map(|_| choices.integer(number.bits())).collect(),
        )
    };
    let count = types.part_count(ty).unwrap_or(1);
    let data = match (types.value_type(ty), &types[ty]) {
        (Some(number), _) => lanes(number, 1),
        (_, &TypeKind::Array { element, .. })
            if count.is_multiple_of(2) && types.value_type(element).is_some() =>
        {
            lanes(types.value_type(element).unwrap(), count)
        }
        _ if choices.chance(15) => ConstantData::Zero,
        _ => {
            let parts: Vec<Type> = (0..count).map(|index| types.part(ty, index).unwrap()).collect();
            ConstantData::Composite(parts.into_iter().map(|part| constant(globals, choices, part)).collect())
        }
    };
    globals.add_constant(data)
}

pub(super) struct World {
    /// The types that variables have, in the natural layout.
    pub(super) types: Vec<Type>,
    pub(super) invocation_index: Variable,
    /// Two views of buffer 0:0: counters, and a record for each invocation, which holds its trace
    /// and something of each type.
    pub(super) buffers: [Variable; 2],
    /// Buffer 0:1: words for all, and words for each invocation.
    pub(super) input: Variable,
    /// Words for all, and the address of buffer 0:0.
    pub(super) push_constants: Variable,
    /// A fragment's input and output.
    pub(super) interface: [Variable; 2],
    /// An element for each invocation.
    pub(super) shared: Variable,
    pub(super) private: Vec<Variable>,
    /// A private variable that is never written.
    pub(super) table: Variable,
}

impl World {
    pub(super) fn new(features: &Features, choices: &mut Choices) -> (Module, Self) {
        let addressing = match features.flavor {
            Flavor::Kernel => AddressingModel::Physical64,
            _ if features.pointers => AddressingModel::PhysicalStorageBuffer64,
            _ => AddressingModel::Logical,
        };
        let mut module = Module::new(Version::new(1, 6), addressing, MemoryModel::GLSL450);
        module.header_mut().capabilities = CAPABILITIES.into();
        let globals = module.globals_mut();
        let shapes: Vec<Shape> = (0..3).map(|depth| Shape::choose(features, choices, depth)).collect();
        let table = globals.types_mut();
        let types: Vec<Type> = shapes.iter().map(|shape| shape.lay_out(table, false)).collect();

        let each = |shape: Shape| Shape::Array(Box::new(shape), INVOCATIONS);
        let own = Shape::Struct([&[Shape::words(TRACE_WORDS)], &shapes[..]].concat());
        let mut block = |members: &[Shape]| {
            let members: Vec<Type> = members.iter().map(|member| member.lay_out(table, true)).collect();
            record(table, &members, true, true)
        };
        let buffer = block(&[Shape::words(4), each(own)]);
        let input = block(&[Shape::words(INPUT_WORDS), each(Shape::words(INPUT_WORDS))]);
        let push_constants = block(&[Shape::words(INPUT_WORDS), Shape::Number(Scalar::U64, 1)]);
        let (word, shared) = (table.vector(Scalar::U32, 1), choices.pick(&types));
        let shared = table.add(TypeKind::Array {
            element: shared,
            length: Some(INVOCATIONS + 1),
            stride: Extent::Natural,
        });

        let add = |globals: &mut Globals, name: &str, space, ty, decorations: &[(Decoration, u32)]| {
            let mut data = VariableData::new(space, ty);
            (data.name, data.decorations) = (Some(name.into()), decorations.iter().copied().collect());
            globals.add_variable(data)
        };
        let bound =
            |binding, quality| [(Decoration::DescriptorSet, 0), (Decoration::Binding, binding), (quality, 0)];
        let flat = |location| [(Decoration::Location, location), (Decoration::Flat, 0)];
        let index: &[_] = match features.flavor {
            Flavor::Fragment => &flat(0),
            _ => &[(Decoration::BuiltIn, BuiltIn::LocalInvocationIndex.0)],
        };
        let invocation_index = add(globals, "who", AddressSpace::Input, word, index);
        let interface = [
            add(globals, "in", AddressSpace::Input, choices.pick(&types[..2]), &flat(1)),
            add(globals, "out", AddressSpace::Output, choices.pick(&types[..2]), &flat(0)[..1]),
        ];
        let buffers = ["data", "alias"]
            .map(|name| add(globals, name, AddressSpace::Storage, buffer, &bound(0, Decoration::Aliased)));
        let input = add(globals, "input", AddressSpace::Storage, input, &bound(1, Decoration::NonWritable));
        let push_constants = add(globals, "push", AddressSpace::PushConstant, push_constants, &[]);
        let shared = add(globals, "shared", AddressSpace::Workgroup, shared, &[]);
        let [first, second, table] = ["first", "second", "table"].map(|name| {
            let ty = choices.pick(&types);
            let variable = add(globals, name, AddressSpace::Private, ty, &[]);
            globals[variable].initializer = Some(constant(globals, choices, ty));
            variable
        });
        let private = vec![first, second];
        (
            module,
            Self {
                types,
                interface,
                invocation_index,
                buffers,
                input,
                push_constants,
                shared,
                private,
                table,
            },
        )
    }

    pub(super) fn pointer_parameter(&self, choices: &mut Choices) -> ValueType {
        let space = if choices.chance(75) { AddressSpace::Function } else { AddressSpace::Private };
        ValueType::Pointer { space, pointee: choices.pick(&self.types) }
    }
}

const CAPABILITIES: [Capability; 22] = [
    Capability::Shader,
    Capability::Int8,
    Capability::Int16,
    Capability::Int64,
    Capability::Float16,
    Capability::Float64,
    Capability::StorageBuffer8BitAccess,
    Capability::StorageBuffer16BitAccess,
    Capability::Int64Atomics,
    Capability::GroupNonUniform,
    Capability::GroupNonUniformVote,
    Capability::GroupNonUniformBallot,
    Capability::GroupNonUniformArithmetic,
    Capability::GroupNonUniformClustered,
    Capability::GroupNonUniformShuffle,
    Capability::GroupNonUniformShuffleRelative,
    Capability::GroupNonUniformQuad,
    Capability::Matrix,
    Capability::VariablePointersStorageBuffer,
    Capability::VariablePointers,
    Capability::PhysicalStorageBufferAddresses,
    Capability::DemoteToHelperInvocation,
];
