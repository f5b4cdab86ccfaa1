//! The debug information outside functions. It is written last, and names only what the code has declared.

use hashbrown::HashMap;
use nacre_ir::debug::{DebugInfo, Operand, SourceRecord};
use nacre_ir::{DebugContext, DebugNode, Location, Scalar};
use nacre_spirv::{Extension, Op, ShaderDebugInfo as Info, SourceLanguage};

use super::ModuleWriter;
use crate::number::{Class, Id, Shape, Words};

/// The most bytes of text in one `OpSource`, well within an instruction's words.
const LONGEST_TEXT: usize = 4 * 0xfff0;

#[derive(Default)]
pub(super) struct Debug<'m> {
    /// The id of each node.
    nodes: Vec<Id>,
    /// The `DebugSource` of each file.
    sources: HashMap<&'m str, Id>,
    /// Each `DebugInlinedAt`, by the call that it stands for; none if that has no scope.
    calls: HashMap<Location, Option<Id>>,
    /// What follows the nodes: each with its id.
    later: Vec<(Id, Info, Words)>,
    expression: Option<Id>,
    set: Option<Id>,
}

impl<'m> ModuleWriter<'m> {
    fn debug_info(&self) -> Option<&'m DebugInfo> {
        self.ir.globals().debug()
    }

    /// Gives the nodes their ids, so that code can name them.
    pub(crate) fn reserve_debug_nodes(&mut self) {
        let globals = self.ir.globals();
        for node in self.debug_info().into_iter().flat_map(|debug| &debug.nodes) {
            let id = self.fresh();
            self.debug.nodes.push(id);
            if let (Info::DebugSource, &[Operand::Text(file), ..]) = (node.instruction, &node.operands[..]) {
                let known = self.debug.sources.entry(&globals[file]).or_insert(id);
                *known = if node.operands.len() > 1 { id } else { *known };
            }
        }
    }

    pub(crate) fn debug_node(&self, node: DebugNode) -> Id {
        self.debug.nodes[node.index()]
    }

    pub(crate) fn debug_source(&self, location: Location) -> Option<Id> {
        self.debug.sources.get(&self.ir.globals()[location.file]).copied()
    }

    pub(crate) fn debug_set(&mut self) -> Id {
        let version = self.debug_info().map_or(0, |debug| debug.version).max(100);
        let id =
            self.debug.set.unwrap_or_else(|| self.import(&format!("NonSemantic.Shader.DebugInfo.{version}")));
        *self.debug.set.insert(id)
    }

    fn add_later(&mut self, instruction: Info, operands: Words) -> Id {
        let id = self.fresh();
        self.debug.later.push((id, instruction, operands));
        id
    }

    /// The expression that leaves a value as it is.
    pub(crate) fn debug_expression(&mut self) -> Id {
        let id = self.debug.expression.unwrap_or_else(|| self.add_later(Info::DebugExpression, Words::new()));
        *self.debug.expression.insert(id)
    }

    /// The operands of the `DebugScope` for a context, if it has a scope, as has each call around it.
    pub(crate) fn debug_scope(&mut self, context: DebugContext) -> Option<Words> {
        let contexts = self.debug_info()?.contexts();
        let call_around = |context: Option<DebugContext>| contexts[context?.index()].inlined_at;
        let calls = std::iter::successors(call_around(Some(context)), |call| call_around(call.context));
        let unknown: Vec<Location> = calls.take_while(|call| !self.debug.calls.contains_key(call)).collect();
        let scope_of = |this: &Self, context: Option<DebugContext>| {
            let context = contexts[context?.index()];
            let call = context.inlined_at.map_or(Some(None), |call| this.debug.calls[&call].map(Some))?;
            Some([this.debug_node(context.scope?)].into_iter().chain(call).collect::<Words>())
        };
        for call in unknown.into_iter().rev() {
            let id = scope_of(self, call.context).map(|mut operands| {
                operands.insert(0, self.word(call.line));
                self.add_later(Info::DebugInlinedAt, operands)
            });
            self.debug.calls.insert(call, id);
        }
        scope_of(self, Some(context))
    }

    /// A constant, unless its type would take a capability.
    pub(crate) fn debug_number(&mut self, scalar: Scalar, lanes: &[u64]) -> Option<Id> {
        let shape = Shape::new(Class::of(scalar), scalar.bits(), lanes.len() as u8);
        (self.profile.computes(shape.class, shape.bits) && lanes.len() <= 4)
            .then(|| self.constant(shape, lanes))
    }

    fn debug_operand(&mut self, operand: Operand) -> Option<Id> {
        match operand {
            Operand::Void => Some(self.result_type(None)),
            Operand::Node(node) => Some(self.debug_node(node)),
            Operand::Text(text) => Some(self.string(text)),
            Operand::Number(scalar, bits) => self.debug_number(scalar, &[bits]),
            Operand::Constant(scalar, constant) => {
                Some(self.scalar_constant(constant, Shape::new(Class::of(scalar), scalar.bits(), 1)))
            }
            Operand::Variable(variable) => {
                self.ir.globals().variable(variable).and(self.variables[variable]).map(|pointer| pointer.id)
            }
            _ => None,
        }
    }

    fn write_source(&mut self, record: &SourceRecord) {
        let mut text = record.text.map(|text| &self.ir.globals()[text]);
        match record.op {
            Op::SourceExtension => {
                _ = self.sections.sources.begin(record.op).string(text.unwrap_or_default())
            }
            Op::ModuleProcessed => {
                _ = self.sections.processes.begin(record.op).string(text.unwrap_or_default())
            }
            _ => {
                let (language, version) = self.ir.header().source.unwrap_or((SourceLanguage::Unknown, 0));
                let file = record.file.map(|file| self.string(file));
                let mut opening: Words = [language.0, version].into_iter().chain(file).collect();
                text = text.filter(|_| file.is_some());
                loop {
                    let mut instruction = self.sections.sources.begin(if opening.is_empty() {
                        Op::SourceContinued
                    } else {
                        Op::Source
                    });
                    instruction.words(&std::mem::take(&mut opening));
                    let Some((piece, rest)) =
                        text.map(|text| text.split_at(text.floor_char_boundary(LONGEST_TEXT)))
                    else {
                        break;
                    };
                    instruction.string(piece);
                    text = Some(rest);
                    if rest.is_empty() {
                        break;
                    }
                }
            }
        }
    }

    fn write_node(&mut self, op: Op, id: Id, instruction: Info, operands: &[Id]) {
        let (void, set) = (self.result_type(None), self.debug_set());
        self.sections.debug.begin(op).words(&[void, id, set, instruction.0]).words(operands);
    }

    /// Writes the source's language, its files and the nodes.
    pub(crate) fn describe_source(&mut self) {
        let (none, header) = (DebugInfo::default(), self.ir.header());
        let debug = self.debug_info().unwrap_or(&none);
        if header.source.is_some()
            && !self.options.strip_names
            && debug.sources.iter().all(|record| record.op != Op::Source)
        {
            self.write_source(&SourceRecord::new(Op::Source, None, None));
        }
        debug.sources.iter().for_each(|record| self.write_source(record));
        let has_forward_form =
            self.profile.features().extensions.contains(Extension::SPV_KHR_relaxed_extended_instruction);
        let operands: Vec<Vec<Option<Id>>> = debug
            .nodes
            .iter()
            .map(|node| node.operands.iter().map(|&it| self.debug_operand(it)).collect())
            .collect();
        let nothing = if operands.iter().flatten().any(Option::is_none) { self.fresh() } else { 0 };
        if nothing != 0 {
            self.write_node(Op::ExtInst, nothing, Info::DebugInfoNone, &[]);
        }
        for (index, (node, operands)) in debug.nodes.iter().zip(operands).enumerate() {
            let looks_ahead = node
                .operands
                .iter()
                .any(|operand| matches!(operand, Operand::Node(other) if other.index() >= index));
            let op =
                if looks_ahead && has_forward_form { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst };
            let operands: Words = operands.into_iter().map(|id| id.unwrap_or(nothing)).collect();
            self.write_node(op, self.debug.nodes[index], node.instruction, &operands);
        }
        for (id, instruction, operands) in std::mem::take(&mut self.debug.later) {
            self.write_node(Op::ExtInst, id, instruction, &operands);
        }
    }
}
