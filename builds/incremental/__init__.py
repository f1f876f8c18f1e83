"""Redo only what a commit can have changed. docs/incremental-builds.md says why that is safe."""
