//! How an intrinsic, or a driver's own operation, is described.

use nacre_ir_opcodes::FloatMode;
use nacre_spirv::{Op, OperandKind};

use crate::named::named_enum;
use crate::{Effects, ValueType};

named_enum! {
    /// The kind of value that an operand or a result is.
    Class {
        /// No result.
        Void "void",
        /// Any value.
        Any "any",
        /// A number that is only moved, or whose meaning an attribute gives.
        Number "number",
        /// A number read as an integer.
        Integer "integer",
        /// A number read as a float.
        Float "float",
        /// A boolean: one bit, or 32 once booleans are lowered.
        Boolean "boolean",
        /// A pointer.
        Pointer "pointer",
        /// A handle or a cooperative matrix.
        Opaque "opaque",
        /// An operand of the same type as the result.
        LikeResult "like_result",
        /// Any number of further operands.
        Rest "rest",
    }
}

/// What an operand or a result must look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    class: Class,
    bits: u8,
    lanes: u8,
}

macro_rules! shapes {
    ($($(#[$doc:meta])* $name:ident $class:ident $bits:literal $lanes:literal,)*) => {
        $($(#[$doc])* pub const $name: Self = Self::new(Class::$class, $bits, $lanes);)*
    };
}

impl Shape {
    shapes! {
        /// No result.
        VOID Void 0 0,
        /// Any value.
        ANY Any 0 0,
        /// Any number.
        NUMBER Number 0 0,
        /// Any integers.
        INTEGER Integer 0 0,
        /// One integer of any size.
        INDEX Integer 0 1,
        /// Any floats.
        FLOAT Float 0 0,
        /// One boolean.
        BOOL Boolean 1 1,
        /// One 32-bit integer.
        U32 Integer 32 1,
        /// Two 32-bit integers.
        U32X2 Integer 32 2,
        /// Three 32-bit integers.
        U32X3 Integer 32 3,
        /// Four 32-bit integers.
        U32X4 Integer 32 4,
        /// One 64-bit integer.
        U64 Integer 64 1,
        /// One 32-bit float.
        F32 Float 32 1,
        /// Two 32-bit floats.
        F32X2 Float 32 2,
        /// Three 32-bit floats.
        F32X3 Float 32 3,
        /// A pointer.
        POINTER Pointer 0 0,
        /// A handle or a cooperative matrix.
        OPAQUE Opaque 0 0,
        /// An operand of the same type as the result.
        LIKE_RESULT LikeResult 0 0,
        /// Any number of further operands.
        REST Rest 0 0,
    }

    /// A shape; 0 stands for any bit size, or any lane count.
    pub const fn new(class: Class, bits: u8, lanes: u8) -> Self {
        Self { class, bits, lanes }
    }

    /// The kind of value.
    pub const fn class(self) -> Class {
        self.class
    }

    /// The bit size, or 0 for any.
    pub const fn bits(self) -> u8 {
        self.bits
    }

    /// The lane count, or 0 for any.
    pub const fn lanes(self) -> u8 {
        self.lanes
    }

    /// Whether a value of type `ty` fits, in an instruction whose result has type `result`.
    pub fn accepts(self, ty: ValueType, result: ValueType) -> bool {
        let fits = |wanted: u8, actual: u8| wanted == 0 || wanted == actual;
        match self.class {
            Class::Void => ty == ValueType::Void,
            Class::Any | Class::Rest => ty != ValueType::Void,
            Class::Boolean => matches!(ty.bits(), 1 | 32) && fits(self.lanes, ty.lanes()),
            Class::Number | Class::Integer | Class::Float => {
                ty.is_number() && fits(self.bits, ty.bits()) && fits(self.lanes, ty.lanes())
            }
            Class::Pointer => ty.pointer().is_some(),
            Class::Opaque => matches!(ty, ValueType::Opaque(_)),
            Class::LikeResult => ty == result,
        }
    }
}

/// What the 32 bits of an attribute mean. Stored forms write each by what it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttributeKind {
    /// A plain number.
    Number,
    /// The bits of an [`Access`](crate::Access).
    Access,
    /// An enumerant or a mask of SPIR-V's.
    Spirv(OperandKind),
    /// A position in [`AluOp::ALL`](nacre_ir_opcodes::AluOp::ALL), which is also `op as u32`.
    AluOp,
    /// A position in [`AddressSpace::ALL`](crate::AddressSpace::ALL).
    AddressSpace,
    /// A position in [`Scalar::ALL`](crate::Scalar::ALL).
    Scalar,
    /// The index of a [`Type`](crate::Type).
    Type,
    /// The index of a [`Text`](crate::Text).
    Text,
}

/// A literal that an intrinsic carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    name: &'static str,
    /// The [`tag`] of its name.
    pub(crate) tag: u64,
    kind: AttributeKind,
    optional: bool,
}

/// A hash that stands for an attribute's name, since names are compared at every use of a key.
pub(crate) const fn tag(name: &str) -> u64 {
    let (mut hash, mut at) = (0xcbf2_9ce4_8422_2325_u64, 0);
    while at < name.len() {
        hash = (hash ^ name.as_bytes()[at] as u64).wrapping_mul(0x0100_0000_01b3);
        at += 1;
    }
    hash
}

impl Attribute {
    /// An attribute.
    pub const fn new(name: &'static str, kind: AttributeKind) -> Self {
        Self { name, tag: tag(name), kind, optional: false }
    }

    /// The same, for one that is added to an operation which programs already build: an instruction
    /// may leave it out, and it is then 0. It goes after those that are not optional.
    #[doc(hidden)]
    #[must_use]
    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Whether an instruction may leave it out, when it is 0.
    #[inline]
    pub const fn is_optional(self) -> bool {
        self.optional
    }

    /// Its name in IR text.
    #[inline]
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// What its bits mean.
    #[inline]
    pub const fn kind(self) -> AttributeKind {
        self.kind
    }
}

named_enum! {
    /// Whether the invocations of a subgroup agree on a result.
    Divergence {
        /// They do if they agree on the operands.
        Operands "operands",
        /// They always do.
        Uniform "uniform",
        /// They may not.
        Divergent "divergent",
    }
}

/// What an [`Evaluator`] is asked to compute.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// The type of the result.
    pub ty: ValueType,
    /// The lanes of each operand, zero-extended.
    pub operands: &'a [&'a [u64]],
    /// The type of each operand.
    pub operand_types: &'a [ValueType],
    /// The instruction's attributes.
    pub attributes: &'a [u32],
    /// The rounding and denormal modes of the instruction's function.
    pub float_mode: FloatMode,
}

impl<'a> Evaluation<'a> {
    /// An evaluation with no attributes, in the default float mode.
    pub fn new(ty: ValueType, operands: &'a [&'a [u64]], operand_types: &'a [ValueType]) -> Self {
        Self { ty, operands, operand_types, attributes: &[], float_mode: FloatMode::default() }
    }
}

/// Writes the lanes of a result. Bits beyond the result's size are dropped.
pub type Evaluator = fn(&Evaluation<'_>, &mut [u64]);

/// The description of an intrinsic, or of an operation that a driver adds.
#[derive(Clone, Copy, Debug)]
pub struct IntrinsicInfo {
    name: &'static str,
    summary: &'static str,
    operands: &'static [(&'static str, Shape)],
    attributes: &'static [Attribute],
    result: Shape,
    effects: Effects,
    divergence: Divergence,
    spirv: Option<Op>,
    evaluator: Option<Evaluator>,
    alu: bool,
}

impl IntrinsicInfo {
    /// An intrinsic about which the worst is assumed: any effects, and a divergent result.
    pub const fn new(name: &'static str, operands: &'static [(&'static str, Shape)], result: Shape) -> Self {
        Self {
            name,
            summary: "",
            operands,
            attributes: &[],
            result,
            effects: Effects::ANY,
            divergence: Divergence::Divergent,
            spirv: None,
            evaluator: None,
            alu: false,
        }
    }

    /// An ALU operation: pure, with swizzled operands, and working lane by lane on every operand
    /// whose shape has no lane count. Shapes with no bit size all share one.
    pub const fn alu(name: &'static str, operands: &'static [(&'static str, Shape)], result: Shape) -> Self {
        let info = Self::new(name, operands, result);
        Self { effects: Effects::SPECULATABLE, divergence: Divergence::Operands, alu: true, ..info }
    }

    /// The same, with a line of documentation.
    #[must_use]
    pub const fn with_summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// The same, with attributes.
    #[must_use]
    pub const fn with_attributes(self, attributes: &'static [Attribute]) -> Self {
        Self { attributes, ..self }
    }

    /// The same, with known effects.
    #[must_use]
    pub const fn with_effects(self, effects: Effects) -> Self {
        Self { effects, ..self }
    }

    /// The same, with a known divergence.
    #[must_use]
    pub const fn with_divergence(self, divergence: Divergence) -> Self {
        Self { divergence, ..self }
    }

    /// The same, with an evaluator, by which it is folded and interpreted.
    #[must_use]
    pub const fn with_evaluator(self, evaluator: Evaluator) -> Self {
        Self { evaluator: Some(evaluator), ..self }
    }

    pub(crate) const fn with_spirv(self, op: Op) -> Self {
        Self { spirv: Some(op), ..self }
    }

    /// Its name in the text and cache forms.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// What it does.
    pub const fn summary(&self) -> &'static str {
        self.summary.trim_ascii()
    }

    /// The name and shape of each operand.
    pub const fn operands(&self) -> &'static [(&'static str, Shape)] {
        self.operands
    }

    /// Its attributes.
    #[inline]
    pub const fn attributes(&self) -> &'static [Attribute] {
        self.attributes
    }

    /// The shape of its result.
    pub const fn result(&self) -> Shape {
        self.result
    }

    /// Its effects at most; [`Globals::effects`](crate::Globals::effects) knows an instruction's.
    #[inline]
    pub const fn effects(&self) -> Effects {
        self.effects
    }

    /// Whether the invocations of a subgroup agree on its result.
    pub const fn divergence(&self) -> Divergence {
        self.divergence
    }

    /// The SPIR-V instruction that is exactly this: its operands are the attributes whose kind is
    /// `Scope` or `MemorySemantics`, as constants, and then the operands, in order.
    pub const fn spirv(&self) -> Option<Op> {
        self.spirv
    }

    /// What computes its result.
    pub const fn evaluator(&self) -> Option<Evaluator> {
        self.evaluator
    }

    /// Whether it was made by [`alu`](Self::alu).
    #[inline]
    pub const fn is_alu(&self) -> bool {
        self.alu
    }

    /// Its first attribute among `words`, if that is an access. A driver may call it anything.
    #[inline]
    pub(crate) fn access(&self, words: &[u32]) -> Option<crate::Access> {
        words.first().filter(|_| self.has_access()).map(|&word| crate::Access::from_attribute(word))
    }

    /// Whether its first attribute is an [`Access`](crate::Access).
    #[inline]
    pub const fn has_access(&self) -> bool {
        matches!(self.attributes, [Attribute { kind: AttributeKind::Access, .. }, ..])
    }
}
