"""One trainer for every model in the graph."""
