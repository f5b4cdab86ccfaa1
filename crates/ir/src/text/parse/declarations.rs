//! Reads the header, and everything outside the bodies of functions.

use nacre_ir_opcodes::Rounding;
use nacre_spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, MemoryModel, OperandKind, SourceLanguage, Version,
};
use smallvec::SmallVec;

use super::lexer::{Kind, Lexeme, Lexer, Parsed};
use super::{Parser, define, look_up};
use crate::text::VERSION;
use crate::text::syntax::DENORMALS;
use crate::{
    AddressSpace, ConstantData, DebugNode, Decorations, EntryPoint, Function, FunctionData, Globals, Hint,
    Linkage, Module, Parameter, Stage, SymbolicSize, Type, VariableData,
};

/// A body that has been passed over.
pub(super) struct PendingBody<'a> {
    pub(super) function: Function,
    pub(super) parameters: Vec<Lexeme<'a>>,
    /// Just after the opening brace.
    pub(super) lexer: Lexer<'a>,
}

const HEADER_WORDS: [&str; 7] =
    ["spirv", "addressing", "memory_model", "source", "capability", "extension", "defaulted"];

pub(super) fn header(lexer: &mut Lexer<'_>) -> Parsed<Module> {
    lexer.skip_separators();
    if !lexer.eat("nacre") {
        return Err(lexer.next.expected(&format!("`nacre {VERSION}`, which starts IR text")));
    }
    let at = lexer.next;
    if !(1..=VERSION).contains(&lexer.number()?) {
        return Err(at.fault(format_args!("unsupported version of the text form; the newest is {VERSION}")));
    }
    let default = Module::default();
    let (mut header, mut addressing) = (default.header().clone(), default.globals().types().addressing());
    loop {
        lexer.end_statement()?;
        lexer.skip_separators();
        if !HEADER_WORDS.contains(&lexer.next.text) {
            break;
        }
        let keyword = lexer.take().text;
        loop {
            match keyword {
                "spirv" => header.version = lexer.named("a version such as `1.3`", version)?,
                "addressing" => addressing = AddressingModel(lexer.enumerant(OperandKind::AddressingModel)?),
                "memory_model" => {
                    header.memory_model = MemoryModel(lexer.enumerant(OperandKind::MemoryModel)?)
                }
                "source" => {
                    header.source =
                        Some((SourceLanguage(lexer.enumerant(OperandKind::SourceLanguage)?), lexer.number()?))
                }
                "capability" => {
                    header.capabilities.push(Capability(lexer.enumerant(OperandKind::Capability)?))
                }
                "extension" => header.extensions.push(lexer.string()?.into()),
                _ => header.defaulted_specializations.push(lexer.number()?),
            }
            if HEADER_WORDS[..4].contains(&keyword) || !lexer.comma() {
                break;
            }
        }
    }
    let mut module = Module::new(header.version, addressing, header.memory_model);
    *module.header_mut() = header;
    Ok(module)
}

fn version(word: &str) -> Option<Version> {
    let (major, minor) = word.split_once('.')?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
}

/// A decoration or an execution mode, with its operands.
fn marking(lexer: &mut Lexer<'_>, kind: OperandKind) -> Parsed<(u32, SmallVec<[u32; 3]>)> {
    let value = lexer.enumerant(kind)?;
    let parameters = kind.enumerant(value).map_or(&[][..], |enumerant| enumerant.parameters());
    let mut operands = SmallVec::new();
    while lexer.next.kind == Kind::Word {
        let kind = parameters.get(operands.len()).map_or(OperandKind::LiteralInteger, |spec| spec.kind());
        operands.push(lexer.enumerant(kind)?);
    }
    Ok((value, operands))
}

pub(super) fn decorations(lexer: &mut Lexer<'_>) -> Parsed<Decorations> {
    let (mut entries, mut strings) = (Vec::new(), Vec::new());
    lexer.list("[", "]", |lexer| {
        let at = lexer.next;
        let (value, operands) = marking(lexer, OperandKind::Decoration)?;
        let needs_one = Decoration(value).info().is_some_and(|info| !info.parameters().is_empty());
        match operands[..] {
            [] if lexer.next.kind == Kind::String => strings.push((Decoration(value), lexer.string()?)),
            [] if needs_one => return Err(at.fault(format_args!("{at} needs an operand"))),
            [] => entries.push((Decoration(value), 0, at)),
            [literal] => entries.push((Decoration(value), literal, at)),
            _ => return Err(at.fault("a decoration has at most one operand")),
        }
        Ok(())
    })?;
    entries.sort_by_key(|entry| entry.0);
    if let Some([_, (_, _, again)]) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(again.fault(format_args!("{again} is given twice")));
    }
    let mut decorations: Decorations =
        entries.into_iter().map(|(decoration, literal, _)| (decoration, literal)).collect();
    strings.iter().for_each(|(decoration, text)| decorations.add_string(*decoration, text));
    Ok(decorations)
}

fn function_option(lexer: &mut Lexer<'_>, function: &mut FunctionData) -> Parsed {
    const OPTIONS: &str = "`inline`, or a mode such as `rounding32` or `denormals16`";
    let option = lexer.expect_kind(Kind::Word, OPTIONS)?;
    lexer.expect("=")?;
    let mode = &mut function.float_mode;
    let name = option.text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    match (name, option.text[name.len()..].parse()) {
        _ if option.text == "inline" => {
            function.inline = lexer.named("`always` or `never`", Hint::from_name)?
        }
        _ if option.text == "debug" => {
            function.debug = Some(DebugNode::from_index(lexer.number::<u32>()? as usize))
        }
        ("rounding", Ok(bits @ (16 | 32 | 64))) => {
            let find = |name: &str| Rounding::ALL.iter().copied().find(|known| known.name() == name);
            *mode = mode.with_rounding(bits, lexer.named("`rtne`, `rtz`, `ru` or `rd`", find)?);
        }
        ("denormals", Ok(bits @ (16 | 32 | 64))) => {
            let find = |name: &str| DENORMALS.iter().find(|known| known.1 == name).map(|known| known.0);
            *mode = mode.with_denormals(bits, lexer.named("`preserve` or `flush`", find)?);
        }
        _ => return Err(option.expected(OPTIONS)),
    }
    Ok(())
}

impl<'a> Parser<'a> {
    /// Makes a handle for every variable and function, to be filled in by its declaration.
    pub(super) fn reserve_symbols(&mut self, module: &mut Module) -> Parsed {
        let mut lexer = self.lexer;
        while lexer.next.kind != Kind::End {
            let (keyword, symbol) = (lexer.take(), lexer.next);
            match (keyword.text, symbol.kind) {
                ("var", Kind::Symbol(b'@')) => {
                    let blank = VariableData::new(AddressSpace::Private, Type::from_index(0));
                    let variable = module.globals_mut().add_variable(blank);
                    self.places.variables.fill(variable.index() + 1, symbol.span());
                    define(&mut self.symbols.variables, symbol, variable)?;
                }
                ("fn", Kind::Symbol(b'@')) => {
                    let function = module.functions_mut().add(FunctionData::default());
                    self.places.functions.fill(function.index() + 1, symbol.span());
                    define(&mut self.symbols.functions, symbol, function)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn declarations(&mut self, module: &mut Module) -> Parsed<Vec<PendingBody<'a>>> {
        let (mut bodies, mut entries) = (Vec::new(), Vec::new());
        while self.lexer.next.kind != Kind::End {
            let linkage = self.linkage();
            let keyword = self.lexer.take();
            match (keyword.text, linkage) {
                ("var", _) => self.variable(module.globals_mut(), linkage)?,
                ("fn", _) => bodies.extend(self.function(module, linkage)?),
                ("entry", Linkage::Internal) => entries.push(self.entry_point(module.globals_mut())?),
                ("debug", Linkage::Internal) => self.debug_declaration(module.globals_mut())?,
                ("context", Linkage::Internal) => self.context(module.globals_mut())?,
                ("struct", Linkage::Internal) => self.record(module.globals_mut())?,
                ("type" | "constant" | "string", Linkage::Internal) => {
                    self.alias(module.globals_mut(), keyword)?
                }
                (word, Linkage::Internal) if HEADER_WORDS.contains(&word) => {
                    return Err(keyword.fault(format_args!("{keyword} must come before all declarations")));
                }
                (_, Linkage::Internal) => {
                    return Err(
                        keyword.expected("`struct`, `type`, `constant`, `string`, `var`, `entry` or `fn`")
                    );
                }
                _ => return Err(keyword.expected("`var` or `fn`")),
            }
            self.lexer.end_statement()?;
            self.lexer.skip_separators();
        }
        for (mut entry, name, symbol) in entries {
            let name = name.or_else(|| module.functions()[entry.function].name.clone());
            entry.name = name.ok_or_else(|| symbol.fault("the entry point needs a name in quotes"))?;
            module.entry_points_mut().push(entry);
            self.places.entry_points.fill(module.entry_points().len(), symbol.span());
        }
        Ok(bodies)
    }

    fn linkage(&mut self) -> Linkage {
        Linkage::from_name(self.lexer.next.text)
            .inspect(|_| _ = self.lexer.take())
            .unwrap_or(Linkage::Internal)
    }

    fn alias(&mut self, globals: &mut Globals, keyword: Lexeme<'a>) -> Parsed {
        let (symbol, name) = self.declared(if keyword.text == "type" { b'$' } else { b'#' })?;
        self.lexer.expect("=")?;
        match keyword.text {
            "type" => self.ty(globals).and_then(|ty| define(&mut self.symbols.types, symbol, ty)),
            "constant" => {
                let first_new = globals.constants().len();
                let constant = self.constant(globals)?;
                if let ConstantData::Open(open) = &mut globals.constants_mut()[constant.index()]
                    && constant.index() >= first_new
                {
                    open.name = name;
                }
                define(&mut self.symbols.constants, symbol, constant)
            }
            _ => self.text(globals).and_then(|text| define(&mut self.symbols.strings, symbol, text)),
        }
    }

    fn variable(&mut self, globals: &mut Globals, linkage: Linkage) -> Parsed {
        let (symbol, name) = self.declared(b'@')?;
        self.lexer.expect(":")?;
        let mut data = VariableData::new(self.space()?, self.ty(globals)?);
        (data.name, data.linkage, data.decorations) = (name, linkage, decorations(&mut self.lexer)?);
        if self.lexer.eat("type_name") {
            data.type_name = Some(self.lexer.string()?.into());
        }
        if self.lexer.eat("counter") {
            let counter = self.lexer.expect_kind(Kind::Symbol(b'@'), "a variable")?;
            data.counter = Some(look_up(&self.symbols.variables, counter, "variable")?);
        }
        if self.lexer.eat("=") {
            data.initializer = Some(self.constant(globals)?);
        }
        globals[look_up(&self.symbols.variables, symbol, "variable")?] = data;
        Ok(())
    }

    fn entry_point(&mut self, globals: &mut Globals) -> Parsed<(EntryPoint, Option<Box<str>>, Lexeme<'a>)> {
        let stage = self.lexer.named("a stage such as `compute`", Stage::from_name)?;
        let symbol = self.lexer.expect_kind(Kind::Symbol(b'@'), "a function")?;
        let mut entry = EntryPoint::new("", stage, look_up(&self.symbols.functions, symbol, "function")?);
        let name = self.lexer.optional_string()?;
        self.lexer.list("(", ")", |lexer| {
            let symbol = lexer.expect_kind(Kind::Symbol(b'@'), "a variable")?;
            entry.interface.push(look_up(&self.symbols.variables, symbol, "variable")?);
            Ok(())
        })?;
        self.lexer.list("[", "]", |lexer| {
            let (mode, operands) = marking(lexer, OperandKind::ExecutionMode)?;
            entry.modes.add(ExecutionMode(mode), &operands);
            Ok(())
        })?;
        let keyword = self.lexer.next;
        if self.lexer.eat("workgroup_size") || self.lexer.eat("local_size") {
            self.lexer.expect("(")?;
            let sizes = (*self.parts(globals, 0)?)
                .try_into()
                .map_err(|_| keyword.fault("a workgroup has three sizes"))?;
            entry.symbolic_size = Some(SymbolicSize::new(sizes, keyword.text == "workgroup_size"));
        }
        Ok((entry, name, symbol))
    }

    fn function(&mut self, module: &mut Module, linkage: Linkage) -> Parsed<Option<PendingBody<'a>>> {
        let (symbol, name) = self.declared(b'@')?;
        let function = look_up(&self.symbols.functions, symbol, "function")?;
        let mut data = FunctionData { name, linkage, ..FunctionData::default() };
        let (mut parameters, mut first) = (Vec::new(), true);
        self.lexer.expect("(")?;
        while self.lexer.more(&mut first, ")")? {
            parameters.push(self.lexer.expect_kind(Kind::Symbol(b'%'), "a parameter such as `%x`")?);
            let name = self.lexer.optional_string()?;
            self.lexer.expect(":")?;
            let ty = self.value_type(module.globals_mut())?;
            data.parameters.push(Parameter { name, ty, decorations: decorations(&mut self.lexer)? });
        }
        if self.lexer.eat("->") {
            data.result = self.value_type(module.globals_mut())?;
        }
        self.lexer.list("[", "]", |lexer| function_option(lexer, &mut data))?;
        module.functions_mut()[function] = data;
        let opening = self.lexer.next;
        if !self.lexer.eat("{") {
            return Ok(None);
        }
        let pending = PendingBody { function, parameters, lexer: self.lexer };
        self.pass_over_body(module.globals_mut(), opening)?;
        Ok(Some(pending))
    }

    /// Goes to the end of a body, reading only the variables that it declares.
    fn pass_over_body(&mut self, globals: &mut Globals, opening: Lexeme<'a>) -> Parsed {
        let mut depth = 1usize;
        while depth > 0 {
            let start = self.lexer.next.start;
            let linkage = self.linkage();
            let lexeme = self.lexer.take();
            match (lexeme.text, lexeme.kind) {
                ("{", _) => depth += 1,
                ("}", _) => depth -= 1,
                ("var", _) if self.lexer.next.kind == Kind::Symbol(b'@') => {
                    self.variable(globals, linkage)?;
                    self.symbols.local_declarations.insert(start, self.lexer);
                }
                (_, Kind::Invalid) => return Err(lexeme.expected("code")),
                (_, Kind::End) => return Err(opening.fault("this brace is never closed")),
                _ => {}
            }
        }
        Ok(())
    }
}
