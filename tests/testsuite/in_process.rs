//! This module runs a command line inside the tests' own process, where that gives what the binary would.
//!
//! Starting the binary takes several times as long as most commands on a small fleet.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;
use std::{fs, panic, thread};

use crate::support::Run;

/// These commands compute on a fleet's files, and need nothing else unless they are asked to.
const READING: [&str; 8] =
    ["bootstrap", "diff", "explain", "import", "render", "schema", "status", "validate"];
/// These also run Helm if the fleet's settings turn the hazard gate on.
const EDITING: [&str; 4] = ["hotfix", "promote", "rollback", "stack"];
/// With one of these words, a command uses the terminal, stdin, its working directory, git, Helm or a network.
const REACHING_OUT: [&str; 8] = ["--help", "-v", "-vv", "--verbose", "-", "-C", "--objects", "--published"];

/// This is the size of a main thread's stack on Linux. A test's own thread has less.
const STACK_BYTES: usize = 8 << 20;

/// Returns whether a command would neither notice nor touch the environment of whoever runs the tests.
pub fn can_run(root: &Path, words: &[&str]) -> bool {
    let Some(command) = words.first() else { return false };
    let may_be_gated = || {
        fs::read_to_string(root.join("stackgen.yaml")).map_or(true, |settings| settings.contains("objects"))
    };
    let only_computes = READING.contains(command) || EDITING.contains(command) && !may_be_gated();
    // `import argocd` may be given a checkout elsewhere.
    let may_use_git = words.starts_with(&["import", "argocd"])
        || root.ancestors().any(|folder| folder.join(".git").exists());
    only_computes && !may_use_git && !words.iter().any(|word| REACHING_OUT.contains(word))
}

pub fn run(root: &Path, words: &[&str]) -> Run {
    let mut arguments: Vec<OsString> = vec!["stackgen".into(), "-C".into(), root.into()];
    arguments.extend(words.iter().map(OsString::from));
    let command = move || {
        let (stdout, stderr) = (Captured::default(), Captured::default());
        let code = stackgen::run_with(arguments, Some((Box::new(stdout.clone()), Box::new(stderr.clone()))));
        Run { code: Some(code.into()), stdout: stdout.into_text(), stderr: stderr.into_text() }
    };
    let running = thread::Builder::new().stack_size(STACK_BYTES).spawn(command).unwrap();
    running.join().unwrap_or_else(|failure| panic::resume_unwind(failure))
}

/// A `Captured` is a stream that can be read after a clone of it was written to.
#[derive(Clone, Default)]
struct Captured(Rc<RefCell<Vec<u8>>>);

impl Captured {
    fn into_text(self) -> String {
        String::from_utf8(self.0.take()).unwrap()
    }
}

impl Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_command_answers_as_the_binary_does() {
    let fleet = crate::support::Fleet::example();
    fleet.write("clusters/faulty.yaml", "kubernetesVersion: 1.3\n");
    for arguments in [
        "render --cluster prod-1",
        "render --check --format json",
        "validate",
        "explain prod-1 cert-manager",
        "promote --every-minor --dry-run",
        "diff --staged a..b --format json",
        "status --no-such-flag",
    ] {
        let words: Vec<&str> = arguments.split(' ').collect();
        assert!(can_run(&fleet.root, &words), "{arguments}");
        assert_eq!(run(&fleet.root, &words), fleet.spawn(arguments), "{arguments}");
    }
}
