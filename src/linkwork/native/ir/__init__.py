"""Writing LLVM's intermediate representation, as if for one lane."""
