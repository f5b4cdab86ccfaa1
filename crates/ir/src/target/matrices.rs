//! The multiplications of cooperative matrices that a machine has.

use crate::Scalar;
use crate::spirv::CooperativeMatrixUse;

/// A machine's instruction that multiplies two cooperative matrices and adds a third, and where it
/// expects their elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatrixUnit {
    sizes: [u32; 3],
    scalars: [Scalar; 4],
    subgroup_size: u32,
    /// For the left, right and accumulating matrices: by lane, and then by invocation.
    places: [Vec<(u32, u32)>; 3],
}

impl MatrixUnit {
    /// A unit for a left matrix of `rows` by `depth` elements, and a right one of `depth` by `columns`.
    ///
    /// `scalars` are the elements of the left matrix, the right one, the addend and the result. Of the
    /// left, right and accumulating matrices, each invocation holds as many elements as `lanes` says,
    /// in one vector. `place` gives the row and column for a use, an invocation and a lane. Several
    /// invocations may hold the same element.
    ///
    /// ```
    /// use nacre_ir::{MatrixUnit, Scalar::{F16, F32}};
    ///
    /// // Each of 32 invocations holds half a row.
    /// let unit = MatrixUnit::new([16, 16, 16], [F16, F16, F32, F32], 32, [8; 3], |_, invocation, lane| {
    ///     (invocation % 16, invocation / 16 * 8 + lane)
    /// });
    /// assert_eq!(unit.sizes(), [16, 16, 16]);
    /// ```
    ///
    /// # Panics
    /// If no vector has that many lanes, a place is outside its matrix, or an element has no place.
    pub fn new(
        [rows, columns, depth]: [u32; 3],
        scalars: [Scalar; 4],
        subgroup_size: u32,
        lanes: [u8; 3],
        place: impl Fn(CooperativeMatrixUse, u32, u32) -> (u32, u32),
    ) -> Self {
        let shapes = [(rows, depth), (depth, columns), (rows, columns)];
        let places = [0, 1, 2].map(|which| {
            let ((height, width), usage) = (shapes[which], CooperativeMatrixUse(which as u32));
            assert!(crate::ValueType::is_lane_count(lanes[which]), "no vector has {} lanes", lanes[which]);
            let places: Vec<_> = (0..u32::from(lanes[which]) * subgroup_size)
                .map(|at| place(usage, at % subgroup_size, at / subgroup_size))
                .collect();
            assert!(places.iter().all(|it| it.0 < height && it.1 < width), "a place is outside its matrix");
            let distinct = places.iter().collect::<hashbrown::HashSet<_>>().len();
            assert!(distinct as u64 == u64::from(height) * u64::from(width), "an element has no place");
            places
        });
        Self { sizes: [rows, columns, depth], scalars, subgroup_size, places }
    }

    /// The rows, columns and depth.
    pub fn sizes(&self) -> [u32; 3] {
        self.sizes
    }

    /// The elements of the left matrix, the right one, the addend and the result.
    pub fn scalars(&self) -> [Scalar; 4] {
        self.scalars
    }

    /// The size of subgroup that it works in.
    pub fn subgroup_size(&self) -> u32 {
        self.subgroup_size
    }

    /// The row and column that each invocation holds in lane 0, then in lane 1, and so on.
    pub fn places(&self, usage: CooperativeMatrixUse) -> &[(u32, u32)] {
        self.places.get(usage.0 as usize).map_or(&[], Vec::as_slice)
    }
}
