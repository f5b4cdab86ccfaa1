use nacre::interp::Interpreter;
use nacre::ir::{AddressFormat, AddressSpace, Robustness, Target};

use crate::{bytes, code, compiled, compute, count};

fn robust(mut target: Target, robustness: Robustness) -> Target {
    target.set_robustness(AddressSpace::Storage, robustness);
    target.set_robustness(AddressSpace::Uniform, robustness);
    target
}

#[test]
fn a_robust_load_below_zero_does_not_take_its_neighbour_along() {
    let source = include_str!("faults/merged-load-wraps-below-zero.spvasm");
    assert_eq!(count(&code(source, Target::minimal()), "load_buffer"), 2, "unchecked loads merge");
    for preset in [Target::minimal(), Target::gpu()] {
        for robustness in [Robustness::Robust, Robustness::Robust2] {
            let target = robust(preset.clone(), robustness);
            let module = compiled(source, target.clone());
            let mut interpreter = Interpreter::new(&module, 0).unwrap();
            interpreter.set_target(&target);
            interpreter.set_strict(true);
            interpreter.set_buffer(0, 0, bytes(&[7, 8]));
            interpreter.set_buffer(0, 1, bytes(&[0, 1, 1]));
            interpreter.dispatch([1, 1, 1]).unwrap();
            assert_eq!(interpreter.buffer(0, 1).unwrap(), bytes(&[0, 0, 7]));
        }
    }
}

#[test]
fn robust_loads_merge_as_far_as_the_level_and_the_machine_allow() {
    let source = compute(
        "",
        "%k = iand %who, 30; %n = iadd %k, 1; %p = element @a, %k; %q = element @a, %n; %x = load %p; %y = load %q
        %sum = iadd %x, %y; %out = element @b, %who; store %out, %sum",
    );
    let loads = |robustness, change: fn(&mut Target)| {
        let mut target = robust(Target::minimal(), robustness);
        change(&mut target);
        count(&code(&source, target), "load_buffer")
    };
    assert_eq!(loads(Robustness::Robust, |_| {}), 1);
    assert_eq!(loads(Robustness::Robust2, |_| {}), 2);
    assert_eq!(loads(Robustness::Robust2, |target| target.checks_each_word = true), 1);
    assert_eq!(
        loads(Robustness::Robust2, |target| target.set_bounds_granularity(AddressSpace::Storage, 8)),
        1
    );
}

#[test]
fn a_bounded_access_is_one_instruction_or_one_test_after_merging() {
    let source = compute(
        "",
        "%p = element @a, 0; %q = element @a, 1; %x = load %p; %y = load %q; %sum = iadd %x, %y; %out = element @b, %who; store %out, %sum",
    );
    let mut target = robust(Target::minimal(), Robustness::Robust);
    target.set_address_format(AddressSpace::Storage, AddressFormat::BoundedGlobal);
    assert_eq!(count(&code(&source, target.clone()), "if"), 2);
    target.bounded_accesses = true;
    let whole = code(&source, target);
    assert_eq!(["if", "load_bounded", "store_bounded"].map(|word| count(&whole, word)), [0, 1, 1], "{whole}");
}

#[test]
fn neighbours_share_a_physical_address_that_takes_no_product() {
    let source = include_str!("faults/address-stride-multiplied-not-shifted.spvasm");
    let minimal = code(source, Target::minimal());
    assert_eq!(["umul_high", "imul", "ishr"].map(|word| count(&minimal, word)), [0, 0, 1], "{minimal}");
    let gpu = code(source, Target::gpu());
    assert_eq!([count(&gpu, "pack_64_2x32_split"), count(&gpu, "displacement")], [2, 2], "{gpu}");
}

#[test]
fn a_constant_leaves_an_offset_only_if_the_sum_cannot_wrap() {
    let displacements = |index: &str| {
        let code_text = format!("{index}; %n = iadd %k, 100; %p = element @a, %n; store %p, 1");
        count(&code(&compute("", &code_text), robust(Target::gpu(), Robustness::Robust2)), "displacement")
    };
    assert_eq!(displacements("%k = imov %who"), 1);
    // It may be -100.
    assert_eq!(displacements("%first = element @a, 0; %k = load %first"), 0);
}

#[test]
fn only_what_nothing_can_write_is_read_only() {
    let is_marked = |declarations: &str, store: &str, change: fn(&mut Target)| {
        let text = format!("%p = element @source, %who; %x = load %p; {store}");
        let mut target = Target::minimal();
        change(&mut target);
        let declarations =
            format!("var @source: storage array<u32, stride 4> [{declarations}]; var @shared: workgroup u32");
        code(&compute(&declarations, &text), target).contains("read_only")
    };
    let (to_buffer, separate) =
        ("%out = element @b, %who; store %out, %x", |it: &mut Target| it.separate_buffers = true);
    assert!(is_marked("Binding 2", "store @shared, %x [access=volatile]", |_| {}));
    assert!(!is_marked("Binding 2, NonWritable", to_buffer, |_| {}), "it may be bound to the same memory");
    assert!(is_marked("Binding 2, Restrict", to_buffer, |_| {}));
    assert!(is_marked("Binding 2", to_buffer, separate));
    assert!(!is_marked("Binding 2, Aliased", to_buffer, separate));
    assert!(!is_marked("Binding 1, Restrict", to_buffer, separate), "it is the same binding");
}

#[test]
fn loads_leave_their_loop_within_the_register_budget() {
    let source = include_str!("faults/uniform-loads-stay-in-loop.spvasm");
    let fixed_loads_in_loop = |register_budget| {
        let mut target = Target::minimal();
        target.register_budget = register_budget;
        let text = code(source, target);
        let inside = &text[text.find("loop").unwrap()..];
        count(inside, "uniform") + count(inside, "load_offset")
    };
    assert_eq!([fixed_loads_in_loop(32), fixed_loads_in_loop(1)], [0, 3]);
}

#[test]
fn a_buffer_is_no_more_aligned_than_the_target_says() {
    let source = compute("var @v: storage u32x4 [Binding 2]", "store @v, (1, 2, 3, 4)");
    let stores = |alignment| {
        let mut target = Target::minimal();
        target.set_accesses(|access| access.bytes() <= access.alignment);
        target.set_buffer_alignment(AddressSpace::Storage, alignment);
        count(&code(&source, target), "store_buffer")
    };
    assert_eq!([16, 8, 4].map(stores), [1, 2, 4]);
}

#[test]
fn shared_memory_has_the_layout_of_the_target() {
    let source = compute(
        "var @points: workgroup array<f32x3, 64>",
        "%p = element @points, %who; store %p, (1.0, 2.0, 3.0) [access=volatile]",
    );
    let size = |target| {
        let module = compiled(&source, target);
        module.shader_info(&module.entry_points()[0]).shared_size
    };
    let mut padded = Target::minimal();
    padded.set_variable_layouts(|_, bits, lanes| {
        (u32::from(bits / 8 * lanes), u32::from(bits / 8 * lanes).next_power_of_two())
    });
    assert_eq!([size(Target::minimal()), size(padded)], [64 * 12, 64 * 16]);
}

#[test]
fn visible_halves_merge_into_words_and_volatile_ones_do_not() {
    let loads = |access: &str| {
        let load = |at| format!("%p{at} = element @halves, {at}; %h{at} = load %p{at} [access={access}]; ");
        let text = (0..4).map(load).collect::<String>() + "%all = vec4 %h0, %h1, %h2, %h3; store @out, %all";
        let source =
            compute("var @halves: workgroup array<f16, 8>; var @out: storage f16x4 [Binding 2]", &text);
        count(&code(&source, Target::minimal()), "load_offset")
    };
    assert_eq!([loads("non_private|make_visible, scope=Workgroup"), loads("volatile")], [1, 4]);
}
