//! Keeps the reference pages equal to the tables in the code.

use std::fmt::Write;

use nacre_ir::{
    Access, AddressSpace, Class, Effects, Flags, Intrinsic, Scalar, Shape, TextureKind, TextureOperand,
    TextureOptions,
};

const HEADER: &str = "| Intrinsic | Operands | Attributes | Result | Effects | Divergence | Meaning |\n|---|---|---|---|---|---|---|\n";

fn path(page: &str) -> String {
    format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"))
}

fn shown(shape: Shape) -> String {
    let class = match shape.class() {
        Class::Void => "",
        Class::Integer => "int",
        Class::Boolean => return "bool".into(),
        Class::Opaque => "handle",
        Class::LikeResult => "as the result",
        Class::Rest => "any number of values",
        other => other.name(),
    };
    let bits = if shape.bits() == 0 { String::new() } else { shape.bits().to_string() };
    let lanes = if shape.lanes() == 0 { String::new() } else { format!("×{}", shape.lanes()) };
    format!("{class}{bits}{lanes}")
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

#[test]
fn the_page_of_intrinsics_lists_each_as_it_is_defined() {
    let page = std::fs::read_to_string(path("intrinsics.md")).unwrap();
    let mut expected = page.split_once(HEADER).unwrap().0.to_owned() + HEADER;
    for info in Intrinsic::all().map(Intrinsic::info) {
        let effects = Effects::NAMES.iter().filter(|(effect, _)| info.effects().contains(*effect));
        let cells = [
            format!("`{}`", info.name()),
            joined(info.operands().iter().map(|&(name, shape)| format!("`{name}`: {}", shown(shape)))),
            joined(info.attributes().iter().map(|attribute| format!("`{}`", attribute.name()))),
            shown(info.result()),
            joined(effects.map(|(_, name)| name.to_string())),
            if info.result() == Shape::VOID { String::new() } else { info.divergence().to_string() },
            info.summary().replace('|', "\\|"),
        ];
        writeln!(expected, "| {} |", cells.join(" | ")).unwrap();
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(path("intrinsics.md"), &expected).unwrap();
    } else {
        assert!(
            page == expected,
            "docs/intrinsics.md is out of date: run this test with INSTA_UPDATE=always"
        );
    }
}

#[test]
fn the_pages_mention_every_name() {
    let pages = ["ir.md", "intrinsics.md"].map(|page| std::fs::read_to_string(path(page)).unwrap()).concat();
    let names = (AddressSpace::ALL.iter().map(|space| space.name()))
        .chain(Scalar::ALL.iter().filter(|scalar| scalar.is_float()).map(|scalar| scalar.name()))
        .chain(TextureKind::ALL.iter().map(|kind| kind.name()))
        .chain(TextureOperand::ALL.iter().map(|role| role.name()))
        .chain(TextureOptions::NAMES.iter().map(|option| option.1))
        .chain(Flags::NAMES.iter().map(|flag| flag.1))
        .chain(Access::NAMES.iter().map(|access| access.1))
        .chain(Effects::NAMES.iter().map(|effect| effect.1));
    for name in names {
        assert!(pages.contains(&format!("`{name}`")), "neither page mentions `{name}`");
    }
}
