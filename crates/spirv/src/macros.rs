//! Expands the generated rows into types, constants and tables.
//!
//! A row reads `Name | Alias = number (operand kinds) requirement[names] ...;`.

macro_rules! operands {
    ($($kind:ident $(: $quantifier:ident)?)*) => {
        &[$(crate::OperandSpec::one(crate::OperandKind::$kind)$(.$quantifier())?),*]
    };
}

macro_rules! requirement {
    (capabilities $($name:ident)*) => { &[$(crate::Capability::$name),*] };
    (implies $($name:ident)*) => { &[$(crate::Capability::$name),*] };
    (extensions $($name:ident)*) => { &[$(crate::Extension::$name),*] };
    (reserved) => { () };
    ($bound:ident $version:ident) => { crate::Version::$version };
}

macro_rules! requirements {
    ($($key:ident [$($name:ident)*])*) => {{
        #[allow(unused_imports)]
        use crate::requirements::row;
        let requirements = crate::Requirements::NONE;
        $(let requirements = row::$key(requirements, requirement!($key $($name)*));)*
        requirements
    }};
}

macro_rules! spelling {
    ($name:ident) => {
        stringify!($name)
    };
    ($name:ident $spelling:literal) => {
        $spelling
    };
}

macro_rules! enumeration {
    ($type:ident $about:literal $(
        $name:ident $(as $spelling:literal)? $(| $alias:ident)* = $value:literal ($($operands:tt)*)
        $($key:ident $names:tt)*;
    )*) => {
        #[doc = $about]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $type(pub u32);

        impl $type {
            $(
                #[doc = concat!("Number ", $value, ".")]
                pub const $name: Self = Self($value);
                $(#[doc = "An alias."] pub const $alias: Self = Self::$name;)*
            )*
        }

        impl $type {
            pub(crate) const GRAMMAR_ROWS: &'static [crate::Enumerant] = &[$(crate::Enumerant {
                name: spelling!($name $($spelling)?),
                aliases: &[$(stringify!($alias)),*],
                value: $value,
                parameters: operands!($($operands)*),
                requirements: requirements!($($key $names)*),
            }),*];

            /// Everything that the grammar lists, in the order of the numbers.
            #[inline(never)]
            pub fn enumerants() -> &'static [crate::Enumerant] {
                Self::GRAMMAR_ROWS
            }

            /// What the grammar says of this very number, if it lists it.
            #[inline]
            pub fn info(self) -> Option<&'static crate::Enumerant> {
                crate::grammar::by_value(Self::enumerants(), self.0)
            }

            /// The grammar's name for this very number.
            pub fn name(self) -> Option<&'static str> {
                self.info().map(crate::Enumerant::name)
            }

            /// Looks up a name or an alias.
            pub fn from_name(name: &str) -> Option<Self> {
                crate::grammar::by_name(Self::enumerants(), name).map(|found| Self(found.value))
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

macro_rules! value_enum {
    ($type:ident $($rows:tt)*) => {
        enumeration!($type $($rows)*);

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => write!(f, "{}({})", stringify!($type), self.0),
                }
            }
        }
    };
}

macro_rules! bit_enum {
    ($type:ident $($rows:tt)*) => {
        enumeration!($type $($rows)*);

        impl $type {
            /// Whether every bit of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any bit of `other` is set.
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// Whether no bit is set.
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Each set bit alone, lowest first, which is the order of their parameters.
            pub fn iter(self) -> impl Iterator<Item = Self> {
                crate::grammar::set_bits(self.0).map(Self)
            }
        }

        impl Default for $type {
            fn default() -> Self {
                Self(0)
            }
        }

        impl std::ops::BitOr for $type {
            type Output = Self;
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $type {
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl std::ops::BitAnd for $type {
            type Output = Self;
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl std::ops::Not for $type {
            type Output = Self;
            fn not(self) -> Self {
                Self(!self.0)
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                crate::grammar::write_mask(f, Self::enumerants(), self.0)
            }
        }
    };
}

macro_rules! instructions {
    ($($name:ident $(| $alias:ident)* = $value:literal ($($operands:tt)*) $($key:ident $names:tt)*;)*) => {
        impl crate::Op {
            $(
                #[doc = concat!("Number ", $value, ".")]
                pub const $name: Self = Self($value);
                $(#[doc = "An alias."] pub const $alias: Self = Self::$name;)*
            )*
        }

        pub(crate) static INSTRUCTIONS: [crate::InstructionInfo; [$($value),*].len()] =
            [$(crate::InstructionInfo::new(
                crate::Op($value),
                concat!("Op", stringify!($name)),
                &[$(concat!("Op", stringify!($alias))),*],
                operands!($($operands)*),
                requirements!($($key $names)*),
            )),*];
    };
}

macro_rules! operand_kinds {
    (@table) => { &[] };
    (@table $type:ident) => { $type::enumerants() };
    ($($name:ident $category:ident $($type:ident)?;)*) => {
        /// What an operand is. Those of the debug-information sets carry their set as a prefix.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum OperandKind {
            $(#[doc = concat!("A kind of the category `", stringify!($category), "`.")] $name),*
        }

        impl OperandKind {
            /// Every kind.
            pub const ALL: &'static [Self] = &[$(Self::$name),*];

            /// The kind's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name)),*
                }
            }

            /// How operands of this kind are encoded.
            pub const fn category(self) -> crate::Category {
                match self {
                    $(Self::$name => crate::Category::$category),*
                }
            }

            /// The kind's enumerants in the order of their numbers; none for an id or a literal.
            pub fn enumerants(self) -> &'static [crate::Enumerant] {
                match self {
                    $(Self::$name => operand_kinds!(@table $($type)?)),*
                }
            }
        }
    };
}

macro_rules! extended_sets {
    ($($name:ident $import:literal)*) => {
        /// An extended instruction set. Each has a type of the same name for its instructions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum ExtendedSet {
            $(#[doc = concat!("`", $import, "`")] $name),*
        }

        impl ExtendedSet {
            /// Every set.
            pub const ALL: &'static [Self] = &[$(Self::$name),*];

            /// What `OpExtInstImport` calls the set. After a final dot comes a version number.
            pub const fn import_name(self) -> &'static str {
                match self {
                    $(Self::$name => $import),*
                }
            }

            /// The set's instructions; their parameters are the operands after the number.
            pub fn instructions(self) -> &'static [crate::Enumerant] {
                match self {
                    $(Self::$name => $name::enumerants()),*
                }
            }
        }
    };
}

macro_rules! extensions {
    ($($name:ident)*) => {
        enum Index {
            $($name),*
        }

        impl crate::Extension {
            $(#[doc = "The extension of this name."] pub const $name: Self = Self(Index::$name as u16);)*
        }

        /// Sorted.
        pub(crate) static EXTENSIONS: [&str; [$(Index::$name),*].len()] = [$(stringify!($name)),*];
    };
}
