//! Lowers an instruction once for each value of a symbolic operand that the IR holds as a literal.
//!
//! ```text
//!                                                  switch #LAYOUT {
//! OpCooperativeMatrixStoreKHR %p %m %LAYOUT   =>     case 1  { matrix_store %p, %m [layout=ColumnMajorKHR] }
//!                                                    default { matrix_store %p, %m [layout=RowMajorKHR] }
//!                                                  }
//! ```
//!
//! All invocations take the same arm, and specialization leaves only that one.

use nacre_spirv::{Capability, Instruction, Op};

use crate::context::{Context, Held};
use crate::error::Result;
use crate::families;

const CLUSTER_SIZES: &[u64] = &[1, 2, 4, 8, 16, 32, 64, 128];

impl Context<'_> {
    /// The id of such an operand, and all the values that are valid for it.
    pub(super) fn symbolic_literal(&self, instruction: &Instruction<'_>) -> Option<(u32, &'static [u64])> {
        let has_more_layouts =
            self.index.features.capabilities.contains(Capability::CooperativeMatrixLayoutsARM);
        let reductions = Op::GroupNonUniformIAdd.0..=Op::GroupNonUniformLogicalXor.0;
        let (position, values): (usize, &[u64]) = match instruction.op() {
            Op::CooperativeMatrixLoadKHR if !has_more_layouts => (4, &[0, 1]),
            Op::CooperativeMatrixStoreKHR if !has_more_layouts => (3, &[0, 1]),
            Op::GroupNonUniformRotateKHR => (6, CLUSTER_SIZES),
            op if reductions.contains(&op.0) => (6, CLUSTER_SIZES),
            _ => return None,
        };
        let id = *instruction.words().get(position)?;
        // A value that is assumed for it would also be taken for the scope.
        if reductions.contains(&instruction.op().0) || instruction.op() == Op::GroupNonUniformRotateKHR {
            instruction.words().get(3).filter(|&&scope| scope != id)?;
        }
        self.index.symbolic_integer(id).map(|_| (id, values))
    }

    pub(super) fn for_each_value(
        &mut self,
        instruction: &Instruction<'_>,
        id: u32,
        values: &[u64],
    ) -> Result<()> {
        let (selector, ty) = (self.leaf(id)?.source, self.result_type(instruction));
        let result = instruction
            .result()
            .map(|result| Ok::<_, crate::Error>((result, self.value_type(ty)?)))
            .transpose()?;
        let result = result.map(|(result, ty)| (result, self.builder.add_slot(ty)));
        self.builder.open_switch(selector);
        for (position, &value) in values.iter().enumerate().rev() {
            self.builder.open_case(&[value][..usize::from(position > 0)], position == 0);
            self.frame.assumed = Some((id, value));
            families::lower(self, instruction)?;
            if let Some((result, slot)) = result {
                let source = self.leaf(result)?.source;
                self.builder.write_slot(slot, source);
            }
        }
        self.frame.assumed = None;
        self.builder.close();
        if let Some((result, slot)) = result {
            let source = self.builder.read_slot(slot);
            self.bind(result, ty, Held::Leaf(source));
        }
        Ok(())
    }
}
