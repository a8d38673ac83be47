"""Works out the recommendations and savings of `ctxwatch tune`, without reading any file."""
