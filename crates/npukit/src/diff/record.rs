//! An entry of a manifest, compared field by field.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

use super::{Change, Differences, differing};

/// The fields that hold variables' ids.
const ID_FIELDS: [&str; 2] = ["list", "var_id"];

/// An object's fields, less its comments. Any other value is one field with no name.
#[derive(PartialEq)]
pub struct ManifestRecord(Vec<Field>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Field {
    name: Option<String>,
    text: String,
}

impl ManifestRecord {
    pub fn of(value: &Value) -> Self {
        let Value::Object(object) = value else {
            return Self(vec![Field { name: None, text: value.to_string() }]);
        };
        let fields = object.iter().filter(|(name, _)| !name.starts_with('#'));
        let mut fields = Vec::from_iter(fields.map(|(name, value)| Field {
            name: Some(name.clone()),
            text: value.as_str().map_or_else(|| value.to_string(), String::from),
        }));
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        Self(fields)
    }

    /// Puts some figures before the other fields.
    pub fn led_by<const N: usize>(self, figures: [(&str, &dyn fmt::Display); N]) -> Self {
        let field = |(name, figure): (&str, &dyn fmt::Display)| Field {
            name: Some(name.into()),
            text: figure.to_string(),
        };
        Self(figures.into_iter().map(field).chain(self.0).collect())
    }

    fn without(&self, other: &Self) -> Self {
        let shared: HashSet<_> = other.0.iter().collect();
        Self(self.0.iter().filter(|field| !shared.contains(field)).cloned().collect())
    }

    fn starts_with_id(&self) -> bool {
        let name = self.0.first().and_then(|field| field.name.as_deref());
        name.is_some_and(|name| ID_FIELDS.contains(&name))
    }
}

impl fmt::Display for ManifestRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Field { name, text }) in self.0.iter().enumerate() {
            let gap = if index == 0 { "" } else { " " };
            match name {
                Some(name) => write!(f, "{gap}{name}={text}"),
                None => write!(f, "{gap}{text}"),
            }?;
        }
        Ok(())
    }
}

impl Differences<'_> {
    /// Compares named records.
    pub(super) fn records(
        &mut self,
        section: &'static str,
        sides: [Vec<(String, ManifestRecord)>; 2],
    ) {
        for (subject, sides) in differing(sides) {
            let mut change = Change::new(section, subject, &sides);
            if let [Some(before), Some(after)] = &sides {
                let narrowed = [before.without(after), after.without(before)];
                change.is_renumbering = narrowed[0].starts_with_id();
                change.narrowed = Some(narrowed.map(|record| record.to_string()));
            }
            self.changes.push(change);
        }
    }
}

#[test]
fn a_field_with_spaces_is_shared_whole() {
    let record =
        |size| ManifestRecord::of(&serde_json::json!({"op": "a b", "size": size, "#note": size}));
    assert_eq!(record(1).to_string(), "op=a b size=1");
    assert_eq!(record(1).without(&record(2)).to_string(), "size=1");
}
