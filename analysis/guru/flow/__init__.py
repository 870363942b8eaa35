"""Control flow: basic blocks, dominators, loops, liveness and layout."""
