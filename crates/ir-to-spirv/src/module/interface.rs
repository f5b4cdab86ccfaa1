//! Global variables and entry points.

use hashbrown::{HashMap, HashSet};
use nacre_ir::{
    AddressSpace, Decorations, EntryPoint, Function, Linkage, Stage, TypeKind, Types, Variable, VariableData,
};
use nacre_spirv::{
    BuiltIn, Capability, Category, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op, Version,
};

use super::{ModuleWriter, Pointer, qualifiers};
use crate::number::{Class, Id, Shape, Words};

/// Whether the variable, or a member of its block, has decorations that pass `test`.
fn is_decorated(types: &Types, data: &VariableData, test: impl Fn(&Decorations) -> bool) -> bool {
    let innermost = std::iter::successors(Some(data.ty), |ty| types.element(*ty)).last().unwrap_or(data.ty);
    test(&data.decorations) || types.members(innermost).iter().any(|member| test(&member.decorations))
}

/// Whether having this input makes a fragment shader run once for each sample.
fn asks_for_samples(types: &Types, data: &VariableData) -> bool {
    data.space == AddressSpace::Input
        && is_decorated(types, data, |decorations| {
            decorations.has(Decoration::Sample)
                || matches!(decorations.built_in(), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
        })
}

impl ModuleWriter<'_> {
    /// Declares the variables that an application can see, used or not, in the module's order.
    pub(crate) fn declare_interface(&mut self) {
        let globals = self.ir.globals();
        for (variable, data) in globals.variables() {
            let is_own = data.space.is_private() || data.space == AddressSpace::Constant;
            let is_captured =
                is_decorated(globals.types(), data, |decorations| decorations.has(Decoration::XfbBuffer));
            let is_written = data.space == AddressSpace::Output && data.initializer.is_some();
            let matters = is_captured || is_written || asks_for_samples(globals.types(), data);
            let may_go = self.options.drop_unused_interface
                || match data.space {
                    AddressSpace::Input => self.options.drop_unused_inputs,
                    AddressSpace::Uniform
                    | AddressSpace::Storage
                    | AddressSpace::Resource
                    | AddressSpace::PushConstant
                    | AddressSpace::Workgroup => self.options.drop_unused_resources,
                    _ => is_own,
                };
            if data.linkage != Linkage::Internal || matters || !may_go {
                self.global(variable);
            }
        }
        if !self.profile.has_vulkan_memory_model() {
            for (variable, decoration) in qualifiers::missing(self.ir) {
                let id = self.global(variable).id;
                self.decorate(&[id], decoration, &[]);
            }
        }
    }

    /// For each entry point's function, the inputs that ask for per-sample shading.
    pub(crate) fn sample_inputs(&self) -> HashMap<Function, Vec<Variable>> {
        let globals = self.ir.globals();
        let mut all = HashMap::<Function, Vec<Variable>>::new();
        for entry in self.ir.entry_points() {
            for &variable in
                entry.interface.iter().filter(|it| asks_for_samples(globals.types(), &globals[**it]))
            {
                all.entry(entry.function).or_default().push(variable);
            }
        }
        all
    }

    pub(crate) fn global(&mut self, variable: Variable) -> Pointer {
        if let Some(known) = self.variables[variable] {
            return known;
        }
        let globals = self.ir.globals();
        let data = &globals[variable];
        let counter = self.counter_of(data);
        let class = self.storage_class(data.space, data.ty);
        let is_heap =
            matches!(data.decorations.built_in(), Some(BuiltIn::ResourceHeapEXT | BuiltIn::SamplerHeapEXT));
        let global = if is_heap || globals.types()[data.ty] == TypeKind::Void {
            let ty = self.untyped_pointer_type(class);
            Pointer { id: self.declare(Op::UntypedVariableKHR, Some(ty.id), &[class.0]), ty }
        } else {
            let pointee = self.type_in(data.space, data.ty);
            let ty = self.pointer_type(class, pointee, 0);
            let mut operands = Words::from_slice(&[class.0]);
            operands.extend(data.initializer.map(|constant| self.data(constant, data.space, data.ty)));
            Pointer { id: self.declare(Op::Variable, Some(ty.id), &operands), ty }
        };
        self.describe_variable(global.id, data);
        self.name_type_of(data);
        counter.into_iter().for_each(|counter| self.set_counter(global.id, counter));
        self.link(global.id, data.name.as_deref(), data.linkage);
        self.variables[variable] = Some(global);
        global
    }

    pub(crate) fn describe_variable(&mut self, id: Id, data: &VariableData) {
        self.name(&[id], data.name.as_deref());
        self.decorate_all(&[id], &data.decorations);
        let types = self.ir.globals().types();
        let innermost =
            std::iter::successors(Some(data.ty), |ty| types.element(*ty)).last().unwrap_or(data.ty);
        let said =
            [Decoration::AliasedPointer, Decoration::RestrictPointer].map(|each| data.decorations.has(each));
        if matches!(types[innermost], TypeKind::Pointer { space: AddressSpace::Physical, .. })
            && said == [false; 2]
        {
            self.decorate(&[id], Decoration::AliasedPointer, &[]);
        }
    }

    pub(crate) fn link(&mut self, id: Id, name: Option<&str>, linkage: Linkage) {
        let kind = match linkage {
            Linkage::Export => LinkageType::Export,
            Linkage::Import => LinkageType::Import,
            Linkage::LinkOnce => LinkageType::LinkOnceODR,
            _ => return,
        };
        let mut decoration = self.sections.annotations.begin(Op::Decorate);
        decoration
            .word(id)
            .word(Decoration::LinkageAttributes.0)
            .string(name.unwrap_or_default())
            .word(kind.0);
    }

    fn execution_model(&mut self, stage: Stage) -> ExecutionModel {
        let is_nv =
            self.profile.has(Capability::MeshShadingNV) && !self.profile.has(Capability::MeshShadingEXT);
        match stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessellationControl => ExecutionModel::TessellationControl,
            Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
            Stage::Geometry => ExecutionModel::Geometry,
            Stage::Fragment => ExecutionModel::Fragment,
            Stage::Compute => ExecutionModel::GLCompute,
            Stage::Task if is_nv => ExecutionModel::TaskNV,
            Stage::Task => ExecutionModel::TaskEXT,
            Stage::Mesh if is_nv => ExecutionModel::MeshNV,
            Stage::Mesh => ExecutionModel::MeshEXT,
            Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
            Stage::AnyHit => ExecutionModel::AnyHitKHR,
            Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
            Stage::Miss => ExecutionModel::MissKHR,
            Stage::Intersection => ExecutionModel::IntersectionKHR,
            Stage::Callable => ExecutionModel::CallableKHR,
            _ => ExecutionModel(self.unsupported(format_args!("the stage `{stage}`"))),
        }
    }

    /// The variables that an entry point declares, and then those that its code uses.
    fn interface(&self, entry: &EntryPoint) -> Vec<Id> {
        let globals = self.ir.globals();
        let mut used = Vec::new();
        let (mut seen, mut stack) = (HashSet::<Function>::new(), vec![entry.function]);
        while let Some(function) = stack.pop() {
            if let Some(body) = &self.ir.functions()[function].body {
                used.extend(body.variables().map(|(variable, _)| variable));
                stack.extend(body.callees().filter(|callee| seen.insert(*callee)));
            }
        }
        let is_listed = |variable: &Variable| {
            self.profile.version() >= Version::V1_4
                || matches!(globals[*variable].space, AddressSpace::Input | AddressSpace::Output)
        };
        let mut listed = HashSet::new();
        let variables = entry.interface.iter().copied().chain(used).filter(is_listed);
        variables
            .filter_map(|variable| Some(self.variables[variable]?.id))
            .filter(|id| listed.insert(*id))
            .collect()
    }

    pub(crate) fn entry_points(&mut self) {
        let mut has_modes = HashSet::new();
        for entry in self.ir.entry_points() {
            let (model, interface) = (self.execution_model(entry.stage), self.interface(entry));
            let function = self.functions[entry.function];
            let mut declaration = self.sections.entry_points.begin(Op::EntryPoint);
            declaration.word(model.0).word(function).string(&entry.name).words(&interface);
            drop(declaration);
            // Modes belong to the function, which entry points may share.
            if !has_modes.insert(function) {
                continue;
            }
            if let Some(size) = entry.symbolic_size {
                self.workgroup_size(function, entry, size);
            }
            for (mode, operands) in entry.modes.iter() {
                self.execution_mode(function, mode, operands);
            }
        }
    }

    fn execution_mode(&mut self, function: Id, mode: ExecutionMode, literals: &[u32]) {
        let mut parameters = mode.info().into_iter().flat_map(|info| info.parameters());
        let by_id = parameters.any(|parameter| parameter.kind().category() == Category::Id);
        let operands: Words = match (mode, literals) {
            // The IR names the type by its width.
            (ExecutionMode::FPFastMathDefault, &[bits @ (16 | 32 | 64), mask]) => Words::from_slice(&[
                self.number_type(Shape::new(Class::Float, bits as u8, 1)),
                self.word(mask),
            ]),
            (ExecutionMode::FPFastMathDefault, _) => {
                Words::from_slice(&[self.unsupported("an FPFastMathDefault that names no float's width")])
            }
            _ => literals.iter().map(|word| if by_id { self.word(*word) } else { *word }).collect(),
        };
        let op = if by_id { Op::ExecutionModeId } else { Op::ExecutionMode };
        self.sections.modes.begin(op).word(function).word(mode.0).words(&operands);
    }
}
