//! ALU instructions: their swizzles, and the forms that span several of them.

use nacre_ir::{AluOp, Flags, Operation, Source, Value};
use nacre_ir_opcodes::float_to_bits;
use nacre_spirv::Op;
use smallvec::SmallVec;

use super::Emitter;
use super::value::Held;
use crate::number::{Class, Content, Number};

impl Emitter<'_, '_> {
    pub(super) fn alu(&mut self, value: Value, op: AluOp) -> Held {
        let (operands, lanes) = (self.body.operands(value), self.body.ty(value).lanes());
        let hint = self.classes[value.index()];
        if op.is_vec() && lanes > 4 {
            return Held::Wide(operands.iter().map(|source| self.number(*source)).collect());
        }
        if op.is_vec() {
            return Held::Number(self.vector(operands, hint));
        }
        if lanes > 4 {
            let lane = |lane| {
                let scalars: SmallVec<[Source; 4]> =
                    operands.iter().map(|source| source.lane(lane)).collect();
                self.apply(op, &scalars, hint)
            };
            return Held::Wide((0..lanes).map(lane).collect());
        }
        Held::Number(self.special_form(op, operands).unwrap_or_else(|| self.apply(op, operands, hint)))
    }

    fn apply(&mut self, op: AluOp, operands: &[Source], hint: Class) -> Number {
        if matches!(op, AluOp::Fdot8 | AluOp::Fdot16) {
            let products: Vec<Number> = (0..operands[0].swizzle.count())
                .map(|lane| self.apply(AluOp::Fmul, &[operands[0].lane(lane), operands[1].lane(lane)], hint))
                .collect();
            return products[1..]
                .iter()
                .fold(products[0], |sum, product| self.out.apply(AluOp::Fadd, &[sum, *product]));
        }
        let mut sources: SmallVec<[Number; 4]> = operands.iter().map(|source| self.number(*source)).collect();
        if matches!(op, AluOp::Ishl | AluOp::Ishr | AluOp::Ushr) {
            let (count, last) = (sources[1], u64::from(sources[0].shape.bits) - 1);
            let out = &mut *self.out;
            match &mut sources[1].content {
                Content::Constant(lanes) => lanes.iter_mut().for_each(|lane| *lane &= last),
                _ if out.options.wrap_shifts => sources[1] = alu!(out, Iand(count, int(last as i64))),
                _ => {}
            }
        }
        self.out.apply_as(op, &sources, hint)
    }

    /// Builds a vector from runs of lanes that come from one value.
    fn vector(&mut self, scalars: &[Source], hint: Class) -> Number {
        let mut parts = SmallVec::<[Number; 4]>::new();
        for run in scalars.chunk_by(|first, second| first.value == second.value) {
            let lanes: SmallVec<[u8; 4]> = run.iter().map(|source| source.swizzle.get(0)).collect();
            if self.body.ty(run[0].value).lanes() == 1 {
                let scalar = self.number(run[0]);
                parts.extend(run.iter().map(|_| scalar));
            } else {
                parts.push(self.lanes(run[0].value, &lanes));
            }
        }
        self.out.construct(&parts, self.out.common_class(&parts, hint))
    }

    fn special_form(&mut self, op: AluOp, operands: &[Source]) -> Option<Number> {
        let (body, &[first, second]) = (self.body, operands) else { return None };
        let ty = body.source_type(first);
        if !self.out.computes(Class::Float, ty.bits()) {
            return None;
        }
        let orders = [(first, second), (second, first)];
        match op {
            AluOp::Fmul if ty.lanes() > 1 => {
                let is_factor = |source: Source| {
                    source.swizzle.mask().count_ones() == 1 && body.constant(source.value).is_none()
                };
                let (vector, factor) = orders.into_iter().find(|(_, factor)| is_factor(*factor))?;
                let (vector, factor) = (self.number(vector), self.number(factor.lane(0)));
                let operands = [vector, factor].map(|number| self.out.cast(number, Class::Float));
                let product = self.out.compute(Op::VectorTimesScalar, operands[0].shape, &operands);
                self.out.restrict(self.out.last_result, true);
                Some(product)
            }
            AluOp::Feq if self.out.flags.contains(Flags::KEEP_INFINITY) => {
                let infinity = Some(float_to_bits(f64::INFINITY, ty.bits()));
                let (magnitude, _) = orders.into_iter().find(|(magnitude, bound)| {
                    body.operation(magnitude.value) == Operation::Alu(AluOp::Fabs)
                        && body.constant_splat(*bound) == infinity
                })?;
                let tested = self.number(body.operands(magnitude.value)[0].swizzled(magnitude.swizzle));
                Some(self.out.classify(Op::IsInf, tested))
            }
            _ => None,
        }
    }
}
