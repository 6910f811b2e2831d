//! Lowers one method's bytecode to operations.

use cafebabe::attributes::{AttributeData, BootstrapMethodEntry};
use cafebabe::bytecode::Opcode;
use cafebabe::constant_pool::{
    BootstrapArgument, LiteralConstant, Loadable, MemberRef, MethodHandle, ReferenceKind,
};
use cafebabe::descriptors::FieldType;
use cafebabe::{ClassFile, MethodAccessFlags, MethodInfo};
use rustc_hash::{FxHashMap, FxHashSet};
use source::paths;

use super::class_file::{self, Class, dotted, tracked};
use super::knowledge::is_jdk;
use super::stack::Stack;
use crate::facts::{Call, CallKind, Op, Pattern, Usage, Var};
use crate::language::nominal::{keys, name_patterns};
use crate::language::syntax::listed;

/// Methods that take a class but never instantiate it.
const ONLY_READ_A_CLASS: &str = "getLogger getLog desiredAssertionStatus getResource getResourceAsStream getClassLoader getSimpleName";
/// The JDK's methods that give access to every property of an object.
const INSPECT_BEANS: &str = "getMethods getDeclaredMethods getBeanInfo registerMBean";
const ACCESSORS: [&str; 4] = ["get", "set", "is", "add"];

pub struct Body<'b, 'c> {
    class: &'b mut Class<'c>,
    method: &'c str,
    stack: Stack,
    locals: FxHashMap<u16, Var>,
    classes: FxHashMap<&'c str, Var>,
    dispatched: FxHashSet<String>,
}

pub fn bootstrap<'c>(file: &'c ClassFile, index: u16) -> Option<&'c BootstrapMethodEntry<'c>> {
    file.attributes.iter().find_map(|attribute| match &attribute.data {
        AttributeData::BootstrapMethods(all) => all.get(usize::from(index)),
        _ => None,
    })
}

/// The parameters' types and the result's, from a descriptor such as `(I[Ljava/io/File;)V`.
fn signature(descriptor: &str) -> (Vec<&str>, &str) {
    let (mut rest, result) = descriptor.trim_start_matches('(').split_once(')').unwrap_or_default();
    let mut parameters = Vec::new();
    while let Some(kind) = rest.find(|letter| letter != '[') {
        let end = if rest[kind..].starts_with('L') { rest.find(';') } else { Some(kind) };
        let Some((parameter, after)) = end.and_then(|end| rest.split_at_checked(end + 1)) else {
            break;
        };
        parameters.push(parameter);
        rest = after;
    }
    (parameters, result)
}

fn is_reference(descriptor: &str) -> bool {
    descriptor.starts_with(['L', '['])
}

impl<'b, 'c> Body<'b, 'c> {
    pub fn lower(class: &'b mut Class<'c>, method: &'c MethodInfo<'c>) {
        let mut body = Self {
            class,
            method: &method.name,
            stack: Stack::default(),
            locals: FxHashMap::default(),
            classes: FxHashMap::default(),
            dispatched: FxHashSet::default(),
        };
        body.parameters(method);
        let Some(code) = class_file::code(method) else { return };
        let tables = code.attributes.iter().flat_map(|attribute| match &attribute.data {
            AttributeData::LineNumberTable(table) => &table[..],
            _ => &[],
        });
        let lines: FxHashMap<usize, u32> =
            tables.map(|entry| (entry.start_pc.into(), entry.line_number.into())).collect();
        body.class.b.function().line = lines.values().min().copied().unwrap_or(1);
        let opcodes = code.bytecode.as_ref().map_or(&[][..], |bytecode| &bytecode.opcodes);
        let gives_tracked = !signature(&method.descriptor.to_string()).1.starts_with("Ljava/");
        for (index, (offset, opcode)) in opcodes.iter().enumerate() {
            lines.get(offset).into_iter().for_each(|line| body.class.b.at_line(*line));
            body.stack.arrive(&mut body.class.b, *offset);
            if matches!(opcode, Opcode::Areturn) && gives_tracked {
                let value = body.stack.pop();
                body.class.b.returns(value);
            }
            body.instruction(*offset, opcode, opcodes.get(index + 1).map(|(_, next)| next));
        }
    }

    /// Declares the parameters. Those of JDK types are not tracked, because their flows would merge
    /// everything.
    fn parameters(&mut self, method: &MethodInfo) {
        let mut slot = 0_u16;
        if !method.access_flags.contains(MethodAccessFlags::STATIC) {
            self.locals.insert(0, self.class.b.this());
            slot = 1;
        }
        for parameter in &method.descriptor.parameters {
            let var = if tracked(parameter).is_some() {
                self.local(slot)
            } else {
                self.class.b.temporary()
            };
            self.class.b.parameter(None, var, true);
            let is_wide = parameter.dimensions == 0
                && matches!(parameter.field_type, FieldType::Long | FieldType::Double);
            slot = slot.saturating_add(1 + u16::from(is_wide));
        }
    }

    fn local(&mut self, slot: u16) -> Var {
        *self.locals.entry(slot).or_insert_with(|| self.class.b.temporary())
    }

    fn class_named(&mut self, name: &'c str) -> Var {
        *self.classes.entry(name).or_insert_with(|| self.class.class_named(name))
    }

    fn instruction(&mut self, offset: usize, opcode: &'c Opcode<'c>, next: Option<&Opcode>) {
        match opcode {
            Opcode::Aload(slot) => {
                let value = self.locals.get(slot).copied().unwrap_or(Var::NOTHING);
                self.stack.push(value);
            }
            Opcode::Astore(slot) => {
                let value = self.stack.pop();
                if value != Var::NOTHING {
                    let local = self.local(*slot);
                    self.class.b.copy(local, value);
                }
            }
            Opcode::New(name) => {
                let instance = self.instance(name);
                self.stack.push(instance);
            }
            Opcode::Ldc(constant) | Opcode::LdcW(constant) | Opcode::Ldc2W(constant) => {
                self.constant(constant, next)
            }
            Opcode::Getstatic(field) => self.read(field, true),
            Opcode::Getfield(field) => self.read(field, false),
            Opcode::Putstatic(field) => self.write(field, true),
            Opcode::Putfield(field) => self.write(field, false),
            Opcode::Invokestatic(method) => self.invoke(method, ReferenceKind::InvokeStatic),
            Opcode::Invokespecial(method) => self.invoke(method, ReferenceKind::InvokeSpecial),
            Opcode::Invokevirtual(method) | Opcode::Invokeinterface(method, _) => {
                self.invoke(method, ReferenceKind::InvokeVirtual);
            }
            Opcode::Invokedynamic(site) => {
                let (parameters, result) = signature(&site.name_and_type.descriptor);
                self.arguments(&parameters);
                let value = self.bootstrap(site.attr_index);
                // A lambda has the default methods of its interface.
                let made = result.strip_prefix('L').and_then(|rest| rest.strip_suffix(';'));
                made.into_iter().for_each(|interface| _ = self.instance(interface));
                self.give(result, value);
            }
            _ => self.stack.apply(offset, opcode),
        }
    }

    fn instance(&mut self, name: &'c str) -> Var {
        if is_jdk(name) {
            return Var::NOTHING;
        }
        let class = self.class_named(name);
        self.class.b.produce(|to| Op::InstanceOf { to, class })
    }

    fn give(&mut self, descriptor: &str, value: Var) {
        if is_reference(descriptor) {
            self.stack.push(value);
        }
        self.stack.has_number_on_top = !is_reference(descriptor) && descriptor != "V";
    }

    fn constant(&mut self, constant: &'c Loadable<'c>, next: Option<&Opcode>) {
        let value = match constant {
            Loadable::LiteralConstant(LiteralConstant::String(text)) => {
                self.text(text);
                Var::NOTHING
            }
            Loadable::LiteralConstant(LiteralConstant::StringBytes(_))
            | Loadable::MethodType(_) => Var::NOTHING,
            Loadable::LiteralConstant(_) => return self.stack.has_number_on_top = true,
            Loadable::ClassInfo(name) => match next {
                Some(Opcode::Invokestatic(user) | Opcode::Invokevirtual(user))
                    if listed(ONLY_READ_A_CLASS, &user.name_and_type.name) =>
                {
                    Var::NOTHING
                }
                _ => {
                    self.class.may_construct(name);
                    self.class_named(name)
                }
            },
            Loadable::MethodHandle(handle) => self.handle(handle),
            Loadable::Dynamic(constant) => self.bootstrap(constant.attr_index),
        };
        self.stack.push(value);
    }

    /// A string may name a class or a method, or be the start of such a name.
    fn text(&mut self, text: &str) {
        self.class.b.word(text);
        let format = text.replace("%s", "\x01").replace("{0}", "\x01");
        if ACCESSORS.contains(&format.trim_end_matches('\x01')) {
            self.accessors(&[format.trim_end_matches('\x01')]);
        } else if let Some(pattern) =
            name_patterns::class_name_pattern(text, self.class.loader_in.as_deref())
        {
            self.class.b.emit(Op::ImportComputed { pattern });
        }
    }

    fn accessors(&mut self, verbs: &[&str]) {
        for verb in verbs {
            let pattern = Pattern::exact(verb).then(Pattern::any());
            self.class.b.emit(Op::LoadComputed { object: Var::UNKNOWN, pattern, called: true });
        }
    }

    /// Lowers an `invokedynamic` bootstrap. Returns the function if it creates a lambda.
    fn bootstrap(&mut self, index: u16) -> Var {
        let Some(entry) = bootstrap(self.class.file, index) else { return Var::NOTHING };
        let mut function = self.handle(&entry.method);
        for argument in &entry.arguments {
            match argument {
                BootstrapArgument::MethodHandle(handle) => function = self.handle(handle),
                BootstrapArgument::LiteralConstant(LiteralConstant::String(text)) => {
                    self.text(text)
                }
                _ => {}
            }
        }
        function
    }

    fn handle(&mut self, handle: &'c MethodHandle<'c>) -> Var {
        let key = format!("{}{}", handle.member_ref.name, handle.member_ref.descriptor);
        match handle.kind {
            ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface => self.dispatch(&key),
            ReferenceKind::NewInvokeSpecial => _ = self.instance(&handle.class_name),
            _ => {}
        }
        if is_jdk(&handle.class_name) {
            self.reflection(&handle.class_name, &handle.member_ref.name);
            return Var::NOTHING;
        }
        let class = self.class_named(&handle.class_name);
        let function = self.class.b.load_for(class, &key, Usage::Implied, Some(Var::NOTHING));
        // The function is called through an interface, under another name.
        self.class.b.escape(function);
        function
    }

    /// The variable of one of this class's own fields, or else the class that has the field.
    fn holder(&mut self, field: &'c MemberRef<'c>, is_static: bool) -> Result<Var, Option<Var>> {
        let descriptor = &field.name_and_type.descriptor;
        let is_tracked = descriptor.starts_with('L') && !descriptor.starts_with("Ljava/");
        let own = self.class.fields.get(&*field.name_and_type.name).copied();
        if let Some(own) = own.filter(|_| field.class_name == *self.class.file.this_class) {
            return Ok(own);
        }
        // Using a static field runs its class's initialiser.
        let class = (is_tracked || is_static).then(|| self.class_named(&field.class_name));
        Err(class.filter(|_| is_tracked))
    }

    fn read(&mut self, field: &'c MemberRef<'c>, is_static: bool) {
        if !is_static {
            self.stack.pop();
        }
        let value = self.holder(field, is_static).unwrap_or_else(|class| {
            let key = keys::field(&field.name_and_type.name);
            class.map_or(Var::NOTHING, |class| self.class.b.load(class, &key, Usage::Implied))
        });
        self.give(&field.name_and_type.descriptor, value);
    }

    fn write(&mut self, field: &'c MemberRef<'c>, is_static: bool) {
        let value = self.arguments(&[&field.name_and_type.descriptor])[0];
        if !is_static {
            self.stack.pop();
        }
        match self.holder(field, is_static) {
            Ok(own) => self.class.b.copy(own, value),
            Err(Some(class)) => {
                self.class.b.store(class, &keys::field(&field.name_and_type.name), value)
            }
            Err(None) => {}
        }
        self.stack.has_number_on_top = false;
    }

    fn arguments(&mut self, parameters: &[&str]) -> Vec<Var> {
        let pop = |parameter: &&str| {
            if is_reference(parameter) { self.stack.pop() } else { Var::NOTHING }
        };
        let mut values: Vec<Var> = parameters.iter().rev().map(pop).collect();
        values.reverse();
        values
    }

    /// A virtual call may run the method of this signature in any class that is constructed.
    fn dispatch(&mut self, key: &str) {
        if self.dispatched.insert(key.to_owned()) {
            self.class.b.load(Var::UNKNOWN, key, Usage::Called);
        }
    }

    fn invoke(&mut self, method: &'c MemberRef<'c>, kind: ReferenceKind) {
        let (name, descriptor) = (&method.name_and_type.name, &method.name_and_type.descriptor);
        let (parameters, gives) = signature(descriptor);
        let arguments = self.arguments(&parameters);
        let receiver = if matches!(kind, ReferenceKind::InvokeStatic) {
            Var::NOTHING
        } else {
            self.stack.pop()
        };
        let (key, is_virtual) =
            (format!("{name}{descriptor}"), matches!(kind, ReferenceKind::InvokeVirtual));
        if is_virtual
            && !listed(
                "java/lang/String java/lang/StringBuilder java/lang/Class",
                &method.class_name,
            )
        {
            self.dispatch(&key);
        }
        if is_jdk(&method.class_name) {
            self.reflection(&method.class_name, name);
            let is_callback = |kind: &str| {
                kind.starts_with("Ljava/util/function/")
                    || kind.ends_with("/Runnable;")
                    || kind.ends_with("/Callable;")
            };
            let callbacks = parameters
                .iter()
                .zip(arguments)
                .filter(|(kind, value)| is_callback(kind) && *value != Var::NOTHING);
            for (_, callback) in callbacks {
                self.class.b.call(Var::PLATFORM, vec![callback.into()], CallKind::RunsArguments);
            }
            return self.give(gives, Var::NOTHING);
        }
        let class = self.class_named(&method.class_name);
        let b = &mut self.class.b;
        let callee = b.load_for(class, &key, Usage::Implied, Some(receiver));
        if is_virtual && receiver != Var::NOTHING {
            let name = b.name(&key);
            b.emit(Op::Load {
                to: callee,
                object: receiver,
                name,
                usage: Usage::Implied,
                receiver: None,
            });
        }
        let (result, arguments) = (b.temporary(), arguments.into_iter().map(Into::into).collect());
        b.emit(Op::Call(Box::new(Call { result, callee, arguments, kind: CallKind::Plain })));
        self.give(gives, if gives.starts_with("Ljava/") { Var::NOTHING } else { result });
    }

    fn reflection(&mut self, class: &str, method: &str) {
        let is_reading =
            matches!(paths::file_name(class), "ObjectInputStream" | "ObjectInput" | "XMLDecoder");
        if listed(INSPECT_BEANS, method) {
            self.accessors(&ACCESSORS);
        } else if is_reading
            && listed("readObject readUnshared", method)
            && !listed("readObject readExternal", self.method)
        {
            self.class.b.emit(Op::ImportComputed { pattern: Pattern::exact(keys::SERIALIZABLE) });
        } else if listed("getPackage getPackageName", method)
            && let Some(package) = &self.class.loader_in
        {
            let pattern = Pattern::any().with_prefix(package);
            self.class.b.emit(Op::ImportComputed { pattern });
        } else if listed("getDeclaredClasses getClasses", method) {
            let nested = format!("{}.", dotted(&self.class.file.this_class));
            self.class.b.emit(Op::ImportComputed { pattern: Pattern::any().with_prefix(&nested) });
        }
    }
}
