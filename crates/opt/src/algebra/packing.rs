//! Undoes packing that is unpacked again. These operations mix lanes, so no rule can speak of them.
//!
//! ```text
//! %w = pack_64_2x32 %v
//! %r = unpack_64_2x32 %w     =>     %r is %v
//! ```

use nacre_ir::AluOp::{self, *};
use nacre_ir::{Instruction, Operation, Rewriter, Source};

pub(super) const NAME: &str = "repack";

#[inline]
pub(super) const fn inverse(op: AluOp) -> Option<AluOp> {
    Some(match op {
        Pack32_2x16 => Unpack32_2x16,
        Pack32_4x8 => Unpack32_4x8,
        Pack64_2x32 => Unpack64_2x32,
        Pack64_4x16 => Unpack64_4x16,
        Unpack32_2x16 => Pack32_2x16,
        Unpack32_4x8 => Pack32_4x8,
        Unpack64_2x32 => Pack64_2x32,
        Unpack64_4x16 => Pack64_4x16,
        _ => return None,
    })
}

pub(super) fn simplify(
    rewriter: &mut impl Rewriter,
    op: AluOp,
    instruction: &Instruction<'_>,
) -> Option<Source> {
    let body = rewriter.body();
    let inner = body.whole(instruction.operands[0])?;
    let original =
        (body.operation(inner) == Operation::Alu(inverse(op)?)).then(|| body.operands(inner)[0])?;
    rewriter.fire(NAME).then_some(original)
}
