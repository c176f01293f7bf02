//! This module merges and checks the settings by which a hub reaches a cluster.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Cluster;
use super::expression::Scope;
use super::names::{self, Rule};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::connection::{self as written, KubeConfig};
use crate::fleet::{Clearable, reject_credentials, with_text_fields_as_written};
use crate::yaml::{Node, Nulls, Text, credentials, map, merge};

/// This is the address of the cluster that Argo CD runs on.
///
/// Its name would not do: GitOps Bridge registers the hub under its own name, which hides `in-cluster`.
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

/// An exec plugin may speak these versions of ExecCredential. The default comes first.
const EXEC_VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1beta1", "client.authentication.k8s.io/v1"];

/// A `ClusterConnection` holds what Argo CD's cluster Secret needs in order to reach a cluster.
#[derive(Clone, Debug)]
pub struct ClusterConnection {
    pub server: Spanned<Text>,
    /// This is the `config` field of that Secret.
    pub config: Node,
}

impl ClusterConnection {
    /// Returns the server's address in the form in which Argo CD compares it.
    pub fn address(&self) -> &str {
        self.server.trim_end_matches('/')
    }
}

/// Returns the entries of the layers since the last `null`.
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

/// Evaluates the text of the last layer that sets it.
fn last<'a, T>(
    scope: &Scope<'_>,
    layers: &[&'a T],
    get: fn(&'a T) -> &'a Option<Spanned<Text>>,
    report: &mut Report,
) -> Option<Spanned<Text>> {
    non_empty_text(scope, layers.iter().rev().find_map(|layer| get(layer).as_ref())?, report)
}

fn non_empty_text(scope: &Scope<'_>, written: &Spanned<Text>, report: &mut Report) -> Option<Spanned<Text>> {
    let text = scope.text(written, report)?;
    if text.is_empty() {
        report.push(
            Diagnostic::new(Code::InvalidValue, "this setting is empty")
                .at(written.span)
                .help("give it a value, or remove it"),
        );
        return None;
    }
    Some(text)
}

fn missing(message: &str, span: Span, help: &str) -> Diagnostic {
    Diagnostic::new(Code::MissingKey, message).at(span).help(help)
}

/// Resolves a declared cluster's `connection`, if it has one. A discovered cluster is registered already.
pub fn for_argocd(scope: &Scope<'_>, is_own_hub: bool, report: &mut Report) -> Option<ClusterConnection> {
    if scope.cluster.symbolic.is_some() {
        return None;
    }
    let layers = uncleared(scope.cluster.layers.iter().map(|layer| &layer.spec.connection));
    let span = layers.last()?.written.span;
    let mut config = map! { "tlsClientConfig" => map! { "insecure" => false } };
    if is_own_hub {
        return Some(ClusterConnection { server: Spanned::new(IN_CLUSTER.into(), span), config });
    }
    if layers.iter().all(|layer| layer.server.is_none()) {
        let help = "add the API server's address, \
                    or set `connection: null` for a cluster that is registered in another way";
        report.push(missing("this `connection` has no `server`", span, help));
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
        (None, None) => {
            let help = "add `aws` or `exec`; \
                        stackgen never writes a token, so register such a cluster with `argocd cluster add`";
            report.push(missing("this `connection` has no way to log in", span, help));
        }
    }
    Some(ClusterConnection { server, config })
}

fn check_server(server: &Spanned<Text>) -> Result<()> {
    reject_credentials(server, server.span)?;
    // The address is neither shown nor quoted, since a query may hold a token.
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

/// Returns whether `text` is a URL with one of these schemes.
///
/// The parser alone would mend `https:host` and `https:///host`, which Argo CD does not.
fn is_address(text: &str, schemes: &[&str]) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| schemes.contains(&scheme) && !rest.starts_with('/'))
        && !text.contains(char::is_whitespace)
        && url::Url::parse(text).is_ok()
}

/// Returns a certificate in base64, whether it is written so or as PEM text.
///
/// The error never shows the text, which might be a private key.
fn encoded_certificate(written: &Spanned<Text>) -> Result<Node> {
    let compact: String = written.split_whitespace().collect();
    let decoded = BASE64_STANDARD.decode(compact).ok();
    let pem = decoded.as_deref().and_then(crate::text::verbatim).unwrap_or(written);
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
        report.check(check_role_arn(&role))?;
        login.set_path(&["roleARN"], &role);
    }
    if let Some(profile) = last(scope, layers, |layer| &layer.profile, report) {
        login.set_path(&["profile"], &profile);
    }
    Some(login)
}

fn check_role_arn(role: &Spanned<Text>) -> Result<()> {
    if let ["arn", _, "iam", "", account, name] = role.split(':').collect::<Vec<_>>()[..]
        && account.len() == 12
        && account.bytes().all(|byte| byte.is_ascii_digit())
        && name.starts_with("role/")
    {
        return Ok(());
    }
    Err(Diagnostic::new(Code::InvalidValue, format!("`{role}` is not the ARN of a role"))
        .at(role.span)
        .help("write arn:aws:iam::ACCOUNT:role/NAME, with all twelve digits of the account"))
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
    let version = exec_version(scope, layers, report);
    let mut login = map! { "apiVersion" => version, "command" => &command };
    if let Some(arguments) = layers.iter().rev().find_map(|layer| layer.args.as_ref()) {
        let arguments = arguments.iter().map(|argument| Some(Node::from(&scope.text(argument, report)?)));
        login.set_path(&["args"], arguments.collect::<Option<Vec<_>>>()?);
    }
    if let Some(variables) = exec_variables(scope, layers, report) {
        login.set_path(&["env"], variables);
    }
    report.check(reject_exec_credentials(&login, command.span))?;
    Some(login)
}

fn exec_version(scope: &Scope<'_>, layers: &[&written::ExecLogin], report: &mut Report) -> Node {
    let Some(version) = last(scope, layers, |layer| &layer.api_version, report) else {
        return EXEC_VERSIONS[0].into();
    };
    if !EXEC_VERSIONS.contains(&version.as_str()) {
        report.push(
            Diagnostic::new(Code::InvalidValue, format!("`{version}` is not a version of ExecCredential"))
                .at(version.span)
                .help(format!("write {}", EXEC_VERSIONS.join(" or "))),
        );
    }
    Node::from(&version)
}

/// Returns the merged environment variables of `exec`, if there are any.
fn exec_variables(scope: &Scope<'_>, layers: &[&written::ExecLogin], report: &mut Report) -> Option<Node> {
    let mut merged = Node::default();
    for env in layers.iter().filter_map(|layer| layer.env.as_ref()) {
        merge(&mut merged, &env.0, Nulls::Delete, report);
    }
    // Variables must be text, as annotations must, so they go through the same conversion.
    let object = map! { "metadata" => map! { "annotations" => scope.evaluate(&merged, report) } };
    let object = with_text_fields_as_written(&object);
    let variables = object.get_path(&["metadata", "annotations"])?;
    if variables.entries().is_empty() {
        return None;
    }
    // With a variable that is not text, Argo CD could not read the Secret at all.
    if let Some(variable) = variables.entries().iter().find(|variable| variable.value.as_string().is_none()) {
        report.push(
            Diagnostic::new(Code::InvalidValue, format!("the variable `{}` is not text", variable.key))
                .at(variable.value.span)
                .help("read one field of the fact"),
        );
    }
    Some(variables.clone())
}

/// Refuses a login that seems to hold a credential. `command_at` stands in if that has no place of its own.
fn reject_exec_credentials(login: &Node, command_at: Span) -> Result<()> {
    let mut found = Report::default();
    credentials::check(login, &mut found);
    let mut place = found.finish().first().map(|credential| credential.span().unwrap_or(command_at));
    login.walk(&mut |_, node| {
        if node.as_string().is_some_and(has_bearer_token) {
            place = Some(node.span.or(command_at));
        }
    });
    let Some(place) = place else { return Ok(()) };
    // The line is not quoted, since it holds the credential.
    let message = format!("`exec` seems to hold a credential at {place}, which would be committed");
    Err(Diagnostic::new(Code::InvalidValue, message)
        .in_file(place.path())
        .help("let the program find it in Argo CD's pod, or use workload identity"))
}

/// Returns whether `text` holds a bearer token. `Bearer $TOKEN` only names one.
fn has_bearer_token(text: &str) -> bool {
    text.split("Bearer ").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

/// Returns the error for a `connection` on a cluster that runs Flux, if it has one.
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

/// Resolves Flux's `spec.kubeConfig`. The last layer's replaces the others.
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
        reference.set_path(&["key"], &non_empty_text(scope, key, report)?);
    }
    Some(map! { field => reference })
}
