//! The back end's output: read as snapshots, and run after the frontend has read it back.

mod faults;
mod operations;
mod programs;

use nacre_interp::Interpreter;
use nacre_ir::{Build, Builder, Module, Pass, PassContext, Target};
use nacre_ir_to_spirv::{Error, Options, write};
use nacre_spirv::{DisassembleOptions, disassemble_with};

use self::operations::Trial;

fn listing(module: &Module, options: &Options) -> String {
    module.validate().unwrap();
    let mut plain = DisassembleOptions::default();
    plain.no_header = true;
    disassemble_with(&write(module, options).unwrap(), &plain).unwrap()
}

fn input(name: &str) -> Module {
    let path = format!("{}/tests/backend/inputs/{name}.nacre", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap().parse().unwrap()
}

fn read_back(words: &[u32]) -> Module {
    nacre_spirv_to_ir::lower(words, &Default::default()).unwrap()
}

fn run(module: &Module, buffer: Vec<u8>) -> Vec<u8> {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_undefined_fill(0xcd);
    interpreter.set_buffer(0, 0, buffer);
    interpreter.dispatch([1; 3]).unwrap();
    interpreter.buffer(0, 0).unwrap().to_vec()
}

#[test]
fn snapshots() {
    insta::glob!("inputs/*.nacre", |path| {
        let module = std::fs::read_to_string(path).unwrap().parse().unwrap();
        insta::assert_snapshot!(listing(&module, &Options::default()));
    });
}

#[test]
fn a_guarded_division_stays_guarded() {
    let mut module: Module = "nacre 1
        var @in: input u32x2 [Location 0]
        var @out: output u32 [Location 0]
        entry vertex @main (@in, @out)
        fn @main() {
          %in = load @in
          %safe = ine %in.y, 0
          if %safe { %quotient = udiv %in.x, %in.y }
          %result = phi then: %quotient, else: 0
          store @out, %result
        }"
    .parse()
    .unwrap();
    nacre_opt::Optimize::default()
        .run(&mut module, &mut PassContext::new(Target::generic().for_spirv()))
        .unwrap();
    insta::assert_snapshot!(listing(&module, &Options::default()));
}

#[test]
fn a_maximum_keeps_the_order_of_its_operands() {
    let optimized = |target| {
        let source = "nacre 1\nexport fn @f(%x: 32) -> 32 {\n%most = fmax 2.0, %x\nreturn %most\n}";
        let mut module: Module = source.parse().unwrap();
        nacre_opt::Optimize::default().run(&mut module, &mut PassContext::new(target)).unwrap();
        module.to_string()
    };
    assert!(optimized(Target::generic()).contains("fmax %0, 2.0"));
    assert!(optimized(Target::generic().for_spirv()).contains("fmax 2.0, %0"));
}

#[test]
fn inverse_trigonometry_can_be_left_to_the_driver() {
    let module: Module = "nacre 1
        var @in: input f32x2 [Location 0]
        var @out: output f32x4 [Location 0]
        entry vertex @main (@in, @out)
        fn @main() {
          %in = load @in
          %a = cl_asin %in.x
          %b = cl_acos %in.x
          %c = cl_atan %in.x
          %d = cl_atan2 %in.y, %in.x
          %all = vec4 %a, %b, %c, %d
          store @out, %all
        }"
    .parse()
    .unwrap();
    let words = write(&module, &Options::default()).unwrap();
    let mut options = nacre_spirv_to_ir::Options::default();
    options.keep_inverse_trigonometry = true;
    let named = |module: Module| {
        module.to_string().split(' ').filter(|word| word.starts_with("cl_")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        named(nacre_spirv_to_ir::lower(&words, &options).unwrap()),
        "cl_asin cl_acos cl_atan cl_atan2"
    );
    assert_eq!(named(read_back(&words)), "");
}

#[test]
fn a_clock_needs_no_capability_that_the_source_lacked() {
    let written = |capability: &str| {
        let source = format!(
            "nacre 1
            capability Shader
            capability Int64
            {capability}
            entry compute @main [LocalSize 1 1 1]
            fn @main() {{ %now: 64 = clock [scope=Subgroup] }}"
        );
        listing(&source.parse().unwrap(), &Options::default())
    };
    assert!(written("").contains("TimeAMD"));
    assert!(written("capability ShaderClockKHR").contains("OpReadClockKHR"));
}

#[test]
fn every_operation_computes_what_the_evaluator_does() {
    let mut options = Options::default();
    options.wrap_shifts = true;
    let mut faults = Vec::new();
    // Conversions are half of the table and share their code, so a third of their trials will do.
    let trials =
        Trial::all().enumerate().filter(|(index, trial)| !trial.op.info().is_conversion() || index % 3 == 0);
    for (_, trial) in trials {
        let name = trial.name();
        let is_double_transcendental =
            trial.bits == 64 && ["fsin", "fcos", "fexp2", "flog2", "fpow"].contains(&trial.op.name());
        match write(&trial.module(), &options) {
            Ok(words) => faults.extend(trial.check(&run(&read_back(&words), trial.buffer())).err()),
            Err(Error::Unsupported(_)) if is_double_transcendental => {}
            Err(error) => faults.push(format!("{name}: {error}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn any_control_flow_takes_the_same_path() {
    for seed in 0..300 {
        let module = programs::program(seed);
        let again = read_back(&write(&module, &Options::default()).unwrap());
        for input in [seed, seed + 1000].map(programs::input) {
            assert_eq!(run(&again, input.clone()), run(&module, input), "{module}");
        }
    }
}

#[test]
fn the_interface_stays_unless_an_option_drops_it() {
    let mut options = Options::default();
    assert!(listing(&input("layouts"), &options).contains("%unused = OpVariable"));
    options.drop_unused_interface = true;
    assert!(!listing(&input("layouts"), &options).contains("%unused"));
    assert!(listing(&input("textures"), &options).contains("BuiltIn SampleId"));
    options.strip_names = true;
    assert!(!listing(&input("layouts"), &options).contains("Name"));
}

#[test]
fn a_capability_is_added_only_where_there_was_no_source() {
    let text = "var @out: output u32 [Location 0]
        entry vertex @main (@out)
        fn @main() {
          %narrow = load @out
          %wide = u2f64 %narrow
          %square = fmul %wide, %wide
          %high = unpack_64_2x32_split_y %square
          store @out, %high
        }";
    let module = |header: &str| format!("nacre 1\n{header}\n{text}").parse::<Module>().unwrap();
    assert!(listing(&module(""), &Options::default()).contains("OpCapability Float64"));
    assert_eq!(
        write(&module("capability Shader"), &Options::default()).unwrap_err().to_string(),
        "unsupported in SPIR-V output: a 64-bit operation that would add the capability Float64"
    );
}

/// Loops in loops, each of which may leave them all.
fn nest(depth: usize) -> Module {
    let mut module: Module = "nacre 1\nentry vertex @main\nfn @main() {}".parse().unwrap();
    let mut builder = Builder::new(module.globals_mut());
    let (condition, outermost) = (builder.undef(nacre_ir::ValueType::BOOL), builder.open_loop());
    for _ in 1..depth {
        let inner = builder.open_loop();
        for target in [outermost, inner] {
            builder.open_if(condition);
            builder.break_from(target);
            builder.close();
        }
    }
    (0..depth).for_each(|_| builder.close());
    let (body, main) = (builder.finish(), module.entry_points()[0].function);
    module.functions_mut()[main].body = Some(body);
    module
}

#[test]
fn deep_nests_take_little_stack_and_grow_linearly() {
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let size = |depth| write(&nest(depth), &Options::default()).map(|words| words.len());
    let [shallow, deep, too_deep] =
        small_stack.spawn(move || [100, 1000, 1100].map(size)).unwrap().join().unwrap();
    assert!(deep.unwrap() < 11 * shallow.unwrap());
    assert!(matches!(too_deep, Err(Error::Limit { what: "levels of nested control flow", limit: 1023, .. })));
}
