//! Which functions and variables a module still needs.

use crate::{Body, ConstantData, Function, Linkage, Module, VariableData};

fn is_exported(linkage: Linkage) -> bool {
    matches!(linkage, Linkage::Export | Linkage::LinkOnce)
}

impl Module {
    /// The functions that entry points and exports reach, each after those that it calls.
    pub fn call_order(&self) -> Vec<Function> {
        let functions = self.functions();
        if functions.iter().len() == 1 && self.entry_points().len() == 1 {
            return vec![self.entry_points()[0].function];
        }
        let entries = self.entry_points().iter().map(|entry| entry.function);
        let exports =
            functions.iter().filter(|(_, data)| is_exported(data.linkage)).map(|(function, _)| function);
        let mut stack: Vec<_> = entries.chain(exports).map(|function| (function, false)).collect();
        stack.reverse();
        let mut seen = functions.table(false);
        let mut order = Vec::new();
        while let Some((function, callees_done)) = stack.pop() {
            if callees_done {
                order.push(function);
            } else if !std::mem::replace(&mut seen[function], true) {
                stack.push((function, true));
                let callees = functions[function].body.iter().flat_map(Body::callees);
                stack.extend(callees.map(|callee| (callee, false)));
            }
        }
        order
    }

    /// Removes the functions that no entry point or export reaches. Returns whether there were any.
    pub fn remove_unreachable_functions(&mut self) -> bool {
        let order = self.call_order();
        if order.len() == self.functions().iter().len() {
            return false;
        }
        let mut reached = self.functions().table(false);
        order.iter().for_each(|&function| reached[function] = true);
        self.functions_mut().retain(|function, _| reached[function]);
        true
    }

    /// Removes the variables that `removable` accepts and that no code, export or constant needs.
    /// An interface keeps its variables too, unless they are private. Returns whether any went.
    pub fn remove_unused_variables(&mut self, mut removable: impl FnMut(&VariableData) -> bool) -> bool {
        let globals = self.globals();
        let mut needed = globals.variable_table(false);
        for body in self.functions().bodies() {
            body.variables().for_each(|(variable, _)| needed[variable] = true);
        }
        for (_, constant) in globals.constants() {
            if let ConstantData::Address { variable, .. } = *constant {
                needed[variable] = true;
            }
        }
        for &variable in self.entry_points().iter().flat_map(|entry| &entry.interface) {
            needed[variable] |= !globals[variable].space.is_private();
        }
        let before = globals.variables().len();
        self.globals_mut().retain_variables(|variable, data| {
            needed[variable] |= is_exported(data.linkage) || !removable(data);
            needed[variable]
        });
        for entry in self.entry_points_mut() {
            entry.interface.retain(|&variable| needed[variable]);
        }
        self.globals().variables().len() != before
    }
}
