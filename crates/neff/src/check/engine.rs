use serde_json::Value;

use super::Checker;
use crate::manifest::{ActInfo, Queue};
use crate::{Code, Engine, EngineEntry, Model, Subgraph, Target};

impl Checker<'_> {
    pub(super) fn engine(&mut self, engine: Engine) {
        let subgraph = self.subgraph;
        let exists = subgraph.target != Some(Target::Inf1) || engine < Engine::Dve;
        if exists && subgraph.definition.engine(engine).is_none() {
            self.report(
                Code::EngineMissing,
                engine.key(),
                format!("no manifest is named for engine {engine}"),
            );
        }
        let Some(entry) = subgraph.engines.iter().find(|entry| entry.engine == engine) else {
            return;
        };
        if let Some(path) = entry.manifest.act_info.as_ref().map(|name| subgraph.path(name))
            && self.model.member_size(&path).is_none()
        {
            let finding = Code::ActInfoMissing.found(format!("{path} is not in the archive"));
            self.findings.push(finding.at_key(&entry.member, "act_info"));
        }
        for (key, path) in self.model.tables(subgraph, entry) {
            self.require(&path, &entry.member, &key);
        }
        self.dma(entry);
        self.program(entry);
    }

    fn dma(&mut self, entry: &EngineEntry) {
        let Some(dma) = self.model.survey.dma(&entry.member) else { return };
        let definition = &self.subgraph.definition;
        let mut faults = dma.faults.clone();
        for (name, queue) in &dma.queues {
            if self.subgraph.queue_set(name).is_none() {
                let key = format!("dma[{}].queue", queue.first_block);
                faults.push((Code::DmaQueue, key, format!("queue '{name}' is not declared")));
            }
        }
        for (name, reach) in &dma.variables {
            faults.extend(match definition.var.get(name) {
                None => Some((
                    Code::DmaVariable,
                    reach.first.to_string(),
                    format!("variable {name} is not declared"),
                )),
                Some(variable) => self
                    .overreach(name, variable, reach)
                    .map(|(message, at)| (Code::DmaBounds, at.to_string(), message)),
            });
        }
        self.findings.extend(
            faults
                .into_iter()
                .map(|(code, key, message)| code.found(message).at_key(&entry.member, key)),
        );
    }
}

impl Subgraph {
    /// The declared queue that has this name, or an instance of this name.
    pub fn queue_set(&self, name: &str) -> Option<&str> {
        let has_instance = |queue: &Queue| match &queue.queue_instances {
            Some(Value::Array(instances)) => {
                instances.iter().any(|item| item == name || item["name"] == name)
            }
            Some(Value::Object(instances)) => instances.contains_key(name),
            _ => false,
        };
        let queues = &self.definition.dma_queue;
        let declared = queues
            .get_key_value(name)
            .or_else(|| queues.iter().find(|(_, queue)| has_instance(queue)));
        declared.map(|(name, _)| name.as_str())
    }
}

impl Model {
    /// The activation and DVE tables that an engine needs: the key that asks for each, and its member.
    pub fn tables(&self, subgraph: &Subgraph, entry: &EngineEntry) -> Vec<(String, String)> {
        let manifest = &entry.manifest;
        let act_info =
            manifest.act_info.as_ref().and_then(|name| self.survey.manifest(&subgraph.path(name)));
        let act_info: ActInfo = act_info.and_then(Result::ok).unwrap_or_default();
        let mut tables = Vec::new();
        for (index, set) in manifest.activation_function_sets.iter().flatten().enumerate() {
            let listed = act_info
                .act_func_sets
                .iter()
                .find(|known| known.get("name").is_some_and(|name| name == set));
            let keys = act_info.pwp_file_keys.iter();
            let mut names: Vec<_> =
                keys.filter_map(|key| Some(listed?.get(key)?.as_str()?.to_owned())).collect();
            if names.is_empty() {
                names.extend(
                    [".json", "_bkt.bin", "_ctrl.bin"].map(|suffix| format!("{set}{suffix}")),
                );
            }
            tables.extend(
                names.iter().map(|name| {
                    (format!("activation_function_sets[{index}]"), subgraph.path(name))
                }),
            );
        }
        for (index, group) in manifest.dve_tables.iter().flatten().enumerate() {
            let names = group.iter().filter(|(key, _)| key.ends_with("_table"));
            tables.extend(names.filter_map(|(key, name)| {
                Some((format!("dve_tables[{index}].{key}"), subgraph.path(name.as_str()?)))
            }));
        }
        tables
    }
}
