//! Operations at sizes that the source's capabilities cannot compute in, done in 32 bits.

use nacre_ir::AluOp;
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{GlslStd450 as Glsl, Op};
use smallvec::SmallVec;

use super::{Request, class_of};
use crate::number::{Class, Number, Shape, mask};
use crate::output::Output;

impl Output<'_> {
    /// Whether SPIR-V's arithmetic is out of reach for a type. Its booleans are not integers.
    pub(super) fn lacks(&self, base: BaseType, bits: u8) -> bool {
        base != BaseType::Bool && (bits == 1 || !self.computes(class_of(base), bits))
    }

    /// The 32-bit number with the value that `base` gives a narrower one.
    pub(crate) fn widen(&mut self, number: Number, base: BaseType) -> Number {
        let Shape { class, bits, lanes } = number.shape;
        let unused = Number::int(32 - i64::from(bits));
        match base {
            BaseType::Float => self.cast(number, Class::Single).physical(),
            BaseType::Int if bits == 1 => alu!(self, Bcsel(number, int(-1), int(0))),
            _ if bits == 1 => alu!(self, Bcsel(number, int(1), int(0))),
            BaseType::Int if class.is_integer() && number.id().is_some() => {
                self.compute(Op::SConvert, Shape::new(Class::Int, 32, lanes), &[number])
            }
            BaseType::Int => {
                let word = self.cast(number, Class::Word).physical();
                alu!(self, Ishr(Ishl(word, unused), unused))
            }
            _ => self.cast(number, Class::Word).physical(),
        }
    }

    /// A 32-bit number cut or rounded to a narrower shape: in that very type if memory has it, as
    /// it is then likely to be stored.
    pub(super) fn narrow(&mut self, number: Number, shape: Shape) -> Number {
        match (shape.class, self.stores(shape.bits)) {
            (Class::Bool, _) => alu!(self, Ine(Iand(number, int(1)), int(0))),
            (Class::Float, true) => {
                let id = self.id_as(number, Class::Float);
                self.result(Op::FConvert, shape, &[id])
            }
            (Class::Float, false) => self.each_lane(number, |out, lane| {
                let pair = out.construct(&[lane, lane.shape.constant(0)], Class::Float);
                let pair = out.id(pair);
                out.glsl(Glsl::PackHalf2x16, Shape::new(Class::Word, 16, 1), &[pair])
            }),
            (class, true) => {
                let id = self.integer_id(number, Class::Uint);
                self.result(if class == Class::Int { Op::SConvert } else { Op::UConvert }, shape, &[id])
            }
            (_, false) => {
                let word = alu!(self, Iand(number, int(mask(shape.bits) as i64)));
                shape.with_class(Class::Word).holding(self.id(word))
            }
        }
    }

    pub(super) fn emulate(&mut self, request: &Request) -> Option<Number> {
        use AluOp::*;
        let Request { op, bits, shape, sources: [a, b, ..] } = *request;
        let base = request.inputs().find(|(input, _)| input.bits() == 0).map(|(input, _)| input.base());
        match op {
            Imul2x32_64 | Umul2x32_64 if self.lacks(BaseType::Uint, 64) => {
                let high = self.apply(if op == Imul2x32_64 { ImulHigh } else { UmulHigh }, &[a, b]);
                return Some(alu!(self, Pack64_2x32Split(Imul(a, b), high)));
            }
            Imul2x32_64 => return Some(alu!(self, Imul(I2i64(a), I2i64(b)))),
            Umul2x32_64 => return Some(alu!(self, Imul(U2u64(a), U2u64(b)))),
            // Vulkan has these on 32 bits only.
            BitCount | FindLsb | UfindMsb if bits == 64 => return self.in_halves(request),
            B32csel => return None,
            _ if !self.lacks(base?, bits) => return None,
            _ if bits == 64 => return self.in_halves(request),
            _ => {}
        }
        let wide: SmallVec<[Number; 4]> = (request.inputs())
            .map(|(input, source)| if input.bits() == 0 { self.widen(source, input.base()) } else { source })
            .collect();
        let (a, b) = (wide[0], wide[wide.len().min(2) - 1]);
        let (size, last) = (Number::int(bits.into()), Number::int(i64::from(bits) - 1));
        let largest = mask(bits) as i64;
        let result = match op {
            Ishl | Ishr | Ushr => {
                let count = alu!(self, Iand(b, last));
                self.apply(op, &[a, count])
            }
            Urol => alu!(self, Ior(Ishl(a, Iand(b, last)), Ushr(a, Iand(Ineg(b), last)))),
            Uror => alu!(self, Ior(Ushr(a, Iand(b, last)), Ishl(a, Iand(Ineg(b), last)))),
            ImulHigh | UmulHigh => alu!(self, Ushr(Imul(a, b), size)),
            UaddCarry => alu!(self, Ushr(Iadd(a, b), size)),
            UaddSat => alu!(self, Umin(Iadd(a, b), int(largest))),
            IaddSat | IsubSat => {
                let exact = self.apply(if op == IaddSat { Iadd } else { Isub }, &[a, b]);
                alu!(self, Imax(Imin(exact, int(largest >> 1)), int(!(largest >> 1))))
            }
            Uclz => alu!(self, Isub(last, UfindMsb(a))),
            ExtractU8 | ExtractI8 | ExtractU16 | ExtractI16 => {
                let count = i64::from(bits) / if matches!(op, ExtractU8 | ExtractI8) { 8 } else { 16 };
                let index = alu!(self, Iand(b, int(count - 1)));
                self.apply(op, &[a, index])
            }
            _ => self.apply(op, &wide),
        };
        Some(if op.info().output().bits() == 0 { self.narrow(result, shape) } else { result })
    }

    /// What is done to addresses and to the bits of doubles, on the halves of 64-bit integers.
    fn in_halves(&mut self, request: &Request) -> Option<Number> {
        use AluOp::*;
        let Request { op, sources: [a, b, ..], .. } = *request;
        let mut split =
            |whole| [alu!(self, Unpack64_2x32SplitX(whole)), alu!(self, Unpack64_2x32SplitY(whole))];
        let [low, high] = split(a);
        let [other_low, other_high] = if a == b || b.shape.bits != 64 { [low, high] } else { split(b) };
        let [low, high] = match op {
            BitCount => return Some(alu!(self, Iadd(BitCount(low), BitCount(high)))),
            FindLsb => return Some(alu!(self, Umin(FindLsb(low), Ior(FindLsb(high), int(32))))),
            UfindMsb => return Some(alu!(self, Imax(UfindMsb(low), Ior(UfindMsb(high), int(32))))),
            Ieq => return Some(alu!(self, Iand(Ieq(low, other_low), Ieq(high, other_high)))),
            Ine => return Some(alu!(self, Ior(Ine(low, other_low), Ine(high, other_high)))),
            Ilt | Ige | Ult | Uge => {
                let (by_low, by_high) = (if matches!(op, Ilt | Ult) { Ult } else { Uge }, op);
                let by_low = self.apply(by_low, &[low, other_low]);
                let by_high = self.apply(by_high, &[high, other_high]);
                return Some(alu!(self, Bcsel(Ieq(high, other_high), by_low, by_high)));
            }
            Inot => [low, high].map(|half| alu!(self, Inot(half))),
            Iand | Ior | Ixor => [self.apply(op, &[low, other_low]), self.apply(op, &[high, other_high])],
            Iadd => [
                alu!(self, Iadd(low, other_low)),
                alu!(self, Iadd(Iadd(high, other_high), UaddCarry(low, other_low))),
            ],
            Isub => [
                alu!(self, Isub(low, other_low)),
                alu!(self, Isub(Isub(high, other_high), UsubBorrow(low, other_low))),
            ],
            // Any other operation fails on the 64-bit type that it asks for.
            _ => return None,
        };
        Some(alu!(self, Pack64_2x32Split(low, high)))
    }
}
