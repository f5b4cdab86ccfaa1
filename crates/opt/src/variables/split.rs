//! Splits a struct, or an array whose own index is always a constant, into a variable for each part.
//!
//! ```text
//! store @state.depth, %d                  store @state.depth, %d          (two variables now)
//! store @state.stack[%i], %x      =>      store @state.stack[%i], %x
//! ```
//!
//! The parts that are not indexed can then become SSA values.

use nacre_ir::spirv::Decoration;
use nacre_ir::{Operation, TypeKind, VariableData};

use super::{Accesses, Replacement, Scene, constant_path};
use crate::survey::Usage;

const MOST_PARTS: u32 = 64;

pub(super) fn find(scene: &mut Scene<'_>, accesses: &Accesses) -> Option<Replacement> {
    let (body, data) = (scene.body, scene.globals[accesses.variable].clone());
    let types = scene.globals.types();
    let count = types.part_count(data.ty).filter(|count| (1..=MOST_PARTS).contains(count))?;
    let may_overrun = types.is_physical() && scene.survey.usage(accesses.variable).contains(Usage::INDEXED);
    if may_overrun || matches!(types[data.ty], TypeKind::Vector { .. }) {
        return None;
    }
    for pointer in accesses.pointers(body) {
        let chain = std::iter::successors(Some(pointer), |&pointer| {
            body.operands(pointer).first().map(|parent| parent.value)
        });
        if let Some(first_step) =
            chain.take_while(|&step| matches!(body.operation(step), Operation::Deref(_))).last()
        {
            constant_path(scene.globals, body, first_step)?;
        }
    }
    let part = |index: u32| {
        let types = scene.globals.types();
        let mut part = VariableData::new(data.space, types.part(data.ty, index)?);
        let member = types.members(data.ty).get(index as usize).and_then(|member| member.name.as_deref());
        part.name = data
            .name
            .as_ref()
            .map(|name| member.map_or(format!("{name}.{index}"), |member| format!("{name}.{member}")).into());
        part.decorations = data.decorations.clone();
        if types
            .members(data.ty)
            .get(index as usize)
            .is_some_and(|member| member.decorations.has(Decoration::RelaxedPrecision))
        {
            part.decorations.set(Decoration::RelaxedPrecision, 0);
        }
        Some(scene.globals.add_variable(part))
    };
    (0..count).map(part).collect::<Option<_>>().map(Replacement::Parts)
}
