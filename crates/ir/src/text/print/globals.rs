//! Prints the header, declarations, variables and entry points.

use nacre_spirv::{Category, OperandKind};

use super::names::{Declaration, LONGEST_NAME};
use super::{List, Printer, Token};
use crate::text::VERSION;
use crate::text::literal::Quoted;
use crate::text::syntax::is_identifier;
use crate::{
    ConstantData, Decorations, EntryPoint, Function, Linkage, Module, Struct, Text, Type, TypeKind, Variable,
};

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
