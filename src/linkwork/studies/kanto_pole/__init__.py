"""The lantern pole of the Akita Kanto festival."""
