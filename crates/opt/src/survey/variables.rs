//! How each private variable is used, across calls, and what can therefore be done with it.

use nacre_ir::attribute::{ACCESS, SOURCE_ACCESS};
use nacre_ir::{
    Access, AddressSpace, Body, ConstantData, Deref, Function, Globals, Intrinsic, Linkage, Module,
    Operation, Type, TypeKind, Value, Variable, VariableData,
};

use super::Survey;
use crate::features::Features;

/// The most values into which a whole copy or an initializer is split.
const LEAF_LIMIT: u64 = 256;
const DEPTH_LIMIT: u32 = 16;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Usage: u8 {
        const READ = 1 << 0;
        const WRITTEN = 1 << 1;
        /// An array or matrix in it has an index that is not a constant, or it is copied whole
        /// and too large to split.
        const INDEXED = 1 << 2;
        /// A pointer into it goes where it cannot be followed.
        const ESCAPES = 1 << 3;
        /// A function whose calls stay mentions it, or one that is inlined there does.
        const SHARED = 1 << 4;
    }
}

/// What a walk does with a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fate {
    #[default]
    Kept,
    /// It becomes SSA values.
    Promoted,
    /// It is never read, so its stores go.
    Dropped,
    /// It is never written, so it always holds its initializer.
    Constant,
}

/// Whether phis can be made of everything in `ty`. Legalization takes those of resources apart again.
fn can_be_values(globals: &Globals, ty: Type, legalizes: bool, budget: &mut u32) -> bool {
    let types = globals.types();
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    match &types[ty] {
        TypeKind::Scalar(_)
        | TypeKind::Vector { .. }
        | TypeKind::Matrix { .. }
        | TypeKind::CooperativeMatrix { .. }
        | TypeKind::SymbolicMatrix { .. } => true,
        TypeKind::Pointer { space, .. } => {
            legalizes || types.is_physical() || *space == AddressSpace::Physical
        }
        TypeKind::Image(_)
        | TypeKind::Sampler
        | TypeKind::SampledImage(_)
        | TypeKind::AccelerationStructure => legalizes,
        &TypeKind::Array { element, length: Some(_), .. } => {
            can_be_values(globals, element, legalizes, budget)
        }
        TypeKind::Struct(record) => {
            record.members.iter().all(|member| can_be_values(globals, member.ty, legalizes, budget))
        }
        _ => false,
    }
}

/// Whether every number of an initializer is known now.
fn is_plain_data(globals: &Globals, constant: nacre_ir::Constant, ty: Type) -> bool {
    fn check(globals: &Globals, part: crate::constants::Part, ty: Type) -> bool {
        let types = globals.types();
        if types.value_type(ty).is_some() {
            return part.number(globals).is_some();
        }
        (0..types.part_count(ty).unwrap_or(0)).all(|index| {
            part.part(globals, index)
                .zip(types.part(ty, index))
                .is_some_and(|(part, ty)| check(globals, part, ty))
        })
    }
    check(globals, crate::constants::Part::whole(constant, ty), ty)
}

fn can_be_promoted(globals: &Globals, variable: &VariableData, legalizes: bool) -> bool {
    let types = globals.types();
    let leaves = types.leaves(variable.ty);
    types.depth(variable.ty) <= DEPTH_LIMIT
        && leaves <= u32::MAX.into()
        && can_be_values(globals, variable.ty, legalizes, &mut 1024)
        && variable
            .initializer
            .is_none_or(|initial| leaves <= LEAF_LIMIT && is_plain_data(globals, initial, variable.ty))
}

impl Survey {
    pub(crate) fn fate(&self, variable: Variable) -> Fate {
        self.fates.get(variable).copied().unwrap_or_default()
    }

    pub(crate) fn usage(&self, variable: Variable) -> Usage {
        self.usages.get(variable).copied().unwrap_or(Usage::all())
    }

    pub(super) fn survey_variables(&mut self, module: &Module, features: Features) {
        let globals = module.globals();
        self.fates.clear();
        self.usages.clear();
        self.counts_on_inlining = false;
        if !globals.variables().any(|(_, variable)| variable.space.is_private()) {
            return;
        }
        self.usages.resize(globals.variable_bound(), Usage::empty());
        self.fates.resize(globals.variable_bound(), Fate::Kept);
        let inlines = features.contains(Features::INLINE);
        // Whether code that we cannot see may run between two accesses to a `Private` variable,
        // and whether code that we do see may.
        let (mut has_exports, mut has_calls) = (false, false);
        for index in 0..self.order.len() {
            let function = self.order[index];
            let data = &module.functions()[function];
            let is_entry = || module.entry_points().iter().any(|entry| entry.function == function);
            has_exports |= matches!(data.linkage, Linkage::Export | Linkage::LinkOnce) && !is_entry();
            self.parameters.entry(function).clear();
            if let Some(body) = &data.body {
                self.parameters[function].resize(data.parameters.len(), Usage::empty());
                has_calls |= self.survey_body(module, function, body, inlines);
            }
        }
        if self.keeps_any() {
            self.note_shared(module);
        }
        for (_, constant) in globals.constants() {
            if let ConstantData::Address { variable, .. } = *constant {
                self.usages[variable] = Usage::all();
            }
        }
        for (variable, data) in globals.variables().filter(|(_, data)| data.space.is_private()) {
            let usage = self.usages[variable];
            let is_local = data.space == AddressSpace::Function
                || !(has_exports || has_calls || usage.contains(Usage::SHARED));
            self.fates[variable] =
                if usage.is_empty() || usage.contains(Usage::ESCAPES) || data.linkage != Linkage::Internal {
                    Fate::Kept
                } else if !usage.contains(Usage::READ)
                    && features.intersects(Features::DEAD_STORES | Features::PROMOTE)
                {
                    Fate::Dropped
                } else if !usage.contains(Usage::WRITTEN) && data.initializer.is_some() {
                    Fate::Constant
                } else if features.contains(Features::PROMOTE)
                    && is_local
                    && !usage.contains(Usage::INDEXED)
                    && can_be_promoted(globals, data, features.contains(Features::LEGALIZE))
                {
                    Fate::Promoted
                } else {
                    Fate::Kept
                };
        }
    }

    fn note_shared(&mut self, module: &Module) {
        let mut is_apart = self.kept.clone();
        for &function in self.order.iter().rev() {
            let Some(body) = module.functions()[function].body.as_ref().filter(|_| is_apart[function]) else {
                continue;
            };
            body.callees().for_each(|callee| is_apart[callee] = true);
            for (variable, _) in body
                .variables()
                .filter(|(variable, _)| module.globals()[*variable].space != AddressSpace::Function)
            {
                self.usages[variable] |= Usage::SHARED;
            }
        }
    }

    /// Returns whether the body calls anything that is not inlined.
    fn survey_body(&mut self, module: &Module, function: Function, body: &Body, inlines: bool) -> bool {
        let (globals, mut has_calls) = (module.globals(), false);
        let is_plain = |operation: Operation| {
            operation.floats()
                || matches!(
                    operation,
                    Operation::Alu(_) | Operation::Deref(Deref::Member(_) | Deref::Element)
                )
        };
        for value in body.values_with(|operation| !is_plain(operation)) {
            let operation = body.operation(value);
            has_calls |= match operation {
                Operation::Call(callee) => {
                    self.counts_on_inlining |=
                        inlines && !self.keeps(callee) && module.functions()[callee].body.is_some();
                    !inlines
                }
                operation => operation.callee().is_some(),
            };
            for (index, operand) in body.operands(value).iter().enumerate() {
                let Some((_, pointee)) =
                    body.ty(operand.value).pointer().filter(|(space, _)| space.is_private())
                else {
                    continue;
                };
                let plain = |access| !body.attribute::<Access>(value, access).contains(Access::VOLATILE);
                let usage = match (operation, index) {
                    (Operation::Intrinsic(Intrinsic::LOAD), 0) if plain(ACCESS) => Usage::READ,
                    (Operation::Intrinsic(Intrinsic::STORE), 0) if plain(ACCESS) => Usage::WRITTEN,
                    (Operation::Intrinsic(Intrinsic::COPY), _) if plain(ACCESS) && plain(SOURCE_ACCESS) => {
                        let direction = if index == 0 { Usage::WRITTEN } else { Usage::READ };
                        if globals.types().leaves(pointee) > LEAF_LIMIT {
                            direction | Usage::INDEXED
                        } else {
                            direction
                        }
                    }
                    (Operation::Call(callee), _) if inlines && !self.keeps(callee) => {
                        self.parameters[callee].get(index).copied().unwrap_or(Usage::all())
                    }
                    _ => Usage::all(),
                };
                self.note(globals, function, body, operand.value, usage);
            }
        }
        for returned in body.blocks().filter_map(|block| body.block_operand(block)) {
            self.note(globals, function, body, returned, Usage::all());
        }
        has_calls
    }

    fn note(
        &mut self,
        globals: &Globals,
        function: Function,
        body: &Body,
        mut pointer: Value,
        mut usage: Usage,
    ) {
        loop {
            match body.operation(pointer) {
                Operation::Deref(Deref::Member(_)) => {}
                Operation::Deref(Deref::Element) => {
                    let whole = body.ty(body.operand(pointer, 0)).pointer().map(|(_, ty)| ty);
                    let is_vector =
                        whole.is_some_and(|ty| matches!(globals.types()[ty], TypeKind::Vector { .. }));
                    let count = whole.and_then(|ty| globals.types().part_count(ty)).unwrap_or(0);
                    let known = match body.constant_signed(body.operand(pointer, 1)) {
                        // C lets an index run past its array, into a neighbour.
                        Some(index) => {
                            !globals.types().is_physical() || (0..i64::from(count)).contains(&index)
                        }
                        None => is_vector,
                    };
                    usage.set(Usage::INDEXED, usage.contains(Usage::INDEXED) || !known);
                }
                Operation::Variable(variable) => return self.usages[variable] |= usage,
                Operation::Parameter(index) => {
                    return self.parameters[function][index as usize] |= usage;
                }
                _ => return,
            }
            pointer = body.operand(pointer, 0);
        }
    }
}
