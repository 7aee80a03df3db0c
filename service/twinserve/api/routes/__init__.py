"""The native API, a module for each endpoint with its schemas."""
