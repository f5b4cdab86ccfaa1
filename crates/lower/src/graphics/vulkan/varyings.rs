//! Reads a fragment's built-in inputs from locations, on a machine whose rasterizer puts them there.
//!
//! ```text
//! %p = load_system_value [built_in=PointCoord]    =>    %w = barycentric_pixel
//!                                                       %p = load_interpolated_input 0, %w [location=31]
//! ```
//!
//! A position is interpolated without perspective. All else is flat, and a boolean is any word but 0. In the
//! interface, a variable with both the built-in and the location takes the place of the old one.

use nacre_ir::attribute::{Attributes, BUILT_IN, LOCATION};
use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{
    AddressSpace, Build, Edit, Intrinsic, Module, Operation, PassError, Scalar, Stage, ValueType,
    VariableData,
};

use crate::common::{try_rewrite, unsupported};
use crate::graphics::common::Owners;

fn is_interpolated(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::FragCoord | BuiltIn::PointCoord)
}

pub(crate) fn run(module: &mut Module, varyings: &[(BuiltIn, u32)]) -> Result<bool, PassError> {
    let location_of = |built_in: BuiltIn| varyings.iter().find(|it| it.0 == built_in).map(|it| it.1);
    let fragments = module.entry_points().iter().filter(|entry| entry.stage == Stage::Fragment);
    for entry in fragments.filter(|_| !varyings.is_empty()) {
        for input in module.varyings(entry, AddressSpace::Input)?.iter().filter(|it| it.built_in().is_none())
        {
            if let Some(&(_, location)) = varyings.iter().find(|it| input.components().any(|at| at.0 == it.1))
            {
                return unsupported(format!(
                    "an input at location {location}, where the target has a built-in"
                ));
            }
        }
    }
    let (owners, mut read) = (Owners::of(module), Vec::new());
    let per_sample: Vec<bool> = (module.entry_points().iter())
        .map(|entry| {
            !varyings.is_empty() && module.shader_info(entry).fragment.is_some_and(|it| it.per_sample)
        })
        .collect();
    let changed = try_rewrite(
        module,
        |_, _, it| {
            it.operation == Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE)
                && location_of(it.attribute(BUILT_IN)).is_some()
        },
        |builder, function, instruction| {
            let built_in = instruction.attribute(BUILT_IN);
            let (Some((index, entry)), Some(location)) = (owners.get(function)?, location_of(built_in))
            else {
                return Ok(Edit::Keep);
            };
            if entry.stage != Stage::Fragment {
                return Ok(Edit::Keep);
            } else if instruction.ty.lanes() > 4 || !matches!(instruction.ty.bits(), 1 | 32) {
                return unsupported(format!(
                    "the built-in {built_in:?} as a varying, since it does not fit in a location"
                ));
            }
            let (ty, mut operands) =
                (ValueType::number(32, instruction.ty.lanes()), vec![builder.integer(32, 0).into()]);
            read.push((index, built_in, location, ty.lanes()));
            let load = if is_interpolated(built_in) {
                Intrinsic::LOAD_INTERPOLATED_INPUT
            } else {
                Intrinsic::LOAD_INPUT
            };
            if is_interpolated(built_in) {
                let at_sample = built_in == BuiltIn::FragCoord && per_sample[index];
                let weights =
                    if at_sample { Intrinsic::BARYCENTRIC_SAMPLE } else { Intrinsic::BARYCENTRIC_PIXEL };
                operands.push(
                    builder
                        .intrinsic(weights, ValueType::number(32, 2), &[], &Attributes::new(weights))
                        .into(),
                );
            }
            let value =
                builder.intrinsic(load, ty, &operands, &Attributes::new(load).with(LOCATION, location));
            let zero = builder.integer(32, 0);
            Ok(if instruction.ty.bits() == 1 { builder.ine(value, zero).into() } else { value.into() })
        },
    )?;
    read.sort_unstable();
    read.dedup();
    for (index, built_in, location, lanes) in read {
        let scalar = if is_interpolated(built_in) { Scalar::F32 } else { Scalar::U32 };
        let mut data =
            VariableData::new(AddressSpace::Input, module.globals_mut().types_mut().vector(scalar, lanes));
        let way = if is_interpolated(built_in) { Decoration::NoPerspective } else { Decoration::Flat };
        data.decorations = [(Decoration::BuiltIn, built_in.0), (Decoration::Location, location), (way, 0)]
            .into_iter()
            .collect();
        let mut interface = module.entry_points()[index].interface.clone();
        interface.retain(|&variable| {
            let old = &module.globals()[variable];
            old.space != AddressSpace::Input || old.decorations.built_in() != Some(built_in)
        });
        interface.push(module.globals_mut().add_variable(data));
        module.entry_points_mut()[index].interface = interface;
    }
    Ok(changed)
}
