//! The reader of RAR.

use std::io;

use rars::{ArchiveMemberMeta, ArchiveReadOptions, ArchiveReader, AttrSource, ExtractionDecision};

use super::limits::DECODER_MEMORY;
use super::sink::{Header, Kind, Refusal, Sink};
use super::stop::Stop;
use crate::tree::Stream;

/// An allowance for headers that are not members.
const OTHER_HEADERS: u64 = 64;
const HEADER_BYTES: u64 = 64 << 20;

pub(super) fn read(input: impl Stream + 'static, sink: &mut Sink) -> Result<(), Stop> {
    let options = ArchiveReadOptions::new()
        .with_max_header_count(sink.limits().members.saturating_add(OTHER_HEADERS))
        .with_max_header_bytes(HEADER_BYTES)
        .with_max_member_output_bytes(sink.limits().member_bytes)
        .with_max_reader_workspace_bytes(DECODER_MEMORY.into());
    let archive = ArchiveReader::read_reader_with_options(input, options).map_err(explain)?;
    sink.expect(archive.members().map(|member| member.meta.unpacked_size))?;
    let is_solid = archive.members().any(|member| member.is_solid());
    let mut ended = Ok(());
    let read = archive.extract_with_control(options, |member| {
        let meta = &member.meta;
        let header = Header { name: meta.name_lossy(), kind: kind(meta), size: meta.unpacked_size };
        // The reader asks for the next member only when the last one has passed its checksum.
        Ok(match sink.end().and_then(|()| sink.begin(header)) {
            Ok(Some(writer)) => ExtractionDecision::Extract(Box::new(writer)),
            Ok(None) if is_solid && !meta.is_directory && !meta.is_redirection => {
                ExtractionDecision::Extract(Box::new(io::sink()))
            }
            Ok(None) => ExtractionDecision::Skip,
            Err(stop) => {
                ended = Err(stop);
                ExtractionDecision::Stop
            }
        })
    });
    ended?;
    read.map_err(explain)?;
    sink.end()
}

fn explain(error: rars::Error) -> Stop {
    match error {
        rars::Error::FeatureDisabled { feature: "encryption" } => Stop::encrypted(),
        error => error.into(),
    }
}

fn kind(meta: &ArchiveMemberMeta) -> Kind {
    match meta {
        _ if meta.is_directory => Kind::Folder,
        _ if meta.is_redirection => Kind::Refused(Refusal::Link),
        _ if meta.is_encrypted => Kind::Refused(Refusal::Encrypted),
        _ if meta.attr_source() == AttrSource::Unix => {
            Kind::of_mode(meta.file_attr as u32).holding(meta.unpacked_size)
        }
        _ => Kind::File,
    }
}
