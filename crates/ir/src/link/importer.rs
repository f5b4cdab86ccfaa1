//! Copies functions from one module to another, with the types, variables and constants they need.

use std::convert::Infallible;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Exports, LinkError, forward, mismatch};
use crate::{
    AttributeKind, Body, Build, Constant, ConstantData, Edit, Extent, FloatMode, Function, FunctionData,
    Instruction, Length, Linkage, Location, Module, Operation, Rebuild, Rebuilder, SideTable, Text, Type,
    TypeKind, Value, ValueType, Variable, VariableData,
};

/// Copies functions from a library into a module, each once, with all that they reach: callees,
/// variables, types, constants, strings and source locations.
///
/// The copies are internal, and get the module's float modes. What the library imports is resolved
/// against the module's exports, and a built-in or a struct that both declare stays one.
///
/// ```
/// use nacre_ir::Module;
/// use nacre_ir::link::Importer;
///
/// let library: Module = "nacre 1
///     var @calls: private u32
///     fn @count() { %n = load @calls; %m = iadd %n, 1; store @calls, %m }"
///     .parse()?;
/// let (count, _) = library.functions().iter().next().unwrap();
///
/// let mut module = Module::default();
/// let mut importer = Importer::new(&mut module, &library)?;
/// let copy = importer.function(count)?;
/// importer.finish()?;
/// assert!(module.functions()[copy].body.is_some() && module.to_string().contains("var @calls"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Importer<'a> {
    pub(super) module: &'a mut Module,
    library: &'a Module,
    /// What the module offers to the library.
    exports: Exports,
    float_mode: FloatMode,
    /// The module's structs, so that one that both declare stays one type.
    structs: HashMap<TypeKind, Type>,
    types: HashMap<Type, Type>,
    constants: HashMap<Constant, Constant>,
    texts: HashMap<Text, Text>,
    variables: HashMap<Variable, Variable>,
    functions: HashMap<Function, Function>,
    /// What has been declared in the module, but still lacks its initializer or its body.
    pending_variables: Vec<Variable>,
    pending_functions: Vec<Function>,
}

impl<'a> Importer<'a> {
    /// An importer that has copied nothing yet but the capabilities and extensions of `library`.
    ///
    /// # Errors
    /// If the two have different addressing models.
    pub fn new(module: &'a mut Module, library: &'a Module) -> Result<Self, LinkError> {
        if module.globals().types().addressing() != library.globals().types().addressing() {
            return Err(LinkError::Addressing);
        }
        let (header, needs) = (module.header_mut(), library.header());
        header.version = header.version.max(needs.version);
        add_missing(&mut header.capabilities, &needs.capabilities);
        add_missing(&mut header.extensions, &needs.extensions);

        let structs = module.globals().types().iter().filter(|(_, kind)| matches!(kind, TypeKind::Struct(_)));
        let structs = structs.map(|(ty, kind)| (kind.clone(), ty)).collect();
        let float_mode =
            module.functions().iter().next().map(|(_, data)| data.float_mode).unwrap_or_default();
        Ok(Self {
            exports: Exports::of(module),
            float_mode,
            structs,
            module,
            library,
            types: HashMap::new(),
            constants: HashMap::new(),
            texts: HashMap::new(),
            variables: HashMap::new(),
            functions: HashMap::new(),
            pending_variables: Vec::new(),
            pending_functions: Vec::new(),
        })
    }

    /// The module's equal of a type of the library.
    ///
    /// # Errors
    /// If its layout depends on a variable that the module declares with another type.
    pub fn ty(&mut self, ty: Type) -> Result<Type, LinkError> {
        // This recurses no deeper than types nest, which the IR limits.
        if let Some(&copy) = self.types.get(&ty) {
            return Ok(copy);
        }
        let mut kind = self.library.globals().types()[ty].clone();
        match &mut kind {
            TypeKind::Vector { element: part, .. }
            | TypeKind::Matrix { column: part, .. }
            | TypeKind::Pointer { pointee: part, .. }
            | TypeKind::SampledImage(part) => *part = self.ty(*part)?,
            TypeKind::Array { element, stride, .. } => {
                (*element, *stride) = (self.ty(*element)?, self.extent(*stride)?)
            }
            TypeKind::SymbolicArray { element, length, stride } => {
                (*element, *length, *stride) =
                    (self.ty(*element)?, self.constant(*length)?, self.extent(*stride)?)
            }
            TypeKind::SymbolicMatrix { shape, .. } => {
                for length in shape {
                    if let Length::Symbolic(constant) = length {
                        *constant = self.constant(*constant)?;
                    }
                }
            }
            TypeKind::Struct(record) => {
                for member in &mut record.members {
                    (member.ty, member.offset) = (self.ty(member.ty)?, self.extent(member.offset)?);
                }
            }
            _ => {}
        }
        let known = self.structs.get(&kind).copied();
        let copy = known.unwrap_or_else(|| self.module.globals_mut().types_mut().add(kind));
        self.types.insert(ty, copy);
        Ok(copy)
    }

    fn extent(&mut self, extent: Extent) -> Result<Extent, LinkError> {
        Ok(if let Extent::Symbolic(size) = extent { Extent::Symbolic(self.constant(size)?) } else { extent })
    }

    fn value_type(&mut self, ty: ValueType) -> Result<ValueType, LinkError> {
        Ok(match ty {
            ValueType::Pointer { space, pointee } => ValueType::Pointer { space, pointee: self.ty(pointee)? },
            ValueType::Opaque(handle) => ValueType::Opaque(self.ty(handle)?),
            _ => ty,
        })
    }

    fn constant(&mut self, root: Constant) -> Result<Constant, LinkError> {
        let mut pending = vec![root];
        while let Some(&constant) = pending.last() {
            if self.constants.contains_key(&constant) {
                pending.pop();
                continue;
            }
            let mut data = self.library.globals()[constant].clone();
            match &mut data {
                ConstantData::Composite(parts)
                | ConstantData::Expression(_, parts)
                | ConstantData::Computed { operands: parts, .. } => {
                    pending.extend(parts.iter().filter(|&part| !self.constants.contains_key(part)));
                    if pending.last() != Some(&constant) {
                        continue;
                    }
                    parts.iter_mut().for_each(|part| *part = self.constants[part]);
                }
                ConstantData::Address { variable, .. } => *variable = self.variable(*variable)?,
                ConstantData::DescriptorSize(ty) => *ty = self.ty(*ty)?,
                _ => {}
            }
            self.constants.insert(constant, self.module.globals_mut().add_constant(data));
        }
        Ok(self.constants[&root])
    }

    fn text(&mut self, text: Text) -> Text {
        *self
            .texts
            .entry(text)
            .or_insert_with(|| self.module.globals_mut().add_text(&self.library.globals()[text]))
    }

    fn declare_variable(&mut self, variable: Variable) -> Result<VariableData, LinkError> {
        let mut data = self.library.globals()[variable].clone();
        (data.ty, data.initializer, data.linkage) = (self.ty(data.ty)?, None, hidden(data.linkage));
        // The counter is a variable of the library, and naming it is no reason to copy it.
        data.counter = None;
        Ok(data)
    }

    fn check_variable(&self, variable: Variable, wanted: &VariableData) -> Result<(), LinkError> {
        let fits = self.module.globals()[variable].pointer_type() == wanted.pointer_type();
        if fits { Ok(()) } else { Err(mismatch(wanted.name.as_deref())) }
    }

    /// Makes the module's `import` the copy of the library's `export`.
    pub(super) fn define_variable(&mut self, import: Variable, export: Variable) -> Result<(), LinkError> {
        let data = self.declare_variable(export)?;
        self.check_variable(import, &data)?;
        self.module.globals_mut()[import] = data;
        self.variables.insert(export, import);
        self.pending_variables.push(export);
        Ok(())
    }

    /// The copy of a variable, whose initializer comes with [`finish`](Self::finish).
    ///
    /// # Errors
    /// If the two modules share it, but give it different types.
    pub fn variable(&mut self, variable: Variable) -> Result<Variable, LinkError> {
        if let Some(&copy) = self.variables.get(&variable) {
            return Ok(copy);
        }
        let data = self.declare_variable(variable)?;
        let shared = match (data.decorations.built_in(), self.library.globals()[variable].linkage) {
            (built_in @ Some(_), _) => (self.module.globals().variables())
                .find(|(_, own)| own.decorations.built_in() == built_in && own.ty == data.ty)
                .map(|(own, _)| own),
            (None, Linkage::Import | Linkage::LinkOnce) => {
                data.name.as_deref().and_then(|name| self.exports.variables.get(name)).copied()
            }
            _ => None,
        };
        let copy = match shared {
            Some(own) => self.check_variable(own, &data).map(|()| own)?,
            None => {
                self.pending_variables.push(variable);
                self.module.globals_mut().add_variable(data)
            }
        };
        self.variables.insert(variable, copy);
        Ok(copy)
    }

    /// The copy of a function, whose body comes with [`finish`](Self::finish).
    ///
    /// # Errors
    /// As for the [types](Self::ty) of its signature.
    pub fn function(&mut self, function: Function) -> Result<Function, LinkError> {
        if let Some(&copy) = self.functions.get(&function) {
            return Ok(copy);
        }
        let original = &self.library.functions()[function];
        let mut data = FunctionData::default();
        (data.name, data.parameters) = (original.name.clone(), original.parameters.clone());
        (data.linkage, data.inline, data.float_mode) =
            (hidden(original.linkage), original.inline, self.float_mode);
        data.result = self.value_type(original.result)?;
        for parameter in &mut data.parameters {
            parameter.ty = self.value_type(parameter.ty)?;
        }
        let copy = self.module.functions_mut().add(data);
        self.functions.insert(function, copy);
        self.pending_functions.push(function);
        Ok(copy)
    }

    /// Copies the bodies and the initializers of all that has been asked for, and of all that they reach.
    /// More may be asked for afterwards.
    ///
    /// # Errors
    /// If the two do not fit each other. The module then has some copies that are not complete.
    pub fn finish(&mut self) -> Result<(), LinkError> {
        while let Some(function) = self.pending_functions.pop() {
            let (original, copy) = (&self.library.functions()[function], self.functions[&function]);
            if let Some(body) = &original.body {
                self.module.functions_mut()[copy].body = Some(self.body(body)?);
            } else if let Some(&own) =
                original.name.as_deref().and_then(|name| self.exports.functions.get(name))
            {
                forward(self.module, copy, own)?;
            }
        }
        while let Some(variable) = self.pending_variables.pop() {
            if let Some(initializer) = self.library.globals()[variable].initializer {
                let initializer = self.constant(initializer)?;
                self.module.globals_mut()[self.variables[&variable]].initializer = Some(initializer);
            }
        }
        Ok(())
    }

    fn head(&mut self, body: &Body, value: Value) -> Result<Head, LinkError> {
        let (instruction, registry) = (body.instruction(value), self.library.globals().registry());
        let operation = match instruction.operation {
            Operation::Variable(variable) => Operation::Variable(self.variable(variable)?),
            Operation::Symbolic(constant) => Operation::Symbolic(self.constant(constant)?),
            Operation::Call(callee) => Operation::Call(self.function(callee)?),
            Operation::Callback(intrinsic, callee) => Operation::Callback(intrinsic, self.function(callee)?),
            Operation::Extension(extension) => {
                let name = registry[extension].name();
                let own = self.module.globals().registry().find(name);
                Operation::Extension(own.ok_or_else(|| LinkError::UnknownOperation(name.to_owned()))?)
            }
            operation => operation,
        };
        let mut attributes = SmallVec::from_slice(instruction.attributes);
        let listed = self.library.globals().listed_attributes(instruction.operation);
        for (attribute, word) in listed.iter().zip(&mut attributes) {
            match attribute.kind() {
                AttributeKind::Type => *word = self.ty(Type::from_index(*word as usize))?.index() as u32,
                AttributeKind::Text => *word = self.text(Text::from_index(*word as usize)).index() as u32,
                _ => {}
            }
        }
        if let Some(location) = body.location(value) {
            self.text(location.file);
        }
        Ok(Head { operation, ty: self.value_type(instruction.ty)?, attributes })
    }

    fn body(&mut self, old: &Body) -> Result<Body, LinkError> {
        // This comes first since it adds functions, which a rebuilder cannot.
        let mut heads = old.value_table(None);
        for value in old.values().filter(|&value| old.block(value).is_some() || old.use_count(value) > 0) {
            heads[value] = Some(self.head(old, value)?);
        }
        let mut translation = Translation { heads, texts: &self.texts };
        let Ok(mut body) = Rebuilder::new(self.module.globals_mut(), old).run(&mut translation);
        // Of the library's debug information, only the lines come along.
        body.clear_debug_values();
        Ok(body)
    }
}

/// The parts of an instruction that refer to its module, as they are in the other one.
#[derive(Clone)]
struct Head {
    operation: Operation,
    ty: ValueType,
    attributes: SmallVec<[u32; 4]>,
}

/// Puts the module's handles in the place of the library's.
struct Translation<'a> {
    heads: SideTable<Value, Option<Head>>,
    texts: &'a HashMap<Text, Text>,
}

impl Translation<'_> {
    fn head(&self, value: Value) -> &Head {
        self.heads[value].as_ref().expect("all that is in use has been translated")
    }
}

impl Rebuild for Translation<'_> {
    type Error = Infallible;

    fn floating(&mut self, rebuilder: &mut Rebuilder<'_>, value: Value) -> Result<Edit, Infallible> {
        let &Head { operation, ty, .. } = self.head(value);
        Ok(if ty.is_number() && !matches!(operation, Operation::Symbolic(_)) {
            Edit::Keep
        } else {
            rebuilder.body_mut().add_floating(operation, ty).into()
        })
    }

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        let &Head { operation, ty, ref attributes } = self.head(value);
        Ok(rebuilder.emit(Instruction { operation, ty, attributes, ..instruction }).into())
    }

    fn phi_types(&mut self, _: &Rebuilder<'_>, phi: Value, types: &mut Vec<ValueType>) {
        types[0] = self.head(phi).ty;
    }

    fn location(&mut self, location: Location) -> Location {
        Location { file: self.texts[&location.file], context: None, ..location }
    }
}

/// A copy is not exported again, so that it can be removed once it is inlined.
fn hidden(linkage: Linkage) -> Linkage {
    if linkage == Linkage::Import { linkage } else { Linkage::Internal }
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
