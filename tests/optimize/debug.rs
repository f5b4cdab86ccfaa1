//! Debug information, on what `glslang -gVS` makes of the shader that the input holds the text of.

use nacre::frontend::{self, Options};
use nacre::ir::debug::{Content, Operand};
use nacre::ir::{AluOp, Module, Operation, Target};
use nacre::{Pipeline, spirv};

use crate::{assemble, assert_is_stored_whole, listing, optimize, optimized};

const SHADER: &str = include_str!("inputs/debug.spvasm");

fn read(words: &[u32], keeps: bool) -> Module {
    let mut options = Options::default();
    options.keep_debug_information = keeps;
    frontend::lower(words, &options).unwrap()
}

/// What the variable `name` is said to hold, in program order: an operation, a constant, or `gone`.
fn history(module: &Module, name: &str) -> Vec<String> {
    let (globals, body) = (module.globals(), module.functions().bodies().next().unwrap());
    let notes = body.blocks().flat_map(|block| body.debug_values(block)).map(|(_, note)| note);
    let nodes = &globals.debug().unwrap().nodes;
    let own = notes.filter(|note| matches!(nodes[note.variable.index()].operands[0], Operand::Text(text) if globals[text] == *name));
    let mut all: Vec<String> = own
        .map(|note| match note.content {
            Content::Value(source) if let Operation::Alu(op) = body.operation(source.value) => op.to_string(),
            Content::Value(_) => "value".into(),
            Content::Constant(lanes) => f32::from_bits(lanes[0] as u32).to_string(),
            _ => "gone".into(),
        })
        .collect();
    all.dedup();
    all
}

#[test]
fn it_never_changes_the_code() {
    for target in [Target::generic(), Target::scalar(), Target::minimal()] {
        let code = |keeps| {
            let mut module = read(&assemble(SHADER), keeps);
            Pipeline::for_target(target.clone()).set_validation(true).run(&mut module).unwrap();
            assert_is_stored_whole(&module);
            let text = module.to_string();
            let lines = text
                .lines()
                .skip_while(|line| !line.starts_with("fn "))
                .skip(1)
                .filter(|line| line.contains('%') && !line.contains("note "));
            lines.map(|line| line.split(" at ").next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(code(true), code(false));
    }
    let code = |flags: &[&str]| {
        let text = crate::lower(&optimize(SHADER, flags)).to_string();
        text[text.find("\nfn ").unwrap()..].lines().count()
    };
    assert_eq!(code(&["-O"]), code(&["-O", "--strip-debug"]));
}

#[test]
fn a_value_that_is_gone_is_said_to_be() {
    let module = optimized(read(&assemble(SHADER), true), |_| {}).unwrap();
    // The arm that assigns it is flattened, and then its value is seen again.
    assert_eq!(history(&module, "weight"), ["1", "gone", "bcsel"]);
    assert_eq!(history(&module, "unused"), ["gone"]);
    // The loop that assigns it is dead.
    assert_eq!(history(&module, "idle"), ["4", "gone"]);
    // Only one of its lanes is still computed.
    assert_eq!(history(&module, "partly"), ["gone", "fmul"]);
    assert_eq!(history(&module, "wave"), ["fsin"]);
}

#[test]
fn each_copy_of_a_function_knows_its_call() {
    // Through SPIR-V as well, whose `DebugInlinedAt` is read back.
    for module in
        [optimized(read(&assemble(SHADER), true), |_| {}).unwrap(), read(&optimize(SHADER, &["-O"]), true)]
    {
        let body = module.functions().bodies().next().unwrap();
        let sines = body.values().filter(|&value| body.operation(value) == Operation::Alu(AluOp::Fsin));
        let stack = |value| {
            module
                .globals()
                .inlining_stack(body.location(value).unwrap())
                .map(|it| (it.function.unwrap(), it.line))
        };
        let stacks: Vec<Vec<_>> = sines.map(|value| stack(value).collect()).collect();
        assert_eq!(
            stacks,
            [vec![("inner", 5), ("outer", 10), ("main", 20)], vec![("inner", 5), ("main", 21)]]
        );
    }
}

#[test]
fn the_output_has_it_unless_it_is_stripped() {
    let words = [
        "float inner(float x)",
        "DebugTypeBasic",
        "DebugInlinedAt",
        "DebugValue",
        "DebugFunctionDefinition",
        "DebugLine",
    ];
    let has = |flags: &[&str]| {
        let text = listing(SHADER, flags);
        words.map(|word| text.contains(word))
    };
    assert_eq!((has(&["-O"]), has(&["-O", "--strip-debug"])), ([true; 6], [false; 6]));
    assert!(!listing(SHADER, &["-O", "--strip-nonsemantic"]).contains("NonSemantic"));
}

#[test]
fn a_long_source_is_continued() {
    let text = "\u{e9}".repeat(200_000);
    let module: Module = format!("nacre 1; source GLSL 450; debug source file \"a.frag\" text \"{text}\"; entry vertex @main; fn @main() {{ }}").parse().unwrap();
    let words = nacre::backend::write(&module, &Default::default()).unwrap();
    assert!(spirv::disassemble(&words).unwrap().contains("OpSourceContinued"));
    let again = read(&words, true);
    assert_eq!(again.globals()[again.globals().debug().unwrap().sources[0].text.unwrap()], *text);
}
