use std::collections::HashSet;

use super::Checker;
use crate::manifest::{Variable, VariableKind};
use crate::survey::Reach;
use crate::{Code, Target, dtype_width, tensor};

/// Types that the runtime takes, but whose memory is undocumented.
const OPAQUE_TYPES: [&str; 3] = ["shared", "sharded", "pipe"];

/// The addresses that a transfer can give the state buffer: those of all its partitions.
const STATE_BUFFER_BYTES: u64 = 32 << 20;
const INF1_STATE_BUFFER_BYTES: u64 = 16 << 20;
/// Where a `.npy` file has its major version.
const NPY_VERSION_OFFSET: u64 = npy::MAGIC.len() as u64;

impl Checker<'_> {
    pub(super) fn variables(&mut self) {
        let definition = &self.subgraph.definition;
        for (name, variable) in &definition.var {
            self.variable(&format!("var.{name}"), variable);
        }
        self.variable_ids();
        self.variable_references();
        if definition.variables(VariableKind::Output).next().is_none() {
            self.report(Code::NoOutput, "var", "no variable has type output");
        }
        self.io_sizes(VariableKind::Input);
        self.io_sizes(VariableKind::Output);
    }

    fn variable(&mut self, key: &str, variable: &Variable) {
        match (variable.declared_type(), variable.kind()) {
            (None, _) => self.report(Code::VariableType, key, "this variable has no type"),
            (Some(kind), None) if !OPAQUE_TYPES.contains(&kind) => {
                self.report(Code::UnknownType, key, format!("unknown variable type {kind}"))
            }
            (_, Some(VariableKind::File)) => self.constant(key, variable),
            (Some(kind), Some(VariableKind::TmpBuf | VariableKind::Virtual))
                if variable.size.is_none() =>
            {
                self.report(Code::VariableSize, key, format!("this {kind} variable has no size"))
            }
            _ => {}
        }
        if let Some(alignment) = variable.alignment.filter(|alignment| alignment.count_ones() > 1) {
            self.report(
                Code::Alignment,
                format!("{key}.alignment"),
                format!("{alignment} is not a power of two"),
            );
        }
    }

    fn variable_ids(&mut self) {
        let variables = &self.subgraph.definition.var;
        let mut owners = vec![None; variables.len()];
        for (name, variable) in variables {
            let owner = variable
                .var_id
                .map(|id| (id, usize::try_from(id).ok().and_then(|id| owners.get_mut(id))));
            let message = match owner {
                None => "this variable has no var_id".into(),
                Some((id, None)) => format!("id {id} is outside 0 to {}", variables.len() - 1),
                Some((id, Some(owner))) => match owner.replace(name) {
                    Some(other) => format!("id {id} is also that of {other}"),
                    None => continue,
                },
            };
            self.report(Code::VariableIds, format!("var.{name}.var_id"), message);
        }
    }

    fn variable_references(&mut self) {
        let variables = &self.subgraph.definition.var;
        let ids: HashSet<_> = variables.values().filter_map(|variable| variable.var_id).collect();
        for (name, variable) in variables {
            let pointed = variable.referenced_var_id.map(|id| ("referenced_var_id", id));
            let listed = variable.list.iter().flatten().map(|&id| ("list", id));
            for (key, id) in pointed.into_iter().chain(listed).filter(|(_, id)| !ids.contains(id)) {
                let message = format!("no variable has id {id}");
                self.report(Code::VariableReference, format!("var.{name}.{key}"), message);
            }
        }
    }

    fn constant(&mut self, key: &str, variable: &Variable) {
        let Some(path) = self.subgraph.constant_path(variable) else {
            return self.report(Code::VariableType, key, "this constant has no file_name");
        };
        self.require(&path, &self.subgraph.member, &format!("{key}.file_name"));
        let mut declared = variable.size;
        match self.model.survey.npy(&path) {
            Some(Err(cause)) => {
                self.findings.push(Code::Npy.found(cause).in_member(&path).at_offset(0))
            }
            Some(Ok(header)) => {
                declared = declared.or(header.data_bytes());
                if header.version != 1 {
                    let finding =
                        Code::NpyVersion.found(format!(".npy version {}", header.version));
                    self.findings.push(finding.in_member(&path).at_offset(NPY_VERSION_OFFSET));
                }
            }
            None => {}
        }
        let found = self.model.survey.constant(&path).map(|constant| constant.bytes);
        if let Some((declared, found)) =
            declared.zip(found).filter(|(declared, found)| declared != found)
        {
            let message = format!("{declared} bytes are declared, but {path} holds {found}");
            self.report(Code::ConstantSize, format!("{key}.size"), message);
        }
    }

    fn io_sizes(&mut self, kind: VariableKind) {
        let layouts = tensor::layouts(&self.model.graph, kind);
        for (name, variable) in self.subgraph.definition.variables(kind) {
            let layout = layouts.get(name.as_str());
            let layout =
                layout.and_then(|&(dtype, shape)| Some((dtype, shape, dtype_width(dtype)?)));
            let Some((dtype, shape, width)) = layout else {
                if variable.size.is_none() {
                    let message = format!("this {} variable has no size", kind.name());
                    self.report(Code::VariableSize, format!("var.{name}"), message);
                }
                continue;
            };
            let size = variable.size.unwrap_or(0);
            let expected = shape.iter().copied().fold(width, u64::saturating_mul);
            if size != expected {
                let message =
                    format!("{size} bytes, but neff.json's {dtype}{shape:?} takes {expected}");
                self.report(Code::IoSize, format!("var.{name}.size"), message);
            }
        }
    }

    /// How and where the accesses to a variable leave it, if they do.
    pub(super) fn overreach<P: Copy>(
        &self,
        name: &str,
        variable: &Variable,
        reach: &Reach<P>,
    ) -> Option<(String, P)> {
        let size = match variable.kind() {
            Some(VariableKind::StateBuffer) if self.subgraph.target == Some(Target::Inf1) => {
                INF1_STATE_BUFFER_BYTES
            }
            Some(VariableKind::StateBuffer) => STATE_BUFFER_BYTES,
            _ => self.model.variable_bytes(self.subgraph, variable)?,
        };
        let Reach { start, end, .. } = *reach;
        if start.offset < 0 {
            let before = start.offset.unsigned_abs();
            let message = format!("reaches {before} bytes before the start of {name}");
            return Some((message, start.reached_by));
        }
        if end.offset.unsigned_abs() > size {
            let message = format!("reaches byte {} of {name}, which has {size}", end.offset);
            return Some((message, end.reached_by));
        }
        None
    }
}
