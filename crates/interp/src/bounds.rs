//! Accesses that are checked against the size of their buffer.
//!
//! What is wholly outside reads zero and writes nothing. Of an access that is partly outside, a device
//! may make the rest or drop it, so that rest is undefined, unless the target checks each word.

use nacre_ir::{AddressSpace, ValueType};

use crate::datum::Datum;
use crate::error::Result;
use crate::machine::Machine;
use crate::memory::{Backing, Origin, Pointer};

/// The memory that a checked access may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    /// The address of the buffer's start.
    pub(crate) start: u64,
    pub(crate) size: u64,
    /// The size as it is rounded up for checking. Between the two, the bytes are undefined.
    checked_size: u64,
}

/// Where one lane of a checked access lies.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Inside,
    Outside,
    /// Inside, but the device may treat it as outside.
    Doubtful,
    /// Partly or wholly in the bytes that rounding adds.
    Beyond,
}

impl Machine<'_> {
    /// `pointer`, to be checked against `size` bytes from the address `start`.
    pub(crate) fn bounded(&self, space: AddressSpace, pointer: Pointer, start: u64, size: u64) -> Pointer {
        let checked_size = size.next_multiple_of(self.settings.target.bounds_granularity(space).into());
        Pointer { origin: Origin::Checked(Bounds { start, size, checked_size }), ..pointer }
    }

    /// A pointer into `space` that is about to be followed, with its buffer's bounds if they count.
    pub(crate) fn checked(&self, space: AddressSpace, pointer: Pointer) -> Pointer {
        let target = &self.settings.target;
        let Origin::Region(region) = pointer.origin else { return pointer };
        let region = &self.memory.regions[region];
        let is_checked = match region.backing {
            _ if !matches!(space, AddressSpace::Uniform | AddressSpace::Storage) => false,
            Backing::Missing => target.null_descriptors,
            _ => target.robustness(space) != nacre_ir::Robustness::Unchecked,
        };
        if is_checked { self.bounded(space, pointer, region.base, region.size) } else { pointer }
    }

    fn lanes(
        &self,
        bounds: Bounds,
        pointer: Pointer,
        count: u8,
        size: u64,
        stride: u64,
    ) -> impl Iterator<Item = (Lane, Pointer)> + use<> {
        let first = pointer.address.wrapping_sub(bounds.start);
        let is_whole =
            first.saturating_add(u64::from(count.max(1) - 1) * stride + size) <= bounds.checked_size;
        let is_sure = is_whole || self.settings.target.checks_each_word && size >= 4;
        (0..u64::from(count)).map(move |lane| {
            let offset = first.saturating_add(lane * stride);
            let kind = match offset.saturating_add(size) {
                _ if offset >= bounds.checked_size => Lane::Outside,
                end if end > bounds.size => Lane::Beyond,
                _ if is_sure => Lane::Inside,
                _ => Lane::Doubtful,
            };
            (kind, Pointer::at(bounds.start.wrapping_add(offset)))
        })
    }

    pub(crate) fn load_within(
        &mut self,
        bounds: Bounds,
        who: usize,
        pointer: Pointer,
        ty: ValueType,
        (size, stride): (u64, u64),
    ) -> Result<Datum> {
        let mut datum = Datum::zero(ty.lanes().max(1));
        for (lane, (kind, place)) in self.lanes(bounds, pointer, datum.count, size, stride).enumerate() {
            let (bits, is_undefined) = match kind {
                Lane::Inside => self.memory.read(who, place, size)?,
                _ => (0, kind != Lane::Outside),
            };
            datum.lanes[lane] = if ty.bits() == 1 { u64::from(bits != 0) } else { bits };
            datum.undefined |= u16::from(is_undefined) << lane;
        }
        Ok(datum.fit(ty))
    }

    pub(crate) fn store_within(
        &mut self,
        bounds: Bounds,
        who: usize,
        pointer: Pointer,
        datum: &Datum,
        (size, stride): (u64, u64),
    ) -> Result {
        for (lane, (kind, place)) in self.lanes(bounds, pointer, datum.count, size, stride).enumerate() {
            let inside = bounds.size.saturating_sub(place.address.wrapping_sub(bounds.start)).min(size);
            if inside > 0 {
                let part = Datum::scalar(datum.lanes[lane])
                    .tainted(kind != Lane::Inside || datum.is_lane_undefined(lane));
                self.store_lanes(who, place, &part, inside, None)?;
            }
        }
        Ok(())
    }
}

impl Pointer {
    /// Offsets into a buffer have 32 bits, so a chain of derefs wraps there.
    pub(crate) fn wrapped(self) -> Self {
        let Origin::Checked(Bounds { start, .. }) = self.origin else { return self };
        Self { address: start + u64::from(self.address.wrapping_sub(start) as u32), ..self }
    }

    /// Whether `size` bytes here fail their check.
    pub(crate) fn is_outside(self, size: u64) -> bool {
        matches!(self.origin, Origin::Checked(bounds)
            if self.address.wrapping_sub(bounds.start).saturating_add(size) > bounds.size)
    }
}
