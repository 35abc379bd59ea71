package rankloop.server;

/** What a host tells the store of itself. Each part is null where there is none. */
record HostState(String model, String error) {}
