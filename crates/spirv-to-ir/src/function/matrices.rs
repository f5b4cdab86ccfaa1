//! Products of vectors and matrices. A matrix is a composite of columns.

use nacre_ir::{AluOp, Build, Flags, Scalar, Source};
use nacre_spirv::Op;
use smallvec::SmallVec;

use super::composites::Scalars;
use crate::context::{Context, mismatch};
use crate::error::Result;
use crate::ty::{Sort, Ty};

type Columns = SmallVec<[Source; 4]>;

/// The type of so many of the floats of a number or a matrix.
fn floats(ty: Ty, lanes: usize) -> Ty {
    Ty { sort: Sort::Float, lanes: lanes as u8, ..ty }
}

impl Context<'_> {
    /// The dot product of two floats or vectors of one type.
    pub(crate) fn dot(&mut self, left: Source, right: Source) -> Source {
        let op = match self.builder.ty(left).lanes() {
            2 => AluOp::Fdot2,
            3 => AluOp::Fdot3,
            4 => AluOp::Fdot4,
            8 => AluOp::Fdot8,
            16 => AluOp::Fdot16,
            lanes => {
                return self.combine(&(0..lanes).map(|lane| left.lane(lane)).collect::<Scalars>(), right);
            }
        };
        self.builder.alu(op, &[left, right])
    }

    /// The sum of each column times its lane of `weights`.
    fn combine(&mut self, columns: &[Source], weights: Source) -> Source {
        let last = columns.len() - 1;
        let mut sum = self.builder.fmul(columns[last], weights.lane(last as u8));
        for (position, &column) in columns[..last].iter().enumerate().rev() {
            let weight = weights.lane(position as u8);
            sum = if self.builder.flags().contains(Flags::NO_CONTRACTION) {
                let product = self.builder.fmul(column, weight);
                self.builder.fadd(product, sum)
            } else {
                self.builder.ffma(column, weight, sum)
            };
        }
        sum
    }

    /// The columns of a matrix whose scalars are those of `like`, and the number of its rows.
    fn matrix(&mut self, id: u32, like: Ty) -> Result<(Columns, usize)> {
        let (columns, ty) = self.parts(id)?;
        if ty.sort != Sort::Matrix || ty.scalar != like.scalar || Scalar::float(ty.bits) != Some(ty.scalar) {
            return Err(mismatch(id, ty, &format_args!("a matrix of {}", like.scalar)));
        }
        Ok((columns, ty.lanes.into()))
    }

    /// The products that give a scalar or a vector.
    pub(super) fn vector_product(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        if op == Op::Dot && ty.scalar == Scalar::BFloat16 {
            let left = self.number(words[3])?;
            let reductions = [AluOp::Bfdot2, AluOp::Bfdot3, AluOp::Bfdot4];
            let reduction = reductions
                .get(usize::from(left.ty.lanes).wrapping_sub(2))
                .filter(|_| left.ty.scalar == ty.scalar);
            let reduction =
                *reduction.ok_or_else(|| mismatch(words[3], left.ty, &"a short vector of bf16"))?;
            let right = self.like(words[4], left.ty)?;
            return Ok(self.builder.alu(reduction, &[left.source, right]));
        }
        ensure!(ty.sort == Sort::Float, "this product cannot have the type {ty}");
        Ok(match op {
            Op::VectorTimesScalar => {
                let (vector, scalar) = (self.like(words[3], ty)?, self.like(words[4], floats(ty, 1))?);
                self.builder.fmul(vector, scalar)
            }
            Op::Dot => {
                let left = self.float(words[3])?;
                let right = self.like(words[4], left.ty)?;
                self.dot(left.source, right)
            }
            Op::MatrixTimesVector => {
                let (columns, _) = self.matrix(words[3], ty)?;
                let vector = self.like(words[4], floats(ty, columns.len()))?;
                self.combine(&columns, vector)
            }
            _ => {
                let (columns, rows) = self.matrix(words[4], ty)?;
                let vector = self.like(words[3], floats(ty, rows))?;
                let products: Scalars = columns.iter().map(|&column| self.dot(vector, column)).collect();
                self.builder.vector(&products)
            }
        })
    }

    /// The columns that a product, or `OpTranspose`, gives.
    pub(super) fn matrix_product(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Columns> {
        ensure!(ty.sort == Sort::Matrix, "the result must be a matrix, not {ty}");
        if op == Op::OuterProduct {
            let (left, right) = (self.like(words[3], floats(ty, ty.lanes.into()))?, self.float(words[4])?);
            ensure!(right.ty.scalar == ty.scalar, "the vectors have different component types");
            return Ok((0..right.ty.lanes)
                .map(|lane| self.builder.fmul(left, right.source.lane(lane)))
                .collect());
        }
        let (left, rows) = self.matrix(words[3], ty)?;
        Ok(match op {
            Op::MatrixTimesScalar => {
                let scalar = self.like(words[4], floats(ty, 1))?;
                left.iter().map(|&column| self.builder.fmul(column, scalar)).collect()
            }
            Op::MatrixTimesMatrix => {
                let (right, inner) = self.matrix(words[4], ty)?;
                ensure!(
                    inner == left.len(),
                    "the left matrix has {} columns, but the right one {inner} rows",
                    left.len()
                );
                right.iter().map(|&column| self.combine(&left, column)).collect()
            }
            _ => (0..rows as u8)
                .map(|row| {
                    self.builder.vector(&left.iter().map(|column| column.lane(row)).collect::<Scalars>())
                })
                .collect(),
        })
    }
}
