//! Integer and boolean expressions, and subgroup operations.

use nacre::ir::spirv::Scope;
use nacre::ir::{AluOp, Build, Effects, Instruction, Intrinsic, Operation, Source, Value, ValueType};
use nacre::opcodes::BaseType;

use super::Generator;

const COMPARISONS: [AluOp; 6] = [AluOp::Ieq, AluOp::Ine, AluOp::Ilt, AluOp::Ige, AluOp::Ult, AluOp::Uge];

/// The operation whose name is `prefix` and then `number`.
pub(super) fn numbered(prefix: &str, number: u8) -> AluOp {
    AluOp::from_name(&format!("{prefix}{number}")).expect("an operation of the table")
}

impl Generator<'_> {
    pub(super) fn literal(&mut self, ty: ValueType) -> Source {
        let mut lanes: Vec<u64> = (0..ty.lanes()).map(|_| self.choices.integer(ty.bits())).collect();
        if self.choices.chance(40) {
            lanes = vec![lanes[0]; lanes.len()];
        }
        self.builder.constant(ty.bits(), &lanes).into()
    }

    pub(super) fn resize(&mut self, source: Source, bits: u8, signed: bool) -> Source {
        match (self.builder.ty(source).bits(), bits) {
            (from, to) if from == to => source,
            (_, 1) => {
                let (op, bound) = (self.choices.pick(&COMPARISONS), self.choices.below(4) as u64);
                let low =
                    if self.choices.chance(60) { self.with_constant(AluOp::Iand, source, 3) } else { source };
                self.with_constant(op, low, bound)
            }
            (1, _) => self.alu(numbered("b2i", bits), &[source]),
            _ => self.alu(numbered(if signed { "i2i" } else { "u2u" }, bits), &[source]),
        }
    }

    /// Something of type `ty` that is made of `source`.
    pub(super) fn convert(&mut self, mut source: Source, ty: ValueType) -> Source {
        let lanes = self.builder.ty(source).lanes();
        if lanes != ty.lanes() || lanes > 1 && self.choices.chance(35) {
            let chosen: Vec<u8> = (0..ty.lanes()).map(|_| self.choices.below(lanes.into()) as u8).collect();
            source = self.builder.swizzle(source, &chosen);
        }
        let signed = self.choices.chance(50);
        self.resize(source, ty.bits(), signed)
    }

    /// Something that has been computed before, or a slot.
    pub(super) fn known(&mut self, ty: ValueType) -> Source {
        let picky = self.choices.chance(80);
        let suits = |other: ValueType| !picky || other.bits() == ty.bits();
        let slots: Vec<_> = self.slots.iter().filter(|slot| suits(slot.1)).map(|slot| slot.0).collect();
        let values: Vec<Value> =
            self.pool.iter().copied().filter(|&value| suits(self.builder.ty(value))).collect();
        let source = if self.features.alphabet.is_some() && self.choices.chance(65) {
            self.choices.pick(&self.pool[..self.pool.len().min(3)]).into()
        } else if !slots.is_empty() && self.choices.chance(45) {
            self.builder.read_slot(self.choices.pick(&slots))
        } else {
            self.choices.recent(&values).unwrap_or_else(|| self.choices.pick(&self.pool)).into()
        };
        self.convert(source, ty)
    }

    fn operand(&mut self, ty: ValueType) -> Source {
        let source = match self.choices.below(100) {
            _ if self.choices.chance(self.features.constants / if ty.bits() == 1 { 3 } else { 1 }) => {
                return self.literal(ty);
            }
            _ if self.features.alphabet.is_some() && self.choices.chance(80) => return self.known(ty),
            0..3 if self.features.undefined => return self.builder.undef(ty).into(),
            3..10 => self.input_word(),
            10..15 => self.uniform_word(),
            15..30 => self.choices.recent(&self.bounded).expect("the invocation's index").0,
            _ if self.choices.chance(self.features.memory) => self.load(),
            _ => return self.known(ty),
        };
        self.convert(source, ty)
    }

    pub(super) fn expression(&mut self, ty: ValueType, depth: u8) -> Source {
        if depth == 0 || self.choices.chance(12) {
            return self.operand(ty);
        }
        let (depth, features) = (depth - 1, self.features);
        let source = match self.choices.below(100) {
            _ if features.alphabet.is_some() && ty.bits() > 1 && self.choices.chance(60) => {
                self.integer(ty, depth)
            }
            0..10 => self.repeat(ty),
            10..20 => {
                let lanes = if self.choices.chance(60) { 1 } else { ty.lanes() };
                let condition = self.expression(ValueType::number(1, lanes), depth);
                let [then, otherwise] = self.expressions(ty, depth);
                self.alu(AluOp::Bcsel, &[condition, then, otherwise])
            }
            20..35 if ty.lanes() > 1 => {
                let old = self.choices.chance(50).then(|| self.known(ty));
                let lane = |lane| match old.filter(|_| self.choices.chance(60)) {
                    Some(old) => old.lane(lane),
                    None => self.expression(ValueType::number(ty.bits(), 1), depth),
                };
                let lanes: Vec<Source> = (0..ty.lanes()).map(lane).collect();
                self.builder.vector(&lanes)
            }
            35..43 => {
                let other = features.number_type(&mut self.choices);
                let source = self.expression(other, depth);
                self.convert(source, ty)
            }
            43..65 if features.floats => self.through_floats(ty, depth),
            65..80 if features.exotic => self.exotic(ty, depth),
            _ if ty.bits() == 1 => self.boolean(ty, depth),
            _ => self.integer(ty, depth),
        };
        self.remember(source)
    }

    fn expressions<const COUNT: usize>(&mut self, ty: ValueType, depth: u8) -> [Source; COUNT] {
        let mut sources = [(); COUNT].map(|()| self.expression(ty, depth));
        if self.choices.chance(6) {
            sources[COUNT - 1] = sources[0];
        }
        sources
    }

    /// An earlier instruction again, or another comparison of the same operands.
    pub(super) fn repeat(&mut self, ty: ValueType) -> Source {
        let (body, globals) = (self.builder.body(), self.builder.globals());
        let converges = self.may_converge();
        let repeatable = self.pool.iter().copied().filter(|&value| {
            let instruction = body.instruction(value);
            let effects = globals.effects(body, &instruction);
            matches!(instruction.operation, Operation::Alu(_) | Operation::Intrinsic(_))
                && (instruction.ty.bits() == 1) == (ty.bits() == 1)
                && !effects.intersects(Effects::OBSERVABLE)
                && (converges || !effects.contains(Effects::CONVERGENT))
                && !self.unrepeatable.contains(&value)
        });
        let repeatable: Vec<Value> = repeatable.collect();
        let Some(value) = self.choices.recent(&repeatable) else { return self.operand(ty) };
        let Instruction { mut operation, ty: own, flags, operands, attributes, .. } = body.instruction(value);
        let (mut operands, attributes) = (operands.to_vec(), attributes.to_vec());
        if matches!(operation, Operation::Alu(op) if COMPARISONS.contains(&op)) && self.choices.chance(50) {
            operation = Operation::Alu(self.choices.pick(&COMPARISONS));
            operands.rotate_left(self.choices.below(2));
        }
        let copy = Instruction::new(operation, own, &operands).with_attributes(&attributes).with_flags(flags);
        let copy = self.builder.instruction(copy);
        self.convert(copy, ty)
    }

    fn boolean(&mut self, ty: ValueType, depth: u8) -> Source {
        let bits = self.features.number_type(&mut self.choices).bits();
        let compared = ValueType::number(if bits == 1 { 32 } else { bits }, ty.lanes());
        match self.choices.below(10) {
            0..3 => {
                let op = self.choices.pick(&[
                    AluOp::Iand,
                    AluOp::Iand,
                    AluOp::Ior,
                    AluOp::Ior,
                    AluOp::Ixor,
                    AluOp::Ieq,
                    AluOp::Ine,
                ]);
                let operands = self.expressions::<2>(ty, depth);
                self.alu(op, &operands)
            }
            3 => {
                let operand = self.expression(ty, depth);
                self.alu(AluOp::Inot, &[operand])
            }
            4 if self.features.vectors => {
                let lanes = self.choices.pick(&[2, 3, 4]);
                let op = numbered(self.choices.pick(&["ball_iequal", "bany_inequal"]), lanes);
                let operands = self.expressions::<2>(ValueType::number(bits, lanes), depth);
                let verdict = self.alu(op, &operands);
                self.convert(verdict, ty)
            }
            _ => {
                let (op, mut operands) =
                    (self.choices.pick(&COMPARISONS), self.expressions::<2>(compared, depth));
                if self.choices.chance(40) {
                    operands[1] = self.literal(compared);
                }
                self.alu(op, &operands)
            }
        }
    }

    fn integer(&mut self, ty: ValueType, depth: u8) -> Source {
        use AluOp::*;
        let (bits, left) = (ty.bits(), self.expression(ty, depth));
        let unguarded = self.features.exotic && self.choices.chance(30);
        let favorite =
            self.features.alphabet.filter(|_| self.choices.chance(85)).map(|ops| self.choices.pick(&ops));
        let kind = match favorite {
            Some(Ishl | Ushr) => 2,
            Some(_) => 19,
            None => self.choices.below(20),
        };
        match kind {
            0..2 => {
                let op = self.choices.pick(&[Ineg, Inot, Iabs, Isign]);
                self.alu(op, &[left])
            }
            2..6 => {
                let (op, last) =
                    (favorite.unwrap_or(self.choices.pick(&[Ishl, Ishr, Ushr])), u64::from(bits) - 1);
                if self.choices.chance(60) {
                    let any = self.choices.next();
                    let count = self.choices.pick(&[1, 2, 8, 16, 24, 32, last, any]) & last;
                    return self.with_constant(op, left, count);
                }
                let count = self.expression(ValueType::number(32, ty.lanes()), depth);
                let count = if unguarded { count } else { self.with_constant(Iand, count, last) };
                self.alu(op, &[left, count])
            }
            6..8 => {
                let op = self.choices.pick(&[Udiv, Umod, Idiv, Irem, Imod]);
                let divisor =
                    if self.choices.chance(65) { self.literal(ty) } else { self.expression(ty, depth) };
                if unguarded {
                    return self.alu(op, &[left, divisor]);
                }
                if matches!(op, Irem | Imod) && !self.features.negative_remainders {
                    let [left, divisor] = [left, divisor].map(|operand| self.with_constant(Ushr, operand, 1));
                    let divisor = self.with_constant(Ior, divisor, 1);
                    return self.alu(op, &[left, divisor]);
                }
                let harmless = |lane: &u64| *lane != 0 && *lane != u64::MAX >> (64 - bits);
                if self.builder.body().constant(divisor.value).is_some_and(|lanes| lanes.iter().all(harmless))
                {
                    return self.alu(op, &[left, divisor]);
                }
                let cleared = self.with_constant(Iand, divisor, !2);
                let divisor = self.with_constant(Ior, cleared, 1);
                let result = self.alu(op, &[left, divisor]);
                if !matches!(op, Idiv | Udiv) || self.choices.chance(70) {
                    return result;
                }
                // A remainder, the long way.
                let multiple = self.alu(Imul, &[result, divisor]);
                self.alu(Isub, &[left, multiple])
            }
            8 if bits == 32 => {
                let op = self.choices.pick(&[
                    UbitfieldExtract,
                    IbitfieldExtract,
                    BitfieldInsert,
                    BitCount,
                    FindLsb,
                    UfindMsb,
                    IfindMsb,
                    BitfieldReverse,
                ]);
                let mut operands = vec![left];
                operands.extend((op == BitfieldInsert).then(|| self.expression(ty, depth)));
                while operands.len() < op.info().inputs().len() {
                    let any = self.operand(ValueType::WORD);
                    operands.push(self.with_constant(AluOp::Umin, any, 16));
                }
                self.alu(op, &operands)
            }
            _ => {
                let common = [Iadd, Iadd, Iadd, Isub, Isub, Imul, Imul, Iand, Iand, Ior, Ixor];
                let rare = [Imin, Imax, Umin, Umax, Imin, Imax, Umin, Umax, UmulHigh, ImulHigh, UaddCarry];
                let ops = if self.choices.chance(75) { common } else { rare };
                let op = favorite.unwrap_or(self.choices.pick(&ops));
                let right = match self.choices.below(20) {
                    0 => left,
                    1..7 => self.literal(ty),
                    _ => self.expression(ty, depth),
                };
                let operands = if self.choices.chance(25) { [right, left] } else { [left, right] };
                self.alu(op, &operands)
            }
        }
    }

    /// Any operation of the table that has nothing to do with floats or 32-bit booleans.
    fn exotic(&mut self, ty: ValueType, depth: u8) -> Source {
        let bits = if ty.bits() == 1 { 32 } else { ty.bits() };
        let op = loop {
            let op = self.choices.pick(AluOp::ALL);
            let info = op.info();
            let mut sides = info.inputs().iter().copied().chain([info.output()]);
            let is_plain = sides.all(|side| match side.base() {
                BaseType::Float => false,
                BaseType::Bool => side.bits() == 1,
                _ => side.bits() != 1 && side.lanes() <= 4,
            });
            if is_plain
                && info.supports_bits(bits)
                && !op.name().starts_with("bfdot")
                && !op.name().starts_with('f')
            {
                break op;
            }
        };
        let inputs = op.info().inputs().iter();
        let lanes = |lanes: u8| if lanes == 0 { ty.lanes() } else { lanes };
        let operands: Vec<Source> = inputs
            .map(|input| self.expression(ValueType::number(input.bits_or(bits), lanes(input.lanes())), depth))
            .collect();
        let result = self.alu(op, &operands);
        self.convert(result, ty)
    }

    pub(super) fn subgroup_operation(&mut self, depth: u8) -> Source {
        use AluOp::*;
        self.convergent = true;
        let ty = self.features.number_type(&mut self.choices);
        let (value, scope) = (self.expression(ty, depth), Scope::Subgroup.0);
        let ops: &[AluOp] =
            if ty.bits() == 1 { &[Iand, Ior, Ixor] } else { &[Iadd, Iadd, Imul, Ixor, Iand, Umax, Imin] };
        let op = self.choices.pick(ops) as u32;
        let result = match self.choices.below(10) {
            0 | 1 => {
                let cluster = self.choices.pick(&[0, 0, 0, 2]);
                self.builder.intrinsic(Intrinsic::REDUCE, ty, &[value], &[scope, op, cluster])
            }
            2 | 3 => {
                let scan = self.choices.pick(&[Intrinsic::INCLUSIVE_SCAN, Intrinsic::EXCLUSIVE_SCAN]);
                self.builder.intrinsic(scan, ty, &[value], &[scope, op])
            }
            4 => self.builder.intrinsic(Intrinsic::BROADCAST_FIRST, ty, &[value], &[scope]),
            5 => self.builder.intrinsic(Intrinsic::ELECT, ValueType::BOOL, &[], &[scope]),
            6 => {
                let (truth, vote) = (
                    self.convert(value, ValueType::BOOL),
                    self.choices.pick(&[Intrinsic::VOTE_ALL, Intrinsic::VOTE_ANY]),
                );
                self.builder.intrinsic(vote, ValueType::BOOL, &[truth], &[scope])
            }
            7 => self.builder.intrinsic(Intrinsic::VOTE_EQUAL, ValueType::BOOL, &[value], &[scope]),
            // What an inactive invocation gives is undefined.
            8 if self.features.undefined || self.is_uniform() => {
                let other = self.constant(32, 1);
                let shuffle =
                    self.choices.pick(&[Intrinsic::SHUFFLE, Intrinsic::SHUFFLE_XOR, Intrinsic::BROADCAST]);
                let result = self.builder.intrinsic(shuffle, ty, &[value, other], &[scope]);
                self.unrepeatable.push(result);
                result
            }
            _ => {
                let truth = if self.choices.chance(50) {
                    self.constant(1, 1)
                } else {
                    self.convert(value, ValueType::BOOL)
                };
                self.builder.intrinsic(Intrinsic::BALLOT, ValueType::number(32, 4), &[truth], &[scope])
            }
        };
        self.remember(result)
    }
}
