//! Keeps an instruction that has an expansion as a call of a function that holds the expansion.
//!
//! ```text
//! %n = OpExtInst %v3 Normalize %x       =>      %n = call @normalize, %x [pure]
//! ```
//!
//! So every pass and the interpreter know what it means, and the back end can write it again.

use std::f64::consts::{LN_2, LOG2_E, PI};

use nacre_ir::{AluOp, Build, Builder, Flags, FunctionData, Native, Operation, Parameter, Source, ValueType};
use nacre_spirv::{ExtendedSet, GlslStd450 as Glsl, Instruction, Op};
use smallvec::{SmallVec, smallvec};

use super::common::{self, clamp, resize_float, scale};
use super::geometry::{self, combine, dot};
use super::transcendental as math;
use crate::context::Context;
use crate::error::Result;
use crate::ty::Sort;

type Sources = SmallVec<[Source; 8]>;

/// All that tells one such function from another.
pub(crate) type Key = (Native, SmallVec<[ValueType; 8]>, Flags);

fn is_compound(instruction: Glsl) -> bool {
    use Glsl as G;
    matches!(
        instruction,
        G::Radians | G::Degrees | G::Tan | G::Exp | G::Log | G::FClamp | G::Step | G::SmoothStep
    ) || matches!(instruction, G::Sinh | G::Cosh | G::Tanh | G::Asinh | G::Acosh | G::Atanh)
        || matches!(instruction, G::Length | G::Distance | G::Normalize | G::Cross | G::FaceForward)
        || matches!(instruction, G::Reflect | G::Refract | G::Determinant | G::MatrixInverse)
}

/// The columns of a product, or its one vector.
fn product(builder: &mut Builder<'_>, native: Native, all: &[Source]) -> Sources {
    let (left, right) = all.split_at(native.columns[0].max(1).into());
    let lanes = |builder: &Builder<'_>, source| 0..builder.ty(source).lanes();
    match native.op {
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            right.iter().map(|&it| combine(builder, left, it)).collect()
        }
        Op::VectorTimesMatrix => {
            let products: Sources = right.iter().map(|&column| dot(builder, left[0], column)).collect();
            smallvec![builder.vector(&products)]
        }
        Op::MatrixTimesScalar => left.iter().map(|&column| builder.fmul(column, right[0])).collect(),
        Op::OuterProduct => {
            lanes(builder, right[0]).map(|lane| builder.fmul(left[0], right[0].lane(lane))).collect()
        }
        _ => (lanes(builder, left[0]))
            .map(|row| builder.vector(&left.iter().map(|column| column.lane(row)).collect::<Sources>()))
            .collect(),
    }
}

fn function(builder: &mut Builder<'_>, instruction: Glsl, all: &[Source], flushes: bool) -> Sources {
    let [x, y, z] = [0, 1, 2].map(|position| all[position.min(all.len() - 1)]);
    let bits = builder.ty(x).bits();
    smallvec![match instruction {
        Glsl::Radians => scale(builder, x, PI / 180.0),
        Glsl::Degrees => scale(builder, x, 180.0 / PI),
        Glsl::Tan => math::tan(builder, x),
        Glsl::Exp => math::exponential(builder, x, LOG2_E),
        Glsl::Log => math::logarithm(builder, x, LN_2),
        Glsl::Sinh => math::sinh(builder, x),
        Glsl::Cosh => math::cosh(builder, x),
        Glsl::Tanh => math::tanh(builder, x),
        Glsl::Asinh => math::asinh(builder, x),
        Glsl::Acosh => math::acosh(builder, x),
        Glsl::Atanh => math::atanh(builder, x),
        Glsl::FClamp => clamp(builder, [AluOp::Fmax, AluOp::Fmin], [x, y, z]),
        Glsl::Step => common::step(builder, [x, y]),
        Glsl::SmoothStep => common::smooth_step(builder, [x, y, z]),
        Glsl::Length => geometry::length(builder, x),
        Glsl::Distance => {
            let difference = builder.fsub(x, y);
            geometry::length(builder, difference)
        }
        Glsl::Normalize => geometry::normalize(builder, x),
        Glsl::Cross => geometry::fused_cross(builder, [x, y]),
        Glsl::FaceForward => geometry::face_forward(builder, [x, y, z], flushes),
        Glsl::Reflect => geometry::reflect(builder, [x, y]),
        Glsl::Refract => {
            let ratio = resize_float(builder, z, bits);
            geometry::refract(builder, x, y, ratio)
        }
        _ =>
            return geometry::of_square(builder, instruction == Glsl::MatrixInverse, all)
                .into_iter()
                .collect(),
    }]
}

impl Context<'_> {
    /// Gives an instruction that has just been expanded, and so checked, a call for its result.
    pub(crate) fn keep_compound(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (op, words, ty) = (instruction.op(), instruction.words(), self.result_type(instruction));
        let (extended, ids) = match op {
            _ if !matches!(ty.sort, Sort::Float | Sort::Matrix) || ty.lanes > 4 || self.index.is_kernel => {
                return Ok(());
            }
            Op::ExtInst
                if matches!(self.index.extended_set(words[3]), Ok(ExtendedSet::GlslStd450))
                    && is_compound(Glsl(words[4])) =>
            {
                (Glsl(words[4]), &words[5..])
            }
            Op::Transpose => (Glsl(0), &words[3..4]),
            Op::MatrixTimesVector
            | Op::VectorTimesMatrix
            | Op::MatrixTimesMatrix
            | Op::MatrixTimesScalar
            | Op::OuterProduct => (Glsl(0), &words[3..5]),
            _ => return Ok(()),
        };
        let matrix = (ty.sort == Sort::Matrix).then(|| [self.index.part_count(ty) as u8, ty.lanes]);
        let (mut native, mut arguments) = (Native { op, extended, columns: [0; 3], matrix }, Sources::new());
        for (columns, &id) in native.columns.iter_mut().zip(ids) {
            if self.operand(id)?.1.sort == Sort::Matrix {
                let parts = self.parts(id)?.0;
                *columns = parts.len() as u8;
                arguments.extend(parts);
            } else {
                arguments.push(self.leaf(id)?.source);
            }
        }
        if arguments.iter().any(|&argument| self.builder.ty(argument).lanes() > 4) {
            return Ok(());
        }
        let flags =
            self.frame.environment.flags(self.index, instruction, &self.index.definitions[words[2] as usize])
                & Flags::EXACT;
        let result = matrix.map_or(ty.number(), |_| ValueType::number(ty.bits, 16));
        let callee = self.native_function(
            (native, arguments.iter().map(|&it| self.builder.ty(it)).collect(), flags),
            result,
        );
        let operands: Sources =
            arguments.iter().map(|&argument| self.builder.value(argument).into()).collect();
        let mut call = nacre_ir::Instruction::new(Operation::Call(callee), result, &operands)
            .with_flags(flags | Flags::PURE);
        if self.index.definitions[words[2] as usize].flags.contains(Flags::RELAXED_PRECISION) && ty.bits == 32
        {
            call = call.with_relaxation(Some(nacre_ir::Relaxation::Float));
        }
        let value = self.builder.emit(call);
        let Some([columns, rows]) = matrix else { return self.define(instruction, value) };
        let column = |column: u8| {
            self.builder.swizzle(value, &[0, 1, 2, 3].map(|row| 4 * column + row)[..rows.into()])
        };
        let columns: Sources = (0..columns).map(column).collect();
        self.define_parts(instruction, &columns)
    }

    fn native_function(&mut self, key: Key, result: ValueType) -> nacre_ir::Function {
        if let Some(&known) = self.tables.natives.get(&key) {
            return known;
        }
        let ((native, types, flags), mode) = (&key, self.frame.environment.float_mode);
        let mut builder = Builder::new(self.builder.globals_mut());
        builder.set_flags(*flags);
        let parameters: Sources =
            (0..).zip(types).map(|(index, &ty)| builder.parameter(index, ty).into()).collect();
        let flushes = mode.denormals(result.bits()) == nacre_ir_opcodes::Denormals::Flush;
        let parts = match native.op {
            Op::ExtInst => function(&mut builder, native.extended, &parameters, flushes),
            _ => product(&mut builder, *native, &parameters),
        };
        let returned = native.matrix.map_or(parts[0], |[columns, rows]| {
            let lane = |at: u8| parts[usize::from((at / 4).min(columns - 1))].lane((at % 4).min(rows - 1));
            builder.vector(&(0..16).map(lane).collect::<Vec<_>>())
        });
        builder.return_value(returned);
        let mut data = FunctionData::default();
        let name =
            if native.op == Op::ExtInst { format!("{:?}", native.extended) } else { native.op.to_string() };
        (data.name, data.parameters) =
            (Some(name.into()), types.iter().map(|&ty| Parameter::new(ty)).collect());
        (data.result, data.float_mode, data.body, data.native) =
            (result, mode, Some(builder.finish()), Some(*native));
        let function = self.functions.add(data);
        self.tables.natives.insert(key, function);
        function
    }
}
