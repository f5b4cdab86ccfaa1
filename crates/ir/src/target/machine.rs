//! A target, as the expansions of ALU operations see it.

use nacre_ir_opcodes::AluOp;
use nacre_ir_opcodes::expansion::Machine;

use super::Target;

#[doc(hidden)]
impl Machine for Target {
    fn has(&self, op: AluOp, bits: u8) -> bool {
        Target::has(self, op, bits)
    }

    fn shifts_wrap(&self) -> bool {
        self.shifts_wrap
    }

    fn speculates(&self) -> bool {
        self.speculate_undefined
    }

    fn defines_division(&self) -> bool {
        self.defined_division
    }

    fn rounds_to_nearest(&self) -> bool {
        true
    }
}
