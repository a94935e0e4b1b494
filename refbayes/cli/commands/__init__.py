"""One module for each command. Each exposes `command`, and is loaded only when it is used."""
