use std::collections::{BTreeMap, HashSet};

use super::Checker;
use crate::Code;

const CORES: u64 = 8;
const MAX_FUNCTIONS: usize = 97;
const MAX_FUNCTIONS_PER_CORE: usize = 28;
const MAX_NAME_BYTES: usize = 64;

impl Checker<'_> {
    pub(super) fn libraries(&mut self) {
        let Some(member) =
            self.subgraph.definition.ucode_lib.as_ref().map(|name| self.subgraph.path(name))
        else {
            return;
        };
        let mut faults = Vec::new();
        let mut names = HashSet::new();
        let mut functions = BTreeMap::<u64, usize>::new();
        for (index, entry) in self.subgraph.libraries.iter().enumerate() {
            let key = |field: &str| format!("ucode_lib[{index}].{field}");
            match &entry.library {
                None => faults.push((Code::Json, key("library"), "this key is required".into())),
                Some(name) if !names.insert(name) => {
                    faults.push((
                        Code::UcodeDuplicate,
                        key("library"),
                        format!("{name} is listed twice"),
                    ));
                }
                Some(name) => self.library(&self.subgraph.path(name), &member, &key("library")),
            }
            let version = entry.ulib_to_ucode_version.as_deref().unwrap_or("none");
            if version.split('.').next() != Some("1") {
                let message = format!("version {version}, but the runtime has 1.21.1.0");
                faults.push((Code::UcodeVersion, key("ulib_to_ucode_version"), message));
            }
            let core = entry.cpu_id.unwrap_or(0);
            let total = entry.total_cpus.unwrap_or(1);
            if ![1, CORES].contains(&total) || core >= entry.total_cpus.unwrap_or(CORES) {
                faults.push((
                    Code::UcodeCores,
                    key("total_cpus"),
                    format!("core {core} of {total}"),
                ));
            }
            for (number, function) in entry.functions.iter().enumerate() {
                *functions.entry(core).or_default() += 1;
                if function.name.len() > MAX_NAME_BYTES {
                    let message = format!(
                        "a name of {} bytes; at most {MAX_NAME_BYTES} fit",
                        function.name.len()
                    );
                    faults.push((
                        Code::UcodeLimit,
                        key(&format!("functions[{number}].name")),
                        message,
                    ));
                }
            }
        }

        let per_core = functions
            .iter()
            .map(|(core, &count)| (format!("on core {core}"), count, MAX_FUNCTIONS_PER_CORE));
        for (place, count, most) in
            per_core.chain([("in all".into(), functions.values().sum(), MAX_FUNCTIONS)])
        {
            if count > most {
                faults.push((
                    Code::UcodeLimit,
                    "ucode_lib".into(),
                    format!("{count} functions {place}; at most {most} fit"),
                ));
            }
        }
        self.findings.extend(
            faults.into_iter().map(|(code, key, message)| code.found(message).at_key(&member, key)),
        );
    }

    fn library(&mut self, path: &str, named_in: &str, key: &str) {
        if self.require(path, named_in, key).is_some() && self.model.library(path).is_none() {
            let message = format!("{path} is not a 32-bit Xtensa ELF file, or is cut short");
            self.findings.push(Code::UcodeLibrary.found(message).at_key(named_in, key));
        }
    }
}
