// The BUILD file includes each header from the command line, so no list here can go stale.
