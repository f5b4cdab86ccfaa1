//! Mends invalid SPIR-V that real programs ship, and whose meaning is plain.
//!
//! ```text
//! %c = OpBitwiseAnd %bool %a %b    =>    %c = OpLogicalAnd %bool %a %b
//! ```

use std::borrow::Cow;
use std::collections::BTreeSet;

use nacre::spirv::{Op, Reader};

pub(super) fn repaired(words: &[u32]) -> Cow<'_, [u32]> {
    let mut repaired = Cow::Borrowed(words);
    let mut booleans = BTreeSet::new();
    for instruction in Reader::new(words).into_iter().flatten().map_while(Result::ok) {
        let logical = match (instruction.op(), instruction.operands()) {
            (Op::TypeBool, &[id]) => {
                booleans.insert(id);
                continue;
            }
            (Op::TypeVector, &[id, lane, _]) if booleans.contains(&lane) => {
                booleans.insert(id);
                continue;
            }
            (Op::BitwiseAnd, _) => Op::LogicalAnd,
            (Op::BitwiseOr, _) => Op::LogicalOr,
            (Op::BitwiseXor, _) => Op::LogicalNotEqual,
            (Op::Not, _) => Op::LogicalNot,
            _ => continue,
        };
        if instruction.result_type().is_some_and(|ty| booleans.contains(&ty)) {
            let first = &mut repaired.to_mut()[instruction.offset()];
            *first = *first & 0xffff_0000 | u32::from(logical.0);
        }
    }
    repaired
}
