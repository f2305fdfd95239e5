"""From a CasADi graph to vector machine code. Nothing here knows about differential equations."""
