"""A package, so that the shared cluster stops after the last of these tests."""
