//! A device, and the code of its shader modules.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::vk;

use super::loader::{DEVICES, command};
use super::{OPTIMIZER, array};
use crate::features::Features;
use crate::shader::Code;

/// The commands of the next layer, or of the driver.
pub(super) struct Next {
    pub(super) get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub(super) destroy: Option<vk::PFN_vkDestroyDevice>,
    pub(super) create_module: Option<vk::PFN_vkCreateShaderModule>,
    pub(super) destroy_module: Option<vk::PFN_vkDestroyShaderModule>,
    pub(super) create_compute: Option<vk::PFN_vkCreateComputePipelines>,
    pub(super) create_graphics: Option<vk::PFN_vkCreateGraphicsPipelines>,
    pub(super) create_ray_tracing: Option<vk::PFN_vkCreateRayTracingPipelinesKHR>,
    pub(super) create_ray_tracing_nv: Option<vk::PFN_vkCreateRayTracingPipelinesNV>,
    pub(super) destroy_pipeline: Option<vk::PFN_vkDestroyPipeline>,
    pub(super) create_shaders: Option<vk::PFN_vkCreateShadersEXT>,
    pub(super) destroy_shader: Option<vk::PFN_vkDestroyShaderEXT>,
}

/// A module's code, and how many times its handle is alive: a driver may give equal modules one handle.
type Modules = HashMap<vk::ShaderModule, (Arc<Code>, usize)>;

pub(super) struct Device {
    pub(super) handle: vk::Device,
    pub(super) next: Next,
    pub(super) features: Features,
    modules: Mutex<Modules>,
}

impl Device {
    pub(super) unsafe fn new(
        handle: vk::Device,
        get: vk::PFN_vkGetDeviceProcAddr,
        features: Features,
    ) -> Self {
        // SAFETY: the module's contract, and each command is given its own type.
        let next = unsafe {
            Next {
                get_proc_addr: get,
                destroy: command!(get, handle, c"vkDestroyDevice" as PFN_vkDestroyDevice),
                create_module: command!(get, handle, c"vkCreateShaderModule" as PFN_vkCreateShaderModule),
                destroy_module: command!(get, handle, c"vkDestroyShaderModule" as PFN_vkDestroyShaderModule),
                create_compute: command!(
                    get,
                    handle,
                    c"vkCreateComputePipelines" as PFN_vkCreateComputePipelines
                ),
                create_graphics: command!(
                    get,
                    handle,
                    c"vkCreateGraphicsPipelines" as PFN_vkCreateGraphicsPipelines
                ),
                create_ray_tracing: command!(
                    get,
                    handle,
                    c"vkCreateRayTracingPipelinesKHR" as PFN_vkCreateRayTracingPipelinesKHR
                ),
                create_ray_tracing_nv: command!(
                    get,
                    handle,
                    c"vkCreateRayTracingPipelinesNV" as PFN_vkCreateRayTracingPipelinesNV
                ),
                destroy_pipeline: command!(get, handle, c"vkDestroyPipeline" as PFN_vkDestroyPipeline),
                create_shaders: command!(get, handle, c"vkCreateShadersEXT" as PFN_vkCreateShadersEXT),
                destroy_shader: command!(get, handle, c"vkDestroyShaderEXT" as PFN_vkDestroyShaderEXT),
            }
        };
        Self { handle, next, features, modules: Mutex::default() }
    }

    fn modules(&self) -> MutexGuard<'_, Modules> {
        self.modules.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn code(&self, module: vk::ShaderModule) -> Option<Arc<Code>> {
        self.modules().get(&module).map(|(code, _)| Arc::clone(code))
    }
}

/// Runs a command with its device and the next layer's function. The loader calls none without both.
pub(super) unsafe fn dispatch<F>(
    handle: vk::Device,
    next: impl FnOnce(&Next) -> Option<F>,
    run: impl FnOnce(&Device, F) -> vk::Result,
) -> vk::Result {
    // SAFETY: the module's contract.
    let device = unsafe { DEVICES.get(handle) };
    device.and_then(|device| Some(run(&device, next(&device.next)?))).unwrap_or(vk::Result::ERROR_UNKNOWN)
}

/// The driver gets the module as it is, since its entry point and constants are not yet known.
pub(super) unsafe extern "system" fn create_shader_module(
    handle: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the module's contract.
    unsafe {
        dispatch(
            handle,
            |next| next.create_module,
            |device, next| {
                let code = OPTIMIZER.see(array((*info).p_code.cast(), (*info).code_size));
                let result = next(handle, info, allocator, module);
                if result == vk::Result::SUCCESS {
                    device.modules().entry(*module).or_insert((code, 0)).1 += 1;
                }
                result
            },
        )
    }
}

pub(super) unsafe extern "system" fn destroy_shader_module(
    handle: vk::Device,
    module: vk::ShaderModule,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: the module's contract.
    _ = unsafe {
        dispatch(
            handle,
            |next| next.destroy_module,
            |device, next| {
                // First, since another thread may be given the same handle as soon as it is free.
                if let Entry::Occupied(mut entry) = device.modules().entry(module) {
                    entry.get_mut().1 -= 1;
                    if entry.get().1 == 0 {
                        entry.remove();
                    }
                }
                next(handle, module, allocator);
                vk::Result::SUCCESS
            },
        )
    };
}
