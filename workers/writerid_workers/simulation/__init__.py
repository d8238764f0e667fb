"""A fleet of simulated pads, for dashboards and capacity tests."""
