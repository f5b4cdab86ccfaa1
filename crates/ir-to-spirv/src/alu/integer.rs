//! Integer instructions whose operands or results differ from their operations'.

use nacre_ir::AluOp;
use nacre_spirv::{Op, PackedVectorFormat};

use super::{Alu, Request};
use crate::number::{Class, Number, Shape, Words};
use crate::selection::{is_count, takes_packed_fields};

impl Alu<'_, '_, '_> {
    pub(super) fn high_part(&mut self, request: &Request, op: Op) -> Number {
        let shape = request.shape.with_class(request.integer_class());
        let ids = [0, 1].map(|index| self.code.id_as(request.sources[index], shape.class));
        self.member_of_pair([shape; 2], 1, |code, ty| code.op(op, ty, &ids))
    }

    /// SPIR-V takes one offset and one count for all lanes.
    pub(super) fn bit_field(&mut self, request: &Request, op: Op) -> Number {
        let operands =
            || request.inputs().enumerate().map(|(at, (_, source))| (is_count(request.op, at), source));
        if request.shape.lanes > 1
            && operands().any(|(is_count, source)| is_count && source.splat().is_none())
        {
            return self.scalarize(request);
        }
        let class = request.integer_class();
        let ids: Words = operands()
            .map(|(is_count, source)| match is_count {
                true => {
                    let scalar = self.code.lane(source, 0);
                    self.code.integer_id(scalar, class)
                }
                false => self.code.id_as(source, class),
            })
            .collect();
        let result = self.code.result(op, request.shape.with_class(class), &ids);
        self.code.relax(result, request.relaxation);
        result
    }

    pub(super) fn extract(&mut self, request: &Request, op: Op, width: u8) -> Number {
        let ([whole, index, ..], width) = (request.sources, u64::from(width));
        let start = match index.splat() {
            Some(index) => Shape::UINT.constant(index * width % 32),
            None => {
                let unwrapped = self.with_constant(AluOp::Imul, index, width);
                self.with_constant(AluOp::Iand, unwrapped, 31)
            }
        };
        let field =
            if op == Op::BitFieldSExtract { AluOp::IbitfieldExtract } else { AluOp::UbitfieldExtract };
        self.apply(field, &[whole, start, Shape::UINT.constant(width)])
    }

    pub(super) fn packed_dot(&mut self, request: &Request, width: u8, signed: [bool; 2]) -> Number {
        let ([a, b, c, _], saturates) = (request.sources, request.op.name().ends_with("_sat"));
        let is_packed = takes_packed_fields(self.code.profile, width);
        let class = |signed| if signed { Class::Int } else { Class::Uint };
        let mut ids = Words::new();
        for (source, signed) in [a, b].into_iter().zip(signed) {
            let source: Number = match is_packed {
                true => self.code.cast(source, class(signed)),
                false => self.reinterpret(source, Shape::new(class(signed), width, 32 / width)),
            };
            ids.push(self.code.id(source));
        }
        let shape = Shape::new(class(signed[0]), 32, 1);
        ids.extend(saturates.then(|| self.code.id_as(c, shape.class)));
        ids.extend(is_packed.then_some(PackedVectorFormat::PackedVectorFormat4x8Bit.0));
        let ops = match signed {
            [true, true] => [Op::SDot, Op::SDotAccSat],
            [true, false] => [Op::SUDot, Op::SUDotAccSat],
            _ => [Op::UDot, Op::UDotAccSat],
        };
        let dot = self.code.result(ops[usize::from(saturates)], shape, &ids);
        let is_whole = saturates || c.splat() == Some(0);
        if is_whole { dot } else { self.apply_as(AluOp::Iadd, &[dot, c], request.shape.class) }
    }
}
