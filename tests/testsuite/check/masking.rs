//! A secret stays hidden wherever it stands, and the name that it stands under stays visible.

use super::*;

const DIFFS: [&str; 3] = ["diff", "diff --format markdown", "diff --format json"];

#[test]
fn a_secret_that_changes_is_hidden_on_both_sides() {
    let layer = values(
        "a: [--token, hunter2]\nb: [--token=hunter2]\nc: [run --token hunter2 --verbose]\n\
         d: [{name: DB_PASSWORD, value: hunter2}]\ne: [[-password, hunter2]]\nf: {password: [hunter2]}\n\
         g: 'postgres://me:a/$hunter2@db/app'\nh: [{kind: Secret, data: {a: hunter2}}]\n\
         i: |\n  kind: Secret\n  data:\n    a: hunter2\nj: '{\"user\":\"me\",\"password\":\"hunter2\"}'\n\
         k: {'https://me:hunter2@example.com': a}\nl: [{op: add, path: /spec/token, value: hunter2}]",
    );
    let fleet = committed(&[(DEFAULTS, &layer)]);
    fleet.write(DEFAULTS, layer.replace("hunter2", "hunter3"));
    for command in DIFFS.into_iter().chain(["explain prod-1 web", "explain prod-1 web a[1]"]) {
        fleet.run(command).ok().never_shows("hunter");
    }
    fleet.run("diff").prints("values.a[1] (hidden) -> (hidden)").prints("run --token *** --verbose");
}

#[test]
fn a_secret_that_moves_is_hidden() {
    let before = "a: [--token, hunter2, --verbose]\nb: [{name: A, value: a}, {name: TOKEN, value: hunter2}]\n\
                  c: [--token, hunter2]";
    let after = "a: [--verbose, --token, hunter2]\nb: [{name: TOKEN, value: hunter2}, {name: A, value: a}]\n\
                 c: [--auth, hunter3]";
    let fleet = committed(&[(DEFAULTS, &values(before))]);
    fleet.write(DEFAULTS, values(after));
    for command in DIFFS {
        fleet.run(command).ok().prints("--verbose").never_shows("hunter");
    }
}

#[test]
fn a_secret_fact_of_an_old_commit_is_hidden() {
    let facts = "facts: {db_password: hunter2}";
    let fleet = committed(&[(DEFAULTS, &(values("a: x-${{ cluster.facts.db_password }}") + facts))]);
    fleet.write(DEFAULTS, facts);
    fleet.run("diff").ok().prints("values.a (hidden) -> (unset)").never_shows("hunter");
}

#[test]
fn the_key_is_shown_even_if_the_value_is_a_part_of_it() {
    for value in ["pass", "password", "plain"] {
        let fleet = fleet(&[(DEFAULTS, &values(&format!("password: {value}")))]);
        let excerpt = format!("password: {}\n", "*".repeat(value.len()));
        fleet.run("validate").ok().says("`password` looks like a credential in plain text").says(&excerpt);
    }
    let twice = fleet(&[(DEFAULTS, &values("password: pass\npassword: pass"))]);
    twice.run("validate").says("duplicate key `password`").never_shows(": pass\n");
}

#[test]
fn a_url_with_any_password_is_refused() {
    for password in ["hunter2$", "$hunter2", "a/hunter2", "{hunter2", "a#hunter2", "a?hunter2", "a@hunter2"] {
        let url = format!("'https://me:{password}@example.com/a.git'");
        let settings = format!("apiVersion: stackgen/v1\ngitops: {{git: {{repositoryUrl: {url}}}}}");
        for file in [("stackgen.yaml", settings.as_str()), (DEFAULTS, &web(&format!("repoUrl: {url}")))] {
            fleet(&[file]).run("validate").fails("credential-in-url").never_shows("hunter2");
        }
    }
}

#[test]
fn a_url_that_may_hold_a_password_is_hidden_and_accepted() {
    let url = "https://me:12/hunter2@host/x";
    let fleet = committed(&[]);
    fleet.write(DEFAULTS, web(&format!("repoUrl: {url}\nvalues: {{a: '{url}'}}")));
    assert_eq!(problems(&fleet), NONE);
    for command in
        DIFFS.into_iter().chain(["explain prod-1", "explain prod-1 web", "explain prod-1 web repoUrl"])
    {
        fleet.run(command).ok().never_shows("hunter");
    }
}

#[test]
fn a_secret_is_hidden_when_another_layer_marks_it() {
    let marks = "values: {a: [--token], b: {name: DB_PASSWORD}, c: {kind: Secret}, d: {data: {k: hunter4}}}\n\
                 helmRelease: {spec: {values: {e: [--token]}}}";
    let secrets = "values: {a+: [hunter1, shown], b: {value: hunter2}, c: {data: {k: hunter3}}, d: {kind: Secret}}\n\
                   helmRelease: {spec: {values: {e+: [hunter5]}}}";
    // The clusters may replace it all, so that nothing in the result marks the secrets.
    for of_clusters in [String::new(), values("a: [x]\nb: x\nc: x\nd: x")] {
        let cluster = in_prod(&of_clusters);
        let files = [(DEFAULTS, &*web(marks)), (PROD, &web(secrets)), (PROD_1, &cluster), (PROD_2, &cluster)];
        let fleet = committed(&files);
        for path in ["", "a", "b", "b.value", "c", "c.data.k", "d"] {
            for format in ["text", "json"] {
                fleet.run(&format!("explain prod-1 web {path} --format {format}")).ok().never_shows("hunter");
            }
        }
        fleet.run("explain prod-1 web a").prints("shown");
        fleet.replace(PROD, "hunter", "hunter0");
        for command in DIFFS {
            fleet.run(command).ok().never_shows("hunter");
        }
    }
}
