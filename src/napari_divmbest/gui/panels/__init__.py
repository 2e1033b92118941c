"""The parts of the dock widget. They show a `Workspace` and hold no state of their own."""
