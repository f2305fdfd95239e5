"""The constraints that `chain` takes. Each gives its equations, and adds the loads of their multipliers."""
