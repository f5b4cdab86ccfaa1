use nacre_interp::{ErrorKind, Filter, Image, ImageShape, Interpreter, Port, Resource, Sampler, Texel, Wrap};

use crate::{bytes, compute, floats, parse, ports, words};

const FIRST: Resource = Resource::Bound { set: 0, binding: 0, element: 0 };

/// Four by four texels in three levels and twelve layers, each of which holds its x, y, layer and level.
fn image() -> Image {
    let shape = ImageShape::new([4, 4, 1]).with_levels(3).with_layers(12);
    Image::new(shape, |at| {
        [at.position[0], at.position[1], at.layer, at.level].map(|it| (it as f32).to_bits())
    })
    .unwrap()
}

/// What the first fragment of a quad gets, where `%uv` moves by two texels from pixel to pixel.
fn lookup(shape: &str, sampler: Sampler, instruction: &str) -> Vec<u32> {
    let (kind, operands) = instruction.split_once(' ').unwrap();
    let module = parse(&format!(
        "var @image: resource sampled<image<f32, {shape}>> [Binding 0]
        var @uv: input f32x2 [Location 0]; var @out: output f32x4 [Location 0]
        entry fragment @main
        fn @main() {{ %t = load @image; %uv = load @uv; %r: 32x4 = texture {kind} image: %t, {operands}; store @out, %r }}"
    ));
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_image(FIRST, image());
    interpreter.set_sampler(FIRST, sampler);
    interpreter.set_invocations(4);
    for who in 0..4 {
        interpreter.set_invocation_inputs(who, floats(&[who % 2, who / 2].map(|at| 0.625 + at as f32 / 2.0)));
    }
    interpreter.dispatch([1, 1, 1]).unwrap();
    let ports = &interpreter.stage_outputs()[0].invocations[0].ports;
    ports.get(Port::Location(0)).unwrap_or_default().iter().flatten().copied().collect()
}

#[track_caller]
fn assert_gives(shape: &str, sampler: Sampler, cases: &[(&str, [f32; 4])]) {
    for (instruction, expected) in cases {
        let actual: Vec<f32> = lookup(shape, sampler, instruction).into_iter().map(f32::from_bits).collect();
        assert_eq!(actual, expected, "{instruction}");
    }
}

#[test]
fn levels_offsets_and_projection() {
    let cases = [
        ("sample coordinate: %uv", [1.0, 1.0, 0.0, 1.0]),
        ("sample coordinate: %uv, bias: -1.0", [2.0, 2.0, 0.0, 0.0]),
        ("sample coordinate: %uv, min_lod: 2.0", [0.0, 0.0, 0.0, 2.0]),
        ("sample coordinate: %uv, projector: 2.0", [1.0, 1.0, 0.0, 0.0]),
        ("sample coordinate: %uv, lod: 0.0, offset: (2, -1)", [0.0, 1.0, 0.0, 0.0]),
        ("sample coordinate: %uv, gradient_x: (0.0, 1.0), gradient_y: (0.0, 0.0)", [0.0, 0.0, 0.0, 2.0]),
        ("query_lod coordinate: %uv", [1.0, 1.0, 0.0, 0.0]),
        ("fetch coordinate: (0, 1), lod: 1, offset: (1, 0)", [1.0, 1.0, 0.0, 1.0]),
    ];
    assert_gives("2D", Sampler::default(), &cases);
    assert_eq!(lookup("2D", Sampler::default(), "fetch coordinate: (2, 0), lod: 1"), []);
    assert_eq!(lookup("2D, arrayed", Sampler::default(), "size lod: 1")[..3], [2, 2, 12]);
    assert_eq!(lookup("Cube, arrayed", Sampler::default(), "size lod: 0")[..3], [4, 4, 2]);
}

#[test]
fn filters_and_edges() {
    let mut sampler = Sampler::default();
    (sampler.filter, sampler.level_filter) = (Filter::Linear, Filter::Linear);
    let cases = [
        ("sample coordinate: (0.4375, 0.5), lod: 0.0", [1.25, 1.5, 0.0, 0.0]),
        ("sample coordinate: (0.5, 0.5), lod: 0.25", [1.25, 1.25, 0.0, 0.25]),
        ("sample coordinate: (0.5, 0.5), reference: 1.5, lod: 0.0", [0.5, 0.0, 0.0, 1.0]),
    ];
    assert_gives("2D", sampler, &cases);
    for (wrap, x) in
        [(Wrap::Repeat, 1.0), (Wrap::Mirror, 2.0), (Wrap::Edge, 3.0), (Wrap::Border([0; 4]), 0.0)]
    {
        sampler.wrap = wrap;
        assert_gives("2D", sampler, &[("sample coordinate: (1.375, 0.125), lod: 0.0", [x, 0.0, 0.0, 0.0])]);
    }
}

#[test]
fn gathers() {
    let cases = [
        ("gather coordinate: (0.5, 0.25), component: 0", [1.0, 2.0, 2.0, 1.0]),
        ("gather coordinate: (0.5, 0.25), component: 1", [1.0, 1.0, 0.0, 0.0]),
        ("gather coordinate: (0.5, 0.25), reference: 1.5", [0.0, 1.0, 1.0, 0.0]),
        (
            "gather coordinate: (0.5, 0.25), component: 0, offsets: (0, 0, 1, 0, 2, 0, -1, 0)",
            [1.0, 2.0, 3.0, 0.0],
        ),
    ];
    assert_gives("2D", Sampler::default(), &cases);
}

#[test]
fn layers_and_faces() {
    let layers = [
        ("sample coordinate: (0.0, 0.0, 2.5), lod: 0.0", [0.0, 0.0, 2.0, 0.0]),
        ("sample coordinate: (0.0, 0.0, 40.0), lod: 0.0", [0.0, 0.0, 11.0, 0.0]),
    ];
    assert_gives("2D, arrayed", Sampler::default(), &layers);
    let faces = [
        ("sample coordinate: (4.0, 1.0, 3.0, 0.0), lod: 0.0", [0.0, 1.0, 0.0, 0.0]),
        ("sample coordinate: (-4.0, 1.0, 3.0, 0.0), lod: 0.0", [3.0, 1.0, 1.0, 0.0]),
        ("sample coordinate: (1.0, 4.0, 3.0, 0.0), lod: 0.0", [2.0, 3.0, 2.0, 0.0]),
        ("sample coordinate: (1.0, -4.0, 3.0, 0.0), lod: 0.0", [2.0, 0.0, 3.0, 0.0]),
        ("sample coordinate: (1.0, 3.0, 4.0, 0.0), lod: 0.0", [2.0, 0.0, 4.0, 0.0]),
        ("sample coordinate: (1.0, 3.0, -4.0, 1.0), lod: 0.0", [1.0, 0.0, 11.0, 0.0]),
    ];
    assert_gives("Cube, arrayed", Sampler::default(), &faces);
}

#[test]
fn storage_images_and_their_atomics() {
    let module = compute(
        3,
        "var @image: resource image<u32, 1D, storage, format R32ui> [Binding 1]",
        "%t = load @image; texture write image: %t, coordinate: %x, texel: %i
        %texel: ptr<image, u32> = texel_pointer @image, 0, 0
        %old: 32 = atomic %texel, 2 [operation=iadd]; store %own, %old",
    );
    let (mut interpreter, resource) =
        (Interpreter::new(&module, 0).unwrap(), Resource::Bound { set: 0, binding: 1, element: 0 });
    interpreter.set_buffer(0, 0, bytes(&[9, 2, 1]));
    interpreter.set_image(resource, Image::new(ImageShape::new([3, 1, 1]), |_| [5; 4]).unwrap());
    interpreter.dispatch([1, 1, 1]).unwrap();
    assert_eq!(words(&interpreter, 0), [5, 7, 9]);
    let texels =
        [0, 1, 2].map(|x| interpreter.image(resource).unwrap().texel(Texel::at([x, 0, 0])).unwrap()[0]);
    assert_eq!(texels, [11, 2, 1]);
}

#[test]
fn descriptors_in_a_heap() {
    let module = compute(
        2,
        "capability DescriptorHeapEXT; var @heap: resource void [BuiltIn ResourceHeapEXT]",
        "%all: ptr<resource, array<buffer<storage>, stride 16>> = cast @heap; %one = element %all, %x
        %start: ptr<storage, u32> = buffer_pointer %one; %y = load %start; store %own, %y",
    );
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_strict(true);
    interpreter.set_buffer(0, 0, bytes(&[2, 1]));
    [16, 32].into_iter().for_each(|offset| interpreter.set_heap_buffer(offset, bytes(&[offset + 1])));
    interpreter.dispatch([1, 1, 1]).unwrap();
    assert_eq!(words(&interpreter, 0), [33, 17]);
}

#[test]
fn an_image_has_a_sensible_size() {
    let kind = |shape| Image::new(shape, |_| [0; 4]).unwrap_err().kind();
    assert_eq!(kind(ImageShape::new([4, 0, 1])), ErrorKind::Invalid);
    assert_eq!(kind(ImageShape::new([4; 3]).with_levels(33)), ErrorKind::Invalid);
    assert_eq!(kind(ImageShape::new([u32::MAX; 3])), ErrorKind::Limit);
}

#[test]
fn an_implicit_level_needs_one_descriptor_in_a_quad() {
    let strictly = |level: &str, indices: [u32; 8]| {
        let module = parse(&format!(
            "var @images: resource array<sampled<image<f32, 2D>>, 2> [Binding 0]; var @i: input u32 [Location 0, Flat]
            entry fragment @main
            fn @main() {{
              %i = load @i; %p = element @images, %i [non_uniform]; %t = load %p
              %r: 32x4 = texture sample image: %t, coordinate: (0.5, 0.5){level}
            }}"
        ));
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        for (who, element) in (0..).zip(indices) {
            let resource = Resource::Bound { set: 0, binding: 0, element };
            interpreter.set_image(resource, image());
            interpreter.set_sampler(resource, Sampler::default());
            interpreter.set_invocation_inputs(who, ports(&[(Port::Location(0), &[element])]));
        }
        interpreter.set_invocations(8);
        interpreter.set_strict(true);
        interpreter.dispatch([1, 1, 1])
    };
    let (by_quad, within_quad) = ([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 0, 1]);
    assert_eq!(strictly("", by_quad), Ok(()));
    assert_eq!(strictly(", lod: 0.0", within_quad), Ok(()));
    let error = strictly("", within_quad).unwrap_err();
    assert!(error.to_string().contains("5 and 6 of one quad"), "{error}");
}
