//! A driver's pass that calls the builder at random.

use std::ffi::c_void;
use std::ptr;

use nacre_c::driver::builder::*;
use nacre_c::driver::control::*;
use nacre_c::driver::instruction::{NacreAttribute, NacreInstruction, NacreOperand, nacre_attribute};
use nacre_c::driver::pass::NacrePass;
use nacre_c::numbers::{NACRE_ATTRIBUTE_DRIVER, NACRE_NONE, NACRE_OP_DRIVER};
use nacre_c::status::NACRE_OK;

use crate::arguments::{Arguments, operation_bound, zeroed};
use crate::results::{self, elements};

/// One call of the callback.
struct Callback<'a> {
    builder: *mut NacreBuilder,
    offered: &'a NacreInstruction,
    arguments: Arguments,
    /// The offered instruction's operands, and then what has been built.
    operands: Vec<NacreOperand>,
}

impl Callback<'_> {
    fn operand(&mut self) -> NacreOperand {
        let mut operand = self.arguments.pick(&self.operands).copied().unwrap_or_default();
        if self.arguments.slips() {
            operand.value = self.arguments.within(0, 64);
            operand.lane_count = 0;
        }
        if self.arguments.slips() {
            operand.lane_count = self.arguments.within(0, 5) as u8;
            operand.lanes = operand.lanes.map(|_| self.arguments.within(0, 1) as u8);
        }
        operand
    }

    fn condition(&mut self) -> NacreOperand {
        let operand = self.operand();
        if operand.bits == 1 || self.arguments.slips() {
            return operand;
        }
        unsafe { nacre_build_integer(self.builder, 1, self.arguments.below(2) as i64) }
    }

    fn operation(&mut self) -> u32 {
        match self.arguments.below(4) {
            0 => NACRE_OP_DRIVER.wrapping_add(self.arguments.within(0, 2)),
            1 => self.arguments.within(1, operation_bound()),
            _ => self.offered.operation,
        }
    }

    /// The offered instruction again, with a few changes.
    fn copy(&mut self) -> NacreOperand {
        let mut copy = *self.offered;
        let mut operands = elements(copy.operands, copy.operand_count as usize).to_vec();
        let mut attributes = elements(copy.attributes, copy.attribute_count as usize).to_vec();
        for _ in 0..self.arguments.below(3) {
            let (other, edge) = (self.operand(), self.arguments.edge());
            let (operand, attribute) =
                (self.arguments.below(operands.len()), self.arguments.below(attributes.len()));
            match self.arguments.below(10) {
                0 => copy.operation = self.operation(),
                1 => copy.flags ^= self.arguments.flags(0xffff),
                2 => copy.immediate ^= self.arguments.flags(0x7f),
                3 => copy.bits = self.arguments.usually([0, 1, 8, 16, 32, 64]),
                4 => copy.lanes = self.arguments.within(1, 5),
                5 if !operands.is_empty() => {
                    operands[operand] = NacreOperand { role: operands[operand].role, ..other }
                }
                6 if !operands.is_empty() => _ = operands.remove(operand),
                7 => operands.push(NacreOperand { role: self.arguments.within(1, 15) as u8, ..other }),
                _ if !attributes.is_empty() => attributes[attribute].value = edge,
                _ => {
                    let key = self.arguments.usually([1, 2, NACRE_ATTRIBUTE_DRIVER]);
                    attributes.push(NacreAttribute { key, value: edge });
                }
            }
        }
        (copy.operand_count, copy.attribute_count) = (operands.len() as u32, attributes.len() as u32);
        (copy.operands, copy.attributes) =
            (self.arguments.array(operands).0, self.arguments.array(attributes).0);
        unsafe { nacre_build_instruction(self.builder, self.arguments.pointer(copy)) }
    }

    fn arithmetic(&mut self) -> NacreOperand {
        let count = if self.arguments.one_in(4) {
            self.arguments.within(1, 4).min(20)
        } else {
            self.offered.operand_count
        };
        let operands = (0..count).map(|_| self.operand()).collect();
        let (operands, count) = self.arguments.array(operands);
        unsafe { nacre_build_alu(self.builder, self.operation(), operands, count) }
    }

    /// A constant of the offered instruction's type, if that is a number.
    fn constant(&mut self) -> NacreOperand {
        let bits = self.arguments.number(if self.offered.bits == 0 { 32 } else { self.offered.bits });
        let count = self.arguments.number(self.offered.lanes.max(1)).min(20);
        let lanes = (0..count).map(|_| self.arguments.edge() as i32 as u64).collect();
        let (lanes, count) = self.arguments.array(lanes);
        unsafe { nacre_build_constant(self.builder, bits, lanes, count) }
    }

    fn look(&mut self) {
        let value = self.operand().value;
        let (mut instruction, mut variable) = (zeroed(), zeroed());
        unsafe {
            nacre_attribute(self.offered, self.arguments.within(1, 8), 0);
            if nacre_builder_inspect(self.builder, value, self.arguments.or_null(&raw mut instruction))
                != NACRE_OK
            {
                return;
            }
            results::instruction(&instruction);
            self.operands.extend(elements(instruction.operands, instruction.operand_count as usize));
            let is_pointer = instruction.space != 0 && instruction.operand_count == 0;
            if (is_pointer || self.arguments.slips())
                && nacre_builder_variable(self.builder, value, &mut variable) == NACRE_OK
            {
                results::variable(&variable);
            }
        }
    }

    /// An if or a loop that sets a local, and the local's value after it.
    fn construct(&mut self) -> NacreOperand {
        let builder = self.builder;
        unsafe {
            let first = self.operand();
            let local = nacre_build_local(builder, first);
            let is_loop = self.arguments.one_in(2);
            _ = if is_loop { nacre_build_loop(builder) } else { nacre_build_if(builder, self.condition()) };
            let outside = self.operands.len();
            self.operands.push(nacre_build_get(builder, local));
            self.step();
            let fits = |it: &&NacreOperand| (it.bits, it.lane_count) == (first.bits, first.lane_count);
            let next = self.operands.iter().rfind(fits).copied().unwrap_or(first);
            nacre_build_set(builder, self.arguments.number(local), next);
            if is_loop != self.arguments.slips() {
                nacre_build_break_if(builder, self.condition());
            } else if self.arguments.one_in(2) {
                nacre_build_else(builder);
            }
            if !self.arguments.slips() {
                nacre_build_end(builder);
            }
            // What was built inside does not dominate what follows.
            if !self.arguments.slips() {
                self.operands.truncate(outside);
            }
            nacre_build_get(builder, self.arguments.number(local))
        }
    }

    /// A call that is out of place, or that gives up.
    fn stray(&mut self) {
        unsafe {
            match self.arguments.below(4) {
                0 => _ = nacre_build_else(self.builder),
                1 => _ = nacre_build_end(self.builder),
                2 => _ = nacre_build_loop(ptr::null_mut()),
                _ => nacre_builder_fail(self.builder, self.arguments.text("no")),
            }
        }
    }

    fn step(&mut self) {
        let builder = self.builder;
        let is_arithmetic = self.offered.bits != 0 && self.offered.attribute_count == 0;
        let built = unsafe {
            match self.arguments.below(12) {
                0 => self.constant(),
                1 => {
                    let number = self.arguments.among([0.0, -1.5, 1e300, f64::NAN]);
                    nacre_build_float(builder, self.arguments.usually([16, 32, 32, 64]), number)
                }
                2 => nacre_build_lane(builder, self.operand(), self.arguments.number(0)),
                3 | 4 => return self.look(),
                5 | 6 => self.construct(),
                7 if self.arguments.slips() => return self.stray(),
                _ if is_arithmetic != self.arguments.one_in(8) => self.arithmetic(),
                _ => self.copy(),
            }
        };
        if built.value != NACRE_NONE && built.bits != 0 || self.arguments.one_in(4) {
            self.operands.push(built);
        }
    }

    fn finish(&mut self) {
        let shape = (self.offered.bits, self.offered.lanes);
        let fits = |it: &&NacreOperand| (it.bits.into(), it.lane_count.into()) == shape;
        let fitting = self.operands.iter().rfind(fits).copied();
        let is_void = self.offered.bits == 0 && self.offered.type_index == NACRE_NONE;
        unsafe {
            match fitting {
                _ if self.arguments.one_in(3) => {}
                _ if is_void != self.arguments.slips() => _ = nacre_builder_remove(self.builder),
                _ if self.arguments.slips() => _ = nacre_builder_replace(self.builder, self.operand()),
                Some(fitting) => _ = nacre_builder_replace(self.builder, fitting),
                None => {}
            }
        }
    }
}

/// What a pass keeps from one instruction to the next.
struct State {
    seed: u32,
    /// How many instructions it still leaves alone. The first mistake ends a pass, so it touches only a few.
    skipped: u32,
    touched: u32,
}

unsafe extern "C" fn rewrite(
    state: *mut c_void,
    builder: *mut NacreBuilder,
    offered: *const NacreInstruction,
) {
    let (state, offered) = unsafe { (&mut *state.cast::<State>(), &*offered) };
    results::instruction(offered);
    if state.skipped > 0 {
        state.skipped -= 1;
    } else if state.touched > 0 {
        state.touched -= 1;
        let operands = elements(offered.operands, offered.operand_count as usize).to_vec();
        let arguments = Arguments::new(state.seed ^ state.touched);
        let mut callback = Callback { builder, offered, arguments, operands };
        (0..callback.arguments.below(4)).for_each(|_| callback.step());
        callback.finish();
    }
}

unsafe extern "C" fn keep(_: *mut c_void, _: *mut NacreBuilder, _: *const NacreInstruction) {}

pub fn pass(arguments: &mut Arguments) -> NacrePass {
    let most_skipped = arguments.among([4, 16, 64, 256]);
    let state = State {
        seed: arguments.word(),
        skipped: arguments.below(most_skipped) as u32,
        touched: arguments.among([1, 1, 2, 4]),
    };
    let state = arguments.pointer(state);
    let most_operations = arguments.among([0, 0, 0, 200]);
    let (operations, operation_count) =
        arguments.list(most_operations, |it| it.within(1, operation_bound() - 1));
    NacrePass {
        size: arguments.size::<NacrePass>(),
        name: if arguments.one_in(2) { arguments.text("own") } else { ptr::null() },
        after: ptr::null(),
        operations,
        operation_count,
        rewrite: (!arguments.slips()).then_some(if state.is_null() { keep } else { rewrite }),
        user_data: state.cast_mut().cast(),
    }
}
