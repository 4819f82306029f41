"""Writing files safely, and the container that stores, tables and models share."""
