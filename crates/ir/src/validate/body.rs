//! A function's body: operands, dominance, phis, the ends of blocks and use counts.
//!
//! The shape of the tree needs no check, since only a [`Builder`](crate::Builder) can make one.

use hashbrown::HashSet;

use super::{Check, Fault, ValidationError, globals, intrinsic, is_index, operation, same, texture};
use crate::text::Listing;
use crate::{
    Block, Body, Construct, ConstructKind, Function, FunctionData, Instruction, Module, Operation, SideTable,
    Source, Swizzle, Terminator, Type, TypeKind, Value, ValueType,
};

#[derive(Clone, Copy, Default)]
struct Tally {
    uses: u32,
    /// Whether the value has been checked, which is in program order.
    seen: bool,
}

/// Checks bodies one after another, in the same memory.
pub(super) struct Checker<'a> {
    module: &'a Module,
    tallies: SideTable<Value, Tally>,
    calls: Vec<(Function, Function)>,
    alike: HashSet<(Type, Type)>,
    case_values: Vec<u64>,
}

/// A fault, with the block and the instruction that it is in.
type Located = (Fault, Option<Block>, Option<Value>);

impl<'a> Checker<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        Self {
            module,
            tallies: SideTable::new(),
            calls: Vec::new(),
            alike: HashSet::new(),
            case_values: Vec::new(),
        }
    }

    /// The caller and callee of every call.
    pub(super) fn into_calls(self) -> Vec<(Function, Function)> {
        self.calls
    }

    pub(super) fn function(
        &mut self,
        function: Function,
        data: &FunctionData,
    ) -> Result<(), ValidationError> {
        let Some(body) = &data.body else { return Ok(()) };
        self.body(function, data, body).map_err(|(fault, block, instruction)| {
            let mut error = ValidationError::in_function(fault, function, data);
            (error.0.block, error.0.instruction) = (block, instruction);
            error.0.text = instruction.map(|value| Listing::new(self.module).instruction(function, value));
            error
        })
    }

    fn body(&mut self, function: Function, data: &FunctionData, body: &Body) -> Result<(), Located> {
        self.tallies.clear();
        self.tallies.resize(body.value_bound(), Tally::default());
        // A floating instruction that nothing uses means nothing, and may be stale.
        for value in body.values() {
            if body.operation(value).floats() && body.use_count(value) > 0 {
                self.floating(data, body, value).map_err(|fault| (fault, None, Some(value)))?;
            }
        }
        for block in body.blocks() {
            let mut phis_allowed = block != Block::ENTRY;
            for value in body.instructions(block) {
                let instruction = body.instruction(value);
                phis_allowed &= instruction.operation == Operation::Phi;
                self.instruction(body, block, value, &instruction, phis_allowed)
                    .map_err(|fault| (fault, Some(block), Some(value)))?;
                if let Some(callee) = instruction.operation.callee() {
                    self.calls.push((function, callee));
                }
                self.tallies[value].seen = true;
            }
            self.block_end(data, body, block).map_err(|fault| (fault, Some(block), None))?;
        }
        for value in body.values() {
            let (counted, actual) = (body.use_count(value), self.tallies[value].uses);
            if counted != actual {
                let fault =
                    super::fault(format_args!("its use count is {counted}, but it has {actual} uses"));
                return Err((fault, body.block(value), Some(value)));
            }
        }
        Ok(())
    }

    fn floating(&self, function: &FunctionData, body: &Body, value: Value) -> Check {
        let (globals, ty) = (self.module.globals(), body.ty(value));
        require!(ty != ValueType::Void, "a value cannot be void");
        globals::value_type(globals.types(), ty)?;
        match (body.operation(value), ty) {
            (Operation::Parameter(index), _) => {
                let parameter =
                    function.parameters.get(index as usize).ok_or("there is no such parameter")?;
                same("the parameter", ty, parameter.ty)
            }
            (Operation::Variable(variable), _) => {
                let variable = globals.variable(variable).ok_or("the variable has been removed")?;
                same("the pointer to the variable", ty, variable.pointer_type())
            }
            (Operation::Symbolic(constant), _) => {
                let bits = globals::symbolic_bits(globals, constant).ok_or("the constant is not symbolic")?;
                same("the symbolic constant", ty, ValueType::number(bits, 1))
            }
            (Operation::Constant, ValueType::Opaque(handle)) => match globals.types()[handle] {
                TypeKind::Event | TypeKind::CooperativeMatrix { .. } | TypeKind::SymbolicMatrix { .. } => {
                    Ok(())
                }
                _ => Err("a handle of this type has no null".into()),
            },
            _ => Ok(()),
        }
    }

    /// Counts a use of `value`, at the point of `block` that the walk has reached, or at its end.
    #[inline]
    fn use_value(
        &mut self,
        body: &Body,
        value: Value,
        block: Block,
        at_end: bool,
    ) -> Result<(), &'static str> {
        if !body.has(value) {
            return Err("has been removed");
        }
        let tally = &mut self.tallies[value];
        tally.uses += 1;
        let Some(home) = body.block(value) else { return Ok(()) };
        if body.ty(value) == ValueType::Void {
            return Err("is an instruction with no result");
        }
        let dominates =
            if home == block { tally.seen || at_end } else { body.dominance().dominates(home, block) };
        if dominates { Ok(()) } else { Err("is not defined on every path to here") }
    }

    #[inline]
    fn instruction(
        &mut self,
        body: &Body,
        block: Block,
        value: Value,
        instruction: &Instruction<'_>,
        phis_allowed: bool,
    ) -> Check {
        let globals = self.module.globals();
        globals::value_type(globals.types(), instruction.ty)?;
        let extension = match instruction.operation {
            Operation::Phi => return self.phi(body, block, instruction, phis_allowed),
            Operation::Extension(extension) => Some(
                globals.registry().get(extension).ok_or("the operation is not in the module's registry")?,
            ),
            _ => None,
        };
        let swizzles =
            matches!(instruction.operation, Operation::Alu(_)) || extension.is_some_and(|info| info.is_alu());
        for (index, &operand) in instruction.operands.iter().enumerate() {
            self.use_value(body, operand.value, block, false)
                .and_then(|()| check_form(body, operand, swizzles))
                .map_err(|problem| super::fault(format_args!("operand {index} {problem}")))?;
        }
        if let Some(info) = extension {
            return intrinsic::check_description(globals, body, info, instruction);
        }
        match instruction.operation {
            Operation::Intrinsic(which) => {
                require!(!which.takes_function(), "it needs a function");
                if intrinsic::ends_block(which) {
                    require!(
                        body.next(value).is_none() && body.terminator(block) == Terminator::Unreachable,
                        "its block must end right after it, as unreachable"
                    );
                }
                return intrinsic::check(globals, body, which, instruction, &mut self.alike);
            }
            Operation::Callback(which, callee) => {
                require!(which.takes_function(), "it takes no function");
                intrinsic::check(globals, body, which, instruction, &mut self.alike)?;
                return operation::callback(self.module, body, which, callee, instruction);
            }
            Operation::Texture(shape) => return texture::check(globals, body, shape, instruction),
            Operation::Alu(op) => operation::alu(body, op, instruction)?,
            Operation::Deref(step) => operation::deref(globals.types(), body, step, instruction)?,
            Operation::Call(callee) => operation::call(self.module.functions(), body, callee, instruction)?,
            _ => return Err("a constant, undef, parameter or variable belongs in no block".into()),
        }
        require!(instruction.attributes.is_empty(), "it takes no attributes");
        Ok(())
    }

    fn phi(&mut self, body: &Body, block: Block, phi: &Instruction<'_>, allowed: bool) -> Check {
        let predecessors = body.predecessors(block);
        require!(allowed, "phis come first in their block, and the entry block has none");
        require!(
            phi.ty != ValueType::Void && phi.attributes.is_empty(),
            "a phi has a result and no attributes"
        );
        require!(
            phi.operands.len() == predecessors.len(),
            "it has {} operands, but its block has {} predecessors",
            phi.operands.len(),
            predecessors.len()
        );
        for (index, (&operand, &predecessor)) in phi.operands.iter().zip(predecessors).enumerate() {
            self.use_value(body, operand.value, predecessor, true)
                .and_then(|()| check_form(body, operand, false))
                .map_err(|problem| super::fault(format_args!("operand {index} {problem}")))?;
            same("an operand", body.ty(operand.value), phi.ty)?;
        }
        Ok(())
    }

    fn block_end(&mut self, function: &FunctionData, body: &Body, block: Block) -> Check {
        let (terminator, operand) = (body.terminator(block), body.block_operand(block));
        require!(body.is_reachable(block) || body.first(block).is_none(), "an unreachable block is empty");
        if let Some(value) = operand {
            self.use_value(body, value, block, true)
                .map_err(|problem| super::fault(format_args!("the operand at its end {problem}")))?;
        }
        let ty = operand.map_or(ValueType::Void, |value| body.ty(value));
        match terminator {
            Terminator::Return => same("the returned value", ty, function.result),
            Terminator::Enter(construct) if body.kind(construct) == ConstructKind::If => {
                // Booleans have 32 bits once they are lowered.
                if ty == ValueType::WORD { Ok(()) } else { same("the condition", ty, ValueType::BOOL) }
            }
            Terminator::Enter(construct) if body.kind(construct) == ConstructKind::Switch => {
                self.switch(body, construct, ty)
            }
            _ => same("the operand at its end", ty, ValueType::Void),
        }
    }

    fn switch(&mut self, body: &Body, construct: Construct, selector: ValueType) -> Check {
        require!(is_index(selector), "the selector is {}, but must be an integer", super::Shown(selector));
        let cases = body.cases(construct);
        let defaults = cases.iter().filter(|case| case.is_default()).count();
        require!(defaults == 1, "the switch has {defaults} defaults");
        self.case_values.clear();
        self.case_values.extend(cases.iter().flat_map(|case| case.values()));
        self.case_values.sort_unstable();
        for pair in self.case_values.windows(2) {
            require!(pair[0] != pair[1], "case {} is listed twice", pair[0]);
        }
        let largest = self.case_values.last().copied().unwrap_or(0);
        require!(largest >> (selector.bits() - 1) <= 1, "case {largest} does not fit the selector");
        Ok(())
    }
}

/// ALU operands list their lanes; all others are whole.
#[inline]
fn check_form(body: &Body, Source { value, swizzle }: Source, swizzles: bool) -> Result<(), &'static str> {
    if !swizzles {
        return if swizzle == Swizzle::WHOLE { Ok(()) } else { Err("has a swizzle") };
    }
    let (lanes, count) = (body.ty(value).lanes(), swizzle.count());
    if lanes == 0 {
        Err("is not a number")
    } else if !ValueType::is_lane_count(count) {
        Err("must list 1 to 5, 8 or 16 lanes")
    } else if swizzle.iter().any(|lane| lane >= lanes) {
        Err("reads a lane that its value does not have")
    } else {
        Ok(())
    }
}
