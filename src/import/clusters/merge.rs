//! A three-way merge for one cluster: what its sources said, what they say now, and what its file holds.

use super::CliDefaults;
use super::record::{Key, Record, entries};
use crate::diagnostic::Report;
use crate::fleet::KubernetesVersion;
use crate::import::left_out;
use crate::yaml::Node;

/// Flags are recorded as a source of their own, so that a refresh without them takes nothing away.
pub const FLAGS: &str = "flags";
pub const VERSION: &str = "kubernetesVersion";

pub struct Merge<'a> {
    pub record: Record,
    /// The cluster's file, as it should become.
    pub layer: Node,
    /// The keys in which the user's value differs from the source's.
    pub kept: Vec<String>,
    pub report: &'a mut Report,
}

impl Merge<'_> {
    pub fn take(&mut self, source: &str, now: Node) {
        let earlier = self.record.sources.remove(source).unwrap_or_default();
        for (key, value) in entries(&now) {
            let (present, was) = (key.of(&self.layer).cloned(), key.of(&earlier));
            let is_imported = |present: &Node| {
                was.is_some_and(|was| same(was, present))
                    || self.of_others(&key).any(|other| same(other, present))
            };
            match &present {
                Some(present) if same(present, &value) => {}
                // Where two sources differ, the one that changed last stands.
                Some(present) if is_imported(present) && was == Some(&value) => {}
                // `promote --upgrade` writes a version before the source reports it.
                Some(present) if is_imported(present) || key.is(VERSION) && same_minor(present, &value) => {
                    self.set(&key, value);
                }
                None if was.is_none() => self.set(&key, value),
                _ => self.keep(&key, present.as_ref(), was != Some(&value)),
            }
        }
        for (key, was) in entries(&earlier).into_iter().filter(|(key, _)| key.of(&now).is_none()) {
            if key.of(&self.layer).is_some_and(|present| same(present, &was)) {
                let other = self.of_others(&key).next().cloned();
                match other {
                    // A cluster cannot do without one, and another source's may be older. It stays imported.
                    _ if key.is(VERSION) => self.flags().set_path(&[VERSION], was),
                    Some(other) => self.set(&key, other),
                    None => drop(self.layer.remove_path(&key.path(&self.layer.clone()))),
                }
            }
        }
        // A flag that the source has overruled must not come back when the source falls silent.
        if let Some(flags) = self.record.sources.get_mut(FLAGS) {
            flags
                .make_map()
                .entries
                .retain(|flag| now.get(&flag.key).is_none_or(|said| same(said, &flag.value)));
        }
        self.record.sources.retain(|name, said| name != FLAGS || !said.entries().is_empty());
        self.record.sources.insert(source.into(), now);
    }

    /// A flag fills a gap. It replaces only an earlier flag, and only if `is_alone`: among several
    /// clusters, it is meant for the new ones.
    pub fn take_flags(&mut self, given: &CliDefaults, said_now: &[Node], is_alone: bool) {
        let version = given.kubernetes.as_ref().map(|version| &version.written);
        let flags = [
            (VERSION, version),
            ("environment", given.environment.as_ref()),
            ("tenant", given.tenant.as_ref()),
        ];
        for (key, value) in flags.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            if said_now.iter().any(|said| said.get(key).is_some()) {
                continue;
            }
            let was = self.record.sources.get(FLAGS).and_then(|flags| flags.written_at(&[key]));
            let (present, is_news) = (self.layer.written_at(&[key]), was != Some(value));
            if present == Some(value) {
                continue;
            }
            if present == was && (is_alone || was.is_none()) {
                self.flags().set_path(&[key], value);
                self.layer.set_path(&[key], value);
                continue;
            }
            self.kept.push(key.to_owned());
            let place = self.layer.get(key).unwrap_or(&self.layer).span;
            let message = format!("a flag does not replace this cluster's `{key}`");
            let warning = left_out(message, place, "to change it, edit the cluster's file");
            self.report.extend((is_alone && is_news).then_some(warning));
        }
    }

    fn flags(&mut self) -> &mut Node {
        self.record.sources.entry(FLAGS.into()).or_default()
    }

    fn of_others<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = &'a Node> {
        self.record.sources.values().filter_map(|said| key.of(said))
    }

    fn set(&mut self, key: &Key, value: Node) {
        let path = key.path(&self.layer);
        self.layer.set_path(&path, value);
    }

    /// It warns only of news, so that a lasting override does not warn on every refresh.
    fn keep(&mut self, key: &Key, own: Option<&Node>, is_news: bool) {
        self.kept.push(key.to_string());
        let (place, help) = match own {
            Some(own) => (own.span, "your value stays; write the source's to follow it again"),
            None => (self.layer.span, "you removed it, so it stays out; write it again to follow the source"),
        };
        let message = format!("the source has another value for `{key}`");
        self.report.extend(is_news.then(|| left_out(message, place, help)));
    }
}

/// A formatter may have taken the quotes off `"1.30"`.
fn same(left: &Node, right: &Node) -> bool {
    left == right || left.as_written().is_some() && left.as_written() == right.as_written()
}

fn same_minor(left: &Node, right: &Node) -> bool {
    let minor = |node: &Node| Some(KubernetesVersion::parse(node.as_written()?)?.minor);
    minor(left).is_some() && minor(left) == minor(right)
}
