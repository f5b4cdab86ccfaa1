//! The control flow that a callback builds. Each construct is closed again, and control always gets past it.

use nacre::ir::{Build, Builder, Construct, Slot, Source, ValueType};

use super::builder::{NacreBuilder, Workshop, build, misuse, perform, step};
use super::instruction::NacreOperand;
use crate::numbers::NACRE_NONE;
use crate::status::{NacreStatus, Outcome};

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Then,
    Else,
    Loop { construct: Construct, has_exit: bool },
}

#[derive(Default)]
pub(super) struct Control {
    open: Vec<Open>,
    locals: Vec<(Slot, ValueType)>,
}

impl Control {
    /// Closes what the callback has left open, which is an error.
    pub(super) fn abandon(&mut self, builder: &mut Builder<'_>) -> Outcome {
        let outcome = if self.open.is_empty() { Ok(()) } else { Err(misuse("an if or a loop has no end")) };
        for open in self.open.drain(..).rev() {
            if let Open::Loop { construct, .. } = open {
                builder.break_from(construct);
            }
            builder.close();
        }
        outcome
    }

    fn local(&self, local: u32) -> Outcome<(Slot, ValueType)> {
        self.locals
            .get(local as usize)
            .copied()
            .ok_or_else(|| misuse(format_args!("there is no local {local}")))
    }
}

fn condition(workshop: &mut Workshop<'_, '_>, operand: &NacreOperand) -> Outcome<Source> {
    let source = workshop.source(operand)?;
    let ty = workshop.builder.ty(source);
    if matches!(ty, ValueType::BOOL | ValueType::WORD) {
        Ok(source)
    } else {
        Err(misuse("a condition is one boolean"))
    }
}

/// Opens an if, and its first arm. A value leaves an arm or a loop's trip through a local.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_if(builder: *mut NacreBuilder, condition: NacreOperand) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let condition = self::condition(workshop, &condition)?;
        workshop.builder.open_if(condition);
        workshop.control.open.push(Open::Then);
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Opens the second arm of the innermost if.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_else(builder: *mut NacreBuilder) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let innermost = workshop.control.open.last_mut().filter(|open| **open == Open::Then);
        *innermost.ok_or_else(|| misuse("an else has no if"))? = Open::Else;
        workshop.builder.open_else();
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Opens a loop, which repeats until it is broken out of.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_loop(builder: *mut NacreBuilder) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        workshop.control.open.push(Open::Loop { construct: workshop.builder.open_loop(), has_exit: false });
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Leaves the innermost loop that this callback has opened, if a condition holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_break_if(
    builder: *mut NacreBuilder,
    condition: NacreOperand,
) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let condition = self::condition(workshop, &condition)?;
        let innermost = workshop.control.open.iter_mut().rfind(|open| matches!(open, Open::Loop { .. }));
        let Some(Open::Loop { construct, has_exit }) = innermost else {
            return Err(misuse("a break has no loop"));
        };
        *has_exit = true;
        workshop.builder.open_if(condition);
        workshop.builder.break_from(*construct);
        workshop.builder.close();
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Closes the innermost if or loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_end(builder: *mut NacreBuilder) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| match workshop.control.open.last() {
        None => Err(misuse("an end has no if or loop")),
        Some(Open::Loop { has_exit: false, .. }) => Err(misuse("a loop has no break")),
        Some(_) => {
            workshop.control.open.pop();
            workshop.builder.close();
            Ok(())
        }
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}

/// Makes a local with its first value, and gives its number, or NACRE_NONE. Locals take no memory: they become phis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_local(builder: *mut NacreBuilder, initial: NacreOperand) -> u32 {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let source = workshop.source(&initial)?;
        let ty = workshop.builder.ty(source);
        let slot = workshop.builder.add_slot(ty);
        workshop.builder.write_slot(slot, source);
        workshop.control.locals.push((slot, ty));
        Ok(workshop.control.locals.len() as u32 - 1)
    };
    // SAFETY: the crate's contract.
    unsafe { step(builder, work) }.unwrap_or(NACRE_NONE)
}

/// The value that a local has here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_get(builder: *mut NacreBuilder, local: u32) -> NacreOperand {
    // SAFETY: the crate's contract.
    unsafe { build(builder, |workshop| Ok(workshop.builder.read_slot(workshop.control.local(local)?.0))) }
}

/// Gives a local another value of its type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_build_set(
    builder: *mut NacreBuilder,
    local: u32,
    value: NacreOperand,
) -> NacreStatus {
    let work = |workshop: &mut Workshop<'_, '_>| {
        let ((slot, ty), source) = (workshop.control.local(local)?, workshop.source(&value)?);
        if workshop.builder.ty(source) != ty {
            return Err(misuse("a local is given a value of another type"));
        }
        workshop.builder.write_slot(slot, source);
        Ok(())
    };
    // SAFETY: the crate's contract.
    unsafe { perform(builder, work) }
}
