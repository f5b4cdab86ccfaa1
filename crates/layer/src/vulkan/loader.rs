//! The protocol between the loader and a layer: who is next in the chain, and which commands pass through here.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::{Arc, PoisonError, RwLock};

use ash::vk::{self, Handle};

use super::device::{self, Device};
use super::{chained, enabled, objects, pipelines};

/// The loader's `VkNegotiateLayerInterface`.
#[repr(C)]
#[derive(Debug)]
pub struct Negotiation {
    kind: u32,
    next: *mut c_void,
    version: u32,
    get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

const INTERFACE_VERSION: u32 = 2;

/// The layer's one exported function, by which the loader finds the others.
///
/// # Safety
/// `negotiation` is the loader's structure.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut Negotiation,
) -> vk::Result {
    // SAFETY: the caller's promise.
    match unsafe { negotiation.as_mut() } {
        Some(negotiation) if negotiation.version >= INTERFACE_VERSION => {
            negotiation.version = INTERFACE_VERSION;
            negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
            negotiation.get_device_proc_addr = Some(get_device_proc_addr);
            negotiation.get_physical_device_proc_addr = None;
            vk::Result::SUCCESS
        }
        _ => vk::Result::ERROR_INITIALIZATION_FAILED,
    }
}

/// The start of `VkLayerInstanceCreateInfo` and of `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo {
    kind: vk::StructureType,
    next: *const c_void,
    /// 0 if the structure holds a link.
    function: u32,
    link: *const Link,
}

/// `VkLayerDeviceLink`. An instance's link differs only in its last field.
#[repr(C)]
struct Link {
    next: *const Link,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes this layer's link off the loader's list, so that the next layer finds its own.
unsafe fn take_link<'a>(next: *const c_void, kind: vk::StructureType) -> Option<&'a Link> {
    // SAFETY: the loader owns these structures, and expects each layer to advance the list.
    unsafe {
        let info = chained::<LoaderInfo>(next, kind).find(|&info| (*info).function == 0)?.cast_mut();
        let link = (*info).link.as_ref()?;
        (*info).link = link.next;
        Some(link)
    }
}

/// What the layer knows of each instance or device. The key is the loader's table that a handle
/// starts with, which an instance shares with its physical devices.
pub(super) struct Table<T>(RwLock<BTreeMap<usize, Arc<T>>>);

impl<T> Table<T> {
    unsafe fn key(handle: impl Handle) -> Option<usize> {
        // SAFETY: a dispatchable handle that is not null points to the loader's pointer.
        unsafe { (handle.as_raw() as usize as *const usize).as_ref().copied() }
    }

    pub(super) unsafe fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the module's contract.
        let key = unsafe { Self::key(handle) }?;
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned()
    }

    /// Puts `value` in the handle's place, and returns what was there.
    pub(super) unsafe fn replace(&self, handle: impl Handle, value: Option<T>) -> Option<Arc<T>> {
        // SAFETY: the module's contract.
        let key = unsafe { Self::key(handle) }?;
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        match value {
            Some(value) => entries.insert(key, Arc::new(value)),
            None => entries.remove(&key),
        }
    }
}

static INSTANCES: Table<Instance> = Table(RwLock::new(BTreeMap::new()));
pub(super) static DEVICES: Table<Device> = Table(RwLock::new(BTreeMap::new()));

/// The command called `$name` that `$get` finds for `$handle`.
macro_rules! command {
    ($get:expr, $handle:expr, $name:literal as $type:ident) => {
        std::mem::transmute::<vk::PFN_vkVoidFunction, Option<vk::$type>>(($get)($handle, $name.as_ptr()))
    };
}
pub(super) use command;

pub(super) struct Instance {
    handle: vk::Instance,
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    destroy: Option<vk::PFN_vkDestroyInstance>,
    pub(super) get_properties: Option<vk::PFN_vkGetPhysicalDeviceProperties>,
    pub(super) get_properties2: Option<vk::PFN_vkGetPhysicalDeviceProperties2>,
    /// The version of Vulkan that the application asked for.
    pub(super) version: u32,
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the module's contract, and each command is given its own type.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let Some(get) = link.map(|link| link.get_instance_proc_addr) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let create = command!(get, vk::Instance::null(), c"vkCreateInstance" as PFN_vkCreateInstance);
        let result =
            create.map_or(vk::Result::ERROR_INITIALIZATION_FAILED, |next| next(info, allocator, instance));
        if result == vk::Result::SUCCESS {
            let handle = *instance;
            let known = Instance {
                handle,
                get_proc_addr: get,
                destroy: command!(get, handle, c"vkDestroyInstance" as PFN_vkDestroyInstance),
                get_properties: command!(
                    get,
                    handle,
                    c"vkGetPhysicalDeviceProperties" as PFN_vkGetPhysicalDeviceProperties
                ),
                get_properties2: command!(
                    get,
                    handle,
                    c"vkGetPhysicalDeviceProperties2" as PFN_vkGetPhysicalDeviceProperties2
                ),
                version: (*info).p_application_info.as_ref().map_or(0, |application| application.api_version),
            };
            INSTANCES.replace(handle, Some(known));
        }
        result
    }
}

unsafe extern "system" fn destroy_instance(
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: the module's contract. The entry goes first, since another thread may get the same key at once.
    unsafe {
        if let Some(destroy) = INSTANCES.replace(instance, None).and_then(|known| known.destroy) {
            destroy(instance, allocator);
        }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the module's contract, and each command is given its own type.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        if let Some(&Link { get_instance_proc_addr, get_device_proc_addr: Some(get), .. }) = link
            && let Some(instance) = INSTANCES.get(physical)
            && let Some(next) =
                command!(get_instance_proc_addr, instance.handle, c"vkCreateDevice" as PFN_vkCreateDevice)
        {
            let result = next(physical, info, allocator, device);
            if result == vk::Result::SUCCESS {
                let features = enabled::features(&instance, physical, &*info);
                DEVICES.replace(*device, Some(Device::new(*device, get, features)));
            }
            return result;
        }
        vk::Result::ERROR_INITIALIZATION_FAILED
    }
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: as for an instance.
    unsafe {
        if let Some(destroy) = DEVICES.replace(device, None).and_then(|known| known.next.destroy) {
            destroy(device, allocator);
        }
    }
}

/// Finds one of the layer's functions by its command's name, and checks it against the command's type.
macro_rules! own_commands {
    ($name:expr; $($command:literal $type:ident $function:path,)*) => {
        match $name.to_bytes() {
            // SAFETY: the caller casts it back to the command's type.
            $($command => Some(unsafe { transmute::<vk::$type, unsafe extern "system" fn()>($function) }),)*
            _ => None,
        }
    };
}

fn device_command(name: &CStr) -> vk::PFN_vkVoidFunction {
    own_commands! { name;
        b"vkGetDeviceProcAddr" PFN_vkGetDeviceProcAddr get_device_proc_addr,
        b"vkDestroyDevice" PFN_vkDestroyDevice destroy_device,
        b"vkCreateShaderModule" PFN_vkCreateShaderModule device::create_shader_module,
        b"vkDestroyShaderModule" PFN_vkDestroyShaderModule device::destroy_shader_module,
        b"vkCreateComputePipelines" PFN_vkCreateComputePipelines pipelines::create_compute,
        b"vkCreateGraphicsPipelines" PFN_vkCreateGraphicsPipelines pipelines::create_graphics,
        b"vkCreateRayTracingPipelinesKHR" PFN_vkCreateRayTracingPipelinesKHR pipelines::create_ray_tracing,
        b"vkCreateRayTracingPipelinesNV" PFN_vkCreateRayTracingPipelinesNV pipelines::create_ray_tracing_nv,
        b"vkCreateShadersEXT" PFN_vkCreateShadersEXT objects::create_shaders,
    }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the module's contract.
    let text = unsafe { CStr::from_ptr(name) };
    let own = own_commands! { text;
        b"vkGetInstanceProcAddr" PFN_vkGetInstanceProcAddr get_instance_proc_addr,
        b"vkCreateInstance" PFN_vkCreateInstance create_instance,
        b"vkDestroyInstance" PFN_vkDestroyInstance destroy_instance,
        b"vkCreateDevice" PFN_vkCreateDevice create_device,
    };
    own.or_else(|| {
        // SAFETY: likewise.
        let next = unsafe { (INSTANCES.get(instance)?.get_proc_addr)(instance, name) }?;
        device_command(text).or(Some(next))
    })
}

/// A command that the driver lacks stays null.
unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the module's contract.
    unsafe {
        let next = (DEVICES.get(device)?.next.get_proc_addr)(device, name)?;
        device_command(CStr::from_ptr(name)).or(Some(next))
    }
}
