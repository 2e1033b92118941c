"""What a user does around a solve: strokes, mixing candidates, accepting and measuring."""
