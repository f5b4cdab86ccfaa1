//! Conversions, and the operations on bfloat16 and 8-bit floats.

use nacre_ir::{AluOp, Flags};
use nacre_ir_opcodes::{AluType, BaseType, Conversion, Rounding};
use nacre_spirv::{Capability, Decoration, Op};

use super::Request;
use crate::number::{Class, Number, Shape, mask};
use crate::output::{Output, Words};

/// A float format: its significant bits, the exponent that `frexp` gives its least normal number,
/// and its largest finite number.
struct Format(i64, i64, f64);

const HALF: Format = Format(11, -13, 65504.0);
const SINGLE: Format = Format(24, -125, f32::MAX as f64);
const BFLOAT: Format = Format(8, -125, f32::from_bits(0x7f7f_0000) as f64);

fn to_integer(rounding: Rounding) -> AluOp {
    match rounding {
        Rounding::NearestEven => AluOp::FroundEven,
        Rounding::Up => AluOp::Fceil,
        Rounding::Down => AluOp::Ffloor,
        _ => AluOp::Ftrunc,
    }
}

impl Output<'_> {
    pub(super) fn convert(&mut self, request: &Request) -> Option<Number> {
        use BaseType::{Bool, Float, Int, Uint};
        let Request { op, shape, sources: [mut source, ..], .. } = *request;
        let conversion = Conversion::of(op, source.shape.bits)?;
        let (from, to, rounding) =
            (conversion.source().base(), conversion.destination().base(), conversion.rounding());
        let bits = source.shape.bits;
        if from == Bool || to == Bool {
            let truth = match from {
                _ if bits == 1 => source,
                Float => alu!(self, Fne(source, real(0.0))),
                _ => alu!(self, Ine(source, int(0))),
            };
            let one =
                if to == Float { Number::real(1.0) } else { Number::int(if to == Bool { -1 } else { 1 }) };
            let operands = [truth, one.sized(shape.bits), Number::int(0)];
            return Some(if shape.bits == 1 {
                truth
            } else {
                self.apply_as(AluOp::Bcsel, &operands, shape.class)
            });
        }
        let same_kind = (from == Float) == (to == Float);
        if same_kind && bits == shape.bits && !conversion.saturates() {
            return Some(source);
        }
        if self.lacks(from, bits) && bits < 32 {
            source = self.widen(source, from);
        }
        if conversion.saturates() {
            return self.saturate(source, from, to, rounding, shape);
        }
        match (from, to, rounding) {
            (_, _, Rounding::Unspecified) => {}
            (Float, Float, _) if bits < shape.bits => {}
            (Float, Float, _) => {
                source = self.round_to(source, if shape.bits == 16 { HALF } else { SINGLE }, rounding)
            }
            (Float, _, _) => source = self.apply(to_integer(rounding), &[source]),
            _ => return self.round_integer(source, from, rounding, shape),
        }
        let bits = source.shape.bits;
        if same_kind && bits == 64 && self.lacks(from, 64) && from != Float {
            let low = alu!(self, Unpack64_2x32SplitX(source));
            return Some(self.resize(low, Uint, shape));
        }
        if same_kind && shape.bits == 64 && self.lacks(to, 64) && to != Float {
            let low = self.resize(source, from, Shape::UINT.with_lanes(shape.lanes));
            let high = if from == Int { alu!(self, Ishr(low, int(31))) } else { Number::int(0) };
            return Some(alu!(self, Pack64_2x32Split(low, high)));
        }
        if same_kind {
            return Some(self.resize(source, from, shape));
        }
        let lacking = self.lacks(to, shape.bits) && shape.bits < 32;
        let reached = if lacking {
            Shape::new(if to == Float { Class::Float } else { Class::Uint }, 32, shape.lanes)
        } else {
            shape
        };
        let id = if from == Float {
            self.id_as(source, Class::Float)
        } else {
            self.integer_id(source, Class::Uint)
        };
        let result = match (from, to) {
            (Int, _) => self.result(Op::ConvertSToF, reached, &[id]),
            (Uint, _) => self.result(Op::ConvertUToF, reached, &[id]),
            (_, Int) => self.result(Op::ConvertFToS, reached, &[id]),
            _ => self.result(Op::ConvertFToU, reached.with_class(Class::Uint), &[id]),
        };
        Some(if lacking { self.narrow(result, shape) } else { result })
    }

    /// An integer or a float at another size.
    fn resize(&mut self, source: Number, base: BaseType, shape: Shape) -> Number {
        let bits = source.shape.bits;
        if bits == shape.bits {
            return source;
        }
        if self.lacks(base, shape.bits) && shape.bits < 32 && !self.stores(shape.bits) {
            let word = Shape::new(super::class_of(base), 32, shape.lanes);
            let word = self.resize(source, base, word);
            return self.narrow(word, shape);
        }
        if base == BaseType::Float {
            let id = self.id_as(source, Class::Float);
            return self.result(Op::FConvert, shape, &[id]);
        }
        let id = self.integer_id(source, Class::Uint);
        // Either instruction truncates, but only the signed one may give a signed type.
        let is_signed = if bits < shape.bits { base == BaseType::Int } else { shape.class == Class::Int };
        if is_signed {
            self.result(Op::SConvert, shape, &[id])
        } else {
            self.result(Op::UConvert, shape.with_class(Class::Uint), &[id])
        }
    }

    fn saturate(
        &mut self,
        source: Number,
        from: BaseType,
        to: BaseType,
        rounding: Rounding,
        shape: Shape,
    ) -> Option<Number> {
        let bits = source.shape.bits;
        let greatest = |base, bits| mask(bits) >> u8::from(base == BaseType::Int);
        let high = greatest(to, shape.bits);
        let low = if to == BaseType::Int { !high as i64 } else { 0 };
        let plain = Conversion::new(AluType::new(from, bits), AluType::new(to, shape.bits)).select().ok()?;
        if from != BaseType::Float {
            let mut source = source;
            if from == BaseType::Int && (low == 0 || shape.bits < bits) {
                source = alu!(self, Imax(source, int(low)));
            }
            if high < greatest(from, bits) {
                let least = if from == BaseType::Int { AluOp::Imin } else { AluOp::Umin };
                source = self.apply(least, &[source, Number::int(high as i64)]);
            }
            return Some(self.apply_as(plain, &[source], shape.class));
        }
        // The conversion must never see a value out of range, so its operand is selected too.
        let rounded = self.apply(to_integer(rounding), &[source]);
        let (above, least) = (Number::real(high as f64 + 1.0), Number::real(low as f64));
        let (too_high, in_reach) = (alu!(self, Fge(rounded, above)), alu!(self, Flt(least, rounded)));
        let safe = alu!(self, Bcsel(Iand(in_reach, Inot(too_high)), rounded, real(0.0)));
        let converted = self.apply_as(plain, &[safe], shape.class);
        Some(alu!(self, Bcsel(too_high, int(high as i64), Bcsel(Fge(least, rounded), int(low), converted))))
    }

    /// Rounds a float to one that `format` holds exactly, since SPIR-V takes a rounding mode only
    /// on the way to memory.
    fn round_to(
        &mut self,
        number: Number,
        Format(precision, least, largest): Format,
        rounding: Rounding,
    ) -> Number {
        let flags = std::mem::replace(&mut self.flags, Flags::EXACT);
        let quantum = alu!(self, Isub(Imax(FrexpExp(number), int(least)), int(precision)));
        let scaled = alu!(self, Ldexp(number, Ineg(quantum)));
        let whole = self.apply(to_integer(rounding), &[scaled]);
        let mut rounded = alu!(self, Ldexp(whole, quantum));
        for (sign, away) in [(1.0, Rounding::Up), (-1.0, Rounding::Down)] {
            let bound = Number::real(sign * largest);
            let limit = if rounding == away || rounding.is_nearest() {
                Number::real(sign * f64::INFINITY)
            } else {
                bound
            };
            let beyond =
                self.apply(AluOp::Flt, &if sign > 0.0 { [bound, rounded] } else { [rounded, bound] });
            rounded = alu!(self, Bcsel(beyond, limit, rounded));
        }
        let infinite = self.classify(Op::IsInf, number);
        let result = alu!(self, Bcsel(Ior(infinite, Fne(number, number)), number, rounded));
        self.flags = flags;
        result
    }

    /// An integer as a float, rounded while it is an integer so that the conversion is exact.
    fn round_integer(
        &mut self,
        number: Number,
        base: BaseType,
        rounding: Rounding,
        shape: Shape,
    ) -> Option<Number> {
        let number = if number.shape.bits < 32 { self.widen(number, base) } else { number };
        let (precision, convert) = match shape.bits {
            16 => (HALF.0, AluOp::U2f32),
            32 => (SINGLE.0, AluOp::U2f32),
            _ => (53, AluOp::U2f64),
        };
        let is_signed = base == BaseType::Int;
        let negative = if is_signed { alu!(self, Ilt(number, int(0))) } else { Shape::BOOL.constant(0) };
        let magnitude = if is_signed { alu!(self, Iabs(number)) } else { number };
        let dropped = alu!(self, Imax(Isub(UfindMsb(magnitude), int(precision - 1)), int(0)));
        let (kept, one) = (alu!(self, Ushr(magnitude, dropped)), Number::int(1).sized(number.shape.bits));
        let rest = alu!(self, Isub(magnitude, Ishl(kept, dropped)));
        let goes_up = match rounding {
            Rounding::Up => alu!(self, Iand(Ine(rest, int(0)), Inot(negative))),
            Rounding::Down => alu!(self, Iand(Ine(rest, int(0)), negative)),
            Rounding::TowardZero => Shape::BOOL.constant(0),
            _ => alu!(self, Ult(Ishl(one, dropped), Iadd(Iadd(rest, rest), Iand(kept, one)))),
        };
        let kept = alu!(self, Bcsel(goes_up, Iadd(kept, one), kept));
        let significand = self.apply(convert, &[kept]);
        let magnitude = alu!(self, Ldexp(significand, dropped));
        let exact = alu!(self, Bcsel(negative, Fneg(magnitude), magnitude));
        let [from, to] = [exact.shape.bits, shape.bits].map(|bits| AluType::new(BaseType::Float, bits));
        Some(self.apply(Conversion::new(from, to).with_rounding(rounding).select().ok()?, &[exact]))
    }

    /// A float of any format as a 32-bit float.
    fn decode(&mut self, number: Number, class: Class) -> Option<Number> {
        if class == Class::Float {
            return Some(alu!(self, F2f32(number)));
        }
        if self.computes(class, number.shape.bits) {
            let id = self.id_as(number, class);
            return Some(self.result(Op::FConvert, Shape::new(Class::Float, 32, number.shape.lanes), &[id]));
        }
        (class == Class::BFloat).then(|| alu!(self, Ishl(U2u32(number), int(16))))
    }

    pub(super) fn other_formats(&mut self, request: &Request) -> Option<Number> {
        use AluOp::*;
        let Request { op, shape, sources: [a, b, c, _], .. } = *request;
        let (class, rounding) = match op {
            Bf2f => return self.decode(a, Class::BFloat),
            E4m3ToF32 => return self.decode(a, Class::E4m3),
            E5m2ToF32 => return self.decode(a, Class::E5m2),
            Bfdot2 | Bfdot3 | Bfdot4 if self.has(Capability::BFloat16DotProductKHR) => {
                let ids = [a, b].map(|source| self.id_as(source, Class::BFloat));
                return Some(self.result(Op::Dot, shape.with_class(Class::BFloat), &ids));
            }
            Bfdot2 | Bfdot3 | Bfdot4 => {
                let products = alu!(self, Fmul(Bf2f(a), Bf2f(b)));
                let sum = self.fold_lanes(Fadd, products);
                return Some(alu!(self, F2bf(sum)));
            }
            Fdot2F16F32 | Fdot2F16F16 | Fdot2BfF32 | Fdot2BfBf => return self.mixed_dot(request, [a, b, c]),
            Fdot4E4m3F32 | Fdot4E5m2F32 | Fdot4E4m3E5m2F32 if shape.lanes > 1 => {
                return Some(self.scalarize(request));
            }
            Fdot4E4m3F32 | Fdot4E5m2F32 | Fdot4E4m3E5m2F32 => return self.mixed_dot(request, [a, b, c]),
            F2bf => (Class::BFloat, Rounding::Unspecified),
            F2bfRtz => (Class::BFloat, Rounding::TowardZero),
            F2bfRu => (Class::BFloat, Rounding::Up),
            F2bfRd => (Class::BFloat, Rounding::Down),
            F2e4m3 | F2e4m3Sat => (Class::E4m3, Rounding::Unspecified),
            F2e5m2 | F2e5m2Sat => (Class::E5m2, Rounding::Unspecified),
            _ => return None,
        };
        let mut source = if a.shape.bits == 16 { alu!(self, F2f32(a)) } else { a };
        let native = self.computes(class, shape.bits);
        if class == Class::BFloat && (rounding != Rounding::Unspecified || !native) {
            source = self.round_to(
                source,
                BFLOAT,
                if rounding.is_nearest() { Rounding::NearestEven } else { rounding },
            );
        }
        if !native {
            return (class == Class::BFloat).then(|| alu!(self, U2u16(Ushr(F2f32(source), int(16)))));
        }
        let id = self.id_as(source, Class::Float);
        let result = self.result(Op::FConvert, shape.with_class(class), &[id]);
        if matches!(op, F2e4m3Sat | F2e5m2Sat) {
            self.decorate(&[self.last_result], Decoration::SaturatedToLargestFloat8NormalConversionEXT, &[]);
        }
        Some(result)
    }

    fn mixed_dot(&mut self, request: &Request, [a, b, c]: [Number; 3]) -> Option<Number> {
        use {AluOp::*, Capability as C, Class::*};
        let (op, capability, classes) = match request.op {
            Fdot2F16F32 => {
                (Op::FDot2MixAcc32VALVE, C::DotProductFloat16AccFloat32VALVE, [Float, Float, Float])
            }
            Fdot2F16F16 => {
                (Op::FDot2MixAcc16VALVE, C::DotProductFloat16AccFloat16VALVE, [Float, Float, Float])
            }
            Fdot2BfF32 => (Op::FDot2MixAcc32VALVE, C::DotProductBFloat16AccVALVE, [BFloat, BFloat, Float]),
            Fdot2BfBf => (Op::FDot2MixAcc16VALVE, C::DotProductBFloat16AccVALVE, [BFloat, BFloat, BFloat]),
            Fdot4E4m3F32 => (Op::FDot4MixAcc32VALVE, C::DotProductFloat8AccFloat32VALVE, [E4m3, E4m3, Float]),
            Fdot4E5m2F32 => (Op::FDot4MixAcc32VALVE, C::DotProductFloat8AccFloat32VALVE, [E5m2, E5m2, Float]),
            _ => (Op::FDot4MixAcc32VALVE, C::DotProductFloat8AccFloat32VALVE, [E4m3, E5m2, Float]),
        };
        let mut sources = [a, b, c];
        if op == Op::FDot4MixAcc32VALVE {
            (0..2).for_each(|at| sources[at] = self.reinterpret(sources[at], Shape::new(classes[at], 8, 4)));
        }
        if self.has(capability) {
            let ids: Words =
                sources.iter().zip(classes).map(|(source, class)| self.id_as(*source, class)).collect();
            return Some(self.result(op, request.shape.with_class(classes[2]), &ids));
        }
        let [a, b, c] = [0, 1, 2].map(|at| self.decode(sources[at], classes[at]));
        let (a, b, c) = (a?, b?, c?);
        let products = alu!(self, Fmul(a, b));
        let dot = self.fold_lanes(Fadd, products);
        let sum = alu!(self, Fadd(dot, c));
        Some(match request.op {
            Fdot2F16F16 => alu!(self, F2f16(sum)),
            Fdot2BfBf => alu!(self, F2bf(sum)),
            _ => sum,
        })
    }
}
