"""One pass of backbone, heads and sampler: call by call on any device, or captured on a GPU."""
