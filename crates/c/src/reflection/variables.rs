//! A module's variables.

use std::ffi::{c_char, c_void};

use nacre::ir::analysis::{ResourceKind, ShaderInfo};
use nacre::ir::{AddressSpace, Globals, Module, SideTable, TypeKind, Variable};
use nacre::spirv::Decoration;

use super::bits;
use crate::numbers::{NACRE_NONE, RESOURCE, SPACE};
use crate::status::Outcome;
use crate::storage::NacreStorage;

/// Some code refers to the variable.
pub const NACRE_VARIABLE_USED: u32 = 1 << 0;
/// It is a resource that is read.
pub const NACRE_VARIABLE_READ: u32 = 1 << 1;
/// It is a resource that is written.
pub const NACRE_VARIABLE_WRITTEN: u32 = 1 << 2;

/// A decoration that has no operand, or one number.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreDecoration {
    /// SPIR-V's number for it.
    pub decoration: u32,
    /// Its operand.
    pub value: u32,
}

/// A variable.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreVariable {
    /// Its name, which may be empty.
    pub name: *const c_char,
    /// For a variable in NACRE_SPACE_CONSTANT, its `byte_size` bytes. Otherwise NULL.
    pub contents: *const c_void,
    /// All its decorations, those below too.
    pub decorations: *const NacreDecoration,
    /// The bytes that it takes.
    pub byte_size: u64,
    /// How many decorations it has.
    pub decoration_count: u32,
    /// The index of its type.
    pub type_index: u32,
    /// NACRE_SPACE_*.
    pub space: u32,
    /// NACRE_VARIABLE_*. They are 0 in a callback.
    pub flags: u32,
    /// NACRE_RESOURCE_*, or 0 if it takes no descriptor.
    pub resource: u32,
    /// How many descriptors a resource takes. 0 for a run-time array.
    pub descriptor_count: u32,
    /// Its DescriptorSet, or NACRE_NONE.
    pub set: u32,
    /// Its Binding, or NACRE_NONE.
    pub binding: u32,
    /// Its Location, or NACRE_NONE.
    pub location: u32,
    /// Its Component.
    pub component: u32,
    /// SPIR-V's number for its BuiltIn, or NACRE_NONE.
    pub built_in: u32,
    /// Where lowering has put it in workgroup or private memory, or NACRE_NONE.
    pub offset: u32,
}

/// The `NACRE_VARIABLE_*` of each variable.
pub(super) struct Usage(SideTable<Variable, u32>);

impl Usage {
    pub(super) fn new(module: &Module) -> Self {
        let mut flags = module.globals().variable_table(0);
        for body in module.functions().bodies() {
            for (variable, _) in body.variables().filter(|&(_, value)| body.use_count(value) > 0) {
                flags[variable] = NACRE_VARIABLE_USED;
            }
        }
        Self(flags)
    }

    pub(super) fn add(&mut self, info: &ShaderInfo) {
        for resource in &info.resources {
            // Lowering may have left no code that names it.
            *self.0.entry(resource.variable) |= NACRE_VARIABLE_USED
                | bits([
                    (NACRE_VARIABLE_READ, resource.is_read),
                    (NACRE_VARIABLE_WRITTEN, resource.is_written),
                ]);
        }
    }

    /// In the order of [`indices`].
    pub(super) fn variables(&self, storage: &NacreStorage, globals: &Globals) -> Outcome<Vec<NacreVariable>> {
        let row = |(variable, _)| {
            Ok(NacreVariable { flags: self.0[variable], ..describe(storage, globals, variable)? })
        };
        globals.variables().map(row).collect()
    }
}

/// Each variable's place in the reflection.
pub(crate) fn indices(globals: &Globals) -> SideTable<Variable, u32> {
    let mut indices = globals.variable_table(NACRE_NONE);
    globals.variables().zip(0..).for_each(|((variable, _), index)| indices[variable] = index);
    indices
}

pub(crate) fn describe(
    storage: &NacreStorage,
    globals: &Globals,
    variable: Variable,
) -> Outcome<NacreVariable> {
    let (data, types) = (&globals[variable], globals.types());
    let resource = ResourceKind::of(globals, variable);
    let (mut ty, mut descriptor_count) = (data.ty, u32::from(resource.is_some()));
    while let TypeKind::Array { element, length, .. } = types[ty] {
        (ty, descriptor_count) = (element, descriptor_count.saturating_mul(length.unwrap_or(0)));
    }
    let contents =
        (data.space == AddressSpace::Constant).then(|| nacre::lower::initial_bytes(globals, variable));
    let decorations = data
        .decorations
        .iter()
        .map(|(decoration, value)| NacreDecoration { decoration: decoration.0, value });
    let (decorations, decoration_count) = storage.array(&decorations.collect::<Vec<_>>());
    let decorated = |decoration| data.decorations.get(decoration).unwrap_or(NACRE_NONE);
    Ok(NacreVariable {
        name: storage.text(data.name.as_deref().unwrap_or_default()),
        contents: storage.array(&contents.flatten().unwrap_or_default()).0.cast(),
        decorations,
        byte_size: types.size(data.ty),
        decoration_count: decoration_count as u32,
        type_index: data.ty.index() as u32,
        space: SPACE.number(data.space.name())?,
        flags: 0,
        resource: resource.map_or(Ok(0), |kind| RESOURCE.number(kind.name()))?,
        descriptor_count,
        set: data.decorations.binding().map_or(NACRE_NONE, |(set, _)| set),
        binding: decorated(Decoration::Binding),
        location: decorated(Decoration::Location),
        component: data.decorations.get(Decoration::Component).unwrap_or(0),
        built_in: decorated(Decoration::BuiltIn),
        offset: decorated(Decoration::Offset),
    })
}
