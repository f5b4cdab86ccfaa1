//! The passes that rearrange many instructions at once, on random programs.

use nacre_ir::{Block, Body, FloatMode, Module, Operation, Pass, PassContext};
use nacre_ir_opcodes::{float_from_bits, float_to_bits};

use crate::harness::{Random, lanes};

/// A function of three two-lane parameters that returns lanes of four of its values.
fn program(random: &mut Random, ops: &[&str], constants: &[&str]) -> String {
    let mut text = String::from("nacre 1\nexport fn @f(%v0: 32x2, %v1: 32x2, %v2: 32x2) -> 32x4 {\n");
    for index in 3..15 {
        let op = random.pick(ops);
        let mut operand = |may_be_constant: bool| match random.next() % 8 {
            0 if may_be_constant => random.pick(constants).to_owned(),
            1 => format!("%v{}.yx", random.next() % index),
            2..5 => format!("%v{}", index - 1),
            5 => format!("%v{}", random.next() % index),
            _ => format!("%v{}", random.next() % 3),
        };
        text += &match op {
            "fneg" | "fabs" => format!("%v{index} = {op} {}\n", operand(false)),
            "ffma" | "flrp" => {
                format!("%v{index} = {op} {}, {}, {}\n", operand(false), operand(true), operand(true))
            }
            "flt" | "fge" => format!(
                "%c{index} = {op} {}, {}\n%v{index} = bcsel %c{index}, {}, {}\n",
                operand(false),
                operand(true),
                operand(false),
                operand(true)
            ),
            _ => format!("%v{index} = {op} {}, {}\n", operand(false), operand(true)),
        };
    }
    text + "%all = vec4 %v14.x, %v14.y, %v10.x, %v6.y\nreturn %all\n}\n"
}

fn body(module: &Module) -> &Body {
    module.functions().iter().find_map(|(_, function)| function.body.as_ref()).unwrap()
}

fn size(module: &Module) -> usize {
    let body = body(module);
    body.values()
        .filter(|&value| matches!(body.operation(value), Operation::Alu(op) if op.name() != "imov"))
        .count()
}

/// Runs `pass` on many programs, and returns how many it changed.
fn check(pass: &str, ops: &[&str], constants: &[&str], is_float: bool) -> usize {
    let mut pass = nacre_opt::passes().into_iter().find(|known| known.name() == pass).unwrap();
    let (mut random, mut changed) = (Random(7), 0);
    for _ in 0..400 {
        let text = program(&mut random, ops, constants);
        let before: Module = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut after = before.clone();
        changed += usize::from(pass.run(&mut after, &mut PassContext::default()).unwrap());
        after.validate().unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert!(size(&after) <= size(&before), "{before}\n{after}");
        // Products of these floats are exact in any order.
        let mut lane = || {
            if is_float { float_to_bits(random.pick(&[1.0, -1.0, 2.0, -0.5]), 32) } else { random.lane(32) }
        };
        let inputs = [(); 3].map(|()| vec![lane(), lane()]);
        let [old, new] = [&before, &after].map(body).map(|body| {
            lanes(body, FloatMode::default(), body.block_operand(Block::ENTRY).unwrap().into(), &inputs)
        });
        for (old, new) in old.into_iter().zip(new) {
            let (a, b) = (float_from_bits(old, 32), float_from_bits(new, 32));
            assert!(old == new || (is_float && (a == b || !a.is_finite())), "{before}\n{after}\n{inputs:x?}");
        }
    }
    changed
}

#[test]
fn reassociation_keeps_values_and_adds_no_instruction() {
    assert!(check("reassociate", &["iadd", "iadd", "isub"], &["1", "-7", "0"], false) > 100);
    assert!(
        check("reassociate", &["imul", "ixor", "ixor", "umin", "umin", "iand"], &["3", "255"], false) > 20
    );
    assert!(check("reassociate", &["fmul", "fmul", "fmul", "fdiv", "fmax"], &["2.0", "-0.25"], true) > 50);
    assert!(check("reassociate", &["fmul", "fmul", "fmul", "ffma"], &["2.0", "-0.25"], true) > 50);
}

#[test]
fn cancelling_negations_keeps_values_and_adds_no_instruction() {
    let ops = [
        "fneg", "fneg", "fneg", "fadd", "fsub", "fmul", "fmul", "ffma", "flrp", "fmin", "fmax", "fabs",
        "flt", "fge",
    ];
    assert!(check("cancel-negations", &ops, &["2.0", "-0.25"], true) > 50);
}

/// `A * B * C * (x, y, 1)`, for 3 by 3 matrices that are multiplied first.
fn matrix_chain(fused: bool) -> String {
    let mut text = String::from("nacre 1\nexport fn @f(%a: 32x16, %b: 32x16, %c: 32x16) -> 32x3 {\n");
    let mut count = 0;
    let mut dot = |left: &[String], right: &[String]| {
        let mut sum = left.get(right.len()).cloned();
        for (x, y) in left.iter().zip(right) {
            count += 1;
            text += &match sum {
                None => format!("%s{count} = fmul {x}, {y}\n"),
                Some(sum) if fused => format!("%s{count} = ffma {x}, {y}, {sum}\n"),
                Some(sum) => format!("%p{count} = fmul {x}, {y}\n%s{count} = fadd {sum}, %p{count}\n"),
            };
            sum = Some(format!("%s{count}"));
        }
        sum.unwrap()
    };
    let matrix =
        |name: &str| [0, 3, 6].map(|row| [0, 1, 2].map(|column| format!("%{name}.{}", LANES[row + column])));
    let mut rows = matrix("a");
    for columns in [matrix("b"), matrix("c")] {
        rows = rows.map(|row| columns.each_ref().map(|column| dot(&row, column)));
    }
    let vector = [9, 10].map(|lane| format!("%a.{}", LANES[lane]));
    let result = rows.map(|row| dot(&row, &vector)).join(", ");
    text + &format!("%all = vec3 {result}\nreturn %all\n}}\n")
}

const LANES: [&str; 11] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"];

#[test]
fn a_vector_goes_through_a_chain_of_scalar_matrices() {
    for (fused, expected) in [(false, 12 + 15 + 15), (true, 6 + 9 + 9)] {
        let before: Module = matrix_chain(fused).parse().unwrap();
        let mut after = before.clone();
        nacre_opt::Optimize::default().run(&mut after, &mut PassContext::default()).unwrap();
        after.validate().unwrap();
        assert_eq!(size(&after), expected + 1, "{after}");
        let mut random = Random(3);
        let inputs =
            [(); 3].map(|()| (0..16).map(|_| float_to_bits((random.next() % 19) as f64, 32)).collect());
        let [old, new] = [&before, &after].map(body).map(|body| {
            lanes(body, FloatMode::default(), body.block_operand(Block::ENTRY).unwrap().into(), &inputs)
        });
        assert_eq!(old, new);
    }
}
