"""Many attempts: planning, checking, running and recovering them."""
