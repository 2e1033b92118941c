"""An image's description, and the cues that it and the strokes give."""
