"""The frozen network as a list of layers, and that list as float and int8 ONNX."""
