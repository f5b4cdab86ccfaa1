//! The printer and the parser.

#[path = "text/common.rs"]
mod common;

use common::{SAMPLE, nested, on_small_stack, parse, registry};
use nacre_ir::text::{self, Listing, Sink, Token};
use nacre_ir::{
    AddressSpace, AluOp, Build, Builder, ConstantData, ConstructKind, FunctionData, Instruction, Intrinsic,
    Module, Operation, Scalar, Source, Swizzle, Type, TypeKind, ValueType, VariableData,
};

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => "text", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
}

fn reads_back(module: &Module) -> String {
    let printed = module.to_string();
    assert_eq!(parse(&printed).to_string(), printed);
    printed
}

#[test]
fn the_sample_of_version_1_prints_as_it_is_stored() {
    let printed = parse(SAMPLE).to_string();
    printed.lines().zip(SAMPLE.lines()).for_each(|(printed, stored)| assert_eq!(printed, stored));
    assert_eq!(printed.lines().count(), SAMPLE.lines().count());
}

#[test]
fn a_drivers_operations_are_found_by_name() {
    assert_eq!(text::parse_with(SAMPLE, registry(true)).unwrap().to_string(), parse(SAMPLE).to_string());
    assert!(text::parse(SAMPLE).unwrap_err().message().contains("no operation `acme.blend`"));
}

#[test]
fn handwritten_text_comes_out_canonical() {
    let source = "\u{feff}// A comment.\r\nnacre 1\r\n
        struct $Unused { f32 }; constant #unused = zero
        fn @f(%wide: 64, %v: f32x3, %s: 32) -> 32x3 {
          var @late: function u32; var @early: function f16
          store @early, 1        // A half.
          store @late, 0x10
          %n = iadd 1, %wide
          %scaled = fmul %v, %s
          %c = flt %scaled.x, 3
          if %c { %a = fneg %scaled }
          else { }
          %r = phi else: 0.5, then: %a.zyx
          return %r
        }";
    assert!(text::is_text(source));
    snapshot("handwritten", &reads_back(&source.parse().unwrap()));
}

#[test]
fn only_ir_text_is_taken_for_it() {
    for other in ["", "; SPIR-V\nOpCapability Shader", "// nacre 1\n0x07230203", "nacreous"] {
        assert!(!text::is_text(other), "{other}");
    }
}

#[test]
fn errors_say_where_and_why() {
    let in_body = [
        "%a = fadd %x, %nothing",
        "%a = fadd %x, %x.y",
        "%a = fadd %x, 1.0:16",
        "%a = iadd %x, 4294967296",
        "%a = frobnicate %x",
        "%a = fneg %x [fast]",
        "%x = fneg %x",
        "%a = cast %x",
        "%a = phi %x",
        "%a = atomic @v, 1",
        "%a = store @v, 1",
        "%a = member @v, 0",
        "%a = element @v, 0",
        "return %x",
        "return; store @v, 1",
        "break",
        "^a: scope { continue ^a }",
        "^a: scope { }; break ^a",
        "loop { fallthrough }",
        "switch %x { case 1 { } case 1 { } }",
        "switch %x { store @v, 1 }",
        "if %c { %a = fneg %x }; store @v, %a",
        "if %c { }; %a = phi then: 1",
        "if %c { }; %a = phi then: 1, other: 2",
        "if %c { }; %a = phi then: 1, then: 2",
        "if %c { } else { } else { }",
        "if %c {",
        "store @v, 1 at \"unclosed",
        "call @f, %x, %c",
    ]
    .map(|line| format!("nacre 1\nvar @v: private u32\nfn @f(%x: 32, %c: 1) {{\n{line}\n}}"));
    let at_top = [
        "var @v: private u32; var @v: private u32",
        "var @v: private array<u32, 0>",
        "var @v: private u32 = f32(1.0, 2.0)",
        "var @v: input $Missing",
        "var @v: input u32 [Location]",
        "var @v: input u32 [BuiltIn Nowhere]",
        "var @v: input u32; spirv 1.4",
        "var @\"\u{e9}\": input u32 \u{e9}",
        "fn @f(%x: 32x7) { }",
        "fn @f()",
        "entry vertex @f; fn @f() -> 32 { return 0 }",
    ]
    .map(|line| format!("nacre 1\n{line}"));
    let mut report = String::new();
    for source in in_body.iter().chain(&at_top).map(String::as_str).chain(["fn @f() { }", "nacre 2"]) {
        let error = text::parse(source).expect_err(source);
        let line = source.lines().nth(error.line() - 1).unwrap();
        let marks = "^".repeat(source[error.span()].chars().count());
        report += &format!("{line}\n{}{marks} {error}\n\n", " ".repeat(error.column() - 1));
    }
    snapshot("errors", &report);
}

#[test]
fn no_name_changes_the_structure() {
    let long = "n".repeat(70);
    let names =
        ["", "0", "x", "x", "x.1", "a\"\n}\nfn @b() {", "\\", "// \u{0}\u{2028}", "undef", &long, &long];
    let mut module = Module::default();
    let ty = module.globals_mut().types_mut().vector(Scalar::U32, 1);
    for name in names.map(Some).into_iter().chain([None]) {
        let mut variable = VariableData::new(AddressSpace::Private, ty);
        variable.name = name.map(Into::into);
        module.globals_mut().add_variable(variable);
    }
    let names_in = |module: &Module| -> Vec<_> {
        module.globals().variables().map(|(_, variable)| variable.name.clone()).collect()
    };
    assert_eq!(names_in(&parse(&reads_back(&module))), names_in(&module));
}

#[test]
fn no_two_operations_share_a_name() {
    let keywords =
        "phi member element offset cast call texture break continue fallthrough return unreachable var";
    let mut names: Vec<&str> = keywords.split(' ').collect();
    names.extend(ConstructKind::ALL.iter().map(|kind| kind.name()));
    names.extend(AluOp::ALL.iter().map(|op| op.name()));
    names.extend(Intrinsic::all().map(|intrinsic| intrinsic.info().name()));
    names.sort_unstable();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[test]
fn deep_nesting_takes_no_stack_and_linear_text() {
    on_small_stack(|| {
        let [short, long] = [1000, 2000].map(|depth| reads_back(&parse(&nested(depth))).len());
        assert!(long < short * 21 / 10, "{short} and {long} bytes");
        for opening in ["array<", "ptr<private, ", "array<u32, stride descriptor_size(", "u32 = ("] {
            let deep = format!("nacre 1\nvar @v: private {}{}", opening.repeat(5000), "(".repeat(5000));
            assert!(text::parse(&deep).is_err());
        }
        let deep = format!("nacre 1\nvar @v: private u32 = {}", "(".repeat(5000));
        assert!(text::parse(&deep).unwrap_err().message().contains("nests over"));
    });
}

#[test]
fn shared_constants_and_deep_types_are_declared_once() {
    let mut module = Module::default();
    let globals = module.globals_mut();
    let mut ty = globals.types_mut().vector(Scalar::F32, 1);
    let mut constant = globals.add_constant(ConstantData::Lanes([0x3f80_0000].into()));
    for _ in 0..60 {
        ty = globals.types_mut().add(TypeKind::Array {
            element: ty,
            length: Some(2),
            stride: Default::default(),
        });
        constant = globals.add_constant(ConstantData::Composite([constant, constant].into()));
    }
    let mut variable = VariableData::new(AddressSpace::Private, ty);
    variable.initializer = Some(constant);
    globals.add_variable(variable);
    assert!(reads_back(&module).len() < 3000);
}

#[test]
fn a_stride_is_declared_before_an_earlier_constant_that_holds_it() {
    reads_back(&parse(&format!(
        "nacre 1
         constant #size = descriptor_size(sampler)
         var @sizes: private array<u32, 30> = ({})
         var @heap: resource array<sampler, stride #size>",
        "#size, ".repeat(30)
    )));
}

#[test]
fn invalid_ir_is_printed_too() {
    let mut module = Module::default();
    let stray = Type::from_index(99);
    let variable = module.globals_mut().add_variable(VariableData::new(AddressSpace::Private, stray));
    let mut builder = Builder::new(module.globals_mut());
    let (pointer, one) = (builder.variable(variable), builder.integer(32, 1));
    let gone = builder.ineg(one);
    let beyond = Source { value: one, swizzle: Swizzle::splat(7, 2) };
    builder.emit(Instruction::new(Operation::Alu(AluOp::Fneg), ValueType::Opaque(stray), &[gone, beyond]));
    builder.intrinsic(Intrinsic::STORE, ValueType::Void, &[pointer.into(), one.into()], &[1 << 31, 0, 99, 5]);
    builder.emit(Instruction::new(Operation::Phi, ValueType::number(3, 0), &[one.into()]));
    let mut function = FunctionData::default();
    function.body.insert(builder.finish()).remove(gone.value);
    module.functions_mut().add(function);
    module.globals_mut().retain_variables(|_, _| false);
    snapshot("invalid", &module.to_string());
}

#[test]
fn a_listing_and_a_sink_agree_with_the_text() {
    #[derive(Default)]
    struct Pieces(String, Vec<Token>);

    impl Sink for Pieces {
        fn write(&mut self, token: Token, text: &str) -> std::fmt::Result {
            self.0 += text;
            self.1.extend(matches!(token, Token::Definition(_) | Token::Use(_)).then_some(token));
            Ok(())
        }
    }

    let module = parse("nacre 1\nfn @f(%x: 32) -> 32 { %y = fneg %x; return %y }");
    let mut pieces = Pieces::default();
    text::print(&module, &mut pieces).unwrap();
    assert_eq!(pieces.0, module.to_string());
    assert_eq!(pieces.1, [Token::Definition(0), Token::Definition(1), Token::Use(0), Token::Use(1)]);

    let module = parse(SAMPLE);
    let mut listing = Listing::new(&module);
    for (function, data) in module.functions().iter() {
        let Some(body) = &data.body else { continue };
        for value in body.blocks().flat_map(|block| body.instructions(block)) {
            let line = listing.instruction(function, value);
            assert!(SAMPLE.lines().any(|stored| stored.trim() == line), "{line}");
        }
    }
}

#[test]
fn damaged_text_is_an_error_or_reads_back() {
    let lines: Vec<&str> = SAMPLE.lines().collect();
    let mut accepted = 0;
    for skipped in 0..lines.len() {
        let (before, after) = (lines[..skipped].join("\n"), lines[skipped + 1..].join("\n"));
        let half = &lines[skipped][..lines[skipped].len() / 2];
        for source in
            [format!("{before}\n{after}"), format!("{before}\n{half}\n{after}"), format!("{before}\n{half}")]
        {
            if let Ok(module) = text::parse_with(&source, registry(false)) {
                reads_back(&module);
                accepted += 1;
            }
        }
    }
    assert!(accepted > 20 && accepted < lines.len());
}

#[test]
fn a_space_that_was_pasted_from_a_web_page_is_named() {
    let error = nacre_ir::text::parse("nacre 1\nfn\u{a0}@main() {}").unwrap_err();
    assert!(error.message().ends_with("found the unusual space `\\u{a0}`"), "{error}");
}
