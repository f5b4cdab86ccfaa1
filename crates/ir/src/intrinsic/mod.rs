//! The built-in intrinsics, a file for each family.
//!
//! A row gives the constant, the name, the operands, the attributes, the result, the effects, the
//! divergence and, after `=`, the SPIR-V instruction if one is exactly the same.
//!
//! An attribute is listed by the name of its [key](crate::attribute), which gives its type. Those
//! after a `;` are [optional](Attribute::optional): that is how one is added to a released row, as in
//! `[access, alignment, scope; offset]`.

mod info;

use std::fmt;

pub(crate) use info::tag;
pub use info::{Attribute, AttributeKind, Class, Divergence, Evaluation, Evaluator, IntrinsicInfo, Shape};

macro_rules! intrinsics {
    (family $family:ident; $(
        $(#[doc = $doc:literal])+
        $constant:ident $name:literal ($($operand:ident: $shape:ident),*)
            [$($attribute:ident),* $(; $($optional:ident),+)?]
            -> $result:ident, $($effect:ident)|+, $divergence:ident $(= $op:ident)?;
    )*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($constant),* }

        impl $crate::Intrinsic {
            $(
                $(#[doc = $doc])+
                #[doc = concat!("\n\n`", $name, "(", stringify!($($operand),*), ") [", stringify!($($attribute),* $(; $($optional),+)?), "]`")]
                pub const $constant: Self = Self { family: super::Family::$family as u8, row: Row::$constant as u8 };
            )*
        }

        pub(super) const TABLE: &[$crate::IntrinsicInfo] = &[$(
            $crate::IntrinsicInfo::new($name, &[$((stringify!($operand), $crate::Shape::$shape)),*], $crate::Shape::$result)
                .with_summary(concat!($($doc),+))
                .with_attributes(&[
                    $($crate::attribute::listed::$attribute,)*
                    $($($crate::attribute::listed::$optional.optional(),)+)?
                ])
                .with_effects($crate::Effects::NONE$(.with($crate::Effects::$effect))+)
                .with_divergence($crate::Divergence::$divergence)
                $(.with_spirv(nacre_spirv::Op::$op))?
        ),*];
    };
}

mod device;
mod hit;
mod interface;
mod kernel;
mod lowered;
mod matrix;
mod memory;
mod ray;
mod stage;
mod subgroup;

enum Family {
    Memory,
    Stage,
    Subgroup,
    Ray,
    Hit,
    Matrix,
    Kernel,
    Lowered,
    Interface,
    Device,
}

static FAMILIES: [&[IntrinsicInfo]; 10] = [
    memory::TABLE,
    stage::TABLE,
    subgroup::TABLE,
    ray::TABLE,
    hit::TABLE,
    matrix::TABLE,
    kernel::TABLE,
    lowered::TABLE,
    interface::TABLE,
    device::TABLE,
];

/// A built-in operation other than arithmetic and image access.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    family: u8,
    row: u8,
}

const _: () = {
    let mut family = 0;
    while family < FAMILIES.len() {
        assert!(FAMILIES[family].len() <= 64, "a set of intrinsics has one word for each family");
        family += 1;
    }
};

impl Intrinsic {
    /// How many words a set of intrinsics has.
    pub(crate) const WORDS: usize = FAMILIES.len();

    #[inline(always)]
    pub(crate) fn word(self) -> usize {
        self.family.into()
    }

    #[inline(always)]
    pub(crate) fn bit(self) -> u64 {
        1 << self.row
    }

    /// Its description.
    #[inline]
    pub fn info(self) -> &'static IntrinsicInfo {
        &FAMILIES[usize::from(self.family)][usize::from(self.row)]
    }

    /// Whether it calls a function, and so is only ever an [`Operation::Callback`](crate::Operation::Callback).
    pub(crate) fn takes_function(self) -> bool {
        matches!(self, Self::MATRIX_REDUCE | Self::MATRIX_MAP)
    }

    /// Every intrinsic.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..)
            .zip(FAMILIES)
            .flat_map(|(family, table)| (0..table.len() as u8).map(move |row| Self { family, row }))
    }

    /// The intrinsic called `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|intrinsic| intrinsic.info().name() == name)
    }
}

impl fmt::Debug for Intrinsic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.info().name())
    }
}
