//! Where a pipeline layout puts descriptors.

use std::collections::BTreeMap;

use nacre_spirv::BuiltIn;

use crate::analysis::ResourceKind;
use crate::{Globals, Intrinsic, Module, Operation, TypeKind, ValueType, Variable};

/// The descriptors that a pipeline layout is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DescriptorRequest {
    /// The set and the binding. A heap has none.
    pub binding: Option<(u32, u32)>,
    /// The kind that the shader declares.
    pub kind: ResourceKind,
    /// Whether samplers are meant. A combined image and sampler is asked about twice.
    pub is_sampler: bool,
    /// How many descriptors the shader declares, unless that is known only at run time.
    pub count: Option<u32>,
}

impl DescriptorRequest {
    /// The requests for a variable: one, or two for combined images and samplers. There is none for
    /// what has no descriptor, such as one of OpenGL's plain uniforms.
    pub fn all_for(globals: &Globals, variable: Variable) -> impl Iterator<Item = Self> + use<> {
        let (marks, kind) = (&globals[variable].decorations, ResourceKind::of(globals, variable));
        let (mut ty, mut count) = (globals[variable].ty, Some(1u32));
        while let TypeKind::Array { element, length, .. } = globals.types()[ty] {
            (ty, count) = (element, count.zip(length).map(|(count, length)| count.saturating_mul(length)));
        }
        let binding = marks.binding();
        let parts: &[bool] = match kind {
            Some(ResourceKind::Heap) if marks.built_in() == Some(BuiltIn::SamplerHeapEXT) => &[true],
            Some(ResourceKind::Heap) => &[false],
            None | Some(ResourceKind::Other) => &[],
            _ if binding.is_none() => &[],
            Some(ResourceKind::Sampler) => &[true],
            Some(ResourceKind::CombinedImageSampler) => &[false, true],
            _ => &[false],
        };
        let (binding, count) = if kind == Some(ResourceKind::Heap) { (None, None) } else { (binding, count) };
        parts.iter().filter_map(move |&is_sampler| Some(Self { binding, kind: kind?, is_sampler, count }))
    }
}

/// Where the descriptors of a binding are. An element's index counts steps of `stride`; in a heap it
/// is a byte offset, so the stride there is 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DescriptorPlace {
    /// Bound: the handle is the 32-bit number `first + index * stride`.
    Table {
        /// The handle of element 0.
        first: u32,
        /// The distance between the handles of two elements.
        stride: u32,
    },
    /// Bindless: the handle is read from the memory of a set.
    Memory(DescriptorMemory),
    /// A buffer whose address is moved by a dynamic offset.
    Dynamic {
        /// Its descriptor, whose first 64 bits are the address.
        descriptor: DescriptorMemory,
        /// The position of element 0's among all the `dynamic_offset`s.
        first_offset: u32,
    },
    /// A uniform block whose data lies in the memory of a set. Its descriptor is the address, the size and 0.
    Inline {
        /// The number that `descriptor_set_address` gets.
        set: u32,
        /// Where the data starts, in bytes.
        offset: u32,
        /// How many bytes it has.
        size: u32,
    },
    /// The words of one handle for all elements, such as an immutable sampler's. It counts as bindless.
    Constant(Vec<u32>),
}

/// Descriptors in the memory of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DescriptorMemory {
    /// The number that `descriptor_set_address` gets. A driver may have sets of its own, such as a root table.
    pub set: u32,
    /// Where element 0 is, in bytes.
    pub offset: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// The number or vector that is read.
    pub ty: ValueType,
}

impl DescriptorMemory {
    /// Descriptors of type `ty`, `stride` bytes apart from `offset` on.
    pub const fn new(set: u32, offset: u32, stride: u32, ty: ValueType) -> Self {
        Self { set, offset, stride, ty }
    }
}

impl Module {
    /// The variables that `declare_resource` names, in order.
    #[doc(hidden)]
    pub fn declared_resources(&self) -> Vec<Variable> {
        let mut variables = Vec::new();
        for body in self.functions().bodies() {
            for value in body.instructions(crate::Block::ENTRY) {
                if body.operation(value) == Operation::Intrinsic(Intrinsic::DECLARE_RESOURCE)
                    && let Operation::Variable(variable) = body.operation(body.operand(value, 0))
                {
                    variables.push(variable);
                }
            }
        }
        variables.sort_unstable_by_key(|variable| variable.index());
        variables.dedup();
        variables
    }

    /// The layout that stands in where a driver gives none, for the resources that are declared.
    ///
    /// Each set holds its bindings in order, 64 bytes for an element: an image's eight words, and from
    /// byte 32 a sampler's four; or a buffer's four; or an acceleration structure's address. A run-time
    /// array has room for 4,096, unless it is the last. A heap's handles are byte offsets.
    #[doc(hidden)]
    pub fn usual_descriptor_layout(&self) -> impl Fn(&DescriptorRequest) -> Option<DescriptorPlace> + use<> {
        const STRIDE: u32 = 64;
        let mut starts = BTreeMap::new();
        let declared = self.declared_resources().into_iter();
        for request in declared.flat_map(|variable| DescriptorRequest::all_for(self.globals(), variable)) {
            if let Some(binding) = request.binding {
                let count: &mut u32 = starts.entry(binding).or_default();
                *count = request.count.unwrap_or(4096).max(*count);
            }
        }
        let (mut last_set, mut end) = (None, 0u32);
        for (&(set, _), entry) in &mut starts {
            let start = if last_set.replace(set) == Some(set) { end } else { 0 };
            end = start.saturating_add(std::mem::replace(entry, start));
        }
        move |request| {
            let Some(binding) = request.binding else {
                return Some(DescriptorPlace::Table { first: 0, stride: 1 });
            };
            let (within, bits, lanes) = match request.kind {
                _ if request.is_sampler => (32, 32, 4),
                ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => (0, 32, 4),
                ResourceKind::AccelerationStructure => (0, 64, 1),
                _ => (0, 32, 8),
            };
            let offset = starts.get(&binding)?.checked_mul(STRIDE)? + within;
            Some(DescriptorPlace::Memory(DescriptorMemory::new(
                binding.0,
                offset,
                STRIDE,
                ValueType::number(bits, lanes),
            )))
        }
    }
}
