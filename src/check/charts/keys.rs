//! Finds the keys that a chart does not know, which Helm ignores without a word.

use serde_json::{Map, Value};

use super::coalesce::all_defaults;
use super::finding::{Finding, Problem};
use super::schema::expanded;
use crate::fleet::chart::{ChartInfo, Usage};
use crate::text::closest;

/// A map whose name ends in one of these takes any key, whatever its defaults are.
const FREE_FORM: [&str; 9] = [
    "annotations",
    "labels",
    "selector",
    "resources",
    "securitycontext",
    "affinity",
    "env",
    "tags",
    "featuregates",
];

/// What one chart says of one map of the values.
#[derive(Clone)]
struct Knowledge<'c> {
    chart: &'c ChartInfo,
    /// Dotted, within that chart's values.
    path: String,
    defaults: Option<&'c Map<String, Value>>,
    schemas: Vec<&'c Value>,
}

impl<'c> Knowledge<'c> {
    fn of(chart: &'c ChartInfo) -> Self {
        let schemas = chart.schema.iter().flat_map(|root| expanded(root, vec![root])).collect();
        Self { chart, path: String::new(), defaults: Some(&chart.values), schemas }
    }

    fn properties(&self) -> impl Iterator<Item = &'c Map<String, Value>> {
        self.schemas.clone().into_iter().filter_map(|schema| schema.get("properties")?.as_object())
    }

    /// Those that the defaults, the schema or the templates name.
    fn keys(&self) -> impl Iterator<Item = &'c str> {
        let subcharts = self
            .chart
            .subcharts
            .iter()
            .filter(|_| self.path.is_empty())
            .map(|subchart| subchart.key.as_str());
        self.defaults
            .into_iter()
            .chain(self.properties())
            .flat_map(Map::keys)
            .map(String::as_str)
            .chain(subcharts)
            .chain(self.chart.usage.keys_of(&self.path))
    }

    fn inner_path(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    fn knows(&self, key: &str) -> bool {
        let path = self.inner_path(key);
        let mut conditions = self.chart.subcharts.iter().flat_map(|subchart| &subchart.conditions);
        self.keys().any(|known| known == key)
            // That is only a guess, and a slip of a named key is likelier.
            || self.chart.usage.may_read(&self.path, key) && !self.keys().any(|known| is_slip(key, known))
            || self.path.is_empty() && matches!(key, "global" | "tags")
            || conditions.any(|condition| {
                condition.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            })
    }

    /// A key such as `log.level` marks a map of settings, but one at a chart's top names a file.
    fn takes_any_key(&self, is_top: bool) -> bool {
        let has_open_schema = |schema: &&Value| {
            let refers_elsewhere = schema
                .get("$ref")
                .and_then(Value::as_str)
                .is_some_and(|reference| !reference.starts_with('#'));
            refers_elsewhere
                || schema.get("patternProperties").is_some()
                || schema.get("additionalProperties").is_some_and(Value::is_object)
        };
        self.chart.usage.takes_whole(&self.path)
            || self.schemas.iter().any(has_open_schema)
            || self
                .defaults
                .is_some_and(|defaults| defaults.keys().any(|key| key.contains(['.', '/'])) && !is_top)
    }

    /// `None` if the key belongs to a subchart that the chart does not carry.
    fn below(&self, key: &str) -> Option<Vec<Self>> {
        let schemas = self.properties().filter_map(|properties| properties.get(key)).collect();
        let own = Self {
            chart: self.chart,
            path: self.inner_path(key),
            defaults: self.defaults.and_then(|defaults| defaults.get(key)?.as_object()),
            schemas: self.chart.schema.as_ref().map(|root| expanded(root, schemas)).unwrap_or_default(),
        };
        match self.chart.subcharts.iter().find(|subchart| self.path.is_empty() && subchart.key == key) {
            Some(subchart) => Some(vec![own, Self::of(subchart.chart.as_ref()?)]),
            None => Some(vec![own]),
        }
    }
}

/// `values` may hold templates of their own, for the chart's `tpl`, and so read keys that it does not.
pub fn check(chart: &ChartInfo, values: &Map<String, Value>, found: &mut Vec<Finding>) {
    let mut own = Usage::default();
    own.add(&Value::from(values.clone()).to_string());
    let defaults = all_defaults(chart);
    descend(
        &[Knowledge { defaults: Some(&defaults), ..Knowledge::of(chart) }],
        values,
        &own,
        &mut Vec::new(),
        found,
    );
}

fn descend(
    charts: &[Knowledge<'_>],
    values: &Map<String, Value>,
    own: &Usage,
    path: &mut Vec<String>,
    found: &mut Vec<Finding>,
) {
    // A map that is empty by default is there to be filled.
    if charts.iter().all(|known| known.defaults.is_none_or(Map::is_empty)) {
        return;
    }
    let is_top = charts.iter().any(|known| known.path.is_empty());
    let (parent, takes_any_key) = (path.join("."), charts.iter().any(|known| known.takes_any_key(is_top)));
    let candidates = || charts.iter().flat_map(Knowledge::keys);
    for (key, value) in values {
        path.push(key.clone());
        if charts.iter().any(|known| known.knows(key)) {
            let lowered = key.to_ascii_lowercase();
            let is_free_form = key == "global" || FREE_FORM.iter().any(|ending| lowered.ends_with(ending));
            let inner = charts.iter().map(|known| known.below(key)).collect::<Option<Vec<_>>>();
            if let Some((inner, values)) = inner.zip(value.as_object()).filter(|_| !is_free_form) {
                descend(&inner.concat(), values, own, path, found);
            }
        } else if !own.keys_of(&parent).any(|read| read == key) && !own.takes_whole(&parent) {
            let nearest = match takes_any_key {
                true => candidates().find(|known| is_slip(key, known)),
                false => closest(key, candidates()),
            };
            if nearest.is_some() || !takes_any_key {
                let problem = Problem::Unknown { nearest: nearest.map(str::to_owned) };
                found.push(Finding { path: path.clone(), problem });
            }
        }
        path.pop();
    }
}

/// Where any key is allowed, `web2` beside `web` is meant. Another case, or two swapped letters, is not.
fn is_slip(key: &str, known: &str) -> bool {
    let differing: Vec<(usize, (char, char))> = key
        .chars()
        .zip(known.chars())
        .enumerate()
        .filter(|(_, (one, other))| !one.eq_ignore_ascii_case(other))
        .collect();
    key.len() == known.len()
        && match differing[..] {
            [] => true,
            [(at, (a, b)), (next, swapped)] => {
                next == at + 1 && swapped == (b, a) && a.is_alphabetic() && b.is_alphabetic()
            }
            _ => false,
        }
}
