//! The operations that a driver adds.

use std::any::Any;
use std::ffi::c_char;
use std::sync::Arc;

use nacre::ir::attribute::Attributes;
use nacre::ir::{
    Attribute, AttributeKind, Class, Divergence, Effects, IntrinsicInfo, Registry, Shape, ValueType,
};

use crate::boundary::{self, Growing};
use crate::numbers::{CLASS, DIVERGENCE};
use crate::status::{NacreError, Outcome};

/// What an operand or a result must look like.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreShape {
    /// NACRE_CLASS_*.
    pub kind: u32,
    /// The bit size, or 0 for any.
    pub bits: u16,
    /// The lane count, or 0 for any.
    pub lanes: u16,
}

/// The operation is pure arithmetic, lane by lane on each operand that has no lane count. The shapes with no
/// bit size all share one. It has no attributes, and its `effects` and `divergence` are not read.
pub const NACRE_INTRINSIC_ALU: u32 = 1 << 0;

/// One of the driver's own operations. Nacre prints, stores, validates, merges and removes it like its own.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreIntrinsic {
    /// sizeof(NacreIntrinsic).
    pub size: usize,
    /// Of the form "driver.name", in letters, digits and underscores.
    pub name: *const c_char,
    /// The shape of each operand.
    pub operands: *const NacreShape,
    /// How many there are: at most 16.
    pub operand_count: usize,
    /// The names of the numbers that an instruction carries. Their keys count from NACRE_ATTRIBUTE_DRIVER.
    pub attributes: *const *const c_char,
    /// How many there are.
    pub attribute_count: usize,
    /// The shape of its result.
    pub result: NacreShape,
    /// NACRE_INTRINSIC_*.
    pub flags: u32,
    /// NACRE_EFFECT_*. With none, equal instructions are merged and unused ones removed.
    pub effects: u32,
    /// NACRE_DIVERGENCE_*, or 0 if the result may always differ between invocations.
    pub divergence: u32,
    /// 0.
    pub reserved: u32,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreIntrinsic {}

const MOST_OPERANDS: usize = 16;

/// A registry, and the names and lists that it takes to be static.
///
/// They are not: every clone of the registry, and so every module that has one, must be dropped before this.
#[derive(Debug)]
pub(super) struct Intrinsics {
    pub(super) registry: Arc<Registry>,
    _owned: Vec<Box<dyn Any + Send + Sync>>,
}

struct Owner(Vec<Box<dyn Any + Send + Sync>>);

impl Owner {
    fn list<T: Send + Sync + 'static>(&mut self, list: Vec<T>) -> &'static [T] {
        // SAFETY: a vector's elements stay in place when it moves, and `Intrinsics` says how long they are used.
        let elements = unsafe { std::slice::from_raw_parts(list.as_ptr(), list.len()) };
        self.0.push(Box::new(list));
        elements
    }

    fn text(&mut self, text: &str) -> &'static str {
        str::from_utf8(self.list(text.into())).expect("it is a copy of a string")
    }
}

fn is_word(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn shape(given: &NacreShape) -> Outcome<Shape> {
    let size = |number: u16, is_valid: fn(u8) -> bool| {
        u8::try_from(number).ok().filter(|&size| size == 0 || is_valid(size))
    };
    let sizes = size(given.bits, ValueType::is_bit_size).zip(size(given.lanes, ValueType::is_lane_count));
    let (bits, lanes) = sizes.ok_or_else(|| {
        NacreError::argument(format_args!("no value has {} lanes of {} bits", given.lanes, given.bits))
    })?;
    Ok(Shape::new(CLASS.find(given.kind, "kind", Class::from_name)?, bits, lanes))
}

unsafe fn describe(given: &NacreIntrinsic, owner: &mut Owner) -> Outcome<IntrinsicInfo> {
    boundary::reserved(given.reserved, "NacreIntrinsic")?;
    // SAFETY: the crate's contract.
    let (name, operands, attributes) = unsafe {
        let names = boundary::array(given.attributes, given.attribute_count, "attributes")?;
        (
            boundary::text(given.name, "name")?,
            boundary::array(given.operands, given.operand_count, "operands")?,
            names.iter().map(|&name| boundary::text(name, "attributes")).collect::<Outcome<Vec<_>>>()?,
        )
    };
    let wrong = |how: &str| Err(NacreError::argument(format_args!("the intrinsic {name:?} {how}")));
    if !name.contains('.') || !name.split('.').all(is_word) {
        return wrong("must have a name of the form `driver.name`");
    }
    if operands.len() > MOST_OPERANDS || attributes.len() > Attributes::CAPACITY {
        return wrong(&format!(
            "can have at most {MOST_OPERANDS} operands and {} attributes",
            Attributes::CAPACITY
        ));
    }
    if (0..attributes.len())
        .any(|index| !is_word(attributes[index]) || attributes[..index].contains(&attributes[index]))
    {
        return wrong("must have attributes whose names are different words");
    }
    let operands =
        operands.iter().map(|operand| Ok(("operand", shape(operand)?))).collect::<Outcome<Vec<_>>>()?;
    let (operands, result) = (owner.list(operands), shape(&given.result)?);
    if boundary::flags(given.flags, NACRE_INTRINSIC_ALU, "flags")? != 0 {
        let is_number = |shape: Shape| {
            matches!(shape.class(), Class::Number | Class::Integer | Class::Float | Class::Boolean)
        };
        if !attributes.is_empty()
            || operands.is_empty()
            || !is_number(result)
            || !operands.iter().all(|operand| is_number(operand.1))
        {
            return wrong("is arithmetic, so it takes and gives numbers, and has no attributes");
        }
        return Ok(IntrinsicInfo::alu(owner.text(name), operands, result));
    }
    let Some(effects) = given.effects.try_into().ok().and_then(Effects::from_bits) else {
        return wrong("has unknown effects");
    };
    let divergence = match given.divergence {
        0 => Divergence::Divergent,
        number => DIVERGENCE.find(number, "divergence", Divergence::from_name)?,
    };
    let attributes =
        attributes.iter().map(|name| Attribute::new(owner.text(name), AttributeKind::Number)).collect();
    let info = IntrinsicInfo::new(owner.text(name), operands, result).with_attributes(owner.list(attributes));
    Ok(info.with_effects(effects).with_divergence(divergence))
}

impl Intrinsics {
    pub(super) unsafe fn new(given: &[NacreIntrinsic]) -> Outcome<Self> {
        let mut owner = Owner(Vec::new());
        let mut registry = Registry::new();
        for intrinsic in given {
            // SAFETY: the crate's contract.
            let info = unsafe { describe(intrinsic, &mut owner) }?;
            if registry.find(info.name()).is_some() {
                return Err(NacreError::argument(format_args!(
                    "the intrinsic {:?} is given twice",
                    info.name()
                )));
            }
            registry.add(info);
        }
        Ok(Self { registry: registry.into(), _owned: owner.0 })
    }
}
