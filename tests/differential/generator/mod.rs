//! Turns a recipe into a shader whose results are well defined.
//!
//! Each invocation reads and writes its own record of a buffer and of shared memory. Other
//! invocations' records are read only between two barriers, and the counters that all update only
//! take commutative atomics, so no result depends on the order in which invocations run.

mod assembly;
mod control;
mod decisions;
mod expression;
mod float;
mod memory;
mod pointers;
mod relaxed;
mod resources;
mod stages;
mod together;
mod world;

use nacre::ir::spirv::Decoration;
use nacre::ir::{
    AddressSpace, AluOp, Build, Builder, EntryPoint, Flags, Function, FunctionData, Module, Parameter, Slot,
    Source, Stage, Value, ValueType,
};

pub(crate) use self::assembly::{Assembly, assembly};
use self::control::Open;
use self::memory::Root;
use self::world::World;
use crate::recipe::{Choices, Recipe, Step};

pub(crate) const INVOCATIONS: u32 = 6;
pub(crate) const SUBGROUP_SIZE: u32 = 4;

/// How many descriptors an array of them has.
pub(crate) const DESCRIPTORS: u32 = 3;
/// How many words there are for messages between subgroups.
pub(crate) const SIGNALS: u32 = 8;
/// The first of the two locations that hold small floats rather than any bits.
pub(crate) const FIRST_FLOAT_INPUT: u32 = 8;

/// The bindings of set 0.
pub(crate) mod binding {
    pub(crate) const DATA: u32 = 0;
    pub(crate) const INPUT: u32 = 1;
    pub(crate) const SIGNALS: u32 = 2;
    pub(crate) const UNIFORM_BUFFERS: u32 = 3;
    pub(crate) const STORAGE_BUFFERS: u32 = 4;
    pub(crate) const STORAGE_IMAGE: u32 = 5;
    pub(crate) const SCENE: u32 = 6;
    /// The first of several, each with images of another shape.
    pub(crate) const TEXTURES: u32 = 7;
}

/// What a program may use. Each leaves much out, or some obstacle would stop most optimizations.
#[derive(Clone, Copy, Debug)]
struct Features {
    /// In a kernel, any pointer can be cast, chosen and stored.
    stage: Stage,
    /// Choices between pointers, and physical pointers.
    pointers: bool,
    widths: bool,
    vectors: bool,
    floats: bool,
    /// Mostly these operations on a few operands, so that terms meet again and cancel.
    alphabet: Option<[AluOp; 3]>,
    /// Mostly the invocation's own variables, and many copies between them.
    locals: bool,
    /// Any integer operation of the table, and operands that SPIR-V leaves undefined.
    exotic: bool,
    undefined: bool,
    subgroups: bool,
    barriers: bool,
    atomics: bool,
    volatile: bool,
    /// Arrays of descriptors, textures and a storage image.
    resources: bool,
    relaxed: bool,
    derivatives: bool,
    matrices: bool,
    /// Loops that wait for another subgroup.
    messages: bool,
    /// Vulkan's memory model rather than GLSL's.
    memory_model: bool,
    /// Signed remainders of negative numbers, which Vulkan leaves undefined.
    negative_remainders: bool,
    /// The weights of kinds of statement.
    memory: usize,
    loops: usize,
    branches: usize,
    switches: usize,
    exits: usize,
    /// How often in a hundred an operand is a constant, and an index is not.
    constants: usize,
    dynamic_indices: usize,
    /// How often in a hundred a condition or a selector comes out of a construct of its own.
    decisions: usize,
}

impl Features {
    fn choose(choices: &mut Choices) -> Self {
        let others = [
            Stage::Vertex,
            Stage::TessellationControl,
            Stage::TessellationEvaluation,
            Stage::Geometry,
            Stage::Task,
            Stage::Mesh,
        ];
        let rays = [
            Stage::RayGeneration,
            Stage::ClosestHit,
            Stage::Miss,
            Stage::Callable,
            Stage::Intersection,
            Stage::AnyHit,
        ];
        let (other, ray) = (choices.pick(&others), choices.pick(&rays));
        let stage = choices.weighted(&[
            (9, Stage::Compute),
            (2, Stage::Kernel),
            (3, Stage::Fragment),
            (3, other),
            (3, ray),
        ]);
        let (is_compute, is_kernel) = (stage == Stage::Compute, stage == Stage::Kernel);
        let has_workgroups = matches!(stage, Stage::Compute | Stage::Kernel | Stage::Task | Stage::Mesh);
        // A program that uses undefined values cannot run strictly, and only there do subgroups take turns.
        let (undefined, exotic) = (choices.chance(10), choices.chance(20));
        let (matrices, negative_remainders) = (is_compute && choices.chance(15), choices.chance(30));
        Self {
            stage,
            pointers: is_kernel || choices.chance(15),
            widths: (is_compute || is_kernel) && choices.chance(45),
            vectors: choices.chance(55),
            floats: choices.chance(35),
            alphabet: choices.chance(35).then(|| {
                use AluOp::*;
                choices.pick(&[
                    [Iadd, Isub, Imul],
                    [Iadd, Iadd, Imul],
                    [Iadd, Isub, Ishl],
                    [Iand, Ior, Ixor],
                    [Iand, Ushr, Ishl],
                    [Imin, Imax, Iadd],
                    [Umin, Umax, Iand],
                ])
            }),
            locals: choices.chance(35),
            exotic,
            undefined,
            subgroups: stage != Stage::Fragment && choices.chance(30),
            barriers: has_workgroups && choices.chance(25),
            atomics: choices.chance(25),
            volatile: choices.chance(15),
            resources: !is_kernel && choices.chance(30),
            relaxed: !is_kernel && choices.chance(25),
            derivatives: stage == Stage::Fragment && choices.chance(70),
            matrices,
            messages: is_compute && !(undefined || exotic || negative_remainders) && choices.chance(25),
            memory_model: matrices || !is_kernel && choices.chance(25),
            negative_remainders,
            memory: choices.pick(&[0, 10, 25, 60]),
            loops: choices.pick(&[0, 6, 12, 20]),
            branches: choices.pick(&[3, 12, 30]),
            switches: choices.pick(&[0, 0, 5, 12]),
            exits: choices.pick(&[0, 8, 20]),
            constants: choices.pick(&[10, 25, 60]),
            dynamic_indices: choices.pick(&[0, 25, 60]),
            decisions: choices.pick(&[5, 25, 70]),
        }
    }

    /// Whether the entry point's invocations return only together, so that they can meet.
    fn is_sealed(&self) -> bool {
        self.barriers || self.derivatives || self.matrices || self.messages || self.stage == Stage::Task
    }

    fn number_type(&self, choices: &mut Choices) -> ValueType {
        let bits = if self.widths {
            choices.pick(&[1, 8, 16, 32, 32, 32, 64, 64])
        } else {
            choices.pick(&[1, 32, 32, 32])
        };
        let widest = if self.stage == Stage::Kernel { choices.pick(&[4, 8, 16]) } else { 4 };
        ValueType::number(bits, if self.vectors { choices.pick(&[1, 1, 1, 2, 3, widest]) } else { 1 })
    }
}

/// A function that later ones may call.
#[derive(Clone)]
struct Callee {
    function: Function,
    parameters: Vec<ValueType>,
    result: ValueType,
    /// About how many statements a call runs.
    cost: usize,
    convergent: bool,
}

/// Builds one function.
struct Generator<'a> {
    builder: Builder<'a>,
    world: &'a World,
    features: Features,
    callees: &'a [Callee],
    choices: Choices,
    is_main: bool,
    result: ValueType,
    /// The invocation's index.
    who: Value,
    /// The numbers whose definitions dominate the present, oldest first.
    pool: Vec<Value>,
    /// Instructions that would race with other invocations if they were repeated elsewhere.
    unrepeatable: Vec<Value>,
    /// Results that are first used further on, so that there is something to move down to their use.
    deferred: Vec<Source>,
    /// Answers to whether the invocation is a helper, which its neighbours are still to be told.
    for_neighbours: Vec<Source>,
    /// How many words for messages have been used.
    signals: u32,
    /// Words that are known to be below a bound here.
    bounded: Vec<(Source, u32)>,
    slots: Vec<(Slot, ValueType)>,
    roots: Vec<Root>,
    open: Vec<Open>,
    /// Whether no invocation returns unless all do, so that there may be barriers.
    sealed: bool,
    /// How many times the present statement may run.
    trips: usize,
    cost: usize,
    convergent: bool,
}

pub(crate) fn generate(recipe: &Recipe) -> Module {
    let mut choices = Choices::new(recipe.seed);
    let features = Features::choose(&mut choices);
    let (mut module, world) = World::new(&features, &mut choices);
    let mut callees = Vec::new();
    for (steps, number) in recipe.functions.iter().zip(1..) {
        let choices = Choices::new(recipe.seed.wrapping_add(number));
        callees.push(function(&mut module, &world, features, &callees, choices, steps, false));
    }
    let main = function(&mut module, &world, features, &callees, choices, &recipe.main, true).function;
    let mut entry = EntryPoint::new("main", features.stage, main);
    entry.modes = stages::modes(features.stage);
    module.entry_points_mut().push(entry);
    module.remove_unreachable_functions();
    remove_unused_variables(&mut module);
    module
}

/// Leaves the variables that code uses, and makes those outside functions the interface.
pub(crate) fn remove_unused_variables(module: &mut Module) {
    module.entry_points_mut()[0].interface.clear();
    module.remove_unused_variables(|_| true);
    let globals = module.globals().variables().filter(|(_, data)| data.space != AddressSpace::Function);
    module.entry_points_mut()[0].interface = globals.map(|(variable, _)| variable).collect();
}

fn function(
    module: &mut Module,
    world: &World,
    features: Features,
    callees: &[Callee],
    mut choices: Choices,
    steps: &[Step],
    is_main: bool,
) -> Callee {
    let count = if is_main { 0 } else { choices.below(5) };
    let parameter = |choices: &mut Choices| {
        if choices.chance(45) { world.pointer_parameter(choices) } else { features.number_type(choices) }
    };
    let parameters: Vec<ValueType> = (0..count).map(|_| parameter(&mut choices)).collect();
    let is_predicate = !is_main && choices.chance(25);
    let result = match is_predicate {
        true => ValueType::BOOL,
        false if is_main || choices.chance(30) => ValueType::Void,
        false => features.number_type(&mut choices),
    };

    let mut builder = Builder::new(module.globals_mut());
    builder.set_flags(Flags::EXACT);
    let who = builder.undef(ValueType::WORD);
    let mut generator = Generator {
        builder,
        world,
        features,
        callees,
        choices,
        is_main,
        result,
        who,
        pool: Vec::new(),
        unrepeatable: Vec::new(),
        deferred: Vec::new(),
        for_neighbours: Vec::new(),
        signals: 0,
        bounded: Vec::new(),
        slots: Vec::new(),
        roots: Vec::new(),
        open: Vec::new(),
        sealed: is_main && features.is_sealed(),
        trips: 1,
        cost: 0,
        convergent: false,
    };
    generator.start(&parameters);
    if is_predicate {
        generator.return_early();
    }
    let ending = generator.choices.clone();
    generator.statements(steps);
    generator.choices = ending;
    generator.leave(true);

    let Generator { builder, cost, convergent, .. } = generator;
    let mut data = FunctionData::default();
    data.name = Some(if is_main { "main".into() } else { format!("helper{}", callees.len()).into() });
    (data.result, data.body) = (result, Some(builder.finish()));
    for &ty in &parameters {
        let mut parameter = Parameter::new(ty);
        if !ty.is_number() {
            parameter.decorations.set(Decoration::Aliased, 0);
        }
        data.parameters.push(parameter);
    }
    Callee { function: module.functions_mut().add(data), parameters, result, cost, convergent }
}

impl Generator<'_> {
    /// Declares and initializes the function's variables.
    fn start(&mut self, parameters: &[ValueType]) {
        self.who = self.load_index();
        (self.pool, self.bounded) = (vec![self.who], vec![(self.who.into(), INVOCATIONS)]);
        self.add_global_roots();
        for _ in 0..2 {
            let input = self.input_word();
            self.remember(input);
        }
        self.add_locals();
        for (&ty, index) in parameters.iter().zip(0..) {
            let parameter = self.builder.parameter(index, ty);
            if ty.is_number() {
                self.pool.push(parameter);
            } else {
                self.roots.push(Root::writable(parameter));
            }
        }
        for _ in 0..2 + self.choices.below(4) {
            let ty = self.features.number_type(&mut self.choices);
            let slot = self.builder.add_slot(ty);
            if !(self.features.undefined && self.choices.chance(40)) {
                let initial = self.expression(ty, 0);
                self.builder.write_slot(slot, initial);
            }
            self.slots.push((slot, ty));
        }
    }

    /// Shows the state in the buffer, thoroughly or in passing, and returns.
    fn leave(&mut self, thorough: bool) {
        if !self.builder.is_reachable() {
            return;
        }
        if thorough {
            self.settle_under_branches();
            self.tell_neighbours();
        }
        let (likely, places) = if thorough && self.is_main { (80, 5) } else { (30, 1) };
        for (slot, _) in self.slots.clone() {
            if self.choices.chance(likely) {
                let value = self.builder.read_slot(slot);
                self.observe(value);
            }
        }
        for _ in 0..places * usize::from(self.features.memory > 0) {
            let value = self.load();
            self.observe(value);
        }
        if self.end_stage() {
            return;
        }
        if self.result == ValueType::Void {
            self.builder.return_void();
        } else {
            let is_verdict = self.result == ValueType::BOOL && self.choices.chance(60);
            let result = if is_verdict { self.literal(self.result) } else { self.expression(self.result, 1) };
            self.builder.return_value(result);
        }
    }

    fn remember(&mut self, source: impl Into<Source>) -> Source {
        let source = source.into();
        if self.builder.body().block(source.value).is_some() && self.pool.last() != Some(&source.value) {
            self.pool.push(source.value);
        }
        source
    }

    fn alu(&mut self, op: AluOp, sources: &[Source]) -> Source {
        self.builder.alu(op, sources)
    }

    fn constant(&mut self, bits: u8, number: u64) -> Source {
        self.builder.constant(bits, &[number]).into()
    }

    /// `op` of a value and a constant of its size.
    fn with_constant(&mut self, op: AluOp, left: Source, right: u64) -> Source {
        let bits = op.info().inputs()[1].bits_or(self.builder.ty(left).bits());
        let right = self.constant(bits, right);
        self.alu(op, &[left, right])
    }
}
