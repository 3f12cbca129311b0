"""What `--device cuda` runs in PyTorch and Triton. Nothing else imports it."""

from kinevox.core.extras import needs_extra

needs_extra("cuda", "--device cuda", "torch", "triton", "timm", "onnx")
