//! The operations on matrices that make numbers of numbers.

use nacre_ir::attribute::{Attributes, FROM, OPERANDS, OPERATION, OVER, ROUNDING, SATURATE, TO, UNIT};
use nacre_ir::spirv::{
    CooperativeMatrixOperands as Options, CooperativeMatrixReduce as Over, CooperativeMatrixUse,
};
use nacre_ir::{
    AluOp, Build, Function, Instruction, Intrinsic, MatrixUnit, Operation, PassError, Scalar, Source, Target,
    ValueType,
};
use nacre_ir_opcodes::{AluOperand, AluType, BaseType, Conversion, Rounding};

use super::Matrix;
use super::layout::{Dealer, Layout, Place, is_alike};
use crate::common::{resize, unsupported};

/// What makes a 32-bit float of a format in which nothing is computed.
fn decoder(scalar: Scalar) -> Option<AluOp> {
    match scalar {
        Scalar::BFloat16 => Some(AluOp::Bf2f),
        Scalar::Float8E4M3 => Some(AluOp::E4m3ToF32),
        Scalar::Float8E5M2 => Some(AluOp::E5m2ToF32),
        _ => None,
    }
}

/// The operations that convert an element, with one rounding. `rounding` is as in `matrix_convert`.
fn conversion(from: Scalar, to: Scalar, rounding: u32, saturates: bool) -> Option<Vec<AluOp>> {
    let modes =
        [Rounding::Unspecified, Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];
    let (rounding, mut steps) = (*modes.get(rounding as usize)?, Vec::from_iter(decoder(from)));
    let from = if steps.is_empty() { from } else { Scalar::F32 };
    let alu_type = |scalar: Scalar| {
        let integer = if scalar.is_signed() { BaseType::Int } else { BaseType::Uint };
        AluType::new(if scalar.is_float() { BaseType::Float } else { integer }, scalar.bits())
    };
    let plain = |to: Scalar, rounding| {
        Conversion::new(alu_type(from), alu_type(to)).with_rounding(rounding).select().ok()
    };
    let encoder = match (to, rounding, saturates) {
        (Scalar::BFloat16, Rounding::TowardZero, _) => AluOp::F2bfRtz,
        (Scalar::BFloat16, Rounding::Up, _) => AluOp::F2bfRu,
        (Scalar::BFloat16, Rounding::Down, _) => AluOp::F2bfRd,
        (Scalar::BFloat16, ..) => AluOp::F2bf,
        (Scalar::Float8E4M3, ..) => [AluOp::F2e4m3, AluOp::F2e4m3Sat][usize::from(saturates)],
        (Scalar::Float8E5M2, ..) => [AluOp::F2e5m2, AluOp::F2e5m2Sat][usize::from(saturates)],
        _ if from == to => return Some(steps),
        _ => return plain(to, rounding).map(|last| [steps, vec![last]].concat()),
    };
    // The wider float holds the source exactly, other than a 64-bit integer.
    let wide = if from.bits() < 32 || from == Scalar::F32 { Scalar::F32 } else { Scalar::F64 };
    if from != wide {
        steps.push(plain(wide, Rounding::Unspecified)?);
    }
    Some([steps, vec![encoder]].concat())
}

fn stated_conversion(instruction: &Instruction<'_>) -> Option<Vec<AluOp>> {
    conversion(
        instruction.attribute(FROM),
        instruction.attribute(TO),
        instruction.attribute(ROUNDING),
        instruction.attribute(SATURATE),
    )
}

/// Whether [`Dealer::compute`] can do an instruction whose first matrix has such an `element`.
pub(super) fn can_lower(instruction: &Instruction<'_>, element: Scalar) -> bool {
    use Intrinsic as I;
    let (Operation::Intrinsic(intrinsic) | Operation::Callback(intrinsic, _)) = instruction.operation else {
        return false;
    };
    match intrinsic {
        I::MATRIX_UNARY | I::MATRIX_BINARY => {
            let info = instruction.attribute(OPERATION).info();
            let is_plain = |side: &AluOperand| side.bits() == 0 && side.lanes() == 0;
            decoder(element).is_none()
                && info.inputs().len() == instruction.operands.len()
                && info.supports_bits(element.bits())
                && info.inputs().iter().chain([&info.output()]).all(is_plain)
        }
        I::MATRIX_SCALE => decoder(element).is_none(),
        I::MATRIX_CONVERT => stated_conversion(instruction).is_some(),
        I::MATRIX_SPLAT
        | I::MATRIX_EXTRACT
        | I::MATRIX_INSERT
        | I::MATRIX_MULTIPLY_ADD
        | I::MATRIX_BITCAST => true,
        _ => {
            matches!(intrinsic, I::MATRIX_CHANGE_USE | I::MATRIX_TRANSPOSE | I::MATRIX_MAP | I::MATRIX_REDUCE)
        }
    }
}

impl Dealer<'_, '_> {
    fn apply(&mut self, steps: &[AluOp], value: Source) -> Source {
        steps.iter().fold(value, |value, &op| self.builder.alu(op, &[value]))
    }

    fn is_lane(&mut self, index: Source, lane: usize) -> Source {
        let (index, lane) = (resize(self.builder, index, false, 32), self.builder.integer(32, lane as i64));
        self.builder.ieq(index, lane)
    }

    /// The lanes of the result, which has `layout` unless it is one number.
    pub(super) fn compute(
        &mut self,
        target: &Target,
        instruction: &Instruction<'_>,
        layout: Option<&Layout>,
        matrices: &[Option<Matrix<'_>>],
    ) -> Result<Vec<Source>, PassError> {
        use Intrinsic as I;
        let (Operation::Intrinsic(intrinsic) | Operation::Callback(intrinsic, _)) = instruction.operation
        else {
            return unsupported("this instruction on cooperative matrices");
        };
        let (operands, callee) = (instruction.operands, instruction.operation.callee());
        let layout = match (intrinsic, matrices, layout, callee) {
            (I::MATRIX_EXTRACT, [Some(matrix), _], ..) => {
                let choose = |others, (lane, &part)| {
                    let is_this = self.is_lane(operands[1], lane);
                    self.builder.bcsel(is_this, part, others)
                };
                return Ok(vec![matrix.parts.iter().enumerate().skip(1).fold(matrix.parts[0], choose)]);
            }
            (I::MATRIX_TRANSPOSE, [Some(matrix)], Some(layout), _) => {
                return self.rearranged(matrix.layout, &matrix.parts, layout, |(row, column)| (column, row));
            }
            (I::MATRIX_MULTIPLY_ADD, [Some(left), Some(right), Some(addend)], Some(layout), _) => {
                return self.multiply(target, [left, right, addend], layout, instruction.attribute(OPERANDS));
            }
            (I::MATRIX_REDUCE, [Some(matrix)], Some(layout), Some(function)) => {
                return self.reduce(matrix, layout, instruction.attribute(OVER), function);
            }
            (.., Some(layout), _) => layout,
            _ => return unsupported("this instruction on cooperative matrices"),
        };
        // The rest works on the elements that are in the same place.
        let aligned = |matrix: &Option<Matrix<'_>>| {
            matrix.as_ref().map(|it| self.rearranged(it.layout, &it.parts, layout, |place| place)).transpose()
        };
        let aligned = matrices.iter().map(aligned).collect::<Result<Vec<_>, _>>()?;
        let each = |lane: usize| {
            self.budget.spend()?;
            let own: Vec<Source> = aligned
                .iter()
                .zip(operands)
                .map(|(parts, &other)| parts.as_ref().map_or(other, |parts| parts[lane]))
                .collect();
            Ok(match (intrinsic, callee) {
                (I::SELECT, _) if self.builder.ty(own[0]).bits() == 32 => {
                    self.builder.b32csel(own[0], own[1], own[2])
                }
                (I::SELECT, _) => self.builder.bcsel(own[0], own[1], own[2]),
                (I::MATRIX_INSERT, _) => {
                    let is_this = self.is_lane(own[2], lane);
                    self.builder.bcsel(is_this, own[1], own[0])
                }
                (I::MATRIX_UNARY | I::MATRIX_BINARY, _) => {
                    self.builder.alu(instruction.attribute(OPERATION), &own)
                }
                (I::MATRIX_SCALE, _) => {
                    self.builder.alu(if layout.element.is_float() { AluOp::Fmul } else { AluOp::Imul }, &own)
                }
                (I::MATRIX_CONVERT, _) => {
                    self.apply(&stated_conversion(instruction).unwrap_or_default(), own[0])
                }
                (_, Some(function)) => {
                    let places = || layout.lane(lane).iter().map(|place| place.unwrap_or_default());
                    let place = [self.number(places().map(|it| it.0)), self.number(places().map(|it| it.1))];
                    self.call_if_held(layout, lane, function, &[&place[..], &own].concat())
                }
                _ if self.builder.ty(own[0]) != layout.part_type() => {
                    return unsupported("a cast between matrices whose elements differ in size");
                }
                _ => own[0],
            })
        };
        (0..layout.lanes).map(each).collect()
    }

    /// Calls `function` in the invocations that have an element in `lane`.
    fn call_if_held(
        &mut self,
        layout: &Layout,
        lane: usize,
        function: Function,
        arguments: &[Source],
    ) -> Source {
        if layout.lane(lane).iter().all(Option::is_some) {
            return self.builder.call(function, layout.part_type(), arguments).into();
        }
        let is_held = self.truth(layout.lane(lane).iter().map(Option::is_some));
        self.builder.open_if(is_held);
        let (result, zero) = (
            self.builder.call(function, layout.part_type(), arguments),
            self.builder.zero(layout.part_type()),
        );
        self.builder.close_with(result, zero).into()
    }

    fn reduce(
        &mut self,
        matrix: &Matrix<'_>,
        layout: &Layout,
        over: Over,
        function: Function,
    ) -> Result<Vec<Source>, PassError> {
        let has = |way: Over| over.0 & way.0 != 0;
        // How many elements are combined along an axis, and how far apart two results' first ones are.
        let span = |way, whole| {
            if has(Over::CooperativeMatrixReduce2x2) {
                (2, 2)
            } else if has(way) {
                (whole, 0)
            } else {
                (1, 1)
            }
        };
        let (rows, columns) =
            (span(Over::Column, matrix.layout.rows), span(Over::Row, matrix.layout.columns));
        let each = |lane: usize| {
            let mut total = None;
            for at in 0..rows.0 * columns.0 {
                let source = |(row, column): Place| {
                    (row * rows.1 + at / columns.0, column * columns.1 + at % columns.0)
                };
                let term = self.fetch(
                    matrix.layout,
                    &matrix.parts,
                    layout.lane(lane).iter().map(|place| place.map(source)),
                )?;
                total = Some(
                    total.map_or(term, |total| self.call_if_held(layout, lane, function, &[total, term])),
                );
            }
            Ok(total.expect("a matrix has an element"))
        };
        (0..layout.lanes).map(each).collect()
    }

    fn multiply(
        &mut self,
        target: &Target,
        matrices: [&Matrix<'_>; 3],
        layout: &Layout,
        options: Options,
    ) -> Result<Vec<Source>, PassError> {
        let sizes = [layout.rows, layout.columns, matrices[0].layout.columns];
        let scalars =
            [matrices[0].layout, matrices[1].layout, matrices[2].layout, layout].map(|it| it.element);
        let fits = |unit: &MatrixUnit| {
            unit.sizes() == sizes
                && Some(unit.subgroup_size()) == target.subgroup_size
                && unit.scalars().into_iter().zip(scalars).all(|(taken, given)| is_alike(taken, given))
        };
        let Some(index) = target.matrix_units.iter().position(fits) else {
            return self.multiply_by_hand(matrices, layout, options);
        };
        let in_unit = |which: usize| {
            Layout::in_unit(&target.matrix_units[index], CooperativeMatrixUse(which as u32), scalars[which])
                .expect("one of three uses")
        };
        let mut vectors = Vec::new();
        for (which, matrix) in matrices.into_iter().enumerate() {
            let lanes = self.rearranged(matrix.layout, &matrix.parts, &in_unit(which), |place| place)?;
            vectors.push(self.builder.vector(&lanes));
        }
        let (sum, attributes) = (
            in_unit(2),
            Attributes::new(Intrinsic::UNIT_MULTIPLY_ADD).with(UNIT, index as u32).with(OPERANDS, options),
        );
        let ty = ValueType::number(layout.element.bits(), sum.lanes as u8);
        let result = self.builder.intrinsic(Intrinsic::UNIT_MULTIPLY_ADD, ty, &vectors, &attributes);
        self.rearranged(
            &sum,
            &(0..ty.lanes()).map(|lane| result.lane(lane)).collect::<Vec<_>>(),
            layout,
            |place| place,
        )
    }

    /// Floats are summed in 32 bits at least. Integers wrap in the result's size, as SPIR-V says, but
    /// for the last addition if that saturates.
    fn multiply_by_hand(
        &mut self,
        matrices: [&Matrix<'_>; 3],
        layout: &Layout,
        options: Options,
    ) -> Result<Vec<Source>, PassError> {
        let has = |option: Options| options.0 & option.0 != 0;
        let (is_float, bits) = (layout.element.is_float(), layout.element.bits());
        if matrices.iter().any(|it| it.layout.element.is_float() != is_float) {
            return unsupported("a product of matrices of both floats and integers");
        }
        let wide = if bits == 64 { Scalar::F64 } else { Scalar::F32 };
        let convert = |from, to| conversion(from, to, 0, false).expect("floats convert to each other");
        let signs = [
            Options::MatrixASignedComponentsKHR,
            Options::MatrixBSignedComponentsKHR,
            Options::MatrixCSignedComponentsKHR,
        ];
        let [left, right, addend] = [0, 1, 2].map(|which| {
            let widen = |&part: &Source| match is_float {
                true => self.apply(&convert(matrices[which].layout.element, wide), part),
                false => resize(self.builder, part, has(signs[which]), bits),
            };
            Matrix {
                layout: matrices[which].layout,
                parts: matrices[which].parts.iter().map(widen).collect(),
            }
        });
        let addend = self.rearranged(addend.layout, &addend.parts, layout, |place| place)?;
        let each = |(lane, addend): (usize, Source)| {
            let mut sum = if is_float { addend } else { self.builder.integer(bits, 0).into() };
            for at in 0..left.layout.columns {
                let wanted = |source: fn(Place, u32) -> Place| {
                    layout.lane(lane).iter().map(move |place| place.map(|place| source(place, at)))
                };
                let first = self.fetch(left.layout, &left.parts, wanted(|(row, _), at| (row, at)))?;
                let second =
                    self.fetch(right.layout, &right.parts, wanted(|(_, column), at| (at, column)))?;
                sum = if is_float {
                    self.builder.ffma(first, second, sum)
                } else {
                    let product = self.builder.imul(first, second);
                    self.builder.iadd(sum, product)
                };
            }
            Ok(
                match (
                    is_float,
                    has(Options::SaturatingAccumulationKHR),
                    has(Options::MatrixResultSignedComponentsKHR),
                ) {
                    (true, ..) => self.apply(&convert(wide, layout.element), sum),
                    (_, false, _) => self.builder.iadd(sum, addend),
                    (_, true, true) => self.builder.iadd_sat(sum, addend),
                    (_, true, false) => self.builder.uadd_sat(sum, addend),
                },
            )
        };
        addend.into_iter().enumerate().map(each).collect()
    }
}
