//! What instructions and enumerants need, and whether a module has declared it.

use std::fmt;

use crate::generated::extensions::EXTENSIONS;
use crate::{Capability, Enumerant, ExtendedSet, InstructionInfo, Op, OperandKind, Version};

/// What a module must declare to use an instruction or an enumerant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Requirements {
    unconditional: bool,
    first_version: Option<Version>,
    last_version: Option<Version>,
    /// For a capability, which needs no other, those that it implies.
    capabilities: &'static [Capability],
    implied: bool,
    extensions: &'static [Extension],
}

impl Requirements {
    pub(crate) const NONE: Self = Self {
        unconditional: true,
        first_version: Some(Version::V1_0),
        last_version: None,
        capabilities: &[],
        implied: false,
        extensions: &[],
    };

    /// If not empty, one of these must be declared.
    pub const fn capabilities(&self) -> &'static [Capability] {
        if self.implied { &[] } else { self.capabilities }
    }

    /// Any one of these makes it available before [`Self::first_version`].
    pub const fn extensions(&self) -> &'static [Extension] {
        self.extensions
    }

    /// The first version that has it; `None` if only an extension or a capability brings it.
    pub const fn first_version(&self) -> Option<Version> {
        self.first_version
    }

    /// The last version that has it, if it was removed.
    pub const fn last_version(&self) -> Option<Version> {
        self.last_version
    }
}

/// The clauses of a generated row.
pub(crate) mod row {
    use super::{Capability, Extension, Requirements, Version};

    pub(crate) const fn capabilities(row: Requirements, capabilities: &'static [Capability]) -> Requirements {
        Requirements { capabilities, unconditional: false, ..row }
    }

    pub(crate) const fn implies(row: Requirements, capabilities: &'static [Capability]) -> Requirements {
        Requirements { capabilities, implied: true, ..row }
    }

    pub(crate) const fn extensions(row: Requirements, extensions: &'static [Extension]) -> Requirements {
        Requirements { extensions, ..row }
    }

    pub(crate) const fn reserved(row: Requirements, (): ()) -> Requirements {
        Requirements { first_version: None, unconditional: false, ..row }
    }

    pub(crate) const fn since(row: Requirements, version: Version) -> Requirements {
        Requirements { first_version: Some(version), unconditional: false, ..row }
    }

    pub(crate) const fn until(row: Requirements, version: Version) -> Requirements {
        Requirements { last_version: Some(version), unconditional: false, ..row }
    }
}

/// An extension that the grammar mentions. Store it by name: its order changes with the grammar.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extension(pub(crate) u16);

/// Something that an extension makes available.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Enabled {
    /// A core instruction.
    Instruction(&'static InstructionInfo),
    /// An enumerant, such as a capability.
    Enumerant(OperandKind, &'static Enumerant),
    /// An instruction of an extended set.
    ExtendedInstruction(ExtendedSet, &'static Enumerant),
}

impl Extension {
    /// The name, such as `SPV_KHR_ray_query`.
    pub fn name(self) -> &'static str {
        EXTENSIONS[usize::from(self.0)]
    }

    /// Looks up a name.
    pub fn from_name(name: &str) -> Option<Self> {
        EXTENSIONS.binary_search(&name).ok().map(|index| Self(index as u16))
    }

    /// Every extension, sorted by name.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..EXTENSIONS.len() as u16).map(Self)
    }

    /// Everything that the extension makes available, directly or through one of its capabilities.
    pub fn enables(self) -> Vec<Enabled> {
        let lists = |needs: &Requirements| needs.extensions.contains(&self);
        let enables = |needs: &Requirements| {
            let mut capabilities = needs.capabilities().iter().filter_map(|capability| capability.info());
            lists(needs)
                || needs.first_version != Some(Version::V1_0)
                    && capabilities.any(|info| lists(&info.requirements))
        };
        let instructions = Op::all().iter().filter(|info| enables(info.requirements()));
        let mut found: Vec<_> = instructions.map(Enabled::Instruction).collect();
        for &kind in OperandKind::ALL {
            let rows = kind.enumerants().iter().filter(|row| enables(&row.requirements));
            found.extend(rows.map(|row| Enabled::Enumerant(kind, row)));
        }
        for &set in ExtendedSet::ALL {
            let rows = set.instructions().iter().filter(|row| enables(&row.requirements));
            found.extend(rows.map(|row| Enabled::ExtendedInstruction(set, row)));
        }
        found
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

const CAPABILITY_COUNT: usize = Capability::GRAMMAR_ROWS.len();
const CAPABILITY_LIMIT: usize = Capability::GRAMMAR_ROWS[CAPABILITY_COUNT - 1].value as usize + 1;

/// The row of each capability, or `u16::MAX`.
static CAPABILITY_ROWS: [u16; CAPABILITY_LIMIT] = {
    let mut rows = [u16::MAX; CAPABILITY_LIMIT];
    let mut row = 0;
    while row < CAPABILITY_COUNT {
        rows[Capability::GRAMMAR_ROWS[row].value as usize] = row as u16;
        row += 1;
    }
    rows
};

impl Capability {
    /// The capabilities that declaring this one declares too. Each may imply more.
    pub fn implies(self) -> &'static [Capability] {
        self.row().map_or(&[], |row| Self::enumerants()[row].requirements.capabilities)
    }

    #[inline]
    fn row(self) -> Option<usize> {
        CAPABILITY_ROWS.get(self.0 as usize).filter(|row| **row != u16::MAX).map(|row| usize::from(*row))
    }
}

/// A set of capabilities that always holds what its members imply.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CapabilitySet([u64; CAPABILITY_COUNT.div_ceil(64)]);

impl CapabilitySet {
    /// The empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a capability and all that it implies. Returns false, adding nothing, if the grammar lacks it.
    pub fn insert(&mut self, capability: Capability) -> bool {
        let Some(row) = capability.row() else { return false };
        if !self.contains(capability) {
            self.0[row / 64] |= 1 << (row % 64);
            self.extend(capability.implies().iter().copied());
        }
        true
    }

    /// Whether the capability was added or is implied.
    #[inline]
    pub fn contains(&self, capability: Capability) -> bool {
        capability.row().is_some_and(|row| self.0[row / 64] >> (row % 64) & 1 != 0)
    }

    /// The members, in the order of their numbers.
    pub fn iter(&self) -> impl Iterator<Item = Capability> + '_ {
        Capability::enumerants().iter().map(|row| Capability(row.value)).filter(|each| self.contains(*each))
    }
}

/// A set of extensions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ExtensionSet([u64; EXTENSIONS.len().div_ceil(64)]);

impl ExtensionSet {
    /// The empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an extension.
    pub fn insert(&mut self, extension: Extension) {
        self.0[usize::from(extension.0 / 64)] |= 1 << (extension.0 % 64);
    }

    /// Whether the extension was added.
    #[inline]
    pub fn contains(&self, extension: Extension) -> bool {
        self.0[usize::from(extension.0 / 64)] >> (extension.0 % 64) & 1 != 0
    }

    /// The members, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = Extension> + '_ {
        Extension::all().filter(|each| self.contains(*each))
    }
}

macro_rules! collection {
    ($set:ident of $member:ident) => {
        impl Extend<$member> for $set {
            fn extend<I: IntoIterator<Item = $member>>(&mut self, members: I) {
                for member in members {
                    self.insert(member);
                }
            }
        }

        impl FromIterator<$member> for $set {
            fn from_iter<I: IntoIterator<Item = $member>>(members: I) -> Self {
                let mut set = Self::new();
                set.extend(members);
                set
            }
        }

        impl fmt::Debug for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_set().entries(self.iter()).finish()
            }
        }
    };
}

collection!(CapabilitySet of Capability);
collection!(ExtensionSet of Extension);

/// What a module has declared.
///
/// ```
/// use nacre_spirv::{Capability, Features, Op, Version};
/// let mut features = Features::new(Version::V1_3);
/// features.capabilities.insert(Capability::Geometry);
/// assert!(features.check(Op::Kill.info().unwrap().requirements()).is_ok());
/// let missing = features.check(Op::CopyLogical.info().unwrap().requirements()).unwrap_err();
/// assert_eq!(missing.to_string(), "needs SPIR-V 1.4");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// The version in its header.
    pub version: Version,
    /// Its capabilities.
    pub capabilities: CapabilitySet,
    /// Its extensions.
    pub extensions: ExtensionSet,
}

impl Features {
    /// No capability and no extension.
    pub fn new(version: Version) -> Self {
        Self { version, capabilities: CapabilitySet::new(), extensions: ExtensionSet::new() }
    }

    /// Whether what is declared meets the requirements.
    ///
    /// This applies the grammar alone. The specification has exceptions in prose: the built-ins
    /// `ClipDistance` and `CullDistance` need their capability only when they are used.
    ///
    /// # Errors
    /// With what is missing.
    #[inline]
    pub fn check(&self, needs: &Requirements) -> Result<(), Missing> {
        if needs.unconditional { Ok(()) } else { self.check_conditions(needs) }
    }

    fn check_conditions(&self, needs: &Requirements) -> Result<(), Missing> {
        let declared = || needs.capabilities().iter().filter(|each| self.capabilities.contains(**each));
        if !needs.capabilities().is_empty() && declared().next().is_none() {
            return Err(Missing::Capability(needs.capabilities()));
        }
        if let Some(last) = needs.last_version.filter(|last| self.version > *last) {
            return Err(Missing::Removed(last));
        }
        let extended =
            |needs: &Requirements| needs.extensions.iter().any(|each| self.extensions.contains(*each));
        let available = match needs.first_version {
            Some(first) => self.version >= first,
            None => needs.extensions.is_empty(),
        };
        // The grammar often names an extension only on the capability that it brings.
        let by_capability = || {
            let mut capabilities = declared().filter_map(|capability| capability.info());
            capabilities.any(|info| extended(&info.requirements))
        };
        if available || extended(needs) || by_capability() {
            return Ok(());
        }
        Err(Missing::Version { first: needs.first_version, extensions: needs.extensions })
    }
}

/// What a module lacks. It displays as a predicate: "needs the capability Int64".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// Any one of these capabilities.
    Capability(&'static [Capability]),
    /// A later version or an extension.
    #[non_exhaustive]
    Version {
        /// The first version that would do.
        first: Option<Version>,
        /// Any one of these would do instead.
        extensions: &'static [Extension],
    },
    /// An earlier version: this is the last that would do.
    Removed(Version),
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn any_of(names: &[impl ToString]) -> String {
            names.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
        }
        match *self {
            Self::Capability(any) => write!(f, "needs the capability {}", any_of(any)),
            Self::Version { first: Some(first), extensions: [] } => write!(f, "needs SPIR-V {first}"),
            Self::Version { first: Some(first), extensions } => {
                write!(f, "needs SPIR-V {first} or the extension {}", any_of(extensions))
            }
            Self::Version { extensions, .. } => write!(f, "needs the extension {}", any_of(extensions)),
            Self::Removed(last) => write!(f, "was removed after SPIR-V {last}"),
        }
    }
}

impl std::error::Error for Missing {}
