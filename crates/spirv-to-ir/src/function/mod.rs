//! Lowers a function's code.

mod arithmetic;
mod block;
mod calls;
mod chains;
mod composites;
mod conversions;
mod debug;
mod dominance;
mod environment;
mod joins;
mod last_uses;
mod literals;
mod matrices;
mod memory;
mod relaxed;
mod structured;
mod values;

use nacre_ir::analysis::DominatorTree;
use nacre_ir::{Block, Body, Builder, Flags, Module, Value};

pub(crate) use self::arithmetic::{Form, simple_operation};
pub(crate) use self::block::Exit;
pub(crate) use self::conversions::{conversion_signs, conversion_steps};
pub(crate) use self::environment::{Environment, with_float_control};
use self::last_uses::LastUses;
pub(crate) use self::memory::MemoryOperands;
use crate::context::{Context, Held};
use crate::error::Result;
use crate::import::{Queued, Tables};
use crate::index::{BlockInfo, FunctionInfo, Index};
use crate::structurize;
use crate::ty::Ty;

/// What is kept about the function that is being lowered.
pub(crate) struct Frame<'a> {
    pub(crate) function: &'a FunctionInfo,
    /// Where the present instruction starts.
    pub(crate) offset: usize,
    /// The index of the first value that the present instruction has made, after its operands.
    first_step: usize,
    blocks: &'a [BlockInfo],
    pub(crate) environment: Environment,
    result_type: Ty,
    /// Where a composite result goes.
    result_pointer: Option<Value>,
    /// Where each phi's predecessors put its value, once one has.
    phis: Vec<Option<Held>>,
    /// For each block, the last predecessor that gave its phis values, and how many it gave.
    given: Vec<(u32, u32)>,
    dominators: DominatorTree<Block>,
    /// The memory operands and the `NON_UNIFORM` of the load whose value is [`Held::Unread`].
    unread: (MemoryOperands, Flags),
    last_uses: Option<LastUses>,
    /// The value that a symbolic constant has in the arm that is being built.
    pub(crate) assumed: Option<(u32, u64)>,
    debug: debug::Debug,
}

/// Gives bodies to the queued functions, and to those that they call.
pub(crate) fn lower_queued(
    index: &Index<'_>,
    tables: &mut Tables,
    module: &mut Module,
    environment: &Environment,
) -> Result<()> {
    let mut next = 0;
    while let Some(&queued) = tables.queue.get(next) {
        let body = lower_function(index, tables, module, environment, queued)?;
        let data = &mut module.functions_mut()[queued.function];
        (data.body, data.float_mode) = (Some(body), environment.float_mode);
        next += 1;
    }
    tables.queue.clear();
    Ok(())
}

fn lower_function(
    index: &Index<'_>,
    tables: &mut Tables,
    module: &mut Module,
    environment: &Environment,
    queued: Queued,
) -> Result<Body> {
    let function = index.function(queued.id)?;
    let blocks = &index.blocks[function.blocks.start as usize..function.blocks.end as usize];
    tables.spend(index, u64::from(function.words.end - function.words.start) / 2)?;
    tables.stamp += 1;
    tables.parts.clear();
    let (globals, functions) = module.parts_mut();
    // Constants, pointers to variables and the phis of slots come on top of the weight.
    let instructions = function.weight as usize
        + (function.weight as usize / 2).min(index.constant_count() + 32)
        + (blocks.len() - 1)
        + if queued.is_entry_point { 12 } else { 2 };
    let frame = Frame {
        function,
        offset: function.words.start as usize,
        first_step: 0,
        blocks,
        environment: *environment,
        result_type: index.result_of(queued.id)?,
        result_pointer: None,
        phis: vec![None; function.phis as usize],
        given: vec![(u32::MAX, 0); if function.phis == 0 { 0 } else { blocks.len() }],
        dominators: DominatorTree::new(),
        unread: Default::default(),
        last_uses: None,
        assumed: None,
        debug: debug::Debug::of(index, function),
    };
    let builder =
        Builder::with_capacity(globals, instructions, blocks.len() + blocks.len() / 2 + blocks.len() / 16);
    let mut context = Context { builder, index, tables, functions, frame };
    let lowered = context.bind_parameters(queued).and_then(|()| match blocks.len() {
        1 => context.lower_block(0).map(drop),
        _ if index.is_kernel => structurize::lower(&mut context),
        _ => context.lower_structured(),
    });
    lowered.map_err(|error| error.at(index.words, context.frame.offset))?;
    context.functions[queued.function].debug = context.frame.debug.function;
    Ok(context.builder.finish())
}
