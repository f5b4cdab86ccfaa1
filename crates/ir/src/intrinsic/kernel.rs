//! What only OpenCL kernels can do.

intrinsics! {
    family Kernel;

    /// Whether a generic pointer points into `space`.
    POINTS_INTO "points_into" (pointer: POINTER) [space: AddressSpace] -> BOOL, SPECULATABLE, Operands;
}
