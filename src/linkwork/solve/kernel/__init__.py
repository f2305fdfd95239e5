"""The stepping loop. These modules do not run it: they write it, as machine code for one System and method."""
