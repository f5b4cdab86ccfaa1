//! Float expressions whose results no legal rewrite can change.
//!
//! Most are exact, on any bits, with a NaN's sign and payload hidden at the end. The others may be
//! rewritten freely, but are made of integers so small that nothing is ever rounded.

use nacre::ir::{AluOp, Build, Flags, Source, ValueType};
use nacre::opcodes::float_to_bits;

use super::Generator;
use super::expression::numbered;

impl Generator<'_> {
    /// An integer or a boolean that is computed with floats.
    pub(super) fn through_floats(&mut self, ty: ValueType, depth: u8) -> Source {
        if self.choices.chance(40) {
            self.builder.set_flags(Flags::NONE);
            let variables = [(); 3].map(|()| {
                let any = self.known(ValueType::number(32, ty.lanes()));
                let small = self.with_constant(AluOp::Iand, any, 7);
                let signed = self.with_constant(AluOp::Isub, small, 3);
                self.alu(AluOp::I2f32, &[signed])
            });
            let (float, _) = self.whole_float(&variables, depth + 2);
            let integer = self.alu(AluOp::F2i32, &[float]);
            self.builder.set_flags(Flags::EXACT);
            // Under other flags, the same instruction could be rewritten differently.
            self.unrepeatable.push(integer.value);
            return self.convert(integer, ty);
        }
        let float_type = ValueType::number(self.float_bits(), ty.lanes());
        let float = self.float(float_type, depth + 1);
        let result = if ty.bits() == 1 {
            let (op, other) = (self.float_comparison(), self.float(float_type, depth));
            self.alu(op, &[float, other])
        } else {
            let is_nan = self.alu(AluOp::Fne, &[float, float]);
            let instead = self.constant(float_type.bits(), 1);
            let number = self.alu(AluOp::Bcsel, &[is_nan, instead, float]);
            if self.choices.chance(75) { number } else { self.float_to_integer(number) }
        };
        self.convert(result, ty)
    }

    fn float_bits(&mut self) -> u8 {
        if self.features.widths { self.choices.pick(&[16, 32, 32, 64]) } else { 32 }
    }

    fn float_comparison(&mut self) -> AluOp {
        use AluOp::*;
        self.choices.pick(&[Flt, Flt, Fge, Fge, Feq, Fne, Fneo, Fequ, Fltu, Fgeu])
    }

    fn float_constant(&mut self, bits: u8, number: f64) -> Source {
        self.constant(bits, float_to_bits(number, bits))
    }

    fn float_to_integer(&mut self, number: Source) -> Source {
        let (bits, signed) = (self.builder.ty(number).bits(), self.choices.chance(50));
        let (least, most) =
            (self.float_constant(bits, if signed { -999.0 } else { 0.0 }), self.float_constant(bits, 999.0));
        let raised = self.alu(AluOp::Fmax, &[number, least]);
        let clamped = self.alu(AluOp::Fmin, &[raised, most]);
        let integer_bits = self.float_bits();
        self.alu(numbered(if signed { "f2i" } else { "f2u" }, integer_bits), &[clamped])
    }

    fn float_operand(&mut self, ty: ValueType) -> Source {
        let bits = ty.bits();
        match self.choices.below(10) {
            0..4 => {
                let special = [0.0, -0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 3.0, 0.1, -2.5, f64::INFINITY, f64::NAN];
                let lanes: Vec<u64> =
                    (0..ty.lanes()).map(|_| float_to_bits(self.choices.pick(&special), bits)).collect();
                self.builder.constant(bits, &lanes).into()
            }
            4..7 => {
                let from = if self.choices.chance(20) { 1 } else { self.float_bits() };
                let integer = self.known(ValueType::number(from, ty.lanes()));
                let prefix = if from == 1 { "b2f" } else { self.choices.pick(&["i2f", "u2f"]) };
                self.alu(numbered(prefix, bits), &[integer])
            }
            _ => self.known(ty),
        }
    }

    fn float(&mut self, ty: ValueType, depth: u8) -> Source {
        use AluOp::*;
        if depth == 0 {
            return self.float_operand(ty);
        }
        let depth = depth - 1 - u8::from(depth > 1 && self.choices.chance(50));
        let op = match self.choices.below(20) {
            0..8 => self.choices.pick(&[Fadd, Fadd, Fsub, Fmul, Fmul, Fdiv, Ffma]),
            8..12 => self.choices.pick(&[Fneg, Fneg, Fabs, Fmin, Fmax, Fsat]),
            12..15 => self
                .choices
                .pick(&[Ffloor, Fceil, Ftrunc, FroundEven, Ffract, Fsign, Fsqrt, Frcp, Flrp, Fmod, Frem]),
            15 => {
                let bits = self.float_bits();
                let other = self.float(ValueType::number(bits, ty.lanes()), depth);
                return if bits == ty.bits() {
                    other
                } else {
                    self.alu(numbered("f2f", ty.bits()), &[other])
                };
            }
            16 if self.features.vectors => {
                let lanes = self.choices.pick(&[2, 3, 4]);
                let operands = [(); 2].map(|()| self.float(ValueType::number(ty.bits(), lanes), depth));
                return self.alu(numbered("fdot", lanes), &operands).splat(0, ty.lanes());
            }
            _ => {
                let (op, mut arms) = (self.float_comparison(), [(); 2].map(|()| self.float(ty, depth)));
                let condition = self.alu(op, &arms);
                arms.rotate_left(self.choices.below(2));
                if self.choices.chance(30) {
                    arms[0] = self.float_operand(ty);
                }
                return self.alu(Bcsel, &[condition, arms[0], arms[1]]);
            }
        };
        let mut operands: Vec<Source> = op.info().inputs().iter().map(|_| self.float(ty, depth)).collect();
        if operands.len() > 1 && self.choices.chance(12) {
            operands[1] = operands[0];
        }
        self.alu(op, &operands)
    }

    /// An expression over integers up to 4, and a bound on its terms however they are regrouped.
    fn whole_float(&mut self, variables: &[Source], depth: u8) -> (Source, u32) {
        use AluOp::*;
        if depth == 0 || self.choices.chance(20) {
            let (variable, number) =
                (self.choices.pick(variables), self.choices.pick(&[0.0, 0.0, 1.0, -1.0, 2.0, 3.0, 4.0]));
            let lanes = self.builder.ty(variable).lanes();
            return (
                if self.choices.chance(35) {
                    self.float_constant(32, number).splat(0, lanes)
                } else {
                    variable
                },
                4,
            );
        }
        let [(a, first), (b, second)] = [(); 2].map(|()| self.whole_float(variables, depth - 1));
        let (c, third) = self.whole_float(variables, 0);
        let (sum, product) = (first + second, (first + 1).saturating_mul(second + 1));
        match self.choices.below(12) {
            0..3 if product < 1 << 16 => (self.alu(Fmul, &[a, b]), product),
            3 if product < 1 << 16 => (self.alu(Ffma, &[a, b, c]), product + third),
            4 if sum < 1 << 12 => (self.alu(Flrp, &[a, b, c]), sum * (third + 1)),
            5 | 6 => {
                let op = self.choices.pick(&[Fneg, Fneg, Fneg, Fabs, Fsat, Ffloor, Fsign]);
                (self.alu(op, &[a]), first)
            }
            7 => {
                let (op, other) = (self.float_comparison(), self.choices.pick(&[b, c]));
                let condition = self.alu(op, &[a, other]);
                let arms = self.choices.pick(&[[a, b], [b, a], [c, b]]);
                (self.alu(Bcsel, &[condition, arms[0], arms[1]]), sum)
            }
            _ => {
                let op = self.choices.pick(&[Fadd, Fadd, Fadd, Fsub, Fsub, Fmin, Fmax]);
                (self.alu(op, &[a, b]), sum)
            }
        }
    }
}
