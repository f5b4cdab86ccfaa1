//! Chooses what is declared, in which order and under which names.
//!
//! Whatever is written where it is used has a bounded length, and all else is declared once, so
//! the text grows in step with the module.

use hashbrown::{HashMap, HashSet};

use crate::debug::{DebugInfo, Operand};
use crate::text::literal::Quoted;
use crate::text::syntax::{for_each_part, is_identifier};
use crate::{
    AddressSpace, AttributeKind, Body, Constant, ConstantData, Extent, Function, Globals, Module, Operation,
    SideTable, Text, Type, TypeKind, Types, ValueType, Variable,
};

/// The longest name or string that is repeated at each use.
pub(super) const LONGEST_NAME: usize = 64;
/// The deepest type that is written in place.
const DEEPEST_TYPE: u8 = 4;
/// The most numbers and parts in a constant that is written in place.
const LARGEST_CONSTANT: usize = 24;

#[derive(Clone, Copy)]
pub(super) enum Declaration {
    Type(Type),
    /// With the type that it is first used at.
    Constant(Constant, Option<Type>),
    Text(Text),
}

/// Gives out the symbols of one namespace: `@name`, `@name.1`, or `@0` for no name.
#[derive(Default)]
struct Symbols<'a>(HashMap<Option<&'a str>, u32>);

impl<'a> Symbols<'a> {
    fn fresh(&mut self, sigil: char, name: Option<&'a str>) -> String {
        let name = name.filter(|name| name.len() <= LONGEST_NAME);
        let count = self.0.entry(name).or_default();
        let earlier = std::mem::replace(count, *count + 1);
        let symbol = match name {
            None => return format!("{sigil}{earlier}"),
            Some(name) if is_identifier(name) => format!("{sigil}{name}"),
            Some(name) => format!("{sigil}{}", Quoted(name)),
        };
        if earlier == 0 { symbol } else { format!("{symbol}.{earlier}") }
    }
}

/// The symbols are indexed by handle, and empty for what is written in place.
#[derive(Default)]
pub(super) struct Names {
    pub(super) declarations: Vec<Declaration>,
    pub(super) types: SideTable<Type, String>,
    pub(super) constants: SideTable<Constant, String>,
    pub(super) texts: SideTable<Text, String>,
    pub(super) variables: SideTable<Variable, String>,
    pub(super) functions: SideTable<Function, String>,
    /// For each struct, which members have a name that tells them from the others.
    pub(super) named_members: SideTable<Type, Vec<bool>>,
    pub(super) globals: Vec<Variable>,
    /// For each function, the function variables that it is the first to use.
    pub(super) locals: SideTable<Function, Vec<Variable>>,
}

struct Collector<'a> {
    module: &'a Module,
    names: Names,
    texts: Vec<&'a str>,
    type_symbols: Symbols<'a>,
    data_symbols: Symbols<'a>,
    long_texts: HashMap<&'a str, Text>,
    /// How deep each visited type's spelling is; 0 until it is visited.
    depths: SideTable<Type, u8>,
    /// How large each visited constant's spelling is; 0 until it is visited.
    weights: SideTable<Constant, usize>,
    /// The constants that are an offset or a stride.
    extents: HashSet<Constant>,
    stack: Vec<(Declaration, bool)>,
}

fn in_order(body: &Body) -> impl Iterator<Item = (Option<crate::Value>, crate::Value)> {
    body.blocks().flat_map(move |block| {
        let instructions = body.instructions(block).flat_map(move |value| {
            let operands = body.operands(value).iter().map(|operand| (None, operand.value));
            std::iter::once((Some(value), value)).chain(operands)
        });
        instructions.chain(body.block_operand(block).map(|operand| (None, operand)))
    })
}

impl Names {
    pub(super) fn new(module: &Module) -> Self {
        // Array types differ by which constant their stride is, so such a constant needs a symbol.
        // Its first use may be elsewhere, so a first round finds which they are.
        let (names, extents) = Self::choose(module, HashSet::new());
        if extents.is_empty() { names } else { Self::choose(module, extents).0 }
    }

    fn choose(module: &Module, extents: HashSet<Constant>) -> (Self, HashSet<Constant>) {
        let globals = module.globals();
        let (types, constants) = (globals.types().len(), globals.constants().len());
        let mut names = Self {
            types: SideTable::filled(types, String::new()),
            named_members: SideTable::filled(types, Vec::new()),
            constants: SideTable::filled(constants, String::new()),
            texts: SideTable::filled(globals.texts().len(), String::new()),
            ..Self::default()
        };
        names.name_variables_and_functions(module);
        let mut collector = Collector {
            module,
            names,
            texts: globals.texts().map(|(_, text)| text).collect(),
            type_symbols: Symbols::default(),
            data_symbols: Symbols::default(),
            long_texts: HashMap::new(),
            depths: SideTable::filled(types, 0),
            weights: SideTable::filled(constants, 0),
            extents,
            stack: Vec::new(),
        };
        collector.collect();
        (collector.names, collector.extents)
    }

    fn name_variables_and_functions(&mut self, module: &Module) {
        let (globals, functions) = (module.globals(), module.functions());
        self.functions = functions.table(String::new());
        self.locals = functions.table(Vec::new());
        let mut is_local = globals.variable_table(false);
        let mut symbols = Symbols::default();
        for (function, data) in functions.iter() {
            self.functions[function] = symbols.fresh('@', data.name.as_deref());
            let Some(body) = &data.body else { continue };
            for (_, value) in in_order(body) {
                if let Operation::Variable(variable) = body.operation(value)
                    && globals.variable(variable).is_some_and(|data| data.space == AddressSpace::Function)
                    && !std::mem::replace(&mut is_local[variable], true)
                {
                    self.locals[function].push(variable);
                }
            }
        }
        let variables = globals.variables().map(|(variable, _)| variable);
        self.globals = variables.filter(|&variable| !is_local[variable]).collect();
        self.variables = globals.variable_table(String::new());
        let mut symbols = Symbols::default();
        for &variable in self.globals.iter().chain(self.locals.values().flatten()) {
            self.variables[variable] = symbols.fresh('@', globals[variable].name.as_deref());
        }
    }
}

/// The type of part `index` of a constant of type `ty`.
pub(super) fn part_type(types: &Types, ty: Option<Type>, index: usize) -> Option<Type> {
    types.part(ty.filter(|ty| ty.index() < types.len())?, index as u32)
}

impl<'a> Collector<'a> {
    fn globals(&self) -> &'a Globals {
        self.module.globals()
    }

    fn collect(&mut self) {
        for (constant, _) in self.globals().open_constants() {
            self.visit(Declaration::Constant(constant, None));
        }
        for size in self.module.entry_points().iter().filter_map(|entry| entry.symbolic_size) {
            size.sizes.into_iter().for_each(|size| self.visit(Declaration::Constant(size, None)));
        }
        for variable in self.names.globals.clone() {
            self.variable(variable);
        }
        self.globals().debug().into_iter().for_each(|debug| self.debug_info(debug));
        for (function, data) in self.module.functions().iter() {
            data.parameters.iter().for_each(|parameter| self.value_type(parameter.ty));
            self.value_type(data.result);
            for variable in self.names.locals[function].clone() {
                self.variable(variable);
            }
            let Some(body) = &data.body else { continue };
            body.blocks()
                .flat_map(|block| body.debug_values(block))
                .for_each(|(_, note)| self.text(note.location.file));
            for (instruction, value) in in_order(body) {
                self.value_type(body.ty(value));
                if let Operation::Symbolic(constant) = body.operation(value) {
                    self.visit(Declaration::Constant(constant, None));
                }
                if instruction.is_some() {
                    self.attributes(body, value);
                }
            }
        }
    }

    fn debug_info(&mut self, debug: &DebugInfo) {
        debug
            .sources
            .iter()
            .flat_map(|source| [source.file, source.text])
            .flatten()
            .for_each(|text| self.text(text));
        for &operand in debug.nodes.iter().flat_map(|node| &node.operands) {
            match operand {
                Operand::Text(text) => self.text(text),
                Operand::Constant(_, constant) => self.visit(Declaration::Constant(constant, None)),
                _ => {}
            }
        }
        for context in debug.contexts() {
            [context.function, context.inlined_at.map(|call| call.file)]
                .into_iter()
                .flatten()
                .for_each(|text| self.text(text));
        }
    }

    fn attributes(&mut self, body: &Body, value: crate::Value) {
        let attributes = self.module.globals().listed_attributes(body.operation(value));
        for (attribute, &word) in attributes.iter().zip(body.attributes(value)) {
            match attribute.kind() {
                AttributeKind::Type => self.visit(Declaration::Type(Type::from_index(word as usize))),
                AttributeKind::Text => self.text(Text::from_index(word as usize)),
                _ => {}
            }
        }
        if let Some(location) = body.location(value) {
            self.text(location.file);
        }
    }

    fn text(&mut self, text: Text) {
        let Some(&content) = self.texts.get(text.index()) else { return };
        if content.len() <= LONGEST_NAME || !self.names.texts[text].is_empty() {
            return;
        }
        let first = *self.long_texts.entry(content).or_insert(text);
        self.names.texts[text] = if first == text {
            self.names.declarations.push(Declaration::Text(text));
            self.data_symbols.fresh('#', None)
        } else {
            self.names.texts[first].clone()
        };
    }

    fn variable(&mut self, variable: Variable) {
        let data = &self.globals()[variable];
        self.visit(Declaration::Type(data.ty));
        if let Some(initializer) = data.initializer {
            self.visit(Declaration::Constant(initializer, Some(data.ty)));
        }
    }

    fn value_type(&mut self, ty: ValueType) {
        if let ValueType::Pointer { pointee: ty, .. } | ValueType::Opaque(ty) = ty {
            self.visit(Declaration::Type(ty));
        }
    }

    /// Declares what needs it in `root`, parts first.
    fn visit(&mut self, root: Declaration) {
        self.stack.push((root, false));
        while let Some((item, parts_done)) = self.stack.pop() {
            match item {
                Declaration::Type(ty) if parts_done => self.finish_type(ty),
                Declaration::Constant(constant, ty) if parts_done => self.finish_constant(constant, ty),
                Declaration::Type(ty) if self.depths.get(ty) == Some(&0) => {
                    self.depths[ty] = 1;
                    self.push_parts(item);
                }
                Declaration::Constant(constant, _) if self.weights.get(constant) == Some(&0) => {
                    // Until its parts are done: a cycle, which is invalid, then gets a symbol.
                    self.weights[constant] = LARGEST_CONSTANT;
                    self.push_parts(item);
                }
                _ => {}
            }
        }
    }

    fn push_parts(&mut self, item: Declaration) {
        let globals = self.globals();
        self.stack.push((item, true));
        let start = self.stack.len();
        let mut push = |part| self.stack.push((part, false));
        match item {
            Declaration::Type(ty) => {
                for_each_part(&globals.types()[ty], |part, extent| {
                    push(Declaration::Type(part));
                    if let Extent::Symbolic(constant) = extent {
                        push(Declaration::Constant(constant, None));
                    }
                });
                globals.types()[ty]
                    .symbolic_lengths()
                    .for_each(|length| push(Declaration::Constant(length, None)));
            }
            Declaration::Constant(constant, ty) => match &globals[constant] {
                ConstantData::Composite(parts) => {
                    for (index, &part) in parts.iter().enumerate() {
                        push(Declaration::Constant(part, part_type(globals.types(), ty, index)));
                    }
                }
                ConstantData::Expression(_, parts) | ConstantData::Computed { operands: parts, .. } => {
                    parts.iter().for_each(|&part| push(Declaration::Constant(part, None)));
                }
                ConstantData::DescriptorSize(ty) => push(Declaration::Type(*ty)),
                _ => {}
            },
            Declaration::Text(_) => {}
        }
        self.stack[start..].reverse();
    }

    fn finish_type(&mut self, ty: Type) {
        let kind = &self.globals().types()[ty];
        let mut depth = 1;
        for_each_part(kind, |part, extent| {
            depth = depth.max(self.depths.get(part).map_or(1, |depth| depth + 1));
            if let Extent::Symbolic(constant) = extent {
                self.extents.insert(constant);
            }
        });
        let name = match kind {
            TypeKind::Struct(record) => {
                let mut counts = HashMap::<&str, u32>::new();
                let names = || record.members.iter().map(|member| member.name.as_deref());
                names().flatten().for_each(|name| *counts.entry(name).or_default() += 1);
                let tells =
                    |name: &str| name.len() <= LONGEST_NAME && is_identifier(name) && counts[name] == 1;
                self.names.named_members[ty] = names().map(|name| name.is_some_and(tells)).collect();
                record.name.as_deref()
            }
            TypeKind::Incomplete(_) => None,
            _ if depth > DEEPEST_TYPE => None,
            _ => {
                self.depths[ty] = depth;
                return;
            }
        };
        self.names.types[ty] = self.type_symbols.fresh('$', name);
        self.names.declarations.push(Declaration::Type(ty));
    }

    fn finish_constant(&mut self, constant: Constant, ty: Option<Type>) {
        let data = &self.globals()[constant];
        let weight = match data {
            // These are told apart by their handles, so each needs a symbol.
            ConstantData::Open(_) | ConstantData::Computed { .. } => usize::MAX,
            ConstantData::Lanes(lanes) => lanes.len().max(1),
            ConstantData::Composite(parts) | ConstantData::Expression(_, parts) => {
                1 + parts.iter().map(|&part| self.weights.get(part).unwrap_or(&1)).sum::<usize>()
            }
            _ => 1,
        };
        if weight <= LARGEST_CONSTANT && !self.extents.contains(&constant) {
            self.weights[constant] = weight;
            return;
        }
        self.weights[constant] = 1;
        let name = if let ConstantData::Open(open) = data { open.name.as_deref() } else { None };
        self.names.constants[constant] = self.data_symbols.fresh('#', name);
        self.names.declarations.push(Declaration::Constant(constant, ty));
    }
}
