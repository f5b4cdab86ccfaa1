//! Makes everything that feeds an `Invariant` output or a `NoContraction` result precise.
//!
//! ```text
//! %a = fmul %x, %y                         %a = fmul %x, %y  [precise]
//! %b = fadd %a, %z                  =>     %b = fadd %a, %z  [precise]
//! store @invariant_position, %b            store @invariant_position, %b
//! ```
//!
//! Otherwise two shaders that share the calculation could be rewritten differently, and disagree.
//! It follows values through phis, branches and memory, but not through calls: inline first.

use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressSpace, Block, Body, Deref, Flags, Globals, Intrinsic, Module, Operation, Role, Type, Value,
};

use crate::memory::Regions;

fn has_invariant_member(globals: &Globals, ty: Type) -> bool {
    let types = globals.types();
    let record = std::iter::successors(Some(ty), |&ty| types.element(ty)).last().unwrap_or(ty);
    types.members(record).iter().any(|member| member.decorations.has(Decoration::Invariant))
}

/// Whether anything in the module asks for this.
pub(crate) fn is_wanted(module: &Module) -> bool {
    let globals = module.globals();
    let mut outputs = globals.variables().filter(|(_, variable)| variable.space == AddressSpace::Output);
    outputs.any(|(_, output)| {
        output.decorations.has(Decoration::Invariant) || has_invariant_member(globals, output.ty)
    }) || !globals.types().is_physical()
        && module.functions().bodies().any(|body| body.possible_flags().contains(Flags::NO_CONTRACTION))
}

fn is_invariant(globals: &Globals, body: &Body, mut pointer: Value) -> bool {
    let Some((AddressSpace::Output, ty)) = body.ty(pointer).pointer() else { return false };
    if has_invariant_member(globals, ty) {
        return true;
    }
    loop {
        match body.operation(pointer) {
            Operation::Variable(variable) => return globals[variable].decorations.has(Decoration::Invariant),
            Operation::Deref(step) => {
                pointer = body.operand(pointer, 0);
                if let (Deref::Member(index), Some((_, record))) = (step, body.ty(pointer).pointer())
                    && globals.types().members(record)[index as usize].decorations.has(Decoration::Invariant)
                {
                    return true;
                }
            }
            _ => return false,
        }
    }
}

fn is_write(body: &Body, value: Value) -> bool {
    matches!(body.operation(value), Operation::Intrinsic(Intrinsic::STORE | Intrinsic::COPY))
}

/// Returns whether any instruction became precise.
pub(crate) fn propagate(globals: &Globals, body: &mut Body, _: &mut nacre_ir::PassContext) -> bool {
    let is_seed = |&value: &Value| {
        body.flags(value).contains(Flags::NO_CONTRACTION)
            || is_write(body, value) && is_invariant(globals, body, body.operand(value, 0))
    };
    let mut pending: Vec<Value> = body.values().filter(is_seed).collect();
    let mut pending_blocks: Vec<Block> = Vec::new();
    let mut reached = vec![false; body.value_bound()];
    let mut decisive = vec![false; body.constructs().len()];
    let mut read = Regions::DEVICE;
    let mut changed = false;
    loop {
        while let Some(block) = pending_blocks.pop() {
            let Some(construct) = body.parent(block).filter(|construct| !decisive[construct.index()]) else {
                continue;
            };
            decisive[construct.index()] = true;
            let header = body.header(construct);
            pending.extend(body.block_operand(header));
            pending_blocks.push(header);
            pending_blocks.extend(
                body.predecessors(body.merge(construct)).iter().chain(body.predecessors(header.next())),
            );
        }
        let Some(value) = pending.pop() else { return changed };
        if std::mem::replace(&mut reached[value.index()], true) {
            continue;
        }
        let instruction = body.instruction(value);
        pending.extend(instruction.operands.iter().map(|operand| operand.value));
        match (instruction.operation, body.block(value)) {
            (Operation::Alu(op), _) => {
                let info = op.info();
                let has_floats = info
                    .inputs()
                    .iter()
                    .chain([&info.output()])
                    .any(|operand| operand.base() == nacre_ir_opcodes::BaseType::Float);
                if has_floats && !instruction.flags.contains(Flags::PRECISE) {
                    body.set_flags(value, instruction.flags | Flags::PRECISE);
                    changed = true;
                }
                continue;
            }
            (Operation::Phi, Some(block)) => {
                debug_assert_ne!(body.role(block), Role::Entry);
                pending_blocks.extend(body.predecessors(block));
            }
            (_, Some(block)) if is_write(body, value) => pending_blocks.push(block),
            _ => {}
        }
        let source = match instruction.operation {
            Operation::Intrinsic(Intrinsic::LOAD) => instruction.operand(0),
            Operation::Intrinsic(Intrinsic::COPY) => instruction.operand(1),
            _ => continue,
        };
        // Whatever is stored in the same kind of memory may be what is read. Buffers are inputs.
        let regions = Regions::of(body.ty(source)).difference(read);
        read |= regions;
        if !regions.is_empty() {
            let feeds = |&other: &Value| {
                is_write(body, other) && Regions::of(body.ty(body.operand(other, 0))).intersects(regions)
            };
            pending.extend(body.values().filter(feeds));
        }
    }
}
