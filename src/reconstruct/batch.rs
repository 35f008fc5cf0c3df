//! Many clips, each to its own scene.
