//! Modules, their entry points, and shaders.

use std::ops::{Deref, DerefMut};

use nacre_spirv::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, SourceLanguage, Version,
};

use crate::named::named_enum;
use crate::{Body, ExecutionModes, Function, Functions, Globals, SymbolicSize, Variable};

named_enum! {
    /// A stage of a pipeline.
    Stage {
        /// A vertex shader.
        Vertex "vertex",
        /// A tessellation control shader.
        TessellationControl "tess_control",
        /// A tessellation evaluation shader.
        TessellationEvaluation "tess_eval",
        /// A geometry shader.
        Geometry "geometry",
        /// A fragment shader.
        Fragment "fragment",
        /// A compute shader.
        Compute "compute",
        /// A task shader.
        Task "task",
        /// A mesh shader.
        Mesh "mesh",
        /// A ray generation shader.
        RayGeneration "raygen",
        /// An any-hit shader.
        AnyHit "any_hit",
        /// A closest-hit shader.
        ClosestHit "closest_hit",
        /// A miss shader.
        Miss "miss",
        /// An intersection shader.
        Intersection "intersection",
        /// A callable shader.
        Callable "callable",
        /// An OpenCL kernel.
        Kernel "kernel",
    }
}

impl Stage {
    /// The stage of an execution model. The NV and EXT forms of task and mesh share theirs.
    pub fn of(model: ExecutionModel) -> Option<Self> {
        Some(match model {
            ExecutionModel::Vertex => Self::Vertex,
            ExecutionModel::TessellationControl => Self::TessellationControl,
            ExecutionModel::TessellationEvaluation => Self::TessellationEvaluation,
            ExecutionModel::Geometry => Self::Geometry,
            ExecutionModel::Fragment => Self::Fragment,
            ExecutionModel::GLCompute => Self::Compute,
            ExecutionModel::TaskNV | ExecutionModel::TaskEXT => Self::Task,
            ExecutionModel::MeshNV | ExecutionModel::MeshEXT => Self::Mesh,
            ExecutionModel::RayGenerationKHR => Self::RayGeneration,
            ExecutionModel::AnyHitKHR => Self::AnyHit,
            ExecutionModel::ClosestHitKHR => Self::ClosestHit,
            ExecutionModel::MissKHR => Self::Miss,
            ExecutionModel::IntersectionKHR => Self::Intersection,
            ExecutionModel::CallableKHR => Self::Callable,
            ExecutionModel::Kernel => Self::Kernel,
            _ => return None,
        })
    }
}

/// Where a stage starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name that the application selects it by.
    pub name: Box<str>,
    /// Its stage.
    pub stage: Stage,
    /// Its code, which no function calls. Only a kernel's has parameters.
    pub function: Function,
    /// The global variables that it declares, used or not. It may use others too.
    pub interface: Vec<Variable>,
    /// Its execution modes.
    pub modes: ExecutionModes,
    /// The size of a workgroup, while it depends on specialization constants. There is then no `LocalSize`.
    pub symbolic_size: Option<SymbolicSize>,
}

impl EntryPoint {
    /// An entry point with no interface and no modes.
    pub fn new(name: &str, stage: Stage, function: Function) -> Self {
        Self {
            name: name.into(),
            stage,
            function,
            interface: Vec::new(),
            modes: ExecutionModes::default(),
            symbolic_size: None,
        }
    }

    /// The size of a workgroup, if the module fixes it.
    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.modes.get(ExecutionMode::LocalSize)?.try_into().ok()
    }
}

/// What the source module declared about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// Its SPIR-V version.
    pub version: Version,
    /// Its memory model.
    pub memory_model: MemoryModel,
    /// Its capabilities.
    pub capabilities: Vec<Capability>,
    /// Its extensions.
    pub extensions: Vec<Box<str>>,
    /// The ids of the specialization constants that were fixed at their defaults.
    pub defaulted_specializations: Vec<u32>,
    /// The language that it was compiled from, and that language's version.
    pub source: Option<(SourceLanguage, u32)>,
}

/// Any number of entry points, exported functions and imports, and what they share.
#[derive(Clone, Debug)]
pub struct Module {
    header: Header,
    globals: Globals,
    functions: Functions,
    entry_points: Vec<EntryPoint>,
}

impl Default for Module {
    /// An empty SPIR-V 1.3 module with logical addressing.
    fn default() -> Self {
        Self::new(Version::new(1, 3), AddressingModel::Logical, MemoryModel::GLSL450)
    }
}

impl Module {
    /// An empty module.
    pub fn new(version: Version, addressing: AddressingModel, memory_model: MemoryModel) -> Self {
        Self {
            header: Header {
                version,
                memory_model,
                capabilities: Vec::new(),
                extensions: Vec::new(),
                defaulted_specializations: Vec::new(),
                source: None,
            },
            globals: Globals::new(addressing),
            functions: Functions::default(),
            entry_points: Vec::new(),
        }
    }

    /// What the source declared about itself.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The header, to change it.
    pub fn header_mut(&mut self) -> &mut Header {
        &mut self.header
    }

    /// The types, variables and constants.
    #[inline]
    pub fn globals(&self) -> &Globals {
        &self.globals
    }

    /// The globals, to change them.
    #[inline]
    pub fn globals_mut(&mut self) -> &mut Globals {
        &mut self.globals
    }

    /// The functions.
    #[inline]
    pub fn functions(&self) -> &Functions {
        &self.functions
    }

    /// The functions, to change them.
    #[inline]
    pub fn functions_mut(&mut self) -> &mut Functions {
        &mut self.functions
    }

    /// The globals and the functions, to change both at once.
    #[inline]
    pub fn parts_mut(&mut self) -> (&mut Globals, &mut Functions) {
        (&mut self.globals, &mut self.functions)
    }

    /// The entry points.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }

    /// The entry points, to change, add or remove some.
    pub fn entry_points_mut(&mut self) -> &mut Vec<EntryPoint> {
        &mut self.entry_points
    }

    /// Keeps entry point `index` and what it reaches. Variables keep their handles, so shaders
    /// taken from clones of one module agree on them.
    pub fn into_shader(mut self, index: usize) -> Option<Shader> {
        if index >= self.entry_points.len() {
            return None;
        }
        if self.entry_points.len() > 1 {
            self.entry_points = vec![self.entry_points.swap_remove(index)];
            self.remove_unreachable_functions();
            self.remove_unused_variables(|_| true);
        }
        Some(Shader(self))
    }
}

/// A module with one entry point: what a driver compiles.
#[derive(Clone, Debug)]
pub struct Shader(Module);

impl Shader {
    /// The entry point.
    ///
    /// # Panics
    /// If it has been removed through [`Module::entry_points_mut`].
    pub fn entry_point(&self) -> &EntryPoint {
        &self.0.entry_points[0]
    }

    /// The code of the entry point, which is all of the shader's once calls are inlined.
    ///
    /// # Panics
    /// If the entry point or its body has been removed.
    pub fn body(&self) -> &Body {
        self.functions[self.entry_point().function].body.as_ref().expect("an entry point has a body")
    }

    /// The module.
    pub fn into_module(self) -> Module {
        self.0
    }
}

impl Deref for Shader {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

impl DerefMut for Shader {
    fn deref_mut(&mut self) -> &mut Module {
        &mut self.0
    }
}
