//! Makes pipelines from copies of the application's descriptions, in which stages have other modules.
//!
//! A stage's copy differs only in its module. It keeps its `pNext` chain, even one with inline code,
//! over which Vulkan lets a module win. It keeps its specialization values too, which no longer name
//! any constant.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use super::device::{Device, dispatch};
use super::{OPTIMIZER, array, chained, find, stage};
use crate::log::Times;
use crate::shader::{Opaque, Seen, Verdict};

type StageInfo<'a> = vk::PipelineShaderStageCreateInfo<'a>;
type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The description of a pipeline of some kind.
trait Description<'a>: Copy {
    /// Whether its stages feed each other.
    const IS_GRAPHICS: bool = false;

    fn chain(&self) -> *const c_void;

    unsafe fn stages(&self) -> &[StageInfo<'a>];

    /// The same with as many other stages, which must outlive it.
    fn with_stages(self, stages: &[StageInfo<'a>]) -> Self;
}

impl<'a> Description<'a> for vk::ComputePipelineCreateInfo<'a> {
    fn chain(&self) -> *const c_void {
        self.p_next
    }

    unsafe fn stages(&self) -> &[StageInfo<'a>] {
        std::slice::from_ref(&self.stage)
    }

    fn with_stages(self, stages: &[StageInfo<'a>]) -> Self {
        Self { stage: stages[0], ..self }
    }
}

macro_rules! ray_tracing {
    ($($description:ident)*) => {$(
        impl<'a> Description<'a> for vk::$description<'a> {
            fn chain(&self) -> *const c_void {
                self.p_next
            }

            unsafe fn stages(&self) -> &[StageInfo<'a>] {
                // SAFETY: the module's contract.
                unsafe { array(self.p_stages, self.stage_count as usize) }
            }

            fn with_stages(self, stages: &[StageInfo<'a>]) -> Self {
                Self { p_stages: stages.as_ptr(), ..self }
            }
        }
    )*};
}
ray_tracing!(RayTracingPipelineCreateInfoKHR RayTracingPipelineCreateInfoNV);

impl<'a> Description<'a> for vk::GraphicsPipelineCreateInfo<'a> {
    const IS_GRAPHICS: bool = true;

    fn chain(&self) -> *const c_void {
        self.p_next
    }

    /// None for a library, or a pipeline made of libraries, that brings no shader state: Vulkan
    /// ignores its pointer to the stages, which may be anything.
    unsafe fn stages(&self) -> &[StageInfo<'a>] {
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        // SAFETY: the module's contract.
        unsafe {
            let has_shaders = match find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(self.p_next) {
                Some(parts) => {
                    parts.flags.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER)
                }
                None => {
                    let is_library = match find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(self.p_next) {
                        Some(wide) => wide.flags.contains(vk::PipelineCreateFlags2KHR::LIBRARY),
                        None => self.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR),
                    };
                    let libraries = find::<vk::PipelineLibraryCreateInfoKHR<'_>>(self.p_next);
                    !is_library && libraries.is_none_or(|libraries| libraries.library_count == 0)
                }
            };
            if has_shaders { array(self.p_stages, self.stage_count as usize) } else { &[] }
        }
    }

    fn with_stages(self, stages: &[StageInfo<'a>]) -> Self {
        Self { p_stages: stages.as_ptr(), ..self }
    }
}

/// The start of `VkPipelineBinaryInfoKHR`, which is newer than `ash`.
#[repr(C)]
pub(super) struct Binaries {
    pub(super) kind: vk::StructureType,
    pub(super) next: *const c_void,
    pub(super) count: u32,
}

pub(super) const BINARIES: vk::StructureType = vk::StructureType::from_raw(1_000_483_002);

/// Why none of a pipeline's stages may be touched.
unsafe fn untouchable(chain: *const c_void) -> Option<&'static str> {
    // SAFETY: the module's contract.
    unsafe {
        if chained::<Binaries>(chain, BINARIES).any(|binaries| (*binaries).count > 0) {
            return Some("the pipeline is made from binaries");
        }
        let groups = find::<vk::GraphicsPipelineShaderGroupsCreateInfoNV<'_>>(chain);
        groups.map(|_| "the pipeline has shader groups, whose interfaces must agree")
    }
}

/// One pipeline's stages, and what becomes of them.
struct Plan {
    seen: Vec<Seen>,
    verdicts: Vec<Verdict>,
}

unsafe fn plan<'a, D: Description<'a>>(device: &Device, description: &D) -> Plan {
    // SAFETY: the module's contract.
    let seen: Vec<Seen> = unsafe {
        let reason = untouchable(description.chain());
        let see = |info: &StageInfo<'_>| match reason {
            Some(reason) => Err(Opaque { stage: stage::stage_of(info.stage), reason }),
            None => stage::of_pipeline(device, info),
        };
        description.stages().iter().map(see).collect()
    };
    // SAFETY: likewise.
    let is_mapped = unsafe { description.stages().iter().any(|info| stage::maps_bindings(info.p_next)) };
    Plan { verdicts: OPTIMIZER.judge(&seen, D::IS_GRAPHICS && !is_mapped, &device.features), seen }
}

/// Turns each swap into a note that the driver would not have it.
pub(super) fn take_back<'a>(verdicts: impl IntoIterator<Item = &'a mut Verdict>, result: vk::Result) {
    for verdict in verdicts.into_iter().filter(|verdict| verdict.is_ok()) {
        *verdict = Err(format!("the driver answered {result:?} to the optimized shaders"));
    }
}

/// Calls `next` with the swapped stages. Their modules live only that long.
unsafe fn create_swapped<'a, D: Description<'a>>(
    device: &Device,
    descriptions: &[D],
    plans: &[Plan],
    allocator: Allocator<'_>,
    next: &impl Fn(*const D) -> vk::Result,
) -> vk::Result {
    let (Some(create), Some(destroy)) = (device.next.create_module, device.next.destroy_module) else {
        return vk::Result::ERROR_UNKNOWN;
    };
    let mut modules = Vec::new();
    let mut swap = |(&info, verdict): (&StageInfo<'a>, &Verdict)| {
        let Ok(swap) = verdict else { return Ok(info) };
        let (code, mut module) =
            (vk::ShaderModuleCreateInfo::default().code(&swap.words), vk::ShaderModule::null());
        // SAFETY: the code outlives the call.
        unsafe { create(device.handle, &code, allocator, &mut module) }.result()?;
        modules.push(module);
        Ok(StageInfo { module, ..info })
    };
    let stages: Result<Vec<Vec<_>>, vk::Result> = (descriptions.iter().zip(plans))
        // SAFETY: the module's contract.
        .map(|(description, plan)| {
            unsafe { description.stages() }.iter().zip(&plan.verdicts).map(&mut swap).collect()
        })
        .collect();
    let result = stages.map_or_else(
        |error| error,
        |stages| {
            let copy =
                |(&old, stages): (&D, &Vec<_>)| if stages.is_empty() { old } else { old.with_stages(stages) };
            next(descriptions.iter().zip(&stages).map(copy).collect::<Vec<_>>().as_ptr())
        },
    );
    for module in modules {
        // SAFETY: a pipeline, even a library, needs its modules only while it is made.
        unsafe { destroy(device.handle, module, allocator) };
    }
    result
}

/// Makes the pipelines with optimized shaders or, if anything goes wrong, as the application described them.
unsafe fn create<'a, D: Description<'a>>(
    device: &Device,
    (count, first): (u32, *const D),
    allocator: Allocator<'_>,
    pipelines: *mut vk::Pipeline,
    next: impl Fn(*const D) -> vk::Result,
) -> vk::Result {
    // SAFETY: the module's contract. `pipelines` has room for `count` handles.
    unsafe {
        let times = Times::start();
        let next = |given| times.in_driver(|| next(given));
        let descriptions = array(first, count as usize);
        let planning =
            AssertUnwindSafe(|| descriptions.iter().map(|each| plan(device, each)).collect::<Vec<_>>());
        let Ok(mut plans) = catch_unwind(planning) else { return next(first) };
        let mut outcome = None;
        if plans.iter().flat_map(|plan| &plan.verdicts).any(Result::is_ok) {
            pipelines.write_bytes(0, descriptions.len());
            let result = create_swapped(device, descriptions, &plans, allocator, &next);
            if result.as_raw() >= 0 {
                outcome = Some(result);
            } else {
                for &pipeline in array(pipelines, descriptions.len()) {
                    device
                        .next
                        .destroy_pipeline
                        .inspect(|destroy| destroy(device.handle, pipeline, allocator));
                }
                take_back(plans.iter_mut().flat_map(|plan| &mut plan.verdicts), result);
            }
        }
        let result = outcome.unwrap_or_else(|| next(first));
        OPTIMIZER.log.record(plans.iter().flat_map(|plan| plan.seen.iter().zip(&plan.verdicts)), &times);
        result
    }
}

macro_rules! commands {
    ($($name:ident $description:ident)*) => {$(
        pub(super) unsafe extern "system" fn $name(
            handle: vk::Device,
            cache: vk::PipelineCache,
            count: u32,
            first: *const vk::$description<'_>,
            allocator: Allocator<'_>,
            pipelines: *mut vk::Pipeline,
        ) -> vk::Result {
            // SAFETY: the module's contract.
            unsafe {
                dispatch(handle, |next| next.$name, |device, next| {
                    let next = |first| next(handle, cache, count, first, allocator, pipelines);
                    create(device, (count, first), allocator, pipelines, next)
                })
            }
        }
    )*};
}

commands! {
    create_compute ComputePipelineCreateInfo
    create_graphics GraphicsPipelineCreateInfo
    create_ray_tracing_nv RayTracingPipelineCreateInfoNV
}

/// Work on swapped shaders is never deferred, which Vulkan leaves to the implementation. So the copies
/// need not outlive the call, and a failure shows while the originals can still be tried.
pub(super) unsafe extern "system" fn create_ray_tracing(
    handle: vk::Device,
    operation: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    first: *const vk::RayTracingPipelineCreateInfoKHR<'_>,
    allocator: Allocator<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    let at_once = vk::DeferredOperationKHR::null();
    // SAFETY: the module's contract.
    unsafe {
        dispatch(
            handle,
            |next| next.create_ray_tracing,
            |device, next| {
                create(device, (count, first), allocator, pipelines, |given| {
                    let passed = if given == first { operation } else { at_once };
                    match next(handle, passed, cache, count, given, allocator, pipelines) {
                        vk::Result::SUCCESS if passed != operation => vk::Result::OPERATION_NOT_DEFERRED_KHR,
                        result => result,
                    }
                })
            },
        )
    }
}
