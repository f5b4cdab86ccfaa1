//! Interpolates an input in place of its copy.
//!
//! ```text
//! %v = load @input
//! store @copy, %v.yx                            %w = interpolate_at_sample @input, %s
//! %r = interpolate_at_sample @copy, %s    =>    %r = vec2 %w.y, %w.x
//! ```

use hashbrown::HashMap;
use nacre_ir::{
    AddressSpace, AluOp, Body, Build, Builder, Edit, Instruction, Intrinsic, Module, Operation, PassContext,
    PassError, Source, Value, rewrite,
};

use crate::memory::chain_variable;

/// The most moves and selects that one lane is followed through.
const MOST_STEPS: u32 = 64;

fn interpolates_copy(body: &Body, instruction: &Instruction<'_>) -> bool {
    use Intrinsic as I;
    matches!(
        instruction.operation,
        Operation::Intrinsic(
            I::INTERPOLATE_AT_CENTROID
                | I::INTERPOLATE_AT_SAMPLE
                | I::INTERPOLATE_AT_OFFSET
                | I::INTERPOLATE_AT_VERTEX
        )
    ) && !is_input(body, instruction.operand(0))
}

pub(super) fn is_of_copy(body: &Body, value: Value) -> bool {
    interpolates_copy(body, &body.instruction(value))
}

fn is_input(body: &Body, pointer: Value) -> bool {
    matches!(body.ty(pointer).pointer(), Some((AddressSpace::Input, _)))
}

/// The same lane, had the input that it comes from been read as `like` reads.
fn reread(
    builder: &mut Builder<'_>,
    lane: Source,
    like: &Instruction<'_>,
    steps: &mut u32,
) -> Option<Source> {
    *steps = steps.checked_sub(1)?;
    let (body, position) = (builder.body(), lane.swizzle.get(0));
    let operands = body.operands(lane.value).to_vec();
    match body.operation(lane.value) {
        Operation::Constant | Operation::Undef => Some(lane),
        Operation::Alu(AluOp::Imov) => reread(builder, operands[0].lane(position), like, steps),
        Operation::Alu(op) if op.is_vec() => reread(builder, operands[usize::from(position)], like, steps),
        Operation::Alu(AluOp::Bcsel) => {
            let then = reread(builder, operands[1].lane(position), like, steps)?;
            let otherwise = reread(builder, operands[2].lane(position), like, steps)?;
            Some(builder.bcsel(operands[0].lane(position), then, otherwise).lane(0))
        }
        Operation::Intrinsic(Intrinsic::LOAD) if is_input(body, operands[0].value) => {
            let (mut all, mut instruction) = (like.operands.to_vec(), *like);
            (all[0], instruction.ty) = (operands[0], body.ty(lane.value));
            Some(builder.emit(instruction.with_operands(&all)).lane(position))
        }
        _ => None,
    }
}

/// The frontend gives each such instruction a variable of its own, which it writes just before.
pub(super) fn find_inputs(module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
    let is_store =
        |instruction: &Instruction<'_>| instruction.operation == Operation::Intrinsic(Intrinsic::STORE);
    if super::find(module, is_of_copy).is_none() {
        return Ok(false);
    }
    let mut stored = HashMap::new();
    Ok(rewrite(
        module,
        |body, instruction| is_store(instruction) || interpolates_copy(body, instruction),
        |builder, instruction| {
            let (pointer, block) = (instruction.operand(0), builder.current_block());
            let Some(variable) = chain_variable(builder.body(), pointer) else { return Edit::Keep };
            if is_store(&instruction) {
                stored.insert(variable, (pointer, block, instruction.operands[1]));
                return Edit::Keep;
            }
            let Some(&(.., copy)) =
                stored.get(&variable).filter(|known| (known.0, known.1) == (pointer, block))
            else {
                return Edit::Keep;
            };
            let lanes = (0..instruction.ty.lanes())
                .map(|lane| reread(builder, copy.lane(lane), &instruction, &mut { MOST_STEPS }));
            lanes.collect::<Option<Vec<Source>>>().map_or(Edit::Keep, |lanes| builder.vector(&lanes).into())
        },
    ))
}
