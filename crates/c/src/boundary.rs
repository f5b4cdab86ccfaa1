//! Turns the caller's pointers into references, or into errors that name the argument.
//!
//! Each unsafe block here rests on the crate's contract, and on the checks just before it.

use std::ffi::{CStr, c_char};
use std::ptr;

use crate::status::{NacreError, Outcome};

fn check<T>(pointer: *const T, name: &str) -> Outcome {
    if pointer.is_null() {
        Err(NacreError::argument(format_args!("`{name}` is null")))
    } else if !pointer.is_aligned() {
        Err(NacreError::argument(format_args!("`{name}` is not aligned")))
    } else {
        Ok(())
    }
}

pub(crate) unsafe fn reference<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    check(pointer, name).map(|()| unsafe { &*pointer })
}

pub(crate) unsafe fn optional<T: Copy>(pointer: *const T, name: &str) -> Outcome<Option<T>> {
    (!pointer.is_null()).then(|| unsafe { reference(pointer, name) }.copied()).transpose()
}

pub(crate) unsafe fn mutable<'a, T>(pointer: *mut T, name: &str) -> Outcome<&'a mut T> {
    check(pointer, name).map(|()| unsafe { &mut *pointer })
}

/// An array, whose pointer may be null if its count is zero.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(NacreError::argument(format_args!("`{name}` cannot have {count} elements")));
    }
    check(first, name).map(|()| unsafe { std::slice::from_raw_parts(first, count) })
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    check(pointer, name)?;
    unsafe { CStr::from_ptr(pointer) }
        .to_str()
        .map_err(|_| NacreError::argument(format_args!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Outcome<Option<&'a str>> {
    (!pointer.is_null()).then(|| unsafe { text(pointer, name) }).transpose()
}

/// Refuses bits that have no meaning in this release.
pub(crate) fn flags(given: u32, known: u32, name: &str) -> Outcome<u32> {
    match given & !known {
        0 => Ok(given),
        unknown => Err(NacreError::argument(format_args!("`{name}` has the unknown bits {unknown:#x}"))),
    }
}

/// Refuses a `reserved` field that is not 0, so that a later release can give it a meaning.
pub(crate) fn reserved(given: u32, structure: &str) -> Outcome {
    match given {
        0 => Ok(()),
        _ => Err(NacreError::argument(format_args!(
            "the `reserved` of a {structure} is {given}, but must be 0"
        ))),
    }
}

/// Writes a result to memory that may hold anything.
pub(crate) unsafe fn put<T>(place: *mut T, name: &str, value: T) -> Outcome {
    check(place, name).map(|()| unsafe { place.write(value) })
}

/// Gives the caller a handle to what `make` makes, or null if that fails.
pub(crate) unsafe fn create<T>(place: *mut *mut T, name: &str, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    unsafe {
        put(place, name, ptr::null_mut())?;
        put(place, name, Box::into_raw(Box::new(make()?)))
    }
}

pub(crate) unsafe fn destroy<T>(handle: *mut T) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// A structure whose first field is its size as the caller's header has it.
///
/// # Safety
/// It is `repr(C)` and starts with a `usize`. Any bits, zeroes too, are a valid value of it.
pub(crate) unsafe trait Growing: Copy {
    /// Its size in each earlier release that had fewer fields: the offset of the first field that came after.
    const EARLIER_SIZES: &[usize] = &[];

    fn zeroed() -> Self {
        // SAFETY: the trait's promise.
        unsafe { std::mem::zeroed() }
    }
}

pub(crate) unsafe fn size_of_given<T: Growing>(pointer: *const T, name: &str) -> Outcome<usize> {
    check(pointer, name)?;
    let (size, whole) = (unsafe { pointer.cast::<usize>().read() }, size_of::<T>());
    if size == whole || T::EARLIER_SIZES.contains(&size) {
        return Ok(size);
    }
    let hint = if size > whole { "; is the header newer than the library?" } else { "" };
    Err(NacreError::argument(format_args!("the `size` of `{name}` is {size}, but must be {whole}{hint}")))
}

/// The caller's structure. The fields that its header lacks are those of `rest`.
pub(crate) unsafe fn read_over<T: Growing>(pointer: *const T, name: &str, mut rest: T) -> Outcome<T> {
    unsafe {
        pointer.cast::<u8>().copy_to_nonoverlapping((&raw mut rest).cast(), size_of_given(pointer, name)?)
    };
    Ok(rest)
}

pub(crate) unsafe fn read<T: Growing>(pointer: *const T, name: &str) -> Outcome<T> {
    unsafe { read_over(pointer, name, T::zeroed()) }
}

/// An array of structures, which all have the size of the first.
pub(crate) unsafe fn read_all<T: Growing>(first: *const T, count: usize, name: &str) -> Outcome<Vec<T>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    unsafe {
        let stride = size_of_given(first, name)?;
        array(first.cast::<u8>(), stride.saturating_mul(count), name)?;
        let each = |index: usize| {
            let (pointer, name) = (first.byte_add(index * stride), format!("{name}[{index}]"));
            if size_of_given(pointer, &name)? != stride {
                return Err(NacreError::argument(format_args!(
                    "the `size` of `{name}` is not that of the first"
                )));
            }
            read(pointer, &name)
        };
        (0..count).map(each).collect()
    }
}

/// Fills the fields that the caller's header has, but for the size. They are zeroes if `make` fails.
pub(crate) unsafe fn fill<T: Growing>(
    place: *mut T,
    name: &str,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome {
    const START: usize = size_of::<usize>();
    unsafe {
        let count = size_of_given(place, name)? - START;
        let fields = place.cast::<u8>().add(START);
        fields.write_bytes(0, count);
        let made = make()?;
        fields.copy_from_nonoverlapping((&raw const made).cast::<u8>().add(START), count);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown {
        size: usize,
        old: usize,
        new: usize,
    }

    // SAFETY: it has only numbers.
    unsafe impl Growing for Grown {
        const EARLIER_SIZES: &[usize] = &[std::mem::offset_of!(Self, new)];
    }

    #[test]
    fn a_caller_with_an_older_header_has_only_its_own_fields_touched() {
        let size = Grown::EARLIER_SIZES[0];
        let mut older = [size, 1, size, 2];
        let first = older.as_mut_ptr().cast::<Grown>();
        // SAFETY: the array holds two structures of the earlier size.
        unsafe {
            let all = read_all(first, 2, "all").unwrap();
            assert_eq!(all, [1, 2].map(|old| Grown { size, old, new: 0 }));
            fill(first, "first", || Ok(Grown { size: 0, old: 7, new: 8 })).unwrap();
        }
        assert_eq!(older, [size, 7, size, 2]);
    }
}
