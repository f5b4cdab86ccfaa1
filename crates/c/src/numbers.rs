//! The numbers that never change. Rust's enums may be reordered, so each goes by its name, whose number
//! is its place in `numbers.txt`.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::ptr;

use nacre::ir::{AluOp, Deref, Intrinsic, Operation, TextureKind};

use crate::status::{NacreError, Outcome};

/// An operation: NACRE_OP_*, or NACRE_OP_DRIVER plus the index of one of the driver's own.
pub type NacreOp = u32;

/// The first of the driver's own operations.
pub const NACRE_OP_DRIVER: NacreOp = 0x10000;
/// The key of the first attribute of one of the driver's own operations. The others follow it.
pub const NACRE_ATTRIBUTE_DRIVER: u32 = 0x10000;
/// Stands for an index or a decoration that is absent.
pub const NACRE_NONE: u32 = 0xFFFF_FFFF;

/// Names in the order of their numbers, from 1.
#[derive(Debug)]
pub(crate) struct Family(&'static [&'static CStr]);

include!(concat!(env!("OUT_DIR"), "/numbers.rs"));

fn unnumbered(name: impl std::fmt::Debug) -> NacreError {
    NacreError::unsupported(format_args!("{name:?} has no number in the C API"))
}

impl Family {
    pub(crate) fn number(&self, name: &str) -> Outcome<u32> {
        let place = self.0.iter().position(|listed| listed.to_bytes() == name.as_bytes());
        place.map(|place| place as u32 + 1).ok_or_else(|| unnumbered(name))
    }

    fn entry(&self, number: u32) -> Option<&'static CStr> {
        self.0.get((number as usize).checked_sub(1)?).copied()
    }

    /// What `from_name` makes of a number's name. `what` is the argument that held the number.
    pub(crate) fn find<T>(
        &self,
        number: u32,
        what: &str,
        from_name: impl FnOnce(&str) -> Option<T>,
    ) -> Outcome<T> {
        let found = self.entry(number).and_then(|name| from_name(name.to_str().ok()?));
        found.ok_or_else(|| NacreError::argument(format_args!("`{what}` cannot be {number}")))
    }
}

/// An operation's name in IR text, such as "fadd". NULL for an unknown number, or a driver's own.
#[unsafe(no_mangle)]
pub extern "C" fn nacre_op_name(operation: NacreOp) -> *const c_char {
    OP.entry(operation).map_or(ptr::null(), CStr::as_ptr)
}

/// An operation that a number stands for, and that a driver can build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Numbered {
    Alu(AluOp),
    Intrinsic(Intrinsic),
    Texture(TextureKind),
}

/// The numbers of the operations, both ways, without a search by name for each instruction.
#[derive(Debug)]
pub(crate) struct Operations {
    numbers: HashMap<Numbered, NacreOp>,
    operations: HashMap<NacreOp, Numbered>,
}

impl Operations {
    pub(crate) fn new() -> Self {
        let listed: HashMap<&[u8], NacreOp> = OP.0.iter().map(|name| name.to_bytes()).zip(1..).collect();
        let number = |name: &str| listed.get(name.as_bytes()).copied();
        let alu = AluOp::ALL.iter().map(|&op| (Numbered::Alu(op), number(op.name())));
        let intrinsics = Intrinsic::all().map(|each| (Numbered::Intrinsic(each), number(each.info().name())));
        let textures = TextureKind::ALL
            .iter()
            .map(|&kind| (Numbered::Texture(kind), number(&format!("texture_{kind}"))));
        let all = alu
            .chain(intrinsics)
            .chain(textures)
            .filter_map(|(operation, number)| Some((operation, number?)));
        let numbers: HashMap<_, _> = all.collect();
        Self {
            operations: numbers.iter().map(|(&operation, &number)| (number, operation)).collect(),
            numbers,
        }
    }

    pub(crate) fn operation(&self, number: NacreOp) -> Option<Numbered> {
        self.operations.get(&number).copied()
    }

    pub(crate) fn number(&self, operation: Operation) -> Outcome<NacreOp> {
        let numbered = match operation {
            Operation::Alu(op) => Numbered::Alu(op),
            Operation::Intrinsic(intrinsic) | Operation::Callback(intrinsic, _) => {
                Numbered::Intrinsic(intrinsic)
            }
            Operation::Texture(texture) => Numbered::Texture(texture.kind()),
            Operation::Extension(extension) => return Ok(NACRE_OP_DRIVER + extension.index() as u32),
            Operation::Constant => return OP.number("constant"),
            Operation::Undef => return OP.number("undef"),
            Operation::Parameter(_) => return OP.number("parameter"),
            Operation::Variable(_) => return OP.number("variable"),
            Operation::Deref(Deref::Member(_)) => return OP.number("member"),
            Operation::Deref(Deref::Element) => return OP.number("element"),
            Operation::Deref(Deref::Offset(_)) => return OP.number("offset"),
            Operation::Deref(Deref::Cast(_)) => return OP.number("cast"),
            Operation::Call(_) => return OP.number("call"),
            Operation::Phi => return OP.number("phi"),
            _ => return Err(unnumbered(operation)),
        };
        self.numbers.get(&numbered).copied().ok_or_else(|| unnumbered(numbered))
    }
}
