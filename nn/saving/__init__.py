"""Writing a trained model to a file: our own, which loads again, or ONNX for other runtimes."""
