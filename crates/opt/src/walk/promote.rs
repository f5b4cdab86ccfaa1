//! Carrying accesses to memory over, and turning variables into SSA values.
//!
//! ```text
//! %p = member @local, 1
//! store %p, %x
//! if %c { store %p, %y }      =>      if %c { }
//! %r = load %p                        %r = phi %y, %x
//! ```

use nacre_ir::attribute::{
    ACCESS, ALIGNMENT, SCOPE, SOURCE_ACCESS, SOURCE_ALIGNMENT, SOURCE_SCOPE, of_access,
};
use nacre_ir::spirv::Scope;
use nacre_ir::{
    Access, AddressSpace, Body, Build, Deref, Flags, Function, Instruction, Intrinsic, Operation, Swizzle,
    Type, Value, ValueType, Variable,
};

use super::Walk;
use super::places::Place;
use super::values::Mapped;
use crate::constants::Part;
use crate::survey::Fate;

impl Walk<'_> {
    pub(super) fn map_variable(&mut self, mut variable: Variable) -> Mapped {
        let data = &self.out.globals()[variable];
        let is_local = data.space == AddressSpace::Function;
        match self.survey.fate(variable) {
            Fate::Dropped => Mapped::Dropped,
            Fate::Promoted if is_local => Mapped::Place(self.places.local(data, self.calls.repeated_start())),
            Fate::Promoted => Mapped::Place(self.places.shared(variable, data)),
            Fate::Kept | Fate::Constant => {
                // Each call gets locals of its own, so that later rounds can tell them apart.
                if is_local && self.calls.depth() > 0 {
                    let copy = data.clone();
                    variable = self.out.globals_mut().add_variable(copy);
                }
                Mapped::Source(self.out.variable(variable).into())
            }
        }
    }

    /// Those of the module's `variables` that `function` or its callees mention.
    fn mentioned(&self, function: Function, variables: &[Variable]) -> Vec<Variable> {
        let bodies = self
            .functions
            .reached_from(function)
            .into_iter()
            .filter_map(|it| self.functions[it].body.as_ref());
        let used = bodies.flat_map(Body::variables).map(|it| it.0);
        let mut mentioned: Vec<_> = used.filter(|it| variables.binary_search(it).is_ok()).collect();
        mentioned.sort_unstable();
        mentioned.dedup();
        mentioned
    }

    /// Gives the promoted variables that have initializers, which are in ascending order, their first values.
    pub(super) fn initialize(&mut self, function: Function, variables: &[Variable]) {
        if variables.is_empty() {
            return;
        }
        for variable in self.mentioned(function, variables) {
            let data = &self.out.globals()[variable];
            if let Some(initial) = data.initializer.map(|constant| Part::whole(constant, data.ty))
                && let Mapped::Place(place) = self.map_variable(variable)
            {
                self.initialize_place(place, initial);
            }
        }
    }

    /// The survey bounds the depth of a promoted variable's type, and so this recursion.
    fn initialize_place(&mut self, place: Place, initial: Part) {
        if let Some(number) = initial.number(self.out.globals()) {
            let value = Mapped::Source(number.add_to(self.out.body_mut()).into());
            return self.places.write(&mut self.out, &mut self.values, place, value);
        }
        for index in 0..self.out.globals().types().part_count(self.places.ty(place)).unwrap_or(0) {
            if let Some(part) = initial.part(self.out.globals(), index) {
                let inner = self.places.part(self.out.globals(), place, Some(index));
                self.initialize_place(inner, part);
            }
        }
    }

    #[inline(never)]
    pub(super) fn deref(&mut self, value: Value, step: Deref) {
        let (body, operands) = (self.body, self.body.operands(value));
        // Simplifying an operand may lose its mark.
        let flags = || match body.possible_flags().contains(Flags::NON_UNIFORM) {
            true => operands
                .iter()
                .fold(body.flags(value), |all, it| all | body.flags(it.value) & Flags::NON_UNIFORM),
            false => body.flags(value),
        };
        let mapped = match (self.mapped(operands[0].value), step) {
            (Mapped::Dropped, _) => Mapped::Dropped,
            (Mapped::Place(place), _) => {
                let index = operands.get(1).map(|&index| self.source(index));
                Mapped::Place(self.places.step(&self.out, place, step, index))
            }
            (Mapped::Source(parent), Deref::Member(index)) => {
                Mapped::Source(self.out.emit_member(body.ty(value), flags(), parent.value, index).into())
            }
            (Mapped::Source(parent), Deref::Element) => {
                let index = self.other_operand(operands[1]).value;
                Mapped::Source(self.out.emit_element(body.ty(value), flags(), parent.value, index).into())
            }
            _ => return self.other(value, body.instruction(value).with_flags(flags())),
        };
        self.values.set(value, mapped);
    }

    #[inline]
    pub(super) fn load(&mut self, pointer: Mapped, like: Instruction<'_>) -> Mapped {
        match pointer {
            Mapped::Place(place) => self.places.read(&mut self.out, &mut self.values, place, like.ty),
            Mapped::Source(pointer) if !self.is_overrun(pointer.value) => {
                Mapped::Source(self.out.emit_load(like.with_operands(&[pointer.value.into()]), None))
            }
            _ => Mapped::Source(self.out.undef(like.ty).into()),
        }
    }

    #[inline]
    pub(super) fn store(&mut self, pointer: Mapped, stored: Mapped, like: Instruction<'_>) {
        match pointer {
            Mapped::Place(place) => self.places.write(&mut self.out, &mut self.values, place, stored),
            Mapped::Source(pointer) if !self.is_overrun(pointer.value) => {
                let stored = self.values.source(&mut self.out, stored, Swizzle::WHOLE);
                let stored = self.out.value(stored);
                self.out.emit_store(like.with_operands(&[pointer.value.into(), stored.into()]), None);
            }
            _ => {}
        }
    }

    pub(super) fn copy(&mut self, instruction: Instruction<'_>) {
        match (self.mapped(instruction.operand(0)), self.mapped(instruction.operand(1))) {
            (Mapped::Dropped, _) => {}
            (Mapped::Source(target), Mapped::Source(source)) => {
                self.out.emit(instruction.with_operands(&[target.value.into(), source.value.into()]));
            }
            (target, source) => {
                let Some((_, ty)) = self.body.ty(instruction.operand(0)).pointer() else { return };
                let sides = [(ACCESS, ALIGNMENT, SCOPE), (SOURCE_ACCESS, SOURCE_ALIGNMENT, SOURCE_SCOPE)];
                let sides = sides.map(|(access, alignment, scope)| {
                    (
                        instruction.attribute(access),
                        instruction.attribute(alignment),
                        instruction.attribute(scope),
                    )
                });
                self.copy_parts(target, source, ty, &sides, true);
            }
        }
    }

    /// Does the part of a copy that has type `ty`, leaf by leaf. The survey has seen to it that there are
    /// few. `sides` says how the target and the source are accessed.
    fn copy_parts(
        &mut self,
        target: Mapped,
        source: Mapped,
        ty: Type,
        sides: &[(Access, u32, Scope); 2],
        is_whole: bool,
    ) {
        let types = self.out.globals().types();
        let Some(value_type) = types.value_type(ty) else {
            for index in 0..types.part_count(ty).unwrap_or(0) {
                let part = self.out.globals().types().part(ty, index).unwrap_or(ty);
                let (target, source) = (self.pointer_part(target, index), self.pointer_part(source, index));
                self.copy_parts(target, source, part, sides, false);
            }
            return;
        };
        // A part is only as aligned as its scalars, whatever the whole was.
        let most_alignment = match value_type {
            _ if is_whole => u32::MAX,
            ValueType::Number { bits, .. } => u32::from(bits / 8).max(1),
            _ => types.alignment(ty),
        };
        let [stores, loads] =
            sides.map(|(access, alignment, scope)| of_access(access, alignment.min(most_alignment), scope));
        let access = |intrinsic, ty| Instruction::new(Operation::Intrinsic(intrinsic), ty, &[]);
        let loaded = self.load(source, access(Intrinsic::LOAD, value_type).with_attributes(&loads));
        self.store(target, loaded, access(Intrinsic::STORE, ValueType::Void).with_attributes(&stores));
    }

    fn pointer_part(&mut self, pointer: Mapped, index: u32) -> Mapped {
        match pointer {
            Mapped::Place(place) => Mapped::Place(self.places.part(self.out.globals(), place, Some(index))),
            Mapped::Source(pointer) => {
                self.out.set_flags(self.out.body().flags(pointer.value) & Flags::NON_UNIFORM);
                Mapped::Source(self.out.part(pointer.value, index).into())
            }
            other => other,
        }
    }
}
