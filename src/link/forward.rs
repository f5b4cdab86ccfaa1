//! Finds the outputs that are the same for a whole draw, and computes them in the stage that reads them.
//!
//! ```text
//! vertex:    %x = load (member @scene, exposure)
//!            store @gain, (fmul %x, 2.0)            =>
//! fragment:  %g = load @gain                              %g = fmul (load (member @scene, exposure)), 2.0
//! ```
//!
//! A pipeline layout says which stages may read each binding, and each range of push constants. So unless
//! the options promise more, a stage gets to read only the buffers that it read before, and only push
//! constants between the first and the last that it read.

use std::collections::HashMap;
use std::ops::Range;

use nacre_ir::attribute::ACCESS;
use nacre_ir::link::Importer;
use nacre_ir::{
    Access, AddressSpace, Body, Build, Cursor, Deref, Extent, Flags, Function, Globals, Intrinsic, Operation,
    Shader, Source, Type, TypeKind, Types, Value, Variable,
};

use super::Options;

/// The most instructions of one expression, with its loads and moves.
const MOST_STEPS: usize = 32;

/// A load from a uniform buffer or from the push constants, at a known place.
#[derive(Clone, Copy)]
struct Load {
    variable: Variable,
    offset: u64,
    /// The bytes from lane to lane.
    stride: u64,
}

/// The members and elements that lead from a variable to a vector, and a lane of that.
struct Path {
    variable: Variable,
    parts: Vec<u32>,
    lane: u8,
}

/// How a stage computes a value of the one before it.
enum Step {
    /// By the same instruction.
    Same,
    /// By a load for each lane, from its own variables.
    Loads(Vec<Path>),
    /// By the same lowered load, from this variable.
    Lowered(Variable),
}

/// A lane of the producer's, with the steps that the consumer can compute it by.
pub(super) struct Expression {
    function: Function,
    /// Each after its operands.
    steps: Vec<(Value, Step)>,
    lane: Source,
}

pub(super) struct Forwarder<'a> {
    producer: &'a Shader,
    options: &'a Options,
    /// The consumer's variable for each set and binding that it reads, and with no binding its push constants.
    readable: HashMap<Option<(u32, u32)>, Variable>,
    /// The bytes of the push constants that the consumer is known to have.
    pushed: Range<u64>,
    /// The consumer's copy of each variable that it has been given.
    imported: HashMap<Variable, Variable>,
}

impl<'a> Forwarder<'a> {
    pub(super) fn new(producer: &'a Shader, consumer: &Shader, options: &'a Options) -> Self {
        let (globals, mut readable, mut spans) = (consumer.globals(), HashMap::new(), Vec::new());
        for body in consumer.functions().bodies() {
            for (variable, _) in body.variables() {
                readable.extend(key(globals, variable).map(|key| (key, variable)));
            }
            for value in body.values() {
                if let Some(load) = load_of(globals, body, value)
                    .filter(|it| globals[it.variable].space == AddressSpace::PushConstant)
                {
                    spans.push(
                        load.offset
                            ..load.offset
                                + load.stride * u64::from(body.ty(value).lanes() - 1)
                                + u64::from(body.ty(value).bits() / 8),
                    );
                }
            }
        }
        let known = spans.into_iter().reduce(|all, span| all.start.min(span.start)..all.end.max(span.end));
        let pushed = if options.share_uniforms { 0..u64::MAX } else { known.unwrap_or(0..0) };
        Self { producer, options, readable, pushed, imported: HashMap::new() }
    }

    /// How the consumer can compute `lane` of the producer's `function`, if it can. This may give the consumer
    /// a variable, which [`finish`](Self::finish) removes again unless it has been used.
    pub(super) fn expression(
        &mut self,
        consumer: &mut Shader,
        function: Function,
        lane: Source,
    ) -> Option<Expression> {
        let data = &self.producer.functions()[function];
        let body = data.body.as_ref()?;
        let rounds_alike = consumer.functions().iter().all(|(_, other)| other.float_mode == data.float_mode);
        let (mut steps, mut pending, mut arithmetic) = (Vec::<(Value, Step)>::new(), vec![lane.value], 0);
        while let Some(&value) = pending.last() {
            let is_done = |value: Value| steps.iter().any(|step| step.0 == value);
            if steps.len() + pending.len() > MOST_STEPS {
                return None;
            } else if is_done(value) {
                pending.pop();
                continue;
            }
            let step = match body.operation(value) {
                Operation::Constant | Operation::Undef => Step::Same,
                Operation::Alu(op) => {
                    if let Some(operand) = body.operands(value).iter().find(|operand| !is_done(operand.value))
                    {
                        pending.push(operand.value);
                        continue;
                    }
                    arithmetic += u32::from(!op.is_vec() && op != nacre_ir::AluOp::Imov);
                    // The producer may have tested the operands first, and an invariant result is not to
                    // depend on which stage computes it.
                    let stays =
                        op.info().has_undefined_corner() || body.flags(value).contains(Flags::INVARIANT);
                    if stays || arithmetic > if rounds_alike { self.options.most_repeated } else { 0 } {
                        return None;
                    }
                    Step::Same
                }
                _ => self.load(consumer, body, value)?,
            };
            steps.push((value, step));
        }
        Some(Expression { function, steps, lane })
    }

    fn load(&mut self, consumer: &mut Shader, body: &Body, value: Value) -> Option<Step> {
        let (globals, ty) = (self.producer.globals(), body.ty(value));
        let load = load_of(globals, body, value)?;
        let key = key(globals, load.variable)?;
        let own = self.readable.get(&key).copied();
        let is_lowered = body.operation(value) != Operation::Intrinsic(Intrinsic::LOAD);
        let paths = |consumer: &Shader, variable: Variable| -> Option<Vec<Path>> {
            let is_visible = |bytes: &Range<u64>| {
                key.is_some() || self.pushed.start <= bytes.start && bytes.end <= self.pushed.end
            };
            let lane = |lane| {
                let (path, bytes) =
                    find(consumer.globals(), variable, load.offset + load.stride * lane, ty.bits())?;
                is_visible(&bytes).then_some(path)
            };
            (0..ty.lanes().into()).map(lane).collect()
        };
        let found = own.and_then(|own| Some((own, paths(consumer, own)?)));
        let (variable, paths) = match found {
            Some(found) => found,
            None => {
                // A stage has one block of push constants. And a load under a condition may be past the end
                // of the buffer when that does not hold.
                let is_allowed = if key.is_some() {
                    own.is_some() || self.options.share_uniforms
                } else {
                    own.is_none() && self.options.share_uniforms
                };
                if !is_allowed || body.parent(body.block(value)?).is_some() {
                    return None;
                }
                let copy = match self.imported.get(&load.variable) {
                    Some(&copy) => copy,
                    None => import(consumer, self.producer, load.variable)?,
                };
                self.imported.insert(load.variable, copy);
                (copy, paths(consumer, copy)?)
            }
        };
        Some(if is_lowered { Step::Lowered(variable) } else { Step::Loads(paths) })
    }

    /// Builds an expression in the consumer.
    pub(super) fn build(&self, cursor: &mut Cursor<'_>, expression: &Expression) -> Source {
        let old = self.producer.functions()[expression.function].body.as_ref().expect("it was found there");
        let mut made = HashMap::<Value, Source>::new();
        for (value, step) in &expression.steps {
            let instruction = old.instruction(*value);
            let new = match step {
                Step::Same if instruction.operation.floats() => {
                    cursor.body_mut().import_floating(old, *value).into()
                }
                Step::Same => {
                    let operands: Vec<Source> =
                        instruction.operands.iter().map(|it| made[&it.value].swizzled(it.swizzle)).collect();
                    cursor.instruction(instruction.with_operands(&operands))
                }
                Step::Loads(paths) => {
                    let mut lanes = Vec::new();
                    for path in paths {
                        let start = cursor.variable(path.variable);
                        let pointer =
                            path.parts.iter().fold(start, |pointer, &part| cursor.part(pointer, part));
                        lanes.push(cursor.load(pointer).lane(path.lane));
                    }
                    cursor.vector(&lanes)
                }
                Step::Lowered(variable) => {
                    let mut base = cursor.variable(*variable);
                    if instruction.operation == Operation::Intrinsic(Intrinsic::LOAD_BUFFER) {
                        base = cursor.intrinsic(
                            Intrinsic::BUFFER_DESCRIPTOR,
                            nacre_ir::ValueType::WORD,
                            &[base.into()],
                            &[],
                        );
                    }
                    let offset = cursor.body_mut().import_floating(old, instruction.operand(1));
                    cursor.instruction(instruction.with_operands(&[base.into(), offset.into()]))
                }
            };
            made.insert(*value, new);
        }
        made[&expression.lane.value].swizzled(expression.lane.swizzle)
    }

    /// Removes the variables that the consumer was given for nothing.
    pub(super) fn finish(self, consumer: &mut Shader) {
        let mut is_idle = consumer.globals().variable_table(false);
        self.imported.values().for_each(|&copy| is_idle[copy] = true);
        consumer
            .functions()
            .bodies()
            .flat_map(Body::variables)
            .for_each(|(variable, _)| is_idle[variable] = false);
        consumer.globals_mut().retain_variables(|variable, _| !is_idle[variable]);
    }
}

/// Copies a variable that holds only 32-bit numbers, which needs no capability.
fn import(consumer: &mut Shader, producer: &Shader, variable: Variable) -> Option<Variable> {
    let (types, mut pending) = (producer.globals().types(), vec![producer.globals()[variable].ty]);
    let mut seen = std::collections::HashSet::new();
    while let Some(ty) = pending.pop() {
        match (types.scalar(ty), types.part_count(ty)) {
            (Some(scalar), _) if scalar.bits() == 32 => {}
            (None, Some(_)) => {
                let parts = types.members(ty).iter().map(|member| member.ty).chain(types.element(ty));
                pending.extend(parts.filter(|&part| seen.insert(part)));
            }
            _ => return None,
        }
    }
    // An importer also hands on all the capabilities of the other stage.
    let header = consumer.header().clone();
    let copy = Importer::new(consumer, producer).and_then(|mut importer| importer.variable(variable));
    *consumer.header_mut() = header;
    copy.ok()
}

/// What identifies a single uniform buffer in every stage, or with no binding the push constants.
fn key(globals: &Globals, variable: Variable) -> Option<Option<(u32, u32)>> {
    let data = &globals[variable];
    match data.space {
        _ if !matches!(globals.types()[data.ty], TypeKind::Struct(_)) => None,
        AddressSpace::Uniform => data.decorations.binding().map(Some),
        AddressSpace::PushConstant => Some(None),
        _ => None,
    }
}

fn load_of(globals: &Globals, body: &Body, value: Value) -> Option<Load> {
    let (instruction, types) = (body.instruction(value), globals.types());
    if !instruction.ty.is_number()
        || !instruction.find_attribute(ACCESS)?.without(Access::READ_ONLY).is_empty()
    {
        return None;
    }
    let (mut pointer, mut stride) =
        (instruction.operands.first()?.value, u64::from(instruction.ty.bits() / 8));
    let mut offset = match instruction.operation {
        Operation::Intrinsic(Intrinsic::LOAD) => {
            stride = types.element_stride(body.ty(pointer).pointer()?.1).unwrap_or(stride);
            0
        }
        Operation::Intrinsic(Intrinsic::LOAD_OFFSET) => body.constant_splat(instruction.operand(1))?,
        Operation::Intrinsic(Intrinsic::LOAD_BUFFER)
            if body.operation(pointer) == Operation::Intrinsic(Intrinsic::BUFFER_DESCRIPTOR) =>
        {
            pointer = body.operand(pointer, 0);
            body.constant_splat(instruction.operand(1))?
        }
        _ => return None,
    };
    loop {
        let step = match body.operation(pointer) {
            Operation::Variable(variable) => {
                return (offset >> 32 == 0).then_some(Load { variable, offset, stride });
            }
            Operation::Deref(step) => step,
            _ => return None,
        };
        let whole = body.ty(body.operand(pointer, 0)).pointer()?.1;
        offset = offset.checked_add(match step {
            Deref::Member(index) if has_stated_layout(types, whole) => types.member_offset(whole, index)?,
            Deref::Element if has_stated_layout(types, whole) => {
                types.element_stride(whole)?.checked_mul(body.constant_splat(body.operand(pointer, 1))?)?
            }
            _ => return None,
        })?;
        pointer = body.operand(pointer, 0);
    }
}

/// Whether no offset or stride of the type's own parts is left to the device.
fn has_stated_layout(types: &Types, ty: Type) -> bool {
    !matches!(types[ty], TypeKind::Array { stride: Extent::Symbolic(_), .. })
        && types.members(ty).iter().all(|member| !matches!(member.offset, Extent::Symbolic(_)))
}

/// The way to the lane of `bits` bits at `offset` bytes into a variable, and the bytes of its whole vector.
fn find(globals: &Globals, variable: Variable, offset: u64, bits: u8) -> Option<(Path, Range<u64>)> {
    let types = globals.types();
    let (mut ty, mut start, mut parts) = (globals[variable].ty, 0, Vec::new());
    while types.value_type(ty).is_none() {
        let within = offset - start;
        let (index, from) = match types[ty] {
            _ if !has_stated_layout(types, ty) => return None,
            TypeKind::Struct(_) => {
                (0..).zip(types.member_offsets(ty)).filter(|it| it.1 <= within).max_by_key(|it| it.1)?
            }
            _ => {
                let step = types.element_stride(ty)?;
                // The columns of a row-major matrix interleave.
                let within = match types[ty] {
                    TypeKind::Matrix { row_major: true, stride: row @ 1.., .. } => within % u64::from(row),
                    _ => within,
                };
                let index = within
                    .checked_div(step)
                    .filter(|&index| index < types.part_count(ty).unwrap_or(0).into())?;
                (index as u32, index * step)
            }
        };
        (ty, start) = (types.part(ty, index)?, start + from);
        parts.push(index);
    }
    let (value, stride) = (types.value_type(ty)?, types.element_stride(ty).unwrap_or(1));
    let lane = (0..value.lanes())
        .find(|&lane| start + u64::from(lane) * stride == offset && value.bits() == bits)?;
    Some((Path { variable, parts, lane }, start..start + types.size(ty)))
}
