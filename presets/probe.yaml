# Does a model use the image? Nouns are hidden in the source, and attention over CLIP's patches, or
# vmmt_v's z, has to put them back. The controls are nmt, wrong images at test, and shuffled ones in training.
# `make probe` repeats that for plain text and for colours.
extends: quick_adam
systems: [nmt, attention, shuffled, vmmt_v]
seeds: [1, 2, 3]
kl_free_bits: 0
corpus:
  mask: nouns
features:
  extractor: timm
  weights: vit_base_patch32_clip_quickgelu_224.openai
  grid: 7
latent:
  size: 128
  activation: tanh
backtranslate:
  tag: true
pretrain:
  epochs: 2
  photographed: true
finetune:
  epochs: 1
  sampled_words: 800
