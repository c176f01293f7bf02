//! How a hub reaches a cluster, merged and checked.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Cluster;
use super::expression::Scope;
use super::names::{self, Rule};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::connection::{self as written, KubeConfig};
use crate::fleet::{Clearable, reject_credentials, with_text_fields_as_written};
use crate::yaml::{Node, Nulls, Text, credentials, map, merge};

/// By address: GitOps Bridge registers the hub under its own name, which hides the name `in-cluster`.
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

/// The default comes first.
const EXEC_VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1beta1", "client.authentication.k8s.io/v1"];

#[derive(Clone, Debug)]
pub struct ClusterConnection {
    pub server: Spanned<Text>,
    /// Argo CD's `config` for the cluster.
    pub config: Node,
}

impl ClusterConnection {
    /// As Argo CD compares it.
    pub fn address(&self) -> &str {
        self.server.trim_end_matches('/')
    }
}

/// The entries of the layers since the last `null`.
fn uncleared<'a, T>(entries: impl Iterator<Item = &'a Clearable<T>>) -> Vec<&'a T> {
    let mut kept = Vec::new();
    for entry in entries {
        match entry {
            Clearable::Unset => {}
            Clearable::Cleared => kept.clear(),
            Clearable::Set(entry) => kept.push(entry),
        }
    }
    kept
}

/// The last of these layers' texts, evaluated.
fn last<'a, T>(
    scope: &Scope<'_>,
    layers: &[&'a T],
    get: fn(&'a T) -> &'a Option<Spanned<Text>>,
    report: &mut Report,
) -> Option<Spanned<Text>> {
    filled(scope, layers.iter().rev().find_map(|layer| get(layer).as_ref())?, report)
}

fn filled(scope: &Scope<'_>, written: &Spanned<Text>, report: &mut Report) -> Option<Spanned<Text>> {
    let text = Some(scope.text(written, report)?).filter(|text| !text.is_empty());
    report.check(text.ok_or_else(|| {
        Diagnostic::new(Code::InvalidValue, "this setting is empty")
            .at(written.span)
            .help("give it a value, or remove it")
    }))
}

fn missing(message: &str, span: Span, help: &str) -> Diagnostic {
    Diagnostic::new(Code::MissingKey, message).at(span).help(help)
}

pub fn for_argocd(scope: &Scope<'_>, is_own_hub: bool, report: &mut Report) -> Option<ClusterConnection> {
    let layers = uncleared(scope.cluster.layers.iter().map(|layer| &layer.spec.connection));
    let span = layers.last().filter(|_| scope.cluster.symbolic.is_none())?.written.span;
    let mut config = map! { "tlsClientConfig" => map! { "insecure" => false } };
    if is_own_hub {
        return Some(ClusterConnection { server: Spanned::new(IN_CLUSTER.into(), span), config });
    }
    if layers.iter().all(|layer| layer.server.is_none()) {
        report.push(missing("this `connection` has no `server`", span, "add the API server's address, or set `connection: null` for a cluster that is registered in another way"));
    }
    let server = last(scope, &layers, |layer| &layer.server, report)?;
    report.check(check_server(&server))?;
    if let Some(ca) = last(scope, &layers, |layer| &layer.ca_data, report) {
        config.set_path(&["tlsClientConfig", "caData"], report.check(encoded_certificate(&ca))?.at(ca.span));
    }
    if let Some(name) = last(scope, &layers, |layer| &layer.server_name, report) {
        config.set_path(&["tlsClientConfig", "serverName"], &name);
    }
    if let Some(proxy) = last(scope, &layers, |layer| &layer.proxy_url, report) {
        report.check(check_proxy(&proxy))?;
        config.set_path(&["proxyUrl"], &proxy);
    }
    let aws = uncleared(layers.iter().map(|layer| &layer.aws));
    let exec = uncleared(layers.iter().map(|layer| &layer.exec));
    match (aws.last(), exec.last()) {
        (Some(_), None) => config.set_path(&["awsAuthConfig"], aws_login(scope, &aws, report)?),
        (None, Some(_)) => config.set_path(&["execProviderConfig"], exec_login(scope, &exec, report)?),
        (Some(aws), Some(exec)) => report.push(
            Diagnostic::new(Code::ConflictingKeys, "this `connection` has both `exec` and `aws`")
                .at(exec.written.span)
                .also(aws.written.span, "`aws` is set here")
                .help("keep one; `aws: null` or `exec: null` drops an inherited one"),
        ),
        (None, None) => report.push(missing(
            "this `connection` has no way to log in",
            span,
            "add `aws` or `exec`; stackgen never writes a token, so register such a cluster with `argocd cluster add`",
        )),
    }
    Some(ClusterConnection { server, config })
}

fn check_server(server: &Spanned<Text>) -> Result<()> {
    reject_credentials(server, server.span)?;
    // Neither shown nor quoted, since a query may hold a token.
    if server.contains(['?', '#']) {
        return Err(Diagnostic::new(
            Code::InvalidValue,
            format!("`server` at {} has a query or a fragment", server.span),
        )
        .in_file(server.span.path())
        .help("write only the address, such as https://k8s.example.com:6443"));
    }
    if is_address(server, &["https"]) {
        return Ok(());
    }
    Err(Diagnostic::new(Code::InvalidValue, format!("`{server}` is not an HTTPS address"))
        .at(server.span)
        .help("write it as in a kubeconfig, such as https://k8s.example.com:6443"))
}

fn check_proxy(proxy: &Spanned<Text>) -> Result<()> {
    reject_credentials(proxy, proxy.span)?;
    if is_address(proxy, &["http", "https", "socks5"]) {
        return Ok(());
    }
    Err(Diagnostic::new(Code::InvalidValue, format!("`{proxy}` is not the address of a proxy"))
        .at(proxy.span)
        .help("start it with http://, https:// or socks5://"))
}

/// The parser alone would mend `https:host` and `https:///host`, which Argo CD does not.
fn is_address(text: &str, schemes: &[&str]) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| schemes.contains(&scheme) && !rest.starts_with('/'))
        && !text.contains(char::is_whitespace)
        && url::Url::parse(text).is_ok()
}

/// The message never shows the text, which might be a private key.
fn encoded_certificate(written: &Spanned<Text>) -> Result<Node> {
    let compact: String = written.split_whitespace().collect();
    let pem = BASE64_STANDARD.decode(compact).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let pem = pem.as_deref().unwrap_or(written);
    if pem.contains("-----BEGIN CERTIFICATE-----") && !pem.contains("PRIVATE KEY") {
        return Ok(BASE64_STANDARD.encode(pem).into());
    }
    Err(Diagnostic::new(
        Code::InvalidValue,
        format!("`caData` at {} is not a certificate alone", written.span),
    )
    .in_file(written.span.path())
    .help("give the PEM text, or the `certificate-authority-data` of a kubeconfig"))
}

fn aws_login(scope: &Scope<'_>, layers: &[&written::AwsLogin], report: &mut Report) -> Option<Node> {
    let default =
        || scope.cluster.facts.written_at(&["aws_cluster_name"]).unwrap_or(scope.cluster.name).into();
    let name = last(scope, layers, |layer| &layer.cluster_name, report);
    let mut login = map! { "clusterName" => name.as_ref().map_or_else(default, Node::from) };
    if let Some(role) = last(scope, layers, |layer| &layer.role_arn, report) {
        let is_account = |id: &str| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit());
        if !matches!(role.split(':').collect::<Vec<_>>()[..], ["arn", _, "iam", "", account, name] if is_account(account) && name.starts_with("role/"))
        {
            let invalid = Diagnostic::new(Code::InvalidValue, format!("`{role}` is not the ARN of a role"))
                .at(role.span);
            return report
                .check(Err(invalid
                    .help("write arn:aws:iam::ACCOUNT:role/NAME, with all twelve digits of the account")));
        }
        login.set_path(&["roleARN"], &role);
    }
    if let Some(profile) = last(scope, layers, |layer| &layer.profile, report) {
        login.set_path(&["profile"], &profile);
    }
    Some(login)
}

fn exec_login(scope: &Scope<'_>, layers: &[&written::ExecLogin], report: &mut Report) -> Option<Node> {
    if layers.iter().all(|layer| layer.command.is_none()) {
        report.push(missing(
            "`exec` has no `command`",
            layers.last()?.written.span,
            "name a program in Argo CD's image, such as argocd-k8s-auth",
        ));
    }
    let command = last(scope, layers, |layer| &layer.command, report)?;
    let version = last(scope, layers, |layer| &layer.api_version, report);
    if let Some(version) = version.as_ref().filter(|version| !EXEC_VERSIONS.contains(&version.as_str())) {
        report.push(
            Diagnostic::new(Code::InvalidValue, format!("`{version}` is not a version of ExecCredential"))
                .at(version.span)
                .help(format!("write {}", EXEC_VERSIONS.join(" or "))),
        );
    }
    let version = version.as_ref().map_or(EXEC_VERSIONS[0].into(), Node::from);
    let mut login = map! { "apiVersion" => version, "command" => &command };
    if let Some(arguments) = layers.iter().rev().find_map(|layer| layer.args.as_ref()) {
        let arguments = arguments.iter().map(|argument| Some(Node::from(&scope.text(argument, report)?)));
        login.set_path(&["args"], arguments.collect::<Option<Vec<_>>>()?);
    }
    let mut variables = Node::default();
    layers
        .iter()
        .flat_map(|layer| &layer.env)
        .for_each(|env| merge(&mut variables, &env.0, Nulls::Delete, report));
    let as_text = with_text_fields_as_written(
        &map! { "metadata" => map! { "annotations" => scope.evaluate(&variables, report) } },
    );
    if let Some(variables) =
        as_text.get_path(&["metadata", "annotations"]).filter(|all| !all.entries().is_empty())
    {
        // Argo CD could not read the Secret at all.
        if let Some(variable) =
            variables.entries().iter().find(|variable| variable.value.as_string().is_none())
        {
            report.push(
                Diagnostic::new(Code::InvalidValue, format!("the variable `{}` is not text", variable.key))
                    .at(variable.value.span)
                    .help("read one field of the fact"),
            );
        }
        login.set_path(&["env"], variables.clone());
    }
    let mut found = Report::default();
    credentials::check(&login, &mut found);
    let mut place = found.finish().first().map(|credential| credential.span().unwrap_or(command.span));
    login.walk(&mut |_, node| {
        if node.as_string().is_some_and(has_bearer_token) {
            place = Some(node.span.or(command.span));
        }
    });
    let Some(place) = place else { return Some(login) };
    // The line is not quoted, since it holds the credential.
    report.check(Err(Diagnostic::new(
        Code::InvalidValue,
        format!("`exec` seems to hold a credential at {place}, which would be committed"),
    )
    .in_file(place.path())
    .help("let the program find it in Argo CD's pod, or use workload identity")))
}

/// `Bearer $TOKEN` only names one.
fn has_bearer_token(text: &str) -> bool {
    text.split("Bearer ").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

pub fn unread_by_flux(cluster: &Cluster<'_>) -> Option<Diagnostic> {
    let connection = uncleared(cluster.layers.iter().map(|layer| &layer.spec.connection)).pop()?;
    Some(
        Diagnostic::new(
            Code::Unsupported,
            "`connection` registers a cluster in Argo CD, and this one runs Flux",
        )
        .at(connection.written.span)
        .help("for a Flux hub, set `flux.kubeConfig`; otherwise set `connection: null` for this cluster"),
    )
}

/// Flux's `spec.kubeConfig`. The last layer's replaces the others.
pub fn for_flux(scope: &Scope<'_>, report: &mut Report) -> Option<Node> {
    let layers = &scope.cluster.layers;
    let written: &KubeConfig =
        uncleared(layers.iter().filter_map(|layer| Some(&layer.spec.flux.as_ref()?.kube_config))).pop()?;
    let help = "write `kubeConfig: {secretRef: {name: NAME}}` or `{configMapRef: {name: NAME}}`";
    let invalid = || {
        Diagnostic::new(Code::InvalidValue, "`kubeConfig` must name one Secret or one ConfigMap")
            .at(written.written.span)
            .help(help)
    };
    let (field, source) = report.check(match (&written.secret_ref, &written.config_map_ref) {
        (Some(source), None) => Ok(("secretRef", source)),
        (None, Some(source)) if source.key.is_none() => Ok(("configMapRef", source)),
        _ => Err(invalid()),
    })?;
    let name = scope.text(report.check(source.name.as_ref().ok_or_else(invalid))?, report)?;
    report.check(names::check(Rule::Reference, &name))?;
    let mut reference = map! { "name" => &name };
    if let Some(key) = &source.key {
        reference.set_path(&["key"], &filled(scope, key, report)?);
    }
    Some(map! { field => reference })
}
