"""Settings from files, presets and the command line."""
