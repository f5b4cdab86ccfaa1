//! What only some stages can do: their inputs and outputs, quads, primitives and shader calls.

use nacre::ir::spirv::{BuiltIn, ExecutionMode, GroupOperation, Scope};
use nacre::ir::{
    Access, AddressSpace, AluOp, Build, ExecutionModes, Intrinsic, Scalar, Source, Stage, TypeKind, Value,
    ValueType,
};

use super::memory::Root;
use super::{FIRST_FLOAT_INPUT, Generator, INVOCATIONS, binding};

/// How many vertices a primitive or a patch has on its way in.
pub(super) const VERTICES: u32 = 3;

pub(super) fn modes(stage: Stage) -> ExecutionModes {
    use ExecutionMode as Mode;
    let size: (_, &[u32]) = (Mode::LocalSize, &[INVOCATIONS, 1, 1]);
    let vertices: (_, &[u32]) = (Mode::OutputVertices, &[INVOCATIONS]);
    let list: &[(_, &[u32])] = match stage {
        Stage::Compute | Stage::Kernel | Stage::Task => &[size],
        Stage::Mesh => {
            &[size, vertices, (Mode::OutputPrimitivesEXT, &[INVOCATIONS]), (Mode::OutputPoints, &[])]
        }
        Stage::Fragment => &[(Mode::OriginUpperLeft, &[])],
        Stage::TessellationControl => &[vertices],
        Stage::TessellationEvaluation => &[(Mode::Triangles, &[])],
        Stage::Geometry => &[
            (Mode::Triangles, &[]),
            (Mode::Invocations, &[INVOCATIONS]),
            (Mode::OutputLineStrip, &[]),
            (Mode::OutputVertices, &[256]),
        ],
        _ => &[],
    };
    let mut modes = ExecutionModes::default();
    list.iter().for_each(|(mode, operands)| modes.add(*mode, operands));
    modes
}

pub(super) fn calls_shaders(stage: Stage) -> bool {
    matches!(
        stage,
        Stage::RayGeneration | Stage::ClosestHit | Stage::Miss | Stage::Callable | Stage::Intersection
    )
}

impl Generator<'_> {
    /// The invocation's index, from whichever input its stage has for that.
    pub(super) fn load_index(&mut self) -> Value {
        let variable = self.builder.variable(self.world.invocation_index);
        let mut index = self.builder.load(variable).lane(0);
        if self.features.stage == Stage::TessellationEvaluation {
            let eighths = self.with_constant(AluOp::Fmul, index, 8f32.to_bits().into());
            index = self.alu(AluOp::F2u32, &[eighths]);
        }
        self.builder.value(index)
    }

    /// The part of the stage's output that is the invocation's own.
    fn own_output(&mut self) -> Option<Value> {
        let output = self.builder.variable(self.world.output?);
        let is_shared = matches!(self.features.stage, Stage::TessellationControl | Stage::Task | Stage::Mesh);
        Some(if is_shared { self.builder.element(output, self.who) } else { output })
    }

    pub(super) fn add_stage_roots(&mut self) {
        if self.is_main && self.features.stage == Stage::Mesh {
            let count = self.constant(32, INVOCATIONS.into());
            self.builder.intrinsic(Intrinsic::SET_MESH_OUTPUTS, ValueType::Void, &[count, count], &[]);
        }
        if let Some(input) = self.world.stage_input {
            let pointer = self.builder.variable(input);
            let space = self.builder.globals()[input].space;
            let is_returned =
                matches!(space, AddressSpace::IncomingRayPayload | AddressSpace::IncomingCallableData);
            self.roots.push(if is_returned { Root::writable(pointer) } else { Root::read_only(pointer) });
        }
        if let Some(output) = self.own_output() {
            if self.is_main {
                self.fill(output, false);
            }
            // A mesh's outputs may not be read.
            if self.features.stage != Stage::Mesh {
                self.roots.push(Root::writable(output));
            }
        }
    }

    /// Ends the entry point, if its stage does not just return.
    pub(super) fn end_stage(&mut self) -> bool {
        let launches = self.is_main && self.features.stage == Stage::Task;
        if launches {
            let (any, one) = (self.uniform_word(), self.constant(32, 1));
            let count = self.with_constant(AluOp::Iand, any, 7);
            let payload = self.builder.variable(self.world.output.expect("a payload")).into();
            self.builder.intrinsic(
                Intrinsic::EMIT_MESH_TASKS,
                ValueType::Void,
                &[count, one, one, payload],
                &[],
            );
            self.builder.unreachable();
        }
        launches
    }

    /// Discards a fragment or ends an any-hit shader, and says whether the stage has such a thing.
    pub(super) fn discard(&mut self) -> bool {
        let ways: &[Intrinsic] = match self.features.stage {
            // Derivatives need the others of the quad to go on.
            Stage::Fragment if self.features.is_sealed() => &[Intrinsic::DEMOTE],
            Stage::Fragment => &[Intrinsic::DEMOTE, Intrinsic::TERMINATE],
            Stage::AnyHit => &[Intrinsic::IGNORE_INTERSECTION, Intrinsic::TERMINATE_RAY],
            _ => return false,
        };
        let way = self.choices.pick(ways);
        self.builder.intrinsic(way, ValueType::Void, &[], &[]);
        if way != Intrinsic::DEMOTE {
            self.builder.unreachable();
        }
        true
    }

    /// A statement that is special to the stage.
    pub(super) fn stage_statement(&mut self) {
        let value = match self.features.stage {
            Stage::Fragment => self.fragment_value(),
            Stage::Geometry if self.is_main && self.trips <= 6 => {
                let end = self.choices.pick(&[
                    Intrinsic::EMIT_VERTEX,
                    Intrinsic::EMIT_VERTEX,
                    Intrinsic::END_PRIMITIVE,
                ]);
                self.builder.intrinsic(end, ValueType::Void, &[], &[0]);
                self.write_output()
            }
            Stage::Mesh => self.write_output(),
            stage if calls_shaders(stage) && self.may_converge() && self.choices.chance(50) => {
                self.call_shader()
            }
            stage if calls_shaders(stage) => Some(self.placed_value()),
            _ => None,
        };
        if let Some(value) = value {
            let value = self.remember(value);
            self.use_result(value);
        }
    }

    fn write_output(&mut self) -> Option<Source> {
        let output = self.own_output()?;
        self.fill(output, false);
        None
    }

    fn load_built_in(&mut self, built_in: BuiltIn, scalar: Scalar, lanes: u8, access: Access) -> Source {
        let variable = self.world.built_in(self.builder.globals_mut(), built_in, scalar, lanes);
        let (pointer, ty) = (self.builder.variable(variable).into(), ValueType::number(scalar.bits(), lanes));
        self.builder.intrinsic(Intrinsic::LOAD, ty, &[pointer], &[access.bits(), 0, 0]).into()
    }

    /// A small float that is the same whether or not the invocation is a helper. One that came from
    /// a buffer might not be, since a helper's stores are lost.
    pub(super) fn steady_float(&mut self) -> Source {
        let word = self.input_word();
        let word = self.alu(AluOp::Iadd, &[word, self.who.into()]);
        self.small_float(word)
    }

    /// A multiple of a sixteenth from -0.5 to 1.5, which `word` chooses.
    pub(super) fn small_float(&mut self, word: Source) -> Source {
        let steps = self.with_constant(AluOp::Iand, word, 31);
        let steps = self.with_constant(AluOp::Isub, steps, 8);
        let float = self.alu(AluOp::I2f32, &[steps]);
        self.with_constant(AluOp::Fmul, float, 0.0625f32.to_bits().into())
    }

    pub(super) fn may_take_derivatives(&self) -> bool {
        self.features.stage == Stage::Fragment && self.is_uniform()
    }

    fn fragment_value(&mut self) -> Option<Source> {
        let value = match self.choices.below(8) {
            0..3 if self.may_take_derivatives() => {
                let kinds =
                    [Intrinsic::DDX, Intrinsic::DDY_FINE, Intrinsic::DDX_COARSE, Intrinsic::DDY_COARSE];
                let (kind, operand) = (self.choices.pick(&kinds), self.steady_float());
                let slope = self.builder.intrinsic(kind, ValueType::WORD, &[operand], &[]);
                self.unrepeatable.push(slope);
                slope.into()
            }
            0 | 3 => {
                let input = self.world.smooth_input(
                    self.builder.globals_mut(),
                    FIRST_FLOAT_INPUT + self.choices.below(2) as u32,
                );
                let (pointer, pair) = (self.builder.variable(input), ValueType::number(32, 2));
                let offset = self.builder.constant(32, &[0.25f32, -0.5].map(|it| it.to_bits().into())).into();
                let sample = self.index(4);
                let (kind, place) = self.choices.pick(&[
                    (Intrinsic::INTERPOLATE_AT_CENTROID, None),
                    (Intrinsic::INTERPOLATE_AT_SAMPLE, Some(sample)),
                    (Intrinsic::INTERPOLATE_AT_OFFSET, Some(offset)),
                ]);
                let operands: Vec<Source> = [pointer.into()].into_iter().chain(place).collect();
                match self.choices.chance(30) {
                    true => self.builder.load(pointer).into(),
                    false => self.builder.intrinsic(kind, pair, &operands, &[]).into(),
                }
            }
            1 | 4 => self.builder.intrinsic(Intrinsic::IS_HELPER, ValueType::BOOL, &[], &[]).into(),
            2 | 5 => {
                let access = self.choices.pick(&[Access::NONE, Access::VOLATILE]);
                self.load_built_in(BuiltIn::HelperInvocation, Scalar::Bool, 1, access)
            }
            _ => {
                // What is known is often the same in a whole quad, and then none is left to tell.
                let one = self.choices.below(INVOCATIONS as usize) as u64;
                let condition = match self.choices.chance(50) {
                    true => self.known(ValueType::BOOL),
                    false => self.with_constant(AluOp::Ieq, self.who.into(), one),
                };
                self.only_if(condition, |this| {
                    _ = this.builder.intrinsic(Intrinsic::DEMOTE, ValueType::Void, &[], &[])
                });
                return None;
            }
        };
        // Only its neighbours can tell what a helper has computed.
        if self.builder.ty(value) == ValueType::BOOL && self.may_take_derivatives() {
            self.for_neighbours.push(value);
        }
        Some(value)
    }

    /// Shows each invocation's answers to whether it is a helper, by way of the others of its quad.
    pub(super) fn tell_neighbours(&mut self) {
        for answer in std::mem::take(&mut self.for_neighbours) {
            if self.pool.contains(&answer.value) && self.may_take_derivatives() {
                let (word, slot) = (self.uniform_word(), self.builder.add_slot(ValueType::WORD));
                let (condition, zero) = (self.with_constant(AluOp::Ine, word, 77), self.constant(32, 0));
                self.builder.write_slot(slot, zero);
                self.only_if(condition, |this| {
                    let float = this.alu(AluOp::B2f32, &[answer]);
                    this.builder.write_slot(slot, float);
                    // A store keeps the branch from becoming a select.
                    this.observe(word);
                });
                let float = self.builder.read_slot(slot);
                let slope = self.builder.intrinsic(Intrinsic::DDX_FINE, ValueType::WORD, &[float], &[]);
                self.observe(slope.into());
            }
        }
    }

    /// Something that depends on the invocation's place in its subgroup.
    pub(super) fn placed_value(&mut self) -> Source {
        let access = if calls_shaders(self.features.stage) { Access::VOLATILE } else { Access::NONE };
        match self.choices.below(5) {
            0 => self.load_built_in(BuiltIn::SubgroupLocalInvocationId, Scalar::U32, 1, access),
            1 => {
                let mask = self.choices.pick(&[
                    BuiltIn::SubgroupLtMask,
                    BuiltIn::SubgroupGeMask,
                    BuiltIn::SubgroupEqMask,
                ]);
                self.load_built_in(mask, Scalar::U32, 4, access)
            }
            2 if self.may_converge() => self.subgroup_operation(0),
            _ => {
                let bits = self.uniform_word();
                let bits = self.with_constant(AluOp::Ior, bits, 5);
                let group =
                    self.choices.pick(&[GroupOperation::ExclusiveScan, GroupOperation::InclusiveScan]);
                let (ballot, attributes) = (self.builder.vector(&[bits; 4]), [Scope::Subgroup.0, group.0]);
                self.builder
                    .intrinsic(Intrinsic::BALLOT_COUNT, ValueType::WORD, &[ballot], &attributes)
                    .into()
            }
        }
    }

    fn call_shader(&mut self) -> Option<Source> {
        // Which invocations make a call together decides where they come out.
        self.convergent = true;
        let any = self.known(ValueType::WORD);
        let number = self.with_constant(AluOp::Iand, any, 15);
        let float = self.alu(AluOp::U2f32, &[number]);
        let output = self.world.output.expect("something to hand over");
        let payload = self.builder.variable(output).into();
        match self.builder.globals()[output].space {
            AddressSpace::HitAttribute => {
                let hit = self.builder.intrinsic(
                    Intrinsic::REPORT_INTERSECTION,
                    ValueType::BOOL,
                    &[float, number],
                    &[],
                );
                self.remember(hit);
                return Some(self.load_built_in(BuiltIn::RayTmaxKHR, Scalar::F32, 1, Access::VOLATILE));
            }
            AddressSpace::CallableData => {
                self.builder.intrinsic(Intrinsic::EXECUTE_CALLABLE, ValueType::Void, &[number, payload], &[]);
            }
            _ => {
                let scene = self.world.resource(
                    self.builder.globals_mut(),
                    binding::SCENE,
                    TypeKind::AccelerationStructure,
                    1,
                );
                let scene = self.builder.variable(scene);
                let (scene, zero) = (self.builder.load(scene).into(), self.constant(32, 0));
                let point = self.builder.vector(&[float; 3]);
                let operands = [scene, zero, number, zero, zero, number, point, zero, point, float, payload];
                self.builder.intrinsic(Intrinsic::TRACE_RAY, ValueType::Void, &operands, &[]);
            }
        }
        None
    }
}
