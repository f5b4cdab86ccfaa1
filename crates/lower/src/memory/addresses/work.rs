//! Tells the bodies that have pointers to lower from those that have none, or are done.
//!
//! Some pointers are still there afterwards: the variable that a `load_offset` names, the operand of
//! a `buffer_descriptor` or an `address_of`, and the casts that lead to an instruction with no
//! lowered form. Lowering those again would only wrap them once more.

use nacre_ir::attribute::SPACE;
use nacre_ir::{
    AddressFormat, AddressSpace, Body, Deref, Function, Globals, Intrinsic, Operation, SideTable, Value,
};

use crate::memory::layout::pool_of;
use crate::memory::lowered::{ATOMICS, BY_OFFSET, EXCHANGES, LOADS, STORES};
use crate::memory::pointer::{Form, Memory};

pub(super) struct Work<'a> {
    pub(super) memory: &'a Memory<'a>,
    pub(super) globals: &'a Globals,
    pub(super) body: &'a Body,
    /// Whether the signature of the body's own function changes.
    pub(super) takes_numbers: bool,
    pub(super) is_internal: &'a SideTable<Function, bool>,
}

impl Work<'_> {
    pub(super) fn is_left(&self) -> bool {
        let body = self.body;
        let mut returned = body.blocks().filter_map(|block| body.block_operand(block));
        body.values_with(|it| !matches!(it, Operation::Alu(_))).any(|value| self.is_left_in(value))
            || returned.any(|value| self.lowers(value) && (self.takes_numbers || !self.is_cast(value)))
    }

    fn lowers(&self, value: Value) -> bool {
        self.memory.lowers(self.globals.types(), self.body.ty(value))
    }

    fn is_cast(&self, value: Value) -> bool {
        matches!(self.body.operation(value), Operation::Deref(Deref::Cast(_)))
    }

    fn space(&self, value: Value) -> Option<AddressSpace> {
        self.body.ty(value).pointer().map(|(space, _)| space)
    }

    /// Whether `value` is a variable that offsets lead into.
    fn is_base(&self, value: Value) -> bool {
        matches!(self.body.operation(value), Operation::Variable(_))
            && self.space(value).is_some_and(|space| self.memory.format(space) == AddressFormat::Offset)
    }

    fn is_left_in(&self, value: Value) -> bool {
        let (body, operation) = (self.body, self.body.operation(value));
        let mut pointers = body.operands(value).iter().map(|it| it.value).filter(|&it| self.lowers(it));
        match operation {
            _ if operation.floats() && (body.use_count(value) == 0 || !self.lowers(value)) => false,
            Operation::Variable(variable) => {
                let space = self.globals[variable].space;
                pool_of(space).is_some() && self.memory.base(space) != Some(variable)
            }
            Operation::Parameter(_) => self.takes_numbers,
            Operation::Constant | Operation::Undef => true,
            Operation::Phi => self.lowers(value),
            Operation::Deref(step) => self.is_left_in_deref(value, step),
            Operation::Call(callee) if self.is_internal[callee] => {
                self.lowers(value) || pointers.next().is_some()
            }
            Operation::Intrinsic(intrinsic) => {
                pointers.any(|pointer| !self.takes_as_it_is(value, intrinsic, pointer))
            }
            _ => pointers.any(|pointer| !self.is_cast(pointer)),
        }
    }

    fn is_left_in_deref(&self, value: Value, step: Deref) -> bool {
        let (body, parent) = (self.body, self.body.operand(value, 0));
        if self.space(parent).is_none() {
            let form = self.space(value).and_then(|space| self.memory.usual_form(space).ok());
            return self.lowers(value) && !matches!(form, Some(Form::Global | Form::Generic));
        }
        // What `Memory::to_deref` builds is a start, an offset in bytes from it, and a cast.
        let is_rebuilt = match (step, body.operation(parent)) {
            (Deref::Cast(_), Operation::Deref(Deref::Offset(_))) => true,
            (Deref::Cast(_), _) => self.is_base(parent),
            (Deref::Offset(1), Operation::Deref(Deref::Cast(_))) => self.is_base(body.operand(parent, 0)),
            (Deref::Offset(1), start) => start == Operation::Intrinsic(Intrinsic::BUFFER_START),
            _ => false,
        };
        self.lowers(parent) && !is_rebuilt
    }

    fn takes_as_it_is(&self, user: Value, intrinsic: Intrinsic, pointer: Value) -> bool {
        use Intrinsic as I;
        match intrinsic {
            I::BUFFER_DESCRIPTOR | I::DECLARE_RESOURCE => true,
            I::ADDRESS_OF => {
                !matches!(
                    self.body.operation(pointer),
                    Operation::Deref(_) | Operation::Intrinsic(I::BUFFER_START)
                ) && !matches!(self.space(pointer), Some(AddressSpace::Uniform | AddressSpace::Storage))
            }
            I::POINTS_INTO => {
                self.is_cast(pointer) && self.memory.only_driver_knows(self.body.attribute(user, SPACE))
            }
            I::LOAD | I::STORE if pointer != self.body.operand(user, 0) => {
                self.is_cast(pointer) && !self.lowers(self.body.operand(user, 0))
            }
            I::LOAD | I::STORE | I::SELECT | I::ARRAY_LENGTH | I::POINTER_EQUAL | I::POINTER_DIFFERENCE => {
                false
            }
            I::ATOMIC | I::ATOMIC_LOAD | I::ATOMIC_STORE | I::ATOMIC_COMPARE_EXCHANGE => false,
            _ => {
                [LOADS, STORES, ATOMICS, EXCHANGES].iter().any(|rows| rows[BY_OFFSET] == intrinsic)
                    || self.is_cast(pointer)
            }
        }
    }
}
