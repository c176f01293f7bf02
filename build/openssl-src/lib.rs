//! This crate makes openssl-sys compile OpenSSL only on a system that has none.
//!
//! A Cargo feature cannot depend on the system. So the feature `vendored` is always on, and this crate takes the
//! place of the one that the build script of openssl-sys then calls.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{self, Command};

/// openssl-sys looks for the system's OpenSSL if this variable is 1, and compiles its own if it is 0.
const NO_VENDOR: &str = "OPENSSL_NO_VENDOR";

/// This has the methods of the real `Build` that openssl-sys calls.
pub struct Build(upstream::Build);

impl Build {
    #[expect(clippy::new_without_default, reason = "openssl-sys is the only caller")]
    pub fn new() -> Self {
        Self(upstream::Build::new())
    }

    pub fn openssl_dir(&mut self, path: PathBuf) {
        self.0.openssl_dir(path);
    }

    /// Compiles OpenSSL, unless the system has one. In that case the build script ends here.
    pub fn build(&mut self) -> upstream::Artifacts {
        if env::var_os(NO_VENDOR).is_none()
            && let Some(instructions) = instructions_for_system_openssl()
        {
            io::stdout().write_all(&instructions).expect("Cargo reads the build script's output");
            process::exit(0);
        }
        self.0.build()
    }
}

/// Runs the build script again, since it knows where each system keeps OpenSSL and which versions will do.
fn instructions_for_system_openssl() -> Option<Vec<u8>> {
    let output = Command::new(env::current_exe().ok()?).env(NO_VENDOR, "1").output().ok()?;
    output.status.success().then_some(output.stdout)
}
