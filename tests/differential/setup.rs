//! What a program is given to work on: buffers, images, inputs and the shaders that it calls.

use std::hash::{DefaultHasher, Hash, Hasher};

use nacre::interp::{
    Ending, Filter, Host, Image, ImageShape, Interpreter, Port, Ports, Request, Resource, Sampler, Wrap,
};
use nacre::ir::spirv::{BuiltIn, Dim};
use nacre::ir::{AddressSpace, Effects, Module, Operation, Stage, TextureKind, Type, TypeKind, ValueType};

use crate::generator::{DESCRIPTORS, FIRST_FLOAT_INPUT, INVOCATIONS, SIGNALS, SUBGROUP_SIZE, binding};
use crate::recipe::Choices;

const BUFFER_WORDS: usize = 2048;

/// Words for all invocations, and then four for each: small, equal, and at the ends of ranges.
const INPUT: [[u32; 4]; 7] = [
    [0, 3, 0x8000_0001, 0x3fc0_0006],
    [0, 1, 0xffff_ffff, 0x4049_0fdb],
    [1, 1, 0x8000_0000, 0x1234_5678],
    [2, 7, 0x7fff_ffff, 0xffff_fffd],
    [3, 0, 0x7f80_0000, 0xc020_80ff],
    [5, 32, 0x0001_0002, 0x7fc0_7c01],
    [0, 2, 0x3f80_0000, 0xdead_beef],
];

/// The size of a descriptor before and after it is lowered. A heap holds each image at both offsets.
const DESCRIPTOR_SIZES: [u32; 2] = [8, 32];

/// What memory and inputs are full of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Data {
    /// What the random programs expect.
    Generated,
    /// Another shader may need small indices, or floats that do not vanish.
    Small,
    Floats,
    Mixed,
}

impl Data {
    fn words(self, choices: &mut Choices, count: usize) -> Vec<u32> {
        let word = |_| match self {
            Self::Generated => choices.integer(32) as u32,
            Self::Small => choices.below(3) as u32,
            Self::Mixed if choices.chance(60) => choices.below(9) as u32,
            _ => (choices.below(64) as f32 / 16.0 - 1.0).to_bits(),
        };
        (0..count).map(word).collect()
    }
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// It is made for a program as it first is, and then given to all that become of it.
pub(crate) struct Setup {
    pub(crate) data: Data,
    /// By set, binding and element.
    pub(crate) buffers: Vec<([u32; 3], Vec<u8>)>,
    pub(crate) images: Vec<(Resource, Image)>,
    samplers: Vec<(Resource, Sampler)>,
    has_heap: bool,
    stage: Stage,
}

fn image(ty: &nacre::ir::Image, choices: &mut Choices) -> Image {
    let size = match ty.dimension {
        Dim::Dim1D | Dim::Buffer => [8, 1, 1],
        Dim::Dim3D => [8, 4, 4],
        Dim::Cube => [4, 4, 1],
        _ => [8, 4, 1],
    };
    let shape = ImageShape::new(size)
        .with_layers(if ty.dimension == Dim::Cube { 6 } else { 1 } * if ty.arrayed { 2 } else { 1 })
        .with_levels(if ty.sampled == Some(false) { 1 } else { 3 })
        .with_samples(if ty.multisampled { 4 } else { 1 });
    let has_floats = ty.texel.is_none_or(|texel| texel.is_float());
    let mut word = || {
        let number = choices.below(64);
        // No depth is a simple fraction, which a projected reference could equal or just miss.
        if has_floats { ((number as f32 + 0.37) / 64.0).to_bits() } else { number as u32 }
    };
    Image::new(shape, |_| [word(), word(), word(), word()]).expect("a small image")
}

/// Levels are never blended, since lowering an offset only approximates that.
fn sampler(choices: &mut Choices) -> Sampler {
    let mut sampler = Sampler::default();
    sampler.filter = choices.pick(&[Filter::Nearest, Filter::Linear]);
    sampler.wrap = choices.pick(&[Wrap::Repeat, Wrap::Mirror, Wrap::Edge, Wrap::Border([0; 4])]);
    sampler
}

impl Setup {
    pub(crate) fn new(module: &Module, data: Data) -> Self {
        let (entry, types, mut choices) =
            (&module.entry_points()[0], module.globals().types(), Choices::new(0));
        let (buffers, images, samplers) = (Vec::new(), Vec::new(), Vec::new());
        let mut setup = Self { data, buffers, images, samplers, has_heap: false, stage: entry.stage };
        if data == Data::Generated {
            let inputs = INPUT.into_iter().flat_map(|words| [words, [0; 4]]).flatten();
            setup.buffers = vec![
                ([0, binding::DATA, 0], bytes(data.words(&mut choices, BUFFER_WORDS))),
                ([0, binding::INPUT, 0], bytes(inputs)),
                ([0, binding::SIGNALS, 0], bytes([0; SIGNALS as usize])),
            ];
        }
        let arguments =
            module.functions()[entry.function].parameters.iter().zip(0..).map(|(parameter, index)| {
                (if let ValueType::Opaque(ty) = parameter.ty { Some(ty) } else { None }, (0, index))
            });
        let variables = || module.globals().variables().map(|(_, variable)| variable);
        let declared = variables().filter_map(|it| Some((Some(it.ty), it.decorations.binding()?)));
        for (ty, (set, binding)) in declared.chain(arguments) {
            let is_array = |ty: &Type| matches!(types[*ty], TypeKind::Array { .. });
            let count = if ty.as_ref().is_some_and(is_array) { DESCRIPTORS } else { 1 };
            let kind = ty.map(|ty| if is_array(&ty) { types.element(ty).unwrap() } else { ty });
            for element in 0..count {
                let (resource, slot) = (Resource::Bound { set, binding, element }, [set, binding, element]);
                if let Some(ty) = kind.and_then(|kind| types.image(kind)) {
                    setup.images.retain(|bound| bound.0 != resource);
                    setup.images.push((resource, image(ty, &mut choices)));
                } else if setup.buffers.iter().all(|bound| bound.0 != slot) {
                    let count = if data == Data::Generated { 16 } else { 4096 >> (2 * element) };
                    setup.buffers.push((slot, bytes(data.words(&mut choices, count))));
                }
                setup.samplers.push((resource, sampler(&mut choices)));
            }
        }
        setup.has_heap = variables().any(|it| it.decorations.built_in() == Some(BuiltIn::ResourceHeapEXT));
        let heap_type = types.iter().find_map(|(ty, _)| types.image(ty)).filter(|_| setup.has_heap);
        for (ty, index) in heap_type.into_iter().flat_map(|ty| (0..DESCRIPTORS).map(move |index| (ty, index)))
        {
            let image = image(ty, &mut choices);
            setup
                .images
                .extend(DESCRIPTOR_SIZES.map(|size| (Resource::InResourceHeap(index * size), image.clone())));
        }
        setup
    }

    /// Where the heap's buffers are, each of which is at one of two offsets.
    pub(crate) fn heap_buffers(&self) -> impl Iterator<Item = [u32; 2]> {
        (0..if self.has_heap { 4 } else { 0 }).map(|index| DESCRIPTOR_SIZES.map(|size| index * size))
    }

    pub(crate) fn apply(&self, interpreter: &mut Interpreter<'_>) {
        for &([set, binding, element], ref bytes) in &self.buffers {
            interpreter.set_buffer_element(set, binding, element, bytes.clone());
        }
        self.heap_buffers().flatten().for_each(|offset| interpreter.set_heap_buffer(offset, vec![0; 64]));
        self.images.iter().for_each(|(resource, image)| interpreter.set_image(*resource, image.clone()));
        self.samplers.iter().for_each(|&(resource, sampler)| interpreter.set_sampler(resource, sampler));
        let choices = &mut Choices::new(1);
        if self.data == Data::Generated {
            let address = interpreter.buffer_address(0, binding::DATA).expect("it was set");
            let words = [1, 2, 0xffff_fffe, 0x105, 0, 0, 0, 0, address as u32, (address >> 32) as u32];
            interpreter.set_push_constants(bytes(words));
            interpreter.set_subgroup_size(SUBGROUP_SIZE);
        } else {
            interpreter.set_push_constants(bytes(self.data.words(choices, 128)));
            interpreter.set_workgroup_size([4, 1, 1]);
        }
        if !matches!(self.stage, Stage::Compute | Stage::Kernel) {
            self.give_inputs(interpreter, choices);
        }
    }

    fn ports(&self, choices: &mut Choices) -> Ports {
        let mut ports = Ports::default();
        for location in 0..if self.data == Data::Generated { FIRST_FLOAT_INPUT + 2 } else { 32 } {
            let has_floats = self.data == Data::Generated && location >= FIRST_FLOAT_INPUT;
            ports.set(
                Port::Location(location),
                &if has_floats { Data::Floats } else { self.data }.words(choices, 4),
            );
        }
        ports.set(Port::BuiltIn(BuiltIn::Position), &Data::Floats.words(choices, 4));
        ports
    }

    fn give_inputs(&self, interpreter: &mut Interpreter<'_>, choices: &mut Choices) {
        use BuiltIn as It;
        let floats = [It::FragCoord, It::PointCoord, It::SamplePosition, It::TessCoord, It::TessLevelOuter];
        let rays = [
            It::WorldRayOriginKHR,
            It::WorldRayDirectionKHR,
            It::ObjectRayOriginKHR,
            It::ObjectRayDirectionKHR,
        ];
        for built_in in floats.into_iter().chain(rays).chain([It::PointSize, It::RayTminKHR]) {
            interpreter.set_input(Port::BuiltIn(built_in), &[1.5f32, 2.5, 0.25, 1.0].map(f32::to_bits));
        }
        interpreter.set_input(Port::BuiltIn(It::ObjectToWorldKHR), &Data::Floats.words(choices, 12));
        interpreter.set_input(Port::BuiltIn(It::RayTmaxKHR), &[12f32.to_bits()]);
        let vertices = [It::VertexIndex, It::InstanceIndex, It::BaseVertex, It::BaseInstance];
        for built_in in
            vertices.into_iter().chain([It::FrontFacing, It::SampleId, It::PrimitiveId, It::HitKindKHR])
        {
            interpreter.set_input(Port::BuiltIn(built_in), &[1]);
        }
        (0..3).for_each(|vertex| interpreter.set_vertex_inputs(vertex, self.ports(choices)));
        let payload: Vec<_> = bytes(self.data.words(choices, 128)).into_iter().map(Some).collect();
        use AddressSpace::*;
        for space in [TaskPayload, IncomingRayPayload, IncomingCallableData, HitAttribute, ShaderRecord] {
            interpreter.set_payload(space, &payload);
        }

        // Helpers fill up the last quad. They use the first invocations' records, which they cannot change.
        let count = if self.stage == Stage::Fragment { INVOCATIONS.next_multiple_of(4) } else { INVOCATIONS };
        interpreter.set_invocations(count);
        interpreter.set_helpers(&(INVOCATIONS..count).collect::<Vec<_>>());
        for invocation in 0..count {
            let (mut ports, who) = (self.ports(choices), invocation % INVOCATIONS);
            if self.data == Data::Generated {
                ports.set(Port::Location(0), &[who]);
                ports.set(Port::BuiltIn(It::TessCoord), &[who as f32 / 8.0, 0.0, 0.0].map(f32::to_bits));
            }
            interpreter.set_invocation_inputs(invocation, ports);
        }
    }
}

/// The word, with any NaN that arithmetic makes made the same.
pub(crate) fn plain(word: u32) -> u32 {
    if word == 0xffc0_0000 { 0x7fc0_0000 } else { word }
}

/// A host that answers by a hash of the question, and notes what had effects.
#[derive(Default)]
pub(crate) struct Oracle {
    /// For each invocation, in order: a hash of each request that had effects, and any payload's bytes.
    pub(crate) effects: Vec<Vec<Option<u32>>>,
}

impl Oracle {
    fn hash(request: &Request<'_>) -> u32 {
        let mut hasher = DefaultHasher::new();
        (request.operation(), request.attributes()).hash(&mut hasher);
        for (index, ty) in request.operand_types().iter().enumerate() {
            request.resource(index).hash(&mut hasher);
            for &lane in request.operand(index).filter(|_| ty.is_number()).unwrap_or_default() {
                if ty.bits() == 32 { plain(lane as u32).into() } else { lane }.hash(&mut hasher);
            }
        }
        hasher.finish() as u32
    }

    fn notes(&mut self, request: &Request<'_>) -> &mut Vec<Option<u32>> {
        self.effects.resize(self.effects.len().max(request.invocation() + 1), Vec::new());
        &mut self.effects[request.invocation()]
    }
}

impl Host for Oracle {
    fn execute(&mut self, request: &Request<'_>, result: &mut [u64]) -> bool {
        let has_effects = match request.operation() {
            Operation::Texture(texture) => texture.kind() == TextureKind::Write,
            Operation::Intrinsic(intrinsic) if intrinsic.info().name().starts_with("dd") => return false,
            Operation::Intrinsic(intrinsic) => intrinsic.info().effects().intersects(Effects::OBSERVABLE),
            _ => return false,
        };
        let hash = Self::hash(request);
        self.notes(request).extend(has_effects.then_some(Some(hash)));
        // What has effects gets another answer each time, or a ray query would go on for ever.
        let trip = if has_effects { self.notes(request).len() as u32 } else { 0 };
        let mut choices = Choices::new(hash.wrapping_add(trip));
        result.fill_with(|| if request.ty().is_number() { choices.below(4) as u64 } else { 0 });
        request.ty().pointer().is_none()
    }

    fn call_shader(&mut self, request: &Request<'_>, payload: &mut [Option<u8>]) -> Option<Ending> {
        let (hash, notes) = (Self::hash(request), self.notes(request));
        notes.extend(payload.iter().map(|byte| byte.map(u32::from)).chain([Some(hash)]));
        let mut choices = Choices::new(hash.wrapping_add(notes.len() as u32));
        for word in payload.chunks_mut(4) {
            // It is drawn for an undefined word too, or the later words would depend on which are defined.
            let change = choices.below(4) as u8;
            word[0] = word[0].map(|byte| byte ^ change);
        }
        Some(choices.weighted(&[
            (6, Ending::Returned),
            (3, Ending::IgnoredIntersection),
            (1, Ending::TerminatedRay),
        ]))
    }
}
