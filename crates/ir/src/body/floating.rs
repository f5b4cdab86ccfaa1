//! The instructions that are in no block, of which a body has each once.

use arrayvec::ArrayVec;

use super::{Body, Record};
use crate::{Flags, Operation, Source, Value, ValueType, Variable};

fn hash(operation: Operation, ty: ValueType, lanes: &[u64]) -> u64 {
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let identity = match operation {
        Operation::Parameter(index) => u64::from(index) << 2 | 1,
        Operation::Variable(variable) => (variable.index() as u64) << 2 | 2,
        Operation::Undef => 3,
        _ => 0,
    };
    let shape = match ty {
        ValueType::Pointer { pointee: ty, .. } | ValueType::Opaque(ty) => ty.index() as u64,
        _ => u64::from(ty.bits()) << 8 | u64::from(ty.lanes()),
    };
    lanes.iter().fold(mix(0x243f_6a88_85a3_08d3, identity << 24 ^ shape), |state, &lane| mix(state, lane))
}

fn lanes_of<'a>(pool: &'a [u64], record: &Record) -> &'a [u64] {
    &pool[record.extra_start as usize..][..record.extra_count.into()]
}

impl Body {
    fn intern(&mut self, operation: Operation, ty: ValueType, lanes: &[u64]) -> Value {
        let Self { records, lanes: pool, floating, .. } = self;
        let key = hash(operation, ty, lanes);
        let same = |known: &Value| {
            let record = &records[known.index()];
            record.operation == operation && record.ty == ty && lanes_of(pool, record).iter().eq(lanes)
        };
        if let Some(&known) = floating.find(key, same) {
            return known;
        }
        let value = Value::from_index(records.len());
        records.push(Record {
            operation,
            ty,
            flags: Flags::NONE,
            extra_count: lanes.len() as u8,
            removed: false,
            extra_start: pool.len() as u32,
            operand_start: 0,
            operand_count: 0,
            uses: 0,
            block: None,
            previous: None,
            next: None,
        });
        lanes.iter().for_each(|&lane| pool.push(lane));
        floating.insert_unique(key, value, |known| {
            let record = &records[known.index()];
            hash(record.operation, record.ty, lanes_of(pool, record))
        });
        if let Operation::Variable(_) = operation {
            self.variables.push(value);
        }
        self.analyses.instructions_changed();
        value
    }

    /// The constant with these lanes, cut to `bits` bits each.
    ///
    /// # Panics
    /// If there are more than 16 lanes.
    pub fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        let mask = u64::MAX >> (64 - bits.clamp(1, 64));
        let ty = ValueType::number(bits, lanes.len() as u8);
        if lanes.iter().all(|&lane| lane <= mask) && lanes.len() <= 16 {
            return self.intern(Operation::Constant, ty, lanes);
        }
        let lanes: ArrayVec<u64, 16> = lanes.iter().map(|lane| lane & mask).collect();
        self.intern(Operation::Constant, ty, &lanes)
    }

    /// The undef, parameter or variable pointer of type `ty`; for `Constant`, its zero or null.
    ///
    /// # Panics
    /// If `operation` does not float.
    pub fn add_floating(&mut self, operation: Operation, ty: ValueType) -> Value {
        assert!(operation.floats(), "{operation:?} belongs in a block");
        let lanes = if operation == Operation::Constant { ty.lanes() } else { 0 };
        self.intern(operation, ty, &[0; 16][..lanes.into()])
    }

    /// This body's equal of a floating instruction of another.
    pub fn import_floating(&mut self, other: &Self, value: Value) -> Value {
        let record = other.record(value);
        debug_assert!(record.operation.floats());
        self.intern(record.operation, record.ty, lanes_of(&other.lanes, record))
    }

    /// The lanes of a constant number, zero-extended.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<&[u64]> {
        let record = self.record(value);
        (matches!(record.operation, Operation::Constant) && record.extra_count > 0)
            .then(|| lanes_of(&self.lanes, record))
    }

    /// The constant that `source` reads in every lane.
    #[inline]
    pub fn constant_splat(&self, source: impl Into<Source>) -> Option<u64> {
        let source = source.into();
        let lanes = self.constant(source.value)?;
        if let [only] = lanes {
            return Some(*only);
        }
        let mut read = self.explicit(source).swizzle.iter().map(|lane| lanes[usize::from(lane)]);
        read.next().filter(|&first| read.all(|lane| lane == first))
    }

    /// The constant that `source` reads in every lane, as a signed number.
    #[inline]
    pub fn constant_signed(&self, source: impl Into<Source>) -> Option<i64> {
        let source = source.into();
        let lane = self.constant_splat(source)?;
        let unused = 64 - self.ty(source.value).bits();
        Some((lane << unused) as i64 >> unused)
    }

    /// The variables that the body uses, each with the pointer to it.
    pub fn variables(&self) -> impl Iterator<Item = (Variable, Value)> {
        self.variables.iter().filter_map(|&value| match *self.record(value) {
            Record { operation: Operation::Variable(variable), uses: 1.., .. } => Some((variable, value)),
            _ => None,
        })
    }
}
