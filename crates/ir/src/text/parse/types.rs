//! Reads types, constants and strings.

use nacre_spirv::{AccessQualifier, Dim, ImageFormat, OperandKind};

use super::declarations::decorations;
use super::lexer::{Kind, Lexeme, Parsed};
use super::operand::lane;
use super::{Parser, define, look_up};
use crate::text::literal::Style;
use crate::text::syntax::MATRIX_SHAPE;
use crate::{
    AddressSpace, AluOp, Constant, ConstantData, Extent, Globals, Image, Length, Member, OpenConstant,
    Scalar, Struct, Text, Type, TypeKind, ValueType,
};

/// How deep a type or a constant may be written in place, which bounds the recursion here.
const DEEPEST: u32 = 32;

fn deeper(depth: u32, at: Lexeme<'_>) -> Parsed<u32> {
    if depth < DEEPEST {
        return Ok(depth + 1);
    }
    Err(at.fault(format_args!("this nests over {DEEPEST} deep; declare a part with `type` or `constant`")))
}

/// Splits `32x4` or `f32x4`; without an `x` there is one lane.
fn split_lanes(word: &str) -> Option<(&str, u8)> {
    let (each, lanes) = word.split_once('x').unwrap_or((word, "1"));
    Some((each, lanes.parse().ok().filter(|&lanes| ValueType::is_lane_count(lanes))?))
}

fn number_type(word: &str) -> Option<ValueType> {
    let (bits, lanes) = split_lanes(word)?;
    Some(ValueType::number(bits.parse().ok().filter(|&bits| ValueType::is_bit_size(bits))?, lanes))
}

impl<'a> Parser<'a> {
    pub(super) fn space(&mut self) -> Parsed<AddressSpace> {
        self.lexer.named("an address space such as `storage`", AddressSpace::from_name)
    }

    pub(super) fn text(&mut self, globals: &mut Globals) -> Parsed<Text> {
        if let Some(symbol) = self.lexer.eat_kind(Kind::Symbol(b'#')) {
            return look_up(&self.symbols.strings, symbol, "string");
        }
        Ok(*self.symbols.texts.entry(self.lexer.string()?).or_insert_with_key(|text| globals.add_text(text)))
    }

    pub(super) fn value_type(&mut self, globals: &mut Globals) -> Parsed<ValueType> {
        let at = self.lexer.next;
        if at.text.starts_with(|first: char| first.is_ascii_digit()) {
            return self.lexer.named("1, 8, 16, 32 or 64 bits, in 1 to 5, 8 or 16 lanes", number_type);
        }
        if self.lexer.eat("void") {
            return Ok(ValueType::Void);
        }
        if self.lexer.eat("ptr") {
            self.lexer.expect("<")?;
            let (space, pointee) = self.pointer(globals, 0)?;
            return self.lexer.expect(">").map(|()| ValueType::Pointer { space, pointee });
        }
        let ty = self.ty(globals)?;
        let is_sound = |ty: &ValueType| match *ty {
            ValueType::Number { bits, lanes } => {
                ValueType::is_bit_size(bits) && ValueType::is_lane_count(lanes)
            }
            _ => true,
        };
        globals
            .types()
            .value_type(ty)
            .filter(is_sound)
            .ok_or_else(|| at.fault("no single value has this type"))
    }

    pub(super) fn ty(&mut self, globals: &mut Globals) -> Parsed<Type> {
        self.nested_type(globals, 0)
    }

    fn add_type(&mut self, globals: &mut Globals, kind: TypeKind, at: Lexeme<'a>) -> Type {
        let ty = globals.types_mut().add(kind);
        self.places.types.fill(globals.types().len(), at.start..self.lexer.taken);
        ty
    }

    fn nested_type(&mut self, globals: &mut Globals, depth: u32) -> Parsed<Type> {
        let at = self.lexer.take();
        let kind = match at.text {
            _ if at.kind == Kind::Symbol(b'$') => return look_up(&self.symbols.types, at, "earlier type"),
            "void" => TypeKind::Void,
            "sampler" => TypeKind::Sampler,
            "acceleration_structure" => TypeKind::AccelerationStructure,
            "ray_query" => TypeKind::RayQuery,
            "hit_object" => TypeKind::HitObject,
            "named_barrier" => TypeKind::NamedBarrier,
            "event" => TypeKind::Event,
            _ if self.lexer.eat("<") => {
                let kind = self.type_arguments(globals, at, deeper(depth, at)?)?;
                self.lexer.expect(">").map(|()| kind)?
            }
            word => match split_lanes(word).and_then(|(each, lanes)| Some((Scalar::from_name(each)?, lanes)))
            {
                Some((scalar, 1)) => TypeKind::Scalar(scalar),
                Some((scalar, lanes)) => {
                    TypeKind::Vector { element: globals.types_mut().vector(scalar, 1), lanes, stride: 0 }
                }
                None => return Err(at.expected("a type")),
            },
        };
        Ok(self.add_type(globals, kind, at))
    }

    fn pointer(&mut self, globals: &mut Globals, depth: u32) -> Parsed<(AddressSpace, Type)> {
        let space = self.space()?;
        self.lexer.expect(",")?;
        Ok((space, self.nested_type(globals, depth)?))
    }

    /// Takes a comma and `word`, if they follow.
    fn eat_argument(&mut self, word: &str) -> bool {
        self.lexer.next.text == ","
            && self.lexer.second().text == word
            && self.lexer.eat(",")
            && self.lexer.eat(word)
    }

    fn argument(&mut self, kind: OperandKind) -> Parsed<u32> {
        self.lexer.expect(",")?;
        self.lexer.enumerant(kind)
    }

    fn type_arguments(&mut self, globals: &mut Globals, name: Lexeme<'a>, depth: u32) -> Parsed<TypeKind> {
        Ok(match name.text {
            "ptr" => {
                self.pointer(globals, depth).map(|(space, pointee)| TypeKind::Pointer { space, pointee })?
            }
            "vector" | "matrix" => {
                let part = self.nested_type(globals, depth)?;
                self.lexer.expect(",")?;
                let count = self.lexer.number()?;
                let stride = if self.eat_argument("stride") { self.lexer.number()? } else { 0 };
                if name.text == "vector" {
                    return Ok(TypeKind::Vector { element: part, lanes: count, stride });
                }
                TypeKind::Matrix {
                    column: part,
                    columns: count,
                    stride,
                    row_major: self.eat_argument("row_major"),
                }
            }
            "array" => {
                let element = self.nested_type(globals, depth)?;
                let has_length = self.lexer.second().text != "stride" && self.lexer.eat(",");
                let length = if has_length { self.length()? } else { Length::RunTime };
                let stride =
                    if self.eat_argument("stride") { self.extent(globals, depth)? } else { Extent::Natural };
                TypeKind::array(element, length, stride)
            }
            "image" => TypeKind::Image(self.image()?),
            "sampled" => TypeKind::SampledImage(self.nested_type(globals, depth)?),
            "cooperative_matrix" => {
                let (element, mut shape) =
                    (self.lexer.named("a scalar type", Scalar::from_name)?, [Length::RunTime; 4]);
                for (length, kind) in shape.iter_mut().zip(MATRIX_SHAPE) {
                    self.lexer.expect(",")?;
                    *length = match self.lexer.next.kind {
                        Kind::Symbol(_) => self.length()?,
                        _ => Length::Fixed(self.lexer.enumerant(kind)?),
                    };
                }
                TypeKind::cooperative_matrix(element, shape)
            }
            "buffer" => TypeKind::Buffer(self.space()?),
            "incomplete" => TypeKind::Incomplete(self.lexer.string()?.into()),
            _ => return Err(name.expected("a type")),
        })
    }

    fn length(&mut self) -> Parsed<Length> {
        match self.lexer.eat_kind(Kind::Symbol(b'#')) {
            Some(symbol) => {
                look_up(&self.symbols.constants, symbol, "earlier constant").map(Length::Symbolic)
            }
            None => self.lexer.number().map(Length::Fixed),
        }
    }

    /// What follows `specialization(`.
    fn open_constant(&mut self) -> Parsed<ConstantData> {
        let id = self.lexer.number()?;
        self.lexer.expect(",")?;
        let scalar = self.lexer.named("a scalar type", Scalar::from_name)?;
        self.lexer.expect("(")?;
        let default_bits = lane(self.lexer.take(), scalar.bits(), Style::of(scalar))?;
        self.lexer.expect(")")?;
        self.lexer.expect(")")?;
        Ok(ConstantData::Open(Box::new(OpenConstant::new(id, scalar, default_bits))))
    }

    fn image(&mut self) -> Parsed<Image> {
        let is_void = self.lexer.eat("void");
        let texel = if is_void { None } else { Some(self.lexer.named("a scalar type", Scalar::from_name)?) };
        let mut image = Image::new(texel, Dim(self.argument(OperandKind::Dim)?));
        while self.lexer.comma() {
            let quality = self.lexer.take();
            match quality.text {
                "depth" => image.depth = Some(true),
                "maybe_depth" => image.depth = None,
                "arrayed" => image.arrayed = true,
                "multisampled" => image.multisampled = true,
                "storage" => image.sampled = Some(false),
                "maybe_storage" => image.sampled = None,
                "format" => image.format = ImageFormat(self.lexer.enumerant(OperandKind::ImageFormat)?),
                "access" => {
                    image.access = Some(AccessQualifier(self.lexer.enumerant(OperandKind::AccessQualifier)?))
                }
                _ => return Err(quality.expected("a quality of an image, such as `arrayed`")),
            }
        }
        Ok(image)
    }

    fn extent(&mut self, globals: &mut Globals, depth: u32) -> Parsed<Extent> {
        if self.lexer.next.text.starts_with(|first: char| first.is_ascii_digit()) {
            return self.lexer.number().map(Extent::Bytes);
        }
        self.nested_constant(globals, depth).map(Extent::Symbolic)
    }

    pub(super) fn record(&mut self, globals: &mut Globals) -> Parsed {
        let (symbol, name) = self.declared(b'$')?;
        let mut record = Struct { name, decorations: decorations(&mut self.lexer)?, members: Vec::new() };
        let mut words = Vec::new();
        self.lexer.expect("{")?;
        self.lexer.skip_separators();
        while !self.lexer.eat("}") {
            let (at, mut name) = (self.lexer.next, None);
            if self.lexer.second().text == ":" {
                name = Some(match self.lexer.eat_kind(Kind::Word) {
                    Some(word) => word.text.into(),
                    None => self.lexer.string()?.into(),
                });
                words.push((at.text, record.members.len() as u32));
                self.lexer.take();
            }
            let ty = self.ty(globals)?;
            let offset = if self.lexer.eat("offset") { self.extent(globals, 0)? } else { Extent::Natural };
            record.members.push(Member { name, ty, offset, decorations: decorations(&mut self.lexer)? });
            if !self.lexer.comma() {
                self.lexer.end_statement()?;
                self.lexer.skip_separators();
            }
        }
        let ty = self.add_type(globals, TypeKind::Struct(Box::new(record)), symbol);
        self.symbols.members.extend(words.into_iter().rev().map(|(word, index)| ((ty, word), index)));
        define(&mut self.symbols.types, symbol, ty)
    }

    pub(super) fn constant(&mut self, globals: &mut Globals) -> Parsed<Constant> {
        self.nested_constant(globals, 0)
    }

    /// The constants up to a closing parenthesis.
    pub(super) fn parts(&mut self, globals: &mut Globals, depth: u32) -> Parsed<Box<[Constant]>> {
        let (mut parts, mut first) = (Vec::new(), true);
        while self.lexer.more(&mut first, ")")? {
            parts.push(self.nested_constant(globals, depth)?);
        }
        Ok(parts.into())
    }

    fn nested_constant(&mut self, globals: &mut Globals, depth: u32) -> Parsed<Constant> {
        const WANTED: &str = "a constant such as `f32(1.0)` or `zero`";
        let at = self.lexer.take();
        let depth = deeper(depth, at)?;
        let data = match (at.text, Scalar::from_name(at.text), AluOp::from_name(at.text)) {
            _ if at.kind == Kind::Symbol(b'#') => {
                return look_up(&self.symbols.constants, at, "earlier constant");
            }
            ("zero", ..) => ConstantData::Zero,
            ("undef", ..) => ConstantData::Undef,
            ("(", ..) => ConstantData::Composite(self.parts(globals, depth)?),
            (_, _, Some(op)) if self.lexer.eat(":") => {
                let bits = self.lexer.number()?;
                self.lexer.expect("(")?;
                ConstantData::Computed { op, bits, operands: self.parts(globals, depth)? }
            }
            _ if !self.lexer.eat("(") => return Err(at.expected(WANTED)),
            ("specialization", ..) => self.open_constant()?,
            ("address", ..) => {
                let symbol = self.lexer.expect_kind(Kind::Symbol(b'@'), "a variable")?;
                let variable = look_up(&self.symbols.variables, symbol, "variable")?;
                let offset = if self.lexer.comma() { self.lexer.number()? } else { 0 };
                self.lexer.expect(")").map(|()| ConstantData::Address { variable, offset })?
            }
            ("descriptor_size", ..) => {
                let ty = self.nested_type(globals, depth)?;
                self.lexer.expect(")").map(|()| ConstantData::DescriptorSize(ty))?
            }
            (_, Some(scalar), _) => {
                let (mut lanes, mut first) = (Vec::new(), true);
                while self.lexer.more(&mut first, ")")? {
                    lanes.push(lane(self.lexer.take(), scalar.bits(), Style::of(scalar))?);
                }
                ConstantData::Lanes(lanes.into())
            }
            (_, _, Some(op)) => ConstantData::Expression(op, self.parts(globals, depth)?),
            _ => return Err(at.expected(WANTED)),
        };
        let constant = globals.add_constant(data);
        self.places.constants.fill(constant.index() + 1, at.start..self.lexer.taken);
        Ok(constant)
    }
}
