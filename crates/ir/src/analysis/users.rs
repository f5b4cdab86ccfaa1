//! Who reads each value.

use super::Lists;
use crate::{Block, Body, Operation, Value};

/// A place where a value is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The operand of this index of an instruction.
    Operand(Value, u32),
    /// The condition, selector or returned value at the end of a block.
    Terminator(Block),
}

impl Use {
    /// The block where the value is read. A phi reads at the end of a predecessor.
    ///
    /// # Panics
    /// If the instruction is no longer in `body`.
    pub fn block(self, body: &Body) -> Block {
        match self {
            Self::Terminator(block) => block,
            Self::Operand(user, index) => {
                let block = body.block(user).expect("an instruction in a block");
                if body.operation(user) == Operation::Phi {
                    body.predecessors(block)[index as usize]
                } else {
                    block
                }
            }
        }
    }
}

/// The uses of every value of a body.
#[derive(Clone, Debug)]
pub struct Users(Lists<Use>);

impl Body {
    /// The uses of every value. For just their number, there is [`use_count`](Self::use_count).
    pub fn users(&self) -> &Users {
        self.analyses.of_instructions().users.get_or_init(|| {
            let uses: Vec<_> = self.uses().map(|(value, place)| (value.index() as u32, place)).collect();
            Users(Lists::new(self.value_bound(), &uses))
        })
    }

    /// Every use in program order, with the value that it reads.
    pub(super) fn uses(&self) -> impl Iterator<Item = (Value, Use)> {
        self.blocks().flat_map(|block| {
            let operands = self.instructions(block).flat_map(|user| {
                self.operands(user)
                    .iter()
                    .zip(0..)
                    .map(move |(operand, index)| (operand.value, Use::Operand(user, index)))
            });
            operands.chain(self.block_operand(block).map(|value| (value, Use::Terminator(block))))
        })
    }
}

impl Users {
    /// The uses of `value`, in program order.
    #[inline]
    pub fn of(&self, value: Value) -> &[Use] {
        self.0.get(value.index())
    }
}
