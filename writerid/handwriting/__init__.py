"""From live ink to verdicts: scoring against the gallery, identification and continuous verification."""
