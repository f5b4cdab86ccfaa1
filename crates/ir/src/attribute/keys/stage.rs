//! The attributes of inputs, outputs and what else belongs to a stage.

use nacre_spirv::BuiltIn;

use crate::Text;

keys! {
    stage_rows;

    /// Which built-in input or output.
    BUILT_IN built_in: BuiltIn;
    /// The first location of an input or an output.
    LOCATION location: u32;
    /// The first 32-bit component within a location.
    COMPONENT component: u32;
    /// The index of an output in dual-source blending.
    INDEX index: u32;
    /// Whether weights are corrected for perspective.
    PERSPECTIVE perspective: bool;
    /// A geometry shader's vertex stream.
    STREAM stream: u32;
    /// The format of a debug message.
    FORMAT format: Text;
    /// A word for the type of each argument that is printed.
    TYPES types: Text;
}
