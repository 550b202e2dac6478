"""The keyword graph, its GraphSAGE link predictor, and each keyword's precomputed neighbours."""
