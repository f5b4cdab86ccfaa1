//! Reads a body. Each step is checked before the builder is asked to take it.

use smallvec::SmallVec;

use super::Reader;
use super::input::{Input, Read};
use crate::cache::format::content;
use crate::cache::format::{LANE_COUNTS, floating, operand, operation as tag, reverse, step};
use crate::debug::{Content, DebugValue};
use crate::text::syntax;
use crate::{
    AddressSpace, AluOp, AttributeKind, Body, Build, Builder, Construct, ConstructKind, DebugNode, Deref,
    Flags, Globals, Instruction, Intrinsic, Operation, Parameter, Scalar, Source, Swizzle, Texture,
    TextureKind, TextureOperand, TextureOptions, Value, ValueType,
};

pub(super) struct Template {
    operation: Operation,
    ty: ValueType,
    flags: Flags,
    is_alu: bool,
    operands: usize,
    attributes: SmallVec<[u32; 6]>,
    /// The role of each operand of a texture instruction, if the file has them in another order.
    roles: Vec<TextureOperand>,
}

struct Code<'a> {
    builder: Builder<'a>,
    floats: Vec<Source>,
    results: Vec<Source>,
    /// Each open construct, and how many of its arms are still to start.
    open: Vec<(Construct, usize)>,
    /// Each phi with how many of `phi_operands` are its own.
    phis: Vec<(Value, usize)>,
    phi_operands: Vec<usize>,
    sources: Vec<Source>,
}

fn swizzle(input: &mut Input<'_>) -> Read<Swizzle> {
    let packed = input.wide()?;
    let count = input.look_up(&LANE_COUNTS, packed as usize & 7)?;
    let told = |position: u8| (packed >> (3 + 4 * position)) as u8 & 15;
    let found = match count {
        1 => Some(Swizzle::splat(told(0), 1)),
        ..=5 => Swizzle::new(&[told(0), told(1), told(2), told(3), told(4)][..count.into()]),
        _ if told(0) == told(1) => Some(Swizzle::splat(told(0), count)),
        _ => Swizzle::new(
            &std::array::from_fn::<u8, 16, _>(|position| told(0) + position as u8)[..count.into()],
        ),
    };
    found.ok_or_else(|| input.malformed("there is no such swizzle"))
}

/// A value of type `ty` as an ALU operation reads all of it.
#[inline]
fn listed(value: Value, ty: ValueType) -> Source {
    Source { value, swizzle: Swizzle::identity(ty.lanes()) }
}

impl Code<'_> {
    #[inline(always)]
    fn operand(&self, input: &mut Input<'_>, is_alu: bool) -> Read<Source> {
        let code = input.number::<usize>()?;
        let position = code >> operand::SHIFT;
        let source = match code as u64 & operand::IS_FLOATING {
            0 => input.look_up(&self.results, self.results.len().wrapping_sub(position + 1))?,
            _ => input.look_up(&self.floats, position)?,
        };
        match (code as u64 & operand::HAS_SWIZZLE, is_alu) {
            (0, false) => Ok(source.value.into()),
            (0, true) => Ok(source),
            (_, true) => Ok(Source { swizzle: swizzle(input)?, ..source }),
            (_, false) => Err(input.malformed("only an ALU operand has a swizzle")),
        }
    }

    #[inline]
    fn instruction(&mut self, input: &mut Input<'_>, template: &Template) -> Read {
        let Template { operation, ty, flags, is_alu, operands: count, ref attributes, ref roles } = *template;
        let is_phi = matches!(operation, Operation::Phi);
        self.sources.clear();
        for _ in 0..count {
            if is_phi {
                self.phi_operands.push(input.number()?);
            } else {
                self.sources.push(self.operand(input, is_alu)?);
            }
        }
        if !roles.is_empty() {
            let mut operands: Vec<_> = roles.iter().zip(self.sources.drain(..)).collect();
            operands.sort_unstable();
            self.sources.extend(operands.into_iter().map(|(_, source)| source));
        }
        let value = self
            .builder
            .emit(Instruction { operation, ty, flags, operands: &self.sources, attributes })
            .value;
        if is_phi {
            self.phis.push((value, count));
        }
        if !matches!(ty, ValueType::Void) {
            self.results.push(listed(value, ty));
        }
        Ok(())
    }

    fn open(&mut self, input: &mut Input<'_>, kind: ConstructKind) -> Read {
        let later_arms = match kind {
            ConstructKind::Switch => input.count()?,
            _ => usize::from(kind == ConstructKind::If),
        };
        let hint = input.hint()?;
        let has_operand = matches!(kind, ConstructKind::If | ConstructKind::Switch);
        let operand = if has_operand { Some(self.operand(input, false)?) } else { None };
        self.open.push((self.builder.open(kind, operand, hint), later_arms));
        Ok(())
    }

    /// The construct so many levels out from the innermost, if it is of this kind.
    fn enclosing(&self, input: &Input<'_>, levels: usize, kind: Option<ConstructKind>) -> Read<Construct> {
        let found = self.open.iter().nth_back(levels).map(|frame| frame.0);
        let fitting =
            found.filter(|&construct| kind.is_none_or(|kind| self.builder.body().kind(construct) == kind));
        fitting.ok_or_else(|| input.malformed("a jump has no target"))
    }

    fn terminator(&mut self, input: &mut Input<'_>, code: u64) -> Read {
        match code {
            step::IF => self.open(input, ConstructKind::If)?,
            step::SWITCH => self.open(input, ConstructKind::Switch)?,
            step::LOOP => self.open(input, ConstructKind::Loop)?,
            step::SCOPE => self.open(input, ConstructKind::Scope)?,
            step::BREAK => {
                let levels = input.number()?;
                self.builder.break_from(self.enclosing(input, levels, None)?);
            }
            step::CONTINUE => {
                let levels = input.number()?;
                self.builder.continue_loop(self.enclosing(input, levels, Some(ConstructKind::Loop))?);
            }
            step::FALLTHROUGH => {
                self.enclosing(input, 0, Some(ConstructKind::Switch))?;
                self.builder.fall_through();
            }
            step::RETURN => self.builder.return_void(),
            step::RETURN_VALUE => self.builder.return_value(self.operand(input, false)?),
            step::UNREACHABLE => self.builder.unreachable(),
            _ => return Err(input.malformed("unknown kind of step")),
        }
        Ok(())
    }

    /// Goes on to the next block that control reaches, if the body has one.
    fn next_block(&mut self, input: &mut Input<'_>) -> Read<bool> {
        while !self.builder.is_reachable() {
            let Some((construct, later_arms)) = self.open.pop() else { return Ok(false) };
            if later_arms == 0 {
                self.builder.close();
                continue;
            }
            self.open.push((construct, later_arms - 1));
            if self.builder.body().kind(construct) == ConstructKind::If {
                self.builder.open_else();
            } else {
                let values: SmallVec<[u64; 4]> =
                    (0..input.count()?).map(|_| input.wide()).collect::<Read<_>>()?;
                self.builder.open_case(&values, input.flag()?);
            }
        }
        Ok(true)
    }

    fn finish(mut self, input: &Input<'_>) -> Read<Body> {
        let (mut body, mut codes) = (self.builder.finish(), self.phi_operands.into_iter());
        for (phi, count) in self.phis {
            self.sources.clear();
            for code in codes.by_ref().take(count) {
                let table =
                    if code as u64 & operand::IS_FLOATING == 0 { &self.results } else { &self.floats };
                self.sources.push(input.look_up(table, code >> operand::SHIFT)?.value.into());
            }
            body.set_operands(phi, &self.sources);
        }
        Ok(body)
    }
}

impl Reader<'_> {
    pub(super) fn body(&mut self, globals: &mut Globals, parameters: &[Parameter]) -> Read<Body> {
        let (start, values, blocks) = (self.input.remaining(), self.input.count()?, self.input.count()?);
        let mut builder = Builder::with_capacity(globals, values, blocks);
        let mut floats = Vec::with_capacity(values.min(64));
        for _ in 0..self.input.count()? {
            let value = self.floating(&mut builder, parameters)?;
            floats.push(listed(value, builder.body().ty(value)));
        }
        let mut code = Code {
            builder,
            floats,
            results: Vec::with_capacity(values),
            open: Vec::new(),
            phis: Vec::new(),
            phi_operands: Vec::new(),
            sources: Vec::with_capacity(16),
        };
        loop {
            let position = match self.input.wide()? {
                number @ step::TEMPLATE.. => usize::try_from(number - step::TEMPLATE).unwrap_or(usize::MAX),
                step::NEW_TEMPLATE => {
                    let template = self.template(code.builder.globals())?;
                    self.templates.push(template);
                    self.templates.len() - 1
                }
                step::NOTE => {
                    self.note(&mut code)?;
                    continue;
                }
                step::LOCATION => {
                    code.builder.set_location(self.location()?);
                    continue;
                }
                end => {
                    code.terminator(&mut self.input, end)?;
                    if code.next_block(&mut self.input)? { continue } else { break }
                }
            };
            let template =
                self.templates.get(position).ok_or_else(|| self.input.malformed("unknown template"))?;
            code.instruction(&mut self.input, template)?;
        }
        // Or many small bodies could each hold on to room for the whole file.
        if values + blocks > start - self.input.remaining() {
            return Err(self.input.malformed("a body is smaller than it says"));
        }
        code.finish(&self.input)
    }

    fn note(&mut self, code: &mut Code<'_>) -> Read {
        let (variable, path) = (
            DebugNode::from_index(self.input.number::<u32>()? as usize),
            self.input.list(Input::number)?.into(),
        );
        let location = self.location()?.ok_or_else(|| self.input.malformed("a note has no location"))?;
        let content = match self.input.wide()? {
            content::GONE => Content::Gone,
            content::VALUE => Content::Value(code.operand(&mut self.input, true)?),
            content::CONSTANT => Content::Constant(self.input.list(Input::wide)?.into()),
            _ => return Err(self.input.malformed("unknown kind of note")),
        };
        let is_past_end = |source: &Source| {
            source.swizzle.iter().any(|lane| lane >= code.builder.body().ty(source.value).lanes())
        };
        if matches!(&content, Content::Value(source) if is_past_end(source)) {
            return Err(self.input.malformed("a note reads a lane that its value lacks"));
        }
        let scalar =
            if content == Content::Gone { Scalar::U32 } else { self.input.name(Scalar::from_name)? };
        code.builder.add_debug_value(DebugValue { variable, path, scalar, content, location });
        Ok(())
    }

    fn floating(&mut self, builder: &mut Builder<'_>, parameters: &[Parameter]) -> Read<Value> {
        Ok(match self.input.wide()? {
            code @ (floating::NUMBER | floating::REVERSED) => {
                let (ty, mut lanes) = (self.number_type()?, [0; 16]);
                let lanes = &mut lanes[..ty.lanes().into()];
                for lane in &mut *lanes {
                    let stored = self.input.wide()?;
                    *lane = if code == floating::REVERSED { reverse(stored, ty.bits()) } else { stored };
                }
                builder.constant(ty.bits(), lanes)
            }
            floating::NULL => builder.zero(self.value_type()?),
            floating::UNDEF => builder.undef(self.value_type()?),
            floating::VARIABLE => builder.variable(self.input.one_of(&self.variables)?),
            floating::SYMBOLIC => {
                let constant = self.input.one_of(&self.constants)?;
                let bits =
                    builder.globals().symbolic_bits(constant).filter(|&bits| ValueType::is_bit_size(bits));
                let bits = bits.ok_or_else(|| self.input.malformed("an operand is not symbolic"))?;
                builder.body_mut().add_floating(Operation::Symbolic(constant), ValueType::number(bits, 1))
            }
            floating::PARAMETER => {
                let index = self.input.number()?;
                let parameter = parameters
                    .get(index as usize)
                    .ok_or_else(|| self.input.malformed("unknown parameter"))?;
                builder.parameter(index, parameter.ty)
            }
            _ => return Err(self.input.malformed("unknown kind of floating value")),
        })
    }

    fn template(&mut self, globals: &Globals) -> Read<Template> {
        let mut roles = Vec::new();
        let (operation, ty) = (self.operation(globals, &mut roles)?, self.value_type()?);
        let flags =
            Flags::from_bits(self.input.number()?).ok_or_else(|| self.input.malformed("unknown flags"))?;
        let (operands, known) = (self.input.count()?, globals.listed_attributes(operation));
        let stored =
            known.get(..self.input.number()?).ok_or_else(|| self.input.malformed("too many attributes"))?;
        // An attribute that was added since the file was written is 0.
        let mut attributes = SmallVec::from_elem(0, known.len());
        for (word, attribute) in attributes.iter_mut().zip(stored) {
            *word = match attribute.kind() {
                AttributeKind::Number | AttributeKind::Access | AttributeKind::Spirv(_) => {
                    self.input.number()?
                }
                AttributeKind::AluOp => self.input.name(AluOp::from_name)? as u32,
                AttributeKind::AddressSpace => self.input.name(AddressSpace::from_name)? as u32,
                AttributeKind::Scalar => self.input.name(Scalar::from_name)? as u32,
                AttributeKind::Type => self.ty()?.index() as u32,
                AttributeKind::Text => self.input.one_of(&self.texts)?.index() as u32,
            };
        }
        attributes.truncate(crate::attribute::stored_length(known, &attributes));
        Ok(Template {
            operation,
            ty,
            flags,
            is_alu: syntax::is_alu(globals, operation),
            operands,
            attributes,
            roles,
        })
    }

    fn operation(&mut self, globals: &Globals, roles: &mut Vec<TextureOperand>) -> Read<Operation> {
        let input = &mut self.input;
        Ok(match input.wide()? {
            tag::ALU => Operation::Alu(input.name(AluOp::from_name)?),
            tag::INTRINSIC => Operation::Intrinsic(input.name(Intrinsic::from_name)?),
            tag::EXTENSION => Operation::Extension(input.name(|name| globals.registry().find(name))?),
            tag::TEXTURE => {
                let kind = input.name(TextureKind::from_name)?;
                let options = TextureOptions::from_bits(input.number()?)
                    .ok_or_else(|| input.malformed("unknown options"))?;
                let stored = input.list(|input| input.name(TextureOperand::from_name))?;
                let texture = Texture::new(kind, options, stored.iter().copied());
                if !stored.is_sorted_by(|first, second| first < second) {
                    if texture.operands().count() != stored.len() {
                        return Err(input.malformed("two operands of a texture instruction have one role"));
                    }
                    *roles = stored;
                }
                Operation::Texture(texture)
            }
            tag::CALL => Operation::Call(input.one_of(&self.functions)?),
            tag::CALLBACK => {
                Operation::Callback(input.name(Intrinsic::from_name)?, input.one_of(&self.functions)?)
            }
            tag::PHI => Operation::Phi,
            tag::MEMBER => Operation::Deref(Deref::Member(input.number()?)),
            tag::ELEMENT => Operation::Deref(Deref::Element),
            tag::OFFSET => Operation::Deref(Deref::Offset(input.number()?)),
            tag::CAST => Operation::Deref(Deref::Cast(input.number()?)),
            _ => return Err(input.malformed("unknown kind of operation")),
        })
    }
}
