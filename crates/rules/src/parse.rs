//! Parses one line, inferring bit sizes by unification as it goes.

use nacre_ir_opcodes::{AluOp, AluOperand, BaseType, float_from_bits, float_to_bits};

use crate::lines::Tokens;
use crate::rule::*;

/// The matcher keeps this many variables on its stack.
pub(crate) const MOST_VARIABLES: usize = 8;
const MOST_DEPTH: usize = 16;
const MOST_NODES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Pattern,
    /// Inside `undef(...)`, which may mention a variable before the pattern binds it.
    Witness,
    Replacement,
    Guard,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    declarations: &'a [Declaration],
    place: Place,
    depth: usize,
    variables: Vec<Variable>,
    /// The inputs of the declared operation whose meaning is being read.
    arguments: Option<Vec<(&'a str, Expr)>>,
    /// Union-find over size classes.
    parents: Vec<usize>,
    sizes: Vec<Sizes>,
}

/// Parses what follows `op`.
pub(crate) fn declaration(text: &str, earlier: &[Declaration]) -> Result<Declaration, String> {
    let mut tokens = Tokens::new(text);
    let name = tokens.word()?.to_owned();
    if !name.contains('.') {
        return Err(format!("`{name}` needs a namespace, as in `driver.{name}`"));
    }
    if earlier.iter().any(|declaration| declaration.name == name) {
        return Err(format!("`{name}` is declared twice"));
    }
    tokens.expect("(")?;
    let (mut parameters, mut inputs) = (Vec::new(), Vec::new());
    while inputs.is_empty() || tokens.eat(",") {
        parameters.push(tokens.word()?.to_owned());
        tokens.expect(":")?;
        inputs.push(operand(tokens.word()?)?);
    }
    tokens.expect(")")?;
    tokens.expect("->")?;
    let output = operand(tokens.word()?)?;
    let commutes = tokens.eat("commutes");
    if inputs.len() > 4 || (commutes && inputs.get(1) != inputs.first()) {
        return Err("an operation has at most four inputs, and only two of one type can commute".into());
    }
    let meaning =
        if tokens.eat("=") { Some(tokens.rest().to_owned()) } else { tokens.finish().map(|()| None)? };
    Ok(Declaration { name, parameters, inputs, output, commutes, meaning })
}

fn operand(word: &str) -> Result<AluOperand, String> {
    [BaseType::Int, BaseType::Uint, BaseType::Float, BaseType::Bool]
        .into_iter()
        .flat_map(|base| base.sizes().iter().chain(&[0]).map(move |&bits| AluOperand::new(base, bits, 0)))
        .find(|operand| operand.to_string() == word)
        .ok_or_else(|| format!("`{word}` is not a type"))
}

/// Parses what follows a rule's name.
pub(crate) fn rule(name: String, text: &str, declarations: &[Declaration]) -> Result<Rule, String> {
    let mut parser = Parser {
        tokens: Tokens::new(text),
        declarations,
        place: Place::Pattern,
        depth: 0,
        variables: Vec::new(),
        arguments: None,
        parents: Vec::new(),
        sizes: Vec::new(),
    };
    let pattern = parser.expr()?;
    if !matches!(pattern.kind, Kind::Apply(..)) || pattern.once || pattern.name.is_some() {
        return Err("a pattern starts with an operation, with no name or `!`".into());
    }
    let mut unbound: Vec<usize> = (0..parser.variables.len()).collect();
    pattern.visit(&mut |expr| unbound.retain(|&at| expr.name != Some(at) && expr.kind != Kind::Variable(at)));
    if let Some(&variable) = unbound.first() {
        return Err(format!("`{}` is not bound by the pattern", parser.variables[variable].name));
    }
    parser.tokens.expect("=>")?;
    parser.place = Place::Replacement;
    let replacement = parser.expr()?;
    parser.unify(pattern.class, replacement.class)?;
    parser.place = Place::Guard;
    let mut guards = Vec::new();
    while parser.tokens.eat(if guards.is_empty() { "if" } else { "and" }) {
        let guard = parser.expr()?;
        parser.restrict(guard.class, 1)?;
        guards.push(guard);
    }
    let mut forbidden = 0;
    if parser.tokens.eat("unless") {
        while forbidden == 0 || !parser.tokens.rest().is_empty() {
            let word = parser.tokens.word()?;
            let known = unless::WORDS.iter().find(|(known, _)| *known == word);
            forbidden |= known.ok_or_else(|| format!("`{word}` is not a float restriction or mode"))?.1;
        }
    }
    parser.tokens.finish()?;
    let (text, variables) = (text.trim().to_owned(), std::mem::take(&mut parser.variables));
    let mut rule = parser.number_classes(Rule {
        name,
        text,
        pattern,
        replacement,
        guards,
        unless: forbidden,
        variables,
        classes: vec![],
    })?;
    rule.unless |= crate::permission::implied_restrictions(&rule);
    Ok(rule)
}

impl<'a> Parser<'a> {
    fn class(&mut self, sizes: Sizes) -> usize {
        self.parents.push(self.parents.len());
        self.sizes.push(sizes);
        self.parents.len() - 1
    }

    fn root(&self, mut class: usize) -> usize {
        while self.parents[class] != class {
            class = self.parents[class];
        }
        class
    }

    fn restrict(&mut self, class: usize, sizes: Sizes) -> Result<(), String> {
        let root = self.root(class);
        if self.sizes[root] & sizes == 0 {
            let list = |sizes| each_size(sizes).map(|bits| bits.to_string()).collect::<Vec<_>>().join(" or ");
            return Err(format!(
                "a value cannot have both {} and {} bits",
                list(self.sizes[root]),
                list(sizes)
            ));
        }
        self.sizes[root] &= sizes;
        Ok(())
    }

    fn unify(&mut self, a: usize, b: usize) -> Result<(), String> {
        let (a, b) = (self.root(a), self.root(b));
        self.restrict(a, self.sizes[b])?;
        self.parents[b] = a;
        Ok(())
    }

    /// Numbers the classes densely, the pattern's first, and settles those that no match decides.
    fn number_classes(&self, mut rule: Rule) -> Result<Rule, String> {
        let mut roots = Vec::new();
        let mut number = |class| {
            let root = self.root(class);
            roots.iter().position(|&known| known == root).unwrap_or_else(|| {
                roots.push(root);
                roots.len() - 1
            })
        };
        let mut matched = 0;
        rule.pattern.visit(&mut |expr| matched = matched.max(number(expr.class) + 1));
        rule.update(&mut |expr| expr.class = number(expr.class));
        rule.variables.iter_mut().for_each(|variable| variable.class = number(variable.class));
        rule.classes = roots.iter().map(|&root| self.sizes[root]).collect();
        for sizes in rule.classes[matched..].iter_mut().filter(|sizes| !sizes.is_power_of_two()) {
            *sizes =
                if *sizes & 32 != 0 { 32 } else { return Err("a size is unknown: give it with `@`".into()) };
        }
        if rule.classes.len() > 16 || rule.variables.len() > MOST_VARIABLES {
            return Err(format!("a rule has at most {MOST_VARIABLES} variables and 16 separate sizes"));
        }
        Ok(rule)
    }

    fn expr(&mut self) -> Result<Expr, String> {
        self.depth += 1;
        if self.depth > MOST_DEPTH || self.parents.len() > MOST_NODES {
            return Err("the expression is too large".into());
        }
        let expr = self.term();
        self.depth -= 1;
        expr
    }

    fn term(&mut self) -> Result<Expr, String> {
        if let Some((literal, sizes)) = literal(self.tokens.peek())? {
            self.tokens.next();
            let sizes = sizes & self.size_suffix()?;
            let class = self.class(ANY_SIZE);
            return self.restrict(class, sizes).map(|()| Expr::new(Kind::Literal(literal), class));
        }
        let constant = self.place == Place::Pattern && self.tokens.eat("#");
        let word = self.tokens.word()?;
        if self.place == Place::Pattern && !constant && self.tokens.eat(":") {
            let variable = self.declare(word, false)?;
            let mut expr = self.expr()?;
            if !matches!(expr.kind, Kind::Apply(..) | Kind::Undef(_)) || expr.name.replace(variable).is_some()
            {
                return Err(format!("`{word}:` must be followed by an operation or `undef`"));
            }
            return self.unify(self.variables[variable].class, expr.class).map(|()| expr);
        }
        let sizes = self.size_suffix()?;
        let once = self.place == Place::Pattern && self.tokens.eat("!");
        let mut expr =
            if !constant && self.tokens.eat("(") { self.call(word)? } else { self.variable(word, constant)? };
        if once && !matches!(expr.kind, Kind::Apply(..)) {
            return Err(format!("`{word}!` is not an operation"));
        }
        expr.once = once;
        self.restrict(expr.class, sizes).map(|()| expr)
    }

    fn size_suffix(&mut self) -> Result<Sizes, String> {
        if !self.tokens.eat("@") {
            return Ok(ANY_SIZE);
        }
        match self.tokens.next() {
            "wide" => Ok(ANY_SIZE & !1),
            word => (each_size(ANY_SIZE).find(|bits| bits.to_string() == word))
                .ok_or_else(|| format!("`{word}` is not a bit size or `wide`")),
        }
    }

    fn declare(&mut self, name: &str, constant: bool) -> Result<usize, String> {
        if self.variables.iter().any(|variable| variable.name == name) {
            return Err(format!("`{name}` is already bound; only its first use takes `#` or `:`"));
        }
        let class = self.class(ANY_SIZE);
        self.variables.push(Variable { name: name.to_owned(), class, constant });
        Ok(self.variables.len() - 1)
    }

    fn bound(&self, name: &str) -> Result<usize, String> {
        let found = self.variables.iter().position(|variable| variable.name == name);
        found.ok_or_else(|| format!("`{name}` is not bound by the pattern"))
    }

    fn variable(&mut self, name: &str, constant: bool) -> Result<Expr, String> {
        if let Some(arguments) = &self.arguments {
            let argument = arguments.iter().find(|(parameter, _)| *parameter == name);
            return argument.map(|(_, expr)| expr.clone()).ok_or_else(|| format!("`{name}` is not an input"));
        }
        let fresh =
            matches!(self.place, Place::Pattern | Place::Witness) && (constant || self.bound(name).is_err());
        let variable = if fresh { self.declare(name, constant)? } else { self.bound(name)? };
        if self.place == Place::Guard && !self.variables[variable].constant {
            return Err(format!("a guard can read `{name}` only if it is a constant, or through a fact"));
        }
        Ok(Expr::new(Kind::Variable(variable), self.variables[variable].class))
    }

    /// Parses what follows `name(`.
    fn call(&mut self, name: &str) -> Result<Expr, String> {
        if let Some(&(_, fact)) = FACTS.iter().find(|(word, _)| *word == name) {
            return self.fact(fact);
        }
        if name == "undef" && self.place == Place::Pattern {
            self.place = Place::Witness;
            let witness = self.expr()?;
            self.place = Place::Pattern;
            self.tokens.expect(")")?;
            let class = witness.class;
            return Ok(Expr::new(Kind::Undef(Box::new(witness)), class));
        }
        let mut inputs = vec![self.expr()?];
        while self.tokens.eat(",") {
            inputs.push(self.expr()?);
        }
        self.tokens.expect(")")?;
        if let Some(index) = self.declarations.iter().position(|declaration| declaration.name == name) {
            return self.custom(index, inputs);
        }
        let family = FAMILIES.into_iter().find(|&family| family == name);
        let op = family.map_or(AluOp::from_name(name), |family| family_member(family, 32));
        let op = op.ok_or_else(|| format!("`{name}` is not an operation"))?;
        let info = op.info();
        if info.output().lanes() != 0 || info.is_derivative() {
            return Err(format!("`{name}` does not work lane by lane, so rules cannot use it"));
        }
        let mut sizes = each_size(ANY_SIZE).filter(|&bits| info.supports_bits(bits)).sum();
        if info.inputs()[0].base() == BaseType::Bool && info.inputs()[0].bits() == 0 {
            sizes = 1;
        }
        let mut class = self.signature(name, info.inputs(), info.output(), sizes, &inputs)?;
        if let Some(family) = family {
            class = self
                .class(each_size(ANY_SIZE & !1).filter(|&bits| family_member(family, bits).is_some()).sum());
        }
        Ok(Expr::new(Kind::Apply(family.map_or(Operator::Builtin(op), Operator::Family), inputs), class))
    }

    fn custom(&mut self, index: usize, inputs: Vec<Expr>) -> Result<Expr, String> {
        let declaration = &self.declarations[index];
        let class =
            self.signature(&declaration.name, &declaration.inputs, declaration.output, ANY_SIZE, &inputs)?;
        let mut meaning = None;
        if let Some(text) = &declaration.meaning {
            let arguments =
                declaration.parameters.iter().map(String::as_str).zip(inputs.iter().cloned()).collect();
            let tokens = std::mem::replace(&mut self.tokens, Tokens::new(text));
            let outer =
                (self.arguments.replace(arguments), std::mem::replace(&mut self.place, Place::Replacement));
            let expr = self.expr().and_then(|expr| self.tokens.finish().map(|()| expr));
            let expr =
                expr.map_err(|message| format!("in the meaning of `{}`: {message}", declaration.name))?;
            (self.tokens, (self.arguments, self.place)) = (tokens, outer);
            self.unify(class, expr.class)?;
            meaning = Some(Box::new(expr));
        }
        Ok(Expr::new(Kind::Apply(Operator::Custom(index, meaning), inputs), class))
    }

    /// Checks inputs against a signature, and returns the class of the result.
    fn signature(
        &mut self,
        name: &str,
        operands: &[AluOperand],
        output: AluOperand,
        sizes: Sizes,
        inputs: &[Expr],
    ) -> Result<usize, String> {
        if operands.len() != inputs.len() {
            return Err(format!("`{name}` takes {} inputs, not {}", operands.len(), inputs.len()));
        }
        let shared = self.class(sizes);
        for (operand, input) in operands.iter().zip(inputs) {
            if let Kind::Literal(literal) = input.kind
                && name != "bcsel"
                && matches!(literal, Literal::Float(_)) != (operand.base() == BaseType::Float)
            {
                return Err(format!("`{name}` takes {operand} here: a float is written with a point"));
            }
            let legal =
                if operand.bits() == 0 { operand.base().sizes().iter().sum() } else { operand.bits() };
            let mut fits = self.restrict(input.class, legal);
            if operand.bits() == 0 {
                fits = fits.and_then(|()| self.unify(shared, input.class));
            }
            fits.map_err(|message| format!("in `{name}`: {message}"))?;
        }
        Ok(if output.bits() == 0 { shared } else { self.class(output.bits()) })
    }

    fn fact(&mut self, fact: Fact) -> Result<Expr, String> {
        if self.place != Place::Guard && (fact != Fact::Bits || self.place == Place::Pattern) {
            return Err("a fact belongs in a guard; only `bits` may also stand in a replacement".into());
        }
        let name = self.tokens.word()?;
        let variable = self.bound(name)?;
        self.tokens.expect(")")?;
        let subject = self.variables[variable].class;
        if matches!(fact, Fact::Fleast | Fact::Fmost | Fact::Number | Fact::Integral) {
            self.restrict(subject, FLOAT_SIZES)?;
        }
        let class = match fact {
            Fact::Bits => self.class(ANY_SIZE & !1),
            Fact::Number | Fact::Integral | Fact::Varies => self.class(1),
            _ => subject,
        };
        Ok(Expr::new(Kind::Fact(fact, variable), class))
    }
}

/// A literal has only the sizes that hold it exactly.
fn literal(token: &str) -> Result<Option<(Literal, Sizes)>, String> {
    let invalid = || format!("`{token}` is not a number");
    let digits = token.strip_prefix('-').unwrap_or(token);
    Ok(Some(match token {
        "true" => (Literal::Integer(-1), 1),
        "false" => (Literal::Integer(0), 1),
        "least" => (Literal::Least, ANY_SIZE),
        "greatest" => (Literal::Greatest, ANY_SIZE),
        _ if digits != "inf" && !digits.starts_with(|first: char| first.is_ascii_digit()) => return Ok(None),
        _ if digits == "inf" || digits.contains('.') => {
            let value: f64 = token.parse().map_err(|_| invalid())?;
            let holds = |&bits: &u8| float_from_bits(float_to_bits(value, bits), bits) == value;
            (Literal::Float(value), each_size(FLOAT_SIZES).filter(holds).sum())
        }
        _ => {
            let value = match token.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16).map(i128::from),
                None => token.parse::<i64>().map(i128::from),
            };
            let value = value.map_err(|_| invalid())?;
            let holds = |&bits: &u8| (-1 << (bits - 1)..1 << bits).contains(&value);
            (Literal::Integer(value as i64), each_size(ANY_SIZE).filter(holds).sum())
        }
    }))
}
