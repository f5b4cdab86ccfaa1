//! The literals of intrinsics, texture instructions and a driver's operations, by name and type.
//!
//! A [`Key`] names an attribute. It serves every operation that has one of that name, wherever in
//! the operation's list it stands.
//!
//! ```
//! use nacre_ir::attribute::{ACCESS, ALIGNMENT, Attributes, OPERATION};
//! use nacre_ir::{Access, Instruction, Intrinsic, Operation, ValueType};
//!
//! let attributes = Attributes::new(Intrinsic::LOAD_GLOBAL).with(ALIGNMENT, 16);
//! let load = Instruction::new(Operation::Intrinsic(Intrinsic::LOAD_GLOBAL), ValueType::WORD, &[])
//!     .with_attributes(&attributes);
//! assert_eq!(load.attribute(ALIGNMENT), 16);
//! assert_eq!(load.attribute(ACCESS), Access::NONE);
//! assert_eq!(load.find_attribute(OPERATION), None);
//! ```

mod keys;
mod word;

use std::marker::PhantomData;
use std::ops::Deref;

use nacre_spirv::Scope;

pub use self::keys::*;
pub use self::word::Word;
use crate::{Access, Attribute, Body, Globals, Instruction, Intrinsic, IntrinsicInfo, Operation, Value};

/// The attributes of every texture instruction. The optional ones describe an image that a number names.
const TEXTURE: &[Attribute] = &[
    listed::access,
    listed::scope,
    listed::dimension.optional(),
    listed::arrayed.optional(),
    listed::multisampled.optional(),
    listed::storage.optional(),
    listed::image_format.optional(),
    listed::bindless.optional(),
    listed::bindless_sampler.optional(),
    listed::in_bounds.optional(),
];

/// The name of an attribute whose values have type `T`.
///
/// A driver makes keys for its own operations, or uses Nacre's:
///
/// ```
/// use nacre_ir::attribute::{ACCESS, Attributes, Key};
/// use nacre_ir::{Attribute, IntrinsicInfo, Shape};
///
/// const BANK: Key<u32> = Key::new("bank");
/// const LISTED: &[Attribute] = &[ACCESS.attribute(), BANK.attribute()];
/// let info = IntrinsicInfo::new("toy.load", &[], Shape::U32).with_attributes(LISTED);
/// let words = Attributes::described(&info).with(BANK, 3);
/// assert_eq!(BANK.read(info.attributes(), &words), Some(3));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Key<T> {
    name: &'static str,
    tag: u64,
    ty: PhantomData<fn() -> T>,
}

impl<T: Word> Key<T> {
    /// The key of the attributes that IR text calls `name`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, tag: crate::intrinsic::tag(name), ty: PhantomData }
    }

    /// Its entry in [a description](IntrinsicInfo::with_attributes).
    pub const fn attribute(self) -> Attribute {
        Attribute::new(self.name, T::KIND)
    }

    /// Where it stands among the attributes that an operation lists.
    #[doc(hidden)]
    #[inline(always)]
    pub fn position(self, listed: &[Attribute]) -> Option<usize> {
        let position = listed.iter().position(|it| it.tag == self.tag && it.kind() == T::KIND)?;
        debug_assert_eq!(listed[position].name(), self.name, "two names have one tag");
        Some(position)
    }

    /// Its value in `words`, the attributes of an operation that lists `listed`. There is none if it
    /// is not listed, or if its bits stand for nothing, which the validator refuses.
    #[inline(always)]
    pub fn read(self, listed: &[Attribute], words: &[u32]) -> Option<T> {
        T::from_word(words.get(self.position(listed)?).copied().unwrap_or(0))
    }
}

#[cold]
#[track_caller]
fn missing(name: &str) -> ! {
    panic!("the operation has no valid attribute `{name}`")
}

/// How many of `words` an instruction stores: all but the [optional](Attribute::optional) ones at
/// the end that are 0. So equal instructions have equal words, and an attribute that a release adds
/// is not seen by a program that does not ask for it.
#[inline]
pub(crate) fn stored_length(listed: &[Attribute], words: &[u32]) -> usize {
    let is_stored = |(attribute, &word): (&Attribute, &u32)| !attribute.is_optional() || word != 0;
    listed.iter().zip(words).rposition(is_stored).map_or(0, |last| last + 1)
}

/// The attributes of a `load` or a `store`, which are too common to look for by name.
#[doc(hidden)]
#[inline(always)]
pub fn of_access(access: Access, alignment: u32, scope: Scope) -> [u32; 3] {
    let words = [access.bits(), alignment, scope.0];
    debug_assert!([Intrinsic::LOAD, Intrinsic::STORE].into_iter().all(|intrinsic| {
        *Attributes::new(intrinsic).with(ACCESS, access).with(ALIGNMENT, alignment).with(SCOPE, scope)
            == words
    }));
    words
}

/// The attributes of an instruction that is to be built. Those that are not set are 0: no access
/// qualities, no stated alignment. A reference to it serves wherever `&[u32]` is asked for.
#[derive(Clone, Copy, Debug)]
pub struct Attributes {
    listed: &'static [Attribute],
    words: [u32; Self::CAPACITY],
}

impl Attributes {
    /// The most attributes that an operation built this way may list.
    pub const CAPACITY: usize = 12;

    #[inline(always)]
    fn listing(listed: &'static [Attribute]) -> Self {
        assert!(listed.len() <= Self::CAPACITY, "an operation has too many attributes");
        Self { listed, words: [0; Self::CAPACITY] }
    }

    /// The attributes of an intrinsic.
    #[inline(always)]
    pub fn new(intrinsic: Intrinsic) -> Self {
        Self::listing(intrinsic.info().attributes())
    }

    /// The attributes of a texture instruction: [`ACCESS`] and [`SCOPE`], and where its image is a
    /// number, those from [`DIMENSION`] on.
    #[inline(always)]
    pub fn texture() -> Self {
        Self::listing(TEXTURE)
    }

    /// The attributes of a driver's operation.
    ///
    /// # Panics
    /// If it lists more than [`CAPACITY`](Self::CAPACITY).
    pub fn described(info: &IntrinsicInfo) -> Self {
        Self::listing(info.attributes())
    }

    /// The same, with one set.
    ///
    /// # Panics
    /// If the operation has no such attribute.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn with<T: Word>(mut self, key: Key<T>, value: T) -> Self {
        let Some(position) = key.position(self.listed) else { missing(key.name) };
        self.words[position] = value.to_word();
        self
    }

    /// The same, with one set if the operation has it.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn with_if_listed<T: Word>(self, key: Key<T>, value: T) -> Self {
        if key.position(self.listed).is_some() { self.with(key, value) } else { self }
    }

    /// The same, with the values that `other` has under the same names: what a lowering of `load` to
    /// `load_global` starts from.
    #[must_use]
    pub fn like(mut self, other: &Self) -> Self {
        for (word, own) in self.words.iter_mut().zip(self.listed) {
            let is_same = |listed: &Attribute| listed.tag == own.tag && listed.kind() == own.kind();
            if let Some(position) = other.listed.iter().position(is_same) {
                *word = other.words[position];
            }
        }
        self
    }

    /// The value of one, if the operation has it.
    #[inline]
    pub fn get<T: Word>(&self, key: Key<T>) -> Option<T> {
        key.read(self.listed, &self.words)
    }

    fn filled(listed: &'static [Attribute], words: &[u32]) -> Self {
        let mut attributes = Self::listing(listed);
        attributes.words.iter_mut().zip(words).for_each(|(own, &word)| *own = word);
        attributes
    }
}

impl Deref for Attributes {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.words[..stored_length(self.listed, &self.words)]
    }
}

impl Operation {
    /// The attributes that a built-in operation lists. Those of a driver's own are in its registry:
    /// see [`Globals::listed_attributes`].
    #[inline(always)]
    pub fn listed_attributes(self) -> &'static [Attribute] {
        match self {
            Self::Intrinsic(intrinsic) | Self::Callback(intrinsic, _) => intrinsic.info().attributes(),
            Self::Texture(_) => TEXTURE,
            _ => &[],
        }
    }
}

impl Instruction<'_> {
    /// An attribute of an intrinsic or a texture instruction.
    ///
    /// # Panics
    /// If it has no such attribute.
    #[inline(always)]
    #[track_caller]
    pub fn attribute<T: Word>(&self, key: Key<T>) -> T {
        let Some(value) = self.find_attribute(key) else { missing(key.name) };
        value
    }

    /// An attribute, if this is an intrinsic or a texture instruction that has it.
    /// [`Globals::attribute`] also reads those of a driver's operations.
    #[inline(always)]
    pub fn find_attribute<T: Word>(&self, key: Key<T>) -> Option<T> {
        key.read(self.operation.listed_attributes(), self.attributes)
    }

    /// The attributes of an intrinsic or a texture instruction, to build a changed copy with.
    pub fn copy_attributes(&self) -> Attributes {
        Attributes::filled(self.operation.listed_attributes(), self.attributes)
    }
}

impl Body {
    /// [`Instruction::attribute`] of the instruction `value`.
    ///
    /// # Panics
    /// If it has no such attribute.
    #[inline(always)]
    #[track_caller]
    pub fn attribute<T: Word>(&self, value: Value, key: Key<T>) -> T {
        let listed = self.operation(value).listed_attributes();
        let Some(value) = key.read(listed, self.attributes(value)) else { missing(key.name) };
        value
    }

    /// Changes an attribute of an intrinsic or a texture instruction.
    ///
    /// # Panics
    /// If it has no such attribute.
    #[track_caller]
    pub fn change_attribute<T: Word>(&mut self, value: Value, key: Key<T>, new: T) {
        let attributes = self.instruction(value).copy_attributes().with(key, new);
        self.set_attributes(value, &attributes);
    }
}

impl Globals {
    /// The attributes that any operation lists, a driver's own too.
    #[inline]
    pub fn listed_attributes(&self, operation: Operation) -> &'static [Attribute] {
        match operation {
            Operation::Extension(extension) => {
                self.registry().get(extension).map_or(&[], IntrinsicInfo::attributes)
            }
            _ => operation.listed_attributes(),
        }
    }

    /// An attribute of any instruction that has it, a driver's own too.
    #[inline]
    pub fn attribute<T: Word>(&self, instruction: &Instruction<'_>, key: Key<T>) -> Option<T> {
        key.read(self.listed_attributes(instruction.operation), instruction.attributes)
    }
}
