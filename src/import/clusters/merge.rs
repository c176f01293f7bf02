//! This module merges three things for one cluster: what its sources said, what they say now, and what its
//! file holds.

use super::CliDefaults;
use super::record::{ImportRecord, ImportedKey, entries};
use crate::diagnostic::Report;
use crate::fleet::KubernetesVersion;
use crate::import::left_out;
use crate::yaml::Node;

/// Flags are recorded as a source of their own, so that a refresh without them takes nothing away.
pub const FLAGS: &str = "flags";
pub const VERSION: &str = "kubernetesVersion";

/// A `ThreeWayMerge` updates the imported keys of a cluster's file, and leaves the user's own alone.
pub struct ThreeWayMerge<'a> {
    pub record: ImportRecord,
    /// This is the cluster's file, as it should become.
    pub layer: Node,
    /// In these keys, the user's value differs from the source's and stays.
    pub kept: Vec<String>,
    pub report: &'a mut Report,
}

impl ThreeWayMerge<'_> {
    /// Takes in what one source says now, and records it.
    pub fn take(&mut self, source: &str, now: Node) {
        let earlier = self.record.sources.remove(source).unwrap_or_default();
        self.take_reported_keys(&earlier, &now);
        self.remove_dropped_keys(&earlier, &now);
        self.forget_overruled_flags(&now);
        self.record.sources.insert(source.into(), now);
    }

    fn take_reported_keys(&mut self, earlier: &Node, now: &Node) {
        for (key, value) in entries(now) {
            let present = key.of(&self.layer).cloned();
            let was = key.of(earlier);
            let is_imported = |present: &Node| {
                was.is_some_and(|was| same(was, present))
                    || self.of_others(&key).any(|other| same(other, present))
            };
            match &present {
                Some(present) if same(present, &value) => {}
                // Where two sources differ, the one that changed last stands.
                Some(present) if is_imported(present) && was == Some(&value) => {}
                // `promote --upgrade` writes a version before the source reports it.
                Some(present) if is_imported(present) || (key.is(VERSION) && same_minor(present, &value)) => {
                    self.set(&key, value);
                }
                None if was.is_none() => self.set(&key, value),
                _ => self.keep(&key, present.as_ref(), was != Some(&value)),
            }
        }
    }

    /// Removes the keys that the source no longer reports, unless the user has changed them.
    fn remove_dropped_keys(&mut self, earlier: &Node, now: &Node) {
        for (key, was) in entries(earlier) {
            let is_unedited = key.of(&self.layer).is_some_and(|present| same(present, &was));
            if key.of(now).is_some() || !is_unedited {
                continue;
            }
            let from_other_source = self.of_others(&key).next().cloned();
            if key.is(VERSION) {
                // A cluster cannot do without one, and another source's may be older. It stays imported.
                self.flags().set_path(&[VERSION], was);
            } else if let Some(value) = from_other_source {
                self.set(&key, value);
            } else {
                let path = key.path(&self.layer);
                self.layer.remove_path(&path);
            }
        }
    }

    /// Forgets the flags that the source has overruled, which must not come back when it falls silent.
    fn forget_overruled_flags(&mut self, now: &Node) {
        if let Some(flags) = self.record.sources.get_mut(FLAGS) {
            flags
                .make_map()
                .entries
                .retain(|flag| now.get(&flag.key).is_none_or(|said| same(said, &flag.value)));
        }
        self.record.sources.retain(|name, said| name != FLAGS || !said.entries().is_empty());
    }

    /// Fills gaps with the command line's flags. A flag replaces only an earlier flag, and only if
    /// `is_alone`: among several clusters, it is meant for the new ones.
    pub fn take_flags(&mut self, cli_defaults: &CliDefaults, said_now: &[Node], is_alone: bool) {
        let version = cli_defaults.kubernetes.as_ref().map(|version| &version.written);
        let flags = [
            (VERSION, version),
            ("environment", cli_defaults.environment.as_ref()),
            ("tenant", cli_defaults.tenant.as_ref()),
        ];
        for (key, value) in flags {
            let Some(value) = value else { continue };
            if said_now.iter().any(|said| said.get(key).is_some()) {
                continue;
            }
            let was = self.record.sources.get(FLAGS).and_then(|flags| flags.written_at(&[key]));
            let present = self.layer.written_at(&[key]);
            let is_news = was != Some(value);
            if present == Some(value) {
                continue;
            }
            if present == was && (is_alone || was.is_none()) {
                self.flags().set_path(&[key], value);
                self.layer.set_path(&[key], value);
                continue;
            }
            self.kept.push(key.to_owned());
            if is_alone && is_news {
                let place = self.layer.get(key).unwrap_or(&self.layer).span;
                let message = format!("a flag does not replace this cluster's `{key}`");
                self.report.push(left_out(message, place, "to change it, edit the cluster's file"));
            }
        }
    }

    fn flags(&mut self) -> &mut Node {
        self.record.sources.entry(FLAGS.into()).or_default()
    }

    /// Returns what the other sources last said for this key.
    fn of_others<'a>(&'a self, key: &'a ImportedKey) -> impl Iterator<Item = &'a Node> {
        self.record.sources.values().filter_map(|said| key.of(said))
    }

    fn set(&mut self, key: &ImportedKey, value: Node) {
        let path = key.path(&self.layer);
        self.layer.set_path(&path, value);
    }

    /// Leaves the user's value in place. It warns only if the source's value is new, so that a lasting
    /// override does not warn on every refresh.
    fn keep(&mut self, key: &ImportedKey, own: Option<&Node>, is_news: bool) {
        self.kept.push(key.to_string());
        if !is_news {
            return;
        }
        let (place, help) = match own {
            Some(own) => (own.span, "your value stays; write the source's to follow it again"),
            None => (self.layer.span, "you removed it, so it stays out; write it again to follow the source"),
        };
        let message = format!("the source has another value for `{key}`");
        self.report.push(left_out(message, place, help));
    }
}

/// Returns whether two values are written alike, since a formatter may have taken the quotes off `"1.30"`.
fn same(left: &Node, right: &Node) -> bool {
    left == right || (left.as_written().is_some() && left.as_written() == right.as_written())
}

fn same_minor(left: &Node, right: &Node) -> bool {
    let minor = |node: &Node| Some(KubernetesVersion::parse(node.as_written()?)?.minor);
    minor(left).is_some() && minor(left) == minor(right)
}
