//! What must hold for any input. The fuzz targets and the seeded tests share these.
