//! The instructions that are in no block, of which a body has each once.

use arrayvec::ArrayVec;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Body, Record, State};
use crate::{Flags, Operation, Source, Value, ValueType, Variable};

#[inline(always)]
fn hash(operation: Operation, ty: ValueType, lanes: &[u64]) -> u32 {
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let identity = match operation {
        Operation::Parameter(index) => u64::from(index) << 2 | 1,
        Operation::Variable(variable) => (variable.index() as u64) << 2 | 2,
        Operation::Undef => 3,
        Operation::Symbolic(constant) => (constant.index() as u64 + 1) << 2,
        _ => 0,
    };
    let shape = match ty {
        ValueType::Pointer { pointee: ty, .. } | ValueType::Opaque(ty) => ty.index() as u64,
        _ => u64::from(ty.bits()) << 8 | u64::from(ty.lanes()),
    };
    let start = mix(0x243f_6a88_85a3_08d3, identity << 24 ^ shape);
    (lanes.iter().fold(start, |state, &lane| mix(state, lane)) >> 32) as u32
}

/// Up to so many instructions, a body that has no table is searched instead.
const SEARCHED: usize = 24;

/// The 32-bit constants below this index the columns and lanes of everything, and are found without a hash.
pub(super) const SMALL_NUMBERS: usize = 4;

/// The floating instructions with their hashes, so that growing reads nothing else.
pub(super) type Table = HashTable<(Value, u32)>;

#[inline]
fn wide(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn insert(table: &mut Table, value: Value, hash: u32) {
    table.insert_unique(wide(hash), (value, hash), |entry| wide(entry.1));
}

#[cold]
fn table_of(records: &[Record], pool: &[u64]) -> Table {
    let mut table = Table::with_capacity(SEARCHED);
    for (index, record) in records.iter().enumerate().filter(|(_, record)| record.operation.floats()) {
        insert(
            &mut table,
            Value::from_index(index),
            hash(record.operation, record.ty, lanes_of(pool, record)),
        );
    }
    table
}

fn lanes_of<'a>(pool: &'a [u64], record: &Record) -> &'a [u64] {
    &pool[record.extra_start as usize..][..record.extra_count.into()]
}

impl Body {
    #[inline(never)]
    fn intern(&mut self, operation: Operation, ty: ValueType, lanes: &[u64]) -> Value {
        self.find_or_add(operation, ty, lanes)
    }

    /// Most are scalar constants, for which the hash and the comparison come to a few instructions.
    #[inline(never)]
    fn intern_scalar(&mut self, bits: u8, lane: u64) -> Value {
        self.find_or_add(Operation::Constant, ValueType::number(bits, 1), &[lane])
    }

    /// A variable is named by its handle alone.
    #[inline(never)]
    pub(crate) fn intern_variable(&mut self, variable: Variable, ty: ValueType) -> Value {
        self.find_or_add(Operation::Variable(variable), ty, &[])
    }

    #[inline(always)]
    fn find_or_add(&mut self, operation: Operation, ty: ValueType, lanes: &[u64]) -> Value {
        let Self { records, lanes: pool, floating, .. } = self;
        let is_same = |record: &Record| {
            let is_same_operation = match (record.operation, operation) {
                (Operation::Constant, Operation::Constant) => true,
                (Operation::Variable(known), Operation::Variable(wanted)) => known == wanted,
                (_, Operation::Constant | Operation::Variable(_)) => false,
                (known, wanted) => known == wanted,
            };
            let has_same_lanes = || match *lanes {
                [] => true,
                [lane] => pool[record.extra_start as usize] == lane,
                _ => lanes_of(pool, record).iter().eq(lanes),
            };
            is_same_operation && record.ty == ty && has_same_lanes()
        };
        let value = Value::from_index(records.len());
        if floating.capacity() == 0 && records.len() <= SEARCHED {
            if let Some(known) = records.iter().position(is_same) {
                return Value::from_index(known);
            }
        } else {
            if floating.capacity() == 0 {
                *floating = table_of(records, pool);
            }
            let key = hash(operation, ty, lanes);
            let fits = |entry: &(Value, u32)| entry.1 == key && is_same(&records[entry.0.index()]);
            match floating.entry(wide(key), fits, |entry| wide(entry.1)) {
                Entry::Occupied(known) => return known.get().0,
                Entry::Vacant(free) => _ = free.insert((value, key)),
            }
        }
        records.push(Record {
            operation,
            ty,
            flags: Flags::NONE,
            extra_count: lanes.len() as u8,
            state: State::Settled,
            extra_start: pool.len() as u32,
            operand_start: 0,
            operand_count: 0,
            uses: 0,
            block: None,
            previous: None,
            next: None,
        });
        match *lanes {
            [] => {}
            [lane] => pool.push(lane),
            _ => pool.extend_from_slice(lanes),
        }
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
    #[inline]
    pub fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        let mask = u64::MAX >> (64 - bits.clamp(1, 64));
        match *lanes {
            [lane] => self.add_scalar(bits, lane & mask),
            _ => self.add_vector(bits, mask, lanes),
        }
    }

    #[inline]
    fn add_scalar(&mut self, bits: u8, lane: u64) -> Value {
        if bits != 32 || lane >= SMALL_NUMBERS as u64 {
            return self.intern_scalar(bits, lane);
        }
        if let Some(known) = self.small_numbers[lane as usize] {
            return known;
        }
        let value = self.intern_scalar(bits, lane);
        self.small_numbers[lane as usize] = Some(value);
        value
    }

    fn add_vector(&mut self, bits: u8, mask: u64, lanes: &[u64]) -> Value {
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
        match (record.operation, record.ty, lanes_of(&other.lanes, record)) {
            (Operation::Constant, ValueType::Number { bits, .. }, &[lane]) => self.add_scalar(bits, lane),
            (operation, ty, lanes) => self.intern(operation, ty, lanes),
        }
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
