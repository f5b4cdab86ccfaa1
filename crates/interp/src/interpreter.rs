//! The settings of a run, and its results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use nacre_ir::{AddressSpace, DescriptorPlace, DescriptorRequest, EntryPoint, Module, Target};

use crate::descriptors::Layout;
use crate::error::{Result, fail};
use crate::machine::Machine;
use crate::memory::{Backing, Bytes, Memory, Slot, heap_slot};
use crate::{Ending, Host, Image, InvocationOutputs, Outputs, Port, Ports, Resource, Sampler};

/// What the caller has said about a run.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The region of each buffer.
    pub(crate) buffers: BTreeMap<Slot, usize>,
    pub(crate) push_constants: Option<usize>,
    pub(crate) samplers: HashMap<Resource, Sampler>,
    pub(crate) inputs: Ports,
    pub(crate) invocation_inputs: BTreeMap<u32, Ports>,
    pub(crate) vertex_inputs: BTreeMap<u32, Ports>,
    pub(crate) payloads: HashMap<AddressSpace, Vec<Option<u8>>>,
    pub(crate) helpers: BTreeSet<u32>,
    pub(crate) invocations: u32,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) subgroup_size: u32,
    pub(crate) step_budget: u64,
    pub(crate) fill: u8,
    pub(crate) spirv_corners: bool,
    pub(crate) strict: bool,
    pub(crate) non_uniform_descriptors: bool,
    pub(crate) target: Target,
    pub(crate) layout: Option<Layout>,
    pub(crate) dynamic_offsets: Vec<u32>,
    pub(crate) base_workgroup: [u32; 3],
}

/// What a run leaves behind, besides its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) workgroups: Vec<Outputs>,
    pub(crate) printed: String,
    pub(crate) steps: u64,
    pub(crate) volatile_accesses: u64,
    pub(crate) narrowed: bool,
    pub(crate) acted_on_undefined: bool,
}

/// Runs one entry point of a module. Buffers and images keep their contents from one run to the next.
#[derive(Clone, Debug)]
pub struct Interpreter<'a> {
    module: &'a Module,
    entry: &'a EntryPoint,
    settings: Settings,
    memory: Memory,
    outcome: Outcome,
}

impl<'a> Interpreter<'a> {
    /// An interpreter for the entry point of this index.
    ///
    /// # Errors
    /// If the module is invalid or has no such entry point.
    pub fn new(module: &'a Module, entry_point: usize) -> Result<Self> {
        if let Err(error) = module.validate() {
            fail!(Invalid, "{error}");
        }
        if let Err(error) = module.require_specialized() {
            fail!(Unsupported, "{}", error.to_string().trim_start_matches("unsupported: "));
        }
        let Some(entry) = module.entry_points().get(entry_point) else {
            fail!(Invalid, "the module has no entry point {entry_point}");
        };
        let settings = Settings {
            buffers: BTreeMap::new(),
            push_constants: None,
            samplers: HashMap::new(),
            inputs: Ports::default(),
            invocation_inputs: BTreeMap::new(),
            vertex_inputs: BTreeMap::new(),
            payloads: HashMap::new(),
            helpers: BTreeSet::new(),
            invocations: 1,
            workgroup_size: [1; 3],
            subgroup_size: 32,
            step_budget: 200_000_000,
            fill: 0,
            spirv_corners: false,
            strict: false,
            non_uniform_descriptors: true,
            target: Target::generic(),
            layout: None,
            dynamic_offsets: Vec::new(),
            base_workgroup: [0; 3],
        };
        let memory = Memory::new(module.globals().types().address_bits());
        Ok(Self { module, entry, settings, memory, outcome: Outcome::default() })
    }

    /// Puts `bytes` in the region `old` if they are as many, and otherwise in a new one.
    fn supply(&mut self, old: Option<usize>, name: String, space: AddressSpace, bytes: Vec<u8>) -> usize {
        let (size, backing) = (bytes.len() as u64, Backing::Own(Bytes::defined(bytes)));
        if let Some(old) = old {
            let region = &mut self.memory.regions[old];
            if region.size == size {
                region.backing = backing;
                return old;
            }
            region.backing = Backing::Missing;
        }
        self.memory.add(name, space, size, backing)
    }

    /// Binds a uniform or storage buffer. A kernel's argument *i* is binding *i* of set 0: the
    /// memory that a pointer points to, or the bytes of a value. For a pointer to local memory,
    /// only the length counts.
    pub fn set_buffer(&mut self, set: u32, binding: u32, bytes: Vec<u8>) {
        self.set_buffer_element(set, binding, 0, bytes);
    }

    /// Binds one of an array of buffers.
    pub fn set_buffer_element(&mut self, set: u32, binding: u32, element: u32, bytes: Vec<u8>) {
        let slot = (set, binding, element);
        let old = self.settings.buffers.get(&slot).copied();
        let region = self.supply(old, buffer_name(slot), AddressSpace::Global, bytes);
        self.settings.buffers.insert(slot, region);
    }

    /// Binds the buffer whose descriptor is at a byte offset in the resource heap.
    pub fn set_heap_buffer(&mut self, offset: u32, bytes: Vec<u8>) {
        let (set, binding, element) = heap_slot(offset);
        self.set_buffer_element(set, binding, element, bytes);
    }

    /// Binds an image. Instructions on one that is not bound go to the [`Host`].
    pub fn set_image(&mut self, resource: Resource, image: Image) {
        self.memory.images.insert(resource, image);
    }

    /// Binds a sampler. That of a combined descriptor has the same `resource` as its image.
    pub fn set_sampler(&mut self, resource: Resource, sampler: Sampler) {
        self.settings.samplers.insert(resource, sampler);
    }

    /// Sets the push constants.
    pub fn set_push_constants(&mut self, bytes: Vec<u8>) {
        let (old, name) = (self.settings.push_constants, "the push constant block".into());
        self.settings.push_constants = Some(self.supply(old, name, AddressSpace::PushConstant, bytes));
    }

    /// Sets the words of an input for all: see [`Port`]. An input that is not set is undefined, except for
    /// the built-ins that tell an invocation its place in a dispatch and in its subgroup.
    pub fn set_input(&mut self, port: Port, words: &[u32]) {
        self.settings.inputs.set(port, words);
    }

    /// Sets the inputs of one invocation, which for their ports replace those for all.
    pub fn set_invocation_inputs(&mut self, invocation: u32, inputs: Ports) {
        self.settings.invocation_inputs.insert(invocation, inputs);
    }

    /// Sets the inputs that come from one vertex of the patch or primitive.
    pub fn set_vertex_inputs(&mut self, vertex: u32, inputs: Ports) {
        self.settings.vertex_inputs.insert(vertex, inputs);
    }

    /// Sets the bytes that another shader hands over in `space`, with `None` for an undefined one:
    /// a task's payload, an incoming ray payload or callable data, a hit's attributes or a shader
    /// record. Each invocation starts with them.
    pub fn set_payload(&mut self, space: AddressSpace, bytes: &[Option<u8>]) {
        self.settings.payloads.insert(space, bytes.into());
    }

    /// Sets how many invocations run together, where the module does not say. The default is 1.
    ///
    /// Fragments come alone or in quads, each in the order upper left, upper right, lower left,
    /// lower right.
    pub fn set_invocations(&mut self, count: u32) {
        self.settings.invocations = count;
    }

    /// Sets which fragments are helpers from the start, because the primitive does not cover them.
    pub fn set_helpers(&mut self, invocations: &[u32]) {
        self.settings.helpers = invocations.iter().copied().collect();
    }

    /// Sets the size of a workgroup, for a kernel that does not fix it. The default is 1, 1, 1.
    pub fn set_workgroup_size(&mut self, size: [u32; 3]) {
        self.settings.workgroup_size = size;
    }

    /// Sets the size of a subgroup: a power of two up to 128. The default is 32.
    pub fn set_subgroup_size(&mut self, size: u32) {
        self.settings.subgroup_size = size;
    }

    /// Sets how many steps a run may take, a step being about one instruction of one invocation.
    /// The default is 200 million.
    pub fn set_step_budget(&mut self, steps: u64) {
        self.settings.step_budget = steps;
    }

    /// Sets the byte that undefined values are made of. The default, 0, hides the most mistakes.
    pub fn set_undefined_fill(&mut self, byte: u8) {
        self.settings.fill = byte;
    }

    /// Follows SPIR-V where the IR defines more. It is then an error to divide an integer by zero,
    /// to divide the least integer by -1, or to convert a float to an integer that cannot hold it;
    /// and a shift by the width or more gives an undefined value.
    pub fn set_spirv_corners(&mut self, follow: bool) {
        self.settings.spirv_corners = follow;
    }

    /// Takes the liberties that a device may, and refuses what Vulkan forbids.
    ///
    /// Relaxed values are computed in 16 bits, shader calls move invocations to other places in their
    /// subgroup, and subgroups take short turns. These fail as [`Undefined`](crate::ErrorKind::Undefined):
    ///
    /// - descriptors that differ within a subgroup and are not marked, or push constants' indices that do;
    /// - an implicit level, where descriptors differ within a quad;
    /// - a derivative, a barrier or a cooperative matrix with some of its invocations missing;
    /// - an undefined value that decides a branch or an address, or is written to a buffer or an image;
    /// - a write to a read-only buffer, or to a mesh's output that is not below its count.
    ///
    /// With [`set_spirv_corners`](Self::set_spirv_corners), a remainder of negatives is undefined too.
    pub fn set_strict(&mut self, strict: bool) {
        self.settings.strict = strict;
    }

    /// Says whether one instruction may use several descriptors, as the `Target` option of this name
    /// does. If not, the strict mode refuses that even where it is marked. By default it may.
    pub fn set_non_uniform_descriptors(&mut self, supported: bool) {
        self.settings.non_uniform_descriptors = supported;
    }

    /// Acts as the device that `target` describes, in what it checks, its exact subgroup size if it has
    /// one, and its matrix units. Where descriptors may be null, what is not supplied is null.
    pub fn set_target(&mut self, target: &Target) {
        self.settings.subgroup_size = target.subgroup_size.unwrap_or(self.settings.subgroup_size);
        self.settings.target = target.clone();
    }

    /// Gives the layout that `lower-descriptors` was given, if it was given one. The interpreter then
    /// writes the descriptors of what is supplied where the code looks for them.
    pub fn set_descriptor_layout(
        &mut self,
        layout: impl Fn(&DescriptorRequest) -> Option<DescriptorPlace> + Send + Sync + 'static,
    ) {
        self.settings.layout = Some(Layout(Arc::new(layout)));
    }

    /// Gives the dynamic offsets, which are 0 at first. A buffer that is supplied starts at its offset.
    pub fn set_dynamic_offsets(&mut self, offsets: &[u32]) {
        self.settings.dynamic_offsets = offsets.into();
    }

    /// Gives the id of a dispatch's first workgroup, as `vkCmdDispatchBase` does.
    pub fn set_base_workgroup(&mut self, id: [u32; 3]) {
        self.settings.base_workgroup = id;
    }

    /// Runs so many workgroups, one after another. In a stage that has none, a workgroup is the
    /// invocations that run together: see [`set_invocations`](Self::set_invocations).
    ///
    /// # Errors
    /// See [`ErrorKind`](crate::ErrorKind). Buffers keep what was written before the error.
    pub fn dispatch(&mut self, groups: [u32; 3]) -> Result {
        self.dispatch_with(groups, &mut ())
    }

    /// The same as [`dispatch`](Self::dispatch), with a host for what the interpreter cannot do.
    ///
    /// # Errors
    /// See [`ErrorKind`](crate::ErrorKind).
    pub fn dispatch_with(&mut self, groups: [u32; 3], host: &mut dyn Host) -> Result {
        let supplied = self.memory.regions.len();
        self.outcome = Outcome::default();
        let Self { module, entry, settings, memory, outcome } = self;
        let result = Machine::new(module, entry, settings, memory, outcome, host, groups).run();
        self.memory.regions.truncate(supplied);
        (self.memory.dispatch, self.memory.workgroup, self.memory.invocations) = Default::default();
        result
    }

    fn bytes(&self, slot: Slot) -> Option<&Bytes> {
        let region = &self.memory.regions[*self.settings.buffers.get(&slot)?];
        if let Backing::Own(bytes) = &region.backing { Some(bytes) } else { None }
    }

    /// The contents of a buffer.
    pub fn buffer(&self, set: u32, binding: u32) -> Option<&[u8]> {
        self.buffer_element(set, binding, 0)
    }

    /// The contents of one of an array of buffers.
    pub fn buffer_element(&self, set: u32, binding: u32, element: u32) -> Option<&[u8]> {
        Some(&self.bytes((set, binding, element))?.values)
    }

    /// For each byte of a buffer, whether it may depend on an undef or on memory never written.
    pub fn undefined_bytes(&self, set: u32, binding: u32) -> Option<&[bool]> {
        Some(&self.bytes((set, binding, 0))?.undefined)
    }

    /// The address of a buffer, for physical pointers. It lasts until the buffer's length changes.
    pub fn buffer_address(&self, set: u32, binding: u32) -> Option<u64> {
        Some(self.memory.regions[*self.settings.buffers.get(&(set, binding, 0))?].base)
    }

    /// The contents of the buffer whose descriptor is at a byte offset in the resource heap.
    pub fn heap_buffer(&self, offset: u32) -> Option<&[u8]> {
        Some(&self.bytes(heap_slot(offset))?.values)
    }

    /// The contents of an image.
    pub fn image(&self, resource: Resource) -> Option<&Image> {
        self.memory.images.get(&resource)
    }

    /// What each workgroup of the last run left for the next stage. Compute shaders and kernels have none.
    pub fn stage_outputs(&self) -> &[Outputs] {
        &self.outcome.workgroups
    }

    fn first_invocation(&self) -> Option<&InvocationOutputs> {
        self.outcome.workgroups.last()?.invocations.first()
    }

    /// The outputs of a lone vertex or fragment, in order of their ports, with `None` for an undefined
    /// word. Undefined words at the end of a port are left off, and so is a port that has no others.
    pub fn outputs(&self) -> impl Iterator<Item = (Port, &[Option<u32>])> {
        self.first_invocation().into_iter().flat_map(|invocation| invocation.ports.iter())
    }

    /// Whether the last run discarded its lone fragment.
    pub fn discarded(&self) -> bool {
        self.first_invocation().is_some_and(|invocation| invocation.ending == Ending::Discarded)
    }

    /// Whether 16 bits changed a relaxed value in the last run, so that another device may give
    /// other results. Only the strict mode looks.
    pub fn narrowed(&self) -> bool {
        self.outcome.narrowed
    }

    /// How many volatile accesses the last run made, other than to its inputs. To lose one changes
    /// no result, so the tests of passes count them.
    #[doc(hidden)]
    pub fn volatile_accesses(&self) -> u64 {
        self.outcome.volatile_accesses
    }

    /// What the last run printed.
    pub fn printed(&self) -> &str {
        &self.outcome.printed
    }

    /// How many steps the last run took.
    pub fn steps(&self) -> u64 {
        self.outcome.steps
    }

    /// Whether the last run branched on an undefined value or used one as an address, so that
    /// none of its results can be relied on.
    pub fn acted_on_undefined(&self) -> bool {
        self.outcome.acted_on_undefined
    }
}

pub(crate) fn buffer_name((set, binding, element): Slot) -> String {
    if (set, binding, element) == heap_slot(element) {
        format!("the buffer at offset {element} of the heap")
    } else if element == 0 {
        format!("buffer {set}:{binding}")
    } else {
        format!("buffer {set}:{binding}[{element}]")
    }
}
