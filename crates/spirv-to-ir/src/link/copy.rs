//! Copies functions from one module to another, with the types, variables and constants they need.

use hashbrown::HashMap;
use nacre_ir::{
    AttributeKind, Body, Build, Builder, Constant, ConstantData, Extent, FloatMode, Function, FunctionData,
    Linkage, Location, Module, Operation, Source, Text, Type, TypeKind, Value, ValueType, Variable,
    VariableData,
};

use super::{Exports, LinkError, forward, mismatch};

pub(super) struct Copier<'a> {
    pub(super) module: &'a mut Module,
    library: &'a Module,
    /// What the module offers to the library.
    exports: Exports<'a>,
    float_mode: FloatMode,
    /// The module's structs, so that one that both declare stays one type.
    structs: HashMap<&'a TypeKind, Type>,
    types: HashMap<Type, Type>,
    constants: HashMap<Constant, Constant>,
    texts: HashMap<Text, Text>,
    variables: HashMap<Variable, Variable>,
    functions: HashMap<Function, Function>,
    /// What has been declared in the module, but still lacks its initializer or its body.
    pending_variables: Vec<Variable>,
    pending_functions: Vec<Function>,
}

impl<'a> Copier<'a> {
    /// `module` starts as a clone of `original`.
    pub(super) fn new(module: &'a mut Module, original: &'a Module, library: &'a Module) -> Self {
        let (header, needs) = (module.header_mut(), library.header());
        header.version = header.version.max(needs.version);
        add_missing(&mut header.capabilities, &needs.capabilities);
        add_missing(&mut header.extensions, &needs.extensions);
        let structs =
            original.globals().types().iter().filter(|(_, kind)| matches!(kind, TypeKind::Struct(_)));
        Self {
            module,
            library,
            exports: Exports::of(original),
            float_mode: original
                .functions()
                .iter()
                .next()
                .map(|(_, data)| data.float_mode)
                .unwrap_or_default(),
            structs: structs.map(|(ty, kind)| (kind, ty)).collect(),
            types: HashMap::new(),
            constants: HashMap::new(),
            texts: HashMap::new(),
            variables: HashMap::new(),
            functions: HashMap::new(),
            pending_variables: Vec::new(),
            pending_functions: Vec::new(),
        }
    }

    /// Recurses no deeper than types nest, which the IR limits.
    fn ty(&mut self, ty: Type) -> Result<Type, LinkError> {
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
                ConstantData::Composite(parts) | ConstantData::Expression(_, parts) => {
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

    fn variable(&mut self, variable: Variable) -> Result<Variable, LinkError> {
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
    pub(super) fn function(&mut self, function: Function) -> Result<Function, LinkError> {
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
    pub(super) fn finish(&mut self) -> Result<(), LinkError> {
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
        let (operation, kinds) = match instruction.operation {
            Operation::Variable(variable) => (Operation::Variable(self.variable(variable)?), &[][..]),
            Operation::Call(callee) => (Operation::Call(self.function(callee)?), &[][..]),
            Operation::Callback(intrinsic, callee) => {
                (Operation::Callback(intrinsic, self.function(callee)?), intrinsic.info().attributes())
            }
            Operation::Intrinsic(intrinsic) => (instruction.operation, intrinsic.info().attributes()),
            Operation::Extension(extension) => {
                let name = registry[extension].name();
                let own = self.module.globals().registry().find(name);
                let own = own.ok_or_else(|| LinkError::UnknownOperation(name.to_owned()))?;
                (Operation::Extension(own), registry[extension].attributes())
            }
            operation => (operation, &[][..]),
        };
        let mut attributes = instruction.attributes.to_vec();
        for (attribute, word) in kinds.iter().zip(&mut attributes) {
            match attribute.kind() {
                AttributeKind::Type => *word = self.ty(Type::from_index(*word as usize))?.index() as u32,
                AttributeKind::Text => *word = self.text(Text::from_index(*word as usize)).index() as u32,
                _ => {}
            }
        }
        let location =
            body.location(value).map(|place| Location::new(self.text(place.file), place.line, place.column));
        Ok(Head { operation, ty: self.value_type(instruction.ty)?, attributes, location })
    }

    fn body(&mut self, old: &Body) -> Result<Body, LinkError> {
        let mut heads = HashMap::new();
        for value in old.values().filter(|&value| old.block(value).is_some() || old.use_count(value) > 0) {
            heads.insert(value, self.head(old, value)?);
        }
        let mut builder =
            Builder::with_capacity(self.module.globals_mut(), old.value_bound(), old.blocks().len());
        let mut copies: Vec<Option<Value>> = vec![None; old.value_bound()];
        let copy = |builder: &mut Builder<'_>, copies: &mut [Option<Value>], source: Source| {
            let import = || match &heads[&source.value] {
                Head { ty: ValueType::Number { .. }, .. } => {
                    builder.body_mut().import_floating(old, source.value)
                }
                head => builder.body_mut().add_floating(head.operation, head.ty),
            };
            Source { value: *copies[source.value.index()].get_or_insert_with(import), ..source }
        };
        let (mut constructs, mut phis, mut operands) = (Vec::new(), Vec::new(), Vec::new());
        for block in old.blocks() {
            builder.copy_role(old, block);
            let mut last_phi = None;
            for value in old.instructions(block) {
                let (mut instruction, head) = (old.instruction(value), &heads[&value]);
                if let (Operation::Phi, Some(start)) = (head.operation, builder.current_block()) {
                    let phi = builder.body_mut().add_phi(start, last_phi, head.ty);
                    builder.body_mut().set_flags(phi, instruction.flags);
                    phis.push((value, phi));
                    (last_phi, copies[value.index()]) = (Some(phi), Some(phi));
                    continue;
                }
                operands.clear();
                operands.extend(
                    instruction.operands.iter().map(|&source| copy(&mut builder, &mut copies, source)),
                );
                (instruction.operation, instruction.ty) = (head.operation, head.ty);
                builder.set_location(head.location);
                let instruction = instruction.with_operands(&operands).with_attributes(&head.attributes);
                copies[value.index()] = Some(builder.emit(instruction).value);
            }
            let operand = old.block_operand(block).map(|value| copy(&mut builder, &mut copies, value.into()));
            builder.copy_terminator(old, block, operand, &mut constructs);
        }
        for (value, phi) in phis {
            operands.clear();
            operands
                .extend(old.operands(value).iter().map(|&source| copy(&mut builder, &mut copies, source)));
            builder.body_mut().set_phi_sources(phi, &operands);
        }
        Ok(builder.finish())
    }
}

/// The parts of an instruction that refer to its module, as they are in the other one.
struct Head {
    operation: Operation,
    ty: ValueType,
    attributes: Vec<u32>,
    location: Option<Location>,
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
