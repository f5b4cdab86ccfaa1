//! What an application would supply: two shaders, a layout, descriptors, and the mesh of a torus.

use std::error::Error;
use std::f32::consts::TAU;

use crate::raster::{Pixels, draw};
use crate::{Descriptor, Layout, Record, compile_pipeline};

/// The vertex shader.
pub const VERTEX: &str = include_str!("../shaders/mesh.vert.nacre");
/// The fragment shader.
pub const FRAGMENT: &str = include_str!("../shaders/mesh.frag.nacre");
/// The set, binding and count of each of the [`descriptors`].
pub const BINDINGS: [(u32, u32, u32); 3] = [(0, 0, 1), (0, 1, 1), (1, 0, 1)];

/// Compiles the shaders, and draws the scene in a square of `side` pixels.
///
/// # Errors
/// If the shaders are refused, or fault.
pub fn render(side: usize) -> Result<Pixels, Box<dyn Error>> {
    let programs = compile_pipeline(VERTEX.as_bytes(), FRAGMENT.as_bytes(), &Layout::new(&BINDINGS))?;
    Ok(draw(&programs, &mut descriptors(), &torus(), side)?)
}

/// The camera, two lights where the shader looks for four, and a checked pattern.
pub fn descriptors() -> [Descriptor; 3] {
    let buffer = |floats: &[[f32; 4]]| {
        Descriptor::Buffer(floats.as_flattened().iter().map(|it| it.to_bits()).collect())
    };
    // The columns of a matrix that tilts the torus, moves it four units away and projects it; then the ambient light.
    let camera = [
        [2.5, 0.0, 0.0, 0.0],
        [0.0, 1.5, -0.4, -0.8],
        [0.0, -2.0, -0.3, -0.6],
        [0.0, -0.3, 1.5, 4.0],
        [0.16, 0.0, 0.0, 0.0],
    ];
    // The direction and the colour of each.
    let lights = [[-0.48, 0.36, 0.8, 0.0], [0.85, 0.8, 0.7, 0.0], [0.8, 0.6, 0.0, 0.0], [0.2, 0.3, 0.5, 0.0]];
    let side = 16;
    let check = |at: usize| {
        if (at % side < 8) == (at / side < 8) { [0.95, 0.92, 0.88, 1.0] } else { [0.1, 0.55, 0.6, 1.0] }
    };
    [
        buffer(&camera),
        buffer(&lights),
        Descriptor::Image { side, texels: (0..side * side).map(check).collect() },
    ]
}

/// Triangles whose vertices have a place, a normal and a texture coordinate, at locations 0 to 2.
pub fn torus() -> Vec<[Record; 3]> {
    const STEPS: [usize; 2] = [36, 16];
    let vertex = |around: usize, across: usize| {
        let (u, v) = (around as f32 / STEPS[0] as f32, across as f32 / STEPS[1] as f32);
        let ((y, x), (up, out)) = ((u * TAU).sin_cos(), (v * TAU).sin_cos());
        let radius = 1.0 + 0.4 * out;
        let attributes = [
            [x * radius, y * radius, 0.4 * up, 0.0],
            [x * out, y * out, up, 0.0],
            [u * 9.0, v * 4.0, 0.0, 0.0],
        ];
        let mut record: Record = [0; _];
        record[4..]
            .iter_mut()
            .zip(attributes.as_flattened())
            .for_each(|(word, float)| *word = float.to_bits());
        record
    };
    let quad = |at: usize| {
        let [a, b, c, d] =
            [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(i, j)| vertex(at / STEPS[1] + i, at % STEPS[1] + j));
        [[a, b, c], [a, c, d]]
    };
    (0..STEPS[0] * STEPS[1]).flat_map(quad).collect()
}
