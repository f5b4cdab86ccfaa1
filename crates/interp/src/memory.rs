//! One address space for everything.
//!
//! Each variable and buffer is a region with addresses of its own, so generic pointers, casts and
//! pointers in memory need no special treatment. A private region has the same address in every
//! invocation, but each has its own bytes. A pointer remembers the region that it came from, so
//! that an access which strays into another is caught too.

use std::ops::Range;

use hashbrown::HashMap;
use nacre_ir::AddressSpace;

use crate::bounds::Bounds;
use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::{Image, Resource};

/// The most bytes that a run's variables and values may take.
pub(crate) const MEMORY_LIMIT: u64 = 1 << 30;
/// Every region is aligned to this, and at least this far from the next.
const GAP: u64 = 4096;

/// Bytes, and which of them are undefined.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bytes {
    pub(crate) values: Vec<u8>,
    pub(crate) undefined: Vec<bool>,
}

impl Bytes {
    pub(crate) fn defined(values: Vec<u8>) -> Self {
        Self { undefined: vec![false; values.len()], values }
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    /// Adds `size` undefined bytes, and says where they start.
    pub(crate) fn grow(&mut self, size: u64, fill: u8) -> Result<usize> {
        let start = self.len();
        if size.saturating_add(start as u64) > MEMORY_LIMIT {
            fail!(Limit, "the variables take more than {MEMORY_LIMIT} bytes");
        }
        self.values.resize(start + size as usize, fill);
        self.undefined.resize(start + size as usize, true);
        Ok(start)
    }

    pub(crate) fn forget(&mut self, range: Range<usize>, fill: u8) {
        self.values[range.clone()].fill(fill);
        self.undefined[range].fill(true);
    }

    /// The little-endian number in up to eight bytes, and whether any of them is undefined.
    pub(crate) fn read(&self, range: Range<usize>) -> (u64, bool) {
        let mut bytes = [0; 8];
        bytes[..range.len()].copy_from_slice(&self.values[range.clone()]);
        (u64::from_le_bytes(bytes), self.undefined[range].contains(&true))
    }

    pub(crate) fn write(&mut self, range: Range<usize>, number: u64, undefined: bool) {
        self.values[range.clone()].copy_from_slice(&number.to_le_bytes()[..range.len()]);
        self.undefined[range].fill(undefined);
    }
}

/// A descriptor: its set, its binding and its place in an array of them.
pub(crate) type Slot = (u32, u32, u32);

/// The slot of the buffer whose descriptor is at a byte offset in the resource heap.
pub(crate) const fn heap_slot(offset: u32) -> Slot {
    (u32::MAX, u32::MAX, offset)
}

/// Where a region's bytes are.
#[derive(Clone, Debug)]
pub(crate) enum Backing {
    /// In the region itself.
    Own(Bytes),
    /// In the dispatch's memory, from this byte on.
    Dispatch(usize),
    /// In the workgroup's memory, from this byte on.
    Workgroup(usize),
    /// In each invocation's memory, from this byte on.
    Invocation(usize),
    /// Nowhere: the region stands for the descriptors of a set and binding.
    Descriptors(u32, u32),
    /// Nowhere: the region stands for the heap of samplers, or else that of resources.
    Heap { of_samplers: bool },
    /// Nowhere: the caller did not supply it.
    Missing,
}

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(crate) base: u64,
    pub(crate) size: u64,
    pub(crate) space: AddressSpace,
    pub(crate) backing: Backing,
    /// What errors call it.
    pub(crate) name: String,
}

/// What a pointer was derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A number or stored bytes, so only its address tells.
    Unknown,
    /// An index outside its array. That is an error only once the pointer is used.
    BadIndex,
    /// A texel, which the address numbers.
    Texel,
    Region(usize),
    /// A buffer whose bounds are checked. A pointer is only ever this on its way into an access.
    Checked(Bounds),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub(crate) address: u64,
    pub(crate) origin: Origin,
}

impl Pointer {
    pub(crate) fn at(address: u64) -> Self {
        Self { address, origin: Origin::Unknown }
    }

    pub(crate) fn plus(self, bytes: u64) -> Self {
        Self { address: self.address.wrapping_add(bytes), ..self }
    }
}

impl From<&Datum> for Pointer {
    fn from(datum: &Datum) -> Self {
        let origin = match datum.lanes[1] {
            0 => Origin::Unknown,
            1 => Origin::BadIndex,
            2 => Origin::Texel,
            region => Origin::Region(region as usize - 3),
        };
        Self { address: datum.lanes[0], origin }
    }
}

impl From<Pointer> for Datum {
    fn from(pointer: Pointer) -> Self {
        let origin = match pointer.origin {
            Origin::Unknown | Origin::Checked(_) => 0,
            Origin::BadIndex => 1,
            Origin::Texel => 2,
            Origin::Region(region) => region as u64 + 3,
        };
        Self::new(&[pointer.address, origin])
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Memory {
    /// In order of their addresses.
    pub(crate) regions: Vec<Region>,
    pub(crate) dispatch: Bytes,
    pub(crate) workgroup: Bytes,
    pub(crate) invocations: Vec<Bytes>,
    pub(crate) images: HashMap<Resource, Image>,
    pub(crate) address_bits: u8,
}

impl Memory {
    pub(crate) fn new(address_bits: u8) -> Self {
        let empty = Bytes::default;
        Self {
            regions: Vec::new(),
            dispatch: empty(),
            workgroup: empty(),
            invocations: Vec::new(),
            images: HashMap::new(),
            address_bits,
        }
    }

    pub(crate) fn add(&mut self, name: String, space: AddressSpace, size: u64, backing: Backing) -> usize {
        // A 64-bit address does not fit in 32 bits, so code that cuts one is caught.
        let first = if self.address_bits == 64 { 1 << 40 } else { 1 << 16 };
        let base =
            self.regions.last().map_or(first, |last| (last.base + last.size + GAP).next_multiple_of(GAP));
        self.regions.push(Region { base, size, space, backing, name });
        self.regions.len() - 1
    }

    pub(crate) fn start(&self, region: usize) -> Pointer {
        Pointer { address: self.regions[region].base, origin: Origin::Region(region) }
    }

    /// The region that `pointer` belongs to, and its offset there, which may be out of bounds.
    pub(crate) fn find(&self, pointer: Pointer) -> Result<(usize, u64)> {
        let address = pointer.address & mask(self.address_bits);
        let region = match pointer.origin {
            Origin::Region(region) if region < self.regions.len() => region,
            Origin::BadIndex => fail!(OutOfBounds, "an index is out of bounds"),
            Origin::Texel => fail!(Undefined, "a pointer to a texel is only for atomics"),
            _ => match self.regions.partition_point(|region| region.base <= address).checked_sub(1) {
                Some(region) if address - self.regions[region].base < self.regions[region].size + GAP => {
                    region
                }
                _ => fail!(OutOfBounds, "the address {address:#x} is out of bounds of all memory"),
            },
        };
        Ok((region, address.wrapping_sub(self.regions[region].base)))
    }

    /// The `size` bytes that `pointer` points to, for an invocation.
    pub(crate) fn bytes(
        &mut self,
        who: usize,
        pointer: Pointer,
        size: u64,
    ) -> Result<(&mut Bytes, Range<usize>)> {
        let (region, offset) = self.find(pointer)?;
        let Region { size: available, backing, name, .. } = &mut self.regions[region];
        let (bytes, start) = match backing {
            Backing::Own(bytes) => (bytes, 0),
            Backing::Dispatch(start) => (&mut self.dispatch, *start),
            Backing::Workgroup(start) => (&mut self.workgroup, *start),
            Backing::Invocation(start) => (&mut self.invocations[who], *start),
            Backing::Descriptors(..) | Backing::Heap { .. } => {
                fail!(Unsupported, "the bytes of the descriptors in {name}")
            }
            Backing::Missing => fail!(Missing, "{name} was not supplied"),
        };
        if offset.saturating_add(size) > *available {
            let offset = offset as i64;
            fail!(
                OutOfBounds,
                "{size} bytes at offset {offset} are out of bounds of {name}, which has {available}"
            );
        }
        let start = start + offset as usize;
        Ok((bytes, start..start + size as usize))
    }

    pub(crate) fn read(&mut self, who: usize, pointer: Pointer, size: u64) -> Result<(u64, bool)> {
        self.bytes(who, pointer, size).map(|(bytes, range)| bytes.read(range))
    }

    pub(crate) fn write(&mut self, who: usize, pointer: Pointer, size: u64, lane: (u64, bool)) -> Result {
        self.bytes(who, pointer, size).map(|(bytes, range)| bytes.write(range, lane.0, lane.1))
    }

    pub(crate) fn copy(&mut self, who: usize, target: Pointer, source: Pointer, size: u64) -> Result {
        if size > 0 {
            let (bytes, range) = self.bytes(who, source, size)?;
            let (values, undefined) = (bytes.values[range.clone()].to_vec(), bytes.undefined[range].to_vec());
            let (bytes, range) = self.bytes(who, target, size)?;
            bytes.values[range.clone()].copy_from_slice(&values);
            bytes.undefined[range].copy_from_slice(&undefined);
        }
        Ok(())
    }
}
