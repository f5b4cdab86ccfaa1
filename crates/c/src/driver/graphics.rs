//! The state of a graphics pipeline that lowering needs.

use nacre::ir::{AttachmentLayer, StageOptions, YcbcrComponent, YcbcrModel, YcbcrSampler};
use nacre::spirv::BuiltIn;

use crate::boundary::{self, Growing};
use crate::numbers::NACRE_NONE;
use crate::status::{NacreError, Outcome};

/// A set and a binding.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreBinding {
    /// The set.
    pub set: u32,
    /// The binding.
    pub binding: u32,
}

/// A built-in input of a fragment that the machine gives as a varying.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreVarying {
    /// SPIR-V's number for the BuiltIn.
    pub built_in: u32,
    /// Its location.
    pub location: u32,
}

/// A combined image and sampler whose Y'CbCr conversion the shader has to do.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreYcbcrSampler {
    /// sizeof(NacreYcbcrSampler).
    pub size: usize,
    /// Where each plane is found. The first is where the shader has the sampler.
    pub planes: [NacreBinding; 3],
    /// How many planes there are: 1 to 3.
    pub plane_count: u32,
    /// The element of an array of samplers that is meant, or NACRE_NONE for all.
    pub element: u32,
    /// A VkSamplerYcbcrModelConversion.
    pub model: u32,
    /// A VkSamplerYcbcrRange.
    pub range: u32,
    /// A VkComponentSwizzle for each of red, green, blue and alpha.
    pub components: [u32; 4],
    /// For x and y, 1 if the chroma planes have half the texels, each lying on an even texel of the first plane.
    pub cosited: [u32; 2],
    /// The bits of a component: 8 to 16.
    pub bits: u32,
    /// 0.
    pub reserved: u32,
}

// SAFETY: it has only numbers.
unsafe impl Growing for NacreYcbcrSampler {}

/// Reads of input attachments stay as they are.
pub const NACRE_ATTACHMENTS_KEEP: u32 = 1;
/// They become fetches from an image with no layers.
pub const NACRE_ATTACHMENTS_PLAIN: u32 = 2;
/// They become fetches from the fragment's Layer.
pub const NACRE_ATTACHMENTS_BY_LAYER: u32 = 3;
/// They become fetches from the layer that ViewIndex gives.
pub const NACRE_ATTACHMENTS_BY_VIEW: u32 = 4;

/// What a graphics pipeline wants done to a stage. A field that is 0 or NULL asks for nothing.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreGraphics {
    /// sizeof(NacreGraphics).
    pub size: usize,
    /// Draws the views of this mask as instances. A mask of 0 says that there is no multiview.
    pub view_mask: *const u32,
    /// With NACRE_GRAPHICS_MERGE_DISTANCES, how many clip distances the stage before writes.
    pub input_clip_distances: *const u32,
    /// How many vertices a patch has on its way into the tessellation control shader.
    pub control_patch_vertices: u32,
    /// How many it has on its way into the evaluation shader.
    pub evaluation_patch_vertices: u32,
    /// NACRE_ATTACHMENTS_*, or 0 for what the target's preset does.
    pub input_attachments: u32,
    /// 0.
    pub reserved: u32,
    /// The built-in inputs that become varyings.
    pub built_in_varyings: *const NacreVarying,
    /// How many there are.
    pub built_in_varying_count: usize,
    /// The immutable samplers that have a conversion.
    pub ycbcr_samplers: *const NacreYcbcrSampler,
    /// How many there are.
    pub ycbcr_sampler_count: usize,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreGraphics {}

fn ycbcr_sampler(given: &NacreYcbcrSampler) -> Option<YcbcrSampler> {
    use YcbcrComponent::{Alpha, Blue, Green, One, Red, Zero};
    use YcbcrModel::{Bt601, Bt709, Bt2020, RgbIdentity, YcbcrIdentity};
    // Both lists are in the order of Vulkan's numbers.
    let model = *[RgbIdentity, YcbcrIdentity, Bt709, Bt601, Bt2020].get(given.model as usize)?;
    let planes = given.planes.map(|plane| (plane.set, plane.binding));
    let mut sampler = YcbcrSampler::new(planes[0], model);
    for (component, swizzle) in sampler.components.iter_mut().zip(given.components) {
        *component = *[*component, Zero, One, Red, Green, Blue, Alpha].get(swizzle as usize)?;
    }
    sampler.chroma_planes = planes.get(1..given.plane_count as usize)?.into();
    sampler.element = (given.element != NACRE_NONE).then_some(given.element);
    sampler.is_narrow = *[false, true].get(given.range as usize)?;
    sampler.is_cosited = given.cosited.map(|axis| axis != 0);
    sampler.bits = u8::try_from(given.bits).ok().filter(|bits| (8..=16).contains(bits))?;
    Some(sampler)
}

pub(super) unsafe fn apply(given: &NacreGraphics, options: &mut StageOptions) -> Outcome {
    boundary::reserved(given.reserved, "NacreGraphics")?;
    // SAFETY: the crate's contract.
    let (varyings, samplers) = unsafe {
        options.view_mask = boundary::optional(given.view_mask, "view_mask")?;
        options.input_clip_distances =
            boundary::optional(given.input_clip_distances, "input_clip_distances")?;
        (
            boundary::array(given.built_in_varyings, given.built_in_varying_count, "built_in_varyings")?,
            boundary::read_all(given.ycbcr_samplers, given.ycbcr_sampler_count, "ycbcr_samplers")?,
        )
    };
    options.control_patch_vertices = Some(given.control_patch_vertices).filter(|&count| count != 0);
    options.evaluation_patch_vertices = Some(given.evaluation_patch_vertices).filter(|&count| count != 0);
    options.input_attachments = match given.input_attachments {
        0 => options.input_attachments,
        NACRE_ATTACHMENTS_KEEP => None,
        NACRE_ATTACHMENTS_PLAIN => Some(AttachmentLayer::None),
        NACRE_ATTACHMENTS_BY_LAYER => Some(AttachmentLayer::Layer),
        NACRE_ATTACHMENTS_BY_VIEW => Some(AttachmentLayer::View),
        number => return Err(NacreError::argument(format_args!("`input_attachments` cannot be {number}"))),
    };
    options.built_in_varyings = varyings.iter().map(|each| (BuiltIn(each.built_in), each.location)).collect();
    samplers.iter().try_for_each(|sampler| boundary::reserved(sampler.reserved, "NacreYcbcrSampler"))?;
    let samplers = samplers.iter().map(ycbcr_sampler).collect::<Option<_>>();
    options.ycbcr_samplers = samplers
        .ok_or_else(|| NacreError::argument("a Y'CbCr sampler has a field that is out of its range"))?;
    Ok(())
}
