//! Finds where a large composite is used for the last time, so that an insertion can reuse its temporary.
//!
//! ```text
//! %b = OpCompositeInsert %x %a 1            store temporary[1], %x
//! %c = OpCompositeInsert %y %b 2      =>    store temporary[2], %y
//! ```
//!
//! A function is scanned at its first such insertion. Most have none.

use hashbrown::HashMap;
use nacre_ir::{Build, ConstructKind};
use nacre_spirv::{Instruction, Op};

use crate::context::Context;
use crate::index::{FunctionInfo, Index};

/// The uses of a value that has a temporary to itself. All are in the block that defines it, or in
/// that of the last one, so none of the others can run after that one but by way of a loop.
struct Uses {
    /// The label of the block that defines it.
    home: u32,
    /// The label of the last use's block, and where that use starts.
    last: (u32, usize),
}

/// By id, for the large composites whose temporaries no other value points into.
pub(super) struct LastUses(HashMap<u32, Uses>);

impl LastUses {
    fn of(index: &Index<'_>, function: &FunctionInfo) -> Self {
        let (mut uses, mut label) = (Self(HashMap::new()), 0);
        let code = index.reader.at(function.words.start as usize).flatten();
        let code = code.take_while(|instruction| instruction.offset() < function.words.end as usize);
        let mut phi_operands = Vec::new();
        for instruction in code {
            match instruction.op() {
                Op::Label => label = instruction.words()[1],
                // These are read at the ends of other blocks, perhaps later ones.
                Op::Phi => phi_operands.extend_from_slice(instruction.arguments()),
                _ => uses.visit(index, &instruction, label),
            }
            let has_own_temporary = matches!(
                instruction.op(),
                Op::CompositeInsert
                    | Op::CompositeConstruct
                    | Op::Load
                    | Op::Phi
                    | Op::Select
                    | Op::FunctionCall
            );
            if let (true, Some(id)) = (has_own_temporary, instruction.result())
                && !index.is_small(index.definitions[id as usize].ty)
            {
                uses.0.insert(id, Uses { home: label, last: (label, 0) });
            }
        }
        for id in &phi_operands {
            uses.0.remove(id);
        }
        uses
    }

    fn visit(&mut self, index: &Index<'_>, instruction: &Instruction<'_>, label: u32) {
        let arguments = instruction.arguments();
        // Whether the operands are read there and then. A part that is a composite is left in place.
        let (operands, are_copied) = match instruction.op() {
            Op::CompositeExtract => {
                (&arguments[..1], !index.definitions[instruction.words()[2] as usize].ty.is_composite())
            }
            Op::CompositeInsert | Op::Store => (&arguments[..2], true),
            Op::FunctionCall | Op::ReturnValue => (arguments, true),
            Op::Line | Op::Load | Op::VectorShuffle | Op::LoopMerge | Op::SelectionMerge | Op::Switch => {
                return;
            }
            // A literal may be taken for an id, which is at worst too careful.
            _ => (arguments, false),
        };
        for id in operands {
            match self.0.get_mut(id) {
                Some(uses) if are_copied && [uses.home, label].contains(&uses.last.0) => {
                    uses.last = (label, instruction.offset())
                }
                Some(_) => {
                    self.0.remove(id);
                }
                None => {}
            }
        }
    }
}

impl Context<'_> {
    /// Whether the present instruction may change the temporary of its operand `id`.
    pub(super) fn may_consume(&mut self, id: u32) -> bool {
        /// How many constructs are searched for a loop between the definition and this use.
        const MOST_DEPTH: usize = 64;
        let (index, function) = (self.index, self.frame.function);
        let uses = self.frame.last_uses.get_or_insert_with(|| LastUses::of(index, function));
        if uses.0.get(&id).is_none_or(|uses| uses.last.1 != self.frame.offset) {
            return false;
        }
        let (body, home) = (self.builder.body(), self.tables.entries[id as usize].block);
        let innermost = self.builder.current_block().and_then(|block| body.parent(block));
        let around = std::iter::successors(innermost, |&inner| body.parent(body.header(inner)));
        let mut between = around.take_while(|&construct| body.header(construct) >= home).enumerate();
        between.all(|(depth, construct)| depth < MOST_DEPTH && body.kind(construct) != ConstructKind::Loop)
    }
}
