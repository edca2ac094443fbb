"""The networks. Each is written once, against `Layers`: Keras's to train it, plain arrays' to run it."""
