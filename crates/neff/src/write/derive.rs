//! Fills a header from the manifests, as the compiler does.

use std::collections::HashSet;
use std::io::{self, Read};

use serde::de::DeserializeOwned;

use crate::manifest::{Definition, Graph, Info, Kelf};
use crate::survey::Survey;
use crate::{Header, Limits, Model, feature};

impl Header {
    /// The header for members that have none: name and core counts from `info.json`, features from
    /// each `def.json`. `open` gives a member by name. Unreadable manifests leave the defaults.
    pub fn derive<R: Read>(
        mut open: impl FnMut(&str) -> Option<io::Result<R>>,
        limits: &Limits,
    ) -> io::Result<Self> {
        let mut add = |name: &str, survey: &mut Survey| match open(name) {
            // The size is not asked for here. Any that is small and not zero will do.
            Some(data) => survey.add(name, 1, &mut data?),
            None => Ok(()),
        };
        Self::from_manifests(ManifestReader { add: &mut add, limits, seen: HashSet::new() })
    }

    /// Not generic, so that a caller's crate does not compile the manifests' parsers again.
    fn from_manifests(mut members: ManifestReader<'_>) -> io::Result<Self> {
        let mut header = Self::default();

        let info: Info = members.read("info.json")?;
        if let Some(name) = info.name {
            let longest = name.len().min(Self::MAX_NAME_BYTES);
            let end = (0..=longest).rfind(|&end| name.is_char_boundary(end)).unwrap_or(0);
            header.name = name[..end].into();
        }
        header.num_tpb = info.num_tpb.unwrap_or(header.num_tpb);
        header.requested_tpb_count = info.num_tpb_requested.unwrap_or(header.num_tpb);
        header.tpb_per_node = info.num_tpb_per_node.unwrap_or(header.tpb_per_node);

        let graph: Graph = members.read(Model::ROOT)?;
        for name in graph.nodes().iter().filter_map(|node| node.attrs.as_ref()?.kelf.as_deref()) {
            let kelf: Kelf = members.read(name)?;
            // Inf1 has no logical cores: its subgraphs are stages of a pipeline.
            if kelf.target.is_some() {
                header.lnc_size = header.lnc_size.max(kelf.graphs.len() as u32);
            }
            for subgraph in &kelf.graphs {
                let definition: Definition = members.read(&subgraph.definition)?;
                let masks = definition
                    .neff_features
                    .iter()
                    .flatten()
                    .filter_map(|name| feature::mask(name));
                header.feature_bits = masks.fold(header.feature_bits, |bits, mask| bits | mask);
            }
        }
        header.version = (if header.feature_bits == 0 { 1 } else { 2 }, 0);
        Ok(header)
    }
}

struct ManifestReader<'a> {
    /// Adds a member to a survey, if it exists.
    add: &'a mut dyn FnMut(&str, &mut Survey) -> io::Result<()>,
    limits: &'a Limits,
    seen: HashSet<String>,
}

impl ManifestReader<'_> {
    /// A manifest that was read before adds nothing, and comes back empty.
    fn read<T: DeserializeOwned + Default>(&mut self, name: &str) -> io::Result<T> {
        let mut survey = Survey::new(self.limits);
        if self.seen.insert(name.into()) {
            (self.add)(name, &mut survey)?;
        }
        Ok(survey.manifest(name).and_then(Result::ok).unwrap_or_default())
    }
}
