//! Values at run time.

use nacre_ir::{Swizzle, ValueType};

/// A value: a number's lanes, a handle in one lane, or a [`Pointer`](crate::memory::Pointer) in two.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Datum {
    pub(crate) lanes: [u64; 16],
    pub(crate) count: u8,
    /// A bit for each lane that depends on something undefined.
    pub(crate) undefined: u16,
}

/// How many lanes a value of type `ty` takes.
pub(crate) fn width(ty: ValueType) -> u8 {
    match ty {
        ValueType::Void => 0,
        ValueType::Number { lanes, .. } => lanes,
        ValueType::Pointer { .. } => 2,
        _ => 1,
    }
}

pub(crate) fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

pub(crate) fn sign_extend(lane: u64, bits: u8) -> i64 {
    (lane << (64 - bits)) as i64 >> (64 - bits)
}

impl Datum {
    pub(crate) const VOID: Self = Self::zero(0);

    pub(crate) const fn zero(count: u8) -> Self {
        Self { lanes: [0; 16], count, undefined: 0 }
    }

    pub(crate) fn new(lanes: &[u64]) -> Self {
        let mut datum = Self::zero(lanes.len() as u8);
        datum.lanes[..lanes.len()].copy_from_slice(lanes);
        datum
    }

    pub(crate) fn scalar(lane: u64) -> Self {
        Self::new(&[lane])
    }

    /// All ones if `truth`, which [`fit`](Self::fit) cuts to a boolean of either size.
    pub(crate) fn boolean(truth: bool) -> Self {
        Self::scalar(if truth { u64::MAX } else { 0 })
    }

    /// An undefined value, whose bytes are `fill` if it is a number.
    pub(crate) fn undefined(ty: ValueType, fill: u8) -> Self {
        let lane = if ty.is_number() { u64::from_le_bytes([fill; 8]) } else { 0 };
        Self { lanes: [lane; 16], count: 0, undefined: u16::MAX }.fit(ty)
    }

    /// The same, cut to the lanes and bits of `ty`.
    pub(crate) fn fit(mut self, ty: ValueType) -> Self {
        self.count = width(ty);
        self.undefined &= ((1u32 << self.count) - 1) as u16;
        if ty.is_number() {
            self.lanes_mut().iter_mut().for_each(|lane| *lane &= mask(ty.bits()));
        }
        self
    }

    /// The same, but wholly undefined if `undefined`.
    pub(crate) fn tainted(mut self, undefined: bool) -> Self {
        if undefined {
            self.undefined = ((1u32 << self.count) - 1) as u16;
        }
        self
    }

    pub(crate) fn lanes(&self) -> &[u64] {
        &self.lanes[..self.count.into()]
    }

    pub(crate) fn lanes_mut(&mut self) -> &mut [u64] {
        &mut self.lanes[..self.count.into()]
    }

    pub(crate) fn first(&self) -> u64 {
        self.lanes[0]
    }

    pub(crate) fn is_undefined(&self) -> bool {
        self.undefined != 0
    }

    /// Replaces a lane; `None` makes it undefined.
    pub(crate) fn set_lane(&mut self, lane: usize, bits: Option<u64>) {
        self.lanes[lane] = bits.unwrap_or(self.lanes[lane]);
        self.undefined = self.undefined & !(1 << lane) | u16::from(bits.is_none()) << lane;
    }

    pub(crate) fn is_lane_undefined(&self, lane: usize) -> bool {
        self.undefined >> lane & 1 != 0
    }
}

/// Where a value is in an invocation's registers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Register {
    pub(crate) start: u32,
    pub(crate) count: u8,
}

/// An invocation's values. No function calls itself, so each value has a fixed place.
#[derive(Clone, Debug, Default)]
pub(crate) struct Registers(Vec<(u64, bool)>);

impl Registers {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn add(&mut self, ty: ValueType) -> Register {
        let register = Register { start: self.0.len() as u32, count: width(ty) };
        self.0.resize(self.0.len() + usize::from(register.count), (0, true));
        register
    }

    pub(crate) fn read(&self, register: Register, swizzle: Swizzle) -> Datum {
        let mut datum = Datum::zero(if swizzle == Swizzle::WHOLE { register.count } else { swizzle.count() });
        for position in 0..datum.count {
            let (lane, undefined) = self.0[register.start as usize + usize::from(swizzle.get(position))];
            datum.lanes[usize::from(position)] = lane;
            datum.undefined |= u16::from(undefined) << position;
        }
        datum
    }

    pub(crate) fn write(&mut self, register: Register, datum: &Datum) {
        for lane in 0..usize::from(register.count) {
            self.0[register.start as usize + lane] = (datum.lanes[lane], datum.is_lane_undefined(lane));
        }
    }
}
