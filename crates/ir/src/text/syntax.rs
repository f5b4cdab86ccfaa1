//! The rules that the printer and the parser must agree on.

use nacre_ir_opcodes::{BaseType, Denormals};

use super::literal::Style;
use nacre_spirv::OperandKind;

use crate::{
    Block, Body, Class, Construct, ConstructKind, Extent, Flags, Functions, Globals, Intrinsic,
    IntrinsicInfo, Operation, Role, Terminator, TextureKind, TextureOperand, TextureOptions, Type, TypeKind,
    ValueType,
};

/// Names for several flags at once, the largest first.
pub(super) const FLAG_GROUPS: [(Flags, &str); 3] =
    [(Flags::EXACT, "exact"), (Flags::PRECISE, "precise"), (Flags::KEEP_SPECIALS, "specials")];

pub(crate) const DENORMALS: [(Denormals, &str); 3] =
    [(Denormals::Unspecified, "undef"), (Denormals::Preserve, "preserve"), (Denormals::Flush, "flush")];

/// Whether a name needs no quotes.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The description of an intrinsic or of a driver's operation.
pub(crate) fn info(globals: &Globals, operation: Operation) -> Option<&IntrinsicInfo> {
    match operation {
        Operation::Intrinsic(intrinsic) | Operation::Callback(intrinsic, _) => Some(intrinsic.info()),
        Operation::Extension(extension) => globals.registry().get(extension),
        _ => None,
    }
}

/// Whether the operands of an operation have swizzles.
pub(crate) fn is_alu(globals: &Globals, operation: Operation) -> bool {
    matches!(operation, Operation::Alu(_)) || info(globals, operation).is_some_and(IntrinsicInfo::is_alu)
}

/// The bits, lanes and style of an ALU operation's input, or of its result; 0 is "as the others".
pub(super) fn alu_shape(globals: &Globals, operation: Operation, input: Option<usize>) -> (u8, u8, Style) {
    if let Operation::Alu(op) = operation {
        let info = op.info();
        let Some(shape) = input.map_or(Some(info.output()), |index| info.inputs().get(index).copied()) else {
            return (0, 0, Style::Guess);
        };
        let moves = op.is_vec() || matches!(op.name(), "imov" | "bcsel" | "b32csel");
        let style = match shape.base() {
            BaseType::Float => Style::Float,
            _ if moves => Style::Guess,
            BaseType::Uint => Style::Unsigned,
            _ => Style::Signed,
        };
        return (shape.bits(), shape.lanes(), style);
    }
    let shape = info(globals, operation).and_then(|info| match input {
        Some(index) => info.operands().get(index).map(|operand| operand.1),
        None => Some(info.result()),
    });
    shape.map_or((0, 0, Style::Guess), |shape| (shape.bits(), shape.lanes(), class_style(shape.class())))
}

fn class_style(class: Class) -> Style {
    match class {
        Class::Float => Style::Float,
        Class::Integer | Class::Boolean => Style::Signed,
        _ => Style::Guess,
    }
}

/// What is known of an instruction before its literal operands are read.
pub(super) struct Context<'a> {
    pub(super) globals: &'a Globals,
    pub(super) functions: &'a Functions,
    pub(super) operation: Operation,
    pub(super) result: Option<ValueType>,
    /// The type of each operand that is not a literal.
    pub(super) operands: &'a [Option<ValueType>],
}

impl Context<'_> {
    /// The type that a literal has as operand `index` unless it states another, and how it is shown.
    pub(super) fn expected(&self, index: usize) -> (ValueType, Style) {
        let Self { globals, functions, operation, result, .. } = *self;
        if is_alu(globals, operation) {
            return self.expected_by_alu(index);
        }
        let like_result = result.or_else(|| self.like_result()).unwrap_or(ValueType::WORD);
        match operation {
            Operation::Phi => (like_result, Style::Guess),
            Operation::Deref(_) => (ValueType::WORD, Style::Signed),
            Operation::Call(callee) => {
                let parameter = functions.get(callee).and_then(|data| data.parameters.get(index));
                (parameter.map_or(ValueType::WORD, |parameter| parameter.ty), Style::Guess)
            }
            Operation::Texture(texture) => {
                use TextureOperand::{
                    Component, Coordinate, Image, Lod, Offset, Offsets, Sample, Sampler, Texel,
                };
                let filters = matches!(
                    texture.kind(),
                    TextureKind::Sample | TextureKind::Gather | TextureKind::QueryLod
                );
                let style = match texture.operands().nth(index) {
                    Some(Texel) | None => Style::Guess,
                    Some(Image | Sampler | Component | Offset | Offsets | Sample) => Style::Signed,
                    Some(Coordinate | Lod) if !filters => Style::Signed,
                    Some(Coordinate) if texture.options().contains(TextureOptions::INTEGER_COORDINATE) => {
                        Style::Signed
                    }
                    Some(_) => Style::Float,
                };
                (ValueType::WORD, style)
            }
            Operation::Intrinsic(Intrinsic::STORE | Intrinsic::ATOMIC_STORE | Intrinsic::ATOMIC)
                if index == 1 =>
            {
                self.pointee().unwrap_or((like_result, Style::Guess))
            }
            _ => {
                match info(globals, operation).and_then(|info| Some((info, info.operands().get(index)?.1))) {
                    Some((info, shape)) if shape.class() == Class::LikeResult => {
                        (like_result, class_style(info.result().class()))
                    }
                    Some((_, shape)) => {
                        let bits = if shape.bits() == 0 { 32 } else { shape.bits() };
                        (ValueType::number(bits, shape.lanes().max(1)), class_style(shape.class()))
                    }
                    None => (ValueType::WORD, Style::Guess),
                }
            }
        }
    }

    /// The type of the first operand that must have the result's.
    pub(super) fn like_result(&self) -> Option<ValueType> {
        let shapes = info(self.globals, self.operation)?.operands().iter().zip(self.operands);
        shapes.filter(|((_, shape), _)| shape.class() == Class::LikeResult).find_map(|(_, &ty)| ty)
    }

    /// What the first operand points to.
    pub(super) fn pointee(&self) -> Option<(ValueType, Style)> {
        let types = self.globals.types();
        let (_, pointee) = (*self.operands.first()?)?.pointer().filter(|(_, ty)| ty.index() < types.len())?;
        Some((types.value_type(pointee)?, types.scalar(pointee).map_or(Style::Guess, Style::of)))
    }

    fn expected_by_alu(&self, index: usize) -> (ValueType, Style) {
        let shape = |input| alu_shape(self.globals, self.operation, input);
        let (mut bits, mut lanes, style) = shape(Some(index));
        if bits == 0 {
            let of_result = self.result.filter(|_| shape(None).0 == 0);
            let of_peer = || {
                let mut peers = self.operands.iter().take(16).enumerate();
                peers.find_map(|(peer, ty)| ty.filter(|_| shape(Some(peer)).0 == 0))
            };
            bits = of_result.or_else(of_peer).map_or(32, ValueType::bits);
        }
        if lanes == 0 {
            lanes = self.result.map_or(1, ValueType::lanes);
        }
        (ValueType::number(bits, lanes), style)
    }
}

/// Whether `block` ends as its list does when nothing is said.
pub(super) fn ends_naturally(body: &Body, block: Block) -> bool {
    let parent = body.parent(block);
    match body.terminator(block) {
        Terminator::Break(target) => parent == Some(target) && body.kind(target) != ConstructKind::Loop,
        Terminator::Continue(target) => parent == Some(target),
        Terminator::Return => parent.is_none() && body.block_operand(block).is_none(),
        Terminator::Unreachable => !body.is_reachable(block),
        _ => false,
    }
}

/// What a phi calls the edge from `from`, unless the jump has to be given a tag.
pub(super) fn edge_name(body: &Body, from: Block) -> Option<&'static str> {
    match (body.terminator(from), body.role(body.list_start(from))) {
        (Terminator::Enter(_), _) => Some("entry"),
        (Terminator::Fallthrough, _) => Some("fallthrough"),
        (_, Role::Arm(construct, arm)) if ends_naturally(body, from) => arm_end_name(body, construct, arm),
        _ => None,
    }
}

fn arm_end_name(body: &Body, construct: Construct, arm: u32) -> Option<&'static str> {
    match body.kind(construct) {
        ConstructKind::If => Some(if arm == 0 { "then" } else { "else" }),
        ConstructKind::Switch => None,
        ConstructKind::Loop => Some("back"),
        ConstructKind::Scope => Some("end"),
    }
}

/// Visits the types that a type is made of, each with its offset or stride.
pub(crate) fn for_each_part(kind: &TypeKind, mut visit: impl FnMut(Type, Extent)) {
    match *kind {
        TypeKind::Array { element, stride, .. } | TypeKind::SymbolicArray { element, stride, .. } => {
            visit(element, stride)
        }
        TypeKind::Struct(ref record) => {
            record.members.iter().for_each(|member| visit(member.ty, member.offset))
        }
        TypeKind::Vector { element: part, .. }
        | TypeKind::Matrix { column: part, .. }
        | TypeKind::Pointer { pointee: part, .. }
        | TypeKind::SampledImage(part) => visit(part, Extent::Natural),
        _ => {}
    }
}

/// What the four numbers of a cooperative matrix's shape are.
pub(crate) const MATRIX_SHAPE: [OperandKind; 4] = [
    OperandKind::Scope,
    OperandKind::LiteralInteger,
    OperandKind::LiteralInteger,
    OperandKind::CooperativeMatrixUse,
];
