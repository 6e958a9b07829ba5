//! The runtime's gates in its order, and the faults that it would only meet while running.
//!
//! Every rule here holds on all known compiler output: a false alarm is as bad as a miss.

mod engine;
mod findings;
mod fit;
mod library;
mod program;
mod variable;

use std::collections::HashMap;

pub(crate) use self::findings::{Findings, MAX_LISTED};
use crate::finding::only_warn;
use crate::manifest::Reservation;
use crate::{Code, Engine, Finding, Instance, Model, Neff, Subgraph, Target, feature};

/// `NEC_MAX_COMM_N` in AWS's `nec.h`.
const MAX_GROUPS: usize = 16;
const MAX_GROUPS_BEFORE_2_34: usize = 12;

/// The runtime and the device that a file must load on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Runtime {
    /// The device; `None` for the one that the file is for.
    pub device: Option<Target>,
    /// The instance that has that device, if the model's cores and ranks must fit one.
    pub instance: Option<Instance>,
    /// The features that it supports; `None` if unknown.
    pub features: Option<u64>,
    /// `NEURON_RT_ALLOW_LEGACY_NEFF=1`: a wrong target and a missing reservation only warn.
    pub allow_legacy: bool,
}

impl Runtime {
    fn overridable(&self, finding: Finding) -> Finding {
        if self.allow_legacy { only_warn(finding) } else { finding }
    }
}

impl Neff {
    /// Everything that is wrong with the file: container, then target, then each subgraph, then
    /// whether it fits the device.
    /// After a thousand findings of one kind, the rest are only counted.
    pub fn check(&self, runtime: &Runtime) -> Vec<Finding> {
        let model = &self.model;
        let mut findings = Findings::default();
        findings.extend(self.container.header.check_features(runtime.features));
        findings.extend(self.container.findings.iter().cloned());
        let (graph, unreadable): (Vec<_>, Vec<_>) =
            model.findings.iter().cloned().partition(|finding| finding.is(Code::Graph));
        findings.extend(graph);
        let mismatches = Vec::from_iter(model.kelfs.iter().filter_map(|(member, kelf)| {
            Some(check_target(kelf.target.as_deref(), runtime)?.at_key(member, "target"))
        }));
        let chip = if mismatches.iter().any(Finding::is_error) { None } else { runtime.device };
        findings.extend(mismatches);
        findings.extend(unreadable);
        for subgraph in &model.subgraphs {
            let queue_sets = subgraph.queue_sets();
            let mut checker = Checker { model, subgraph, queue_sets, findings: &mut findings };
            checker.variables();
            checker.queues();
            checker.libraries();
            checker.reservation(runtime);
            checker.group_count(runtime);
            Engine::ALL.into_iter().for_each(|engine| checker.engine(engine));
        }
        if let Some(chip) = chip {
            fit::check(self, chip, runtime.instance, &mut findings);
        }
        findings.into_list()
    }
}

fn check_target(name: Option<&str>, runtime: &Runtime) -> Option<Finding> {
    let Some(target) = Target::from_kelf(name) else {
        return Some(Code::TargetUnknown.found(format!("invalid target '{}'", name?)));
    };
    let device = runtime
        .device
        .filter(|&device| device != target && ![device, target].contains(&Target::Any))?;
    let message = format!("compiled for {target}, but the device is {device}: NEFF_ARCH_INCOMPAT");
    Some(runtime.overridable(Code::TargetMismatch.found(message)))
}

/// Checks one subgraph.
struct Checker<'a> {
    model: &'a Model,
    subgraph: &'a Subgraph,
    queue_sets: HashMap<&'a str, &'a str>,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    /// Records a finding at a key of `def.json`.
    fn report(&mut self, code: Code, key: impl Into<String>, message: impl Into<String>) {
        self.findings.push(code.found(message).at_key(&self.subgraph.member, key));
    }

    /// The size of the member `path`, which `key` of the member `named_in` needs.
    fn require(&mut self, path: &str, named_in: &str, key: &str) -> Option<u64> {
        let size = self.model.member_size(path);
        if size.is_none() {
            let finding = Code::MemberMissing.found(format!("{path} is not in the archive"));
            self.findings.push(finding.at_key(named_in, key));
        }
        size
    }

    fn queues(&mut self) {
        for (name, queue) in &self.subgraph.definition.dma_queue {
            let key = format!("dma_queue.{name}");
            match queue.type_name.as_deref() {
                None => self.report(Code::QueueType, key, "this queue has no type"),
                Some(kind) if kind != "dynamic" && queue.ring_type().is_none() => {
                    self.report(Code::UnknownType, key, format!("unknown queue type {kind}"));
                }
                Some(_) => {}
            }
        }
    }

    fn group_count(&mut self, runtime: &Runtime) {
        let is_old = runtime.features.is_some_and(|mask| mask & !feature::RUNTIME_2_31 == 0);
        let (limit, runtimes) = if is_old {
            (MAX_GROUPS_BEFORE_2_34, "runtimes before 2.34 allow")
        } else {
            (MAX_GROUPS, "runtime 2.34 allows")
        };
        let count = self.subgraph.definition.replica_groups.as_ref().map_or(0, Vec::len);
        if count > limit {
            let message = format!("it has {count} replica groups, and {runtimes} {limit}");
            self.report(Code::GroupCount, "replica_groups", message);
        }
    }

    fn reservation(&mut self, runtime: &Runtime) {
        const KEY: &str = "runtime_statebuffer_reservation";
        let chip = self.subgraph.target.filter(|&target| target != Target::Any).or(runtime.device);
        if chip != Some(Target::Cayman) {
            return;
        }
        let Some(reservations) = &self.subgraph.definition.runtime_statebuffer_reservation else {
            let finding =
                Code::ReservationMissing.found("Trn2 needs this key, which older compilers omit");
            return self
                .findings
                .push(runtime.overridable(finding.at_key(&self.subgraph.member, KEY)));
        };
        let expected = Reservation::event_accelerator();
        for (index, found) in reservations.iter().enumerate() {
            let found = Reservation { extra: expected.extra.clone(), ..found.clone() };
            if found != expected {
                let json = |reservation| serde_json::to_string(reservation).unwrap_or_default();
                let message = format!("found {}, expected {}", json(&found), json(&expected));
                self.report(Code::Reservation, format!("{KEY}[{index}]"), message);
            }
        }
    }
}

impl Reservation {
    /// The one reservation that cayman has.
    pub(crate) fn event_accelerator() -> Self {
        Self {
            type_name: Some("evtaccel".into()),
            offset: Some(229_368),
            size: Some(8),
            base_partition: Some(0),
            partitions: Some(128),
            ..Self::default()
        }
    }
}
