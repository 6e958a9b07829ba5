; This engine is idle.
