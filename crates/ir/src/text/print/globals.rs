//! Prints the header, types, constants, variables and entry points.

use nacre_spirv::{Category, ImageFormat, OperandKind};

use super::names::{Declaration, LONGEST_NAME, part_type};
use super::{List, Printer, Token};
use crate::text::VERSION;
use crate::text::literal::{Lane, Quoted, Style, mask};
use crate::text::syntax::{MATRIX_SHAPE, is_identifier};
use crate::{
    Constant, ConstantData, Decorations, EntryPoint, Extent, Function, Image, Length, Linkage, Module,
    Scalar, Struct, Text, Type, TypeKind, ValueType, Variable,
};

/// Only invalid IR, or a type that the module does not use, is spelled deeper than this.
const DEEPEST_SPELLING: u32 = 40;

impl Printer<'_> {
    pub(super) fn module(&mut self) {
        let (module, names) = (self.module, self.names);
        self.header();
        if !names.declarations.is_empty() {
            self.end_line();
        }
        names.declarations.iter().for_each(|&declaration| self.declaration(declaration));
        if !names.globals.is_empty() {
            self.end_line();
        }
        names.globals.iter().for_each(|&variable| self.variable(variable));
        module.globals().debug().into_iter().for_each(|debug| self.debug_info(debug));
        if !module.entry_points().is_empty() {
            self.end_line();
        }
        module.entry_points().iter().for_each(|entry| self.entry_point(entry));
        for (function, data) in module.functions().iter() {
            self.end_line();
            self.function(function, data);
        }
    }

    fn header(&mut self) {
        let (module, default) = (self.module, Module::default());
        let (header, addressing) = (module.header(), module.globals().types().addressing());
        self.keyword("nacre");
        self.show(Token::Literal, VERSION);
        self.end_line();
        if header.version != default.header().version {
            self.header_line("spirv", &[header.version], |this, version| this.show(Token::Literal, version));
        }
        if addressing != default.globals().types().addressing() {
            self.header_line("addressing", &[addressing], |this, model| {
                this.enumerant(OperandKind::AddressingModel, model.0);
            });
        }
        if header.memory_model != default.header().memory_model {
            self.header_line("memory_model", &[header.memory_model], |this, model| {
                this.enumerant(OperandKind::MemoryModel, model.0);
            });
        }
        self.header_line("source", header.source.as_slice(), |this, (language, version)| {
            this.enumerant(OperandKind::SourceLanguage, language.0);
            this.plain(" ");
            this.show(Token::Literal, version);
        });
        self.header_line("capability", &header.capabilities, |this, capability| {
            this.enumerant(OperandKind::Capability, capability.0);
        });
        self.header_line("extension", &header.extensions, |this, name| this.string(name));
        self.header_line("defaulted", &header.defaulted_specializations, |this, id| {
            this.show(Token::Literal, id)
        });
    }

    fn header_line<T>(&mut self, keyword: &str, items: &[T], write: impl Fn(&mut Self, &T)) {
        if items.is_empty() {
            return;
        }
        self.keyword(keyword);
        let mut list = List::after("");
        for item in items {
            self.item(&mut list);
            write(self, item);
        }
        self.end_line();
    }

    pub(super) fn string(&mut self, text: &str) {
        self.show(Token::String, Quoted(text));
    }

    pub(super) fn text(&mut self, text: Text) {
        match self.names.texts.get(text).map(String::as_str) {
            None => self.show(Token::Symbol, format_args!("#?{}", text.index())),
            Some("") => self.string(&self.module.globals()[text]),
            Some(symbol) => self.word(Token::Symbol, symbol),
        }
    }

    /// The name that follows a symbol which does not hold it.
    pub(super) fn long_name(&mut self, name: Option<&str>) {
        if let Some(name) = name.filter(|name| name.len() > LONGEST_NAME) {
            self.plain(" ");
            self.string(name);
        }
    }

    pub(super) fn enumerant(&mut self, kind: OperandKind, value: u32) {
        if let Some(enumerant) = kind.enumerant(value) {
            return self.word(Token::Attribute, enumerant.name());
        }
        if kind.category() != Category::BitEnum || value == 0 {
            return self.show(Token::Literal, value);
        }
        for (index, bit) in (0..32).map(|shift| 1 << shift).filter(|bit| value & bit != 0).enumerate() {
            self.plain(if index == 0 { "" } else { "|" });
            match kind.enumerant(bit) {
                Some(enumerant) => self.word(Token::Attribute, enumerant.name()),
                None => self.show(Token::Literal, format_args!("{bit:#x}")),
            }
        }
    }

    /// A decoration or an execution mode, with its operands.
    fn marking(&mut self, kind: OperandKind, value: u32, operands: &[u32]) {
        self.enumerant(kind, value);
        let parameters = kind.enumerant(value).map_or(&[][..], |enumerant| enumerant.parameters());
        for (index, &operand) in operands.iter().enumerate() {
            self.plain(" ");
            self.enumerant(
                parameters.get(index).map_or(OperandKind::LiteralInteger, |spec| spec.kind()),
                operand,
            );
        }
    }

    pub(super) fn decorations(&mut self, decorations: &Decorations) {
        let mut list = List::after(" [");
        for (decoration, literal) in decorations.iter() {
            self.item(&mut list);
            let shown = literal != 0 || decoration.info().is_some_and(|info| !info.parameters().is_empty());
            self.marking(OperandKind::Decoration, decoration.0, &[literal][..usize::from(shown)]);
        }
        for (decoration, text) in decorations.strings() {
            self.item(&mut list);
            self.enumerant(OperandKind::Decoration, decoration.0);
            self.plain(" ");
            self.string(text);
        }
        self.close(&list, "]");
    }

    fn declaration(&mut self, declaration: Declaration) {
        let globals = self.module.globals();
        match declaration {
            Declaration::Type(ty) => {
                if let TypeKind::Struct(record) = &globals.types()[ty] {
                    return self.record(ty, record);
                }
                self.keyword("type");
                self.ty(ty);
                self.plain(" = ");
                self.spell_type(ty);
            }
            Declaration::Constant(constant, ty) => {
                self.keyword("constant");
                self.constant(constant, ty);
                if let ConstantData::Open(open) = &globals[constant] {
                    self.long_name(open.name.as_deref());
                }
                self.plain(" = ");
                self.spell_constant(constant, ty);
            }
            Declaration::Text(text) => {
                self.keyword("string");
                self.text(text);
                self.plain(" = ");
                self.string(&globals[text]);
            }
        }
        self.end_line();
    }

    fn record(&mut self, ty: Type, record: &Struct) {
        self.keyword("struct");
        self.ty(ty);
        self.long_name(record.name.as_deref());
        self.decorations(&record.decorations);
        self.plain(" {");
        self.end_line();
        for member in &record.members {
            self.indent(1);
            match member.name.as_deref() {
                Some(name) if is_identifier(name) => self.word(Token::Symbol, name),
                Some(name) => self.string(name),
                None => {}
            }
            self.plain(if member.name.is_some() { ": " } else { "" });
            self.ty(member.ty);
            self.extent(" ", "offset", member.offset);
            self.decorations(&member.decorations);
            self.end_line();
        }
        self.plain("}");
        self.end_line();
    }

    fn extent(&mut self, separator: &str, keyword: &str, extent: Extent) {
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

    fn spell_type(&mut self, ty: Type) {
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

    fn spell_constant(&mut self, constant: Constant, ty: Option<Type>) {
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

    pub(super) fn variable_symbol(&mut self, variable: Variable) {
        match self.module.globals().variable(variable) {
            Some(_) => self.word(Token::Symbol, &self.names.variables[variable]),
            None => self.show(Token::Symbol, format_args!("@?{}", variable.index())),
        }
    }

    pub(super) fn function_symbol(&mut self, function: Function) {
        match self.module.functions().get(function) {
            Some(_) => self.word(Token::Symbol, &self.names.functions[function]),
            None => self.show(Token::Symbol, format_args!("@?{}", function.index())),
        }
    }

    pub(super) fn linkage(&mut self, linkage: Linkage) {
        if linkage != Linkage::Internal {
            self.keyword(linkage.name());
        }
    }

    pub(super) fn variable(&mut self, variable: Variable) {
        let data = &self.module.globals()[variable];
        self.linkage(data.linkage);
        self.keyword("var");
        self.variable_symbol(variable);
        self.long_name(data.name.as_deref());
        self.plain(": ");
        self.keyword(data.space.name());
        self.ty(data.ty);
        self.decorations(&data.decorations);
        if let Some(name) = &data.type_name {
            self.plain(" ");
            self.keyword("type_name");
            self.string(name);
        }
        if let Some(counter) = data.counter {
            self.plain(" ");
            self.keyword("counter");
            self.variable_symbol(counter);
        }
        if let Some(initializer) = data.initializer {
            self.plain(" = ");
            self.constant(initializer, Some(data.ty));
        }
        self.end_line();
    }

    fn entry_point(&mut self, entry: &EntryPoint) {
        self.keyword("entry");
        self.keyword(entry.stage.name());
        self.function_symbol(entry.function);
        if self.module.functions().get(entry.function).and_then(|data| data.name.as_ref())
            != Some(&entry.name)
        {
            self.plain(" ");
            self.string(&entry.name);
        }
        let mut list = List::after(" (");
        for &variable in &entry.interface {
            self.item(&mut list);
            self.variable_symbol(variable);
        }
        self.close(&list, ")");
        let mut list = List::after(" [");
        for (mode, operands) in entry.modes.iter() {
            self.item(&mut list);
            self.marking(OperandKind::ExecutionMode, mode.0, operands);
        }
        self.close(&list, "]");
        if let Some(size) = entry.symbolic_size {
            self.plain(" ");
            self.word(Token::Keyword, if size.is_built_in { "workgroup_size" } else { "local_size" });
            let mut list = List::after("(");
            for constant in size.sizes {
                self.item(&mut list);
                self.constant(constant, None);
            }
            self.close(&list, ")");
        }
        self.end_line();
    }
}
