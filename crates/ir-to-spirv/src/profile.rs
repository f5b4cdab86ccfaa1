//! What the output may use: no more than the source did, since each capability is a feature that
//! the application has to ask its device for.

use nacre_ir::Header;
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{Capability, Extension, Features, MemoryModel, Version};

use crate::number::{Class, Shape};

/// The capability to compute with a type, unless every module has it.
pub(crate) fn arithmetic_capability(class: Class, bits: u8) -> Option<Capability> {
    Some(match (class, bits) {
        (Class::Uint | Class::Int, 8) => Capability::Int8,
        (Class::Uint | Class::Int, 16) => Capability::Int16,
        (Class::Uint | Class::Int, 64) => Capability::Int64,
        (Class::Float, 16) => Capability::Float16,
        (Class::Float, 64) => Capability::Float64,
        (Class::BFloat, _) => Capability::BFloat16TypeKHR,
        (Class::E4m3 | Class::E5m2, _) => Capability::Float8EXT,
        _ => return None,
    })
}

pub(crate) struct Profile {
    /// What the source declared.
    features: Features,
    /// IR that lists no capability did not come from SPIR-V, and gets those that it needs.
    has_source: bool,
    memory_model: MemoryModel,
}

impl Profile {
    pub(crate) fn of(header: &Header) -> Self {
        let mut features = Features::new(header.version);
        features.capabilities.extend(header.capabilities.iter().copied());
        features.extensions.extend(header.extensions.iter().filter_map(|name| Extension::from_name(name)));
        Self { features, has_source: !header.capabilities.is_empty(), memory_model: header.memory_model }
    }

    pub(crate) fn features(&self) -> &Features {
        &self.features
    }

    pub(crate) fn version(&self) -> Version {
        self.features.version
    }

    pub(crate) fn has_source(&self) -> bool {
        self.has_source
    }

    /// Whether accesses say how they are ordered. Under the older model, decorations do.
    pub(crate) fn has_vulkan_memory_model(&self) -> bool {
        self.memory_model == MemoryModel::Vulkan
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.features.capabilities.contains(capability)
    }

    /// Whether the output may use a capability: the source declared it, or there was no source.
    pub(crate) fn may_use(&self, capability: Capability) -> bool {
        self.has(capability) || !self.has_source
    }

    /// Whether arithmetic on a type has to be done in another. SPIR-V's booleans are not integers.
    /// Nothing stands in for doubles, so what needs them fails on their type.
    pub(crate) fn lacks(&self, base: BaseType, bits: u8) -> bool {
        bits == 1 || (base, bits) != (BaseType::Float, 64) && !self.computes(Class::of_base(base), bits)
    }

    /// Whether instructions other than loads, stores and conversions may take the type.
    pub(crate) fn computes(&self, class: Class, bits: u8) -> bool {
        arithmetic_capability(class, bits).is_none_or(|capability| self.may_use(capability))
    }

    /// Whether a narrow type may be declared for the sake of memory.
    pub(crate) fn stores(&self, bits: u8) -> bool {
        use Capability as C;
        let any = |capabilities: &[C]| capabilities.iter().any(|capability| self.has(*capability));
        match bits {
            8 => any(&[
                C::StorageBuffer8BitAccess,
                C::StoragePushConstant8,
                C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
            ]),
            16 => any(&[
                C::StorageBuffer16BitAccess,
                C::StoragePushConstant16,
                C::StorageInputOutput16,
                C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
            ]),
            _ => false,
        }
    }

    /// The nearest shape that may be shuffled, selected, and kept in a phi or a local variable.
    pub(crate) fn movable(&self, shape: Shape) -> Shape {
        let fits = match shape.class {
            Class::Bool => shape.bits == 1,
            Class::Float => shape.bits >= 16,
            Class::BFloat | Class::Single => shape.bits == 16,
            Class::E4m3 | Class::E5m2 => shape.bits == 8,
            Class::Word => shape.bits < 32,
            Class::Pair => shape.bits == 64 && shape.lanes == 1,
            Class::Uint | Class::Int => true,
        };
        shape.with_class(match (shape.class, shape.bits) {
            (class, bits) if fits && self.computes(class, bits) => class,
            (Class::Float, 16) => Class::Single,
            (_, bits) if self.computes(Class::Uint, bits) => Class::Uint,
            (_, 64) if shape.lanes == 1 => Class::Pair,
            (_, 64) => Class::Float,
            _ => Class::Word,
        })
    }
}
