//! What a variable, member, parameter or entry point is marked with.
//!
//! These use SPIR-V's own vocabulary. Its numbers never change and drivers know them, so nothing
//! is lost or renamed between the frontend, the stored forms and the back end.

use nacre_spirv::{BuiltIn, Decoration, ExecutionMode};
use smallvec::SmallVec;

/// A set of decorations that take at most one literal, in order of their numbers, and a list of
/// those that take a string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decorations(Lists);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Lists {
    literals: SmallVec<[(Decoration, u32); 3]>,
    /// Seldom any, and never an empty list.
    strings: Option<Box<Strings>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Strings(Vec<(Decoration, Box<str>)>);

impl Decorations {
    /// The literal of `decoration`, which is 0 for one that takes none.
    #[inline]
    pub fn get(&self, decoration: Decoration) -> Option<u32> {
        self.0.literals.iter().find(|entry| entry.0 == decoration).map(|entry| entry.1)
    }

    /// Whether `decoration` is present.
    #[inline]
    pub fn has(&self, decoration: Decoration) -> bool {
        self.get(decoration).is_some()
    }

    /// Adds `decoration`, or changes its literal.
    pub fn set(&mut self, decoration: Decoration, literal: u32) {
        match self.0.literals.binary_search_by_key(&decoration, |entry| entry.0) {
            Ok(position) => self.0.literals[position].1 = literal,
            Err(position) => self.0.literals.insert(position, (decoration, literal)),
        }
    }

    /// Takes `decoration` away, with its literal or its strings.
    pub fn remove(&mut self, decoration: Decoration) {
        self.0.literals.retain(|entry| entry.0 != decoration);
        self.0.strings.take_if(|strings| {
            strings.0.retain(|entry| entry.0 != decoration);
            strings.0.is_empty()
        });
    }

    /// Each decoration with its literal.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Decoration, u32)> + '_ {
        self.0.literals.iter().copied()
    }

    /// Whether there is no decoration.
    pub fn is_empty(&self) -> bool {
        self.0.literals.is_empty() && self.0.strings.is_none()
    }

    /// Adds a decoration that takes a string, such as `UserSemantic`. It may be given many times.
    pub fn add_string(&mut self, decoration: Decoration, text: &str) {
        self.0.strings.get_or_insert_default().0.push((decoration, text.into()));
    }

    /// Each decoration that takes a string, in the order added. They are for reflection, and mean
    /// nothing to the code.
    pub fn strings(&self) -> impl ExactSizeIterator<Item = (Decoration, &str)> {
        let strings = self.0.strings.as_ref().map_or(&[][..], |strings| &strings.0);
        strings.iter().map(|(decoration, text)| (*decoration, &**text))
    }

    /// The built-in that this stands for.
    pub fn built_in(&self) -> Option<BuiltIn> {
        self.get(Decoration::BuiltIn).map(BuiltIn)
    }

    /// The interface location.
    pub fn location(&self) -> Option<u32> {
        self.get(Decoration::Location)
    }

    /// The descriptor set and the binding in it.
    pub fn binding(&self) -> Option<(u32, u32)> {
        Some((self.get(Decoration::DescriptorSet).unwrap_or(0), self.get(Decoration::Binding)?))
    }
}

impl FromIterator<(Decoration, u32)> for Decorations {
    fn from_iter<I: IntoIterator<Item = (Decoration, u32)>>(entries: I) -> Self {
        let mut decorations = Self::default();
        entries.into_iter().for_each(|(decoration, literal)| decorations.set(decoration, literal));
        decorations
    }
}

/// An entry point's execution modes, with literal operands: `LocalSizeId` and a `WorkgroupSize`
/// constant are both held as `LocalSize`. `FPFastMathDefault` is held as an IEEE float's width and
/// its mask, for the back end; passes go by instructions' flags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExecutionModes(SmallVec<[(ExecutionMode, SmallVec<[u32; 3]>); 1]>);

impl ExecutionModes {
    /// The operands of the first `mode`.
    pub fn get(&self, mode: ExecutionMode) -> Option<&[u32]> {
        self.iter().find(|entry| entry.0 == mode).map(|entry| entry.1)
    }

    /// Whether `mode` is present.
    pub fn has(&self, mode: ExecutionMode) -> bool {
        self.get(mode).is_some()
    }

    /// Adds a mode. Those that name a float width may be present once for each width.
    pub fn add(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.0.push((mode, operands.into()));
    }

    /// Takes every `mode` away.
    pub fn remove(&mut self, mode: ExecutionMode) {
        self.0.retain(|entry| entry.0 != mode);
    }

    /// Each mode with its operands, in the order added.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ExecutionMode, &[u32])> {
        self.0.iter().map(|(mode, operands)| (*mode, operands.as_slice()))
    }
}
