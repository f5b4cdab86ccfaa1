//! Turns cooperative matrices into the numbers that each invocation holds of them.
//!
//! ```text
//! %a = matrix_load %p, %stride               %a0 = load (the element that this invocation has in lane 0) ...
//! %d = matrix_multiply_add %a, %b, %c   =>   %d:32x8 = unit_multiply_add (vec8 %a0, ...), ... [unit=1]
//! ```
//!
//! A product that no [unit](nacre_ir::MatrixUnit) has becomes shuffles and arithmetic. A variable that
//! holds matrices holds arrays instead. If a module has anything on matrices that this cannot turn, such
//! as one that a whole workgroup shares, all its matrices stay for the driver.

mod arithmetic;
mod layout;
mod memory;

use hashbrown::HashMap;
use nacre_ir::attribute::{LAYOUT, MATRIX};
use nacre_ir::spirv::{CooperativeMatrixLayout, Scope};
use nacre_ir::{
    AddressSpace, Body, Build, Edit, Extent, Flags, FloatMode, Instruction, Intrinsic, Module, Operation,
    PassError, Rebuild, Rebuilder, SideTable, Source, Target, Type, TypeKind, Types, Value, ValueType,
};

use self::layout::{Dealer, Layout};
use crate::common::{Budget, is_in_use, sweep};
use crate::formula::Formula;
use crate::stage::subgroups::place_in_subgroup;

/// The most elements of a matrix that is lowered.
const MOST_ELEMENTS: u64 = 1 << 14;

/// An operand that is a matrix.
struct Matrix<'a> {
    layout: &'a Layout,
    parts: Vec<Source>,
}

struct Lowerer<'a> {
    target: &'a Target,
    layouts: &'a HashMap<Type, Layout>,
    /// For each type that holds a matrix, the same with arrays.
    plain_types: &'a SideTable<Type, Option<Type>>,
    budget: &'a mut Budget,
}

/// For each type, whether it is a matrix or has one in it.
fn holding_matrices(types: &Types) -> SideTable<Type, bool> {
    let mut holds = SideTable::<Type, bool>::new();
    for (ty, kind) in types.iter() {
        let mut parts = types.members(ty).iter().map(|member| member.ty).chain(types.element(ty));
        holds.push(matches!(kind, TypeKind::CooperativeMatrix { .. }) || parts.any(|part| holds[part]));
    }
    holds
}

fn can_lower(module: &Module, holds: &SideTable<Type, bool>, layouts: &HashMap<Type, Layout>) -> bool {
    use Intrinsic as I;
    let globals = module.globals();
    let involves = |ty: ValueType| matches!(ty, ValueType::Opaque(ty) | ValueType::Pointer { pointee: ty, .. } if holds[ty]);
    let is_unknown = |ty: Type| {
        matches!(globals.types()[ty], TypeKind::CooperativeMatrix { .. }) && !layouts.contains_key(&ty)
    };
    let fits = |body: &Body, value: Value| {
        let instruction = body.instruction(value);
        let types =
            || instruction.operands.iter().map(|operand| body.ty(operand.value)).chain([instruction.ty]);
        let layout =
            types().find_map(|ty| if let ValueType::Opaque(ty) = ty { layouts.get(&ty) } else { None });
        match instruction.operation {
            Operation::Intrinsic(I::MATRIX_LENGTH) => !is_unknown(instruction.attribute(MATRIX)),
            _ if !types().any(involves) => true,
            _ if types().any(|ty| matches!(ty, ValueType::Opaque(ty) if is_unknown(ty))) => false,
            Operation::Intrinsic(I::MATRIX_LOAD | I::MATRIX_STORE) => {
                matches!(
                    instruction.attribute(LAYOUT),
                    CooperativeMatrixLayout::RowMajorKHR | CooperativeMatrixLayout::ColumnMajorKHR
                )
            }
            Operation::Intrinsic(I::LOAD | I::STORE | I::COPY | I::SELECT) => true,
            Operation::Intrinsic(_) | Operation::Callback(..) => {
                layout.is_some_and(|it| arithmetic::can_lower(&instruction, it.element))
            }
            Operation::Variable(variable) => {
                globals[variable].initializer.is_none()
                    && (globals[variable].space.is_private()
                        || globals[variable].space == AddressSpace::Workgroup)
            }
            operation => matches!(
                operation,
                Operation::Deref(_) | Operation::Phi | Operation::Constant | Operation::Undef
            ),
        }
    };
    module.functions().iter().all(|(_, function)| {
        !function.parameters.iter().map(|it| it.ty).chain([function.result]).any(involves)
            && function
                .body
                .iter()
                .all(|body| body.values().all(|value| !is_in_use(body, value) || fits(body, value)))
    })
}

fn add_plain_types(
    types: &mut Types,
    holds: &SideTable<Type, bool>,
    layouts: &HashMap<Type, Layout>,
) -> SideTable<Type, Option<Type>> {
    let mut plain = SideTable::<Type, Option<Type>>::filled(holds.bound(), None);
    for (ty, _) in holds.iter().filter(|it| *it.1) {
        let mut kind = types[ty].clone();
        match (&mut kind, layouts.get(&ty)) {
            (_, Some(layout)) => {
                kind = TypeKind::Array {
                    element: types.vector(layout.element, 1),
                    length: Some(layout.lanes as u32),
                    stride: Extent::Natural,
                };
            }
            (TypeKind::Array { element, .. }, _) => *element = plain[*element].unwrap_or(*element),
            (TypeKind::Struct(record), _) => {
                record.members.iter_mut().for_each(|member| member.ty = plain[member.ty].unwrap_or(member.ty))
            }
            _ => continue,
        }
        plain[ty] = Some(types.add(kind));
    }
    plain
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let Some(size) = target.subgroup_size else { return Ok(false) };
    let types = module.globals().types();
    let layout = |(ty, kind): (Type, &TypeKind)| match *kind {
        TypeKind::CooperativeMatrix { element, scope: Scope::Subgroup, rows, columns, usage }
            if (1..=MOST_ELEMENTS).contains(&(u64::from(rows) * u64::from(columns))) =>
        {
            Some((ty, Layout::choose(target, size, element, (rows, columns), usage)))
        }
        _ => None,
    };
    let layouts: HashMap<Type, Layout> = types.iter().filter_map(layout).collect();
    if layouts.is_empty() {
        return Ok(false);
    }
    let holds = holding_matrices(types);
    let has_work = |body: &Body| {
        body.values().filter(|&it| is_in_use(body, it)).any(|value| {
            matches!(body.ty(value), ValueType::Opaque(ty) | ValueType::Pointer { pointee: ty, .. } if holds[ty])
                || body.operation(value) == Operation::Intrinsic(Intrinsic::MATRIX_LENGTH)
        })
    };
    if !module.functions().bodies().any(has_work) || !can_lower(module, &holds, &layouts) {
        return Ok(false);
    }
    let (globals, functions) = module.parts_mut();
    let plain_types = add_plain_types(globals.types_mut(), &holds, &layouts);
    let retyped = globals
        .variables()
        .filter(|it| it.1.initializer.is_none())
        .filter_map(|(it, data)| Some((it, plain_types[data.ty]?)));
    retyped.collect::<Vec<_>>().into_iter().for_each(|(variable, ty)| globals[variable].ty = ty);
    let mut lowerer =
        Lowerer { target, layouts: &layouts, plain_types: &plain_types, budget: &mut Budget::new() };
    for body in functions.bodies_mut().filter(|body| has_work(body)) {
        *body = Rebuilder::new(globals, body).run(&mut lowerer)?;
        sweep(globals, body);
    }
    Ok(true)
}

impl<'a> Lowerer<'a> {
    fn layout(&self, ty: ValueType) -> Option<&'a Layout> {
        if let ValueType::Opaque(ty) = ty { self.layouts.get(&ty) } else { None }
    }

    /// The type of a pointer to what held matrices.
    fn retyped(&self, ty: ValueType) -> Option<ValueType> {
        let (space, pointee) = ty.pointer()?;
        Some(ValueType::Pointer { space, pointee: (*self.plain_types.get(pointee)?)? })
    }
}

impl Layout {
    fn part_type(&self) -> ValueType {
        ValueType::number(self.element.bits(), 1)
    }
}

impl Rebuild for Lowerer<'_> {
    type Error = PassError;

    fn floating(&mut self, new: &mut Rebuilder<'_>, value: Value) -> Result<Edit, PassError> {
        let (operation, ty) = (new.old().operation(value), new.old().ty(value));
        if let Some(layout) = self.layout(ty) {
            let part = new.body_mut().add_floating(operation, layout.part_type());
            return Ok(new.split(value, &vec![part.into(); layout.lanes]));
        }
        Ok(self.retyped(ty).map_or(Edit::Keep, |ty| new.body_mut().add_floating(operation, ty).into()))
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        mut instruction: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        let (old, result) = (new.old(), self.layout(instruction.ty));
        if let Some(ty) = self.retyped(instruction.ty) {
            instruction.ty = ty;
            return Ok(new.instruction(instruction).into());
        }
        if instruction.operation == Operation::Intrinsic(Intrinsic::MATRIX_LENGTH) {
            return Ok(new.integer(32, self.layouts[&instruction.attribute(MATRIX)].lanes as i64).into());
        }
        if result.is_none() && old.operands(value).iter().all(|it| self.layout(old.ty(it.value)).is_none()) {
            return Ok(Edit::Keep);
        }
        let matrix = |operand: &Source| {
            self.layout(old.ty(operand.value))
                .map(|layout| Matrix { layout, parts: new.parts(operand.value) })
        };
        let matrices: Vec<Option<Matrix<'_>>> = old.operands(value).iter().map(matrix).collect();
        let anything = Target::generic();
        let (formula, flags) = (Formula::new(&anything, FloatMode::default()), new.flags());
        let [id, _] = place_in_subgroup(new.builder(), &formula, false);
        new.set_flags(Flags::NONE);
        let id = formula.build_vector(new.builder(), &[id]);
        new.set_flags(flags.without(Flags::NON_UNIFORM));
        let mut dealer = Dealer::new(new.builder(), self.budget, id);
        let parts =
            match (instruction.operation, result.or(matrices.iter().flatten().next().map(|it| it.layout))) {
                (
                    Operation::Intrinsic(
                        Intrinsic::LOAD | Intrinsic::STORE | Intrinsic::MATRIX_LOAD | Intrinsic::MATRIX_STORE,
                    ),
                    Some(layout),
                ) => dealer.transfer(&instruction, layout, matrices.get(1).and_then(Option::as_ref))?,
                _ => dealer.compute(self.target, &instruction, result, &matrices)?,
            };
        Ok(if instruction.ty == ValueType::Void { Edit::Remove } else { new.split(value, &parts) })
    }

    fn phi_types(&mut self, _: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        match self.layout(types[0]) {
            Some(layout) => *types = vec![layout.part_type(); layout.lanes],
            None => types[0] = self.retyped(types[0]).unwrap_or(types[0]),
        }
    }
}
