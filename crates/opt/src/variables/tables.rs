//! Makes data of a variable that is only ever filled with the same constants.
//!
//! ```text
//! store @table[0], 3                      var @table: private array<u32, 2> = [3, 5]
//! store @table[1], 5              =>
//! %r = load @table[%i]                    %r = load @table[%i]
//! ```
//!
//! A load that comes before the stores was undefined, so where the stores stand does not matter.

use std::collections::BTreeMap;

use nacre_ir::{
    AddressSpace, Constant, ConstantData, Globals, Intrinsic, Operation, Type, TypeKind, VariableData,
};

use super::{Accesses, Replacement, Scene, constant_path};

type Leaves<'a> = BTreeMap<Vec<u32>, &'a [u64]>;

pub(super) fn find(scene: &mut Scene<'_>, accesses: &Accesses) -> Option<Replacement> {
    let (body, data) = (scene.body, scene.globals[accesses.variable].clone());
    let types = scene.globals.types();
    // A table that is mostly holes would be larger than its stores.
    if types.leaves(data.ty) > 4 * accesses.writes.len() as u64
        || types.depth(data.ty) > 16
        || types.is_physical()
    {
        return None;
    }
    let mut leaves = Leaves::new();
    for &write in &accesses.writes {
        if body.operation(write) != Operation::Intrinsic(Intrinsic::STORE) {
            return None;
        }
        let lanes = body.constant(body.operand(write, 1))?;
        let (_, path) = constant_path(scene.globals, body, body.operand(write, 0))?;
        let (_, outer) = path.split_last()?;
        let whole = outer.iter().try_fold(data.ty, |ty, &index| types.part(ty, index))?;
        if matches!(types[whole], TypeKind::Vector { .. }) || *leaves.entry(path).or_insert(lanes) != lanes {
            return None;
        }
    }
    let initializer = Some(build(scene.globals, data.ty, &mut Vec::new(), &leaves));
    let mut table = VariableData::new(AddressSpace::Private, data.ty);
    (table.name, table.initializer) = (data.name, initializer);
    table.decorations = data
        .decorations
        .iter()
        .filter(|(it, _)| *it == nacre_ir::spirv::Decoration::RelaxedPrecision)
        .collect();
    Some(Replacement::Existing(scene.globals.add_variable(table), Vec::new()))
}

fn build(globals: &mut Globals, ty: Type, path: &mut Vec<u32>, leaves: &Leaves<'_>) -> Constant {
    let is_written = leaves.range(path.clone()..).next().is_some_and(|(leaf, _)| leaf.starts_with(path));
    let data = match leaves.get(path) {
        Some(&lanes) => ConstantData::Lanes(lanes.into()),
        None if !is_written => ConstantData::Zero,
        None => {
            let count = globals.types().part_count(ty).unwrap_or(0);
            let part = |index| {
                let ty = globals.types().part(ty, index).unwrap_or(ty);
                path.push(index);
                let constant = build(globals, ty, path, leaves);
                path.pop();
                constant
            };
            ConstantData::Composite((0..count).map(part).collect())
        }
    };
    globals.add_constant(data)
}
