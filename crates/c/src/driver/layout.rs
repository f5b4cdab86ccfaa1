//! A pipeline layout, as a callback that says where each binding's descriptors are.

use std::ffi::c_void;

use nacre::ir::{DescriptorMemory, DescriptorPlace, DescriptorRequest};

use super::builder::{misuse, number_type};
use crate::boundary::{self, Growing};
use crate::numbers::{NACRE_NONE, RESOURCE};
use crate::status::Outcome;

/// The descriptors that a layout is asked about.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreDescriptorRequest {
    /// sizeof(NacreDescriptorRequest), as the library has it.
    pub size: usize,
    /// The set, or NACRE_NONE for a heap.
    pub set: u32,
    /// The binding, or NACRE_NONE for a heap.
    pub binding: u32,
    /// The NACRE_RESOURCE_* that the shader declares.
    pub resource: u32,
    /// 1 if samplers are meant. A combined image and sampler is asked about twice.
    pub is_sampler: u32,
    /// How many descriptors the shader declares, or 0 if that is known only at run time.
    pub count: u32,
    /// 0.
    pub reserved: u32,
}

/// The handle is the 32-bit number `offset + index * stride`.
pub const NACRE_PLACE_TABLE: u32 = 1;
/// The handle has `lanes` of `bits`, and is read at `offset + index * stride` bytes into the memory of `set`.
pub const NACRE_PLACE_MEMORY: u32 = 2;
/// The same for a buffer whose address, its first 64 bits, is moved by the dynamic offset `first_offset + index`.
pub const NACRE_PLACE_DYNAMIC: u32 = 3;
/// A uniform block's `byte_size` bytes lie at `offset` in the memory of `set`.
pub const NACRE_PLACE_INLINE: u32 = 4;
/// Every element has one handle: `lanes` 32-bit `words`.
pub const NACRE_PLACE_CONSTANT: u32 = 5;

/// Where the descriptors of a binding are. The callback gets it zeroed, with its `size` set, and fills in its kind's fields.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreDescriptorPlace {
    /// sizeof(NacreDescriptorPlace).
    pub size: usize,
    /// NACRE_PLACE_*.
    pub kind: u32,
    /// The number that NACRE_OP_DESCRIPTOR_SET_ADDRESS gets. A driver may have sets of its own.
    pub set: u32,
    /// Where element 0 is.
    pub offset: u32,
    /// The distance from one element to the next.
    pub stride: u32,
    /// The bit size of a handle's lanes.
    pub bits: u32,
    /// How many it has.
    pub lanes: u32,
    /// The position of element 0's among all the dynamic offsets.
    pub first_offset: u32,
    /// The bytes of an inline block.
    pub byte_size: u32,
    /// A constant handle.
    pub words: [u32; 16],
}

// SAFETY: it has only numbers.
unsafe impl Growing for NacreDescriptorPlace {}

pub(super) type Callback =
    unsafe extern "C" fn(*mut c_void, *const NacreDescriptorRequest, *mut NacreDescriptorPlace) -> bool;

pub(super) unsafe fn ask(
    callback: Callback,
    user_data: *mut c_void,
    request: &DescriptorRequest,
) -> Outcome<Option<DescriptorPlace>> {
    let (set, binding) = request.binding.unwrap_or((NACRE_NONE, NACRE_NONE));
    let request = NacreDescriptorRequest {
        size: size_of::<NacreDescriptorRequest>(),
        set,
        binding,
        resource: RESOURCE.number(request.kind.name())?,
        is_sampler: request.is_sampler.into(),
        count: request.count.unwrap_or(0),
        reserved: 0,
    };
    let mut place = NacreDescriptorPlace { size: size_of::<NacreDescriptorPlace>(), ..Growing::zeroed() };
    // SAFETY: the driver's function is called as its type says. It may have put a smaller size of its own.
    let place = unsafe {
        if !callback(user_data, &request, &mut place) {
            return Ok(None);
        }
        boundary::read(&place, "place")?
    };
    let NacreDescriptorPlace { set, offset, stride, .. } = place;
    let memory = || {
        number_type(place.bits, place.lanes as usize).map(|ty| DescriptorMemory::new(set, offset, stride, ty))
    };
    Ok(Some(match place.kind {
        NACRE_PLACE_TABLE => DescriptorPlace::Table { first: offset, stride },
        NACRE_PLACE_MEMORY => DescriptorPlace::Memory(memory()?),
        NACRE_PLACE_DYNAMIC => {
            DescriptorPlace::Dynamic { descriptor: memory()?, first_offset: place.first_offset }
        }
        NACRE_PLACE_INLINE => DescriptorPlace::Inline { set, offset, size: place.byte_size },
        NACRE_PLACE_CONSTANT => DescriptorPlace::Constant(
            place.words[..number_type(32, place.lanes as usize)?.lanes().into()].into(),
        ),
        kind => return Err(misuse(format_args!("a descriptor's place cannot have the kind {kind}"))),
    }))
}
