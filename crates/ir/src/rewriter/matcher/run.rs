//! Runs a set of rules over a whole module, as a driver's pass does.

use super::RuleSet;
use crate::{
    Body, Build, Cursor, Flags, FloatMode, Globals, Instruction, Module, Operation, PassContext, Rewriter,
    Source, Target, Value,
};

struct InPlace<'a> {
    cursor: Cursor<'a>,
    context: &'a mut PassContext,
    mode: FloatMode,
    /// By value, the uses that it will take over from the instructions that it replaces.
    inherited: &'a [u32],
}

impl Build for InPlace<'_> {
    fn body(&self) -> &Body {
        self.cursor.body()
    }

    fn body_mut(&mut self) -> &mut Body {
        self.cursor.body_mut()
    }

    fn globals(&self) -> &Globals {
        self.cursor.globals()
    }

    fn globals_mut(&mut self) -> &mut Globals {
        self.cursor.globals_mut()
    }

    fn flags(&self) -> Flags {
        self.cursor.flags()
    }

    fn set_flags(&mut self, flags: Flags) {
        self.cursor.set_flags(flags);
    }

    fn emit(&mut self, instruction: Instruction<'_>) -> Source {
        self.cursor.emit(instruction)
    }
}

impl Rewriter for InPlace<'_> {
    fn target(&self) -> &Target {
        &self.context.target
    }

    fn float_mode(&self) -> FloatMode {
        self.mode
    }

    fn fire(&mut self, name: &'static str) -> bool {
        self.context.fire(name)
    }

    fn is_used_once(&self, operand: Source) -> bool {
        self.body().use_count(operand.value) + self.inherited.get(operand.value.index()).unwrap_or(&0) == 1
    }
}

fn is_arithmetic(globals: &Globals, operation: Operation) -> bool {
    match operation {
        Operation::Extension(extension) => globals.registry()[extension].is_alu(),
        operation => matches!(operation, Operation::Alu(_)),
    }
}

impl RuleSet {
    /// Tries the rules once on each ALU instruction of `module`, in order, and removes the
    /// arithmetic that is then unused. What a rule builds is not matched again, but later patterns
    /// see it. Returns whether any rule applied.
    pub fn run(&self, module: &mut Module, context: &mut PassContext) -> bool {
        let (globals, functions) = module.parts_mut();
        let mut changed = false;
        for (_, function) in functions.iter_mut() {
            if let Some(body) = &mut function.body {
                changed |= self.run_on(globals, body, function.float_mode, context);
            }
        }
        changed
    }

    fn run_on(
        &self,
        globals: &mut Globals,
        body: &mut Body,
        mode: FloatMode,
        context: &mut PassContext,
    ) -> bool {
        let arithmetic = |globals: &Globals, body: &Body| -> Vec<Value> {
            let all = body.blocks().flat_map(|block| body.instructions(block));
            all.filter(|&value| is_arithmetic(globals, body.operation(value))).collect()
        };
        let mut replacements: Vec<Option<Value>> = vec![None; body.value_bound()];
        let (mut inherited, mut operands) = (Vec::new(), Vec::new());
        for value in arithmetic(globals, body) {
            operands.clear();
            operands.extend_from_slice(body.operands(value));
            for (index, operand) in operands.iter_mut().enumerate() {
                if let Some(new) = replacements[operand.value.index()] {
                    operand.value = new;
                    inherited[new.index()] -= 1;
                    body.set_operand(value, index, *operand);
                }
            }
            let instruction = Instruction::new(body.operation(value), body.ty(value), &operands);
            let instruction = instruction.with_flags(body.flags(value));
            let cursor = Cursor::before(globals, body, value);
            let mut rewriter = InPlace { cursor, context, mode, inherited: &inherited };
            let Some(source) = self.apply(&mut rewriter, &instruction) else { continue };
            let new = rewriter.value(source);
            if instruction.flags.contains(Flags::NON_UNIFORM) && body.block(new).is_some() {
                body.set_flags(new, body.flags(new) | Flags::NON_UNIFORM);
            }
            // It is removed once it has no users; until then it must not count as one.
            body.set_operands(value, &[]);
            inherited.resize(body.value_bound(), 0);
            inherited[new.index()] += body.use_count(value);
            replacements[value.index()] = Some(new);
        }
        if inherited.is_empty() {
            return false;
        }
        body.replace_uses(|value| replacements.get(value.index()).copied().flatten());
        for value in arithmetic(globals, body).into_iter().rev() {
            if body.use_count(value) == 0 {
                body.remove(value);
            }
        }
        true
    }
}
