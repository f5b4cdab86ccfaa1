//! What lowering passes leave in place of derefs and variables.

intrinsics! {
    family Lowered;

    /// The value of a built-in input.
    LOAD_SYSTEM_VALUE "load_system_value" () [built_in: spirv BuiltIn] -> NUMBER, SPECULATABLE, Divergent;
}
