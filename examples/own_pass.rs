//! Adds a pass to the pipeline and checks it in the interpreter: `cargo run --example own_pass`.

use nacre::interp::Interpreter;
use nacre::ir::{AluOp, Build, Edit, Module, Operation, Pass, PassContext, PassError, Target, rewrite};
use nacre::{Error, Pipeline};

/// For a machine that multiplies only halves of words.
struct SplitMultiply;

impl Pass for SplitMultiply {
    fn name(&self) -> &'static str {
        "split-multiply"
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        Ok(rewrite(
            module,
            |_, instruction| {
                instruction.operation == Operation::Alu(AluOp::Imul)
                    && instruction.ty == nacre::ir::ValueType::WORD
            },
            |builder, instruction| {
                let (left, right) = (instruction.operands[0], instruction.operands[1]);
                let (sixteen, mask) = (builder.integer(32, 16), builder.integer(32, 0xffff));
                let (low, high) = (builder.iand(right, mask), builder.ushr(right, sixteen));
                let (low, high) = (builder.imul(left, low), builder.imul(left, high));
                let high = builder.ishl(high, sixteen);
                Edit::Replace(builder.iadd(low, high))
            },
        ))
    }
}

fn cubes(module: &Module) -> Result<Vec<u8>, Error> {
    let mut interpreter = Interpreter::new(module, 0)?;
    interpreter.set_buffer(0, 0, [2u32, 3, 70_000, u32::MAX].map(u32::to_le_bytes).concat());
    interpreter.dispatch([1, 1, 1])?;
    Ok(interpreter.buffer(0, 0).unwrap_or_default().to_vec())
}

fn main() -> Result<(), Error> {
    let mut module = nacre::load(include_bytes!("shaders/power.spvasm"))?;
    let expected = cubes(&module)?;
    Pipeline::for_target(Target::scalar()).push(SplitMultiply).set_validation(true).run(&mut module)?;
    assert_eq!(cubes(&module)?, expected);
    print!("{module}");
    Ok(())
}
