"""Trains the bundled classifier and measures it. This folder is not in the wheel, and needs scikit-learn."""
