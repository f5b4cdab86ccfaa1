//! Prints types and constants where they are used.

use nacre_spirv::{ImageFormat, OperandKind};

use super::names::part_type;
use super::{List, Printer, Token};
use crate::text::literal::{Lane, Style, mask};
use crate::text::syntax::MATRIX_SHAPE;
use crate::{Constant, ConstantData, Extent, Image, Length, Scalar, Type, TypeKind, ValueType};

/// Only invalid IR, or a type that the module does not use, is spelled deeper than this.
const DEEPEST_SPELLING: u32 = 40;

impl Printer<'_> {
    pub(super) fn extent(&mut self, separator: &str, keyword: &str, extent: Extent) {
        if extent != Extent::Natural {
            self.plain(separator);
            self.keyword(keyword);
        }
        match extent {
            Extent::Natural => {}
            Extent::Bytes(bytes) => self.show(Token::Literal, bytes),
            Extent::Symbolic(constant) => self.constant(constant, None),
        }
    }

    pub(super) fn value_type(&mut self, ty: ValueType) {
        match ty {
            ValueType::Void => self.word(Token::Type, "void"),
            ValueType::Number { bits, lanes: 1 } => self.show(Token::Type, bits),
            ValueType::Number { bits, lanes } => self.show(Token::Type, format_args!("{bits}x{lanes}")),
            ValueType::Pointer { space, pointee } => {
                self.open_type("ptr");
                self.word(Token::Type, space.name());
                self.plain(", ");
                self.ty(pointee);
                self.plain(">");
            }
            ValueType::Opaque(ty) => self.ty(ty),
        }
    }

    pub(super) fn ty(&mut self, ty: Type) {
        match self.names.types.get(ty).map(String::as_str) {
            Some("") if self.nesting < DEEPEST_SPELLING => {
                self.nesting += 1;
                self.spell_type(ty);
                self.nesting -= 1;
            }
            Some("") | None => self.show(Token::Type, format_args!("$?{}", ty.index())),
            Some(symbol) => self.word(Token::Type, symbol),
        }
    }

    fn open_type(&mut self, name: &str) {
        self.word(Token::Type, name);
        self.plain("<");
    }

    fn sequence(&mut self, name: &str, part: Type, count: Option<u32>, stride: Extent) {
        self.open_type(name);
        self.ty(part);
        if let Some(count) = count {
            self.plain(", ");
            self.show(Token::Literal, count);
        }
        self.extent(", ", "stride", stride);
    }

    fn length(&mut self, kind: OperandKind, length: Length) {
        self.plain(", ");
        match length {
            Length::Fixed(count) => self.enumerant(kind, count),
            Length::RunTime => self.plain("?"),
            Length::Symbolic(constant) => self.constant(constant, None),
        }
    }

    fn quality(&mut self, present: bool, name: &str) {
        if present {
            self.plain(", ");
            self.word(Token::Attribute, name);
        }
    }

    pub(super) fn spell_type(&mut self, ty: Type) {
        let types = self.module.globals().types();
        let bytes = |stride| if stride == 0 { Extent::Natural } else { Extent::Bytes(stride) };
        match types[ty] {
            TypeKind::Void => return self.word(Token::Type, "void"),
            TypeKind::Scalar(scalar) => return self.word(Token::Type, scalar.name()),
            TypeKind::Sampler => return self.word(Token::Type, "sampler"),
            TypeKind::AccelerationStructure => return self.word(Token::Type, "acceleration_structure"),
            TypeKind::RayQuery => return self.word(Token::Type, "ray_query"),
            TypeKind::HitObject => return self.word(Token::Type, "hit_object"),
            TypeKind::NamedBarrier => return self.word(Token::Type, "named_barrier"),
            TypeKind::Event => return self.word(Token::Type, "event"),
            TypeKind::Struct(_) => return self.word(Token::Type, "struct"),
            TypeKind::Pointer { space, pointee } => {
                return self.value_type(ValueType::Pointer { space, pointee });
            }
            TypeKind::Vector { element, lanes, stride } => {
                if let (TypeKind::Scalar(scalar), 0) = (&types[element], stride) {
                    return self.show(Token::Type, format_args!("{scalar}x{lanes}"));
                }
                self.sequence("vector", element, Some(lanes.into()), bytes(stride));
            }
            TypeKind::Matrix { column, columns, stride, row_major } => {
                self.sequence("matrix", column, Some(columns.into()), bytes(stride));
                self.quality(row_major, "row_major");
            }
            TypeKind::Array { element, length, stride } => self.sequence("array", element, length, stride),
            TypeKind::SymbolicArray { element, length, stride } => {
                self.sequence("array", element, None, Extent::Natural);
                self.length(OperandKind::LiteralInteger, Length::Symbolic(length));
                self.extent(", ", "stride", stride);
            }
            TypeKind::SampledImage(image) => self.sequence("sampled", image, None, Extent::Natural),
            TypeKind::Image(ref image) => self.image(image),
            TypeKind::CooperativeMatrix { .. } | TypeKind::SymbolicMatrix { .. } => {
                let Some((element, shape)) = types[ty].as_cooperative_matrix() else { return };
                self.open_type("cooperative_matrix");
                self.word(Token::Type, element.name());
                MATRIX_SHAPE.into_iter().zip(shape).for_each(|(kind, length)| self.length(kind, length));
            }
            TypeKind::Buffer(space) => {
                self.open_type("buffer");
                self.word(Token::Type, space.name());
            }
            TypeKind::Incomplete(ref name) => {
                self.open_type("incomplete");
                self.string(name);
            }
        }
        self.plain(">");
    }

    fn image(&mut self, image: &Image) {
        self.open_type("image");
        self.word(Token::Type, image.texel.map_or("void", Scalar::name));
        self.plain(", ");
        self.enumerant(OperandKind::Dim, image.dimension.0);
        self.quality(image.depth == Some(true), "depth");
        self.quality(image.depth.is_none(), "maybe_depth");
        self.quality(image.arrayed, "arrayed");
        self.quality(image.multisampled, "multisampled");
        self.quality(image.sampled == Some(false), "storage");
        self.quality(image.sampled.is_none(), "maybe_storage");
        if image.format != ImageFormat::Unknown {
            self.plain(", ");
            self.keyword("format");
            self.enumerant(OperandKind::ImageFormat, image.format.0);
        }
        if let Some(access) = image.access {
            self.plain(", ");
            self.keyword("access");
            self.enumerant(OperandKind::AccessQualifier, access.0);
        }
    }

    pub(super) fn constant(&mut self, constant: Constant, ty: Option<Type>) {
        match self.names.constants.get(constant).map(String::as_str) {
            Some("") if self.nesting < DEEPEST_SPELLING => {
                self.nesting += 1;
                self.spell_constant(constant, ty);
                self.nesting -= 1;
            }
            Some("") | None => self.show(Token::Symbol, format_args!("#?{}", constant.index())),
            Some(symbol) => self.word(Token::Symbol, symbol),
        }
    }

    pub(super) fn spell_constant(&mut self, constant: Constant, ty: Option<Type>) {
        let globals = self.module.globals();
        let mut list = List::after("");
        match &globals[constant] {
            ConstantData::Zero => return self.word(Token::Literal, "zero"),
            ConstantData::Undef => return self.word(Token::Literal, "undef"),
            ConstantData::Lanes(lanes) => self.lanes(lanes, ty),
            ConstantData::Composite(parts) => {
                self.plain("(");
                for (index, &part) in parts.iter().enumerate() {
                    self.item(&mut list);
                    self.constant(part, part_type(globals.types(), ty, index));
                }
            }
            ConstantData::Address { variable, offset } => {
                self.word(Token::Operation, "address");
                self.plain("(");
                self.variable_symbol(*variable);
                self.plain(", ");
                self.show(Token::Literal, offset);
            }
            ConstantData::DescriptorSize(ty) => {
                self.word(Token::Operation, "descriptor_size");
                self.plain("(");
                self.ty(*ty);
            }
            ConstantData::Open(open) => {
                self.word(Token::Operation, "specialization");
                self.plain("(");
                self.show(Token::Literal, open.id);
                self.plain(", ");
                self.word(Token::Type, open.scalar.name());
                self.plain("(");
                self.show(
                    Token::Literal,
                    Lane(open.default_bits, open.scalar.bits(), Style::of(open.scalar)),
                );
                self.plain(")");
            }
            ConstantData::Computed { op, bits, operands } => {
                self.word(Token::Operation, op.name());
                self.plain(":");
                self.show(Token::Type, bits);
                self.plain("(");
                for &operand in operands {
                    self.item(&mut list);
                    self.constant(operand, None);
                }
            }
            ConstantData::Expression(op, parts) => {
                self.word(Token::Operation, op.name());
                self.plain("(");
                for &part in parts {
                    self.item(&mut list);
                    self.constant(part, None);
                }
            }
        }
        self.plain(")");
    }

    /// Lanes, as the scalar that `ty` is made of if they fit it.
    fn lanes(&mut self, lanes: &[u64], ty: Option<Type>) {
        let types = self.module.globals().types();
        let parts = std::iter::successors(ty.filter(|ty| ty.index() < types.len()), |&ty| types.element(ty));
        let scalar = parts.take(8).find_map(|ty| types.scalar(ty)).unwrap_or(Scalar::U32);
        let scalar = if lanes.iter().all(|&lane| lane <= mask(scalar.bits())) { scalar } else { Scalar::U64 };
        self.word(Token::Type, scalar.name());
        self.plain("(");
        let mut list = List::after("");
        for &lane in lanes {
            self.item(&mut list);
            self.show(Token::Literal, Lane(lane, scalar.bits(), Style::of(scalar)));
        }
    }
}
