//! The debug information outside functions. What makes no sense in it is left out, since it has no meaning.

use nacre_ir::debug::{Node, Operand, SourceRecord};
use nacre_ir::{DebugNode, Text};
use nacre_spirv::{ExtendedSet, Op, ShaderDebugInfo};

use super::Importer;
use crate::error::Result;
use crate::index::{Index, Kind, KnownId, text_of};
use crate::ty::Sort;

impl<'a> Index<'a> {
    /// The instruction and the operands of the `OpExtInst` with these words, if it is one of debug information.
    pub(crate) fn debug_instruction(&self, words: &'a [u32]) -> Option<(ShaderDebugInfo, &'a [u32])> {
        let is_extended = matches!(Op(words[0] as u16), Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        (is_extended && matches!(self.extended_set(words[3]), Ok(ExtendedSet::ShaderDebugInfo)))
            .then(|| (ShaderDebugInfo(words[4]), &words[5..]))
    }

    /// The same for the instruction that defines `id`.
    pub(crate) fn debug_definition(&self, id: u32) -> Option<(ShaderDebugInfo, &'a [u32])> {
        self.expect(id, Kind::Skipped).ok().and_then(|_| self.debug_instruction(self.words_of(id)))
    }

    /// The instructions that become nodes. The calls that something was inlined at become contexts.
    fn debug_nodes(&self) -> impl Iterator<Item = (&'a [u32], ShaderDebugInfo)> {
        let all = self.debug.iter().flatten().map(|&offset| self.words_at(offset));
        all.filter_map(|words| Some((words, self.debug_instruction(words)?.0)))
            .filter(|(_, it)| *it != ShaderDebugInfo::DebugInlinedAt)
    }
}

fn bytes_of(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

impl Importer<'_> {
    /// Numbers the nodes, so that code can name them.
    pub(crate) fn reserve_debug_nodes(&mut self) {
        let index = self.index;
        index.debug_nodes().enumerate().for_each(|(position, (words, _))| self.remember(words[2], position));
    }

    pub(crate) fn debug_node(&self, id: u32) -> Option<DebugNode> {
        self.index
            .expect(id, Kind::Skipped)
            .ok()
            .and_then(|_| self.made(id))
            .map(|place| DebugNode::from_index(place as usize))
    }

    /// It makes no variable, so that the module has the same ones without debug information.
    fn debug_operand(&mut self, id: u32) -> Result<Operand> {
        let Ok(&definition) = self.index.definition(id) else { return Ok(Operand::None) };
        let (ty, known) = (definition.ty, KnownId(definition.data));
        Ok(match definition.kind {
            Kind::Skipped => self.debug_node(id).map_or(Operand::None, Operand::Node),
            Kind::String => Operand::Text(self.text(id)?),
            Kind::Type if ty.sort == Sort::Void => Operand::Void,
            Kind::Variable => self
                .made(id)
                .map_or(Operand::None, |place| Operand::Variable(self.tables.variables[place as usize].1)),
            Kind::Constant if !ty.is_number() || ty.lanes > 1 => Operand::None,
            Kind::Constant if self.index.is_symbolic(known) => {
                Operand::Constant(ty.scalar, self.scalar(known)?)
            }
            Kind::Constant => self
                .index
                .known_lanes(known, 1)
                .map_or(Operand::None, |lanes| Operand::Number(ty.scalar, lanes[0])),
            _ => Operand::None,
        })
    }

    fn sources(&mut self) -> Vec<SourceRecord> {
        let index = self.index;
        let mut records: Vec<(Op, Option<Text>, Option<Vec<u8>>)> = Vec::new();
        for words in index.debug.iter().flatten().map(|&offset| index.words_at(offset)) {
            match (Op(words[0] as u16), records.last_mut()) {
                // One with no file says no more than the header does.
                (Op::Source, _) if words.len() > 3 => {
                    records.push((
                        Op::Source,
                        self.text(words[3]).ok(),
                        (words.len() > 4).then(|| bytes_of(&words[4..]).collect()),
                    ));
                }
                (Op::SourceContinued, Some((Op::Source, _, Some(text)))) => {
                    text.extend(bytes_of(&words[1..]))
                }
                (op @ (Op::SourceExtension | Op::ModuleProcessed), _) => {
                    records.push((op, None, Some(bytes_of(&words[1..]).collect())))
                }
                _ => {}
            }
        }
        let mut text = |bytes: Vec<u8>| self.globals.add_text(&String::from_utf8_lossy(&bytes));
        records
            .into_iter()
            .map(|(op, file, bytes)| SourceRecord::new(op, file, bytes.map(&mut text)))
            .collect()
    }

    /// Fills in the files and the nodes, once the module has all its variables.
    pub(crate) fn finish_debug_information(&mut self) -> Result<()> {
        let (index, sources) = (self.index, self.sources());
        if !sources.is_empty() {
            self.globals.debug_mut().sources = sources;
        }
        for (words, instruction) in index.debug_nodes() {
            let operands = words[5..].iter().map(|&id| self.debug_operand(id)).collect::<Result<_>>()?;
            let debug = self.globals.debug_mut();
            debug.nodes.push(Node::new(instruction, operands));
            if debug.version == 0 {
                let name = text_of(&index.words_of(words[3])[2..]);
                debug.version =
                    name.rsplit('.').next().and_then(|version| version.parse().ok()).unwrap_or(100);
            }
        }
        Ok(())
    }
}
