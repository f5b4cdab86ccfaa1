//! Gives each lowered input and output the marks of its variable, and the mask of its components.
//!
//! ```text
//! var @id: output array<u32x2, 64> [Location 1, Component 2, PerPrimitiveEXT]
//! store_output %v, 0, %p [location=1, component=2]
//!     =>    store_output %v, 0, %p [location=1, component=2, mask=12, per_primitive=1]
//! ```

use hashbrown::HashMap;
use nacre_ir::attribute::{
    Attributes, BUILT_IN, COMPONENT, FLAT, LOCATION, MASK, PATCH, PER_PRIMITIVE, STREAM,
};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Body, EntryPoint, Instruction, Module, Operation, PassError};

use super::{Kind, mask_of};
use crate::graphics::common::Owners;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    /// A location, a component, and whether they are among a patch's, which may have the same numbers.
    Component(u32, u32, bool),
    BuiltIn(BuiltIn),
}

#[derive(Clone, Copy)]
struct Marks {
    is_patch: bool,
    is_per_primitive: bool,
    is_flat: bool,
    stream: u32,
}

/// What one entry point declares at each port.
type Declared = HashMap<(AddressSpace, Port), Marks>;

fn declared(module: &Module, entry: &EntryPoint) -> Result<Declared, PassError> {
    let mut declared = Declared::with_capacity(4 * entry.interface.len());
    for space in [AddressSpace::Input, AddressSpace::Output] {
        for varying in module.varyings(entry, space)? {
            let marks = Marks {
                is_patch: varying.is_patch(),
                is_per_primitive: varying.is_per_primitive(),
                is_flat: varying.is_flat(),
                stream: varying.stream(),
            };
            let ports = varying
                .components()
                .map(|(location, component, _)| Port::Component(location, component, marks.is_patch));
            ports
                .chain(varying.built_in().map(Port::BuiltIn))
                .for_each(|port| _ = declared.insert((space, port), marks));
        }
    }
    Ok(declared)
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let declared: Vec<Declared> =
        module.entry_points().iter().map(|entry| declared(module, entry)).collect::<Result<_, _>>()?;
    let (owners, mut changes) = (Owners::of(module), Vec::new());
    for (function, data) in module.functions().iter() {
        let Some(body) = &data.body else { continue };
        for value in body.values_with(|operation| matches!(operation, Operation::Intrinsic(_))) {
            let access = body.instruction(value);
            if Kind::of(&access).is_some()
                && let Some((entry, _)) = owners.get(function)?
                && let Some(new) =
                    marked(body, &access, &declared[entry]).filter(|new| **new != *access.attributes)
            {
                changes.push((function, value, new));
            }
        }
    }
    for (function, value, attributes) in &changes {
        module.functions_mut()[*function]
            .body
            .iter_mut()
            .for_each(|body| body.set_attributes(*value, attributes));
    }
    Ok(!changes.is_empty())
}

fn marked(body: &Body, access: &Instruction<'_>, declared: &Declared) -> Option<Attributes> {
    let (kind, mut attributes) = (Kind::of(access)?, access.copy_attributes());
    let find = |port| declared.get(&(kind.space, port));
    let marks = match access.find_attribute(LOCATION) {
        Some(location) => {
            let (ty, component) = (
                if kind.is_store { body.ty(access.operand(0)) } else { access.ty },
                access.attribute(COMPONENT),
            );
            attributes = attributes.with(MASK, mask_of(ty, component));
            let slot = body.constant_splat(access.operand(kind.slot())).unwrap_or(0);
            let at =
                |is_patch| find(Port::Component(location.wrapping_add(slot as u32), component, is_patch));
            at(true).filter(|_| access.operands.len() == kind.slot() + 1).or(at(false))
        }
        None => match access.attribute(BUILT_IN) {
            // The two may have been merged.
            BuiltIn::ClipDistance => {
                find(Port::BuiltIn(BuiltIn::ClipDistance)).or(find(Port::BuiltIn(BuiltIn::CullDistance)))
            }
            built_in => find(Port::BuiltIn(built_in)),
        },
    };
    Some(marks.map_or(attributes, |marks| {
        attributes
            .with_if_listed(PATCH, marks.is_patch)
            .with_if_listed(PER_PRIMITIVE, marks.is_per_primitive)
            .with_if_listed(FLAT, marks.is_flat)
            .with_if_listed(STREAM, marks.stream)
    }))
}
