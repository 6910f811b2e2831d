//! Tracks the references on a method's operand stack.
//!
//! Numbers are left out, so a `dup` or `pop` is interpreted by the instruction before it. A mistake
//! loses a flow, which can turn a resolved edge into a possible one but never hides a call.

use cafebabe::bytecode::Opcode;
use rustc_hash::FxHashMap;

use crate::facts::{Builder, Var};

#[derive(Default)]
pub struct Stack {
    values: Vec<Var>,
    pub has_number_on_top: bool,
    /// The stack that earlier jumps bring to each offset.
    incoming: FxHashMap<usize, Vec<Var>>,
    is_cut_off: bool,
}

/// A stack grows beyond this only if it has been tracked wrongly.
const MAX_DEPTH: usize = 64;

impl Stack {
    pub fn push(&mut self, value: Var) {
        if self.values.len() == MAX_DEPTH {
            self.values.remove(0);
        }
        self.values.push(value);
        self.has_number_on_top = false;
    }

    pub fn pop(&mut self) -> Var {
        self.has_number_on_top = false;
        self.values.pop().unwrap_or(Var::NOTHING)
    }

    pub fn arrive(&mut self, b: &mut Builder, offset: usize) {
        let is_cut_off = std::mem::take(&mut self.is_cut_off);
        match self.incoming.remove(&offset) {
            Some(other) if is_cut_off => self.values = other,
            Some(other) => {
                if let (Some(top), Some(other)) = (self.values.last_mut(), other.last())
                    && top != other
                {
                    *top = b.either([*top, *other]);
                }
            }
            None if is_cut_off => self.values.clear(),
            None => {}
        }
    }

    /// Applies an instruction that names no class, member or variable.
    pub fn apply(&mut self, offset: usize, opcode: &Opcode) {
        use Opcode::*;
        let popped = match opcode {
            Aastore | IfAcmpeq(_) | IfAcmpne(_) => 2,
            Ifnull(_) | Ifnonnull(_) | Monitorenter | Monitorexit | Athrow | Bastore | Castore
            | Dastore | Fastore | Iastore | Lastore | Sastore | Aaload | Baload | Caload
            | Daload | Faload | Iaload | Laload | Saload | Arraylength | Instanceof(_) => 1,
            Pop => usize::from(!self.has_number_on_top),
            _ => 0,
        };
        self.values.truncate(self.values.len().saturating_sub(popped));
        match opcode {
            AconstNull | Aaload | Newarray(_) | Anewarray(_) | Multianewarray(..) => {
                self.push(Var::NOTHING)
            }
            Dup | DupX1 | DupX2 if self.has_number_on_top => {}
            Dup | DupX1 | DupX2 => {
                let top = self.values.last().copied().unwrap_or(Var::NOTHING);
                let below = if matches!(opcode, Dup) { 1 } else { 2 };
                self.values.insert(self.values.len().saturating_sub(below), top);
                self.values.truncate(MAX_DEPTH);
            }
            Checkcast(_) | Iinc(..) | Nop | Goto(_) => {}
            Pop | Pop2 | Aastore | Bastore | Castore | Dastore | Fastore | Iastore | Lastore
            | Sastore | Istore(_) | Lstore(_) | Fstore(_) | Dstore(_) => {
                self.has_number_on_top = false
            }
            _ => self.has_number_on_top = jump(opcode).is_none(),
        }
        if let Some(target) = jump(opcode).and_then(|by| offset.checked_add_signed(by as isize)) {
            self.incoming.insert(target, self.values.clone());
        }
        self.is_cut_off = matches!(
            opcode,
            Goto(_)
                | Athrow
                | Return
                | Areturn
                | Ireturn
                | Lreturn
                | Freturn
                | Dreturn
                | Tableswitch(_)
                | Lookupswitch(_)
        );
    }
}

pub fn jump(opcode: &Opcode) -> Option<i32> {
    use Opcode::*;
    match opcode {
        Goto(by) | Jsr(by) | Ifeq(by) | Ifne(by) | Iflt(by) | Ifle(by) | Ifgt(by) | Ifge(by)
        | Ifnull(by) | Ifnonnull(by) | IfAcmpeq(by) | IfAcmpne(by) | IfIcmpeq(by)
        | IfIcmpne(by) | IfIcmplt(by) | IfIcmple(by) | IfIcmpgt(by) | IfIcmpge(by) => Some(*by),
        _ => None,
    }
}
