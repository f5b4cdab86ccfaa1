//! Removes float negations by letting the values that follow them be stored with the other sign.
//!
//! ```text
//! %u = fneg %x                    %p = fmul %x, %a
//! %v = fneg %y            =>      %d = ffma %y, %b, %p
//! %p = fmul %u, %a                %r = fmul %d, -2.0
//! %d = ffma %v, %b, %p
//! %r = fmul %d, 2.0
//! ```
//!
//! No rule can do this, since moving one negation may cost several. Here each value that depends
//! on a negation gets an unknown sign. Operations relate the signs, a union-find keeps as many
//! relations as it can, and the result is used only if it needs fewer negations than before.

use arrayvec::ArrayVec;
use hashbrown::{HashMap, HashSet};
use nacre_ir::AluOp::{self, *};
use nacre_ir::{
    Block, Body, Flags, FloatMode, Instruction, Module, Operation, PassContext, SideTable, Source, Value,
};

/// An unknown, or its opposite if the lowest bit is set. Unknown 0 is "as in the source".
type Sign = u32;
const PLAIN: Sign = 0;

/// An instruction that depends on a negation.
#[derive(Clone, Copy)]
struct Node {
    value: Value,
    op: AluOp,
    /// Whether it is computed negated. A comparison's is that of its operands.
    sign: Sign,
    /// How many of its uses are by other nodes.
    inner_uses: u32,
}

#[derive(Default)]
struct Signs {
    nodes: Vec<Node>,
    /// By value, one more than the index of its node.
    places: SideTable<Value, u32>,
    /// By unknown, the sign that it equals.
    parents: Vec<Sign>,
}

fn has_result_sign(op: AluOp) -> bool {
    !matches!(op, Flt | Fge | Feq | Fne | Fabs | Fcos)
}

fn is_constant(body: &Body, source: Source) -> bool {
    body.constant(source.value).is_some()
}

impl Signs {
    /// The node of a value whose sign may change.
    #[inline]
    fn place(&self, value: Value) -> Option<usize> {
        self.places.get(value)?.checked_sub(1).map(|place| place as usize)
    }

    fn fresh(&mut self) -> Sign {
        self.parents.push(2 * self.parents.len() as Sign);
        self.parents[self.parents.len() - 1]
    }

    fn find(&mut self, mut sign: Sign) -> Sign {
        loop {
            let parent = self.parents[sign as usize / 2];
            if parent / 2 == sign / 2 {
                return sign;
            }
            let grandparent = self.parents[parent as usize / 2] ^ (parent & 1);
            self.parents[sign as usize / 2] = grandparent;
            sign = grandparent ^ (sign & 1);
        }
    }

    /// Makes two signs equal, unless they are already opposite. `None` is a constant's, which is free.
    fn join(&mut self, a: Option<Sign>, b: Option<Sign>) -> Sign {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b).unwrap_or_else(|| self.fresh()) };
        let (a, b) = (self.find(a), self.find(b));
        let (low, high) = (a.min(b), a.max(b));
        if low / 2 != high / 2 {
            self.parents[high as usize / 2] = low ^ (high & 1);
        }
        low
    }

    fn product(&mut self, a: Option<Sign>, b: Option<Sign>) -> Option<Sign> {
        let (a, b) = (self.find(a?), self.find(b?));
        if a.min(b) > 1 && a / 2 != b / 2 {
            // The relation of three unknowns cannot be kept, so one of them is settled.
            self.join(Some(a), Some(PLAIN));
            return Some(b);
        }
        Some(a ^ b)
    }

    fn add(&mut self, body: &Body, value: Value, op: AluOp) {
        let mut inputs = [None; 3];
        for (input, &operand) in inputs.iter_mut().zip(body.operands(value)) {
            *input = (!is_constant(body, operand)).then_some(PLAIN);
            if let Some(place) = self.place(operand.value) {
                self.nodes[place].inner_uses += 1;
                *input = Some(self.nodes[place].sign);
            }
        }
        let [a, b, c] = inputs;
        let sign = match op {
            Fneg => a.map(|a| a ^ 1),
            Fmul | Fdiv => self.product(a, b),
            Ffma => {
                let product = self.product(a, b);
                Some(self.join(product, c))
            }
            // Terms of opposite signs can be subtracted either way round.
            Fadd | Fsub => a
                .zip(b)
                .and_then(|(a, b)| (self.find(a) != self.find(b ^ Sign::from(op == Fadd))).then_some(a)),
            Bcsel => Some(self.join(b, c)),
            Flrp => {
                self.join(c, Some(PLAIN));
                Some(self.join(a, b))
            }
            Fabs | Fcos | Frcp | Fsin => a,
            _ => Some(self.join(a, b)),
        };
        let sign = sign.unwrap_or_else(|| self.fresh());
        self.nodes.push(Node { value, op, sign, inner_uses: 0 });
        if has_result_sign(op) {
            self.places[value] = self.nodes.len() as u32;
        }
    }

    fn gather(body: &Body) -> Signs {
        let mut signs = Signs::default();
        for value in body.blocks().flat_map(|block| body.instructions(block)) {
            let Operation::Alu(op) = body.operation(value) else { continue };
            let follows = match op {
                // A negation of a negation is left to the rules.
                Fneg => !matches!(
                    body.operation(body.operand(value, 0)),
                    Operation::Constant | Operation::Alu(Fneg)
                ),
                _ if signs.nodes.is_empty() => false,
                Fmul | Fdiv | Ffma | Fadd | Fsub | Bcsel | Flrp | Fabs | Fcos | Frcp | Fsin | Fmin | Fmax
                | Flt | Fge | Feq | Fne => {
                    body.operands(value).iter().any(|operand| signs.place(operand.value).is_some())
                }
                _ => false,
            };
            if follows && !body.flags(value).intersects(Flags::KEEP_SIGNED_ZERO | Flags::PRECISE) {
                if signs.nodes.is_empty() {
                    signs.places.resize(body.value_bound(), 0);
                    signs.fresh();
                }
                signs.add(body, value, op);
            }
        }
        for index in 0..signs.nodes.len() {
            if signs.escapes(body, signs.nodes[index]) && has_result_sign(signs.nodes[index].op) {
                signs.join(Some(signs.nodes[index].sign), Some(PLAIN));
            }
        }
        for index in 0..signs.nodes.len() {
            signs.nodes[index].sign = signs.find(signs.nodes[index].sign) & 1;
        }
        signs
    }

    fn escapes(&self, body: &Body, node: Node) -> bool {
        body.use_count(node.value) > node.inner_uses
    }

    /// What will be computed for `source`, past a negation, and whether that is its opposite.
    fn stored(&self, body: &Body, mut source: Source) -> (Source, bool) {
        let negated = self.place(source.value).is_some_and(|place| self.nodes[place].sign == 1);
        if self.place(source.value).is_some_and(|place| self.nodes[place].op == Fneg) {
            source = body.operands(source.value)[0].swizzled(source.swizzle);
        }
        (source, negated)
    }

    /// The operation that a node becomes, and its operands, each with whether it must be negated.
    fn plan(&self, body: &Body, node: Node) -> (AluOp, ArrayVec<(Source, bool), 3>) {
        let mut operands: ArrayVec<_, 3> =
            body.operands(node.value).iter().map(|&x| self.stored(body, x)).collect();
        let (mut op, negated) = (node.op, node.sign == 1);
        let cheaper = usize::from(operands.len() > 1 && is_constant(body, operands[1].0));
        match op {
            Fmul | Fdiv | Ffma => {
                let wrong = operands[0].1 ^ operands[1].1 ^ negated;
                (operands[0].1, operands[1].1) = (wrong && cheaper == 0, wrong && cheaper == 1);
                operands[2..].iter_mut().for_each(|addend| addend.1 ^= negated);
            }
            Fadd | Fsub => {
                operands[0].1 ^= negated;
                operands[1].1 ^= negated ^ (op == Fsub);
                // The second term can be subtracted, so it should be the one that is negative and no constant.
                operands.sort_by_key(|&(source, negative)| negative && !is_constant(body, source));
                let subtracts = operands[1].1 && !is_constant(body, operands[1].0);
                operands[1].1 ^= subtracts;
                op = if subtracts { Fsub } else { Fadd };
            }
            Fabs | Fcos => operands[0].1 = false,
            Bcsel => operands[1..].iter_mut().for_each(|arm| arm.1 ^= negated),
            _ => {
                operands.iter_mut().take(2).for_each(|operand| operand.1 ^= negated);
                match op {
                    Fmin if negated => op = Fmax,
                    Fmax if negated => op = Fmin,
                    Flt | Fge if negated => operands.swap(0, 1),
                    _ => {}
                }
            }
        }
        (op, operands)
    }

    fn pays(&self, body: &Body) -> bool {
        let (mut before, mut after) = (0, HashSet::new());
        for &node in &self.nodes {
            if node.op == Fneg {
                before += 1;
            } else {
                after.extend(
                    self.plan(body, node).1.iter().filter(|x| x.1 && !is_constant(body, x.0)).map(|x| x.0),
                );
            }
            let (source, negated) = self.stored(body, body.explicit(node.value.into()));
            if negated && self.escapes(body, node) {
                after.insert(source);
            }
        }
        after.len() < before
    }

    fn apply(&self, body: &mut Body) {
        // What is computed for each value that changes, and what its other users get.
        let (mut computed, mut outside) =
            (SideTable::filled(self.places.bound(), None), SideTable::filled(self.places.bound(), None));
        let mut negations = HashMap::new();
        let mut fetch = |body: &mut Body,
                         computed: &SideTable<Value, Option<Value>>,
                         (source, negate): (Source, bool)| {
            let value = computed.get(source.value).copied().flatten().unwrap_or(source.value);
            let source = Source { value, ..source };
            if negate { *negations.entry(source).or_insert_with(|| negation(body, source)) } else { source }
        };
        let escapes: Vec<bool> = self.nodes.iter().map(|&node| self.escapes(body, node)).collect();
        for (&node, escapes) in self.nodes.iter().zip(escapes) {
            if node.op != Fneg {
                let (op, operands) = self.plan(body, node);
                let operands: ArrayVec<_, 3> =
                    operands.into_iter().map(|x| fetch(body, &computed, x)).collect();
                computed[node.value] = Some(insert_like(body, node.value, op, &operands));
            }
            if escapes {
                let stored = self.stored(body, body.explicit(node.value.into()));
                let source = fetch(body, &computed, stored);
                let whole =
                    body.whole(source).unwrap_or_else(|| insert_like(body, node.value, Imov, &[source]));
                outside[node.value] = Some(whole);
            }
        }
        body.replace_uses(|value| outside.get(value).copied().flatten());
        self.nodes.iter().rev().for_each(|node| body.remove(node.value));
    }
}

/// Inserts an instruction before `old`, with its type, flags and place in the source.
fn insert_like(body: &mut Body, old: Value, op: AluOp, operands: &[Source]) -> Value {
    let instruction =
        Instruction::new(Operation::Alu(op), body.ty(old), operands).with_flags(body.flags(old));
    let value = body.insert(body.block(old).expect("a node is in a block"), Some(old), instruction);
    if let Some(location) = body.location(old) {
        body.set_location(value, location);
    }
    value
}

/// The opposite of `source`, right after its definition, where every use can see it.
fn negation(body: &mut Body, source: Source) -> Source {
    let ty = body.source_type(source);
    let value = if let Some(lanes) = body.constant(source.value) {
        let flipped = source.swizzle.iter().map(|lane| lanes[usize::from(lane)] ^ 1 << (ty.bits() - 1));
        let flipped: ArrayVec<u64, 16> = flipped.collect();
        body.add_constant(ty.bits(), &flipped)
    } else {
        let (block, first) = match body.block(source.value) {
            Some(block) => (block, body.next(source.value)),
            None => (Block::ENTRY, body.first(Block::ENTRY)),
        };
        let before = std::iter::successors(first, |&value| body.next(value))
            .find(|&value| body.operation(value) != Operation::Phi);
        // Any restriction of the operand holds of its negation, but no permission is certain.
        let flags = body.flags(source.value) & Flags::EXACT;
        body.insert(block, before, Instruction::new(Operation::Alu(Fneg), ty, &[source]).with_flags(flags))
    };
    body.explicit(value.into())
}

pub(crate) fn cancel_negations(module: &mut Module, context: &mut PassContext) -> bool {
    let mut changed = false;
    for (_, function) in module.parts_mut().1.iter_mut() {
        let Some(body) = function.body.as_mut().filter(|_| function.float_mode == FloatMode::default())
        else {
            continue;
        };
        if !body.may_have(Fneg) {
            continue;
        }
        let signs = Signs::gather(body);
        let is_legal = |node: &Node| {
            let has = |op| context.target.has(op, body.ty(node.value).bits());
            match node.op {
                Fadd | Fsub => has(Fadd) && has(Fsub),
                Fmin | Fmax => has(Fmin) && has(Fmax),
                _ => true,
            }
        };
        if !signs.nodes.is_empty()
            && signs.nodes.iter().all(is_legal)
            && signs.pays(body)
            && context.fire("cancel-negations")
        {
            signs.apply(body);
            changed = true;
        }
    }
    changed
}
