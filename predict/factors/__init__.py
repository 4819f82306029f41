"""Models that learn a vector for each user and item: by gradients, least squares or sampling."""
