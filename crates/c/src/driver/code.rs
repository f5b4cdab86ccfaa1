//! A function as flat arrays, to select instructions from.

use std::ffi::c_char;

use nacre::ir::analysis::DivergenceMap;
use nacre::ir::{Block, Body, ConstructKind, FloatMode, Operation, Shader, SideTable, Terminator, Value};
use nacre::opcodes::{Denormals, Rounding};

use super::instruction::{
    Describer, Indices, NACRE_OPERAND_DIVERGENT, NACRE_OPERAND_LAST_USE, NacreInstruction, NacreOperand,
};
use super::shader::NacreShader;
use crate::boundary::{self, Growing};
use crate::numbers::{CONSTRUCT, NACRE_NONE, Operations};
use crate::status::{NacreError, NacreStatus, Outcome, guard};
use crate::storage::NacreStorage;

/// The block goes on to its one successor.
pub const NACRE_END_JUMP: u32 = 1;
/// It goes to its first successor if its operand is true, and otherwise to its second.
pub const NACRE_END_BRANCH: u32 = 2;
/// It goes to the block of the case that has its operand's value, or else to `default_block`.
pub const NACRE_END_SWITCH: u32 = 3;
/// It returns, with its operand if it has one.
pub const NACRE_END_RETURN: u32 = 4;
/// Control never gets to its end, or an intrinsic has ended the invocation.
pub const NACRE_END_UNREACHABLE: u32 = 5;

/// One value of a switch's selector.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreCase {
    /// The value, zero-extended.
    pub value: u64,
    /// Where it leads.
    pub block: u32,
    /// 0.
    pub reserved: u32,
}

/// A block. Blocks are in program order, so an if, a switch or a loop is a range of them.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreBlock {
    /// The blocks that lead here, in the order of a phi's operands.
    pub predecessors: *const u32,
    /// The blocks that it leads to.
    pub successors: *const u32,
    /// The values that are live at its start. Its own phis, and constants, undefs and variables, are left out.
    pub live_in: *const u32,
    /// The values that are live at its end, with those that a successor's phis take from it.
    pub live_out: *const u32,
    /// The cases of a switch.
    pub cases: *const NacreCase,
    /// How many predecessors it has.
    pub predecessor_count: u32,
    /// How many successors it has.
    pub successor_count: u32,
    /// How many values are live at its start.
    pub live_in_count: u32,
    /// How many are at its end.
    pub live_out_count: u32,
    /// How many cases it has.
    pub case_count: u32,
    /// The index of its first instruction. Phis come first, and take their values all at once.
    pub first_instruction: u32,
    /// How many instructions it has.
    pub instruction_count: u32,
    /// NACRE_END_*.
    pub end: u32,
    /// The value that its end reads, or NACRE_NONE.
    pub operand: u32,
    /// Where a switch goes if no case fits. Otherwise NACRE_NONE.
    pub default_block: u32,
    /// The NACRE_CONSTRUCT_* that starts after it, or 0.
    pub construct: u32,
    /// The block after that construct, where its invocations reconverge. Otherwise NACRE_NONE.
    pub merge: u32,
    /// 1 if invocations may part at that construct, or if only some of them may take the block's jump.
    pub divergent: u32,
    /// Its immediate dominator, or NACRE_NONE.
    pub dominator: u32,
    /// How many loops it is in.
    pub loop_depth: u32,
    /// The most 32-bit words that are live at once in it.
    pub pressure: u32,
}

/// The code of a function. Set `size`; a call fills in the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreCode {
    /// sizeof(NacreCode).
    pub size: usize,
    /// Give this to nacre_storage_destroy when you are done.
    pub storage: *mut NacreStorage,
    /// The blocks. Control starts in the first.
    pub blocks: *const NacreBlock,
    /// How many there are.
    pub block_count: usize,
    /// The instructions: first those that are in no block, and then each block's in order.
    pub instructions: *const NacreInstruction,
    /// How many there are.
    pub instruction_count: usize,
    /// The strings that attributes give indices of, such as the formats of printf.
    pub strings: *const *const c_char,
    /// How many there are.
    pub string_count: usize,
    /// How many functions the shader has: 1, unless calls are left.
    pub function_count: u32,
    /// The float sizes, of 16, 32 and 64 ORed together, whose denormals must be flushed.
    pub denormals_flushed: u32,
    /// Those whose denormals must be kept.
    pub denormals_preserved: u32,
    /// Those that must round toward zero, and not to the nearest.
    pub rounds_toward_zero: u32,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreCode {}

struct Flattener<'a> {
    describer: Describer<'a>,
    divergence: &'a DivergenceMap,
    strings: &'a [*const c_char],
    /// Each value's index in the result.
    numbers: SideTable<Value, u32>,
}

impl Flattener<'_> {
    fn instruction(&self, value: Value, is_last_use: impl Fn(Value) -> bool) -> Outcome<NacreInstruction> {
        let body = self.describer.body;
        let block = body.block(value);
        // A phi reads each operand at the end of a predecessor.
        let mut predecessors = block
            .filter(|_| body.operation(value) == Operation::Phi)
            .into_iter()
            .flat_map(|block| body.predecessors(block));
        let adjust = |read: Value, operand: &mut NacreOperand| {
            operand.value = self.numbers[read];
            let edge = predecessors.next().copied();
            if edge.or(block).is_some_and(|place| self.divergence.is_divergent_at(read, place)) {
                operand.flags |= NACRE_OPERAND_DIVERGENT;
            }
            let has_life =
                body.block(read).is_some() || matches!(body.operation(read), Operation::Parameter(_));
            if edge.is_none() && has_life && is_last_use(read) {
                operand.flags |= NACRE_OPERAND_LAST_USE;
            }
        };
        Ok(NacreInstruction {
            block: block.map_or(NACRE_NONE, |block| block.index() as u32),
            use_count: body.use_count(value),
            divergent: self.divergence.is_divergent(value).into(),
            ..self.describer.value(value, adjust, |file| self.strings[file.index()])?
        })
    }

    /// Appends a block's instructions. `needed` is scratch: the last block in which a later use was seen.
    fn instructions(
        &self,
        block: Block,
        needed: &mut SideTable<Value, Option<Block>>,
        all: &mut Vec<NacreInstruction>,
    ) -> Outcome {
        let (body, start) = (self.describer.body, all.len());
        for &value in body.liveness().live_out(block).iter().chain(&body.block_operand(block)) {
            needed[value] = Some(block);
        }
        for value in std::iter::successors(body.last(block), |&value| body.previous(value)) {
            all.push(self.instruction(value, |read| needed[read] != Some(block))?);
            body.operands(value).iter().for_each(|operand| needed[operand.value] = Some(block));
        }
        all[start..].reverse();
        Ok(())
    }

    fn block(
        &self,
        block: Block,
        instructions: std::ops::Range<usize>,
        pressure: u32,
    ) -> Outcome<NacreBlock> {
        let Describer { body, storage, .. } = self.describer;
        let index = |block: Block| block.index() as u32;
        let values = |values: &[Value]| {
            storage.array(&values.iter().map(|&value| self.numbers[value]).collect::<Vec<_>>())
        };
        let (live_in, live_out) =
            (values(body.liveness().live_in(block)), values(body.liveness().live_out(block)));
        let predecessors =
            storage.array(&body.predecessors(block).iter().copied().map(index).collect::<Vec<_>>());
        let successors = storage.array(&body.successors(block).map(index).collect::<Vec<_>>());
        let construct =
            if let Terminator::Enter(construct) = body.terminator(block) { Some(construct) } else { None };
        let arms = construct
            .into_iter()
            .flat_map(|construct| body.cases(construct).iter().zip(body.arms(construct)));
        let cases = arms.clone().flat_map(|(case, &arm)| {
            case.values().iter().map(move |&value| NacreCase { value, block: index(arm), reserved: 0 })
        });
        let cases = storage.array(&cases.collect::<Vec<_>>());
        Ok(NacreBlock {
            predecessors: predecessors.0,
            successors: successors.0,
            live_in: live_in.0,
            live_out: live_out.0,
            cases: cases.0,
            predecessor_count: predecessors.1 as u32,
            successor_count: successors.1 as u32,
            live_in_count: live_in.1 as u32,
            live_out_count: live_out.1 as u32,
            case_count: cases.1 as u32,
            first_instruction: instructions.start as u32,
            instruction_count: instructions.len() as u32,
            end: end(body, block),
            operand: body.block_operand(block).map_or(NACRE_NONE, |value| self.numbers[value]),
            default_block: arms
                .clone()
                .find(|(case, _)| case.is_default())
                .map_or(NACRE_NONE, |(_, &arm)| index(arm)),
            construct: construct.map_or(Ok(0), |construct| CONSTRUCT.number(body.kind(construct).name()))?,
            merge: construct.map_or(NACRE_NONE, |construct| index(body.merge(construct))),
            divergent: match construct {
                Some(construct) => self.divergence.is_divergent_construct(construct).into(),
                None => self.divergence.is_divergent_jump(block).into(),
            },
            dominator: body.dominance().immediate_dominator(block).map_or(NACRE_NONE, index),
            loop_depth: body.loops().depth(block),
            pressure,
        })
    }
}

fn end(body: &Body, block: Block) -> u32 {
    match body.terminator(block) {
        Terminator::Enter(construct) if body.kind(construct) == ConstructKind::If => NACRE_END_BRANCH,
        Terminator::Enter(construct) if body.kind(construct) == ConstructKind::Switch => NACRE_END_SWITCH,
        Terminator::Return => NACRE_END_RETURN,
        Terminator::Unreachable => NACRE_END_UNREACHABLE,
        _ => NACRE_END_JUMP,
    }
}

fn flatten(shader: &Shader, operations: &Operations, function: u32) -> Outcome<NacreCode> {
    shader.require_specialized().map_err(NacreError::argument)?;
    let (storage, indices, globals) = (NacreStorage::default(), Indices::of(shader), shader.globals());
    let missing = || {
        NacreError::argument(format_args!(
            "there is no function {function}: the shader has {}",
            indices.order.len()
        ))
    };
    let data = &shader.functions()[*indices.order.get(function as usize).ok_or_else(missing)?];
    let body = data.body.as_ref().ok_or_else(missing)?;

    let is_listed = |&value: &Value| {
        body.block(value).is_none()
            && (body.use_count(value) > 0 || matches!(body.operation(value), Operation::Parameter(_)))
    };
    let floating: Vec<_> = body.values().filter(is_listed).collect();
    let mut numbers = body.value_table(NACRE_NONE);
    let placed = body.blocks().flat_map(|block| body.instructions(block));
    floating.iter().copied().chain(placed).zip(0..).for_each(|(value, number)| numbers[value] = number);

    let strings: Vec<_> = globals.texts().map(|(_, text)| storage.text(text)).collect();
    let (divergence, pressure) = (body.divergence(globals), body.pressure(globals));
    let describer = Describer { storage: &storage, operations, indices: &indices, globals, body };
    let flattener = Flattener { describer, divergence: &divergence, strings: &strings, numbers };
    let mut instructions =
        floating.iter().map(|&value| flattener.instruction(value, |_| false)).collect::<Outcome<Vec<_>>>()?;
    let (mut blocks, mut needed) = (Vec::new(), body.value_table(None));
    for block in body.blocks() {
        let start = instructions.len();
        flattener.instructions(block, &mut needed, &mut instructions)?;
        blocks.push(flattener.block(block, start..instructions.len(), pressure.peak_in(block))?);
    }

    let sizes = |holds: fn(FloatMode, u8) -> bool| {
        [16, 32, 64].into_iter().filter(|&bits| holds(data.float_mode, bits)).map(u32::from).sum()
    };
    let mut code = NacreCode {
        function_count: indices.order.len() as u32,
        denormals_flushed: sizes(|mode, bits| mode.denormals(bits) == Denormals::Flush),
        denormals_preserved: sizes(|mode, bits| mode.denormals(bits) == Denormals::Preserve),
        rounds_toward_zero: sizes(|mode, bits| mode.rounding(bits) == Rounding::TowardZero),
        ..NacreCode::zeroed()
    };
    (code.blocks, code.block_count) = storage.array(&blocks);
    (code.instructions, code.instruction_count) = storage.array(&instructions);
    (code.strings, code.string_count) = storage.array(&strings);
    code.storage = storage.into_handle();
    Ok(code)
}

/// Copies a function of a shader into flat arrays, with its divergence and liveness. Function 0 is the entry point.
/// No specialization constant may be open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_code(
    shader: *const NacreShader,
    function: u32,
    code: *mut NacreCode,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || {
            let handle = boundary::reference(shader, "shader")?;
            flatten(handle.get()?, &handle.compiler.operations, function)
        };
        guard(error, || boundary::fill(code, "code", make))
    }
}
