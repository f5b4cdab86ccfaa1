//! Copies a stage out of the application's structures.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use ash::vk;
use nacre::ir::Stage;

use super::device::Device;
use super::{OPTIMIZER, array, chained, find};
use crate::shader::{Code, Opaque, Seen, Shader};

pub(super) fn stage_of(flag: vk::ShaderStageFlags) -> Option<Stage> {
    use vk::ShaderStageFlags as F;
    Some(match flag {
        F::VERTEX => Stage::Vertex,
        F::TESSELLATION_CONTROL => Stage::TessellationControl,
        F::TESSELLATION_EVALUATION => Stage::TessellationEvaluation,
        F::GEOMETRY => Stage::Geometry,
        F::FRAGMENT => Stage::Fragment,
        F::COMPUTE => Stage::Compute,
        F::TASK_EXT => Stage::Task,
        F::MESH_EXT => Stage::Mesh,
        F::RAYGEN_KHR => Stage::RayGeneration,
        F::ANY_HIT_KHR => Stage::AnyHit,
        F::CLOSEST_HIT_KHR => Stage::ClosestHit,
        F::MISS_KHR => Stage::Miss,
        F::INTERSECTION_KHR => Stage::Intersection,
        F::CALLABLE_KHR => Stage::Callable,
        _ => return None,
    })
}

/// Whether a stage's chain maps its bindings into descriptor heaps. One binding may then be different memory in two
/// stages, so a load from it must not move between them.
pub(super) unsafe fn maps_bindings(chain: *const c_void) -> bool {
    /// `VkShaderDescriptorSetAndBindingMappingInfoEXT`, which is newer than `ash`.
    const MAPPING: vk::StructureType = vk::StructureType::from_raw(1_000_135_006);
    // SAFETY: the module's contract.
    unsafe { chained::<()>(chain, MAPPING) }.next().is_some()
}

pub(super) unsafe fn of_pipeline(device: &Device, info: &vk::PipelineShaderStageCreateInfo<'_>) -> Seen {
    // SAFETY: the module's contract.
    unsafe {
        // A module counts for more than any code in the chain.
        let code = if info.module != vk::ShaderModule::null() {
            device.code(info.module).ok_or("the module was not made through the layer")
        } else if let Some(inline) = find::<vk::ShaderModuleCreateInfo<'_>>(info.p_next) {
            Ok(OPTIMIZER.see(array(inline.p_code.cast(), inline.code_size)))
        } else {
            Err("only a module identifier is given")
        };
        shader(code, info.stage, info.p_name, info.p_specialization_info)
    }
}

pub(super) unsafe fn of_object(info: &vk::ShaderCreateInfoEXT<'_>) -> Seen {
    // SAFETY: the module's contract.
    unsafe {
        let code = match info.code_type {
            vk::ShaderCodeTypeEXT::SPIRV => Ok(OPTIMIZER.see(array(info.p_code.cast(), info.code_size))),
            _ => Err("the code is the driver's binary"),
        };
        shader(code, info.stage, info.p_name, info.p_specialization_info)
    }
}

/// The name and the values are read only if there is code.
unsafe fn shader(
    code: Result<Arc<Code>, &'static str>,
    flag: vk::ShaderStageFlags,
    name: *const c_char,
    values: *const vk::SpecializationInfo<'_>,
) -> Seen {
    let stage = stage_of(flag);
    let read = || {
        let (code, stage) = (code?, stage.ok_or("the stage is unknown")?);
        // SAFETY: the module's contract.
        let (name, values) = unsafe { ((!name.is_null()).then(|| CStr::from_ptr(name)), values.as_ref()) };
        let entry = name.and_then(|name| name.to_str().ok()).ok_or("the entry point's name is not UTF-8")?;
        // SAFETY: likewise.
        let specialization = values.map_or_else(Vec::new, |values| unsafe { specialization(values) });
        Ok(Shader { code, stage, entry: entry.into(), specialization })
    };
    read().map_err(|reason| Opaque { stage, reason })
}

unsafe fn specialization(info: &vk::SpecializationInfo<'_>) -> Vec<(u32, Option<u64>)> {
    // SAFETY: the module's contract.
    let (entries, data) = unsafe {
        (
            array(info.p_map_entries, info.map_entry_count as usize),
            array(info.p_data.cast::<u8>(), info.data_size),
        )
    };
    let bits = |entry: &vk::SpecializationMapEntry| {
        Some(match *data.get(entry.offset as usize..)?.get(..entry.size)? {
            [byte] => byte.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref bytes => u64::from_ne_bytes(bytes.try_into().ok()?),
        })
    };
    entries.iter().map(|entry| (entry.constant_id, bits(entry))).collect()
}
