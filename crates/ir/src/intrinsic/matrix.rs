//! Cooperative matrices.
//!
//! Whatever takes or makes a matrix is convergent, since a device may keep an invocation's elements
//! in another one. A load or a store reaches past what its pointer points to, so it counts as a
//! barrier.

intrinsics! {
    family Matrix;

    /// How many elements of a matrix of type `matrix` an invocation holds.
    MATRIX_LENGTH "matrix_length" () [matrix] -> U32, SPECULATABLE, Uniform;
    /// Reads a matrix whose rows or columns are `stride` pointees apart.
    MATRIX_LOAD "matrix_load" (pointer: POINTER, stride: INDEX) [access, alignment, scope, layout]
        -> OPAQUE, READS | BARRIER | CONVERGENT, Divergent;
    /// Writes a matrix whose rows or columns are `stride` pointees apart.
    MATRIX_STORE "matrix_store" (pointer: POINTER, matrix: OPAQUE, stride: INDEX) [access, alignment, scope, layout]
        -> VOID, WRITES | BARRIER | CONVERGENT, Uniform;
    /// The matrix product of `left` and `right`, plus `addend`.
    MATRIX_MULTIPLY_ADD "matrix_multiply_add" (left: OPAQUE, right: OPAQUE, addend: OPAQUE) [operands]
        -> OPAQUE, CONVERGENT, Divergent;
    /// A matrix with `element` everywhere.
    MATRIX_SPLAT "matrix_splat" (element: NUMBER) [] -> OPAQUE, CONVERGENT, Divergent;
    /// One of the elements that this invocation holds.
    MATRIX_EXTRACT "matrix_extract" (matrix: OPAQUE, index: INDEX) [] -> NUMBER, CONVERGENT, Divergent;
    /// A matrix with one of this invocation's elements replaced.
    MATRIX_INSERT "matrix_insert" (matrix: LIKE_RESULT, element: NUMBER, index: INDEX) []
        -> OPAQUE, CONVERGENT, Divergent;
    /// `fneg` or `ineg` of each element.
    MATRIX_UNARY "matrix_unary" (matrix: LIKE_RESULT) [operation] -> OPAQUE, CONVERGENT, Divergent;
    /// The sum, difference, product or quotient of each pair of elements.
    MATRIX_BINARY "matrix_binary" (left: OPAQUE, right: OPAQUE) [operation] -> OPAQUE, CONVERGENT, Divergent;
    /// Each element times `factor`.
    MATRIX_SCALE "matrix_scale" (matrix: LIKE_RESULT, factor: NUMBER) [] -> OPAQUE, CONVERGENT, Divergent;
    /// Converts each element, read as `from`, to `to`. `rounding` is 0, or one more than an
    /// `FPRoundingMode`; `saturate` is 1 to clamp to the largest finite 8-bit float.
    MATRIX_CONVERT "matrix_convert" (matrix: OPAQUE) [from, to, rounding, saturate]
        -> OPAQUE, CONVERGENT, Divergent;
    /// The same bits with another type of element.
    MATRIX_BITCAST "matrix_bitcast" (matrix: OPAQUE) [] -> OPAQUE, CONVERGENT, Divergent = Bitcast;
    /// The same elements for another part in a multiplication.
    MATRIX_CHANGE_USE "matrix_change_use" (matrix: OPAQUE) []
        -> OPAQUE, CONVERGENT, Divergent = CooperativeMatrixConvertNV;
    /// The transpose.
    MATRIX_TRANSPOSE "matrix_transpose" (matrix: OPAQUE) []
        -> OPAQUE, CONVERGENT, Divergent = CooperativeMatrixTransposeNV;
    /// The matrix of which each invocation has a row or a column in `array`.
    MATRIX_FROM_ARRAYS "matrix_from_arrays" (array: POINTER) [] -> OPAQUE, READS | CONVERGENT, Divergent;
    /// Gives each invocation a row or a column, in `array`.
    MATRIX_TO_ARRAYS "matrix_to_arrays" (array: POINTER, matrix: OPAQUE) [] -> VOID, WRITES | CONVERGENT, Uniform;
    /// Combines the elements of each row, column or square, by a function of two elements.
    MATRIX_REDUCE "matrix_reduce" (matrix: OPAQUE) [over] -> OPAQUE, ANY, Divergent;
    /// Maps each element by a function of its row, its column, itself and `arguments`. Of an argument
    /// that is a matrix, the function gets the element in the same place.
    MATRIX_MAP "matrix_map" (matrix: LIKE_RESULT, arguments: REST) [] -> OPAQUE, ANY, Divergent;
}
