//! Rebuilds a body in which values change their types, phis and floating values included.

use nacre_ir::{
    Body, Build, Builder, Cursor, Flags, Globals, Instruction, Operation, PassError, Source, Value, ValueType,
};
use smallvec::SmallVec;

/// What becomes of each value. The handles that are passed in belong to the old body.
pub(crate) trait Retype {
    /// Called first of all.
    fn start(&mut self, _builder: &mut Builder<'_>) -> Result<(), PassError> {
        Ok(())
    }

    fn phi_type(&mut self, builder: &Builder<'_>, phi: Value) -> ValueType;

    /// Called with each new phi, which has no operands yet.
    fn phi_made(&mut self, _builder: &Builder<'_>, _old: Value, _new: Source) -> Result<(), PassError> {
        Ok(())
    }

    /// Called at the start of the body, for each floating value that is used.
    fn floating(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError>;

    /// `instruction` has its old type, and its new operands.
    fn instruction(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        instruction: Instruction<'_>,
    ) -> Result<Source, PassError>;

    /// What is returned, or given to a phi, for `old`, which has become `new`.
    fn handed_over(
        &mut self,
        _builder: &mut impl Build,
        _old: Value,
        new: Source,
    ) -> Result<Source, PassError> {
        Ok(new)
    }
}

pub(crate) fn retype(globals: &mut Globals, old: &Body, change: &mut impl Retype) -> Result<Body, PassError> {
    let mut builder = Builder::with_capacity(globals, old.value_bound(), old.blocks().len());
    change.start(&mut builder)?;
    let mut copies: Vec<Option<Source>> = vec![None; old.value_bound()];
    for value in old.values().filter(|&value| old.operation(value).floats() && old.use_count(value) > 0) {
        copies[value.index()] = Some(change.floating(&mut builder, value)?);
    }
    let translate = |copies: &[Option<Source>], operands: &[Source]| -> SmallVec<[Source; 8]> {
        let copy = |operand: &Source| copies[operand.value.index()].expect("a definition before its use");
        operands.iter().map(|operand| copy(operand).swizzled(operand.swizzle)).collect()
    };
    let (mut constructs, mut phis) = (Vec::new(), Vec::new());
    for block in old.blocks() {
        builder.copy_role(old, block);
        for value in old.instructions(block) {
            let instruction = old.instruction(value);
            builder.set_flags(instruction.flags & Flags::NON_UNIFORM);
            builder.set_location(old.location(value));
            copies[value.index()] = Some(if instruction.operation == Operation::Phi {
                let phi = Instruction::new(Operation::Phi, change.phi_type(&builder, value), &[]);
                let phi = builder.emit(phi.with_flags(instruction.flags));
                change.phi_made(&builder, value, phi)?;
                phis.push((value, phi.value));
                phi
            } else {
                let operands = translate(&copies, instruction.operands);
                change.instruction(&mut builder, value, instruction.with_operands(&operands))?
            });
        }
        let mut operand = old.block_operand(block).map(|value| translate(&copies, &[value.into()])[0]);
        if let (nacre_ir::Terminator::Return, Some(value), Some(new)) =
            (old.terminator(block), old.block_operand(block), operand)
        {
            operand = Some(change.handed_over(&mut builder, value, new)?);
        }
        builder.copy_terminator(old, block, operand, &mut constructs);
    }
    let mut body = builder.finish();
    for (value, phi) in phis {
        let block = body.block(phi).expect("a phi is in a block");
        let mut sources = translate(&copies, old.operands(value));
        for (edge, source) in sources.iter_mut().enumerate() {
            let from = body.predecessors(block)[edge];
            *source = change.handed_over(
                &mut Cursor::at_end(globals, &mut body, from),
                old.operand(value, edge),
                *source,
            )?;
        }
        body.set_phi_sources(phi, &sources);
    }
    Ok(body)
}
