"""The parts of the dock widget. They show an `Editor`'s project and hold no state of their own."""
