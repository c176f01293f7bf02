//! This module holds the flags that choose clusters, which many commands share.

use crate::evaluate::selection::Selection;
use crate::resolve::Selector;

/// These flags narrow a command to some of the fleet's clusters.
#[derive(clap::Args)]
#[group(id = "selection")]
pub struct SelectionArguments {
    /// Only this cluster; may be repeated
    #[arg(long = "cluster", value_name = "NAME", value_delimiter = ',')]
    clusters: Vec<String>,
    /// Only clusters in this environment; may be repeated
    #[arg(long = "env", value_name = "NAME", value_delimiter = ',')]
    environments: Vec<String>,
    /// Only clusters with these labels, as in `kubectl -l`
    #[arg(short = 'l', long = "selector", value_name = "SELECTOR")]
    selectors: Vec<Selector>,
}

impl From<SelectionArguments> for Selection {
    fn from(SelectionArguments { clusters, environments, selectors }: SelectionArguments) -> Self {
        Self { clusters, environments, selectors }
    }
}
