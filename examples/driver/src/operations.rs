//! The driver's own operation, and the pass that makes it.

use std::sync::Arc;

use nacre::ir::matcher::RuleSet;
use nacre::ir::{Extension, IntrinsicInfo, Module, Pass, PassContext, PassError, Registry, Shape};

/// `a * b + c`.
pub(crate) const MAD: Extension = Extension::from_index(0);

pub(crate) fn registry() -> Arc<Registry> {
    const FACTORS: &[(&str, Shape)] = &[("a", Shape::INTEGER), ("b", Shape::INTEGER), ("c", Shape::INTEGER)];

    let mut registry = Registry::new();
    // With an evaluator, the optimizer folds it and the interpreter runs it.
    let mad = IntrinsicInfo::alu("toy.mad", FACTORS, Shape::INTEGER).with_evaluator(|input, result| {
        for (lane, result) in result.iter_mut().enumerate() {
            let [a, b, c] = [0, 1, 2].map(|operand| input.operands[operand][lane]);
            *result = a.wrapping_mul(b).wrapping_add(c);
        }
    });
    assert_eq!(registry.add(mad), MAD);
    Arc::new(registry)
}

static FUSE: RuleSet = include!(concat!(env!("OUT_DIR"), "/fuse.rs"));

/// Applies the rules of `fuse.rules`.
pub(crate) struct Fuse;

impl Pass for Fuse {
    fn name(&self) -> &'static str {
        "toy-fuse"
    }

    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(FUSE.run(module, context))
    }
}

#[cfg(test)]
mod tests {
    use nacre::ir::{Pass, PassContext, cache, text};
    use nacre::opt::Optimize;

    const SOURCE: &str = "nacre 1
        export fn @f(%x: 32) -> 32 {
          %constant: 32 = toy.mad 6, 7, 8
          %first: 32 = toy.mad %x, %x, 1
          %same: 32 = toy.mad %x, %x, 1
          %unused: 32 = toy.mad %x, %x, 2
          %result: 32 = toy.mad %first, %same, %constant
          return %result
        }";

    #[test]
    fn it_is_folded_merged_removed_and_stored_like_any_other() {
        let mut module = text::parse_with(SOURCE, super::registry()).unwrap();
        Optimize::default().run(&mut module, &mut PassContext::default()).unwrap();
        let printed = module.to_string();
        assert!(printed.contains("toy.mad %1, %1, 50"), "{printed}");
        assert_eq!(printed.matches("toy.").count(), 2, "{printed}");
        let reloaded = cache::read_with(&cache::write(&module), super::registry()).unwrap();
        assert_eq!(reloaded.to_string(), printed);
    }

    #[test]
    fn its_signature_is_checked() {
        let source = SOURCE.replace("%unused: 32", "%unused: 16");
        assert!(text::parse_with(&source, super::registry()).is_err());
    }
}
