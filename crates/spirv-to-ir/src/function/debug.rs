//! Lines, scopes and the values of local variables.
//!
//! A variable that `DebugDeclare` names gets a note at each store and load, so that it does not
//! matter what becomes of its memory:
//!
//! ```text
//! OpStore %x %sum              =>      note x = %sum
//! OpFunctionCall %f %x                 note x = gone
//! ```
//!
//! Nothing here builds an instruction or a constant, so the code is the same without it.

use hashbrown::HashMap;
use nacre_ir::debug::{Content, Context as Place, DebugValue};
use nacre_ir::{Build, DebugContext, DebugNode, Location, Text};
use nacre_spirv::{Instruction, Op, ShaderDebugInfo as Info};

use crate::context::{Context, Held};
use crate::error::Result;
use crate::index::{FunctionInfo, Index, Kind, KnownId};
use crate::ty::{Sort, Ty};

/// The most access chains between a variable and a pointer, and the most calls around a scope.
const MOST_STEPS: usize = 64;

/// A part of a variable of the source. A path that is not known is all of it.
#[derive(Clone, PartialEq)]
struct Part {
    variable: u32,
    path: Option<Vec<u32>>,
}

/// What is known in one function.
#[derive(Default)]
pub(super) struct Debug {
    /// What each pointer that a `DebugDeclare` names is.
    declared: HashMap<u32, Part>,
    line: Option<Location>,
    /// The ids of the scope, and of the call that it was inlined at, or zeroes.
    scope: [u32; 2],
    contexts: HashMap<[u32; 2], DebugContext>,
    name: Option<Text>,
    no_file: Option<Text>,
    /// What each variable was last said to hold in this block, and in which part.
    said: HashMap<u32, (Option<Vec<u32>>, Vec<Content>)>,
    /// The `DebugFunction` that it defines.
    pub(super) function: Option<DebugNode>,
}

/// The part that a `DebugDeclare` or a `DebugValue` with these operands is about. An expression
/// would give the value another meaning.
fn part_of(index: &Index<'_>, operands: &[u32]) -> Option<Part> {
    let &[variable, _, expression, ref indices @ ..] = operands else { return None };
    let is_plain = index.debug_definition(expression).is_none_or(|(_, operations)| operations.is_empty());
    let path =
        indices.iter().map(|&id| index.integer_if_constant(id)?.try_into().ok()).collect::<Option<_>>();
    Some(Part { variable, path: path.filter(|_| is_plain) })
}

impl Debug {
    pub(super) fn of(index: &Index<'_>, function: &FunctionInfo) -> Self {
        let mut debug = Self::default();
        let all = index.debug.is_some().then(|| index.reader.at(function.words.start as usize).flatten());
        for instruction in
            all.into_iter().flatten().take_while(|it| it.offset() < function.words.end as usize)
        {
            if let Some((Info::DebugDeclare, operands)) = index.debug_instruction(instruction.words()) {
                debug.declared.extend(part_of(index, operands).map(|part| (operands[1], part)));
            }
        }
        debug
    }

    /// The part that a pointer leads to, if it is into a declared variable.
    fn target(&self, index: &Index<'_>, mut pointer: u32) -> Option<Part> {
        let mut chains = Vec::new();
        while !self.declared.contains_key(&pointer) {
            index.expect(pointer, Kind::Local).ok().filter(|_| chains.len() < MOST_STEPS)?;
            if !matches!(index.op_of(pointer), Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) {
                return None;
            }
            chains.push(&index.words_of(pointer)[4..]);
            pointer = index.words_of(pointer)[3];
        }
        let Part { variable, path } = self.declared[&pointer].clone();
        let further =
            chains.into_iter().rev().flatten().map(|&id| index.integer_if_constant(id)?.try_into().ok());
        Some(Part {
            variable,
            path: path.and_then(|path| path.into_iter().map(Some).chain(further).collect()),
        })
    }
}

impl Context<'_> {
    /// The file of a scope or a `DebugSource`.
    fn file_of(&mut self, id: u32) -> Option<Text> {
        let source = match self.index.debug_definition(id)? {
            (Info::DebugFunction, &[_, _, source, ..]) | (Info::DebugLexicalBlock, &[source, ..]) => source,
            _ => id,
        };
        let (Info::DebugSource, &[file, ..]) = self.index.debug_definition(source)? else { return None };
        self.text(file).ok()
    }

    fn no_file(&mut self) -> Text {
        *self.frame.debug.no_file.get_or_insert_with(|| self.builder.globals_mut().add_text(""))
    }

    /// The name of the function that a scope is in.
    fn function_name(&mut self, scope: u32) -> Option<Text> {
        let index = self.index;
        let parent = |&scope: &u32| match index.debug_definition(scope)? {
            (Info::DebugLexicalBlock, &[_, _, _, parent, ..]) => Some(parent),
            _ => None,
        };
        match index.debug_definition(std::iter::successors(Some(scope), parent).take(MOST_STEPS).last()?) {
            Some((Info::DebugFunction, &[name, ..])) => self.text(name).ok(),
            _ => self.frame.debug.name.or_else(|| {
                self.frame.debug.name =
                    Some(self.builder.globals_mut().add_text(&index.name(self.frame.function.id)?));
                self.frame.debug.name
            }),
        }
    }

    /// Recurses on the calls that the source has inlined already, to a bounded depth.
    fn context_of(&mut self, key @ [scope, inlined]: [u32; 2], depth: usize) -> DebugContext {
        if let Some(&known) = self.frame.debug.contexts.get(&key) {
            return known;
        }
        let mut place = Place::default();
        (place.function, place.scope) = (self.function_name(scope), self.importer().debug_node(scope));
        if let Some((Info::DebugInlinedAt, &[line, outer, ref further @ ..])) =
            self.index.debug_definition(inlined)
            && depth < MOST_STEPS
        {
            let file = self.file_of(outer).unwrap_or_else(|| self.no_file());
            let mut call = Location::new(file, self.index.word_constant(line).unwrap_or(0), 0);
            call.context = Some(self.context_of([outer, further.first().copied().unwrap_or(0)], depth + 1));
            place.inlined_at = Some(call);
        }
        let context = self.builder.globals_mut().debug_mut().add_context(place);
        self.frame.debug.contexts.insert(key, context);
        context
    }

    fn update_location(&mut self) {
        let (mut location, scope) = (self.frame.debug.line, self.frame.debug.scope);
        if self.index.debug.is_some() && (location.is_some() || scope != [0; 2]) {
            let file = location
                .map(|line| line.file)
                .or_else(|| self.file_of(scope[0]))
                .unwrap_or_else(|| self.no_file());
            location.get_or_insert(Location::new(file, 0, 0)).context = Some(self.context_of(scope, 0));
        }
        self.builder.set_location(location);
    }

    pub(super) fn set_line(&mut self, line: Option<(Text, u32, u32)>) {
        self.frame.debug.line = line.map(|(file, line, column)| Location::new(file, line, column));
        self.update_location();
    }

    /// Lines and scopes end with their block.
    pub(super) fn end_debug_block(&mut self) {
        (self.frame.debug.line, self.frame.debug.scope) = (None, [0; 2]);
        self.frame.debug.said = HashMap::new();
        self.builder.set_location(None);
    }

    /// Follows an instruction of debug information. One that makes no sense is skipped like the rest.
    pub(super) fn debug_instruction(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let index = self.index;
        let Some((kind, operands)) = index.debug_instruction(index.words_at(instruction.offset() as u32))
        else {
            return Ok(());
        };
        match (kind, operands) {
            (Info::DebugNoLine, _) => self.set_line(None),
            (Info::DebugLine, &[source, line, _, column, ..]) => {
                if let (Some(file), Ok(line), Ok(column)) =
                    (self.file_of(source), index.word_constant(line), index.word_constant(column))
                {
                    self.set_line(Some((file, line, column)));
                }
            }
            _ if index.debug.is_none() => {}
            (Info::DebugScope | Info::DebugNoScope, _) => {
                self.frame.debug.scope = [0, 1].map(|position| operands.get(position).copied().unwrap_or(0));
                self.update_location();
            }
            (Info::DebugFunctionDefinition, &[function, _]) => {
                self.frame.debug.function = self.importer().debug_node(function)
            }
            (Info::DebugValue, &[_, value, ..]) if let Some(part) = part_of(index, operands) => {
                self.note(part, Some(value))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Notes what an instruction that has just been lowered has done to the declared variables.
    pub(super) fn note_variables(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (index, words) = (self.index, instruction.words());
        let target = |context: &Self, pointer| context.frame.debug.target(index, pointer);
        match instruction.op() {
            _ if self.frame.debug.declared.is_empty() => Ok(()),
            Op::Store => target(self, words[1]).map_or(Ok(()), |part| self.note(part, Some(words[2]))),
            // After a merge, or in a callee, this is the first that is seen of the value.
            Op::Load => target(self, words[3])
                .filter(|part| part.path.is_some())
                .map_or(Ok(()), |part| self.note(part, Some(words[2]))),
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::Variable | Op::Line => Ok(()),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                if index.definitions[words[2] as usize].kind == Kind::Skipped =>
            {
                Ok(())
            }
            Op::CompositeExtract
            | Op::CompositeInsert
            | Op::VectorShuffle
            | Op::SelectionMerge
            | Op::LoopMerge => Ok(()),
            op => {
                // Whatever else takes a pointer may write through it.
                let operands = match op {
                    Op::CopyMemory => &words[1..2],
                    Op::ExtInst => &words[5..],
                    _ => instruction.arguments(),
                };
                let parts: Vec<Part> = operands.iter().filter_map(|&id| target(self, id)).collect();
                parts.into_iter().try_for_each(|part| self.note(part, None))
            }
        }
    }

    /// Adds what each leaf of a small value holds. Recurses once for each level of `ty`.
    fn leaves(&self, held: Held, ty: Ty, note: &DebugValue, all: &mut Vec<DebugValue>) -> Result<()> {
        let (index, mut note) = (self.index, note.clone());
        match held {
            Held::Parts(_) | Held::Known(_) if ty.is_composite() && index.is_small(ty) => {
                for position in 0..index.part_count(ty) {
                    let part = match held {
                        Held::Parts(start) => self.tables.parts[(start + position) as usize],
                        Held::Known(known) => Held::Known(index.known_part(known, position)),
                        _ => held,
                    };
                    let mut inner = note.clone();
                    inner.path = note.path.iter().copied().chain([position]).collect();
                    self.leaves(part, index.part_type(ty, position)?, &inner, all)?;
                }
                return Ok(());
            }
            _ if !ty.is_number() || ty.sort == Sort::OtherFloat => {}
            Held::Leaf(source) => (note.scalar, note.content) = (ty.scalar, Content::Value(source)),
            Held::Known(known)
                if known != KnownId::UNDEF
                    && let Ok(lanes) = index.known_lanes(known, ty.lanes) =>
            {
                (note.scalar, note.content) = (ty.scalar, Content::Constant(lanes.as_slice().into()));
            }
            _ => {}
        }
        all.push(note);
        Ok(())
    }

    /// Says that a part holds the value `id`, or else that it is gone.
    fn note(&mut self, Part { variable, path }: Part, id: Option<u32>) -> Result<()> {
        let Some(node) = self.importer().debug_node(variable) else { return Ok(()) };
        let mut location = self.builder.location().unwrap_or_else(|| Location::new(self.no_file(), 0, 0));
        // A note needs a scope, and where the code has none, the variable's own will do.
        if let (0, Some((Info::DebugLocalVariable, &[_, _, _, _, _, parent, ..]))) =
            (self.frame.debug.scope[0], self.index.debug_definition(variable))
        {
            location.context = Some(self.context_of([parent, 0], 0));
        }
        let (mut note, mut all) = (DebugValue::gone(node, location), Vec::new());
        note.path = path.clone().unwrap_or_default().into();
        let value = id.filter(|_| path.is_some()).and_then(|id| {
            match (&self.tables.entries[id as usize], self.index.constant(id)) {
                (_, Ok((known, ty))) => Some((Held::Known(known), ty)),
                (entry, _) => (entry.stamp == self.tables.stamp).then_some((entry.held, entry.ty)),
            }
        });
        match value {
            Some((held, ty)) => self.leaves(held, ty, &note, &mut all)?,
            None => all.push(note),
        }
        let said = (path, all.iter().map(|note| note.content.clone()).collect());
        if self.frame.debug.said.get(&variable) != Some(&said) || self.frame.debug.scope[1] != 0 {
            self.frame.debug.said.insert(variable, said);
            all.into_iter().for_each(|note| self.builder.add_debug_value(note));
        }
        Ok(())
    }
}
