//! Each rule of the validator, broken once. The parser validates what it reads.

use nacre_ir::{
    AddressSpace, AluOp, Block, Body, Build, Builder, ConstantData, Extent, FunctionData, Image, Instruction,
    Intrinsic, Module, Operation, Scalar, Source, Swizzle, Type, TypeKind, Types, Value, ValueType,
    VariableData,
};

const GLOBALS: &str = "nacre 1
struct $Data [Block] {
  count: u32 offset 0
  items: array<u32, stride 4> offset 4
}
var @data: storage $Data [Binding 0]
var @word: private u32
var @pair: private array<u32, 2>
var @triple: private array<u32, 3>
var @in: input f32 [Location 0]
var @plain: resource image<f32, 2D> [Binding 1]
var @combined: resource sampled<image<f32, 2D>> [Binding 2]
";

#[track_caller]
fn refuses(text: &str, message: &str) {
    let error = format!("{GLOBALS}{text}").parse::<Module>().expect_err(text);
    assert!(error.message().contains(message), "`{text}` gave: {error}");
}

/// Each line of `code` is a statement, in a function with a word, a boolean and a vector.
fn function(code: &str) -> String {
    format!("fn @f(%x: 32, %c: 1, %v: 32x2) {{\n{}\n}}\n", code.replace("; ", "\n"))
}

#[test]
fn what_the_other_tests_start_from_is_valid() {
    format!("{GLOBALS}{}", function("%a = iadd %x, 1; store @word, %a")).parse::<Module>().unwrap();
}

#[test]
fn instructions() {
    for (code, message) in [
        ("%a: 32 = iadd %x, 1:16", "operand 1 is a 16-bit scalar, but must be a 32-bit scalar"),
        ("%a: 16 = iadd %x, %x", "the result is a 16-bit scalar"),
        ("%a: 1 = fadd %c, %c", "fadd does not work on 1 bits"),
        ("%a: 32 = fdot3 %v, %v", "must be a 32-bit vector of 3"),
        ("%a: ptr<private, u32> = element @word, %x", "no elements"),
        ("%a: ptr<private, u32> = element @pair, %v", "must be one integer"),
        ("%a: ptr<function, u32> = element @pair, %x", "must be a private pointer"),
        ("%a: ptr<physical, u32> = cast %x", "an address is a 32-bit scalar"),
        ("%a: 64 = load @word", "the result is a 64-bit scalar"),
        ("%a: 32 = load @pair", "not one value"),
        ("%a = load @word [alignment=3]", "no power of two"),
        ("store @word, %v", "the value is a 32-bit vector of 2"),
        ("store @in, %x", "the input space cannot be written"),
        ("copy @pair, @triple", "differ in shape"),
        ("copy @data, @data", "fixed size"),
        ("%a: 32 = atomic @word, %x [operation=ineg]", "does not combine"),
        ("%a: 32 = array_length @data [member=0]", "not a run-time array"),
        ("%a: 32 = select %c, %x, %x", "bcsel"),
        ("%a: 1 = pointer_equal @word, @data", "different spaces"),
        ("%a: 32 = reduce %x [scope=Subgroup, operation=iadd, cluster=3]", "no power of two"),
        ("%a: 1 = vote_all %v [scope=Subgroup]", "`value` cannot be"),
        ("%a: 1 = query_proceed @word", "`query` cannot be"),
        ("kill; store @word, %x", "must end right after it"),
        ("%i = load @plain; %a: 32x4 = texture sample image: %i, coordinate: %v", "exactly one sampler"),
        (
            "%i = load @combined; %a: 32x4 = texture sample image: %i, coordinate: %x",
            "`coordinate` cannot be",
        ),
        ("%i = load @plain; %a: 32x4 = texture fetch image: %i", "needs `coordinate`"),
        ("%i = load @plain; %a: 32 = texture levels image: %i, lod: %x", "takes no `lod`"),
        ("%i = load @plain; %a: 32x8 = texture fetch image: %i, coordinate: %v", "the result cannot be"),
    ] {
        refuses(&function(code), message);
    }
}

#[test]
fn built_ins_must_exist() {
    refuses("var @unknown: input u32 [BuiltIn 111]", "no built-in 111");
    refuses("struct $Unknown {\n  u32 [BuiltIn 111]\n}", "no built-in 111");
}

#[test]
fn control_flow() {
    for (code, message) in [
        ("if %c { %a = ineg %x }; store @word, %a", "not defined on every path"),
        ("if %c { %a = ineg %x } else { %b = inot %a }", "not defined on every path"),
        ("if %c { %a = ineg %x }; %p = phi then: %x, else: %a", "operand 1 is not defined on every path"),
        ("if %c { }; %p: 32 = phi then: %x, else: %v", "an operand is a 32-bit vector of 2"),
        ("if %v { }", "the condition is a 32-bit vector of 2"),
        ("switch %v { default { } }", "the selector"),
        ("switch %x { case 1 { } case 2, 1 { } }", "case 1 is listed twice"),
        ("return %x", "must be void"),
    ] {
        refuses(&function(code), message);
    }
}

#[test]
fn functions_and_entry_points() {
    for (text, message) in [
        ("fn @f() -> 32 { }", "the returned value is void"),
        ("fn @f() { call @f }", "calls itself"),
        ("fn @f() { call @g }\nfn @g() { call @h }\nfn @h() { call @g }", "calls itself"),
        ("fn @f(%x: 16) { }\nfn @g(%x: 32) { call @f, %x }", "argument 0 is a 32-bit scalar"),
        ("entry compute @f\nfn @f(%x: 32) { }", "only a kernel has parameters"),
        ("entry compute @f\nfn @f() { }\nfn @g() { call @f }", "also called"),
        ("entry compute @f\nentry compute @f\nfn @f() { }", "same name"),
        ("entry compute @f\nimport fn @f()", "has no body"),
        ("var @v: private array<u32>", "fixed size"),
        ("var @v: private array<u32, 2> = u32(1, 2, 3)", "does not fit"),
        ("var @v: generic u32", "no variable lives"),
    ] {
        refuses(text, message);
    }
}

#[test]
fn a_callback_fits_its_function() {
    let matrix = "cooperative_matrix<f16, Subgroup, 8, 8, MatrixAKHR>";
    let text = |function: &str, code: &str| {
        format!("fn @g{function}\nfn @f(%m: {matrix}) {{ %r: {matrix} = {code} }}")
    };
    let (combine, map) =
        ("(%a: 16, %b: 16) -> 16 { return %a }", "(%r: 32, %c: 32, %e: 16) -> 16 { return %e }");
    for (function, code) in [(combine, "matrix_reduce @g, %m [over=Row]"), (map, "matrix_map @g, %m")] {
        format!("{GLOBALS}{}", text(function, code)).parse::<Module>().unwrap();
    }
    for (function, code, message) in [
        (map, "matrix_reduce @g, %m [over=Row]", "parameters do not fit"),
        (combine, "matrix_map @g, %m", "parameters do not fit"),
        (map, "matrix_map @g, %m, %m", "parameters do not fit"),
        ("(%r: 32, %c: 32, %e: 16) -> 32 { return %r }", "matrix_map @g, %m", "the function's result"),
        (map, "matrix_map %m", "a function"),
    ] {
        refuses(&text(function, code), message);
    }
}

/// The error for a function whose body `damage` has changed, given a vector and a sum of its lanes.
fn damaged(damage: impl FnOnce(&mut Body, Value, Value)) -> String {
    let mut module = Module::default();
    let mut builder = Builder::new(module.globals_mut());
    let constant = builder.constant(32, &[1, 2]);
    let vector = builder.ineg(constant).value;
    let sum = builder.iadd(vector.lane(0), vector.lane(1)).value;
    let mut body = builder.finish();
    damage(&mut body, vector, sum);
    let mut data = FunctionData::default();
    (data.name, data.body) = (Some("sum".into()), Some(body));
    let function = module.functions_mut().add(data);
    let error = module.validate().unwrap_err();
    assert_eq!(error.function(), Some(function));
    error.to_string()
}

#[test]
fn an_error_shows_its_instruction() {
    assert_eq!(
        damaged(|body, vector, sum| body.set_operand(sum, 1, vector.lane(2))),
        "invalid IR in function \"sum\", block 0: operand 1 reads a lane that its value does not have\n    \
         %1: 32 = iadd %0.x, %0.z"
    );
}

#[test]
fn mistakes_of_a_pass() {
    let insert = |operation, attributes: &'static [u32]| {
        damaged(|body, _, sum| {
            let operands = [Source { value: sum, swizzle: Swizzle::identity(1) }];
            let instruction = Instruction::new(operation, ValueType::WORD, &operands);
            body.insert(Block::ENTRY, None, instruction.with_attributes(attributes));
        })
    };
    for (error, message) in [
        (damaged(|body, vector, _| body.remove(vector)), "operand 0 has been removed"),
        (damaged(|body, vector, _| body.move_to(vector, Block::ENTRY, None)), "not defined on every path"),
        (damaged(|body, _, sum| body.set_operand(sum, 0, sum.lane(0))), "not defined on every path"),
        (damaged(|body, vector, sum| body.set_operand(sum, 0, vector)), "must list"),
        (
            damaged(|body, vector, sum| body.set_operands(sum, &[vector.lane(0)])),
            "has 1 operands, but takes 2",
        ),
        (damaged(|body, _, _| _ = body.add_phi(Block::ENTRY, None, ValueType::WORD)), "entry block has none"),
        (
            damaged(|body, _, sum| {
                let parameter = body.add_floating(Operation::Parameter(0), ValueType::WORD);
                body.set_operand(sum, 0, parameter.lane(0));
            }),
            "no such parameter",
        ),
        (insert(Operation::Intrinsic(Intrinsic::DDX), &[]), "has a swizzle"),
        (insert(Operation::Alu(AluOp::Fddx), &[]), "a derivative is an intrinsic"),
        (insert(Operation::Alu(AluOp::Ineg), &[7]), "no attributes"),
        (
            insert(Operation::Extension(nacre_ir::Extension::from_index(3)), &[]),
            "not in the module's registry",
        ),
    ] {
        assert!(error.contains(message), "{error}");
    }
}

fn nested(types: &mut Types, depth: u32, length: u32) -> Type {
    let word = types.vector(Scalar::U32, 1);
    (0..depth).fold(word, |element, _| {
        types.add(TypeKind::Array { element, length: Some(length), stride: Extent::Natural })
    })
}

#[test]
fn an_image_has_only_what_the_grammar_knows() {
    use nacre_ir::spirv::{AccessQualifier, Dim, ImageFormat};
    type Damage = fn(&mut Image);
    let faults: [(Damage, &str); 3] = [
        (|image| image.dimension = Dim(116), "no dimension 116"),
        (|image| image.format = ImageFormat(116), "no image format 116"),
        (|image| image.access = Some(AccessQualifier(116)), "access qualifier is unknown"),
    ];
    for (damage, message) in faults {
        let (mut module, mut image) = (Module::default(), Image::new(Some(Scalar::F32), Dim(1)));
        damage(&mut image);
        module.globals_mut().types_mut().add(TypeKind::Image(image));
        assert!(module.validate().unwrap_err().message().contains(message));
    }
}

#[test]
fn types_nest_only_so_deep() {
    let mut module = Module::default();
    nested(module.globals_mut().types_mut(), Types::MAX_DEPTH, 1);
    module.validate().unwrap();
    nested(module.globals_mut().types_mut(), Types::MAX_DEPTH + 1, 1);
    assert!(module.validate().unwrap_err().message().contains("nests more than 256 deep"));
}

#[test]
fn an_initializer_that_shares_its_parts_is_not_expanded() {
    for (lane, fits) in [(7, true), (1 << 32, false)] {
        let mut module = Module::default();
        let globals = module.globals_mut();
        let mut variable = VariableData::new(AddressSpace::Private, nested(globals.types_mut(), 60, 2));
        let leaf = globals.add_constant(ConstantData::Lanes([lane].into()));
        let double = |part, _| globals.add_constant(ConstantData::Composite([part, part].into()));
        variable.initializer = Some((0..60).fold(leaf, double));
        globals.add_variable(variable);
        assert_eq!(module.validate().is_ok(), fits);
    }
}
