//! What the tests of the two stored forms share.

use std::sync::Arc;

use nacre_ir::{Attribute, AttributeKind, IntrinsicInfo, Module, Registry, Shape, text};

/// Every kind of thing, as version 1 of the text form has it. It is never changed.
pub(crate) const SAMPLE: &str = include_str!("version1.nacre");

const BLEND: IntrinsicInfo =
    IntrinsicInfo::alu("acme.blend", &[("a", Shape::FLOAT), ("b", Shape::FLOAT)], Shape::FLOAT);
const EMIT: IntrinsicInfo = IntrinsicInfo::new("acme.emit", &[("value", Shape::U32)], Shape::VOID)
    .with_attributes(&[Attribute::new("slot", AttributeKind::Number)]);

/// The sample's own operations, in either order.
pub(crate) fn registry(reversed: bool) -> Arc<Registry> {
    let mut registry = Registry::new();
    for info in if reversed { [EMIT, BLEND] } else { [BLEND, EMIT] } {
        registry.add(info);
    }
    Arc::new(registry)
}

pub(crate) fn parse(source: &str) -> Module {
    text::parse_with(source, registry(false)).unwrap_or_else(|error| panic!("{error}"))
}

/// A function of `depth` nested ifs.
pub(crate) fn nested(depth: usize) -> String {
    format!("nacre 1\nfn @f(%c: 1) {{\n{}{}}}", "if %c {\n".repeat(depth), "}\n".repeat(depth))
}

pub(crate) fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}
