//! Writes a body.

use super::Writer;
use crate::cache::format::{LANE_COUNTS, floating, operand, operation as tag, reverse, step};

use crate::cache::format::content;
use crate::debug::{Content, DebugValue};
use crate::{
    AddressSpace, AluOp, AttributeKind, Block, Body, Construct, ConstructKind, Deref, Flags, Operation, Role,
    Scalar, SideTable, Source, Swizzle, Terminator, Text, Type, Value, ValueType,
};

/// All of an instruction but the values that it reads: its operand count and attributes come last.
pub(super) type Template<'a> = (Operation, ValueType, Flags, usize, &'a [u32]);

/// Each value's position among the floating values, or else among the results.
struct Numbering<'a> {
    body: &'a Body,
    positions: SideTable<Value, u64>,
    /// How many results have been written.
    written: u64,
}

fn packed(swizzle: Swizzle) -> u64 {
    let length = LANE_COUNTS.iter().position(|&count| count == swizzle.count()).expect("a valid swizzle");
    let told = if swizzle.count() > 5 { 2 } else { swizzle.count() };
    (0..told).rev().fold(0, |lanes, position| lanes << 4 | u64::from(swizzle.get(position))) << 3
        | length as u64
}

impl<'a> Writer<'a> {
    pub(super) fn body(&mut self, body: &'a Body) {
        let (mut numbering, floats) = number_values(body);
        self.out.count(floats.len() + body.blocks().flat_map(|block| body.instructions(block)).count());
        self.out.count(body.blocks().filter(|&block| body.is_reachable(block)).count());
        self.out.count(floats.len());
        floats.into_iter().for_each(|value| self.floating(body, value));

        let (mut depths, mut location) = (body.construct_table(0), None);
        for construct in body.constructs() {
            depths[construct] = body.parent(body.header(construct)).map_or(0, |outer| depths[outer] + 1);
        }
        for block in body.blocks().filter(|&block| body.is_reachable(block)) {
            if let Role::Arm(construct, arm) = body.role(block)
                && let Some(case) = body.cases(construct).get(arm as usize)
            {
                self.out.list(case.values().iter().copied());
                self.out.number(case.is_default());
            }
            let mut notes = body.debug_values(block).into_iter().peekable();
            for value in body.instructions(block) {
                let is_due = |after: Option<Value>| {
                    body.operation(value) != Operation::Phi
                        && after.is_none_or(|after| body.next(after) == Some(value))
                };
                while let Some((_, note)) = notes.next_if(|(after, _)| is_due(*after)) {
                    self.note(&numbering, &note);
                }
                if std::mem::replace(&mut location, body.location(value)) != location {
                    self.out.number(step::LOCATION);
                    self.location(location);
                }
                self.instruction(&numbering, value);
                numbering.written += u64::from(body.ty(value) != ValueType::Void);
            }
            notes.for_each(|(_, note)| self.note(&numbering, &note));
            self.terminator(&numbering, block, &depths);
        }
    }

    fn note(&mut self, numbering: &Numbering<'_>, note: &DebugValue) {
        self.out.numbers([step::NOTE, note.variable.index() as u64]);
        self.out.list(note.path.iter().copied());
        self.location(Some(note.location));
        match &note.content {
            Content::Gone => return self.out.number(content::GONE),
            Content::Value(source) => {
                self.out.number(content::VALUE);
                self.operand(numbering, *source, false);
            }
            Content::Constant(lanes) => {
                self.out.number(content::CONSTANT);
                self.out.list(lanes.iter().copied());
            }
        }
        self.out.name(note.scalar.name());
    }

    fn floating(&mut self, body: &Body, value: Value) {
        let (operation, ty) = (body.operation(value), body.ty(value));
        match (operation, body.constant(value)) {
            (_, Some(lanes)) => {
                let reversed = || lanes.iter().map(|&lane| reverse(lane, ty.bits()));
                if reversed().max() < lanes.iter().copied().max() {
                    self.out.numbers([floating::REVERSED, ty.bits().into()]);
                    self.out.list(reversed());
                } else {
                    self.out.numbers([floating::NUMBER, ty.bits().into()]);
                    self.out.list(lanes.iter().copied());
                }
            }
            (Operation::Symbolic(constant), _) => {
                self.out.numbers([floating::SYMBOLIC, self.definitions.constant(constant).into()])
            }
            (Operation::Parameter(index), _) => self.out.numbers([floating::PARAMETER, index.into()]),
            (Operation::Variable(variable), _) => {
                self.out.numbers([floating::VARIABLE, self.definitions.variable(variable).into()]);
            }
            _ => {
                self.out.number(if operation == Operation::Undef { floating::UNDEF } else { floating::NULL });
                self.value_type(ty);
            }
        }
    }

    fn operand(&mut self, numbering: &Numbering<'_>, source: Source, is_of_phi: bool) {
        let (body, position) = (numbering.body, numbering.positions[source.value]);
        let code = match body.block(source.value) {
            None => position << operand::SHIFT | operand::IS_FLOATING,
            Some(_) if is_of_phi => position << operand::SHIFT,
            Some(_) => (numbering.written - position - 1) << operand::SHIFT,
        };
        match body.whole(source) {
            Some(_) => self.out.number(code),
            None => self.out.numbers([code | operand::HAS_SWIZZLE, packed(source.swizzle)]),
        }
    }

    fn instruction(&mut self, numbering: &Numbering<'a>, value: Value) {
        let it = numbering.body.instruction(value);
        let template = (it.operation, it.ty, it.flags, it.operands.len(), it.attributes);
        let fresh = self.templates.len() as u64;
        match *self.templates.entry(template).or_insert(fresh) {
            number if number == fresh => self.template(template),
            number => self.out.number(step::TEMPLATE + number),
        }
        it.operands
            .iter()
            .for_each(|&source| self.operand(numbering, source, it.operation == Operation::Phi));
    }

    fn template(&mut self, (operation, ty, flags, operands, attributes): Template<'_>) {
        self.out.number(step::NEW_TEMPLATE);
        self.operation(operation);
        self.value_type(ty);
        self.out.number(flags.bits());
        self.out.count(operands);
        self.out.count(attributes.len());
        for (attribute, &word) in self.module.globals().listed_attributes(operation).iter().zip(attributes) {
            let index = word as usize;
            match attribute.kind() {
                AttributeKind::Number | AttributeKind::Access | AttributeKind::Spirv(_) => {
                    self.out.number(word)
                }
                AttributeKind::AluOp => self.out.name(AluOp::ALL[index].name()),
                AttributeKind::AddressSpace => self.out.name(AddressSpace::ALL[index].name()),
                AttributeKind::Scalar => self.out.name(Scalar::ALL[index].name()),
                AttributeKind::Type => self.ty(Type::from_index(index)),
                AttributeKind::Text => self.out.number(self.definitions.text(Text::from_index(index))),
            }
        }
    }

    fn operation(&mut self, operation: Operation) {
        let out = &mut self.out;
        let (code, name) = match operation {
            Operation::Alu(op) => (tag::ALU, op.name()),
            Operation::Intrinsic(intrinsic) => (tag::INTRINSIC, intrinsic.info().name()),
            Operation::Callback(intrinsic, _) => (tag::CALLBACK, intrinsic.info().name()),
            Operation::Extension(extension) => {
                (tag::EXTENSION, self.module.globals().registry()[extension].name())
            }
            Operation::Texture(texture) => (tag::TEXTURE, texture.kind().name()),
            Operation::Call(callee) => {
                return out.numbers([tag::CALL, self.functions[callee].into()]);
            }
            Operation::Phi => return out.number(tag::PHI),
            Operation::Deref(Deref::Member(index)) => return out.numbers([tag::MEMBER, index.into()]),
            Operation::Deref(Deref::Element) => return out.number(tag::ELEMENT),
            Operation::Deref(Deref::Offset(stride)) => return out.numbers([tag::OFFSET, stride.into()]),
            Operation::Deref(Deref::Cast(alignment)) => return out.numbers([tag::CAST, alignment.into()]),
            Operation::Constant
            | Operation::Undef
            | Operation::Parameter(_)
            | Operation::Variable(_)
            | Operation::Symbolic(_) => {
                unreachable!("{operation:?} is in no block")
            }
        };
        out.number(code);
        out.name(name);
        if let Operation::Callback(_, callee) = operation {
            out.number(self.functions[callee]);
        }
        if let Operation::Texture(texture) = operation {
            out.number(texture.options().bits());
            out.count(texture.operands().count());
            texture.operands().for_each(|role| out.name(role.name()));
        }
    }

    fn terminator(&mut self, numbering: &Numbering<'_>, block: Block, depths: &SideTable<Construct, u64>) {
        let (body, out) = (numbering.body, &mut self.out);
        let between =
            |target: Construct| body.parent(block).map_or(0, |inner| depths[inner] - depths[target]);
        match body.terminator(block) {
            Terminator::Enter(construct) => {
                match body.kind(construct) {
                    ConstructKind::If => out.number(step::IF),
                    ConstructKind::Switch => out.numbers([step::SWITCH, body.arms(construct).len() as u64]),
                    ConstructKind::Loop => out.number(step::LOOP),
                    ConstructKind::Scope => out.number(step::SCOPE),
                }
                out.hint(body.hint(construct));
            }
            Terminator::Break(target) => out.numbers([step::BREAK, between(target)]),
            Terminator::Continue(target) => out.numbers([step::CONTINUE, between(target)]),
            Terminator::Fallthrough => out.number(step::FALLTHROUGH),
            Terminator::Return if body.block_operand(block).is_some() => out.number(step::RETURN_VALUE),
            Terminator::Return => out.number(step::RETURN),
            Terminator::Unreachable => out.number(step::UNREACHABLE),
        }
        if let Some(value) = body.block_operand(block) {
            self.operand(numbering, value.into(), false);
        }
    }
}

/// Numbers the results in program order and the floating values by first use, and lists those.
fn number_values(body: &Body) -> (Numbering<'_>, Vec<Value>) {
    let (mut positions, mut floats, mut results) = (body.value_table(u64::MAX), Vec::new(), 0);
    for block in body.blocks() {
        for value in body.instructions(block).filter(|&value| body.ty(value) != ValueType::Void) {
            positions[value] = results;
            results += 1;
        }
        let operands =
            body.instructions(block).flat_map(|user| body.operands(user)).map(|operand| operand.value);
        for value in operands.chain(body.block_operand(block)) {
            if body.operation(value).floats() && positions[value] == u64::MAX {
                positions[value] = floats.len() as u64;
                floats.push(value);
            }
        }
    }
    (Numbering { body, positions, written: 0 }, floats)
}
