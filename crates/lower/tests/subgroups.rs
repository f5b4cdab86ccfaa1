//! Each subgroup operation, interpreted before and after, with some invocations inactive.

use nacre_interp::Interpreter;
use nacre_ir::{Intrinsic, Module, Operation, Pass, PassContext, Target};
use nacre_lower::Lowering;

/// Each gives a 32-bit `%r`, a boolean `%b`, a 64-bit `%q` or a vector `%v`. `%x` differs between
/// invocations and `%c` is a boolean that does.
const SPARSE: &[&str] = &[
    "%b: 1 = elect [S]",
    "%b: 1 = vote_any %c [S]",
    "%b: 1 = vote_all %c [S]",
    "%b: 1 = vote_equal %x [S]",
    "%b: 1 = vote_equal %pair [S]",
    "%b: 1 = vote_float_equal 1.5:32 [S]",
    "%b: 1 = broadcast_first %c [S]",
    "%q: 64 = broadcast_first %long [S]",
    "%b: 1 = inverse_ballot %mask [S]",
    "%b: 1 = ballot_bit %mask, 3 [S]",
    "%r: 32 = ballot_count %mask [S, group=Reduce]",
    "%r: 32 = ballot_count %mask [S, group=InclusiveScan]",
    "%r: 32 = ballot_count %mask [S, group=ExclusiveScan]",
    "%r: 32 = ballot_find_lsb %mask [S]",
    "%r: 32 = ballot_find_msb %mask [S]",
    "%r: 32 = reduce %x [S, operation=iadd]",
    "%r: 32 = reduce %x [S, operation=umin, cluster=4]",
    "%q: 64 = reduce %long [S, operation=imax]",
    "%b: 1 = reduce %c [S, operation=ixor]",
    "%v: 32x2 = inclusive_scan %pair [S, operation=imul]",
    "%r: 32 = exclusive_scan %x [S, operation=imin]",
    "%r: 32 = exclusive_scan %x [S, operation=iand]",
    "%r: 32 = exclusive_scan %real [S, operation=fmax]",
    "%b: 1 = quad_any %c",
    "%b: 1 = quad_all %c",
    "%r: 32 = quad_swizzle %x, (1, 3, 0, 0)",
    "%r: 32 = masked_swizzle %x, (6, 0, 1)",
    "%r: 32 = write_invocation %x, 9, 2",
    "%r: 32 = count_below 0x123456789abcdef:64",
];

/// These read particular invocations, so all are active.
const FULL: &[&str] = &[
    "%r: 32 = broadcast %x, 5 [S]",
    "%v: 32x2 = shuffle %pair, 2 [S]",
    "%q: 64 = shuffle_xor %long, 3 [S]",
    "%r: 32 = shuffle_up %x, 2 [S]",
    "%r: 32 = shuffle_down %x, 1 [S]",
    "%r: 32 = rotate %x, 3 [S]",
    "%r: 32 = rotate %x, 3 [S, cluster=4]",
    "%r: 32 = quad_broadcast %x, 2 [S]",
    "%r: 32 = quad_swap %x, 0 [S]",
    "%r: 32 = quad_swap %x, 2 [S]",
];

fn module_of(line: &str, threshold: u32) -> Module {
    let finish = match &line[..2] {
        "%b" => "%r = b2i32 %b",
        "%q" => "%h = unpack_64_2x32 %q\n %r = isub %h.x, %h.y",
        "%v" => "%r = isub %v.x, %v.y",
        _ => "",
    };
    let line = line.replace("[S", "[scope=Subgroup");
    let text = format!(
        "nacre 1
        var @out: storage array<u32, 128, stride 4> [Binding 0]
        entry compute @main [LocalSize 128 1 1]
        fn @main() {{
          %i: 32 = load_system_value [built_in=LocalInvocationIndex]
          %square = imul %i, %i
          %x = imul %square, 0x9e3779b9
          %c = ult %x, 0xe0000000
          %long = pack_64_2x32_split %i, %x
          %pair = vec2 %i, %x
          %real = u2f32 %x
          %other = imul %x, 77
          %runs = uge %other, {threshold}
          %mask: 32x4 = imov (0x12345678, 0x9abcdef0, 0x0fedcba9, 0x87654321)
          if %runs {{
            {line}
            {finish}
            %place = element @out, %i
            store %place, %r
          }}
        }}"
    );
    text.parse().unwrap_or_else(|error| panic!("{line}: {error}"))
}

fn outcome(module: &Module, size: u32) -> Vec<Option<u8>> {
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    interpreter.set_subgroup_size(size);
    interpreter.set_buffer(0, 0, vec![0; 512]);
    interpreter.dispatch([1, 1, 1]).unwrap();
    let bytes = interpreter.buffer(0, 0).unwrap().iter().zip(interpreter.undefined_bytes(0, 0).unwrap());
    bytes.map(|(&byte, &undefined)| (!undefined).then_some(byte)).collect()
}

#[test]
fn from_ballot_and_shuffle_alone() {
    let lines = SPARSE.iter().map(|line| (line, 0x6000_0000)).chain(FULL.iter().map(|line| (line, 0)));
    for (line, threshold) in lines {
        let original = module_of(line, threshold);
        for (size, most) in [(8, 32), (64, 64), (128, 128)] {
            let mut target = Target::minimal();
            target.most_subgroup_size = most;
            target.set_subgroup_operations(|it| matches!(it, Intrinsic::BALLOT | Intrinsic::SHUFFLE));
            let mut module = original.clone();
            assert_eq!(
                Lowering::Subgroups.run(&mut module, &mut PassContext::new(target)),
                Ok(true),
                "{line}"
            );
            let body = module.functions().bodies().next().unwrap();
            for value in body.values() {
                if let Operation::Intrinsic(it) = body.operation(value) {
                    assert!(matches!(
                        it,
                        Intrinsic::BALLOT
                            | Intrinsic::SHUFFLE
                            | Intrinsic::LOAD_SYSTEM_VALUE
                            | Intrinsic::STORE
                    ));
                }
            }
            let (expected, actual) = (outcome(&original, size), outcome(&module, size));
            assert!(expected.iter().filter(|byte| byte.is_some()).count() > 256, "{line}");
            assert!(
                expected.iter().zip(&actual).all(|(old, new)| old.is_none() || old == new),
                "{line} at {size}"
            );
        }
    }
}
