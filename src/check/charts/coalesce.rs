//! Merges values over a chart's defaults as Helm 4.2 does: subcharts, globals and imports included.

use serde_json::{Map, Value};

use crate::fleet::chart::{ChartInfo, Subchart};

type Values = Map<String, Value>;

/// One chart of a release, with the values that its schema sees.
pub struct CoalescedChart<'c> {
    pub chart: &'c ChartInfo,
    /// The keys that lead to its values.
    pub path: Vec<&'c str>,
    pub values: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Stay,
    Delete,
}

/// A chart with those of its subcharts that are switched on.
struct Tree<'c> {
    chart: &'c ChartInfo,
    defaults: Values,
    /// `None` for one that the chart does not carry.
    children: Vec<(&'c Subchart, Option<Tree<'c>>)>,
}

/// The chart and each subchart that is switched on.
pub fn installed<'c>(chart: &'c ChartInfo, given: &Values) -> Vec<CoalescedChart<'c>> {
    let with_all = Value::Object(Tree::new(chart, &[], &|_, _| true).over(given.clone(), Nulls::Delete));
    let mut tree = Tree::new(chart, &[], &|path, subchart| is_enabled(subchart, &with_all, path));
    tree.absorb_subcharts();
    let mut found = Vec::new();
    tree.list(Vec::new(), tree.over(given.clone(), Nulls::Delete).into(), &mut found);
    found
}

/// With those of all subcharts, and those that it imports from them.
pub fn all_defaults(chart: &ChartInfo) -> Values {
    let mut tree = Tree::new(chart, &[], &|_, _| true);
    tree.absorb_subcharts();
    tree.defaults
}

fn is_enabled(subchart: &Subchart, root: &Value, parent: &[&str]) -> bool {
    let flag = |path: &str| {
        parent.iter().copied().chain(path.split('.')).try_fold(root, |value, key| value.get(key))?.as_bool()
    };
    let tags: Vec<bool> =
        subchart.tags.iter().filter_map(|tag| root.get("tags")?.get(tag)?.as_bool()).collect();
    subchart.conditions.iter().find_map(|path| flag(path)).unwrap_or(tags.is_empty() || tags.contains(&true))
}

impl<'c> Tree<'c> {
    fn new(chart: &'c ChartInfo, path: &[&str], is_on: &dyn Fn(&[&str], &Subchart) -> bool) -> Self {
        let child = |subchart: &'c Subchart| {
            let path = [path, &[&subchart.key]].concat();
            (subchart, subchart.chart.as_ref().map(|inner| Self::new(inner, &path, is_on)))
        };
        let children = chart.subcharts.iter().filter(|subchart| is_on(path, subchart)).map(child).collect();
        Self { chart, defaults: chart.values.clone(), children }
    }

    /// Helm makes a subchart's defaults part of its parent's before it looks at the user's values.
    fn absorb_subcharts(&mut self) {
        self.children.iter_mut().flat_map(|(_, tree)| tree).for_each(Self::absorb_subcharts);
        if !self.children.iter().any(|(subchart, _)| subchart.declared) {
            return;
        }
        let (mut merged, mut imported) = (self.over(Values::new(), Nulls::Stay), Values::new());
        for (subchart, _) in &self.children {
            for import in &subchart.imports {
                let mut path = [subchart.key.as_str()].into_iter().chain(import.child.split('.'));
                let Some(table) = path.try_fold(&merged, |table, key| table.get(key)?.as_object()) else {
                    continue;
                };
                let parents = import.parent.rsplit('.').filter(|key| !key.is_empty());
                let placed =
                    parents.fold(table.clone(), |inner, key| Values::from_iter([(key.into(), inner.into())]));
                fill(&mut imported, &placed, Nulls::Stay);
            }
        }
        fill(&mut merged, &imported, Nulls::Stay);
        self.defaults = merged;
    }

    fn over(&self, mut values: Values, nulls: Nulls) -> Values {
        let cleaned = |defaults: &Values, nulls| match nulls {
            Nulls::Stay => defaults.clone(),
            Nulls::Delete => without_nulls(defaults),
        };
        for (key, default) in &self.defaults {
            match (values.get_mut(key), default) {
                (Some(Value::Null), _) if nulls == Nulls::Delete => drop(values.shift_remove(key)),
                (Some(Value::Object(given)), Value::Object(defaults)) => {
                    // A null for a subchart must live on, to delete that chart's own default.
                    let is_subchart = self.children.iter().any(|(subchart, _)| subchart.key == *key);
                    let nulls = if is_subchart { Nulls::Stay } else { nulls };
                    fill(given, &cleaned(defaults, nulls), nulls);
                }
                (Some(_), _) => {}
                (None, Value::Null) if nulls == Nulls::Delete => {}
                (None, Value::Object(defaults)) => {
                    drop(values.insert(key.clone(), cleaned(defaults, nulls).into()))
                }
                (None, _) => drop(values.insert(key.clone(), default.clone())),
            }
        }
        let globals = values.get("global").cloned();
        for (subchart, tree) in &self.children {
            let Value::Object(own) = values.entry(&subchart.key).or_insert_with(|| Values::new().into())
            else {
                continue;
            };
            pass_globals(own, globals.as_ref());
            if let Some(tree) = tree {
                *own = tree.over(std::mem::take(own), nulls);
            }
        }
        values
    }

    fn list(&self, path: Vec<&'c str>, values: Value, found: &mut Vec<CoalescedChart<'c>>) {
        for (subchart, tree) in &self.children {
            if let Some((tree, own)) = tree.as_ref().zip(values.get(&subchart.key)) {
                tree.list([&path[..], &[subchart.key.as_str()]].concat(), own.clone(), found);
            }
        }
        found.push(CoalescedChart { chart: self.chart, path, values });
    }
}

/// The parent's win, except where one side has a map and the other has not.
fn pass_globals(subchart: &mut Values, globals: Option<&Value>) {
    if globals.is_some_and(|globals| !globals.is_object()) {
        return;
    }
    let Value::Object(own) = subchart.entry("global").or_insert_with(|| Values::new().into()) else { return };
    for (key, global) in globals.and_then(Value::as_object).into_iter().flatten() {
        let mut global = global.clone();
        match (&mut global, own.get(key)) {
            (Value::Object(upper), Some(Value::Object(lower))) => fill(upper, lower, Nulls::Stay),
            (Value::Object(_), Some(_)) | (_, Some(Value::Object(_))) => continue,
            _ => {}
        }
        own.insert(key.clone(), global);
    }
}

fn fill(given: &mut Values, defaults: &Values, nulls: Nulls) {
    for (key, default) in defaults {
        match (given.get_mut(key), default) {
            (Some(Value::Null), _) if nulls == Nulls::Delete => drop(given.shift_remove(key)),
            (Some(Value::Object(inner)), Value::Object(defaults)) => fill(inner, defaults, nulls),
            (Some(_), _) => {}
            (None, _) => drop(given.insert(key.clone(), default.clone())),
        }
    }
}

fn without_nulls(values: &Values) -> Values {
    let cleaned =
        |value: &Value| value.as_object().map_or_else(|| value.clone(), |inner| without_nulls(inner).into());
    values
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), cleaned(value)))
        .collect()
}
