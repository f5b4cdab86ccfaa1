//! Reduces control flow to `if`, `loop`, and jumps to the innermost loop.
//!
//! ```text
//! scope @s {                         if %a {
//!     if %a { break @s }             } else {
//!     A                                  A
//!     if %b {                  =>        if %b { if %c { } else { B } }
//!         if %c { break @s }             %left = phi ...
//!         B                              if %left { } else { C }
//!     }                              }
//!     C
//! }
//! ```
//!
//! No code is duplicated and no loop is added, so invocations reconverge where they did before.

mod exits;
mod switches;

use nacre_ir::{Body, Construct, ConstructKind, Module, SideTable, Terminator};

pub(crate) fn run(module: &mut Module) -> bool {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (_, function) in functions.iter_mut() {
        let Some(body) = function.body.as_mut().filter(|body| !has_simple_control_flow(body)) else {
            continue;
        };
        if body.constructs().any(|construct| body.kind(construct) == ConstructKind::Switch) {
            *body = switches::lower(globals, body);
        }
        *body = exits::lower(globals, body, function.result);
        changed = true;
    }
    changed
}

/// For each construct, the innermost loop that it is in or is.
fn innermost_loops(body: &Body) -> SideTable<Construct, Option<Construct>> {
    let mut loops = body.construct_table(None);
    for construct in body.constructs() {
        let outer = body.parent(body.header(construct)).and_then(|parent| loops[parent]);
        loops[construct] = if body.kind(construct) == ConstructKind::Loop { Some(construct) } else { outer };
    }
    loops
}

/// Whether `body` has only `if` and `loop`, jumps only to the innermost loop or to the end of the
/// innermost `if`, and returns only at its end.
pub fn has_simple_control_flow(body: &Body) -> bool {
    if !body.constructs().all(|it| matches!(body.kind(it), ConstructKind::If | ConstructKind::Loop)) {
        return false;
    }
    let loops = innermost_loops(body);
    body.blocks().all(|block| match (body.terminator(block), body.parent(block)) {
        (Terminator::Break(target) | Terminator::Continue(target), Some(parent)) => {
            target == parent || Some(target) == loops[parent]
        }
        (Terminator::Return, Some(_)) => false,
        _ => true,
    })
}
