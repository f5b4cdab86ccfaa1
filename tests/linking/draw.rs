//! Runs a whole pipeline in the interpreter, stage after stage, on one primitive and one quad.

use std::collections::BTreeMap;

use fastrand::Rng;
use nacre::interp::{
    Ending, Filter, Host, Image, ImageShape, Interpreter, Outputs, Port, Ports, Request, Resource, Sampler,
};
use nacre::ir::analysis::{ResourceKind, Varying};
use nacre::ir::spirv::{AddressingModel, BuiltIn, Decoration, Dim, ExecutionMode};
use nacre::ir::{AddressSpace, Operation, Scalar, Shader, Stage, TypeKind};

/// All that an application could see of a draw, by name. An undefined word may become anything.
pub(crate) type Picture = BTreeMap<String, Vec<Option<u32>>>;

/// What buffers and attributes are full of.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Data {
    /// Floats up to 2, with few ties among them.
    Floats,
    /// Numbers that do as indices and counts.
    Small,
    /// For a shader that does not run on either.
    Zeroes,
}

impl Data {
    fn words(self, seed: u64, count: usize) -> Vec<u32> {
        let mut random = Rng::with_seed(seed);
        let word = |_| match self {
            Self::Floats => (random.u32(64..2000) as f32 / 1009.0).to_bits(),
            Self::Zeroes => 0,
            Self::Small => random.u32(..3),
        };
        (0..count).map(word).collect()
    }

    fn bytes(self, seed: u64, count: usize) -> Vec<u8> {
        self.words(seed, count).into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// How many descriptors of an array are bound.
const DESCRIPTORS: u32 = 8;

/// Answers ray queries and the like with zeroes.
struct Nothing;

impl Host for Nothing {
    fn execute(&mut self, request: &Request<'_>, _: &mut [u64]) -> bool {
        !matches!(request.operation(), Operation::Intrinsic(it) if it.info().name().starts_with("dd"))
    }
}

/// Binds what the shader declares. The contents depend only on the binding, so all stages agree on them.
fn bind(interpreter: &mut Interpreter<'_>, shader: &Shader, data: Data) {
    let (globals, types) = (shader.globals(), shader.globals().types());
    for (variable, declared) in globals.variables() {
        let Some((set, binding)) = declared.decorations.binding() else { continue };
        let element =
            types.element(declared.ty).filter(|_| matches!(types[declared.ty], TypeKind::Array { .. }));
        for index in 0..if element.is_some() { DESCRIPTORS } else { 1 } {
            let (seed, resource) = (
                u64::from(set * 1000 + binding * 10 + index),
                Resource::Bound { set, binding, element: index },
            );
            if let Some(image) = types.image(element.unwrap_or(declared.ty)) {
                let layers =
                    if image.dimension == Dim::Cube { 6 } else { 1 } * if image.arrayed { 4 } else { 1 };
                let shape = ImageShape::new([4, 4, if image.dimension == Dim::Dim3D { 4 } else { 1 }]);
                let shape = shape.with_layers(layers).with_samples(if image.multisampled { 8 } else { 1 });
                let data = if image.texel.is_some_and(Scalar::is_float) { Data::Floats } else { Data::Small };
                let mut words = data.words(seed, 1021).into_iter().cycle();
                interpreter.set_image(
                    resource,
                    Image::new(shape, |_| [0; 4].map(|_| words.next().unwrap())).unwrap(),
                );
            } else if matches!(
                ResourceKind::of(globals, variable),
                Some(ResourceKind::UniformBuffer | ResourceKind::StorageBuffer)
            ) {
                interpreter.set_buffer_element(set, binding, index, data.bytes(seed, 4096));
            }
            let mut sampler = Sampler::default();
            sampler.filter = Filter::Linear;
            interpreter.set_sampler(resource, sampler);
        }
    }
    interpreter.set_push_constants(data.bytes(1, 64));
    // A descriptor in a heap has another offset once it is lowered, so all hold the same.
    if shader.info().resources.iter().any(|resource| resource.kind == ResourceKind::Heap) {
        (0..64).for_each(|index| interpreter.set_heap_buffer(8 * index, data.bytes(3, 1024)));
    }
    // Whatever addresses a shader is given lead to this buffer.
    if shader.globals().types().addressing() == AddressingModel::PhysicalStorageBuffer64 {
        interpreter.set_buffer(99, 0, data.bytes(2, 4096));
        let address = interpreter.buffer_address(99, 0).unwrap().to_le_bytes();
        interpreter.set_push_constants(address.repeat(32));
        if matches!(data, Data::Zeroes) {
            interpreter.set_buffer(99, 0, address.repeat(2048));
        }
    }
    for built_in in
        [BuiltIn::FragCoord, BuiltIn::PointCoord, BuiltIn::BaryCoordKHR, BuiltIn::BaryCoordNoPerspKHR]
    {
        interpreter.set_input(Port::BuiltIn(built_in), &[0.5f32, 1.5, 0.25, 1.0].map(f32::to_bits));
    }
    use BuiltIn as It;
    for built_in in [It::InstanceIndex, It::ViewIndex, It::FrontFacing, It::SampleId, It::PrimitiveId] {
        interpreter.set_input(Port::BuiltIn(built_in), &[1]);
    }
    for built_in in [It::BaseVertex, It::BaseInstance, It::DrawIndex, It::ShadingRateKHR, It::Layer] {
        interpreter.set_input(Port::BuiltIn(built_in), &[0]);
    }
}

fn attributes(inputs: &[Varying], vertex: u32, data: Data) -> Ports {
    let mut ports = Ports::default();
    for (input, location) in inputs.iter().filter_map(|input| Some((input, input.location?))) {
        let data = if input.scalar.is_float() { data } else { Data::Small };
        ports.set(Port::Location(location), &data.words(u64::from(location * 8 + vertex), 4));
    }
    ports.set(Port::BuiltIn(BuiltIn::VertexIndex), &[vertex % 3]);
    ports
}

/// The inputs of one fragment. Each way to interpolate gives other numbers, and none changes a constant.
fn interpolate(inputs: &[Varying], vertices: &[Ports], primitive: &Ports, fragment: usize) -> Ports {
    let mut ports = BTreeMap::<Port, Vec<Option<u32>>>::new();
    for (input, location) in inputs.iter().filter_map(|input| Some((input, input.location?))) {
        let has = |mark| input.decorations.has(mark);
        for component in input.component..input.component + u32::from(input.lanes) * input.lane_width() {
            let (port, word) = (Port::Location(location + component / 4), component as usize % 4);
            let of = |ports: &Ports| ports.get(port)?.get(word).copied()?;
            let float = |vertex: usize| of(&vertices[vertex % vertices.len()]).map(f32::from_bits);
            let way =
                usize::from(has(Decoration::NoPerspective)) + 2 * usize::from(has(Decoration::Centroid));
            let blend = || {
                let weights = [fragment % 2 + way, fragment / 2 + 1].map(|steps| steps as f32 / 7.3);
                Some(
                    (float(0)? + weights[0] * (float(1)? - float(0)?) + weights[1] * (float(2)? - float(0)?))
                        .to_bits(),
                )
            };
            ports.entry(port).or_insert(vec![None; 4])[word] = match input.scalar {
                _ if has(Decoration::PerPrimitiveEXT) => of(primitive),
                _ if has(Decoration::Flat) => of(&vertices[0]),
                Scalar::F32 => blend(),
                _ => of(&vertices[(fragment + way) % vertices.len()]),
            };
        }
    }
    ports.iter().map(|(&port, words)| (port, words.as_slice())).collect()
}

/// Runs the stages in the order given. It fails if one of them does something undefined.
pub(crate) fn draw(stages: &[Shader], data: Data) -> Result<Picture, String> {
    let (mut picture, mut vertices, mut earlier) = (Picture::new(), Vec::<Ports>::new(), Outputs::default());
    for shader in stages {
        let (entry, stage) = (shader.entry_point(), shader.entry_point().stage);
        let declared = |space| shader.varyings(entry, space).map_err(|error| error.to_string());
        let inputs = declared(AddressSpace::Input)?;
        let mut interpreter = Interpreter::new(shader, 0).map_err(|error| format!("{stage}: {error}"))?;
        bind(&mut interpreter, shader, data);
        interpreter.set_step_budget(2_000_000);
        interpreter.set_undefined_fill(0xa5);
        interpreter.set_invocations(if stage == Stage::Geometry { 1 } else { 4 });
        interpreter.set_payload(AddressSpace::TaskPayload, &earlier.payload);
        if stage == Stage::Fragment && vertices.is_empty() {
            break;
        }
        (0..)
            .zip(vertices.iter().take(4))
            .for_each(|(index, ports)| interpreter.set_vertex_inputs(index, ports.clone()));
        for who in 0..4 {
            let mut ports = match stage {
                Stage::Vertex => attributes(&inputs, who, data),
                Stage::Fragment => interpolate(
                    &inputs,
                    &vertices,
                    earlier.primitives.first().unwrap_or(&Ports::default()),
                    who as usize,
                ),
                _ => earlier.shared.clone(),
            };
            ports.set(
                Port::BuiltIn(BuiltIn::TessCoord),
                &[who as f32 / 4.0, 0.25, 0.75 - who as f32 / 4.0].map(f32::to_bits),
            );
            interpreter.set_invocation_inputs(who, ports);
        }
        interpreter.dispatch_with([1, 1, 1], &mut Nothing).map_err(|error| format!("{stage}: {error}"))?;
        if interpreter.acted_on_undefined() {
            return Err(format!("{stage}: it acts on an undefined value"));
        }
        earlier = interpreter.stage_outputs()[0].clone();
        vertices = match stage {
            Stage::Geometry => {
                earlier.strips.iter().filter(|it| it.stream == 0).flat_map(|it| it.vertices.clone()).collect()
            }
            Stage::TessellationControl | Stage::Mesh => earlier.vertices.clone(),
            _ => earlier.invocations.iter().map(|invocation| invocation.ports.clone()).collect(),
        };

        let mut seen = |name: String, ports: &Ports, is_seen: &dyn Fn(Port) -> bool| {
            let ports = ports.iter().filter(|(port, _)| is_seen(*port));
            picture.extend(ports.map(|(port, words)| (format!("{stage} {name} {port:?}"), words.to_vec())));
        };
        let is_last = stages
            .iter()
            .rev()
            .find(|it| it.entry_point().stage != Stage::Fragment)
            .is_some_and(|it| std::ptr::eq(it, shader));
        let mut captured = declared(AddressSpace::Output)?;
        captured.retain(|output| entry.modes.has(ExecutionMode::Xfb) && output.feedback_offset.is_some());
        let is_seen = |port| match port {
            Port::BuiltIn(_) => is_last || stage == Stage::Fragment,
            _ => {
                stage == Stage::Fragment
                    || captured.iter().any(|it| it.location.map(Port::Location) == Some(port))
            }
        };
        vertices.iter().enumerate().for_each(|(index, ports)| seen(index.to_string(), ports, &is_seen));
        seen("patch".into(), &earlier.shared, &|port| matches!(port, Port::BuiltIn(_)));
        let endings = earlier.invocations.iter().map(|it| Some(u32::from(it.ending == Ending::Discarded)));
        picture.insert(format!("{stage} endings"), endings.chain([Some(vertices.len() as u32)]).collect());
        for (set, binding) in shader
            .globals()
            .variables()
            .filter(|it| it.1.space == AddressSpace::Storage)
            .filter_map(|it| it.1.decorations.binding())
        {
            let (Some(bytes), Some(undefined)) =
                (interpreter.buffer(set, binding), interpreter.undefined_bytes(set, binding))
            else {
                continue;
            };
            let word = |(bytes, undefined): (&[u8], &[bool])| {
                (!undefined.contains(&true)).then(|| u32::from_le_bytes(bytes.try_into().unwrap()))
            };
            // One that nothing writes may have been optimized away.
            if shader.info().writes_memory && bytes != data.bytes(u64::from(set * 1000 + binding * 10), 4096)
            {
                picture.insert(
                    format!("{stage} buffer {set}:{binding}"),
                    bytes.chunks(4).zip(undefined.chunks(4)).map(word).collect(),
                );
            }
        }
    }
    Ok(picture)
}

/// Checks that `actual` has each word that `expected` defines, or as a float one within `tolerance` of it.
pub(crate) fn compare(expected: &Picture, actual: &Picture, tolerance: f32) -> Result<(), String> {
    for (name, words) in expected {
        for (index, word) in words.iter().enumerate().filter_map(|(index, word)| Some((index, (*word)?))) {
            let other = actual.get(name).and_then(|words| *words.get(index)?);
            let is_near = |other: f32| {
                let float = f32::from_bits(word);
                // Without `precise`, nothing is promised of a result that is no number.
                tolerance > 0.0
                    && (!float.is_finite() || (float - other).abs() <= tolerance * float.abs().max(1.0))
            };
            if other != Some(word) && !other.map(f32::from_bits).is_some_and(is_near) {
                return Err(format!("word {index} of {name} is {other:x?}, not {word:x}"));
            }
        }
    }
    Ok(())
}
