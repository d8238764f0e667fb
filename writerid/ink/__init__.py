"""Online handwriting: files, resampling and windows."""
