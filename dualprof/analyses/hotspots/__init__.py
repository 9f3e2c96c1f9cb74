"""Where the threads' CPU time went. docs/sampling.md defines the figures."""
