//! A pass that changes control flow, on the public API: `cargo run --example terminate_to_demote`.
//!
//! A machine that cannot end one fragment of a quad makes it a helper instead, whose writes have no
//! effect, and lets it leave the shader.
//!
//! ```text
//! if %clipped {              if %clipped {
//!   terminate         =>       demote
//!   unreachable                return
//! }                          }
//! ```

use nacre::ir::{
    Block, Body, Build, Edit, Instruction, Intrinsic, Module, Operation, Pass, PassContext, PassError,
    Rebuild, Rebuilder, Target, Value, ValueType,
};
use nacre::{Error, Pipeline};

struct TerminateToDemote;

/// `kill` may end the invocation or demote it, so it is treated like `terminate`.
fn terminates(body: &Body, value: Value) -> bool {
    matches!(body.operation(value), Operation::Intrinsic(Intrinsic::TERMINATE | Intrinsic::KILL))
}

impl Rebuild for TerminateToDemote {
    type Error = PassError;

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        _: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        if !terminates(new.old(), value) {
            return Ok(Edit::Keep);
        }
        new.intrinsic(Intrinsic::DEMOTE, ValueType::Void, &[], &[]);
        Ok(Edit::Remove)
    }

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Result<(), PassError> {
        // A block that the hook ends does not get its old terminator, here `unreachable`.
        if new.old().last(block).is_some_and(|last| terminates(new.old(), last)) {
            new.return_void();
        }
        Ok(())
    }
}

impl Pass for TerminateToDemote {
    fn name(&self) -> &'static str {
        "terminate-to-demote"
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        let entries: Vec<_> = module.entry_points().iter().map(|entry| entry.function).collect();
        let (globals, functions) = module.parts_mut();
        let mut changed = false;
        for (function, data) in functions.iter_mut() {
            let has_work = |body: &&mut Body| body.values().any(|value| terminates(body, value));
            let Some(body) = data.body.as_mut().filter(has_work) else { continue };
            if !entries.contains(&function) {
                // A return from there would lead back into the caller.
                return Err(PassError::Unsupported("a discard in a function that is not inlined".into()));
            }
            *body = Rebuilder::new(globals, body).run(self)?;
            changed = true;
        }
        Ok(changed)
    }
}

const SHADER: &str = r#"nacre 1
    var @alpha: input f32 [Location 0]
    var @color: output f32 [Location 0]
    entry fragment @main (@alpha, @color) [OriginUpperLeft]
    fn @clip(%alpha: 32) {
      %clipped = flt %alpha, 0.5
      if %clipped {
        terminate at "clip.frag":7:5
        unreachable
      }
    }
    fn @main() {
      %alpha = load @alpha
      call @clip, %alpha
      store @color, %alpha
    }"#;

fn compile() -> Result<Module, Error> {
    let mut module = nacre::load(SHADER)?;
    // The optimizer, which goes first, inlines the call.
    Pipeline::for_target(Target::scalar()).push(TerminateToDemote).set_validation(true).run(&mut module)?;
    Ok(module)
}

fn main() -> Result<(), Error> {
    print!("{}", compile()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use nacre::interp::{Interpreter, Port};

    use super::*;

    #[test]
    fn it_discards_the_same_fragments_without_terminating() {
        let mut module = compile().unwrap();
        let text = module.to_string();
        assert!(
            text.contains("demote at \"clip.frag\":7:5\n    return") && !text.contains("terminate"),
            "{text}"
        );
        for (alpha, is_discarded) in [(0.25f32, true), (0.75, false)] {
            let mut interpreter = Interpreter::new(&module, 0).unwrap();
            interpreter.set_input(Port::Location(0), &[alpha.to_bits()]);
            interpreter.dispatch([1, 1, 1]).unwrap();
            assert_eq!(interpreter.discarded(), is_discarded);
        }
        assert_eq!(TerminateToDemote.run(&mut module, &mut PassContext::default()), Ok(false));
    }

    #[test]
    fn it_refuses_a_discard_in_a_callee() {
        let mut module = nacre::load(SHADER).unwrap();
        assert!(TerminateToDemote.run(&mut module, &mut PassContext::default()).is_err());
    }
}
