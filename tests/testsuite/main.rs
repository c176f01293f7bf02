//! These tests run stackgen's commands on fleets in temporary folders. They need no other tool.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod in_process;
mod support;

mod charts;
mod check;
mod files;
mod flow;
mod hazards;
mod help;
mod hubs;
mod import;
mod line_ends;
mod logging;
mod manual;
mod promote;
mod publish;
mod released;
mod render;

// Commands that run in this process get the binary's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
