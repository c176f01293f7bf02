//! The commit's message, trailers and people.

use super::Site;
use crate::support::Run;

const TESTER: &str = "Test <test@example.com>";

fn with_template(template: &str) -> Site {
    let site = Site::new();
    site.write("message.hbs", template);
    site.replace("stackgen.yaml", "branch: main", "commitTemplate: message.hbs");
    site.commit();
    site
}

#[test]
fn it_sums_up_every_change_since_the_last_publication() {
    let site = Site::published();
    site.release("1.1.0");
    let source = site.release("1.2.0");
    site.run("publish").ok();
    let seconds = site.repository().find_commit(source).unwrap().time().seconds();
    let expected = format!(
        "Publish app 1.2.0 to dev-1, prod-1

2 clusters change.
  ~ app 1.0.0 -> 1.2.0 on 2 clusters (dev-1, prod-1)

Source-Commit: {source}
Source-Time: {seconds}
Stackgen-Fleet: default
"
    );
    assert_eq!(site.remote.message("main"), expected);
    assert_eq!(site.remote.people("main"), [TESTER; 2]);
}

#[test]
fn it_shows_no_token_that_changes() {
    let site = Site::published();
    for token in ["hunter2", "hunter3"] {
        let layer = format!("addons: {{app: {{values: {{args: [--token, {token}]}}}}}}");
        site.write("environments/prod.yaml", layer);
        site.commit();
        site.run("publish").ok().never_shows("hunter");
        let message = site.remote.message("main");
        assert!(message.contains("values.args") && !message.contains("hunter"), "{message}");
    }
}

#[test]
fn a_template_replaces_the_text_and_keeps_the_trailers() {
    let site = with_template(
        "deploy({{fleet}}): {{clusterCount}} <{{sourceSubject}}>\n\n{{#each clusters}}{{this}};{{/each}} {{title}} {{sourceCommit}}\n",
    );
    site.run("publish").ok();
    let source = site.head();
    let start = format!(
        "deploy(default): 2 <Change>\n\ndev-1;prod-1; Publish dev-1, prod-1 {source}\n\nSource-Commit: {source}\n"
    );
    assert!(site.remote.message("main").starts_with(&start), "{}", site.remote.message("main"));
}

#[test]
fn validate_refuses_the_templates_that_publish_does() {
    let endless = format!("{}{}", "{{#each @root.clusters}}".repeat(30), "{{/each}}".repeat(30));
    for command in ["validate", "validate --staged"] {
        for (template, code) in [("{{#each", "expression"), ("{{titel}}", "expression"), (&endless, "limit")]
        {
            with_template(template).run(command).fails(code).says("message.hbs:1");
        }
        let site = with_template("{{title}} {{clusters.[0]}} {{sourceSubject}}");
        site.run(command).ok();
        site.remove("message.hbs");
        site.commit();
        site.run(command).fails("missing-file");
    }
}

#[test]
fn an_unknown_template_field_is_refused_with_the_known_ones() {
    with_template("{{titel}}\n").refuses("publish", "expression").says("message.hbs").says("sourceSubject");
}

#[test]
fn a_template_that_would_never_end_is_refused() {
    for (body, reason) in [(String::new(), "steps"), ("x".repeat(1000), "1 MiB")] {
        let loops = format!("{}{body}{}", "{{#each @root.clusters}}".repeat(30), "{{/each}}".repeat(30));
        let site = with_template(&format!("Title\n\n{loops}\n"));
        site.refuses("publish", "limit").says("message.hbs:3").says(reason);
    }
}

#[test]
fn author_signoff_and_ci_skip() {
    let site = Site::new();
    Run::of(site.command().args(["publish", "--signoff", "--skip-ci", "--author", "Bot <bot@example.com>"]))
        .ok();
    let message = site.remote.message("main");
    assert!(message.starts_with("Publish dev-1, prod-1 [ci skip]\n\n"), "{message}");
    assert!(message.ends_with(&format!("Stackgen-Fleet: default\nSigned-off-by: {TESTER}\n")), "{message}");
    assert_eq!(site.remote.people("main"), ["Bot <bot@example.com>", TESTER]);
}

#[test]
fn an_author_without_an_address_is_wrong_usage() {
    Site::new().run("publish --author Bot").exits(2).says("Name <email>");
}

#[test]
fn stackgen_commits_where_git_knows_no_one() {
    let site = Site::new();
    let mut config = site.repository().config().unwrap();
    ["user.name", "user.email"].into_iter().for_each(|key| config.remove(key).unwrap());
    site.run("publish").ok();
    assert_eq!(site.remote.people("main"), ["stackgen <stackgen@localhost>"; 2]);
}

#[test]
fn a_commit_that_cannot_be_signed_is_not_pushed_unsigned() {
    let site = Site::new();
    site.repository().config().unwrap().set_bool("commit.gpgSign", true).unwrap();
    site.refuses("publish", "git").says("cannot sign");
}

#[test]
fn a_token_that_is_appended_to_its_flag_is_hidden() {
    let site = Site::new();
    site.app("version: 1.0.0, values: {args: [--token]}");
    for token in ["hunter1", "hunter2"] {
        site.write("environments/prod.yaml", format!("addons: {{app: {{values: {{args+: [{token}]}}}}}}"));
        site.commit();
        site.run("publish").ok().never_shows("hunter");
        assert!(!site.remote.message("main").contains("hunter"));
    }
    assert!(site.remote.message("main").contains("args[1] (hidden) -> (hidden)"));
}
