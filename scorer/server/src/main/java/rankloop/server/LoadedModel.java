package rankloop.server;

import rankloop.scorer.Scorer;

/** A verified model, with the registry's name for it. */
record LoadedModel(Release release, Scorer scorer) {}
