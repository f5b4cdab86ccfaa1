//! Address spaces.

use nacre_spirv::StorageClass;

use crate::named::named_enum;

named_enum! {
    /// Where a variable lives, or a pointer points.
    AddressSpace {
        /// Private to one call of a function.
        Function "function",
        /// Private to one invocation.
        Private "private",
        /// A stage's inputs, built-in ones included.
        Input "input",
        /// A stage's outputs.
        Output "output",
        /// Uniform buffers.
        Uniform "uniform",
        /// Storage buffers, also those that SPIR-V calls `Uniform` with `BufferBlock`.
        Storage "storage",
        /// Push constants.
        PushConstant "push_constant",
        /// Handles of images, samplers and acceleration structures, and descriptor heaps.
        Resource "resource",
        /// Shared by a workgroup.
        Workgroup "workgroup",
        /// Buffer device addresses.
        Physical "physical",
        /// A kernel's global memory.
        Global "global",
        /// A kernel's constant memory.
        Constant "constant",
        /// Any of a kernel's function, workgroup and global memory.
        Generic "generic",
        /// A texel, as the target of an atomic.
        Image "image",
        /// OpenGL's atomic counters.
        AtomicCounter "atomic_counter",
        /// What a task shader hands to its mesh shaders.
        TaskPayload "task_payload",
        /// The payload of a ray that this shader traces.
        RayPayload "ray_payload",
        /// The payload of the ray that this shader was called for.
        IncomingRayPayload "incoming_ray_payload",
        /// The attributes of an intersection.
        HitAttribute "hit_attribute",
        /// The attributes of a hit object, on their way into or out of it.
        HitObjectAttribute "hit_object_attribute",
        /// The argument of a callable shader that this shader calls.
        CallableData "callable_data",
        /// The argument of this callable shader.
        IncomingCallableData "incoming_callable_data",
        /// The shader's record in the binding table.
        ShaderRecord "shader_record",
        /// Attachments read from tile memory.
        TileImage "tile_image",
    }
}

impl AddressSpace {
    /// SPIR-V's name for the space.
    pub const fn storage_class(self) -> StorageClass {
        match self {
            Self::Function => StorageClass::Function,
            Self::Private => StorageClass::Private,
            Self::Input => StorageClass::Input,
            Self::Output => StorageClass::Output,
            Self::Uniform => StorageClass::Uniform,
            Self::Storage => StorageClass::StorageBuffer,
            Self::PushConstant => StorageClass::PushConstant,
            Self::Resource | Self::Constant => StorageClass::UniformConstant,
            Self::Workgroup => StorageClass::Workgroup,
            Self::Physical => StorageClass::PhysicalStorageBuffer,
            Self::Global => StorageClass::CrossWorkgroup,
            Self::Generic => StorageClass::Generic,
            Self::Image => StorageClass::Image,
            Self::AtomicCounter => StorageClass::AtomicCounter,
            Self::TaskPayload => StorageClass::TaskPayloadWorkgroupEXT,
            Self::RayPayload => StorageClass::RayPayloadKHR,
            Self::IncomingRayPayload => StorageClass::IncomingRayPayloadKHR,
            Self::HitAttribute => StorageClass::HitAttributeKHR,
            Self::HitObjectAttribute => StorageClass::HitObjectAttributeEXT,
            Self::CallableData => StorageClass::CallableDataKHR,
            Self::IncomingCallableData => StorageClass::IncomingCallableDataKHR,
            Self::ShaderRecord => StorageClass::ShaderRecordBufferKHR,
            Self::TileImage => StorageClass::TileImageEXT,
        }
    }

    /// Whether the memory keeps its contents while the shader runs. A volatile access, such as one
    /// to `HelperInvocation`, may see a change all the same.
    #[inline]
    pub const fn is_read_only(self) -> bool {
        matches!(
            self,
            Self::Input
                | Self::Uniform
                | Self::PushConstant
                | Self::Resource
                | Self::Constant
                | Self::ShaderRecord
        )
    }

    /// Whether nothing outside the invocation can see the memory.
    #[inline]
    pub const fn is_private(self) -> bool {
        matches!(self, Self::Function | Self::Private)
    }
}
