//! `promote`, `hotfix`, `rollback` and `stack`.

mod helpers;

mod audit;
mod canaries;
mod choice;
mod commit;
mod edits;
mod emergencies;
mod example;
mod freezing;
mod gates;
mod health;
mod interruption;
mod last_step;
mod overrides;
mod pitfalls;
mod properties;
mod random_layers;
mod random_steps;
mod random_walk;
mod revisions;
mod rollback;
mod scenario;
mod soak;
mod stack;
mod status;
mod undone_fixes;
mod upgrade;
mod waves;
