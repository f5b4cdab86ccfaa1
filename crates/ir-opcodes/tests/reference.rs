//! Keeps the table in docs/alu.md equal to the one in the code.

use std::fmt::Write;

use nacre_ir_opcodes::{AluOp, AluOperand};

const HEADER: &str = "| Operation | Inputs | Result | Flags | Meaning |\n|---|---|---|---|---|\n";

fn operand(operand: &AluOperand) -> String {
    if operand.lanes() == 0 { operand.to_string() } else { format!("{operand}×{}", operand.lanes()) }
}

#[test]
fn the_reference_page_lists_every_operation() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/alu.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut expected = page.split_once(HEADER).unwrap().0.to_owned() + HEADER;
    for op in AluOp::ALL {
        let info = op.info();
        let inputs: Vec<_> = info.inputs().iter().map(operand).collect();
        let flags: String = [
            (info.first_two_commute(), 'C'),
            (info.is_exactly_associative(), 'A'),
            (info.is_associative() && !info.is_exactly_associative(), 'a'),
            (info.has_undefined_corner(), 'U'),
            (info.is_derivative(), 'D'),
            (info.is_library(), 'L'),
        ]
        .into_iter()
        .filter_map(|(set, letter)| set.then_some(letter))
        .collect();
        let (inputs, output) = (inputs.join(", "), operand(&info.output()));
        writeln!(expected, "| `{op}` | {inputs} | {output} | {flags} | {} |", info.description()).unwrap();
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(path, &expected).unwrap();
    } else {
        assert!(page == expected, "docs/alu.md is out of date: run this test with INSTA_UPDATE=always");
    }
}
