//! `import clusters` and `import bridge`.
