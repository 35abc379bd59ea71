package rankloop.server.search;

/**
 * How a page came to have its order.
 *
 * @param experiment the id of the experiment that the search counts in, or null
 * @param arm null outside an A/B experiment
 */
record Treatment(String model, boolean randomised, String experiment, Arm arm) {}
