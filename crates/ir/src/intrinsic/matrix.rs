//! Cooperative matrices.

intrinsics! {
    family Matrix;

    /// How many elements of a matrix of type `matrix` an invocation holds.
    MATRIX_LENGTH "matrix_length" () [matrix: Type] -> U32, SPECULATABLE, Uniform;
}
