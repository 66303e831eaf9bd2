"""What is done and what is left: one count for `plan`, `status`, `doctor` and the viewer."""
