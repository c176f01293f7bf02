//! Which repository `--pr` of sources asks for, and where the token goes.

use std::sync::{Arc, Mutex};

use super::Site;
use super::stand_in::{Reply, TOKEN, serve};

/// A server that has nothing, and the paths for which it was sent a credential.
fn recording() -> (String, Arc<Mutex<Vec<String>>>) {
    let paths = Arc::new(Mutex::new(Vec::new()));
    let noted = paths.clone();
    let origin = serve(move |call| {
        if call.headers.contains_key("authorization") {
            noted.lock().unwrap().push(call.path);
            return Reply::message(404, "Not Found");
        }
        Reply::message(401, "Who are you?").header("www-authenticate", "Basic realm=\"git\"")
    });
    (origin, paths)
}

fn propose(gitops: &str, origin: &str) {
    let site = Site::new();
    site.gitops(gitops);
    site.write("stacks/1.30.yaml", site.read("defaults.yaml"));
    site.remove("defaults.yaml");
    site.commit();
    site.repository().remote("origin", origin).unwrap();
    site.run_with("stack set 1.30 app=2.0.0 --pr", &[("STACKGEN_GIT_TOKEN", TOKEN)])
        .exits(1)
        .never_shows(TOKEN);
}

#[test]
fn the_token_goes_to_no_other_port_or_scheme_of_the_host() {
    let ((configured, _), (other, with_token)) = (recording(), recording());
    for host in [configured, other.replace("http:", "https:"), other.replace("http:", "ssh:")] {
        propose(
            &format!("git: {{repositoryUrl: '{host}/acme/output.git'}}"),
            &format!("{other}/acme/sources.git"),
        );
    }
    assert_eq!(*with_token.lock().unwrap(), [""; 0]);
    propose(
        &format!("git: {{repositoryUrl: '{other}/acme/output.git'}}"),
        &format!("{other}/acme/sources.git"),
    );
    assert_eq!(*with_token.lock().unwrap(), ["/acme/sources.git/info/refs"]);
}

#[test]
fn a_hosts_sub_path_is_no_part_of_a_repositorys_name() {
    let (host, asked) = recording();
    let gitops = format!("gitea: {{url: '{host}/gitea', owner: acme, repository: output}}");
    propose(&gitops, &format!("{host}/gitea/acme/sources.git"));
    propose(&gitops, &format!("{}/acme/sources.git", host.replace("http://", "ssh://git@")));
    propose(&gitops, &format!("{host}/another-service/acme/sources.git"));
    assert_eq!(*asked.lock().unwrap(), ["/gitea/api/v1/repos/acme/sources"; 2]);
}
