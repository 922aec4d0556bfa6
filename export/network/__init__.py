"""The frozen network as a list of layers, and that list as float ONNX, int8 ONNX and TFLite."""
