//! Relaxed arithmetic on numbers that fit in 16 bits, so that every device gives the same.

use nacre::ir::{AddressSpace, AluOp, Build, Flags, Relaxation, Scalar, Source, ValueType, VariableData};

use super::Generator;

/// Half floats hold every integer up to this.
const MOST: u32 = 2048;

/// A number, and a bound on its terms however they are regrouped.
type Bounded = (Source, u32);

impl Generator<'_> {
    /// A word that is computed partly in 16 bits.
    pub(super) fn through_relaxed(&mut self, depth: u8) -> Source {
        let way = self.choices.pick(&[Relaxation::Float, Relaxation::Signed, Relaxation::Unsigned]);
        if way == Relaxation::Float && self.choices.chance(30) {
            // Floats from 1 to 2 that are made and used as integers, so only a flag says what they are.
            let arms = [(); 2].map(|()| {
                let any = self.known(ValueType::WORD);
                let fraction = self.with_constant(AluOp::Iand, any, 0x70_0000);
                self.with_constant(AluOp::Ior, fraction, 1f32.to_bits().into())
            });
            let chosen = self.relaxed_move(arms, way);
            self.unrepeatable.push(chosen.value);
            return chosen;
        }
        let flags = self.choices.pick(&[Flags::NONE, Flags::EXACT]);
        self.builder.set_flags(flags);
        let (number, _) = self.relaxed_number(way, depth + 1);
        let word = if way == Relaxation::Float { self.alu(AluOp::F2i32, &[number]) } else { number };
        self.builder.set_flags(Flags::EXACT);
        self.unrepeatable.push(word.value);
        word
    }

    fn relax(&mut self, source: Source, way: Relaxation) -> Source {
        let body = self.builder.body();
        if body.block(source.value).is_some() && self.choices.chance(85) {
            let flags = body.instruction(source.value).with_relaxation(Some(way)).flags;
            self.builder.body_mut().set_flags(source.value, flags);
        }
        source
    }

    fn relaxed(&mut self, op: AluOp, operands: &[Source], way: Relaxation) -> Source {
        let result = self.alu(op, operands);
        self.relax(result, way)
    }

    fn small_constant(&mut self, number: u32, way: Relaxation) -> Source {
        self.constant(32, if way == Relaxation::Float { (number as f32).to_bits() } else { number }.into())
    }

    /// One of two numbers, by way of a select, a phi or a variable.
    fn relaxed_move(&mut self, [then, otherwise]: [Source; 2], way: Relaxation) -> Source {
        let any = self.input_word();
        let condition = self.resize(any, 1, false);
        let chosen = match self.choices.below(4) {
            0 if then != otherwise => {
                self.builder.open_if(condition);
                self.builder.close_with(then, otherwise).into()
            }
            1 => {
                let scalar = match way {
                    Relaxation::Float => Scalar::F32,
                    Relaxation::Signed => Scalar::I32,
                    _ => Scalar::U32,
                };
                let ty = self.builder.globals_mut().types_mut().vector(scalar, 1);
                let variable =
                    self.builder.globals_mut().add_variable(VariableData::new(AddressSpace::Function, ty));
                let pointer = self.builder.variable(variable);
                self.builder.store(pointer, otherwise);
                self.only_if(condition, |this| this.builder.store(pointer, then));
                self.builder.load(pointer).into()
            }
            _ => self.alu(AluOp::Bcsel, &[condition, then, otherwise]),
        };
        self.relax(chosen, way)
    }

    fn relaxed_leaf(&mut self, way: Relaxation) -> Bounded {
        if self.choices.chance(25) {
            let number = self.choices.below(9) as u32;
            return (self.small_constant(number, way), 8);
        }
        let any = self.known(ValueType::WORD);
        let small = self.with_constant(AluOp::Iand, any, 7);
        if way == Relaxation::Unsigned {
            return (small, 8);
        }
        let signed = self.with_constant(AluOp::Isub, small, 5);
        let signed = self.relax(signed, Relaxation::Signed);
        (if way == Relaxation::Float { self.relaxed(AluOp::I2f32, &[signed], way) } else { signed }, 8)
    }

    /// A whole number, which is not negative if it is unsigned.
    fn relaxed_number(&mut self, way: Relaxation, depth: u8) -> Bounded {
        use AluOp::*;
        if depth == 0 {
            return self.relaxed_leaf(way);
        }
        let of = |[float, signed, unsigned]: [AluOp; 3]| match way {
            Relaxation::Float => float,
            Relaxation::Signed => signed,
            _ => unsigned,
        };
        let (left, first) = self.relaxed_number(way, depth - 1);
        let other_depth = self.choices.below(depth.into()) as u8;
        let (right, second) = self.relaxed_number(way, other_depth);
        let (op, operands, bound) = match self.choices.below(12) {
            0 | 1 => (of([Fadd, Iadd, Iadd]), vec![left, right], first + second),
            2 => (of([Fsub, Isub, Ixor]), vec![left, right], 2 * (first + second)),
            3 | 4 => (of([Fmul, Imul, Imul]), vec![left, right], first * second),
            5 => (
                of(self.choices.pick(&[[Fmin, Imin, Umin], [Fmax, Imax, Umax]])),
                vec![left, right],
                first.max(second),
            ),
            6 => (
                of(self.choices.pick(&[[Fneg, Ineg, Imov], [Fabs, Iabs, Imov], [Fsign, Isign, Imov]])),
                vec![left],
                first,
            ),
            7 => {
                let op = of(self.choices.pick(&[[Fmod, Idiv, Udiv], [Frem, Ishr, Umod], [Fmod, Idiv, Ushr]]));
                let by = self.choices.pick(if way == Relaxation::Float { &[2, 4, 8] } else { &[3, 4, 7] });
                (op, vec![left, self.small_constant(by, way)], first)
            }
            8 if way == Relaxation::Float => {
                (self.choices.pick(&[Ffloor, Ftrunc, Fceil, FroundEven, Fsat]), vec![left], first)
            }
            9 => {
                let condition = self.relaxed(of([Flt, Ilt, Ult]), &[left, right], way);
                (Bcsel, vec![condition, right, left], first.max(second))
            }
            _ => return (self.relaxed_move([left, right], way), first.max(second)),
        };
        if bound > MOST { (left, first) } else { (self.relaxed(op, &operands, way), bound) }
    }
}
