//! What a body may hold, so that a pass can be skipped without a look at each instruction.

use std::num::NonZeroU64;

use nacre_ir_opcodes::AluOp;

use super::{Body, State};
use crate::{Flags, Function, Intrinsic, Operation, Value};

/// What has ever been put into a body. Removing an instruction takes nothing away.
#[derive(Clone, Copy, Debug)]
pub(super) struct Contents {
    /// A bit for each ALU operation, which a few share.
    alu: [u64; 4],
    /// A bit for each intrinsic.
    intrinsics: [u64; Intrinsic::WORDS],
    textures: bool,
    pub(super) flags: Flags,
    /// The indexes of the first call and of the value after the last, or two zeros.
    calls: [u32; 2],
    callbacks: bool,
    /// See [`Body::is_revisable`].
    pub(super) is_revisable: bool,
}

impl Contents {
    pub(super) const NOTHING: Self = Self {
        alu: [0; 4],
        intrinsics: [0; Intrinsic::WORDS],
        textures: false,
        flags: Flags::NONE,
        calls: [0; 2],
        callbacks: false,
        is_revisable: false,
    };

    #[inline(always)]
    pub(super) fn add(&mut self, value: Value, operation: Operation, flags: Flags) {
        self.flags |= flags;
        match operation {
            Operation::Alu(op) => self.alu[op as usize / 64 % 4] |= 1 << (op as usize % 64),
            Operation::Intrinsic(intrinsic) => self.intrinsics[intrinsic.word()] |= intrinsic.bit(),
            Operation::Texture(_) => self.textures = true,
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

    /// The same for any ALU operation that `is_wanted` accepts.
    #[doc(hidden)]
    #[inline]
    pub fn may_have_arithmetic(&self, is_wanted: impl Fn(AluOp) -> bool) -> bool {
        (0..).step_by(64).zip(self.contents.alu).any(|(start, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            let mut bits =
                rests.take_while(|&rest| rest != 0).map(|rest| start + rest.trailing_zeros() as usize);
            bits.any(|bit| AluOp::ALL.iter().skip(bit).step_by(256).any(|&op| is_wanted(op)))
        })
    }

    /// The same for any of these intrinsics. A callback does not count.
    #[doc(hidden)]
    #[inline(always)]
    pub fn may_have_intrinsic(&self, wanted: &[Intrinsic]) -> bool {
        wanted.iter().any(|intrinsic| self.contents.intrinsics[intrinsic.word()] & intrinsic.bit() != 0)
    }

    /// The same for any texture instruction.
    #[doc(hidden)]
    #[inline]
    pub fn may_have_texture(&self) -> bool {
        self.contents.textures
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
