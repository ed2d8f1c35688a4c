"""DINOv2's forward pass alone, on as many tiles as hold some pixels: python encoder_peer.py PIXELS"""

import sys

import torch
from transformers import AutoModel

model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
side = model.config.image_size
with torch.inference_mode():
    for _ in range(round(int(sys.argv[1]) / side**2)):
        model(torch.randn(1, 3, side, side))
