/** Gradient-boosted decision trees, evaluated a tile at a time by V-QuickScorer. Internal. */
package rankloop.scorer.trees;
