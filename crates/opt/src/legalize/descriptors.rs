//! Gives each resource in a global struct a binding of its own, since Vulkan has no such structs.
//!
//! ```text
//! struct $Material { maps: array<image, 2>; filter: sampler }
//! var @material: resource $Material [Binding 3]     =>    var @"material.maps": resource array<image, 2> [Binding 3]
//!                                                         var @"material.filter": resource sampler [Binding 5]
//! ```
//!
//! The numbers are those that DXC keeps free for the struct: one for each descriptor, in order.

use hashbrown::HashMap;
use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressSpace, Body, Build, Deref, Edit, Module, Operation, PassContext, PassError, Type, TypeKind, Types,
    Value, Variable, rewrite,
};

/// The most parts of one variable, structs and arrays of them included.
const MOST_PARTS: u32 = 4096;

/// Whether a type is a struct, or an array of them.
pub(super) fn has_members(types: &Types, ty: Type) -> bool {
    matches!(types[types.without_arrays(ty)], TypeKind::Struct(_))
}

/// The variables to be split: bound structs that hold resources. One with a location is OpenGL's, and legal.
pub(super) fn structs(module: &Module) -> impl Iterator<Item = Variable> {
    let types = module.globals().types();
    let bound = module.globals().variables().filter(|(_, data)| {
        data.space == AddressSpace::Resource
            && data.decorations.has(Decoration::Binding)
            && !data.decorations.has(Decoration::Location)
    });
    bound
        .filter(|(_, data)| has_members(types, data.ty) && super::holds_resources(types, data.ty))
        .map(|it| it.0)
}

/// A resource, or an array of them, in a struct.
struct Leaf {
    path: Vec<u32>,
    name: String,
    ty: Type,
    binding: u32,
}

struct Leaves<'a> {
    types: &'a Types,
    found: Vec<Leaf>,
    next_binding: u32,
    budget: u32,
}

impl Leaves<'_> {
    /// Fails if a length is not fixed, or a part is no resource. Recurses as deeply as the type nests.
    fn find(&mut self, ty: Type, path: Vec<u32>, name: String) -> Option<()> {
        let types = self.types;
        self.budget = self.budget.checked_sub(1)?;
        if !has_members(types, ty) {
            super::holds_resources(types, ty).then_some(())?;
            let mut arrays = std::iter::successors(Some(ty), |&ty| types.element(ty))
                .take_while(|&ty| types.element(ty).is_some());
            let count = arrays.try_fold(1u32, |count, ty| count.checked_mul(types.part_count(ty)?))?;
            self.found.push(Leaf { path, name, ty, binding: self.next_binding });
            self.next_binding = self.next_binding.checked_add(count)?;
            return Some(());
        }
        (0..types.part_count(ty)?).try_for_each(|index| {
            let (part, name) = match types.members(ty).get(index as usize) {
                Some(member) if let Some(own) = &member.name => (member.ty, format!("{name}.{own}")),
                Some(member) => (member.ty, format!("{name}.{index}")),
                None => (types.element(ty)?, format!("{name}[{index}]")),
            };
            self.find(part, [&path[..], &[index]].concat(), name)
        })
    }
}

/// The variable that a pointer leads into, and the way, if that is constant.
fn place(body: &Body, mut pointer: Value) -> Option<(Variable, Vec<u32>)> {
    let mut path = Vec::new();
    loop {
        path.push(match body.operation(pointer) {
            Operation::Variable(variable) => return Some((variable, path.into_iter().rev().collect())),
            Operation::Deref(Deref::Member(index)) => index,
            Operation::Deref(Deref::Element) => {
                u32::try_from(body.constant(body.operand(pointer, 1))?[0]).ok()?
            }
            _ => return None,
        });
        pointer = body.operand(pointer, 0);
    }
}

fn refusal(module: &Module, variable: Variable) -> PassError {
    let variable = super::describe(module, variable);
    super::refusal(&format!("{variable} is a struct of resources that cannot be split into bindings"))
}

pub(super) fn split(module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
    let mut parts = HashMap::new();
    for variable in structs(module).collect::<Vec<_>>() {
        let whole = module.globals()[variable].clone();
        let next_binding = whole.decorations.get(Decoration::Binding).unwrap_or(0);
        let mut leaves =
            Leaves { types: module.globals().types(), found: Vec::new(), next_binding, budget: MOST_PARTS };
        if leaves.find(whole.ty, Vec::new(), whole.name.as_deref().unwrap_or("").into()).is_none() {
            return Err(refusal(module, variable));
        }
        let mut added = Vec::new();
        for leaf in leaves.found {
            let mut data = whole.clone();
            (data.ty, data.name) = (leaf.ty, whole.name.as_ref().map(|_| leaf.name.into()));
            data.decorations.set(Decoration::Binding, leaf.binding);
            let part = module.globals_mut().add_variable(data);
            parts.insert((variable, leaf.path), part);
            added.push(part);
        }
        let listing =
            module.entry_points_mut().iter_mut().filter(|entry| entry.interface.contains(&variable));
        listing.for_each(|entry| entry.interface.extend(&added));
    }
    if parts.is_empty() {
        return Ok(false);
    }
    rewrite(
        module,
        |_, instruction| matches!(instruction.operation, Operation::Deref(_)),
        |builder, instruction| {
            let index = match instruction.operation {
                Operation::Deref(Deref::Member(index)) => Some(index),
                _ => None,
            };
            let place = place(builder.body(), instruction.operands[0].value).zip(index);
            let part = place
                .and_then(|((variable, path), index)| parts.get(&(variable, [path, vec![index]].concat())));
            part.map_or(Edit::Keep, |&part| builder.variable(part).into())
        },
    );
    Ok(true)
}

/// Removes the structs, once the dead code that pointed into them is gone.
pub(super) fn remove(module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
    let split: hashbrown::HashSet<Variable> = structs(module).collect();
    let used = module.functions().bodies().flat_map(Body::variables).find(|it| split.contains(&it.0));
    if let Some((variable, _)) = used {
        return Err(refusal(module, variable));
    }

    module.entry_points_mut().iter_mut().for_each(|entry| entry.interface.retain(|it| !split.contains(it)));
    module.globals_mut().retain_variables(|variable, _| !split.contains(&variable));
    Ok(false)
}
