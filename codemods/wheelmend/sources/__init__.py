"""Where upstream comes from. Every source ends as a distribution."""
