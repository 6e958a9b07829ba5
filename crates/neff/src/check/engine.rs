use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::{Checker, MAX_LISTED};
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
        self.findings.extend(dma.faults.iter().map(|fault| fault.clone().in_member(&entry.member)));
        let mut faults = Vec::new();
        let mut report = |code: Code, key: String, message: String| {
            faults.push(code.found(message).at_key(&entry.member, key));
        };
        for (name, queue) in &dma.queues {
            if !self.queue_sets.contains_key(name.as_str()) {
                let key = format!("dma[{}].queue", queue.first_block);
                report(Code::DmaQueue, key, format!("queue '{name}' is not declared"));
            }
        }
        for (name, reach) in &dma.variables {
            let Some(variable) = definition.var.get(name) else {
                let message = format!("variable {name} is not declared");
                report(Code::DmaVariable, reach.first.to_string(), message);
                continue;
            };
            if let Some((message, path)) = self.overreach(name, variable, reach) {
                report(Code::DmaBounds, path.to_string(), message);
            }
        }
        self.findings.extend(faults);
        for (&code, count) in &dma.fault_counts {
            self.findings.add_unlisted(code, count.saturating_sub(MAX_LISTED));
        }
    }
}

impl Subgraph {
    /// For the name of each declared queue and of each of its instances, the name of that queue.
    pub(crate) fn queue_sets(&self) -> HashMap<&str, &str> {
        let queues = &self.definition.dma_queue;
        // Later entries win: a queue's own name, then the first queue that has the instance.
        let instances = queues.iter().rev().flat_map(|(name, queue)| {
            queue.instance_names().map(move |instance| (instance, name.as_str()))
        });
        instances.chain(queues.keys().map(|name| (name.as_str(), name.as_str()))).collect()
    }
}

impl Queue {
    /// `queue_instances` may be a list of names, a list of objects, or an object by name.
    fn instance_names(&self) -> impl Iterator<Item = &str> {
        let instances = self.queue_instances.as_ref();
        let listed = instances.and_then(Value::as_array).into_iter().flatten();
        let keyed = instances.and_then(Value::as_object).into_iter().flatten();
        let listed = listed.filter_map(|item| item.as_str().or(item["name"].as_str()));
        listed.chain(keyed.map(|(name, _)| name.as_str()))
    }
}

impl Model {
    /// The activation and DVE tables that an engine needs: the key that asks for each, and its member.
    pub fn tables(&self, subgraph: &Subgraph, entry: &EngineEntry) -> Vec<(String, String)> {
        let manifest = &entry.manifest;
        let act_info =
            manifest.act_info.as_ref().and_then(|name| self.survey.manifest(&subgraph.path(name)));
        let act_info: ActInfo = act_info.and_then(Result::ok).unwrap_or_default();
        let file_keys: HashMap<_, _> = act_info.pwp_file_keys.iter().zip(0..).collect();
        let known = act_info.act_func_sets.iter().rev();
        let known: HashMap<_, _> =
            known.filter_map(|set| Some((set.get("name")?.as_str()?, set))).collect();
        let mut tables = Vec::new();
        let mut seen = HashSet::new();
        let sets = manifest.activation_function_sets.iter().flatten().enumerate();
        for (index, set) in sets.filter(|&(_, set)| seen.insert(set)) {
            let keys = known.get(set.as_str()).copied().into_iter().flatten();
            // In the order of `pwp_file_keys`.
            let mut files = BTreeMap::new();
            files.extend(keys.filter_map(|(key, name)| file_keys.get(key).zip(name.as_str())));
            let mut names: Vec<_> = files.into_values().map(String::from).collect();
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
