//! The layer over a mock driver, for what lavapipe cannot be made to do.
//!
//! Each unsafe block passes structures that the test has just made, and that the mock reads as Vulkan says.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::ptr::{dangling, null};

use ash::vk::{self, Handle};

use super::device::{Device, create_shader_module, destroy_shader_module};
use super::loader::DEVICES;
use super::{array, pipelines};
use crate::features::Features;
use crate::optimizer::tests::square;

/// What the driver knows. The layer calls it on the application's thread, so each test has its own.
#[derive(Default)]
struct Driver {
    /// Equal modules get one handle, which is alive so many times.
    modules: BTreeMap<Vec<u32>, (u64, u32)>,
    pipelines: BTreeSet<u64>,
    /// The module and the chain of each stage that it has been given.
    stages: Vec<(vk::ShaderModule, usize)>,
    /// If set, it fails a call's last pipeline unless that has this module.
    insists_on: Option<vk::ShaderModule>,
    operations: Vec<vk::DeferredOperationKHR>,
}

thread_local!(static DRIVER: RefCell<Driver> = RefCell::default());

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

unsafe extern "system" fn create_module(
    _: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    _: Allocator<'_>,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    DRIVER.with_borrow_mut(|driver| unsafe {
        let fresh = driver.modules.len() as u64 + 1;
        let entry =
            driver.modules.entry(array((*info).p_code, (*info).code_size / 4).into()).or_insert((fresh, 0));
        entry.1 += 1;
        *module = Handle::from_raw(entry.0);
    });
    vk::Result::SUCCESS
}

unsafe extern "system" fn destroy_module(_: vk::Device, module: vk::ShaderModule, _: Allocator<'_>) {
    DRIVER.with_borrow_mut(|driver| {
        driver.modules.values_mut().find(|entry| entry.0 == module.as_raw()).unwrap().1 -= 1
    });
}

unsafe extern "system" fn destroy_pipeline(_: vk::Device, pipeline: vk::Pipeline, _: Allocator<'_>) {
    DRIVER
        .with_borrow_mut(|driver| assert!(pipeline.is_null() || driver.pipelines.remove(&pipeline.as_raw())));
}

unsafe extern "system" fn create_compute(
    _: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    first: *const vk::ComputePipelineCreateInfo<'_>,
    _: Allocator<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    DRIVER.with_borrow_mut(|driver| unsafe {
        for (index, info) in array(first, count as usize).iter().enumerate() {
            driver.stages.push((info.stage.module, info.stage.p_next.addr()));
            if index + 1 == count as usize
                && driver.insists_on.is_some_and(|module| module != info.stage.module)
            {
                return vk::Result::ERROR_UNKNOWN;
            }
            driver.pipelines.insert(driver.stages.len() as u64);
            *pipelines.add(index) = Handle::from_raw(driver.stages.len() as u64);
        }
        vk::Result::SUCCESS
    })
}

unsafe extern "system" fn create_graphics(
    _: vk::Device,
    _: vk::PipelineCache,
    _: u32,
    first: *const vk::GraphicsPipelineCreateInfo<'_>,
    _: Allocator<'_>,
    _: *mut vk::Pipeline,
) -> vk::Result {
    if unsafe { (*first).p_stages } == dangling() { vk::Result::SUCCESS } else { vk::Result::ERROR_UNKNOWN }
}

unsafe extern "system" fn create_rays(
    _: vk::Device,
    operation: vk::DeferredOperationKHR,
    _: vk::PipelineCache,
    _: u32,
    _: *const vk::RayTracingPipelineCreateInfoKHR<'_>,
    _: Allocator<'_>,
    _: *mut vk::Pipeline,
) -> vk::Result {
    DRIVER.with_borrow_mut(|driver| driver.operations.push(operation));
    if operation.is_null() { vk::Result::SUCCESS } else { vk::Result::OPERATION_DEFERRED_KHR }
}

unsafe extern "system" fn get_proc_addr(_: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let function = match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"vkCreateShaderModule" => create_module as *const (),
        b"vkDestroyShaderModule" => destroy_module as _,
        b"vkDestroyPipeline" => destroy_pipeline as _,
        b"vkCreateComputePipelines" => create_compute as _,
        b"vkCreateGraphicsPipelines" => create_graphics as _,
        b"vkCreateRayTracingPipelinesKHR" => create_rays as _,
        _ => null(),
    };
    unsafe { transmute(function) }
}

struct Application {
    device: vk::Device,
    words: Vec<u32>,
}

impl Application {
    fn new() -> Self {
        // A handle points to its key, which here is its own address. It is never freed, so no test meets another's.
        let key = Box::leak(Box::new(0usize));
        *key = (&raw const *key) as usize;
        let device = vk::Device::from_raw(*key as u64);
        unsafe { DEVICES.replace(device, Some(Device::new(device, get_proc_addr, Features::default()))) };
        Self { device, words: nacre::spirv::decode(&square()).unwrap() }
    }

    fn module(&self) -> vk::ShaderModule {
        let (info, mut module) =
            (vk::ShaderModuleCreateInfo::default().code(&self.words), vk::ShaderModule::null());
        unsafe { create_shader_module(self.device, &info, null(), &mut module) }.result().unwrap();
        module
    }

    /// What the driver is given for these descriptions.
    fn create(&self, infos: &[vk::ComputePipelineCreateInfo<'_>]) -> Vec<(vk::ShaderModule, usize)> {
        let mut made = vec![vk::Pipeline::from_raw(0xdead); infos.len()];
        let (cache, count) = (vk::PipelineCache::null(), infos.len() as u32);
        unsafe {
            pipelines::create_compute(self.device, cache, count, infos.as_ptr(), null(), made.as_mut_ptr())
        }
        .result()
        .unwrap();
        DRIVER.with_borrow_mut(|driver| {
            assert_eq!(
                std::mem::take(&mut driver.pipelines),
                made.iter().map(|pipeline| pipeline.as_raw()).collect()
            );
            assert!(
                driver.modules.iter().all(|(words, entry)| entry.1 == 0 || *words == self.words),
                "a module leaks"
            );
            std::mem::take(&mut driver.stages)
        })
    }
}

fn stage<'a>(module: vk::ShaderModule) -> vk::PipelineShaderStageCreateInfo<'a> {
    vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .name(c"main")
        .module(module)
}

fn pipeline(stage: vk::PipelineShaderStageCreateInfo<'_>) -> vk::ComputePipelineCreateInfo<'_> {
    vk::ComputePipelineCreateInfo::default().stage(stage)
}

#[test]
fn each_stage_keeps_its_chain_and_an_identifier_is_passed_on() {
    let application = Application::new();
    let (module, none) = (application.module(), vk::ShaderModule::null());
    let mut size =
        vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(32);
    let mut inline = vk::ShaderModuleCreateInfo::default().code(&application.words);
    let mut identifier = vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(&[1, 2]);
    let stages = [
        stage(module).push_next(&mut size),
        stage(none).push_next(&mut inline),
        stage(none).push_next(&mut identifier),
    ];
    let given = application.create(&stages.map(pipeline));
    let swapped = given[0].0;
    assert!(![module, none].contains(&swapped));
    assert_eq!(
        given,
        [
            (swapped, stages[0].p_next.addr()),
            (swapped, stages[1].p_next.addr()),
            (none, stages[2].p_next.addr())
        ]
    );
}

#[test]
fn the_originals_are_tried_if_the_driver_refuses() {
    let application = Application::new();
    let module = application.module();
    DRIVER.with_borrow_mut(|driver| driver.insists_on = Some(module));
    let given = application.create(&[pipeline(stage(module)); 2]);
    assert_eq!(given.iter().map(|each| each.0 == module).collect::<Vec<_>>(), [false, false, true, true]);
}

#[test]
fn a_module_is_known_to_its_own_device_while_its_handle_lives() {
    let (application, other) = (Application::new(), Application::new());
    let module = application.module();
    assert_eq!(application.module(), module);
    let is_swapped =
        |application: &Application| application.create(&[pipeline(stage(module))])[0].0 != module;
    assert!(!is_swapped(&other));
    for is_alive in [true, false] {
        unsafe { destroy_shader_module(application.device, module, null()) };
        assert_eq!(is_swapped(&application), is_alive);
    }
}

#[test]
fn a_pipeline_from_binaries_is_left_alone() {
    let application = Application::new();
    let module = application.module();
    let binaries = pipelines::Binaries { kind: pipelines::BINARIES, next: null(), count: 1 };
    let info =
        vk::ComputePipelineCreateInfo { p_next: (&raw const binaries).cast(), ..pipeline(stage(module)) };
    assert_eq!(application.create(&[info])[0].0, module);
}

#[test]
fn stages_that_vulkan_ignores_are_not_read() {
    let application = Application::new();
    let wild = vk::GraphicsPipelineCreateInfo { stage_count: 2, p_stages: dangling(), ..Default::default() };
    let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default()
        .flags(vk::GraphicsPipelineLibraryFlagsEXT::VERTEX_INPUT_INTERFACE);
    let library = [vk::Pipeline::from_raw(1)];
    let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&library);
    for info in [
        wild.push_next(&mut parts),
        wild.push_next(&mut libraries),
        wild.flags(vk::PipelineCreateFlags::LIBRARY_KHR),
    ] {
        let (cache, mut made) = (vk::PipelineCache::null(), vk::Pipeline::null());
        assert_eq!(
            unsafe { pipelines::create_graphics(application.device, cache, 1, &info, null(), &mut made) },
            vk::Result::SUCCESS
        );
    }
}

#[test]
fn only_the_applications_own_structures_are_left_to_a_deferred_operation() {
    let application = Application::new();
    let (operation, at_once) = (vk::DeferredOperationKHR::from_raw(5), vk::DeferredOperationKHR::null());
    let results = [application.module(), vk::ShaderModule::null()].map(|module| {
        let stages = [stage(module)];
        let (info, mut made) =
            (vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages), vk::Pipeline::null());
        unsafe {
            pipelines::create_ray_tracing(
                application.device,
                operation,
                vk::PipelineCache::null(),
                1,
                &info,
                null(),
                &mut made,
            )
        }
    });
    assert_eq!(results, [vk::Result::OPERATION_NOT_DEFERRED_KHR, vk::Result::OPERATION_DEFERRED_KHR]);
    DRIVER.with_borrow(|driver| assert_eq!(driver.operations, [at_once, operation]));
}
