//! Prints functions and their control flow.

use nacre_ir_opcodes::{Denormals, Rounding};

use super::{List, Printer, Token};
use crate::text::literal::{Lane, Style};
use crate::text::syntax::{DENORMALS, edge_name, ends_naturally};
use crate::{
    Block, Body, Construct, ConstructKind, Function, FunctionData, Hint, Operation, Role, SideTable,
    Terminator, Value, ValueType,
};

/// Which jumps name their targets.
struct Labels {
    /// For each construct, the number of its label if a jump needs one.
    numbers: SideTable<Construct, Option<u32>>,
    /// For each construct, what a bare `break` and a bare `continue` directly inside it refer to.
    defaults: SideTable<Construct, (Option<Construct>, Option<Construct>)>,
}

impl Labels {
    fn new(body: &Body) -> Self {
        let mut labels = Self { numbers: body.construct_table(None), defaults: SideTable::new() };
        for construct in body.constructs() {
            let outer = labels.defaults_at(body, body.header(construct));
            labels.defaults.push(match body.kind(construct) {
                ConstructKind::If => outer,
                ConstructKind::Loop => (Some(construct), Some(construct)),
                ConstructKind::Switch => (Some(construct), outer.1),
                // A reader would take a bare `break` for one from the loop around the scope.
                ConstructKind::Scope => (None, outer.1),
            });
        }
        for block in body.blocks() {
            if let Some(target) = labels.named_target(body, block) {
                labels.numbers[target] = Some(0);
            }
        }
        labels.numbers.values_mut().flatten().zip(0..).for_each(|(label, number)| *label = number);
        labels
    }

    fn defaults_at(&self, body: &Body, block: Block) -> (Option<Construct>, Option<Construct>) {
        body.parent(block).map_or((None, None), |parent| self.defaults[parent])
    }

    fn named_target(&self, body: &Body, block: Block) -> Option<Construct> {
        let (target, default) = match body.terminator(block) {
            Terminator::Break(target) => (target, self.defaults_at(body, block).0),
            Terminator::Continue(target) => (target, self.defaults_at(body, block).1),
            _ => return None,
        };
        (Some(target) != default && !ends_naturally(body, block)).then_some(target)
    }
}

/// The tag of the jump that ends `block`, if a phi has to name it.
fn tag(body: &Body, block: Block) -> Option<usize> {
    let (target, edge) = body.jump(block).filter(|(target, _)| target.index() < body.blocks().len())?;
    (body.phis(target).next().is_some() && edge_name(body, block).is_none()).then_some(edge)
}

fn is_silent(body: &Body, block: Block) -> bool {
    body.first(block).is_none()
        && body.notes_after(block, None).next().is_none()
        && ends_naturally(body, block)
        && tag(body, block).is_none()
}

/// The number of each value that an instruction in a block defines.
pub(super) fn number_values(data: &FunctionData, body: &Body) -> SideTable<Value, Option<u32>> {
    let mut numbers = body.value_table(None);
    let values = body.blocks().flat_map(|block| body.instructions(block));
    let results = values.filter(|&value| body.ty(value) != ValueType::Void);
    for (value, number) in results.zip(data.parameters.len() as u32..) {
        numbers[value] = Some(number);
    }
    numbers
}

impl Printer<'_> {
    pub(super) fn function(&mut self, function: Function, data: &FunctionData) {
        self.sink.start_function(function);
        self.linkage(data.linkage);
        self.keyword("fn");
        self.function_symbol(function);
        self.long_name(data.name.as_deref());
        self.signature(data);
        self.function_options(data);
        if let Some(body) = &data.body {
            self.plain(" {");
            self.end_line();
            for &variable in &self.names.locals[function] {
                self.indent(1);
                self.variable(variable);
            }
            self.body(data, body);
            self.plain("}");
        }
        self.end_line();
    }

    fn signature(&mut self, data: &FunctionData) {
        self.plain("(");
        let mut list = List::after("");
        for (parameter, number) in data.parameters.iter().zip(0..) {
            self.item(&mut list);
            self.show(Token::Definition(number), format_args!("%{number}"));
            if let Some(name) = &parameter.name {
                self.plain(" ");
                self.string(name);
            }
            self.plain(": ");
            self.value_type(parameter.ty);
            self.decorations(&parameter.decorations);
        }
        self.plain(")");
        if data.result != ValueType::Void {
            self.plain(" -> ");
            self.value_type(data.result);
        }
    }

    fn function_options(&mut self, data: &FunctionData) {
        let mut list = List::after(" [");
        if data.inline != Hint::Unspecified {
            self.item(&mut list);
            self.show(Token::Attribute, format_args!("inline={}", data.inline));
        }
        if let Some(node) = data.debug {
            self.item(&mut list);
            self.show(Token::Attribute, format_args!("debug={}", node.index()));
        }
        for bits in [16, 32, 64] {
            let (rounding, denormals) = (data.float_mode.rounding(bits), data.float_mode.denormals(bits));
            if rounding != Rounding::Unspecified {
                self.item(&mut list);
                self.show(Token::Attribute, format_args!("rounding{bits}={rounding}"));
            }
            if let Some((_, name)) = DENORMALS.iter().find(|entry| entry.0 == denormals)
                && denormals != Denormals::Unspecified
            {
                self.item(&mut list);
                self.show(Token::Attribute, format_args!("denormals{bits}={name}"));
            }
        }
        self.close(&list, "]");
    }

    fn body(&mut self, data: &FunctionData, body: &Body) {
        self.numbers = number_values(data, body);
        let labels = Labels::new(body);
        let mut depth = 1;
        for block in body.blocks() {
            self.role(body, block, &mut depth);
            let mut notes = body.debug_values(block).into_iter().peekable();
            for value in body.instructions(block) {
                let is_due = |after: Option<Value>| {
                    body.operation(value) != Operation::Phi
                        && after.is_none_or(|after| body.next(after) == Some(value))
                };
                while let Some((_, note)) = notes.next_if(|(after, _)| is_due(*after)) {
                    self.indent(depth);
                    self.note(body, &note);
                }
                self.sink.start_instruction(value);
                self.indent(depth);
                self.instruction(body, value);
                self.end_line();
            }
            for (_, note) in notes {
                self.indent(depth);
                self.note(body, &note);
            }
            self.sink.start_terminator(block);
            if let Terminator::Enter(construct) = body.terminator(block) {
                self.indent(depth);
                self.open_construct(body, construct, &labels);
                depth += 1;
            } else if !ends_naturally(body, block) || tag(body, block).is_some() {
                self.indent(depth);
                self.jump(body, block, data.result, &labels);
            }
        }
    }

    fn close_brace(&mut self, depth: &mut usize) {
        *depth = depth.saturating_sub(1);
        self.indent(*depth);
        self.plain("}");
        self.end_line();
    }

    fn role(&mut self, body: &Body, block: Block, depth: &mut usize) {
        match body.role(block) {
            Role::Arm(construct, arm) if body.kind(construct) == ConstructKind::Switch => {
                if arm > 0 {
                    self.close_brace(depth);
                }
                self.indent(*depth);
                self.case(body, construct, arm as usize);
                *depth += 1;
            }
            Role::Arm(_, 1) if !is_silent(body, block) => {
                self.indent(depth.saturating_sub(1));
                self.plain("} ");
                self.keyword("else");
                self.plain("{");
                self.end_line();
            }
            Role::Merge(construct) => {
                if body.kind(construct) == ConstructKind::Switch {
                    self.close_brace(depth);
                }
                self.close_brace(depth);
            }
            Role::Arm(..) | Role::Entry => {}
        }
    }

    fn case(&mut self, body: &Body, switch: Construct, arm: usize) {
        let case = &body.cases(switch)[arm];
        let bits = body.block_operand(body.header(switch)).map_or(64, |selector| body.ty(selector).bits());
        if !case.values().is_empty() || !case.is_default() {
            self.word(Token::Keyword, "case");
        }
        let mut list = List::after(if case.values().is_empty() { "" } else { " " });
        for &value in case.values() {
            self.item(&mut list);
            self.show(Token::Literal, Lane(value, bits, Style::Signed));
        }
        if case.is_default() {
            self.item(&mut list);
            self.word(Token::Keyword, "default");
        }
        self.plain(" {");
        self.end_line();
    }

    fn open_construct(&mut self, body: &Body, construct: Construct, labels: &Labels) {
        if let Some(number) = labels.numbers[construct] {
            self.show(Token::Label, format_args!("^{number}"));
            self.plain(": ");
        }
        self.keyword(body.kind(construct).name());
        if let Some(operand) = body.block_operand(body.header(construct)) {
            let ty =
                if body.kind(construct) == ConstructKind::If { ValueType::BOOL } else { ValueType::WORD };
            self.operand(body, operand.into(), (ty, Style::Signed), false);
            self.plain(" ");
        }
        if body.hint(construct) != Hint::Unspecified {
            let wish = if body.kind(construct) == ConstructKind::Loop { "unroll" } else { "flatten" };
            self.plain("[");
            self.show(Token::Attribute, format_args!("{wish}={}", body.hint(construct)));
            self.plain("] ");
        }
        self.plain("{");
        self.end_line();
    }

    fn jump(&mut self, body: &Body, block: Block, result: ValueType, labels: &Labels) {
        let keyword = match body.terminator(block) {
            Terminator::Break(_) => "break",
            Terminator::Continue(_) => "continue",
            Terminator::Fallthrough => "fallthrough",
            Terminator::Return => "return",
            Terminator::Enter(_) | Terminator::Unreachable => "unreachable",
        };
        self.word(Token::Keyword, keyword);
        if let Some(number) = labels.named_target(body, block).and_then(|target| labels.numbers[target]) {
            self.plain(" ");
            self.show(Token::Label, format_args!("^{number}"));
        }
        if let Some(edge) = tag(body, block) {
            self.plain(" ");
            self.keyword("as");
            self.show(Token::Label, format_args!("e{edge}"));
        }
        if let Some(operand) = body.block_operand(block) {
            self.plain(" ");
            self.operand(body, operand.into(), (result, Style::Guess), false);
        }
        self.end_line();
    }
}
