//! Operations on specialization constants that stay symbolic. The IR has only scalar ones, so a
//! vector is worked out lane by lane.

use arrayvec::ArrayVec;
use nacre_ir_opcodes::{AluOp, Rounding};
use nacre_spirv::Op;

use super::{Index, Indexer, Known, KnownId};
use crate::error::{Error, Result};
use crate::function::{conversion_signs, conversion_steps};
use crate::ty::{Sort, Ty};

type Scalars = ArrayVec<KnownId, 16>;

impl Index<'_> {
    /// Whether a number depends on a specialization constant that is kept.
    pub(crate) fn is_symbolic(&self, id: KnownId) -> bool {
        matches!(self.known(id), Known::Open(_) | Known::Computed { .. } | Known::SymbolicVector(_))
    }

    /// The constant `id`, if it is a symbolic scalar integer.
    pub(crate) fn symbolic_integer(&self, id: u32) -> Option<KnownId> {
        let (known, ty) = self.keep_specialization.then(|| self.constant(id).ok()).flatten()?;
        (ty.sort == Sort::Integer && ty.lanes == 1 && self.is_symbolic(known)).then_some(known)
    }

    /// Refuses to list the elements of an array whose length is symbolic.
    pub(crate) fn require_length(&self, ty: Ty) -> Result<()> {
        match (ty.sort == Sort::Array).then(|| self.symbolic_integer(self.words_of(ty.id)[3])).flatten() {
            Some(length) => Err(self.needs_value(length)),
            None => Ok(()),
        }
    }

    /// The error for a symbolic constant where the IR holds a literal, such as a scope.
    #[cold]
    pub(super) fn needs_value(&self, mut id: KnownId) -> Error {
        loop {
            if let Known::Open(position) = self.known(id) {
                let open = &self.specializations[position as usize];
                let name = open.name().map_or(String::new(), |name| format!(" {name:?}"));
                return unsupported!(
                    "keeping specialization constant {}{name}, whose value is needed here",
                    open.id()
                );
            }
            // Each has a symbolic part, which comes before it.
            id = (0..16).map(|at| self.known_part(id, at)).find(|&part| self.is_symbolic(part)).unwrap_or(id);
        }
    }
}

impl Indexer<'_, '_> {
    pub(super) fn scalars_of(&mut self, id: KnownId, ty: Ty) -> Result<Scalars> {
        if ty.lanes == 1 || self.index.is_symbolic(id) {
            let lane = |at| if ty.lanes == 1 { id } else { self.index.known_part(id, at) };
            return Ok((0..ty.lanes.into()).map(lane).collect());
        }
        Ok(self.index.known_lanes(id, ty.lanes)?.iter().map(|&lane| self.add_lanes(&[lane])).collect())
    }

    /// The number that has these lanes.
    pub(super) fn vector_of(&mut self, lanes: &[KnownId]) -> KnownId {
        let plain = |&lane: &KnownId| Some(self.index.known_lanes(lane, 1).ok()?[0]);
        if let [only] = lanes {
            return *only;
        } else if let Some(plain) = lanes.iter().map(plain).collect::<Option<ArrayVec<u64, 16>>>() {
            return self.add_lanes(&plain);
        } else if !lanes.iter().all(|&lane| self.is_computable(lane)) {
            return self.add_known(Known::Unsupported(self.offset as u32));
        }
        let start = self.index.known_parts.len() as u32;
        self.index.known_parts.extend(lanes);
        self.add_known(Known::SymbolicVector(start))
    }

    /// Whether a number is known once the module is specialized, without a device.
    fn is_computable(&self, id: KnownId) -> bool {
        self.index.is_plain(id) || self.index.is_symbolic(id)
    }

    /// A shuffle, a conversion or a bitcast of something symbolic.
    pub(super) fn symbolic_operation(&mut self, ty: Ty, op: Op, operands: &[u32]) -> Result<Option<KnownId>> {
        let (mut first, first_type) = self.constant_operand(operands[0])?;
        if op == Op::VectorShuffle {
            return self.shuffle(ty, (first, first_type), operands);
        } else if !self.index.is_symbolic(first) || !ty.is_number() {
            return Ok(None);
        }
        Ok(match op {
            Op::Bitcast if (ty.bits, ty.lanes) == (first_type.bits, first_type.lanes) => Some(first),
            Op::UConvert
            | Op::SConvert
            | Op::FConvert
            | Op::ConvertFToS
            | Op::ConvertFToU
            | Op::ConvertSToF
            | Op::ConvertUToF => {
                let ((from, to), mut step_type) = (conversion_signs(op, first_type, ty)?, first_type);
                for op in conversion_steps(from, to, Rounding::Unspecified, false)? {
                    let result = Ty { bits: op.info().output().bits_or(step_type.bits), ..ty };
                    (first, step_type) = (self.calculate(op, result, &[(first, step_type)])?, result);
                }
                Some(first)
            }
            _ => None,
        })
    }

    fn shuffle(&mut self, ty: Ty, first: (KnownId, Ty), operands: &[u32]) -> Result<Option<KnownId>> {
        let sides = [first, self.constant_operand(operands[1])?];
        let fits = sides.iter().all(|side| side.1.is_number() && side.1.scalar == ty.scalar);
        if !fits
            || !ty.is_number()
            || operands.len() - 2 != ty.lanes.into()
            || !sides.iter().any(|side| self.index.is_symbolic(side.0))
        {
            return Ok(None);
        }
        let (left, right) = (self.scalars_of(first.0, first.1)?, self.scalars_of(sides[1].0, sides[1].1)?);
        let pick = |&lane: &u32| match left.iter().chain(&right).nth(lane as usize) {
            None if lane != u32::MAX => Err(invalid!("the shuffle's component {lane} is out of range")),
            picked => Ok(picked.copied().unwrap_or(KnownId::ZERO)),
        };
        let lanes = operands[2..].iter().map(pick).collect::<Result<Scalars>>()?;
        Ok(Some(self.vector_of(&lanes)))
    }

    /// An operation with a symbolic operand; none if it also needs a device.
    pub(super) fn calculate_symbolic(
        &mut self,
        op: AluOp,
        ty: Ty,
        inputs: &[(KnownId, Ty)],
    ) -> Result<Option<KnownId>> {
        if ty.is_composite() {
            return self.select_parts(ty, inputs).map(Some);
        } else if !ty.is_number() || !inputs.iter().all(|input| self.is_computable(input.0)) {
            return Ok(None);
        } else if ty.lanes == 1 {
            let operands = self.index.known_parts.len() as u32;
            self.index.known_parts.extend(inputs.iter().map(|input| input.0));
            let bits = inputs[usize::from(op == AluOp::Bcsel)].1.bits;
            return Ok(Some(self.add_known(Known::Computed { op, bits, operands })));
        }
        let sides =
            inputs.iter().map(|input| self.scalars_of(input.0, input.1)).collect::<Result<Vec<_>>>()?;
        let mut lanes = Scalars::new();
        for lane in 0..usize::from(ty.lanes) {
            // A select's one condition goes with every lane.
            let scalar = |(side, input): (&Scalars, &(KnownId, Ty))| {
                (side[lane % side.len()], Ty { lanes: 1, ..input.1 })
            };
            let scalars: Vec<_> = sides.iter().zip(inputs).map(scalar).collect();
            lanes.push(self.calculate(op, Ty { lanes: 1, ..ty }, &scalars)?);
        }
        Ok(Some(self.vector_of(&lanes)))
    }

    /// Selects between two composites part by part. Recurses once for each level of `ty`.
    fn select_parts(&mut self, ty: Ty, inputs: &[(KnownId, Ty)]) -> Result<KnownId> {
        self.index.require_length(ty)?;
        self.spend(self.index.part_count(ty).into())?;
        let mut parts = Vec::new();
        for position in 0..self.index.part_count(ty) {
            let part = self.index.part_type(ty, position)?;
            let [then, otherwise] =
                [1, 2].map(|side| (self.index.known_part(inputs[side].0, position), part));
            parts.push(self.calculate(AluOp::Bcsel, part, &[inputs[0], then, otherwise])?);
        }
        let start = self.index.known_parts.len() as u32;
        self.index.known_parts.extend(parts);
        Ok(self.add_known(Known::Parts(start)))
    }
}
