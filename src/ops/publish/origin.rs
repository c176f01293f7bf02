//! Where a change to the fleet's sources is proposed: the repository that they come from.

use std::time::Duration;

use super::target::{Access, Target};
use crate::diagnostic::{Code, Diagnostic, Result, Span, Spanned};
use crate::fleet::{Fleet, Gitops, Hosted, Provider, Transport};
use crate::git::Repository;
use crate::git::remote::Address;
use crate::output::WorkTree;

const TIMEOUT: Duration = Duration::from_secs(60);

/// The checkout's remote, reached as `gitops` says where that is on the same host.
pub fn source_target(fleet: &Fleet<'_>, tree: &WorkTree, repository: &Repository) -> Result<Target> {
    let gitops = fleet.settings.gitops.as_ref();
    let configured = gitops.map(Gitops::provider).transpose()?;
    let provider = match (repository.origin_url(), configured) {
        (Some(origin), configured) => of_origin(&origin, configured, tree)?,
        (None, Some(configured)) => configured,
        (None, None) => {
            return Err(Diagnostic::new(
                Code::Preflight,
                "the checkout has no remote, and stackgen.yaml no `gitops`",
            )
            .help("run `git remote add origin URL`"));
        }
    };
    // CI checks out a commit, and names its branch in a variable.
    let of_ci = || {
        ["GITHUB_REF_NAME", "CI_COMMIT_BRANCH"].into_iter().find_map(|variable| std::env::var(variable).ok())
    };
    let branch = repository
        .current_branch()
        .or_else(of_ci)
        .unwrap_or_else(|| gitops.map_or("main", Gitops::branch).to_owned());
    Target::open(
        fleet,
        Access {
            provider,
            branch,
            folder: tree.root(),
            source: Some(repository),
            timeout: TIMEOUT,
            may_create: false,
            opens_request: true,
        },
    )
}

fn of_origin(origin: &str, configured: Option<Provider>, tree: &WorkTree) -> Result<Provider> {
    // CI systems put their token in the remote's URL. It must not reach a message.
    let mut url = Spanned::new(origin.to_owned(), Span::GENERATED);
    if let Some(mut parsed) =
        url::Url::parse(origin).ok().filter(|parsed| parsed.scheme().starts_with("http"))
    {
        let _ = (parsed.set_username(""), parsed.set_password(None));
        url.value = parsed.into();
    }
    let address = Address::parse(&url, tree.root())?;
    let Some(configured) = configured else {
        return Ok(Provider { url, transport: Transport::System, ..Provider::default() });
    };
    let configured_address = Address::parse(&configured.url, tree.root())?;
    let ((host, path), (configured_host, configured_path)) =
        (address.identity(), configured_address.identity());
    Ok(match (&configured.hosted, path.rsplit_once('/')) {
        _ if (host, path) == (configured_host, configured_path) => configured,
        (Some(hosted), Some((owner, name))) if host == configured_host => {
            let hosted = Hosted { owner: owner.to_owned(), repository: name.to_owned(), ..hosted.clone() };
            url.value = format!("{}/{path}.git", hosted.base_url);
            Provider { url, hosted: Some(hosted), ..configured }
        }
        _ if host == configured_host => Provider { url, hosted: None, ..configured },
        // The credentials in the environment are for the other host, so the user's git brings its own.
        _ => Provider { url, transport: Transport::System, ..Provider::default() },
    })
}
