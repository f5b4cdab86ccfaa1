//! `--emit dot`: the control-flow graph, for Graphviz.

use std::fmt::Write;

use nacre::ir::text::Listing;
use nacre::ir::{Block, Body, Construct, ConstructKind, Module, Role, Terminator};

pub(crate) fn graph(module: &Module) -> String {
    let mut listing = Listing::new(module);
    let mut out = String::from("digraph {\n  node [shape=box, fontname=monospace]\n");
    for (number, (function, data)) in module.functions().iter().enumerate() {
        let Some(body) = &data.body else { continue };
        let node = |block: Block| format!("f{number}b{}", block.index());
        _ = writeln!(
            out,
            "  subgraph cluster{number} {{\n    label=\"{}\"",
            escape(&listing.function(function))
        );
        for block in body.blocks().filter(|&block| body.is_reachable(block)) {
            let mut lines = vec![format!("block {}:", block.index())];
            lines.extend(body.instructions(block).map(|value| listing.instruction(function, value)));
            let terminator = body.terminator(block);
            let ending = match terminator {
                Terminator::Enter(construct) => Some(body.kind(construct).name()),
                Terminator::Return => Some("return"),
                Terminator::Unreachable => Some("unreachable"),
                _ => None,
            };
            lines.extend(ending.map(|word| match body.block_operand(block) {
                Some(operand) => format!("{word} {}", listing.value(function, operand)),
                None => word.into(),
            }));
            let label: String = lines.iter().map(|line| escape(line) + "\\l").collect();
            _ = writeln!(out, "    {} [label=\"{label}\"]", node(block));
            for target in body.successors(block) {
                let style = match (terminator, body.role(target)) {
                    (Terminator::Enter(_), Role::Arm(construct, arm)) => {
                        arm_label(body, construct, arm as usize)
                    }
                    (Terminator::Continue(_), _) => " [style=dashed]".into(),
                    _ => String::new(),
                };
                _ = writeln!(out, "    {} -> {}{style}", node(block), node(target));
            }
        }
        out.push_str("  }\n");
    }
    out + "}\n"
}

fn arm_label(body: &Body, construct: Construct, arm: usize) -> String {
    let label = match body.kind(construct) {
        ConstructKind::If => ["then", "else"][arm].into(),
        ConstructKind::Switch => {
            let case = &body.cases(construct)[arm];
            let values = case.values().iter().map(u64::to_string);
            values.chain(case.is_default().then(|| "default".into())).collect::<Vec<_>>().join(", ")
        }
        _ => return String::new(),
    };
    format!(" [label=\"{label}\"]")
}

/// Text that stays text in a quoted label, where Graphviz also reads entities.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
