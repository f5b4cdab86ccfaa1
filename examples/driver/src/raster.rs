//! The fixed stages around the shaders: triangles, perspective and a depth test. Nothing here comes from Nacre.

use crate::machine::{Descriptor, Program, Record};

/// Red, green and blue, row by row from the top.
pub type Pixels = Vec<[u8; 3]>;

const BACKGROUND: [u8; 3] = [24, 26, 34];

/// Draws triangles on the simulated machine, in a square of `side` pixels.
///
/// # Errors
/// If a program faults.
pub fn draw(
    [vertex, fragment]: &[Program; 2],
    table: &mut [Descriptor],
    triangles: &[[Record; 3]],
    side: usize,
) -> Result<Pixels, &'static str> {
    let mut shaded = triangles.to_vec();
    for record in shaded.as_flattened_mut() {
        *record = vertex.run(table, record)?;
    }
    rasterize(&shaded, side, |corners, weights| {
        fragment.run(table, &[corners.as_flattened(), &weights.map(f32::to_bits)].concat())
    })
}

/// Fills triangles whose vertices have been shaded, and lie in front of the eye. For each pixel, `fragment` gets the
/// nearest triangle with the weights of its second and third vertex, and gives a colour at location 0.
///
/// # Errors
/// The first that `fragment` gives.
pub fn rasterize<E>(
    triangles: &[[Record; 3]],
    side: usize,
    mut fragment: impl FnMut(&[Record; 3], [f32; 2]) -> Result<Record, E>,
) -> Result<Pixels, E> {
    let mut nearest = vec![(1.0, None); side * side];
    for triangle in triangles {
        let clip = triangle.map(|record| [0, 1, 2, 3].map(|lane| f32::from_bits(record[lane])));
        let screen = clip.map(|[x, y, _, w]| [x, y].map(|along| (along / w + 1.0) * side as f32 / 2.0));
        let span = |axis: usize| {
            let along = screen.map(|corner| corner[axis].max(0.0) as usize);
            along[0].min(along[1]).min(along[2])
                ..side.min(along[0].max(along[1]).max(along[2]).saturating_add(1))
        };
        let whole = area(screen[0], screen[1], screen[2]);
        for (x, y) in span(1).flat_map(|y| span(0).map(move |x| (x, y))) {
            let centre = [x as f32 + 0.5, y as f32 + 0.5];
            let flat = [0, 1, 2].map(|at| area(centre, screen[(at + 1) % 3], screen[(at + 2) % 3]) / whole);
            let weights = [0, 1, 2].map(|at| flat[at] / clip[at][3]);
            let (sum, depth): (f32, f32) =
                (weights.iter().sum(), (0..3).map(|at| weights[at] * clip[at][2]).sum());
            if flat.iter().all(|&weight| weight >= 0.0) && depth < nearest[y * side + x].0 {
                nearest[y * side + x] = (depth, Some((triangle, [weights[1] / sum, weights[2] / sum])));
            }
        }
    }
    let shade = |(_, covered): (f32, Option<_>)| {
        let Some((triangle, weights)) = covered else { return Ok(BACKGROUND) };
        let record = fragment(triangle, weights)?;
        Ok([4, 5, 6].map(|word| (f32::from_bits(record[word]) * 255.0).round() as u8))
    };
    nearest.into_iter().map(shade).collect()
}

/// Twice the signed area of a triangle.
fn area(a: [f32; 2], b: [f32; 2], c: [f32; 2]) -> f32 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}
