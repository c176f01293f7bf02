//! This binary chooses an allocator and runs the library.

use std::process::ExitCode;

// Rendering is mostly small allocations on several threads, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stackgen::run()
}
