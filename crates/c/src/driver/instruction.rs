//! An instruction as C sees it, in a shader's code and in a callback alike.

use std::ffi::c_char;

use nacre::ir::attribute::Word;
use nacre::ir::{
    AddressSpace, AluOp, Attribute, AttributeKind, Body, Deref, Function, Globals, Instruction, Module,
    Operation, Scalar, SideTable, Source, Text, Value, ValueType, Variable,
};

use crate::numbers::{
    ATTRIBUTE, NACRE_ATTRIBUTE_DRIVER, NACRE_NONE, NacreOp, OP, Operations, ROLE, SCALAR, SPACE,
};
use crate::reflection::variables;
use crate::status::{NacreError, Outcome};
use crate::storage::NacreStorage;

/// The operand may differ between the invocations that read it here, as a uniform value may after its loop.
pub const NACRE_OPERAND_DIVERGENT: u8 = 1 << 0;
/// The value is not live after this instruction. It is not set on a phi's operands, nor on a constant, an
/// undef or a variable.
pub const NACRE_OPERAND_LAST_USE: u8 = 1 << 1;

/// A value, and which of its lanes are read. Only arithmetic reads anything but all lanes in order.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct NacreOperand {
    /// The value. In a NacreCode, that is the index of the instruction which defines it.
    pub value: u32,
    /// How many lanes are read; 0 for a pointer or a handle. To a builder, 0 means the whole value.
    pub lane_count: u8,
    /// The bit size of a lane; 0 for a pointer or a handle. A builder does not read it.
    pub bits: u8,
    /// NACRE_ROLE_* in a texture instruction. Otherwise 0.
    pub role: u8,
    /// NACRE_OPERAND_*, in a NacreCode.
    pub flags: u8,
    /// The lanes, in the order in which they are read.
    pub lanes: [u8; 16],
}

/// A literal that an intrinsic or a texture instruction carries.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreAttribute {
    /// NACRE_ATTRIBUTE_*.
    pub key: u32,
    /// A number, an enumerant of SPIR-V's, NACRE_ACCESS_*, NACRE_OP_*, NACRE_SPACE_*, NACRE_SCALAR_*, or the index
    /// of a type or of a string.
    pub value: u32,
}

/// An instruction, and the value that it defines. A number has no integer or float type: operations give it one.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreInstruction {
    /// What it reads. A phi has an operand for each predecessor of its block, in their order.
    pub operands: *const NacreOperand,
    /// Its literals.
    pub attributes: *const NacreAttribute,
    /// For NACRE_OP_CONSTANT with a number, each lane, zero-extended. Otherwise NULL.
    pub constant: *const u64,
    /// The source file that it came from, or NULL.
    pub file: *const c_char,
    /// The line there.
    pub line: u32,
    /// What it does.
    pub operation: NacreOp,
    /// How many operands it has.
    pub operand_count: u32,
    /// How many attributes it has.
    pub attribute_count: u32,
    /// The bit size of the result: 1, 8, 16, 32 or 64. 0 if it is no number.
    pub bits: u32,
    /// Its lane count. 0 if it is no number.
    pub lanes: u32,
    /// For a pointer, its NACRE_SPACE_*. Otherwise 0.
    pub space: u32,
    /// The index of a pointer's pointee, or of a handle's type. Otherwise NACRE_NONE.
    pub type_index: u32,
    /// NACRE_FLAG_*.
    pub flags: u32,
    /// The index of a VARIABLE, a PARAMETER or a MEMBER; an OFFSET's stride; a CAST's alignment; the function that
    /// is called; or a texture instruction's NACRE_TEXTURE_OPTION_*.
    pub immediate: u32,
    /// In a NacreCode, its block; NACRE_NONE for a constant, an undef, a parameter or a variable.
    pub block: u32,
    /// In a NacreCode, how many operands and terminators read it.
    pub use_count: u32,
    /// In a NacreCode, 1 if the result may differ between the invocations of a subgroup, and otherwise 0.
    pub divergent: u32,
    /// 0.
    pub reserved: u32,
}

/// The value of the attribute that has this key, or `otherwise` if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_attribute(
    instruction: *const NacreInstruction,
    key: u32,
    otherwise: u32,
) -> u32 {
    // SAFETY: the crate's contract.
    let attributes = unsafe {
        let instruction = instruction.as_ref();
        instruction
            .and_then(|each| crate::boundary::array(each.attributes, each.attribute_count as usize, "").ok())
    };
    attributes.unwrap_or_default().iter().find(|each| each.key == key).map_or(otherwise, |found| found.value)
}

/// The indices by which C knows the parts of a module.
#[derive(Debug)]
pub(super) struct Indices {
    variables: SideTable<Variable, u32>,
    /// Those of `order`.
    functions: SideTable<Function, u32>,
    /// The entry point's function, and then the others that have code.
    pub(super) order: Vec<Function>,
}

impl Indices {
    pub(super) fn of(module: &Module) -> Self {
        let entry = module.entry_points()[0].function;
        let others =
            module.functions().iter().filter(|(function, data)| *function != entry && data.body.is_some());
        let order: Vec<_> = [entry].into_iter().chain(others.map(|(function, _)| function)).collect();
        let mut functions = module.functions().table(NACRE_NONE);
        order.iter().zip(0..).for_each(|(&function, index)| functions[function] = index);
        Self { variables: variables::indices(module.globals()), functions, order }
    }
}

pub(super) fn operand(body: &Body, source: Source) -> NacreOperand {
    let ty = body.source_type(source);
    let mut operand = NacreOperand { value: source.value.index() as u32, ..NacreOperand::default() };
    if ty.is_number() {
        (operand.lane_count, operand.bits) = (ty.lanes(), ty.bits());
        (0..ty.lanes())
            .for_each(|position| operand.lanes[usize::from(position)] = source.swizzle.get(position));
    }
    operand
}

pub(super) fn attribute_key(operation: Operation, position: usize, attribute: Attribute) -> Outcome<u32> {
    match operation {
        Operation::Extension(_) => Ok(NACRE_ATTRIBUTE_DRIVER + position as u32),
        _ => ATTRIBUTE.number(attribute.name()),
    }
}

/// The IR holds a few kinds of attribute as positions in its own enums, which may change.
fn attribute_value(kind: AttributeKind, word: u32) -> Outcome<u32> {
    match kind {
        AttributeKind::AluOp => OP.number(AluOp::ALL[word as usize].name()),
        AttributeKind::AddressSpace => SPACE.number(AddressSpace::ALL[word as usize].name()),
        AttributeKind::Scalar => SCALAR.number(Scalar::ALL[word as usize].name()),
        _ => Ok(word),
    }
}

/// The inverse of [`attribute_value`].
pub(super) fn attribute_word(attribute: Attribute, value: u32) -> Outcome<u32> {
    match attribute.kind() {
        AttributeKind::AluOp => OP.find(value, attribute.name(), AluOp::from_name).map(Word::to_word),
        AttributeKind::AddressSpace => {
            SPACE.find(value, attribute.name(), AddressSpace::from_name).map(Word::to_word)
        }
        AttributeKind::Scalar => SCALAR.find(value, attribute.name(), Scalar::from_name).map(Word::to_word),
        _ => Ok(value),
    }
}

/// Describes the instructions of one body.
pub(super) struct Describer<'a> {
    pub(super) storage: &'a NacreStorage,
    pub(super) operations: &'a Operations,
    pub(super) indices: &'a Indices,
    pub(super) globals: &'a Globals,
    pub(super) body: &'a Body,
}

impl Describer<'_> {
    /// `adjust` has the last word on each operand.
    pub(super) fn instruction(
        &self,
        instruction: Instruction<'_>,
        mut adjust: impl FnMut(Value, &mut NacreOperand),
    ) -> Outcome<NacreInstruction> {
        let mut operands: Vec<_> =
            instruction.operands.iter().map(|&source| operand(self.body, source)).collect();
        operands
            .iter_mut()
            .zip(instruction.operands)
            .for_each(|(operand, source)| adjust(source.value, operand));
        let immediate = match instruction.operation {
            Operation::Variable(variable) => self.indices.variables[variable],
            Operation::Parameter(number)
            | Operation::Deref(Deref::Member(number) | Deref::Offset(number) | Deref::Cast(number)) => number,
            Operation::Texture(texture) => {
                for (operand, role) in operands.iter_mut().zip(texture.operands()) {
                    operand.role = ROLE.number(role.name())? as u8;
                }
                texture.options().bits().into()
            }
            operation => operation.callee().map_or(0, |callee| self.indices.functions[callee]),
        };
        let attribute = |(position, &attribute): (usize, &Attribute)| {
            let word = instruction.attributes.get(position).copied().unwrap_or(0);
            let key = attribute_key(instruction.operation, position, attribute)?;
            Ok::<_, NacreError>(NacreAttribute { key, value: attribute_value(attribute.kind(), word)? })
        };
        let listed = self.globals.listed_attributes(instruction.operation).iter().enumerate();
        let attributes = listed.map(attribute).collect::<Outcome<Vec<_>>>()?;
        let (space, type_index) = match instruction.ty {
            ValueType::Pointer { space, pointee } => (SPACE.number(space.name())?, pointee.index() as u32),
            ValueType::Opaque(ty) => (0, ty.index() as u32),
            _ => (0, NACRE_NONE),
        };
        let (bits, lanes) = match instruction.ty {
            ValueType::Number { bits, lanes } => (bits.into(), lanes.into()),
            _ => (0, 0),
        };
        Ok(NacreInstruction {
            operands: self.storage.array(&operands).0,
            attributes: self.storage.array(&attributes).0,
            constant: std::ptr::null(),
            file: std::ptr::null(),
            line: 0,
            operation: self.operations.number(instruction.operation)?,
            operand_count: operands.len() as u32,
            attribute_count: attributes.len() as u32,
            bits,
            lanes,
            space,
            type_index,
            flags: instruction.flags.bits().into(),
            immediate,
            block: NACRE_NONE,
            use_count: 0,
            divergent: 0,
            reserved: 0,
        })
    }

    /// The same for an instruction that is in the body. `file` gives a string its C form.
    pub(super) fn value(
        &self,
        value: Value,
        adjust: impl FnMut(Value, &mut NacreOperand),
        file: impl FnOnce(Text) -> *const c_char,
    ) -> Outcome<NacreInstruction> {
        let mut described = self.instruction(self.body.instruction(value), adjust)?;
        described.constant = self.storage.array(self.body.constant(value).unwrap_or_default()).0;
        if let Some(location) = self.body.location(value) {
            (described.file, described.line) = (file(location.file), location.line);
        }
        Ok(described)
    }
}
