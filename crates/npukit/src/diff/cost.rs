//! Which of two models is quicker, and why.

use indexmap::IndexMap;
use serde::Serialize;

use crate::profile::{CoreProfile, Profile, ProfileDetails};
use crate::text::duration;

/// Estimates for the first model and for the second.
#[derive(Clone, Debug, Serialize)]
pub struct CostChange {
    /// One run, as [`profile`](crate::Model::profile) gives it with no options.
    pub microseconds: [f64; 2],
    /// NEFF: how many DMA transfers there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfers: Option<[u64; 2]>,
    /// NEFF: the contiguous runs that those are cut into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pieces: Option<[u64; 2]>,
    /// The length of the constants.
    pub constant_bytes: [u64; 2],
    /// Where the slower one loses its time.
    pub reasons: Vec<String>,
    /// What either estimate leaves out.
    pub not_modelled: Vec<String>,
}

/// A cause is named if it accounts for this share of the change.
const NOTABLE: f64 = 0.15;

pub fn compare(profiles: [Profile; 2], constant_bytes: [u64; 2]) -> CostChange {
    let microseconds = profiles.each_ref().map(|it| it.microseconds);
    let sum = |of: fn(&CoreProfile) -> u64| {
        let [first, second] = profiles.each_ref().map(|it| match &it.details {
            ProfileDetails::Neff(it) => Some(it.cores.iter().map(of).fold(0, u64::saturating_add)),
            ProfileDetails::Ethos(_) => None,
        });
        Some([first?, second?])
    };
    let change = microseconds[1] - microseconds[0];
    let slower = usize::from(change > 0.0);
    let is_notable = |times: [f64; 2]| change != 0.0 && (times[1] - times[0]) / change >= NOTABLE;

    let mut causes = IndexMap::<_, [f64; 2]>::new();
    for (side, profile) in profiles.iter().enumerate() {
        shares(profile)
            .into_iter()
            .for_each(|(name, time)| causes.entry(name).or_default()[side] += time);
    }
    causes.retain(|_, times| is_notable(*times));
    causes
        .sort_by(|_, a, _, b| (b[slower] - b[1 - slower]).total_cmp(&(a[slower] - a[1 - slower])));
    let causes = causes
        .iter()
        .map(|(name, times)| format!("{name}: {} -> {}", duration(times[0]), duration(times[1])));
    let stake = |side: usize, kind| {
        profiles[side].advice.iter().filter(|it| it.kind == kind).map(|it| it.microseconds).sum()
    };
    let advice = profiles[slower].advice.iter();
    let advice = advice.filter(|it| is_notable([0, 1].map(|side| stake(side, it.kind))));
    // A load that is slow for any reason is exposed too, so that is the last thing to blame.
    let advice = advice.min_by_key(|it| it.kind == "exposed-loads");
    let advice = advice.map(|it| format!("in the {}, {}", ["first", "second"][slower], it.message));

    let mut not_modelled = Vec::from_iter(profiles.iter().flat_map(|it| it.not_modelled.clone()));
    not_modelled.sort();
    not_modelled.dedup();
    let (transfers, pieces) = (sum(|it| it.transfers), sum(|it| it.pieces));
    CostChange {
        microseconds,
        transfers,
        pieces,
        constant_bytes,
        reasons: causes.chain(advice).collect(),
        not_modelled,
    }
}

/// Parts of the time that add up, by names that two models have in common.
fn shares(profile: &Profile) -> Vec<(String, f64)> {
    match &profile.details {
        ProfileDetails::Neff(it) => {
            let path = it.cores[0].critical_path.iter();
            path.map(|it| (format!("{} on the critical path", it.name), it.critical_microseconds))
                .collect()
        }
        ProfileDetails::Ethos(it) => {
            let name = |bound: &Option<String>| {
                format!("layers bound by {}", bound.as_deref().unwrap_or("nothing"))
            };
            it.layers
                .iter()
                .map(|layer| (name(&layer.bound), layer.cycles as f64 / it.system.megahertz))
                .collect()
        }
    }
}
