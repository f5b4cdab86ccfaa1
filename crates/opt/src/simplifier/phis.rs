//! Phis that choose nothing, or only repeat a condition.
//!
//! ```text
//! if %c { ... } else { ... }
//! %a = phi %x, %x
//! %b = phi %x, undef          =>     %a and %b are %x, and %d is %c
//! %d = phi true, false
//! ```

use nacre_ir::{AluOp, Build, ConstructKind, Operation, Role, Source, Terminator, Value, ValueType};

use super::Simplifier;
use super::numbering::Key;
use crate::features::Features;

impl Simplifier<'_> {
    /// What `source` comes to, if it is a phi that has just been given all its operands.
    pub(crate) fn simplify_phi(&mut self, source: Source) -> Source {
        let phi = source.value;
        let body = self.body();
        if !matches!(body.operation(phi), Operation::Phi)
            || body.block(phi) != self.builder.current_block()
            || body.operands(phi).is_empty()
            || body.use_count(phi) > 0
            || !self.features.contains(Features::PHIS)
        {
            return source;
        }
        if let Some((simpler, negated)) =
            self.only_operand(phi).map(|only| (only, false)).or_else(|| self.condition_of(phi))
            && self.context.fire("needless-phi")
        {
            // The negation is built after the phis that are still to come.
            let simpler = if negated { self.inot(simpler) } else { simpler };
            return simpler.swizzled(source.swizzle);
        }
        let instruction = self.body().instruction(phi);
        let key = Key::of(&instruction);
        match self.twin(key, instruction) {
            Some(twin)
                if self.body().block(twin) == self.body().block(phi) && self.context.fire("number") =>
            {
                let flags = self.body().flags(twin).merge(self.body().flags(phi));
                self.body_mut().set_flags(twin, flags);
                Source { value: twin, ..source }
            }
            twin => {
                self.remember(key, phi, twin);
                source
            }
        }
    }

    fn only_operand(&self, phi: Value) -> Option<Source> {
        let body = self.body();
        let unmoved = |operand: &Source| match body.operation(operand.value) {
            Operation::Alu(AluOp::Imov) => body.operands(operand.value)[0],
            _ => body.explicit(*operand),
        };
        let mut defined = body
            .operands(phi)
            .iter()
            .filter(|operand| body.operation(operand.value) != Operation::Undef)
            .map(unmoved);
        let Some(first) = defined.next() else { return Some(body.operands(phi)[0]) };
        (defined.all(|other| other == first) && self.is_available(first.value)).then_some(first)
    }

    /// The condition of the `if` before `phi`, and whether it is negated, if that is all that `phi` says.
    fn condition_of(&self, phi: Value) -> Option<(Source, bool)> {
        let body = self.body();
        let merge = body.block(phi)?;
        let Role::Merge(construct) = body.role(merge) else { return None };
        if body.ty(phi) != ValueType::BOOL || body.kind(construct) != ConstructKind::If {
            return None;
        }
        let (header, second_arm) = (body.header(construct), body.arms(construct)[1]);
        debug_assert_eq!(body.terminator(header), Terminator::Enter(construct));
        let condition =
            body.block_operand(header).filter(|&condition| body.ty(condition) == ValueType::BOOL)?;
        let edges = body.predecessors(merge).iter().zip(body.operands(phi));
        let mut agreements = edges.map(|(&from, operand)| {
            let taken = from < second_arm;
            let truth = if operand.value == condition {
                Some(taken)
            } else {
                body.constant_splat(*operand).map(|lane| lane != 0)
            };
            truth.map(|truth| truth == taken)
        });
        let agrees = agreements.next()??;
        agreements.all(|other| other == Some(agrees)).then_some((condition.into(), !agrees))
    }
}
