//! Integer operations that take several instructions.

use nacre_ir::AluOp;
use nacre_spirv::{Capability, Op, PackedVectorFormat};

use super::Request;
use crate::number::{Class, Content, Number, Shape, mask};
use crate::output::{Output, Words};

impl Output<'_> {
    pub(super) fn expand_integer(&mut self, request: &Request) -> Option<Number> {
        use AluOp::*;
        let Request { op, bits, shape, sources: [a, b, c, d] } = *request;
        let top = Number::int(i64::from(bits) - 1);
        let largest = Number::int((mask(bits) >> 1) as i64);
        Some(match op {
            Imin3 => alu!(self, Imin(Imin(a, b), c)),
            Imax3 => alu!(self, Imax(Imax(a, b), c)),
            Imed3 => alu!(self, Imax(Imin(Imax(a, b), c), Imin(a, b))),
            Umin3 => alu!(self, Umin(Umin(a, b), c)),
            Umax3 => alu!(self, Umax(Umax(a, b), c)),
            Umed3 => alu!(self, Umax(Umin(Umax(a, b), c), Umin(a, b))),
            Ihadd => alu!(self, Iadd(Iand(a, b), Ishr(Ixor(a, b), int(1)))),
            Uhadd => alu!(self, Iadd(Iand(a, b), Ushr(Ixor(a, b), int(1)))),
            Irhadd => alu!(self, Isub(Ior(a, b), Ishr(Ixor(a, b), int(1)))),
            Urhadd => alu!(self, Isub(Ior(a, b), Ushr(Ixor(a, b), int(1)))),
            ImulHigh => self.second_member(Op::SMulExtended, Class::Int, a, b),
            UmulHigh => self.second_member(Op::UMulExtended, Class::Uint, a, b),
            UaddCarry => self.second_member(Op::IAddCarry, Class::Uint, a, b),
            UsubBorrow => self.second_member(Op::ISubBorrow, Class::Uint, a, b),
            UaddSat => alu!(self, Iadd(a, Umin(b, Inot(a)))),
            UsubSat => alu!(self, Isub(a, Umin(a, b))),
            IaddSat | IsubSat => {
                let wrapped = self.apply(if op == IaddSat { Iadd } else { Isub }, &[a, b]);
                let other = if op == IaddSat { wrapped } else { a };
                let overflows = alu!(self, Ilt(Iand(Ixor(a, wrapped), Ixor(b, other)), int(0)));
                alu!(self, Bcsel(overflows, Ixor(Ishr(a, top), largest), wrapped))
            }
            Uclz => alu!(self, Isub(top, UfindMsb(a))),
            BitCount | FindLsb | UfindMsb if bits < 32 => {
                let wide = alu!(self, U2u32(a));
                self.apply(op, &[wide])
            }
            Urol => alu!(self, Ior(Ishl(a, Iand(b, top)), Ushr(a, Iand(Ineg(b), top)))),
            Uror => alu!(self, Ior(Ushr(a, Iand(b, top)), Ishl(a, Iand(Ineg(b), top)))),
            ExtractU8 | ExtractI8 | ExtractU16 | ExtractI16 => {
                let width = if matches!(op, ExtractU8 | ExtractI8) { 8 } else { 16 };
                self.extract(a, b, width, matches!(op, ExtractI8 | ExtractI16), shape.class)
            }
            Bfm => alu!(self, Ishl(Inot(Ishl(int(-1), Iand(a, int(31)))), Iand(b, int(31)))),
            Bfi => alu!(self, Ior(Iand(Ishl(b, Iand(FindLsb(a), int(31))), a), Iand(c, Inot(a)))),
            Ubfe => alu!(self, UbitfieldExtract(Ushr(a, Iand(b, int(31))), int(0), Iand(c, int(31)))),
            Ibfe => alu!(self, IbitfieldExtract(Ishr(a, Iand(b, int(31))), int(0), Iand(c, int(31)))),
            UbitfieldExtract => self.bit_field(request, Op::BitFieldUExtract, &[a], [b, c]),
            IbitfieldExtract => self.bit_field(request, Op::BitFieldSExtract, &[a], [b, c]),
            BitfieldInsert => self.bit_field(request, Op::BitFieldInsert, &[a, b], [c, d]),
            B32csel => alu!(self, Bcsel(Ine(a, int(0)), b, c)),
            Ussub4x8 | UmulUnorm4x8 | Usadd4x8 | Umin4x8 | Umax4x8 if shape.lanes > 1 => {
                self.scalarize(request)
            }
            Ussub4x8 | UmulUnorm4x8 | Usadd4x8 | Umin4x8 | Umax4x8 => {
                let [a, b] = [a, b].map(|word| self.fields(word, 8, false));
                let bytes = match op {
                    Ussub4x8 => alu!(self, UsubSat(a, b)),
                    UmulUnorm4x8 => alu!(self, Udiv(Imul(a, b), int(255))),
                    Usadd4x8 => alu!(self, Umin(Iadd(a, b), int(255))),
                    Umin4x8 => alu!(self, Umin(a, b)),
                    _ => alu!(self, Umax(a, b)),
                };
                alu!(self, PackUvec4ToUint(bytes))
            }
            Sdot4x8Iadd | Sdot4x8IaddSat => self.packed_dot(request, 8, [true, true]),
            Udot4x8Uadd | Udot4x8UaddSat => self.packed_dot(request, 8, [false, false]),
            Sudot4x8Iadd | Sudot4x8IaddSat => self.packed_dot(request, 8, [true, false]),
            Sdot2x16Iadd | Sdot2x16IaddSat => self.packed_dot(request, 16, [true, true]),
            Udot2x16Uadd | Udot2x16UaddSat => self.packed_dot(request, 16, [false, false]),
            _ => return None,
        })
    }

    fn second_member(&mut self, op: Op, class: Class, a: Number, b: Number) -> Number {
        let ids = [a, b].map(|source| self.id_as(source, class));
        self.member_of_pair([a.shape.with_class(class); 2], 1, |out, ty| out.op(op, ty, &ids))
    }

    fn extract(&mut self, whole: Number, index: Number, width: i64, signed: bool, class: Class) -> Number {
        let bits = i64::from(whole.shape.bits);
        let start = match index.splat() {
            Some(index) => Number::int((index as i64).wrapping_mul(width) & (bits - 1)),
            None => alu!(self, Iand(Imul(U2u32(index), int(width)), int(bits - 1))),
        };
        match (bits, signed) {
            (32, true) => self.apply_as(AluOp::IbitfieldExtract, &[whole, start, Number::int(width)], class),
            (32, false) => self.apply_as(AluOp::UbitfieldExtract, &[whole, start, Number::int(width)], class),
            (_, true) => alu!(self, Ishr(Ishl(Ushr(whole, start), int(bits - width)), int(bits - width))),
            (_, false) => alu!(self, Iand(Ushr(whole, start), int((1 << width) - 1))),
        }
    }

    /// SPIR-V takes one offset and one count for all lanes.
    fn bit_field(&mut self, request: &Request, op: Op, values: &[Number], place: [Number; 2]) -> Number {
        if request.shape.lanes > 1 && place.iter().any(|number| number.splat().is_none()) {
            return self.scalarize(request);
        }
        let class = Some(self.common_class(values, request.shape.class)).filter(|class| class.is_integer());
        let class = class.unwrap_or(request.shape.class);
        let mut ids: Words = values.iter().map(|value| self.id_as(*value, class)).collect();
        for number in place {
            let scalar = self.lane(number, 0);
            ids.push(self.integer_id(scalar, Class::Uint));
        }
        self.result(op, request.shape.with_class(class), &ids)
    }

    /// The bytes or half-words of a word, each extended to 32 bits.
    pub(super) fn fields(&mut self, word: Number, width: u8, signed: bool) -> Number {
        let count = 32 / width;
        let shifts = self.ramp(count, |lane| 32 - u64::from(width) * (lane + 1));
        let (at_top, down) = (alu!(self, Ishl(word, shifts)), Number::int(32 - i64::from(width)));
        self.apply(if signed { AluOp::Ishr } else { AluOp::Ushr }, &[at_top, down])
    }

    /// A constant vector of words.
    pub(super) fn ramp(&self, count: u8, each: impl Fn(u64) -> u64) -> Number {
        let lanes = std::array::from_fn(|lane| if lane < count.into() { each(lane as u64) } else { 0 });
        Number { shape: Shape::UINT.with_lanes(count), content: Content::Constant(lanes) }
    }

    fn packed_dot(&mut self, request: &Request, width: u8, signed: [bool; 2]) -> Number {
        if request.shape.lanes > 1 {
            return self.scalarize(request);
        }
        let ([a, b, c, _], saturates) = (request.sources, request.op.name().ends_with("_sat"));
        let packed = width == 8 && self.has(Capability::DotProductInput4x8BitPacked);
        let vectors = self.computes(Class::Uint, width)
            && self.has(if width == 8 {
                Capability::DotProductInput4x8Bit
            } else {
                Capability::DotProductInputAll
            });
        let class = |signed| if signed { Class::Int } else { Class::Uint };
        if self.has(Capability::DotProduct) && (packed || vectors) {
            let mut ids = Words::new();
            for (source, signed) in [a, b].into_iter().zip(signed) {
                let lanes = Shape::new(class(signed), width, 32 / width);
                let source =
                    if packed { self.cast(source, Class::Uint) } else { self.reinterpret(source, lanes) };
                ids.push(self.id(source));
            }
            let shape = Shape::new(class(signed[0]), 32, 1);
            ids.extend(saturates.then(|| self.id_as(c, shape.class)));
            ids.extend(packed.then_some(PackedVectorFormat::PackedVectorFormat4x8Bit.0));
            let ops = match signed {
                [true, true] => [Op::SDot, Op::SDotAccSat],
                [true, false] => [Op::SUDot, Op::SUDotAccSat],
                _ => [Op::UDot, Op::UDotAccSat],
            };
            let dot = self.result(ops[usize::from(saturates)], shape, &ids);
            let is_whole = saturates || c.splat() == Some(0);
            return if is_whole { dot } else { self.apply_as(AluOp::Iadd, &[dot, c], request.shape.class) };
        }
        let (a, b) = (self.fields(a, width, signed[0]), self.fields(b, width, signed[1]));
        let products = alu!(self, Imul(a, b));
        let (first, second) = (self.lane(products, 0), self.lane(products, 1));
        if saturates && width == 16 && !signed[0] {
            return alu!(self, UaddSat(UaddSat(first, second), c));
        }
        let sum = self.fold_lanes(AluOp::Iadd, products);
        match (saturates, signed[0]) {
            (false, _) => alu!(self, Iadd(sum, c)),
            (true, false) => alu!(self, UaddSat(sum, c)),
            (true, true) => {
                // The one sum that does not fit is 2^31, which is added as 2^31 - 1 and then 1.
                let excess = alu!(self, B2i32(Ieq(sum, int(1 << 31))));
                alu!(self, IaddSat(IaddSat(Isub(sum, excess), c), excess))
            }
        }
    }

    /// Combines a vector's lanes from the first on.
    pub(super) fn fold_lanes(&mut self, op: AluOp, vector: Number) -> Number {
        (1..vector.shape.lanes).fold(self.lane(vector, 0), |so_far, index| {
            let lane = self.lane(vector, index);
            self.apply(op, &[so_far, lane])
        })
    }
}
