//! What operations cost the machine.

use std::sync::Arc;

use nacre_ir_opcodes::AluOp::{self, *};
use nacre_ir_opcodes::BaseType;

use super::operations::OPERATIONS;
use super::{SIZES, Target, size_index};
use crate::Intrinsic;

pub(super) type Costs = [[u16; SIZES.len()]; OPERATIONS];

/// A desktop GPU does most things in one step, and multiplications of integers and the basic
/// functions at a quarter of that rate. Division is a routine, and 64 bits take two registers.
const fn usual_cost(op: AluOp, bits: u8) -> u16 {
    let info = op.info();
    let (narrow, wide) = match op {
        _ if op.is_vec() => (0, 0),
        Imov | Fmov => (0, 0),
        _ if info.is_library() => (32, 128),
        Udiv | Umod | Idiv | Irem | Imod => (24, 128),
        Imul | UmulHigh | ImulHigh => (if bits < 32 { 1 } else { 4 }, 16),
        Frcp | Fsqrt | Frsq | Fexp2 | Flog2 | Fsin | Fcos => (4, 32),
        Fdiv => (5, 32),
        Fpow | Fmod | Frem => (8, 64),
        Flrp => (2, 8),
        _ if matches!(info.inputs()[0].base(), BaseType::Float) => (1, 4),
        _ => (1, 2),
    };
    if bits == 64 { wide } else { narrow }
}

static USUAL: Costs = {
    let (mut costs, mut index) = ([[0; SIZES.len()]; OPERATIONS], 0);
    while index < OPERATIONS * SIZES.len() {
        let (op, size) = (index / SIZES.len(), index % SIZES.len());
        costs[op][size] = usual_cost(AluOp::ALL[op], SIZES[size]);
        index += 1;
    }
    costs
};

fn usual_intrinsic_cost(intrinsic: Intrinsic) -> u16 {
    match intrinsic {
        // The loop over an acceleration structure is laid out in full at each of these.
        Intrinsic::QUERY_PROCEED => 512,
        Intrinsic::TRACE_RAY | Intrinsic::EXECUTE_CALLABLE => 128,
        Intrinsic::QUERY_INITIALIZE => 32,
        _ => 1,
    }
}

impl Target {
    /// What one lane of `op` costs where its unsized operands have `bits` bits, or 32 if it has none.
    /// An addition of 32 bits costs 1.
    ///
    /// The optimizer weighs unrolling, flattening and moving code by these.
    #[inline]
    pub fn cost(&self, op: AluOp, bits: u8) -> u32 {
        self.costs.as_deref().unwrap_or(&USUAL)[op as usize][size_index(bits)].into()
    }

    /// Asks `cost` about each operation at each size. The last argument is the answer so far. No
    /// cost is taken to be over 65,535.
    ///
    /// ```
    /// use nacre_ir::{AluOp, Target};
    ///
    /// let mut target = Target::scalar();
    /// target.set_costs(|op, bits, had| if op == AluOp::Imul && bits == 32 { 1 } else { had });
    /// assert_eq!((target.cost(AluOp::Imul, 32), target.cost(AluOp::Udiv, 32)), (1, 24));
    /// ```
    pub fn set_costs(&mut self, mut cost: impl FnMut(AluOp, u8, u32) -> u32) {
        let row = |op: AluOp| SIZES.map(|bits| clamp(cost(op, bits, self.cost(op, bits))));
        let rows: Vec<_> = AluOp::ALL.iter().copied().map(row).collect();
        self.costs = Some(Arc::new(std::array::from_fn(|op| rows[op])));
    }

    /// What the code for an intrinsic costs, in the units of [`cost`](Self::cost). Time that the
    /// machine spends waiting, as for memory, does not count.
    #[inline]
    pub fn intrinsic_cost(&self, intrinsic: Intrinsic) -> u32 {
        let said = self.intrinsic_costs.iter().find(|said| said.0 == intrinsic);
        said.map_or_else(|| usual_intrinsic_cost(intrinsic), |said| said.1).into()
    }

    /// Says what an intrinsic costs.
    pub fn set_intrinsic_cost(&mut self, intrinsic: Intrinsic, cost: u32) {
        self.intrinsic_costs.retain(|said| said.0 != intrinsic);
        self.intrinsic_costs.push((intrinsic, clamp(cost)));
    }
}

fn clamp(cost: u32) -> u16 {
    cost.try_into().unwrap_or(u16::MAX)
}
