"""Teacher → distillation → student → ONNX. The only package that imports torch."""
