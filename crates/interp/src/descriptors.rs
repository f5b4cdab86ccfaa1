//! Descriptors as a pipeline layout places them.
//!
//! The interpreter fills each set's memory by itself. A buffer's descriptor is its address and its
//! size, and any other is the number of the resource's handle.

use std::fmt;
use std::sync::Arc;

use hashbrown::HashMap;
use nacre_ir::analysis::ResourceKind;
use nacre_ir::attribute::{BINDLESS, BINDLESS_SAMPLER};
use nacre_ir::{
    AddressSpace, DescriptorMemory, DescriptorPlace, DescriptorRequest, Intrinsic, Operation, Texture,
    TextureOperand, Type, TypeKind, ValueType,
};
use smallvec::SmallVec;

use crate::Resource;
use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::memory::{Backing, Bytes, Origin, Pointer, Slot, heap_slot};

/// How many elements of a long array get descriptors, besides those that are supplied.
const SOME_ELEMENTS: u32 = 256;

type LayoutFn = dyn Fn(&DescriptorRequest) -> Option<DescriptorPlace> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Layout(pub(crate) Arc<LayoutFn>);

impl fmt::Debug for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

#[derive(Default)]
pub(crate) struct Descriptors {
    /// Empty unless the module's descriptors are lowered.
    places: Vec<(DescriptorRequest, DescriptorPlace)>,
    /// The address of each set's memory.
    sets: HashMap<u32, u64>,
}

fn is_buffer(request: &DescriptorRequest) -> bool {
    matches!(request.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer)
}

fn resource_of(request: &DescriptorRequest, element: u32) -> Resource {
    match request.binding {
        Some((set, binding)) => Resource::Bound { set, binding, element },
        None if request.is_sampler => Resource::InSamplerHeap(element),
        None => Resource::InResourceHeap(element),
    }
}

fn slot_of(request: &DescriptorRequest, element: u32) -> Slot {
    request.binding.map_or(heap_slot(element), |(set, binding)| (set, binding, element))
}

fn put(memory: &mut Bytes, offset: u64, bytes: &[u8]) -> Result {
    memory.grow((offset + bytes.len() as u64).saturating_sub(memory.len() as u64), 0)?;
    let range = offset as usize..offset as usize + bytes.len();
    memory.values[range.clone()].copy_from_slice(bytes);
    memory.undefined[range].fill(false);
    Ok(())
}

impl Machine<'_> {
    pub(crate) fn place_descriptors(&mut self) {
        let declared = self.module.declared_resources();
        let is_unlowered = |body: &nacre_ir::Body| {
            body.values().any(|it| body.operation(it) == Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR))
        };
        if declared.is_empty() || self.module.functions().bodies().any(is_unlowered) {
            return;
        }
        let usual = self.module.usual_descriptor_layout();
        let layout: &LayoutFn = self.settings.layout.as_ref().map_or(&usual, |layout| &*layout.0);
        let requests =
            declared.into_iter().flat_map(|it| DescriptorRequest::all_for(self.module.globals(), it));
        self.descriptors.places = requests.filter_map(|request| Some((request, layout(&request)?))).collect();
    }

    /// The elements that get descriptors: the first of an array, and all that are supplied.
    fn elements(&self, request: &DescriptorRequest) -> Vec<u32> {
        let resources = self.memory.images.keys().chain(self.settings.samplers.keys());
        let of_images = resources.filter_map(|&resource| {
            let (Resource::Bound { element, .. }
            | Resource::InResourceHeap(element)
            | Resource::InSamplerHeap(element)) = resource
            else {
                return None;
            };
            (resource == resource_of(request, element)).then_some(element)
        });
        let of_buffers =
            self.settings.buffers.range(slot_of(request, 0)..=slot_of(request, u32::MAX)).map(|it| it.0.2);
        let first = 0..request.binding.map_or(0, |_| SOME_ELEMENTS);
        let mut all: Vec<u32> = first.chain(of_images).chain(of_buffers).collect();
        all.retain(|&element| request.count.is_none_or(|count| element < count));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// A supplied buffer is what the shader sees, so its descriptor starts `dynamic_offset` bytes earlier.
    fn descriptor_bytes(
        &mut self,
        request: &DescriptorRequest,
        element: u32,
        dynamic_offset: u32,
    ) -> [u8; 128] {
        let (slot, mut bytes) = (slot_of(request, element), [0; 128]);
        let (first, second) =
            if is_buffer(request) || request.binding.is_none() && self.settings.buffers.contains_key(&slot) {
                let region = self.buffer(slot);
                let region = &self.memory.regions[region];
                (region.base - u64::from(dynamic_offset), region.size)
            } else {
                (self.handle(resource_of(request, element)), 0)
            };
        bytes[..16].copy_from_slice([first, second].map(u64::to_le_bytes).as_flattened());
        bytes
    }

    pub(crate) fn dynamic_offset(&self, position: u64) -> u32 {
        self.settings.dynamic_offsets.get(position as usize).copied().unwrap_or(0)
    }

    /// The address of a set's memory, which is filled when it is first asked for.
    pub(crate) fn set_address(&mut self, set: u32) -> Result<u64> {
        if let Some(&address) = self.descriptors.sets.get(&set) {
            return Ok(address);
        }
        let mut memory = Bytes::default();
        for (request, place) in self.descriptors.places.clone() {
            let (DescriptorMemory { offset, stride, ty, .. }, first_offset) = match place {
                DescriptorPlace::Memory(descriptor) if descriptor.set == set => (descriptor, None),
                DescriptorPlace::Dynamic { descriptor, first_offset } if descriptor.set == set => {
                    (descriptor, Some(first_offset))
                }
                DescriptorPlace::Inline { set: own, offset, size } if own == set => {
                    let region = self.buffer(slot_of(&request, 0));
                    if let Backing::Own(data) = &self.memory.regions[region].backing {
                        put(&mut memory, offset.into(), &data.values[..data.len().min(size as usize)])?;
                    }
                    continue;
                }
                _ => continue,
            };
            for element in self.elements(&request) {
                let moved = first_offset
                    .map_or(0, |first| self.dynamic_offset(u64::from(first) + u64::from(element)));
                let bytes = self.descriptor_bytes(&request, element, moved);
                let size = usize::from(ty.bits() / 8) * usize::from(ty.lanes());
                put(&mut memory, u64::from(offset) + u64::from(element) * u64::from(stride), &bytes[..size])?;
            }
        }
        let (name, size) = (format!("descriptor set {set}"), memory.len() as u64);
        let region = self.memory.add(name, AddressSpace::Constant, size, Backing::Own(memory));
        Ok(*self.descriptors.sets.entry(set).or_insert(self.memory.regions[region].base))
    }

    /// The element that `number` names in a table of the bindings that `fits` accepts.
    fn in_table(
        &self,
        number: u64,
        fits: impl Fn(&DescriptorRequest) -> bool,
    ) -> Option<(DescriptorRequest, u32)> {
        let tables =
            self.descriptors.places.iter().filter(|it| fits(&it.0)).filter_map(|(request, place)| {
                let &DescriptorPlace::Table { first, stride } = place else { return None };
                let element = u32::try_from(number).ok()?.checked_sub(first)? / stride.max(1);
                request.count.is_none_or(|count| element < count).then_some((first, *request, element))
            });
        tables.max_by_key(|found| found.0).map(|(_, request, element)| (request, element))
    }

    /// The start of the buffer whose descriptor is an instruction's first operand.
    pub(crate) fn described(&mut self, step: &Step<'_>) -> Pointer {
        let (lanes, nowhere) = (step.operands[0].lanes(), Pointer { address: 0, origin: Origin::BadIndex });
        let address = match (step.types[0].bits(), lanes) {
            (64, &[address, ..]) => address,
            (_, &[low, high, ..]) => high << 32 | low,
            _ if self.descriptors.places.is_empty() => {
                let region = (lanes[0] as usize).checked_sub(1).filter(|&it| it < self.memory.regions.len());
                return region.map_or(nowhere, |region| self.memory.start(region));
            }
            _ => {
                let found =
                    self.in_table(lanes[0], |it| is_buffer(it) || it.binding.is_none() && !it.is_sampler);
                let Some((request, element)) = found else { return nowhere };
                let region = self.buffer(slot_of(&request, element));
                return self.memory.start(region);
            }
        };
        let found = self.memory.find(Pointer::at(address));
        Pointer { address, origin: found.map_or(Origin::BadIndex, |(region, _)| Origin::Region(region)) }
    }

    /// The handle that a driver's number for an image or a sampler stands for.
    fn handle_for(&mut self, number: &Datum, is_bindless: bool, is_sampler: bool) -> Result<Datum> {
        let is_constant = |(request, place): &&(DescriptorRequest, DescriptorPlace)| {
            matches!(place, DescriptorPlace::Constant(words) if request.is_sampler == is_sampler
                && words.iter().map(|&word| u64::from(word)).eq(number.lanes().iter().copied()))
        };
        let found = match is_bindless {
            true => self.descriptors.places.iter().find(is_constant).map(|it| (it.0, 0)),
            false => self.in_table(number.first(), |it| !is_buffer(it) && it.is_sampler == is_sampler),
        };
        let handle = match found {
            Some((request, element)) => self.handle(resource_of(&request, element)),
            None if is_bindless && number.lanes()[1..].iter().all(|&lane| lane == 0) => number.first(),
            None => fail!(OutOfBounds, "{:#x?} is no descriptor of the layout", number.lanes()),
        };
        Ok(Datum::scalar(handle << 32 | handle).tainted(number.is_undefined()))
    }

    /// The result of `handle_of`, if the layout has given its numbers.
    pub(crate) fn handle_of(&mut self, step: &Step<'_>) -> Result<Option<Datum>> {
        let (ValueType::Opaque(ty), false) = (step.instruction.ty, self.descriptors.places.is_empty()) else {
            return Ok(None);
        };
        let is_sampler = step.operands.len() == 1 && self.module.globals().types()[ty] == TypeKind::Sampler;
        let mut part = |number, is_sampler: bool| {
            self.handle_for(
                number,
                step.instruction.attribute(if is_sampler { BINDLESS_SAMPLER } else { BINDLESS }),
                is_sampler,
            )
        };
        let (first, second) = (
            part(&step.operands[0], is_sampler)?,
            step.operands.get(1).map(|it| part(it, true)).transpose()?,
        );
        let handle = second.map_or(0, |sampler| sampler.first() << 32) | first.first() & u64::from(u32::MAX);
        Ok(Some(Datum::scalar(handle).tainted(step.has_undefined_operand())))
    }

    /// The handle that the address of an acceleration structure stands for, if a descriptor held it.
    pub(crate) fn scene(&self, address: &Datum) -> Option<Datum> {
        let is_handle = (1..=self.resources.len() as u64).contains(&address.first());
        (is_handle && !self.descriptors.sets.is_empty()).then(|| Datum::scalar(address.first()))
    }

    /// A texture instruction, whose numbers become handles first if the layout has given them.
    pub(crate) fn texture_or_host(&mut self, texture: Texture, step: &Step<'_>) -> Result<Datum> {
        let image = match step.types[0] {
            ValueType::Opaque(handle) => self.types.image(handle).copied(),
            _ => step.instruction.described_image(),
        };
        let (mut operands, mut types) =
            (SmallVec::<[Datum; 4]>::from(step.operands), SmallVec::<[ValueType; 4]>::from(step.types));
        for (role, key) in [(TextureOperand::Image, BINDLESS), (TextureOperand::Sampler, BINDLESS_SAMPLER)] {
            if let Some(at) = texture
                .position(role)
                .filter(|&at| types[at].is_number() && !self.descriptors.places.is_empty())
            {
                operands[at] = self.handle_for(&operands[at], step.instruction.attribute(key), at > 0)?;
                // A request looks only at the kind of a handle's type.
                types[at] = ValueType::Opaque(Type::from_index(0));
            }
        }
        let step = &Step { operands: &operands, types: &types, ..*step };
        let result = image.map(|image| self.texture(texture, image, step)).transpose()?.flatten();
        self.or_by_host(result, step)
    }
}
