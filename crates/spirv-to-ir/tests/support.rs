//! Keeps the tables in docs/spirv.md true, by handing the frontend each instruction of the grammar.
//!
//! The operands are placeholders. So an instruction that the frontend knows is mostly refused as
//! invalid, and only one that it does not know is refused as unsupported, by name.

use std::fmt::Write;

use nacre_spirv::{Category, ExtendedSet, InstructionInfo, Op, OperandKind, OperandSpec, Quantifier};
use nacre_spirv_to_ir::{Error, ErrorKind, Options, lower};

const START: &str = "## Extended sets\n";

/// A valid use of each instruction that is to change nothing, outside or inside a function.
const IGNORED: [(Op, &str, &str); 13] = [
    (Op::Nop, "", "OpNop"),
    (Op::Source, "OpSource GLSL 450", ""),
    (Op::SourceContinued, "OpSourceContinued \"more\"", ""),
    (Op::SourceExtension, "OpSourceExtension \"name\"", ""),
    (Op::ModuleProcessed, "OpModuleProcessed \"tool\"", ""),
    (Op::Line, "", "OpLine %file 1 1"),
    (Op::NoLine, "", "OpNoLine"),
    (Op::LifetimeStart, "", "OpLifetimeStart %local 0"),
    (Op::LifetimeStop, "", "OpLifetimeStop %local 0"),
    (Op::AssumeTrueKHR, "", "OpAssumeTrueKHR %true"),
    (Op::UntypedPrefetchKHR, "", "OpUntypedPrefetchKHR %null %one"),
    (Op::LoopControlINTEL, "", "OpLoopControlINTEL 1"),
    (Op::ExtInstWithForwardRefsKHR, "", "%new = OpExtInstWithForwardRefsKHR %void %set 1 %one"),
];

/// The IR of a module with an import of `set`, and more instructions outside and inside its function.
fn ask(set: &str, outside: &str, inside: &str) -> Result<String, Error> {
    let text = format!(
        r#"OpCapability Shader %set = OpExtInstImport "{set}" OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" OpExecutionMode %main OriginUpperLeft %file = OpString "file"
        %void = OpTypeVoid %bool = OpTypeBool %true = OpConstantTrue %bool %u32 = OpTypeInt 32 0
        %one = OpConstant %u32 1 %to_local = OpTypePointer Function %u32 %signature = OpTypeFunction %void
        %null = OpConstantNull %to_local
        {outside}
        %main = OpFunction %void None %signature %start = OpLabel %local = OpVariable %to_local Function
        {inside}
        OpReturn OpFunctionEnd"#
    );
    let words = nacre_spirv::assemble(&text).unwrap_or_else(|error| panic!("{outside}{inside}: {error}"));
    let mut options = Options::default();
    options.allow_undeclared = true;
    Ok(lower(&words, &options)?.to_string())
}

fn ask_core(outside: &str, inside: &str) -> Result<String, Error> {
    ask("NonSemantic.Unknown", outside, inside)
}

fn placeholders(operands: &[OperandSpec]) -> String {
    let required = operands.iter().filter(|operand| operand.quantifier() == Quantifier::One);
    let placeholder = |operand: &OperandSpec| match operand.kind() {
        OperandKind::IdResult => "",
        OperandKind::IdResultType => " %u32",
        OperandKind::LiteralString => " \"text\"",
        OperandKind::LiteralSpecConstantOpInteger => " Not %one",
        kind if kind.category() == Category::Id => " %one",
        _ => " !0",
    };
    required.map(placeholder).collect()
}

fn names(answer: &Result<String, Error>, name: &str) -> bool {
    let is_named = |error: &Error| error.cause().split([' ', ',']).any(|word| word == name);
    answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsupported && is_named(error))
}

fn status(info: &InstructionInfo) -> &'static str {
    let (name, unchanged) = (info.name(), ask_core("", ""));
    if let Some((_, outside, inside)) = IGNORED.iter().find(|ignored| ignored.0 == info.op()) {
        assert_eq!(ask_core(outside, inside), unchanged, "{name}");
        return "ignored";
    }
    let line =
        format!("{}{name}{}", if info.has_result() { "%new = " } else { "" }, placeholders(info.operands()));
    let refusal = if name.starts_with("OpType") && info.has_result() {
        ask_core(
            &format!(
                "{line} %to_new = OpTypePointer UniformConstant %new %v = OpVariable %to_new UniformConstant"
            ),
            "",
        )
    } else if name.starts_with("OpConstant") || name.starts_with("OpSpecConstant") {
        ask_core(&line, if info.has_result() { "%sum = OpIAdd %u32 %new %new" } else { "" })
    } else if info.has_result() && !info.has_result_type() {
        ask_core(&line, "")
    } else {
        let as_terminator = ask_core("", &format!("{line} %next = OpLabel"));
        let inside = if names(&as_terminator, name) { as_terminator } else { ask_core("", &line) };
        assert!(info.has_result() || inside != unchanged, "{name} is dropped silently");
        // What is refused inside a function may be known outside, unless it is just out of place there.
        let cause =
            |answer: &Result<String, Error>| answer.as_ref().err().map(|error| error.cause().to_owned());
        let (outside, out_of_place) = (ask_core(&line, ""), ask_core("%new = OpIAdd %u32 %one %one", ""));
        if names(&inside, name) && cause(&outside) != cause(&out_of_place) { outside } else { inside }
    };
    if !names(&refusal, name) {
        return "lowered";
    }
    let cause = refusal.unwrap_err().cause().to_owned();
    let capabilities = info.capabilities();
    let names_capability = capabilities.iter().any(|capability| cause.contains(&capability.to_string()));
    assert!(capabilities.is_empty() || names_capability, "{cause}");
    "unsupported"
}

fn set_row(set: ExtendedSet) -> String {
    let name = set.import_name();
    let import = if name.ends_with('.') { format!("{name}1") } else { name.to_owned() };
    let unchanged = ask_core("", "");
    let (mut lowered, mut ignored, mut unsupported) = (0, 0, Vec::new());
    for instruction in set.instructions() {
        let operands = placeholders(instruction.parameters());
        let line = format!("%new = OpExtInst %u32 %set !{}{operands}", instruction.value());
        let answer = ask(&import, "", &line);
        if names(&answer, instruction.name()) {
            unsupported.push(instruction.name());
        } else if answer == unchanged && ask(&import, "", &format!("{line} OpStore %local %new")).is_err() {
            ignored += 1;
        } else {
            lowered += 1;
        }
    }
    let unsupported = match unsupported[..] {
        [only] => format!("1: `{only}`"),
        _ => unsupported.len().to_string(),
    };
    format!("| `{name}` | {lowered} | {ignored} | {unsupported} |\n")
}

#[test]
fn the_reference_page_says_what_the_frontend_does() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/spirv.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut expected = page.split_once(START).unwrap().0.to_owned() + START;
    expected += "\n| Set | Lowered | Ignored | Unsupported |\n|---|---|---|---|\n";
    expected.extend(ExtendedSet::ALL.iter().copied().map(set_row));

    let statuses: Vec<_> = Op::all().iter().map(status).collect();
    let [lowered, ignored, unsupported] = ["lowered", "ignored", "unsupported"]
        .map(|wanted| statuses.iter().filter(|&&status| status == wanted).count());
    writeln!(
        expected,
        "\n## Opcodes\n\n{lowered} are lowered, {ignored} ignored and {unsupported} unsupported."
    )
    .unwrap();
    expected += "\n| Opcode | Number | Status | Needs one of |\n|---|---|---|---|\n";
    for (info, status) in Op::all().iter().zip(statuses) {
        let capabilities: Vec<_> = info.capabilities().iter().map(ToString::to_string).collect();
        writeln!(
            expected,
            "| `{}` | {} | {status} | {} |",
            info.name(),
            info.op().0,
            capabilities.join(", ")
        )
        .unwrap();
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(path, &expected).unwrap();
    } else {
        assert!(page == expected, "docs/spirv.md is out of date: run this test with INSTA_UPDATE=always");
    }
}
