# The CUDA image and a GPU, for the services that can use one. The host needs NVIDIA's driver and Container Toolkit.
x-gpu: &gpu
  build:
    args:
      DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  index: *gpu
  rerank: *gpu
  scheduler: *gpu
