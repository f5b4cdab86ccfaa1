//! The operations that a driver adds.

use std::ops::Index;

use crate::{Extension, IntrinsicInfo};

/// A driver's own intrinsics and ALU operations. A module shares one through
/// [`Globals::set_registry`](crate::Globals::set_registry), and the readers of the stored forms
/// are given it too.
///
/// ```
/// use nacre_ir::{IntrinsicInfo, Registry, Shape, text};
///
/// let mut registry = Registry::new();
/// registry.add(IntrinsicInfo::new("toy.sleep", &[("cycles", Shape::U32)], Shape::VOID));
/// let source = "nacre 1; export fn @wait(%cycles: 32) { toy.sleep %cycles }";
/// assert!(text::parse_with(source, registry.into()).is_ok() && text::parse(source).is_err());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Registry(Vec<IntrinsicInfo>);

impl Registry {
    /// A registry with no operations.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds an operation. Handles count up from index 0, so a driver can keep them as constants.
    ///
    /// # Panics
    /// Unless the name is new and has the form `namespace.name`, in letters, digits and `_`.
    pub fn add(&mut self, info: IntrinsicInfo) -> Extension {
        let name = info.name();
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphabetic())
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        assert!(
            name.contains('.') && name.split('.').all(is_word),
            "`{name}` is not of the form `namespace.name`"
        );
        assert!(self.find(name).is_none(), "`{name}` is registered twice");
        self.0.push(info);
        Extension::from_index(self.0.len() - 1)
    }

    /// The operation called `name`.
    pub fn find(&self, name: &str) -> Option<Extension> {
        self.0.iter().position(|info| info.name() == name).map(Extension::from_index)
    }

    /// The description of an operation, unless it belongs to another registry.
    pub fn get(&self, extension: Extension) -> Option<&IntrinsicInfo> {
        self.0.get(extension.index())
    }
}

impl Index<Extension> for Registry {
    type Output = IntrinsicInfo;

    fn index(&self, extension: Extension) -> &IntrinsicInfo {
        &self.0[extension.index()]
    }
}
