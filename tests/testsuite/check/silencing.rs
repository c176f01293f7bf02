//! `# stackgen: allow CODE`.

use super::*;

#[test]
fn on_the_line_or_in_the_comments_above_it() {
    for layer in [
        "tag: 1.30  # stackgen: allow lossy-scalar",
        "tag: 1.30 #stackgen:allow lossy-scalar: the chart wants a number",
        "# stackgen: allow lossy-scalar\ntag: 1.30",
        "# stackgen: allow lossy-scalar\n# The chart wants a number.\ntag: 1.30",
        "image.tag: 1.30  # stackgen: allow dotted-key, lossy-scalar",
        "a: |  # stackgen: allow missing-dollar\n  one\n  {{ cluster.name }}",
    ] {
        fleet(&[(DEFAULTS, &values(layer))]).run("validate --strict").ok().says("0 warnings");
    }
}

#[test]
fn reaches_only_its_own_code_and_line() {
    let left = |layer: &str| problems_in_defaults(&values(layer));
    assert_eq!(left("image.tag: 1.30  # stackgen: allow dotted-key"), ["lossy-scalar defaults.yaml:4"]);
    assert_eq!(left("a: 1.30  # stackgen: allow lossy-scalar\nb: 1.30"), ["lossy-scalar defaults.yaml:5"]);
    assert_eq!(left("a:  # stackgen: allow lossy-scalar\n  b: 1.30"), ["lossy-scalar defaults.yaml:5"]);
}

#[test]
fn works_in_a_values_file_with_crlf_and_for_render() {
    let file = "# stackgen: allow lossy-scalar\r\ntag: 1.30\r\n";
    let fleet = fleet(&[(DEFAULTS, &web("valuesFiles: [files/web.yaml]")), ("files/web.yaml", file)]);
    assert_eq!(problems(&fleet), NONE);
    fleet.run("render").ok().never_shows("lossy-scalar");
}

#[test]
fn an_error_cannot_be_silenced() {
    let layer = web("replicas: 2  # stackgen: allow unknown-key");
    assert_eq!(problems_in_defaults(&layer), ["unknown-key defaults.yaml:3"]);
}
