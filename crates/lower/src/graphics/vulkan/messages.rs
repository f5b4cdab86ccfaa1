//! Reading debug messages back from the buffer that `lower-debug-printf` writes.

use std::collections::BTreeMap;

use nacre_ir::attribute::{FORMAT, TYPES};
use nacre_ir::{Body, Globals, Instruction, Intrinsic, Module, Operation, PassError, Scalar};

use crate::common::unsupported;

/// A format, and the type and the count of the lanes of each argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Format {
    text: Box<str>,
    arguments: Vec<(Scalar, u8)>,
}

impl Format {
    pub(super) fn of(globals: &Globals, body: &Body, print: &Instruction<'_>) -> Result<Self, PassError> {
        let mut scalars = globals[print.attribute(TYPES)].split_whitespace().map(Scalar::from_name);
        let mut arguments = Vec::new();
        for ty in print.operands.iter().map(|&operand| body.source_type(operand)) {
            let stated = scalars.next().flatten().filter(|scalar| scalar.bits() == ty.bits());
            let Some(scalar) = stated.or(Scalar::integer(ty.bits(), false)) else {
                return unsupported("a debug message that prints a pointer or a handle");
            };
            arguments.push((scalar, ty.lanes()));
        }
        Ok(Self { text: globals[print.attribute(FORMAT)].into(), arguments })
    }

    /// The number that stands for it in every shader: its FNV-1a hash, made never to be 0.
    pub(super) fn number(&self) -> u32 {
        let arguments =
            self.arguments.iter().flat_map(|&(scalar, lanes)| scalar.name().bytes().chain([lanes]));
        let bytes = self.text.bytes().chain([0]).chain(arguments);
        bytes.fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).max(1)
    }
}

/// The formats of the debug messages of some shaders, which a driver keeps in order to read their buffer.
///
/// The buffer starts with a count of the words that shaders have asked for, and their records follow. A record
/// is a number for its format, and a word for each lane of each argument, or two for 64 bits. The driver fills
/// the buffer with zeroes before it is used.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugFormats(BTreeMap<u32, Format>);

/// One debug message. `Interpreter::format_message` gives its text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugMessage<'a> {
    /// Its format.
    pub format: &'a str,
    /// The type and the lanes of each argument.
    pub arguments: Vec<(Scalar, Vec<u64>)>,
}

/// What a buffer of debug messages holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugLog<'a> {
    /// The messages, in the order in which they took their places.
    pub messages: Vec<DebugMessage<'a>>,
    /// Whether those are all. They are not if the buffer was too small, or holds a format that is not known.
    pub is_complete: bool,
}

impl DebugFormats {
    /// Adds the formats of a module that has not yet been lowered.
    ///
    /// # Errors
    /// If a message prints something that is no number, or two formats have the same hash.
    pub fn add(&mut self, module: &Module) -> Result<(), PassError> {
        for body in module.functions().bodies() {
            for value in body
                .values()
                .filter(|&it| body.operation(it) == Operation::Intrinsic(Intrinsic::DEBUG_PRINTF))
            {
                let format = Format::of(module.globals(), body, &body.instruction(value))?;
                let known = self.0.entry(format.number()).or_insert_with(|| format.clone());
                if *known != format {
                    return unsupported(format!(
                        "the debug formats {:?} and {:?}, which hash alike",
                        known.text, format.text
                    ));
                }
            }
        }
        Ok(())
    }

    /// The messages in the bytes of a buffer.
    pub fn read(&self, buffer: &[u8]) -> DebugLog<'_> {
        let mut all = buffer.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let count = all.next().unwrap_or(0) as usize;
        let (is_complete, mut words) = (count <= all.len(), all.take(count));
        let mut log = DebugLog { messages: Vec::new(), is_complete };
        while let Some(number) = words.next() {
            let Some(message) = self.message(number, &mut words) else {
                return DebugLog { is_complete: false, ..log };
            };
            log.messages.push(message);
        }
        log
    }

    fn message(&self, number: u32, words: &mut impl Iterator<Item = u32>) -> Option<DebugMessage<'_>> {
        let format = self.0.get(&number)?;
        let mut lane = |scalar: Scalar| {
            let low = u64::from(words.next()?);
            Some(if scalar.bits() == 64 { u64::from(words.next()?) << 32 | low } else { low })
        };
        let argument = |&(scalar, lanes): &(Scalar, u8)| {
            Some((scalar, (0..lanes).map(|_| lane(scalar)).collect::<Option<_>>()?))
        };
        Some(DebugMessage {
            format: &format.text,
            arguments: format.arguments.iter().map(argument).collect::<Option<_>>()?,
        })
    }
}
