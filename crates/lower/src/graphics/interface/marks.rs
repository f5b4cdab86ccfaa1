//! Gives each lowered input and output the marks of its variable, and the mask of its components.
//!
//! ```text
//! var @id: output array<u32x2, 64> [Location 1, Component 2, PerPrimitiveEXT]
//! store_output %v, 0, %p [location=1, component=2]
//!     =>    store_output %v, 0, %p [location=1, component=2, mask=12, per_primitive=1]
//! ```

use hashbrown::HashMap;
use nacre_ir::analysis::Varying;
use nacre_ir::attribute::{
    Attributes, BUILT_IN, COMPONENT, FLAT, LOCATION, MASK, PATCH, PER_PRIMITIVE, STREAM,
};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{AddressSpace, Body, Build, Edit, Instruction, Module, PassError};

use super::{Kind, mask_of};
use crate::common::try_rewrite;
use crate::graphics::common::Owners;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    /// A location, a component, and whether they are among a patch's, which may have the same numbers.
    Component(u32, u32, bool),
    BuiltIn(BuiltIn),
}

/// What one entry point declares at each port.
type Declared = HashMap<(AddressSpace, Port), Varying>;

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let (owners, mut declared) = (Owners::of(module), Vec::<Declared>::new());
    for entry in module.entry_points() {
        let mut own = Declared::new();
        for space in [AddressSpace::Input, AddressSpace::Output] {
            for varying in module.varyings(entry, space)? {
                let ports = varying
                    .components()
                    .map(|(location, component, _)| Port::Component(location, component, varying.is_patch()));
                own.extend(
                    ports
                        .chain(varying.built_in().map(Port::BuiltIn))
                        .map(|port| ((space, port), varying.clone())),
                );
            }
        }
        declared.push(own);
    }
    try_rewrite(
        module,
        |_, _, access| Kind::of(access).is_some(),
        |builder, function, access| {
            let Some((entry, _)) = owners.get(function)? else { return Ok(Edit::Keep) };
            Ok(
                match marked(builder.body(), &access, &declared[entry])
                    .filter(|new| **new != *access.attributes)
                {
                    Some(attributes) => builder.instruction(access.with_attributes(&attributes)).into(),
                    None => Edit::Keep,
                },
            )
        },
    )
}

fn marked(body: &Body, access: &Instruction<'_>, declared: &Declared) -> Option<Attributes> {
    let (kind, mut attributes) = (Kind::of(access)?, access.copy_attributes());
    let find = |port| declared.get(&(kind.space, port));
    let varying = match access.find_attribute(LOCATION) {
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
    Some(varying.map_or(attributes, |varying| {
        attributes
            .with_if_listed(PATCH, varying.is_patch())
            .with_if_listed(PER_PRIMITIVE, varying.is_per_primitive())
            .with_if_listed(FLAT, varying.is_flat())
            .with_if_listed(STREAM, varying.stream())
    }))
}
