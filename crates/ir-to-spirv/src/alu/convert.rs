//! Plain conversions, which also lead into and out of the 32-bit types that hold narrow numbers.

use nacre_ir::AluOp;
use nacre_ir_opcodes::expansion::mask;
use nacre_ir_opcodes::{BaseType, Conversion};
use nacre_spirv::{Decoration, GlslStd450 as Glsl, Op};

use super::{Alu, Request};
use crate::code::FloatUse;
use crate::number::{Class, Number, Shape};

impl Alu<'_, '_, '_> {
    pub(super) fn convert(&mut self, request: &Request, conversion: Conversion) -> Number {
        let Request { shape, sources: [mut source, ..], .. } = *request;
        let (from, to) = (conversion.source().base(), conversion.destination().base());
        let is_same_kind = (from == BaseType::Float) == (to == BaseType::Float);
        if is_same_kind && source.shape.bits == shape.bits {
            return source;
        }
        if self.code.profile.lacks(from, source.shape.bits) {
            source = self.widen(source, from);
        }
        if is_same_kind {
            return self.resize(source, from, shape);
        }
        let is_lacking = self.code.profile.lacks(to, shape.bits);
        let reached = Shape::new(Class::of_base(to), if is_lacking { 32 } else { shape.bits }, shape.lanes);
        let op = match (from, to) {
            (BaseType::Int, _) => Op::ConvertSToF,
            (BaseType::Uint, _) => Op::ConvertUToF,
            (_, BaseType::Int) => Op::ConvertFToS,
            _ => Op::ConvertFToU,
        };
        let id = self.code.id_as(source, Class::of_base(from));
        let result = self.code.result(op, reached, &[id]);
        self.restrict(result, FloatUse::Reads);
        if is_lacking {
            return self.narrow(result, shape);
        }
        self.code.relax(result, request.relaxation);
        result
    }

    /// An integer or a float, which can be computed with, at another size.
    fn resize(&mut self, source: Number, base: BaseType, shape: Shape) -> Number {
        let (bits, profile) = (source.shape.bits, self.code.profile);
        if bits == shape.bits {
            return source;
        }
        if profile.lacks(base, shape.bits) && !profile.stores(shape.bits) {
            let word = self.resize(source, base, Shape { bits: 32, ..shape });
            return self.narrow(word, shape);
        }
        if base == BaseType::Float {
            return self.float_conversion(source, Class::Float, shape);
        }
        // Either instruction truncates, so the result's class can choose between them.
        let class = if bits < shape.bits { Class::of_base(base) } else { shape.class };
        let id = self.code.id_as(source, class);
        self.code.result(
            if class == Class::Int { Op::SConvert } else { Op::UConvert },
            shape.with_class(class),
            &[id],
        )
    }

    /// The `OpFConvert` of a number that is read in `class`.
    pub(super) fn float_conversion(&mut self, source: Number, class: Class, shape: Shape) -> Number {
        let id = self.code.id_as(source, class);
        let result = self.code.result(Op::FConvert, shape, &[id]);
        self.restrict(result, FloatUse::Reads);
        result
    }

    /// A float as a bfloat16 or an 8-bit float.
    pub(super) fn encode(&mut self, request: &Request, class: Class) -> Number {
        let source = request.sources[0];
        let source = if source.shape.bits == 16 { self.apply(AluOp::F2f32, &[source]) } else { source };
        let result = self.float_conversion(source, Class::Float, request.shape.with_class(class));
        if let (AluOp::F2e4m3Sat | AluOp::F2e5m2Sat, Some(id)) = (request.op, result.id()) {
            self.code.module.decorate(&[id], Decoration::SaturatedToLargestFloat8NormalConversionEXT, &[]);
        }
        result
    }

    /// The 32-bit number with the value that `base` gives a narrow one that cannot be computed with.
    fn widen(&mut self, number: Number, base: BaseType) -> Number {
        let Shape { class, bits, lanes } = number.shape;
        let word = Shape::new(Class::of_base(base), 32, lanes);
        match (base, number.id()) {
            (BaseType::Float, Some(_)) if class == Class::Float => self.float_conversion(number, class, word),
            (BaseType::Float, _) => self.code.cast(number, Class::Single).physical(),
            (BaseType::Int, Some(id)) if class.is_integer() => self.code.result(Op::SConvert, word, &[id]),
            (BaseType::Int, _) => {
                let (word, unused) = (self.code.cast(number, Class::Word).physical(), 32 - u64::from(bits));
                let at_top = self.with_constant(AluOp::Ishl, word, unused);
                self.with_constant(AluOp::Ishr, at_top, unused)
            }
            _ => self.code.cast(number, Class::Word).physical(),
        }
    }

    /// A 32-bit number cut or rounded to a narrow shape that cannot be computed with: in that very
    /// type if memory has it, as it is then likely to be stored.
    fn narrow(&mut self, number: Number, shape: Shape) -> Number {
        match (shape.class, self.code.profile.stores(shape.bits)) {
            (Class::Float, true) => self.resize(number, BaseType::Float, shape),
            (_, true) => self.resize(number, BaseType::Uint, shape),
            (Class::Float, false) => self.code.each_lane(number, |code, lane| {
                let pair = code.construct(&[lane, lane.shape.constant(0)], Class::Float);
                let pair = code.id(pair);
                code.glsl(Glsl::PackHalf2x16, Shape::new(Class::Word, 16, 1), &[pair])
            }),
            (_, false) => {
                let word = self.with_constant(AluOp::Iand, number, mask(shape.bits));
                shape.with_class(Class::Word).holding(self.code.id_as(word, Class::Uint))
            }
        }
    }
}
