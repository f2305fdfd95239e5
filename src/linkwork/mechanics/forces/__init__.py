"""What `chain` takes as `forces`."""
