//! Reads what the application enables when it makes a device.

use std::ffi::CStr;

use ash::vk;
use nacre::spirv::Capability;

use super::loader::Instance;
use super::{array, find};
use crate::features::Features;

/// Adds to `$list` the capabilities that each feature of `$features` allows, if it is on.
macro_rules! allow {
    ($list:expr, $features:expr; $($feature:ident => $($capability:ident)+,)*) => {
        if let Some(features) = $features {
            $(if features.$feature != 0 {
                $list.extend([$(Capability::$capability),+]);
            })*
        }
    };
}

/// The same for features that have a structure of their own, and are also in that of a version.
macro_rules! allow_chained {
    ($list:expr, $chain:expr; $($($structure:ident)|+ => $rows:tt)*) => {
        $($(allow_chained!(@one $list, $chain, $structure $rows);)+)*
    };
    (@one $list:expr, $chain:expr, $structure:ident { $($rows:tt)* }) => {
        // SAFETY: the module's contract.
        allow!($list, unsafe { find::<vk::$structure<'_>>($chain) }; $($rows)*)
    };
}

pub(super) unsafe fn features(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> Features {
    let mut properties = vk::PhysicalDeviceProperties::default();
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    // SAFETY: the module's contract. The second query is made only in a version that has it.
    let (minor_version, extensions, core, any_robustness) = unsafe {
        instance.get_properties.inspect(|get| get(physical, &mut properties));
        let minor_version =
            vk::api_version_minor(properties.api_version).min(vk::api_version_minor(instance.version));
        if let Some(get) = instance.get_properties2.filter(|_| minor_version >= 1) {
            get(physical, &mut vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups));
        }
        let names = array(info.pp_enabled_extension_names, info.enabled_extension_count as usize);
        let extensions: Vec<String> =
            names.iter().map(|&name| CStr::from_ptr(name).to_string_lossy().into()).collect();
        let chained = find::<vk::PhysicalDeviceFeatures2<'_>>(info.p_next).map(|all| &all.features);
        // Vulkan 1.3 has robust images, and in 1.4 any stage may ask for robustness. Before, it takes an
        // extension: `robustness2`, which also has null descriptors, `image_robustness` or `pipeline_robustness`.
        let robust_images = find::<vk::PhysicalDeviceVulkan13Features<'_>>(info.p_next)
            .is_some_and(|all| all.robust_image_access != 0)
            || find::<vk::PhysicalDeviceImageRobustnessFeatures<'_>>(info.p_next).is_some();
        let robust =
            robust_images || minor_version >= 4 || extensions.iter().any(|name| name.contains("_robustness"));
        (minor_version, extensions, info.p_enabled_features.as_ref().or(chained), robust)
    };

    let mut capabilities = subgroup_capabilities(subgroups.supported_operations);
    allow! { capabilities, core;
        geometry_shader => Geometry,
        tessellation_shader => Tessellation,
        shader_float64 => Float64,
        shader_int64 => Int64,
        shader_int16 => Int16,
        shader_tessellation_and_geometry_point_size => TessellationPointSize GeometryPointSize,
        shader_image_gather_extended => ImageGatherExtended,
        shader_storage_image_multisample => StorageImageMultisample ImageMSArray,
        shader_storage_image_read_without_format => StorageImageReadWithoutFormat,
        shader_storage_image_write_without_format => StorageImageWriteWithoutFormat,
        shader_clip_distance => ClipDistance,
        shader_cull_distance => CullDistance,
        image_cube_array => ImageCubeArray SampledCubeArray,
        sample_rate_shading => SampleRateShading InterpolationFunction,
        shader_resource_residency => SparseResidency,
        shader_resource_min_lod => MinLod,
        multi_viewport => MultiViewport,
    }
    allow_chained! { capabilities, info.p_next;
        PhysicalDeviceShaderDrawParametersFeatures | PhysicalDeviceVulkan11Features => {
            shader_draw_parameters => DrawParameters,
        }
        PhysicalDeviceMultiviewFeatures | PhysicalDeviceVulkan11Features => { multiview => MultiView, }
        PhysicalDeviceVariablePointersFeatures | PhysicalDeviceVulkan11Features => {
            variable_pointers_storage_buffer => VariablePointersStorageBuffer,
            variable_pointers => VariablePointers,
        }
        PhysicalDevice16BitStorageFeatures | PhysicalDeviceVulkan11Features => {
            storage_buffer16_bit_access => StorageBuffer16BitAccess,
            uniform_and_storage_buffer16_bit_access => UniformAndStorageBuffer16BitAccess,
            storage_push_constant16 => StoragePushConstant16,
            storage_input_output16 => StorageInputOutput16,
        }
        PhysicalDevice8BitStorageFeatures | PhysicalDeviceVulkan12Features => {
            storage_buffer8_bit_access => StorageBuffer8BitAccess,
            uniform_and_storage_buffer8_bit_access => UniformAndStorageBuffer8BitAccess,
            storage_push_constant8 => StoragePushConstant8,
        }
        PhysicalDeviceShaderFloat16Int8Features | PhysicalDeviceVulkan12Features => {
            shader_float16 => Float16,
            shader_int8 => Int8,
        }
        PhysicalDeviceShaderAtomicInt64Features | PhysicalDeviceVulkan12Features => {
            shader_buffer_int64_atomics => Int64Atomics,
        }
        PhysicalDeviceBufferDeviceAddressFeatures | PhysicalDeviceVulkan12Features => {
            buffer_device_address => PhysicalStorageBufferAddresses,
        }
        PhysicalDeviceVulkanMemoryModelFeatures | PhysicalDeviceVulkan12Features => {
            vulkan_memory_model => VulkanMemoryModel,
            vulkan_memory_model_device_scope => VulkanMemoryModelDeviceScope,
        }
        PhysicalDeviceDescriptorIndexingFeatures | PhysicalDeviceVulkan12Features => {
            runtime_descriptor_array => RuntimeDescriptorArray,
        }
        PhysicalDeviceVulkan12Features => {
            shader_output_viewport_index => ShaderViewportIndex,
            shader_output_layer => ShaderLayer,
        }
        PhysicalDeviceShaderDemoteToHelperInvocationFeatures | PhysicalDeviceVulkan13Features => {
            shader_demote_to_helper_invocation => DemoteToHelperInvocation,
        }
        PhysicalDeviceShaderIntegerDotProductFeatures | PhysicalDeviceVulkan13Features => {
            shader_integer_dot_product => DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked,
        }
        PhysicalDeviceTransformFeedbackFeaturesEXT => {
            transform_feedback => TransformFeedback,
            geometry_streams => GeometryStreams,
        }
    }
    let robust = any_robustness || core.is_some_and(|core| core.robust_buffer_access != 0);
    Features { minor_version, extensions, capabilities, robust }
}

fn subgroup_capabilities(supported: vk::SubgroupFeatureFlags) -> Vec<Capability> {
    use vk::SubgroupFeatureFlags as F;
    let all = [
        (F::BASIC, Capability::GroupNonUniform),
        (F::VOTE, Capability::GroupNonUniformVote),
        (F::ARITHMETIC, Capability::GroupNonUniformArithmetic),
        (F::BALLOT, Capability::GroupNonUniformBallot),
        (F::SHUFFLE, Capability::GroupNonUniformShuffle),
        (F::SHUFFLE_RELATIVE, Capability::GroupNonUniformShuffleRelative),
        (F::CLUSTERED, Capability::GroupNonUniformClustered),
        (F::QUAD, Capability::GroupNonUniformQuad),
    ];
    all.into_iter().filter(|row| supported.contains(row.0)).map(|row| row.1).collect()
}
