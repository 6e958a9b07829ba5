//! What a NEFF declares, and what it can make npukit hold.
