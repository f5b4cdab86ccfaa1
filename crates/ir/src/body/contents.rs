//! What a body may hold, so that a pass can be skipped without a look at each instruction.

use std::num::NonZeroU64;

use nacre_ir_opcodes::AluOp;

use super::{Body, State};
use crate::{Flags, Function, Operation, Value};

/// What has ever been put into a body. Removing an instruction takes nothing away.
#[derive(Clone, Copy, Debug)]
pub(super) struct Contents {
    /// A bit for each ALU operation, which a few share.
    alu: [u64; 4],
    pub(super) flags: Flags,
    /// The indexes of the first call and of the value after the last, or two zeros.
    calls: [u32; 2],
    callbacks: bool,
    /// See [`Body::is_revisable`].
    pub(super) is_revisable: bool,
}

impl Contents {
    pub(super) const NOTHING: Self =
        Self { alu: [0; 4], flags: Flags::NONE, calls: [0; 2], callbacks: false, is_revisable: false };

    #[inline(always)]
    pub(super) fn add(&mut self, value: Value, operation: Operation, flags: Flags) {
        self.flags |= flags;
        match operation {
            Operation::Alu(op) => self.alu[op as usize / 64 % 4] |= 1 << (op as usize % 64),
            Operation::Call(_) | Operation::Callback(..) => {
                let index = value.index() as u32;
                self.calls = [if self.calls[1] == 0 { index } else { self.calls[0] }, index + 1];
                self.callbacks |= matches!(operation, Operation::Callback(..));
            }
            _ => {}
        }
    }
}

impl Body {
    /// False if no instruction has this operation. It takes constant time, and may err towards true.
    #[doc(hidden)]
    #[inline]
    pub fn may_have(&self, op: AluOp) -> bool {
        self.contents.alu[op as usize / 64 % 4] >> (op as usize % 64) & 1 != 0
    }

    /// Every flag that an instruction has, and maybe more.
    #[doc(hidden)]
    #[inline]
    pub fn possible_flags(&self) -> Flags {
        self.contents.flags
    }

    /// What [`set_stamp`](Self::set_stamp) was given, unless the code has been edited since.
    #[doc(hidden)]
    pub fn stamp(&self) -> Option<u64> {
        self.analyses.stamp.map(NonZeroU64::get)
    }

    /// Leaves a mark by which a pass can later tell that it has nothing new to look at. Zero is none.
    #[doc(hidden)]
    pub fn set_stamp(&mut self, stamp: u64) {
        self.analyses.stamp = NonZeroU64::new(stamp);
    }

    /// The function that each call or callback names.
    pub fn callees(&self) -> impl Iterator<Item = Function> {
        let [first, end] = self.contents.calls.map(|index| index as usize);
        self.records[first..end]
            .iter()
            .filter(|record| record.state != State::Removed)
            .filter_map(|record| record.operation.callee())
    }

    /// The function that each callback names. Its signature is not a pass's to change.
    #[doc(hidden)]
    pub fn callbacks(&self) -> impl Iterator<Item = Function> {
        let values = self.contents.callbacks.then(|| self.values()).into_iter().flatten();
        values.filter_map(|value| match self.operation(value) {
            Operation::Callback(_, callee) => Some(callee),
            _ => None,
        })
    }
}
