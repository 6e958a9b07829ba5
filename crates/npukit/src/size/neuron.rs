//! Where a NEFF's bytes go.

use std::collections::BTreeMap;

use neff::{Header, Model, Neff, Role};

use crate::info::neuron::{Constants, target_of};
use crate::info::{MemberInfo, Memory};
use crate::size::{Breakdown, Part, Size};
use crate::{Error, Format, Tensor, Verdict};

pub fn size_of(neff: &Neff, path: &str) -> Result<Size, Error> {
    let fingerprint = neff.fingerprint().map(|digest| format!("{digest:032x}"));
    let Neff { container, model, .. } = neff;
    let findings = container.findings.iter().chain(&model.findings).cloned();
    let findings: Vec<_> = findings.collect();
    let Some(archive) = container.archive else {
        return Err(Verdict::new(path, Format::Neff, findings).into());
    };

    let mut contents = by_role(model);
    let member_bytes = contents.iter().map(|part| part.bytes).fold(0, u64::saturating_add);
    let framing = archive.tar_bytes.saturating_sub(member_bytes);
    contents.push(Part::exact("tar headers and padding", framing));

    let after_header = container.file_bytes.saturating_sub(Header::BYTES as u64);
    let payload = container.header.data_size.min(after_header);
    let mut stored = vec![
        Part::exact("header", Header::BYTES as u64),
        Part::exact("padding", archive.padding_bytes),
        Part::exact("trailing bytes", after_header - payload),
    ];
    let unpacked = if archive.compressed {
        stored.push(Part::exact("gzip stream", payload.saturating_sub(archive.padding_bytes)));
        Some(Breakdown::of(contents))
    } else {
        stored.extend(contents);
        None
    };
    Ok(Size {
        unpacked,
        tar_bytes: Some(archive.tar_bytes),
        member_bytes: Some(member_bytes),
        memory: (!model.subgraphs.is_empty()).then(|| Breakdown::of_memory(&Memory::of(model))),
        target: target_of(model),
        constants: Constants::of(model),
        inputs: model.inputs().into_iter().map(Tensor::from).collect(),
        findings,
        fingerprint,
        ..Size::new(path, Format::Neff, Breakdown::of(stored))
    })
}

fn by_role(model: &Model) -> Vec<Part> {
    let mut parts = BTreeMap::new();
    for (name, bytes, role) in model.roles() {
        let part = parts.entry(role).or_insert_with(|| Part::exact(label(role), 0));
        part.bytes = part.bytes.saturating_add(bytes);
        part.members.push(MemberInfo { name: name.into(), bytes });
    }
    parts.into_values().collect()
}

fn label(role: Role) -> String {
    match role {
        Role::Code(engine) => format!("code ({engine})"),
        Role::Dma(engine) => format!("DMA manifest ({engine})"),
        Role::Constant => "constants".into(),
        Role::Table => "tables".into(),
        Role::Library => "custom-op libraries".into(),
        Role::Manifest => "manifests".into(),
        Role::Metadata => "compiler metadata".into(),
        Role::Debug => "debug data".into(),
        Role::Other => "other members".into(),
    }
}
