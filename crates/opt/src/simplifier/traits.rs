//! What the simplifier asks of each ALU operation, as one byte that a single load gives.

use nacre_ir::AluOp::{self, *};

use super::facts::opposite;
use super::scalarize::reduction;
use crate::algebra;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Traits: u8 {
        /// It is `imov` or a vector, which an operand is read through.
        const COPIES = 1 << 0;
        /// It is one of those or `fmov`, and so computes nothing.
        const MOVES = 1 << 1;
        const COMMUTES = 1 << 2;
        /// It can be done one lane at a time.
        const SPLITS = 1 << 3;
        /// It is a comparison that has an opposite.
        const OPPOSES = 1 << 4;
        /// Code simplifies it, where the rules do not.
        const HAS_CODE = 1 << 5;
        const IS_LIBRARY = 1 << 6;
        const HAS_CORNER = 1 << 7;
    }
}

static TABLE: [Traits; AluOp::ALL.len()] = {
    let (mut table, mut index) = ([Traits::empty(); AluOp::ALL.len()], 0);
    while index < table.len() {
        let (op, info) = (AluOp::ALL[index], AluOp::ALL[index].info());
        table[index] = Traits::COPIES
            .when(op.is_vec() || matches!(op, Imov))
            .union(Traits::MOVES.when(op.is_vec() || matches!(op, Imov | Fmov)))
            .union(Traits::COMMUTES.when(info.first_two_commute()))
            .union(Traits::SPLITS.when(info.output().lanes() == 0 || reduction(op).is_some()))
            .union(Traits::OPPOSES.when(opposite(op).is_some()))
            .union(Traits::HAS_CODE.when(algebra::has_code(op)))
            .union(Traits::IS_LIBRARY.when(info.is_library()))
            .union(Traits::HAS_CORNER.when(info.has_undefined_corner()));
        index += 1;
    }
    table
};

impl Traits {
    const fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    #[inline(always)]
    pub(crate) fn of(op: AluOp) -> Self {
        TABLE[op as usize]
    }
}
