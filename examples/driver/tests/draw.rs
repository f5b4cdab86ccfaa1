//! The scene, as the simulated machine draws it.

use nacre::interp::{Filter, Image, ImageShape, Interpreter, Port, Resource, Sampler};
use nacre::ir::spirv::BuiltIn;
use nacre::ir::{AddressSpace, Module, Robustness, Target};
use nacre_example_driver::raster::{Pixels, rasterize};
use nacre_example_driver::{Descriptor, Layout, Record, compile_pipeline, scene};

/// Nacre's interpreter, as a device with robust buffers that has the scene's descriptors.
fn interpreter(module: &Module) -> Interpreter<'_> {
    let (mut interpreter, mut device) = (Interpreter::new(module, 0).unwrap(), Target::generic());
    device.set_robustness(AddressSpace::Storage, Robustness::Robust2);
    interpreter.set_target(&device);
    for ((set, binding, _), descriptor) in scene::BINDINGS.into_iter().zip(scene::descriptors()) {
        match descriptor {
            Descriptor::Buffer(words) => {
                interpreter.set_buffer(set, binding, words.into_iter().flat_map(u32::to_le_bytes).collect())
            }
            Descriptor::Image { side, texels } => {
                let (resource, mut sampler) =
                    (Resource::Bound { set, binding, element: 0 }, Sampler::default());
                let shape = ImageShape::new([side as u32, side as u32, 1]);
                let image = Image::new(shape, |at| {
                    texels[at.position[1] as usize * side + at.position[0] as usize].map(f32::to_bits)
                });
                sampler.filter = Filter::Linear;
                interpreter.set_image(resource, image.unwrap());
                interpreter.set_sampler(resource, sampler);
            }
        }
    }
    interpreter
}

fn run(interpreter: &mut Interpreter<'_>, inputs: &Record) -> Result<Record, nacre::interp::Error> {
    (0..)
        .zip(inputs[4..].chunks(4))
        .for_each(|(location, words)| interpreter.set_input(Port::Location(location), words));
    interpreter.dispatch([1, 1, 1])?;
    let mut outputs: Record = [0; _];
    for (port, words) in interpreter.outputs() {
        let start = match port {
            Port::Location(location) => 4 + 4 * location as usize,
            Port::BuiltIn(BuiltIn::Position) => 0,
            _ => panic!("a record has no {port:?}"),
        };
        outputs[start..].iter_mut().zip(words).for_each(|(own, word)| *own = word.expect("it is defined"));
    }
    Ok(outputs)
}

/// How many pixels differ by more than the interpreter's filter, with its eight bits of fraction, explains.
fn differences(one: &Pixels, other: &[[u8; 3]]) -> usize {
    assert_eq!(one.len(), other.len());
    one.iter()
        .zip(other)
        .filter(|(one, other)| (0..3).any(|channel| one[channel].abs_diff(other[channel]) > 1))
        .count()
}

#[test]
fn the_pixels_are_those_of_the_unlowered_shaders() {
    const SIDE: usize = 96;
    let modules = [scene::VERTEX, scene::FRAGMENT].map(|text| nacre::load(text).unwrap());
    let [mut vertex, mut fragment] = modules.each_ref().map(interpreter);
    let triangles: Vec<_> = scene::torus()
        .iter()
        .map(|corners| corners.map(|corner| run(&mut vertex, &corner).unwrap()))
        .collect();
    let expected = rasterize(&triangles, SIDE, |corners, [second, third]| {
        let blend = |word: usize| {
            let [a, b, c] = corners.map(|corner| f32::from_bits(corner[word]));
            (a + second * (b - a) + third * (c - a)).to_bits()
        };
        run(&mut fragment, &std::array::from_fn(blend))
    });
    let (expected, actual) = (expected.unwrap(), scene::render(SIDE).unwrap());
    assert!(expected.iter().collect::<std::collections::HashSet<_>>().len() > 1000, "the picture is blank");
    assert_eq!(differences(&expected, &actual), 0);
}

#[test]
fn the_manual_shows_what_is_drawn() {
    let file = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/driver.png")).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let side = reader.next_frame(&mut bytes).unwrap().width as usize;
    // Another system's sines may move an edge across a pixel's centre.
    assert!(differences(&scene::render(side).unwrap(), bytes.as_chunks().0) < 8);
}

#[test]
fn only_the_varyings_that_vary_are_stored() {
    let layout = Layout::new(&scene::BINDINGS);
    let [vertex, _] =
        compile_pipeline(scene::VERTEX.as_bytes(), scene::FRAGMENT.as_bytes(), &layout).unwrap();
    let listing = vertex.to_string();
    assert_eq!(
        [listing.matches("Store").count(), listing.matches("FloatSqrt").count()],
        [4 + 3 + 2, 0],
        "{listing}"
    );
}
