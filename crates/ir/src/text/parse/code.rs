//! Reads a function's control flow. Each step is checked before the builder is asked to take it.

use hashbrown::HashMap;

use super::declarations::PendingBody;
use super::lexer::{Kind, Lexeme, Parsed};
use super::operand::{Operand, Values, lane};
use super::{Parser, Spans, define};
use crate::text::literal::Style;
use crate::text::syntax::edge_name;
use crate::{
    Block, Body, Build, Builder, Construct, ConstructKind, Functions, Globals, Hint, Source, Value, ValueType,
};

/// An open construct.
#[derive(Clone, Copy)]
struct Frame<'a> {
    construct: Construct,
    kind: ConstructKind,
    label: Option<Lexeme<'a>>,
    /// False between the cases of a switch.
    in_arm: bool,
    /// What a bare `break` and a bare `continue` refer to.
    breaks: Option<Construct>,
    repeats: Option<Construct>,
}

pub(super) struct Code<'a, 'b> {
    pub(super) parser: &'b mut Parser<'a>,
    pub(super) builder: Builder<'b>,
    pub(super) functions: &'b Functions,
    pub(super) values: Values<'a>,
    /// The phis, whose operands may be defined after them.
    pub(super) phis: Vec<(Value, Lexeme<'a>, Vec<Operand<'a>>)>,
    result: ValueType,
    open: Vec<Frame<'a>>,
    labels: HashMap<&'a str, Construct>,
    tags: HashMap<Block, Lexeme<'a>>,
}

pub(super) fn body<'a>(
    parser: &mut Parser<'a>,
    globals: &mut Globals,
    functions: &Functions,
    pending: PendingBody<'a>,
) -> Parsed<Body> {
    let data = &functions[pending.function];
    parser.lexer = pending.lexer;
    let mut code = Code {
        parser,
        builder: Builder::new(globals),
        functions,
        values: Values::new(),
        phis: Vec::new(),
        result: data.result,
        open: Vec::new(),
        labels: HashMap::new(),
        tags: HashMap::new(),
    };
    for ((&symbol, parameter), index) in pending.parameters.iter().zip(&data.parameters).zip(0..) {
        let value = code.builder.parameter(index, parameter.ty);
        code.define_value(symbol, value)?;
    }
    let (mut value_spans, mut block_spans) = (Spans::default(), Spans::default());
    loop {
        code.parser.lexer.skip_separators();
        let (start, block) = (code.parser.lexer.next.start, code.builder.current_block());
        let is_last = code.open.is_empty() && code.parser.lexer.eat("}");
        if !is_last {
            code.statement()?;
        }
        let span = start..code.parser.lexer.taken;
        value_spans.fill(code.builder.body().value_bound(), span.clone());
        if let Some(block) = block.filter(|&block| is_last || Some(block) != code.builder.current_block()) {
            block_spans.fill(block.index() + 1, span);
        }
        if is_last {
            break;
        }
    }
    let Code { parser, builder, values, phis, tags, .. } = code;
    let mut body = builder.finish();
    for (phi, at, operands) in phis {
        let sources = phi_sources(&mut body, phi, at, &operands, &values, &tags)?;
        body.set_phi_sources(phi, &sources);
        value_spans.fill(body.value_bound(), at.span());
    }
    parser.places.bodies.insert(pending.function, (value_spans, block_spans));
    Ok(body)
}

/// Puts a phi's operands in the order of its block's predecessors.
fn phi_sources(
    body: &mut Body,
    phi: Value,
    at: Lexeme<'_>,
    operands: &[Operand<'_>],
    values: &Values<'_>,
    tags: &HashMap<Block, Lexeme<'_>>,
) -> Parsed<Vec<Source>> {
    let predecessors = body.block(phi).map_or(&[][..], |block| body.predecessors(block));
    let name_of = |from: &Block| tags.get(from).map(|tag| tag.text).or_else(|| edge_name(body, *from));
    let names: Vec<Option<&str>> = predecessors.iter().map(name_of).collect();
    let listed = || {
        let shown: Vec<_> = names.iter().take(8).map(|name| name.unwrap_or("a jump with no `as`")).collect();
        shown.join(", ") + if names.len() > shown.len() { ", ..." } else { "" }
    };
    if names.is_empty() {
        return Err(at.fault("a function cannot start with a phi"));
    }
    if operands.len() != names.len() {
        return Err(at.fault(format_args!("the phi needs one operand for each edge: {}", listed())));
    }
    let mut edges = HashMap::new();
    for (edge, name) in names.iter().enumerate() {
        if let Some(name) = name.filter(|&name| edges.insert(name, edge).is_some()) {
            return Err(at.fault(format_args!("two edges to this phi are called `{name}`")));
        }
    }
    let mut sources = vec![None; names.len()];
    for (position, operand) in operands.iter().enumerate() {
        let edge = match operand.name {
            None => position,
            Some(name) => {
                *edges.get(name.text).ok_or_else(|| name.expected(&format!("an edge ({})", listed())))?
            }
        };
        let expected = (body.ty(phi), Style::Guess);
        if sources[edge].replace(operand.resolve(body, values, expected)?).is_some() {
            return Err(operand.name.unwrap_or(operand.at).fault("this edge already has an operand"));
        }
    }
    Ok(sources.into_iter().flatten().collect())
}

impl<'a> Code<'a, '_> {
    pub(super) fn define_value(&mut self, symbol: Lexeme<'a>, value: Value) -> Parsed {
        if symbol.text.contains('.') {
            return Err(symbol.fault("a value's name has no `.`"));
        }
        define(&mut self.values, symbol, value)
    }

    fn statement(&mut self) -> Parsed {
        let first = self.parser.lexer.next;
        if self.parser.lexer.eat("}") {
            return self.close();
        }
        if self.open.last().is_some_and(|frame| !frame.in_arm) {
            return self.case();
        }
        if let Some(&after) = self.parser.symbols.local_declarations.get(&first.start) {
            self.parser.lexer = after;
            return self.parser.lexer.end_statement();
        }
        if !self.builder.is_reachable() && first.text != "unreachable" {
            return Err(first.fault("control never gets here"));
        }
        let label = self.parser.lexer.eat_kind(Kind::Symbol(b'^'));
        if label.is_some() {
            self.parser.lexer.expect(":")?;
        }
        let keyword = self.parser.lexer.next;
        match (ConstructKind::from_name(keyword.text), keyword.text) {
            (Some(kind), _) => return self.open_construct(kind, label),
            _ if label.is_some() => return Err(keyword.expected("`if`, `switch`, `loop` or `scope`")),
            (_, "break" | "continue" | "fallthrough") => self.jump()?,
            (_, "return") => {
                self.parser.lexer.take();
                if self.parser.lexer.at_statement_end() {
                    self.builder.return_void();
                } else {
                    let value = self.lone_operand(self.result, Style::Guess)?;
                    self.builder.return_value(value);
                }
            }
            _ if self.parser.lexer.eat("note") => self.note()?,
            _ if self.parser.lexer.eat("unreachable") => self.builder.unreachable(),
            _ => self.instruction()?,
        }
        self.parser.lexer.end_statement()
    }

    pub(super) fn lone_operand(&mut self, ty: ValueType, style: Style) -> Parsed<Source> {
        let operand = self.parser.operand(self.builder.globals_mut())?;
        operand.resolve(self.builder.body_mut(), &self.values, (ty, style))
    }

    fn open_construct(&mut self, kind: ConstructKind, label: Option<Lexeme<'a>>) -> Parsed {
        self.parser.lexer.take();
        let operand = match kind {
            ConstructKind::If => Some(self.lone_operand(ValueType::BOOL, Style::Signed)?),
            ConstructKind::Switch => Some(self.lone_operand(ValueType::WORD, Style::Signed)?),
            ConstructKind::Loop | ConstructKind::Scope => None,
        };
        let mut hint = Hint::Unspecified;
        self.parser.lexer.list("[", "]", |lexer| {
            lexer.expect(if kind == ConstructKind::Loop { "unroll" } else { "flatten" })?;
            lexer.expect("=")?;
            lexer.named("`always` or `never`", Hint::from_name).map(|named| hint = named)
        })?;
        self.parser.lexer.expect("{")?;
        let construct = self.builder.open(kind, operand, hint);
        let (breaks, repeats) = self.open.last().map_or((None, None), |outer| (outer.breaks, outer.repeats));
        self.open.push(Frame {
            construct,
            kind,
            label,
            in_arm: kind != ConstructKind::Switch,
            breaks: if kind == ConstructKind::If { breaks } else { Some(construct) },
            repeats: if kind == ConstructKind::Loop { Some(construct) } else { repeats },
        });
        label.map_or(Ok(()), |label| define(&mut self.labels, label, construct))
    }

    fn case(&mut self) -> Parsed {
        let (lexer, body) = (&mut self.parser.lexer, self.builder.body());
        let Some(frame) = self.open.last_mut() else { return Ok(()) };
        let selector =
            body.block_operand(body.header(frame.construct)).map(|selector| body.ty(selector).bits());
        let bits = selector.filter(|&bits| ValueType::is_bit_size(bits)).unwrap_or(64);
        if !lexer.eat("case") && lexer.next.text != "default" {
            return Err(lexer.next.expected("`case` or `default`"));
        }
        let (mut values, mut default, mut first) = (Vec::new(), false, true);
        while lexer.more(&mut first, "{")? {
            if lexer.eat("default") {
                default = true;
            } else {
                values.push(lane(lexer.take(), bits, Style::Signed)?);
            }
        }
        frame.in_arm = true;
        self.builder.open_case(&values, default);
        Ok(())
    }

    /// What follows a closing brace.
    fn close(&mut self) -> Parsed {
        let Some(frame) = self.open.last_mut() else { return Ok(()) };
        if frame.kind == ConstructKind::Switch && std::mem::take(&mut frame.in_arm) {
            return Ok(());
        }
        let mut ahead = self.parser.lexer;
        ahead.skip_separators();
        let lacks_else =
            frame.kind == ConstructKind::If && self.builder.body().arms(frame.construct).len() == 1;
        if lacks_else && ahead.eat("else") {
            self.parser.lexer = ahead;
            self.builder.open_else();
            return self.parser.lexer.expect("{");
        }
        if let Some(label) = frame.label {
            self.labels.remove(label.text);
        }
        self.open.pop();
        self.builder.close();
        Ok(())
    }

    fn jump(&mut self) -> Parsed {
        let keyword = self.parser.lexer.take();
        let (block, frame) = (self.builder.current_block(), self.open.last().copied());
        if keyword.text == "fallthrough" {
            if frame.is_none_or(|frame| frame.kind != ConstructKind::Switch) {
                return Err(
                    keyword.fault("`fallthrough` belongs at the end of a case, outside any other construct")
                );
            }
            self.builder.fall_through();
        } else {
            let repeats = keyword.text == "continue";
            let target = match self.parser.lexer.eat_kind(Kind::Symbol(b'^')) {
                Some(label) => super::look_up(&self.labels, label, "enclosing construct")?,
                None => (frame.and_then(|frame| if repeats { frame.repeats } else { frame.breaks }))
                    .ok_or_else(|| {
                        keyword.fault(format_args!("there is nothing here to {}", keyword.text))
                    })?,
            };
            match self.builder.body().kind(target) {
                _ if !repeats => self.builder.break_from(target),
                ConstructKind::Loop => self.builder.continue_loop(target),
                _ => return Err(keyword.fault("only a loop can be continued")),
            }
        }
        if self.parser.lexer.eat("as") {
            let tag = self.parser.lexer.expect_kind(Kind::Word, "a name for the edge")?;
            self.tags.extend(block.map(|block| (block, tag)));
        }
        Ok(())
    }
}
