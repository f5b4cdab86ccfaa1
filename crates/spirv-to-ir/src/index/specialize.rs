//! Specialization constants, and the operations on them.

use arrayvec::ArrayVec;
use nacre_ir::{AluOp, FloatMode, Scalar};
use nacre_ir_opcodes::{Rounding, evaluate};
use nacre_spirv::{Decoration, ExecutionMode, Op};

use super::constants::{Lanes, little_endian};
use super::{Index, Indexer, Known, KnownId};

use crate::context::mismatch;
use crate::error::Result;
use crate::function::{Form, conversion_signs, conversion_steps, simple_operation, with_float_control};
use crate::ty::{Sort, Ty};
use crate::{Error, ErrorKind};

/// The deepest expression of what only a device knows, and the longest chain of pointers.
pub(super) const MOST_STEPS: u8 = 64;

/// A specialization constant that a module declares.
#[derive(Clone, Debug)]
pub struct SpecializationConstant {
    id: u32,
    name: Option<Box<str>>,
    scalar: Scalar,
    default_bits: u64,
    given: Option<u64>,
}

impl SpecializationConstant {
    /// Its `SpecId`.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Its name in the source.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its type.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// The bits of its default value.
    pub fn default_bits(&self) -> u64 {
        self.default_bits
    }

    /// The bits of the value that it has.
    pub fn bits(&self) -> u64 {
        self.given.unwrap_or(self.default_bits)
    }

    /// Whether the options gave it a value.
    pub fn is_specialized(&self) -> bool {
        self.given.is_some()
    }
}

fn apply(op: AluOp, bits: u8, inputs: &[&[u64]], lanes: u8, mode: FloatMode) -> Lanes {
    let mut output: Lanes = (0..lanes).map(|_| 0).collect();
    evaluate(op, bits, inputs, &mut output, mode);
    output
}

fn convert(mut lanes: Lanes, from: Scalar, to: Scalar, mode: FloatMode) -> Result<Lanes> {
    let mut bits = from.bits();
    for op in conversion_steps(from, to, Rounding::Unspecified, false)? {
        lanes = apply(op, bits, &[&lanes], lanes.len() as u8, mode);
        bits = op.info().output().bits_or(bits);
    }
    Ok(lanes)
}

impl Index<'_> {
    /// The different float modes of the entry points; at least one. Execution modes come before
    /// any constant, so all are known.
    fn float_modes(&self) -> Vec<FloatMode> {
        let mut functions: Vec<u32> =
            self.entry_points.iter().map(|entry| self.words_at(entry.offset)[2]).collect();
        functions.sort_unstable();
        functions.dedup();
        let mut modes = Vec::new();
        for function in functions {
            let notes = self.notes(function).map(|note| self.note_words(note));
            let mode = notes
                .filter(|words| Op(words[0] as u16) == Op::ExecutionMode)
                .fold(FloatMode::default(), |mode, words| {
                    with_float_control(mode, ExecutionMode(words[2]), &words[3..])
                });
            if !modes.contains(&mode) {
                modes.push(mode);
            }
        }
        if modes.is_empty() {
            modes.push(FloatMode::default());
        }
        modes
    }
}

impl Indexer<'_, '_> {
    /// The value of the specialization constant `id`.
    pub(super) fn specialize(&mut self, id: u32, ty: Ty, default_bits: u64) -> Result<Known> {
        let Some(number) = self.index.literal(id, Decoration::SpecId) else {
            return Ok(Known::Scalar(default_bits));
        };
        let value =
            self.options.specializations.iter().rev().chain(&self.named).find(|entry| entry.0 == number);
        let given = value.map(|&(_, value)| {
            value.bits(ty.scalar).ok_or_else(|| {
                let cause = format_args!(
                    "specialization constant {number} has the type {ty}, which cannot hold {value:?}"
                );
                Error::new(ErrorKind::Request, cause)
            })
        });
        let (name, given) = (self.index.given_name(id), given.transpose()?);
        self.index.specializations.push(SpecializationConstant {
            id: number,
            name,
            scalar: ty.scalar,
            default_bits,
            given,
        });
        Ok(match given {
            None if self.options.keep_specialization => {
                Known::Open(self.index.specializations.len() as u32 - 1)
            }
            _ => Known::Scalar(given.unwrap_or(default_bits)),
        })
    }

    /// Finds the ids of the constants that the options name. Names and decorations come before any type.
    pub(super) fn resolve_names(&mut self) {
        let index = &self.index;
        let names = || {
            index
                .reader
                .clone()
                .flatten()
                .take_while(|it| it.offset() < self.offset)
                .filter(|it| it.op() == Op::Name)
        };
        for (name, value) in self.options.named_specializations.iter().rev() {
            let named = names().filter(|it| super::text_of(&it.words()[2..]) == *name);
            self.named.extend(
                named.filter_map(|it| Some((index.literal(it.words()[1], Decoration::SpecId)?, *value))),
            );
        }
    }

    /// Fixes the array of data `id` at its default, since the options hold only scalars.
    pub(super) fn keep_default(&mut self, id: u32) -> Result<()> {
        let Some(number) = self.index.literal(id, Decoration::SpecId) else { return Ok(()) };
        if self.options.keep_specialization {
            return Err(unsupported!("keeping specialization constant {number}, which is an array of data"));
        }
        if self.options.specializations.iter().chain(&self.named).any(|entry| entry.0 == number) {
            return Err(unsupported!(
                "a value for specialization constant {number}, which is an array of data"
            ));
        }
        self.index.defaulted_data.push(number);
        Ok(())
    }

    /// The value of an `OpSpecConstantOp`.
    pub(super) fn constant_operation(&mut self, ty: Ty, op: Op, operands: &[u32]) -> Result<KnownId> {
        let least = op.info().map_or(0, |info| info.min_word_count().saturating_sub(3));
        ensure!(operands.len() >= least.max(1), "{op} lacks an operand");
        // The operand of these is a type.
        if matches!(op, Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV) {
            return self.matrix_length(ty, op, operands[0]);
        }
        let (first, first_type) = self.constant_operand(operands[0])?;
        if self.options.keep_specialization
            && let Some(symbolic) = self.symbolic_operation(ty, op, operands)?
        {
            return Ok(symbolic);
        }
        match op {
            Op::CompositeExtract => self.extract(first, first_type, &operands[1..], ty),
            Op::CompositeInsert => {
                let whole = self.typed_constant(operands[1], ty)?;
                self.insert(whole, ty, &operands[2..], first, first_type)
            }
            Op::VectorShuffle => {
                let (second, second_type) = self.constant_operand(operands[1])?;
                let fits = |side: Ty| side.is_number() && side.scalar == ty.scalar;
                let fits = fits(first_type) && fits(second_type) && ty.is_number();
                ensure!(
                    fits && operands.len() - 2 == ty.lanes.into(),
                    "the operands of the shuffle do not fit {ty}"
                );
                let left = self.index.known_lanes(first, first_type.lanes)?;
                let right = self.index.known_lanes(second, second_type.lanes)?;
                let pick = |&lane: &u32| match left.iter().chain(&right).nth(lane as usize) {
                    None if lane != u32::MAX => {
                        Err(invalid!("the shuffle's component {lane} is out of range"))
                    }
                    picked => Ok(picked.copied().unwrap_or(0)),
                };
                let lanes = operands[2..].iter().map(pick).collect::<Result<Lanes>>()?;
                Ok(self.add_lanes(&lanes))
            }
            Op::Select => {
                let fits = first_type.sort == Sort::Bool
                    && (first_type.lanes == 1 || ty.is_number() && first_type.lanes == ty.lanes);
                ensure!(fits, "a {first_type} cannot select a {ty}");
                let sides = [self.typed_constant(operands[1], ty)?, self.typed_constant(operands[2], ty)?];
                if first_type.lanes == 1 && self.index.is_plain(first) {
                    return Ok(sides[usize::from(self.index.known_lanes(first, 1)?[0] == 0)]);
                }
                self.calculate(AluOp::Bcsel, ty, &[(first, first_type), (sides[0], ty), (sides[1], ty)])
            }
            _ if ty.sort == Sort::Pointer && first_type.sort == Sort::Pointer => {
                let steps =
                    if let Known::Derived { steps, .. } = self.index.known(first) { steps + 1 } else { 1 };
                if steps > MOST_STEPS {
                    return Err(unsupported!("a constant pointer that takes more than {MOST_STEPS} steps"));
                }
                Ok(self.add_known(Known::Derived { offset: self.offset as u32, steps }))
            }
            _ if !ty.is_number() || !first_type.is_number() => {
                Ok(self.add_known(Known::Unsupported(self.offset as u32)))
            }
            Op::Bitcast => {
                let size = |ty: Ty| usize::from(ty.bits) * usize::from(ty.lanes);
                ensure!(
                    size(ty) == size(first_type) && ty.bits.min(first_type.bits) > 1,
                    "a {first_type} is no {ty}"
                );
                let lanes = self.index.known_lanes(first, first_type.lanes)?;
                let width = usize::from(first_type.bits / 8);
                let bytes: Vec<u8> =
                    lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(width)).collect();
                let lanes: Lanes = bytes.chunks((ty.bits / 8).into()).map(little_endian).collect();
                Ok(self.add_lanes(&lanes))
            }
            Op::UConvert
            | Op::SConvert
            | Op::FConvert
            | Op::ConvertFToS
            | Op::ConvertFToU
            | Op::ConvertSToF
            | Op::ConvertUToF => {
                let (from, to) = conversion_signs(op, first_type, ty)?;
                let operand = self.index.known_lanes(first, ty.lanes)?;
                let agreed = self.in_each_float_mode(|mode| convert(operand.clone(), from, to, mode))?;
                Ok(match agreed {
                    Some(lanes) => self.add_lanes(&lanes),
                    None => self.add_known(Known::Converted(self.offset as u32)),
                })
            }
            _ => self.arithmetic(ty, op, (first, first_type), operands),
        }
    }

    /// What `calculate` gives under the float controls of the entry points, if they agree on it.
    fn in_each_float_mode(
        &mut self,
        calculate: impl Fn(FloatMode) -> Result<Lanes>,
    ) -> Result<Option<Lanes>> {
        if self.float_modes.is_empty() {
            self.float_modes = self.index.float_modes();
        }
        let first = calculate(self.float_modes[0])?;
        self.spend(self.float_modes.len() as u64 - 1)?;
        for &mode in &self.float_modes[1..] {
            if calculate(mode)? != first {
                return Ok(None);
            }
        }
        Ok(Some(first))
    }

    fn matrix_length(&mut self, ty: Ty, op: Op, matrix: u32) -> Result<KnownId> {
        if op != Op::CooperativeMatrixLengthKHR {
            return Err(Error::unsupported_op(op));
        }
        let matrix = self.index.ty(matrix)?;
        ensure!(matrix.sort == Sort::CooperativeMatrix, "{matrix} is not a cooperative matrix");
        ensure!(ty.sort == Sort::Integer && (ty.bits, ty.lanes) == (32, 1), "a length cannot be a {ty}");
        Ok(self.add_known(Known::MatrixLength(matrix.id)))
    }

    fn arithmetic(&mut self, ty: Ty, op: Op, first: (KnownId, Ty), operands: &[u32]) -> Result<KnownId> {
        let Some(simple) = simple_operation(op) else {
            return Err(invalid!("a constant cannot be made by {op}"));
        };
        let shaped = if simple.form == Form::Compare { first.1 } else { ty };
        let result_fits = simple.form != Form::Compare || ty.sort == Sort::Bool && ty.lanes == first.1.lanes;
        ensure!(result_fits && shaped.sort == simple.sort, "the result of {op} cannot have the type {ty}");
        let mut inputs = ArrayVec::<(KnownId, Ty), 3>::new();
        for (position, &id) in operands.iter().take(simple.op.info().inputs().len()).enumerate() {
            let (known, actual) = self.constant_operand(id)?;
            let is_count = simple.form == Form::Shift && position == 1;
            if !actual.is_like(if is_count { Ty { bits: actual.bits, ..shaped } } else { shaped }) {
                return Err(mismatch(id, actual, &shaped));
            }
            inputs.push((known, actual));
        }
        if simple.swapped {
            inputs.swap(0, 1);
        }
        self.calculate(simple.op, ty, &inputs)
    }

    /// Applies an operation whose last operand has the operation's size, unless it is a shift.
    pub(super) fn calculate(&mut self, op: AluOp, ty: Ty, inputs: &[(KnownId, Ty)]) -> Result<KnownId> {
        let bits = inputs[usize::from(op == AluOp::Bcsel)].1.bits;
        if inputs.iter().any(|input| self.index.is_symbolic(input.0))
            && let Some(symbolic) = self.calculate_symbolic(op, ty, inputs)?
        {
            return Ok(symbolic);
        }
        if ty.is_number() && inputs.iter().all(|input| self.index.is_plain(input.0)) {
            let lanes = inputs.iter().map(|input| self.index.known_lanes(input.0, ty.lanes));
            let lanes = lanes.collect::<Result<ArrayVec<Lanes, 3>>>()?;
            let slices: ArrayVec<&[u64], 3> = lanes.iter().map(Lanes::as_slice).collect();
            let agreed = self.in_each_float_mode(|mode| Ok(apply(op, bits, &slices, ty.lanes, mode)))?;
            return Ok(match agreed {
                Some(lanes) => self.add_lanes(&lanes),
                None => self.add_known(Known::Unsupported(self.offset as u32)),
            });
        }
        let depth_of = |input: &(KnownId, Ty)| match self.index.known(input.0) {
            Known::Expression { depth, .. } => depth,
            _ => 0,
        };
        let depth = 1 + inputs.iter().map(depth_of).max().unwrap_or(0);
        if depth > MOST_STEPS {
            return Ok(self.add_known(Known::TooDeep));
        }
        let is_word = |input: &(KnownId, Ty)| {
            let fits = input.1.sort == Sort::Integer && input.1.bits == 32
                || op == AluOp::Bcsel && input.1.sort == Sort::Bool;
            fits && input.1.lanes == 1
        };
        if bits != 32 || !inputs.iter().all(is_word) {
            return Ok(self.add_known(Known::Unsupported(self.offset as u32)));
        }
        let operands = self.index.known_parts.len() as u32;
        self.index.known_parts.extend(inputs.iter().map(|input| input.0));
        Ok(self.add_known(Known::Expression { op, operands, depth }))
    }

    fn extract(&mut self, mut known: KnownId, mut ty: Ty, path: &[u32], wanted: Ty) -> Result<KnownId> {
        for &position in path {
            let part = self.index.checked_part_type(ty, position)?;
            known = if ty.is_number() && !self.index.is_symbolic(known) {
                let lane = self.index.known_lanes(known, ty.lanes)?[position as usize];
                self.add_lanes(&[lane])
            } else {
                self.index.known_part(known, position)
            };
            ty = part;
        }
        ensure!(self.index.same_type(ty, wanted), "the part has the type {ty}, not {wanted}");
        Ok(known)
    }

    /// Recurses once for each level of `ty`.
    fn insert(
        &mut self,
        whole: KnownId,
        ty: Ty,
        path: &[u32],
        part: KnownId,
        part_type: Ty,
    ) -> Result<KnownId> {
        let Some((&position, rest)) = path.split_first() else {
            ensure!(self.index.same_type(ty, part_type), "the part has the type {ty}, not {part_type}");
            return Ok(part);
        };
        let inner_type = self.index.checked_part_type(ty, position)?;
        if ty.is_number() && (self.index.is_symbolic(whole) || self.index.is_symbolic(part)) {
            let mut lanes = self.scalars_of(whole, ty)?;
            lanes[position as usize] = self.insert(KnownId::ZERO, inner_type, rest, part, part_type)?;
            return Ok(self.vector_of(&lanes));
        }
        if ty.is_number() {
            let mut lanes = self.index.known_lanes(whole, ty.lanes)?;
            let lane = self.insert(KnownId::ZERO, inner_type, rest, part, part_type)?;
            lanes[position as usize] = self.index.known_lanes(lane, 1)?[0];
            return Ok(self.add_lanes(&lanes));
        }
        if !ty.is_composite() {
            return Ok(self.add_known(Known::Unsupported(self.offset as u32)));
        }
        let inner = self.insert(self.index.known_part(whole, position), inner_type, rest, part, part_type)?;
        let (start, count) = (self.index.known_parts.len() as u32, self.index.part_count(ty));
        self.spend(count.into())?;
        for at in 0..count {
            let kept = if at == position { inner } else { self.index.known_part(whole, at) };
            self.index.known_parts.push(kept);
        }
        Ok(self.add_known(Known::Parts(start)))
    }
}
