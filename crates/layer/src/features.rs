//! What a device has enabled, in SPIR-V's terms.
//!
//! An application vouches for what its module declares. The output may declare more, above all when
//! the source uses what it forgot to declare, and that must be known to be enabled. The tables hold
//! what programs are apt to leave out. Anything else counts as disabled, and the original is kept.

use nacre::spirv::{Capability as C, Op, Reader};

/// Stands for the minor version of Vulkan that took in what is still only an extension.
const NEVER: u32 = u32::MAX;

/// What needs no feature: only a minor version of Vulkan 1, or else an extension.
const CAPABILITIES: &[(C, u32, &str)] = &[
    (C::Matrix, 0, ""),
    (C::Shader, 0, ""),
    (C::InputAttachment, 0, ""),
    (C::Sampled1D, 0, ""),
    (C::Image1D, 0, ""),
    (C::SampledBuffer, 0, ""),
    (C::ImageBuffer, 0, ""),
    (C::ImageQuery, 0, ""),
    (C::DerivativeControl, 0, ""),
    (C::StorageImageExtendedFormats, 0, ""),
    (C::DeviceGroup, 1, "VK_KHR_device_group"),
    (C::ShaderNonUniform, 2, "VK_EXT_descriptor_indexing"),
    (C::StorageImageReadWithoutFormat, 3, "VK_KHR_format_feature_flags2"),
    (C::StorageImageWriteWithoutFormat, 3, "VK_KHR_format_feature_flags2"),
    (C::DrawParameters, NEVER, "VK_KHR_shader_draw_parameters"),
    (C::ShaderClockKHR, NEVER, "VK_KHR_shader_clock"),
    (C::StencilExportEXT, NEVER, "VK_EXT_shader_stencil_export"),
    (C::SubgroupBallotKHR, NEVER, "VK_EXT_shader_subgroup_ballot"),
    (C::SubgroupVoteKHR, NEVER, "VK_EXT_shader_subgroup_vote"),
    (C::ShaderViewportIndexLayerEXT, NEVER, "VK_EXT_shader_viewport_index_layer"),
    (C::SampleMaskPostDepthCoverage, NEVER, "VK_EXT_post_depth_coverage"),
];

/// The same for SPIR-V's extensions.
const EXTENSIONS: &[(&str, u32, &str)] = &[
    ("SPV_KHR_16bit_storage", 1, "VK_KHR_16bit_storage"),
    ("SPV_KHR_multiview", 1, "VK_KHR_multiview"),
    ("SPV_KHR_shader_draw_parameters", 1, "VK_KHR_shader_draw_parameters"),
    ("SPV_KHR_storage_buffer_storage_class", 1, "VK_KHR_storage_buffer_storage_class"),
    ("SPV_KHR_variable_pointers", 1, "VK_KHR_variable_pointers"),
    ("SPV_EXT_descriptor_indexing", 2, "VK_EXT_descriptor_indexing"),
    ("SPV_EXT_shader_viewport_index_layer", 2, "VK_EXT_shader_viewport_index_layer"),
    ("SPV_KHR_8bit_storage", 2, "VK_KHR_8bit_storage"),
    ("SPV_KHR_float_controls", 2, "VK_KHR_shader_float_controls"),
    ("SPV_KHR_physical_storage_buffer", 2, "VK_KHR_buffer_device_address"),
    ("SPV_KHR_vulkan_memory_model", 2, "VK_KHR_vulkan_memory_model"),
    ("SPV_EXT_demote_to_helper_invocation", 3, "VK_EXT_shader_demote_to_helper_invocation"),
    ("SPV_KHR_integer_dot_product", 3, "VK_KHR_shader_integer_dot_product"),
    ("SPV_KHR_non_semantic_info", 3, "VK_KHR_shader_non_semantic_info"),
    ("SPV_KHR_terminate_invocation", 3, "VK_KHR_shader_terminate_invocation"),
    ("SPV_EXT_fragment_shader_interlock", NEVER, "VK_EXT_fragment_shader_interlock"),
    ("SPV_EXT_physical_storage_buffer", NEVER, "VK_EXT_buffer_device_address"),
    ("SPV_EXT_shader_atomic_float_add", NEVER, "VK_EXT_shader_atomic_float"),
    ("SPV_EXT_shader_atomic_float_min_max", NEVER, "VK_EXT_shader_atomic_float2"),
    ("SPV_EXT_shader_stencil_export", NEVER, "VK_EXT_shader_stencil_export"),
    ("SPV_KHR_post_depth_coverage", NEVER, "VK_EXT_post_depth_coverage"),
    ("SPV_KHR_ray_query", NEVER, "VK_KHR_ray_query"),
    ("SPV_KHR_ray_tracing", NEVER, "VK_KHR_ray_tracing_pipeline"),
    ("SPV_KHR_shader_ballot", NEVER, "VK_EXT_shader_subgroup_ballot"),
    ("SPV_KHR_shader_clock", NEVER, "VK_KHR_shader_clock"),
    ("SPV_KHR_subgroup_vote", NEVER, "VK_EXT_shader_subgroup_vote"),
    ("SPV_KHR_workgroup_memory_explicit_layout", NEVER, "VK_KHR_workgroup_memory_explicit_layout"),
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Features {
    /// The version of Vulkan 1 that both the application and the device have.
    pub(crate) minor_version: u32,
    /// Vulkan's extensions.
    pub(crate) extensions: Vec<String>,
    /// Those that an enabled feature, or a property of the device, allows.
    pub(crate) capabilities: Vec<C>,
    /// Whether an access beyond a buffer or an image, or through a null descriptor, may have a defined result.
    pub(crate) robust: bool,
}

#[derive(PartialEq)]
enum Declaration {
    Capability(C),
    Extension(String),
}

fn declarations(words: &[u32]) -> impl Iterator<Item = Declaration> {
    let instructions = Reader::new(words).into_iter().flatten().map_while(Result::ok);
    instructions.map_while(|instruction| match instruction.op() {
        Op::Capability => Some(Declaration::Capability(C(*instruction.operands().first()?))),
        Op::Extension => Some(Declaration::Extension(instruction.string(0).ok()?.0.to_text())),
        _ => None,
    })
}

impl Features {
    fn has(&self, minor_version: u32, extension: &str) -> bool {
        self.minor_version >= minor_version || self.extensions.iter().any(|name| name == extension)
    }

    fn allows(&self, declaration: &Declaration) -> bool {
        match declaration {
            Declaration::Capability(capability) => {
                self.capabilities.contains(capability)
                    || CAPABILITIES.iter().any(|row| row.0 == *capability && self.has(row.1, row.2))
            }
            Declaration::Extension(name) => {
                EXTENSIONS.iter().any(|row| row.0 == name && self.has(row.1, row.2))
            }
        }
    }

    /// Refuses an output that declares something which neither its source did nor the device has enabled.
    pub(crate) fn check(&self, source: &[u32], output: &[u32]) -> Result<(), String> {
        let vouched: Vec<_> = declarations(source).collect();
        let name = match declarations(output).find(|each| !vouched.contains(each) && !self.allows(each)) {
            None => return Ok(()),
            Some(Declaration::Capability(capability)) => capability.to_string(),
            Some(Declaration::Extension(name)) => name,
        };
        Err(format!("the result needs {name}, which the device is not known to have enabled"))
    }
}
