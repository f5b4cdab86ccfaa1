//! The instructions that make a cooperative matrix.

use nacre_ir::attribute::{FROM, OPERANDS, OPERATION, OVER, ROUNDING, SATURATE, TO};
use nacre_ir::spirv::CooperativeMatrixReduce;
use nacre_ir::{Function, Intrinsic};

use super::{Element, Matrix, Shape, Team, defined, element};
use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::machine::Machine;

impl<'a> Machine<'a> {
    /// The elements of the matrix that an instruction gives.
    pub(super) fn make_matrix(
        &mut self,
        team: &Team<'a, '_>,
        intrinsic: Intrinsic,
        shape: Shape,
    ) -> Result<Vec<Element>> {
        let (instruction, mode, bits) = (team.instruction, team.code.mode, shape.element.bits());
        let indices = 0..shape.count();
        let number =
            |this: &Self, index, operand| defined(this.own_operand(team, team.holder(index)?, operand));
        match intrinsic {
            Intrinsic::MATRIX_SPLAT => return Ok(indices.map(|index| number(self, index, 0)).collect()),
            Intrinsic::MATRIX_LOAD | Intrinsic::MATRIX_FROM_ARRAYS => {
                let load = |index| {
                    let Some((who, pointer)) = self.element_address(team, intrinsic, shape, index)? else {
                        return Ok(None);
                    };
                    let (lane, is_undefined) = self.memory.read(who, pointer, shape.element_size())?;
                    Ok((!is_undefined).then_some(lane))
                };
                return indices.map(load).collect();
            }
            _ => {}
        }
        let first = self.matrix(team, 0)?;
        let places = shape.places();
        let same = shape.places().map(|(row, column)| first.at(row, column));
        match (intrinsic, team.instruction.operation.callee()) {
            (Intrinsic::MATRIX_MAP, Some(function)) => self.map_matrix(team, function, &first),
            (Intrinsic::MATRIX_REDUCE, Some(function)) => self.reduce_matrix(team, function, &first, shape),
            (Intrinsic::MATRIX_BITCAST | Intrinsic::MATRIX_CHANGE_USE, _) => Ok(same.collect()),
            (Intrinsic::MATRIX_TRANSPOSE, _) => {
                Ok(places.map(|(row, column)| first.at(column, row)).collect())
            }
            (Intrinsic::MATRIX_INSERT, _) => {
                let replace = |(index, old)| {
                    if number(self, index, 2)? == (index / team.size) as u64 {
                        number(self, index, 1)
                    } else {
                        old
                    }
                };
                Ok(same.enumerate().map(replace).collect())
            }
            (Intrinsic::MATRIX_UNARY | Intrinsic::MATRIX_BINARY, _) => {
                let (op, last) = (instruction.attribute(OPERATION), team.instruction.operands.len() - 1);
                let inputs = op.info().inputs();
                if inputs.len() != last + 1
                    || !op.info().supports_bits(bits)
                    || inputs.iter().any(|it| it.lanes() > 0)
                {
                    fail!(Unsupported, "{op} on each element of a cooperative matrix");
                }
                let second = self.matrix(team, last)?;
                let each = |(row, column)| {
                    Some(element::apply(
                        op,
                        bits,
                        &[first.at(row, column)?, second.at(row, column)?][..=last],
                        mode,
                    ))
                };
                Ok(places.map(each).collect())
            }
            (Intrinsic::MATRIX_SCALE, _) => {
                let scale = |(index, old): (usize, Element)| {
                    let pair = old.zip(number(self, index, 1));
                    pair.map(|(old, factor)| match shape.element {
                        scalar if scalar.is_float() => element::encode(
                            element::decode(old, scalar) * element::decode(factor, scalar),
                            scalar,
                        ),
                        _ => Ok(old.wrapping_mul(factor) & mask(bits)),
                    })
                    .transpose()
                };
                same.enumerate().map(scale).collect()
            }
            (Intrinsic::MATRIX_CONVERT, _) => {
                let scalars = [FROM, TO].map(|key| instruction.attribute(key));
                let convert = |lane| {
                    element::convert(
                        lane,
                        scalars,
                        instruction.attribute(ROUNDING),
                        instruction.attribute(SATURATE),
                    )
                };
                same.map(|lane| lane.map(convert).transpose()).collect()
            }
            (Intrinsic::MATRIX_MULTIPLY_ADD, _) => {
                let (right, addend) = (self.matrix(team, 1)?, self.matrix(team, 2)?);
                self.spend((shape.count() as u64).saturating_mul(first.shape.columns as u64))?;
                let scalars = [first.shape, right.shape, addend.shape, shape].map(|shape| shape.element);
                let each = |(row, column)| {
                    let pairs =
                        (0..first.shape.columns).map(|at| Some([first.at(row, at)?, right.at(at, column)?]));
                    let terms = pairs.collect::<Option<Vec<_>>>().zip(addend.at(row, column));
                    let options = instruction.attribute(OPERANDS);
                    terms.map(|(pairs, addend)| element::dot(&pairs, addend, scalars, options)).transpose()
                };
                places.map(each).collect()
            }
            _ => fail!(Unsupported, "this operation on cooperative matrices"),
        }
    }

    fn map_matrix(
        &mut self,
        team: &Team<'a, '_>,
        function: Function,
        matrix: &Matrix,
    ) -> Result<Vec<Element>> {
        let each = |(index, (row, column)): (usize, (usize, usize))| {
            let Some(who) = team.holder(index) else { return Ok(None) };
            let mut arguments = vec![Datum::scalar(row as u64), Datum::scalar(column as u64)];
            arguments.extend(team.instruction.operands.iter().map(|&operand| {
                let datum = self.read(team.code, who, operand);
                let is_matrix = self.shape(team.code.body.ty(operand.value)).is_some();
                if is_matrix { self.element_datum(self.element_of(datum, index)) } else { datum }
            }));
            self.call_alone(who, function, &arguments).map(defined)
        };
        matrix.shape.places().enumerate().map(each).collect()
    }

    fn reduce_matrix(
        &mut self,
        team: &Team<'a, '_>,
        function: Function,
        matrix: &Matrix,
        shape: Shape,
    ) -> Result<Vec<Element>> {
        let over = |way: CooperativeMatrixReduce| team.instruction.attribute(OVER).0 & way.0 != 0;
        let span =
            |at: usize, whole: usize, way| match over(CooperativeMatrixReduce::CooperativeMatrixReduce2x2) {
                true => 2 * at..2 * at + 2,
                false if over(way) => 0..whole,
                false => at..at + 1,
            };
        let each = |(index, (row, column)): (usize, (usize, usize))| {
            let Some(who) = team.holder(index) else { return Ok(None) };
            let rows = span(row, matrix.shape.rows, CooperativeMatrixReduce::Column);
            let columns = span(column, matrix.shape.columns, CooperativeMatrixReduce::Row);
            let mut terms = rows.flat_map(|row| columns.clone().map(move |column| matrix.at(row, column)));
            let first = terms.next().flatten();
            terms.try_fold(first, |total, term| {
                let arguments = [total, term].map(|element| self.element_datum(element));
                self.call_alone(who, function, &arguments).map(defined)
            })
        };
        shape.places().enumerate().map(each).collect()
    }
}
