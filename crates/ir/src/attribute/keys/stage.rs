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
    /// A bit for each 32-bit component of its location that an access covers; 0 if that is not stated.
    MASK mask: u32;
    /// Whether there is one of an input or output for a whole patch.
    PATCH patch: bool;
    /// Whether there is one for each primitive of a mesh.
    PER_PRIMITIVE per_primitive: bool;
    /// Whether it is declared not to be interpolated.
    FLAT flat: bool;
    /// Whether the array of clip distances goes on with the cull distances.
    MERGED merged: bool;
    /// How many elements of such an array are clip distances.
    CLIPS clips: u32;
    /// The part of a split shader that goes on when a call returns.
    RESUME resume: u32;
    /// The bytes of the payload that a call hands over.
    PAYLOAD_SIZE payload_size: u32;
    /// The format of a debug message.
    FORMAT format: Text;
    /// A word for the type of each argument that is printed.
    TYPES types: Text;
}
