//! Splits a ray-tracing shader at each call of another, for a machine that cannot keep one waiting.
//!
//! ```text
//! %w = fmul %a, %b                 part 0:   store_stack 16, (fmul %a, %b)
//! trace_ray ..., @payload    =>              trace_and_suspend ..., 0 [resume=1, payload_size=16]
//! %c = load @payload               part 1:   %c = load_stack 0
//! store @out, (fmul %c, %w)                  store @out, (fmul %c, (load_stack 16))
//! ```

mod frame;
mod inputs;
mod live;
mod part;

use nacre_ir::{Block, Body, ConstructKind, Intrinsic, Operation, PassError, Shader, SideTable, Value};

use self::frame::Frame;
use crate::common::{Budget, unsupported};
use crate::memory::{copies, initializers};

/// A shader, split at its calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShaderParts {
    /// The first part starts the shader. Each other goes on after the call whose `resume` is its position.
    pub parts: Vec<Shader>,
    /// The bytes of the frame that the parts share: a multiple of 16.
    pub stack_size: u32,
}

/// The most calls in one shader, each of which takes a copy of its declarations.
const MOST_CALLS: usize = 1024;

/// Splits a shader at each `trace_ray` and `execute_callable`. Optimize it first, and lower each part after.
///
/// Payloads, and the variables that outlive a call, move into a frame of a stack. A value that is needed after
/// a call is saved there too, unless it is cheap to compute again. A shader without calls is its only part.
///
/// For the next part, the driver keeps the frame, the launch's id and size, and the places of the incoming
/// payload and the shader record. Other built-ins and a hit's attributes are read before the first call.
///
/// # Errors
/// If a function is left that was not inlined, a hit object runs a shader, or a ray query or a pointer that
/// cannot be computed again lives across a call. Or past 1,024 calls, 2²⁰ instructions or 16 MiB of frame.
pub fn split_at_calls(shader: &Shader) -> Result<ShaderParts, PassError> {
    let function = shader.entry_point().function;
    let reached = shader.functions().reached_from(function);
    let bodies = || reached.iter().filter_map(|&it| shader.functions()[it].body.as_ref());
    if bodies().any(|body| body.values().any(|value| runs_hit_object(body, value))) {
        return unsupported("a hit object that traces a ray or runs a shader, in a shader that is split");
    } else if bodies().all(|body| calls(body).is_empty()) {
        return Ok(ShaderParts { parts: vec![shader.clone()], stack_size: 0 });
    } else if reached.len() > 1 {
        return unsupported("a call of a function in a shader that is split: inline first");
    } else if calls(shader.body()).len() > MOST_CALLS {
        return Err(PassError::Limit { what: "the number of a shader's calls", limit: MOST_CALLS as u64 });
    }

    shader.require_specialized()?;
    let mut common = shader.clone();
    inputs::keep_tables(&mut common, |common| initializers::run(common).and_then(|_| copies::run(common)))?;
    let (globals, functions) = common.parts_mut();
    let Some(mut body) = functions[function].body.take() else {
        return unsupported("an entry point without a body");
    };
    let mut budget = Budget::new();
    inputs::read_first(globals, &mut body, &mut budget)?;
    let mut frame = Frame::default();
    let body = frame.take_variables(globals, &body, &mut budget)?;
    let plan = live::Plan::new(globals, &body, &mut frame, &mut budget)?;

    let mut parts = Vec::new();
    for resumed in [None].into_iter().chain((0..plan.calls.len()).map(Some)) {
        let mut part = common.clone();
        part.functions_mut()[function].body =
            Some(part::build(part.globals_mut(), &body, &plan, resumed, &mut budget)?);
        part.entry_points_mut()[0].interface.retain(|variable| !frame.holds(*variable));
        part.remove_unused_variables(|_| true);
        parts.push(part);
    }
    Ok(ShaderParts { parts, stack_size: frame.size().next_multiple_of(16) })
}

/// Whether an instruction calls a shader, or has been made to suspend this one.
fn is_call(operation: Operation) -> bool {
    use Intrinsic as I;
    matches!(
        operation,
        Operation::Intrinsic(
            I::TRACE_RAY
                | I::TRACE_RAY_MOTION
                | I::EXECUTE_CALLABLE
                | I::TRACE_AND_SUSPEND
                | I::CALL_AND_SUSPEND
        )
    )
}

/// The calls of a body, in program order.
fn calls(body: &Body) -> Vec<Value> {
    body.blocks()
        .flat_map(|block| body.instructions(block))
        .filter(|&value| is_call(body.operation(value)))
        .collect()
}

fn runs_hit_object(body: &Body, value: Value) -> bool {
    let Operation::Intrinsic(intrinsic) = body.operation(value) else { return false };
    let has = |name: &str| intrinsic.info().operands().iter().any(|operand| operand.0 == name);
    has("hit") && has("payload")
}

/// For each instruction, where it stands among the calls: how many come before it in program order. Within a loop
/// that has a call, that is a range, from before the loop's first call to after its last.
fn eras(body: &Body) -> SideTable<Value, (u32, u32)> {
    let (mut eras, mut before, mut count) = (body.value_table((0, 0)), body.block_table(0), 0);
    for block in body.blocks() {
        before[block] = count;
        for value in body.instructions(block) {
            eras[value] = (count, count);
            count += u32::from(is_call(body.operation(value)));
        }
    }
    let mut end = Block::ENTRY;
    for repeat in body.constructs().filter(|&it| body.kind(it) == ConstructKind::Loop) {
        // Only the outermost count.
        if body.header(repeat) >= end {
            end = body.merge(repeat);
            let range = (before[body.header(repeat).next()], before[end]);
            body.blocks_in(repeat)
                .flat_map(|block| body.instructions(block))
                .for_each(|value| eras[value] = range);
        }
    }
    eras
}
