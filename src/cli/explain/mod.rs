mod addon;
mod cluster;

use serde::Serialize;

use super::console::Console;
use super::{Context, Format};
use crate::diagnostic::{Report, Span};
use crate::ops::explain::{find_addon, with_cluster};
use crate::report::json::Location;
use crate::report::table::aligned;
use crate::yaml::{Node, inline, split_path};

/// Show why a cluster's addons and values are as they are
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen explain prod-1\n  stackgen explain prod-1 cert-manager replicaCount\n  stackgen explain prod-1 cert-manager --values > values.yaml"
)]
pub struct Arguments {
    /// Lists its layers, stack and addons
    cluster: String,
    /// Lists its final values, each with its file and line
    addon: Option<String>,
    /// Lists every value given for it: a.b, a[0], a["b.c"], or an addon key such as version
    #[arg(value_parser = path)]
    path: Option<Keys>,
    /// Print the plain values, for `helm -f`; credentials in them are not hidden
    #[arg(long, requires = "addon", conflicts_with = "path")]
    values: bool,
    /// One of the addon's extraCharts, in place of its own chart
    #[arg(long, value_name = "NAME", requires = "addon")]
    chart: Option<String>,
    /// The output's format
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone)]
struct Keys(Vec<String>);

fn path(text: &str) -> Result<Keys, &'static str> {
    split_path(text).map(Keys).ok_or("write a path such as image.tag, args[0] or podLabels[\"a.b/c\"]")
}

pub fn run(arguments: Arguments, context: &mut Context) -> Option<()> {
    context.console.expect_json(arguments.format == Format::Json);
    let (tree, console) = (context.work_tree()?, &mut context.console);
    let mut report = Report::default();
    let outcome = with_cluster(&tree, &arguments.cluster, &mut report, |fleet, resolved, problems| {
        console.report.append(problems);
        // Layers and facts are what one wants to see when there are errors. Values would be wrong.
        let Some(name) = &arguments.addon else {
            cluster::show(resolved, arguments.format, console);
            return Some(());
        };
        let shown = (!console.report.has_errors())
            .then(|| addon::show(fleet, resolved, find_addon(resolved, name)?, &arguments, console))?;
        console.report.check(shown)
    });
    console.report.append(report);
    outcome
}

/// A value and where it is set.
#[derive(Serialize)]
struct Origin {
    path: String,
    value: Node,
    #[serde(flatten)]
    location: Location<'static>,
    #[serde(skip)]
    span: Span,
}

impl Origin {
    fn new(path: impl Into<String>, value: &Node) -> Self {
        Self { path: path.into(), value: value.clone(), location: value.span.into(), span: value.span }
    }

    fn of_leaves(tree: &Node, path: &str) -> Vec<Self> {
        let mut leaves = Vec::new();
        tree.leaves(path, &mut |path, leaf| leaves.extend((!path.is_empty()).then(|| Self::new(path, leaf))));
        leaves
    }

    fn row(&self) -> Vec<String> {
        vec![format!("{}: {}", self.path, inline(&self.value)), self.span.to_string()]
    }
}

fn section(console: &mut Console, title: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    if !rows.is_empty() {
        console.line(format_args!("\n{title}"));
        aligned(&rows).iter().for_each(|line| console.line(format_args!("  {line}")));
    }
}
