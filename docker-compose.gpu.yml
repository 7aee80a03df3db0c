# GPT2-large on one NVIDIA GPU:
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# To give it heads of its own, run the `adapt` service once in the same way, and then put
# TWINSERVE_HEADS=/heads/gpt2-large in .env.
x-on-gpu: &on-gpu
  build:
    context: .
    args:
      TORCH_INDEX_URL: "" # the default torch, which is the CUDA build
  image: twinserve:cuda
  pull_policy: build
  volumes: ["models:/cache", "heads:/heads"]
  deploy:
    resources:
      reservations:
        devices:
          - { driver: nvidia, count: 1, capabilities: [gpu] }

services:
  twinserve:
    <<: *on-gpu
    command: [serve, --model, openai-community/gpt2-large, --device, cuda]

  adapt:
    <<: *on-gpu
    profiles: [adapt]
    command: [adapt, --model, openai-community/gpt2-large, --device, cuda, --out, /heads/gpt2-large]
    healthcheck: { disable: true }

volumes:
  heads:
