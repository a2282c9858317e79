# A system that learns to look, on t5-base: it trains on the pairs that have a photo.
extends: t5
systems: [guided]
features:
  extractor: timm
  weights: vit_base_patch32_clip_quickgelu_224.openai
finetune:
  epochs: 0.1
