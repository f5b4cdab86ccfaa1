//! Gives each of the IR's names a number for good, and spells the numbers for C.

use std::collections::BTreeSet;
use std::fmt::Write;

use nacre_ir::analysis::ResourceKind;
use nacre_ir::*;

/// The operations that are in no table of the IR's.
const STRUCTURAL: [&str; 10] =
    ["constant", "undef", "parameter", "variable", "member", "element", "offset", "cast", "call", "phi"];

macro_rules! names {
    ($enum:ident) => {
        $enum::ALL.iter().map(|variant| variant.name().to_owned()).collect()
    };
}

macro_rules! bits {
    ($set:ident) => {
        $set::NAMES.iter().map(|&(bit, name)| (name, u64::from(bit.bits()))).collect()
    };
}

/// Each family's prefix, its line in the header, and the names that it has today.
fn families() -> Vec<(&'static str, &'static str, Vec<String>)> {
    let operations = (STRUCTURAL.into_iter().map(String::from))
        .chain(TextureKind::ALL.iter().map(|kind| format!("texture_{kind}")))
        .chain(AluOp::ALL.iter().map(|op| op.name().into()))
        .chain(Intrinsic::all().map(|intrinsic| intrinsic.info().name().into()))
        .collect::<Vec<_>>();
    assert_eq!(
        operations.iter().collect::<BTreeSet<_>>().len(),
        operations.len(),
        "two operations share a name"
    );
    let texture = Operation::Texture(Texture::new(TextureKind::Sample, TextureOptions::NONE, []));
    let attributes =
        Intrinsic::all().map(Operation::Intrinsic).chain([texture]).flat_map(Operation::listed_attributes);
    vec![
        ("STAGE", "The stages.", names!(Stage)),
        ("SPACE", "The address spaces.", names!(AddressSpace)),
        ("ADDRESS", "What the pointers into a space become. See docs/lowering.md.", names!(AddressFormat)),
        ("ROBUSTNESS", "What an access outside its buffer or image must do.", names!(Robustness)),
        ("SCALAR", "The types of numbers in memory.", names!(Scalar)),
        ("RESOURCE", "The kinds of descriptor.", names!(ResourceKind)),
        ("CONSTRUCT", "The constructs of control flow.", names!(ConstructKind)),
        ("CLASS", "The kinds of operand and result.", names!(Class)),
        (
            "DIVERGENCE",
            "Whether a subgroup agrees on a result: if it does on the operands, always, or perhaps not.",
            names!(Divergence),
        ),
        ("ROLE", "The parts that the operands of a texture instruction play.", names!(TextureOperand)),
        (
            "ATTRIBUTE",
            "The keys of attributes. See docs/intrinsics.md.",
            attributes.map(|each| each.name().into()).collect(),
        ),
        ("OP", "The operations. See docs/ir.md, docs/alu.md and docs/intrinsics.md.", operations),
    ]
}

type Bits = Vec<(&'static str, u64)>;

/// The sets whose bits the IR itself never changes.
fn sets() -> [(&'static str, &'static str, Bits); 6] {
    [
        (
            "FLAG",
            "What must be respected in an instruction, and what may be assumed. See docs/ir.md.",
            bits!(Flags),
        ),
        ("ACCESS", "How memory is accessed.", bits!(Access)),
        (
            "EFFECT",
            "What an intrinsic does besides computing its result. See docs/intrinsics.md.",
            bits!(Effects),
        ),
        ("TEXTURE_OPTION", "The variations of a texture instruction.", bits!(TextureOptions)),
        (
            "TEXTURE_CHANGE",
            "The changes to texture instructions that a machine may ask for.",
            bits!(TextureChanges),
        ),
        ("TEXTURE_FORM", "The forms of texture instruction that a machine may lack.", bits!(TextureForms)),
    ]
}

/// The list, with a line more for each name that it lacks.
pub(crate) fn completed(mut list: String) -> String {
    let mut listed: BTreeSet<String> = list.lines().map(String::from).collect();
    for (family, _, names) in families() {
        let lines = names.iter().map(|name| format!("{family} {name}"));
        list.extend(lines.filter(|line| listed.insert(line.clone())).map(|line| line + "\n"));
    }
    list
}

pub(crate) fn definitions(list: &str) -> String {
    let mut text = String::new();
    let mut section = |family: &str, summary: &str, rows: Vec<(&str, String)>| {
        _ = writeln!(text, "// {summary}");
        for (name, value) in rows {
            _ = writeln!(text, "#define NACRE_{family}_{} {value}", name.to_uppercase());
        }
        text.push('\n');
    };
    for (family, summary, bits) in sets() {
        section(family, summary, bits.into_iter().map(|(name, bit)| (name, format!("{bit:#x}"))).collect());
    }
    for (family, summary, _) in families() {
        let names = list.lines().filter_map(|line| line.strip_prefix(family)?.strip_prefix(' '));
        section(family, summary, names.zip(1..).map(|(name, number)| (name, format!("{number}"))).collect());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_names_keep_their_numbers_and_new_ones_follow() {
        let list = completed("STAGE compute\nOP gone\nSTAGE miss\n".into());
        let text = definitions(&list);
        for line in ["STAGE_COMPUTE 1", "STAGE_MISS 2", "STAGE_VERTEX 3", "OP_GONE 1", "OP_CONSTANT 2"] {
            assert!(text.contains(&format!("#define NACRE_{line}\n")), "{line}");
        }
        assert_eq!(completed(list.clone()), list);
    }
}
