//! Computes digests of compiled code that change only when its source does, so that releases can be
//! compared.

use std::hash::{Hash, Hasher};

use cafebabe::attributes::AttributeData;
use cafebabe::bytecode::Opcode;
use cafebabe::constant_pool::{BootstrapArgument, NameAndType};
use cafebabe::{ClassFile, FieldAccessFlags, MethodInfo};
use rustc_hash::FxHasher;

use super::bytecode::bootstrap;
use super::class_file::{code, source_name};
use super::stack::jump;
use crate::facts::{Builder, Name, TokenSummary};

struct Digest<'d, 'b> {
    b: &'d mut Builder<'b>,
    hasher: FxHasher,
    mentions: Vec<Name>,
}

impl<'d, 'b> Digest<'d, 'b> {
    fn new(b: &'d mut Builder<'b>) -> Self {
        Self { b, hasher: FxHasher::default(), mentions: Vec::new() }
    }

    fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.hasher);
    }

    fn mention(&mut self, name: &str) {
        self.add(name);
        self.mentions.push(self.b.name(name.rsplit(['/', '$']).next().unwrap_or(name)));
    }

    /// Lambdas and accessors are numbered anew by each build.
    fn member(&mut self, class: &str, member: &NameAndType) {
        self.add((class, &member.descriptor));
        self.mention(if member.name.starts_with('<') { class } else { source_name(&member.name) });
    }

    fn finish(mut self) -> TokenSummary {
        self.mentions.sort_unstable();
        self.mentions.dedup();
        TokenSummary { digest: self.hasher.finish(), mentions: self.mentions }
    }
}

/// The digest of a class's bases, annotations and transient fields.
pub fn of_class(b: &mut Builder, file: &ClassFile) -> TokenSummary {
    let mut digest = Digest::new(b);
    file.super_class.iter().chain(&file.interfaces).for_each(|base| digest.mention(base));
    for attribute in &file.attributes {
        if let AttributeData::RuntimeVisibleAnnotations(all) = &attribute.data {
            all.iter().for_each(|annotation| digest.add(annotation.type_descriptor.to_string()));
        }
    }
    let transient =
        file.fields.iter().filter(|field| field.access_flags.contains(FieldAccessFlags::TRANSIENT));
    transient.for_each(|field| digest.add(&field.name));
    digest.finish()
}

pub fn of_method(b: &mut Builder, file: &ClassFile, method: &MethodInfo) -> TokenSummary {
    let mut digest = Digest::new(b);
    digest.add((method.descriptor.to_string(), method.access_flags.bits()));
    for attribute in &method.attributes {
        if let AttributeData::RuntimeVisibleAnnotations(all) = &attribute.data {
            digest.add(format!("{all:?}"));
        }
    }
    let Some((code, bytecode)) =
        code(method).and_then(|code| Some((code, code.bytecode.as_ref()?)))
    else {
        return digest.finish();
    };
    // Offsets move with the size of the constant pool, so positions are counted in instructions.
    let instruction_index = |offset: usize, by: i32| {
        bytecode.get_opcode_index(offset.saturating_add_signed(by as isize))
    };
    for entry in &code.exception_table {
        digest.add((
            &entry.catch_type,
            [entry.start_pc, entry.end_pc].map(|at| instruction_index(at.into(), 0)),
        ));
    }
    for (index, (offset, opcode)) in bytecode.opcodes.iter().enumerate() {
        use Opcode::*;
        if !matches!(opcode, Ldc(_) | LdcW(_)) {
            digest.add(code.code.get(*offset));
        }
        match opcode {
            Getfield(member)
            | Getstatic(member)
            | Putfield(member)
            | Putstatic(member)
            | Invokestatic(member)
            | Invokespecial(member)
            | Invokevirtual(member)
            | Invokeinterface(member, _) => {
                digest.member(&member.class_name, &member.name_and_type);
            }
            New(class) => digest.mention(class),
            Ldc(constant) | LdcW(constant) | Ldc2W(constant) => digest.add(format!("{constant:?}")),
            Anewarray(class) | Checkcast(class) | Instanceof(class) | Multianewarray(class, _) => {
                digest.add(format!("{class:?}"))
            }
            Invokedynamic(site) => {
                for argument in
                    bootstrap(file, site.attr_index).iter().flat_map(|entry| &entry.arguments)
                {
                    match argument {
                        BootstrapArgument::MethodHandle(handle) => {
                            digest.member(&handle.class_name, &handle.member_ref)
                        }
                        _ => digest.add(format!("{argument:?}")),
                    }
                }
            }
            Tableswitch(table) => {
                digest.add(table.low);
                table
                    .jumps
                    .iter()
                    .chain([&table.default])
                    .for_each(|by| digest.add(instruction_index(*offset, *by)));
            }
            Lookupswitch(table) => {
                let cases = table.match_offsets.iter().copied().chain([(0, table.default)]);
                cases.for_each(|(value, by)| digest.add((value, instruction_index(*offset, by))));
            }
            _ => match jump(opcode) {
                Some(by) => digest.add(instruction_index(*offset, by)),
                None => {
                    let end =
                        bytecode.opcodes.get(index + 1).map_or(code.code.len(), |(next, _)| *next);
                    digest.add(code.code.get(*offset..end));
                }
            },
        }
    }
    digest.finish()
}
