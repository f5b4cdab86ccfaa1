//! Turns the accesses to inputs and outputs into intrinsics that name a location or a built-in.
//!
//! ```text
//! var @uv: input f32x2 [Location 1]          %weights = barycentric_pixel [perspective=1]
//! %uv = load @uv                       =>    %uv = load_interpolated_input 0, %weights [location=1]
//! ```
//!
//! The variables stay in the entry point's interface, where a driver finds their qualifiers.

use nacre_ir::attribute::{ACCESS, Attributes, BUILT_IN, COMPONENT, INDEX, LOCATION, PERSPECTIVE};
use nacre_ir::spirv::{BuiltIn, Decoration};
use nacre_ir::{
    Access, AddressSpace, Body, Build, Cursor, Decorations, Deref, Edit, Instruction, Intrinsic, Module,
    Operation, PassError, SideTable, Source, Stage, Type, Types, ValueType,
};

use crate::common::{add_scaled, in_place_of, path_of, resize, slice, unsupported};
use crate::in_place::try_replace;

pub(crate) fn is_interpolation(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        Intrinsic::INTERPOLATE_AT_CENTROID
            | Intrinsic::INTERPOLATE_AT_SAMPLE
            | Intrinsic::INTERPOLATE_AT_OFFSET
            | Intrinsic::INTERPOLATE_AT_VERTEX
    )
}

fn is_access(body: &Body, instruction: &Instruction<'_>) -> bool {
    matches!(instruction.operation, Operation::Intrinsic(it) if matches!(it, Intrinsic::LOAD | Intrinsic::STORE) || is_interpolation(it))
        && matches!(
            body.ty(instruction.operand(0)).pointer(),
            Some((AddressSpace::Input | AddressSpace::Output, _))
        )
}

/// How many locations each type takes, and how many scalars it has.
fn measure(types: &Types) -> SideTable<Type, (u32, u32)> {
    let mut sizes = SideTable::<Type, (u32, u32)>::from(Vec::with_capacity(types.len()));
    for (ty, _) in types.iter() {
        let count = types.part_count(ty).unwrap_or(0);
        sizes.push(match (types.value_type(ty), types.element(ty)) {
            (Some(value), _) => {
                (if value.bits() == 64 && value.lanes() > 2 { 2 } else { 1 }, value.lanes().into())
            }
            (_, Some(element)) => {
                let (slots, scalars) = sizes[element];
                (slots.saturating_mul(count), scalars.saturating_mul(count))
            }
            _ => (types.members(ty).iter().fold(0, |sum, it| sizes[it.ty].0.saturating_add(sum)), 0),
        });
    }
    sizes
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let mut stages = module.functions().table(Vec::<Stage>::new());
    for entry in module.entry_points() {
        for function in module.functions().reached_from(entry.function) {
            stages[function].push(entry.stage);
            stages[function].dedup();
        }
    }
    let sizes = measure(module.globals().types());
    try_replace(
        module,
        |_, body, instruction| is_access(body, instruction),
        |builder, function, access| match stages[function][..] {
            [] => Ok(Edit::Keep),
            [stage] => match locate(builder, &sizes, stage, &access)? {
                Some(place) => lower(builder, stage, &place, &access),
                None => Ok(Edit::Keep),
            },
            _ => unsupported("a function that uses inputs or outputs, and is shared by different stages"),
        },
    )
}

/// Where an access goes.
struct Place {
    is_output: bool,
    /// Those of the variable and of the members on the way.
    decorations: Decorations,
    vertex: Option<Source>,
    /// The locations past `location`; for a built-in, the scalars past its start.
    slot: Source,
    location: u32,
    component: u32,
    /// The variable's type, if it is one value.
    whole: Option<ValueType>,
}

fn locate(
    builder: &mut Cursor<'_>,
    sizes: &SideTable<Type, (u32, u32)>,
    stage: Stage,
    access: &Instruction<'_>,
) -> Result<Option<Place>, PassError> {
    let Some((variable, steps)) = path_of(builder.body(), access.operand(0)) else {
        return unsupported("an input or output that is reached through a parameter, a phi or a cast");
    };
    let slot = builder.integer(32, 0).into();
    let (data, types) = (&builder.globals()[variable], builder.globals().types());
    let mut place = Place {
        is_output: data.space == AddressSpace::Output,
        decorations: data.decorations.clone(),
        vertex: None,
        slot,
        location: data.decorations.location().unwrap_or(0),
        component: data.decorations.get(Decoration::Component).unwrap_or(0),
        whole: types.value_type(data.ty),
    };
    let per_vertex = data.is_arrayed(types, stage);
    // What constant indices step over. It also counts below a member that states its own location.
    let mut skipped = 0u32;
    for (position, step) in steps.into_iter().enumerate() {
        let (body, types) = (builder.body(), builder.globals().types());
        let whole = body.ty(body.operand(step, 0)).pointer().expect("a pointer").1;
        if let Operation::Deref(Deref::Member(index)) = body.operation(step) {
            let members = &types.members(whole)[..=index as usize];
            let mut next = place.location;
            for member in members {
                place.location = member.decorations.location().unwrap_or(next);
                next = place.location.saturating_add(sizes[member.ty].0);
            }
            let decorations = &members[index as usize].decorations;
            decorations.iter().for_each(|(decoration, literal)| place.decorations.set(decoration, literal));
            place.component = decorations.get(Decoration::Component).unwrap_or(0);
            continue;
        }
        let index = body.operands(step)[1];
        let (slots, scalars) = types.element(whole).map_or((0, 0), |element| sizes[element]);
        match (types.value_type(whole), body.constant_splat(index)) {
            _ if per_vertex && position == 0 => place.vertex = Some(resize(builder, index, false, 32)),
            _ if place.decorations.built_in().is_some() => {
                place.slot = add_scaled(builder, place.slot, index, scalars.into())
            }
            (Some(vector), Some(lane)) => {
                place.component += (lane % 16) as u32 * if vector.bits() == 64 { 2 } else { 1 }
            }
            (Some(_), None) => return unsupported("a variable lane of an input or output"),
            (None, Some(index)) => skipped = skipped.wrapping_add(slots.wrapping_mul(index as u32)),
            (None, None) => place.slot = add_scaled(builder, place.slot, index, slots.into()),
        }
    }
    place.location = place.location.wrapping_add(skipped);
    Ok(Some(place)
        .filter(|it| it.decorations.has(Decoration::Location) || it.decorations.has(Decoration::BuiltIn)))
}

fn lower(
    builder: &mut Cursor<'_>,
    stage: Stage,
    place: &Place,
    access: &Instruction<'_>,
) -> Result<Edit, PassError> {
    let stored = (access.ty == ValueType::Void).then(|| access.operands[1]);
    let ty = stored.map_or(access.ty, |value| builder.ty(value));
    let is_plain = matches!(access.operation, Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE));
    if !ty.is_number() || place.decorations.built_in().is_some() && !is_plain {
        return Ok(Edit::Keep);
    }
    if let Some(built_in) = place.decorations.built_in() {
        return Ok(in_place_of(builder, access, |builder| lower_built_in(builder, place, built_in, access)));
    }
    let mut last = place.vertex;
    let intrinsic = match (stored, place.is_output) {
        (Some(_), _) => Intrinsic::STORE_OUTPUT,
        (None, true) => Intrinsic::LOAD_OUTPUT,
        _ if access.operation == Operation::Intrinsic(Intrinsic::INTERPOLATE_AT_VERTEX) => {
            last = Some(resize(builder, access.operands[1], false, 32));
            Intrinsic::LOAD_INPUT
        }
        _ if stage != Stage::Fragment || last.is_some() || is_flat(&place.decorations) => {
            Intrinsic::LOAD_INPUT
        }
        _ => {
            last = Some(weights(builder, &place.decorations, access));
            Intrinsic::LOAD_INTERPOLATED_INPUT
        }
    };
    // A location holds four components, which is two lanes of 64 bits.
    let (width, mut first, mut lanes) = (if ty.bits() == 64 { 2 } else { 1 }, 0, Vec::new());
    while first < ty.lanes() {
        let component = place.component.wrapping_add(u32::from(first * width));
        let count = ((4 - component % 4) as u8 / width).clamp(1, ty.lanes() - first);
        let part = stored.map(|value| slice(builder, value, first, count));
        let operands: Vec<Source> = part.into_iter().chain([place.slot]).chain(last).collect();
        let index = place.decorations.get(Decoration::Index).unwrap_or(0);
        let attributes = (Attributes::new(intrinsic)
            .with(LOCATION, place.location.wrapping_add(component / 4)))
        .with(COMPONENT, component % 4)
        .with_if_listed(INDEX, index);
        let result = if stored.is_some() { ValueType::Void } else { ValueType::number(ty.bits(), count) };
        let value = in_place_of(builder, access, |builder| {
            builder.intrinsic(intrinsic, result, &operands, &attributes)
        });
        lanes.extend((0..count).map(|lane| value.lane(lane)));
        first += count;
    }
    Ok(if stored.is_some() { Edit::Remove } else { builder.vector(&lanes).into() })
}

fn is_flat(decorations: &Decorations) -> bool {
    [Decoration::Flat, Decoration::PerPrimitiveEXT, Decoration::ExplicitInterpAMD]
        .into_iter()
        .any(|it| decorations.has(it))
}

fn weights(builder: &mut Cursor<'_>, decorations: &Decorations, access: &Instruction<'_>) -> Source {
    let intrinsic = match access.operation {
        Operation::Intrinsic(Intrinsic::INTERPOLATE_AT_CENTROID) => Intrinsic::BARYCENTRIC_CENTROID,
        Operation::Intrinsic(Intrinsic::INTERPOLATE_AT_SAMPLE) => Intrinsic::BARYCENTRIC_AT_SAMPLE,
        Operation::Intrinsic(Intrinsic::INTERPOLATE_AT_OFFSET) => Intrinsic::BARYCENTRIC_AT_OFFSET,
        _ if decorations.has(Decoration::Sample) => Intrinsic::BARYCENTRIC_SAMPLE,
        _ if decorations.has(Decoration::Centroid) => Intrinsic::BARYCENTRIC_CENTROID,
        _ => Intrinsic::BARYCENTRIC_PIXEL,
    };
    let perspective =
        Attributes::new(intrinsic).with(PERSPECTIVE, !decorations.has(Decoration::NoPerspective));
    let instruction =
        Instruction::new(Operation::Intrinsic(intrinsic), ValueType::number(32, 2), &access.operands[1..]);
    builder.instruction(instruction.with_attributes(&perspective))
}

fn lower_built_in(
    builder: &mut Cursor<'_>,
    place: &Place,
    built_in: BuiltIn,
    access: &Instruction<'_>,
) -> Edit {
    let operands: Vec<Source> =
        access.operands[1..].iter().copied().chain([place.slot]).chain(place.vertex).collect();
    let naming = |intrinsic| Attributes::new(intrinsic).with(BUILT_IN, built_in);
    if place.is_output {
        let stores = access.ty == ValueType::Void;
        let intrinsic =
            if stores { Intrinsic::STORE_BUILT_IN_OUTPUT } else { Intrinsic::LOAD_BUILT_IN_OUTPUT };
        return builder.intrinsic(intrinsic, access.ty, &operands, &naming(intrinsic)).into();
    }
    let is_volatile = access.attribute(ACCESS).contains(Access::VOLATILE);
    if let (Some(whole), Some(first), false) =
        (place.whole, builder.body().constant_splat(place.slot), is_volatile)
        && first + u64::from(access.ty.lanes()) <= whole.lanes().into()
    {
        let value = builder.intrinsic(
            Intrinsic::LOAD_SYSTEM_VALUE,
            whole,
            &[],
            &naming(Intrinsic::LOAD_SYSTEM_VALUE),
        );
        return slice(builder, value.into(), first as u8, access.ty.lanes()).into();
    }
    let mode = if is_volatile { Access::VOLATILE } else { Access::READ_ONLY };
    let attributes = naming(Intrinsic::LOAD_BUILT_IN_INPUT).with(ACCESS, mode);
    builder.intrinsic(Intrinsic::LOAD_BUILT_IN_INPUT, access.ty, &operands, &attributes).into()
}
