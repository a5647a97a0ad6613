"""The pages of `loadstone view`."""
