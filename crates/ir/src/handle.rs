//! The handles by which parts of a module name each other.

use std::fmt;
use std::num::NonZeroU32;

macro_rules! dense_handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            /// The handle's position in its arena, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }

            /// The handle whose [`index`](Self::index) is `index`.
            #[inline]
            pub const fn from_index(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }
        }

        impl crate::Handle for $name {
            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl crate::DenseHandle for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self::from_index(index)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}{}", $prefix, self.index())
            }
        }
    )*};
}

dense_handles! {
    /// An instruction of one [`Body`](crate::Body), and the value that it defines, if any.
    Value "value"
    /// A block of one [`Body`](crate::Body). Blocks compare in program order.
    Block "block"
    /// An `if`, `switch`, `loop` or `scope` of one [`Body`](crate::Body). Constructs compare in
    /// the order in which they open.
    Construct "construct"
    /// A type in a module's [`Types`](crate::Types).
    Type "type"
    /// A constant of any type in a module's [`Globals`](crate::Globals).
    Constant "constant"
    /// A string in a module's [`Globals`](crate::Globals).
    Text "text"
    /// A driver's own operation in a [`Registry`](crate::Registry).
    Extension "extension"
    /// A mutable local of a [`Builder`](crate::Builder), which turns it into SSA values.
    Slot "slot"
    /// An instruction of `NonSemantic.Shader.DebugInfo` in a module's [`DebugInfo`](crate::debug::DebugInfo).
    DebugNode "node"
    /// A scope, and the calls that it was inlined at, in a module's [`DebugInfo`](crate::debug::DebugInfo).
    DebugContext "context"
}

macro_rules! checked_handles {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) slotmap::DefaultKey);

        impl $name {
            /// A small number that no other living handle of the module has, for side tables.
            #[inline]
            pub fn index(self) -> usize {
                slotmap::Key::data(&self.0).as_ffi() as u32 as usize
            }
        }

        impl crate::Handle for $name {
            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}{}", stringify!($name), self.index())
            }
        }
    )*};
}

checked_handles! {
    /// A variable of a module. Using the handle of a removed variable panics.
    Variable
    /// A function of a module. Using the handle of a removed function panics.
    Function
}
