//! Finds the resources that need a `Coherent` or `Volatile` which they do not have.
//!
//! Without Vulkan's memory model, only a decoration can say that an access is coherent, or that one
//! to an image is volatile. The source may have had it on a parameter that inlining has removed, so
//! that only the access still knows. The decoration then goes to the variable that is accessed.

use hashbrown::HashSet;
use nacre_ir::attribute::{ACCESS, SOURCE_ACCESS};
use nacre_ir::{
    Access, AddressSpace, Body, Decorations, Deref, FunctionData, Globals, Intrinsic, Module, Operation,
    Value, ValueType, Variable,
};
use nacre_spirv::Decoration;

fn says(decorations: &Decorations, wanted: Decoration) -> bool {
    // Volatile memory is also coherent.
    decorations.has(wanted) || decorations.has(Decoration::Volatile)
}

struct Search<'m> {
    globals: &'m Globals,
    /// In the order in which they were found, each once.
    missing: Vec<(Variable, Decoration)>,
    found: HashSet<(Variable, Decoration)>,
    /// The spaces in which any variable may be the one that is accessed.
    anywhere: HashSet<(AddressSpace, Decoration)>,
}

impl Search<'_> {
    fn add(&mut self, variable: Variable, wanted: Decoration) {
        let data = &self.globals[variable];
        if matches!(data.space, AddressSpace::Storage | AddressSpace::Resource)
            && !says(&data.decorations, wanted)
            && self.found.insert((variable, wanted))
        {
            self.missing.push((variable, wanted));
        }
    }

    /// Adds each variable that something of type `ty`, which comes from who knows where, may be.
    fn add_candidates(&mut self, ty: ValueType, wanted: Decoration) {
        let space = ty.pointer().map_or(AddressSpace::Resource, |(space, _)| space);
        if !self.anywhere.insert((space, wanted)) {
            return;
        }
        let types = self.globals.types();
        for (variable, data) in self.globals.variables().filter(|(_, data)| data.space == space) {
            let innermost = std::iter::successors(Some(data.ty), |ty| types.element(*ty)).last();
            let image = innermost.and_then(|ty| types.image(ty));
            if space == AddressSpace::Storage || image.is_some_and(|image| image.sampled != Some(true)) {
                self.add(variable, wanted);
            }
        }
    }

    /// Follows the pointers and handles in `work` back to their variables.
    fn trace(&mut self, function: &FunctionData, body: &Body, mut work: Vec<(Value, Decoration)>) {
        let mut seen = HashSet::new();
        while let Some((value, wanted)) = work.pop() {
            if !seen.insert((value, wanted)) {
                continue;
            }
            let operands = body.operands(value).iter().map(|source| source.value);
            let pointee = operands.clone().next().and_then(|first| body.ty(first).pointer());
            match (body.operation(value), pointee) {
                (Operation::Variable(variable), _) => self.add(variable, wanted),
                (Operation::Constant | Operation::Undef, _) => {}
                (Operation::Parameter(index), _)
                    if says(&function.parameters[index as usize].decorations, wanted) => {}
                (Operation::Deref(Deref::Member(index)), Some((_, record)))
                    if says(&self.globals.types().members(record)[index as usize].decorations, wanted) => {}
                (Operation::Deref(_) | Operation::Intrinsic(Intrinsic::COMBINE | Intrinsic::IMAGE_OF), _)
                | (Operation::Intrinsic(Intrinsic::LOAD), Some((AddressSpace::Resource, _))) => {
                    work.extend(operands.take(1).map(|operand| (operand, wanted)));
                }
                (Operation::Phi | Operation::Intrinsic(Intrinsic::SELECT), _) => {
                    let choices = operands.filter(|operand| !body.ty(*operand).is_number());
                    work.extend(choices.map(|operand| (operand, wanted)));
                }
                _ if body.ty(value).is_number() => {}
                _ => self.add_candidates(body.ty(value), wanted),
            }
        }
    }
}

/// The pointers and handles through which a body makes accesses that take a decoration.
fn accessed(body: &Body) -> Vec<(Value, Decoration)> {
    let mut all = Vec::new();
    for instruction in body.values().map(|value| body.instruction(value)) {
        for (index, key) in [ACCESS, SOURCE_ACCESS].into_iter().enumerate() {
            let Some(access) = instruction.find_attribute(key) else { break };
            let Some(resource) = instruction.operands.get(index).map(|source| source.value) else { break };
            let is_image = matches!(instruction.operation, Operation::Texture(_));
            let is_buffer = matches!(body.ty(resource).pointer(), Some((AddressSpace::Storage, _)));
            if access.contains(Access::COHERENT) && (is_image || is_buffer) {
                all.push((resource, Decoration::Coherent));
            }
            // An access to a buffer has an operand for this.
            if access.contains(Access::VOLATILE) && is_image {
                all.push((resource, Decoration::Volatile));
            }
        }
    }
    all
}

pub(super) fn missing(module: &Module) -> Vec<(Variable, Decoration)> {
    let mut search = Search {
        globals: module.globals(),
        missing: Vec::new(),
        found: HashSet::new(),
        anywhere: HashSet::new(),
    };
    for (_, function) in module.functions().iter() {
        if let Some(body) = &function.body {
            search.trace(function, body, accessed(body));
        }
    }
    search.missing
}
