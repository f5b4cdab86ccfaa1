//! ALU instructions: their swizzles, and the forms that span several of them.

use nacre_ir::{AluOp, Flags, Operation, Source, Value};
use nacre_ir_opcodes::float_to_bits;
use nacre_spirv::Op;
use smallvec::SmallVec;

use crate::function::values::{Held, Values};
use crate::number::{Class, Content, Number, common_class};

pub(super) fn alu(values: &mut Values<'_, '_>, value: Value, op: AluOp) -> Held {
    let (operands, lanes) = (values.body.operands(value), values.body.ty(value).lanes());
    match (op.is_vec(), lanes) {
        (true, 5..) => Held::Wide(operands.iter().map(|source| values.number(*source)).collect()),
        (true, _) => Held::Number(vector(values, value)),
        (false, 5..) => {
            let lane = |lane| {
                let scalars: SmallVec<[Source; 4]> =
                    operands.iter().map(|source| source.lane(lane)).collect();
                apply(values, value, op, &scalars)
            };
            Held::Wide((0..lanes).map(lane).collect())
        }
        (false, _) => Held::Number(
            special_form(values, value, op).unwrap_or_else(|| apply(values, value, op, operands)),
        ),
    }
}

/// Writes `value`, or one of its lanes, from these operands.
fn apply(values: &mut Values<'_, '_>, value: Value, op: AluOp, operands: &[Source]) -> Number {
    let (instruction, hint) = (values.body.instruction(value), values.class(value));
    if let count @ 5.. = op.info().inputs()[0].lanes() {
        let lanes = |source: &Source| (0..count).map(|lane| values.number(source.lane(lane))).collect();
        let operands: Vec<Vec<Number>> = operands.iter().map(lanes).collect();
        return values.alu_with(instruction.flags).across_wide_lanes(op, &operands);
    }
    let mut sources: SmallVec<[Number; 4]> = operands.iter().map(|source| values.number(*source)).collect();
    if matches!(op, AluOp::Ishl | AluOp::Ishr | AluOp::Ushr) {
        let (count, last) = (sources[1], u64::from(sources[0].shape.bits) - 1);
        match &mut sources[1].content {
            Content::Constant(lanes) => lanes.iter_mut().for_each(|lane| *lane &= last),
            _ if values.code.module.options.wrap_shifts => {
                sources[1] = values.alu().with_constant(AluOp::Iand, count, last)
            }
            _ => {}
        }
    }
    values.alu_with(instruction.flags).instruction(op, &sources, hint, instruction.relaxation())
}

/// Builds a vector from runs of lanes that come from one value.
fn vector(values: &mut Values<'_, '_>, value: Value) -> Number {
    let instruction = values.body.instruction(value);
    let mut parts = SmallVec::<[Number; 4]>::new();
    for run in instruction.operands.chunk_by(|first, second| first.value == second.value) {
        let lanes: SmallVec<[u8; 4]> = run.iter().map(|source| source.swizzle.get(0)).collect();
        if values.body.ty(run[0].value).lanes() == 1 {
            let scalar = values.number(run[0]);
            parts.extend(run.iter().map(|_| scalar));
        } else {
            parts.push(values.lanes(run[0].value, &lanes));
        }
    }
    let vector = values.code.construct(&parts, common_class(&parts, values.class(value)));
    // A single part is a swizzle, which other instructions share.
    values.code.relax(vector, instruction.relaxation().filter(|_| parts.len() > 1));
    vector
}

fn special_form(values: &mut Values<'_, '_>, value: Value, op: AluOp) -> Option<Number> {
    let (body, instruction) = (values.body, values.body.instruction(value));
    let &[first, second] = instruction.operands else { return None };
    let ty = body.source_type(first);
    if !values.profile.computes(Class::Float, ty.bits()) {
        return None;
    }
    let orders = [(first, second), (second, first)];
    match op {
        AluOp::Fmul if ty.lanes() > 1 => {
            let is_factor = |source: Source| match body.constant(source.value) {
                Some(_) => values.code.module.options.prefers_size && body.constant_splat(source).is_some(),
                None => source.swizzle.mask().count_ones() == 1,
            };
            let (vector, factor) = orders.into_iter().find(|(_, factor)| is_factor(*factor))?;
            let (vector, factor) = (values.number(vector), values.number(factor.lane(0)));
            Some(values.alu_with(instruction.flags).scale(vector, factor, instruction.relaxation()))
        }
        AluOp::Feq if instruction.flags.contains(Flags::KEEP_INFINITY) => {
            let infinity = Some(float_to_bits(f64::INFINITY, ty.bits()));
            let (magnitude, _) = orders.into_iter().find(|(magnitude, bound)| {
                body.operation(magnitude.value) == Operation::Alu(AluOp::Fabs)
                    && body.constant_splat(*bound) == infinity
            })?;
            let tested = values.number(body.operands(magnitude.value)[0].swizzled(magnitude.swizzle));
            Some(values.alu_with(instruction.flags).classify(Op::IsInf, tested))
        }
        _ => None,
    }
}
