//! Writes a module's header, variables, signatures and entry points.

mod code;
mod debug;
mod definitions;

use hashbrown::HashMap;

use self::code::Template;
use self::definitions::Definitions;
use super::format::{self, CHECKED_FROM, FLOAT_WIDTHS, MAGIC, VERSION_2, definition, value_type};
use crate::text::syntax::DENORMALS;
use crate::{
    Decorations, EntryPoint, FloatMode, Function, FunctionData, Hint, Linkage, Module, SideTable, Type,
    TypeKind, ValueType, VariableData,
};

/// Bytes that are read from start to end, with the names that they have spelled out.
#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    names: Vec<&'static str>,
    is_version_2: bool,
}

impl Stream {
    fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.bytes.push(rest as u8);
    }

    fn numbers<T: Into<u64>>(&mut self, numbers: impl IntoIterator<Item = T>) {
        numbers.into_iter().for_each(|number| self.number(number));
    }

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn list<T: Into<u64>>(&mut self, numbers: impl ExactSizeIterator<Item = T>) {
        self.count(numbers.len());
        self.numbers(numbers);
    }

    fn optional(&mut self, number: Option<u32>) {
        self.number(number.map_or(0, |number| u64::from(number) + 1));
    }

    fn string(&mut self, string: &str) {
        self.count(string.len());
        self.bytes.extend_from_slice(string.as_bytes());
    }

    fn optional_string(&mut self, string: Option<&str>) {
        self.count(string.map_or(0, |string| string.len() + 1));
        self.bytes.extend_from_slice(string.unwrap_or("").as_bytes());
    }

    fn name(&mut self, name: &'static str) {
        if let Some(position) = self.names.iter().position(|&known| known == name) {
            return self.number(format::name::KNOWN + position as u64);
        }
        self.names.push(name);
        self.number(format::name::NEW);
        self.string(name);
    }

    fn name_unless(&mut self, is_default: bool, name: &'static str) {
        if is_default { self.number(format::name::DEFAULT) } else { self.name(name) }
    }

    fn hint(&mut self, hint: Hint) {
        self.name_unless(hint == Hint::Unspecified, hint.name());
    }

    fn linkage(&mut self, linkage: Linkage) {
        self.name_unless(linkage == Linkage::Internal, linkage.name());
    }

    fn decorations(&mut self, decorations: &Decorations) {
        self.count(decorations.iter().len());
        decorations.iter().for_each(|(decoration, literal)| self.numbers([decoration.0, literal]));
        if self.is_version_2 {
            self.count(decorations.strings().len());
            for (decoration, text) in decorations.strings() {
                self.number(decoration.0);
                self.string(text);
            }
        }
    }
}

struct Writer<'a> {
    module: &'a Module,
    /// What comes before `out`, and grows as `out` refers to it.
    definitions: Definitions<'a>,
    out: Stream,
    /// The position of each function.
    functions: SideTable<Function, u32>,
    templates: HashMap<Template<'a>, u64>,
}

/// Whether the module has anything that version 1 cannot hold.
fn is_version_2(module: &Module) -> bool {
    let (globals, has_strings) =
        (module.globals(), |decorations: &Decorations| decorations.strings().len() > 0);
    let mut parameters = module.functions().iter().flat_map(|(_, data)| &data.parameters);
    module.header().source.is_some()|| globals.debug().is_some()|| module.entry_points().iter().any(|entry| entry.symbolic_size.is_some())
        || globals.variables().any(|(_, data)| data.counter.is_some() || data.type_name.is_some() || has_strings(&data.decorations))
        || parameters.any(|parameter| has_strings(&parameter.decorations))
        || globals.types().iter().any(|(_, kind)| {
            matches!(kind, TypeKind::Struct(record)
                if has_strings(&record.decorations) || record.members.iter().any(|member| has_strings(&member.decorations)))
        })
}

/// The whole file, with a blank for the checksum.
pub(super) fn module(module: &Module) -> Vec<u8> {
    let (globals, functions, header) = (module.globals(), module.functions(), module.header());
    let is_version_2 = is_version_2(module);
    let mut start = Stream { is_version_2, ..Stream::default() };
    start.bytes.extend_from_slice(&MAGIC);
    start.bytes.resize(CHECKED_FROM, 0);
    start.number(if is_version_2 { VERSION_2 } else { 1 });
    start.numbers([header.version.major, header.version.minor]);
    start.numbers([globals.types().addressing().0, header.memory_model.0]);
    start.list(header.capabilities.iter().map(|capability| capability.0));
    start.count(header.extensions.len());
    header.extensions.iter().for_each(|extension| start.string(extension));
    start.list(header.defaulted_specializations.iter().copied());
    if is_version_2 {
        start.optional(header.source.map(|(language, _)| language.0));
        start.numbers(header.source.map(|(_, version)| version));
    }
    start.count(globals.variables().len());
    start.count(functions.iter().len());

    let mut writer = Writer {
        module,
        definitions: Definitions::new(globals, start),
        out: Stream { is_version_2, ..Stream::default() },
        functions: functions.table(u32::MAX),
        templates: HashMap::new(),
    };
    functions.iter().zip(0..).for_each(|((function, _), position)| writer.functions[function] = position);
    globals.open_constants().for_each(|(constant, _)| _ = writer.definitions.constant(constant));
    globals.variables().for_each(|(_, data)| writer.variable(data));
    functions.iter().for_each(|(_, data)| writer.function(data));
    writer.out.count(module.entry_points().len());
    module.entry_points().iter().for_each(|entry| writer.entry_point(entry));

    if is_version_2 {
        writer.debug_info(globals.debug());
    }
    let mut whole = writer.definitions.out;
    whole.number(definition::END);
    whole.bytes.append(&mut writer.out.bytes);
    whole.bytes
}

impl<'a> Writer<'a> {
    fn ty(&mut self, ty: Type) {
        self.out.number(self.definitions.ty(ty));
    }

    fn value_type(&mut self, ty: ValueType) {
        match ty {
            ValueType::Void => self.out.number(value_type::VOID),
            ValueType::Number { bits, lanes } => {
                self.out.numbers([value_type::NUMBER, bits.into(), lanes.into()])
            }
            ValueType::Pointer { space, pointee } => {
                self.out.number(value_type::POINTER);
                self.out.name(space.name());
                self.ty(pointee);
            }
            ValueType::Opaque(ty) => {
                self.out.number(value_type::OPAQUE);
                self.ty(ty);
            }
        }
    }

    fn variable(&mut self, data: &VariableData) {
        self.out.optional_string(data.name.as_deref());
        self.out.name(data.space.name());
        self.ty(data.ty);
        self.out.optional(data.initializer.map(|constant| self.definitions.constant(constant)));
        self.out.decorations(&data.decorations);
        self.out.linkage(data.linkage);
        if self.out.is_version_2 {
            self.out.optional(data.counter.map(|counter| self.definitions.variable(counter)));
            self.out.optional_string(data.type_name.as_deref());
        }
    }

    fn function(&mut self, data: &'a FunctionData) {
        if self.out.is_version_2 {
            self.out.optional(data.debug.map(|node| node.index() as u32));
        }
        self.out.optional_string(data.name.as_deref());
        self.out.count(data.parameters.len());
        for parameter in &data.parameters {
            self.out.optional_string(parameter.name.as_deref());
            self.value_type(parameter.ty);
            self.out.decorations(&parameter.decorations);
        }
        self.value_type(data.result);
        self.out.linkage(data.linkage);
        self.out.hint(data.inline);
        self.float_mode(data.float_mode);
        self.out.number(data.body.is_some());
        if let Some(body) = &data.body {
            self.body(body);
        }
    }

    fn float_mode(&mut self, mode: FloatMode) {
        self.out.number(mode != FloatMode::default());
        for bits in FLOAT_WIDTHS.into_iter().filter(|_| mode != FloatMode::default()) {
            let denormals = DENORMALS.iter().find(|known| known.0 == mode.denormals(bits));
            self.out.name(mode.rounding(bits).name());
            self.out.name(denormals.expect("every denormal mode has a name").1);
        }
    }

    fn entry_point(&mut self, entry: &EntryPoint) {
        self.out.string(&entry.name);
        self.out.name(entry.stage.name());
        self.out.number(self.functions[entry.function]);
        self.out.list(entry.interface.iter().map(|&variable| self.definitions.variable(variable)));
        self.out.count(entry.modes.iter().len());
        for (mode, operands) in entry.modes.iter() {
            self.out.number(mode.0);
            self.out.list(operands.iter().copied());
        }
        if self.out.is_version_2 {
            self.out.optional(entry.symbolic_size.map(|size| size.is_built_in.into()));
            self.out.numbers(
                entry
                    .symbolic_size
                    .iter()
                    .flat_map(|size| size.sizes)
                    .map(|size| self.definitions.constant(size)),
            );
        }
    }
}
