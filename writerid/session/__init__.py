"""Sessions: their state, and the step that turns messages into decisions."""
