//! Turns words into the assembly language of `spirv-as`.

use std::fmt::{self, Write};

use crate::grammar::write_mask;
use crate::names::Names;
use crate::number::{FloatFormat, NumberType};
use crate::pattern::Context;
use crate::{
    Category, ExtendedSet, Header, Instruction, Op, Operand, OperandKind, Parser, ReadError, Reader,
};

/// How to disassemble. The default is that of `spirv-dis`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Shows ids as numbers, not as names drawn from `OpName`, types and constants.
    pub raw_ids: bool,
    /// Leaves out the opening comment that shows the header.
    pub no_header: bool,
    /// Starts each line in the first column, instead of aligning the opcodes.
    pub no_indent: bool,
    /// Ends each line with a comment that gives the instruction's offset in bytes.
    pub offsets: bool,
    /// Shows an instruction that does not fit the grammar as `OpUnknown` and its words, instead of failing.
    pub allow_unknown: bool,
}

/// Disassembles a module with the default options.
///
/// ```
/// let words = nacre_spirv::assemble("%1 = OpTypeFloat 32\n%2 = OpConstant %1 0.5")?;
/// assert!(nacre_spirv::disassemble(&words)?.ends_with("%float_0_5 = OpConstant %float 0.5\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the header or an instruction does not fit the grammar.
pub fn disassemble(words: &[u32]) -> Result<String, ReadError> {
    disassemble_with(words, &DisassembleOptions::default())
}

/// Disassembles a module.
///
/// # Errors
/// As for [`disassemble`].
pub fn disassemble_with(words: &[u32], options: &DisassembleOptions) -> Result<String, ReadError> {
    let reader = Reader::new(words)?;
    let names = if options.raw_ids { Names::default() } else { Names::of(reader.clone()) };
    let mut printer = Printer { out: String::new(), names, indent: if options.no_indent { 0 } else { 15 } };
    // Writing to a string cannot fail.
    if !options.no_header {
        _ = printer.header(reader.header());
    }
    let mut parser = Parser::new();
    for instruction in reader {
        let instruction = instruction?;
        _ = match parser.operands(&instruction) {
            Ok(_) => printer.instruction(&instruction, &parser.operands, &parser.context),
            Err(_) if options.allow_unknown => printer.unknown(&instruction),
            Err(error) => return Err(error),
        };
        if options.offsets {
            _ = write!(printer.out, " ; {:#010x}", 4 * instruction.offset());
        }
        printer.out.push('\n');
    }
    Ok(printer.out)
}

struct Printer {
    out: String,
    names: Names,
    indent: usize,
}

impl Printer {
    fn header(&mut self, Header { version, generator, bound }: Header) -> fmt::Result {
        let (tool, release) = (generator >> 16, generator & 0xffff);
        writeln!(
            self.out,
            "; SPIR-V\n; Version: {version}\n; Generator: {tool}; {release}\n; Bound: {bound}\n; Schema: 0"
        )
    }

    fn unknown(&mut self, instruction: &Instruction<'_>) -> fmt::Result {
        let (op, count, indent) = (instruction.op().0, instruction.words().len(), self.indent);
        write!(self.out, "{:indent$}OpUnknown({op}, {count})", "")?;
        instruction.operands().iter().try_for_each(|word| write!(self.out, " {word}"))
    }

    fn id(&mut self, id: u32) -> fmt::Result {
        match self.names.get(id) {
            Some(name) => write!(self.out, "%{name}"),
            None => write!(self.out, "%{id}"),
        }
    }

    fn instruction(
        &mut self,
        instruction: &Instruction<'_>,
        operands: &[Operand<'_>],
        context: &Context,
    ) -> fmt::Result {
        let start = self.out.len();
        if let Some(result) = instruction.result() {
            self.id(result)?;
            self.out.push_str(" = ");
        }
        let padding = self.indent.saturating_sub(self.out.len() - start);
        self.out.insert_str(start, &"               "[..padding]);
        write!(self.out, "{}", instruction.op())?;
        // What has no spelling is shown as raw words, after which the assembler takes no names.
        let mut raw = false;
        for operand in operands.iter().filter(|operand| operand.kind() != OperandKind::IdResult) {
            if operand.kind().category() == Category::Id {
                self.out.push(' ');
                self.id(operand.words()[0])?;
                continue;
            }
            let before = self.out.len();
            self.out.push(' ');
            raw = raw || self.literal(operand, instruction.operands(), context).is_none();
            if raw {
                self.out.truncate(before);
                operand.words().iter().try_for_each(|word| write!(self.out, " !{word:#x}"))?;
            }
        }
        Ok(())
    }

    /// Writes an operand that is no id; `None` if its spelling would not give the same words.
    fn literal(&mut self, operand: &Operand<'_>, all: &[u32], context: &Context) -> Option<()> {
        let (kind, words, word) = (operand.kind(), operand.words(), operand.words()[0]);
        let out = &mut self.out;
        match kind {
            OperandKind::LiteralString => {
                let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                let padded = String::from_utf8(bytes).ok()?;
                let text = Some(padded.trim_end_matches('\0')).filter(|text| !text.contains('\0'))?;
                out.push('"');
                for each in text.chars() {
                    out.extend(matches!(each, '"' | '\\').then_some('\\').into_iter().chain([each]));
                }
                out.write_char('"')
            }
            OperandKind::LiteralFloat => NumberType::Float(FloatFormat::SINGLE).write(out, word.into()),
            OperandKind::LiteralContextDependentNumber => {
                let number = context.number_type(all[0])?;
                let value = words.iter().rev().fold(0, |value, word| value << 32 | u64::from(*word));
                number.write(out, Some(value).filter(|value| number.canonical(*value) == *value)?)
            }
            OperandKind::LiteralExtInstInteger => {
                // `spirv-as` knows this set by number only.
                let named = |set: &ExtendedSet| *set != ExtendedSet::DebugBreak;
                match context.set(all[2]).filter(named).and_then(|set| set.instruction(word)) {
                    Some(row) => out.write_str(row.name()),
                    None => write!(out, "{word}"),
                }
            }
            OperandKind::LiteralSpecConstantOpInteger => out.write_str(&Op(word as u16).name()?[2..]),
            _ => match kind.category() {
                Category::ValueEnum => out.write_str(kind.enumerant(word)?.name()),
                Category::BitEnum if word == 0 => out.write_str(kind.enumerant(0)?.name()),
                Category::BitEnum => write_mask(out, kind.enumerants(), word),
                _ => write!(out, "{word}"),
            },
        }
        .ok()
    }
}
