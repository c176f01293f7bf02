//! Runs the binary on fleets in temporary folders. Needs no other tool.

mod support;

mod check;
mod promote;
mod publish;
mod render;
