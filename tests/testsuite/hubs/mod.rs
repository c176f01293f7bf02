//! The per-addon layout, connections and remote clusters.
