//! What one stage tells about the built-ins of its neighbour.
//!
//! Only the last stage before the rasterizer gives a position, a point size or clip distances to fixed
//! hardware. Before a tessellation or a geometry shader they are varyings like any other.

use nacre_ir::attribute::BUILT_IN;
use nacre_ir::spirv::{BuiltIn, ExecutionMode};
use nacre_ir::{
    AddressSpace, Body, Deref, Globals, Intrinsic, Operation, Pass, PassContext, Shader, Stage, Value,
};
use nacre_lower::Lowering;

/// Tells an evaluation shader how many vertices the control shader makes. Returns whether it asked.
pub(super) fn forward_patch_size(producer: &Shader, consumer: &mut Shader) -> bool {
    let entry = producer.entry_point();
    let (Stage::TessellationControl, Some(&[count])) =
        (entry.stage, entry.modes.get(ExecutionMode::OutputVertices))
    else {
        return false;
    };
    let mut context = PassContext::default();
    context.target.stages.evaluation_patch_vertices = Some(count);
    Lowering::PatchVertices.run(consumer, &mut context) == Ok(true)
}

/// Removes the stores to a vertex's built-ins that the next stage does not read, and returns whether any
/// went. The declarations stay, since blocks of built-ins have to match.
pub(super) fn remove_unread(producer: &mut Shader, consumer: &Shader) -> bool {
    if matches!(consumer.entry_point().stage, Stage::Fragment | Stage::Mesh)
        || producer.entry_point().modes.has(ExecutionMode::Xfb)
    {
        return false;
    }
    let (read, read_back) = (consumer.info().inputs, producer.info().outputs_read);
    let is_read = |built_in| read.has_built_in(built_in) || read_back.has_built_in(built_in);
    let is_unread = |built_in| match built_in {
        BuiltIn::Position | BuiltIn::PointSize => !is_read(built_in),
        // Lowering may have made one array of the two.
        BuiltIn::ClipDistance | BuiltIn::CullDistance => {
            !is_read(BuiltIn::ClipDistance) && !is_read(BuiltIn::CullDistance)
        }
        _ => false,
    };
    let (globals, functions) = producer.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        let dead: Vec<Value> =
            body.values().filter(|&value| stored(globals, body, value).is_some_and(is_unread)).collect();
        changed |= !dead.is_empty();
        dead.into_iter().for_each(|store| body.remove(store));
    }
    changed
}

/// The built-in output that `value` stores to.
fn stored(globals: &Globals, body: &Body, value: Value) -> Option<BuiltIn> {
    let mut pointer = match body.operation(value) {
        Operation::Intrinsic(Intrinsic::STORE_BUILT_IN_OUTPUT) => {
            return Some(body.attribute(value, BUILT_IN));
        }
        Operation::Intrinsic(Intrinsic::STORE) => body.operand(value, 0),
        _ => return None,
    };
    body.ty(pointer).pointer().filter(|it| it.0 == AddressSpace::Output)?;
    loop {
        match body.operation(pointer) {
            Operation::Variable(variable) => return globals[variable].decorations.built_in(),
            Operation::Deref(Deref::Element) => pointer = body.operand(pointer, 0),
            Operation::Deref(Deref::Member(index)) => {
                let block = body.ty(body.operand(pointer, 0)).pointer()?.1;
                return globals.types().members(block)[index as usize].decorations.built_in();
            }
            _ => return None,
        }
    }
}
