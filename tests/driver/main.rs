//! What a driver gets from the whole pipeline, in memory, descriptors and what its device knows.

mod descriptors;
mod device;
mod memory;

use nacre::Pipeline;
use nacre::ir::{Module, Target};

fn compiled(source: &str, target: Target) -> Module {
    let mut module = nacre::load(source).unwrap();
    Pipeline::for_target(target).set_validation(true).run(&mut module).unwrap();
    module
}

/// The text of the compiled functions.
fn code(source: &str, target: Target) -> String {
    let text = compiled(source, target).to_string();
    text[text.find("fn @").unwrap()..].into()
}

/// How often `word` stands in `code` as a whole word.
fn count(code: &str, word: &str) -> usize {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|&it| it == word).count()
}

/// A compute shader of 64 invocations with `declarations`, two buffers of words `@a` and `@b`, and the
/// invocation's index `%who`.
fn compute(declarations: &str, code: &str) -> String {
    format!(
        "nacre 1
        var @a: storage array<u32, stride 4> [Binding 0]
        var @b: storage array<u32, stride 4> [Binding 1]
        var @index: input u32 [BuiltIn LocalInvocationIndex]
        {declarations}
        entry compute @main (@index) [LocalSize 64 1 1]
        fn @main() {{ %who = load @index; {code} }}"
    )
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
