//! Arguments that are mostly right, so that a sequence gets far, and now and then wrong.

use std::any::Any;
use std::ffi::{CString, c_char};
use std::ops::{Deref, DerefMut};
use std::ptr;

use nacre_c::source::{NacreSource, NacreSpecialization, NacreSpecializationEntry};
use nacre_fuzz::Random;

/// One more than the greatest `NACRE_OP_*`.
pub fn operation_bound() -> u32 {
    static BOUND: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| {
        (1..).find(|&number| nacre_c::numbers::nacre_op_name(number).is_null()).expect("the list ends")
    });
    *BOUND
}

/// A structure of the header's, as C's `{0}` makes it.
pub fn zeroed<T: Copy>() -> T {
    unsafe { std::mem::zeroed() }
}

/// Makes the arguments of one call, and owns what they point to.
pub struct Arguments {
    random: Random,
    /// Whether any may be wrong. Most calls have too many arguments to get past their checks otherwise.
    is_careless: bool,
    owned: Vec<Box<dyn Any>>,
}

impl Deref for Arguments {
    type Target = Random;

    fn deref(&self) -> &Random {
        &self.random
    }
}

impl DerefMut for Arguments {
    fn deref_mut(&mut self) -> &mut Random {
        &mut self.random
    }
}

impl Arguments {
    pub fn new(seed: u32) -> Self {
        let mut random = Random(seed.into());
        Self { is_careless: random.one_in(4), random, owned: Vec::new() }
    }

    pub fn slips(&mut self) -> bool {
        self.is_careless && self.one_in(12)
    }

    /// Mostly `right`.
    pub fn number(&mut self, right: u32) -> u32 {
        if self.slips() { self.edge() } else { right }
    }

    /// Mostly from `least` to `most`.
    pub fn within(&mut self, least: u32, most: u32) -> u32 {
        let right = least + self.below((most - least + 1) as usize) as u32;
        self.number(right)
    }

    /// Mostly one of these.
    pub fn usually<const N: usize>(&mut self, numbers: [u32; N]) -> u32 {
        let right = self.among(numbers);
        self.number(right)
    }

    /// Mostly a quarter of the `known` bits.
    pub fn flags(&mut self, known: u32) -> u32 {
        let right = self.word() & self.word() & known;
        self.number(right)
    }

    /// The `size` of a structure. It is never more than the structure has.
    pub fn size<T>(&mut self) -> usize {
        if self.slips() { self.below(size_of::<T>()) } else { size_of::<T>() }
    }

    pub fn or_null<T>(&mut self, pointer: *mut T) -> *mut T {
        if self.slips() { ptr::null_mut() } else { pointer }
    }

    pub fn array<T: 'static>(&mut self, mut elements: Vec<T>) -> (*const T, usize) {
        let (first, count) = (elements.as_mut_ptr(), elements.len());
        self.owned.push(Box::new(elements));
        (if count == 0 { ptr::null() } else { self.or_null(first) }, count)
    }

    /// An array of up to `most` elements.
    pub fn list<T: 'static>(
        &mut self,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> (*const T, usize) {
        let elements = (0..self.below(most + 1)).map(|_| make(self)).collect();
        self.array(elements)
    }

    pub fn pointer<T: 'static>(&mut self, value: T) -> *const T {
        self.array(vec![value]).0
    }

    /// A pointer once in so many times, and otherwise null.
    pub fn optional<T: 'static>(&mut self, times: usize, make: impl FnOnce(&mut Self) -> T) -> *const T {
        if !self.one_in(times) {
            return ptr::null();
        }
        let value = make(self);
        self.pointer(value)
    }

    pub fn text(&mut self, right: &str) -> *const c_char {
        let wrong = self.among([&b""[..], b",", b"\xff", b"a.b", "\u{e9}".as_bytes()]);
        let text = CString::new(if self.slips() { wrong } else { right.as_bytes() }).unwrap_or_default();
        self.array(text.into_bytes_with_nul()).0.cast()
    }

    /// The name of one of Nacre's passes.
    pub fn pass_name(&mut self) -> &'static str {
        self.pick(&nacre::passes()).expect("there are passes").name()
    }

    pub fn specialization(&mut self) -> NacreSpecialization {
        const VALUES: u32 = 6;
        let (data, count) = {
            let value = |_| if self.one_in(6) { self.edge() } else { self.below(9) as u32 };
            let values = (0..VALUES + 1).map(value).collect();
            self.array(values)
        };
        let ids: Vec<u32> = (0..VALUES).filter(|_| self.one_in(2)).collect();
        let entry = |id| NacreSpecializationEntry {
            id: self.number(id),
            offset: self.number(4 * id),
            size: self.usually([4, 4, 4, 4, 1, 2, 8]) as usize,
        };
        let entries = ids.into_iter().map(entry).collect();
        let (entries, entry_count) = self.array(entries);
        NacreSpecialization {
            entry_count: entry_count as u32,
            entries,
            data_size: 4 * count,
            data: data.cast(),
        }
    }

    pub fn source(&mut self, module: &[u8]) -> NacreSource {
        // The code need not be aligned.
        let start = usize::from(self.one_in(8));
        let code = self.array([&[0][..start], module].concat()).0;
        NacreSource {
            size: self.size::<NacreSource>(),
            code: if code.is_null() { ptr::null() } else { code.wrapping_add(start).cast() },
            code_size: module.len(),
            entry_point: if self.one_in(6) { self.text("main") } else { ptr::null() },
            stage: if self.slips() { self.within(1, 15) } else { 0 },
            flags: self.flags(0b111),
            specialization: self.optional(3, Self::specialization),
        }
    }
}
