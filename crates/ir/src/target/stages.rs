//! What a machine needs done to the stages of a pipeline.

use nacre_spirv::BuiltIn;

/// What a machine needs done to graphics and ray-tracing stages. Nothing is, by default.
///
/// Some options belong to one pipeline, such as its view mask. Those that work on lowered inputs and
/// outputs imply [`explicit_interface`](crate::Target#structfield.explicit_interface).
///
/// It is plain data, since a target's fingerprint takes it by its `Debug` form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageOptions {
    /// Whether lowered inputs and outputs carry their `mask`, `patch`, `per_primitive`, `flat` and `stream`.
    pub interface_marks: bool,
    /// Whether each output is stored once, at the end or for each vertex emitted, and is never read.
    pub output_temporaries: bool,
    /// Whether accesses to neighbouring components of a location become one.
    pub join_components: bool,
    /// Whether a 64-bit input or output is accessed as two 32-bit components.
    pub split_64_bit_components: bool,
    /// Whether the cull distances that a stage writes follow its clip distances in one array.
    pub merge_distances: bool,
    /// With `merge_distances`: how many clip distances the stage before writes. Where that is not known,
    /// inputs are not merged.
    pub input_clip_distances: Option<u32>,
    /// Makes each read of an input attachment a fetch from this layer of an image.
    pub input_attachments: Option<AttachmentLayer>,
    /// Draws the views of this mask as instances. A mask of 0 says that there is no multiview.
    pub view_mask: Option<u32>,
    /// The immutable samplers whose conversion the shader has to do.
    pub ycbcr_samplers: Vec<YcbcrSampler>,
    /// The built-in inputs of a fragment that the machine gives as varyings, each with its location.
    pub built_in_varyings: Vec<(BuiltIn, u32)>,
    /// How many vertices a patch has on its way into the tessellation control shader.
    pub control_patch_vertices: Option<u32>,
    /// How many it has on its way into the evaluation shader.
    pub evaluation_patch_vertices: Option<u32>,
    /// Whether a fragment cannot be ended, but only made a helper.
    pub terminate_as_demote: bool,
    /// Whether a discard should come as early as it can.
    pub early_discards: bool,
    /// Whether only barriers may make writes available or visible, or order memory.
    pub visibility_as_barriers: bool,
    /// Whether barriers that follow each other become one.
    pub combine_barriers: bool,
    /// The set and binding of the storage buffer that debug messages are written to.
    pub printf_buffer: Option<(u32, u32)>,
}

impl StageOptions {
    /// What the preset `gpu` asks for: all that is the same for every pipeline.
    pub(super) fn gpu() -> Self {
        Self {
            interface_marks: true,
            output_temporaries: true,
            join_components: true,
            split_64_bit_components: true,
            merge_distances: true,
            input_attachments: Some(AttachmentLayer::Layer),
            terminate_as_demote: true,
            early_discards: true,
            visibility_as_barriers: true,
            combine_barriers: true,
            ..Self::default()
        }
    }
}

/// Which layer of its image an input attachment is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachmentLayer {
    /// The image has no layers.
    None,
    /// The fragment's `Layer`.
    Layer,
    /// The fragment's `ViewIndex`, as in a render pass with multiview.
    View,
}

/// A combined image and sampler with a Y'CbCr conversion, as `VkSamplerYcbcrConversionCreateInfo` has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct YcbcrSampler {
    /// Its set and binding, where the shader goes on finding the first plane.
    pub binding: (u32, u32),
    /// The element of an array of samplers that is meant, unless all are.
    pub element: Option<u32>,
    /// The set and binding of each further plane, with the same elements. With none, the first has Cr, Y'
    /// and Cb as red, green and blue. Otherwise it has Y'; one more has Cb and Cr, and two have one each.
    pub chroma_planes: Vec<(u32, u32)>,
    /// The colour model.
    pub model: YcbcrModel,
    /// Whether values leave room at both ends of their range.
    pub is_narrow: bool,
    /// The bits of a component: 8 to 16.
    pub bits: u8,
    /// What each of red, green, blue and alpha is, before the range is expanded.
    pub components: [YcbcrComponent; 4],
    /// For x and y, whether the chroma planes have half the texels, each lying on an even texel of the first
    /// plane instead of between two.
    pub is_cosited: [bool; 2],
}

impl YcbcrSampler {
    /// One plane of 8 bits with the full range, and the components in order.
    pub fn new(binding: (u32, u32), model: YcbcrModel) -> Self {
        use YcbcrComponent::{Alpha, Blue, Green, Red};
        Self {
            binding,
            element: None,
            chroma_planes: Vec::new(),
            model,
            is_narrow: false,
            bits: 8,
            components: [Red, Green, Blue, Alpha],
            is_cosited: [false; 2],
        }
    }
}

/// How a Y'CbCr image's components become red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum YcbcrModel {
    /// They are left as they are.
    RgbIdentity,
    /// Only their range is expanded.
    YcbcrIdentity,
    /// By BT.601.
    Bt601,
    /// By BT.709.
    Bt709,
    /// By BT.2020.
    Bt2020,
}

/// Where a component of a Y'CbCr sample comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum YcbcrComponent {
    /// The image's red, which is Cr.
    Red,
    /// The image's green, which is Y'.
    Green,
    /// The image's blue, which is Cb.
    Blue,
    /// The image's alpha.
    Alpha,
    /// 0.
    Zero,
    /// 1.
    One,
}
