//! What a driver needs to know about a shader to set up its pipeline.

mod components;
mod feedback;
mod interface;
mod places;
mod stage;
mod usage;
mod varyings;

pub use components::InterfaceSlot;
pub use feedback::{FeedbackBuffer, FeedbackInfo, FeedbackOutput};
pub use interface::Interface;
use nacre_spirv::{Decoration, Dim, ExecutionMode};
#[doc(hidden)]
pub use places::VaryingPlace;
pub use stage::{FragmentInfo, GeometryInfo, MeshInfo, TessellationInfo};
pub use varyings::Varying;

use self::usage::Usage;
use crate::named::named_enum;
use crate::{AddressSpace, EntryPoint, Globals, Module, Shader, Stage, Type, TypeKind, Types, Variable};

named_enum! {
    /// What kind of descriptor a resource needs.
    ResourceKind {
        /// A uniform buffer.
        UniformBuffer "uniform_buffer",
        /// A storage buffer.
        StorageBuffer "storage_buffer",
        /// A sampler.
        Sampler "sampler",
        /// An image that is sampled or fetched from.
        SampledImage "sampled_image",
        /// An image together with a sampler.
        CombinedImageSampler "combined_image_sampler",
        /// A storage image.
        StorageImage "storage_image",
        /// A texel buffer that is fetched from.
        UniformTexelBuffer "uniform_texel_buffer",
        /// A storage texel buffer.
        StorageTexelBuffer "storage_texel_buffer",
        /// An input attachment.
        InputAttachment "input_attachment",
        /// An acceleration structure.
        AccelerationStructure "acceleration_structure",
        /// A descriptor heap.
        Heap "heap",
        /// One of OpenGL's atomic counters or plain uniforms.
        Other "other",
    }
}

impl ResourceKind {
    /// The kind of a variable, if it is a resource.
    pub fn of(globals: &Globals, variable: Variable) -> Option<Self> {
        let (data, types) = (&globals[variable], globals.types());
        let (ty, _) = innermost(types, data.ty);
        Some(match (data.space, &types[ty], types.image(ty)) {
            (AddressSpace::Uniform, ..) => Self::UniformBuffer,
            (AddressSpace::Storage, ..) => Self::StorageBuffer,
            (AddressSpace::AtomicCounter, ..) => Self::Other,
            (space, ..) if space != AddressSpace::Resource => return None,
            _ if data.decorations.built_in().is_some() => Self::Heap,
            (_, kind, Some(image)) => match (image.dimension, image.sampled == Some(false)) {
                (Dim::SubpassData, _) => Self::InputAttachment,
                // One that has been lowered to a plain image.
                _ if data.decorations.has(Decoration::InputAttachmentIndex) => Self::InputAttachment,
                (Dim::Buffer, true) => Self::StorageTexelBuffer,
                (Dim::Buffer, false) => Self::UniformTexelBuffer,
                _ if matches!(kind, TypeKind::SampledImage(_)) => Self::CombinedImageSampler,
                (_, true) => Self::StorageImage,
                (_, false) => Self::SampledImage,
            },
            (_, TypeKind::Sampler, _) => Self::Sampler,
            (_, TypeKind::AccelerationStructure, _) => Self::AccelerationStructure,
            _ => Self::Other,
        })
    }
}

/// A resource that the code uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Its variable.
    pub variable: Variable,
    /// Its descriptor set and binding.
    pub binding: Option<(u32, u32)>,
    /// The kind of its descriptors.
    pub kind: ResourceKind,
    /// How many descriptors it has, unless that is known only at run time.
    pub count: Option<u32>,
    /// Whether it may be read or queried.
    pub is_read: bool,
    /// Whether it may be written.
    pub is_written: bool,
}

/// What the code of one entry point uses. Where an index is not constant, or a pointer is passed
/// on, all that it could reach counts as used; so optimize first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShaderInfo {
    /// Its stage.
    pub stage: Stage,
    /// The size of a workgroup, if the module fixes it.
    pub workgroup_size: Option<[u32; 3]>,
    /// The bytes of workgroup memory, with the variables in order and naturally aligned.
    pub shared_size: u64,
    /// The bytes of private and function variables, likewise.
    pub scratch_size: u64,
    /// The bytes that the push constants span.
    pub push_constant_size: u64,
    /// The inputs that are read.
    pub inputs: Interface,
    /// The outputs that are written, or that have an initializer.
    pub outputs: Interface,
    /// The outputs that are read back.
    pub outputs_read: Interface,
    /// The resources that are used, in order of their bindings.
    pub resources: Vec<Resource>,
    /// Whether it may write to a buffer, an image or an address.
    pub writes_memory: bool,
    /// Whether it waits at a control barrier.
    pub has_control_barrier: bool,
    /// Whether it takes derivatives, by itself or to choose a level of detail.
    pub has_derivatives: bool,
    /// Whether it has operations across a subgroup or a quad.
    pub has_subgroup_operations: bool,
    /// More about a fragment shader.
    pub fragment: Option<FragmentInfo>,
    /// More about a geometry shader.
    pub geometry: Option<GeometryInfo>,
    /// More about a tessellation shader.
    pub tessellation: Option<TessellationInfo>,
    /// More about a mesh shader.
    pub mesh: Option<MeshInfo>,
    /// What transform feedback captures, if the shader asks for it.
    pub feedback: Option<FeedbackInfo>,
    /// The bytes of the payload that a task shader hands on, or that a mesh shader takes.
    pub task_payload_size: u64,
    /// The bytes of the largest ray payload or callable data, incoming or outgoing.
    pub ray_payload_size: u64,
    /// The bytes of a hit's attributes.
    pub hit_attribute_size: u64,
}

impl Module {
    /// What an entry point of this module uses. Each call walks the code that it reaches.
    ///
    /// ```
    /// let module = nacre_ir::text::parse(
    ///     "nacre 1
    ///      var @colors: input array<f32x4, 4> [Location 2]
    ///      var @out: output f32x4 [Location 0]
    ///      entry fragment @main (@colors, @out)
    ///      fn @main() { %second = element @colors, 1; %color = load %second; store @out, %color }",
    /// )?;
    /// let info = module.shader_info(&module.entry_points()[0]);
    /// assert_eq!(info.inputs.locations(), [3..4]);
    /// assert!(!info.fragment.unwrap().discards);
    /// # Ok::<(), nacre_ir::text::ParseError>(())
    /// ```
    pub fn shader_info(&self, entry: &EntryPoint) -> ShaderInfo {
        let (globals, mut usage) = (self.globals(), Usage::of(self, entry));
        let [inputs, outputs] = [AddressSpace::Input, AddressSpace::Output]
            .map(|space| self.varyings(entry, space).unwrap_or_default());
        components::complete(&mut usage.inputs, self, entry, &inputs, (AddressSpace::Input, false));
        components::complete(&mut usage.outputs, self, entry, &outputs, (AddressSpace::Output, true));
        components::complete(&mut usage.outputs_read, self, entry, &outputs, (AddressSpace::Output, false));
        let declared = self.variables_of(entry);
        let largest = |spaces: &[AddressSpace]| {
            let wanted = declared
                .iter()
                .map(|&variable| &globals[variable])
                .filter(|data| spaces.contains(&data.space));
            wanted.map(|data| globals.types().size(data.ty)).max().unwrap_or(0)
        };
        let used = || usage.used(globals);
        let in_space = |space| used().filter(move |(_, data)| data.space == space).map(|(_, data)| data.ty);
        let types = globals.types();
        let is_block = |ty: Type| matches!(&types[ty], TypeKind::Struct(record) if record.decorations.has(Decoration::Block));
        let shared = |blocks| in_space(AddressSpace::Workgroup).filter(move |&ty| is_block(ty) == blocks);
        // Workgroup variables that are blocks all start at the same address.
        let aliased = shared(true).map(|ty| types.size(ty)).max().unwrap_or(0);
        let scratch = used().filter(|(_, data)| data.space.is_private()).flat_map(|(variable, data)| {
            let instances = usage.variables[&variable].instances;
            std::iter::repeat_n(data.ty, if data.space == AddressSpace::Function { instances } else { 1 })
        });
        let (resources, stage) = (resources(globals, &usage), entry.stage);
        let is_tessellation = matches!(stage, Stage::TessellationControl | Stage::TessellationEvaluation);
        ShaderInfo {
            stage,
            workgroup_size: entry.workgroup_size(),
            shared_size: pack(types, aliased, shared(false)),
            scratch_size: pack(types, 0, scratch),
            push_constant_size: in_space(AddressSpace::PushConstant)
                .map(|ty| types.size(ty))
                .max()
                .unwrap_or(0),
            fragment: (stage == Stage::Fragment)
                .then(|| FragmentInfo::new(globals, entry, &usage, &resources)),
            geometry: (stage == Stage::Geometry).then(|| GeometryInfo::new(entry, &usage)),
            tessellation: is_tessellation.then(|| TessellationInfo::new(entry)),
            mesh: (stage == Stage::Mesh).then(|| MeshInfo::new(entry)),
            feedback: entry.modes.has(ExecutionMode::Xfb).then(|| FeedbackInfo::new(&outputs)),
            task_payload_size: largest(&[AddressSpace::TaskPayload]),
            ray_payload_size: largest(&[
                AddressSpace::RayPayload,
                AddressSpace::IncomingRayPayload,
                AddressSpace::CallableData,
                AddressSpace::IncomingCallableData,
            ]),
            hit_attribute_size: largest(&[AddressSpace::HitAttribute]),
            writes_memory: usage.writes_memory || resources.iter().any(|resource| resource.is_written),
            resources,
            has_control_barrier: usage.has_control_barrier,
            has_derivatives: usage.has_derivatives,
            has_subgroup_operations: usage.has_subgroup_operations,
            inputs: usage.inputs,
            outputs: usage.outputs,
            outputs_read: usage.outputs_read,
        }
    }

    /// The [`resources`](ShaderInfo::resources) alone, which take a fraction of the time.
    #[doc(hidden)]
    pub fn resources_of(&self, entry: &EntryPoint) -> Vec<Resource> {
        resources(self.globals(), &Usage::of_resources(self, entry))
    }
}

impl Shader {
    /// What the shader uses: see [`Module::shader_info`].
    pub fn info(&self) -> ShaderInfo {
        self.shader_info(self.entry_point())
    }
}

fn pack(types: &Types, start: u64, contents: impl Iterator<Item = Type>) -> u64 {
    contents.fold(start, |end, ty| {
        end.checked_next_multiple_of(types.alignment(ty).into())
            .unwrap_or(u64::MAX)
            .saturating_add(types.size(ty))
    })
}

/// The type inside any arrays, and how many of it there are.
fn innermost(types: &Types, mut ty: Type) -> (Type, Option<u32>) {
    let mut count = Some(1u32);
    while let TypeKind::Array { element, length, .. } = types[ty] {
        (ty, count) = (element, count.zip(length).map(|(count, length)| count.saturating_mul(length)));
    }
    (ty, count)
}

fn resources(globals: &Globals, usage: &Usage) -> Vec<Resource> {
    let mut resources: Vec<_> =
        usage.used(globals).filter_map(|(variable, _)| resource(globals, variable, usage)).collect();
    resources.sort_by_key(|resource| resource.binding);
    resources
}

fn resource(globals: &Globals, variable: Variable, usage: &Usage) -> Option<Resource> {
    let (data, kind) = (&globals[variable], ResourceKind::of(globals, variable)?);
    let (_, count) = innermost(globals.types(), data.ty);
    let can_be_written = match kind {
        ResourceKind::StorageBuffer | ResourceKind::StorageImage | ResourceKind::StorageTexelBuffer => {
            !data.decorations.has(Decoration::NonWritable)
        }
        _ => kind == ResourceKind::Heap || data.space == AddressSpace::AtomicCounter,
    };
    let used = usage.variables[&variable];
    let (binding, is_written) = (data.decorations.binding(), used.is_written && can_be_written);
    Some(Resource { variable, binding, kind, count, is_read: used.is_read, is_written })
}
