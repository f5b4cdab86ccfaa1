//! Float instructions whose operands or results differ from their operations'.

use nacre_ir::{AluOp, Flags, Relaxation};
use nacre_ir_opcodes::float_to_bits;
use nacre_spirv::{GlslStd450 as Glsl, Op};

use super::{Alu, Request};
use crate::code::FloatUse;
use crate::number::{Class, Number, Shape, Words};

impl Alu<'_, '_, '_> {
    /// `OpIsNan` or `OpIsInf`.
    pub(crate) fn classify(&mut self, op: Op, number: Number) -> Number {
        let id = self.code.id_as(number, Class::Float);
        let result = self.code.result(op, Shape::BOOL.with_lanes(number.shape.lanes), &[id]);
        self.restrict(result, FloatUse::Reads);
        result
    }

    /// Writes tests for NaN and infinity as such, since a driver may assume that comparisons meet neither.
    pub(super) fn test_for_special(&mut self, request: &Request) -> Option<Number> {
        let [a, b, ..] = request.sources;
        let is_infinity = |number: Number| number.splat() == Some(float_to_bits(f64::INFINITY, request.bits));
        Some(match request.op {
            AluOp::Fne if a == b => self.classify(Op::IsNan, a),
            AluOp::Feq if a == b => {
                let is_nan = self.classify(Op::IsNan, a);
                self.apply(AluOp::Inot, &[is_nan])
            }
            AluOp::Feq if self.flags.contains(Flags::KEEP_INFINITY) && (is_infinity(a) || is_infinity(b)) => {
                let other = if is_infinity(b) { a } else { b };
                let is_infinite = self.classify(Op::IsInf, other);
                let is_positive = self.apply(AluOp::Flt, &[other.shape.constant(0), other]);
                self.apply(AluOp::Iand, &[is_infinite, is_positive])
            }
            _ => return None,
        })
    }

    /// `OpVectorTimesScalar`.
    pub(crate) fn scale(&mut self, vector: Number, factor: Number, relaxation: Option<Relaxation>) -> Number {
        let operands = [vector, factor].map(|number| self.code.cast(number, Class::Float));
        let product = self.code.compute(Op::VectorTimesScalar, operands[0].shape, &operands);
        self.restrict(product, FloatUse::Computes);
        self.code.relax(product, relaxation);
        product
    }

    pub(super) fn saturate(&mut self, request: &Request) -> Number {
        let shape = request.shape;
        let [zero, one] = [0.0, 1.0].map(|bound| shape.constant(float_to_bits(bound, shape.bits)));
        let ids = [request.sources[0], zero, one].map(|number| self.code.id_as(number, Class::Float));
        let clamp = if self.flags.contains(Flags::KEEP_NAN) { Glsl::NClamp } else { Glsl::FClamp };
        let result = self.code.glsl(clamp, shape, &ids);
        self.restrict(result, FloatUse::Computes);
        self.code.relax(result, request.relaxation);
        result
    }

    pub(super) fn frexp(&mut self, request: &Request) -> Number {
        let number = self.code.cast(request.sources[0], Class::Float);
        let (id, shapes) = (self.code.id(number), [number.shape, Shape::INT.with_lanes(number.shape.lanes)]);
        self.member_of_pair(shapes, usize::from(request.op == AluOp::FrexpExp), |code, ty| {
            code.extended("GLSL.std.450", Glsl::FrexpStruct.0, ty, &[id])
        })
    }

    pub(super) fn small_dot(&mut self, request: &Request, op: Op, classes: &[Class]) -> Number {
        let ids: Words = (request.sources.into_iter().zip(classes))
            .map(|(mut source, &class)| {
                // The IR has four 8-bit floats in a word.
                if matches!(class, Class::E4m3 | Class::E5m2) {
                    source = self.reinterpret(source, Shape::new(class, 8, 4));
                }
                self.code.id_as(source, class)
            })
            .collect();
        self.code.result(op, request.shape.with_class(classes[classes.len() - 1]), &ids)
    }
}
