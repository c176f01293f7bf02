//! This module runs other programs, such as git and Helm, and logs each run.
//!
//! The log gets a program's arguments and its exit status. It never gets the program's environment,
//! input or output, where credentials travel.

use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus, Output, Stdio};

/// Runs `command` to its end with `input` on its stdin, and returns what it printed.
///
/// The input is written before any output is read, so it suits a program that reads all of it first.
pub fn run(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut child = start(command.stdin(Stdio::piped()))?;
    let written = match child.stdin.take() {
        Some(mut stdin) => stdin.write_all(input),
        None => Ok(()),
    };
    let output = child.wait_with_output()?;
    log_exit(command, output.status);
    match written {
        // A program that ends without reading its input says why in its status and output.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(output),
    }
}

/// Starts `command` with pipes for its stdout and stderr. The caller waits for it, and calls `log_exit`.
pub fn start(command: &mut Command) -> io::Result<Child> {
    tracing::debug!("run {}", command_line(command));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    if let Err(error) = &child {
        tracing::debug!("{} did not start: {error}", command.get_program().display());
    }
    child
}

/// Logs how a program ended.
pub fn log_exit(command: &Command, status: ExitStatus) {
    tracing::debug!("{} ended with {status}", command.get_program().display());
}

/// The words are not quoted, since a secret that quoting has changed could slip past the masking.
fn command_line(command: &Command) -> String {
    let mut words = vec![command.get_program().to_string_lossy()];
    words.extend(command.get_args().map(|argument| argument.to_string_lossy()));
    words.join(" ")
}
