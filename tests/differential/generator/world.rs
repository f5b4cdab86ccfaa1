//! The types and global variables of a generated program.

use nacre::ir::spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Version};
use nacre::ir::{
    AddressSpace, Constant, ConstantData, Extent, Globals, Header, Member, Module, Scalar, Stage, Struct,
    Type, TypeKind, Types, ValueType, Variable, VariableData,
};

use super::stages::VERTICES;
use super::{DESCRIPTORS, FIRST_FLOAT_INPUT, Features, INVOCATIONS, SIGNALS, binding};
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

fn array(types: &mut Types, element: Type, length: u32) -> Type {
    types.add(TypeKind::Array { element, length: Some(length), stride: Extent::Natural })
}

/// The variable of this name, which is added if there is none yet.
fn add(
    globals: &mut Globals,
    name: &str,
    space: AddressSpace,
    ty: Type,
    decorations: &[(Decoration, u32)],
) -> Variable {
    let known = globals.variables().find(|(_, data)| data.name.as_deref() == Some(name)).map(|found| found.0);
    known.unwrap_or_else(|| {
        let mut data = VariableData::new(space, ty);
        (data.name, data.decorations) = (Some(name.into()), decorations.iter().copied().collect());
        globals.add_variable(data)
    })
}

/// An input whose first lane tells the invocations apart.
fn invocation_index(globals: &mut Globals, stage: Stage) -> Variable {
    let built_in = |built_in: BuiltIn| vec![(Decoration::BuiltIn, built_in.0)];
    let (scalar, lanes, decorations) = match stage {
        Stage::Compute | Stage::Kernel | Stage::Task | Stage::Mesh => {
            (Scalar::U32, 1, built_in(BuiltIn::LocalInvocationIndex))
        }
        Stage::Vertex => (Scalar::U32, 1, vec![(Decoration::Location, 0)]),
        Stage::Fragment => (Scalar::U32, 1, vec![(Decoration::Location, 0), (Decoration::Flat, 0)]),
        Stage::TessellationControl | Stage::Geometry => (Scalar::U32, 1, built_in(BuiltIn::InvocationId)),
        Stage::TessellationEvaluation => (Scalar::F32, 3, built_in(BuiltIn::TessCoord)),
        _ => (Scalar::U32, 3, built_in(BuiltIn::LaunchIdKHR)),
    };
    let ty = globals.types_mut().vector(scalar, lanes);
    add(globals, "who", AddressSpace::Input, ty, &decorations)
}

/// What a stage is handed, and what it hands on.
fn interface(
    globals: &mut Globals,
    stage: Stage,
    types: &[Type],
    choices: &mut Choices,
) -> [Option<Variable>; 2] {
    use AddressSpace::*;
    // Each has a space, and a length unless it is not an array.
    let call = Some((choices.pick(&[RayPayload, CallableData]), 0));
    let sides = match stage {
        Stage::Vertex | Stage::Fragment => [Some((Input, 0)), Some((Output, 0))],
        Stage::TessellationControl => [Some((Input, VERTICES)), Some((Output, INVOCATIONS))],
        Stage::TessellationEvaluation | Stage::Geometry => [Some((Input, VERTICES)), Some((Output, 0))],
        Stage::Task => [None, Some((TaskPayload, INVOCATIONS))],
        Stage::Mesh => [Some((TaskPayload, VERTICES)), Some((Output, INVOCATIONS))],
        Stage::RayGeneration => [None, call],
        Stage::ClosestHit => [Some((choices.pick(&[IncomingRayPayload, HitAttribute]), 0)), call],
        Stage::Miss => [Some((IncomingRayPayload, 0)), call],
        Stage::Callable => [Some((IncomingCallableData, 0)), Some((CallableData, 0))],
        Stage::Intersection => [None, Some((HitAttribute, 0))],
        Stage::AnyHit => [Some((IncomingRayPayload, 0)), None],
        _ => [None, None],
    };
    [("in", sides[0]), ("out", sides[1])].map(|(name, side)| {
        let ((space, length), one) = (side?, choices.pick(types));
        let ty = if length > 0 { array(globals.types_mut(), one, length) } else { one };
        let decorations: &[_] = match (space, stage) {
            (Input, Stage::Fragment) => &[(Decoration::Location, 1), (Decoration::Flat, 0)],
            (Input | Output, _) => &[(Decoration::Location, 1)],
            _ => &[],
        };
        Some(add(globals, name, space, ty, decorations))
    })
}

fn declare_features(features: &Features, header: &mut Header) {
    use Capability as It;
    header.capabilities = CAPABILITIES.into();
    let mut declare = |capabilities: &[Capability], extension: Option<&str>| {
        header.capabilities.extend(capabilities);
        header.extensions.extend(extension.map(Box::from));
    };
    match features.stage {
        Stage::Compute | Stage::Kernel | Stage::Vertex => {}
        Stage::Fragment => {
            declare(&[It::DerivativeControl, It::InterpolationFunction, It::SampleRateShading], None)
        }
        Stage::TessellationControl | Stage::TessellationEvaluation => declare(&[It::Tessellation], None),
        Stage::Geometry => declare(&[It::Geometry], None),
        Stage::Task | Stage::Mesh => declare(&[It::MeshShadingEXT], Some("SPV_EXT_mesh_shader")),
        _ => declare(&[It::RayTracingKHR], Some("SPV_KHR_ray_tracing")),
    }
    if features.resources {
        declare(
            &[It::ShaderNonUniform, It::Sampled1D, It::ImageQuery, It::ImageGatherExtended, It::MinLod],
            None,
        );
    }
    if features.matrices {
        declare(&[It::CooperativeMatrixKHR], Some("SPV_KHR_cooperative_matrix"));
    }
    if features.memory_model {
        declare(&[It::VulkanMemoryModel, It::VulkanMemoryModelDeviceScope], None);
    }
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
    /// Words that start as zero, for messages between subgroups.
    pub(super) signals: Variable,
    /// What the stage before, or the shader that calls this one, hands over.
    pub(super) stage_input: Option<Variable>,
    /// What is handed to the next stage, or to the shaders that this one calls.
    pub(super) output: Option<Variable>,
    /// An element for each invocation.
    pub(super) shared: Variable,
    pub(super) private: Vec<Variable>,
    /// A private variable that is never written.
    pub(super) table: Variable,
}

impl World {
    pub(super) fn new(features: &Features, choices: &mut Choices) -> (Module, Self) {
        let addressing = match features.stage {
            Stage::Kernel => AddressingModel::Physical64,
            _ if features.pointers => AddressingModel::PhysicalStorageBuffer64,
            _ => AddressingModel::Logical,
        };
        let model = if features.memory_model { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let mut module = Module::new(Version::new(1, 6), addressing, model);
        declare_features(features, module.header_mut());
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
        let signals = block(&[Shape::words(SIGNALS)]);
        let shared = choices.pick(&types);
        let shared = table.add(TypeKind::Array {
            element: shared,
            length: Some(INVOCATIONS + 1),
            stride: Extent::Natural,
        });

        let bound =
            |binding, quality| [(Decoration::DescriptorSet, 0), (Decoration::Binding, binding), (quality, 0)];
        let invocation_index = invocation_index(globals, features.stage);
        let [stage_input, output] = interface(globals, features.stage, &types[..2], choices);
        let quality = if features.memory_model { Decoration::Aliased } else { Decoration::Coherent };
        let signals =
            add(globals, "signals", AddressSpace::Storage, signals, &bound(binding::SIGNALS, quality));
        let buffers = ["data", "alias"].map(|name| {
            add(globals, name, AddressSpace::Storage, buffer, &bound(binding::DATA, Decoration::Aliased))
        });
        let input = add(
            globals,
            "input",
            AddressSpace::Storage,
            input,
            &bound(binding::INPUT, Decoration::NonWritable),
        );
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
                signals,
                stage_input,
                output,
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

    pub(super) fn built_in(
        &self,
        globals: &mut Globals,
        built_in: BuiltIn,
        scalar: Scalar,
        lanes: u8,
    ) -> Variable {
        let ty = globals.types_mut().vector(scalar, lanes);
        add(globals, &built_in.to_string(), AddressSpace::Input, ty, &[(Decoration::BuiltIn, built_in.0)])
    }

    /// A pair of floats, which at the second location is read at the fragment's own sample.
    pub(super) fn smooth_input(&self, globals: &mut Globals, location: u32) -> Variable {
        let (ty, is_second) = (globals.types_mut().vector(Scalar::F32, 2), location > FIRST_FLOAT_INPUT);
        let decorations =
            &[(Decoration::Location, location), (Decoration::Sample, 0)][..1 + usize::from(is_second)];
        add(globals, &format!("smooth{location}"), AddressSpace::Input, ty, decorations)
    }

    /// One handle, or an array of `count`.
    pub(super) fn resource(
        &self,
        globals: &mut Globals,
        binding: u32,
        kind: TypeKind,
        count: u32,
    ) -> Variable {
        let one = globals.types_mut().add(kind);
        let ty = if count > 1 { array(globals.types_mut(), one, count) } else { one };
        let decorations =
            [(Decoration::DescriptorSet, 0), (Decoration::Binding, binding), (Decoration::Aliased, 0)];
        let count = if binding == binding::STORAGE_IMAGE { 3 } else { 2 };
        add(globals, &format!("resource{}", ty.index()), AddressSpace::Resource, ty, &decorations[..count])
    }

    /// An array of buffers, each with a word and a pair of words.
    pub(super) fn buffer_array(&self, globals: &mut Globals, space: AddressSpace) -> Variable {
        let members = [1, 2].map(|lanes| globals.types_mut().vector(Scalar::U32, lanes));
        let block = record(globals.types_mut(), &members, true, true);
        let ty = array(globals.types_mut(), block, DESCRIPTORS);
        let binding =
            if space == AddressSpace::Uniform { binding::UNIFORM_BUFFERS } else { binding::STORAGE_BUFFERS };
        add(
            globals,
            &format!("{space}s"),
            space,
            ty,
            &[(Decoration::DescriptorSet, 0), (Decoration::Binding, binding)],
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
