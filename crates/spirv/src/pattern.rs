//! Follows the grammar through an instruction's operands, for the assembler and the parser alike.

use hashbrown::HashMap;

use crate::grammar::set_bits;
use crate::number::{FloatFormat, NumberType};
use crate::{Category, ExtendedSet, FPEncoding, LiteralString, Op, OperandKind, OperandSpec, Quantifier};

const ANY_IDS: &[OperandSpec] = &[OperandSpec::one(OperandKind::IdRef).repeated()];

/// The operands still expected, the next one last.
#[derive(Debug, Default)]
pub(crate) struct Pattern(Vec<OperandSpec>);

impl Pattern {
    /// Expects exactly `operands` from here on.
    pub(crate) fn reset(&mut self, operands: &[OperandSpec]) {
        self.0.clear();
        self.0.extend(operands.iter().rev());
    }

    /// The next operand, if it may not be left out.
    pub(crate) fn required(&self) -> Option<OperandKind> {
        self.0.last().filter(|spec| spec.quantifier() == Quantifier::One).map(|spec| spec.kind())
    }

    /// Takes the next operand. A pair comes as its halves, with a case's value as a typed number.
    pub(crate) fn next(&mut self) -> Option<OperandKind> {
        let spec = *self.0.last()?;
        if spec.quantifier() != Quantifier::Repeated {
            self.0.pop();
        }
        let (first, second) = match spec.kind() {
            OperandKind::PairLiteralIntegerIdRef => {
                (OperandKind::LiteralContextDependentNumber, OperandKind::IdRef)
            }
            OperandKind::PairIdRefLiteralInteger => (OperandKind::IdRef, OperandKind::LiteralInteger),
            OperandKind::PairIdRefIdRef => (OperandKind::IdRef, OperandKind::IdRef),
            kind => return Some(kind),
        };
        self.0.push(OperandSpec::one(second));
        Some(first)
    }

    /// Expects the parameters of an enumerant or a mask. Fails with a value that the grammar lacks.
    pub(crate) fn expect_parameters(&mut self, kind: OperandKind, value: u32) -> Result<(), u32> {
        let start = self.0.len();
        let mut expect =
            |value| kind.enumerant(value).map(|row| self.0.extend(row.parameters())).ok_or(value);
        match kind.category() {
            Category::BitEnum => set_bits(value).try_for_each(expect)?,
            _ => expect(value)?,
        }
        self.0[start..].reverse();
        Ok(())
    }

    /// Expects the operands of an extended instruction; those of an unknown one are ids.
    pub(crate) fn expect_extended(&mut self, set: Option<ExtendedSet>, number: u32) {
        self.reset(set.and_then(|set| set.instruction(number)).map_or(ANY_IDS, |row| row.parameters()));
        // Later versions of a non-semantic set may append operands.
        if set.is_some_and(|set| set.import_name().starts_with("NonSemantic.")) {
            self.0.insert(0, ANY_IDS[0]);
        }
    }

    /// Expects the operands of the operation inside an `OpSpecConstantOp`, if it can be one.
    pub(crate) fn expect_operation(&mut self, op: Op) -> Option<()> {
        self.reset(&op.info().filter(|info| info.has_result_type())?.operands()[2..]);
        Some(())
    }
}

/// What earlier instructions say about how later ones are encoded.
#[derive(Debug, Default)]
pub(crate) struct Context {
    /// Scalar types, and integer values, which a switch may select on.
    numbers: HashMap<u32, NumberType>,
    sets: HashMap<u32, ExtendedSet>,
}

impl Context {
    /// Notes what an instruction defines; `operands` are the words after its opcode's.
    pub(crate) fn record(&mut self, op: Op, operands: &[u32]) {
        let (id, number) = match (op, operands) {
            (Op::TypeInt, &[id, bits @ 1..=64, signed]) => {
                (id, NumberType::Integer { bits, signed: signed != 0 })
            }
            (Op::TypeFloat, &[id, bits, ref encoding @ ..]) => {
                let format = match (bits, encoding.first().map(|word| FPEncoding(*word))) {
                    (16, None) => FloatFormat::HALF,
                    (32, None) => FloatFormat::SINGLE,
                    (64, None) => FloatFormat::DOUBLE,
                    (16, Some(FPEncoding::BFloat16KHR)) => FloatFormat::BFLOAT,
                    (8, Some(FPEncoding::Float8E4M3EXT)) => FloatFormat::E4M3,
                    (8, Some(FPEncoding::Float8E5M2EXT)) => FloatFormat::E5M2,
                    _ => return,
                };
                (id, NumberType::Float(format))
            }
            (Op::ExtInstImport, &[id, ref name @ ..]) => {
                let set = LiteralString::split(name)
                    .and_then(|(name, _)| ExtendedSet::from_import_name(&name.to_text()));
                self.sets.extend(set.map(|set| (id, set)));
                return;
            }
            (_, &[result_type, id, ..]) if op.info().is_some_and(|info| info.has_result_type()) => {
                match self.number_type(result_type) {
                    Some(integer @ NumberType::Integer { .. }) => (id, integer),
                    _ => return,
                }
            }
            _ => return,
        };
        self.numbers.insert(id, number);
    }

    /// The encoding of literals for a type, or for a switch's selector.
    pub(crate) fn number_type(&self, id: u32) -> Option<NumberType> {
        self.numbers.get(&id).copied()
    }

    pub(crate) fn set(&self, id: u32) -> Option<ExtendedSet> {
        self.sets.get(&id).copied()
    }
}
