"""Writers of scanned pages: cleaning, angular HMMs, contour features and their fusion."""
