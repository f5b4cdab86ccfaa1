//! Accesses each 64-bit input and output as two 32-bit components, the low one first.
//!
//! ```text
//! %d: 64 = load_input 0 [location=2]    =>    %w: 32x2 = load_input 0 [location=2]
//!                                             %d = pack_64_2x32_split %w.x, %w.y
//! ```

use nacre_ir::attribute::LOCATION;
use nacre_ir::{Body, Build, Edit, Instruction, Module, PassError, Source, ValueType};

use super::Kind;
use crate::common::try_rewrite;

/// What a lowered access to a location moves, if that has 64 bits and fits in the location.
fn wide_type(body: &Body, access: &Instruction<'_>) -> Option<ValueType> {
    let ty = if Kind::of(access)?.is_store { body.source_type(access.operands[0]) } else { access.ty };
    access.find_attribute(LOCATION).and(Some(ty)).filter(|ty| ty.bits() == 64 && ty.lanes() <= 2)
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    try_rewrite(
        module,
        |_, body, access| wide_type(body, access).is_some(),
        |builder, _, mut access| {
            let Some(ty) = wide_type(builder.body(), &access) else { return Ok(Edit::Keep) };
            if access.ty == ValueType::Void {
                let mut operands = access.operands.to_vec();
                let halves = |lane| {
                    let whole = operands[0].lane(lane);
                    [builder.unpack_64_2x32_split_x(whole), builder.unpack_64_2x32_split_y(whole)]
                };
                let words: Vec<Source> = (0..ty.lanes()).flat_map(halves).collect();
                operands[0] = builder.vector(&words);
                builder.instruction(access.with_operands(&operands));
                return Ok(Edit::Remove);
            }
            access.ty = ValueType::number(32, ty.lanes() * 2);
            let words = builder.instruction(access);
            let whole = |lane| builder.pack_64_2x32_split(words.lane(2 * lane), words.lane(2 * lane + 1));
            let lanes: Vec<Source> = (0..ty.lanes()).map(whole).collect();
            Ok(builder.vector(&lanes).into())
        },
    )
}
