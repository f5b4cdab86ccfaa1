//! Gives each variable in shared or scratch memory its place there, as an `Offset` decoration.
//!
//! ```text
//! var @a: workgroup u8           var @a: workgroup u8 [Offset 16]
//! var @b: workgroup f32x4   =>   var @b: workgroup f32x4 [Offset 0]
//! ```
//!
//! The most aligned go first, which leaves the fewest gaps. Workgroup blocks with an explicit layout
//! all start at 0, as SPIR-V asks. Scratch holds the function and private variables, other than
//! those that contain a handle.

use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressFormat, AddressSpace, Body, Globals, Module, PassError, SideTable, Target, Type, TypeKind, Types,
    Variable,
};

use super::sizes::Layouts;

/// The most bytes of shared or scratch memory.
const MOST_BYTES: u64 = 1 << 30;

/// For each type, whether it is made of numbers and pointers alone.
pub(super) fn plain_types(types: &Types) -> SideTable<Type, bool> {
    let mut plain = SideTable::<Type, bool>::from(Vec::with_capacity(types.len()));
    for (_, kind) in types.iter() {
        plain.push(match kind {
            TypeKind::Array { element, .. } => plain[*element],
            TypeKind::Struct(record) => record.members.iter().all(|member| plain[member.ty]),
            TypeKind::Void | TypeKind::Incomplete(_) | TypeKind::Pointer { .. } => true,
            _ => matches!(kind, TypeKind::Scalar(_) | TypeKind::Vector { .. } | TypeKind::Matrix { .. }),
        });
    }
    plain
}

/// The space of the one variable that stands for all those of `space`, if they are gathered.
pub(super) fn pool_of(space: AddressSpace) -> Option<AddressSpace> {
    match space {
        AddressSpace::Workgroup => Some(space),
        AddressSpace::Function | AddressSpace::Private => Some(AddressSpace::Private),
        _ => None,
    }
}

/// The name of the one variable that stands for all those of a pool.
pub(super) fn name_of(pool: AddressSpace) -> &'static str {
    if pool == AddressSpace::Workgroup { "shared" } else { "scratch" }
}

/// The array that stands for a pool, if `lower-addresses` has made one and it is all that is in use.
pub(super) fn gathered(globals: &Globals, pool: AddressSpace, members: &[Variable]) -> Option<Variable> {
    let &[only] = members else { return None };
    let (data, marks) = (&globals[only], &globals[only].decorations);
    let is_like_one = data.space == pool
        && data.name.as_deref() == Some(name_of(pool))
        && data.initializer.is_none()
        && marks.get(Decoration::Alignment).is_some_and(|alignment| alignment >= 16)
        && !marks.has(Decoration::Offset);
    is_like_one.then_some(only)
}

/// The variables in use that go into a pool, in order.
pub(super) fn members(module: &Module, target: &Target, pool: AddressSpace) -> Vec<Variable> {
    let (globals, is_plain) = (module.globals(), plain_types(module.globals().types()));
    let mut variables: Vec<Variable> =
        module.functions().bodies().flat_map(Body::variables).map(|it| it.0).collect();
    variables.retain(|&variable| {
        let data = &globals[variable];
        pool_of(data.space) == Some(pool)
            && target.address_format(data.space) == AddressFormat::Offset
            && is_plain[data.ty]
    });
    variables.sort_unstable_by_key(|variable| variable.index());
    variables.dedup();
    variables
}

/// Enough for a vector access to the start, where the variable is that large.
pub(super) fn alignment(globals: &Globals, layouts: &Layouts, variable: Variable) -> u32 {
    let (data, types) = (&globals[variable], globals.types());
    let stated = data.decorations.get(Decoration::Alignment).filter(|it| it.is_power_of_two()).unwrap_or(1);
    let useful = 1 << layouts.size(types, data.space, data.ty).clamp(1, 16).ilog2();
    layouts.alignment(types, data.space, data.ty).max(stated).max(useful)
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let (mut changed, layouts) = (false, Layouts::new(module, target));
    for pool in [AddressSpace::Workgroup, AddressSpace::Private] {
        let mut variables = members(module, target, pool);
        let globals = module.globals_mut();
        if gathered(globals, pool, &variables).is_some() {
            continue;
        }
        let is_block = |globals: &Globals, variable: Variable| {
            pool == AddressSpace::Workgroup
                && matches!(&globals.types()[globals[variable].ty], TypeKind::Struct(it) if it.decorations.has(Decoration::Block))
        };
        variables
            .sort_by_key(|&it| (!is_block(globals, it), std::cmp::Reverse(alignment(globals, &layouts, it))));
        let mut end = 0u64;
        for variable in variables {
            let offset = if is_block(globals, variable) {
                0
            } else {
                end.next_multiple_of(alignment(globals, &layouts, variable).into())
            };
            end = end.max(offset.saturating_add(layouts.size(globals.types(), pool, globals[variable].ty)));
            if end > MOST_BYTES {
                return Err(PassError::Limit {
                    what: "the size of shared or scratch memory",
                    limit: MOST_BYTES,
                });
            }
            changed |= globals[variable].decorations.get(Decoration::Offset) != Some(offset as u32);
            globals[variable].decorations.set(Decoration::Offset, offset as u32);
        }
    }
    Ok(changed)
}
