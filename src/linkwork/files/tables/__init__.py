"""Tables of measurements. A reader gives a file's `Contents`, and a `Record` says what they mean."""
