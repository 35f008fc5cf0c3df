//! ONNX Runtime, the model store and the cache of network outputs.
