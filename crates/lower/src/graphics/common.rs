//! What several of these passes need.

use nacre_ir::attribute::{Attributes, BUILT_IN};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{
    Body, Build, Deref, EntryPoint, Function, Globals, Instruction, Intrinsic, Module, Operation, PassError,
    SideTable, Source, Value, ValueType, Variable,
};

use crate::common::{Budget, unsupported};

/// For each function, an entry point that reaches it.
pub(super) struct Owners {
    entries: Vec<EntryPoint>,
    /// The position of the first that does, and whether another does too.
    owners: SideTable<Function, Option<(usize, bool)>>,
}

impl Owners {
    pub(super) fn of(module: &Module) -> Self {
        let mut owners = module.functions().table(None);
        for (index, entry) in module.entry_points().iter().enumerate() {
            for function in module.functions().reached_from(entry.function) {
                let is_other = |first: usize| module.entry_points()[first].stage != entry.stage;
                owners[function] = Some(
                    owners[function].map_or((index, false), |(first, was)| (first, was || is_other(first))),
                );
            }
        }
        Self { entries: module.entry_points().to_vec(), owners }
    }

    /// The position of the entry point whose stage a function runs in, and that entry point.
    pub(super) fn get(&self, function: Function) -> Result<Option<(usize, &EntryPoint)>, PassError> {
        match self.owners[function] {
            Some((_, true)) => {
                unsupported("a function that depends on its stage, and is shared by different stages")
            }
            owner => Ok(owner.map(|(index, _)| (index, &self.entries[index]))),
        }
    }
}

/// The built-in input that an instruction reads whole, lowered or not.
pub(super) fn built_in_read(
    globals: &Globals,
    body: &Body,
    instruction: &Instruction<'_>,
) -> Option<BuiltIn> {
    match (instruction.operation, instruction.operands.first().map(|first| body.operation(first.value))) {
        (Operation::Intrinsic(Intrinsic::LOAD_SYSTEM_VALUE), _) => Some(instruction.attribute(BUILT_IN)),
        (Operation::Intrinsic(Intrinsic::LOAD), Some(Operation::Variable(variable))) => globals[variable]
            .decorations
            .built_in()
            .filter(|_| globals[variable].space == nacre_ir::AddressSpace::Input),
        _ => None,
    }
}

/// A built-in input of `lanes` words.
pub(super) fn system_value(builder: &mut impl Build, built_in: BuiltIn, lanes: u8) -> Source {
    let attributes = Attributes::new(Intrinsic::LOAD_SYSTEM_VALUE).with(BUILT_IN, built_in);
    builder.intrinsic(Intrinsic::LOAD_SYSTEM_VALUE, ValueType::number(32, lanes), &[], &attributes).into()
}

/// The pointer that the same members and elements, `steps`, lead to from another variable.
pub(super) fn follow(builder: &mut impl Build, variable: Variable, steps: &[Value]) -> Value {
    let mut pointer = builder.variable(variable);
    for &step in steps {
        pointer = match builder.body().operation(step) {
            Operation::Deref(Deref::Member(index)) => builder.member(pointer, index),
            _ => builder.element(pointer, builder.body().operand(step, 1)),
        };
    }
    pointer
}

/// For each pointer that members and elements alone lead to, its variable.
pub(super) fn roots(body: &Body) -> SideTable<Value, Option<Variable>> {
    let mut roots = body.value_table(None);
    body.variables().for_each(|(variable, pointer)| roots[pointer] = Some(variable));
    for value in body.blocks().flat_map(|block| body.instructions(block)) {
        if let Operation::Deref(Deref::Member(_) | Deref::Element) = body.operation(value) {
            roots[value] = roots[body.operand(value, 0)];
        }
    }
    roots
}

pub(super) fn is_intrinsic(body: &Body, value: Value, intrinsic: Intrinsic) -> bool {
    body.operation(value) == Operation::Intrinsic(intrinsic)
}

/// Copies one place to another of the same type, a value at a time.
pub(super) fn copy(
    builder: &mut impl Build,
    [to, from]: [Value; 2],
    budget: &mut Budget,
) -> Result<(), PassError> {
    budget.spend()?;
    let (ty, types) = (builder.ty(to).pointer().expect("a pointer").1, builder.globals().types());
    if types.value_type(ty).is_some() {
        let value = builder.load(from);
        builder.store(to, value);
        return Ok(());
    }
    (0..types.part_count(ty).unwrap_or(0)).try_for_each(|index| {
        let parts = [to, from].map(|pointer| builder.part(pointer, index));
        copy(builder, parts, budget)
    })
}
