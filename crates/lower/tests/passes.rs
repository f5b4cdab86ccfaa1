//! Each file of `passes/` beside a snapshot of what becomes of it.
//!
//! A file starts with `// passes:` and `// target:`. If it also has `// run`, it is interpreted
//! before and after each pass, on buffers, push constants and inputs of seeded words.

use fastrand::Rng;
use nacre_interp::{Ending, Host, Image, ImageShape, Interpreter, Port, Ports, Request, Resource, Sampler};
use nacre_ir::spirv::BuiltIn;
use nacre_ir::{
    AddressFormat, AddressSpace, Body, Module, Pass, PassContext, Robustness, Target, TextureChanges,
    TextureForms,
};

fn target(description: &str) -> Target {
    let mut words = description.split(' ');
    let mut target = Target::from_name(words.next().unwrap()).unwrap();
    for word in words {
        match word {
            "global" => target.set_address_format(AddressSpace::Storage, AddressFormat::Global),
            "bounded" => target.set_address_format(AddressSpace::Storage, AddressFormat::BoundedGlobal),
            "words" => {
                target.set_accesses(|access| (access.bits, access.lanes) == (32, 1) && access.alignment >= 4)
            }
            "pairs" => target.set_lanes(|_, bits| if bits == 16 { 2 } else { 1 }),
            "plain_textures" => target.texture_forms = TextureForms::NONE,
            "robust" => [AddressSpace::Storage, AddressSpace::Image]
                .into_iter()
                .for_each(|it| target.set_robustness(it, Robustness::Robust)),
            "faces" => target.texture_changes = TextureChanges::CUBE_COORDINATES,
            "tested_images" => target.texture_changes = TextureChanges::BOUNDS,
            "local_index" => target.set_system_values(|it| it == BuiltIn::LocalInvocationIndex),
            "small_subgroups" => target.most_subgroup_size = 32,
            _ => panic!("no option {word}"),
        }
    }
    target
}

/// Plays every shader that is called, by noting what it is handed.
#[derive(Default)]
struct Calls(Vec<Vec<Option<u8>>>);

impl Host for Calls {
    fn call_shader(&mut self, _: &Request<'_>, payload: &mut [Option<u8>]) -> Option<Ending> {
        self.0.push(payload.to_vec());
        Some(Ending::Returned)
    }
}

/// What a quad, or the workgroups that the module sizes, leave in the strict mode.
fn outcome(module: &Module) -> String {
    let mut random = Rng::with_seed(7);
    let mut words = |count| {
        (0..count).map(|_| random.u64(..4) as u32 | (random.u64(..2) as u32) << 9).collect::<Vec<_>>()
    };
    let bytes = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect();
    let mut interpreter = Interpreter::new(module, 0).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let buffers = [(0, 0), (1, 0), (1, 1), (2, 0)];
    for (binding, element) in buffers {
        interpreter.set_buffer_element(0, binding, element, bytes(words(64)));
    }
    interpreter.set_push_constants(bytes(words(8)));
    for index in 0..4 {
        let mut ports = Ports::default();
        (0..8).for_each(|location| ports.set(Port::Location(location), &words(4)));
        interpreter.set_invocation_inputs(index, ports.clone());
        interpreter.set_vertex_inputs(3 - index, ports);
        let (resource, shape) =
            (Resource::Bound { set: 0, binding: 0, element: index }, ImageShape::new([8, 8, 1]));
        let image = Image::new(shape.with_levels(2), |at| [at.position[0], at.position[1], at.level, index]);
        interpreter.set_image(resource, image.unwrap());
        interpreter.set_sampler(resource, Sampler::default());
    }
    interpreter.set_invocations(4);
    interpreter.set_strict(true);
    let mut calls = Calls::default();
    let groups = if module.entry_points()[0].workgroup_size().is_some() { 2 } else { 1 };
    interpreter.dispatch_with([groups, 1, 1], &mut calls).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let contents = buffers.map(|(binding, element)| interpreter.buffer_element(0, binding, element));
    format!("{contents:?} {:?} {:?}", interpreter.stage_outputs(), calls.0)
}

/// Checks that a pass which has just run says that it changes nothing, and rebuilds no body.
fn expect_nothing_left(pass: &mut dyn Pass, module: &mut Module, context: &mut PassContext) {
    // A rebuilt body would not have this constant, which nothing uses.
    let mark = |body: &mut Body| body.add_constant(64, &[0x6d61_726b]);
    let marks: Vec<_> = module.functions_mut().bodies_mut().map(mark).collect();
    let bounds = |module: &Module| module.functions().bodies().map(Body::value_bound).collect::<Vec<_>>();
    let (text, sizes) = (module.to_string(), bounds(module));
    assert_eq!(pass.run(module, context), Ok(false), "{} again on\n{text}", pass.name());
    assert_eq!(module.functions_mut().bodies_mut().map(mark).collect::<Vec<_>>(), marks);
    assert_eq!((module.to_string(), bounds(module)), (text, sizes));
}

#[test]
fn snapshots() {
    insta::glob!("passes/*.nacre", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let header = |key: &str| {
            text.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)).map(str::trim)
        };
        let mut module: Module = text.parse().unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut context = PassContext::new(target(header("target:").unwrap()));
        let expected = header("run").map(|_| outcome(&module));
        let mut refusal = None;
        for name in header("passes:").unwrap().split(' ') {
            let mut pass = nacre_lower::passes().into_iter().find(|pass| pass.name() == name).unwrap();
            let before = module.to_string();
            match pass.run(&mut module, &mut context) {
                Ok(changed) => {
                    assert_eq!(changed, module.to_string() != before, "{}: {name}", path.display());
                    expect_nothing_left(&mut *pass, &mut module, &mut context);
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
            module.validate().unwrap_or_else(|error| panic!("{}: {error}\n{module}", path.display()));
            assert!(
                expected.as_ref().is_none_or(|it| *it == outcome(&module)),
                "{} after {name}\n{module}",
                path.display()
            );
        }
        let result = refusal.map_or_else(|| module.to_string(), |error| error.to_string());
        insta::with_settings!({ snapshot_path => "passes", prepend_module_to_snapshot => false, snapshot_suffix => "", omit_expression => true }, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), result);
        });
    });
}

#[test]
fn every_list_of_passes_meets_their_requirements() {
    let mut interface_only = Target::generic();
    interface_only.explicit_interface = true;
    let mut addresses_only = Target::generic();
    addresses_only.set_address_format(AddressSpace::Workgroup, AddressFormat::Offset);
    let lists = [Target::minimal(), Target::gpu(), interface_only, addresses_only]
        .map(|target| nacre_lower::rounds(&target).concat());
    for list in lists.iter().map(Vec::as_slice).chain([nacre_lower::Lowering::ALL]) {
        assert!(!list.is_empty());
        for (position, pass) in list.iter().enumerate() {
            assert!(
                pass.requires().iter().all(|&name| list[..position].iter().any(|it| it.name() == name)),
                "{pass:?}"
            );
        }
    }
    assert!(
        nacre_lower::rounds(&Target::generic()).is_empty()
            && nacre_lower::rounds(&Target::scalar()).is_empty()
    );
}

#[test]
fn the_bytes_of_an_initializer() {
    let text = "nacre 1\nstruct $S {\n a: u8\n b: array<u16x2, 2>\n c: bool\n}\nvar @s: private $S = (u8(1), u16(2, 3, 4, 0x506), bool(true))";
    let module: Module = text.parse().unwrap();
    let (variable, _) = module.globals().variables().next().unwrap();
    let expected = vec![1, 0, 2, 0, 3, 0, 4, 0, 6, 5, 0, 0, 1, 0, 0, 0];
    assert_eq!(nacre_lower::initial_bytes(module.globals(), variable), Some(expected));
}

#[test]
fn a_bounded_access_outside_its_buffer_reads_zero_and_writes_nothing() {
    let text = "nacre 1
        var @words: storage array<u32, stride 4> [Binding 0]
        entry compute @main [LocalSize 1 1 1]
        fn @main() {
          %first = element @words, 0
          %i = load %first
          %place = element @words, %i
          %old = load %place
          store %place, 9
          store %first, %old
        }";
    let mut module: Module = text.parse().unwrap();
    let mut context = PassContext::new(target("minimal bounded"));
    for mut pass in nacre_lower::rounds(&context.target).concat() {
        pass.run(&mut module, &mut context).unwrap();
    }
    // The last word is cut short.
    for (index, expected) in [(1, [5, 9]), (2, [0, 5]), (3, [0, 5]), (u32::MAX, [0, 5])] {
        let bytes = |words: [u32; 2]| [&words.map(u32::to_le_bytes).concat()[..], &[1, 2, 3]].concat();
        let mut interpreter = Interpreter::new(&module, 0).unwrap();
        interpreter.set_buffer(0, 0, bytes([index, 5]));
        interpreter.dispatch([1, 1, 1]).unwrap();
        assert_eq!(interpreter.buffer(0, 0).unwrap(), bytes(expected), "at {index}");
    }
}
